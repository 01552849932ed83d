//! Calculates every amount of a voucher, rounded half up.
//!
//! Tax is calculated on the sum of the lines, as SUNAT does. When prices include it, the total is the sum of
//! the prices, and the tax is the total minus the base.

use rust_decimal::{Decimal, RoundingStrategy, dec};
use serde::{Deserialize, Serialize};

use super::input::{SunatInvoice, SunatLine};
use crate::model::money;
use crate::model::money::prorate_amount;
use crate::sunat::codes::{RETENTION_RATE, SunatIscSystem, SunatTax};

const CENT: Decimal = dec!(0.01);
const ZERO: Decimal = Decimal::ZERO;

/// A voucher's amounts, in its currency unless stated otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
pub struct SunatTotals {
    /// The value subject to IGV or IVAP, after discounts and advances.
    pub taxed: Decimal,
    /// The exonerated value, after advances.
    pub exonerated: Decimal,
    /// The unaffected value, after advances.
    pub unaffected: Decimal,
    /// The exported value.
    pub export: Decimal,
    /// The value of the free lines, which the total excludes.
    pub free: Decimal,
    /// The rate of IGV or IVAP, in percent.
    pub rate: Decimal,
    /// IGV, or IVAP on rice.
    pub igv: Decimal,
    /// The IGV on the free lines, which the total excludes.
    pub free_igv: Decimal,
    /// The excise tax.
    pub isc: Decimal,
    /// The tax on plastic bags.
    pub icbper: Decimal,
    /// The value of the paid lines, before taxes and advances.
    pub net: Decimal,
    /// `net` plus its taxes.
    pub gross: Decimal,
    /// The share of the discount that applies to untaxed lines.
    pub untaxed_discounts: Decimal,
    /// The share of the charge that applies to untaxed lines, plus the service charge.
    pub untaxed_charges: Decimal,
    /// The amount paid in advance.
    pub advances: Decimal,
    /// The amount payable, excluding a perception.
    pub total: Decimal,
    /// In soles, added to the total.
    pub perception: Decimal,
    /// In soles, deducted from the total.
    pub detraction: Decimal,
    /// Deducted from the total.
    pub retention: Decimal,
    /// The amount of each instalment.
    pub instalments: Vec<Decimal>,
}

impl SunatTotals {
    /// Returns the named amounts in which a credit note may not exceed its original.
    pub(in crate::sunat) fn list_tax_amounts(&self) -> [(&'static str, Decimal); 8] {
        [
            ("taxed", self.taxed),
            ("exonerated", self.exonerated),
            ("unaffected", self.unaffected),
            ("export", self.export),
            ("free", self.free),
            ("igv", self.igv),
            ("isc", self.isc),
            ("icbper", self.icbper),
        ]
    }
}

/// The totals, and the intermediate amounts that the XML also contains.
#[derive(Debug, Default)]
pub(in crate::sunat) struct CalculatedAmounts {
    pub totals: SunatTotals,
    pub lines: Vec<LineAmounts>,
    /// The paid lines, grouped by tax category.
    pub groups: Vec<TaxGroup>,
    /// Each advance without its tax.
    pub advances: Vec<Decimal>,
    pub total_in_soles: Decimal,
    /// The total without its detraction and retention.
    pub pending: Decimal,
    /// The ICBPER per bag.
    pub bag_tax: Decimal,
}

#[derive(Debug, Default)]
pub(in crate::sunat) struct LineAmounts {
    /// Before tax, and after the line's own discount and charge.
    pub value: Decimal,
    pub unit_value: Decimal,
    pub discount: Decimal,
    pub charge: Decimal,
    pub igv: Decimal,
    pub isc: IscAmounts,
    pub icbper: Decimal,
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::sunat) struct IscAmounts {
    pub base: Decimal,
    pub rate: Decimal,
    pub amount: Decimal,
}

/// The lines of one tax category, and their share of the invoice-level amounts, all before tax.
#[derive(Debug)]
pub(in crate::sunat) struct TaxGroup {
    pub tax: SunatTax,
    pub value: Decimal,
    pub discount: Decimal,
    pub charge: Decimal,
    pub advances: Decimal,
    /// The value that the voucher declares for the category.
    pub declared: Decimal,
}

impl TaxGroup {
    /// Whether its discount and advances exceed the value of its lines.
    pub fn is_negative(&self) -> bool {
        self.declared.min(self.value + self.charge - self.discount - self.advances) < ZERO
    }
}

pub(in crate::sunat) fn round_to_cents(amount: Decimal) -> Decimal {
    money::round_to_cents(amount, RoundingStrategy::MidpointAwayFromZero)
}

fn calculate_percentage(amount: Decimal, rate: Decimal) -> Decimal {
    round_to_cents(amount * rate * CENT)
}

/// Returns the amount of `line` after its discount and charge, on the tax basis of its price.
pub(in crate::sunat) fn calculate_line_amount(line: &SunatLine) -> Decimal {
    round_to_cents(line.quantity * line.unit_price) - line.discount.unwrap_or_default()
        + line.charge.unwrap_or_default()
}

/// The amounts of `invoice` must be within their validated limits.
pub(in crate::sunat) fn calculate_amounts(
    invoice: &SunatInvoice,
    rate: Decimal,
    bag_tax_in_soles: Decimal,
) -> CalculatedAmounts {
    let exchange_rate = invoice.exchange_rate.unwrap_or(Decimal::ONE);
    let bag_tax = round_to_cents(bag_tax_in_soles / exchange_rate).max(CENT);
    let mut calculator = Calculator {
        invoice,
        rate,
        rounding_remainder: ZERO,
        amounts: CalculatedAmounts { bag_tax, ..CalculatedAmounts::default() },
    };
    calculator.amounts.advances = vec![ZERO; invoice.advances.len()];
    calculator.amounts.lines = invoice.lines.iter().map(|line| calculator.calculate_line(line)).collect();

    let weights = SunatTax::ALL.map(|tax| {
        calculator.list_paid_line_indexes(tax).map(|index| calculate_line_amount(&invoice.lines[index])).sum()
    });
    let [discounts, charges] =
        [invoice.discount, invoice.charge].map(|amount| prorate_amount(amount.unwrap_or_default(), &weights));
    for (index, tax) in SunatTax::ALL.into_iter().enumerate() {
        if calculator.list_paid_line_indexes(tax).next().is_some() {
            calculator.add_tax_group(tax, weights[index], discounts[index], charges[index]);
        }
    }
    calculator.sum_totals();
    calculator.calculate_payments(exchange_rate);
    calculator.amounts
}

struct Calculator<'a> {
    invoice: &'a SunatInvoice,
    rate: Decimal,
    /// The accumulated rounding error of the line bases.
    rounding_remainder: Decimal,
    amounts: CalculatedAmounts,
}

impl<'a> Calculator<'a> {
    fn list_paid_line_indexes(&self, tax: SunatTax) -> impl Iterator<Item = usize> + use<'a> {
        let lines = self.invoice.lines.iter().enumerate();
        lines.filter(move |(_, line)| line.tax() == tax && line.free.is_none()).map(|(index, _)| index)
    }

    fn is_tax_included(&self, tax: SunatTax) -> bool {
        self.invoice.prices_include_tax && tax.is_taxable()
    }

    fn remove_included_tax(&self, tax: SunatTax, amount: Decimal) -> Decimal {
        if self.is_tax_included(tax) { amount / (Decimal::ONE + self.rate * CENT) } else { amount }
    }

    /// SUNAT refuses a line of over six cents that shows no tax (3111).
    fn calculate_tax(&self, tax: SunatTax, base: Decimal) -> Decimal {
        if tax.is_taxable() {
            calculate_percentage(base, self.rate).max(get_min_tax(base))
        } else {
            round_to_cents(ZERO)
        }
    }

    fn calculate_line(&mut self, line: &SunatLine) -> LineAmounts {
        let (tax, amount) = (line.tax(), calculate_line_amount(line));
        let mut base = round_to_cents(self.remove_included_tax(tax, amount));
        let mut igv = None;
        if self.is_tax_included(tax) && line.free.is_none() && amount > ZERO {
            // Carrying the remainder keeps the sum of many lines within a cent of the invoice's base. No more than
            // a cent is carried, or one line would absorb the error of many that are too small to round (3103, 3271).
            let exact = self.remove_included_tax(tax, amount) + self.rounding_remainder;
            base = round_to_cents(exact).clamp(CENT, amount - get_min_tax(amount));
            (self.rounding_remainder, igv) = ((exact - base).clamp(-CENT, CENT), Some(amount - base));
        }
        let (value, isc) = calculate_isc(line, base, self.invoice.prices_include_tax);
        let [discount, charge] = [line.discount, line.charge]
            .map(|amount| round_to_cents(self.remove_included_tax(tax, amount.unwrap_or_default())));
        let unit_value = match line.isc {
            Some(_) if self.invoice.prices_include_tax => (value + discount - charge) / line.quantity,
            _ => self.remove_included_tax(tax, line.unit_price),
        };
        let icbper =
            round_to_cents(if line.plastic_bag { line.quantity * self.amounts.bag_tax } else { ZERO });
        let igv = igv.unwrap_or_else(|| self.calculate_tax(tax, value + isc.amount));
        LineAmounts { value, unit_value, discount, charge, igv, isc, icbper }
    }

    /// `amount`, `discount` and `charge` are on the basis of the prices.
    fn add_tax_group(&mut self, tax: SunatTax, amount: Decimal, discount: Decimal, charge: Decimal) {
        let indexes: Vec<_> = self.list_paid_line_indexes(tax).collect();
        let values: Vec<_> = indexes.iter().map(|&index| self.amounts.lines[index].value).collect();
        let value: Decimal = values.iter().sum();
        let isc: Decimal = indexes.iter().map(|&index| self.amounts.lines[index].isc.amount).sum();
        let price_total = amount - discount + charge;
        let charge = round_to_cents(self.remove_included_tax(tax, charge));
        let discount = round_to_cents(self.remove_included_tax(tax, discount)).min(value + isc + charge);
        let base = value + isc - discount + charge;
        let igv = match () {
            () if self.is_tax_included(tax) => (price_total - base).max(ZERO),
            () if tax.is_taxable() => calculate_percentage(base, self.rate),
            () => ZERO,
        };

        let applies_to_group = |advance_tax: Option<SunatTax>| {
            advance_tax.map_or(tax.is_taxable(), |advance_tax| advance_tax == tax)
        };
        let paid: Vec<_> = self
            .invoice
            .advances
            .iter()
            .map(|advance| if applies_to_group(advance.tax) { advance.amount } else { ZERO })
            .collect();
        let prepaid: Decimal = paid.iter().sum();
        // In proportion, so that advances for the whole leave neither base nor tax.
        let advances = round_to_cents(base.checked_div(base + igv).unwrap_or_default() * prepaid);
        self.amounts
            .advances
            .iter_mut()
            .zip(prorate_amount(advances, &paid))
            .for_each(|(net, share)| *net += share);
        self.amounts.totals.igv += igv - (prepaid - advances);

        let mut group = TaxGroup { tax, value, discount, charge, advances, declared: value - advances };
        if tax.is_taxable() {
            group.declared += charge - discount;
        }
        if self.invoice.note.is_some() {
            // A note has no elements for discounts or advances, so they are folded into the values of its lines.
            group.declared = value - discount - advances + if tax.is_taxable() { charge } else { ZERO };
            let charge = if tax.is_taxable() { ZERO } else { charge };
            group = TaxGroup { value: group.declared, discount: ZERO, charge, advances: ZERO, ..group };
            for (index, value) in indexes.into_iter().zip(prorate_amount(group.declared, &values)) {
                let igv = self.calculate_tax(tax, value + self.amounts.lines[index].isc.amount);
                let line = &mut self.amounts.lines[index];
                let igv = if value == line.value { line.igv } else { igv };
                let unit_value = value / self.invoice.lines[index].quantity;
                *line = LineAmounts { value, unit_value, igv, discount: ZERO, charge: ZERO, ..*line };
            }
        } else {
            self.amounts.totals.advances += prepaid;
            self.amounts.totals.gross += prepaid - advances;
        }
        self.amounts.groups.push(group);
    }

    fn sum_totals(&mut self) {
        let CalculatedAmounts { totals, lines, groups, .. } = &mut self.amounts;
        for (line, amounts) in self.invoice.lines.iter().zip(lines) {
            totals.isc += amounts.isc.amount;
            totals.icbper += amounts.icbper;
            if line.free.is_some() {
                totals.free += amounts.value;
                totals.free_igv += amounts.igv;
            }
        }
        for group in groups {
            *match group.tax {
                SunatTax::Taxed | SunatTax::Ivap => &mut totals.taxed,
                SunatTax::Exonerated => &mut totals.exonerated,
                SunatTax::Unaffected => &mut totals.unaffected,
                SunatTax::Export => &mut totals.export,
            } += group.declared;
            totals.net += group.declared + group.advances;
            if !group.tax.is_taxable() {
                totals.untaxed_discounts += group.discount;
                totals.untaxed_charges += group.charge;
            }
        }
        totals.rate = self.rate;
        totals.untaxed_charges += self.invoice.service_charge.unwrap_or_default();
        totals.gross += totals.net + totals.igv + totals.isc + totals.icbper;
        totals.total = totals.gross + totals.untaxed_charges - totals.untaxed_discounts - totals.advances
            + self.invoice.rounding.unwrap_or_default();
    }

    /// Calculates the perception, retention, detraction and instalments.
    fn calculate_payments(&mut self, exchange_rate: Decimal) {
        let (invoice, CalculatedAmounts { totals, total_in_soles, pending, .. }) =
            (self.invoice, &mut self.amounts);
        *total_in_soles = round_to_cents(totals.total * exchange_rate);
        totals.perception = invoice
            .perception
            .map_or(ZERO, |regime| calculate_percentage(*total_in_soles, regime.code_and_rate().1));
        totals.retention =
            if invoice.retention { calculate_percentage(totals.total, RETENTION_RATE) } else { ZERO };
        if let Some(detraction) = &invoice.detraction {
            let exact = *total_in_soles * detraction.rate * CENT;
            let whole = exact.round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero);
            totals.detraction = detraction.amount.unwrap_or(whole);
        }

        let explicit_total: Decimal =
            invoice.instalments.iter().filter_map(|instalment| instalment.amount).sum();
        *pending = match invoice.is_rescheduling() {
            true => explicit_total,
            false => totals.total - totals.retention - round_to_cents(totals.detraction / exchange_rate),
        };
        let weights: Vec<_> = invoice
            .instalments
            .iter()
            .map(|instalment| Decimal::from(u8::from(instalment.amount.is_none())))
            .collect();
        let shares = invoice.instalments.iter().zip(prorate_amount(*pending - explicit_total, &weights));
        totals.instalments =
            shares.map(|(instalment, share)| round_to_cents(instalment.amount.unwrap_or(share))).collect();

        let bases = [
            &mut totals.taxed,
            &mut totals.exonerated,
            &mut totals.unaffected,
            &mut totals.export,
            &mut totals.free,
        ];
        let taxes = [
            &mut totals.igv,
            &mut totals.free_igv,
            &mut totals.isc,
            &mut totals.icbper,
            &mut totals.perception,
        ];
        let sums = [
            &mut totals.net,
            &mut totals.gross,
            &mut totals.untaxed_discounts,
            &mut totals.untaxed_charges,
            &mut totals.total,
        ];
        let rest = [&mut totals.advances, &mut totals.detraction, &mut totals.retention];
        bases
            .into_iter()
            .chain(taxes)
            .chain(sums)
            .chain(rest)
            .for_each(|amount| *amount = round_to_cents(*amount));
    }
}

fn get_min_tax(base: Decimal) -> Decimal {
    if base > dec!(0.06) { CENT } else { ZERO }
}

/// Returns the value and ISC of `line`. `amount` excludes IGV, and includes the ISC if `included` is true.
fn calculate_isc(line: &SunatLine, amount: Decimal, included: bool) -> (Decimal, IscAmounts) {
    let Some(input) = &line.isc else { return (amount, IscAmounts::default()) };
    let (rate, by_units) =
        (input.rate.unwrap_or_default(), round_to_cents(input.amount.unwrap_or_default() * line.quantity));
    let tax = match input.system {
        SunatIscSystem::Value if included => amount - round_to_cents(amount / (Decimal::ONE + rate * CENT)),
        SunatIscSystem::Value => calculate_percentage(amount, rate),
        SunatIscSystem::Fixed => by_units,
        SunatIscSystem::RetailPrice => calculate_percentage(by_units, rate),
    };
    let value = if included { amount - tax } else { amount };
    let (base, rate) = match input.system {
        SunatIscSystem::Value => (value, rate),
        SunatIscSystem::RetailPrice => (by_units, rate),
        // SUNAT requires a base and a rate here too. The rate has three digits and five decimals at most.
        SunatIscSystem::Fixed => (tax.checked_div(value * CENT).map(|rate| (value, rate.round_dp(5))))
            .filter(|&(_, rate)| {
                rate > ZERO && rate < dec!(1000) && (calculate_percentage(value, rate) - tax).abs() <= CENT
            })
            .unwrap_or((tax, Decimal::ONE_HUNDRED)),
    };
    (value, IscAmounts { base, rate, amount: tax })
}
