//! The outbox: outages, the circuit breaker, the worker and change notifications.

use std::sync::{Arc, Mutex};

use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;

#[test]
fn issue_during_outage_queues_and_opens_circuit_breaker() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.issue_invoice("before", 1);
    fixture.sandbox.set_down(true);
    let count_calls = || fixture.sandbox.calls(AUTHORIZE) + fixture.sandbox.calls(LAST_NUMBER);
    let initial_call_count = count_calls();
    assert!((0..8).all(|sale| fixture.issue_invoice(&sale.to_string(), 2).pending));
    assert_eq!(count_calls() - initial_call_count, 5);

    // Another replica sees the open breaker too, and returns before its timeout.
    let document = fixture
        .open_replica(Timing::default())
        .1
        .issue("other", build_invoice(3), Wait::up_to_ms(100_000))
        .unwrap();
    assert!(list_codes(&document.findings).contains(&"breaker_open"), "{document:?}");
    let work = fixture.client.run_due(None).unwrap();
    assert_eq!((work.pending, count_calls() - initial_call_count), (9, 5));
    assert!(work.next_due_in_ms > Some(120_000));
}

#[test]
fn issue_during_slow_probe_returns_without_waiting() {
    let fixture =
        ArcaFixture::new(Timing { request_timeout_ms: 30_000, lease_ms: 10_000, ..build_fast_timing() });
    fixture.issue_invoice("before", 1);
    fixture.inject_fault(AUTHORIZE, FaultKind::DropRequest, 1);
    fixture.inject_fault(LAST_NUMBER, FaultKind::DropRequest, 4);
    fixture.inject_fault(LAST_NUMBER, FaultKind::DelayReply { ms: 3_000 }, 1);
    fixture.client.start_worker().unwrap();
    fixture.issue_invoice("a", 2);
    wait_until("the probe is sent", || fixture.sandbox.calls(LAST_NUMBER) == 6);
    assert!(fixture.issue_invoice("b", 3).pending);
    assert!(fixture.open_replica(Timing::default()).1.issue("c", build_invoice(4), None).unwrap().pending);
    wait_until("all are authorized", || fixture.get_document("c").deliverable);
}

#[test]
fn issue_with_unreachable_authority_stays_prepared() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.issue_invoice("before", 1);
    fixture.sandbox.stop();
    let document = fixture.issue_invoice("a", 2);
    assert_eq!(
        (document.state, document.number, list_codes(&document.findings)),
        (State::Prepared, None, vec!["unreachable"])
    );
}

#[test]
fn worker_after_outage_drains_outbox() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("before", 1);
    fixture.sandbox.set_down(true);
    fixture.client.start_worker().unwrap();
    assert!(
        fixture
            .arca
            .issue_many(build_sales(0..300), None)
            .unwrap()
            .into_iter()
            .all(|outcome| outcome.document.unwrap().pending)
    );
    wait_until("the breaker has probed", || fixture.sandbox.calls(LAST_NUMBER) > 8);
    fixture.sandbox.set_down(false);
    wait_until("all are authorized", || fixture.get_document("sale-299").deliverable);
    fixture.assert_vouchers_match();
}

#[test]
fn run_due_orders_by_deadline_and_alternates_tenants() {
    let simulation = talonario_tests::simulation::Simulation::new(0, "2027-01-20T15:00:00Z".parse().unwrap());
    let replica = simulation.start_replica(0, Options::default()).unwrap();
    let small_tenant = replica
        .client
        .arca(ArcaIssuer {
            tenant: Some("small".into()),
            ..build_issuer("http://127.0.0.1", CERTIFICATE.clone())
        })
        .unwrap();
    let build_dated_invoice = |point_of_sale, date: &str| ArcaInvoice {
        point_of_sale,
        date: date.parse().ok(),
        ..build_invoice(1)
    };
    let enqueue = |issuer: &Arca, key, sale| issuer.issue(key, sale, Wait::up_to_ms(0)).unwrap();
    enqueue(&replica.arca, "later", build_dated_invoice(1, "2027-01-18"));
    enqueue(&replica.arca, "urgent", build_dated_invoice(2, "2027-01-16"));
    enqueue(&small_tenant, "latest", build_dated_invoice(3, "2027-01-20"));
    assert_eq!(
        replica.client.run_due(None).unwrap(),
        Work { pending: 0, waiting_for_tomorrow: 0, next_due_in_ms: None, rejected: Vec::new() }
    );
    assert_eq!(
        simulation.authority.vouchers().iter().map(|voucher| voucher.point_of_sale).collect::<Vec<_>>(),
        [2, 3, 1]
    );
}

#[test]
fn issue_on_cancel_or_close_returns_and_keeps_document() {
    for closes in [false, true] {
        let fixture = ArcaFixture::new(Timing { lease_ms: 1_000, ..Timing::default() });
        fixture.inject_fault(AUTHORIZE, FaultKind::DelayReply { ms: 25_000 }, 1);
        let cancellation = Arc::new(Cancellation::new());
        let wait = Wait { timeout_ms: Some(100_000), cancellation: Some(cancellation.clone()) };
        let document = std::thread::scope(|scope| {
            let issuing = scope.spawn(|| fixture.arca.issue("a", build_invoice(1), Some(wait)));
            wait_until("the request arrives", || fixture.sandbox.calls(AUTHORIZE) == 1);
            if closes {
                fixture.client.close()
            } else {
                cancellation.cancel()
            }
            issuing.join().unwrap().unwrap()
        });
        assert_eq!(document.state, State::Submitting);
        assert_eq!(
            matches!(
                fixture.arca.issue("b", build_invoice(2), Wait::up_to_ms(0)),
                Err(Error::NotAllowed { .. })
            ),
            closes
        );
        assert_eq!(
            fixture.open_replica(build_fast_timing()).1.issue("a", build_invoice(1), None).unwrap().number,
            Some(1)
        );
    }
}

struct RecordingListener(Mutex<Vec<String>>);

impl Listener for RecordingListener {
    fn on_settled(&self, document: Document) {
        self.0.lock().unwrap().push(format!("{} {}", document.key, document.state));
        assert_ne!(document.key, "a", "intentional panic: it must not end the subscription");
    }
}

#[test]
fn subscribe_and_changes_report_documents_settled_by_any_process() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("before", 1);
    let (journal, listener) = (fixture.arca.journal(), Arc::new(RecordingListener(Mutex::default())));
    let subscription = journal.subscribe(listener.clone()).unwrap();
    fixture.inject_fault(AUTHORIZE, FaultKind::Refuse { index: 0, code: 10015 }, 1);
    let (_client, other) = fixture.open_replica(build_fast_timing());
    for key in ["a", "b"] {
        other.issue(key, build_invoice(2), None).unwrap();
    }
    wait_until("both notifications arrive", || listener.0.lock().unwrap().len() == 2);
    assert_eq!(*listener.0.lock().unwrap(), ["a rejected", "b authorized"]);
    subscription.cancel();
    wait_until("the listener is dropped", || Arc::strong_count(&listener) == 1);

    let read_page = |cursor| {
        let Changes { documents, cursor } = journal.changes(cursor, 2).unwrap();
        (documents.into_iter().map(|document| document.key).collect::<Vec<_>>().join(" "), cursor)
    };
    assert_eq!(
        [read_page(0), read_page(2), read_page(3)],
        [("before a".into(), 2), ("b".into(), 3), (String::new(), 3)]
    );
    fixture.arca.revise("a", build_invoice(3), None).unwrap();
    assert_eq!(read_page(3), ("a".into(), 4));
}
