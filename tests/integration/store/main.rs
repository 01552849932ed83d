//! One conformance suite for every engine. `cargo test` runs it on SQLite, and `tests/suites/servers` on the rest.

#![allow(clippy::unwrap_used, reason = "test code")]

mod driver;
mod galera;
mod interceptor;
mod journal;
mod network;
mod schema;
mod search;
mod server;
mod transact_sql;
mod upgrade;

use std::sync::RwLock;

use talonario::{Error, Result, Timing};
use talonario_tests::databases::{TempDatabase, control_server};
use talonario_tests::fixtures::{ArcaFixture, build_fast_timing};

/// Declares each test for the engine of the enclosing module.
macro_rules! tests {
    (#$attribute:tt $($module:ident: $($test:ident),+;)+) => {$($(
        #[test]
        #$attribute
        fn $test() {
            let _shared = RESTART_LOCK.read();
            crate::$module::$test(&get_server_url());
        }
    )+)+};
}

macro_rules! engine_tests {
    (#$attribute:tt $server:expr) => {
        /// Write-locked by a test that kills the server.
        static RESTART_LOCK: RwLock<()> = RwLock::new(());

        fn get_server_url() -> String {
            $server
        }

        tests! { #$attribute
            journal: issue_many_recovers_from_rejection_and_lost_response,
                issue_compares_keys_and_tenants_exactly, invoice_with_5000_lines_round_trips,
                issue_from_concurrent_replicas_logs_in_once_and_authorizes_each_key_once,
                issue_while_queue_becomes_idle_is_submitted, credit_from_concurrent_replicas_never_exceeds_total,
                read_with_tampered_payload_returns_error, issue_under_sigkill_authorizes_each_sale_once,
                issue_sunat_from_concurrent_replicas_leaves_no_gap_and_files_once;
            driver: binary_and_text_values_keep_their_type;
            search: search_and_health_return_expected_results;
            schema: status_classifies_each_schema_and_open_rejects_invalid_ones,
                migrate_concurrently_succeeds, migrate_after_interruption_completes,
                migration_scripts_create_current_schema,
                open_with_one_module_works_and_preserves_other_module_data,
                open_with_selected_services_rejects_others, copy_to_is_atomic_and_idempotent;
            upgrade: upgraded_schema_equals_fresh_schema, upgrade_keeps_stored_values,
                upgrade_resumes_after_failure_at_each_statement, upgrade_resumes_after_sigkill,
                concurrent_upgrades_all_succeed, upgrade_script_leaves_the_backfill_to_migrate;
        }
    };
}

macro_rules! server_tests {
    ($server:expr) => {
        engine_tests!(
            #[ignore = "needs a server"]
            $server
        );
        tests! { #[ignore = "needs a server"]
            server: open_on_server_never_migrates, issue_with_only_data_privileges_succeeds,
                issue_after_lost_login_does_not_log_in_again, connection_error_omits_password,
                issue_inside_async_runtime_succeeds;
            network: commit_with_lost_acknowledgement_is_verified_by_read,
                connect_with_unresponsive_node_fails_over;
        }
    };
}

macro_rules! managed_server_tests {
    ($($engine:ident),+) => {$(
        mod $engine {
            use super::*;

            server_tests!(control_server("url", stringify!($engine)));
            tests! { #[ignore = "needs a server"] network: connect_with_tls_verifies_root_and_hostname; }

            #[test]
            #[ignore = "needs a server"]
            fn issue_during_server_crash_authorizes_each_sale_once() {
                let _exclusive = RESTART_LOCK.write();
                crate::server::issue_during_server_crash_authorizes_each_sale_once(stringify!($engine));
            }
        }
    )+};
}

mod sqlite {
    use super::*;

    engine_tests!(
        #[cfg(test)]
        "sqlite:".to_owned()
    );
}

managed_server_tests!(postgres, mysql, mariadb);

mod sqlserver {
    use super::*;

    server_tests!(std::env::var("TALONARIO_TEST_SQLSERVER").unwrap());
}

/// Fast timing, with a lease long enough for a loaded machine.
fn build_timing() -> Timing {
    Timing { lease_ms: 2_000, request_timeout_ms: 30_000, ..build_fast_timing() }
}

fn create_fixture(server: &str) -> (TempDatabase, ArcaFixture) {
    let database = TempDatabase::create_migrated(server);
    let fixture = ArcaFixture::with_database(&database.url, build_timing());
    (database, fixture)
}

fn get_error_code<T>(result: Result<T>) -> String {
    result.err().as_ref().map(Error::findings).expect("expected an error")[0].code.clone()
}

/// Runs `work` on `count` threads that start simultaneously.
fn run_concurrently<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&std::sync::Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..count).map(|index| scope.spawn(move || (start.wait(), work(index)).1)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
