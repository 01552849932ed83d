//! The public error type. Each variant corresponds to one way for the caller to recover.

use serde::Serialize;

use super::finding::{Finding, finding};

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Apart from `TryAgain`, a call that fails has recorded nothing.
///
/// An authority's decision is never an error: authorized, rejected and pending are states of a document.
#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error, uniffi::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[error("{}", self.findings().iter().map(Finding::to_string).collect::<Vec<_>>().join("; "))]
pub enum Error {
    /// The input is invalid. Correct it and call again.
    Invalid {
        /// Every validation error.
        findings: Vec<Finding>,
    },
    /// The key already identifies a document with different content.
    KeyConflict {
        /// The first field that differs.
        findings: Vec<Finding>,
    },
    /// No document has that key.
    NotFound {
        /// The key that was requested.
        findings: Vec<Finding>,
    },
    /// The document's state does not allow this, or the journal is closed.
    NotAllowed {
        /// The reason.
        findings: Vec<Finding>,
    },
    /// A setting, the certificate or the keyring is invalid.
    Setup {
        /// The settings to correct.
        findings: Vec<Finding>,
    },
    /// The authority did not answer a query that cannot be queued, or the wait timed out or was cancelled.
    Unavailable {
        /// The cause of the failure.
        findings: Vec<Finding>,
    },
    /// The database cannot be read or written, or is corrupt.
    Storage {
        /// The database's error.
        findings: Vec<Finding>,
    },
    /// The call may have been recorded. Repeat it with the same key and the same input.
    TryAgain {
        /// The cause of the failure.
        findings: Vec<Finding>,
    },
}

impl Error {
    /// The causes, each with a stable code and text in English and Spanish.
    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Invalid { findings }
            | Self::KeyConflict { findings }
            | Self::NotFound { findings }
            | Self::NotAllowed { findings }
            | Self::Setup { findings }
            | Self::Unavailable { findings }
            | Self::Storage { findings }
            | Self::TryAgain { findings } => findings,
        }
    }

    pub(crate) fn invalid(finding: Finding) -> Self {
        Self::Invalid { findings: vec![finding] }
    }

    pub(crate) fn not_allowed(finding: Finding) -> Self {
        Self::NotAllowed { findings: vec![finding] }
    }

    pub(crate) fn setup(finding: Finding) -> Self {
        Self::Setup { findings: vec![finding] }
    }

    pub(crate) fn storage(finding: Finding) -> Self {
        Self::Storage { findings: vec![finding] }
    }

    /// Converts an error that occurred after something was, or may have been, committed.
    pub(crate) fn into_try_again(self) -> Self {
        if let Self::TryAgain { .. } = self {
            return self;
        }
        let mut findings = self.findings().to_vec();
        findings.push(finding!(
            "try_again",
            "",
            "it may have been recorded: repeat the call with the same key",
            "puede haber quedado registrado: repita la llamada con la misma clave",
        ));
        Self::TryAgain { findings }
    }
}

impl From<openssl::error::ErrorStack> for Error {
    fn from(error: openssl::error::ErrorStack) -> Self {
        Self::setup(finding!("crypto", "", "OpenSSL failed: {error}", "OpenSSL falló: {error}"))
    }
}
