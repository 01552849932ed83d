//! Builds an input from ARCA's copy of a voucher, so that a credit note for all of it has the same amounts.

use jiff::civil::Date;
use rust_decimal::{Decimal, RoundingStrategy};

use super::input::{ArcaBuyer, ArcaInvoice, ArcaLine, ArcaTax};
use super::items::Item;
use super::payload::Voucher;
use super::regimes::{ArcaExport, ArcaFce};
use super::totals::{ArcaTotals, ArcaVatAmount, round_amount};
use super::voucher_type::Class;
use crate::arca::codes::{self, ArcaConcept, ArcaIdType, ArcaService, Vat, VatStatus};
use crate::model::money::prorate_amount;

/// WSMTXCA's `codigoCondicionIVA` for the treatments that are not rates.
const UNTAXED_ID: i32 = 1;
const EXEMPT_ID: i32 = 2;

/// Prices include VAT. `voucher` must have its type.
pub(super) fn build_input(
    voucher: &Voucher,
    service: ArcaService,
    point_of_sale: i32,
    date: Date,
) -> ArcaInvoice {
    let (voucher_type, is_export) = (voucher.get_voucher_type(), voucher.export.is_some());
    let other_taxes = voucher.totals.tax_amounts.iter().map(|tax| ArcaTax {
        id: tax.id,
        description: (tax.id == codes::OTHER_TAX_ID).then(|| "Otros tributos".to_owned()),
        base: Some(tax.base),
        rate: Some(tax.rate).filter(|rate| !rate.is_zero()),
        amount: Some(tax.amount),
    });
    let country_cuit = (voucher.buyer_id != 0).then(|| voucher.buyer_id.to_string());
    let mut concepts = [ArcaConcept::Goods, ArcaConcept::Services, ArcaConcept::Mixed].into_iter();
    let groups = list_vat_groups(&voucher.totals, voucher_type.class).into_iter();
    let invoice = ArcaInvoice {
        point_of_sale,
        prices_include_tax: true,
        lines: groups.flat_map(|(vat, amount)| build_lines(&voucher.items, vat, amount)).collect(),
        buyer: build_buyer(voucher, voucher_type.class).filter(|_| !is_export),
        kind: Some(voucher_type.kind),
        other_taxes: other_taxes.collect(),
        concept: concepts.find(|concept| concept.id(is_export) == voucher.concept),
        service_period: voucher.service_period.clone(),
        payment_due: voucher.payment_due,
        currency: Some(voucher.currency.clone()),
        exchange_rate: Some(voucher.exchange_rate),
        paid_in_currency: voucher.paid_in_currency,
        associated: voucher.associated.clone(),
        associated_period: voucher.associated_period.clone(),
        date: Some(date),
        itemized: service == ArcaService::Wsmtxca,
        fce: voucher_type.is_fce().then(ArcaFce::default),
        export: voucher.export.clone().map(|export| ArcaExport { country_cuit, ..export }),
        ..ArcaInvoice::default()
    };
    invoice.canonicalize()
}

/// WSMTXCA reports the VAT of each rate without its base, so the net amount is prorated by the items.
pub(super) fn derive_vat_amounts(voucher: &Voucher) -> Vec<ArcaVatAmount> {
    let rates = codes::VAT_RATES.into_iter().filter_map(|(_, id)| {
        let items = voucher.items.iter().filter(|item| item.vat_id == Some(id));
        let gross: Decimal = items.map(|item| item.amount).sum();
        let subtotals = voucher.vat_subtotals.iter().filter(|(subtotal_id, _)| *subtotal_id == id);
        let amount: Decimal = subtotals.map(|(_, amount)| amount).sum();
        (gross > amount).then_some(ArcaVatAmount { id, base: gross - amount, amount })
    });
    let rates: Vec<_> = rates.collect();
    let bases = prorate_amount(voucher.totals.net, &rates.iter().map(|rate| rate.base).collect::<Vec<_>>());
    rates.into_iter().zip(bases).map(|(rate, base)| ArcaVatAmount { base, ..rate }).collect()
}

fn build_buyer(voucher: &Voucher, class: Class) -> Option<ArcaBuyer> {
    let default_status = if class == Class::A { VatStatus::Registered } else { VatStatus::FinalConsumer };
    Some(ArcaBuyer {
        id_type: ArcaIdType::from_id(voucher.buyer_id_type).filter(|_| voucher.buyer_id != 0)?,
        id: voucher.buyer_id.to_string(),
        name: None,
        address: None,
        vat_status: Some(voucher.buyer_vat_status.and_then(VatStatus::from_id).unwrap_or(default_status)),
    })
}

/// The amount of each VAT treatment, VAT included.
fn list_vat_groups(totals: &ArcaTotals, class: Class) -> Vec<(Option<Vat>, Decimal)> {
    if matches!(class, Class::C | Class::E) {
        return vec![(None, totals.total - totals.other_taxes)];
    }
    let taxed = totals.vat_amounts.iter().map(|vat| (find_vat(vat.id), vat.base + vat.amount));
    let groups = taxed.chain([(Some(Vat::Exempt), totals.exempt), (Some(Vat::Untaxed), totals.untaxed)]);
    groups.filter(|(_, amount)| !amount.is_zero()).collect()
}

fn find_vat(vat_id: i32) -> Option<Vat> {
    match vat_id {
        UNTAXED_ID => Some(Vat::Untaxed),
        EXEMPT_ID => Some(Vat::Exempt),
        _ => codes::VAT_RATES
            .into_iter()
            .find(|(_, id)| *id == vat_id)
            .map(|(rate, id)| Vat::Taxed { rate, id }),
    }
}

/// The lines that add up to `amount`. They absorb the negative items, which are discounts and advances.
fn build_lines(items: &[Item], vat: Option<Vat>, amount: Decimal) -> Vec<ArcaLine> {
    // WSFEv1 stores no items.
    let summary =
        Item { description: "Según comprobante".to_owned(), amount: Decimal::ONE, ..Item::default() };
    let is_in_group = |item: &&Item| item.vat_id.and_then(find_vat) == vat && item.amount > Decimal::ZERO;
    let mut items: Vec<_> = items.iter().filter(is_in_group).collect();
    if items.is_empty() {
        items.push(&summary);
    }
    let amounts = prorate_amount(amount, &items.iter().map(|item| item.amount).collect::<Vec<_>>());
    let build_line = |(item, amount): (&Item, Decimal)| {
        let quantity = item.price.as_ref().map(|price| price.quantity.round_dp(6));
        let quantity = quantity.filter(|quantity| *quantity > Decimal::ZERO).unwrap_or(Decimal::ONE);
        let unit_price = (amount / quantity).round_dp_with_strategy(6, RoundingStrategy::AwayFromZero);
        ArcaLine {
            description: item.description.clone(),
            quantity,
            unit_price,
            vat: vat.map(Vat::format_input),
            discount: Some(round_amount(quantity * unit_price) - amount),
            code: item.code.clone(),
            unit: Some(item.unit).filter(|unit| codes::is_unit(*unit)),
            gtin: item.gtin.as_ref().map(|(gtin, _)| gtin.clone()),
            gtin_units: None,
        }
    };
    items.into_iter().zip(amounts).map(build_line).collect()
}
