//! A local clock that is wrong, and one that is corrected.

use jiff::ToSpan;
use serde_json::json;
use talonario::{ArcaInvoice, ArcaService, State, Sunat, SunatInvoice};
use talonario_tests::fixtures::{AUTHORIZE, LAST_NUMBER, LOGIN, build_invoice, list_codes};
use talonario_tests::simulation::sales::SaleKind;
use talonario_tests::simulation::{CallOutcome, ScriptStep};
use talonario_tests::sunat_fixtures::{self, build_boleta, build_factura, build_issuer};

use crate::dates::{DAY_MS, DateFixture, FRIDAY};

fn open_sunat(fixture: &DateFixture) -> Sunat {
    fixture.replica.client.sunat(build_issuer("http://127.0.0.1", false)).unwrap()
}

#[track_caller]
fn assert_refused(sunat: &Sunat, invoice: SunatInvoice, code: &str) {
    assert!(list_codes(&sunat.preview(invoice.clone()).unwrap().findings).contains(&code));
    assert_eq!(list_codes(sunat.issue("refused", invoice).unwrap_err().findings()), [code]);
}

#[test]
fn worker_after_clock_correction_resumes_login_and_queue() {
    for (operation, outcome) in [
        (LOGIN, CallOutcome::Unreachable),
        (LOGIN, CallOutcome::RequestLost),
        (LAST_NUMBER, CallOutcome::RequestLost),
        (AUTHORIZE, CallOutcome::Unreachable),
    ] {
        let mut fixture = DateFixture::new(30 * DAY_MS);
        fixture.simulation.lock_state().script.push_back(ScriptStep::Call(operation, outcome));
        assert!(fixture.issue_invoice("sale", build_invoice(100)).pending, "{operation}");
        fixture.restart(0);
        fixture.simulation.run_worker(&fixture.replica.client);
        let document = fixture.get_document("sale");
        assert_eq!((document.state, document.date), (State::Authorized, Some(FRIDAY)), "{operation}");
    }
}

#[test]
fn issue_with_wrong_clock_uses_authority_date() {
    for skew_ms in [4 * DAY_MS, -4 * DAY_MS, 365 * DAY_MS] {
        for kind in [SaleKind::Undated, SaleKind::FetchedRate] {
            let mut fixture = DateFixture::new(skew_ms);
            for amount in [100, 101] {
                let document = fixture.issue_invoice(
                    &amount.to_string(),
                    kind.build_invoice(ArcaService::Wsfe, amount, FRIDAY),
                );
                assert_eq!(
                    (document.state, document.date),
                    (State::Authorized, Some(FRIDAY)),
                    "{skew_ms} {kind:?}"
                );
                fixture.restart(skew_ms);
            }
        }
    }
}

#[test]
fn issue_with_clock_past_midnight_and_valid_ticket_asks_for_authority_time() {
    let mut fixture = DateFixture::new(0);
    fixture.simulation.advance_clock_ms(6 * 3_600_000);
    fixture.issue_invoice("first", build_invoice(100));
    fixture.restart(8 * 3_600_000);
    assert_eq!(fixture.issue_invoice("second", build_invoice(101)).date, Some(FRIDAY));
    assert_eq!(fixture.simulation.authority.logins(), 1);
}

#[test]
fn issue_with_date_from_fast_clock_never_reaches_authority() {
    let mut fixture = DateFixture::new(4 * DAY_MS);
    let invoice = ArcaInvoice { date: Some(FRIDAY + 4.days()), ..build_invoice(100) };
    let unmeasured = fixture.issue_invoice("first", invoice.clone());
    assert_eq!((unmeasured.state, list_codes(&unmeasured.findings)), (State::Rejected, vec!["future_date"]));
    fixture.restart(4 * DAY_MS);
    assert_eq!(
        list_codes(fixture.replica.arca.issue("second", invoice, None).unwrap_err().findings()),
        ["future_date"]
    );
    assert_eq!(fixture.simulation.authority.calls(AUTHORIZE), 0);
}

#[test]
fn sunat_issue_with_clock_against_journal_is_refused_until_dated() {
    for is_sent in [false, true] {
        for skew_ms in [-10 * DAY_MS, 365 * DAY_MS] {
            let mut fixture = DateFixture::new(0);
            open_sunat(&fixture).issue("first", build_factura(100)).unwrap();
            if is_sent {
                fixture.simulation.run_worker(&fixture.replica.client);
            }
            fixture.restart(skew_ms);
            assert_refused(&open_sunat(&fixture), build_factura(101), "clock_skew");
            assert!(open_sunat(&fixture).issue("first", build_factura(100)).unwrap().deliverable);
        }
    }
    let fixture = DateFixture::new(0);
    let sunat = open_sunat(&fixture);
    sunat.issue("first", build_boleta(100)).unwrap();
    fixture.simulation.advance_clock_ms(365 * DAY_MS);
    sunat.issue("reopening", SunatInvoice { date: Some(FRIDAY + 365.days()), ..build_boleta(101) }).unwrap();
    assert!(sunat.issue("next", build_boleta(102)).unwrap().deliverable);
}

#[test]
fn sunat_issue_with_measured_skew_uses_authority_date() {
    for skew_days in [-10, 365] {
        let mut fixture = DateFixture::new(skew_days * DAY_MS);
        open_sunat(&fixture).issue("unmeasured", build_factura(100)).unwrap();
        fixture.simulation.run_worker(&fixture.replica.client);
        fixture.restart(skew_days * DAY_MS);
        let sunat = open_sunat(&fixture);
        let misdated = SunatInvoice { date: Some(FRIDAY + skew_days.days()), ..build_boleta(101) };
        assert_refused(&sunat, misdated, if skew_days < 0 { "misdated" } else { "2329" });
        assert_eq!(sunat.issue("boleta", build_boleta(102)).unwrap().date, Some(FRIDAY));
        fixture.simulation.advance_clock_ms(DAY_MS);
        fixture.simulation.run_worker(&fixture.replica.client);
        assert_eq!(sunat.journal().get("boleta").unwrap().unwrap().state, State::Authorized);
    }
}

#[test]
fn sunat_issue_with_boleta_dated_last_year_is_refused() {
    let fixture = DateFixture::new(0);
    let sunat = open_sunat(&fixture);
    sunat.issue("first", build_boleta(100)).unwrap();
    assert_refused(
        &sunat,
        sunat_fixtures::build_invoice(json!({"series": "B001", "date": "2026-01-08"})),
        "misdated",
    );
}
