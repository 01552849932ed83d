//! A caller's key and input, prepared as far as possible before the recording transaction.

use std::sync::Arc;

use super::references::resolve_references;
use crate::crypto::hash::Hash;
use crate::encoding::json::to_json;
use crate::journal::identity::validate_name;
use crate::journal::{DbResult, DocumentFamily, DocumentReference, Draft, FamilyJournal, ResolvedReferences};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::store::Db;

const MAX_INPUT_BYTES: usize = 8 << 20;

pub(in crate::journal) struct RecordRequest<F: DocumentFamily> {
    pub key: String,
    pub document_hash: Hash,
    pub input: F::Input,
    pub input_json: String,
    context: Result<F::Context>,
    references: Vec<DocumentReference>,
    /// Built in advance when there are no references to resolve. A replay ignores its error.
    draft: Option<Result<Arc<Draft<F::Payload>>>>,
}

/// A draft, with the journal's documents that it refers to.
pub(super) type ResolvedDraft<P> = (Arc<Draft<P>>, ResolvedReferences<P>);

impl<F: DocumentFamily> RecordRequest<F> {
    pub fn new(journal: &FamilyJournal<F>, key: &str, input: F::Input) -> Self {
        let mut request = Self {
            key: key.to_owned(),
            document_hash: journal.reader.tenant.hash_key(key),
            input_json: to_json(&input),
            context: journal.family.fetch_context(key, &input),
            references: journal.family.list_references(&input),
            draft: None,
            input,
        };
        if !request.has_references() {
            request.draft = Some(request.build_draft(journal, &ResolvedReferences::new()).map(Arc::new));
        }
        request
    }

    pub(super) fn has_references(&self) -> bool {
        !self.references.is_empty()
    }

    /// The inner error rejects this request alone.
    pub(super) fn resolve_draft(
        &self,
        db: &mut Db,
        journal: &FamilyJournal<F>,
    ) -> DbResult<Result<ResolvedDraft<F::Payload>>> {
        let references = self.resolve_references(db, journal)?;
        let draft =
            self.draft.clone().unwrap_or_else(|| self.build_draft(journal, &references).map(Arc::new));
        Ok(draft.map(|draft| (draft, references)))
    }

    pub(super) fn resolve_references(
        &self,
        db: &mut Db,
        journal: &FamilyJournal<F>,
    ) -> DbResult<ResolvedReferences<F::Payload>> {
        resolve_references(db, journal, &self.references)
    }

    pub(super) fn build_draft(
        &self,
        journal: &FamilyJournal<F>,
        references: &ResolvedReferences<F::Payload>,
    ) -> Result<Draft<F::Payload>> {
        validate_name("key", &self.key)?;
        let context = self.context.as_ref().map_err(Error::clone)?;
        let draft = journal.family.build_draft(&self.input, context, references);
        let draft = draft.map_err(|findings| Error::Invalid { findings })?;
        let size = self.input_json.len();
        if size > MAX_INPUT_BYTES {
            return Err(Error::invalid(finding!(
                "too_large",
                "",
                "the document has {size} bytes, over the limit of 8 MiB",
                "el comprobante tiene {size} bytes y supera el límite de 8 MiB",
            )));
        }
        Ok(draft)
    }
}
