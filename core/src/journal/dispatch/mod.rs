//! Submits queued documents. Attempts run on their own threads, so a caller only ever waits.

pub(super) mod attempt;
mod backoff;
pub(super) mod circuit_breaker;
pub(super) mod event_log;
pub(super) mod handler;
pub(super) mod request_error;
mod row_cache;
pub(super) mod scheduler;
pub(super) mod series_state;
pub(super) mod series_transaction;
pub(super) mod worker;
