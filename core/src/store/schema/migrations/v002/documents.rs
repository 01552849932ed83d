//! Converts documents, each in one transaction with its events, revisions and dependencies.

use std::collections::{BTreeMap, BTreeSet};

use super::events::{Trail, insert_events, parse_trail};
use super::positions::convert_position;
use super::revisions::move_revisions;
use super::values::{build_row, convert_blob, convert_fiscal_id, convert_hash, insert_rows, parse_json};
use super::{columns, sources};
use crate::store::Value;
use crate::store::checksum::calculate_checksum;
use crate::store::compression::Dictionary;
use crate::store::db::{Db, DbResult};
use crate::store::schema::backfill::{SourceRow, select_by_keys};

/// The `was_in_doubt` of a document whose trail is corrupt. It is not a boolean, so the row stays undecodable.
const CORRUPT_FLAG: i64 = -1;

const CHECKSUM_COLUMNS: [&str; 16] = [
    "document_hash",
    "document_key",
    "environment",
    "issuer",
    "series",
    "voucher_type",
    "voucher_number",
    "voucher_date",
    "total",
    "currency",
    "revision",
    "state",
    "issuance",
    "authorization_code",
    "authorization_expires",
    "qr",
];

pub fn convert_documents(db: &mut Db, documents: &[SourceRow]) -> DbResult<()> {
    let trails: Vec<_> = documents.iter().map(parse_trail).collect();
    let revisions: Vec<_> =
        documents.iter().zip(&trails).map(|(document, trail)| list_revisions(document, trail)).collect();
    let lane_hashes: BTreeSet<_> =
        documents.iter().map(|document| document.get("lane_hash").borrowed()).collect();
    let lanes = select_by_keys(
        db,
        sources::LANES.name,
        "lane_hash, service, series_hash",
        &Vec::from_iter(lane_hashes),
    )?;
    let lanes: BTreeMap<_, _> = lanes.iter().map(|lane| (&lane[0], (&lane[1], &lane[2]))).collect();
    let (missing_service, mut ledgers) = (Value::from(""), BTreeMap::new());

    let mut rows = Vec::with_capacity(documents.len());
    for ((document, trail), revisions) in documents.iter().zip(&trails).zip(&revisions) {
        let (service, series_hash) =
            lanes.get(document.get("lane_hash")).copied().unwrap_or((&missing_service, &Value::Null));
        let issuance = get_issuance(document, service);
        let mut qr = document.get("qr").borrowed();
        if issuance == "void_requested" {
            if !ledgers.contains_key(series_hash) {
                ledgers.insert(series_hash, load_ledger(db, series_hash)?);
            }
            let case =
                &ledgers[series_hash]["cases"][document.get("document_hash").as_text().unwrap_or_default()];
            qr = case["void"]["qr"].as_str().map_or(Value::Null, Value::from);
        }
        let derived_columns = [
            ("queue_hash", convert_hash(document.get("lane_hash"))),
            ("service", service.borrowed()),
            ("fiscal_hash", convert_fiscal_id(document.get("fiscal_hash"))),
            ("revision_count", revisions.last().map_or(1, |revision| i64::from(*revision)).into()),
            ("issuance", issuance.into()),
            ("was_in_doubt", get_doubt_flag(document, trail).into()),
            ("is_unacknowledged", 0.into()),
            ("checksum", calculate_document_checksum(document, issuance, &qr).into()),
            ("has_dependencies", 0.into()),
            ("queue_position", convert_position(db, document, service)?),
            ("qr", convert_blob(&qr, Dictionary::Qr)),
            ("event_count", trail.as_ref().map_or(1, |transitions| transitions.len() as i64).into()),
        ];
        rows.push(build_row(columns::DOCUMENTS, document, derived_columns));
    }
    insert_rows(db, "talonario_documents", columns::DOCUMENTS, rows)?;
    insert_events(db, documents, &trails)?;
    move_revisions(db, documents.iter().zip(&revisions))
}

fn calculate_document_checksum(document: &SourceRow, issuance: &str, qr: &Value) -> i64 {
    let get_value = |column| match column {
        "document_hash" => convert_hash(document.get(column)),
        "issuance" => issuance.into(),
        "qr" => qr.borrowed(),
        _ => document.get(column).borrowed(),
    };
    calculate_checksum(&CHECKSUM_COLUMNS.map(get_value))
}

/// The first revision, the current one and those in the trail.
fn list_revisions(document: &SourceRow, trail: &Trail) -> BTreeSet<i32> {
    let revisions = trail.iter().flatten().map(|transition| transition.revision);
    let revisions = revisions.chain(document.get("revision").as_integer()).chain([1]);
    revisions.filter_map(|revision| revision.try_into().ok()).collect()
}

fn get_issuance(document: &SourceRow, service: &Value) -> &'static str {
    let findings = parse_json(document.get("findings")).unwrap_or_default();
    let has_finding =
        |code: &str| findings.as_array().into_iter().flatten().any(|finding| finding["code"] == code);
    if has_finding("voided") {
        "voided"
    } else if *document.get("qr") == Value::Null {
        if service.as_text() == Some("sunat") { "void_requested" } else { "none" }
    } else if has_finding("not_yet_final") {
        "unconfirmed"
    } else {
        "final"
    }
}

fn get_doubt_flag(document: &SourceRow, trail: &Trail) -> i64 {
    let Some(transitions) = trail else { return CORRUPT_FLAG };
    let revision = document.get("revision").as_integer();
    transitions
        .iter()
        .any(|transition| transition.state == "unknown" && Some(transition.revision) == revision)
        .into()
}

/// JSON's null if the series is missing or corrupt.
fn load_ledger(db: &mut Db, series_hash: &Value) -> DbResult<serde_json::Value> {
    let rows = select_by_keys(db, sources::SERIES.name, "series_hash, ledger", &[series_hash.borrowed()])?;
    Ok(rows.first().and_then(|row| parse_json(&row[1])).unwrap_or_default())
}
