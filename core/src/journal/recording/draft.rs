//! A document that has passed validation and is not yet stored.

use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::crypto::hash::Hash;
use crate::encoding::json::to_json;
use crate::journal::{DocumentRow, Issuance, RevisionRow, SenderIdentity, Series, VersionedJson};
use crate::model::document::State;
use crate::model::error::Result;

pub(crate) struct Draft<P> {
    /// Selects its queue: a taxpayer has one sender per service.
    pub sender: SenderIdentity,
    pub series: Series,
    /// The id by which a search finds it.
    pub buyer_id: Option<String>,
    pub total: Decimal,
    pub currency: String,
    pub given_number: Option<i64>,
    pub given_date: Option<Date>,
    /// `given_date`, or else the day of the sale.
    pub sale_date: Date,
    pub deadline_ms: i64,
    pub payload: P,
    /// Set for a document that is issued when it is recorded, before the authority sees it, under `given_date`.
    pub finalizer: Option<Finalizer>,
}

/// Completes a document once it has its number.
pub(crate) struct Finalizer {
    pub order: SubmissionOrder,
    /// Runs inside the recording transaction, on any thread.
    pub finalize: Box<dyn Fn(i64) -> Result<FinalizedDocument> + Send + Sync>,
}

/// The order in which the authority accepts documents.
#[derive(Clone, Copy, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "each names its sort key")]
pub(crate) enum SubmissionOrder {
    /// Any order. This one is not submitted before `due_ms`.
    ByDeadline { due_ms: i64 },
    /// Consecutive numbers, so a rejected document keeps its number when it is revised.
    ByNumber,
    /// Numbered when it is sent, and never dated before its predecessor.
    ByDate { date: Date },
}

pub(crate) struct FinalizedDocument {
    pub signed_file: Option<String>,
    pub qr: String,
    /// An authorization code that was granted in advance, and its expiry.
    pub authorization: Option<(String, Date)>,
}

impl<P: VersionedJson> Draft<P> {
    pub(super) fn get_order(&self) -> SubmissionOrder {
        let by_date = SubmissionOrder::ByDate { date: self.sale_date };
        self.finalizer.as_ref().map_or(by_date, |finalizer| finalizer.order)
    }

    /// The row of a new document, before it is numbered and enqueued.
    pub(super) fn build_document(&self, key: &str, document_hash: Hash, created_us: i64) -> DocumentRow {
        let sender = &self.sender;
        DocumentRow {
            document_hash,
            tenant_hash: sender.tenant.hash,
            tenant: sender.tenant.name.clone(),
            document_key: key.to_owned(),
            queue_hash: sender.get_queue_hash(&self.series),
            service: sender.service.to_owned(),
            environment: sender.environment,
            issuer: sender.issuer.clone(),
            series: self.series.name.clone(),
            voucher_type: self.series.voucher_type,
            voucher_number: None,
            fiscal_id: None,
            buyer_hash: self.buyer_id.as_ref().map(|id| sender.tenant.hash_buyer_id(id)),
            voucher_date: None,
            total: self.total,
            currency: self.currency.clone(),
            revision: 1,
            revision_count: 1,
            state: State::Prepared,
            issuance: Issuance::None,
            was_in_doubt: false,
            is_unacknowledged: false,
            has_dependencies: false,
            queue_position: None,
            deadline_ms: self.deadline_ms,
            change_number: None,
            authorization_code: None,
            authorization_expires: None,
            qr: None,
            findings: Vec::new(),
            event_count: 0,
            retries: None,
            created_us,
            updated_ms: created_us / 1_000,
            version: 1,
            failed_checksum: None,
        }
    }

    /// The row of `previous` with this draft as its next revision, likewise.
    pub(super) fn build_revised_document(&self, previous: &DocumentRow) -> DocumentRow {
        DocumentRow {
            revision: previous.revision_count + 1,
            revision_count: previous.revision_count + 1,
            has_dependencies: previous.has_dependencies,
            change_number: previous.change_number,
            event_count: previous.event_count,
            retries: previous.retries.clone(),
            version: previous.version,
            ..self.build_document(&previous.document_key, previous.document_hash, previous.created_us)
        }
    }

    /// The current revision of a row that this draft built.
    pub(super) fn build_revision(&self, document: &DocumentRow, caller_input: String) -> RevisionRow {
        let mut row = RevisionRow {
            revision_id: document.get_revision_id(),
            queue_hash: document.queue_hash,
            total: self.total,
            currency: self.currency.clone(),
            given_number: self.given_number,
            given_date: self.given_date,
            canonical_version: P::VERSION,
            payload_hash: Hash::default(),
            payload: to_json(&self.payload),
            caller_input,
        };
        row.payload_hash = row.calculate_hash();
        row
    }
}
