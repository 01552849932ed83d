//! The interface through which a document family submits its documents.

use super::attempt::{ClaimResult, DispatchAttempt, QueueStatus};
use crate::journal::{AuthorityClock, DbResult, SenderIdentity, Series, SeriesState, SeriesTransaction};
use crate::model::error::Result;

/// Whether an attempt still holds its series' lease. After a long pause another process may have taken it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LeaseStatus {
    Held,
    /// Only a positive response may still be applied.
    Lost,
}

/// What a response says about the handler's endpoint, for its circuit breaker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EndpointStatus {
    Available,
    Unavailable,
    /// The request went to another endpoint, or never left for a local reason.
    Unknown,
}

/// Submits one sender's documents. The dispatcher commits the plan, sends the request with no transaction
/// open, and commits the response. Both transactions may run more than once.
pub(crate) trait SubmissionHandler: Send + Sync {
    type State: SeriesState;
    type Request;
    type Response;

    fn get_sender(&self) -> &SenderIdentity;

    /// The URL whose circuit breaker gates it.
    fn get_endpoint(&self) -> &str;

    fn get_clock(&self) -> &AuthorityClock;

    /// How many queued documents a transaction loads.
    fn get_batch_limit(&self, series: &Series) -> usize;

    /// Chooses the next request and records it in the series' state, or schedules the queue and returns none.
    fn plan_request(&self, series: &mut SeriesTransaction<Self::State>) -> DbResult<Option<Self::Request>>;

    fn send_request(&self, request: Self::Request) -> Self::Response;

    fn get_endpoint_status(&self, response: &Self::Response) -> EndpointStatus;

    fn apply_response(
        &self,
        series: &mut SeriesTransaction<Self::State>,
        response: &Self::Response,
        lease: LeaseStatus,
    ) -> DbResult<()>;
}

/// What the dispatcher calls: any [`SubmissionHandler`], or the pipelined handler of `journal::sequence`.
pub(crate) trait QueueProcessor: Send + Sync {
    fn get_sender(&self) -> &SenderIdentity;
    fn get_endpoint(&self) -> &str;
    fn process_queue(&self, attempt: &mut DispatchAttempt) -> Result<QueueStatus>;
}

impl<H: SubmissionHandler> QueueProcessor for H {
    fn get_sender(&self) -> &SenderIdentity {
        SubmissionHandler::get_sender(self)
    }

    fn get_endpoint(&self) -> &str {
        SubmissionHandler::get_endpoint(self)
    }

    fn process_queue(&self, attempt: &mut DispatchAttempt) -> Result<QueueStatus> {
        self.get_clock().refresh();
        let limit = self.get_batch_limit(&attempt.get_series()?);
        let response = match attempt.claim_series(limit, |series| self.plan_request(series))? {
            ClaimResult::Acquired(request) => self.send_request(request),
            ClaimResult::Skipped(status) => return Ok(status),
        };
        let endpoint = self.get_endpoint_status(&response);
        attempt
            .commit_response(limit, endpoint, |series, lease| self.apply_response(series, &response, lease))
    }
}
