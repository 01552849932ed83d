//! Boletas and their summaries.

use serde_json::json;
use talonario::State::{Authorized, Conflict, ManualReview, Rejected};
use talonario::{Resolution, SunatSale};
use talonario_sandbox::FilingState;
use talonario_tests::simulation::{CallOutcome, outage};
use talonario_tests::sunat_fixtures::{
    CHECK_VALIDITY, GET_STATUS, SEND_SUMMARY, build_boleta, build_invoice,
};

use super::{DAY_MS, LAG, SunatFixture, build_fault, build_rejection};

fn with_boletas(has_consulta: bool, count: i64) -> SunatFixture {
    let fixture = SunatFixture::new(has_consulta);
    let sales =
        (1..=count).map(|number| SunatSale { key: number.to_string(), invoice: build_boleta(number) });
    fixture.sunat.issue_many(sales.collect()).unwrap();
    fixture
}

#[test]
fn a_finished_day_goes_in_summaries_of_500_and_today_waits_for_a_flush() {
    let fixture = with_boletas(false, 501);
    let work = fixture.client.run_until_idle(None).unwrap();
    assert_eq!((work.pending, work.waiting_for_tomorrow, fixture.count_calls(SEND_SUMMARY)), (501, 501, 0));
    fixture.simulation.advance_clock_ms(DAY_MS);
    fixture.issue_invoice("today", build_boleta(5));
    fixture.script_calls([(GET_STATUS, LAG), (GET_STATUS, LAG)]);
    assert_eq!(
        (fixture.run_worker().pending, fixture.count_calls(SEND_SUMMARY), fixture.list_filing_states().len()),
        (1, 2, 501)
    );
    assert_eq!((fixture.flush_and_run_worker().pending, fixture.count_calls(SEND_SUMMARY)), (0, 3));
    assert!(fixture.sunat.cdr("501", None).unwrap().is_some());
}

#[test]
fn after_a_lost_ticket_each_boleta_is_checked_and_none_is_reported_twice() {
    for (has_consulta, state, findings) in
        [(true, Authorized, &["no_cdr"][..]), (false, ManualReview, &["2223", "unconfirmed"])]
    {
        let fixture = with_boletas(has_consulta, 3);
        fixture.script_calls([(SEND_SUMMARY, CallOutcome::ReplyLost), (CHECK_VALIDITY, LAG)]);
        fixture.flush_and_run_worker();
        ["1", "2", "3"].iter().for_each(|key| fixture.assert_document(key, state, findings));
        assert_eq!(
            (
                fixture.count_calls(SEND_SUMMARY),
                fixture.simulation.authority.error_count(2282),
                fixture.list_filing_states().len()
            ),
            (2, 0, 3)
        );
    }
}

#[test]
fn a_ticket_that_sunat_forgets_ends_the_same_way() {
    let fixture = with_boletas(true, 2);
    fixture.script_calls(std::iter::repeat_n((GET_STATUS, build_fault(127)), 3));
    fixture.flush_and_run_worker();
    fixture.assert_document("2", Authorized, &["no_cdr"]);
}

#[test]
fn one_boleta_that_was_already_reported_does_not_stop_the_other_nine() {
    for has_consulta in [true, false] {
        let fixture = with_boletas(has_consulta, 10);
        fixture.add_external_filing(3, "B001", 7, "99.00");
        assert_eq!((fixture.flush_and_run_worker().pending, fixture.list_filing_states().len()), (0, 10));
        fixture.assert_document("7", Conflict, &["2282", "number_used"]);
        (1..=10)
            .filter(|key| *key != 7)
            .for_each(|key| fixture.assert_document(&key.to_string(), Authorized, &[]));
    }
}

#[test]
fn a_summary_is_made_anew_when_its_name_is_taken_or_its_certificate_refused() {
    let fixture = with_boletas(false, 2);
    fixture.script_calls([(SEND_SUMMARY, build_fault(2223)), (SEND_SUMMARY, build_fault(2326))]);
    fixture.flush_and_run_worker();
    fixture.assert_document("1", Authorized, &[]);
    assert_eq!(fixture.simulation.list_signed_files().len(), 2 + 3);
}

#[test]
fn a_boleta_whose_summary_fails_is_unreported_and_not_rejected() {
    let fixture = with_boletas(false, 1);
    fixture.script_calls([(SEND_SUMMARY, build_rejection(2513))]);
    fixture.flush_and_run_worker();
    fixture.assert_document("1", ManualReview, &["2513"]);
    fixture.sunat.resolve("1", Resolution::Retry, "operator", "it was SUNAT's fault").unwrap();
    fixture.run_worker();
    fixture.assert_document("1", Authorized, &[]);
}

#[test]
fn an_unreported_boleta_is_reported_and_then_voided() {
    let fixture = with_boletas(false, 2);
    fixture.sunat.void_document("1", "cashier", "Emitida por error").unwrap();
    assert_eq!((fixture.run_worker().pending, fixture.list_filing_states()), (1, vec![FilingState::Voided]));
    fixture.assert_document("1", Rejected, &["voided"]);
    assert!(fixture.sunat.voiding_cdr("1", None).unwrap().is_some());
    assert_ne!(fixture.sunat.cdr("1", None), fixture.sunat.voiding_cdr("1", None));
}

#[test]
fn a_summary_line_has_its_igv_rate_its_bags_and_its_gifts() {
    let fixture = SunatFixture::new(false);
    let bags = json!({"description": "Bolsa", "quantity": 2, "unit_price": "0.10", "tax": "unaffected", "free": "bonus", "plastic_bag": true});
    let rice = json!({"description": "Papa", "quantity": 1, "unit_price": 10, "tax": "exonerated"});
    assert_eq!(
        fixture
            .issue_invoice("a", build_invoice(json!({"series": "B001", "lines": [rice, bags]})))
            .total
            .to_string(),
        "11.00"
    );
    fixture.flush_and_run_worker();
    let summary = fixture
        .simulation
        .list_signed_files()
        .into_iter()
        .find(|xml| xml.contains("<SummaryDocuments"))
        .unwrap();
    for part in [
        ">0.00</cbc:TaxAmount><cac:TaxCategory><cbc:Percent>18.00</cbc:Percent><cac:TaxScheme><cbc:ID>1000<",
        ">1.00</cbc:TaxAmount><cac:TaxCategory><cac:TaxScheme><cbc:ID>7152<",
        ">10.00</cbc:PaidAmount><cbc:InstructionID>02<",
        ">0.20</cbc:PaidAmount><cbc:InstructionID>08<",
    ] {
        assert!(summary.contains(part), "{part}");
    }
}

#[test]
fn a_hundred_tills_sell_through_forty_minutes_of_outage_and_return_apart() {
    let recovery = outage::run(100, 40);
    println!("{recovery:?}");
    assert_eq!(recovery.filed_count, recovery.sale_count);
    assert!(recovery.sale_count > 500 && recovery.max_issuers_per_second <= 10, "{recovery:?}");
}
