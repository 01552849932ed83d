//! Scripted interleavings that simpler recovery algorithms get wrong.
//!
//! `[A1 B2]` is a request with sale A as number 1 and sale B as number 2.

use std::sync::{Arc, Mutex};

use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;
use talonario_tests::simulation::ScriptStep::{Call, DeliverDelayed};
use talonario_tests::simulation::{Acknowledgements, CallOutcome, Replica, ScriptStep, Simulation};

const A: i64 = 101;
const B: i64 = 102;
const C: i64 = 103;
const HOUR_MS: i64 = 3_600_000;

const REJECTED: ScriptStep =
    Call(AUTHORIZE, CallOutcome::Faulty(FaultKind::Refuse { index: 0, code: 10015 }));
const DELAYED: ScriptStep = Call(AUTHORIZE, CallOutcome::Delayed);
const LOST: ScriptStep = Call(AUTHORIZE, CallOutcome::RequestLost);
const STALE_LAST_NUMBER: ScriptStep = Call(LAST_NUMBER, CallOutcome::Faulty(FaultKind::Lag { behind: 9 }));
/// Makes the worker back off, so that the test can act between steps.
const BACK_OFF: ScriptStep = Call(LAST_NUMBER, CallOutcome::Unreachable);

struct InterleavingFixture {
    simulation: Arc<Simulation>,
    replica: Replica,
}

impl InterleavingFixture {
    fn new(sales: &[(&str, i64)]) -> Self {
        let simulation = Simulation::new(0, "2027-01-04T01:30:00Z".parse().unwrap());
        let fixture = Self { replica: simulation.start_replica(0, Options::default()).unwrap(), simulation };
        sales.iter().for_each(|(key, amount)| fixture.enqueue(key, build_invoice(*amount)));
        fixture
    }

    fn enqueue(&self, key: &str, invoice: ArcaInvoice) {
        self.replica.arca.issue(key, invoice, Wait::up_to_ms(0)).unwrap();
    }

    /// Runs the worker until it has consumed `script` and is idle.
    fn run_script(&self, script: &[ScriptStep]) {
        self.simulation.lock_state().script = script.to_vec().into();
        for _ in 0..10 {
            self.simulation.advance_clock_ms(400_000);
            self.replica.client.run_due(None).unwrap();
            if self.simulation.lock_state().script.is_empty() {
                return;
            }
        }
        panic!(
            "{:?} was never reached after {}",
            self.simulation.lock_state().script.front().cloned(),
            self.format_requests()
        );
    }

    fn format_requests(&self) -> String {
        let format_voucher = |(number, total): &(i64, String)| {
            format!("{}{number}", char::from(b'A' + total[..3].parse::<u8>().unwrap() - A as u8))
        };
        let authorization_requests = self.simulation.lock_state().authorization_requests.clone();
        authorization_requests
            .iter()
            .map(|request| format!("[{}]", request.iter().map(format_voucher).collect::<Vec<_>>().join(" ")))
            .collect()
    }

    fn get_document(&self, key: &str) -> Document {
        self.replica.arca.journal().get(key).unwrap().unwrap()
    }

    /// Runs the worker to completion, then asserts the requests sent and the numbers in key order.
    fn assert_final_state(&self, expected_requests: &str, expected_numbers: &[Option<i64>]) {
        (0..3).for_each(|_| self.run_script(&[]));
        let documents = list_all_documents(&self.replica.arca.journal());
        assert_vouchers_match(&documents, &self.simulation.authority.vouchers());
        let mut by_key: Vec<_> = documents.iter().map(|document| (&document.key, document.number)).collect();
        by_key.sort();
        assert_eq!(
            (
                self.format_requests().as_str(),
                &by_key.into_iter().map(|(_, number)| number).collect::<Vec<_>>()[..]
            ),
            (expected_requests, expected_numbers)
        );
        assert!(
            documents.iter().all(|document| matches!(document.state, State::Authorized | State::Rejected)),
            "{documents:#?}"
        );
    }
}

#[test]
fn recovery_with_delayed_request_and_lagging_queries_adopts_voucher() {
    let fixture = InterleavingFixture::new(&[("a", A)]);
    let lagging_query = Call(QUERY_VOUCHER, CallOutcome::Faulty(FaultKind::Lag { behind: 1 }));
    fixture.run_script(&[
        DELAYED,
        Call(LAST_NUMBER, CallOutcome::Answered),
        DeliverDelayed,
        Call(AUTHORIZE, CallOutcome::Answered),
        STALE_LAST_NUMBER,
        lagging_query.clone(),
        lagging_query,
    ]);
    fixture.assert_final_state("[A1][A1]", &[Some(1)]);
}

#[test]
fn recovery_with_delivery_after_rejected_resend_adopts_voucher() {
    let fixture = InterleavingFixture::new(&[("a", A)]);
    fixture.run_script(&[DELAYED, REJECTED]);
    assert_eq!(
        (fixture.get_document("a").state, list_codes(&fixture.get_document("a").findings)),
        (State::ManualReview, vec!["10015", "send_open"])
    );
    fixture.simulation.deliver_delayed_request(0);
    fixture.assert_final_state("[A1][A1]", &[Some(1)]);
}

#[test]
fn withdraw_with_unanswered_request_stays_in_manual_review() {
    let fixture = InterleavingFixture::new(&[("a", A)]);
    fixture.run_script(&[DELAYED, REJECTED]);
    let withdrawn = fixture.replica.arca.resolve("a", Resolution::Withdraw, "operator", "left").unwrap();
    assert_eq!(
        (withdrawn.state, list_codes(&withdrawn.findings)),
        (State::ManualReview, vec!["withdrawn", "send_open"])
    );
    fixture.enqueue("b", build_invoice(B));
    fixture.assert_final_state("[A1][A1][B1]", &[None, Some(1)]);
    assert_eq!(list_codes(&fixture.get_document("a").findings), ["withdrawn"]);
}

#[test]
fn recovery_with_delivery_after_revision_cancels_revision() {
    let fixture = InterleavingFixture::new(&[("a", A)]);
    fixture.run_script(&[DELAYED, REJECTED]);
    let moved = fixture.replica.arca.revise("a", ArcaInvoice { point_of_sale: 2, ..build_invoice(C) }, None);
    assert_eq!(list_codes(moved.unwrap_err().findings()), ["send_open"]);
    assert_eq!(fixture.replica.arca.revise("a", build_invoice(C), Wait::up_to_ms(0)).unwrap().revision, 2);
    fixture.run_script(&[Call(LAST_NUMBER, CallOutcome::Answered), DeliverDelayed]);
    fixture.assert_final_state("[A1][A1][C1]", &[Some(1)]);
    let document = fixture.get_document("a");
    assert_eq!((document.revision, document.total), (1, A.into()));
    assert!(list_codes(&document.findings).contains(&"revision_cancelled"));
}

#[test]
fn resend_after_first_item_is_rejected_renumbers_without_duplicate() {
    let fixture = InterleavingFixture::new(&[("a", A), ("b", B)]);
    fixture.run_script(&[LOST, REJECTED, DELAYED, Call(AUTHORIZE, CallOutcome::Answered), DeliverDelayed]);
    fixture.assert_final_state("[A1 B2][A1 B2][B1][B1]", &[None, Some(1)]);
    assert_eq!(list_codes(&fixture.get_document("a").findings), ["10015"]);
}

#[test]
fn recovery_adopting_later_voucher_does_not_skip_earlier_one() {
    let fixture = InterleavingFixture::new(&[("a", A), ("c", C)]);
    fixture.run_script(&[DELAYED, REJECTED, BACK_OFF]);
    fixture.enqueue("b", ArcaInvoice { number: Some(1), ..build_invoice(B) });
    fixture.run_script(&[Call(LAST_NUMBER, CallOutcome::Answered), DeliverDelayed, LOST]);
    fixture.assert_final_state("[A1 C2][A1 C2][B1 C2]", &[Some(1), None, Some(2)]);
}

#[test]
fn recovery_with_identical_sales_orphans_no_voucher() {
    let fixture = InterleavingFixture::new(&[("a", A), ("b", A)]);
    fixture.run_script(&[DELAYED, REJECTED, Call(LAST_NUMBER, CallOutcome::Answered), DeliverDelayed, LOST]);
    fixture.assert_final_state("[A1 A2][A1 A2][A1]", &[Some(2), Some(1)]);
}

#[test]
fn recovery_with_identical_sales_prefers_explicit_number() {
    let fixture = InterleavingFixture::new(&[("b", A)]);
    fixture.enqueue("a", ArcaInvoice { number: Some(1), ..build_invoice(A) });
    fixture.run_script(&[DELAYED, REJECTED, Call(LAST_NUMBER, CallOutcome::Answered), DeliverDelayed, LOST]);
    fixture.assert_final_state("[A1 A2][A1 A2][A1]", &[Some(1), Some(2)]);
}

#[test]
fn recovery_after_revision_assigns_original_voucher_to_identical_sale() {
    let fixture = InterleavingFixture::new(&[]);
    fixture.enqueue("a", ArcaInvoice { date: "2027-01-03".parse().ok(), ..build_invoice(A) });
    fixture.run_script(&[LOST, REJECTED]);
    fixture.enqueue("b", build_invoice(A));
    fixture.replica.arca.revise("a", build_invoice(C), Wait::up_to_ms(0)).unwrap();
    fixture.run_script(&[Call(AUTHORIZE, CallOutcome::ReplyLost)]);
    fixture.assert_final_state("[A1][A1][A1 C2]", &[Some(2), Some(1)]);
}

#[test]
fn recovery_with_unassignable_second_voucher_reports_conflict() {
    let fixture = InterleavingFixture::new(&[("a", A), ("b", B)]);
    fixture.run_script(&[DELAYED, REJECTED, REJECTED]);
    fixture.replica.arca.revise("b", build_invoice(A), Wait::up_to_ms(0)).unwrap();
    fixture.run_script(&[
        Call(LAST_NUMBER, CallOutcome::Answered),
        DeliverDelayed,
        LOST,
        Call(QUERY_VOUCHER, CallOutcome::Answered),
        Call(QUERY_VOUCHER, CallOutcome::Unreachable),
    ]);
    fixture.run_script(&[]);
    let conflict = fixture.get_document("b");
    assert_eq!((conflict.state, conflict.deliverable, conflict.number), (State::Conflict, false, Some(1)));
    assert!(
        conflict
            .findings
            .iter()
            .any(|finding| finding.code == "duplicate" && finding.english.starts_with("voucher 2 "))
    );
    assert!(fixture.replica.arca.resolve("b", Resolution::Retry, "operator", "operator error").is_err());
    assert!(
        fixture
            .replica
            .arca
            .resolve("b", Resolution::Keep, "operator", "2 was credited")
            .unwrap()
            .deliverable
    );
}

#[test]
fn dispatch_paused_past_lease_stores_late_response() {
    let fixture = InterleavingFixture::new(&[("a", A)]);
    let (simulation, other) = (
        Arc::downgrade(&fixture.simulation),
        fixture.simulation.start_replica(0, Options::default()).unwrap(),
    );
    fixture.simulation.lock_state().on_pause = Some(Arc::new(move || {
        simulation.upgrade().unwrap().advance_clock_ms(15_000);
        other.client.run_due(None).unwrap();
    }));
    fixture.run_script(&[Call(AUTHORIZE, CallOutcome::PausedAfter), BACK_OFF]);
    let history = fixture.replica.arca.journal().history("a").unwrap();
    let events: Vec<_> = history.iter().map(|step| step.event.as_str()).collect();
    assert_eq!(events, ["recorded", "sent", "unanswered", "queried", "answered"]);
    fixture.assert_final_state("[A1]", &[Some(1)]);
}

#[test]
fn issue_paused_during_revision_returns_snapshot_valid_only_for_overlapping_call() {
    let fixture = InterleavingFixture::new(&[("a", A), ("b", B)]);
    let acknowledgements = Arc::new(Mutex::new(Acknowledgements::default()));
    let (simulation, other) = (
        Arc::downgrade(&fixture.simulation),
        fixture.simulation.start_replica(0, Options::default()).unwrap(),
    );
    let shared = acknowledgements.clone();
    fixture.simulation.lock_state().on_pause = Some(Arc::new(move || {
        simulation.upgrade().unwrap().advance_clock_ms(HOUR_MS);
        let mut acknowledgements = shared.lock().unwrap();
        let started_at = acknowledgements.now();
        acknowledgements.mark_revised("a");
        let revised = other.arca.revise("a", build_invoice(C), None).unwrap();
        assert_eq!((revised.state, revised.revision), (State::Authorized, 2));
        acknowledgements.record_result(started_at, revised).unwrap();
    }));

    // The call commits the rejection of A, and is then paused while it resends B.
    fixture.simulation.lock_state().script = [REJECTED, Call(AUTHORIZE, CallOutcome::PausedAfter)].into();
    let started_at = acknowledgements.lock().unwrap().now();
    let snapshot = fixture.replica.arca.issue("a", build_invoice(A), None).unwrap();
    assert_eq!((snapshot.state, snapshot.revision), (State::Rejected, 1));
    let mut acknowledgements = acknowledgements.lock().unwrap();
    acknowledgements.record_result(started_at, snapshot.clone()).unwrap();

    // A call that starts now must observe the revision, and the check must reject the old snapshot.
    let started_at = acknowledgements.now();
    let error = acknowledgements.record_result(started_at, snapshot).unwrap_err();
    assert!(error.starts_with("a deliverable voucher changed"), "{error}");
    let replayed = fixture.replica.arca.issue("a", build_invoice(A), None).unwrap();
    assert_eq!((replayed.state, replayed.revision), (State::Authorized, 2));
    acknowledgements.record_result(started_at, replayed).unwrap();
    fixture.assert_final_state("[A1 B2][B1][C2]", &[Some(2), Some(1)]);
    acknowledgements.check_stored(&list_all_documents(&fixture.replica.arca.journal())).unwrap();
}

#[test]
fn resend_after_midnight_keeps_original_argentine_date() {
    let fixture = InterleavingFixture::new(&[("a", A)]);
    fixture.run_script(&[LOST, BACK_OFF]);
    fixture.simulation.advance_clock_ms(2 * HOUR_MS);
    fixture.enqueue("b", build_invoice(B));
    fixture.assert_final_state("[A1][A1][B2]", &[Some(1), Some(2)]);
    assert_eq!(
        ["a", "b"].map(|key| fixture.get_document(key).date.unwrap().to_string()),
        ["2027-01-03", "2027-01-04"]
    );
}

#[test]
fn replay_after_date_window_expires_returns_stored_document() {
    let fixture = InterleavingFixture::new(&[]);
    let dated = ArcaInvoice { date: "2027-01-03".parse().ok(), ..build_invoice(A) };
    let first = fixture.replica.arca.issue("a", dated.clone(), None).unwrap();
    fixture.simulation.advance_clock_ms(200 * HOUR_MS);
    assert_eq!(fixture.replica.arca.issue("a", dated.clone(), None).unwrap(), first);
    assert_eq!(list_codes(fixture.replica.arca.issue("b", dated, None).unwrap_err().findings()), ["10016"]);
}

#[test]
fn recovery_with_expired_date_queries_then_requires_review() {
    let fixture = InterleavingFixture::new(&[("a", A)]);
    fixture.run_script(&[LOST, BACK_OFF]);
    fixture.simulation.advance_clock_ms(200 * HOUR_MS);
    fixture.run_script(&[Call(LAST_NUMBER, CallOutcome::Answered)]);
    assert_eq!(
        (fixture.get_document("a").state, list_codes(&fixture.get_document("a").findings)),
        (State::ManualReview, vec!["expired_in_doubt"])
    );
    fixture.replica.arca.resolve("a", Resolution::Retry, "operator", "not in the portal").unwrap();
    fixture.assert_final_state("[A1][A1]", &[Some(1)]);
}

#[test]
fn recovery_with_hidden_voucher_requires_review_after_an_hour_and_unblocks_series() {
    let fixture = InterleavingFixture::new(&[("a", A)]);
    fixture.simulation.lock_state().hidden_number = Some(1);
    fixture.run_script(&[Call(AUTHORIZE, CallOutcome::ReplyLost)]);
    fixture.enqueue("b", build_invoice(B));
    (0..8).for_each(|_| fixture.run_script(&[]));
    assert!(fixture.get_document("a").pending && fixture.get_document("b").pending);
    (0..2).for_each(|_| fixture.run_script(&[]));
    assert_eq!(
        (fixture.get_document("a").state, fixture.get_document("b").number),
        (State::ManualReview, Some(2))
    );
    assert!(fixture.replica.arca.revise("a", build_invoice(A), None).is_err());

    let portal_voucher = fixture.simulation.authority.vouchers().remove(0);
    let (date, authorization_code) =
        (portal_voucher.date.parse().unwrap(), portal_voucher.authorization_code);
    let build_declaration = |number| Resolution::Declare {
        number,
        date,
        authorization_code: authorization_code.clone(),
        authorization_expires: date,
    };
    let resolve = |number| {
        fixture.replica.arca.resolve("a", build_declaration(number), "operator", "read in the portal")
    };
    assert_eq!(
        [2, 3].map(|number| resolve(number).unwrap_err().findings()[0].code.clone()),
        ["number_taken", "number_unchecked"]
    );
    assert!(resolve(1).unwrap().deliverable);
    fixture.assert_final_state("[A1][B2]", &[Some(1), Some(2)]);
}

#[test]
fn issue_after_future_dated_voucher_waits_for_that_date() {
    let fixture = InterleavingFixture::new(&[]);
    fixture
        .simulation
        .authority
        .add_voucher(fixture.simulation.now(), TAX_ID, 1, 6, "7.00", Some("2027-01-05"))
        .unwrap();
    let pending_document = fixture.replica.arca.issue("a", build_invoice(A), None).unwrap();
    assert!(
        pending_document.pending
            && pending_document.findings[0].english.contains("the earliest valid day is 2027-01-05"),
        "{pending_document:?}"
    );
    assert_eq!(fixture.replica.client.run_until_idle(None).unwrap().pending, 1);
    fixture.simulation.advance_clock_ms(26 * HOUR_MS);
    fixture.run_script(&[]);
    assert_eq!(
        (fixture.get_document("a").date, fixture.format_requests().as_str()),
        ("2027-01-05".parse().ok(), "[A2][A2]")
    );
}
