//! Recognizes a repeated `credit` call without deriving its note again.

use super::credit_note::SunatCredit;
use super::input::{SunatInvoice, SunatNote};
use crate::model::document::Document;
use crate::sunat::codes::SunatKind;

impl SunatCredit {
    /// Whether the `stored` note credits `document`, whose input is `original`, as this call asks. What the library
    /// derived is not compared, since another release may derive it differently.
    pub(in crate::sunat) fn matches_note(
        &self,
        stored: &SunatInvoice,
        document: &Document,
        original: &SunatInvoice,
    ) -> bool {
        let Self { lines, discount, instalments, reason, description, series, date } = self;
        let Some(note) = &stored.note else { return false };
        let defaults = if lines.is_none() && instalments.is_empty() { original } else { stored };
        let requested = SunatInvoice {
            lines: lines.as_ref().unwrap_or(&defaults.lines).clone(),
            discount: discount.or(defaults.discount),
            instalments: instalments.clone(),
            series: series.as_ref().unwrap_or(&stored.series).clone(),
            date: *date,
            note: Some(SunatNote {
                kind: SunatKind::CreditNote,
                reason: reason.unwrap_or(note.reason),
                description: description.as_ref().unwrap_or(&note.description).clone(),
                series: document.series.clone(),
                number: document.number.unwrap_or_default(),
                ..note.clone()
            }),
            ..stored.clone()
        };
        requested.into_canonical() == *stored
    }
}
