//! Server-only behavior: users, privileges, crashes and explicit migration.

use talonario::SchemaState::Empty;
use talonario::{Arca, ArcaSale, Database, DatabaseEngine, Error, Talonario, TicketState, Wait};
use talonario_sandbox::FaultKind;
use talonario_tests::databases::{TempDatabase, connect, control_server};
use talonario_tests::fixtures::*;

use crate::journal::build_long_wait;
use crate::schema::list_schema_states;
use crate::{build_timing, create_fixture, get_error_code, run_concurrently};

pub fn open_on_server_never_migrates(server: &str) {
    let database = TempDatabase::create_empty(server);
    assert_eq!(get_error_code(Talonario::open(&database.url, &build_keyring(), None)), "schema_pending");
    assert_eq!(
        get_error_code(
            TempDatabase::create_migrated("sqlite:").open_database().copy_to(&database.open_database(), None)
        ),
        "schema_pending"
    );
    assert_eq!(list_schema_states(&database), [Empty, Empty]);
}

pub fn issue_with_only_data_privileges_succeeds(server: &str) {
    let database = TempDatabase::create_migrated(server);
    let (user, privileges) = (&database.name, "SELECT, INSERT, UPDATE");
    let (create, grants, remove) = match database.engine {
        DatabaseEngine::Postgres => (
            format!("CREATE USER {user} PASSWORD 'S3cret/?@'"),
            vec![format!("GRANT {privileges} ON ALL TABLES IN SCHEMA public TO {user}")],
            format!("DROP OWNED BY {user}; DROP USER {user}"),
        ),
        DatabaseEngine::Sqlserver => {
            let mut tables: Vec<_> = database
                .open_database()
                .status(None)
                .unwrap()
                .into_iter()
                .flat_map(|status| status.tables)
                .collect();
            tables.extend(["invoicing", "ticket"].map(|module| format!("talonario_{module}_migrations")));
            (
                format!(
                    "CREATE LOGIN {user} WITH PASSWORD = 'S3cret/?@'; CREATE USER {user} FOR LOGIN {user}"
                ),
                tables.iter().map(|table| format!("GRANT {privileges} ON {table} TO {user}")).collect(),
                format!("DROP LOGIN {user}"),
            )
        }
        _ => (
            format!("CREATE USER {user} IDENTIFIED BY 'S3cret/?@'"),
            vec![format!("GRANT {privileges} ON {user}.* TO {user}")],
            format!("DROP USER {user}"),
        ),
    };
    let mut owner = connect(&database.url);
    [create].iter().chain(&grants).for_each(|sql| owner.run(sql).unwrap());
    let url = database.build_url_for_user(&format!("{user}:S3cret%2F%3F%40"));
    assert!(connect(&url).run("CREATE TABLE mine (id INT)").is_err());

    let fixture = ArcaFixture::with_database(&url, build_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
    fixture.arca.issue_many(build_sales(0..3), build_long_wait()).unwrap();
    assert!(fixture.arca.credit("note", "sale-1", None, build_long_wait()).unwrap().deliverable);
    fixture.assert_vouchers_match();
    drop(fixture);
    _ = owner.run(&remove);
}

pub fn issue_after_lost_login_does_not_log_in_again(server: &str) {
    let (_database, fixture) = create_fixture(server);
    fixture.inject_fault(LOGIN, FaultKind::DropReply, 1);
    fixture.arca.issue("sale", build_invoice(100), None).unwrap();
    assert!(fixture.arca.issue("sale", build_invoice(100), Wait::up_to_ms(500)).unwrap().pending);
    assert_eq!(
        (fixture.client.tickets().unwrap()[0].state, fixture.sandbox.calls(LOGIN)),
        (TicketState::Unknown, 1)
    );
}

pub fn connection_error_omits_password(server: &str) {
    // MySQL's error for an unknown user varies at random, and this PostgreSQL trusts any known user.
    let user = if server.starts_with("mysql:") { "root" } else { "unknown_user" };
    let url = TempDatabase::create_empty(server).build_url_for_user(&format!("{user}:hunter2"));
    let error = Database::new(&url).unwrap().status(None).unwrap_err();
    let message = format!("{error} {error:?}");
    assert!(message.contains(user) && !message.contains("hunter2"), "{message}");
}

pub fn issue_inside_async_runtime_succeeds(server: &str) {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let (_database, fixture) = create_fixture(server);
        assert!(fixture.arca.issue("sale", build_invoice(100), build_long_wait()).unwrap().deliverable);
        fixture.client.close();
    });
}

/// Issues `sales` as an application should: it repeats the call after a storage error.
pub fn issue_with_retries(arca: &Arca, sales: &[ArcaSale]) {
    for batch in sales.chunks(5) {
        wait_until("the sales are authorized", || {
            match arca.issue_many(batch.to_vec(), Wait::up_to_ms(20_000)) {
                Ok(outcomes) => outcomes.iter().all(|outcome| outcome.document.as_ref().unwrap().deliverable),
                Err(Error::Storage { .. } | Error::TryAgain { .. }) => false,
                Err(error) => panic!("{error}"),
            }
        });
    }
}

pub fn issue_during_server_crash_authorizes_each_sale_once(name: &str) {
    let (_database, fixture) = create_fixture(&control_server("url", name));
    fixture.sandbox.set_latency_ms(20);
    let replicas = [(); 3].map(|()| fixture.open_replica(build_timing()));
    run_concurrently(4, |thread| match replicas.get(thread) {
        Some((_, arca)) => {
            issue_with_retries(arca, &build_sales(thread as i64 * 150..(thread as i64 + 1) * 150))
        }
        None => {
            wait_until("issuing has started", || fixture.sandbox.vouchers().len() >= 30);
            control_server("kill", name);
            assert!(fixture.sandbox.vouchers().len() < 450, "the crash came too late to prove anything");
            control_server("start", name);
        }
    });
    assert_eq!((fixture.sandbox.logins(), fixture.sandbox.vouchers().len()), (1, 450));
    fixture.assert_vouchers_match();
}
