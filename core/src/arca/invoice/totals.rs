//! An invoice's amounts. ARCA rounds half to even.
//!
//! Each line is rounded to cents, and VAT is calculated once per rate, on the sum of its lines. When prices
//! include VAT it is extracted from that sum, so the total always equals the sum of the lines.

use std::collections::BTreeMap;

use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

use super::input::{ArcaInvoice, ArcaLine};
use crate::arca::codes::Vat;
use crate::model::money::{prorate_amount, round_to_cents};

/// The amounts of a voucher, in its currency.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
pub struct ArcaTotals {
    /// What VAT is charged on; in classes C and E, the subtotal.
    pub net: Decimal,
    /// The VAT of all rates.
    pub vat: Decimal,
    /// The exempt lines.
    pub exempt: Decimal,
    /// The untaxed lines.
    pub untaxed: Decimal,
    /// The other taxes.
    pub other_taxes: Decimal,
    /// What the customer pays.
    pub total: Decimal,
    /// One for each rate that is used.
    pub vat_amounts: Vec<ArcaVatAmount>,
    /// One for each of the other taxes that comes to more than zero.
    pub tax_amounts: Vec<ArcaTaxAmount>,
}

/// The VAT of one rate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, uniffi::Record)]
pub struct ArcaVatAmount {
    /// ARCA's id of the rate: 3 is 0 %, 4 is 10.5 %, 5 is 21 %, 6 is 27 %, 8 is 5 % and 9 is 2.5 %.
    pub id: i32,
    /// What it is charged on.
    pub base: Decimal,
    /// The VAT.
    pub amount: Decimal,
}

/// One of the other taxes, calculated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
pub struct ArcaTaxAmount {
    /// ARCA's id of the tax.
    pub id: i32,
    /// As the caller gave it.
    pub description: Option<String>,
    /// What it is charged on.
    pub base: Decimal,
    /// In percent; zero when only an amount was given.
    pub rate: Decimal,
    /// The tax.
    pub amount: Decimal,
}

pub(crate) fn round_amount(amount: Decimal) -> Decimal {
    round_to_cents(amount, RoundingStrategy::MidpointNearestEven)
}

/// A line's amount after its own discount, on the basis of its price.
pub(crate) fn calculate_line_amount(line: &ArcaLine) -> Decimal {
    round_amount(line.quantity * line.unit_price) - line.discount.unwrap_or_default()
}

/// The lines of one VAT treatment, on the basis of their prices.
pub(crate) struct VatGroup {
    pub vat: Option<Vat>,
    sum: Decimal,
    /// Their share of the invoice's discount.
    pub discount: Decimal,
}

pub(crate) fn group_by_vat(invoice: &ArcaInvoice) -> Vec<VatGroup> {
    let mut groups = BTreeMap::<Option<Vat>, Decimal>::new();
    for line in &invoice.lines {
        *groups.entry(line.vat.as_deref().and_then(Vat::parse)).or_default() += calculate_line_amount(line);
    }
    let shares =
        prorate_amount(invoice.discount.unwrap_or_default(), &groups.values().copied().collect::<Vec<_>>());
    groups.into_iter().zip(shares).map(|((vat, sum), discount)| VatGroup { vat, sum, discount }).collect()
}

/// The invoice's amounts must have passed validation, which keeps every product far from overflow.
pub(crate) fn calculate_totals(invoice: &ArcaInvoice) -> ArcaTotals {
    let [mut net, mut exempt, mut untaxed] = [Decimal::ZERO; 3];
    let mut vat_amounts = Vec::new();
    for VatGroup { vat, sum, discount } in group_by_vat(invoice) {
        let sum = round_amount(sum - discount);
        match vat {
            Some(Vat::Taxed { rate, id }) if !sum.is_zero() => {
                let rate = rate / Decimal::ONE_HUNDRED;
                let base =
                    if invoice.prices_include_tax { round_amount(sum / (Decimal::ONE + rate)) } else { sum };
                let amount = round_amount(if invoice.prices_include_tax { sum - base } else { sum * rate });
                vat_amounts.push(ArcaVatAmount { id, base, amount });
                net += base;
            }
            Some(Vat::Exempt) => exempt += sum,
            Some(Vat::Untaxed) => untaxed += sum,
            Some(Vat::Taxed { .. }) | None => net += sum,
        }
    }

    let taxes = invoice.other_taxes.iter().map(|tax| {
        let (base, rate) = (round_amount(tax.base.unwrap_or(net)), tax.rate.unwrap_or_default());
        let amount = round_amount(tax.amount.unwrap_or(base * rate / Decimal::ONE_HUNDRED));
        ArcaTaxAmount { id: tax.id, description: tax.description.clone(), base, rate, amount }
    });
    let tax_amounts: Vec<_> = taxes.filter(|tax| !tax.amount.is_zero()).collect();
    let vat: Decimal = vat_amounts.iter().map(|vat| vat.amount).sum();
    let other_taxes: Decimal = tax_amounts.iter().map(|tax| tax.amount).sum();
    let [net, vat, exempt, untaxed, other_taxes, total] =
        [net, vat, exempt, untaxed, other_taxes, net + vat + exempt + untaxed + other_taxes]
            .map(round_amount);
    ArcaTotals { net, vat, exempt, untaxed, other_taxes, total, vat_amounts, tax_amounts }
}
