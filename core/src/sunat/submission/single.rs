//! Submits one document with `sendBill`, and applies the result.

use super::reconciliation::{
    build_number_used_finding, delay_retry, is_awaiting_filing, mark_unknown, schedule_lookup,
};
use super::state::NotFoundAction;
use super::transitions::{
    CDR_SUFFIX, accept_document, close_document, defer_document, had_unknown_outcome, record_failure,
    record_response, requeue_document, set_state,
};
use super::{InvoiceSubmissionHandler, SubmissionRequest, Transaction};
use crate::crypto::hash::Hash;
use crate::journal::{DbResult, DocumentRow, LeaseStatus, Response, catch_corruption};
use crate::model::document::{Event, State};
use crate::sunat::soap::{Cdr, ErrorClass, ServiceResult, SunatError};

/// Rejections for lateness, or for the status of the issuer or its certificate on the day of the request. They
/// imply nothing about an earlier request.
const TIME_DEPENDENT_CODES: [&str; 5] = ["2010", "2011", "2108", "2327", "2328"];

/// Returns no request if the signed file is corrupt.
pub(super) fn prepare_bill(series: &mut Transaction, id: Hash) -> DbResult<Option<SubmissionRequest>> {
    let file_id = series.get_document(id).get_revision_id().to_string();
    let Ok(xml) = catch_corruption(series.load_file(&file_id))? else {
        return series.set_aside_document(id).map(|()| None);
    };
    series.append_event(Event::Sent, None, None);
    set_state(series, id, State::Submitting, Vec::new());
    defer_document(series, id);
    series.state.in_flight_document = Some(id);
    Ok(Some(SubmissionRequest::SendBill { document: series.get_document(id).clone().into(), xml }))
}

pub(super) fn apply_bill_result(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    sent: &DocumentRow,
    result: &ServiceResult<Cdr>,
    lease: LeaseStatus,
) -> DbResult<()> {
    let id = sent.document_hash;
    if !is_awaiting_filing(series, sent) || lease == LeaseStatus::Lost && result.is_err() {
        return Ok(());
    }
    series.state.in_flight_document.take_if(|other| *other == id);
    match result {
        Ok(Response { value: cdr, reply }) => {
            record_response(series, Event::Answered, Some(reply.clone()), Some((cdr, CDR_SUFFIX)))?;
            accept_document(series, id, Some(cdr));
            Ok(())
        }
        Err(error) => apply_bill_error(series, handler, id, error),
    }
}

fn apply_bill_error(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    id: Hash,
    error: &SunatError,
) -> DbResult<()> {
    let (cause, may_be_on_file) = (error.finding(), had_unknown_outcome(series, id));
    let not_found_action = match error.class {
        ErrorClass::NotReceived | ErrorClass::Credentials => {
            record_failure(series, Event::NotSent, error);
            requeue_document(series, id);
            series.schedule_backoff();
            // This document may be the cause, so the next attempt sends another.
            if error.class == ErrorClass::Credentials {
                delay_retry(series, handler, id);
            }
            return Ok(());
        }
        ErrorClass::OutcomeUnknown | ErrorClass::Processing => {
            record_failure(series, Event::Unanswered, error);
            mark_unknown(series, handler, id, cause);
            return Ok(());
        }
        ErrorClass::DuplicateNumber | ErrorClass::DuplicateSummary if !may_be_on_file => {
            record_response(series, Event::Answered, error.raw_body(), None)?;
            close_document(series, id, State::Conflict, vec![cause.clone(), build_number_used_finding()]);
            series.pause_series();
            return Ok(());
        }
        ErrorClass::DuplicateNumber | ErrorClass::DuplicateSummary => NotFoundAction::RequireReview,
        ErrorClass::NumberConsumed if may_be_on_file => NotFoundAction::Reject,
        ErrorClass::Rejected if may_be_on_file && TIME_DEPENDENT_CODES.contains(&cause.code.as_str()) => {
            NotFoundAction::RequireReview
        }
        ErrorClass::NumberConsumed | ErrorClass::Rejected => {
            let receipt = error.cdr.as_ref().map(|cdr| (cdr, CDR_SUFFIX));
            record_response(series, Event::Answered, error.raw_body(), receipt)?;
            close_document(series, id, State::Rejected, vec![cause.clone()]);
            return Ok(());
        }
    };
    record_response(series, Event::Answered, error.raw_body(), None)?;
    schedule_lookup(series, handler, id, cause, not_found_action);
    Ok(())
}
