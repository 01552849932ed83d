//! The shared ticket store, which needs no journal.

use talonario::*;
use talonario_sandbox::{FaultKind, test_identity};
use talonario_tests::fixtures::*;
use talonario_tests::simulation::ScriptStep::Call;
use talonario_tests::simulation::{CallOutcome, Simulation};

const MINUTE_MS: i64 = 60_000;

fn open_wsaa(fixture: &ArcaFixture, keyring: &Keyring) -> (Talonario, Wsaa) {
    let client =
        Talonario::open(&fixture.get_database_url(), keyring, build_options(build_fast_timing())).unwrap();
    let wsaa = client.wsaa(fixture.build_issuer().login()).unwrap();
    (client, wsaa)
}

fn fetch_token(wsaa: &Wsaa) -> String {
    wsaa.ticket("wsfe", None).unwrap().token()
}

fn list_error_codes(wsaa: &Wsaa) -> Vec<String> {
    wsaa.ticket("wsfe", None).unwrap_err().findings().iter().map(|finding| finding.code.clone()).collect()
}

/// A ticket provider on the simulated clock and transport.
fn open_simulated_wsaa(
    simulation: &std::sync::Arc<Simulation>,
    lost_login: LostLogin,
    skew_ms: i64,
) -> (Talonario, Wsaa) {
    let client = simulation
        .start_replica(skew_ms, Options { lost_login: Some(lost_login), ..Options::default() })
        .unwrap()
        .client;
    let wsaa = client.wsaa(build_issuer("http://127.0.0.1", CERTIFICATE.clone()).login()).unwrap();
    (client, wsaa)
}

fn create_simulation() -> std::sync::Arc<Simulation> {
    Simulation::new(0, "2027-01-04T12:00:00Z".parse().unwrap())
}

#[test]
fn ticket_from_concurrent_and_reopened_clients_logs_in_once() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(LOGIN, FaultKind::DelayReply { ms: 300 }, 1);
    let fetch_from_new_client = || fetch_token(&open_wsaa(&fixture, &build_keyring()).1);
    let tokens = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(fetch_from_new_client)).map(|thread| thread.join().unwrap())
    });
    assert_eq!((tokens, fixture.sandbox.calls(LOGIN)), ([(); 3].map(|()| fetch_from_new_client()), 1));
}

#[test]
fn ticket_without_invoicing_module_succeeds() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let file = fixture.directory.path().join("tickets.db");
    let options = Options { invoicing_services: Some(Vec::new()), ..Options::default() };
    let client =
        Talonario::open(&format!("sqlite:{}", file.display()), &build_keyring(), Some(options)).unwrap();
    assert!(!fetch_token(&client.wsaa(fixture.build_issuer().login()).unwrap()).is_empty());
    assert!(matches!(client.arca(fixture.build_issuer()), Err(Error::NotAllowed { .. })));
    assert!(rusqlite::Connection::open(file).unwrap().prepare("SELECT 1 FROM talonario_documents").is_err());
}

#[test]
fn ticket_per_service_endpoint_and_certificate_is_distinct() {
    let (fixture, other_fixture) =
        (ArcaFixture::new(build_fast_timing()), ArcaFixture::new(build_fast_timing()));
    let login = fixture.build_issuer().login();
    let other_certificate =
        ArcaLogin { certificate: load_certificate(&test_identity(TAX_ID).unwrap()), ..login.clone() };
    let other_environment =
        ArcaLogin { environment: Environment::Homologation, ..other_fixture.build_issuer().login() };
    let cases =
        [(&login, "wsfe"), (&login, "wsfex"), (&other_certificate, "wsfe"), (&other_environment, "wsfe")];
    for (login, service) in cases.iter().chain(&cases) {
        fixture.client.wsaa((*login).clone()).unwrap().ticket(service, None).unwrap();
    }
    assert_eq!(
        (fixture.sandbox.logins(), other_fixture.sandbox.logins(), fixture.client.tickets().unwrap().len()),
        (3, 1, 4)
    );
}

#[test]
fn issue_from_tenants_with_one_certificate_shares_ticket_and_keeps_cuits() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.delegate(TAX_ID, "30222222229").unwrap();
    let delegator =
        fixture.client.arca(ArcaIssuer { tax_id: "30-22222222-9".into(), ..fixture.build_issuer() }).unwrap();
    assert!(
        fixture.issue_invoice("a", 1).deliverable
            && delegator.issue("a", build_invoice(1), None).unwrap().deliverable
    );
    let issuers: Vec<_> = fixture.sandbox.vouchers().into_iter().map(|voucher| voucher.tax_id).collect();
    assert_eq!((issuers, fixture.sandbox.logins()), (vec![TAX_ID.to_owned(), "30222222229".to_owned()], 1));
}

#[test]
fn ticket_before_expiry_is_reused() {
    let simulation = create_simulation();
    let (_client, wsaa) = open_simulated_wsaa(&simulation, LostLogin::Strict, 0);
    let first = wsaa.ticket("wsfe", None).unwrap();
    simulation.lock_state().now_ms = first.expires_at().as_millisecond() - 1;
    assert_eq!(fetch_token(&wsaa), first.token());
    simulation.advance_clock_ms(1);
    assert_ne!(fetch_token(&wsaa), first.token());
    assert_eq!(simulation.authority.logins(), 2);
}

#[test]
fn rotate_tickets_with_new_key_needs_no_login() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let ticket = fetch_token(&open_wsaa(&fixture, &build_keyring()).1);
    let new = Keyring::generate();
    let (client, wsaa) =
        open_wsaa(&fixture, &Keyring::parse(&format!("{},{KEYRING}", new.export_secret())).unwrap());
    assert_eq!(fetch_token(&wsaa), ticket);
    assert_eq!(list_error_codes(&open_wsaa(&fixture, &new).1), ["keyring_key_missing"]);
    assert_eq!((client.rotate_tickets().unwrap(), client.rotate_tickets().unwrap()), (1, 0));
    assert_eq!((fetch_token(&open_wsaa(&fixture, &new).1), fixture.sandbox.logins()), (ticket, 1));
}

#[test]
fn ticket_with_wrong_keyring_or_tampered_row_fails_closed() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let (client, wsaa) = open_wsaa(&fixture, &build_keyring());
    wsaa.ticket("wsfe", None).and(wsaa.ticket("wsfex", None)).unwrap();
    let before = client.tickets().unwrap();

    let secret = Keyring::generate().export_secret();
    let wrong_keyring = Keyring::parse(&format!("test:{}", secret.split_once(':').unwrap().1)).unwrap();
    let (wrong_client, wrong_wsaa) = open_wsaa(&fixture, &wrong_keyring);
    assert_eq!(list_error_codes(&wrong_wsaa), ["keyring_mismatch"]);
    assert!(matches!(wrong_client.arca(fixture.build_issuer()), Err(Error::Setup { .. })));

    // A valid ciphertext that belongs to another row.
    fixture.execute_sql("UPDATE talonario_tickets SET sealed = (SELECT sealed FROM talonario_tickets WHERE service = 'wsfex')",
    );
    assert_eq!(list_error_codes(&wsaa), ["keyring_mismatch"]);
    fixture.execute_sql("UPDATE talonario_tickets SET sealed = 'AAAA'");
    assert_eq!(list_error_codes(&wsaa), ["keyring_mismatch"]);
    assert_eq!((client.tickets().unwrap(), fixture.sandbox.logins()), (before, 2));
}

#[test]
fn ticket_with_storage_error_does_not_start_or_repeat_login() {
    let fixture = ArcaFixture::new(Timing::default());
    let wsaa = fixture.client.wsaa(fixture.build_issuer().login()).unwrap();
    let build_failing_trigger = |statement_kind| {
        format!(
            "CREATE TRIGGER failing BEFORE {statement_kind} ON talonario_tickets BEGIN SELECT RAISE(FAIL, 'disk'); END"
        )
    };
    fixture.execute_sql(&build_failing_trigger("INSERT"));
    assert_eq!((list_error_codes(&wsaa), fixture.sandbox.calls(LOGIN)), (vec!["database".to_owned()], 0));

    fixture.execute_sql(&format!("DROP TRIGGER failing; {}", build_failing_trigger("UPDATE")));
    assert_eq!(list_error_codes(&wsaa), ["database"]);
    fixture.execute_sql("DROP TRIGGER failing");
    assert_eq!(
        list_codes(wsaa.ticket("wsfe", Wait::up_to_ms(100)).unwrap_err().findings()),
        ["login_pending"]
    );
    assert_eq!(
        (fixture.client.tickets().unwrap()[0].state, fixture.sandbox.calls(LOGIN)),
        (TicketState::Pending, 1)
    );
}

#[test]
fn ticket_after_lost_login_waits_according_to_policy() {
    for (lost_login, wait_ms) in [(LostLogin::Strict, 720 * MINUTE_MS), (LostLogin::Retry, 2 * MINUTE_MS)] {
        let simulation = create_simulation();
        let (client, wsaa) = open_simulated_wsaa(&simulation, lost_login, 0);
        simulation.lock_state().script = [Call(LOGIN, CallOutcome::ReplyLost)].into();
        assert_eq!(list_error_codes(&wsaa), ["login_lost"]);
        simulation.advance_clock_ms(wait_ms - 1_000);
        assert_eq!(list_error_codes(&wsaa), ["login_lost", "login_held_off"]);
        assert_eq!(
            (client.tickets().unwrap()[0].state, simulation.authority.calls(LOGIN)),
            (TicketState::Unknown, 1)
        );
        simulation.advance_clock_ms(1_000);
        assert!(wsaa.ticket("wsfe", None).is_ok());
    }
}

#[test]
fn ticket_after_lease_expiry_stores_late_response_without_second_login() {
    let simulation = create_simulation();
    let ((_client, wsaa), other) = (
        open_simulated_wsaa(&simulation, LostLogin::Strict, 0),
        open_simulated_wsaa(&simulation, LostLogin::Strict, 0),
    );
    let (weak_simulation, other_wsaa) = (std::sync::Arc::downgrade(&simulation), other.1.clone());
    simulation.lock_state().script = [Call(LOGIN, CallOutcome::PausedAfter)].into();
    simulation.lock_state().on_pause = Some(std::sync::Arc::new(move || {
        weak_simulation.upgrade().unwrap().advance_clock_ms(30 * MINUTE_MS);
        assert_eq!(list_error_codes(&other_wsaa), ["login_lost", "login_held_off"]);
    }));
    assert_eq!((fetch_token(&wsaa), simulation.authority.calls(LOGIN)), (fetch_token(&other.1), 1));
}

#[test]
fn ticket_response_from_before_reset_is_discarded() {
    let simulation = create_simulation();
    let (client, wsaa) = open_simulated_wsaa(&simulation, LostLogin::Strict, 0);
    let operator = wsaa.clone();
    simulation.lock_state().script = [Call(LOGIN, CallOutcome::PausedAfter)].into();
    simulation.lock_state().on_pause =
        Some(std::sync::Arc::new(move || operator.reset_ticket("wsfe", "operator", "stuck").unwrap()));
    assert_eq!(list_error_codes(&wsaa), ["login_lost"]);
    assert_eq!(client.tickets().unwrap()[0].state, TicketState::Released);
}

#[test]
fn ticket_after_definite_login_failure_releases_lease() {
    let simulation = create_simulation();
    let (_client, wsaa) = open_simulated_wsaa(&simulation, LostLogin::Strict, 0);
    let build_login_fault =
        |code: &str| Call(LOGIN, CallOutcome::Faulty(FaultKind::WsaaFault { code: code.into() }));
    simulation.lock_state().script = [
        Call(LOGIN, CallOutcome::Unreachable),
        build_login_fault("coe.notAuthorized"),
        build_login_fault("coe.alreadyAuthenticated"),
    ]
    .into();
    assert_eq!(
        [(); 3].map(|()| list_error_codes(&wsaa).remove(0)),
        ["unreachable", "coe.notAuthorized", "coe.alreadyAuthenticated"]
    );
    assert_eq!(list_error_codes(&wsaa), ["coe.alreadyAuthenticated", "login_held_off"]);
    simulation.advance_clock_ms(2 * MINUTE_MS);
    assert!(wsaa.ticket("wsfe", None).is_ok());
}

#[test]
fn ticket_with_fast_clock_corrects_skew_from_server_time() {
    let simulation = create_simulation();
    assert!(
        open_simulated_wsaa(&simulation, LostLogin::Strict, 20 * MINUTE_MS).1.ticket("wsfe", None).is_ok()
    );
    assert_eq!((simulation.authority.calls(LOGIN), simulation.authority.logins()), (2, 1));
}

#[test]
fn issue_after_lost_login_queues_until_ticket_is_imported() {
    let (fixture, other_fixture) =
        (ArcaFixture::new(Timing::default()), ArcaFixture::new(build_fast_timing()));
    fixture.inject_fault(LOGIN, FaultKind::DropReply, 1);
    assert_eq!(
        [fixture.issue_invoice("a", 1).state, fixture.issue_invoice("b", 1).state],
        [State::Prepared; 2]
    );

    let ticket =
        other_fixture.client.wsaa(fixture.build_issuer().login()).unwrap().ticket("wsfe", None).unwrap();
    let (token, sign, expiry) = (ticket.token(), ticket.sign(), ticket.expires_at());
    let xml = format!(
        "<loginTicketResponse><header><expirationTime>{expiry}</expirationTime></header>\
         <credentials><token>{token}</token><sign>{sign}</sign></credentials></loginTicketResponse>"
    );
    let wsaa = fixture.client.wsaa(fixture.build_issuer().login()).unwrap();
    assert!(
        wsaa.import_ticket("wsfe", "<a/>", "operator", "x").is_err()
            && wsaa.import_ticket("wsfe", &xml, "", "x").is_err()
    );
    wsaa.import_ticket("wsfe", &xml, "operator", "from the other system").unwrap();
    assert!(fixture.issue_invoice("b", 1).deliverable && fixture.get_document("a").deliverable);

    wsaa.reset_ticket("wsfe", "operator", "a new delegation").unwrap();
    let status = fixture.client.tickets().unwrap().remove(0);
    let decisions: Vec<_> =
        status.decisions.iter().map(|decision| (decision.action.as_str(), decision.why.as_str())).collect();
    assert_eq!(decisions, [("import", "from the other system"), ("reset", "a new delegation")]);
    assert!(
        !format!("{status:?} {:?} {:?}", build_keyring(), fixture.build_issuer()).contains(&KEYRING[5..20])
    );
}

#[test]
fn ticket_with_cancelled_wait_completes_login_in_background() {
    let fixture = ArcaFixture::new(Timing::default());
    let wsaa = fixture.client.wsaa(fixture.build_issuer().login()).unwrap();
    fixture.inject_fault(LOGIN, FaultKind::DelayReply { ms: 1_000 }, 1);
    let cancellation = std::sync::Arc::new(Cancellation::new());
    cancellation.cancel();
    let wait = Wait { timeout_ms: None, cancellation: Some(cancellation) };
    assert!(matches!(wsaa.ticket("wsfe", Some(wait)), Err(Error::Unavailable { .. })));
    assert_eq!((fetch_token(&wsaa).is_empty(), fixture.sandbox.calls(LOGIN)), (false, 1));
}
