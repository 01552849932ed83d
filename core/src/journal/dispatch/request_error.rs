//! The result of one request to an authority.

use crate::model::error::Error;
use crate::model::finding::Finding;
use crate::net::http::NoReply;

/// Enough of an unusable reply to recognize a gateway's error page.
const MAX_STORED_REPLY_BYTES: usize = 2_000;

/// A parsed response, with the raw body that the history keeps.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Response<T> {
    pub value: T,
    pub reply: String,
}

/// Why a request returned no result.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RequestError {
    pub kind: RequestErrorKind,
    pub findings: Vec<Finding>,
    /// The start of the body that came instead.
    pub reply: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RequestErrorKind {
    /// The request was not sent.
    Unreachable,
    /// It was sent, and no usable response came. Only this kind leaves the outcome unknown.
    Unanswered,
    /// It was refused unprocessed, and will be until the configuration is fixed or `until_ms` has passed.
    Blocked { until_ms: Option<i64> },
    /// Its ticket was refused and has been discarded, so it can be retried immediately.
    TicketInvalidated,
}

impl RequestError {
    pub fn new(kind: RequestErrorKind, findings: Vec<Finding>) -> Self {
        Self { kind, findings, reply: None }
    }

    pub fn blocked(findings: Vec<Finding>) -> Self {
        Self::new(RequestErrorKind::Blocked { until_ms: None }, findings)
    }

    pub fn with_reply(self, reply: &str) -> Self {
        let start = &reply[..reply.floor_char_boundary(MAX_STORED_REPLY_BYTES)];
        Self { reply: Some(start.replace('\0', "")), ..self }
    }

    /// For the failure of a preliminary call, which leaves the main request unsent.
    pub fn into_not_sent(self) -> Self {
        match self.kind {
            RequestErrorKind::Unanswered => Self { kind: RequestErrorKind::Unreachable, ..self },
            _ => self,
        }
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }

    /// Whether it counts against the endpoint's circuit breaker.
    pub fn is_outage(&self) -> bool {
        matches!(self.kind, RequestErrorKind::Unreachable | RequestErrorKind::Unanswered)
    }
}

impl From<NoReply> for RequestError {
    fn from(no_reply: NoReply) -> Self {
        let kind = match no_reply {
            NoReply::NotSent(_) => RequestErrorKind::Unreachable,
            NoReply::Unanswered(_) => RequestErrorKind::Unanswered,
        };
        Self::new(kind, vec![no_reply.to_finding()])
    }
}

impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        Self::Unavailable { findings: error.findings }
    }
}
