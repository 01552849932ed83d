//! Health in Prometheus' text format.

use crate::model::health::{Breaker, Health};

/// A value, with the label that distinguishes it from the issuer's other samples.
type Sample = (Option<(&'static str, String)>, i64);

/// The issuers' health as gauges, for a `/metrics` page. A time that does not apply has no sample.
#[uniffi::export]
pub fn prometheus_text(issuers: Vec<Health>) -> String {
    let unlabeled = |value| vec![(None, value)];
    let seconds = |time_ms: Option<i64>| time_ms.map_or_else(Vec::new, |time_ms| unlabeled(time_ms / 1_000));
    let by_state = |health: &Health| {
        health.counts.iter().map(|entry| (Some(("state", entry.state.to_string())), entry.count)).collect()
    };
    let by_endpoint = |health: &Health, value: fn(&Breaker) -> i64| {
        health
            .breakers
            .iter()
            .map(|breaker| (Some(("endpoint", breaker.endpoint.clone())), value(breaker)))
            .collect()
    };
    let format_gauge = |name, help, samples: &dyn Fn(&Health) -> Vec<Sample>| {
        let lines = issuers.iter().flat_map(|health| {
            samples(health).into_iter().map(move |sample| format_sample(name, health, sample))
        });
        format!("# HELP talonario_{name} {help}\n# TYPE talonario_{name} gauge\n{}", String::from_iter(lines))
    };
    [
        format_gauge("health", "0 is ok, 1 a warning and 2 critical.", &|health| {
            unlabeled(health.level as i64)
        }),
        format_gauge("documents", "Documents by state.", &by_state),
        format_gauge("oldest_pending_seconds", "The age of the oldest pending document.", &|health| {
            seconds(health.oldest_pending_ms)
        }),
        format_gauge("next_deadline_seconds", "The time to the nearest legal deadline.", &|health| {
            seconds(health.next_deadline_in_ms)
        }),
        format_gauge("overdue_documents", "Pending documents past their deadline.", &|health| {
            unlabeled(health.overdue)
        }),
        format_gauge(
            "unacknowledged_documents",
            "Rejections that are neither revised nor acknowledged.",
            &|health| unlabeled(health.unacknowledged),
        ),
        format_gauge("breaker_failures", "Requests that failed in a row.", &|health| {
            by_endpoint(health, |breaker| breaker.failures)
        }),
        format_gauge("breaker_tripped", "1 while requests are held back.", &|health| {
            by_endpoint(health, |breaker| breaker.tripped.into())
        }),
        format_gauge("blocked_tickets", "Tickets whose login is held off.", &|health| {
            unlabeled(health.blocked_tickets.len() as i64)
        }),
        format_gauge("certificate_expiry_timestamp_seconds", "When the certificate expires.", &|health| {
            unlabeled(health.certificate_expires_at.as_second())
        }),
    ]
    .concat()
}

fn format_sample(
    name: &str,
    Health { tenant, issuer, environment, .. }: &Health,
    (extra_label, value): Sample,
) -> String {
    let issuer_labels =
        [("tenant", tenant.clone()), ("issuer", issuer.clone()), ("environment", environment.to_string())];
    let labels = issuer_labels.into_iter().chain(extra_label).map(|(label, text)| {
        format!("{label}=\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    });
    format!("talonario_{name}{{{}}} {value}\n", labels.collect::<Vec<_>>().join(","))
}
