//! Setup errors and the diagnosis of each.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use openssl::ssl::{SslAcceptor, SslMethod};
use talonario::CheckTopic as Topic;
use talonario_sandbox::FaultKind;

use crate::*;

fn build_doctor(fixture: &ArcaFixture) -> Doctor {
    Doctor::new(&fixture.get_database_url(), &build_keyring(), build_options(build_fast_timing()))
}

fn examine_issuer(fixture: &ArcaFixture, issuer: ArcaIssuer) -> Diagnosis {
    build_doctor(fixture).examine_arca(issuer, Some(vec![1]), None)
}

/// The only check with findings: its topic, result, last finding code and first remediation code.
#[track_caller]
fn summarize_problem(diagnosis: &Diagnosis) -> (Topic, CheckResult, &str, &str) {
    let [check] = diagnosis.checks.iter().filter(|check| !check.findings.is_empty()).collect::<Vec<_>>()[..]
    else {
        panic!("{diagnosis:#?}")
    };
    assert_eq!(diagnosis.ready, check.result != CheckResult::Failed);
    assert!(check.steps.iter().all(|step| step.english != step.spanish));
    let step = check.steps.first().map_or("", |step| &step.code);
    (check.topic, check.result, &check.findings.last().unwrap().code, step)
}

#[track_caller]
fn assert_fails(diagnosis: Diagnosis, topic: Topic, code: &str, step: &str) {
    assert_eq!(summarize_problem(&diagnosis), (topic, CheckResult::Failed, code, step));
}

#[track_caller]
fn assert_passes(diagnosis: Diagnosis) {
    assert!(
        diagnosis.ready && diagnosis.checks.iter().all(|check| check.result == CheckResult::Passed),
        "{diagnosis:#?}"
    );
}

#[test]
fn examine_valid_issuer_passes_with_one_login_and_issues_nothing() {
    let fixture = ArcaFixture::new(build_fast_timing());
    for service in [ArcaService::Wsfe, ArcaService::Wsfe, ArcaService::Wsfex, ArcaService::Wsmtxca] {
        assert_passes(build_doctor(&fixture).examine_arca(fixture.build_issuer(), None, Some(service)));
    }
    assert_passes(
        build_doctor(&fixture)
            .examine_sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), true), None),
    );
    assert!(
        fixture.sandbox.vouchers().is_empty()
            && fixture.sandbox.filings().is_empty()
            && fixture.list_documents().is_empty()
    );
    assert!(fixture.issue_invoice("a", 1).deliverable && fixture.sandbox.logins() == 3);
}

#[test]
fn examine_with_local_error_fails_before_login() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let examine_with = |certificate, environment| {
        examine_issuer(&fixture, ArcaIssuer { certificate, environment, ..fixture.build_issuer() })
    };
    let wrong_environment = examine_with(build_certificate("Computadores Test", 99), Environment::Production);
    assert!(wrong_environment.checks[4..].iter().all(|check| check.result == CheckResult::Skipped));
    assert_fails(wrong_environment, Topic::Environment, "certificate_environment", "get_certificate");
    assert_fails(
        examine_with(build_certificate("caja", -1), Environment::Sandbox),
        Topic::Expiry,
        "certificate_expired",
        "renew_certificate",
    );
    let bad_check_digit = ArcaIssuer { tax_id: "20111111113".to_owned(), ..fixture.build_issuer() };
    assert_fails(examine_issuer(&fixture, bad_check_digit), Topic::Settings, "check_digit", "");

    let missing_path = fixture.directory.path().join("jornal.db");
    let doctor_without_journal =
        Doctor::new(&format!("sqlite:{}", missing_path.display()), &build_keyring(), None);
    assert_fails(
        doctor_without_journal.examine_arca(fixture.build_issuer(), None, None),
        Topic::Database,
        "no_journal",
        "create_journal",
    );
    assert!(!missing_path.exists() && fixture.sandbox.logins() == 0);

    let expiring = examine_with(build_certificate("caja", 20), Environment::Sandbox);
    assert_eq!(
        summarize_problem(&expiring),
        (Topic::Expiry, CheckResult::Warning, "certificate_expiring", "renew_certificate")
    );
    assert_passes(examine_issuer(&fixture, fixture.build_issuer()));
    let wrong_keyring = Doctor::new(&fixture.get_database_url(), &Keyring::generate(), None).examine_arca(
        fixture.build_issuer(),
        None,
        None,
    );
    assert_fails(wrong_keyring, Topic::Database, "keyring_key_missing", "restore_keyring");
}

#[test]
fn examine_with_clock_skew_reports_it_and_corrects_login() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.set_clock_offset_ms(-20 * 60_000);
    let diagnosis = examine_issuer(&fixture, fixture.build_issuer());
    assert_eq!(
        summarize_problem(&diagnosis),
        (Topic::Clock, CheckResult::Warning, "clock_skew", "set_clock")
    );
    assert!(
        diagnosis.checks[4].findings[0].english.contains("20 minutes fast") && fixture.sandbox.logins() == 1
    );
    fixture.sandbox.set_clock_offset_ms(3 * HOUR_MS);
    assert_fails(examine_issuer(&fixture, fixture.build_issuer()), Topic::Clock, "clock_skew", "set_clock");
}

#[test]
fn examine_during_outage_does_not_log_in() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.set_down(true);
    assert_fails(examine_issuer(&fixture, fixture.build_issuer()), Topic::Tls, "outage", "try_later");
    assert!(fixture.client.tickets().unwrap().is_empty());
}

#[test]
fn examine_with_unlinked_or_undelegated_service_returns_remediation() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.refuse_service("wsfex").unwrap();
    let unlinked =
        build_doctor(&fixture).examine_arca(fixture.build_issuer(), None, Some(ArcaService::Wsfex));
    assert_fails(unlinked, Topic::Delegation, "coe.notAuthorized", "link_service");

    let build_delegator = || ArcaIssuer { tax_id: "30000000007".to_owned(), ..fixture.build_issuer() };
    assert_fails(
        examine_issuer(&fixture, build_delegator()),
        Topic::Delegation,
        "not_delegated",
        "delegate_service",
    );
    fixture.sandbox.delegate(TAX_ID, "30000000007").unwrap();
    fixture.arca.wsaa().reset_ticket("wsfe", "operator", "delegated").unwrap();
    assert_passes(examine_issuer(&fixture, build_delegator()));
}

#[test]
fn examine_with_wrong_point_of_sale_returns_remediation() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let examine_point = |point| {
        build_doctor(&fixture).examine_arca(fixture.build_issuer(), Some(Vec::from_iter(point)), None)
    };
    fixture.sandbox.add_point_of_sale(TAX_ID, 3, "wsfe", true).unwrap();
    assert_fails(examine_point(None), Topic::PointsOfSale, "point_of_sale_missing", "add_point_of_sale");
    assert_fails(examine_point(Some(3)), Topic::PointsOfSale, "point_of_sale_kind", "add_point_of_sale");
    fixture.sandbox.add_point_of_sale(TAX_ID, 2, "wsfex", false).unwrap();
    assert_fails(examine_point(Some(2)), Topic::PointsOfSale, "point_of_sale_missing", "add_point_of_sale");
    fixture.sandbox.add_point_of_sale(TAX_ID, 1, "wsfe", false).unwrap();
    assert_passes(examine_point(None));

    let examine_contingency =
        || examine_issuer(&fixture, with_contingency(ArcaService::Wsfe, fixture.build_issuer()));
    assert_fails(examine_contingency(), Topic::PointsOfSale, "caea_point_of_sale", "add_caea_point_of_sale");
    fixture.sandbox.add_point_of_sale(TAX_ID, CONTINGENCY_POINT_OF_SALE, "wsfe", true).unwrap();
    assert_passes(examine_contingency());
}

#[test]
fn examine_with_untrusted_root_sends_nothing_until_configured() {
    let (fixture, root) = (ArcaFixture::new(build_fast_timing()), build_x509("caja", 99));
    let untrusting =
        ArcaIssuer { base_url: Some(start_tls_proxy(&fixture, &root)), ..fixture.build_issuer() };
    assert_fails(examine_issuer(&fixture, untrusting.clone()), Topic::Tls, "untrusted_server", "trust_root");
    let queued = fixture.client.arca(untrusting.clone()).unwrap().issue("a", build_invoice(1), None).unwrap();
    assert_eq!((queued.state, list_codes(&queued.findings)), (State::Prepared, vec!["untrusted_server"]));
    assert_eq!(
        (fixture.client.tickets().unwrap()[0].state, fixture.sandbox.calls(LOGIN)),
        (TicketState::Released, 0)
    );

    let trusting = ArcaIssuer { ca_certificate: Some(root.to_pem().unwrap()), ..untrusting };
    assert_passes(examine_issuer(&fixture, trusting.clone()));
    assert!(fixture.client.arca(trusting).unwrap().issue("a", build_invoice(1), None).unwrap().deliverable);
}

#[test]
fn examine_sunat_distinguishes_password_profile_and_series_errors() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let issuer = sunat_fixtures::build_issuer(&fixture.sandbox.url(), false);
    for (code, topic, step) in
        [(102, Topic::Login, "check_sol_user"), (111, Topic::Delegation, "grant_profile")]
    {
        fixture.inject_fault(sunat_fixtures::GET_STATUS, FaultKind::ErrorCode { code, processed: false }, 1);
        assert_fails(
            build_doctor(&fixture).examine_sunat(issuer.clone(), None),
            topic,
            &format!("{code:04}"),
            step,
        );
    }

    let generated = CertificateRequest::for_sunat(sunat_fixtures::RUC, "Ferretería", "caja").unwrap();
    let pem = generated.self_signed_pem().unwrap() + &generated.private_key_pem().unwrap();
    let certificate = Certificate::from_bytes(pem.into(), None, None).unwrap().into();
    let production = SunatIssuer { environment: Environment::Production, certificate, ..issuer };
    let examine_f001 = |issuer| build_doctor(&fixture).examine_sunat(issuer, Some(vec!["f001".to_owned()]));
    assert_fails(examine_f001(production.clone()), Topic::PointsOfSale, "series_not_open", "open_series");
    fixture.client.sunat(production.clone()).unwrap().open_series("F001", SunatKind::Factura, 7).unwrap();
    assert_passes(examine_f001(production.clone()));
    let other_holder = examine_f001(SunatIssuer {
        certificate: sunat_fixtures::build_self_signed_certificate(),
        ..production
    });
    assert_eq!(
        summarize_problem(&other_holder),
        (Topic::Certificate, CheckResult::Warning, "certificate_holder", "register_certificate")
    );
}

#[test]
fn submit_accepts_sol_user_with_or_without_ruc_prefix() {
    let fixture = ArcaFixture::new(build_fast_timing());
    for user in ["CAJERO01", "20000000001CAJERO01"] {
        let credentials = SunatCredentials::new(user, sunat_fixtures::PASSWORD, None, None).unwrap().into();
        let sunat = fixture
            .client
            .sunat(SunatIssuer { credentials, ..sunat_fixtures::build_issuer(&fixture.sandbox.url(), false) })
            .unwrap();
        sunat.issue(user, sunat_fixtures::build_factura(10)).unwrap();
        // The sandbox rejects a user with no RUC prefix, or with two.
        assert_eq!(sunat.flush(None).unwrap().pending, 0);
    }
    assert_eq!(fixture.sandbox.filings().len(), 2);
}

/// Starts a TLS proxy to the fixture's sandbox on loopback, and returns its URL.
fn start_tls_proxy(fixture: &ArcaFixture, certificate: &X509) -> String {
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    acceptor.set_certificate(certificate).and(acceptor.set_private_key(&load_private_key())).unwrap();
    let (acceptor, listener) = (acceptor.build(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (url, sandbox) =
        (format!("https://{}", listener.local_addr().unwrap()), fixture.sandbox.url().replace("http://", ""));
    std::thread::spawn(move || {
        for socket in listener.incoming().filter_map(|socket| acceptor.accept(socket.ok()?).ok()) {
            let (mut socket, mut server) = (socket, TcpStream::connect(&sandbox).unwrap());
            std::thread::spawn(move || {
                while forward_message(&mut socket, &mut server)
                    .and_then(|()| forward_message(&mut server, &mut socket))
                    .is_ok()
                {}
            });
        }
    });
    url
}

/// Forwards one HTTP message.
fn forward_message(from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let (mut from, mut head) = (BufReader::new(from), String::new());
    while !head.ends_with("\r\n\r\n") {
        if from.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length =
        head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    io::copy(&mut head.as_bytes().chain(from.take(length.unwrap_or(0))), to).map(drop)
}
