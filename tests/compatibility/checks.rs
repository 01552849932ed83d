//! The checks that run on each fixture and each engine.

use serde_json::json;
use talonario::Error;

use crate::fixture::Fixture;
use crate::issuer::{CUIT, Call, Method};
use crate::ledger::list_unmatched_vouchers;
use crate::snapshot::{read_journal, record_calls, summarize_documents};

pub fn reads_match_release(fixture: &Fixture) {
    fixture.assert_matches("journal", &read_journal(&fixture.client));
}

pub fn replay_returns_stored_document_and_other_input_conflicts(fixture: &Fixture) {
    let Fixture { client, inputs, .. } = fixture;
    let document_count: usize = client.issuers.values().map(|issuer| issuer.list_documents().len()).sum();
    assert_eq!(inputs.recorded_calls.len(), document_count);

    for call in &inputs.recorded_calls {
        let issuer = &client.issuers[&call.tenant];
        let stored = issuer.get_journal().get(&call.key).unwrap().unwrap();
        assert_eq!(client.record_call(call), Ok(stored));

        let mut input = issuer.get_invoice(&call.key, 1);
        input["lines"][0]["description"] = json!("Otro artículo");
        let result = client.record_call(&Call { method: Method::Issue, input, ..call.clone() });
        assert!(matches!(result, Err(Error::KeyConflict { .. })), "key {:?} returned {result:?}", call.key);
    }
    reads_match_release(fixture);
}

pub fn credit_limit_counts_stored_notes(fixture: &Fixture) {
    fixture.assert_matches("credit_calls", &record_calls(&fixture.client, &fixture.inputs.credit_calls));
}

pub fn worker_finishes_pending_documents_with_stored_tickets(fixture: &Fixture) {
    run_worker_and_compare(fixture, "after_worker");
    assert_eq!(fixture.authorities.logins(), 0);
}

pub fn new_sales_and_resolutions_continue_each_series(fixture: &Fixture) {
    let Fixture { client, inputs, .. } = fixture;
    client.run_worker();
    fixture.assert_matches("operator_calls", &record_calls(client, &inputs.operator_calls));
    fixture.assert_matches("new_sales", &record_calls(client, &inputs.new_sales));
    run_worker_and_compare(fixture, "after_new_sales");
}

/// For the `caea` fixture, whose circuit breaker is open. The worker would fetch a lost CAEA again, and hide the loss.
pub fn sale_during_outage_uses_stored_caea(fixture: &Fixture) {
    let issuer = &fixture.client.issuers[CUIT];
    let last = issuer.get_journal().get("unreported-3").unwrap().unwrap();
    let document = issuer.execute_call(&fixture.inputs.new_sales[0], None).unwrap();
    assert!(document.deliverable && document.pending, "{document:?}");
    assert_eq!(
        (document.series, document.number, document.authorization_code),
        (last.series, last.number.map(|number| number + 1), last.authorization_code)
    );
}

fn run_worker_and_compare(fixture: &Fixture, section: &str) {
    let Fixture { client, authorities, .. } = fixture;
    client.run_worker();
    let unmatched_vouchers = list_unmatched_vouchers(client, authorities);
    let actual = json!({"documents": summarize_documents(client), "unmatched_vouchers": unmatched_vouchers});
    fixture.assert_matches(section, &actual);
}
