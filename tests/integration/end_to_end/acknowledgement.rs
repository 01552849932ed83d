//! Rejections that no caller received, and their effect on health.

use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;
use talonario_tests::sunat_fixtures::{self, SEND_BILL, build_factura};

const REJECTION: FaultKind = FaultKind::Refuse { index: 0, code: 10015 };

fn get_level(health: Result<Health>) -> (HealthLevel, i64) {
    health.map(|health| (health.level, health.unacknowledged)).unwrap()
}

fn list_keys(documents: &[Document]) -> Vec<&str> {
    documents.iter().map(|document| document.key.as_str()).collect()
}

#[test]
fn health_after_rejection_in_worker_is_critical_until_revised_or_acknowledged() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let arca = &fixture.arca;
    fixture.inject_fault(AUTHORIZE, REJECTION, 2);
    arca.issue_many(build_sales(0..3), Wait::up_to_ms(0)).unwrap();
    let work = fixture.client.run_until_idle(None).unwrap();
    assert_eq!((work.pending, list_keys(&work.rejected)), (0, vec!["sale-0", "sale-1"]));
    assert_eq!(list_codes(&arca.health().unwrap().findings), ["rejected"]);

    assert_eq!(fixture.issue_invoice("sale-0", 100).state, State::Rejected);
    assert_eq!(get_level(arca.health()), (HealthLevel::Critical, 2));
    assert!(arca.revise("sale-0", build_invoice(1), None).unwrap().deliverable);
    assert_eq!(list_keys(&arca.journal().list_unacknowledged(10).unwrap()), ["sale-1"]);

    assert!(matches!(arca.acknowledge("sale-2", "ana", "why"), Err(Error::NotAllowed { .. })));
    assert!(matches!(arca.acknowledge("sale-1", "ana", " "), Err(Error::Invalid { .. })));
    assert_eq!(get_level(arca.health()), (HealthLevel::Critical, 1));
    assert_eq!(arca.acknowledge("sale-1", "ana", "invoiced by hand").unwrap().state, State::Rejected);
    assert_eq!(get_level(arca.health()), (HealthLevel::Ok, 0));
    let step = arca.journal().history("sale-1").unwrap().pop().unwrap();
    assert_eq!((step.who.as_deref(), step.why.as_deref()), (Some("ana"), Some("invoiced by hand")));

    fixture.inject_fault(AUTHORIZE, REJECTION, 1);
    arca.revise("sale-1", build_invoice(2), Wait::up_to_ms(0)).unwrap();
    assert_eq!(list_keys(&fixture.client.run_until_idle(None).unwrap().rejected), ["sale-1"]);
}

#[test]
fn health_after_withdrawal_or_rejection_returned_to_caller_is_ok() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, REJECTION, 1);
    assert_eq!(fixture.issue_invoice("returned", 1).state, State::Rejected);
    fixture.arca.issue("withdrawn", build_invoice(2), Wait::up_to_ms(0)).unwrap();
    fixture.arca.withdraw("withdrawn", "ana", "the customer left").unwrap();
    assert_eq!(get_level(fixture.arca.health()), (HealthLevel::Ok, 0));
}

#[test]
fn health_after_sunat_rejects_delivered_factura_is_critical_until_acknowledged() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let sunat = fixture.client.sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), true)).unwrap();
    fixture.inject_fault(SEND_BILL, FaultKind::Refuse { index: 0, code: 2800 }, 1);
    for key in ["rejected", "voided"] {
        assert!(sunat.issue(key, build_factura(10)).unwrap().deliverable);
    }
    sunat.void_document("voided", "ana", "never delivered").unwrap();
    let work = sunat.flush(None).unwrap();
    assert_eq!((work.pending, list_keys(&work.rejected)), (0, vec!["rejected"]));
    assert_eq!(get_level(sunat.health()), (HealthLevel::Critical, 1));
    sunat.acknowledge("rejected", "ana", "the customer returned it").unwrap();
    assert_eq!(get_level(sunat.health()), (HealthLevel::Ok, 0));
}
