//! Tells a replay from a conflicting use of a key. Only the caller's input is compared, by value.

use super::RecordRequest;
use crate::encoding::json::{find_first_difference, from_json};
use crate::journal::corruption::build_corrupt_error;
use crate::journal::{DocumentFamily, DocumentRow, RevisionRow};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// The path of the first field in which the request's input differs from a stored one.
pub(super) fn find_input_difference<F: DocumentFamily>(
    request: &RecordRequest<F>,
    stored: &RevisionRow,
) -> Result<Option<String>> {
    if stored.caller_input == request.input_json {
        return Ok(None);
    }
    // Decoding into the current type gives a field that was added since its default.
    let stored = serde_json::json!(from_json::<F::Input>(&stored.caller_input)?);
    let path = find_first_difference(&stored, &serde_json::json!(request.input));
    Ok(path.map(|path| path.trim_start_matches('.').to_owned()))
}

/// `check_replay` for stored revisions. An input that equals no intact one may equal a corrupt one.
pub(super) fn check_stored_replay<F: DocumentFamily>(
    request: &RecordRequest<F>,
    document: &DocumentRow,
    revisions: Vec<RevisionRow>,
) -> Result<()> {
    let (corrupt, intact): (Vec<_>, Vec<_>) = revisions.into_iter().partition(RevisionRow::is_placeholder);
    check_replay(request, &intact)
        .map_err(|error| if corrupt.is_empty() { error } else { build_corrupt_error(document) })
}

/// Fails unless the request's input equals that of one of the key's revisions.
pub(super) fn check_replay<F: DocumentFamily>(
    request: &RecordRequest<F>,
    revisions: &[RevisionRow],
) -> Result<()> {
    let mut field = String::new();
    for revision in revisions {
        match find_input_difference(request, revision)? {
            None => return Ok(()),
            Some(path) => field = path,
        }
    }
    let key = &request.key;
    let conflict = finding!(
        "key_conflict",
        field,
        "the key {key:?} already names a document with other content; use a new key for a new sale, or `revise` for a rejected one",
        "la clave {key:?} ya identifica un comprobante con otro contenido; use una clave nueva para una venta nueva, o `revise` para una rechazada",
    );
    Err(Error::KeyConflict { findings: vec![conflict] })
}
