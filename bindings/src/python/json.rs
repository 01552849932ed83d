//! The hot calls, with records passed as JSON. Python calls `json_<class>_<method>` instead of that method.

use serde::Serialize;
use talonario_core::{Arca, Journal, Result, Search, Sunat, Wait, from_json};

#[uniffi::export]
fn json_arca_preview(issuer: &Arca, invoice: &str) -> Result<String> {
    issuer.preview(from_json(invoice)?).map(to_json)
}

#[uniffi::export]
fn json_arca_issue(issuer: &Arca, key: &str, invoice: &str, wait: Option<Wait>) -> Result<String> {
    issuer.issue(key, from_json(invoice)?, wait).map(to_json)
}

#[uniffi::export]
fn json_arca_issue_many(issuer: &Arca, sales: &str, wait: Option<Wait>) -> Result<String> {
    issuer.issue_many(from_json(sales)?, wait).map(to_json)
}

#[uniffi::export]
fn json_sunat_preview(issuer: &Sunat, invoice: &str) -> Result<String> {
    issuer.preview(from_json(invoice)?).map(to_json)
}

#[uniffi::export]
fn json_sunat_issue(issuer: &Sunat, key: &str, invoice: &str) -> Result<String> {
    issuer.issue(key, from_json(invoice)?).map(to_json)
}

#[uniffi::export]
fn json_sunat_issue_many(issuer: &Sunat, sales: &str) -> Result<String> {
    issuer.issue_many(from_json(sales)?).map(to_json)
}

#[uniffi::export]
fn json_journal_search(
    journal: &Journal,
    search: Search,
    cursor: Option<String>,
    limit: i32,
) -> Result<String> {
    journal.search(search, cursor, limit).map(to_json)
}

#[uniffi::export]
fn json_journal_list(journal: &Journal, after: Option<String>, limit: i32) -> Result<String> {
    journal.list(after, limit).map(to_json)
}

#[uniffi::export]
fn json_journal_changes(journal: &Journal, cursor: i64, limit: i32) -> Result<String> {
    journal.changes(cursor, limit).map(to_json)
}

fn to_json(record: impl Serialize) -> String {
    serde_json::to_string(&record).expect("a plain record serializes")
}
