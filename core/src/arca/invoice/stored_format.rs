//! Pins the stored JSON of an invoice. A change to these texts needs a migration.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::input::ArcaInvoice;
use super::payload::Voucher;
use super::regimes::{ArcaLanguage, ArcaTransfer};
use crate::arca::codes::{ArcaConcept, ArcaIdType, ArcaKind, VatStatus};
use crate::encoding::json::to_json;

const EXPORT: &str = r#"
    "export": {
        "country": 203, "customer_name": "Cliente", "customer_address": "Rua", "customer_tax_id": "12",
        "country_cuit": "50000000016", "payment_terms": "Contado", "incoterms": "FOB",
        "incoterms_place": "Rosario", "permits": [{"id": "27001EC01000123A", "country": 212}],
        "language": "english", "remarks": "Frágil"
    }"#;
const FCE: &str =
    r#""fce": {"cbu": "0110000000000000000001", "alias": "mi.cuenta", "transfer": "sca", "annuls": true}"#;
const ASSOCIATIONS: &str = r#"
    "associated": [{"voucher_type": 1, "point_of_sale": 2, "number": 3, "date": "2027-01-02"}],
    "associated_period": {"start": "2026-11-01", "end": "2026-11-30"},
    "optionals": [{"id": "2", "value": "x"}]"#;

/// Asserts that `json`, without its whitespace, deserializes to a `T` that serializes to the same bytes.
#[track_caller]
pub(in crate::arca) fn assert_round_trip<T: Serialize + DeserializeOwned>(json: &str) {
    let expected: String = json.split_whitespace().collect();
    assert_eq!(to_json(&serde_json::from_str::<T>(&expected).unwrap()), expected);
}

#[test]
fn serialize_input_with_all_fields_keeps_stored_json() {
    assert_round_trip::<ArcaInvoice>(&format!(
        r#"{{
            "point_of_sale": 4, "prices_include_tax": true,
            "lines": [{{
                "description": "Café", "quantity": "2", "unit_price": "60.5", "vat": "21", "discount": "1",
                "code": "C1", "unit": 1, "gtin": "77900001", "gtin_units": 6
            }}],
            "buyer": {{
                "id_type": "cuit", "id": "30222222229", "name": "Empresa", "address": "Calle",
                "vat_status": "registered"
            }},
            "kind": "credit_note", "discount": "5",
            "other_taxes": [{{"id": 99, "description": "Tasa", "base": "100", "rate": "1.5", "amount": "2"}}],
            "concept": "mixed", "service_period": {{"start": "2026-12-01", "end": "2026-12-31"}},
            "payment_due": "2027-02-01", "currency": "USD", "exchange_rate": "1100.5", "paid_in_currency": true,
            {ASSOCIATIONS},
            "date": "2027-01-04", "allow_future_date": true, "number": 7, "itemized": true,
            {FCE}, {EXPORT}
        }}"#
    ));
}

#[test]
fn serialize_payload_with_all_fields_keeps_stored_json() {
    assert_round_trip::<Voucher>(&format!(
        r#"{{
            "seller": {{
                "tax_id": "20111111112", "name": "Ejemplo", "address": "Calle", "vat_status": "registered",
                "gross_income_number": "901", "activity_start": "2020-03-01"
            }},
            "voucher_type": 3, "concept": 2, "buyer_id_type": 80, "buyer_id": 30222222229, "buyer_vat_status": 1,
            "totals": {{
                "net": "100.00", "vat": "21.00", "exempt": "3.00", "untaxed": "4.00", "other_taxes": "1.50",
                "total": "129.50", "vat_amounts": [{{"id": 5, "base": "100.00", "amount": "21.00"}}],
                "tax_amounts": [{{"id": 99, "description": "Tasa", "base": "100.00", "rate": "1.5", "amount": "1.50"}}]
            }},
            "service_period": {{"start": "2026-12-01", "end": "2026-12-31"}},
            "payment_due": "2027-02-01", "currency": "DOL", "exchange_rate": "1100.5", "paid_in_currency": true,
            {ASSOCIATIONS},
            "items": [{{
                "code": "C1", "gtin": ["77900001", 6], "description": "Café", "unit": 1,
                "price": {{"quantity": "2", "each": "50.5", "discount": "1"}},
                "vat_id": 5, "vat": "21.00", "amount": "121.00"
            }}],
            {EXPORT}, {FCE},
            "caea": {{"code": "21043476341977", "until": "2027-01-15", "issued_at": "2027-01-04T10:20:30"}}
        }}"#
    ));
}

#[test]
fn serialize_enums_with_all_variants_keeps_stored_values() {
    assert_round_trip::<Vec<VatStatus>>(
        r#"["registered", "monotributo", "exempt", "final_consumer", "uncategorized", "foreign_supplier",
            "foreign_customer", "released", "social_monotributo", "not_reached", "promoted_worker"]"#,
    );
    assert_round_trip::<Vec<ArcaKind>>(r#"["invoice", "debit_note", "credit_note"]"#);
    assert_round_trip::<Vec<ArcaConcept>>(r#"["goods", "services", "mixed"]"#);
    assert_round_trip::<Vec<ArcaIdType>>(r#"["cuit", "cuil", "cdi", "dni", "passport", "foreign_id"]"#);
    assert_round_trip::<Vec<ArcaLanguage>>(r#"["spanish", "english", "portuguese"]"#);
    assert_round_trip::<Vec<ArcaTransfer>>(r#"["sca", "adc"]"#);
}
