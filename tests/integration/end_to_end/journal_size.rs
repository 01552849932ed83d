//! How much the journal stores for a document, and for a failed attempt.

use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;
use talonario_tests::sunat_fixtures::{self, build_boleta, build_factura};

const SAMPLE_SIZE: i64 = 300;

fn query_integer(fixture: &ArcaFixture, sql: &str) -> i64 {
    rusqlite::Connection::open(fixture.get_journal_path())
        .unwrap()
        .query_row(sql, [], |row| row.get(0))
        .unwrap()
}

fn count_events(fixture: &ArcaFixture) -> i64 {
    query_integer(fixture, "SELECT COUNT(*) FROM talonario_document_events")
}

/// The growth of the database file per document, with indexes and unused page space.
fn measure_bytes_per_document(fixture: &ArcaFixture, issue: impl Fn(&str, i64), settle: impl Fn()) -> i64 {
    let get_size =
        || query_integer(fixture, "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
    let size_before = get_size();
    (0..SAMPLE_SIZE).for_each(|index| issue(&format!("sale-{index}"), 1_000 + 37 * index));
    settle();
    assert!(fixture.list_documents().iter().all(|document| document.state == State::Authorized));
    (get_size() - size_before) / SAMPLE_SIZE
}

fn measure_sunat_document(build_invoice: fn(i64) -> SunatInvoice) -> i64 {
    let fixture = ArcaFixture::new(build_fast_timing());
    let tenant = Some(fixture.arca.health().unwrap().tenant);
    let issuer = SunatIssuer { tenant, ..sunat_fixtures::build_issuer(&fixture.sandbox.url(), true) };
    let sunat = fixture.client.sunat(issuer).unwrap();
    let issue = |key: &str, amount| drop(sunat.issue(key, build_invoice(1 + amount % 690)).unwrap());
    measure_bytes_per_document(&fixture, issue, || drop(sunat.flush(Wait::up_to_ms(300_000)).unwrap()))
}

#[test]
fn settled_documents_stay_within_their_size_limits() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let arca =
        measure_bytes_per_document(&fixture, |key, amount| drop(fixture.issue_invoice(key, amount)), || {});
    let sizes = [arca, measure_sunat_document(build_boleta), measure_sunat_document(build_factura)];
    println!("bytes per ARCA voucher, boleta and factura: {sizes:?}");
    // The ARCA size includes the sandbox's warning, about 450 bytes in the document and its event.
    assert!(sizes.iter().zip([2_300, 3_500, 6_000]).all(|(size, limit)| *size <= limit), "{sizes:?}");
}

#[test]
fn repeated_failure_adds_no_event_and_is_counted_in_history() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("first", 1);
    fixture.inject_fault(AUTHORIZE, FaultKind::HtmlPage { status: 503, processed: false }, 1_000);
    fixture.arca.issue_many(build_sales(1..=20), Wait::up_to_ms(0)).unwrap();
    let fail_until = |call_count| {
        wait_until("the attempts have failed", || {
            fixture.client.run_due(None).unwrap();
            fixture.sandbox.calls(AUTHORIZE) >= call_count
        });
        count_events(&fixture)
    };
    assert_eq!(fail_until(3), fail_until(9));

    let failure_count = fixture.sandbox.calls(AUTHORIZE) - 1;
    fixture.sandbox.clear_faults();
    fixture.client.run_until_idle(None).unwrap();
    fixture.assert_vouchers_match();
    let history = fixture.arca.journal().history(&build_sales([1])[0].key).unwrap();
    let steps: Vec<_> = history.iter().map(|step| (step.event, step.repeat_count)).collect();
    let expected = [
        (Event::Recorded, 0),
        (Event::Sent, 0),
        (Event::Unanswered, 0),
        (Event::Unanswered, failure_count - 1),
        (Event::Queried, 0),
        (Event::Sent, 0),
        (Event::Answered, 0),
    ];
    assert_eq!(steps, expected);
}
