//! Sends a sequence's requests, pipelining full batches.

use super::Transaction;
use super::authority::{Authority, AuthorizedVoucher, Session};
use super::opening::start_series;
use super::planning::{SequenceRequest, plan_next_batch, plan_request};
use super::remote_vouchers::{has_match, screen_queue};
use super::responses::{LookupEnd, SequenceResponse, apply_granted_batch, apply_response};
use super::state::SequenceState;
use crate::journal::dispatch::attempt::{ClaimResult, DispatchAttempt, QueueStatus};
use crate::journal::{
    DbResult, EndpointStatus, LeaseStatus, QueueProcessor, RequestError, Response, SenderIdentity, Series,
};
use crate::model::error::Result;

/// After this many requests the lease is released, so that another tenant's queue can have the series.
const MAX_REQUESTS_PER_ATTEMPT: usize = 50;

pub(crate) struct SequenceHandler<A> {
    pub sender: SenderIdentity,
    pub authority: A,
    /// The series in which this handler's sales may be issued offline.
    pub offline_series_name: Option<String>,
}

impl<A: Authority> QueueProcessor for SequenceHandler<A> {
    fn get_sender(&self) -> &SenderIdentity {
        &self.sender
    }

    fn get_endpoint(&self) -> &str {
        self.authority.get_endpoint()
    }

    fn process_queue(&self, attempt: &mut DispatchAttempt) -> Result<QueueStatus> {
        // The login comes first, so that a missing ticket numbers nothing and puts nothing in doubt.
        let session = match self.authority.authenticate() {
            Ok(session) => session,
            Err(error) => return attempt.record_login_failure::<SequenceState>(&error),
        };
        let identity = attempt.get_series()?;
        if let Err(error) = self.check_offline_series(attempt.runtime, &session, &identity)? {
            return attempt.record_login_failure::<SequenceState>(&error);
        }
        let limit = self.authority.get_batch_limit(&identity);
        let request = match attempt.claim_series(limit, |series| self.plan_screened_request(series))? {
            ClaimResult::Acquired(request) => request,
            ClaimResult::Skipped(status) => return Ok(status),
        };
        let send = |request| send_request(&session, &identity, request);
        let (previous, response) = self.send_pipelined(attempt, limit, request, send);
        let is_outage = response.get_error().is_some_and(RequestError::is_outage);
        let endpoint = if is_outage { EndpointStatus::Unavailable } else { EndpointStatus::Available };
        attempt.commit_response(limit, endpoint, |series, lease| {
            previous
                .iter()
                .for_each(|previous| apply_granted_batch(series, &self.authority, previous, lease));
            apply_response(series, &self.authority, &response, lease)
        })
    }
}

impl<A: Authority> SequenceHandler<A> {
    /// Plans a request for the documents that the authority cannot have already.
    fn plan_screened_request(&self, series: &mut Transaction) -> DbResult<Option<SequenceRequest>> {
        if !start_series(series, &self.authority) {
            return Ok(None);
        }
        screen_queue(series, &self.authority)?;
        Ok(plan_request(series, &self.authority))
    }

    /// Sends `request` and, while full batches are granted whole, the following ones. Each batch is committed
    /// during the round trip before it, and each response during the one after, so the connection is never idle.
    /// Returns the previous response, which may be uncommitted, and the last.
    fn send_pipelined(
        &self,
        attempt: &mut DispatchAttempt,
        limit: usize,
        mut request: SequenceRequest,
        send: impl Fn(SequenceRequest) -> SequenceResponse + Sync,
    ) -> (Option<SequenceResponse>, SequenceResponse) {
        let (mut previous, mut remaining_count) = (None, MAX_REQUESTS_PER_ATTEMPT);
        loop {
            let last_number = match &request {
                SequenceRequest::Submit(batch) if batch.len() == limit && attempt.has_waiters() => {
                    batch[limit - 1].number
                }
                _ => return (previous, send(request)),
            };
            remaining_count -= 1;
            let (response, next_request) = attempt.send_while_committing(
                || send(request),
                limit,
                previous.is_some(),
                |series, lease| {
                    previous
                        .iter()
                        .for_each(|previous| apply_granted_batch(series, &self.authority, previous, lease));
                    let may_continue = lease == LeaseStatus::Held
                        && remaining_count > 0
                        && matches!(has_match(series, &self.authority), Ok(false));
                    may_continue.then(|| plan_next_batch(series, &self.authority, last_number)).flatten()
                },
            );
            match next_request.filter(|_| response.is_granted_whole()) {
                Some(next_request) => (previous, request) = (Some(response), next_request),
                None => return (previous, response),
            }
        }
    }
}

fn send_request(session: &impl Session, series: &Series, request: SequenceRequest) -> SequenceResponse {
    match request {
        SequenceRequest::QueryLastNumber { undated_number } => {
            SequenceResponse::LastNumber(query_last_number(session, series, undated_number))
        }
        SequenceRequest::LookUp(numbers) => {
            let mut vouchers = Vec::new();
            for number in numbers {
                let end = match session.fetch_voucher(series, number) {
                    Ok(Response { value: Some(value), reply }) => {
                        vouchers.push(Response { value, reply });
                        continue;
                    }
                    Ok(Response { value: None, reply }) => LookupEnd::NotFound { number, reply },
                    Err(error) => LookupEnd::Failed(error),
                };
                return SequenceResponse::Lookups(vouchers, end);
            }
            SequenceResponse::Lookups(vouchers, LookupEnd::Complete)
        }
        SequenceRequest::Redate(document) => SequenceResponse::Redating(
            session.redate_payload(&document.content.payload, document.date),
            document,
        ),
        SequenceRequest::Submit(batch) => {
            tracing::debug!(series = series.name, first = batch[0].number, count = batch.len(), "sending");
            SequenceResponse::Submission(session.submit_batch(series, &batch), batch)
        }
    }
}

/// The last number, and also that voucher if the number is `undated_number`.
fn query_last_number(
    session: &impl Session,
    series: &Series,
    undated_number: Option<i64>,
) -> Result<(Response<i64>, Option<AuthorizedVoucher>), RequestError> {
    let last = session.fetch_last_number(series)?;
    let needs_date = undated_number == Some(last.value);
    let voucher = if needs_date { session.fetch_voucher(series, last.value)?.value } else { None };
    Ok((last, voucher))
}
