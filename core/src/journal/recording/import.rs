//! Records vouchers that the authority already holds, as settled documents. Nothing is validated or sent.

use jiff::civil::Date;

use super::credit_limit::{clear_balance, invalidate_balances, list_credit_notes};
use super::numbering::advance_series;
use super::queues::QueueChanges;
use super::references::build_dependency;
use crate::encoding::json::to_json;
use crate::journal::dispatch::event_log::EventLog;
use crate::journal::dispatch::series_state::decode_state;
use crate::journal::{
    DbResult, DependencyKind, DocumentFamily, DocumentReference, DocumentRow, Draft, FamilyJournal, Issuance,
    JournalRuntime, Series, SeriesState, VersionedJson,
};
use crate::model::document::{Document, Event, State};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::model::import::{ImportOutcome, ImportStatus};
use crate::store::Db;
use crate::store::repository::documents::find_holder;
use crate::store::repository::files::insert_files;
use crate::store::repository::history::HistoryRow;
use crate::store::repository::revisions::load_revision;
use crate::store::repository::series::SeriesRow;

/// Vouchers per transaction. A longer one would delay concurrent sales.
const CHUNK_SIZE: usize = 50;

/// Lists how a voucher differs from the document, with its payload, that holds its number.
pub(crate) type Comparator<P> = Box<dyn Fn(&DocumentRow, &P) -> Vec<Finding>>;

/// A voucher as its authority holds it.
pub(crate) struct ImportedVoucher<F: DocumentFamily> {
    /// Its name in the outcome and in the history.
    pub source: String,
    /// An input with the same amounts, from which a credit note is built.
    pub input: F::Input,
    /// Has the authority's amounts, and no finalizer.
    pub draft: Draft<F::Payload>,
    pub number: i64,
    pub date: Date,
    pub references: Vec<DocumentReference>,
    pub qr: String,
    pub authorization_code: Option<String>,
    pub authorization_expires: Option<Date>,
    pub findings: Vec<Finding>,
    pub signed_file: Option<String>,
    /// Each receipt's file id suffix and content.
    pub receipts: Vec<(&'static str, String)>,
    pub is_voided: bool,
    /// Whether a series that is not open may continue after it.
    pub opens_series: bool,
    pub compare: Comparator<F::Payload>,
}

/// Buffers vouchers, and commits them a chunk at a time.
pub(crate) struct Importer<'a, F: DocumentFamily> {
    journal: &'a FamilyJournal<F>,
    buffered: Vec<Result<ImportedVoucher<F>, ImportOutcome>>,
    outcomes: Vec<ImportOutcome>,
}

impl<'a, F: DocumentFamily> Importer<'a, F> {
    pub fn new(journal: &'a FamilyJournal<F>) -> Self {
        Self { journal, buffered: Vec::new(), outcomes: Vec::new() }
    }

    /// Adds a voucher, or the outcome of one that its family refused.
    pub fn add_voucher(&mut self, voucher: Result<ImportedVoucher<F>, ImportOutcome>) -> Result<()> {
        self.buffered.push(voucher);
        if self.buffered.len() == CHUNK_SIZE { self.flush() } else { Ok(()) }
    }

    /// Returns the outcomes in the order of addition.
    pub fn finish(mut self) -> Result<Vec<ImportOutcome>> {
        self.flush().map(|()| self.outcomes)
    }

    fn flush(&mut self) -> Result<()> {
        let (journal, vouchers) = (self.journal, std::mem::take(&mut self.buffered));
        let runtime = journal.get_runtime();
        runtime.check_open()?;
        let now_us = runtime.host.now().as_microsecond();
        let outcomes: Vec<_> = runtime.store.write_idempotent(|db| {
            let outcomes = vouchers.iter().zip(now_us..).map(|(voucher, created_us)| match voucher {
                Ok(voucher) => import_voucher(db, journal, voucher, created_us),
                Err(outcome) => Ok(outcome.clone()),
            });
            outcomes.collect()
        })?;
        self.outcomes.extend(outcomes);
        Ok(())
    }
}

/// The key is stored, and depends only on the voucher, so that a note can refer to an original imported later.
fn build_import_key(issuer: &str, voucher_type: i32, series: &str, number: i64) -> String {
    format!("import:{issuer}-{voucher_type:02}-{series}-{number}")
}

/// Fails for an imported document, whose input is not what its customer's copy shows.
pub(crate) fn check_printable(document: &Document) -> Result<()> {
    let Document { key, issuer, voucher_type, series, number, .. } = document;
    if number.is_none_or(|number| *key != build_import_key(issuer, *voucher_type, series, number)) {
        return Ok(());
    }
    Err(Error::not_allowed(finding!(
        "not_printable",
        "key",
        "{key:?} was imported; only the system that issued it has its printed form",
        "{key:?} fue importado; solo el sistema que lo emitió tiene su forma impresa",
    )))
}

fn import_voucher<F: DocumentFamily>(
    db: &mut Db,
    journal: &FamilyJournal<F>,
    voucher: &ImportedVoucher<F>,
    created_us: i64,
) -> DbResult<ImportOutcome> {
    let ImportedVoucher { source, draft: Draft { sender, series, .. }, number, .. } = voucher;
    let build_outcome =
        |status, key, findings| ImportOutcome { source: source.clone(), status, key, findings };
    let refuse = |cause| Ok(ImportOutcome::from_refusal(source.clone(), cause));

    if let Some(holder) = find_holder(db, series.get_fiscal_id(*number))? {
        let payload = F::Payload::decode(&load_revision(db, holder.get_revision_id())?)?;
        let findings = (voucher.compare)(&holder, &payload);
        let has_differences = findings.iter().any(Finding::is_error);
        let status = if has_differences { ImportStatus::Differs } else { ImportStatus::Unchanged };
        let key = (holder.tenant_hash == sender.tenant.hash).then_some(holder.document_key);
        return Ok(build_outcome(status, key, findings));
    }
    let key = build_import_key(&sender.issuer, series.voucher_type, &series.name, *number);
    if db.get::<DocumentRow>(&sender.tenant.hash_key(&key))?.is_some() {
        return refuse(finding!(
            "key_conflict",
            "key",
            "the key {key:?} already names another document",
            "la clave {key:?} ya identifica otro comprobante",
        ));
    }
    let mut queues = QueueChanges::new(created_us / 1_000);
    let queue = queues.open_queue(db, sender, series)?;
    if !register_number::<F::State>(db, series, *number)? {
        return refuse(finding!(
            "send_open",
            "",
            "an unanswered request of this journal carried number {number}: let the worker settle it, then import again",
            "un pedido sin respuesta de este diario llevó el número {number}: deje que el worker lo resuelva y vuelva a importar",
        ));
    }
    queue.recorded_count += 1;
    queues.save(db)?;
    let opens_series = voucher.opens_series && journal.get_runtime().get_recent_restore().is_none();
    advance_series(db, series, number + 1, opens_series)?;
    insert_document(db, journal, voucher, &key, created_us)?;
    Ok(build_outcome(ImportStatus::Imported, Some(key), Vec::new()))
}

/// Updates the series' row, which also excludes a concurrent dispatch attempt that would assign `number`.
fn register_number<S: SeriesState>(db: &mut Db, series: &Series, number: i64) -> DbResult<bool> {
    let stored: SeriesRow = db.require(&series.hash)?;
    let mut state: S = decode_state(&stored)?;
    if !state.register_imported_number(number) {
        return Ok(false);
    }
    db.compare_and_swap(&stored, &mut SeriesRow { state: to_json(&state), ..stored.clone() })?;
    Ok(true)
}

/// It gets no change number: a subscriber that delivers each new document must not deliver this one again.
fn insert_document<F: DocumentFamily>(
    db: &mut Db,
    journal: &FamilyJournal<F>,
    voucher: &ImportedVoucher<F>,
    key: &str,
    created_us: i64,
) -> DbResult<()> {
    let draft = &voucher.draft;
    let mut document = DocumentRow {
        voucher_number: Some(voucher.number),
        fiscal_id: Some(draft.series.get_fiscal_id(voucher.number)),
        voucher_date: Some(voucher.date),
        state: if voucher.is_voided { State::Rejected } else { State::Authorized },
        issuance: if voucher.is_voided { Issuance::Voided } else { Issuance::Final },
        has_dependencies: !voucher.references.is_empty(),
        authorization_code: voucher.authorization_code.clone(),
        authorization_expires: voucher.authorization_expires,
        qr: Some(voucher.qr.clone()),
        findings: voucher.findings.clone(),
        ..draft.build_document(key, draft.sender.tenant.hash_key(key), created_us)
    };
    let reason = format!("imported from {}", voucher.source.replace('\0', ""));
    let history_id = append_event(db, journal.get_runtime(), &draft.series, &mut document, reason)?;

    let signed_file =
        voucher.signed_file.iter().map(|text| (document.get_revision_id().to_string(), text.clone()));
    let receipts =
        voucher.receipts.iter().map(|(suffix, text)| (format!("{history_id}{suffix}"), text.clone()));
    insert_files(db, signed_file.chain(receipts))?;
    db.insert(&document)?;
    db.insert(&draft.build_revision(&document, to_json(&voucher.input)))?;
    insert_dependencies(db, &document, voucher)
}

/// A target that the journal lacks is named by the key that it will have once it is imported.
fn insert_dependencies<F: DocumentFamily>(
    db: &mut Db,
    document: &DocumentRow,
    voucher: &ImportedVoucher<F>,
) -> DbResult<()> {
    let (sender, mut target_hashes) = (&voucher.draft.sender, Vec::new());
    for DocumentReference { series, number, kind } in &voucher.references {
        let holder = find_holder(db, series.get_fiscal_id(*number))?;
        let holder = holder.filter(|row| row.tenant_hash == document.tenant_hash && row.is_issued());
        let import_key = build_import_key(&sender.issuer, series.voucher_type, &series.name, *number);
        let target_hash =
            holder.as_ref().map_or(sender.tenant.hash_key(&import_key), |row| row.document_hash);
        if target_hashes.contains(&target_hash) {
            continue;
        }
        target_hashes.push(target_hash);
        db.insert(&build_dependency(document, target_hash, *number, *kind))?;
        if *kind == DependencyKind::Credit {
            clear_balance(db, target_hash)?;
        }
    }
    Ok(())
}

/// Stores the current state of `document` as an event, and returns the id of its history entry.
fn append_event(
    db: &mut Db,
    runtime: &JournalRuntime,
    series: &Series,
    document: &mut DocumentRow,
    reason: String,
) -> DbResult<String> {
    let history_id = runtime.host.generate_id();
    let entry = HistoryRow {
        history_id: history_id.clone(),
        series_hash: series.hash,
        at_ms: document.updated_ms,
        event: Event::Resolved,
        who: None,
        why: Some(reason),
        reply: None,
        attachment_id: None,
    };
    let (mut events, mut transitions) = (EventLog::default(), Vec::new());
    events.append_entry(entry, false);
    events.capture_transition(document, &mut transitions);
    transitions.into_iter().for_each(|transition| events.append_transition(document, transition));
    events.save(db).map(|()| history_id)
}

/// Whether `row` holds its number through an import, so that the sale's own key may still claim the voucher.
pub(in crate::journal) fn is_imported(row: &DocumentRow) -> bool {
    let DocumentRow { document_key: key, issuer, voucher_type, series, .. } = row;
    row.voucher_number.is_some_and(|number| *key == build_import_key(issuer, *voucher_type, series, number))
}

/// Frees `number` for `successor` if an imported document of its tenant holds it. That document ends rejected,
/// with no number or date, and its notes count against `successor`.
pub(in crate::journal) fn supersede_imported(
    db: &mut Db,
    runtime: &JournalRuntime,
    series: &Series,
    number: i64,
    successor: &DocumentRow,
) -> DbResult<()> {
    let holder = find_holder(db, series.get_fiscal_id(number))?;
    let Some(imported) = holder.filter(|row| is_imported(row) && row.tenant_hash == successor.tenant_hash)
    else {
        return Ok(());
    };
    let key = &successor.document_key;
    let finding = finding!(
        "superseded",
        "",
        "its voucher was adopted by {key:?}",
        "su comprobante fue adoptado por {key:?}",
    );
    let mut superseded = DocumentRow {
        state: State::Rejected,
        issuance: Issuance::None,
        voucher_number: None,
        fiscal_id: None,
        voucher_date: None,
        authorization_code: None,
        authorization_expires: None,
        qr: None,
        findings: vec![finding.clone()],
        updated_ms: runtime.host.now_ms(),
        ..imported.clone()
    };
    append_event(db, runtime, series, &mut superseded, finding.english)?;
    db.compare_and_swap(&imported, &mut superseded)?;
    invalidate_balances(db, &imported, &superseded)?;
    for note in list_credit_notes(db, imported.document_hash)? {
        db.insert(&build_dependency(&note, successor.document_hash, number, DependencyKind::Credit))?;
    }
    clear_balance(db, successor.document_hash)
}
