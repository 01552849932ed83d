//! What ARCA adds to an issuer's health: its tickets and its CAEA.

use jiff::{SignedDuration, Timestamp};

use super::auth::wsaa::Wsaa;
use super::caea;
use super::handlers::ServiceHandlers;
use crate::journal::{JournalReader, QueueProcessor, get_health};
use crate::model::error::Result;
use crate::model::finding::{Finding, finding};
use crate::model::health::Health;
use crate::model::ticket::TicketStatus;

const UNOPENED_CODE: &str = "series_not_open";
/// A hold-off up to this duration is a warning; a longer one is an error.
const MAX_WARNING_HOLD_OFF: SignedDuration = SignedDuration::from_mins(30);

pub(super) fn check_health(
    journal: &JournalReader,
    wsaa: &Wsaa,
    handlers: &ServiceHandlers,
) -> Result<Health> {
    let mut endpoints: Vec<_> = handlers.list_handlers().map(|handler| handler.get_endpoint()).collect();
    endpoints.sort_unstable();
    endpoints.dedup();
    let mut health =
        get_health(journal, &handlers.get_any_handler().sender, &endpoints, &wsaa.login.certificate)?;
    health.findings.retain(|finding| finding.code != UNOPENED_CODE);
    let blocked_tickets = wsaa.list_blocked_tickets()?;
    let (now, mut findings) = (journal.runtime.host.now(), Vec::new());
    // A queue's findings are warnings, but this one lasts until an operator acts.
    let queue_findings = journal.list_series()?.into_iter().flat_map(|(_, queue)| queue.findings);
    findings.extend(queue_findings.filter(|finding| finding.code == UNOPENED_CODE));
    for fallback in handlers.fallbacks.iter() {
        findings.extend(caea::check_numbering(journal, &fallback.refresher)?);
        findings.extend(caea::check_coverage(
            journal,
            &fallback.refresher.series,
            fallback.refresher.service.get_client().get_today(),
        )?);
    }
    findings.extend(blocked_tickets.iter().map(|ticket| build_blocked_ticket_finding(ticket, now)));
    Ok(Health { blocked_tickets, ..health }.with_findings(findings))
}

fn build_blocked_ticket_finding(
    TicketStatus { service, held_off_until, .. }: &TicketStatus,
    now: Timestamp,
) -> Finding {
    let until = held_off_until.unwrap_or(now);
    let blocked = finding!(
        "ticket_blocked",
        "",
        "no login for {service} is tried before {until:.0}, unless an operator imports a ticket or resets this one",
        "no se intenta el login de {service} antes de {until:.0}, salvo que un operador importe un ticket o restablezca este",
    );
    if until.duration_since(now) > MAX_WARNING_HOLD_OFF { blocked } else { blocked.into_warning() }
}
