//! Reads a voucher's lines and tax subtotals, and converts the lines to input lines.

use roxmltree::Node;
use rust_decimal::Decimal;

use super::elements::{UblElement, build_value_finding};
use crate::encoding::xml::NodeExt;
use crate::model::finding::Finding;
use crate::model::money::prorate_amount;
use crate::sunat::codes::{self, SunatFree, SunatIscSystem, SunatTax, TaxScheme};
use crate::sunat::invoice::input::{SunatIsc, SunatLine};
use crate::sunat::invoice::totals::round_to_cents;

/// More than catalog 05 has taxes.
const MAX_SUBTOTALS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct TaxAmounts {
    pub base: Decimal,
    pub tax: Decimal,
}

/// The `TaxSubtotal` elements of a document or a line, each with the id of its tax.
pub(super) struct TaxSubtotals<'a, 'input>(Vec<(String, TaxAmounts, Node<'a, 'input>)>);

impl<'a, 'input> TaxSubtotals<'a, 'input> {
    pub fn read(parent: Node<'a, 'input>) -> Result<Self, Finding> {
        let read_subtotal = |node: Node<'a, 'input>| {
            let amounts =
                TaxAmounts { base: node.read_amount("TaxableAmount")?, tax: node.read_amount("TaxAmount")? };
            Ok((node.read_required("TaxCategory/TaxScheme/ID")?, amounts, node))
        };
        let subtotals = parent.find_list_items("TaxTotal", "TaxSubtotal").map(read_subtotal);
        match subtotals.collect::<Result<Vec<_>, Finding>>()? {
            subtotals if subtotals.len() <= MAX_SUBTOTALS => Ok(Self(subtotals)),
            subtotals => Err(build_value_finding("TaxSubtotal", &format!("{} elements", subtotals.len()))),
        }
    }

    pub fn sum_scheme(&self, [scheme_id, ..]: TaxScheme) -> TaxAmounts {
        let amounts = || self.0.iter().filter(|(id, ..)| id == scheme_id).map(|(_, amounts, _)| amounts);
        TaxAmounts {
            base: round_to_cents(amounts().map(|amounts| amounts.base).sum()),
            tax: round_to_cents(amounts().map(|amounts| amounts.tax).sum()),
        }
    }

    fn find_scheme(&self, [scheme_id, ..]: TaxScheme) -> Option<(TaxAmounts, Node<'a, 'input>)> {
        self.0.iter().find(|(id, ..)| id == scheme_id).map(|(_, amounts, node)| (*amounts, *node))
    }
}

pub(super) struct Line {
    /// Has no price yet.
    pub input: SunatLine,
    /// Before tax.
    pub value: Decimal,
    pub isc: Decimal,
    /// The rate of IGV or IVAP, if the line is subject to one.
    pub rate: Option<Decimal>,
    /// With ISC and IGV.
    amount: Decimal,
}

impl Line {
    pub fn is_paid_in(&self, tax: SunatTax) -> bool {
        self.input.tax() == tax && self.input.free.is_none()
    }
}

pub(super) fn read_line(node: Node) -> Result<Line, Finding> {
    const AFFECTATION: &str = "TaxCategory/TaxExemptionReasonCode";
    let taxes = TaxSubtotals::read(node)?;
    // A line may list several categories, with zero in all but its own.
    let schemes = SunatTax::ALL.map(SunatTax::scheme).into_iter().chain([codes::FREE]);
    let categories = schemes.filter_map(|scheme| Some((scheme, taxes.find_scheme(scheme)?)));
    let (scheme, (igv, category)) = categories
        .min_by_key(|(_, (amounts, _))| amounts.base.is_zero())
        .ok_or_else(|| build_value_finding(AFFECTATION, ""))?;
    let affectation: i32 = category.read_required(AFFECTATION)?;
    let (tax, free) = find_treatment(affectation, scheme == codes::FREE)
        .ok_or_else(|| build_value_finding(AFFECTATION, &affectation.to_string()))?;

    let quantity_name =
        ["CreditedQuantity", "DebitedQuantity"].into_iter().find(|name| node.find_child(name).is_some());
    let quantity_name = quantity_name.unwrap_or("InvoicedQuantity");
    let quantity =
        Some(node.read_number(quantity_name)?).filter(|quantity| !quantity.is_zero()).unwrap_or(Decimal::ONE);
    let isc = taxes.sum_scheme(codes::ISC).tax;
    let value = if free.is_some() { igv.base } else { node.read_amount("LineExtensionAmount")? };
    let description = node.read_text("Item/Description").unwrap_or_default();
    let input = SunatLine {
        description: description.split_whitespace().collect::<Vec<_>>().join(" "),
        quantity,
        tax: Some(tax),
        free,
        isc: taxes
            .find_scheme(codes::ISC)
            .filter(|_| !isc.is_zero())
            .map(|isc| read_isc(isc, quantity))
            .transpose()?,
        plastic_bag: !taxes.sum_scheme(codes::ICBPER).tax.is_zero(),
        unit: node
            .find_child(quantity_name)
            .and_then(|quantity| quantity.attribute("unitCode"))
            .map(str::to_owned),
        code: node.read_text("Item/SellersItemIdentification/ID"),
        ..SunatLine::default()
    };
    let rate = Some(category.read_number("TaxCategory/Percent")?.normalize());
    let rate = rate.filter(|rate| tax.is_taxable() && !rate.is_zero() && *rate < Decimal::ONE_HUNDRED);
    Ok(Line { input, value, isc, rate, amount: value + isc + igv.tax })
}

/// Reverses `SunatTax::affectation`.
fn find_treatment(affectation: i32, is_free: bool) -> Option<(SunatTax, Option<SunatFree>)> {
    use SunatFree::{Advertising, Bonus, Donation, Prize, Sample, Staff, Withdrawal};
    let mut reasons = [Withdrawal, Bonus, Prize, Donation, Advertising, Staff, Sample].map(Some).to_vec();
    reasons.insert(if is_free { reasons.len() } else { 0 }, None);
    let mut treatments = reasons.into_iter().flat_map(|free| SunatTax::ALL.map(|tax| (tax, free)));
    treatments.find(|(tax, free)| tax.affectation(*free) == affectation)
}

fn read_isc((amounts, subtotal): (TaxAmounts, Node), quantity: Decimal) -> Result<SunatIsc, Finding> {
    let rate = Some(subtotal.read_number("TaxCategory/Percent")?);
    let per_unit = |amount: Decimal| Some((amount / quantity).round_dp(10));
    Ok(match subtotal.read_text("TaxCategory/TierRange").as_deref() {
        Some("01") => SunatIsc { system: SunatIscSystem::Value, rate, amount: None },
        Some("03") => SunatIsc { system: SunatIscSystem::RetailPrice, rate, amount: per_unit(amounts.base) },
        _ => SunatIsc { system: SunatIscSystem::Fixed, rate: None, amount: per_unit(amounts.tax) },
    })
}

/// Prices the lines, tax included, so that the paid ones of each category add up to its amount.
pub(super) fn build_input_lines(mut lines: Vec<Line>, amounts: [(SunatTax, Decimal); 4]) -> Vec<SunatLine> {
    for (tax, amount) in amounts {
        let mut paid: Vec<_> = lines.iter_mut().filter(|line| line.is_paid_in(tax)).collect();
        let shares = prorate_amount(amount, &paid.iter().map(|line| line.amount).collect::<Vec<_>>());
        for (line, share) in paid.iter_mut().zip(shares) {
            line.input.discount = Some((line.amount - share).max(Decimal::ZERO));
            line.input.charge = Some((share - line.amount).max(Decimal::ZERO));
        }
    }
    let set_price = |Line { input, amount, .. }| SunatLine {
        unit_price: (amount / input.quantity).round_dp(10),
        ..input
    };
    lines.into_iter().map(set_price).collect()
}
