//! A voucher's lines and sums. Class A shows prices without VAT and the others with it, however they were given.

use std::collections::BTreeMap;

use rust_decimal::Decimal;

use super::{PrintedVoucher, names};
use crate::arca::codes::{VAT_RATES, Vat};
use crate::arca::invoice::input::ArcaLine;
use crate::arca::invoice::totals::{calculate_line_amount, round_amount};
use crate::arca::invoice::voucher_type::Class;
use crate::render::locale::ARGENTINA;
use crate::render::print_model::{Field, Line, build_field, build_fields};

/// The lines, and their sum. Rounding is carried from line to line within a rate, so that they add up.
pub(super) fn build_lines(printed: &PrintedVoucher) -> (Vec<Line>, Decimal) {
    let (mut given, mut subtotal) = (BTreeMap::<Decimal, Decimal>::new(), Decimal::ZERO);
    let line = |line: &ArcaLine| {
        let vat = line.vat.as_deref().and_then(Vat::parse);
        let rate = if let Some(Vat::Taxed { rate, .. }) = vat { rate } else { Decimal::ZERO };
        let sum = given.entry(rate).or_default();
        let before = convert_price_basis(printed, *sum, rate, 2);
        *sum += calculate_line_amount(line);
        let amount = convert_price_basis(printed, *sum, rate, 2) - before;
        subtotal += amount;

        // A large quantity would multiply the rounding of its price.
        let decimals = if line.quantity < Decimal::ONE_HUNDRED { 2 } else { 6 };
        let price =
            convert_price_basis(printed, line.unit_price, rate, decimals.max(line.unit_price.scale()));
        let discount = line
            .discount
            .map(|discount| ARGENTINA.format_amount(convert_price_basis(printed, discount, rate, 2)));
        let vat = vat.filter(|_| printed.kind.class == Class::A).map(|vat| match vat {
            Vat::Taxed { rate, .. } => ARGENTINA.format_percent(rate),
            Vat::Exempt => "Exento".to_owned(),
            Vat::Untaxed => "No gravado".to_owned(),
        });
        let quantity = ARGENTINA.format_number(line.quantity);
        Line {
            code: line.code.clone().or_else(|| line.gtin.clone()).unwrap_or_default(),
            description: line.description.clone(),
            quantity: match line.unit.and_then(names::get_unit_label) {
                Some(unit) => format!("{quantity} {unit}"),
                None => quantity,
            },
            price: ARGENTINA.format_amount(price),
            details: [discount, vat, None].map(Option::unwrap_or_default),
            amount: ARGENTINA.format_amount(amount),
        }
    };
    let lines = printed.invoice.lines.iter().map(line).collect();
    (lines, subtotal)
}

/// Converts `amount` to the price basis that the voucher's class prints.
fn convert_price_basis(
    printed: &PrintedVoucher,
    amount: Decimal,
    percent: Decimal,
    decimals: u32,
) -> Decimal {
    let rate = percent / Decimal::ONE_HUNDRED;
    match (printed.invoice.prices_include_tax, printed.kind.class == Class::A) {
        (true, true) => (amount / (Decimal::ONE + rate)).round_dp(decimals),
        (false, false) => amount + (amount * rate).round_dp(decimals),
        _ => amount,
    }
}

pub(super) fn build_subtotals(printed: &PrintedVoucher, subtotal: Decimal) -> Vec<Vec<Field>> {
    let totals = &printed.voucher.totals;
    let vat_apart = if printed.kind.class == Class::A { totals.vat } else { Decimal::ZERO };
    let discount = round_amount(subtotal - (totals.total - totals.other_taxes - vat_apart));
    let unless_zero = |amount: Decimal| (!amount.is_zero()).then(|| printed.format_money(amount));
    let needs_subtotal =
        !discount.is_zero() || printed.kind.class != Class::A && !totals.other_taxes.is_zero();
    let cart = build_fields([
        ("Subtotal", needs_subtotal.then(|| printed.format_money(subtotal))),
        ("Descuento", unless_zero(-discount)),
    ]);

    let mut taxes = Vec::new();
    if printed.kind.class == Class::A {
        taxes = build_fields([
            ("Neto gravado", Some(printed.format_money(totals.net))),
            ("No gravado", unless_zero(totals.untaxed)),
            ("Exento", unless_zero(totals.exempt)),
        ]);
        taxes.extend(totals.vat_amounts.iter().map(|vat| {
            let rate = VAT_RATES
                .iter()
                .find(|(_, id)| *id == vat.id)
                .map(|(rate, _)| ARGENTINA.format_percent(*rate));
            build_field(format!("IVA {}", rate.unwrap_or_default()), printed.format_money(vat.amount))
        }));
    }
    taxes.extend(totals.tax_amounts.iter().map(|tax| {
        let rate = if tax.rate.is_zero() { String::new() } else { ARGENTINA.format_percent(tax.rate) };
        build_field(format!("{} {rate}", names::get_tax_label(tax)), printed.format_money(tax.amount))
    }));
    vec![cart, taxes]
}
