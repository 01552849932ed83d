//! Loads a format 1 fixture into a temporary database.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use talonario_sandbox::{Authorities, SandboxOptions};
use talonario_tests::databases::TempDatabase;
use talonario_tests::format_1::{copy_journal, get_format_directory, load_journal};
use tempfile::TempDir;

use crate::client::{Client, Inputs};
use crate::dependencies::{SandboxTransport, SimulatedHost};

pub struct Fixture {
    pub client: Client,
    pub authorities: Arc<Authorities>,
    pub inputs: Inputs,
    expected: Value,
    _database: TempDatabase,
    _directory: TempDir,
}

impl Fixture {
    /// `server_url` is an administrator's URL, or `sqlite:`.
    pub fn load(name: &str, server_url: &str) -> Self {
        let (source, directory) = (get_format_directory().join(name), tempfile::tempdir().unwrap());
        for entry in fs::read_dir(&source).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), directory.path().join(entry.file_name())).unwrap();
        }
        let database = restore_database(name, server_url);
        let state_file = Some(directory.path().join("sandbox.jsonl").display().to_string());
        let options = SandboxOptions { state_file, ..SandboxOptions::default() };
        let authorities = Arc::new(Authorities::new(options).unwrap());

        let inputs: Inputs = read_json(&source.join("inputs.json"));
        let host = Arc::new(SimulatedHost::new(inputs.now));
        let transport = SandboxTransport { authorities: authorities.clone(), host: host.clone() };
        let client = Client::open(&database.url, &inputs.tenants, host, Arc::new(transport));
        let expected = read_json(&source.join("expected.json"));
        Self { client, authorities, inputs, expected, _database: database, _directory: directory }
    }

    /// Asserts that `actual` has all that the release returned for this section of `expected.json`.
    pub fn assert_matches(&self, section: &str, actual: &Value) {
        assert_contains(actual, self.expected.get(section).unwrap(), section);
    }
}

/// Objects may have gained fields. Everything else must be equal.
fn assert_contains(actual: &Value, expected: &Value, path: &str) {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, field) in fields {
                assert_contains(&actual[name], field, &format!("{path}.{name}"));
            }
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
                assert_contains(actual, expected, &format!("{path}[{index}]"));
            }
        }
        (Value::String(actual), Value::String(expected)) if path.contains(".csv[") => {
            assert_eq!(parse_csv_line(actual), parse_csv_line(expected), "{path}");
        }
        _ => assert!(actual == expected, "{path} is {actual}, but the release returned {expected}"),
    }
}

/// Opening upgrades a SQLite file. A server gets the release's schema and the file's rows, and is migrated.
fn restore_database(name: &str, server_url: &str) -> TempDatabase {
    let journal = load_journal(name);
    if server_url == "sqlite:" {
        return journal;
    }
    let database = copy_journal(&journal, server_url);
    database.open_database().migrate(None).unwrap();
    database
}

/// Returns the cells of `line`, whose optional quotes are not part of the format. Its first column is a date
/// or a heading, so the first comma or semicolon is the delimiter.
fn parse_csv_line(line: &str) -> csv::StringRecord {
    let delimiter = line.bytes().find(|byte| b",;".contains(byte)).unwrap();
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .has_headers(false)
        .from_reader(line.as_bytes())
        .records()
        .next()
        .unwrap()
        .unwrap()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}
