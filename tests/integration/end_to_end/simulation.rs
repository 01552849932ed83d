//! A small range of simulation seeds. `simulate` runs any other range.

use talonario_tests::simulation::{run, run_outages, run_restore, run_services, run_sunat};

#[test]
fn run_with_first_seeds_passes_and_covers_every_fault() {
    let event_counts = run(0..600).unwrap_or_else(|seed| panic!("seed {seed} failed"));
    let kinds = [
        "crash",
        "storage error",
        "unknown commit outcome",
        "lost message",
        "corrupt response",
        "delayed request authorized",
        "lagging query",
        "paused process",
        "rejection",
        "external voucher",
        "reduced batch limit",
        "pipelined request",
        "identical sale",
        "manual review: expired_in_doubt",
    ];
    for kind in kinds {
        assert!(event_counts.contains_key(kind), "no {kind} in {event_counts:#?}");
    }
}

#[test]
fn run_services_with_first_seeds_passes_and_covers_caea_states() {
    let event_counts = run_services(0..240).unwrap_or_else(|seed| panic!("seed {seed} failed"));
    for kind in ["delayed request authorized", "reported under a CAEA", "CAEA used", "CAEA unused"] {
        assert!(event_counts.contains_key(kind), "no {kind} in {event_counts:#?}");
    }
}

#[test]
fn run_sunat_with_first_seeds_passes_and_covers_every_final_state() {
    let event_counts = run_sunat(0..150).unwrap_or_else(|seed| panic!("seed {seed} failed"));
    let final_states =
        ["Accepted", "Accepted with no CDR", "Rejected", "Voided", "unconfirmed", "summary rejected"];
    assert!(
        final_states.iter().all(|final_state| event_counts.contains_key(&format!("sunat: {final_state}"))),
        "{event_counts:#?}"
    );
    assert_eq!(run_sunat(3..9), run_sunat(3..9));
}

#[test]
fn run_outages_with_first_seeds_passes_and_covers_every_fault() {
    let event_counts = run_outages(0..150).unwrap_or_else(|seed| panic!("seed {seed} failed"));
    let kinds = [
        "outage of 4 days",
        "Hang on Submission",
        "Slow on Login",
        "InternalError on Query",
        "exit during a request",
        "clock jump",
        "rate unavailable",
        "ended rejected",
        "health ok with no lost sale",
    ];
    for kind in kinds {
        assert!(event_counts.contains_key(kind), "no {kind} in {event_counts:#?}");
    }
}

#[test]
fn run_restore_with_first_seeds_passes_and_covers_every_guard() {
    let event_counts = run_restore(0..150).unwrap_or_else(|seed| panic!("seed {seed} failed"));
    let kinds = [
        "match adopted",
        "CAEA voucher adopted",
        "contingency point of sale opened",
        "series closed",
        "wrong database",
    ];
    assert!(kinds.iter().all(|kind| event_counts.contains_key(*kind)), "{event_counts:#?}");
}

#[test]
fn run_with_issue_overlapping_revision_passes() {
    run(700_205..700_206).unwrap();
}

#[test]
fn run_with_same_seeds_returns_same_event_counts() {
    assert_eq!(run(7..27), run(7..27));
    assert_ne!(run(7..27), run(8..28));
}
