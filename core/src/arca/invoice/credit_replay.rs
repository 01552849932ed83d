//! Recognizes a repeated `credit` call without deriving its note again.

use super::credit_note::ArcaCredit;
use super::input::ArcaInvoice;
use crate::arca::codes::ArcaKind;
use crate::model::document::Document;

impl ArcaCredit {
    /// Whether the stored `note` credits `document`, whose input is `original`, as this call asks. What the library
    /// derived is not compared, since another release may derive it differently.
    pub(in crate::arca) fn matches_note(
        &self,
        note: &ArcaInvoice,
        document: &Document,
        original: &ArcaInvoice,
    ) -> bool {
        let Self { lines, discount, other_taxes, point_of_sale, date, annuls } = self;
        let [reference] = &note.associated[..] else { return false };
        let requested = ArcaInvoice {
            lines: lines.as_ref().unwrap_or(&original.lines).clone(),
            discount: discount.or(if lines.is_some() { note.discount } else { original.discount }),
            other_taxes: other_taxes.as_ref().unwrap_or(&note.other_taxes).clone(),
            point_of_sale: point_of_sale.unwrap_or(original.point_of_sale),
            date: *date,
            ..note.clone()
        };
        note.kind() == ArcaKind::CreditNote
            && (reference.voucher_type, Some(reference.number)) == (document.voucher_type, document.number)
            && reference.point_of_sale.to_string() == document.series
            && note.fce.as_ref().is_none_or(|fce| fce.annuls == *annuls)
            && requested.canonicalize() == *note
    }
}
