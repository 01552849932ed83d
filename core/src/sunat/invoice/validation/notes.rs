//! Credit and debit notes. A rule on the original applies when the journal holds it.

use rust_decimal::dec;

use super::{InvoiceValidator, is_valid_reference};
use crate::encoding::json::truncate_text;
use crate::journal::ResolvedReference;
use crate::model::document::State;
use crate::model::validation::{reject_if, warn_if};
use crate::sunat::codes::{SunatKind, SunatTax};
use crate::sunat::invoice::input::SunatNote;
use crate::sunat::invoice::totals::CalculatedAmounts;

impl InvoiceValidator<'_> {
    pub(super) fn check_note(&mut self) {
        let invoice = self.invoice;
        let Some(note) = &invoice.note else { return };
        let (is_credit, reason, base_kind) =
            (note.kind == SunatKind::CreditNote, note.reason, invoice.base_kind());
        let select_code = |credit, debit| if is_credit { credit } else { debit };
        let modified = SunatKind::from_referenced_series(&note.series);
        let kind_mismatch_code = if base_kind == SunatKind::Factura {
            select_code("2116", "2204")
        } else {
            select_code("2399", "2400")
        };
        let has_only = |tax| invoice.lines.iter().all(|line| line.tax() == tax);
        let (kind, series, number) = (note.kind, truncate_text(&note.series), note.number);
        reject_if! { self.validator,
            !note.kind.is_note() => "1003", "note.kind",
                "expected credit_note or debit_note, got {kind}",
                "se esperaba credit_note o debit_note, no {kind}";
            !(matches!(reason, 1..=3 | 11..=13) || is_credit && matches!(reason, 4..=10)) => "2172", "note.reason",
                "{reason} is not in the catalog of reasons for a {kind}",
                "{reason} no está en el catálogo de motivos de {kind}";
            !is_valid_reference(&note.series, note.number) => select_code("2117", "2205"), "note.series",
                "the original's series {series:?} or number {number} is malformed",
                "la serie {series:?} o el número {number} del original no tiene el formato";
            modified.is_some_and(|modified| modified != base_kind) => kind_mismatch_code, "series",
                "the series does not match the original's, {series:?}: a note on a factura has an F series, and a note on a boleta a B series",
                "la serie no corresponde a la del original, {series:?}: la nota de una factura lleva serie F, y la de una boleta serie B";
            reason == 11 && !has_only(SunatTax::Export) => "2642", "note.reason",
                "reason 11 allows only export lines",
                "el motivo 11 es solo para líneas de exportación";
            reason == 12 && !has_only(SunatTax::Ivap) => "3221", "note.reason",
                "reason 12 allows only IVAP lines",
                "el motivo 12 es solo para líneas afectas al IVAP";
            reason != 12 && invoice.has_tax(SunatTax::Ivap) => "3230", "note.reason",
                "IVAP lines require reason 12, got {reason}",
                "las líneas afectas al IVAP requieren el motivo 12, no {reason}";
            !is_credit && reason == 13 && !has_only(SunatTax::Unaffected) => "3507", "lines",
                "reason 13, a penalty, allows only unaffected lines",
                "el motivo 13, una penalidad, es solo para líneas inafectas";
            invoice.is_rescheduling() && base_kind != SunatKind::Factura => "3259", "note.reason",
                "reason 13 applies only to a factura",
                "el motivo 13 es solo para una factura";
            invoice.is_rescheduling() && (invoice.instalments.is_empty() || invoice.instalments.iter().any(|instalment| instalment.amount.is_none()))
                => "3257", "instalments",
                "reason 13 requires the new instalments, each with its amount",
                "el motivo 13 requiere las nuevas cuotas, cada una con su monto";
        }
        warn_if! { self.validator,
            is_credit && base_kind == SunatKind::Boleta && matches!(reason, 4 | 5 | 8) => "4367", "note.reason",
                "reason {reason}, a discount or a bonus, does not apply to a boleta",
                "el motivo {reason}, un descuento o una bonificación, no corresponde a una boleta";
        }
        let disallowed_fields = [
            ("instalments", !invoice.instalments.is_empty() && !invoice.is_rescheduling()),
            ("detraction", invoice.detraction.is_some()),
            ("perception", invoice.perception.is_some()),
            ("retention", invoice.retention),
            ("operation", invoice.operation.is_some()),
            ("country_of_use", invoice.country_of_use.is_some()),
            ("purchase_order", invoice.purchase_order.is_some()),
        ];
        for (field, is_given) in disallowed_fields {
            reject_if! { self.validator, is_given => "not_in_note", field, "{field} is not allowed in this note", "{field} no se admite en esta nota"; }
        }
        self.check_free_text(["2136", "2135"], "note.description", &note.description, 500);
        self.check_original(note, select_code("2120", "2207"), select_code("2121", "2208"));
    }

    fn check_original(&mut self, note: &SunatNote, voided: &str, rejected: &str) {
        let (invoice, references) = (self.invoice, self.find_original());
        if let Some(issued) = references.and_then(|original| original.document.voucher_date).or(note.date) {
            let date = self.date;
            reject_if! { self.validator,
                self.date < issued => "2885", "date",
                "{date} is before the original's date, {issued}",
                "{date} es anterior a la fecha del original, {issued}";
                invoice.instalments.iter().any(|instalment| instalment.due <= issued) => "3321", "instalments",
                "each instalment must be due after the original's date, {issued}",
                "cada cuota debe vencer después de la fecha del original, {issued}";
            }
        }
        let Some(ResolvedReference { document: original, payload, .. }) = references else { return };
        let (key, currency) = (&original.document_key, &original.currency);
        let note_currency = truncate_text(invoice.currency());
        reject_if! { self.validator,
            original.is_void_requested() => voided, "note", "{key:?} is voided", "{key:?} está anulado";
            !original.is_void_requested() && original.state == State::Rejected => rejected, "note", "{key:?} was rejected", "{key:?} fue rechazado";
            currency != invoice.currency() => "3209", "currency",
                "{note_currency:?} differs from the original's currency, {currency}",
                "{note_currency:?} difiere de la moneda del original, {currency}";
            invoice.is_rescheduling() && payload.totals.instalments.is_empty() => "3260", "note.reason",
                "{key:?} was not sold on credit", "{key:?} no se vendió al crédito";
        }
    }

    pub(super) fn check_note_totals(&mut self, amounts: &CalculatedAmounts) {
        let (invoice, totals) = (self.invoice, &amounts.totals);
        let is_debit = invoice.kind() == SunatKind::DebitNote;
        let (note_total, pending) = (totals.total, amounts.pending);
        reject_if! { self.validator,
            is_debit && totals.total.is_zero() => "2062", "lines",
                "the total is zero; a debit note must charge an amount",
                "el total es cero; una nota de débito debe cobrar un importe";
            is_debit && invoice.has_tax(SunatTax::Ivap) && amounts.lines.iter().any(|line| line.igv.is_zero()) => "2643", "lines",
                "each line of an IVAP debit note must have at least a cent of IVAP",
                "cada línea de una nota de débito con IVAP lleva al menos un céntimo de IVAP";
            invoice.is_rescheduling() && !totals.total.is_zero() => "3315", "lines",
                "reason 13 requires a total of zero, got {note_total}",
                "el motivo 13 requiere total cero, no {note_total}";
        }
        let Some(ResolvedReference { payload: original, .. }) =
            self.find_original().filter(|_| invoice.kind() == SunatKind::CreditNote)
        else {
            return;
        };
        let total = original.totals.total;
        reject_if! { self.validator,
            totals.total > total => "3286", "lines",
                "the note's total, {note_total}, exceeds the original's {total}",
                "el total de la nota, {note_total}, supera los {total} del original";
            invoice.is_rescheduling() && amounts.pending > total => "3320", "instalments",
                "the instalments add up to {pending}, which exceeds the original's {total}",
                "las cuotas suman {pending}, y superan los {total} del original";
        }
        // A partial note rounds its own base and tax, which may move a cent between them.
        let mut amount_pairs = totals.list_tax_amounts().into_iter().zip(original.totals.list_tax_amounts());
        if let Some(((name, given), (_, charged))) =
            amount_pairs.find(|(credited, charged)| credited.1 > charged.1 + dec!(0.01))
        {
            reject_if! { self.validator,
                totals.total <= total => "3503", "lines",
                    "the note's `{name}` is {given}, over the original's {charged}; check its lines' tax, and its share of any discount or advance",
                    "`{name}` es {given} en la nota y supera los {charged} del original; revise la afectación de sus líneas y su parte de descuentos o anticipos";
            }
        }
    }
}
