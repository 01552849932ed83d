//! The interface of a document family, and the operations that every family gets from the journal.

use std::sync::Arc;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::corruption::check_integrity;
use super::query::search;
use super::recording::group_commit::GroupCommitter;
use super::recording::{RecordRequest, record_documents, references, revision};
use super::{
    Batch, DocumentReference, DocumentRow, DocumentSnapshot, Draft, FallbackHandler, JournalReader,
    JournalRuntime, QueueProcessor, ResolvedReferences, RevisionRow, SenderIdentity, SeriesState,
};
use crate::encoding::json::from_json;
use crate::model::document::{Document, Outcome};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::runtime::cancellation::Wait;
use crate::runtime::fork::PerProcess;

/// JSON that is stored with its format version, in `canonical_version`.
pub(crate) trait VersionedJson: Serialize + DeserializeOwned {
    /// The version that this release writes. A type that raises it overrides `decode` for the earlier ones.
    const VERSION: i32 = 1;

    fn decode(revision: &RevisionRow) -> Result<Self> {
        let RevisionRow { revision_id: id, canonical_version: version, payload, .. } = revision;
        let decoded = match *version == Self::VERSION {
            true => serde_json::from_str(payload).map_err(|error| error.to_string()),
            false => Err(format!("canonical_version {version}")),
        };
        decoded.map_err(|cause| {
            Error::storage(finding!(
                "database",
                "database",
                "the payload of revision {id} cannot be decoded: {cause}",
                "no se puede decodificar el contenido de la revisión {id}: {cause}",
            ))
        })
    }
}

/// A kind of document that one taxpayer issues, such as ARCA's invoices and notes.
pub(crate) trait DocumentFamily: Send + Sync + Sized {
    /// The caller's input in canonical form: equal values serialize to equal JSON.
    type Input: Serialize + DeserializeOwned;
    /// What the library derives from the input and freezes for submission.
    type Payload: VersionedJson;
    /// The state that its submission handlers keep per series.
    type State: SeriesState;
    /// What `build_draft` needs from the network or the journal, such as an exchange rate.
    type Context;

    /// The stored `service` of each of its queues. A key with any other belongs to another family.
    const SERVICES: &[&str];
    /// The finding codes for a credit note that exceeds its original's total, and one of its amounts.
    const CREDIT_LIMIT_CODES: [&str; 2];

    /// The handlers of this taxpayer's queues. There is at least one.
    fn list_handlers(&self) -> Vec<Arc<dyn QueueProcessor>>;

    /// Runs before the recording transaction, so it may block. A replay ignores its error.
    fn fetch_context(&self, key: &str, input: &Self::Input) -> Result<Self::Context>;

    /// The vouchers that the input refers to.
    fn list_references(&self, input: &Self::Input) -> Vec<DocumentReference>;

    /// Validates the input and calculates its payload. It may run inside a transaction, and more than once.
    fn build_draft(
        &self,
        input: &Self::Input,
        context: &Self::Context,
        references: &ResolvedReferences<Self::Payload>,
    ) -> Result<Draft<Self::Payload>, Vec<Finding>>;

    /// The named amounts that a document's credit notes may not exceed. Every payload lists the same names.
    fn list_creditable_amounts(payload: &Self::Payload) -> Vec<(String, Decimal)>;

    /// Adapts the draft of a revision to the document that it replaces. `previous` is absent if it is corrupt.
    fn adapt_revision(
        &self,
        _document: &DocumentRow,
        _previous: Option<Self::Payload>,
        draft: Draft<Self::Payload>,
    ) -> Result<Draft<Self::Payload>, Vec<Finding>> {
        Ok(draft)
    }

    /// An alternative way to issue a document whose authority is unreachable.
    fn get_fallback(&self) -> Option<FallbackHandler> {
        None
    }
}

/// One taxpayer's documents of one family. Every call verifies that its key belongs to them.
pub(crate) struct FamilyJournal<F: DocumentFamily> {
    pub family: F,
    pub reader: JournalReader,
    /// The sender of the first handler, for what depends only on the tenant and the taxpayer.
    pub sender: SenderIdentity,
    group_committer: PerProcess<GroupCommitter<F>>,
}

impl<F: DocumentFamily> FamilyJournal<F> {
    pub fn new(runtime: Arc<JournalRuntime>, family: F) -> Self {
        let sender = family.list_handlers()[0].get_sender().clone();
        let reader = JournalReader { runtime, tenant: sender.tenant.clone() };
        Self { family, reader, sender, group_committer: PerProcess::default() }
    }

    pub fn get_runtime(&self) -> &Arc<JournalRuntime> {
        &self.reader.runtime
    }

    /// Records a document in a commit shared with other threads, and waits until it is deliverable or settled.
    pub fn issue(&self, key: &str, input: F::Input, wait: Option<Wait>) -> Result<Document> {
        let batch = self.create_batch(wait);
        let request = RecordRequest::new(self, key, input);
        let row =
            self.group_committer.get_or_init(GroupCommitter::new).record(self, request, batch.will_wait())?;
        batch.wait_for_document(row)
    }

    /// Records `(key, input)` pairs a chunk at a time, and returns their outcomes in order.
    pub fn issue_many(
        &self,
        inputs: impl Iterator<Item = (String, F::Input)>,
        wait: Option<Wait>,
    ) -> Result<Vec<Outcome>> {
        let (mut batch, mut inputs) = (self.create_batch(wait), inputs.peekable());
        let (mut outcomes, mut has_recorded) = (Vec::with_capacity(inputs.size_hint().0), false);
        loop {
            while batch.has_room() && inputs.peek().is_some() {
                let result = self.add_to_batch(&mut batch, inputs.by_ref().take(Batch::CHUNK_SIZE));
                result.map_err(|error| if has_recorded { error.into_try_again() } else { error })?;
                has_recorded = true;
            }
            match batch.next_outcomes()? {
                ready if ready.is_empty() => return Ok(outcomes),
                ready => outcomes.extend(ready),
            }
        }
    }

    pub fn create_batch(&self, wait: Option<Wait>) -> Batch {
        Batch::new(self.get_runtime().clone(), self.family.list_handlers(), self.family.get_fallback(), wait)
    }

    /// Records `(key, input)` pairs in one transaction and starts submitting them.
    pub fn add_to_batch(
        &self,
        batch: &mut Batch,
        inputs: impl Iterator<Item = (String, F::Input)>,
    ) -> Result<()> {
        batch.check_sender(&self.sender)?;
        let requests: Vec<_> = inputs.map(|(key, input)| RecordRequest::new(self, &key, input)).collect();
        let rows = record_documents(self, &requests, batch.will_wait())?;
        batch.track_documents(requests.into_iter().map(|request| request.key).zip(rows));
        Ok(())
    }

    /// Gives a rejected document new content, and waits like `issue`. Repeating the call changes nothing.
    pub fn revise(&self, key: &str, input: F::Input, wait: Option<Wait>) -> Result<Document> {
        let row = revision::revise_document(self, &RecordRequest::new(self, key, input))?;
        self.create_batch(wait).wait_for_document(row)
    }

    /// Resolves an input's references without recording it, for a preview.
    pub fn resolve_references(&self, input: &F::Input) -> Result<ResolvedReferences<F::Payload>> {
        let references = self.family.list_references(input);
        if references.is_empty() {
            return Ok(ResolvedReferences::new());
        }
        self.reader.read(|db| references::resolve_references(db, self, &references))
    }

    pub fn load_document(&self, key: &str) -> Result<DocumentRow> {
        let document = self.reader.load_document(key)?;
        self.check_ownership(&document).map(|()| document)
    }

    /// A document with one of its revisions, by default the current one.
    pub fn load_revision(&self, key: &str, revision: Option<i32>) -> Result<(DocumentRow, RevisionRow)> {
        let document = self.load_document(key)?;
        let content = self.reader.load_revision(&document, revision)?;
        Ok((document, content))
    }

    pub fn get_input(&self, key: &str, revision: Option<i32>) -> Result<F::Input> {
        from_json(&self.load_revision(key, revision)?.1.caller_input)
    }

    /// The input of a revision of `key` that `is_match` accepts. Passing it to `issue` is a replay.
    pub fn find_input(&self, key: &str, is_match: impl Fn(&F::Input) -> bool) -> Result<Option<F::Input>> {
        let stored: Option<DocumentRow> = self.reader.read(|db| db.get(&self.reader.tenant.hash_key(key)))?;
        let Some(document) = stored.filter(|document| self.owns(document)) else { return Ok(None) };
        // `issue` reports a revision that cannot be read.
        let load_input =
            |revision| from_json(&self.reader.load_revision(&document, Some(revision))?.caller_input);
        Ok((1..=document.revision_count).flat_map(load_input).find(is_match))
    }

    pub fn load_snapshot(&self, key: &str) -> Result<DocumentSnapshot<F::Input, F::Payload>> {
        let row = self.reader.load_document(key)?;
        check_integrity(self.get_runtime(), &row)?;
        self.check_ownership(&row)?;
        let content = self.reader.load_revision(&row, None)?;
        DocumentSnapshot::decode(row, &content)
    }

    /// Visits the documents dated in a period, by date, holding few in memory at a time.
    pub fn iterate_period(
        &self,
        period: (Date, Date),
        mut visit: impl FnMut(DocumentSnapshot<F::Input, F::Payload>) -> Result<()>,
    ) -> Result<()> {
        search::iterate_period(
            &self.reader,
            period,
            |row| self.owns(row),
            |row, content| visit(DocumentSnapshot::decode(row, content)?),
        )
    }

    pub(super) fn owns(&self, document: &DocumentRow) -> bool {
        self.sender.is_issuer_of(document) && F::SERVICES.contains(&document.service.as_str())
    }

    /// Fails if the tenant used the key for another taxpayer, environment or family.
    pub(super) fn check_ownership(&self, document: &DocumentRow) -> Result<()> {
        if self.owns(document) {
            return Ok(());
        }
        let DocumentRow { document_key: key, environment, issuer, service, .. } = document;
        let conflict = finding!(
            "key_conflict",
            "key",
            "the key {key:?} names a {service} document of {issuer} in {environment}; use another key, tenant or database",
            "la clave {key:?} identifica un comprobante de {service} de {issuer} en {environment}; use otra clave, otro tenant u otra base",
        );
        Err(Error::KeyConflict { findings: vec![conflict] })
    }
}
