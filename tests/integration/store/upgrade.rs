//! The migration of format 1 journals, checked on the stored rows. `tests/compatibility` checks it through the API.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value as Json;
use talonario::SchemaModule::Invoicing;
use talonario::SchemaState::{Current, UpgradeAvailable};
use talonario::testing::{DbError, Value, decompress};
use talonario::{Database, DatabaseEngine, SchemaState, SqlScripts};
use talonario_tests::databases::{TempDatabase, connect};
use talonario_tests::format_1::{copy_journal, load_journal};

use crate::interceptor::intercept_statements;
use crate::run_concurrently;

type Rows = Vec<Vec<Value<'static>>>;

fn query(database: &TempDatabase, sql: &str) -> Rows {
    let mut rows = connect(&database.url).query(sql, &[]).unwrap();
    rows.sort();
    rows
}

/// Sorted rows as text: `Blob` columns decompressed, and other binary values in hexadecimal.
fn query_text(database: &TempDatabase, sql: &str, blob_indexes: &[usize]) -> Vec<Vec<String>> {
    let format_value = |(index, value): (usize, Value)| match value {
        Value::Null => "NULL".to_owned(),
        Value::Integer(integer) => integer.to_string(),
        Value::Text(text) => text.into_owned(),
        Value::Bytes(bytes) if blob_indexes.contains(&index) => decompress(&bytes).unwrap(),
        Value::Bytes(bytes) => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
    };
    let format_row = |row: Vec<Value>| row.into_iter().enumerate().map(format_value).collect();
    let mut rows: Vec<_> = query(database, sql).into_iter().map(format_row).collect();
    rows.sort();
    rows
}

/// The same with each row's values joined by spaces.
fn query_lines(database: &TempDatabase, sql: &str) -> Vec<String> {
    query_text(database, sql, &[]).iter().map(|row| row.join(" ")).collect()
}

fn get_state(database: &TempDatabase) -> SchemaState {
    database.open_database().status(Some(vec![Invoicing])).unwrap()[0].state
}

fn migrate(database: TempDatabase) -> TempDatabase {
    assert_eq!(database.open_database().migrate(None).unwrap()[0].state, Current);
    database
}

#[test]
fn migrate_with_queued_arca_sales_positions_them_by_day_of_sale() {
    let database = migrate(load_journal("arca"));
    let sql = "SELECT DATE(d.queue_position / 4294967296 * 86400, 'unixepoch'), \
               COALESCE(r.given_date, DATE(d.created_us / 1000000, 'unixepoch', '-3 hours')) \
               FROM talonario_documents d JOIN talonario_revisions r ON SUBSTR(r.revision_id, 9, 32) = d.document_hash \
               WHERE d.queue_position IS NOT NULL AND d.revision_count = 1";
    let rows = query_text(&database, sql, &[]);
    assert!(!rows.is_empty() && rows.iter().all(|row| row[0] == row[1]), "{rows:?}");
}

fn dump_tables(database: &TempDatabase) -> BTreeMap<String, Rows> {
    let tables = database.open_database().status(Some(vec![Invoicing])).unwrap().remove(0).tables;
    tables
        .into_iter()
        .map(|table| (table.clone(), query(database, &format!("SELECT * FROM {table}"))))
        .collect()
}

/// Asserts that `database` has the rows that an uninterrupted migration of `source` on SQLite produces.
fn assert_migrated_from(database: &TempDatabase, source: &TempDatabase) {
    let (actual, expected) = (dump_tables(database), dump_tables(&migrate(copy_journal(source, "sqlite:"))));
    assert_eq!(
        (get_state(database), Vec::from_iter(actual.keys())),
        (Current, Vec::from_iter(expected.keys()))
    );
    for (table, rows) in &expected {
        assert!(actual[table] == *rows, "{table} differs");
    }
}

/// The SUNAT fixture with `copy_count` more copies of each document, so that it takes several batches.
fn build_large_journal(copy_count: usize) -> TempDatabase {
    let source = load_journal("sunat");
    source.execute_sql(
        "CREATE TABLE documents AS SELECT * FROM talonario_documents;
         CREATE TABLE revisions AS SELECT * FROM talonario_revisions;",
    );
    let build_copy = |index| {
        format!(
            "UPDATE documents SET document_hash = '{index:04x}' || substr(document_hash, 5), fiscal_hash = NULL;
             UPDATE revisions SET revision_id = '{index:04x}' || substr(revision_id, 5);
             INSERT INTO talonario_documents SELECT * FROM documents;
             INSERT INTO talonario_revisions SELECT * FROM revisions;"
        )
    };
    let copies: String = (0..copy_count).map(build_copy).collect();
    source.execute_sql(&format!("BEGIN; {copies} DROP TABLE documents; DROP TABLE revisions; COMMIT"));
    source
}

fn describe_schema(database: &TempDatabase) -> Vec<Rows> {
    let queries = match database.engine {
        DatabaseEngine::Sqlite => [
            "SELECT t.name, t.wr, c.* FROM pragma_table_list t, pragma_table_info(t.name) c",
            "SELECT name, tbl_name, sql FROM sqlite_master WHERE type = 'index'",
        ],
        DatabaseEngine::Postgres => [
            "SELECT CONCAT_WS(' ', table_name, ordinal_position, column_name, data_type, collation_name, is_nullable) \
             FROM information_schema.columns WHERE table_schema = 'public'",
            "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
        ],
        DatabaseEngine::Mysql | DatabaseEngine::Mariadb => [
            "SELECT CONCAT_WS(' ', table_name, ordinal_position, column_name, column_type, collation_name, is_nullable) \
             FROM information_schema.columns WHERE table_schema = DATABASE()",
            "SELECT CONCAT_WS(' ', table_name, index_name, non_unique, seq_in_index, column_name) \
             FROM information_schema.statistics WHERE table_schema = DATABASE()",
        ],
        DatabaseEngine::Sqlserver => [
            "SELECT table_name, ordinal_position, column_name, data_type, is_nullable FROM information_schema.columns",
            "SELECT name, filter_definition FROM sys.indexes WHERE name LIKE 'talonario%'",
        ],
    };
    queries.map(|sql| query(database, sql)).into()
}

pub fn upgraded_schema_equals_fresh_schema(server: &str) {
    let upgraded = migrate(copy_journal(&load_journal("caea"), server));
    let expected = describe_schema(&TempDatabase::create_migrated(server));
    assert!(expected.iter().all(|rows| rows.len() > 15));
    assert_eq!(describe_schema(&upgraded), expected);
}

pub fn upgrade_keeps_stored_values(server: &str) {
    for fixture in ["arca", "caea", "sunat"] {
        let source = load_journal(fixture);
        let database = migrate(copy_journal(&source, server));
        let assert_same = |table: &str, columns: &str, blob_indexes: &[usize]| {
            let sql = format!("SELECT {columns} FROM talonario_{table}");
            assert_eq!(
                query_text(&database, &sql, blob_indexes),
                query_text(&source, &sql, &[]),
                "{fixture}: {table}"
            );
        };
        assert_same(
            "documents",
            "document_hash, tenant_hash, tenant, document_key, environment, issuer, series, voucher_type, \
             voucher_number, buyer_hash, voucher_date, total, currency, revision, state, deadline_ms, \
             change_number, authorization_code, authorization_expires, findings, created_us, updated_ms, version",
            &[],
        );
        assert_same("documents", "document_hash, queue_position % 4294967296", &[]);
        assert_same(
            "revisions",
            "payload, caller_input, payload_hash, total, given_number, given_date",
            &[0, 1],
        );
        assert_same("files", "content, file_id, content_hash", &[0]);
        assert_same("series", "series_hash, issuer, series, voucher_type, lease_until_ms, version", &[]);
        assert_same("counters", "*", &[]);
        assert_same("numbers", "series_hash, next_number, paused, version", &[]);
        assert_eq!(
            query_lines(&database, "SELECT * FROM talonario_queues"),
            query_lines(&source, "SELECT * FROM talonario_lanes")
        );
        assert_eq!(
            query_lines(
                &database,
                "SELECT fiscal_hash, queue_hash, service, event_count FROM talonario_documents"
            ),
            query_lines(
                &source,
                "SELECT iif(fiscal_hash IS NULL, NULL, format('%.64s%016x', fiscal_hash, substr(fiscal_hash, 66))), \
                 lane_hash, service, json_array_length(trail) FROM talonario_documents JOIN talonario_lanes USING (lane_hash)"
            )
        );
        assert_eq!(
            query_lines(&database, "SELECT revision_id, payload_hash FROM talonario_revisions"),
            query_lines(
                &source,
                "SELECT format('%016x%s%08x', created_us, document_hash, substr(revision_id, 66)), payload_hash \
                 FROM talonario_revisions JOIN talonario_documents ON document_hash = substr(revision_id, 1, 64)"
            )
        );
        assert_events_match_trails(&database, &source);
        assert_migrated_from(&database, &source);
    }
}

fn assert_events_match_trails(database: &TempDatabase, source: &TempDatabase) {
    let is_retained = "(COALESCE(who, why, reply) IS NOT NULL OR EXISTS \
        (SELECT 1 FROM talonario_files WHERE file_id IN (history_id || ':cdr', history_id || ':void')))";
    let expected = format!(
        "SELECT COALESCE(value -> 'findings', '[]'), format('%016x%s%08x', created_us, document_hash, key), at_ms, \
         event, value ->> 'state', value ->> 'revision', value ->> 'number', iif({is_retained}, history_id, NULL), 0 \
         FROM talonario_documents, json_each(trail) JOIN talonario_history ON history_id = value ->> 'history_id'"
    );
    let actual = "SELECT findings, event_id, at_ms, event, state, revision, voucher_number, history_id, repeat_count \
                  FROM talonario_document_events";
    let read_events = |database, sql| -> BTreeMap<_, Json> {
        let rows = query_text(database, sql, &[]).into_iter();
        rows.map(|row| (row[1..].to_vec(), serde_json::from_str(&row[0]).unwrap())).collect()
    };
    assert_eq!(read_events(database, actual), read_events(source, &expected));

    let history = "SELECT reply, history_id, series_hash, at_ms, event, who, why FROM talonario_history";
    assert_eq!(
        query_text(database, history, &[0]),
        query_text(source, &format!("{history} WHERE {is_retained}"), &[])
    );
}

pub fn upgrade_resumes_after_failure_at_each_statement(server: &str) {
    let source = load_journal("caea");
    let database = copy_journal(&source, server);
    let seen_statements = Arc::new(Mutex::new(BTreeSet::new()));
    let try_migration = || {
        let (seen_statements, has_failed) = (seen_statements.clone(), AtomicBool::new(false));
        let driver = intercept_statements(&database.url, move |sql, _| {
            let is_new = !sql.starts_with("SELECT") && seen_statements.lock().unwrap().insert(sql.to_owned());
            if has_failed.fetch_or(is_new, Ordering::Relaxed) || is_new {
                return Err(DbError::Failed("injected failure".to_owned()));
            }
            Ok(())
        });
        Database::with_dependencies(driver).migrate(Some(vec![Invoicing]))
    };
    let mut failure_count = 0;
    while let Err(error) = try_migration() {
        assert!(error.to_string().contains("injected failure"), "{error}");
        assert!([UpgradeAvailable, Current].contains(&get_state(&database)));
        failure_count += 1;
    }
    assert!(failure_count > 50, "{failure_count}");
    assert_migrated_from(&database, &source);
}

pub fn upgrade_resumes_after_sigkill(server: &str) {
    let source = build_large_journal(40);
    let database = copy_journal(&source, server);
    let (mut max_delay_ms, mut remaining_counts) = (10, BTreeSet::new());
    while get_state(&database) != Current {
        let mut command = Command::new(env!("CARGO_BIN_EXE_migrator_process"));
        let mut process = command.arg(&database.url).stdout(Stdio::piped()).spawn().unwrap();
        let mut progress = BufReader::new(process.stdout.take().unwrap());
        // Half of the kills are timed from the first batch, and half from the start.
        if fastrand::bool() {
            progress.read_line(&mut String::new()).unwrap();
        }
        std::thread::sleep(Duration::from_millis(fastrand::u64(..max_delay_ms)));
        process.kill().unwrap();
        assert!(matches!(process.wait().unwrap().code(), None | Some(0)));
        let remaining = connect(&database.url).query("SELECT COUNT(*) FROM talonario_v1_documents", &[]);
        remaining_counts.extend(remaining.into_iter().flatten());
        max_delay_ms += max_delay_ms / 5;
    }
    assert!(remaining_counts.len() > 2, "no kill was between two batches: {remaining_counts:?}");
    assert_migrated_from(&database, &source);
}

pub fn concurrent_upgrades_all_succeed(server: &str) {
    let source = build_large_journal(15);
    let database = copy_journal(&source, server);
    for statuses in run_concurrently(4, |_| database.open_database().migrate(None).unwrap()) {
        assert_eq!(statuses[0].state, Current);
    }
    assert_migrated_from(&database, &source);
}

pub fn upgrade_script_leaves_the_backfill_to_migrate(server: &str) {
    let source = load_journal("caea");
    let database = copy_journal(&source, server);
    let build_script = |from_version, idempotent| {
        SqlScripts::new(database.engine).migration(Invoicing, from_version, None, idempotent).unwrap()
    };
    let is_idempotent = database.engine != DatabaseEngine::Sqlite;
    if is_idempotent {
        let before = (describe_schema(&database), database.open_database().status(None).unwrap());
        database.execute_sql(&build_script(0, true));
        assert_eq!((describe_schema(&database), database.open_database().status(None).unwrap()), before);
    }
    let script = build_script(1, is_idempotent);
    assert!(script.contains("`talonario db migrate` finishes it"));
    database.execute_sql(&script);
    assert_eq!(query_lines(&database, "SELECT * FROM talonario_invoicing_migrations"), ["1 1", "2 0"]);
    assert_eq!(
        (get_state(&database), query(&database, "SELECT * FROM talonario_queues")),
        (UpgradeAvailable, vec![])
    );

    let database = migrate(database);
    if is_idempotent {
        database.execute_sql(&script);
    }
    assert_migrated_from(&database, &source);
}

#[test]
fn upgrade_derives_dependencies_from_every_revision() {
    let arca = [
        "export-credit 1 credit export 1",
        "fce-credit 1 credit fce 1",
        "full-credit 1 credit class-a 1",
        "manual-credit 1 credit pedido-ñ-🧉 2",
        "partial-credit 1 credit sale 1",
        "queued-credit 1 credit sale 1",
        "rejected-credit 1 credit sale 1",
    ];
    let caea = ["unreported-credit 1 credit reported 1", "unreported-credit 2 credit reported 1"];
    let sunat = [
        "boleta-credit 1 credit boleta 1",
        "debit-note 1 reference sale 1",
        "held-credit 1 credit repeated-failures 1",
        "manual-credit 1 credit retention 5",
        "partial-credit 1 credit sale 1",
        "queued-credit 1 credit sale 1",
        "with-advance 1 advance pedido-ñ-🧉 2",
    ];
    for (fixture, expected) in [("arca", &arca[..]), ("caea", &caea), ("sunat", &sunat)] {
        let database = migrate(load_journal(fixture));
        let sql = "SELECT d.document_key, r.revision, kind, t.document_key, target_number FROM talonario_documents d \
                   LEFT JOIN talonario_dependencies r USING (document_hash) \
                   LEFT JOIN talonario_documents t ON t.document_hash = target_hash WHERE d.has_dependencies = 1";
        assert_eq!(query_lines(&database, sql), expected);
    }
}

#[test]
fn upgrade_does_not_credit_another_currency_or_refer_to_another_tenant() {
    let target = "WHERE voucher_type = 6 AND series = '1' AND voucher_number = 2";
    let sql = "SELECT kind FROM talonario_dependencies WHERE target_number = 2";
    for (change, expected) in [("currency = 'USD'", &["reference"][..]), ("tenant = 'other'", &[])] {
        let database = load_journal("arca");
        database.execute_sql(&format!("UPDATE talonario_documents SET {change} {target}"));
        assert_eq!(query_lines(&migrate(database), sql), expected);
    }
}

#[test]
fn upgrade_derives_issuance_and_doubt() {
    let source = load_journal("sunat");
    let [arca, caea, sunat] = ["arca", "caea", "sunat"].map(|fixture| migrate(load_journal(fixture)));
    let sql = "SELECT DISTINCT issuance, qr IS NULL FROM talonario_documents";
    assert_eq!(query_lines(&arca, sql), ["final 0", "none 1"]);
    assert_eq!(query_lines(&sunat, sql), ["final 0", "void_requested 0", "voided 1"]);
    let list_keys = |database, condition| {
        query_lines(database, &format!("SELECT document_key FROM talonario_documents WHERE {condition}"))
    };
    assert_eq!(list_keys(&caea, "issuance = 'unconfirmed'"), ["not-yet-final"]);
    assert_eq!(list_keys(&sunat, "issuance = 'voided'"), ["voided", "voided-boleta"]);
    assert_eq!(list_keys(&sunat, "was_in_doubt = 1"), ["summary-unanswered", "unanswered"]);

    let restored = "SELECT qr, document_hash FROM talonario_documents WHERE issuance = 'void_requested'";
    let in_ledgers = "SELECT value ->> '$.void.qr', key FROM talonario_series, json_each(ledger, '$.cases') \
                      WHERE value ->> 'void' IS NOT NULL";
    assert_eq!(query_text(&sunat, restored, &[0]), query_text(&source, in_ledgers, &[]));
    let list_state_values = |database, column| {
        let sql =
            format!("SELECT series_hash, fullkey, type, atom FROM talonario_series, json_tree({column})");
        query_lines(database, &sql)
    };
    let mut expected = list_state_values(&source, "ledger");
    expected.retain(|line| !line.contains(".void.qr "));
    assert_eq!(list_state_values(&sunat, "state"), expected);
}

#[test]
fn upgrade_reports_progress_for_each_table() {
    let database = load_journal("sunat");
    let count = query_lines(&database, "SELECT COUNT(*) FROM talonario_documents").remove(0);
    let mut lines = Vec::new();
    database
        .open_database()
        .migrate_with_progress(None, |progress| lines.push(progress.to_string()))
        .unwrap();
    let expected =
        ["0", &count].map(|moved| format!("talonario_v1_documents: {moved} of {count} rows converted"));
    assert_eq!(lines[..2], expected);
    assert!(lines.last().unwrap().starts_with("talonario_v1_numbers"), "{lines:?}");
}

#[test]
fn upgrade_splits_a_batch_of_large_rows() {
    let database = load_journal("caea");
    database.execute_sql("UPDATE talonario_revisions SET caller_input = format('%.*c', 1500000, 'x') || '.'");
    let revision_count = query(&database, "SELECT revision_id FROM talonario_revisions").len();
    let driver = intercept_statements(&database.url, |sql, parameters| {
        assert!(!sql.contains("payload, caller_input FROM") || parameters.len() <= 2, "{sql}");
        Ok(())
    });
    Database::with_dependencies(driver).migrate(None).unwrap();
    let inputs = query_text(&database, "SELECT caller_input FROM talonario_revisions", &[0]).concat();
    assert_eq!(inputs.iter().map(String::len).collect::<Vec<_>>(), vec![1_500_001; revision_count]);
}

#[test]
fn upgrade_keeps_corrupt_rows_corrupt() {
    let database = load_journal("sunat");
    let keys = query_lines(
        &database,
        "SELECT document_hash FROM talonario_documents WHERE revision = 1 AND trail != '[]'",
    );
    database.execute_sql(&format!(
        "UPDATE talonario_documents SET trail = '[{{' WHERE document_hash = '{0}';
         UPDATE talonario_documents SET deadline_ms = 1.5, fiscal_hash = 'invalid' WHERE document_hash = '{1}';
         UPDATE talonario_revisions SET payload = CAST(x'c328' AS TEXT), payload_hash = upper(payload_hash)
             WHERE revision_id = '{1}:1';
         UPDATE talonario_revisions SET revision_id = '{2}:7' WHERE revision_id = '{2}:1';
         UPDATE talonario_documents SET trail = json_set(trail, '$[0].history_id', 'missing') WHERE document_hash = '{2}';
         DELETE FROM talonario_documents WHERE document_hash = '{3}';
         UPDATE talonario_files SET content = 'altered' WHERE file_id = '{3}:1';
         UPDATE talonario_series SET ledger = '{{' WHERE series = 'F002';",
        keys[0], keys[1], keys[2], keys[3]
    ));
    let unchanged = "SELECT file_id, content_hash, (SELECT COUNT(*) FROM talonario_revisions), \
                     (SELECT COUNT(*) FROM talonario_documents) FROM talonario_files";
    let expected = query_lines(&database, unchanged);
    let database = migrate(database);
    assert_eq!(query_lines(&database, unchanged), expected);

    let select_document = |columns: &str, index: usize| {
        query_lines(
            &database,
            &format!("SELECT {columns} FROM talonario_documents WHERE document_hash = x'{}'", keys[index]),
        )
    };
    let select = |sql: &str| query_lines(&database, sql);
    assert_eq!(select_document("was_in_doubt, event_count", 0), ["-1 1"]);
    assert_eq!(select_document("deadline_ms, CAST(fiscal_hash AS TEXT)", 1), ["1.5 invalid"]);
    assert_eq!(select_document("revision_count", 2), ["7"]);
    assert_eq!(
        select("SELECT history_id FROM talonario_document_events WHERE event = ''"),
        ["NULL", "missing"]
    );
    assert_eq!(select("SELECT findings FROM talonario_document_events WHERE state = ''"), ["[{"]);
    assert_eq!(
        select("SELECT payload FROM talonario_revisions WHERE length(payload_hash) != 32"),
        ["ffc328"]
    );
    assert_eq!(decompress(&[0xff, 0xc3, 0x28]), None);
    assert_eq!(select("SELECT DISTINCT state FROM talonario_series WHERE series = 'F002'"), ["{"]);
}
