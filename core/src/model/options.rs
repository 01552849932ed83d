//! The settings that all issuers share.

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::finding::finding;
use super::string_enum::string_enum;

string_enum! {
    /// The authority's system that an issuer connects to.
    pub enum Environment {
        /// The live system. Only its documents are fiscal.
        Production = "production",
        /// The authority's test system.
        Homologation = "homologation",
        /// Talonario's simulator, at the issuer's `base_url`.
        Sandbox = "sandbox",
    }
}

/// The sandbox writes this in its certificates, tickets and receipts.
pub(crate) const SANDBOX_MARK: &str = "Talonario Sandbox";

string_enum! {
    /// The policy after a login whose reply was lost, and whose ticket may still be valid.
    pub enum LostLogin {
        /// Try no new login until the maximum ticket lifetime has passed, or an operator resets the row.
        Strict = "strict",
        /// Try again after WSAA's hold-off, backing off.
        Retry = "retry",
    }
}

/// Timeouts and retry delays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    /// The timeout of one request to an authority.
    #[uniffi(default = 30000)]
    pub request_timeout_ms: i64,
    /// How long a lease on a series lasts without renewal.
    #[uniffi(default = 10000)]
    pub lease_ms: i64,
    /// The retry delay after the first failure. It doubles with each consecutive failure.
    #[uniffi(default = 5000)]
    pub backoff_base_ms: i64,
    /// The maximum retry delay.
    #[uniffi(default = 300000)]
    pub backoff_max_ms: i64,
    /// How long requests to an endpoint are suspended after five consecutive failures.
    #[uniffi(default = 180000)]
    pub breaker_cooldown_ms: i64,
    /// How long WSAA refuses a second login. By default ARCA's value: 2 minutes, or 10 in homologation.
    #[uniffi(default = None)]
    pub login_hold_off_ms: Option<i64>,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            request_timeout_ms: 30_000,
            lease_ms: 10_000,
            backoff_base_ms: 5_000,
            backoff_max_ms: 300_000,
            breaker_cooldown_ms: 180_000,
            login_hold_off_ms: None,
        }
    }
}

impl Timing {
    pub(crate) fn validate(&self) -> Result<()> {
        const DAY_MS: i64 = 86_400_000;
        let settings = [
            ("request_timeout_ms", self.request_timeout_ms, 1),
            ("lease_ms", self.lease_ms, 1),
            ("backoff_base_ms", self.backoff_base_ms, 1),
            ("backoff_max_ms", self.backoff_max_ms, 1),
            ("breaker_cooldown_ms", self.breaker_cooldown_ms, 0),
            ("login_hold_off_ms", self.login_hold_off_ms.unwrap_or(0), 0),
        ];
        match settings.into_iter().find(|&(_, value, minimum)| !(minimum..=DAY_MS).contains(&value)) {
            None => Ok(()),
            Some((name, value, minimum)) => Err(Error::setup(finding!(
                "timing",
                format!("timing.{name}"),
                "{value} is not between {minimum} and {DAY_MS} milliseconds",
                "{value} no está entre {minimum} y {DAY_MS} milisegundos",
            ))),
        }
    }
}

/// How a database is opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Timeouts and retry delays.
    #[uniffi(default = None)]
    pub timing: Option<Timing>,
    /// By default `retry` on SQLite, because a point-of-sale terminal has no operator, and `strict` on a server.
    #[uniffi(default = None)]
    pub lost_login: Option<LostLogin>,
    /// The services that the journal takes documents for, such as `wsfe`; by default all. An empty list turns
    /// the invoicing module off: its tables are neither needed nor accessed.
    #[uniffi(default = None)]
    pub invoicing_services: Option<Vec<String>>,
    /// The same for the services that WSAA tickets are kept for, and the tickets module.
    #[uniffi(default = None)]
    pub ticket_services: Option<Vec<String>>,
}
