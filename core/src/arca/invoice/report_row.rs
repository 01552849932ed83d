//! ARCA's columns in an export.

use rust_decimal::Decimal;

use super::input::ArcaInvoice;
use super::payload::Voucher;
use super::totals::{ArcaTotals, round_amount};
use crate::arca::codes::ArcaKind;
use crate::report::csv::ReportRow;

pub(crate) const AMOUNT_HEADINGS: [&str; 10] = [
    "Neto",
    "No gravado",
    "Exento",
    "Otros tributos",
    "IVA",
    "IVA 2.5%",
    "IVA 5%",
    "IVA 10.5%",
    "IVA 21%",
    "IVA 27%",
];
/// ARCA's ids of those rates.
const VAT_IDS: [i32; 5] = [9, 8, 4, 5, 6];

pub(crate) fn build_report_row(invoice: ArcaInvoice, voucher: Voucher) -> ReportRow {
    let ArcaTotals { net, untaxed, exempt, other_taxes, vat, ref vat_amounts, .. } = voucher.totals;
    let voucher_type = voucher.get_voucher_type();
    let at_rate = |id| {
        round_amount(vat_amounts.iter().find(|vat| vat.id == id).map_or(Decimal::ZERO, |vat| vat.amount))
    };
    let (buyer_id, buyer_name) = match invoice.buyer {
        Some(buyer) => (Some((buyer.id_type.to_string(), buyer.id)), buyer.name),
        None => (
            voucher.get_buyer_reference().map(|id| ("id".to_owned(), id)),
            invoice.export.map(|export| export.customer_name),
        ),
    };
    ReportRow {
        title: voucher_type.get_title(),
        buyer_id,
        buyer_name,
        exchange_rate: Some(voucher.exchange_rate),
        amounts: [[net, untaxed, exempt, other_taxes, vat], VAT_IDS.map(at_rate)].concat(),
        is_credit: voucher_type.kind == ArcaKind::CreditNote,
        code_name: if voucher.caea.is_some() { "CAEA" } else { "CAE" },
    }
}
