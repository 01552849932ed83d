//! Records a caller's request to void a document. `summary` sends it once SUNAT has accepted the document.

use super::state::VoidRequest;
use super::transitions::{defer_document, reopen_document};
use super::{InvoiceSubmissionHandler, Transaction};
use crate::encoding::json::truncate_text;
use crate::journal::{DUE_IMMEDIATELY, DbResult, DocumentRow, Issuance, build_state_error};
use crate::model::document::State;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::sunat::calendar;
use crate::sunat::codes::SunatKind;
use crate::sunat::invoice::validation::is_single_line_text;

pub(in crate::sunat) fn validate_reason(reason: &str) -> Result<()> {
    if is_single_line_text(reason, 3, 100) {
        return Ok(());
    }
    let reason = truncate_text(reason);
    Err(Error::invalid(finding!(
        "2315",
        "reason",
        "{reason:?} must have 3 to 100 characters, on one line",
        "{reason:?} debe tener de 3 a 100 caracteres, en una línea",
    )))
}

pub(in crate::sunat) fn request_voiding(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    document: &DocumentRow,
    reason: &str,
) -> DbResult<()> {
    let (id, key, days) = (document.document_hash, &document.document_key, handler.seller.law.summary_days());
    if document.is_void_requested() {
        return Ok(());
    }
    if !document.state.is_pending() && document.state != State::Authorized {
        return Err(build_state_error(document, "voided", "anular").into());
    }
    let deadline_ms = document.voucher_date.map_or(0, |date| calendar::get_day_end_ms(date, days));
    let is_electronic = SunatKind::from_series(&document.series).is_some();
    if handler.clock.to_local_ms(deadline_ms) <= series.now_ms() && is_electronic {
        let finding = finding!(
            "2957",
            "key",
            "the {days} days to void {key:?} are over; issue a credit note instead",
            "ya pasaron los {days} días para anular {key:?}; emita una nota de crédito",
        );
        return Err(Error::not_allowed(finding).into());
    }
    if series.has_credit_notes(id)? {
        let finding = finding!(
            "credited",
            "key",
            "{key:?} has credit notes; void them first",
            "{key:?} tiene notas de crédito; anúlelas antes",
        );
        return Err(Error::not_allowed(finding).into());
    }
    let is_on_file = document.state == State::Authorized;
    if is_on_file {
        reopen_document(series, id, deadline_ms);
    }
    let voiding = finding!("voiding", "", "voiding in progress: {reason}", "se está anulando: {reason}");
    series.update_document(id, |row| {
        row.issuance = Issuance::VoidRequested;
        row.findings.push(voiding.into_warning());
    });
    let request = VoidRequest { reason: reason.to_owned(), is_on_file };
    defer_document(series, id).void_request = Some(request);
    series.schedule_at(DUE_IMMEDIATELY);
    Ok(())
}
