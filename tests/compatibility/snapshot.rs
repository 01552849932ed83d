//! What the public API returns for a journal, as JSON. The release wrote `expected.json` with these functions.

use serde_json::{Value, json};
use talonario::{Date, Document, Finding, Format, Journal, Result, Search, State};

use crate::client::Client;
use crate::issuer::{Call, Issuer};

const FIRST_DAY: Date = Date::constant(2027, 1, 1);
const LAST_DAY: Date = Date::constant(2027, 1, 31);
/// Small, so that every listing follows cursors.
const PAGE_SIZE: i32 = 4;

/// Everything that can be read without changing the journal.
pub fn read_journal(client: &Client) -> Value {
    let tenants = map_tenants(client, |issuer| {
        let documents = issuer.list_documents();
        json!({
            "documents": Value::from_iter(documents.iter().map(|document| read_document(issuer, document))),
            "changes": read_changes(&issuer.get_journal()),
            "searches": run_searches(&issuer.get_journal()),
            "csv": Value::from_iter(issuer.export_csv((FIRST_DAY, LAST_DAY)).split_inclusive('\n')),
            "health": read_health(issuer),
        })
    });
    json!({"tenants": tenants, "tickets": client.talonario.tickets().unwrap()})
}

/// Each document's status, without the times and the wording that depend on the running code.
pub fn summarize_documents(client: &Client) -> Value {
    map_tenants(client, |issuer| issuer.list_documents().iter().map(summarize_document).collect())
}

/// Records the calls, and returns each one's document or error.
pub fn record_calls(client: &Client, calls: &[Call]) -> Value {
    let record = |call| summarize_result(client.record_call(call), |document| summarize_document(&document));
    calls.iter().map(record).collect()
}

fn map_tenants(client: &Client, read: impl Fn(&Issuer) -> Value) -> Value {
    client.issuers.iter().map(|(tenant, issuer)| (tenant, read(issuer))).collect()
}

fn read_document(issuer: &Issuer, document: &Document) -> Value {
    let key = &document.key;
    let history = issuer.get_journal().history(key).unwrap();
    // A late authorization can make an earlier revision current again.
    let last_revision = history.iter().map(|step| step.revision).max().unwrap();
    let render = |format| issuer.render_document(key, format);
    json!({
        "document": issuer.get_journal().get(key).unwrap(),
        "history": history,
        "revisions": Value::from_iter((1..=last_revision).map(|revision| read_revision(issuer, key, revision))),
        "qr_svg": summarize_result(render(Format::QrSvg), compute_sha256),
        "is_pdf": summarize_result(render(Format::Pdf), |pdf| pdf.starts_with(b"%PDF-").into()),
    })
}

fn read_revision(issuer: &Issuer, key: &str, revision: i32) -> Value {
    let mut content = json!({"invoice": issuer.get_invoice(key, revision)});
    if let Issuer::Sunat(sunat) = issuer {
        content["xml"] = compute_sha256(sunat.xml(key, Some(revision)).unwrap().into_bytes());
        content["cdr"] = sunat.cdr(key, Some(revision)).unwrap().map(compute_sha256).into();
        content["voiding_cdr"] = sunat.voiding_cdr(key, Some(revision)).unwrap().map(compute_sha256).into();
    }
    content
}

/// Applications store the cursor, so its values are pinned too.
fn read_changes(journal: &Journal) -> Value {
    let (mut pages, mut cursor) = (Vec::new(), 0);
    loop {
        let page = journal.changes(cursor, PAGE_SIZE).unwrap();
        if page.documents.is_empty() {
            return pages.into();
        }
        cursor = page.cursor;
        let keys = Value::from_iter(page.documents.into_iter().map(|document| document.key));
        pages.push(json!({"keys": keys, "cursor": cursor}));
    }
}

fn run_searches(journal: &Journal) -> Value {
    let any = Search::default;
    let in_series = |series: &str| Search { series: Some(series.to_owned()), ..any() };
    let for_buyer = |buyer_id: &str| Search { buyer_id: Some(buyer_id.to_owned()), ..any() };
    let searches = [
        ("january", Search { first_day: Some(FIRST_DAY), last_day: Some(LAST_DAY), ..any() }),
        ("until january 4", Search { last_day: Some(Date::constant(2027, 1, 4)), ..any() }),
        ("authorized", Search { state: Some(State::Authorized), ..any() }),
        ("prepared", Search { state: Some(State::Prepared), ..any() }),
        ("rejected", Search { state: Some(State::Rejected), ..any() }),
        ("buyer by CUIT", for_buyer("30-22222222-9")),
        ("buyer by RUC", for_buyer("20100066603")),
        ("buyer by DNI", for_buyer("1234567")),
        ("point of sale 1", in_series("1")),
        ("series F001", in_series("F001")),
        ("invoice B 1-2", Search { voucher_type: Some(6), number: Some(2), ..in_series("1") }),
        ("factura F001-2", Search { voucher_type: Some(1), number: Some(2), ..in_series("F001") }),
    ];
    searches.into_iter().map(|(name, search)| (name, search_keys(journal, &search))).collect()
}

fn search_keys(journal: &Journal, search: &Search) -> Vec<String> {
    let (mut keys, mut cursor) = (Vec::new(), None);
    loop {
        let page = journal.search(search.clone(), cursor, PAGE_SIZE).unwrap();
        keys.extend(page.documents.into_iter().map(|document| document.key));
        cursor = page.cursor;
        if cursor.is_none() {
            return keys;
        }
    }
}

fn read_health(issuer: &Issuer) -> Value {
    let health = issuer.get_health();
    let failing_breakers: Vec<_> = health.breakers.iter().filter(|breaker| breaker.failures > 0).collect();
    json!({
        "counts": Value::from_iter(health.counts.iter().map(|entry| (entry.state.to_string(), entry.count))),
        "oldest_pending_ms": health.oldest_pending_ms,
        "next_deadline_in_ms": health.next_deadline_in_ms,
        "failing_breakers": failing_breakers,
    })
}

fn summarize_document(document: &Document) -> Value {
    json!({
        "key": document.key,
        "state": document.state,
        "deliverable": document.deliverable,
        "voucher_type": document.voucher_type,
        "series": document.series,
        "number": document.number,
        "total": document.total,
        "revision": document.revision,
        "findings": list_codes(&document.findings),
    })
}

fn summarize_result<T>(result: Result<T>, summarize: impl FnOnce(T) -> Value) -> Value {
    match result {
        Ok(value) => summarize(value),
        Err(error) => json!({"error": json!(error)["kind"], "findings": list_codes(error.findings())}),
    }
}

fn list_codes(findings: &[Finding]) -> Value {
    findings.iter().map(|finding| finding.code.as_str()).collect()
}

fn compute_sha256(content: Vec<u8>) -> Value {
    openssl::sha::sha256(&content).map(|byte| format!("{byte:02x}")).concat().into()
}
