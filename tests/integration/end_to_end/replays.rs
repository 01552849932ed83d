//! A replay is marked, and is answered from the journal.

use talonario::{ArcaCredit, ArcaInvoice, Error, SunatCredit, Wait};
use talonario_tests::fixtures::{ArcaFixture, build_fast_timing, build_invoice, build_sales};
use talonario_tests::sunat_fixtures::{self, build_factura};

#[test]
fn repeated_issue_credit_and_revise_are_marked_and_equal_first_result() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.arca.issue("withdrawn", build_invoice(5), Wait::up_to_ms(0)).unwrap();
    fixture.arca.withdraw("withdrawn", "Ana", "wrong amount").unwrap();
    let call_all = || {
        [
            fixture.issue_invoice("sale", 100),
            fixture.arca.credit("note", "sale", None, None).unwrap(),
            fixture.arca.revise("withdrawn", build_invoice(6), None).unwrap(),
        ]
    };
    let (first, second) = (call_all(), call_all());
    assert_eq!(first, second);
    assert_eq!(
        [first, second].map(|documents| documents.map(|document| document.replayed)),
        [[false; 3], [true; 3]]
    );
    assert!(!fixture.get_document("sale").replayed);
}

#[test]
fn issue_many_marks_stored_and_repeated_keys() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.arca.issue_many(build_sales([1]), None).unwrap();
    let outcomes = fixture.arca.issue_many(build_sales([1, 2, 2]), None).unwrap();
    let marks: Vec<_> = outcomes.into_iter().map(|outcome| outcome.document.unwrap().replayed).collect();
    assert_eq!(marks, [true, false, true]);
}

/// An explicit value stands for the default that another release derived.
#[test]
fn credit_with_other_derived_defaults_is_replay_and_other_lines_conflict() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture
        .arca
        .issue("sale", ArcaInvoice { discount: Some(10.into()), ..build_invoice(100) }, None)
        .unwrap();
    let part = ArcaCredit { lines: Some(build_invoice(50).lines), ..ArcaCredit::default() };
    let credit = |credit| fixture.arca.credit("note", "sale", credit, None);
    let first = credit(Some(ArcaCredit { discount: Some(4.into()), ..part.clone() })).unwrap();
    assert_eq!(credit(Some(part.clone())), Ok(first));
    for other in [None, Some(ArcaCredit { discount: Some(3.into()), ..part })] {
        assert!(matches!(credit(other), Err(Error::KeyConflict { .. })));
    }

    let sunat = fixture.client.sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), false)).unwrap();
    for key in ["sale", "other"] {
        sunat.issue(key, build_factura(100)).unwrap();
    }
    let described = SunatCredit { description: Some("Anulación".to_owned()), ..SunatCredit::default() };
    let first = sunat.credit("note", "sale", Some(described)).unwrap();
    assert_eq!(sunat.credit("note", "sale", None), Ok(first));
    assert!(matches!(sunat.credit("note", "other", None), Err(Error::KeyConflict { .. })));
}
