//! `talonario status`.

use std::io::Write;

use clap::Args;
use talonario::internal::{format_state_in_spanish, list_other_tenants};
use talonario::{Environment, Health, HealthLevel, StateCount, prometheus_text};

use crate::config::Config;
use crate::issuer::AnyIssuer;
use crate::{CommandResult, output};

#[derive(Args)]
pub struct StatusArgs {
    /// One JSON object for each issuer
    #[arg(long)]
    json: bool,
    /// As Prometheus text
    #[arg(long, conflicts_with = "json")]
    prometheus: bool,
    /// En castellano
    #[arg(long, alias = "es")]
    spanish: bool,
}

pub fn run(config: &Config, arguments: &StatusArgs, out: &mut impl Write) -> CommandResult {
    let client = config.open_client()?;
    let (issuers, all_ready) = config.build_all_issuers(&client)?;
    let reports = issuers.iter().map(|issuer| match issuer {
        AnyIssuer::Arca(issuer) => issuer.health(),
        AnyIssuer::Sunat(issuer) => issuer.health(),
    });
    let reports: Vec<_> = reports.collect::<Result<_, _>>()?;
    // These warnings do not affect the exit code: the other tenant may be intentional and have its own worker.
    for health in &reports {
        let warnings = list_other_tenants(&client, health, &config.tenants)?;
        output::format_findings(&warnings, arguments.spanish)
            .for_each(|line| output::print_stderr(line.trim_start()));
    }
    if arguments.prometheus {
        write!(out, "{}", prometheus_text(reports.clone()))?;
    } else {
        reports.iter().try_for_each(|health| {
            output::print_record(out, arguments.json, health, format_health(health, arguments.spanish))
        })?;
    }
    if !all_ready || reports.iter().any(|health| health.level == HealthLevel::Critical) {
        out.flush()?;
        return Err("an issuer is critical or failed to load; operator action is required".into());
    }
    Ok(reports.iter().all(|health| health.level == HealthLevel::Ok))
}

fn format_health(health: &Health, spanish: bool) -> impl Iterator<Item = String> {
    let Health { level, tenant, issuer, environment, pending, overdue, .. } = health;
    let localize =
        |english: &'static str, translation: &'static str| if spanish { translation } else { english };
    let format_duration = |time_ms: i64| match time_ms / 60_000 {
        minutes @ ..120 => format!("{minutes} min"),
        minutes @ ..2_880 => format!("{} h", minutes / 60),
        minutes => format!("{} {}", minutes / 1_440, localize("days", "días")),
    };
    let outbox = [
        Some(format!("{pending} {}", localize("pending", "por enviar"))),
        health.oldest_pending_ms.map(|ms| {
            format!("{} {}", localize("the oldest for", "el más antiguo hace"), format_duration(ms))
        }),
        health.next_deadline_in_ms.map(|ms| {
            format!("{} {}", localize("next deadline in", "próximo plazo en"), format_duration(ms))
        }),
        Some(format!("{overdue} {}", localize("overdue", "fuera de plazo"))),
    ];
    // A failure count persists until the endpoint's next success, so it is stale once the issuer is healthy.
    let failing = health.breakers.iter().filter(|breaker| breaker.failures > 0 && *level != HealthLevel::Ok);
    let failing = failing.map(|breaker| {
        format!("{} ({} {})", breaker.endpoint, breaker.failures, localize("in a row", "seguidas"))
    });
    let blocked = health.blocked_tickets.iter().map(|ticket| ticket.service.clone());
    let rows = [
        (localize("documents", "comprobantes"), format_state_counts(health, spanish)),
        (localize("outbox", "cola de envío"), outbox.into_iter().flatten().collect()),
        (localize("failing endpoints", "fallas de servicio"), failing.collect()),
        (localize("blocked tickets", "tickets bloqueados"), blocked.collect()),
        (
            localize("certificate", "certificado"),
            vec![format!("{} {}", localize("until", "hasta"), health.certificate_expires_at)],
        ),
    ];
    let rows = rows.map(|(label, items)| {
        let list = if items.is_empty() { localize("none", "no hay").to_owned() } else { items.join(", ") };
        format!("    {label:<18} {list}")
    });
    let level = match level {
        HealthLevel::Ok => localize(level.as_str(), "bien"),
        HealthLevel::Warning => localize(level.as_str(), "aviso"),
        HealthLevel::Critical => localize(level.as_str(), "crítico"),
    };
    let environment = match environment {
        Environment::Production => localize(environment.as_str(), "producción"),
        Environment::Homologation => localize(environment.as_str(), "homologación"),
        Environment::Sandbox => environment.as_str(),
    };
    [format!("{level}  {tenant}  {issuer} {} {environment}", localize("in", "en"))]
        .into_iter()
        .chain(rows)
        .chain(output::format_findings(&health.findings, spanish))
}

/// Sums the counts of states that share a Spanish name.
fn format_state_counts(health: &Health, spanish: bool) -> Vec<String> {
    let get_state_name = |entry: &StateCount| {
        if spanish { format_state_in_spanish(entry.state) } else { entry.state.as_str() }
    };
    let groups = health.counts.chunk_by(|left, right| get_state_name(left) == get_state_name(right));
    let sums =
        groups.map(|group| (group.iter().map(|entry| entry.count).sum::<i64>(), get_state_name(&group[0])));
    sums.filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}")).collect()
}
