//! Rules on the buyer.

use rust_decimal::Decimal;

use super::InvoiceValidator;
use crate::arca::codes;
use crate::arca::codes::ArcaIdType;
use crate::arca::invoice::totals::ArcaTotals;
use crate::arca::invoice::voucher_type::Class;
use crate::encoding::json::truncate_text;
use crate::model::validation::reject_if;

pub(super) fn validate_buyer(validator: &mut InvoiceValidator) {
    let Some(buyer) = &validator.invoice.buyer else { return };
    let (id, id_type) = (truncate_text(&buyer.id), buyer.id_type);
    if id_type.has_check_digit() {
        reject_if! { validator.findings,
            !codes::is_cuit(id) => "check_digit", "buyer.id",
                "{id:?} is mistyped: a {id_type} has 11 digits, and the last is a check digit",
                "{id:?} está mal escrito: un {id_type} tiene 11 dígitos y el último es verificador";
        }
    } else {
        let max_digits = if id_type == ArcaIdType::Dni { 8 } else { 11 };
        let digits = id.trim_start_matches('0');
        reject_if! { validator.findings,
            !(1..=max_digits).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_digit())
                => "10015", "buyer.id",
                "ARCA takes a {id_type} as a number of up to {max_digits} digits, not {id:?}",
                "ARCA recibe un {id_type} como un número de hasta {max_digits} dígitos, no {id:?}";
        }
    }
    reject_if! { validator.findings,
        buyer.vat_status.is_none() => "10246", "buyer.vat_status",
            "a buyer with a CUIT needs a VAT status, such as registered, monotributo, exempt or final_consumer",
            "un comprador con CUIT necesita su condición de IVA, como registered, monotributo, exempt o final_consumer";
        validator.class == Class::A && id_type != ArcaIdType::Cuit => "10013", "buyer.id_type",
            "this buyer gets a class A voucher, which needs a CUIT",
            "a este comprador le corresponde clase A, que requiere CUIT";
    }
    let is_issuer = id == validator.seller.tax_id;
    reject_if! { validator.findings,
        is_issuer => "10069", "buyer.id", "the buyer {id} is the issuer", "el comprador {id} es el emisor";
        validator.class == Class::B
            && id.parse() == Ok(codes::UNCATEGORIZED_CUIT)
            && validator.invoice.other_taxes.iter().all(|tax| tax.id != codes::UNCATEGORIZED_TAX_ID)
            => "10067", "other_taxes",
            "a sale to an uncategorized buyer needs the VAT perception, tax 13",
            "una venta a un sujeto no categorizado lleva la percepción de IVA, tributo 13";
    }
}

pub(super) fn validate_identification(validator: &mut InvoiceValidator, totals: &ArcaTotals) {
    let get_legal_threshold =
        || codes::get_identification_threshold(validator.invoice.date.unwrap_or(validator.today));
    let threshold = validator.seller.options.identification_threshold.unwrap_or_else(get_legal_threshold);
    let pesos = totals.total.saturating_mul(validator.invoice.exchange_rate.unwrap_or(Decimal::ONE));
    reject_if! { validator.findings,
        validator.invoice.buyer.is_none() && validator.class != Class::E && pesos >= threshold
            => "10015", "buyer",
            "from {threshold} pesos the buyer must be identified",
            "desde {threshold} pesos hay que identificar al comprador";
    }
}
