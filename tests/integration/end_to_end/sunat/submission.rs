//! Submission of facturas and their notes: responses, unknown outcomes and resolutions.

use serde_json::json;
use talonario::State::{Authorized, Conflict, ManualReview, Prepared, Rejected};
use talonario::{Resolution, SunatIssuer, SunatKind};
use talonario_sandbox::FilingState;
use talonario_tests::fixtures::list_codes;
use talonario_tests::simulation::CallOutcome;
use talonario_tests::sunat_fixtures::{
    CHECK_VALIDITY, GET_CDR, SEND_BILL, SEND_SUMMARY, build_factura, build_invoice, build_issuer,
};

use super::{DAY_MS, LAG, LOOPBACK, SunatFixture, build_fault, build_rejection};

#[test]
fn submit_with_lost_response_fetches_cdr_before_resending() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_factura(10));
    fixture.script_calls([(SEND_BILL, CallOutcome::ReplyLost)]);
    assert_eq!(fixture.client.run_due(None).unwrap().pending, 0);
    assert_eq!((fixture.get_document("a").state, fixture.count_calls(SEND_BILL)), (Authorized, 1));
}

#[test]
fn resend_with_error_1033_fetches_cdr_and_keeps_number() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_factura(10));
    fixture.script_calls([(SEND_BILL, CallOutcome::ReplyLost), (GET_CDR, LAG), (GET_CDR, LAG)]);
    fixture.run_worker();
    fixture.assert_document("a", Authorized, &[]);
    assert_eq!(
        (fixture.get_document("a").number, fixture.simulation.authority.error_count(1033)),
        (Some(1), 1)
    );
    assert!(fixture.sunat.cdr("a", None).unwrap().is_some());
}

#[test]
fn submit_with_missing_cdr_uses_consulta_or_requires_review() {
    for (has_consulta, state, findings) in
        [(true, Authorized, &["no_cdr"][..]), (false, ManualReview, &["1033", "unconfirmed"])]
    {
        let fixture = SunatFixture::new(has_consulta);
        fixture.issue_invoice("a", build_factura(10));
        fixture.script_calls(
            [(SEND_BILL, CallOutcome::ReplyLost)].into_iter().chain(std::iter::repeat_n((GET_CDR, LAG), 100)),
        );
        let start = fixture.simulation.now();
        fixture.run_worker();
        fixture.assert_document("a", state, findings);
        assert_eq!(fixture.simulation.now().duration_since(start).as_hours() >= 1, !has_consulta);
    }
}

#[test]
fn first_submit_with_error_1033_reports_conflict_and_pauses_series() {
    let fixture = SunatFixture::new(false);
    fixture.add_external_filing(1, "F001", 1, "7.00");
    fixture.issue_invoice("a", build_factura(10));
    fixture.issue_invoice("b", build_factura(20));
    fixture.run_worker();
    fixture.assert_document("a", Conflict, &["1033", "number_used"]);
    fixture.assert_document("b", Prepared, &["series_paused"]);
    fixture.sunat.open_series("F001", SunatKind::Factura, 1).unwrap();
    assert_eq!(
        list_codes(fixture.sunat.issue("c", build_factura(30)).unwrap_err().findings()),
        ["series_paused"]
    );

    fixture.sunat.open_series("F001", SunatKind::Factura, 50).unwrap();
    fixture.sunat.resolve("a", Resolution::Withdraw, "operator", "another issuer used the number").unwrap();
    assert_eq!(fixture.sunat.revise("a", build_factura(10)).unwrap().number, Some(50));
    assert_eq!((fixture.run_worker().pending, fixture.list_filing_states().len()), (0, 3));
}

#[test]
fn recovery_with_cdr_for_other_buyer_reports_conflict() {
    let (fixture, other) = (SunatFixture::new(false), SunatFixture::new(false));
    other.issue_invoice(
        "theirs",
        build_invoice(json!({"buyer": {"id_type": "ruc", "id": "20000000001", "name": "Otro"}})),
    );
    other.run_worker();
    fixture.simulation.authority.add_filing(other.simulation.authority.filings().remove(0)).unwrap();
    fixture.issue_invoice("a", build_invoice(json!({})));
    fixture.script_calls([(SEND_BILL, CallOutcome::RequestLost)]);
    fixture.run_worker();
    fixture.assert_document("a", Conflict, &["number_used"]);
}

#[test]
fn revise_rejected_document_assigns_new_number_in_any_series() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_factura(10));
    fixture.issue_invoice("b", build_factura(20));
    fixture.script_calls([(SEND_BILL, build_rejection(2010)), (SEND_BILL, build_fault(2800))]);
    fixture.run_worker();
    fixture.assert_document("a", Rejected, &["2010"]);
    fixture.assert_document("b", Rejected, &["2800"]);
    assert!(!fixture.get_document("a").deliverable);

    let revised = fixture.sunat.revise("a", build_factura(11)).unwrap();
    assert_eq!(
        (revised.number, revised.deliverable, list_codes(&revised.findings)),
        (Some(3), true, vec!["copy_void"])
    );
    assert_eq!(fixture.sunat.revise("a", build_factura(11)), Ok(revised));
    assert_eq!(fixture.sunat.revise("b", build_invoice(json!({"series": "B001"}))).unwrap().number, Some(1));
    fixture.sunat.credit("note", "b", None).unwrap();
    assert_eq!(fixture.flush_and_run_worker().pending, 0);
    fixture.assert_document("a", Authorized, &["copy_void"]);
    fixture.assert_document("note", Authorized, &[]);
    assert!(fixture.sunat.xml("a", Some(1)).unwrap().contains(">F001-1<"));
    assert_ne!(fixture.sunat.cdr("a", Some(1)), fixture.sunat.cdr("a", None));
}

#[test]
fn resend_with_error_1032_reports_rejection() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_factura(10));
    fixture.script_calls([(SEND_BILL, CallOutcome::Delayed), (GET_CDR, LAG)]);
    fixture.client.run_due(None).unwrap();
    fixture.simulation.deliver_delayed_request(0);
    let filing = fixture.simulation.authority.filings().remove(0);
    fixture
        .simulation
        .authority
        .add_filing(talonario_sandbox::Filing { state: FilingState::Voided, ..filing })
        .unwrap();
    fixture.run_worker();
    fixture.assert_document("a", Rejected, &["1032"]);
}

#[test]
fn submit_with_repeated_faults_opens_breaker_although_queries_succeed() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_factura(10));
    let empty_response = CallOutcome::Faulty(talonario_sandbox::FaultKind::EmptyBody { processed: false });
    fixture.script_calls(
        [build_fault(200), build_fault(135), build_fault(109), build_fault(130), empty_response]
            .map(|outcome| (SEND_BILL, outcome)),
    );
    while fixture.count_calls(SEND_BILL) < 5 {
        fixture
            .simulation
            .advance_clock_ms(fixture.client.run_due(None).unwrap().next_due_in_ms.unwrap().min(1_000));
    }
    assert!(list_codes(&fixture.issue_invoice("b", build_factura(20)).findings).contains(&"breaker_open"));
    assert!(fixture.client.run_due(None).unwrap().next_due_in_ms > Some(170_000));
    assert_eq!((fixture.run_worker().pending, fixture.list_filing_states().len()), (0, 2));
}

#[test]
fn submit_without_sol_profile_does_not_block_other_issuers() {
    let fixture = SunatFixture::new(false);
    let other = fixture
        .client
        .sunat(SunatIssuer { tax_id: "20100066603".into(), ..build_issuer(LOOPBACK, false) })
        .unwrap();
    fixture.issue_invoice("a", build_factura(10));
    fixture.script_calls([(SEND_BILL, build_fault(111))]);
    fixture.client.run_due(None).unwrap();
    other.issue("b", build_factura(20)).unwrap();
    fixture.client.run_due(None).unwrap();
    fixture.assert_document("a", Prepared, &["0111"]);
    assert_eq!(other.journal().get("b").unwrap().unwrap().state, Authorized);
    assert_eq!(fixture.run_worker().pending, 0);
}

#[test]
fn worker_submits_earliest_deadline_first() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("today", build_factura(10));
    fixture.issue_invoice("older", build_invoice(json!({"date": "2027-01-02"})));
    fixture.run_worker();
    assert_eq!(fixture.sunat.journal().changes(0, 10).unwrap().documents[0].key, "older");
}

#[test]
fn resend_with_time_dependent_error_is_not_treated_as_rejection() {
    for code in [2010, 2011, 2108, 2327, 2328] {
        let fixture = SunatFixture::new(true);
        fixture.issue_invoice("a", build_factura(10));
        fixture.script_calls([
            (SEND_BILL, CallOutcome::ReplyLost),
            (GET_CDR, LAG),
            (CHECK_VALIDITY, LAG),
            (SEND_BILL, build_fault(code)),
        ]);
        fixture.run_worker();
        fixture.assert_document("a", Authorized, &[]);
    }
}

#[test]
fn credit_note_waits_for_original_and_is_rejected_with_it() {
    let fixture = SunatFixture::new(false);
    for key in ["a", "b"] {
        fixture.issue_invoice(key, build_factura(10));
        fixture.sunat.credit(&format!("{key}-note"), key, None).unwrap();
    }
    fixture.script_calls([
        (SEND_BILL, build_fault(109)),
        (SEND_BILL, CallOutcome::Answered),
        (SEND_BILL, build_rejection(2010)),
    ]);
    fixture.client.run_due(None).unwrap();
    fixture.assert_document("a-note", Prepared, &["held"]);
    fixture.run_worker();
    fixture.assert_document("a-note", Authorized, &[]);
    fixture.assert_document("b-note", Rejected, &["original_lost"]);
    assert_eq!(list_codes(fixture.sunat.credit("again", "a", None).unwrap_err().findings()), ["3286"]);
}

#[test]
fn void_factura_sends_notice_and_keeps_number() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_factura(10));
    fixture.issue_invoice("old", build_factura(10));
    fixture.run_worker();
    let voiding = fixture.sunat.void_document("a", "cashier", "Emitido por error").unwrap();
    assert_eq!((voiding.deliverable, voiding.pending), (false, true));
    assert_eq!(fixture.sunat.void_document("a", "cashier", "Emitido por error"), Ok(voiding));
    fixture.script_calls([(SEND_SUMMARY, CallOutcome::ReplyLost)]);
    fixture.run_worker();
    fixture.assert_document("a", Rejected, &["voided"]);
    assert_eq!(fixture.list_filing_states(), [FilingState::Voided, FilingState::Accepted]);
    assert_eq!(list_codes(fixture.sunat.revise("a", build_factura(11)).unwrap_err().findings()), ["voided"]);
    assert_eq!(fixture.get_document("a").number, Some(1));
    assert_eq!(fixture.issue_invoice("b", build_factura(10)).number, Some(3));
    fixture.simulation.advance_clock_ms(8 * DAY_MS);
    assert_eq!(
        list_codes(fixture.sunat.void_document("old", "cashier", "Tarde").unwrap_err().findings()),
        ["2957"]
    );
    assert_eq!(list_codes(fixture.sunat.void_document("b", "cashier", "").unwrap_err().findings()), ["2315"]);
}

#[test]
fn void_rejected_by_sunat_requires_review() {
    let fixture = SunatFixture::new(false);
    let qr = fixture.issue_invoice("a", build_factura(10)).qr;
    fixture.sunat.void_document("a", "cashier", "Emitido por error").unwrap();
    fixture.script_calls([(SEND_SUMMARY, build_rejection(2957))]);
    fixture.run_worker();
    fixture.assert_document("a", ManualReview, &["voiding", "2957"]);
    let resolved =
        fixture.sunat.resolve("a", Resolution::Keep, "operator", "a credit note will undo it").unwrap();
    assert_eq!((resolved.deliverable, resolved.qr), (true, qr));
}

#[test]
fn resolve_withdraw_on_accepted_document_keeps_number() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_factura(10));
    fixture.sunat.void_document("a", "cashier", "Emitido por error").unwrap();
    fixture.script_calls([(SEND_SUMMARY, build_rejection(2957))]);
    fixture.run_worker();
    fixture.sunat.resolve("a", Resolution::Withdraw, "operator", "SOL shows it as voided").unwrap();
    assert_eq!(list_codes(fixture.sunat.revise("a", build_factura(11)).unwrap_err().findings()), ["voided"]);
    fixture.assert_document("a", Rejected, &["withdrawn", "voided"]);
    assert_eq!(fixture.get_document("a").number, Some(1));

    fixture.issue_invoice("unsent", build_factura(10));
    fixture.sunat.void_document("unsent", "cashier", "Emitido por error").unwrap();
    fixture.sunat.resolve("unsent", Resolution::Withdraw, "operator", "SUNAT never had it").unwrap();
    assert_eq!(fixture.sunat.revise("unsent", build_factura(11)).unwrap().number, Some(3));
}

#[test]
fn withdraw_with_unsent_document_rejects_it_and_submits_nothing() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_factura(10));
    let withdrawn = fixture.sunat.withdraw("a", "operator", "duplicate sale").unwrap();
    assert!(!withdrawn.deliverable);
    assert_eq!((fixture.run_worker().pending, fixture.list_filing_states().len()), (0, 0));
    fixture.assert_document("a", Rejected, &["withdrawn"]);
    assert_eq!(fixture.sunat.revise("a", build_factura(10)).unwrap().number, Some(2));
}

#[test]
fn withdraw_with_document_that_sunat_may_hold_returns_wrong_state() {
    let fixture = SunatFixture::new(false);
    let assert_refused = |key| {
        let error = fixture.sunat.withdraw(key, "operator", "duplicate sale").unwrap_err();
        assert_eq!(list_codes(error.findings()), ["wrong_state"]);
    };
    fixture.issue_invoice("accepted", build_factura(10));
    fixture.run_worker();
    assert_refused("accepted");
    fixture.sunat.void_document("accepted", "cashier", "Emitido por error").unwrap();
    assert_eq!(fixture.get_document("accepted").state, Prepared);
    assert_refused("accepted");
    fixture.run_worker();

    fixture.issue_invoice("unconfirmed", build_factura(20));
    fixture.script_calls([(SEND_BILL, CallOutcome::RequestLost), (SEND_BILL, build_fault(2108))]);
    fixture.run_worker();
    fixture.assert_document("unconfirmed", ManualReview, &["2108", "unconfirmed"]);
    let retried = fixture.sunat.resolve("unconfirmed", Resolution::Retry, "operator", "not in SOL").unwrap();
    assert_eq!(retried.state, Prepared);
    assert_refused("unconfirmed");
}

#[test]
fn submit_with_ose_url_sends_documents_and_queries_there() {
    let ose_url = Some("https://ose.example/ws/billService?wsdl".to_owned());
    let fixture = SunatFixture::with_issuer(SunatIssuer { ose_url, ..build_issuer(LOOPBACK, false) });
    fixture.issue_invoice("a", build_factura(10));
    fixture.script_calls([(SEND_BILL, CallOutcome::ReplyLost)]);
    fixture.run_worker();
    assert_eq!(
        (fixture.get_document("a").state, fixture.count_calls(SEND_BILL), fixture.count_calls(GET_CDR)),
        (Authorized, 1, 1)
    );
}
