//! The invariants that must hold under any faults.

use talonario::{Document, Error, Event, Finding, Resolution, State, Step};

use super::arca::{ExpectedState, HOUR_MS};
use super::environment::{Replica, Simulation};
use crate::fixtures::{CONTINGENCY_POINT_OF_SALE, assert_vouchers_match, list_codes};
use crate::journal_sql;

/// Only injected faults may cause errors. A panic or a constraint violation is a library defect.
pub fn assert_only_injected_errors(findings: &[Finding]) {
    for Finding { code, english, .. } in findings {
        let is_injected = english.contains("simulated");
        assert!(code != "stopped" && (code != "database" || is_injected), "{english}");
    }
}

/// Asserts that each received authorization code was stored, however late its response was read.
pub fn assert_authorizations_stored(simulation: &Simulation, codes: &[String]) {
    let database = simulation.database.lock().unwrap();
    for code in codes {
        assert!(
            journal_sql::is_authorization_accounted_for(&database, code),
            "authorization code {code} was received but not stored"
        );
    }
}

/// Acts as an operator with portal access: tries to adopt each voucher for the unchecked documents in `keys`.
pub fn adopt_portal_vouchers(
    simulation: &Simulation,
    replica: &Replica,
    keys: &[String],
    expected: &ExpectedState,
) {
    // Among identical sales, one with an explicit date or fewer revisions matches fewer vouchers, so it is
    // tried first.
    let mut keys = keys.to_vec();
    keys.sort_by_key(|key| {
        let is_undated = replica.arca.invoice(key, None).unwrap().date.is_none();
        (is_undated, replica.arca.journal().get(key).unwrap().unwrap().revision)
    });
    for voucher in simulation
        .authority
        .vouchers()
        .iter()
        .filter(|voucher| !expected.external_codes.contains(&voucher.authorization_code))
    {
        let in_series = |key: &&String| {
            replica.arca.journal().get(key).unwrap().unwrap().series == voucher.point_of_sale.to_string()
        };
        let adopt = |key: &String| {
            let resolve = || {
                replica.arca.resolve(key, Resolution::Adopt { number: voucher.number }, "operator", "portal")
            };
            match resolve() {
                // A lost login delays the next one until its ticket has expired.
                Err(Error::Unavailable { .. }) => {
                    simulation.advance_clock_ms(25 * HOUR_MS);
                    resolve()
                }
                result => result,
            }
        };
        if keys.iter().filter(in_series).any(|key| adopt(key).is_ok()) {
            simulation.count_event("adopted by the operator");
        }
    }
}

/// A one-to-one match rules out duplicate authorizations, shared vouchers and orphaned vouchers.
pub fn assert_journal_matches_authority(
    simulation: &Simulation,
    documents: &[Document],
    expected: &ExpectedState,
) {
    let mut vouchers = simulation.authority.vouchers();
    vouchers.retain(|voucher| !expected.external_codes.contains(&voucher.authorization_code));
    let authorized =
        documents.iter().filter(|document| matches!(document.state, State::Authorized | State::Conflict));
    assert_vouchers_match(&authorized.cloned().collect::<Vec<_>>(), &vouchers);
}

/// Asserts that every voucher issued under a CAEA is reported, and every other CAEA is reported as unused.
pub fn assert_caeas_reported(simulation: &Simulation, replica: &Replica, documents: &[Document]) {
    let issued_offline: Vec<_> = documents
        .iter()
        .filter(|document| document.series == CONTINGENCY_POINT_OF_SALE.to_string())
        .collect();
    assert!(issued_offline.iter().all(|document| document.state == State::Authorized), "{issued_offline:#?}");
    issued_offline.iter().for_each(|_| simulation.count_event("reported under a CAEA"));
    let caea_count = simulation.authority.caeas().len();
    simulation.advance_clock_ms(25 * 86_400_000);
    replica.client.run_due(None).unwrap();
    for caea in &simulation.authority.caeas()[..caea_count] {
        let is_used =
            issued_offline.iter().any(|document| document.authorization_code.as_ref() == Some(&caea.code));
        assert_eq!(caea.unused_points_of_sale.is_empty(), is_used, "{caea:?}");
        simulation.count_event(if is_used { "CAEA used" } else { "CAEA unused" });
    }
}

pub fn assert_final_state(
    simulation: &Simulation,
    replica: &Replica,
    documents: &[Document],
    expected: &ExpectedState,
) {
    assert_eq!(simulation.lock_state().violations, [""; 0]);

    assert_journal_matches_authority(simulation, documents, expected);
    expected.acknowledgements.check_stored(documents).unwrap();
    let mut rejected_count = 0;
    for document in documents {
        assert_ne!(document.state, State::Conflict, "{document:?}");
        simulation.count_event(&format!("ended {}", document.state));
        list_codes(&document.findings)
            .into_iter()
            .for_each(|code| simulation.count_event(&format!("finding {code}")));
        rejected_count += u64::from(list_codes(&document.findings).contains(&"10015"));
        assert_valid_history(&replica.arca.journal().history(&document.key).unwrap());
    }
    assert!(
        rejected_count <= simulation.lock_state().event_counts.get("rejection").copied().unwrap_or(0),
        "{rejected_count} documents have error 10015, more than the injected rejections"
    );

    let settled = replica.arca.journal().changes(0, 1_000).unwrap().documents;
    assert_eq!(settled.len(), documents.len(), "the change feed omits a settled document");
}

fn assert_valid_history(history: &[Step]) {
    for (index, step) in history.iter().enumerate().skip(1) {
        let previous = &history[index - 1];
        if step.event == Event::Sent {
            assert_ne!(previous.event, Event::Unanswered, "resent without a query: {history:#?}");
            assert!(
                previous.number.is_none() || previous.number == step.number,
                "renumbered while its outcome was unknown: {history:#?}"
            );
        }
        if list_codes(&step.findings).contains(&"unchecked") {
            // Two clocks can differ by 40 minutes.
            let elapsed = step.at.duration_since(history[1].at);
            assert!(elapsed.as_mins() >= 20, "a lagging query timed out after only {elapsed}");
        }
    }
}

/// Prints the requests, the vouchers and each document's history when a check panics.
pub struct FailureReporter<'a>(pub &'a Simulation, pub &'a Replica);

impl Drop for FailureReporter<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        println!("requests: {:?}", self.0.lock_state().authorization_requests);
        for voucher in self.0.authority.vouchers() {
            println!(
                "voucher {}-{} {} {}",
                voucher.point_of_sale, voucher.number, voucher.date, voucher.total
            );
        }
        let journal = self.1.arca.journal();
        for Document { key, series, total, .. } in journal.list(None, 1_000).unwrap_or_default() {
            println!("{key}, series {series}, {total}");
            for Step { event, state, revision, number, findings, .. } in
                journal.history(&key).unwrap_or_default()
            {
                println!("    {event}: {state}, revision {revision}, {number:?} {:?}", list_codes(&findings));
            }
        }
    }
}
