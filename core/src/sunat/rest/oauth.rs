//! OAuth 2.0 access tokens for one API, from the client credentials grant.

use std::sync::{Arc, Mutex, MutexGuard};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{build_unusable_response_error, parse_integer};
use crate::net::http::Transport;
use crate::runtime::fork::PerProcess;
use crate::runtime::host::{Host, lock};
use crate::sunat::settings::ClientCredentials;
use crate::sunat::soap::SunatError;

/// A token is discarded this long before it expires.
const EXPIRY_MARGIN_MS: i64 = 60_000;
const MAX_LIFETIME_SECONDS: i64 = 86_400;

pub(in crate::sunat) struct OAuthClient {
    token_url: String,
    request_body: String,
    transport: Arc<dyn Transport>,
    host: Arc<dyn Host>,
    cache: PerProcess<Mutex<Option<CachedToken>>>,
}

struct CachedToken {
    token: String,
    expiry_uptime_ms: i64,
}

impl OAuthClient {
    pub fn new(
        origin: &str,
        credentials: &ClientCredentials,
        scope: &str,
        transport: Arc<dyn Transport>,
        host: Arc<dyn Host>,
    ) -> Self {
        let [scope, id, secret] = [scope, &credentials.id, &credentials.secret].map(percent_encode);
        Self {
            token_url: format!("{origin}/v1/clientesextranet/{id}/oauth2/token/"),
            request_body: format!(
                "grant_type=client_credentials&scope={scope}&client_id={id}&client_secret={secret}"
            ),
            transport,
            host,
            cache: PerProcess::default(),
        }
    }

    /// Returns the cached token, or requests a new one if it has expired.
    pub fn get_token(&self) -> Result<String, SunatError> {
        let now_ms = self.host.uptime_ms();
        if let Some(cached) = self.lock_cache().as_ref().filter(|cached| now_ms < cached.expiry_uptime_ms) {
            return Ok(cached.token.clone());
        }
        let response = self.transport.post_text(
            &self.token_url,
            &[("Content-Type", "application/x-www-form-urlencoded")],
            &self.request_body,
        )?;
        let grant: Value = serde_json::from_str(&response.body).unwrap_or_default();
        let token = grant["access_token"].as_str().filter(|token| !token.is_empty());
        let token = token.ok_or_else(|| build_unusable_response_error("consulta_login", response.status))?;
        let lifetime_ms =
            parse_integer(&grant["expires_in"]).unwrap_or_default().clamp(0, MAX_LIFETIME_SECONDS) * 1_000;
        let expiry_uptime_ms = now_ms + lifetime_ms - EXPIRY_MARGIN_MS;
        *self.lock_cache() = Some(CachedToken { token: token.to_owned(), expiry_uptime_ms });
        Ok(token.to_owned())
    }

    pub(super) fn invalidate_token(&self) {
        *self.lock_cache() = None;
    }

    fn lock_cache(&self) -> MutexGuard<'_, Option<CachedToken>> {
        lock(self.cache.get_or_init(Default::default))
    }
}

/// Encodes a path segment or a form value.
fn percent_encode(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}
