//! WSAA, ARCA's login service. It never returns the same ticket twice and rejects an early second login, so
//! all processes share one ticket through the database, and claim a login there before sending it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use super::login::LoginFailure;
use super::raw_call::{ArcaCall, ArcaReply};
use super::settings::{ArcaLogin, Endpoint};
use super::ticket::Ticket;
use super::ticket_store::TicketStore;
use super::{login, raw_call, ticket_store};
use crate::crypto::hash::hash_parts;
use crate::encoding::json::truncate_text;
use crate::journal::{Decision, RequestError, RequestErrorKind};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::options::{Environment, LostLogin};
use crate::model::ticket::TicketState;
use crate::model::ticket::TicketStatus;
use crate::net::http::Transport;
use crate::runtime::cancellation::{POLL_INTERVAL_MS, SHUTDOWN_GRACE_MS, Wait};
use crate::runtime::host::to_timestamp;
use crate::store::repository::tickets::TicketRow;

pub(crate) const ENDPOINT: Endpoint = Endpoint {
    production: "wsaa.afip.gov.ar",
    homologation: "wsaahomo.afip.gov.ar",
    path: "/ws/services/LoginCms",
};

const MINUTE_MS: i64 = 60_000;
const MAX_TICKET_LIFETIME_MS: i64 = 12 * 60 * MINUTE_MS;

/// The inner error comes from the authority; the outer error is local.
type TicketResult = Result<Result<Ticket, RequestError>>;

/// The tickets of one certificate in one environment.
#[derive(Clone, uniffi::Object)]
pub struct Wsaa {
    tickets: Arc<TicketStore>,
    pub(crate) login: ArcaLogin,
    pub(crate) url: String,
    pub(crate) transport: Arc<dyn Transport>,
}

#[uniffi::export]
impl Wsaa {
    /// The stored ticket for a service such as `wsfe`, after a login if there is none.
    ///
    /// Blocks while this or another process logs in, by default for as long as that request may take. A login
    /// that has begun goes on after the wait ends, and its ticket is stored. Safe to repeat.
    #[uniffi::method(default(wait = None))]
    pub fn ticket(&self, service: &str, wait: Option<Wait>) -> Result<Ticket> {
        self.obtain_ticket(service, &wait.unwrap_or_default())?.map_err(Error::from)
    }

    /// Stores a `loginTicketResponse` that was obtained elsewhere, in place of whatever the row holds.
    pub fn import_ticket(&self, service: &str, ticket_xml: &str, who: &str, why: &str) -> Result<()> {
        let (ticket, _) = login::read_ticket(ticket_xml, self.login.environment).map_err(Error::invalid)?;
        if ticket.expires_ms <= self.tickets.host.now_ms() {
            let expiry = ticket.expires_at();
            let expired = finding!(
                "ticket_expired",
                "ticket_xml",
                "the ticket expired at {expiry}",
                "el ticket venció el {expiry}"
            );
            return Err(Error::invalid(expired));
        }
        self.tickets.record_decision(
            self.build_empty_row(service)?,
            "import",
            &Decision { who, why },
            |row| {
                self.tickets.store_ticket(row, ticket_xml, ticket.expires_ms);
            },
        )
    }

    /// Clears the ticket or the unanswered login of `service`, so that the next call logs in.
    pub fn reset_ticket(&self, service: &str, who: &str, why: &str) -> Result<()> {
        self.tickets.record_decision(self.build_empty_row(service)?, "reset", &Decision { who, why }, |_| {})
    }

    /// Sends one request with the service's ticket, after a login if there is none. The request is never
    /// retried or journaled: after `Unavailable` with the finding `no_answer`, it may have taken effect.
    pub fn call(&self, call: ArcaCall) -> Result<ArcaReply> {
        let obtain_ticket = || self.ticket(&call.service, None);
        raw_call::send_call(&call, self.login.base_url.as_deref(), self.transport.as_ref(), obtain_ticket)
    }

    /// The rows of this certificate in this environment, without their secrets.
    pub fn tickets(&self) -> Result<Vec<TicketStatus>> {
        self.tickets.list_statuses(|row| self.owns(row))
    }
}

impl Wsaa {
    pub(crate) fn new(
        tickets: Arc<TicketStore>,
        login: ArcaLogin,
        transport: Arc<dyn Transport>,
    ) -> Result<Self> {
        login.validate()?;
        Ok(Self { url: login.get_url(&ENDPOINT)?, tickets, login, transport })
    }

    /// Returns the rows that are in a hold-off and have no login in progress.
    pub(crate) fn list_blocked_tickets(&self) -> Result<Vec<TicketStatus>> {
        let now_ms = self.tickets.host.now_ms();
        self.tickets.list_statuses(|row| {
            self.owns(row) && now_ms < row.not_before_ms && !is_login_in_progress(row, now_ms)
        })
    }

    fn owns(&self, row: &TicketRow) -> bool {
        row.certificate_hash == self.login.certificate.fingerprint() && row.endpoint == self.url
    }

    /// Returns the stored ticket if it is valid. A ticket that cannot be decrypted is an error, and is left
    /// unchanged.
    pub(crate) fn load_ticket(&self, service: &str) -> Result<Option<Ticket>> {
        self.tickets
            .load_row(&self.build_empty_row(service)?.ticket_hash)?
            .map_or(Ok(None), |row| self.read_valid_ticket(&row))
    }

    pub(crate) fn obtain_ticket(&self, service: &str, wait: &Wait) -> TicketResult {
        let TicketStore { host, timing, closed, .. } = &*self.tickets;
        let blank = self.build_empty_row(service)?;
        // A login may be made twice, the second time with a corrected clock.
        let max_login_ms = 2 * timing.request_timeout_ms + 1_000;
        let (since_ms, mut timeout_ms) = (host.uptime_ms(), wait.timeout_ms.unwrap_or(max_login_ms));
        let mut own_login: Option<Receiver<TicketResult>> = None;
        loop {
            let (row, now_ms) = (self.tickets.load_rebased_row(&blank.ticket_hash)?, host.now_ms());
            if let Some(ticket) = row.as_ref().map_or(Ok(None), |row| self.read_valid_ticket(row))? {
                return Ok(Ok(ticket));
            }
            match (&own_login, &row) {
                (Some(login), _) => {
                    if let Ok(ended) = login.try_recv() {
                        return ended;
                    }
                }
                (None, Some(row)) if is_login_in_progress(row, now_ms) => {}
                (None, Some(row)) if now_ms < row.not_before_ms => return Ok(Err(build_hold_off_error(row))),
                (None, _) => {
                    if let Some(expired) = self.check_certificate_expiry() {
                        return Ok(Err(expired));
                    }
                    let claim = self.build_claim(row.as_ref().unwrap_or(&blank), now_ms + max_login_ms);
                    if self.tickets.commit_claim(row.as_ref(), &claim)? {
                        own_login = Some(self.spawn_login(claim)?);
                    }
                    continue;
                }
            }
            let waited_ms = host.uptime_ms() - since_ms;
            if closed.is_cancelled() {
                // Exiting now would lose this process's login, and cause a hold-off of minutes.
                timeout_ms =
                    timeout_ms.min(waited_ms + if own_login.is_some() { SHUTDOWN_GRACE_MS } else { 0 });
            }
            if waited_ms >= timeout_ms || wait.is_cancelled() {
                let busy = finding!(
                    "login_pending",
                    "",
                    "a login for {service} is still in progress",
                    "hay un login de {service} en curso"
                );
                return Ok(Err(RequestError::blocked(vec![busy])));
            }
            host.sleep(POLL_INTERVAL_MS.min(1 + waited_ms / 20));
        }
    }

    /// Clears the ticket `refused`, unless it has already been replaced.
    pub(crate) fn discard_ticket(&self, service: &str, refused: &Ticket) -> Result<()> {
        let is_refused = |row: &TicketRow| {
            self.read_valid_ticket(row).is_ok_and(|ticket| ticket.as_ref() == Some(refused))
        };
        self.tickets
            .update_row_if(
                &self.build_empty_row(service)?.ticket_hash,
                is_refused,
                ticket_store::clear_ticket,
            )
            .map(drop)
    }

    /// Builds the claimed row. If its owner never stores a result, it counts as a lost login.
    fn build_claim(&self, row: &TicketRow, lease_until_ms: i64) -> TicketRow {
        let mut claim = row.clone();
        ticket_store::clear_ticket(&mut claim);
        (claim.state, claim.failures) = (TicketState::Pending, row.failures + 1);
        (claim.fence, claim.lease_until_ms) = (self.tickets.host.generate_id(), lease_until_ms);
        claim.not_before_ms = lease_until_ms + self.calculate_lost_login_delay_ms(claim.failures);
        claim.findings = vec![login::build_lost_login_finding()];
        claim
    }

    /// Logs in on another thread, so that the ticket is stored even if the caller stops waiting.
    fn spawn_login(&self, claim: TicketRow) -> Result<Receiver<TicketResult>> {
        let (sender, receiver) = channel();
        let wsaa = self.clone();
        let spawned = self.tickets.host.spawn(Box::new(move || _ = sender.send(wsaa.log_in(&claim))));
        spawned.map_err(|error| Error::Unavailable {
            findings: vec![login::build_lost_login_finding_with_cause(&error.to_string())],
        })?;
        Ok(receiver)
    }

    fn log_in(&self, claim: &TicketRow) -> TicketResult {
        tracing::info!(service = claim.service, "logging in to WSAA");
        let host = self.tickets.host.as_ref();
        let result = login::log_in(host, self.transport.as_ref(), &self.url, &self.login, &claim.service);
        // The fence, not the lease, guards the write: a late result is stored unless another claim was made.
        let is_match = |row: &TicketRow| row.fence == claim.fence;
        let stored = self.tickets.update_row_if(&claim.ticket_hash, is_match, |row| match &result {
            Ok((ticket, xml)) => self.tickets.store_ticket(row, xml, ticket.expires_ms),
            Err((failure, request_error)) => {
                let pause_ms = match failure {
                    LoginFailure::Refused => 0,
                    LoginFailure::Busy => self.get_hold_off_ms().min(MINUTE_MS),
                    LoginFailure::HeldOff => self.calculate_backoff_ms(claim.failures),
                    LoginFailure::Lost => self.calculate_lost_login_delay_ms(claim.failures),
                };
                row.state =
                    if *failure == LoginFailure::Lost { TicketState::Unknown } else { TicketState::Released };
                row.failures =
                    claim.failures - i64::from(matches!(failure, LoginFailure::Refused | LoginFailure::Busy));
                (row.not_before_ms, row.findings) =
                    (host.now_ms() + pause_ms, request_error.findings.clone());
            }
        })?;
        Ok(match result {
            Ok((ticket, _)) if stored => Ok(ticket),
            Ok(_) => Err(RequestError::blocked(vec![login::build_lost_login_finding_with_cause(
                "its claim was taken over",
            )])),
            Err((_, request_error)) => Err(request_error),
        })
    }

    fn calculate_lost_login_delay_ms(&self, failures: i64) -> i64 {
        match self.tickets.lost_login {
            LostLogin::Strict => MAX_TICKET_LIFETIME_MS,
            LostLogin::Retry => self.calculate_backoff_ms(failures),
        }
    }

    /// ARCA may lengthen its hold-off without notice, so the pause doubles while it keeps refusing.
    fn calculate_backoff_ms(&self, failures: i64) -> i64 {
        self.get_hold_off_ms() << (failures - 1).clamp(0, 3)
    }

    fn get_hold_off_ms(&self) -> i64 {
        let is_homologation =
            self.login.environment == Environment::Homologation && self.login.base_url.is_none();
        self.tickets.timing.login_hold_off_ms.unwrap_or(if is_homologation { 10 } else { 2 } * MINUTE_MS)
    }

    fn check_certificate_expiry(&self) -> Option<RequestError> {
        let expiry = self.login.certificate.valid_until();
        (expiry < self.tickets.host.now()).then(|| {
            RequestError::blocked(vec![finding!(
                "certificate_expired",
                "certificate",
                "the certificate expired at {expiry}; sales queue until a new one is set",
                "el certificado venció el {expiry}; las ventas quedan en cola hasta que se configure uno nuevo",
            )])
        })
    }

    fn read_valid_ticket(&self, row: &TicketRow) -> Result<Option<Ticket>> {
        let Some(expires_ms) = row.expires_ms.filter(|expires_ms| self.tickets.host.now_ms() < *expires_ms)
        else {
            return Ok(None);
        };
        let (ticket, _) = login::read_ticket(
            &ticket_store::decrypt_ticket(&self.tickets.keyring, row)?,
            self.login.environment,
        )
        .map_err(Error::setup)?;
        Ok(Some(Ticket { expires_ms, ..ticket }))
    }

    fn build_empty_row(&self, service: &str) -> Result<TicketRow> {
        self.tickets.selection.check(service)?;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        if !(3..=32).contains(&service.len()) || !service.bytes().all(is_allowed) {
            let service = truncate_text(service);
            return Err(Error::invalid(finding!(
                "service",
                "service",
                "{service:?} is invalid: a service id has 3 to 32 letters, digits, dashes or underscores, such as wsfe",
                "{service:?} no es válido: el id de un servicio tiene de 3 a 32 letras, dígitos o guiones, como wsfe",
            )));
        }
        let certificate_hash = self.login.certificate.fingerprint();
        Ok(ticket_store::build_empty_row(
            hash_ticket_identity(&certificate_hash, &self.url, service),
            certificate_hash,
            &self.url,
            service,
        ))
    }
}

/// The primary key of a ticket row, which is also the associated data of its encryption.
fn hash_ticket_identity(certificate_hash: &str, url: &str, service: &str) -> String {
    hash_parts(&[certificate_hash, url, service])
}

fn is_login_in_progress(row: &TicketRow, now_ms: i64) -> bool {
    row.state == TicketState::Pending && now_ms < row.lease_until_ms
}

fn build_hold_off_error(row: &TicketRow) -> RequestError {
    let until = to_timestamp(row.not_before_ms);
    let waiting = finding!(
        "login_held_off",
        "",
        "no new login is tried before {until:.0}, unless an operator imports a ticket or resets this one",
        "no se intenta otro login antes de {until:.0}, salvo que un operador importe un ticket o restablezca este",
    );
    let findings = row.findings.iter().cloned().chain([waiting]).collect();
    RequestError::new(RequestErrorKind::Blocked { until_ms: Some(row.not_before_ms) }, findings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hash_ticket_identity_with_fixed_input_keeps_stored_key() {
        let url = format!("https://{}{}", ENDPOINT.production, ENDPOINT.path);
        assert_eq!(
            hash_ticket_identity("ab12", &url, "wsfe"),
            "eab90a895b889b731eaeb3f77ff1edb50841e507eed32ce3a435c742e3f4bb2f"
        );
    }
}
