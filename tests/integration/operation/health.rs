//! Health reports and Prometheus metrics.

use talonario::HealthLevel as Level;
use talonario_sandbox::FaultKind;

use crate::*;

#[track_caller]
fn assert_health(health: Result<Health>, level: Level, findings: &[&str]) -> Health {
    let health = health.unwrap();
    assert_eq!((health.level, list_codes(&health.findings)), (level, findings.to_vec()));
    health
}

#[test]
fn health_with_stalled_worker_reports_age_deadline_and_count() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let (clock, client) = OffsetClock::open(&fixture);
    let sunat = client.sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), true)).unwrap();
    sunat.issue("first", sunat_fixtures::build_boleta(10)).unwrap();
    let fresh = assert_health(sunat.health(), Level::Ok, &[]);
    assert!(fresh.pending == 1 && (7 * DAY_MS..=8 * DAY_MS).contains(&fresh.next_deadline_in_ms.unwrap()));

    clock.advance_ms(&fixture, 2 * DAY_MS);
    sunat.issue("second", sunat_fixtures::build_boleta(20)).unwrap();
    assert_health(sunat.health(), Level::Warning, &["worker_stalled"]);
    clock.advance_ms(&fixture, 4 * DAY_MS);
    assert_health(sunat.health(), Level::Warning, &["deadline_near", "worker_stalled"]);
    clock.advance_ms(&fixture, 2 * DAY_MS);
    let overdue_health =
        assert_health(sunat.health(), Level::Critical, &["overdue", "deadline_near", "worker_stalled"]);
    assert_eq!(
        (overdue_health.pending, overdue_health.overdue, overdue_health.oldest_pending_ms.unwrap() / HOUR_MS),
        (2, 1, 8 * 24)
    );
    assert_eq!(overdue_health.next_deadline_in_ms.unwrap() / DAY_MS, 1);

    client.run_until_idle(None).unwrap();
    let healthy = assert_health(sunat.health(), Level::Ok, &[]);
    assert_eq!((healthy.pending, healthy.oldest_pending_ms, healthy.next_deadline_in_ms), (0, None, None));
}

#[test]
fn health_with_expiring_certificate_escalates_and_recovers_on_renewal() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let (clock, client) = OffsetClock::open(&fixture);
    let arca = client.arca(build_issuer(&fixture.sandbox.url(), build_certificate("caja", 20))).unwrap();
    assert!(arca.issue("a", build_invoice(1), None).unwrap().deliverable);
    assert!(
        assert_health(arca.health(), Level::Warning, &["certificate_expiring"]).findings[0]
            .english
            .contains("20 days")
    );

    clock.advance_ms(&fixture, 21 * DAY_MS);
    assert_eq!(arca.issue("b", build_invoice(2), None).unwrap().state, State::Prepared);
    assert_health(arca.health(), Level::Critical, &["certificate_expired"]);
    let renewed = client.arca(fixture.build_issuer()).unwrap();
    assert_eq!(client.run_until_idle(None).unwrap().pending, 0);
    assert_health(renewed.health(), Level::Ok, &[]);
    fixture.assert_vouchers_match();
}

#[test]
fn health_during_outage_warns_although_server_status_is_ok() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::ErrorCode { code: 501, processed: false }, 1_000);
    fixture.inject_fault(LAST_NUMBER, FaultKind::ErrorCode { code: 501, processed: false }, 1_000);
    fixture.issue_invoice("a", 1);
    fixture.client.start_worker().unwrap();
    wait_until("the breaker trips", || {
        fixture.arca.health().unwrap().breakers.iter().any(|breaker| breaker.tripped)
    });
    let health = fixture.arca.health().unwrap();
    assert!(
        health.level == Level::Warning && list_codes(&health.findings).starts_with(&["outage", "501"]),
        "{health:#?}"
    );
    assert!(fixture.arca.queries(None).unwrap().servers().unwrap().application);
    fixture.sandbox.clear_faults();
    wait_until("the health level is ok", || {
        fixture.arca.health().is_ok_and(|health| (health.level, health.pending) == (Level::Ok, 0))
    });
}

#[test]
fn health_after_lost_login_reports_blocked_ticket_for_that_certificate() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let strict = Options { lost_login: Some(LostLogin::Strict), ..Options::default() };
    let client = Talonario::open(&fixture.get_database_url(), &build_keyring(), Some(strict)).unwrap();
    let arca = client.arca(fixture.build_issuer()).unwrap();
    fixture.inject_fault(LOGIN, FaultKind::DropReply, 1);
    assert!(arca.wsaa().ticket("wsfe", None).is_err());
    assert_eq!(
        assert_health(arca.health(), Level::Critical, &["ticket_blocked"]).blocked_tickets[0].service,
        "wsfe"
    );
    assert_health(
        client.arca(build_issuer(&fixture.sandbox.url(), build_certificate("caja", 99))).unwrap().health(),
        Level::Ok,
        &[],
    );
    arca.wsaa().reset_ticket("wsfe", "operator", "it was lost").unwrap();
    assert_health(arca.health(), Level::Ok, &[]);
}

#[test]
fn health_without_caea_reports_cause() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let arca = fixture.client.arca(with_contingency(ArcaService::Wsfe, fixture.build_issuer())).unwrap();
    assert_health(arca.health(), Level::Warning, &["caea_missing"]);
    fixture.sandbox.add_point_of_sale(TAX_ID, 1, "wsfe", false).unwrap();
    fixture.client.run_until_idle(None).unwrap();
    assert_health(arca.health(), Level::Warning, &["15003", "caea_missing"]);
    fixture.sandbox.add_point_of_sale(TAX_ID, CONTINGENCY_POINT_OF_SALE, "wsfe", true).unwrap();
    wait_until("the CAEA is fetched", || {
        fixture.client.run_due(None).is_ok() && arca.health().unwrap().level == Level::Ok
    });

    fixture.sandbox.set_down(true);
    assert!(arca.issue("a", build_invoice(1), None).unwrap().deliverable);
    let health = arca.health().unwrap();
    assert!(health.pending == 1 && health.next_deadline_in_ms > Some(7 * DAY_MS), "{health:#?}");
}

#[test]
fn health_with_sunat_profile_error_warns_only_for_that_issuer() {
    let fixture = ArcaFixture::new(Timing { lease_ms: 5_000, ..Timing::default() });
    let other_issuer = SunatIssuer {
        tax_id: "20100066603".to_owned(),
        ..sunat_fixtures::build_issuer(&fixture.sandbox.url(), false)
    };
    let (unauthorized, other) = (open_sunat(&fixture), fixture.client.sunat(other_issuer).unwrap());
    fixture.inject_fault(sunat_fixtures::SEND_BILL, FaultKind::ErrorCode { code: 111, processed: false }, 1);
    unauthorized.issue("a", sunat_fixtures::build_factura(10)).unwrap();
    fixture.client.run_due(None).unwrap();
    other.issue("a", sunat_fixtures::build_boleta(10)).unwrap();
    assert_eq!(assert_health(unauthorized.health(), Level::Warning, &["0111"]).pending, 1);
    fixture.inject_fault(
        sunat_fixtures::SEND_BILL,
        FaultKind::ErrorCode { code: 111, processed: false },
        1_000,
    );
    other.flush(Wait::up_to_ms(0)).unwrap();
    wait_until("the other issuer's queue is empty", || {
        fixture.client.run_due(None).is_ok() && other.health().unwrap().pending == 0
    });
    assert!(
        unauthorized
            .journal()
            .get("a")
            .unwrap()
            .is_some_and(|document| document.pending && document.deliverable)
    );
}

#[test]
fn health_with_conflict_and_paused_series_is_critical() {
    let (fixture, restored) = (ArcaFixture::new(build_fast_timing()), ArcaFixture::new(build_fast_timing()));
    let issuers = [
        open_sunat(&fixture),
        restored.client.sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), true)).unwrap(),
    ];
    for (sunat, amount) in issuers.iter().zip([10, 20]) {
        sunat.issue("a", sunat_fixtures::build_factura(amount)).unwrap();
        sunat.flush(None).unwrap();
    }
    assert_health(issuers[1].health(), Level::Critical, &["conflict", "series_paused"]);
}

#[test]
fn prometheus_text_declares_each_metric_once_and_escapes_labels() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let special_tenant = fixture
        .client
        .arca(ArcaIssuer { tenant: Some(r#"a"b\"#.to_owned()), ..fixture.build_issuer() })
        .unwrap();
    special_tenant.issue("a", build_invoice(1), Wait::up_to_ms(0)).unwrap();
    let text =
        prometheus_text(vec![special_tenant.health().unwrap(), open_sunat(&fixture).health().unwrap()]);
    let labels = r#"tenant="a\"b\\",issuer="20111111112",environment="sandbox""#;
    assert!(text.contains(&format!("\ntalonario_documents{{{labels},state=\"prepared\"}} 1\n")), "{text}");
    let count_lines = |start: &str| text.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!(
        ["# TYPE talonario_health gauge", "talonario_health{", "talonario_oldest_pending_seconds{"]
            .map(count_lines),
        [1, 2, 1]
    );
}
