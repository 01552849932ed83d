//! Numbering, signing and storing.

use serde_json::json;
use talonario::{Environment, Error, State, SunatCredentials, SunatIssuer, SunatKind, SunatSale, Talonario};
use talonario_sandbox::{Sandbox, SandboxOptions};
use talonario_tests::fixtures::{build_fast_timing, build_keyring, build_options, list_codes};
use talonario_tests::simulation::CallOutcome;
use talonario_tests::sunat_fixtures::{
    PASSWORD, RUC, SEND_BILL, build_boleta, build_factura, build_invoice, build_issuer,
};

use super::{HOUR_MS, LOOPBACK, SunatFixture};

#[test]
fn issue_without_network_is_deliverable_and_idempotent() {
    let fixture = SunatFixture::new(false);
    let document = fixture.issue_invoice("a", build_invoice(json!({})));
    let xml = fixture.sunat.xml("a", None).unwrap();
    let (fields, digest) = document.qr.as_ref().unwrap().rsplit_once('|').unwrap();
    assert_eq!(fields, "20000000001|01|F001|1|18.00|118.00|2027-01-04|6|20100066603");
    assert!(
        xml.contains(&format!("<ds:DigestValue>{digest}<"))
            && xml.contains("SON CIENTO DIECIOCHO CON 00/100 SOLES")
    );
    assert!(document.deliverable && document.pending && xml.contains("SIN VALOR FISCAL"));
    assert_eq!(fixture.count_calls(SEND_BILL), 0);

    fixture.run_worker();
    fixture.simulation.advance_clock_ms(100 * HOUR_MS);
    let replayed =
        fixture.issue_invoice("a", build_invoice(json!({"series": "f001", "line": {"unit_price": "50.00"}})));
    assert_eq!(
        (replayed.state, replayed.qr, fixture.sunat.xml("a", None).unwrap()),
        (State::Authorized, document.qr, xml)
    );
    assert!(fixture.sunat.cdr("a", None).unwrap().unwrap().starts_with(b"PK"));
    assert!(matches!(fixture.sunat.issue("a", build_factura(1)), Err(Error::KeyConflict { .. })));
}

#[test]
fn issue_with_emoji_writes_character_reference_and_valid_signature() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice("a", build_invoice(json!({"line": {"description": "\u{80} Mate 🧉\r\nfrío"}})));
    assert!(fixture.sunat.xml("a", None).unwrap().contains("<cbc:Description>Mate &#129481;  frío<"));
    fixture.run_worker();
    fixture.assert_document("a", State::Authorized, &[]);
}

#[test]
fn issue_with_portal_advance_references_its_voucher_type() {
    let fixture = SunatFixture::new(false);
    fixture.issue_invoice(
        "a",
        build_invoice(json!({"advances": [{"series": "EB01", "number": 7, "amount": 10}]})),
    );
    assert!(fixture.sunat.xml("a", None).unwrap().contains("EB01-7</cbc:ID><cbc:DocumentTypeCode>03<"));
}

#[test]
fn issue_many_with_invalid_and_repeated_keys_leaves_no_gap() {
    let fixture = SunatFixture::new(false);
    let build_sale = |key: i64, amount| SunatSale { key: key.to_string(), invoice: build_factura(amount) };
    let sales = [build_sale(0, 10), build_sale(1, -1), build_sale(0, 10), build_sale(0, 11)]
        .into_iter()
        .chain((2..300).map(|key| build_sale(key, key)));
    let outcomes = fixture.sunat.issue_many(sales.collect()).unwrap();
    let numbers: Vec<_> = outcomes
        .iter()
        .map(|outcome| outcome.document.as_ref().and_then(|document| document.number))
        .collect();
    assert_eq!(numbers[..5], [Some(1), None, Some(1), None, Some(2)]);
    assert_eq!((numbers[301], &outcomes[0]), (Some(299), &outcomes[2]));
    assert!(outcomes.iter().flat_map(|outcome| &outcome.document).all(|document| document.deliverable));
}

#[test]
fn issue_after_utc_midnight_uses_lima_date_for_boleta_and_summary() {
    let fixture = SunatFixture::new(false);
    fixture.simulation.advance_clock_ms(21 * HOUR_MS / 2);
    assert_eq!(fixture.issue_invoice("a", build_boleta(10)).date.unwrap().to_string(), "2027-01-04");
    fixture.flush_and_run_worker();
    assert!(fixture.simulation.list_signed_files().iter().any(|xml| xml.contains("<cbc:ID>RC-20270104-")));
}

#[test]
fn issue_in_production_requires_open_series_and_rejects_sandbox() {
    let production = SunatIssuer { environment: Environment::Production, ..build_issuer(LOOPBACK, false) };
    let error = SunatFixture::new(false).client.sunat(production.clone()).err().unwrap();
    assert_eq!(list_codes(error.findings()), ["certificate_environment"]);

    let fixture = SunatFixture::with_issuer(SunatIssuer {
        certificate: talonario_tests::sunat_fixtures::build_self_signed_certificate(),
        ..production
    });
    assert_eq!(
        list_codes(fixture.sunat.issue("a", build_factura(10)).unwrap_err().findings()),
        ["series_not_open"]
    );
    assert_eq!(fixture.sunat.open_series("F001", SunatKind::Factura, 1501), Ok(1501));
    assert_eq!(fixture.issue_invoice("a", build_factura(10)).number, Some(1501));
    assert_eq!(fixture.sunat.open_series("F001", SunatKind::Factura, 1501), Ok(1502));
    assert!(!fixture.sunat.xml("a", None).unwrap().contains("SIN VALOR FISCAL"));
    fixture.client.run_due(None).unwrap();
    fixture.assert_document("a", State::Prepared, &["sandbox_in_production"]);
}

#[test]
fn issue_preprinted_voucher_keeps_series_number_and_date() {
    let fixture = SunatFixture::new(false);
    let build_preprinted = |kind| {
        build_invoice(json!({"series": "1", "date": "2026-12-30", "printed": {"kind": kind, "number": 123}}))
    };
    fixture.issue_invoice("factura", build_preprinted("factura"));
    fixture.issue_invoice("boleta", build_preprinted("boleta"));
    assert_eq!(
        list_codes(fixture.sunat.issue("twice", build_preprinted("boleta")).unwrap_err().findings()),
        ["number_taken"]
    );
    fixture.script_calls([(SEND_BILL, CallOutcome::ReplyLost)]);
    assert_eq!(fixture.run_worker().pending, 0);
    let filed = fixture.simulation.authority.filings().into_iter().map(|filing| {
        format!("{}-{} {} {}", filing.series, filing.number, filing.date, filing.cdr.is_some())
    });
    assert_eq!(filed.collect::<Vec<_>>(), ["0001-123 2026-12-30 true", "0001-123 2026-12-30 false"]);
}

#[test]
fn issue_from_threads_over_http_shares_series_and_redacts_secrets() {
    let sandbox =
        Sandbox::start(SandboxOptions { keep_requests: true, ..SandboxOptions::default() }).unwrap();
    let directory = tempfile::tempdir().unwrap();
    let database = format!("sqlite:{}", directory.path().join("journal.db").display());
    let client = Talonario::open(&database, &build_keyring(), build_options(build_fast_timing())).unwrap();
    // The SOL user is given with the RUC as a prefix.
    let credentials =
        SunatCredentials::new(&format!("{RUC}CAJERO01"), PASSWORD, Some("id".into()), Some("s3cret".into()));
    let settings =
        SunatIssuer { credentials: credentials.unwrap().into(), ..build_issuer(&sandbox.url(), true) };
    assert!(!format!("{settings:?}").contains("secreta") && !format!("{settings:?}").contains("s3cret"));
    let sunat = client.sunat(settings).unwrap();
    sandbox.set_failure_rate(0.3, 7).unwrap();
    client.start_worker().unwrap();
    std::thread::scope(|scope| {
        for (thread, build) in
            [build_factura, build_factura, build_boleta, build_boleta].into_iter().enumerate()
        {
            let sunat = &sunat;
            scope.spawn(move || {
                (1..=10)
                    .for_each(|amount| _ = sunat.issue(&format!("{thread}-{amount}"), build(amount)).unwrap())
            });
        }
    });
    assert_eq!(sunat.flush(talonario::Wait::up_to_ms(60_000)).unwrap().pending, 0);
    assert!(
        sunat.journal().list(None, 100).unwrap().iter().all(|document| document.state == State::Authorized)
    );
    assert_eq!(
        sandbox.filings().iter().map(|filing| filing.number).collect::<Vec<_>>(),
        Vec::from_iter((1..=20).chain(1..=20))
    );
    assert!(sandbox.requests()[0].body.contains(&format!("Username>{RUC}CAJERO01<")));
}
