//! The journal's part of an issuer's health. It reads indexes and a few small rows, and makes a test write.

use crate::crypto::certificate::Certificate;
use crate::crypto::hash::Hash;
use crate::journal::dispatch::circuit_breaker::{is_tripped, load_breaker};
use crate::journal::recording::numbering::build_closed_finding;
use crate::journal::{DbResult, JournalReader, NumberingStatus, SenderIdentity, Series};
use crate::model::document::State;
use crate::model::error::Result;
use crate::model::finding::{Finding, finding};
use crate::model::health::{Breaker, Health, HealthLevel, StateCount};
use crate::runtime::host::to_timestamp;
use crate::store::Db;
use crate::store::repository::documents::{
    count_in_state, count_unacknowledged, get_backlog, list_queued, list_unacknowledged,
};
use crate::store::repository::queues::{QueueRow, list_tenant_queues};

const PENDING_STATES: [State; 4] = [State::Prepared, State::Submitting, State::Unknown, State::Reconciling];
const UNAUTHORIZED_STATES: [State; 3] = [State::Rejected, State::Conflict, State::ManualReview];
pub(crate) const UNWRITABLE_CODE: &str = "journal_unwritable";
const MAX_KEYS_LISTED: usize = 5;
const HOUR_MS: i64 = 3_600_000;
/// The shortest legal term, a factura's, is three days.
const DEADLINE_WARNING_MS: i64 = 48 * HOUR_MS;
/// Longer than the usual interval of a scheduled job.
const STALL_TIMEOUT_MS: i64 = HOUR_MS;

pub(crate) fn get_health(
    reader: &JournalReader,
    sender: &SenderIdentity,
    endpoints: &[&str],
    certificate: &Certificate,
) -> Result<Health> {
    let (tenant, now) = (&reader.tenant, reader.runtime.host.now());
    let now_ms = now.as_millisecond();
    let health = reader.read(|db| {
        let queues = list_tenant_queues(db, &tenant.hash)?;
        let counts = count_states(db, &tenant.hash, &queues)?;
        let backlog = get_backlog(db, &tenant.hash, &PENDING_STATES, now_ms)?;
        let breakers = endpoints.iter().map(|endpoint| {
            let row = load_breaker(db, endpoint)?;
            Ok(Breaker { tripped: is_tripped(&row), endpoint: row.endpoint, failures: row.failure_count })
        });
        let health = Health {
            level: HealthLevel::Ok,
            tenant: tenant.name.clone(),
            issuer: sender.issuer.clone(),
            environment: sender.environment,
            pending: counts.iter().filter(|entry| entry.state.is_pending()).map(|entry| entry.count).sum(),
            counts,
            oldest_pending_ms: backlog.oldest_us.map(|oldest_us| (now_ms - oldest_us / 1_000).max(0)),
            next_deadline_in_ms: backlog.next_deadline_ms.map(|deadline_ms| deadline_ms - now_ms),
            overdue: backlog.overdue_count,
            breakers: breakers.collect::<DbResult<_>>()?,
            blocked_tickets: Vec::new(),
            certificate_expires_at: certificate.valid_until(),
            findings: Vec::new(),
            unacknowledged: count_unacknowledged(db, &tenant.hash)?,
        };
        let mut findings = list_threshold_findings(&health);
        findings.extend(build_rejected_finding(db, &tenant.hash, health.unacknowledged)?);
        let findings = findings.into_iter().chain(certificate.check_validity(now));
        Ok(health.with_findings(findings.chain(list_queue_findings(db, queues, now_ms)?)))
    })?;
    Ok(health.with_findings(list_paused_series_findings(reader)?).with_findings(check_writable(reader)))
}

fn build_rejected_finding(db: &mut Db, tenant_hash: &Hash, count: i64) -> DbResult<Option<Finding>> {
    if count == 0 {
        return Ok(None);
    }
    let rows = list_unacknowledged(db, tenant_hash, MAX_KEYS_LISTED)?;
    let keys: Vec<_> = rows.iter().map(|row| &row.document_key).collect();
    Ok(Some(finding!(
        State::Rejected,
        "",
        "rejected with no valid voucher, for an operator to revise or acknowledge: {count}, starting with {keys:?}",
        "rechazados sin comprobante válido, para que un operador los revise o los dé por vistos: {count}, empezando por {keys:?}",
    )))
}

fn check_writable(reader: &JournalReader) -> Option<Finding> {
    let error = reader.runtime.store.probe_write().err()?;
    let Finding { english, spanish, .. } = &error.findings()[0];
    Some(finding!(
        UNWRITABLE_CODE,
        "database",
        "a test write failed, so no sale can be recorded; check the free disk space and the permissions: {english}",
        "falló una escritura de prueba y no se pueden registrar ventas; revise el espacio en disco y los permisos: {spanish}",
    ))
}

pub(crate) fn list_paused_series_findings(reader: &JournalReader) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (series, _) in reader.list_series()? {
        let status = reader.get_numbering_status(&series)?;
        if status == NumberingStatus::Closed {
            findings.push(build_closed_finding(&series));
        } else if status == NumberingStatus::Paused {
            let Series { name, voucher_type, .. } = series;
            findings.push(finding!(
                "series_paused",
                "series",
                "{name} (type {voucher_type}) takes no sales, since another system has used its numbers: open it again past them",
                "{name} (tipo {voucher_type}) no admite ventas porque otro sistema usó sus números: reábrala después de ellos",
            ));
        }
    }
    Ok(findings)
}

/// Authorized documents grow without bound, so their count is derived by subtraction.
fn count_states(db: &mut Db, tenant_hash: &Hash, queues: &[QueueRow]) -> DbResult<Vec<StateCount>> {
    let mut counts = Vec::new();
    let mut authorized_count: i64 = queues.iter().map(|queue| queue.recorded_count).sum();
    for state in PENDING_STATES.into_iter().chain(UNAUTHORIZED_STATES) {
        let count = count_in_state(db, tenant_hash, state)?;
        authorized_count -= count;
        counts.push(StateCount { state, count });
    }
    counts.insert(
        PENDING_STATES.len(),
        StateCount { state: State::Authorized, count: authorized_count.max(0) },
    );
    Ok(counts)
}

/// Why queues are delayed, empty ones included, and whether any worker dispatches them.
fn list_queue_findings(db: &mut Db, queues: Vec<QueueRow>, now_ms: i64) -> DbResult<Vec<Finding>> {
    let (mut findings, mut due_times_ms) = (Vec::new(), Vec::new());
    for queue in queues {
        let Some(due_ms) = queue.due_ms else { continue };
        due_times_ms
            .extend(list_queued(db, &queue.queue_hash, 1)?.pop().map(|head| head.updated_ms.max(due_ms)));
        findings.extend(queue.findings);
    }
    if let Some(since_ms) = due_times_ms.into_iter().min().filter(|due_ms| now_ms - due_ms > STALL_TIMEOUT_MS)
    {
        let since = to_timestamp(since_ms);
        findings.push(finding!(
            "worker_stalled",
            "",
            "documents have been due since {since:.0} and are not sent: check that a worker is running",
            "hay comprobantes por enviar desde {since:.0} que no salen: verifique que haya un worker en marcha",
        ));
    }
    Ok(findings.into_iter().map(Finding::into_warning).collect())
}

fn list_threshold_findings(
    Health { counts, overdue, next_deadline_in_ms, breakers, .. }: &Health,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    if *overdue > 0 {
        findings.push(finding!(
            "overdue",
            "",
            "pending past their legal deadline: {overdue}",
            "pendientes con el plazo legal vencido: {overdue}",
        ));
    }
    for StateCount { state, count } in counts {
        if matches!(state, State::Conflict | State::ManualReview) && *count > 0 {
            findings.push(finding!(
                state,
                "",
                "in {state}, for an operator to resolve: {count}",
                "en {state}, para que los resuelva un operador: {count}",
            ));
        }
    }
    if let Some(hours) = next_deadline_in_ms
        .filter(|remaining_ms| *remaining_ms < DEADLINE_WARNING_MS)
        .map(|remaining_ms| remaining_ms / HOUR_MS + 1)
    {
        let near = finding!(
            "deadline_near",
            "",
            "a pending document's legal deadline is less than {hours} h away",
            "faltan menos de {hours} h para el plazo legal de un comprobante pendiente",
        );
        findings.push(near.into_warning());
    }
    for Breaker { endpoint, failures, .. } in breakers.iter().filter(|breaker| breaker.tripped) {
        let outage = finding!(
            "outage",
            "",
            "{endpoint} has failed {failures} times in a row",
            "{endpoint} falló {failures} veces seguidas",
        );
        findings.push(outage.into_warning());
    }
    findings
}
