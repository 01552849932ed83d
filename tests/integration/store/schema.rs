//! Migrations, modules and copies on any engine.

use std::sync::atomic::{AtomicI64, Ordering};

use talonario::SchemaModule::{Invoicing, Tickets};
use talonario::SchemaState::{self, *};
use talonario::testing::DbError;
use talonario::{Database, DatabaseEngine, Options, SqlScripts, Talonario, Wait};
use talonario_tests::databases::TempDatabase;
use talonario_tests::fixtures::*;
use talonario_tests::journal_sql;

use crate::interceptor::intercept_statements;
use crate::journal::build_long_wait;
use crate::{build_timing, create_fixture, get_error_code, run_concurrently};

const MIGRATION_TABLE: &str = "talonario_ticket_migrations";

pub fn list_schema_states(database: &TempDatabase) -> Vec<SchemaState> {
    database.open_database().status(None).unwrap().iter().map(|status| status.state).collect()
}

fn open_client(url: &str, invoicing: &[&str], tickets: &[&str]) -> Talonario {
    let [invoicing_services, ticket_services] =
        [invoicing, tickets].map(|services| Some(services.iter().map(ToString::to_string).collect()));
    let options = Options { invoicing_services, ticket_services, ..Options::default() };
    Talonario::open(url, &build_keyring(), Some(options)).unwrap()
}

pub fn status_classifies_each_schema_and_open_rejects_invalid_ones(server: &str) {
    let database = TempDatabase::create_empty(server);
    let assert_refused = |change: &str, state, finding: &str| {
        database.execute_sql(change);
        assert_eq!(get_error_code(database.open_database().migrate(None)), finding, "{change}");
        assert_eq!(get_error_code(Talonario::open(&database.url, &build_keyring(), None)), finding);
        assert_eq!(list_schema_states(&database), [Empty, state], "the other module is not migrated either");
    };
    assert_eq!(list_schema_states(&database), [Empty, Empty]);
    assert_refused("CREATE TABLE talonario_tickets (theirs INT)", UntrackedSchema, "schema_untracked");
    database.execute_sql("DROP TABLE talonario_tickets");

    let status = database.open_database().migrate(Some(vec![Tickets])).unwrap().remove(0);
    assert_eq!(
        (status.state, status.applied, status.pending, status.tables.len()),
        (Current, vec![1], vec![], 2)
    );
    database.execute_sql(&format!("UPDATE {MIGRATION_TABLE} SET finished = 0"));
    assert_eq!(list_schema_states(&database), [Empty, UpgradeAvailable]);
    assert_refused(
        &format!("UPDATE {MIGRATION_TABLE} SET version = 99"),
        UnknownAppliedMigration,
        "schema_unknown",
    );
    assert_refused(&format!("DELETE FROM {MIGRATION_TABLE}"), UntrackedSchema, "schema_untracked");
    database.execute_sql(&format!("INSERT INTO {MIGRATION_TABLE} VALUES (1, 1)"));
    for change in ["ALTER TABLE talonario_tickets DROP COLUMN sealed", "DROP TABLE talonario_tickets"] {
        assert_refused(change, TrackedSchemaIncomplete, "schema_incomplete");
    }
}

pub fn migrate_concurrently_succeeds(server: &str) {
    let database = TempDatabase::create_empty(server);
    for statuses in run_concurrently(4, |_| database.open_database().migrate(None).unwrap()) {
        assert!(statuses.iter().all(|status| status.state == Current));
    }
}

pub fn migrate_after_interruption_completes(server: &str) {
    let database = TempDatabase::create_empty(server);
    // Each attempt executes one more statement than the previous one.
    let try_migrate = |statements: &i64| {
        let remaining = AtomicI64::new(*statements);
        let driver = intercept_statements(&database.url, move |sql, _| {
            let is_killed = !sql.starts_with("SELECT") && remaining.fetch_sub(1, Ordering::Relaxed) <= 0;
            if is_killed { Err(DbError::Failed("killed".to_owned())) } else { Ok(()) }
        });
        let migrated = Database::with_dependencies(driver).migrate(Some(vec![Tickets]));
        assert!(
            [Empty, UpgradeAvailable, Current].contains(&list_schema_states(&database)[1]),
            "after {statements}"
        );
        migrated.is_ok()
    };
    assert!((0..20).find(try_migrate).unwrap() > 3);
    assert_eq!(list_schema_states(&database), [Empty, Current]);
}

pub fn migration_scripts_create_current_schema(server: &str) {
    let database = TempDatabase::create_empty(server);
    let scripts = SqlScripts::new(database.engine);
    assert_eq!(get_error_code(scripts.migration(Tickets, 1, Some(1), false)), "version_range");
    assert_eq!(get_error_code(scripts.migration(Tickets, 0, Some(99), false)), "version_range");
    database.execute_sql(&scripts.migration(Tickets, 0, None, false).unwrap());
    if database.engine == DatabaseEngine::Sqlite {
        assert_eq!(get_error_code(scripts.migration(Invoicing, 0, None, true)), "not_idempotent");
        database.execute_sql(&scripts.migration(Invoicing, 0, None, false).unwrap());
    } else {
        for module in [Invoicing, Invoicing, Tickets] {
            database.execute_sql(&scripts.migration(module, 0, None, true).unwrap());
        }
    }
    assert_eq!(list_schema_states(&database), [Current, Current]);
    assert!(
        ArcaFixture::with_database(&database.url, build_timing())
            .arca
            .issue("sale", build_invoice(100), build_long_wait())
            .unwrap()
            .deliverable
    );

    let untracked = TempDatabase::create_empty(server);
    untracked.execute_sql(&scripts.schema(None));
    assert_eq!(list_schema_states(&untracked), [UntrackedSchema, UntrackedSchema]);
}

pub fn open_with_one_module_works_and_preserves_other_module_data(server: &str) {
    let (journal, tickets, fixture) = (
        TempDatabase::create_empty(server),
        TempDatabase::create_empty(server),
        ArcaFixture::new(build_timing()),
    );
    journal.open_database().migrate(Some(vec![Invoicing])).unwrap();
    tickets.open_database().migrate(Some(vec![Tickets])).unwrap();
    let (client, ticket_client) =
        (open_client(&journal.url, &["wsfe"], &[]), open_client(&tickets.url, &[], &["wsfe"]));
    assert_eq!(
        [
            get_error_code(client.arca(fixture.build_issuer())),
            get_error_code(client.tickets()),
            get_error_code(ticket_client.journal("x"))
        ],
        ["module_off"; 3]
    );
    let arca = client.arca_with_tickets(fixture.build_issuer(), &ticket_client).unwrap();
    let document = arca.issue("sale", build_invoice(100), build_long_wait()).unwrap();
    assert!(document.deliverable);
    assert_eq!(
        [list_schema_states(&journal), list_schema_states(&tickets)],
        [[Current, Empty], [Empty, Current]]
    );

    journal.open_database().migrate(Some(vec![Tickets])).unwrap();
    assert_eq!(open_client(&journal.url, &[], &["wsfe"]).tickets().unwrap(), []);
    assert_eq!(ArcaFixture::with_database(&journal.url, build_timing()).get_document("sale"), document);
}

pub fn open_with_selected_services_rejects_others(server: &str) {
    let (database, fixture) = create_fixture(server);
    let client = open_client(&database.url, &["wsfex"], &["wsfe"]);
    assert_eq!(get_error_code(client.arca(fixture.build_issuer())), "service_off");
    let wsaa = client.wsaa(fixture.build_issuer().login()).unwrap();
    assert_eq!(get_error_code(wsaa.ticket("wsfex", None)), "service_off");
    wsaa.ticket("wsfe", None).unwrap();
    assert_eq!(fixture.sandbox.logins(), 1);
}

pub fn copy_to_is_atomic_and_idempotent(server: &str) {
    let ((source, fixture), target, round_trip) = (
        create_fixture("sqlite:"),
        TempDatabase::create_migrated(server),
        TempDatabase::create_empty("sqlite:"),
    );
    fixture.arca.issue_many(build_sales(0..260), build_long_wait()).unwrap();
    fixture.arca.issue("queued", build_invoice(100), Wait::up_to_ms(0)).unwrap();

    let copied = source.open_database().copy_to(&target.open_database(), None).unwrap();
    assert!(
        copied.contains(&talonario::CopiedTable { name: "talonario_documents".into(), rows: 261 }),
        "{copied:?}"
    );
    assert_eq!(
        source.open_database().copy_to(&target.open_database(), None).unwrap(),
        copied,
        "a repeat only compares"
    );
    assert_eq!(target.open_database().copy_to(&round_trip.open_database(), None).unwrap(), copied);

    let client = Talonario::open(&target.url, &build_keyring(), build_options(build_timing())).unwrap();
    let arca = client.arca(fixture.build_issuer()).unwrap();
    assert_eq!(list_all_documents(&arca.journal()), fixture.list_documents());
    assert_eq!(arca.issue("next", build_invoice(200), build_long_wait()).unwrap().number, Some(262));
    assert_vouchers_match(&list_all_documents(&arca.journal()), &fixture.sandbox.vouchers());
    assert_eq!(fixture.sandbox.logins(), 1, "the ticket moved too");
    assert_eq!(
        get_error_code(source.open_database().copy_to(&target.open_database(), None)),
        "target_in_use"
    );

    let untouched = TempDatabase::create_migrated(server);
    journal_sql::tamper_revision_totals(&round_trip.url, "359.00", "1.00");
    let error = round_trip.open_database().copy_to(&untouched.open_database(), None).unwrap_err();
    assert!(error.to_string().contains("does not match payload_hash"), "{error}");
    assert_eq!(ArcaFixture::with_database(&untouched.url, build_timing()).list_documents(), []);
}

#[test]
fn schema_scripts_in_repository_are_up_to_date() {
    let check_scripts =
        |directory: &str| talonario_cli::run(["talonario", "db", "files", directory, "--check"]);
    assert_eq!(
        check_scripts(concat!(env!("CARGO_MANIFEST_DIR"), "/../schema")),
        0,
        "cargo run -- db files schema"
    );

    let directory = tempfile::tempdir().unwrap();
    let name = directory.path().to_str().unwrap();
    for stale_file in ["mysql/all.sql", "mysql/extra.sql"] {
        assert_eq!((talonario_cli::run(["talonario", "db", "files", name]), check_scripts(name)), (0, 0));
        std::fs::write(directory.path().join(stale_file), "").unwrap();
        assert_eq!(check_scripts(name), 1);
    }
}

#[test]
fn cli_migrates_and_copies_only_configured_modules() {
    let (directory, target) = (tempfile::tempdir().unwrap(), TempDatabase::create_empty("sqlite:"));
    let config = directory.path().join("talonario.toml");
    std::fs::write(&config, "database = 'sqlite:tickets.db'\ninvoicing_services = []").unwrap();
    let run_db_command = |arguments: &[&str]| {
        talonario_cli::run([&["talonario", "--config", config.to_str().unwrap(), "db"], arguments].concat())
    };
    assert_eq!((run_db_command(&["status"]), directory.path().join("tickets.db").exists()), (1, false));
    assert_eq!(
        [
            run_db_command(&["migrate"]),
            run_db_command(&["status"]),
            run_db_command(&["status", "--module", "invoicing"])
        ],
        [0, 0, 1]
    );
    assert_eq!(
        [run_db_command(&["copy", "--to", &target.url]), run_db_command(&["script", "--idempotent"])],
        [0, 2]
    );
    assert_eq!(list_schema_states(&target), [Empty, Current]);
}

#[test]
fn version_1_scripts_equal_the_released_scripts() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/compatibility/format_1/schema");
    for engine in DatabaseEngine::ALL {
        for module in [Invoicing, Tickets] {
            let expected =
                std::fs::read_to_string(format!("{directory}/{engine}/migrate-{module}.sql")).unwrap();
            assert_eq!(SqlScripts::new(engine).migration(module, 0, Some(1), false).unwrap(), expected);
        }
    }
}
