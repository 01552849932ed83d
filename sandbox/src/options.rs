//! A sandbox's settings.

use serde::{Deserialize, Serialize};

/// How a [`Sandbox`](crate::Sandbox) or bare [`Authorities`](crate::Authorities) behave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxOptions {
    /// The port on 127.0.0.1; 0 selects a free one.
    pub port: i32,
    /// The round-trip latency added to every call over HTTP.
    pub latency_ms: i64,
    /// How long WSAA refuses a second login for the same certificate and service. Default: 2 minutes.
    pub login_hold_off_ms: i64,
    /// A ticket's lifetime. Default: 12 hours.
    pub ticket_life_ms: i64,
    /// The path of a JSON Lines file that persists vouchers across restarts.
    pub state_file: Option<String>,
    /// Whether to keep every request's body for [`requests`](crate::Authorities::requests).
    pub keep_requests: bool,
}

impl Default for SandboxOptions {
    fn default() -> Self {
        Self {
            port: 0,
            latency_ms: 0,
            login_hold_off_ms: 2 * 60 * 1000,
            ticket_life_ms: 12 * 60 * 60 * 1000,
            state_file: None,
            keep_requests: false,
        }
    }
}
