//! Rules on exports.

use super::InvoiceValidator;
use crate::arca::codes;
use crate::arca::codes::ArcaConcept;
use crate::arca::invoice::input::ArcaInvoice;
use crate::arca::invoice::regimes::ArcaExport;
use crate::arca::invoice::voucher_type::VoucherType;
use crate::encoding::digits::is_digits;
use crate::encoding::json::truncate_text;
use crate::model::validation::reject_if;

const MAX_ITEMS: usize = 9_999;

pub(super) fn validate_export(validator: &mut InvoiceValidator) {
    let invoice = validator.invoice;
    let Some(export) = &invoice.export else { return };
    let ArcaInvoice { buyer, other_taxes, service_period, associated_period, associated, fce, .. } = invoice;
    let is_note = validator.voucher_type.is_note();
    for (field, given) in [
        ("buyer", buyer.is_some()),
        ("other_taxes", !other_taxes.is_empty()),
        ("service_period", service_period.is_some()),
        ("associated_period", associated_period.is_some()),
        ("itemized", invoice.itemized),
        ("fce", fce.is_some()),
    ] {
        reject_if! { validator.findings,
            given => "export", field, "an export has no {field}", "una exportación no lleva {field}";
        }
    }
    let has_due_date = is_note && invoice.payment_due.is_some();
    reject_if! { validator.findings,
        has_due_date => "1673", "payment_due", "a note has no payment_due", "una nota no lleva payment_due";
        associated.iter().filter(|reference| VoucherType::from_code(reference.voucher_type).is_some()).count() > 1
            => "1754", "associated",
            "an export note corrects one voucher", "una nota de exportación corrige un solo comprobante";
        invoice.lines.len() + usize::from(invoice.discount.is_some()) > MAX_ITEMS => "1666", "lines",
            "an export has at most {MAX_ITEMS} lines, its discount included",
            "una exportación lleva hasta {MAX_ITEMS} líneas, incluido su descuento";
    }
    super::itemized::validate_item_sizes(validator);
    validate_customer(validator, export);
    validate_shipment(validator, export, !is_note && invoice.concept() == ArcaConcept::Goods);
}

fn validate_customer(validator: &mut InvoiceValidator, export: &ArcaExport) {
    validate_country(validator, format_args!("export.country"), export.country, "1560");
    super::validate_text(validator, format_args!("export.customer_name"), &export.customer_name, 200);
    super::validate_text(validator, format_args!("export.customer_address"), &export.customer_address, 300);
    for (field, text, max_length) in [
        ("customer_tax_id", &export.customer_tax_id, 50),
        ("payment_terms", &export.payment_terms, 50),
        ("incoterms_place", &export.incoterms_place, 20),
        ("remarks", &export.remarks, 4_000),
    ] {
        text.iter().for_each(|text| {
            super::validate_text(validator, format_args!("export.{field}"), text, max_length)
        });
    }
    reject_if! { validator.findings,
        export.customer_tax_id.is_none() && export.country_cuit.is_none()
            => "1580", "export.customer_tax_id",
            "give the customer's own tax id, or country_cuit",
            "indique la clave tributaria del cliente, o country_cuit";
    }
    let cuit = truncate_text(export.country_cuit.as_deref().unwrap_or_default());
    let malformed = export.country_cuit.is_some() && !is_digits(cuit, 11..=11);
    reject_if! { validator.findings,
        malformed => "1570", "export.country_cuit",
            "{cuit:?} does not have 11 digits", "{cuit:?} no tiene 11 dígitos";
    }
    let missing = !validator.voucher_type.is_note() && export.payment_terms.is_none();
    reject_if! { validator.findings,
        missing => "1620", "export.payment_terms",
            "an invoice requires payment_terms", "una factura requiere payment_terms";
    }
}

fn validate_shipment(validator: &mut InvoiceValidator, export: &ArcaExport, ships_goods: bool) {
    let needed = ships_goods || export.incoterms_place.is_some();
    let incoterms = truncate_text(export.incoterms.as_deref().unwrap_or_default());
    let terms = codes::INCOTERMS.join(", ");
    reject_if! { validator.findings,
        export.incoterms.as_deref().map_or(needed, |given| !codes::INCOTERMS.contains(&given))
            => "1640", "export.incoterms",
            "{incoterms:?} is not one of {terms}", "{incoterms:?} no es uno de {terms}";
        !ships_goods && !export.permits.is_empty() => "1736", "export.permits",
            "only an invoice for goods has permits", "solo una factura de bienes lleva permisos";
    }
    let mut seen = std::collections::HashSet::new();
    for (index, permit) in export.permits.iter().enumerate() {
        let (field, id) = (format_args!("export.permits[{index}]"), truncate_text(&permit.id));
        reject_if! { validator.findings,
            !is_permit(&permit.id) || !seen.insert((&permit.id, permit.country))
                => "1740", format_args!("{field}.id"),
                "{id:?} must have the form 99999AAXX999999A, and be listed once",
                "{id:?} debe tener la forma 99999AAXX999999A y figurar una sola vez";
        }
        permit.country.inspect(|country| {
            validate_country(validator, format_args!("{field}.country"), *country, "1750")
        });
    }
}

fn validate_country(validator: &mut InvoiceValidator, field: std::fmt::Arguments, country: i32, code: &str) {
    reject_if! { validator.findings,
        !(101..=999).contains(&country) => code, field,
            "{country} is not ARCA's three-digit code of a country, such as 203 for Brazil",
            "{country} no es el código de país de ARCA, de tres dígitos, como 203 para Brasil";
    }
}

fn is_permit(id: &str) -> bool {
    const PATTERN: &str = "99999AAXX999999A";
    id.len() == PATTERN.len()
        && id.bytes().zip(PATTERN.bytes()).all(|(byte, pattern)| match pattern {
            b'9' => byte.is_ascii_digit(),
            b'A' => byte.is_ascii_alphabetic(),
            _ => byte.is_ascii_alphanumeric(),
        })
}
