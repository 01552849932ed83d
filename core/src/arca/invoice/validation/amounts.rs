//! Rules on lines, taxes, totals and currency.

use std::fmt::Arguments;

use rust_decimal::{Decimal, dec};

use super::InvoiceValidator;
use crate::arca::codes;
use crate::arca::codes::Vat;
use crate::arca::invoice::input::{ArcaInvoice, ArcaLine, ArcaTax};
use crate::arca::invoice::totals::{ArcaTotals, calculate_line_amount, round_amount};
use crate::arca::invoice::voucher_type::Class;
use crate::encoding::json::truncate_text;
use crate::model::finding::finding;
use crate::model::money::count_decimals;
use crate::model::validation::reject_if;

const MAX_LINES: usize = 10_000;
const MAX_TAXES: usize = 100;
/// Amounts have 13 digits before the point.
const AMOUNT_LIMIT: Decimal = dec!(10_000_000_000_000);

/// Checks the preconditions of calculating totals.
pub(super) fn validate_amounts(validator: &mut InvoiceValidator) {
    let ArcaInvoice { lines, other_taxes, discount, .. } = validator.invoice;
    let (line_count, tax_count) = (lines.len(), other_taxes.len());
    if !(1..=MAX_LINES).contains(&line_count) || tax_count > MAX_TAXES {
        let finding = finding!(
            "lines",
            "lines",
            "a document has 1 to {MAX_LINES} lines and at most {MAX_TAXES} other taxes, not {line_count} and {tax_count}",
            "un comprobante lleva de 1 a {MAX_LINES} líneas y hasta {MAX_TAXES} tributos, no {line_count} y {tax_count}"
        );
        return validator.findings.add_finding(finding);
    }
    lines.iter().enumerate().for_each(|(index, line)| validate_line(validator, index, line));
    if let Some(discount) = *discount
        && validate_amount(validator, format_args!("discount"), discount, 2)
        && !validator.findings.has_errors()
    {
        validate_discount(
            validator,
            format_args!("discount"),
            discount,
            lines.iter().map(calculate_line_amount).sum(),
        );
    }
    other_taxes.iter().enumerate().for_each(|(index, tax)| validate_tax(validator, index, tax));
}

fn validate_line(validator: &mut InvoiceValidator, index: usize, line: &ArcaLine) {
    let (quantity, discount) =
        (format_args!("lines[{index}].quantity"), format_args!("lines[{index}].discount"));
    reject_if! { validator.findings,
        line.quantity.is_zero() => "amount", quantity,
            "the quantity is 0: it must be above zero", "la cantidad es 0: debe ser mayor que cero";
    }
    let is_valid = validate_amount(validator, quantity, line.quantity, 6)
        & validate_amount(validator, format_args!("lines[{index}].unit_price"), line.unit_price, 6)
        & validate_amount(validator, discount, line.discount.unwrap_or_default(), 2);
    if is_valid {
        let gross = line.quantity * line.unit_price;
        if validate_digit_count(validator, format_args!("lines[{index}]"), gross) {
            validate_discount(validator, discount, line.discount.unwrap_or_default(), round_amount(gross));
        }
    }

    let (field, class) = (format_args!("lines[{index}].vat"), validator.class);
    let has_vat = matches!(class, Class::A | Class::B);
    let given = line.vat.as_deref();
    let vat = truncate_text(given.unwrap_or_default());
    reject_if! { validator.findings,
        !has_vat && given.is_some() => if class == Class::C { "10071" } else { "vat" }, field,
            "this is a class {class:?} voucher, which has no VAT: leave it out",
            "es un comprobante clase {class:?}, que no lleva IVA: omítalo";
        has_vat && given.and_then(Vat::parse).is_none() => "10070", field,
            "vat is {vat:?}: it must be 21, 10.5, 27, 5, 2.5, 0, exempt or untaxed",
            "vat es {vat:?}: debe ser 21, 10.5, 27, 5, 2.5, 0, exempt o untaxed";
    }
}

fn validate_tax(validator: &mut InvoiceValidator, index: usize, tax: &ArcaTax) {
    let (field, id) = (format_args!("other_taxes[{index}]"), tax.id);
    let unknown = !codes::TAX_IDS.contains(&id);
    reject_if! { validator.findings,
        unknown => "tax_id", format_args!("{field}.id"),
            "ARCA has no tax {id}", "ARCA no tiene el tributo {id}";
    }
    let empty = tax.rate.is_none() && tax.amount.is_none();
    reject_if! { validator.findings,
        empty => "10024", field, "give a rate or an amount", "indique una alícuota o un importe";
    }
    for (name, value) in [("base", tax.base), ("rate", tax.rate), ("amount", tax.amount)] {
        validate_amount(validator, format_args!("{field}.{name}"), value.unwrap_or_default(), 2);
    }
    let rate = tax.rate.unwrap_or_default();
    reject_if! { validator.findings,
        rate >= Decimal::ONE_THOUSAND => "10056", format_args!("{field}.rate"),
            "{rate} is not below 1000", "{rate} no es menor que 1000";
    }
}

fn validate_discount(validator: &mut InvoiceValidator, field: Arguments, discount: Decimal, from: Decimal) {
    reject_if! { validator.findings,
        discount > from => "discount", field,
            "{discount} is more than {from}", "{discount} supera {from}";
    }
}

/// Returns whether `value` is safe for arithmetic.
fn validate_amount(
    validator: &mut InvoiceValidator,
    field: Arguments,
    value: Decimal,
    max_decimals: u32,
) -> bool {
    let (negative, has_excess_decimals) = (value < Decimal::ZERO, count_decimals(value) > max_decimals);
    reject_if! { validator.findings,
        negative => "amount", field,
            "{value} is negative: use a discount or a credit note",
            "{value} es negativo: use un descuento o una nota de crédito";
        has_excess_decimals => "10056", field,
            "{value} has over {max_decimals} decimals", "{value} tiene más de {max_decimals} decimales";
    }
    validate_digit_count(validator, field, value) && !negative && !has_excess_decimals
}

fn validate_digit_count(validator: &mut InvoiceValidator, field: Arguments, value: Decimal) -> bool {
    reject_if! { validator.findings,
        value >= AMOUNT_LIMIT => "10056", field,
            "{value} has over 13 digits", "{value} tiene más de 13 dígitos";
    }
    value < AMOUNT_LIMIT
}

pub(super) fn validate_totals(validator: &mut InvoiceValidator, totals: &ArcaTotals) {
    validate_digit_count(validator, format_args!("lines"), totals.total);
    reject_if! { validator.findings,
        !validator.invoice.itemized
            && totals.vat.is_zero()
            && totals.vat_amounts.iter().any(|vat| vat.id != codes::ZERO_RATE_ID)
            => "10018", "lines",
            "the VAT rounds to zero, which ARCA allows at the 0 % rate only",
            "el IVA redondea a cero, y ARCA solo lo admite con la alícuota 0 %";
    }
}

pub(super) fn validate_currency(validator: &mut InvoiceValidator) {
    let ArcaInvoice { currency, exchange_rate, paid_in_currency, .. } = validator.invoice;
    let Some(currency) = currency.as_deref().map(truncate_text) else {
        let rate = exchange_rate.unwrap_or_default();
        reject_if! { validator.findings,
            exchange_rate.is_some() => "10039", "exchange_rate",
                "the rate is {rate}: for pesos it is 1", "la cotización es {rate}: para pesos es 1";
            *paid_in_currency => "10241", "paid_in_currency",
                "only for foreign currency", "solo para moneda extranjera";
        }
        return;
    };
    let unknown = codes::find_currency(currency).is_none();
    reject_if! { validator.findings,
        unknown => "currency", "currency", "ARCA has no {currency:?}", "ARCA no tiene {currency:?}";
    }
    let Some(rate) = *exchange_rate else {
        let pending = finding!(
            "rate_to_fetch",
            "exchange_rate",
            "issue will ask ARCA for the rate, and refuses the sale if it cannot",
            "issue pedirá la cotización a ARCA, y rechaza la venta si no la obtiene",
        );
        return validator.findings.add_finding(pending.into_warning());
    };
    if rate <= Decimal::ZERO || rate >= dec!(10_000) || count_decimals(rate) > 6 {
        let finding = finding!(
            "10119",
            "exchange_rate",
            "{rate} is invalid: give the pesos for one {currency}: above 0, below 10000, with up to 6 decimals",
            "{rate} no es válida: indique los pesos por cada {currency}: más de 0, menos de 10000, con hasta 6 decimales"
        );
        return validator.findings.add_finding(finding);
    }
    // ARCA requires at least 2 % of its own rate, and each of these currencies is worth hundreds of pesos.
    reject_if! { validator.findings,
        rate <= Decimal::ONE
            && ["USD", "EUR", "GBP", "CHF", "CAD", "AUD", "BRL", "002"].contains(&currency)
            => "10119", "exchange_rate",
            "{rate} cannot be the pesos for one {currency}: is it inverted?",
            "{rate} no pueden ser los pesos por cada {currency}: ¿está invertida?";
    }
}
