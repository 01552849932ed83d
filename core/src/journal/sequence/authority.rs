//! What a service implements to be driven in sequence.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::journal::{AuthorityClock, RequestError, Response, RevisionRow, Series};
use crate::model::finding::Finding;

/// The service's rules that need no request. A payload is opaque to the journal.
pub(crate) trait SequencePolicy {
    /// The authority's code for a number or a date that is out of sequence.
    fn get_sequence_error_code(&self) -> &str;
    fn get_clock(&self) -> &AuthorityClock;
    /// The date in the authority's time zone.
    fn to_local_date(&self, instant: Timestamp) -> Date;
    fn get_day_start(&self, day: Date) -> Timestamp;
    /// The oldest date that the authority accepts for this payload today.
    fn get_earliest_date(&self, payload: &str, today: Date) -> Date;
    /// The date from which a document with this payload got `deadline_ms`.
    fn get_sale_date(&self, payload: &str, deadline_ms: i64) -> Date;
    /// Whether the payload is valid only on the date for which it was built.
    fn depends_on_date(&self, payload: &str) -> bool;
    /// Whether the authority's voucher equals the payload by value.
    fn matches_payload(&self, voucher: &AuthorizedVoucher, payload: &str) -> bool;
    /// Equal for a payload and every voucher that matches it. It is a stored hash input.
    fn build_match_key(&self, payload: &str) -> String;
    /// Whether the queues of `service` report documents that were issued offline.
    fn is_offline_service(&self, service: &str) -> bool;
    fn is_authorization_code(&self, text: &str) -> bool;
    fn build_qr_text(&self, series: &Series, voucher: &AuthorizedVoucher) -> String;
}

pub(crate) trait Authority: SequencePolicy + Send + Sync {
    fn get_endpoint(&self) -> &str;
    /// The maximum number of documents in one request for this series.
    fn get_batch_limit(&self, series: &Series) -> usize;
    /// May block for a login.
    fn authenticate(&self) -> Result<impl Session, RequestError>;
}

/// No call is retried, and each but `redate_payload` is one request.
pub(crate) trait Session: Sync {
    fn fetch_last_number(&self, series: &Series) -> Result<Response<i64>, RequestError>;
    fn fetch_voucher(
        &self,
        series: &Series,
        number: i64,
    ) -> Result<Response<Option<AuthorizedVoucher>>, RequestError>;
    /// Rebuilds for `date` a payload that depends on its date.
    fn redate_payload(&self, payload: &str, date: Date) -> Result<Response<String>, RequestError>;
    fn submit_batch(
        &self,
        series: &Series,
        batch: &[NumberedDocument],
    ) -> Result<Response<BatchResult>, RequestError>;
}

/// A document as it is sent.
#[derive(Clone, Debug)]
pub(crate) struct NumberedDocument {
    pub number: i64,
    pub date: Date,
    pub content: Arc<RevisionRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Authorization {
    pub code: String,
    pub expires: Date,
    /// The authority's observations and notices.
    pub findings: Vec<Finding>,
}

/// A voucher that the authority holds. It is stored when the journal did not issue it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AuthorizedVoucher {
    pub number: i64,
    pub date: Date,
    pub payload: String,
    pub authorization: Authorization,
}

/// The response to a batch. The documents that it does not cover were not processed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BatchResult {
    /// One for each of the batch's leading documents.
    pub granted: Vec<Authorization>,
    pub rejection: Option<Rejection>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Rejection {
    /// The documents at these indexes of the batch are invalid.
    Content { indexes: Range<usize>, findings: Vec<Finding> },
    /// The number or the date of the first document that was not granted does not follow the last voucher's.
    /// This proves neither that it is a duplicate nor that it is invalid.
    OutOfSequence { findings: Vec<Finding> },
}
