//! Makes a credit note from the original document.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::input::{ArcaInvoice, ArcaLine, ArcaReference, ArcaTax};
use super::regimes::{ArcaExport, ArcaFce};
use super::totals::{ArcaTotals, round_amount};
use crate::arca::codes::{ArcaKind, TAX_IDS, VAT_RATES};
use crate::encoding::json::{deserialize_optional, deserialize_scalar};
use crate::model::document::Document;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::money::calculate_discount_share;

/// What a credit note gives back. The buyer, the currency and the price basis are the original's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaCredit {
    /// The lines to credit. None means the whole original, with its discount and other taxes.
    #[uniffi(default = None)]
    pub lines: Option<Vec<ArcaLine>>,
    /// An amount off those lines; by default their share of the original's discount.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub discount: Option<Decimal>,
    /// By default those of the original's other taxes that were given as a rate alone.
    #[uniffi(default = None)]
    pub other_taxes: Option<Vec<ArcaTax>>,
    /// By default the original's.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub point_of_sale: Option<i32>,
    /// By default the day on which it is sent.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub date: Option<Date>,
    /// For an FCE voucher: whether the buyer rejected it, and this note annuls it.
    #[serde(default, deserialize_with = "deserialize_scalar")]
    #[uniffi(default = false)]
    pub annuls: bool,
}

impl ArcaCredit {
    pub(in crate::arca) fn build_credit_note(
        self,
        document: &Document,
        original: ArcaInvoice,
    ) -> Result<ArcaInvoice> {
        let Document { key, state, .. } = document;
        let Some(number) = document.number.filter(|_| document.authorization_code.is_some()) else {
            return Err(Error::not_allowed(finding!(
                "wrong_state",
                "original_key",
                "{key:?} is {state}; only an authorized document can be credited",
                "{key:?} está en estado {state}; solo se acredita un comprobante autorizado",
            )));
        };
        if original.kind() == ArcaKind::CreditNote {
            return Err(Error::not_allowed(finding!(
                "credit_of_credit",
                "original_key",
                "{key:?} is a credit note; a debit note undoes one",
                "{key:?} es una nota de crédito; se revierte con una nota de débito",
            )));
        }

        let reference = ArcaReference {
            voucher_type: document.voucher_type,
            // Taken from the document, because a CAEA voucher has a different point of sale than its input.
            point_of_sale: document.series.parse().unwrap_or_default(),
            number,
            date: document.date,
        };
        let whole = self.lines.is_none();
        let discount = match &self.lines {
            Some(lines) => self.discount.or_else(|| {
                calculate_discount_share(original.discount, &original.lines, lines, calculate_exact_amount)
                    .map(round_amount)
            }),
            None => self.discount.or(original.discount),
        };
        let mut taxes = original.other_taxes;
        taxes.retain(|tax| whole || tax.base.is_none() && tax.amount.is_none());
        Ok(ArcaInvoice {
            kind: Some(ArcaKind::CreditNote),
            point_of_sale: self.point_of_sale.unwrap_or(original.point_of_sale),
            discount,
            lines: self.lines.unwrap_or(original.lines),
            other_taxes: self.other_taxes.unwrap_or(taxes),
            associated: vec![reference],
            associated_period: None,
            payment_due: None,
            date: self.date,
            allow_future_date: false,
            number: None,
            fce: original.fce.map(|_| ArcaFce { annuls: self.annuls, ..ArcaFce::default() }),
            export: original.export.map(|export| ArcaExport { permits: Vec::new(), ..export }),
            ..original
        })
    }
}

fn calculate_exact_amount(line: &ArcaLine) -> Option<Decimal> {
    line.quantity.checked_mul(line.unit_price)?.checked_sub(line.discount.unwrap_or_default())
}

/// Returns the payload's amount for each VAT treatment and each other tax.
pub(in crate::arca) fn list_tax_amounts(totals: &ArcaTotals) -> Vec<(String, Decimal)> {
    let ArcaTotals { vat_amounts, tax_amounts, exempt, untaxed, .. } = totals;
    let base = |id| vat_amounts.iter().filter(|vat| vat.id == id).map(|vat| vat.base).sum();
    let bases = VAT_RATES.into_iter().map(|(rate, id)| (format!("net ({rate} %)"), base(id)));
    let amount = |id| tax_amounts.iter().filter(|tax| tax.id == id).map(|tax| tax.amount).sum();
    let taxes = TAX_IDS.into_iter().map(|id| (format!("other_taxes (id {id})"), amount(id)));
    bases.chain([("exempt".to_owned(), *exempt), ("untaxed".to_owned(), *untaxed)]).chain(taxes).collect()
}
