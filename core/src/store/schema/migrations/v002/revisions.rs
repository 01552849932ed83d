//! Converts revisions, whose new key includes their document's creation time.

use std::collections::{BTreeMap, BTreeSet};

use super::dependencies::insert_dependencies;
use super::values::{
    build_child_id, build_row, convert_blob, convert_hash, decode_hash, insert_rows, preserve_key,
};
use super::{columns, sources};
use crate::store::Value;
use crate::store::compression::Dictionary;
use crate::store::db::{Db, DbResult};
use crate::store::schema::backfill::{SourceRow, select_by_keys};

/// Moves the given revisions of each document, which must already be in the new table.
pub fn move_revisions<'d>(
    db: &mut Db,
    documents: impl Iterator<Item = (&'d SourceRow, &'d BTreeSet<i32>)>,
) -> DbResult<()> {
    let mut owners = BTreeMap::new();
    for (document, revisions) in documents {
        let Some(document_hash) = document.get("document_hash").as_text() else { continue };
        for &revision in revisions {
            owners.insert(Value::Text(format!("{document_hash}:{revision}").into()), (document, revision));
        }
    }
    let revision_ids: Vec<_> = owners.keys().map(Value::borrowed).collect();
    sources::REVISIONS.take_rows(db, &revision_ids, |db, rows| {
        let mut converted_rows = Vec::with_capacity(rows.len());
        for row in rows {
            let (document, revision) = owners[row.get("revision_id")];
            insert_dependencies(db, document, revision, row)?;
            let revision_id =
                build_child_id(document.get("created_us"), document.get("document_hash"), revision);
            converted_rows.push(build_revision(row, revision_id));
        }
        insert_rows(db, "talonario_revisions", columns::REVISIONS, converted_rows)
    })?;
    Ok(())
}

/// The revisions that no document referred to. Only a corrupt journal has any.
pub fn convert_orphaned_revisions(db: &mut Db, rows: &[SourceRow]) -> DbResult<()> {
    for row in rows {
        let revision_id = match parse_revision_id(row.get("revision_id")) {
            Some((document_hash, revision)) => {
                let key = [convert_hash(&document_hash)];
                let documents = select_by_keys(db, "talonario_documents", "document_hash, created_us", &key)?;
                db.connection.execute(
                    "UPDATE talonario_documents SET revision_count = ? WHERE document_hash = ? AND revision_count < ?",
                    &[i64::from(revision).into(), key[0].borrowed(), i64::from(revision).into()],
                )?;
                build_child_id(
                    documents.first().map_or(&Value::Null, |document| &document[1]),
                    &document_hash,
                    revision,
                )
            }
            None => preserve_key(row.get("revision_id")),
        };
        insert_rows(db, "talonario_revisions", columns::REVISIONS, [build_revision(row, revision_id)])?;
    }
    Ok(())
}

fn parse_revision_id<'v>(value: &'v Value) -> Option<(Value<'v>, i32)> {
    let (document_hash, digits) = value.as_text()?.split_once(':')?;
    let revision = digits.parse::<i32>().ok().filter(|revision| revision.to_string() == digits)?;
    decode_hash(document_hash).map(|_| (document_hash.into(), revision))
}

fn build_revision<'r>(row: &'r SourceRow, revision_id: Value<'static>) -> Vec<Value<'r>> {
    let converted_columns = [
        ("revision_id", revision_id),
        ("queue_hash", convert_hash(row.get("lane_hash"))),
        ("payload", convert_blob(row.get("payload"), Dictionary::Json)),
        ("caller_input", convert_blob(row.get("caller_input"), Dictionary::Json)),
    ];
    build_row(columns::REVISIONS, row, converted_columns)
}
