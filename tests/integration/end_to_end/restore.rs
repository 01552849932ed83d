//! Backups, restored journals, and vouchers that the journal does not know.

use std::fs;

use talonario::*;
use talonario_tests::fixtures::*;
use talonario_tests::production_proxy::start_production_proxy;

fn open_journal(fixture: &ArcaFixture, name: &str, issuer: ArcaIssuer) -> (Talonario, Arca) {
    let url = format!("sqlite:{}", fixture.directory.path().join(name).display());
    let client = Talonario::open(&url, &build_keyring(), build_options(build_fast_timing())).unwrap();
    let arca = client.arca(issuer).unwrap();
    (client, arca)
}

/// Whether a new client finds the SUNAT series closed, which only a restore causes here.
fn is_treated_as_restored(fixture: &ArcaFixture, key: &str) -> bool {
    let (client, _) = fixture.open_replica(build_fast_timing());
    let sunat =
        client.sunat(talonario_tests::sunat_fixtures::build_issuer(&fixture.sandbox.url(), false)).unwrap();
    let result = sunat.issue(key, talonario_tests::sunat_fixtures::build_boleta(10));
    client.close();
    result.inspect_err(|error| assert_eq!(list_codes(error.findings()), ["series_closed"])).is_err()
}

fn build_production_issuer(fixture: &ArcaFixture) -> ArcaIssuer {
    convert_to_production(build_issuer(&start_production_proxy(&fixture.sandbox.url()), CERTIFICATE.clone()))
}

fn list_states(documents: &[Document]) -> Vec<(State, Option<i64>)> {
    documents.iter().map(|document| (document.state, document.number)).collect()
}

#[test]
fn issue_with_unknown_voucher_holds_back_one_equal_sale_until_released() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("first", 1);
    fixture.sandbox.add_voucher(TAX_ID, 1, 6, "121.00", None).unwrap();
    let documents = [("held", 121), ("other", 5), ("identical", 121)]
        .map(|(key, amount)| fixture.issue_invoice(key, amount));
    assert_eq!(
        list_states(&documents),
        [(State::ManualReview, None), (State::Authorized, Some(3)), (State::Authorized, Some(4))]
    );
    assert_eq!(list_codes(&documents[0].findings), ["voucher_exists"]);
    assert_eq!(fixture.arca.health().unwrap().level, HealthLevel::Critical);

    assert_eq!(
        list_states(&fixture.arca.release_matches("Ana", "another system's").unwrap()),
        [(State::Prepared, None)]
    );
    assert_eq!(fixture.issue_invoice("held", 121).number, Some(5));
    assert_eq!(fixture.issue_invoice("later", 121).number, Some(6));
    assert_eq!(fixture.arca.adopt_matches("Ana", "none is left").unwrap(), []);
}

#[test]
fn issue_many_after_restore_with_pipelined_batches_holds_back_every_lost_sale() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("before", 1);
    fixture.client.backup_to(fixture.directory.path().join("backup.db").to_str().unwrap()).unwrap();
    fixture.arca.issue_many(build_sales(300..360), None).unwrap();

    let (_client, restored) = open_journal(&fixture, "backup.db", fixture.build_issuer());
    // The lost sales are in the second batch, which would be committed while the first is in flight.
    restored.issue_many(build_sales(0..500), Wait::up_to_ms(0)).unwrap();
    restored.issue_many(build_sales(0..500), None).unwrap();
    assert_eq!(restored.adopt_matches("Ana", "restored").unwrap().len(), 60);
    assert_eq!(fixture.sandbox.vouchers().len(), 501);
    assert_vouchers_match(&list_all_documents(&restored.journal()), &fixture.sandbox.vouchers());
    assert_eq!(restored.journal().history("sale-300").unwrap().pop().unwrap().who.as_deref(), Some("Ana"));
}

#[test]
fn withdraw_after_restore_refuses_document_that_was_pending() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.arca.issue("queued", build_invoice(1), Wait::up_to_ms(0)).unwrap();
    fixture.client.backup_to(fixture.directory.path().join("backup.db").to_str().unwrap()).unwrap();
    let (_client, restored) = open_journal(&fixture, "backup.db", fixture.build_issuer());
    assert_eq!(
        list_codes(restored.withdraw("queued", "Ana", "left").unwrap_err().findings()),
        ["wrong_state"]
    );
}

#[test]
fn backup_to_with_existing_file_or_missing_directory_returns_error() {
    let fixture = ArcaFixture::new(build_fast_timing());
    for path in [fixture.get_journal_path(), fixture.directory.path().join("missing/backup.db")] {
        let error = fixture.client.backup_to(path.to_str().unwrap()).unwrap_err();
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }
}

#[test]
fn open_with_watermark_as_a_crash_leaves_it_reports_no_restore() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let path = fixture.directory.path().join(".journal.db.watermark");
    assert!(!is_treated_as_restored(&fixture, "first"));
    let stale = fs::read(&path).unwrap();
    let torn = [b"9", &stale[1..]].concat();
    for (index, content) in [stale, torn, vec![0; 40], Vec::new()].into_iter().enumerate() {
        fs::write(&path, content).unwrap();
        assert!(!is_treated_as_restored(&fixture, &index.to_string()));
    }
}

#[test]
fn open_after_journal_is_emptied_reports_restore_unless_it_was_deleted() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.client.close();
    assert!(!is_treated_as_restored(&fixture, "first"));
    fs::write(fixture.get_journal_path(), "").unwrap();
    assert!(is_treated_as_restored(&fixture, "first"));
    fs::remove_file(fixture.get_journal_path()).unwrap();
    assert!(!is_treated_as_restored(&fixture, "first"));
}

#[test]
fn issue_in_production_with_used_series_stays_queued_until_opened() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.add_voucher(TAX_ID, 1, 6, "121.00", None).unwrap();
    fixture.sandbox.add_voucher(TAX_ID, 1, 8, "121.00", None).unwrap();
    let (_client, arca) = open_journal(&fixture, "journal.db", build_production_issuer(&fixture));
    let queued = arca.issue("sale", build_invoice(121), None).unwrap();
    assert_eq!((queued.state, list_codes(&queued.findings)), (State::Prepared, vec!["series_not_open"]));
    assert_eq!(arca.health().unwrap().level, HealthLevel::Critical);
    let in_empty_series =
        arca.issue("other", ArcaInvoice { point_of_sale: 2, ..build_invoice(121) }, None).unwrap();
    assert_eq!(in_empty_series.number, Some(1));

    let error = arca.open_series(1, Some(6), Some(3), None).unwrap_err();
    assert!(error.to_string().contains("next_number is 3; for this series it must be 1 to 2"), "{error}");
    arca.open_series(1, None, None, None).unwrap();
    assert_eq!(arca.issue("sale", build_invoice(121), None).unwrap().number, Some(2));
    assert_eq!(arca.credit("refund", "sale", None, None).unwrap().number, Some(2));
    assert!(!list_codes(&arca.health().unwrap().findings).contains(&"series_not_open"));
}

#[test]
fn open_series_with_first_number_holds_back_sales_of_lost_journal() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let issued = fixture.issue_invoice("sale", 121);
    let (_client, arca) = open_journal(&fixture, "new.db", build_production_issuer(&fixture));
    arca.open_series(1, Some(6), Some(1), None).unwrap();
    assert_eq!(arca.issue("sale", build_invoice(121), None).unwrap().state, State::ManualReview);
    assert_eq!(arca.adopt_matches("Ana", "lost").unwrap()[0].authorization_code, issued.authorization_code);
}
