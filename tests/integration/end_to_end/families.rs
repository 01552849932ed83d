//! What the journal does alike for every document family: key ownership, references and credit limits.

use serde_json::json;
use talonario::*;
use talonario_tests::fixtures::*;
use talonario_tests::sunat_fixtures::{self, build_factura};

/// A SUNAT issuer that shares the fixture's journal and tenant.
fn open_sunat(fixture: &ArcaFixture) -> Sunat {
    let tenant = Some(fixture.arca.health().unwrap().tenant);
    fixture
        .client
        .sunat(SunatIssuer { tenant, ..sunat_fixtures::build_issuer(&fixture.sandbox.url(), true) })
        .unwrap()
}

fn build_sunat_note(number: i64, amount: i64) -> SunatInvoice {
    let note = json!({"kind": "credit_note", "reason": 7, "description": "Devolución", "series": "F001", "number": number});
    SunatInvoice { note: Some(from_json_value(note).unwrap()), ..build_factura(amount) }
}

fn build_arca_note(number: i64, amount: i64) -> ArcaInvoice {
    let original = ArcaReference { voucher_type: 6, point_of_sale: 1, number, date: None };
    ArcaInvoice { kind: Some(ArcaKind::CreditNote), associated: vec![original], ..build_invoice(amount) }
}

#[test]
fn calls_with_key_of_other_country_return_key_conflict() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let (arca, sunat) = (&fixture.arca, open_sunat(&fixture));
    fixture.issue_invoice("ar", 121);
    sunat.issue("pe", build_factura(118)).unwrap();
    let errors = [
        arca.issue("pe", build_invoice(121), None).err(),
        arca.revise("pe", build_invoice(121), None).err(),
        arca.credit("note", "pe", None, None).err(),
        arca.withdraw("pe", "operator", "test").err(),
        arca.resolve("pe", Resolution::Retry, "operator", "test").err(),
        arca.invoice("pe", None).err(),
        arca.render("pe", Format::Pdf, None).err(),
        sunat.issue("ar", build_factura(118)).err(),
        sunat.revise("ar", build_factura(118)).err(),
        sunat.credit("note", "ar", None).err(),
        sunat.withdraw("ar", "operator", "test").err(),
        sunat.void_document("ar", "operator", "test").err(),
        sunat.resolve("ar", Resolution::Retry, "operator", "test").err(),
        sunat.invoice("ar", None).err(),
        sunat.xml("ar", None).err(),
        sunat.cdr("ar", None).err(),
        sunat.voiding_cdr("ar", None).err(),
        sunat.render("ar", Format::Pdf, None).err(),
    ];
    for (index, error) in errors.into_iter().enumerate() {
        assert!(matches!(error, Some(Error::KeyConflict { .. })), "call {index}: {error:?}");
    }
}

#[test]
fn flush_with_other_issuer_pending_sends_and_counts_only_its_own() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let sunat = open_sunat(&fixture);
    fixture.arca.issue("ar", build_invoice(121), Wait::up_to_ms(0)).unwrap();
    sunat.issue("pe", build_factura(118)).unwrap();
    assert_eq!(sunat.flush(None).unwrap().pending, 0);
    assert_eq!(
        (fixture.get_document("pe").state, fixture.get_document("ar").state),
        (State::Authorized, State::Prepared)
    );
}

#[test]
fn issue_many_with_note_for_earlier_sale_validates_and_orders_it() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let sunat = open_sunat(&fixture);
    let inputs = [
        ("sale", build_factura(59)),
        ("excessive", build_sunat_note(1, 5_900)),
        ("first", build_sunat_note(1, 40)),
        ("second", build_sunat_note(1, 40)),
    ];
    let sales = inputs.map(|(key, invoice)| SunatSale { key: key.to_owned(), invoice });
    let outcomes = sunat.issue_many(sales.into()).unwrap();
    let codes: Vec<_> = outcomes.iter().map(|outcome| list_codes(&outcome.findings)).collect();
    assert_eq!(codes, [vec![], vec!["3286"], vec![], vec!["3286"]]);
    sunat.flush(None).unwrap();
    assert_eq!(
        (fixture.get_document("first").state, fixture.get_document("first").number),
        (State::Authorized, Some(1))
    );
}

#[test]
fn credit_after_explicit_note_counts_that_note_in_both_countries() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let sunat = open_sunat(&fixture);
    fixture.issue_invoice("ar", 121);
    fixture.arca.issue("ar-note", build_arca_note(1, 121), None).unwrap();
    assert_eq!(list_codes(fixture.arca.credit("again", "ar", None, None).unwrap_err().findings()), ["10237"]);

    sunat.issue("pe", build_factura(118)).unwrap();
    sunat.issue("pe-note", build_sunat_note(1, 118)).unwrap();
    assert_eq!(list_codes(sunat.credit("again", "pe", None).unwrap_err().findings()), ["3286"]);
}

#[test]
fn credit_limit_after_withdrawal_and_revision_follows_current_notes() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let (arca, no_wait) = (&fixture.arca, Wait::up_to_ms(0));
    fixture.issue_invoice("sale", 100);
    arca.issue("first", build_arca_note(1, 80), no_wait.clone()).unwrap();
    assert!(arca.issue("second", build_arca_note(1, 60), no_wait.clone()).is_err());
    arca.withdraw("first", "operator", "wrong amount").unwrap();
    arca.issue("second", build_arca_note(1, 60), no_wait.clone()).unwrap();
    let error = arca.revise("first", build_arca_note(1, 80), no_wait.clone()).unwrap_err();
    assert_eq!(list_codes(error.findings()), ["credit_exceeds"]);
    arca.revise("first", build_arca_note(1, 40), no_wait.clone()).unwrap();
    assert!(arca.issue("third", build_arca_note(1, 1), no_wait).is_err());
}

#[test]
fn delivery_status_through_voiding_takes_each_value() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let sunat = open_sunat(&fixture);
    let queued = fixture.arca.issue("ar", build_invoice(121), Wait::up_to_ms(0)).unwrap();
    assert_eq!(queued.delivery_status, DeliveryStatus::NotIssued);
    assert_eq!(sunat.issue("pe", build_factura(118)).unwrap().delivery_status, DeliveryStatus::Deliverable);
    let requested = sunat.void_document("pe", "operator", "never delivered").unwrap();
    assert_eq!((requested.delivery_status, requested.qr), (DeliveryStatus::VoidPending, None));
    sunat.flush(None).unwrap();
    assert_eq!(fixture.get_document("pe").delivery_status, DeliveryStatus::Voided);
}
