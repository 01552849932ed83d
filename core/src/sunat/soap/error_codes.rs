//! Classifies SUNAT's return codes by their effect on a document and its number.

use super::cdr::{Cdr, build_authority_finding};
use crate::journal::{RequestError, RequestErrorKind, Response};
use crate::model::finding::Finding;
use crate::net::http::NoReply;

pub(in crate::sunat) type ServiceResult<T> = Result<Response<T>, SunatError>;

/// Any result of a request other than an acceptance.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::sunat) struct SunatError {
    pub class: ErrorClass,
    /// Has exactly one finding, and the untruncated response body.
    pub(super) request_error: RequestError,
    /// The CDR that reported the error, if one did.
    pub cdr: Option<Cdr>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sunat) enum ErrorClass {
    /// An outage; the file was not received.
    NotReceived,
    /// An outage; the file may have been received.
    OutcomeUnknown,
    /// A file with this name is being processed.
    Processing,
    /// The user or the certificate is not accepted.
    Credentials,
    /// The number is on file as accepted, for this document or another.
    DuplicateNumber,
    /// The number is on file as rejected or voided.
    NumberConsumed,
    /// A summary with this name is on file.
    DuplicateSummary,
    /// These bytes will never be accepted.
    Rejected,
}

impl ErrorClass {
    fn from_code(code: u32, message: &str) -> Self {
        match code {
            100 | 109 | 138 => Self::NotReceived,
            140 => Self::Processing,
            402 if message.contains("estado 98") => Self::Processing,
            101..=106 | 110..=113 | 154 | 1078 | 2325 | 2326 => Self::Credentials,
            1033 => Self::DuplicateNumber,
            1032 => Self::NumberConsumed,
            402 | 2223 | 2324 => Self::DuplicateSummary,
            151..=153 | 155..=161 | 300..=302 | 306 | 1000..=3999 => Self::Rejected,
            _ => Self::OutcomeUnknown,
        }
    }
}

impl SunatError {
    pub fn new(class: ErrorClass, finding: Finding) -> Self {
        let kind = match class {
            ErrorClass::NotReceived => RequestErrorKind::Unreachable,
            ErrorClass::OutcomeUnknown => RequestErrorKind::Unanswered,
            _ => RequestErrorKind::Blocked { until_ms: None },
        };
        Self { class, request_error: RequestError::new(kind, vec![finding]), cdr: None }
    }

    pub(super) fn from_code(code: u32, message: &str) -> Self {
        Self::new(
            ErrorClass::from_code(code, message),
            build_authority_finding(&format!("{code:04}"), message),
        )
    }

    pub(super) fn from_unusable_response(cause: String) -> Self {
        NoReply::Unanswered(cause).into()
    }

    pub fn finding(&self) -> &Finding {
        &self.request_error.findings[0]
    }

    pub fn raw_body(&self) -> Option<String> {
        self.request_error.reply.clone()
    }

    pub fn is_outage(&self) -> bool {
        matches!(self.class, ErrorClass::NotReceived | ErrorClass::OutcomeUnknown)
    }

    pub fn is_certificate_error(&self) -> bool {
        matches!(self.finding().code.as_str(), "2325" | "2326")
    }

    /// Returns the error as a failed attempt records it, with the response body truncated.
    pub fn to_request_error(&self) -> RequestError {
        match &self.request_error.reply {
            Some(raw_body) => self.request_error.clone().with_reply(raw_body),
            None => self.request_error.clone(),
        }
    }
}

impl From<NoReply> for SunatError {
    fn from(no_reply: NoReply) -> Self {
        let class = match no_reply {
            NoReply::NotSent(_) => ErrorClass::NotReceived,
            _ => ErrorClass::OutcomeUnknown,
        };
        Self::new(class, no_reply.to_finding())
    }
}

impl From<Cdr> for SunatError {
    fn from(cdr: Cdr) -> Self {
        let error = Self::from_code(cdr.code, &cdr.description);
        Self { cdr: Some(cdr), ..error }
    }
}
