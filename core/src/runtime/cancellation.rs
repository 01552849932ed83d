//! Timeouts and cancellation of blocking calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// How often a waiting thread checks for cancellation.
pub(crate) const POLL_INTERVAL_MS: i64 = 25;
/// How long closing waits for in-flight requests.
pub(crate) const SHUTDOWN_GRACE_MS: i64 = 500;

/// Ends waits from another thread. Nothing recorded is lost: the call returns the document as pending.
#[derive(Debug, Default, uniffi::Object)]
pub struct Cancellation(AtomicBool);

#[uniffi::export]
impl Cancellation {
    /// Creates a token that is not cancelled.
    #[uniffi::constructor]
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends every wait that was given this object, now and later. Does not block.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether `cancel` was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The limits of one blocking call.
#[derive(Clone, Debug, Default, uniffi::Record)]
pub struct Wait {
    /// The timeout; 0 or less does not wait. Each call documents its default.
    #[uniffi(default = None)]
    pub timeout_ms: Option<i64>,
    /// Ends the wait early.
    #[uniffi(default = None)]
    pub cancellation: Option<Arc<Cancellation>>,
}

impl Wait {
    /// Builds the `wait` argument for a timeout of `timeout_ms`.
    pub fn up_to_ms(timeout_ms: i64) -> Option<Self> {
        Some(Self { timeout_ms: Some(timeout_ms), cancellation: None })
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancellation.as_ref().is_some_and(|cancellation| cancellation.is_cancelled())
    }
}
