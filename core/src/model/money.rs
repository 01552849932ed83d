//! Exact decimal arithmetic that the countries share.

use rust_decimal::{Decimal, RoundingStrategy};

/// Rounds to cents, and keeps both decimals so that 5 reads `5.00`.
pub(crate) fn round_to_cents(amount: Decimal, rounding: RoundingStrategy) -> Decimal {
    let mut rounded = amount.round_dp_with_strategy(2, rounding);
    rounded.rescale(2);
    rounded
}

/// Counts the decimal places of `value`, without trailing zeros.
pub(crate) fn count_decimals(value: Decimal) -> u32 {
    value.normalize().scale()
}

/// Splits an amount of cents in proportion to the weights. The shares add up to it exactly.
pub(crate) fn prorate_amount(amount: Decimal, weights: &[Decimal]) -> Vec<Decimal> {
    let total_weight: Decimal = weights.iter().sum();
    let (mut cumulative_weight, mut allocated) = (Decimal::ZERO, Decimal::ZERO);
    let share = |weight: &Decimal| {
        cumulative_weight += weight;
        let fraction = cumulative_weight.checked_div(total_weight).unwrap_or_default();
        let cumulative_share = round_to_cents(amount * fraction, RoundingStrategy::MidpointAwayFromZero);
        cumulative_share - std::mem::replace(&mut allocated, cumulative_share)
    };
    weights.iter().map(share).collect()
}

/// Returns the unrounded share of an invoice's `discount` that applies to `lines`. Returns `None` on overflow,
/// which is possible because the lines are not validated yet.
pub(crate) fn calculate_discount_share<L>(
    discount: Option<Decimal>,
    all_lines: &[L],
    lines: &[L],
    calculate_amount: impl Fn(&L) -> Option<Decimal>,
) -> Option<Decimal> {
    let sum = |lines: &[L]| {
        lines.iter().try_fold(Decimal::ZERO, |sum, line| sum.checked_add(calculate_amount(line)?))
    };
    Some(discount? * sum(lines)?.checked_div(sum(all_lines)?)?.clamp(Decimal::ZERO, Decimal::ONE))
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    #[test]
    fn prorate_amount_with_inexact_shares_sums_to_amount() {
        assert_eq!(
            prorate_amount(dec!(1), &[dec!(5), dec!(5), dec!(5)]),
            [dec!(0.33), dec!(0.34), dec!(0.33)]
        );
        assert_eq!(prorate_amount(dec!(0), &[dec!(0)]), [dec!(0)]);
    }
}
