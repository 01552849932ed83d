//! Revising, withdrawing and resolving.

use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;

#[test]
fn revise_rejected_document_keeps_key_and_previous_revision() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::Refuse { index: 0, code: 10015 }, 1);
    assert_eq!(
        (fixture.issue_invoice("a", 1).state, fixture.issue_invoice("a", 1).state),
        (State::Rejected, State::Rejected)
    );
    assert_eq!(fixture.issue_invoice("b", 2).number, Some(1));

    let moved = ArcaInvoice { point_of_sale: 2, ..build_invoice(3) };
    assert!(matches!(fixture.arca.revise("a", build_invoice(-3), None), Err(Error::Invalid { .. })));
    let revised = fixture.arca.revise("a", moved.clone(), None).unwrap();
    assert_eq!(
        (revised.revision, revised.series.as_str(), revised.number, revised.deliverable),
        (2, "2", Some(1), true)
    );
    assert_eq!(
        (fixture.arca.revise("a", moved.clone(), None).unwrap(), fixture.issue_invoice("a", 1)),
        (revised.clone(), revised)
    );
    assert_eq!(
        [Some(1), None].map(|revision| fixture.arca.invoice("a", revision).unwrap()),
        [build_invoice(1), moved]
    );
    let history = fixture.arca.journal().history("a").unwrap();
    assert_eq!(
        (history[2].state, list_codes(&history[2].findings), history[3].event),
        (State::Rejected, vec!["10015"], Event::Revised)
    );

    for key in ["a", "b"] {
        assert!(matches!(fixture.arca.revise(key, build_invoice(9), None), Err(Error::NotAllowed { .. })));
    }
    fixture.assert_vouchers_match();
}

#[test]
fn withdraw_succeeds_only_if_authority_cannot_have_document() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.arca.issue("unsent", build_invoice(1), Wait::up_to_ms(0)).unwrap();
    assert!(matches!(fixture.arca.withdraw("unsent", "operator", " "), Err(Error::Invalid { .. })));
    let withdrawn = fixture.arca.withdraw("unsent", "operator", "the customer left").unwrap();
    assert_eq!((withdrawn.state, list_codes(&withdrawn.findings)), (State::Rejected, vec!["withdrawn"]));
    let step = fixture.arca.journal().history("unsent").unwrap().pop().unwrap();
    assert_eq!(
        (step.event, step.who.as_deref(), step.why.as_deref()),
        (Event::Resolved, Some("operator"), Some("the customer left"))
    );

    assert_eq!(fixture.issue_invoice("authorized", 2).number, Some(1));
    fixture.inject_fault(AUTHORIZE, FaultKind::DropRequest, 2);
    assert!(fixture.issue_invoice("unknown outcome", 3).pending);
    for key in ["authorized", "unknown outcome"] {
        assert_eq!(
            list_codes(fixture.arca.withdraw(key, "operator", "no").unwrap_err().findings()),
            ["wrong_state"]
        );
    }
}

#[test]
fn resolve_adopt_after_backup_restore_recovers_vouchers() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("before", 1);
    let backup = fixture.directory.path().join("backup.db");
    rusqlite::Connection::open(fixture.get_journal_path())
        .unwrap()
        .execute("VACUUM INTO ?", [backup.to_str()])
        .unwrap();
    let issued_after_backup = fixture.issue_invoice("after", 2);

    let client = Talonario::open(&format!("sqlite:{}", backup.display()), &build_keyring(), None).unwrap();
    let restored = client.arca(fixture.build_issuer()).unwrap();
    for (key, amount) in [("after", 2), ("identical", 2)] {
        restored.issue(key, build_invoice(amount), Wait::up_to_ms(0)).unwrap();
    }
    let adopt = |key, number| restored.resolve(key, Resolution::Adopt { number }, "operator", "restored");
    let get_error_code = |key, number| adopt(key, number).unwrap_err().findings()[0].code.clone();
    assert_eq!(
        [get_error_code("after", 1), get_error_code("after", 3)],
        ["voucher_differs", "voucher_missing"]
    );
    assert_eq!(adopt("after", 2).unwrap().qr, issued_after_backup.qr);
    assert_eq!(get_error_code("identical", 2), "number_taken");
    client.run_due(None).unwrap();
    assert_vouchers_match(&list_all_documents(&restored.journal()), &fixture.sandbox.vouchers());
    assert_eq!(fixture.sandbox.vouchers().len(), 3);
}
