//! The process and the operating system: clock, threads, fork safety, cancellation, logging and files.

pub(crate) mod cancellation;
pub(crate) mod files;
pub(crate) mod fork;
pub(crate) mod host;
pub(crate) mod logging;
pub(crate) mod thread_pool;
