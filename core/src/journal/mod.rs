//! The journal, which is also the outbox. It knows no authority and no SQL dialect.
//!
//! [`recording`] commits a document under its idempotency key and adds it to a queue. [`dispatch`] leases the
//! queue's series, commits a request, sends it with no transaction open, and commits the response.
//! [`sequence`] is the submission logic for authorities that number vouchers consecutively. [`query`] reads.
//! A document family plugs in through [`DocumentFamily`] and [`SubmissionHandler`].

mod acknowledgement;
mod batch;
mod clock;
mod corruption;
mod dispatch;
mod family;
mod identity;
mod query;
mod recording;
mod resolution;
mod restore;
mod runtime;
pub(crate) mod sequence;
#[cfg(test)]
mod stored_format;
mod tenants;

pub(crate) use acknowledgement::{acknowledge_rejection, list_unacknowledged};
pub use batch::Batch;
pub(crate) use batch::FallbackHandler;
pub(crate) use clock::{AuthorityClock, ClockStatus};
pub(crate) use dispatch::handler::{EndpointStatus, LeaseStatus, QueueProcessor, SubmissionHandler};
pub(crate) use dispatch::request_error::{RequestError, RequestErrorKind, Response};
pub(crate) use dispatch::series_state::{PendingWork, SeriesState};
pub(crate) use dispatch::series_transaction::{DUE_IMMEDIATELY, SeriesTransaction};
pub use dispatch::worker::Work;
pub(crate) use dispatch::worker::{StopCondition, run_worker, schedule_queues_now, start_background_worker};
pub(crate) use family::{DocumentFamily, FamilyJournal, VersionedJson};
pub(crate) use identity::{SenderIdentity, Series};
pub use query::changes::{Listener, Subscription};
pub(crate) use query::changes::{list_changes, subscribe};
pub(crate) use query::health::{UNWRITABLE_CODE, get_health, list_paused_series_findings};
pub(crate) use query::reader::{DocumentSnapshot, JournalReader};
pub use query::search::{Matches, Search};
pub(crate) use query::search::{list_documents, search_documents};
pub(crate) use recording::draft::{Draft, FinalizedDocument, Finalizer, SubmissionOrder};
pub(crate) use recording::import::{ImportedVoucher, Importer, check_printable};
pub(crate) use recording::numbering::{MAX_NUMBER, NumberingStatus};
pub(crate) use recording::references::{DocumentReference, ResolvedReference, ResolvedReferences};
pub(crate) use recording::revision::apply_fallback;
pub(crate) use resolution::{Decision, apply_decision, build_state_error, build_withdrawn_finding};
pub(crate) use runtime::JournalRuntime;
pub(crate) use tenants::{TenantSetting, resolve_tenant};

pub(crate) use crate::store::repository::dependencies::DependencyKind;
pub(crate) use crate::store::repository::documents::{DocumentRow, Issuance};
pub(crate) use crate::store::repository::revisions::RevisionRow;
pub(crate) use crate::store::{DbResult, Selection, catch_corruption};
