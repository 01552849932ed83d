//! Resolves the vouchers that a document names to documents of the journal.

use crate::crypto::hash::Hash;
use crate::journal::{
    DbResult, DependencyKind, DocumentFamily, DocumentRow, FamilyJournal, Series, VersionedJson,
};
use crate::store::repository::dependencies::DependencyRow;
use crate::store::repository::documents::find_holder;
use crate::store::repository::revisions::load_revision;
use crate::store::{Db, build_corruption_error};

/// A voucher that an input names. It need not be in the journal.
pub(crate) struct DocumentReference {
    pub series: Series,
    pub number: i64,
    pub kind: DependencyKind,
}

pub(crate) struct ResolvedReference<P> {
    /// Its index in the result of `DocumentFamily::list_references`.
    pub index: usize,
    pub kind: DependencyKind,
    pub document: DocumentRow,
    pub payload: P,
}

/// The references that name an issued document of the same tenant and family.
pub(crate) type ResolvedReferences<P> = Vec<ResolvedReference<P>>;

pub(in crate::journal) fn resolve_references<F: DocumentFamily>(
    db: &mut Db,
    journal: &FamilyJournal<F>,
    references: &[DocumentReference],
) -> DbResult<ResolvedReferences<F::Payload>> {
    let is_visible = |row: &DocumentRow| {
        row.tenant_hash == journal.reader.tenant.hash && journal.owns(row) && row.is_issued()
    };
    let mut resolved = Vec::new();
    for (index, DocumentReference { series, number, kind }) in references.iter().enumerate() {
        if let Some(document) = find_holder(db, series.get_fiscal_id(*number))?.filter(is_visible) {
            if document.is_corrupt() {
                let key = format!("{:?}", document.document_key);
                return Err(build_corruption_error::<DocumentRow>(key, "it does not match its checksum"));
            }
            let payload = F::Payload::decode(&load_revision(db, document.get_revision_id())?)?;
            resolved.push(ResolvedReference { index, kind: *kind, document, payload });
        }
    }
    Ok(resolved)
}

/// The dependency rows of a document's current revision, one per target.
pub(super) fn build_dependencies<P>(
    document: &mut DocumentRow,
    references: &ResolvedReferences<P>,
) -> Vec<DependencyRow> {
    let mut rows = Vec::<DependencyRow>::new();
    for ResolvedReference { kind, document: target, .. } in references {
        if rows.iter().all(|row| row.target_hash != target.document_hash) {
            // Amounts in different currencies cannot be compared.
            let is_incomparable = *kind == DependencyKind::Credit && target.currency != document.currency;
            let kind = if is_incomparable { DependencyKind::Reference } else { *kind };
            rows.push(build_dependency(
                document,
                target.document_hash,
                target.voucher_number.unwrap_or(0),
                kind,
            ));
        }
    }
    document.has_dependencies |= !rows.is_empty();
    rows
}

pub(in crate::journal) fn build_dependency(
    document: &DocumentRow,
    target_hash: Hash,
    target_number: i64,
    kind: DependencyKind,
) -> DependencyRow {
    let DocumentRow { document_hash, revision, .. } = *document;
    let dependency_hash =
        Hash::from_parts(&[&document_hash.to_string(), &revision.to_string(), &target_hash.to_string()]);
    DependencyRow { dependency_hash, document_hash, revision, target_hash, target_number, kind }
}
