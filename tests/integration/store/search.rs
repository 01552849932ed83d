//! Search and health return the same results on any engine, and use indexes.

use std::sync::{Arc, Mutex};

use serde_json::json;
use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::databases::connect;
use talonario_tests::fixtures::*;

use crate::interceptor::intercept_statements;
use crate::journal::build_long_wait;
use crate::{build_timing, create_fixture, get_error_code};

/// The concatenated keys of all results, fetched in pages of two.
fn search_keys(arca: &Arca, search: Search) -> String {
    let (mut keys, mut cursor) = (String::new(), None);
    loop {
        let page = arca.journal().search(search.clone(), cursor, 2).unwrap();
        keys.extend(page.documents.into_iter().map(|document| document.key));
        cursor = page.cursor;
        if cursor.is_none() {
            return keys;
        }
    }
}

/// Populates an empty journal, and runs every query that has a distinct SQL statement.
pub fn run_all_queries(fixture: &ArcaFixture, arca: &Arca) {
    let issue = |key, invoice| arca.issue(key, invoice, build_long_wait()).unwrap();
    let invoice_for = |id: &str| {
        let buyer = from_json_value(json!({"id_type": "dni", "id": id})).unwrap();
        ArcaInvoice { buyer: Some(buyer), point_of_sale: 7, ..build_invoice(100) }
    };
    let today = issue("a", invoice_for("1234567")).date.unwrap();
    let earlier = today.yesterday().unwrap();
    for key in ["b", "c", "d"] {
        issue(key, ArcaInvoice { point_of_sale: 8, date: Some(earlier), ..build_invoice(100) });
    }
    fixture.inject_fault(AUTHORIZE, FaultKind::Refuse { index: 0, code: 10015 }, 2);
    let _rejected = [issue("e", invoice_for("7654321")), issue("f", invoice_for("7654321"))];
    arca.revise("e", invoice_for("1234567"), build_long_wait()).unwrap();
    arca.credit("g", "a", None, build_long_wait()).unwrap();
    arca.issue("h", invoice_for("1234567"), Wait::up_to_ms(0)).unwrap();

    let unfiltered = Search::default;
    let by_buyer = || Search { buyer_id: Some("01.234.567".to_owned()), ..unfiltered() };
    let cases = [
        (unfiltered(), "abcdefgh"),
        (Search { first_day: Some(earlier), ..unfiltered() }, "bcdaeg"),
        (Search { first_day: Some(today), last_day: Some(today), ..unfiltered() }, "aeg"),
        (Search { last_day: Some(earlier), state: Some(State::Authorized), ..unfiltered() }, "bcd"),
        (Search { state: Some(State::Rejected), ..unfiltered() }, "f"),
        (Search { state: Some(State::Authorized), ..unfiltered() }, "abcdeg"),
        (by_buyer(), "aegh"),
        (
            Search {
                state: Some(State::Authorized),
                first_day: Some(earlier),
                voucher_type: Some(6),
                ..by_buyer()
            },
            "ae",
        ),
        (Search { number: Some(1), ..unfiltered() }, "abg"),
        (Search { number: Some(2), series: Some("00008".to_owned()), ..unfiltered() }, "c"),
        (Search { series: Some("8".to_owned()), ..unfiltered() }, "bcd"),
        (Search { series: Some("F001".to_owned()), number: Some(-1), ..unfiltered() }, ""),
    ];
    let other_tenant = fixture
        .client
        .arca(ArcaIssuer { tenant: Some("other".to_owned()), ..fixture.build_issuer() })
        .unwrap();
    other_tenant.issue("z", invoice_for("1234567"), Wait::up_to_ms(0)).unwrap();
    for (search, expected) in cases {
        assert_eq!(search_keys(arca, search.clone()), expected, "{search:?}");
    }
    assert_eq!(search_keys(&other_tenant, Search { number: Some(1), ..unfiltered() }), "");

    let health = arca.health().unwrap();
    assert_eq!(
        health.counts.iter().map(|state_count| state_count.count).collect::<Vec<_>>(),
        [1, 0, 0, 0, 6, 1, 0, 0]
    );
    assert!(
        health.overdue == 0 && health.oldest_pending_ms.is_some() && health.next_deadline_in_ms > Some(0)
    );
    let audit = arca.queries(None).unwrap().audit(8, 6, None, None).unwrap();
    assert_eq!((audit.last_in_journal, audit.differences), (3, vec![]));
}

pub fn search_and_health_return_expected_results(server: &str) {
    let (_database, fixture) = create_fixture(server);
    assert_eq!(fixture.arca.health().unwrap().oldest_pending_ms, None);
    run_all_queries(&fixture, &fixture.arca);
    assert_eq!(
        get_error_code(fixture.arca.journal().search(Search::default(), Some("a".to_owned()), 1)),
        "cursor"
    );
    assert_eq!(get_error_code(fixture.arca.journal().search(Search::default(), None, 0)), "page_size");
}

#[test]
fn search_on_sqlite_uses_most_selective_index() {
    let (database, fixture) = create_fixture("sqlite:");
    let (plans, explainer) = (Arc::new(Mutex::new(Vec::new())), Mutex::new(connect(&database.url)));
    let recorded_plans = plans.clone();
    let driver = intercept_statements(&database.url, move |sql, parameters| {
        if sql.starts_with("SELECT") && sql.contains("FROM talonario_documents") {
            let plan = explainer.lock().unwrap().query(&format!("EXPLAIN QUERY PLAN {sql}"), parameters)?;
            recorded_plans
                .lock()
                .unwrap()
                .push((sql.split_once("WHERE").unwrap().1.to_owned(), format!("{plan:?}")));
        }
        Ok(())
    });
    let client = Talonario::with_dependencies(
        driver,
        Arc::new(testing::System),
        None,
        &build_keyring(),
        build_options(build_timing()).unwrap(),
    )
    .unwrap();
    run_all_queries(&fixture, &client.arca(fixture.build_issuer()).unwrap());
    let indexes =
        [("fiscal_hash", "fiscal"), ("buyer_hash", "buyer"), ("voucher_date", "date"), ("state", "state")];
    for (clauses, plan) in plans.lock().unwrap().iter() {
        let expected_index = indexes.iter().find(|(column, _)| clauses.contains(&format!(" {column} ")));
        let uses_index = |(_, index): &(_, &str)| plan.contains(&format!("talonario_documents_by_{index} "));
        assert!(!plan.contains("SCAN") && expected_index.is_none_or(uses_index), "{clauses}\n{plan}");
    }
}
