//! A WSAA access ticket.

use std::fmt;

use jiff::Timestamp;

use crate::runtime::host::to_timestamp;

/// The credentials for one of ARCA's services. They are secret: its `Debug` shows the expiry alone.
#[derive(Clone, PartialEq, uniffi::Object)]
pub struct Ticket {
    pub(crate) token: String,
    pub(crate) sign: String,
    pub(super) expires_ms: i64,
}

#[uniffi::export]
impl Ticket {
    /// The `Token` of a request.
    pub fn token(&self) -> String {
        self.token.clone()
    }

    /// The `Sign` of a request.
    pub fn sign(&self) -> String {
        self.sign.clone()
    }

    /// When it stops being valid.
    pub fn expires_at(&self) -> Timestamp {
        to_timestamp(self.expires_ms)
    }
}

impl Ticket {
    /// Removes the credentials from `reply`: replies are journaled, and a gateway's error page may quote the
    /// request.
    pub(crate) fn redact(&self, reply: &mut String) {
        for secret in [&self.token, &self.sign] {
            if secret.len() >= 16 && reply.contains(secret) {
                *reply = reply.replace(secret, "[secret]");
            }
        }
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ticket").field("expires_at", &self.expires_at()).finish_non_exhaustive()
    }
}
