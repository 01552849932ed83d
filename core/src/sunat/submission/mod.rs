//! Submits signed documents to SUNAT: facturas and their notes one by one, boletas and voidings in summaries.
//!
//! A document is never renumbered or signed again. SUNAT refuses a second filing of a number, so resending the
//! same bytes is always safe. The difficulty is distinguishing our own earlier filing from another system's.

mod planning;
mod reconciliation;
pub(super) mod resolution;
mod single;
mod state;
mod summary;
mod ticket_polling;
mod transitions;
pub(super) mod voiding;

use std::sync::Arc;

use jiff::civil::Date;

pub(super) use state::SubmissionState;
pub(super) use transitions::{CDR_SUFFIX, VOIDING_CDR_SUFFIX};

use super::calendar;
use super::codes::SunatKind;
use super::invoice::payload::Seller;
use super::services::{LookupResult, Services};
use super::soap::{Cdr, ServiceResult, SunatError, TicketStatus};
use crate::journal::{
    AuthorityClock, DbResult, DocumentRow, EndpointStatus, LeaseStatus, SenderIdentity, Series,
    SeriesTransaction, SubmissionHandler,
};
use crate::model::options::Timing;
use crate::runtime::host::Host;

type Transaction<'a, 'db> = SeriesTransaction<'a, 'db, SubmissionState>;

const MAX_SUMMARY_SIZE: usize = 500;

pub(super) struct InvoiceSubmissionHandler {
    pub sender: SenderIdentity,
    pub seller: Arc<Seller>,
    pub services: Services,
    pub host: Arc<dyn Host>,
    pub clock: Arc<AuthorityClock>,
    pub timing: Timing,
}

/// The next request of a series, which is committed to the journal before it is sent.
pub(super) enum SubmissionRequest {
    SendBill { document: Box<DocumentRow>, xml: String },
    LookUp(Vec<DocumentRow>),
    SendSummary { summary_id: String, xml: String },
    PollTicket { summary_id: String, ticket: String },
}

pub(super) enum SubmissionResponse {
    SendBill { document: Box<DocumentRow>, result: ServiceResult<Cdr> },
    LookUp(Vec<(DocumentRow, ServiceResult<LookupResult>)>),
    SendSummary { summary_id: String, result: ServiceResult<String> },
    PollTicket { summary_id: String, result: ServiceResult<TicketStatus> },
}

impl InvoiceSubmissionHandler {
    /// Returns a local time shortly after `day` ends, with jitter so that issuers do not all call at midnight.
    pub fn choose_summary_time_ms(&self, day: Date) -> i64 {
        self.clock.to_local_ms(calendar::get_day_end_ms(day, 0))
            + (self.host.random() % self.timing.backoff_max_ms.unsigned_abs()) as i64
    }

    /// Returns when to retry an operation pending since `since_ms`. The delay equals its age, within the backoff limits.
    fn calculate_retry_time_ms(&self, now_ms: i64, since_ms: i64) -> i64 {
        let Timing { backoff_base_ms, backoff_max_ms, .. } = self.timing;
        now_ms + (now_ms - since_ms).max(backoff_base_ms / 5).min(backoff_max_ms).max(1)
    }
}

impl SubmissionHandler for InvoiceSubmissionHandler {
    type State = SubmissionState;
    type Request = SubmissionRequest;
    type Response = SubmissionResponse;

    fn get_sender(&self) -> &SenderIdentity {
        &self.sender
    }

    fn get_endpoint(&self) -> &str {
        &self.services.bill_service.url
    }

    fn get_batch_limit(&self, series: &Series) -> usize {
        if SunatKind::from_series(&series.name) == Some(SunatKind::Factura) { 1 } else { MAX_SUMMARY_SIZE }
    }

    fn get_clock(&self) -> &AuthorityClock {
        &self.clock
    }

    fn plan_request(&self, series: &mut Transaction) -> DbResult<Option<SubmissionRequest>> {
        planning::plan_request(series, self)
    }

    fn send_request(&self, request: SubmissionRequest) -> SubmissionResponse {
        let service = &self.services.bill_service;
        match request {
            SubmissionRequest::SendBill { document, xml } => {
                SubmissionResponse::SendBill { result: service.send_bill(&document, &xml), document }
            }
            SubmissionRequest::SendSummary { summary_id, xml } => SubmissionResponse::SendSummary {
                result: service.send_summary(&summary_id, &xml),
                summary_id,
            },
            SubmissionRequest::PollTicket { summary_id, ticket } => SubmissionResponse::PollTicket {
                result: service.poll_ticket(&summary_id, &ticket),
                summary_id,
            },
            SubmissionRequest::LookUp(documents) => {
                // The first error is reused for the remaining documents, with no further request.
                let mut first_error: Option<SunatError> = None;
                let look_up = |document: DocumentRow| {
                    let result =
                        first_error.clone().map_or_else(|| self.services.look_up_document(&document), Err);
                    first_error = result.as_ref().err().cloned();
                    (document, result)
                };
                SubmissionResponse::LookUp(documents.into_iter().map(look_up).collect())
            }
        }
    }

    /// Without the lease, only an acceptance or a ticket is applied.
    fn apply_response(
        &self,
        series: &mut Transaction,
        response: &SubmissionResponse,
        lease: LeaseStatus,
    ) -> DbResult<()> {
        match response {
            SubmissionResponse::SendBill { document, result } => {
                single::apply_bill_result(series, self, document, result, lease)
            }
            SubmissionResponse::LookUp(_) if lease == LeaseStatus::Lost => Ok(()),
            SubmissionResponse::LookUp(results) => results.iter().try_for_each(|(document, result)| {
                reconciliation::apply_lookup_result(series, self, document, result)
            }),
            SubmissionResponse::SendSummary { summary_id, result } => {
                summary::apply_summary_result(series, self, summary_id, result, lease);
                Ok(())
            }
            SubmissionResponse::PollTicket { summary_id, result } => {
                ticket_polling::apply_ticket_status(series, self, summary_id, result, lease)
            }
        }
    }

    fn get_endpoint_status(&self, response: &SubmissionResponse) -> EndpointStatus {
        let error = match response {
            SubmissionResponse::SendBill { result, .. } => result.as_ref().err(),
            SubmissionResponse::SendSummary { result, .. } => result.as_ref().err(),
            SubmissionResponse::PollTicket { result, .. } => result.as_ref().err(),
            // Lookups use other services, which fail independently.
            SubmissionResponse::LookUp(_) => return EndpointStatus::Unknown,
        };
        if error.is_some_and(SunatError::is_outage) {
            EndpointStatus::Unavailable
        } else {
            EndpointStatus::Available
        }
    }
}
