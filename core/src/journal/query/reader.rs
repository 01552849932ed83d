//! Reads one tenant's documents, revisions, history and files.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::encoding::json::{from_json, truncate_text};
use crate::journal::corruption::{mask_if_corrupt, report_if_corrupt};
use crate::journal::dispatch::series_state::decode_state;
use crate::journal::identity::Tenant;
use crate::journal::recording::numbering::get_numbering_status;
use crate::journal::{
    DbResult, DocumentRow, JournalRuntime, NumberingStatus, RevisionRow, Series, SeriesState, VersionedJson,
};
use crate::model::document::{DeliveryStatus, Document, Event, State, Step};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::model::options::Environment;
use crate::runtime::host::to_timestamp;
use crate::store::Db;
use crate::store::repository::documents::{find_holder, find_last_holder};
use crate::store::repository::files;
use crate::store::repository::history::{HistoryRow, StateTransition, list_transitions};
use crate::store::repository::queues::{QueueRow, list_issuer_queues, list_tenant_queues};
use crate::store::repository::revisions::load_revision;

const MAX_PAGE_SIZE: i32 = 10_000;

#[derive(Clone)]
pub(crate) struct JournalReader {
    pub runtime: Arc<JournalRuntime>,
    pub tenant: Tenant,
}

/// A document with the decoded content of its current revision.
pub(crate) struct DocumentSnapshot<I, P> {
    pub document: Document,
    pub input: I,
    pub payload: P,
}

impl<I: DeserializeOwned, P: VersionedJson> DocumentSnapshot<I, P> {
    pub(in crate::journal) fn decode(row: DocumentRow, content: &RevisionRow) -> Result<Self> {
        Ok(Self {
            document: row.into(),
            input: from_json(&content.caller_input)?,
            payload: P::decode(content)?,
        })
    }
}

impl JournalReader {
    pub fn new(runtime: Arc<JournalRuntime>, tenant: &str) -> Result<Self> {
        Ok(Self { runtime, tenant: Tenant::new(tenant)? })
    }

    pub fn find_document(&self, key: &str) -> Result<Option<Document>> {
        let row = self.read(|db| db.get(&self.tenant.hash_key(key)))?;
        row.map(|row| to_document(&self.runtime, row)).transpose()
    }

    pub fn load_document(&self, key: &str) -> Result<DocumentRow> {
        self.read(|db| load_document(db, &self.tenant, key))
    }

    pub fn list_steps(&self, key: &str) -> Result<Vec<Step>> {
        self.read(|db| {
            let document = load_document(db, &self.tenant, key)?;
            let recorded = StateTransition {
                at_ms: document.created_us / 1_000,
                event: Event::Recorded,
                state: State::Prepared,
                revision: 1,
                voucher_number: None,
                findings: Vec::new(),
                history_id: None,
                repeat_count: 0,
            };
            let transitions = std::iter::once(recorded).chain(list_transitions(db, &document)?);
            transitions.map(|transition| load_step(db, transition)).collect()
        })
    }

    /// One of a document's revisions, by default the current one.
    pub fn load_revision(&self, document: &DocumentRow, revision: Option<i32>) -> Result<RevisionRow> {
        let id = document.get_child_id(select_revision(document, revision)?);
        self.read(|db| load_revision(db, id))
    }

    /// The file that a revision's finalizer signed.
    pub fn load_signed_file(&self, document: &DocumentRow, revision: Option<i32>) -> Result<String> {
        let file_id = document.get_child_id(select_revision(document, revision)?).to_string();
        self.read(|db| files::load_file(db, &file_id))
    }

    /// A revision's last receipt that `SeriesTransaction::append_receipt` stored with this suffix.
    pub fn find_receipt(
        &self,
        document: &DocumentRow,
        revision: Option<i32>,
        suffix: &str,
    ) -> Result<Option<String>> {
        let revision = select_revision(document, revision)?;
        self.read(|db| {
            let transitions =
                list_transitions(db, document)?.into_iter().filter(|step| step.revision == revision);
            let file_ids = transitions.rev().filter_map(|step| Some(step.history_id? + suffix));
            file_ids.map(|file_id| files::find_file(db, &file_id)).find_map(Result::transpose).transpose()
        })
    }

    /// The document of any tenant that holds a number, with its current revision.
    pub fn find_voucher(&self, series: &Series, number: i64) -> Result<Option<(DocumentRow, RevisionRow)>> {
        self.read(|db| {
            let Some(row) = find_holder(db, series.get_fiscal_id(number))? else { return Ok(None) };
            let content = load_revision(db, row.get_revision_id())?;
            Ok(Some((row, content)))
        })
    }

    /// The highest number that a document of any tenant holds, or 0.
    pub fn get_last_number(&self, series: &Series) -> Result<i64> {
        let holder = self.read(|db| find_last_holder(db, series.hash))?;
        Ok(holder.and_then(|row| row.voucher_number).unwrap_or(0))
    }

    /// The date of the document that holds the highest number of `series`.
    pub fn find_last_date(&self, series: &Series) -> Result<Option<jiff::civil::Date>> {
        Ok(self.read(|db| find_last_holder(db, series.hash))?.and_then(|row| row.voucher_date))
    }

    pub fn load_series_state<S: SeriesState>(&self, series: &Series) -> Result<S> {
        self.read(|db| decode_state(&db.require(&series.hash)?))
    }

    pub fn get_numbering_status(&self, series: &Series) -> Result<NumberingStatus> {
        self.read(|db| get_numbering_status(db, series))
    }

    /// Each of the tenant's queues with its series.
    pub fn list_series(&self) -> Result<Vec<(Series, QueueRow)>> {
        self.read(|db| {
            let queues = list_tenant_queues(db, &self.tenant.hash)?.into_iter();
            queues.map(|queue| Ok((Series::from_row(&db.require(&queue.series_hash)?), queue))).collect()
        })
    }

    /// Every tenant that has recorded documents of a taxpayer.
    pub fn list_tenants(&self, issuer: &str, environment: Environment) -> Result<BTreeSet<String>> {
        let queues = self.read(|db| list_issuer_queues(db, issuer, environment))?;
        Ok(queues.into_iter().map(|queue| queue.tenant).collect())
    }

    pub(in crate::journal) fn read<T>(&self, query: impl FnMut(&mut Db) -> DbResult<T>) -> Result<T> {
        self.runtime.check_open()?;
        self.runtime.store.read(query)
    }
}

fn load_step(db: &mut Db, transition: StateTransition) -> DbResult<Step> {
    let StateTransition {
        at_ms,
        event,
        state,
        revision,
        voucher_number: number,
        findings,
        history_id,
        repeat_count,
    } = transition;
    let at = to_timestamp(at_ms);
    let mut step = Step {
        at,
        event,
        state,
        revision,
        number,
        findings,
        who: None,
        why: None,
        reply: None,
        repeat_count,
    };
    if let Some(history_id) = history_id {
        let HistoryRow { who, why, reply, attachment_id, .. } = db.require(&history_id)?;
        (step.who, step.why) = (who, why);
        step.reply = reply.map(|reply| files::attach(db, reply, attachment_id.as_ref())).transpose()?;
    }
    Ok(step)
}

fn select_revision(document: &DocumentRow, requested: Option<i32>) -> Result<i32> {
    let (key, count, revision) =
        (&document.document_key, document.revision_count, requested.unwrap_or(document.revision));
    if (1..=count).contains(&revision) {
        return Ok(revision);
    }
    let missing = finding!(
        "not_found",
        "revision",
        "{key:?} has no revision {revision}; its revisions are 1 to {count}",
        "{key:?} no tiene revisión {revision}; sus revisiones van de 1 a {count}",
    );
    Err(Error::NotFound { findings: vec![missing] })
}

pub(in crate::journal) fn load_document(db: &mut Db, tenant: &Tenant, key: &str) -> DbResult<DocumentRow> {
    db.get(&tenant.hash_key(key))?.ok_or_else(|| {
        let key = truncate_text(key);
        let missing = finding!(
            "not_found",
            "key",
            "no document has the key {key:?}",
            "ningún comprobante tiene la clave {key:?}"
        );
        Error::NotFound { findings: vec![missing] }.into()
    })
}

pub(in crate::journal) fn to_document(runtime: &JournalRuntime, row: DocumentRow) -> Result<Document> {
    Ok(to_documents(runtime, vec![row])?.remove(0))
}

/// Converts rows to the public type. A pending document also gets its queue's findings, which say why it waits.
pub(in crate::journal) fn to_documents(
    runtime: &JournalRuntime,
    mut rows: Vec<DocumentRow>,
) -> Result<Vec<Document>> {
    let mut queue_findings = HashMap::<_, Vec<_>>::new();
    rows.iter_mut().for_each(|row| report_if_corrupt(runtime, row));
    for row in rows.iter_mut().filter(|row| row.state.is_pending()) {
        if let Entry::Vacant(entry) = queue_findings.entry(row.queue_hash) {
            let queue: QueueRow = runtime.store.read(|db| db.require(&row.queue_hash))?;
            entry.insert(queue.findings.into_iter().map(Finding::into_warning).collect());
        }
        row.findings.extend_from_slice(&queue_findings[&row.queue_hash]);
    }
    Ok(rows.into_iter().map(Document::from).collect())
}

impl From<DocumentRow> for Document {
    fn from(row: DocumentRow) -> Self {
        let row = mask_if_corrupt(row);
        let (delivery_status, is_void_requested) = (row.get_delivery_status(), row.is_void_requested());
        Self {
            key: row.document_key,
            state: row.state,
            deliverable: delivery_status == DeliveryStatus::Deliverable,
            pending: row.state.is_pending(),
            environment: row.environment,
            issuer: row.issuer,
            voucher_type: row.voucher_type,
            series: row.series,
            number: row.voucher_number,
            date: row.voucher_date,
            total: row.total,
            currency: row.currency,
            authorization_code: row.authorization_code,
            authorization_expires: row.authorization_expires,
            qr: row.qr.filter(|_| !is_void_requested),
            findings: row.findings,
            revision: row.revision,
            created_at: to_timestamp(row.created_us / 1_000),
            updated_at: to_timestamp(row.updated_ms),
            service: row.service,
            delivery_status,
            replayed: false,
        }
    }
}

pub(in crate::journal) fn validate_page_size(limit: i32) -> Result<usize> {
    if (1..=MAX_PAGE_SIZE).contains(&limit) {
        return Ok(limit as usize);
    }
    Err(Error::invalid(finding!(
        "page_size",
        "limit",
        "{limit} is invalid; a page holds 1 to {MAX_PAGE_SIZE} documents",
        "{limit} no es válido; una página lleva de 1 a {MAX_PAGE_SIZE} comprobantes",
    )))
}
