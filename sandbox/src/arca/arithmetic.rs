//! The arithmetic that every invoicing service shares: ranges, rates and tolerance.

use rust_decimal::{Decimal, dec};

use super::detail::Detail;
use super::notice::Violations;
use super::tables;

pub(super) const ZERO_RATE: i32 = 3;
pub(super) const AMOUNT_LIMIT: Decimal = dec!(10_000_000_000_000);

/// Whether a value without trailing zeros is not negative and fits 13 + 2 digits.
pub(super) fn is_valid_amount(value: &Decimal) -> bool {
    value.scale() <= 2 && (Decimal::ZERO..AMOUNT_LIMIT).contains(value)
}

/// Whether an exchange rate without trailing zeros is positive and fits 4 + 6 digits.
pub(super) fn is_valid_rate(rate: &Decimal) -> bool {
    *rate > Decimal::ZERO && *rate < dec!(10_000) && rate.scale() <= 6
}

/// Whether an exchange rate lies between 2 % and 400 % of the official one.
pub(super) fn is_near_official_rate(rate: Decimal, official: Decimal) -> bool {
    (official * dec!(0.02)..=official * dec!(4)).contains(&rate)
}

pub(super) fn check_taxes(detail: &Detail, violations: &mut Violations) {
    let taxes = &detail.taxes;
    let message = "El objeto Tributos se informa si y solo si ImpTrib es mayor a 0.";
    violations.add_if(taxes.is_empty() != detail.tax_total.is_zero(), 10024, message);
    let sum = taxes.iter().map(|tax| tax.amount).sum();
    violations.add_if(
        exceeds_tolerance(detail.tax_total, sum, taxes.len()),
        10029,
        "ImpTrib debe ser la suma de los tributos.",
    );
    for tax in taxes {
        violations.add_if(!tables::TAXES.contains(tax.id), 10025, "El Id del tributo no es valido.");
        violations.add_if(
            tax.id == 99 && tax.description.is_none(),
            10042,
            "El tributo 99 debe informar Desc.",
        );
    }
}

pub(super) fn get_vat_rate(id: i32) -> Option<Decimal> {
    Some(match id {
        ZERO_RATE => Decimal::ZERO,
        4 => dec!(0.105),
        5 => dec!(0.21),
        6 => dec!(0.27),
        8 => dec!(0.05),
        9 => dec!(0.025),
        _ => return None,
    })
}

/// ARCA rounds half to even, then tolerates a difference of one cent per line or of 0.01 %.
pub(super) fn exceeds_tolerance(stated: Decimal, computed: Decimal, line_count: usize) -> bool {
    let error = (stated - computed.round_dp(2)).abs();
    error > dec!(0.01) * Decimal::from(line_count) && error > computed.abs() * dec!(0.0001)
}
