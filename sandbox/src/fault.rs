//! Injectable faults.

use serde::{Deserialize, Serialize};

use crate::arca::{OperationKind, get_operation_kind, wsaa};
use crate::sunat;

/// A fault to inject into subsequent calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// The operation to fail, such as `FECAESolicitar` or `loginCms`; `None` matches any that `kind` applies to.
    #[serde(default)]
    pub operation: Option<String>,
    /// The kind of failure.
    pub kind: FaultKind,
    /// The number of calls that fail. Default: 1.
    #[serde(default = "default_to_one")]
    pub times: i32,
    /// The number of matching calls that succeed first.
    #[serde(default)]
    pub skip: i32,
}

impl Fault {
    /// Fails the next call of `operation`.
    pub fn once(operation: &str, kind: FaultKind) -> Self {
        Self { operation: Some(operation.to_owned()), kind, times: 1, skip: 0 }
    }
}

/// How a call fails.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum FaultKind {
    /// The connection closes and the request is not processed.
    DropRequest,
    /// The request is processed and the connection closes with no reply.
    DropReply,
    /// The request is processed and its reply is delayed.
    DelayReply {
        /// The delay.
        ms: i64,
    },
    /// The connection closes, and the request is held until
    /// [`land_late_requests`](crate::Sandbox::land_late_requests).
    ProcessLate,
    /// The request is processed and only half of its reply arrives.
    CutReply,
    /// An HTML page replaces the reply.
    HtmlPage {
        /// Such as 503 for an outage or 200 for a captive portal.
        status: i32,
        /// Whether the request takes effect anyway.
        #[serde(default)]
        processed: bool,
    },
    /// HTTP 200 with no body.
    EmptyBody {
        /// Whether the request takes effect anyway.
        #[serde(default)]
        processed: bool,
    },
    /// ARCA returns only an error. SUNAT and the Padrón return a SOAP fault, as does WSMTXCA for 500 to 502.
    ErrorCode {
        /// Such as 501, 502 or 600.
        code: i32,
        /// Whether the request takes effect anyway.
        #[serde(default)]
        processed: bool,
    },
    /// ARCA rejects a voucher regardless of its number and content, and with it the rest of the batch. `sendBill`
    /// and `sendSummary` reject the file in a CDR.
    Refuse {
        /// The voucher's index in the request, from 0.
        #[serde(default)]
        index: i32,
        /// The rejection code.
        code: i32,
    },
    /// ARCA's queries find no voucher or CAEA, and return a stale last number or `Id`. SUNAT reports a ticket as
    /// still processing, and its lookups find nothing.
    Lag {
        /// The amount subtracted from the last number. Default: 1.
        #[serde(default = "default_to_one")]
        behind: i32,
    },
    /// WSAA answers with a SOAP fault and grants no ticket.
    WsaaFault {
        /// Such as `wsaa.unavailable` or `coe.notAuthorized`.
        code: String,
    },
    /// An ARCA invoicing service adds an event to its normal reply.
    Event {
        /// The event's code.
        code: i32,
        /// The event's text.
        message: String,
    },
}

impl FaultKind {
    /// Whether this fault can be injected into `operation`.
    pub(crate) fn applies_to(&self, operation: &str) -> bool {
        let is_sunat_soap = sunat::SOAP_OPERATIONS.contains(&operation);
        if is_sunat_soap || [sunat::TOKEN, sunat::VALIDITY].contains(&operation) {
            return match self {
                Self::ErrorCode { .. } => is_sunat_soap,
                Self::Refuse { .. } => [sunat::SEND_BILL, sunat::SEND_SUMMARY].contains(&operation),
                Self::Lag { .. } => [sunat::STATUS, sunat::STATUS_CDR, sunat::VALIDITY].contains(&operation),
                Self::Event { .. } | Self::WsaaFault { .. } => false,
                _ => true,
            };
        }
        let kind = get_operation_kind(operation);
        match self {
            Self::ErrorCode { .. } => kind.is_some_and(|kind| kind != OperationKind::Dummy),
            Self::Event { .. } => {
                matches!(kind, Some(OperationKind::Authorize | OperationKind::Query | OperationKind::Other))
            }
            Self::Refuse { .. } => kind == Some(OperationKind::Authorize),
            Self::Lag { .. } => kind == Some(OperationKind::Query),
            Self::WsaaFault { .. } => operation == wsaa::LOGIN,
            _ => operation == wsaa::LOGIN || kind.is_some(),
        }
    }
}

fn default_to_one() -> i32 {
    1
}
