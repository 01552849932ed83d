//! SQL that depends on the layout of the journal's tables, for what the public API cannot read or corrupt.
//!
//! The simulation queries its own connection, because a read through a replica would draw faults.

use rusqlite::{Connection, Params};
use talonario::testing::{Dictionary, Value, compress, decompress};

use crate::databases::connect;

/// Whether `code` is stored, or an unchecked document exists that it may belong to.
pub fn is_authorization_accounted_for(connection: &Connection, code: &str) -> bool {
    let sql =
        "SELECT 1 FROM talonario_documents WHERE authorization_code = ? OR findings LIKE '%\"unchecked\"%'";
    has_row(connection, sql, [code])
}

/// The last authorized number of point of sale 1, provided that no document is in another series.
pub fn find_last_authorized_number(connection: &Connection) -> Option<i64> {
    let sql = "SELECT MAX(voucher_number) FROM talonario_documents WHERE state = 'authorized' AND series = '1' \
               AND NOT EXISTS (SELECT 1 FROM talonario_documents WHERE series <> '1')";
    connection.query_row(sql, [], |row| row.get(0)).unwrap()
}

/// Whether a document with `number` and `total` is in the state `submitting`.
pub fn is_submitting(connection: &Connection, number: i64, total: &str) -> bool {
    let sql =
        "SELECT 1 FROM talonario_documents WHERE state = 'submitting' AND voucher_number = ? AND total = ?";
    has_row(connection, sql, (number, total))
}

/// Whether any history has a transition to `submitting` with `number` and a revision of `total`.
pub fn was_ever_submitting(connection: &Connection, number: i64, total: &str) -> bool {
    // An attempt that follows a failed one is in the document's retry log until its result is known.
    let sql = "WITH transitions AS ( \
                   SELECT substr(event_id, 9, 32) AS hash, state, voucher_number AS number, revision \
                   FROM talonario_document_events \
                   UNION ALL \
                   SELECT document_hash, value ->> 'state', value ->> 'voucher_number', value ->> 'revision' \
                   FROM talonario_documents, json_each(retries, '$.steps')) \
               SELECT 1 FROM transitions, talonario_revisions \
               WHERE state = 'submitting' AND number = ? AND total = ? \
               AND hex(substr(revision_id, 9)) = hex(hash) || printf('%08X', revision)";
    has_row(connection, sql, (number, total))
}

/// The XML of every voucher, summary and voiding notice.
pub fn list_signed_files(connection: &Connection) -> Vec<String> {
    let sql = "SELECT file.content, certificate.content FROM talonario_files AS file \
               JOIN talonario_files AS certificate ON certificate.file_id = file.attachment_id";
    let read_file = |row: &rusqlite::Row| {
        let [xml, certificate] =
            [0, 1].map(|index| decompress(&row.get::<_, Vec<u8>>(index).unwrap()).unwrap());
        Ok(xml.replace('\0', &certificate))
    };
    connection.prepare(sql).unwrap().query_map([], read_file).unwrap().map(Result::unwrap).collect()
}

/// Replaces `old` with `new` in every payload, without updating its hash.
pub fn tamper_payloads(url: &str, old: &str, new: &str) {
    let mut connection = connect(url);
    for row in connection.query("SELECT revision_id, payload FROM talonario_revisions", &[]).unwrap() {
        let Value::Bytes(stored) = &row[1] else { panic!("payload is not binary") };
        let payload = compress(&decompress(stored).unwrap().replace(old, new), Dictionary::Json);
        let sql = "UPDATE talonario_revisions SET payload = ? WHERE revision_id = ?";
        connection.execute(sql, &[Value::Bytes(payload.into()), row[0].clone()]).unwrap();
    }
}

/// Changes the total of every revision whose total is `old`, without updating its hash.
pub fn tamper_revision_totals(url: &str, old: &str, new: &str) {
    connect(url)
        .run(&format!("UPDATE talonario_revisions SET total = '{new}' WHERE total = '{old}'"))
        .unwrap();
}

/// Overwrites the authorization code and the date of the documents with `number`.
pub fn tamper_authorization(url: &str, number: i64) {
    let sql = format!(
        "UPDATE talonario_documents SET authorization_code = '1', voucher_date = '2020-01-01' \
         WHERE voucher_number = {number}"
    );
    connect(url).run(&sql).unwrap();
}

fn has_row(connection: &Connection, sql: &str, parameters: impl Params) -> bool {
    connection.prepare_cached(sql).unwrap().exists(parameters).unwrap()
}
