//! Keeps a document's credit notes within what it charged.

use std::collections::{BTreeMap, HashSet};

use rust_decimal::{Decimal, dec};
use serde::{Deserialize, Serialize};

use crate::crypto::hash::Hash;
use crate::encoding::json::to_json;
use crate::journal::{
    DbResult, DependencyKind, DocumentFamily, DocumentRow, ResolvedReference, ResolvedReferences,
    VersionedJson,
};
use crate::model::document::State;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::store::Db;
use crate::store::repository::dependencies::{BalanceRow, list_dependencies, list_dependents};
use crate::store::repository::revisions::load_revision;

/// What a partial note may add by rounding its own tax and its own share of a discount.
const ROUNDING_TOLERANCE: Decimal = dec!(0.02);

/// The sums of an original's credit notes. `talonario_balances` caches them, and a cache that cannot be
/// decoded or lacks an amount is recalculated.
#[derive(Default, Serialize, Deserialize)]
struct CreditedAmounts {
    note_count: i64,
    total: Decimal,
    amounts: BTreeMap<String, Decimal>,
}

impl CreditedAmounts {
    fn add_note(&mut self, total: Decimal, amounts: Vec<(String, Decimal)>) {
        self.note_count += 1;
        self.total += total;
        for (name, amount) in amounts {
            *self.amounts.entry(name).or_default() += amount;
        }
    }
}

/// An original's balance with a new note counted.
pub(super) struct BalanceUpdate {
    original: DocumentRow,
    stored: Option<BalanceRow>,
    credited: CreditedAmounts,
}

impl BalanceUpdate {
    pub fn save(self, db: &mut Db) -> DbResult<()> {
        // Updating the original excludes a concurrent voiding or revision of it.
        db.compare_and_swap(&self.original, &mut self.original.clone())?;
        save_balance(db, self.original.document_hash, self.stored, Some(to_json(&self.credited)))
    }
}

/// Rejects a note that would take an original's credits past its total, or past one of its amounts.
pub(super) fn check_credit_limit<F: DocumentFamily>(
    db: &mut Db,
    note: &DocumentRow,
    payload: &F::Payload,
    references: &ResolvedReferences<F::Payload>,
    codes: [&str; 2],
) -> DbResult<Result<Vec<BalanceUpdate>>> {
    let mut updates = Vec::new();
    for reference in references {
        if reference.kind != DependencyKind::Credit || reference.document.currency != note.currency {
            continue;
        }
        let (original, amounts) = (reference.document.clone(), F::list_creditable_amounts(payload));
        let stored: Option<BalanceRow> = db.get(&original.document_hash)?;
        let cached = stored.as_ref().and_then(|row| serde_json::from_str(row.credited.as_ref()?).ok());
        // The cache may count an earlier revision of this note.
        let is_usable = |cached: &CreditedAmounts| {
            note.revision == 1 && amounts.iter().all(|(name, _)| cached.amounts.contains_key(name))
        };
        let mut credited = match cached.filter(is_usable) {
            Some(cached) => cached,
            None => calculate_credited_amounts::<F>(db, original.document_hash, note.document_hash)?,
        };
        if let Err(error) = check_amounts::<F>(reference, &credited, note.total, &amounts, codes) {
            return Ok(Err(error));
        }
        credited.add_note(note.total, amounts);
        updates.push(BalanceUpdate { original, stored, credited });
    }
    Ok(Ok(updates))
}

fn check_amounts<F: DocumentFamily>(
    original: &ResolvedReference<F::Payload>,
    credited: &CreditedAmounts,
    total: Decimal,
    amounts: &[(String, Decimal)],
    [total_code, amount_code]: [&str; 2],
) -> Result<()> {
    let key = &original.document.document_key;
    let tolerance = ROUNDING_TOLERANCE * Decimal::from(credited.note_count);
    let remaining = original.document.total - credited.total;
    if total > remaining + tolerance || remaining <= Decimal::ZERO && !total.is_zero() {
        return Err(Error::invalid(finding!(
            total_code,
            "lines",
            "the note is for {total}, and only {remaining} of {key:?} is left to credit",
            "la nota es por {total} y solo quedan {remaining} de {key:?} por acreditar",
        )));
    }
    let charged = BTreeMap::from_iter(F::list_creditable_amounts(&original.payload));
    for (name, amount) in amounts {
        let get_amount = |sums: &BTreeMap<String, Decimal>| sums.get(name).copied().unwrap_or_default();
        let remaining = get_amount(&charged) - get_amount(&credited.amounts);
        // Even the first note may move a cent from one amount to another.
        if !amount.is_zero() && *amount > remaining + tolerance + ROUNDING_TOLERANCE {
            return Err(Error::invalid(finding!(
                amount_code,
                "lines",
                "the note refunds {amount} as `{name}`, and only {remaining} of that is left to credit in {key:?}",
                "la nota devuelve {amount} como `{name}` y de eso solo quedan {remaining} por acreditar en {key:?}",
            )));
        }
    }
    Ok(())
}

fn calculate_credited_amounts<F: DocumentFamily>(
    db: &mut Db,
    original_hash: Hash,
    excluded_hash: Hash,
) -> DbResult<CreditedAmounts> {
    let mut credited = CreditedAmounts::default();
    for note in
        list_credit_notes(db, original_hash)?.iter().filter(|note| note.document_hash != excluded_hash)
    {
        let payload = F::Payload::decode(&load_revision(db, note.get_revision_id())?)?;
        credited.add_note(note.total, F::list_creditable_amounts(&payload));
    }
    Ok(credited)
}

/// The notes that count against a document: not rejected, and crediting it in their current revision.
pub(in crate::journal) fn list_credit_notes(db: &mut Db, original_hash: Hash) -> DbResult<Vec<DocumentRow>> {
    let credits =
        list_dependents(db, &original_hash)?.into_iter().filter(|row| row.kind == DependencyKind::Credit);
    let revisions: HashSet<_> = credits.map(|row| (row.document_hash, row.revision)).collect();
    let hashes: HashSet<_> = revisions.iter().map(|(hash, _)| *hash).collect();
    let mut notes: Vec<DocumentRow> = db.get_all(&Vec::from_iter(hashes))?;
    notes.retain(|note| {
        note.state != State::Rejected && revisions.contains(&(note.document_hash, note.revision))
    });
    Ok(notes)
}

/// Clears the cached balances that a change to a note makes stale.
pub(in crate::journal) fn invalidate_balances(
    db: &mut Db,
    before: &DocumentRow,
    after: &DocumentRow,
) -> DbResult<()> {
    let get_counted_revision = |note: &DocumentRow| (note.state != State::Rejected).then_some(note.revision);
    if !after.has_dependencies || get_counted_revision(before) == get_counted_revision(after) {
        return Ok(());
    }
    for dependency in list_dependencies(db, &after.document_hash)? {
        if dependency.kind == DependencyKind::Credit {
            clear_balance(db, dependency.target_hash)?;
        }
    }
    Ok(())
}

/// Writes the row even when it is absent, so that it conflicts with a concurrent note that caches the old sums.
pub(super) fn clear_balance(db: &mut Db, original_hash: Hash) -> DbResult<()> {
    let stored = db.get(&original_hash)?;
    save_balance(db, original_hash, stored, None)
}

fn save_balance(
    db: &mut Db,
    document_hash: Hash,
    stored: Option<BalanceRow>,
    credited: Option<String>,
) -> DbResult<()> {
    db.insert_or_update(stored.as_ref(), &mut BalanceRow { document_hash, credited, version: 1 })
}
