//! Loads the first release's journals into a database of any engine, without migrating them.

use std::fs;
use std::path::{Path, PathBuf};

use talonario::DatabaseEngine;

use crate::databases::{TempDatabase, connect};

pub fn get_format_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("compatibility/format_1")
}

/// A SQLite copy of the journal of the fixture `name`.
pub fn load_journal(name: &str) -> TempDatabase {
    let database = TempDatabase::create_empty("sqlite:");
    let path = get_format_directory().join(name).join("journal.sqlite");
    fs::copy(path, database.url.strip_prefix("sqlite:").unwrap()).unwrap();
    database
}

/// A database on `server` with the release's schema and the rows of `source`, a format 1 SQLite journal.
pub fn copy_journal(source: &TempDatabase, server: &str) -> TempDatabase {
    let (database, mut source) = (TempDatabase::create_empty(server), connect(&source.url));
    if database.engine == DatabaseEngine::Sqlite {
        source.execute("VACUUM INTO ?", &[database.url.strip_prefix("sqlite:").unwrap().into()]).unwrap();
        return database;
    }
    let mut target = connect(&database.url);
    for module in ["invoicing", "tickets"] {
        let path = get_format_directory().join(format!("schema/{}/migrate-{module}.sql", database.engine));
        for statement in fs::read_to_string(path).unwrap().trim_end().split_terminator(';') {
            target.run(statement).unwrap();
        }
    }
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE '%_migrations'";
    target.begin().unwrap();
    for name in source.query(sql, &[]).unwrap().concat() {
        let talonario::testing::Value::Text(table) = name else { panic!("{name:?} is not a table name") };
        for row in source.query(&format!("SELECT * FROM {table}"), &[]).unwrap() {
            let insert = format!("INSERT INTO {table} VALUES ({})", vec!["?"; row.len()].join(", "));
            target.execute(&insert, &row).unwrap();
        }
    }
    target.commit().unwrap();
    database
}
