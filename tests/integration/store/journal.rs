//! The journal's guarantees on any engine.

use std::collections::BTreeSet;

use talonario::{ArcaCredit, ArcaInvoice, ArcaIssuer, ArcaLine, Event, State, Timing, Wait};
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;
use talonario_tests::journal_sql;
use talonario_tests::processes::IssuerProcesses;
use talonario_tests::sunat_fixtures;

use crate::{build_timing, create_fixture, get_error_code, run_concurrently};

pub fn build_long_wait() -> Option<Wait> {
    Wait::up_to_ms(120_000)
}

pub fn issue_many_recovers_from_rejection_and_lost_response(server: &str) {
    let (_database, fixture) = create_fixture(server);
    fixture.inject_fault(AUTHORIZE, FaultKind::Refuse { index: 7, code: 10015 }, 1);
    let outcomes = fixture.arca.issue_many(build_sales(0..400), build_long_wait()).unwrap();
    let rejected = outcomes.iter().filter(|outcome| !outcome.document.as_ref().unwrap().deliverable);
    assert_eq!(rejected.map(|outcome| outcome.key.as_str()).collect::<Vec<_>>(), ["sale-7"]);
    assert_eq!(fixture.arca.issue_many(build_sales(0..400), build_long_wait()).unwrap(), outcomes);
    assert_eq!(get_error_code(fixture.arca.issue("sale-1", build_invoice(1), None)), "key_conflict");

    fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
    assert_eq!(fixture.arca.revise("sale-7", build_invoice(7), build_long_wait()).unwrap().number, Some(400));
    assert!(
        fixture.arca.journal().history("sale-7").unwrap().iter().any(|step| step.event == Event::Revised)
    );
    assert_eq!(fixture.arca.journal().list(Some("sale-7".to_owned()), 1).unwrap()[0].key, "sale-8");
    fixture.assert_vouchers_match();
}

pub fn issue_compares_keys_and_tenants_exactly(server: &str) {
    let (_database, fixture) = create_fixture(server);
    let max_length_name = "🧾".repeat(128);
    let names =
        ["cafe", "CAFE", "café", "cafe\u{301}", "cafe ", " cafe", "ß", "ss", "'?\\%_", &max_length_name];
    for (number, name) in (1..).step_by(2).zip(names) {
        assert_eq!(
            fixture.arca.issue(name, build_invoice(100), build_long_wait()).unwrap().number,
            Some(number)
        );
        let tenant = fixture
            .client
            .arca(ArcaIssuer { tenant: Some(name.to_owned()), ..fixture.build_issuer() })
            .unwrap();
        assert_eq!(
            tenant.issue("cafe", build_invoice(100), build_long_wait()).unwrap().number,
            Some(number + 1)
        );
        assert_eq!(list_all_documents(&tenant.journal()).len(), 1);
    }
    assert_eq!(fixture.list_documents().iter().map(|document| &document.key).collect::<Vec<_>>(), names);
}

pub fn invoice_with_5000_lines_round_trips(server: &str) {
    let (_database, fixture) = create_fixture(server);
    let line =
        ArcaLine { description: "Ñandú 🧾 ".repeat(15) + "fin", ..build_invoice(100).lines.remove(0) };
    let invoice = ArcaInvoice { lines: vec![line; 5_000], ..build_invoice(100) };
    assert!(fixture.arca.issue("large", invoice.clone(), build_long_wait()).unwrap().deliverable);
    let stored = fixture.arca.invoice("large", None).unwrap();
    assert_eq!(
        (stored.lines.len(), &stored.lines[4_999].description),
        (5_000, &invoice.lines[0].description)
    );
}

pub fn issue_from_concurrent_replicas_logs_in_once_and_authorizes_each_key_once(server: &str) {
    let (_database, fixture) = create_fixture(server);
    let replicas = [(); 3].map(|()| fixture.open_replica(build_timing()));
    // Each key is issued by two threads on different replicas.
    let issue_all = |thread: usize| {
        let assigned_sales = build_sales(0..45).into_iter().skip(thread / 2).step_by(3);
        for (sale, point_of_sale) in assigned_sales.zip((1..=3).cycle()) {
            let invoice = ArcaInvoice { point_of_sale, ..sale.invoice };
            assert!(replicas[thread % 3].1.issue(&sale.key, invoice, build_long_wait()).unwrap().deliverable);
        }
    };
    // Reads the change feed while three series settle concurrently: an out-of-order cursor would skip a
    // document.
    let (mut cursor, mut seen, mut is_finished) = (0, BTreeSet::new(), false);
    std::thread::scope(|scope| {
        let issuing = scope.spawn(|| run_concurrently(6, issue_all));
        while !is_finished {
            std::thread::sleep(std::time::Duration::from_millis(5));
            is_finished = issuing.is_finished();
            let changes = fixture.arca.journal().changes(cursor, 100).unwrap();
            cursor = changes.cursor;
            seen.extend(changes.documents.into_iter().map(|document| document.key));
        }
    });
    assert_eq!(seen.len(), 45);
    assert_eq!((fixture.sandbox.logins(), fixture.sandbox.vouchers().len()), (1, 45));
    fixture.assert_vouchers_match();
}

pub fn issue_while_queue_becomes_idle_is_submitted(server: &str) {
    let (_database, fixture) = create_fixture(server);
    let (_client, replica) = fixture.open_replica(build_timing());
    for round in 0..20 {
        // Enqueues the second sale at about the time when the first one's result is committed.
        run_concurrently(2, |thread| match thread {
            0 => drop(
                fixture.arca.issue(&format!("first-{round}"), build_invoice(100), build_long_wait()).unwrap(),
            ),
            _ => {
                wait_until("the first is sent", || fixture.sandbox.vouchers().len() > 2 * round);
                std::thread::sleep(std::time::Duration::from_micros(200 * round as u64));
                replica.issue(&format!("second-{round}"), build_invoice(200), Wait::up_to_ms(0)).unwrap();
            }
        });
        fixture.client.run_until_idle(build_long_wait()).unwrap();
        assert_eq!(fixture.get_document(&format!("second-{round}")).state, State::Authorized);
    }
}

pub fn credit_from_concurrent_replicas_never_exceeds_total(server: &str) {
    let (_database, fixture) = create_fixture(server);
    let replicas = [(); 3].map(|()| fixture.open_replica(build_timing()));
    for outcome in fixture.arca.issue_many(build_sales(0..5), build_long_wait()).unwrap() {
        let notes = run_concurrently(3, |index| {
            let credit = ArcaCredit { point_of_sale: Some(index as i32 + 1), ..ArcaCredit::default() };
            replicas[index].1.credit(
                &format!("{}-{index}", outcome.key),
                &outcome.key,
                Some(credit),
                Wait::up_to_ms(0),
            )
        });
        assert_eq!(
            notes.into_iter().filter(Result::is_err).map(get_error_code).collect::<Vec<_>>(),
            ["10237"; 2]
        );
    }
}

pub fn read_with_tampered_payload_returns_error(server: &str) {
    let (database, fixture) = create_fixture(server);
    fixture.arca.issue("sale", build_invoice(100), Wait::up_to_ms(0)).unwrap();
    journal_sql::tamper_payloads(&database.url, "100", "900");
    let error = fixture.arca.invoice("sale", None).unwrap_err();
    assert!(error.to_string().contains("does not match payload_hash"), "{error}");
    fixture.client.run_due(None).unwrap();
    assert_eq!(fixture.get_document("sale").findings[0].code, "corrupt");
    assert_eq!(fixture.sandbox.vouchers().len(), 0);
}

pub fn issue_under_sigkill_authorizes_each_sale_once(server: &str) {
    let (database, fixture) = create_fixture(server);
    // A slow server needs a longer lease.
    let lease_ms = std::env::var("TALONARIO_TEST_LEASE_MS").map_or(400, |text| text.parse().unwrap());
    let (program, timing) =
        (env!("CARGO_BIN_EXE_issuer_process"), Timing { lease_ms, ..build_fast_timing() });
    assert!(
        IssuerProcesses { program, database: &database.url, sandbox: &fixture.sandbox, timing }
            .issue_with_random_kills(200)
            > 0
    );
}

pub fn issue_sunat_from_concurrent_replicas_leaves_no_gap_and_files_once(server: &str) {
    let (_database, fixture) = create_fixture(server);
    let clients = [(); 3].map(|()| fixture.open_replica(build_timing()).0);
    let issuers = clients
        .each_ref()
        .map(|client| client.sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), false)).unwrap());
    let numbers = run_concurrently(3, |index| {
        let issue_all = |sale| {
            issuers[index].issue(&format!("b-{index}-{sale}"), sunat_fixtures::build_boleta(10)).unwrap();
            issuers[index]
                .issue(&format!("f-{index}-{sale}"), sunat_fixtures::build_factura(10))
                .unwrap()
                .number
                .unwrap()
        };
        (0..10).map(issue_all).collect::<Vec<_>>()
    });
    assert!(numbers.concat().into_iter().collect::<BTreeSet<_>>().into_iter().eq(1..=30));

    fixture.inject_fault(sunat_fixtures::SEND_BILL, FaultKind::DropReply, 1);
    issuers[0].flush(build_long_wait()).unwrap();
    run_concurrently(3, |index| clients[index].run_until_idle(build_long_wait()).unwrap());
    let documents = list_all_documents(&issuers[0].journal());
    assert!(documents.iter().all(|document| document.state == State::Authorized), "{documents:?}");
    assert_eq!((documents.len(), fixture.sandbox.filings().len()), (60, 60));
}
