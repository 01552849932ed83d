//! An invoice's lines as WSFEXv1 and WSMTXCA take them.
//!
//! WSMTXCA requires prices without VAT in class A and with it in class B, whichever way the caller gave them.
//! The totals stay those of the invoice: ARCA lets each item differ by a cent.

use rust_decimal::{Decimal, RoundingStrategy, dec};
use serde::{Deserialize, Serialize};

use super::input::{ArcaInvoice, ArcaLine};
use super::totals::{calculate_line_amount, group_by_vat, round_amount};
use super::voucher_type::Class;
use crate::arca::codes;
use crate::arca::codes::Vat;

const CENT: Decimal = dec!(0.01);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Item {
    pub code: Option<String>,
    /// The GTIN, and the count of its articles per unit sold.
    pub gtin: Option<(String, i32)>,
    pub description: String,
    pub unit: i32,
    /// None for an amount off the whole voucher.
    pub price: Option<Price>,
    /// WSMTXCA's `codigoCondicionIVA`.
    pub vat_id: Option<i32>,
    pub vat: Decimal,
    /// With VAT.
    pub amount: Decimal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Price {
    pub quantity: Decimal,
    #[serde(rename = "each")]
    pub unit_price: Decimal,
    pub discount: Decimal,
}

/// The invoice must have passed validation.
pub(crate) fn build_items(invoice: &ArcaInvoice, class: Class) -> Vec<Item> {
    let lines = invoice.lines.iter().map(|line| {
        let vat = line.vat.as_deref().and_then(Vat::parse);
        let item = build_item_amounts(invoice, vat, calculate_line_amount(line));
        Item {
            code: line.code.clone(),
            gtin: line.gtin.clone().map(|gtin| (gtin, line.gtin_units.unwrap_or(1))),
            description: line.description.clone(),
            unit: line.unit.unwrap_or(codes::UNITS),
            price: Some(calculate_price(
                line,
                &item,
                get_vat_fraction(vat),
                invoice.prices_include_tax,
                class != Class::A,
            )),
            ..item
        }
    });
    let discounts =
        group_by_vat(invoice).into_iter().filter(|group| !group.discount.is_zero()).map(|group| Item {
            description: "Descuento".to_owned(),
            unit: codes::DISCOUNT_UNIT,
            ..build_item_amounts(invoice, group.vat, -group.discount)
        });
    lines.chain(discounts).collect()
}

fn get_vat_fraction(vat: Option<Vat>) -> Decimal {
    if let Some(Vat::Taxed { rate, .. }) = vat { rate / Decimal::ONE_HUNDRED } else { Decimal::ZERO }
}

/// Builds an item's VAT and total from `amount`, which is on the invoice's price basis.
fn build_item_amounts(invoice: &ArcaInvoice, vat: Option<Vat>, amount: Decimal) -> Item {
    let factor = Decimal::ONE + get_vat_fraction(vat);
    let (net, gross) = if invoice.prices_include_tax {
        (round_amount(amount / factor), amount)
    } else {
        (amount, round_amount(amount * factor))
    };
    let vat_id = vat.map(|vat| match vat {
        Vat::Untaxed => 1,
        Vat::Exempt => 2,
        Vat::Taxed { id, .. } => id,
    });
    Item { vat_id, vat: round_amount(gross - net), amount: round_amount(gross), ..Item::default() }
}

fn calculate_price(
    line: &ArcaLine,
    item: &Item,
    rate: Decimal,
    input_includes_vat: bool,
    target_includes_vat: bool,
) -> Price {
    let factor = |with_vat: bool| if with_vat { Decimal::ONE + rate } else { Decimal::ONE };
    let convert = |amount: Decimal| amount * factor(target_includes_vat) / factor(input_includes_vat);
    let round_to_six_places = |amount: Decimal| amount.round_dp(6).normalize();
    let quantity = line.quantity;
    let (unit_price, discount) = (
        round_to_six_places(convert(line.unit_price)),
        round_to_six_places(convert(line.discount.unwrap_or_default())),
    );
    let net = (quantity * unit_price - discount) / factor(target_includes_vat);
    if net >= Decimal::ZERO
        && (net * rate - item.vat).abs() <= CENT
        && (net * factor(true) - item.amount).abs() <= CENT
    {
        return Price { quantity, unit_price, discount };
    }
    // The rounding error exceeds a cent, so round the price up and put the excess in the discount.
    let exact = convert(calculate_line_amount(line));
    let unit_price =
        unit_price.max((exact / quantity).round_dp_with_strategy(6, RoundingStrategy::AwayFromZero));
    let excess = (quantity * unit_price - exact).max(Decimal::ZERO);
    Price {
        quantity,
        unit_price,
        discount: excess.round_dp_with_strategy(6, RoundingStrategy::ToZero).normalize(),
    }
}
