//! Derives a revision's dependencies from its payload and its document's `original_hash`.

use std::collections::BTreeMap;

use super::values::{convert_fiscal_id, convert_hash, decode_hash, insert_rows, parse_json};
use super::{columns, sources};
use crate::crypto::hash::hash_parts;
use crate::store::Value;
use crate::store::db::{Db, DbResult};
use crate::store::schema::backfill::{RawRow, SourceRow, select_by_keys};

const ARCA_CREDIT_NOTE_TYPES: [i64; 8] = [3, 8, 13, 21, 53, 203, 208, 213];
const SUNAT_CREDIT_NOTE_TYPE: i64 = 7;

/// The voucher number and the kind, by the target's hash in hexadecimal.
type Targets = BTreeMap<String, (i64, &'static str)>;

/// Also sets `has_dependencies`, so the document must already be in the new table.
pub fn insert_dependencies(
    db: &mut Db,
    document: &SourceRow,
    revision: i32,
    content: &SourceRow,
) -> DbResult<()> {
    let payload = parse_json(content.get("payload")).unwrap_or_default();
    let mut targets = find_sunat_targets(db, content, &payload)?;
    targets.extend(find_arca_targets(db, document, content, &payload)?);
    let original_hash = document.get("original_hash");
    if let Some(text) = original_hash.as_text() {
        let number = match targets.get(text) {
            Some((number, _)) => Some(*number),
            None => find_document(db, "document_hash, voucher_number", original_hash, convert_hash)?
                .and_then(|original| original[1].as_integer()),
        };
        targets.insert(text.to_owned(), (number.unwrap_or_default(), "credit"));
    }
    if targets.is_empty() {
        return Ok(());
    }
    let document_hash = document.get("document_hash");
    let rows = targets.iter().map(|(target_hash, &(number, kind))| {
        let hash =
            hash_parts(&[document_hash.as_text().unwrap_or_default(), &revision.to_string(), target_hash]);
        vec![
            convert_hash(&hash.as_str().into()),
            convert_hash(document_hash),
            i64::from(revision).into(),
            convert_hash(&target_hash.as_str().into()),
            number.into(),
            kind.into(),
        ]
    });
    insert_rows(db, "talonario_dependencies", columns::DEPENDENCIES, rows)?;
    let sql = "UPDATE talonario_documents SET has_dependencies = 1 WHERE document_hash = ?";
    Ok(db.connection.execute(sql, &[convert_hash(document_hash)]).map(drop)?)
}

/// `after` has a hash and a number for a note's original, if the journal held it, and then for each advance.
fn find_sunat_targets(db: &mut Db, content: &SourceRow, payload: &serde_json::Value) -> DbResult<Targets> {
    let mut targets = Targets::new();
    for (index, pair) in payload["after"].as_array().into_iter().flatten().enumerate() {
        let target_hash = pair[0].as_str().filter(|text| decode_hash(text).is_some());
        let (Some(target_hash), Some(number)) = (target_hash, pair[1].as_i64()) else { continue };
        let is_original =
            index == 0 && payload["modifies"].as_str().is_some_and(|id| id.ends_with(&format!("-{number}")));
        let kind = match is_original {
            true if load_voucher_type(db, content)? == Some(SUNAT_CREDIT_NOTE_TYPE) => "credit",
            true => "reference",
            false => "advance",
        };
        targets.entry(target_hash.to_owned()).or_insert((number, kind));
    }
    Ok(targets)
}

/// A revision's own voucher type, which a later revision of its document may have changed.
fn load_voucher_type(db: &mut Db, content: &SourceRow) -> DbResult<Option<i64>> {
    let (series, lanes) = (sources::SERIES.name, sources::LANES.name);
    let sql = format!(
        "SELECT s.voucher_type FROM {lanes} l JOIN {series} s ON s.series_hash = l.series_hash WHERE l.lane_hash = ?"
    );
    Ok(db
        .connection
        .query(&sql, &[content.get("lane_hash").borrowed()])?
        .first()
        .and_then(|row| row[0].as_integer()))
}

/// The vouchers in `associated` that the document's tenant holds.
fn find_arca_targets(
    db: &mut Db,
    document: &SourceRow,
    content: &SourceRow,
    payload: &serde_json::Value,
) -> DbResult<Targets> {
    let references = payload["associated"].as_array().map_or(&[][..], Vec::as_slice);
    let is_credit_note =
        payload["voucher_type"].as_i64().is_some_and(|code| ARCA_CREDIT_NOTE_TYPES.contains(&code));
    let [environment, issuer] =
        ["environment", "issuer"].map(|name| document.get(name).as_text().unwrap_or_default());
    let mut targets = Targets::new();
    for reference in references {
        let Some(number) = reference["number"].as_i64() else { continue };
        let [point_of_sale, voucher_type] =
            ["point_of_sale", "voucher_type"].map(|name| reference[name].to_string());
        let fiscal_id =
            format!("{}:{number:08}", hash_parts(&[environment, issuer, &point_of_sale, &voucher_type]));
        let holder_columns = "fiscal_hash, document_hash, tenant, currency";
        let Some(holder) = find_document(db, holder_columns, &fiscal_id.as_str().into(), convert_fiscal_id)?
        else {
            continue;
        };
        let target_hash = match &holder[1] {
            Value::Bytes(hash) => hex::encode(hash),
            hash => hash.as_text().unwrap_or_default().to_owned(),
        };
        let is_self = document.get("document_hash").as_text() == Some(&target_hash);
        if holder[2] == *document.get("tenant") && !is_self && decode_hash(&target_hash).is_some() {
            let is_credit = is_credit_note && references.len() == 1 && holder[3] == *content.get("currency");
            targets.insert(target_hash, (number, if is_credit { "credit" } else { "reference" }));
        }
    }
    Ok(targets)
}

/// Finds a document by the first of `columns`, whether or not it has been moved yet.
fn find_document(
    db: &mut Db,
    columns: &str,
    key: &Value,
    convert_key: fn(&Value) -> Value<'static>,
) -> DbResult<Option<RawRow>> {
    match select_by_keys(db, "talonario_documents", columns, &[convert_key(key)])?.pop() {
        None => Ok(select_by_keys(db, sources::DOCUMENTS.name, columns, &[key.borrowed()])?.pop()),
        moved => Ok(moved),
    }
}
