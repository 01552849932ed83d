//! Numbers and finalizes the documents that are issued when they are recorded.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::LazyLock;

use crate::crypto::hash::Hash;
use crate::journal::{
    DbResult, DocumentRow, Draft, FinalizedDocument, Finalizer, Issuance, JournalRuntime, Series,
};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::model::options::Environment;
use crate::store::repository::documents::{find_holder, find_last_holder};
use crate::store::repository::files::insert_files;
use crate::store::repository::series::{NumberRow, SeriesRow};
use crate::store::{Db, FiscalId};

pub(crate) const MAX_NUMBER: i64 = 99_999_999;
/// Fewer signatures do not pay for a thread.
const MIN_DOCUMENTS_PER_THREAD: usize = 4;

/// Whether the journal may assign numbers of a series.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NumberingStatus {
    Unopened,
    Open,
    Paused,
    /// It assigns none until it is opened again, and its pending documents are still submitted.
    Closed,
}

/// The numbers that one transaction assigns.
#[derive(Default)]
pub(super) struct NumberAllocator {
    /// Each series' row as stored and as updated.
    counters: BTreeMap<Hash, (Option<NumberRow>, NumberRow)>,
    /// The numbers that callers gave.
    reserved: Vec<FiscalId>,
    /// Whether a series that the journal does not have may have been used since its backup.
    is_restored: bool,
}

impl NumberAllocator {
    pub fn new(runtime: &JournalRuntime) -> Self {
        Self { is_restored: runtime.get_recent_restore().is_some(), ..Self::default() }
    }

    /// Sets the number and the date if the draft has a finalizer. The inner error rejects this document alone.
    pub fn assign_number<P>(
        &mut self,
        db: &mut Db,
        document: &mut DocumentRow,
        draft: &Draft<P>,
    ) -> DbResult<Result<()>> {
        if draft.finalizer.is_none() {
            return Ok(Ok(()));
        }
        let number = match draft.given_number {
            Some(number) => self.reserve_number(db, document, &draft.series, number)?,
            None => self.allocate_number(db, document.environment, &draft.series)?,
        };
        Ok(number.map(|number| {
            (document.voucher_number, document.voucher_date) = (Some(number), draft.given_date);
            document.fiscal_id = Some(draft.series.get_fiscal_id(number));
        }))
    }

    fn reserve_number(
        &mut self,
        db: &mut Db,
        document: &DocumentRow,
        series: &Series,
        number: i64,
    ) -> DbResult<Result<i64>> {
        let (fiscal_id, name) = (series.get_fiscal_id(number), &series.name);
        let holder =
            find_holder(db, fiscal_id)?.filter(|holder| holder.document_hash != document.document_hash);
        if holder.is_some() || self.reserved.contains(&fiscal_id) {
            return Ok(Err(Error::invalid(finding!(
                "number_taken",
                "printed.number",
                "voucher {name}-{number} belongs to another key",
                "el comprobante {name}-{number} pertenece a otra clave",
            ))));
        }
        self.reserved.push(fiscal_id);
        Ok(Ok(number))
    }

    fn allocate_number(
        &mut self,
        db: &mut Db,
        environment: Environment,
        series: &Series,
    ) -> DbResult<Result<i64>> {
        let (stored, row) = match self.counters.entry(series.hash) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let stored: Option<NumberRow> = db.get(&series.hash)?;
                entry.insert((stored.clone(), stored.unwrap_or_else(|| build_initial_row(series))))
            }
        };
        let Series { name, voucher_type, .. } = series;
        let finding = if stored.is_none() && environment == Environment::Production {
            finding!(
                "series_not_open",
                "series",
                "{name} (type {voucher_type}) is not open, and the authority cannot be asked for its last number: open the series with its next number",
                "{name} (tipo {voucher_type}) no está abierta y no se puede consultar al organismo su último número: abra la serie con su próximo número",
            )
        } else if row.is_paused {
            finding!(
                "series_paused",
                "series",
                "the authority holds numbers of {name} that this journal never sent: use another series, or open this one again past them",
                "el organismo tiene números de {name} que este diario nunca envió: use otra serie o reabra esta después de ellos",
            )
        } else if row.is_closed || stored.is_none() && self.is_restored {
            build_closed_finding(series)
        } else if row.next_number > MAX_NUMBER {
            finding!("series_full", "series", "{name} has no number left", "{name} no tiene más números")
        } else {
            row.next_number += 1;
            row.min_next_number = None;
            return Ok(Ok(row.next_number - 1));
        };
        Ok(Err(Error::not_allowed(finding)))
    }

    /// Runs the finalizers on all cores, and stores the signed files and the series' next numbers.
    pub fn finalize_documents(
        self,
        db: &mut Db,
        documents: &mut [(&mut DocumentRow, &Finalizer)],
    ) -> DbResult<()> {
        static CORE_COUNT: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        let files = std::thread::scope(|scope| {
            let mut chunks =
                documents.chunks_mut(documents.len().div_ceil(*CORE_COUNT).max(MIN_DOCUMENTS_PER_THREAD));
            let first_chunk = chunks.next().unwrap_or_default();
            let threads: Vec<_> = chunks.map(|chunk| scope.spawn(|| run_finalizers(chunk))).collect();
            let first_files = run_finalizers(first_chunk);
            let other_files =
                threads.into_iter().map(|thread| thread.join().expect("a finalizer does not panic"));
            std::iter::once(first_files).chain(other_files).collect::<Result<Vec<_>>>()
        })?;
        insert_files(db, files.into_iter().flatten())?;
        for (stored, mut updated) in self.counters.into_values() {
            if updated.next_number != stored.as_ref().map_or(1, |stored| stored.next_number) {
                db.insert_or_update(stored.as_ref(), &mut updated)?;
            }
        }
        Ok(())
    }
}

/// Returns the signed files with their ids.
fn run_finalizers(documents: &mut [(&mut DocumentRow, &Finalizer)]) -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for (document, finalizer) in documents {
        let number = document.voucher_number.expect("assign_number has run");
        let FinalizedDocument { signed_file, qr, authorization } = (finalizer.finalize)(number)?;
        (document.issuance, document.qr) = (Issuance::Final, Some(qr));
        (document.authorization_code, document.authorization_expires) = authorization.unzip();
        files.extend(signed_file.map(|text| (document.get_revision_id().to_string(), text)));
    }
    Ok(files)
}

fn build_initial_row(series: &Series) -> NumberRow {
    NumberRow {
        series_hash: series.hash,
        next_number: 1,
        is_paused: false,
        is_closed: false,
        min_next_number: None,
        version: 1,
    }
}

/// Advances a series to `next_number` and resumes it, unless it is past that number. Returns its next number.
pub(in crate::journal) fn open_series(db: &mut Db, series: &Series, next_number: i64) -> DbResult<i64> {
    let stored: Option<NumberRow> = db.get(&series.hash)?;
    let mut updated = stored.clone().unwrap_or_else(|| build_initial_row(series));
    // An import does not advance a series that is unopened or closed.
    let last_held = find_last_holder(db, series.hash)?.and_then(|row| row.voucher_number);
    updated.next_number = updated.next_number.max(last_held.unwrap_or(0) + 1);
    // A program that opens its series at every start must not resume a paused one by doing so.
    if next_number >= updated.next_number {
        (updated.next_number, updated.is_paused, updated.is_closed) = (next_number, false, false);
    }
    db.insert_or_update(stored.as_ref(), &mut updated)?;
    Ok(updated.next_number)
}

/// Advances a series to `next_number` without resuming it. One that is not open stays so, unless `opens_series`.
pub(super) fn advance_series(
    db: &mut Db,
    series: &Series,
    next_number: i64,
    opens_series: bool,
) -> DbResult<()> {
    match db.get::<NumberRow>(&series.hash)? {
        // The vouchers from the next number of a closed series on are still to be looked up.
        Some(stored) if stored.next_number < next_number && !stored.is_closed => {
            db.compare_and_swap(&stored, &mut NumberRow { next_number, ..stored.clone() })
        }
        None if opens_series => open_series(db, series, next_number).map(drop),
        _ => Ok(()),
    }
}

/// `open_series` for an operator, who may also lower a mistyped `next_number` until a number is assigned.
pub(in crate::journal) fn open_or_correct_series(
    db: &mut Db,
    series: &Series,
    next_number: i64,
) -> DbResult<i64> {
    let stored: Option<NumberRow> = db.get(&series.hash)?;
    let mut updated = stored.clone().unwrap_or_else(|| build_initial_row(series));
    let min_next_number = match updated.min_next_number {
        // The pause says that the stored number may be used, so only an explicit opening returns to it.
        _ if updated.is_paused || updated.is_closed => {
            next_number.clamp(updated.next_number, updated.next_number + 1)
        }
        Some(min_next_number) => min_next_number,
        // Format 1 stored no minimum. A series has its own row once a document was recorded in it.
        None if db.get::<SeriesRow>(&series.hash)?.is_none() => 1,
        None => updated.next_number,
    };
    let last_number = find_last_holder(db, series.hash)?.and_then(|row| row.voucher_number).unwrap_or(0);
    if next_number >= updated.next_number || next_number >= min_next_number && next_number > last_number {
        (updated.next_number, updated.is_paused, updated.is_closed) = (next_number, false, false);
        updated.min_next_number = Some(min_next_number);
    }
    // Documents may have been imported before the series was opened.
    updated.next_number = updated.next_number.max(last_number + 1);
    db.insert_or_update(stored.as_ref(), &mut updated)?;
    Ok(updated.next_number)
}

/// Advances a series to `next_number` without opening it. One that is new is created closed.
pub(in crate::journal) fn advance_closed_series(
    db: &mut Db,
    series: &Series,
    next_number: i64,
) -> DbResult<()> {
    let stored: Option<NumberRow> = db.get(&series.hash)?;
    let mut updated =
        stored.clone().unwrap_or_else(|| NumberRow { is_closed: true, ..build_initial_row(series) });
    updated.next_number = updated.next_number.max(next_number);
    db.insert_or_update(stored.as_ref(), &mut updated)
}

pub(in crate::journal) fn build_closed_finding(Series { name, voucher_type, .. }: &Series) -> Finding {
    finding!(
        "series_closed",
        "series",
        "{name} (type {voucher_type}) gives no number, because it may have given some that this journal lacks, as after a restore: open it again with `talonario open-series`, which proposes the next one",
        "{name} (tipo {voucher_type}) no asigna números porque pudo haber dado algunos que este diario no tiene, como tras una restauración: reábrala con `talonario open-series`, que propone el siguiente",
    )
}

/// Assigns no more numbers until the series is opened again.
pub(in crate::journal) fn pause_series(db: &mut Db, series: &Series) -> DbResult<()> {
    let Some(stored) = db.get::<NumberRow>(&series.hash)? else { return Ok(()) };
    db.compare_and_swap(&stored, &mut NumberRow { is_paused: true, ..stored.clone() })
}

pub(in crate::journal) fn get_numbering_status(db: &mut Db, series: &Series) -> DbResult<NumberingStatus> {
    Ok(match db.get::<NumberRow>(&series.hash)? {
        None => NumberingStatus::Unopened,
        Some(row) if row.is_paused => NumberingStatus::Paused,
        Some(row) if row.is_closed => NumberingStatus::Closed,
        Some(_) => NumberingStatus::Open,
    })
}
