//! Stateful simulators of the tax authorities, for tests and demonstrations.
//!
//! [`Authorities`] implements ARCA's and SUNAT's services with no socket, thread or clock of its own.
//! [`Sandbox`] serves one over HTTP on loopback and adds scripted latency and faults.
//!
//! No code is shared with the client library, so each is an independent check of the other.
//!
//! ```
//! use talonario_sandbox::{Fault, FaultKind, Sandbox, SandboxOptions};
//!
//! let sandbox = Sandbox::start(SandboxOptions::default())?;
//! sandbox.set_last_number("20-11111111-2", 1, 6, 1500)?;
//! sandbox.script(Fault::once("FECAESolicitar", FaultKind::DropReply))?;
//! // A client connected to `sandbox.url()` now loses the reply to invoice 1502.
//! assert_eq!(sandbox.add_voucher("20-11111111-2", 1, 6, "121.00", None)?.number, 1501);
//! # Ok::<(), talonario_sandbox::Error>(())
//! ```

mod arca;
mod authorities;
mod error;
mod fault;
mod options;
mod response;
mod server;
mod state_file;
mod sunat;
mod xml;

pub use arca::{Caea, TestIdentity, Voucher, test_identity};
pub use authorities::{Authorities, RecordedRequest};
pub use error::{Error, Result};
pub use fault::{Fault, FaultKind};
pub use options::SandboxOptions;
pub use response::Response;
pub use server::{Command, Sandbox};
pub use sunat::{Filing, FilingState};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores lock poisoning, so that one panicking request does not fail all later ones.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
