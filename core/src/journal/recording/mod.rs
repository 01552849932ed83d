//! Commits documents under their idempotency keys.

pub(super) mod credit_limit;
pub(super) mod draft;
pub(super) mod group_commit;
mod idempotency;
pub(super) mod import;
pub(super) mod numbering;
pub(super) mod queues;
mod recorder;
pub(super) mod references;
mod request;
pub(super) mod revision;

pub(super) use recorder::{RecordedDocument, record_documents};
pub(super) use request::RecordRequest;
