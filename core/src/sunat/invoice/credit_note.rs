//! Builds a credit note from the original document.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::input::{SunatInstalment, SunatInvoice, SunatLine, SunatNote};
use super::totals::round_to_cents;
use crate::encoding::json::deserialize_optional;
use crate::model::document::Document;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::money::calculate_discount_share;
use crate::sunat::codes::{SunatKind, SunatTax};

/// The content of a credit note. The buyer, the currency, the rate and the price basis are the original's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct SunatCredit {
    /// The lines to credit. None means the whole original, with its discount and charges.
    #[uniffi(default = None)]
    pub lines: Option<Vec<SunatLine>>,
    /// A discount on those lines; by default their share of the original's discount.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub discount: Option<Decimal>,
    /// New instalments for a factura on credit. The note then has a total of zero.
    #[serde(default)]
    #[uniffi(default = [])]
    pub instalments: Vec<SunatInstalment>,
    /// A code of catalog 09; by default the one that matches the other fields.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub reason: Option<i32>,
    /// The reason as text.
    #[uniffi(default = None)]
    pub description: Option<String>,
    /// By default the original's, or `F001` or `B001` for a printed one.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub series: Option<String>,
    /// By default today in Lima.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub date: Option<Date>,
}

impl SunatCredit {
    pub(in crate::sunat) fn build_note(
        self,
        document: &Document,
        original: SunatInvoice,
    ) -> Result<SunatInvoice> {
        let key = &document.key;
        if original.note.is_some() {
            return Err(Error::not_allowed(finding!(
                "credit_of_note",
                "original_key",
                "{key:?} is a note; only a factura or a boleta can be credited",
                "{key:?} es una nota; solo se acredita una factura o una boleta",
            )));
        }
        let is_rescheduling = !self.instalments.is_empty();
        let is_full_credit = self.lines.is_none() && !is_rescheduling;
        let (reason, description) = match () {
            () if is_rescheduling => (13, "Modificación de las cuotas"),
            () if original.has_tax(SunatTax::Export) => (11, "Ajuste de operación de exportación"),
            () if original.has_tax(SunatTax::Ivap) => (12, "Ajuste afecto al IVAP"),
            () if is_full_credit => (1, "Anulación de la operación"),
            () => (7, "Devolución por ítem"),
        };
        let note = SunatNote {
            kind: SunatKind::CreditNote,
            reason: self.reason.unwrap_or(reason),
            description: self.description.unwrap_or_else(|| description.to_owned()),
            series: document.series.clone(),
            number: document.number.unwrap_or_default(),
            date: document.date,
        };
        let zero_line =
            SunatLine { description: note.description.clone(), quantity: Decimal::ONE, ..Default::default() };
        let series = match (&original.printed, original.base_kind()) {
            (None, _) => &original.series,
            (_, SunatKind::Boleta) => "B001",
            _ => "F001",
        };
        let discount = self.discount.or_else(|| match &self.lines {
            Some(lines) => {
                calculate_discount_share(original.discount, &original.lines, lines, try_calculate_paid_amount)
                    .map(round_to_cents)
            }
            None => original.discount.filter(|_| is_full_credit),
        });
        Ok(SunatInvoice {
            series: self.series.unwrap_or_else(|| series.to_owned()),
            lines: self.lines.unwrap_or(if is_rescheduling { vec![zero_line] } else { original.lines }),
            date: self.date,
            discount,
            charge: original.charge.filter(|_| is_full_credit),
            service_charge: original.service_charge.filter(|_| is_full_credit),
            rounding: original.rounding.filter(|_| is_full_credit),
            advances: if is_full_credit { original.advances } else { Vec::new() },
            instalments: self.instalments,
            note: Some(note),
            prices_include_tax: original.prices_include_tax,
            buyer: original.buyer,
            currency: original.currency,
            exchange_rate: original.exchange_rate,
            reduced_rate: original.reduced_rate,
            ..SunatInvoice::default()
        })
    }
}

/// Returns `None` on overflow, because `line` is not validated yet.
fn try_calculate_paid_amount(line: &SunatLine) -> Option<Decimal> {
    if line.free.is_some() {
        return Some(Decimal::ZERO);
    }
    let gross = round_to_cents(line.quantity.checked_mul(line.unit_price)?);
    gross.checked_sub(line.discount.unwrap_or_default())?.checked_add(line.charge.unwrap_or_default())
}
