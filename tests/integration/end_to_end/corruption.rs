//! A corrupt document is set aside under its key and has a way out, and the rest of its series continues.

use talonario::{ArcaInvoice, ArcaSale, Date, Error, Format, HealthLevel, Resolution, State, Sunat, Wait};
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::{
    AUTHORIZE, ArcaFixture, LAST_NUMBER, build_fast_timing, build_invoice, build_sales, list_codes,
};
use talonario_tests::journal_sql;
use talonario_tests::sunat_fixtures::{self, build_boleta, build_factura};

fn alter_document(fixture: &ArcaFixture, key: &str, assignment: &str) {
    fixture.execute_sql(&format!("UPDATE talonario_documents SET {assignment} WHERE document_key = '{key}'"));
}

#[track_caller]
fn assert_corrupt<T>(result: Result<T, Error>) {
    assert!(matches!(result, Err(error @ Error::Storage { .. }) if error.to_string().contains("corrupt")));
}

#[track_caller]
fn assert_set_aside(fixture: &ArcaFixture, key: &str) {
    assert_eq!(fixture.arca.health().unwrap().level, HealthLevel::Critical);
    let document = fixture.get_document(key);
    assert_eq!((document.state, document.deliverable, document.qr), (State::ManualReview, false, None));
    assert_eq!(document.findings[0].code, "corrupt");
}

fn open_sunat(fixture: &ArcaFixture) -> Sunat {
    fixture.client.sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), true)).unwrap()
}

#[test]
fn worker_with_corrupt_revision_sets_it_aside_until_it_is_revised() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.arca.issue_many(build_sales(1..=3), Wait::up_to_ms(0)).unwrap();
    journal_sql::tamper_payloads(&fixture.get_database_url(), "102.00", "1.00");
    assert_eq!(fixture.client.run_until_idle(None).unwrap().pending, 0);
    assert_set_aside(&fixture, "sale-2");
    assert_eq!(fixture.sandbox.vouchers().len(), 2);
    let outcomes = fixture.arca.issue_many(build_sales(2..=4), None).unwrap();
    assert_eq!(list_codes(&outcomes[0].findings), ["corrupt"]);
    assert_eq!(outcomes[2].document.as_ref().unwrap().number, Some(3));

    fixture.arca.resolve("sale-2", Resolution::Withdraw, "Ana", "corrupt").unwrap();
    assert_eq!(fixture.arca.revise("sale-2", build_invoice(102), None).unwrap().number, Some(4));
    assert!(fixture.issue_invoice("sale-2", 102).replayed);
    assert_eq!(fixture.arca.health().unwrap().level, HealthLevel::Ok);
    fixture.assert_vouchers_match();
}

#[test]
fn worker_with_corrupt_revision_in_doubt_never_resends_it() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("first", 1);
    fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
    fixture.inject_fault(LAST_NUMBER, FaultKind::DropReply, 1_000);
    assert!(fixture.issue_invoice("sale", 102).pending);
    journal_sql::tamper_payloads(&fixture.get_database_url(), "102.00", "999.00");
    fixture.sandbox.clear_faults();
    fixture.client.run_until_idle(None).unwrap();
    assert_eq!(list_codes(&fixture.get_document("sale").findings), ["corrupt", "corrupt_in_doubt"]);
    assert_eq!(fixture.arca.issue("next", build_invoice(5), Wait::up_to_ms(20_000)).unwrap().number, Some(3));

    journal_sql::tamper_payloads(&fixture.get_database_url(), "999.00", "102.00");
    fixture.arca.resolve("sale", Resolution::Adopt { number: 2 }, "Ana", "restored").unwrap();
    fixture.assert_vouchers_match();
}

#[test]
fn worker_with_altered_queued_row_sets_it_aside_until_retry() {
    for assignment in
        ["total = '1.00'", "total = 'x'", "state = 'authorized'", "state = 'rejected'", "series = '2'"]
    {
        let fixture = ArcaFixture::new(build_fast_timing());
        fixture.arca.issue_many(build_sales(1..=2), Wait::up_to_ms(0)).unwrap();
        alter_document(&fixture, "sale-1", assignment);
        fixture.client.run_until_idle(None).unwrap();
        assert_set_aside(&fixture, "sale-1");
        fixture.arca.resolve("sale-1", Resolution::Retry, "Ana", "corrupt").unwrap();
        fixture.client.run_until_idle(None).unwrap();
        assert_eq!(fixture.get_document("sale-1").number, Some(2), "{assignment}");
        fixture.assert_vouchers_match();
    }
}

#[test]
fn altered_authorized_row_is_not_printed_exported_or_credited_until_restored() {
    let adopt = Resolution::Adopt { number: 1 };
    for (assignment, resolution) in [
        ("total = '1.00'", &Resolution::Retry),
        ("total = 'x'", &Resolution::Retry),
        ("voucher_number = 2", &Resolution::Retry),
        ("state = 'rejected'", &Resolution::Retry),
        ("authorization_code = '99999999999999'", &adopt),
        ("qr = x'ff'", &adopt),
    ] {
        let fixture = ArcaFixture::new(build_fast_timing());
        let (original, arca) = (fixture.issue_invoice("sale", 100), &fixture.arca);
        fixture.issue_invoice("other", 200);
        let reference = serde_json::json!([{"voucher_type": 6, "point_of_sale": 1, "number": 1}]);
        let associated = serde_json::from_value(reference).unwrap();
        let note =
            ArcaInvoice { kind: Some(talonario::ArcaKind::CreditNote), associated, ..build_invoice(1) };
        alter_document(&fixture, "sale", assignment);

        assert_corrupt(arca.render("sale", Format::Pdf, None));
        assert_set_aside(&fixture, "sale");
        assert_corrupt(arca.credit("note", "sale", None, None));
        let outcomes =
            arca.issue_many(vec![ArcaSale { key: "note".to_owned(), invoice: note }], None).unwrap();
        assert!(outcomes[0].findings[0].english.contains("corrupt"));
        let path = fixture.directory.path().join("sales.csv").display().to_string();
        assert_corrupt(arca.export_csv(Date::constant(2020, 1, 1), Date::constant(2099, 1, 1), &path, None));
        assert_corrupt(arca.revise("sale", build_invoice(100), None));
        assert!(arca.resolve("sale", Resolution::Withdraw, "Ana", "corrupt").is_err());
        if *resolution == adopt {
            assert_corrupt(arca.resolve("sale", Resolution::Retry, "Ana", "corrupt"));
        }

        let restored = arca.resolve("sale", resolution.clone(), "Ana", "corrupt").unwrap();
        assert_eq!(
            (restored.deliverable, restored.total, restored.qr),
            (true, original.total, original.qr),
            "{assignment}"
        );
        assert!(arca.render("sale", Format::Pdf, None).is_ok());
        assert_eq!(arca.health().unwrap().level, HealthLevel::Ok);
        fixture.assert_vouchers_match();
    }
}

#[test]
fn sunat_with_corrupt_revision_file_or_row_files_other_documents() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let sunat = open_sunat(&fixture);
    sunat.issue("file", build_factura(10)).unwrap();
    fixture.execute_sql("UPDATE talonario_files SET content = x'ff' WHERE attachment_id IS NOT NULL");
    for (key, invoice) in [
        ("revision", build_boleta(77)),
        ("row", build_boleta(20)),
        ("factura", build_factura(30)),
        ("boleta", build_boleta(40)),
    ] {
        sunat.issue(key, invoice).unwrap();
    }
    journal_sql::tamper_revision_totals(&fixture.get_database_url(), "77.00", "1.00");
    alter_document(&fixture, "row", "total = '1.00'");
    assert_eq!((sunat.flush(None).unwrap().pending, fixture.sandbox.filings().len()), (0, 2));
    assert_eq!(sunat.health().unwrap().level, HealthLevel::Critical);
    assert_corrupt(sunat.render("row", Format::Pdf, None));
    assert_corrupt(sunat.resolve("row", Resolution::Keep, "Ana", "corrupt"));

    sunat.resolve("row", Resolution::Retry, "Ana", "corrupt").unwrap();
    for (key, invoice) in [("file", build_factura(10)), ("revision", build_boleta(77))] {
        sunat.resolve(key, Resolution::Withdraw, "Ana", "corrupt").unwrap();
        sunat.revise(key, invoice).unwrap();
    }
    assert_eq!((sunat.flush(None).unwrap().pending, fixture.sandbox.filings().len()), (0, 5));
    assert_eq!(sunat.health().unwrap().level, HealthLevel::Ok);
}
