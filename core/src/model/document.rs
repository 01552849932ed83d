//! A document and its history, in the same form for every authority.

use jiff::Timestamp;
use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::finding::Finding;
use super::options::Environment;
use super::string_enum::string_enum;

string_enum! {
    /// A document's state. The first four are pending: the library advances them automatically.
    pub enum State {
        /// Recorded and queued.
        Prepared = "prepared",
        /// In a request that is in flight.
        Submitting = "submitting",
        /// Sent, with no usable answer.
        Unknown = "unknown",
        /// The authority is being queried for the outcome.
        Reconciling = "reconciling",
        /// The authority has authorized it.
        Authorized = "authorized",
        /// Rejected or withdrawn, which allows a revision; or voided.
        Rejected = "rejected",
        /// The authority's records contradict the journal. An operator resolves it.
        Conflict = "conflict",
        /// The library cannot determine the outcome yet. An operator may resolve it.
        ManualReview = "manual_review",
    }
}

impl State {
    /// Whether a document in this state is still in the outbox.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Prepared | Self::Submitting | Self::Unknown | Self::Reconciling)
    }
}

string_enum! {
    /// Whether a document has a voucher that the customer may have.
    pub enum DeliveryStatus {
        /// It has no valid voucher: it is waiting for its authorization, or was rejected.
        NotIssued = "not_issued",
        /// It may be printed and delivered.
        Deliverable = "deliverable",
        /// It has a number, and is withheld until the authority or an operator confirms it.
        AwaitingConfirmation = "awaiting_confirmation",
        /// Its voiding was requested and is not yet accepted.
        VoidPending = "void_pending",
        /// The authority has voided it. Its number stays used.
        Voided = "voided",
    }
}

/// A snapshot of a sale in the journal.
#[derive(Clone, Debug, Serialize, uniffi::Record)]
pub struct Document {
    /// The caller's idempotency key for the sale.
    pub key: String,
    /// The current state.
    pub state: State,
    /// Whether it may be delivered to the customer.
    pub deliverable: bool,
    /// Whether the library is still working on it.
    pub pending: bool,
    /// Only a production document has fiscal value.
    pub environment: Environment,
    /// The issuer's tax id.
    pub issuer: String,
    /// The authority's code for the kind of voucher, such as 6 for ARCA's Factura B.
    pub voucher_type: i32,
    /// ARCA's point of sale, or SUNAT's series.
    pub series: String,
    /// Its number in the series. It is final only once the document is deliverable.
    pub number: Option<i64>,
    /// The date on the voucher, assigned with the number.
    pub date: Option<Date>,
    /// What the customer pays.
    pub total: Decimal,
    /// The currency of the total, as an ISO code where it has one.
    pub currency: String,
    /// The CAE, or the id of SUNAT's receipt (CDR).
    pub authorization_code: Option<String>,
    /// The CAE's expiry, which the printed voucher shows.
    pub authorization_expires: Option<Date>,
    /// The text of the legal QR code.
    pub qr: Option<String>,
    /// Why it was rejected or is waiting, and the authority's remarks.
    pub findings: Vec<Finding>,
    /// 1, or more after `revise`.
    pub revision: i32,
    /// When it was first recorded.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
    /// The service that submits it: `wsfe`, `wsfex`, `wsmtxca` or `sunat`, with `/caea` added under a CAEA.
    pub service: String,
    /// Whether it has a voucher, and whether the customer may have it.
    pub delivery_status: DeliveryStatus,
    /// Whether an earlier call had already recorded what the call that returned it asked for. It describes the
    /// call and not the document, so it is false in queries, and equality ignores it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[uniffi(default = false)]
    pub replayed: bool,
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        // The pattern is exhaustive, so a new field cannot be left out.
        macro_rules! compare_fields {
            ($($field:ident)+) => {{
                let Self { $($field,)+ replayed: _ } = self;
                $(*$field == other.$field)&&+
            }};
        }
        compare_fields!(
            key state deliverable pending environment issuer voucher_type series number date total currency
            authorization_code authorization_expires qr findings revision created_at updated_at service
            delivery_status
        )
    }
}

/// The result of one sale in a batch.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Outcome {
    /// The sale's key.
    pub key: String,
    /// Its document; none when the input was invalid and nothing was recorded.
    pub document: Option<Document>,
    /// Why the input was invalid.
    pub findings: Vec<Finding>,
}

string_enum! {
    /// The type of an entry in a document's history.
    pub enum Event {
        /// The sale was recorded in the journal.
        Recorded = "recorded",
        /// The document was sent in a request.
        Sent = "sent",
        /// No byte of the request was sent.
        NotSent = "not_sent",
        /// The authority answered the request.
        Answered = "answered",
        /// No usable reply was received.
        Unanswered = "unanswered",
        /// The authority was queried for its voucher numbers.
        Queried = "queried",
        /// The library determined the state from stored data, without a request.
        Judged = "judged",
        /// The caller replaced its content.
        Revised = "revised",
        /// An operator withdrew or resolved it.
        Resolved = "resolved",
    }
}

/// One entry in a document's history.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Step {
    /// The time of the event.
    pub at: Timestamp,
    /// The type of the event.
    pub event: Event,
    /// The document's state after the event.
    pub state: State,
    /// The revision that was current after the event.
    pub revision: i32,
    /// The number that the document held after the event.
    pub number: Option<i64>,
    /// The document's findings after the event.
    pub findings: Vec<Finding>,
    /// Who decided, for an operator's step.
    pub who: Option<String>,
    /// The operator's reason, or what went wrong with a request.
    pub why: Option<String>,
    /// The authority's raw reply, which may cover other documents of the series too.
    pub reply: Option<String>,
    /// For a step that stands for attempts that failed like the step before it, their number; `at` is the time
    /// of the last. Otherwise 0.
    pub repeat_count: i64,
}

/// Documents that were settled, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Changes {
    /// A document appears once, at its latest change.
    pub documents: Vec<Document>,
    /// Where the next page starts.
    pub cursor: i64,
}

/// An operator's decision on a document whose outcome the library cannot determine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Enum)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Resolution {
    /// The authority holds no voucher for this sale: send it again.
    Retry,
    /// The sale is not to be invoiced. The document ends rejected.
    Withdraw,
    /// The document keeps the authorization that it has; the operator handles the other voucher.
    Keep,
    /// This voucher is the sale's. The library fetches it, and adopts it only if its content matches.
    Adopt {
        /// The voucher's number.
        number: i64,
    },
    /// This voucher is the sale's, as the operator read it in the authority's portal. No request is sent.
    Declare {
        /// The voucher's number.
        number: i64,
        /// Its date.
        date: Date,
        /// Its CAE.
        authorization_code: String,
        /// The CAE's expiry.
        authorization_expires: Date,
    },
}
