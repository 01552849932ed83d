//! Submission to an authority that grants consecutive numbers and stores no client reference.
//!
//! Three invariants keep each sale to one voucher, whichever messages are lost or delayed:
//!
//! 1. The journal's last number advances one at a time, never past an unchecked number of an unanswered batch,
//!    and every request starts right after it. So at most one of the requests that start at a number succeeds.
//! 2. An unanswered batch may be processed at any later time. It is stored as it was sent, until the last
//!    number reaches its end or a later request is answered with an authorization.
//! 3. When the authority is ahead, the numbers of the unanswered batches are looked up before anything is
//!    renumbered, and a voucher equal to what was sent authorizes that document. Any other voucher is
//!    remembered, and holds back one sale that equals it.
//!
//! A document may also be *issued offline*, under a code granted in advance. Its number and date are then
//! printed, so it keeps them in every state, and the documents behind it wait.
//!
//! `planning`, `responses`, `reconciliation` and `transitions` do no I/O: they only modify a transaction.

mod authority;
mod dating;
mod handler;
mod matches;
mod opening;
mod planning;
mod reconciliation;
mod remote_vouchers;
mod resolution;
mod responses;
mod state;
mod transitions;

pub(crate) use authority::{
    Authority, Authorization, AuthorizedVoucher, BatchResult, NumberedDocument, Rejection, SequencePolicy,
    Session,
};
pub(crate) use handler::SequenceHandler;
pub(crate) use matches::{adopt_match, list_matches, release_match};
pub(crate) use opening::build_unopened_finding;
pub(crate) use remote_vouchers::may_issue_offline;
pub(crate) use resolution::{resolve_document, withdraw_document};
pub(crate) use state::SequenceState;
pub(crate) use transitions::is_issued_offline;

type Transaction<'a, 'db> = super::SeriesTransaction<'a, 'db, SequenceState>;
