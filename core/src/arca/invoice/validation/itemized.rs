//! Rules on vouchers whose lines go to ARCA.

use rust_decimal::{Decimal, dec};

use super::InvoiceValidator;
use crate::arca::invoice::voucher_type::Class;
use crate::encoding::digits::is_digits;
use crate::encoding::json::truncate_text;
use crate::model::validation::reject_if;

/// An item's figures have 12 digits before the point, and VAT may yet be added.
const AMOUNT_LIMIT: Decimal = dec!(750_000_000_000);

pub(super) fn validate_itemized(validator: &mut InvoiceValidator) {
    let invoice = validator.invoice;
    if !invoice.itemized || validator.class == Class::E {
        return;
    }
    reject_if! { validator.findings,
        validator.class == Class::C => "100", "itemized",
            "only classes A and B can be itemized", "solo las clases A y B llevan detalle de ítems";
        !invoice.optionals.is_empty() => "optionals", "optionals",
            "optionals are for WSFEv1, and an itemized voucher has none",
            "los optionals son de WSFEv1, y un comprobante con ítems no los lleva";
    }
    validate_item_sizes(validator);
    for (index, line) in invoice.lines.iter().enumerate() {
        let gtin = truncate_text(line.gtin.as_deref().unwrap_or_default());
        let units = line.gtin_units.unwrap_or(1);
        let is_gtin = |gtin: &str| [8, 12, 13].into_iter().any(|count| is_digits(gtin, count..=count));
        reject_if! { validator.findings,
            !is_gtin(gtin) => "503", format_args!("lines[{index}].gtin"),
                "an itemized line needs a GTIN of 8, 12 or 13 digits, not {gtin:?}",
                "una línea con detalle requiere un GTIN de 8, 12 o 13 dígitos, no {gtin:?}";
            !(1..=999_999).contains(&units) => "501", format_args!("lines[{index}].gtin_units"),
                "{units} is outside 1 to 999999", "{units} está fuera del rango de 1 a 999999";
        }
    }
}

pub(super) fn validate_item_sizes(validator: &mut InvoiceValidator) {
    for (index, line) in validator.invoice.lines.iter().enumerate() {
        reject_if! { validator.findings,
            line.quantity.max(line.unit_price).max(line.discount.unwrap_or_default()) >= AMOUNT_LIMIT
                => "amount", format_args!("lines[{index}]"),
                "quantity, unit_price and discount must be below {AMOUNT_LIMIT}",
                "quantity, unit_price y discount deben ser menores que {AMOUNT_LIMIT}";
        }
    }
}
