//! Recovery from lost and malformed responses, and from vouchers of an external issuer.

use jiff::ToSpan;
use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;

fn format_history(fixture: &ArcaFixture, key: &str) -> String {
    let history = fixture.arca.journal().history(key).unwrap();
    history.iter().map(|step| format!("{}:{}", step.event, step.state)).collect::<Vec<_>>().join(" ")
}

#[test]
fn issue_with_lost_response_recovers_by_query() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.sandbox.set_last_number(TAX_ID, 1, 6, 41).unwrap();
    fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
    let document = fixture.issue_invoice("sale", 121);
    assert_eq!((document.number, fixture.issue_invoice("sale", 121)), (Some(42), document.clone()));
    let expected =
        "recorded:prepared sent:submitting unanswered:unknown queried:reconciling queried:authorized";
    assert_eq!((format_history(&fixture, "sale").as_str(), fixture.sandbox.calls(AUTHORIZE)), (expected, 1));
    let reply = fixture.arca.journal().history("sale").unwrap().pop().unwrap().reply.unwrap();
    assert!(reply.contains(&document.authorization_code.unwrap()));
    fixture.assert_vouchers_match();
}

#[test]
fn issue_with_malformed_response_recovers_without_rejection() {
    let fixture = ArcaFixture::new(Timing::default());
    let faults = [true, false].into_iter().flat_map(|processed| {
        [
            FaultKind::HtmlPage { status: 200, processed },
            FaultKind::HtmlPage { status: 503, processed },
            FaultKind::EmptyBody { processed },
            FaultKind::ErrorCode { code: 501, processed },
            FaultKind::ErrorCode { code: 502, processed },
            if processed { FaultKind::CutReply } else { FaultKind::DropRequest },
        ]
    });
    for (fault, number) in faults.zip(1..) {
        fixture.inject_fault(AUTHORIZE, fault.clone(), 1);
        let key = number.to_string();
        assert_eq!(fixture.issue_invoice(&key, 121).number, Some(number), "{fault:?}");
        assert!(
            format_history(&fixture, &key).contains("unanswered:unknown queried:reconciling"),
            "{fault:?}"
        );
    }
    assert_eq!(fixture.sandbox.error_count(10016), 0);
    fixture.assert_vouchers_match();
}

#[test]
fn issue_with_persistent_501_reports_finding_and_authorizes_once() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::ErrorCode { code: 501, processed: false }, 12);
    let pending_document = fixture.issue_invoice("sale", 121);
    assert_eq!(
        (pending_document.pending, pending_document.deliverable, list_codes(&pending_document.findings)),
        (true, false, vec!["501"])
    );
    assert_eq!(
        fixture.client.run_until_idle(None).unwrap(),
        Work { pending: 0, waiting_for_tomorrow: 0, next_due_in_ms: None, rejected: Vec::new() }
    );
    assert!(fixture.sandbox.calls(LAST_NUMBER) >= fixture.sandbox.calls(AUTHORIZE));
    assert!(fixture.get_document("sale").deliverable);
    fixture.assert_vouchers_match();
}

#[test]
fn issue_many_with_lost_response_recovers_each_voucher() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
    let identical_sales =
        (0..120).map(|number| ArcaSale { key: number.to_string(), invoice: build_invoice(121) });
    let numbers = fixture
        .arca
        .issue_many(identical_sales.collect(), None)
        .unwrap()
        .into_iter()
        .map(|outcome| outcome.document.unwrap().number);
    assert!(numbers.eq((1..=120).map(Some)));
    assert_eq!(fixture.sandbox.calls(AUTHORIZE), 1);
    fixture.assert_vouchers_match();
}

#[test]
fn issue_with_expired_ticket_logs_in_once_and_continues_series() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.sandbox.set_last_number(TAX_ID, 1, 6, 1500).unwrap();
    fixture.client.wsaa(fixture.build_issuer().login()).unwrap().ticket("wsfe", None).unwrap();
    fixture.sandbox.expire_tickets();
    assert_eq!((fixture.issue_invoice("a", 121).number, fixture.sandbox.logins()), (Some(1501), 2));
    fixture.sandbox.expire_tickets();
    assert_eq!((fixture.issue_invoice("b", 121).number, fixture.sandbox.logins()), (Some(1502), 3));
    assert_eq!(fixture.sandbox.error_count(10016), 0);
}

#[test]
fn issue_after_external_vouchers_reports_and_skips_them() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.issue_invoice("a", 121);
    for _ in 0..2 {
        fixture.sandbox.add_voucher(TAX_ID, 1, 6, "500.00", None).unwrap();
    }
    let document = fixture.issue_invoice("b", 121);
    assert_eq!((document.number, fixture.sandbox.error_count(10016)), (Some(4), 1));
    assert!(
        document
            .findings
            .iter()
            .any(|finding| finding.code == "foreign_vouchers" && finding.english.contains("2-3"))
    );
}

#[test]
fn replay_after_external_issuer_takes_number_uses_next_number() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.inject_fault(AUTHORIZE, FaultKind::DropRequest, 2);
    assert_eq!(fixture.issue_invoice("a", 121).number, Some(1));
    let external_voucher = fixture.sandbox.add_voucher(TAX_ID, 1, 6, "500.00", None).unwrap();
    let document = fixture.issue_invoice("a", 121);
    assert_eq!((document.number, document.deliverable), (Some(2), true));
    assert_ne!(document.authorization_code, Some(external_voucher.authorization_code));
}

#[test]
fn issue_dated_before_last_voucher_names_earliest_valid_day() {
    let fixture = ArcaFixture::new(Timing::default());
    let today = fixture.sandbox.add_voucher(TAX_ID, 1, 6, "500.00", None).unwrap().date;
    let backdated =
        ArcaInvoice { date: Some(today.parse::<Date>().unwrap() - 2.days()), ..build_invoice(121) };
    for key in ["asked", "remembered"] {
        let document = fixture.arca.issue(key, backdated.clone(), None).unwrap();
        assert_eq!((document.state, list_codes(&document.findings)), (State::Rejected, vec!["10016"]));
        assert!(document.findings[0].english.ends_with(&format!("the earliest valid day is {today}")));
    }
    assert_eq!(fixture.sandbox.calls(AUTHORIZE), 1);
}

#[test]
fn worker_with_unexplained_10016_stops_resending() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::Refuse { index: 0, code: 10016 }, 1_000);
    fixture.issue_invoice("sale", 121);
    fixture.client.start_worker().unwrap();
    wait_until("the last number is queried more than 10 times", || fixture.sandbox.calls(LAST_NUMBER) > 10);
    let document = fixture.get_document("sale");
    assert_eq!((document.pending, fixture.sandbox.calls(AUTHORIZE)), (true, 2));
    assert!(document.findings[0].english.contains("shows no later voucher"), "{document:?}");
}

#[test]
fn recovery_with_lagging_query_repeats_query() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
    fixture.inject_fault(QUERY_VOUCHER, FaultKind::Lag { behind: 1 }, 5);
    assert_eq!(list_codes(&fixture.issue_invoice("a", 121).findings), ["lagging"]);
    assert_eq!(fixture.arca.issue("b", build_invoice(121), Wait::up_to_ms(60_000)).unwrap().number, Some(2));
    assert_eq!((fixture.get_document("a").number, fixture.sandbox.calls(AUTHORIZE)), (Some(1), 2));
    fixture.assert_vouchers_match();
}

#[test]
fn dispatch_with_slow_response_renews_lease() {
    let timing = Timing { lease_ms: 1_500, ..Timing::default() };
    let fixture = ArcaFixture::new(timing.clone());
    let (_client, other) = fixture.open_replica(timing);
    fixture.inject_fault(AUTHORIZE, FaultKind::DelayReply { ms: 3_500 }, 1);
    std::thread::scope(|scope| {
        scope.spawn(|| fixture.issue_invoice("slow", 1));
        wait_until("the slow request arrives", || fixture.sandbox.calls(AUTHORIZE) == 1);
        assert_eq!(other.issue("next", build_invoice(2), None).unwrap().number, Some(2));
    });
    assert_eq!(format_history(&fixture, "slow"), "recorded:prepared sent:submitting answered:authorized");
}

#[test]
fn issue_with_authority_event_returns_warning() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::Event { code: 39, message: "Aviso".into() }, 1);
    let document = fixture.issue_invoice("sale", 121);
    assert!(
        document.deliverable
            && document
                .findings
                .iter()
                .any(|finding| (finding.code.as_str(), finding.severity) == ("39", Severity::Warning))
    );
}

#[test]
fn issue_many_with_fault_in_pipelined_batch_loses_no_sale_or_number() {
    let rejection = FaultKind::Refuse { index: 100, code: 10015 };
    for (kind, rejected_count) in [(FaultKind::DropRequest, 0), (FaultKind::DropReply, 0), (rejection, 1)] {
        let fixture = ArcaFixture::new(build_fast_timing());
        fixture.arca.issue_many(build_sales(0..1_000), Wait::up_to_ms(0)).unwrap();
        fixture
            .sandbox
            .script(talonario_sandbox::Fault { skip: 1, ..talonario_sandbox::Fault::once(AUTHORIZE, kind) })
            .unwrap();
        let outcomes = fixture.arca.issue_many(build_sales(0..1_000), Wait::up_to_ms(60_000)).unwrap();
        let numbers: Vec<_> =
            outcomes.iter().filter_map(|outcome| outcome.document.as_ref()?.number).collect();
        assert_eq!(numbers, Vec::from_iter(1..=1_000 - rejected_count));
        fixture.assert_vouchers_match();
    }
}
