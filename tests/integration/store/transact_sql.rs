//! Writes the statements that the SQL Server driver would send, for `tests/suites/servers` to parse with
//! sqlfluff.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use talonario::{ArcaIssuer, DatabaseEngine, SchemaModule, SqlScripts, Talonario, testing};
use talonario_sandbox::FaultKind;
use talonario_tests::databases::{TempDatabase, control_server};
use talonario_tests::fixtures::*;

use crate::interceptor::intercept_statements;
use crate::journal::build_long_wait;
use crate::{build_timing, run_concurrently};

#[test]
#[ignore = "needs a server"]
fn workload_statements_are_written_as_transact_sql() {
    let (database, fixture) =
        (TempDatabase::create_migrated(&control_server("url", "mariadb")), ArcaFixture::new(build_timing()));
    let statements =
        Arc::new(Mutex::new(BTreeSet::from(testing::transact_sql::FIXED_STATEMENTS.map(str::to_owned))));
    let recorder = statements.clone();
    let driver = intercept_statements(&database.url, move |sql, parameters| {
        if !sql.contains("information_schema") {
            recorder.lock().unwrap().insert(testing::transact_sql::translate_statement(sql, parameters));
        }
        Ok(())
    });
    let options = build_options(build_timing()).unwrap();
    let client =
        Talonario::with_dependencies(driver, Arc::new(testing::System), None, &build_keyring(), options)
            .unwrap();
    let arca = client.arca(fixture.build_issuer()).unwrap();
    fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
    fixture.inject_fault(AUTHORIZE, FaultKind::Refuse { index: 0, code: 10015 }, 1);
    for batch in build_sales(0..4).chunks(2) {
        run_concurrently(2, |_| arca.issue_many(batch.to_vec(), build_long_wait()).unwrap());
    }
    arca.credit("note", "sale-1", None, build_long_wait()).unwrap();
    assert_vouchers_match(&list_all_documents(&arca.journal()), &fixture.sandbox.vouchers());
    assert_eq!((arca.journal().changes(0, 9).unwrap().cursor, client.run_due(None).unwrap().pending), (5, 0));
    let searcher =
        client.arca(ArcaIssuer { tenant: Some("searcher".to_owned()), ..fixture.build_issuer() }).unwrap();
    crate::search::run_all_queries(&fixture, &searcher);

    let mut script: String = statements.lock().unwrap().iter().map(|sql| format!("{sql};\n")).collect();
    assert!(["CASE", "FETCH NEXT", "@P1"].iter().all(|form| script.contains(form)) && !script.contains('?'));
    for (module, from_version) in [(SchemaModule::Tickets, 0), (SchemaModule::Invoicing, 1)] {
        script +=
            &SqlScripts::new(DatabaseEngine::Sqlserver).migration(module, from_version, None, true).unwrap();
    }
    std::fs::write(std::env::var("TALONARIO_TEST_DATA").unwrap() + "/runtime.sql", script).unwrap();
}
