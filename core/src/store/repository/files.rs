//! Signed documents and authorities' receipts.

use std::collections::BTreeMap;

use crate::crypto::hash::{Hash, hash_parts};
use crate::store::db::{Db, DbResult, build_corruption_error};
use crate::store::table::table;

/// Marks the position of an attachment. XML cannot contain it.
const PLACEHOLDER: &str = "\0";

table! {
    /// A signed document, a certificate, or a receipt in Base64. It is never updated.
    pub struct FileRow in "talonario_files" {
        /// The id of its revision, or of the history entry that created or received it.
        file_id: String = "file_id",
        /// The hash of `file_id` and the complete text.
        content_hash: Hash = "content_hash",
        /// The signing certificate, which is a third of a small document and is stored once.
        attachment_id: Option<String> = "attachment_id",
        content: String = "content" compressed(File),
    }
}

fn build_row(file_id: String, content: String) -> FileRow {
    FileRow { content_hash: Hash::from_parts(&[&file_id, &content]), file_id, attachment_id: None, content }
}

/// Stores each `(file_id, text)`.
pub fn insert_files(db: &mut Db, files: impl IntoIterator<Item = (String, String)>) -> DbResult<()> {
    let mut certificate_ids = BTreeMap::<String, String>::new();
    let mut rows: Vec<_> = files.into_iter().map(|(file_id, text)| build_row(file_id, text)).collect();
    for row in &mut rows {
        let Some(certificate) = find_certificate(&row.content) else { continue };
        if !certificate_ids.contains_key(certificate) {
            certificate_ids.insert(certificate.to_owned(), insert_certificate(db, certificate)?);
        }
        row.attachment_id = certificate_ids.get(certificate).cloned();
        row.content = detach(&row.content, certificate);
    }
    db.insert_all(&rows)
}

fn insert_certificate(db: &mut Db, certificate: &str) -> DbResult<String> {
    let file_id = format!("certificate:{}", hash_parts(&[certificate]));
    if db.get::<FileRow>(&file_id)?.is_none() {
        db.insert(&build_row(file_id.clone(), certificate.to_owned()))?;
    }
    Ok(file_id)
}

fn find_certificate(xml: &str) -> Option<&str> {
    let (_, rest) = xml.split_once("X509Certificate>")?;
    rest.split_once('<').map(|(certificate, _)| certificate)
}

/// A file's complete text, verified against its hash.
pub fn find_file(db: &mut Db, file_id: &str) -> DbResult<Option<String>> {
    let Some(row) = db.get::<FileRow>(&file_id.to_owned())? else { return Ok(None) };
    let text = attach(db, row.content, row.attachment_id.as_ref())?;
    if row.content_hash != Hash::from_parts(&[file_id, &text]) {
        return Err(build_corruption_error::<FileRow>(file_id, "it does not match content_hash"));
    }
    Ok(Some(text))
}

pub fn load_file(db: &mut Db, file_id: &str) -> DbResult<String> {
    find_file(db, file_id)?.ok_or_else(|| build_corruption_error::<FileRow>(file_id, "the row is missing"))
}

/// Replaces an attachment inside `text` with a placeholder, so that it is not stored twice.
pub fn detach(text: &str, attachment: &str) -> String {
    text.replacen(attachment, PLACEHOLDER, 1)
}

/// Reverses [`detach`].
pub fn attach(db: &mut Db, text: String, attachment_id: Option<&String>) -> DbResult<String> {
    let Some(attachment_id) = attachment_id else { return Ok(text) };
    Ok(text.replacen(PLACEHOLDER, &db.require::<FileRow>(attachment_id)?.content, 1))
}
