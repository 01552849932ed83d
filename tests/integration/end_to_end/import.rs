//! Imports of ARCA's vouchers.

use serde_json::json;
use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;

/// Another journal of the same taxpayer, on the sandbox of `fixture`.
fn open_other_journal(fixture: &ArcaFixture) -> (Talonario, Arca) {
    let url = format!("sqlite:{}", fixture.directory.path().join("other.db").display());
    let client = Talonario::open(&url, &build_keyring(), build_options(build_fast_timing())).unwrap();
    let arca = client.arca(fixture.build_issuer()).unwrap();
    (client, arca)
}

fn list_statuses(outcomes: &[ImportOutcome]) -> Vec<ImportStatus> {
    outcomes.iter().map(|outcome| outcome.status).collect()
}

/// Each row's cells from the date to the total, except the buyer's name, which WSFEv1 and WSMTXCA do not store.
fn list_csv_rows(arca: &Arca) -> Vec<String> {
    let mut csv = Vec::new();
    arca.write_csv((Date::ZERO, Date::MAX), None, &mut csv).unwrap();
    let format_row = |row: &str| {
        let cells: Vec<_> = row.split(';').collect();
        [&cells[..6], &cells[7..20]].concat().join(";")
    };
    let mut rows: Vec<_> = String::from_utf8(csv).unwrap().lines().map(format_row).collect();
    rows.sort();
    rows
}

fn build_mixed_invoice(service: ArcaService) -> ArcaInvoice {
    let mut invoice = json!({
        "point_of_sale": 1, "prices_include_tax": false, "discount": "10.01",
        "lines": [
            {"description": "Yerba", "quantity": "3", "unit_price": "333.33", "vat": "21"},
            {"description": "Pan", "quantity": "0.75", "unit_price": "1999.99", "vat": "10.5", "unit": 1},
            {"description": "Libro", "quantity": "1", "unit_price": "50", "vat": "exempt"},
        ],
    });
    if service != ArcaService::Wsfex {
        invoice["buyer"] = json!({"id_type": "cuit", "id": "30000000007", "vat_status": "registered"});
        invoice["other_taxes"] = json!([{"id": 99, "description": "Tasa", "rate": "1.5"}]);
    }
    convert_to_service(service, from_json_value(invoice).unwrap())
}

#[test]
fn import_vouchers_from_each_service_keeps_amounts_and_allows_credit() {
    for service in [ArcaService::Wsfe, ArcaService::Wsfex, ArcaService::Wsmtxca] {
        let fixture = ArcaFixture::new(build_fast_timing());
        let issued = fixture.arca.issue("sale", build_mixed_invoice(service), None).unwrap();
        let (_client, arca) = open_other_journal(&fixture);
        let import = || arca.import_vouchers(1, issued.voucher_type, None, None, Some(service)).unwrap();
        let key = import().remove(0).key.unwrap();

        let imported = arca.journal().get(&key).unwrap().unwrap();
        let Document { created_at, updated_at, ref findings, .. } = imported;
        let findings = findings.clone();
        assert_eq!(
            imported,
            Document { key: key.clone(), created_at, updated_at, findings, ..issued.clone() }
        );
        assert_eq!(list_csv_rows(&arca), list_csv_rows(&fixture.arca), "{service}");
        let audit = arca.queries(Some(service)).unwrap().audit(1, issued.voucher_type, None, None).unwrap();
        assert_eq!((audit.compared, audit.differences), (1, vec![]), "{service}");
        assert_eq!(list_statuses(&import()), [ImportStatus::Unchanged]);
        assert_eq!(list_all_documents(&arca.journal()), [imported]);
        assert_eq!(arca.journal().changes(0, 10).unwrap().documents, []);
        assert_eq!(
            list_codes(arca.render(&key, Format::Pdf, None).unwrap_err().findings()),
            ["not_printable"]
        );

        let note = arca.credit("refund", &key, None, None).unwrap();
        assert_eq!(
            (note.state, note.total),
            (State::Authorized, issued.total),
            "{service}: {:?}",
            note.findings
        );
    }
}

#[test]
fn import_vouchers_in_either_order_counts_notes_against_originals() {
    for voucher_types in [[6, 8], [8, 6]] {
        let fixture = ArcaFixture::new(build_fast_timing());
        fixture.issue_invoice("sale", 100);
        let build_credit =
            |amount| Some(ArcaCredit { lines: Some(build_invoice(amount).lines), ..ArcaCredit::default() });
        fixture.arca.credit("refund", "sale", build_credit(70), None).unwrap();
        let (_client, arca) = open_other_journal(&fixture);
        for voucher_type in voucher_types {
            let outcomes = arca.import_vouchers(1, voucher_type, None, None, None).unwrap();
            assert_eq!(list_statuses(&outcomes), [ImportStatus::Imported]);
        }
        let key = "import:20111111112-06-1-1";
        assert_eq!(
            list_codes(arca.credit("excess", key, build_credit(31), None).unwrap_err().findings()),
            ["10237"]
        );
        assert_eq!(arca.credit("rest", key, build_credit(30), None).unwrap().number, Some(2));
    }
}

#[test]
fn import_vouchers_past_last_number_continues_series_after_them() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("first", 100);
    (0..60).for_each(|_| _ = fixture.sandbox.add_voucher(TAX_ID, 1, 6, "77.00", None).unwrap());
    let outcomes = fixture.arca.import_vouchers(1, 6, None, Some(99), None).unwrap();
    assert_eq!(
        (outcomes.len(), outcomes[0].status, outcomes[0].key.as_deref()),
        (61, ImportStatus::Unchanged, Some("first"))
    );

    assert_eq!(fixture.issue_invoice("next", 200).number, Some(62));
    fixture.assert_vouchers_match();
    assert!(
        fixture.arca.health().unwrap().counts.contains(&StateCount { state: State::Authorized, count: 62 })
    );
}

#[test]
fn import_vouchers_with_different_or_missing_voucher_reports_it_and_continues() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("sale", 100);
    talonario_tests::journal_sql::tamper_authorization(&fixture.get_database_url(), 1);
    let stored = fixture.get_document("sale");
    fixture.sandbox.set_last_number(TAX_ID, 1, 6, 2).unwrap();
    fixture.sandbox.add_voucher(TAX_ID, 1, 6, "77.00", None).unwrap();

    let outcomes = fixture.arca.import_vouchers(1, 6, None, None, None).unwrap();
    assert_eq!(
        list_statuses(&outcomes),
        [ImportStatus::Differs, ImportStatus::Refused, ImportStatus::Imported]
    );
    assert_eq!(
        (&*outcomes[1].source, list_codes(&outcomes[1].findings)),
        ("00001-00000002", vec!["voucher_missing"])
    );
    assert_eq!(fixture.get_document("sale"), stored);
}

#[test]
fn import_vouchers_with_unanswered_request_leaves_voucher_to_its_sale() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.issue_invoice("first", 100);
    fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
    fixture.inject_fault(LAST_NUMBER, FaultKind::DropReply, 1);
    assert!(fixture.issue_invoice("second", 200).pending);

    let outcomes = fixture.arca.import_vouchers(1, 6, Some(2), None, None).unwrap();
    assert_eq!((outcomes[0].status, outcomes[0].key.as_deref()), (ImportStatus::Unchanged, Some("second")));
    assert_eq!(fixture.issue_invoice("second", 200).state, State::Authorized);
    fixture.assert_vouchers_match();
}

#[test]
fn import_vouchers_with_invalid_arguments_returns_error() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.set_last_number(TAX_ID, 1, 6, 10_001).unwrap();
    for (voucher_type, first, last, code) in
        [(6, None, None, "range"), (6, Some(3), Some(2), "range"), (49, None, None, "voucher_type")]
    {
        let error = fixture.arca.import_vouchers(1, voucher_type, first, last, None).unwrap_err();
        assert_eq!(list_codes(error.findings()), [code]);
    }
}

#[test]
fn issue_after_restore_and_import_adopts_voucher_under_own_key() {
    // The second backup has never used the series.
    for sale_count in [1, 0] {
        let fixture = ArcaFixture::new(build_fast_timing());
        fixture.arca.issue_many(build_sales(0..sale_count), None).unwrap();
        fixture.client.backup_to(fixture.directory.path().join("other.db").to_str().unwrap()).unwrap();
        let lost = fixture.issue_invoice("lost", 50);
        let build_credit =
            |amount| Some(ArcaCredit { lines: Some(build_invoice(amount).lines), ..ArcaCredit::default() });
        fixture.arca.credit("refund", "lost", build_credit(40), None).unwrap();

        let (_client, restored) = open_other_journal(&fixture);
        let imported_key =
            restored.import_vouchers(1, 6, None, None, None).unwrap().pop().unwrap().key.unwrap();
        restored.import_vouchers(1, 8, None, None, None).unwrap();
        let replayed = restored.issue("lost", build_invoice(50), None).unwrap();
        assert_eq!(
            (replayed.state, list_codes(&replayed.findings)),
            (State::ManualReview, vec!["voucher_exists"])
        );
        let adopted = restored.adopt_matches("Ana", "restored").unwrap().remove(0);
        assert_eq!((adopted.number, adopted.authorization_code), (lost.number, lost.authorization_code));

        let superseded = restored.journal().get(&imported_key).unwrap().unwrap();
        assert_eq!(
            (superseded.state, list_codes(&superseded.findings)),
            (State::Rejected, vec!["superseded"])
        );
        assert_vouchers_match(&list_all_documents(&restored.journal()), &fixture.sandbox.vouchers());
        assert_eq!(list_csv_rows(&restored), list_csv_rows(&fixture.arca));
        assert_eq!(restored.health().unwrap().unacknowledged, 0);
        let excess = restored.credit("excess", "lost", build_credit(11), None);
        assert_eq!(list_codes(excess.unwrap_err().findings()), ["10237"]);
        let outcomes = restored.import_vouchers(1, 6, None, None, None).unwrap();
        assert!(outcomes.iter().all(|outcome| outcome.status == ImportStatus::Unchanged), "{outcomes:?}");
    }
}
