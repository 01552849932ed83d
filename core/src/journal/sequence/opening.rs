//! Decides where a series starts when the journal first uses it, and where an offline one continues.

use super::authority::{Authority, SequencePolicy, Session};
use super::remote_vouchers::MatchScope;
use super::{SequenceHandler, SequenceState, Transaction};
use crate::journal::dispatch::series_state::decode_state;
use crate::journal::recording::numbering::{advance_closed_series, get_numbering_status};
use crate::journal::recording::queues::QueueChanges;
use crate::journal::{
    DUE_IMMEDIATELY, JournalRuntime, NumberingStatus, RequestError, RequestErrorKind, Series,
};
use crate::model::error::Result;
use crate::model::finding::{Finding, finding};
use crate::model::options::Environment;
use crate::store::repository::remote_vouchers::RemoteVoucherChanges;
use crate::store::repository::series::{NumberRow, SeriesRow};

/// Limits the results that a crash can lose.
const LOOKUPS_PER_COMMIT: i64 = 50;

/// Sets the last number of a series that has just been queried for the first time. Returns false if it has
/// vouchers and must be opened first, in which case the queue is delayed.
pub(super) fn start_series(series: &mut Transaction, policy: &impl SequencePolicy) -> bool {
    let (None, Some(remote_last)) = (series.state.last_number, series.state.remote_last_number) else {
        return true;
    };
    let queued = series.list_queued();
    if policy.is_offline_service(&series.queue.service) {
        // Its documents have their numbers already, and may have been reported before a restore.
        let previous_numbers = queued.iter().filter_map(|row| Some(row.voucher_number? - 1));
        series.state.last_number = previous_numbers.chain([remote_last]).min();
    } else if series.series_row.environment != Environment::Production {
        series.state.last_number = Some(series.runtime.get_initial_last_number(remote_last));
    } else if queued.is_empty() {
        series.state.remote_last_number = None;
    } else {
        series.queue.findings = vec![build_unopened_finding(&series.identity, remote_last)];
        series.schedule_at(series.now_ms() + series.runtime.timing.backoff_max_ms);
        series.mark_idle_until_due();
        return false;
    }
    true
}

pub(crate) fn build_unopened_finding(
    Series { name, voucher_type, .. }: &Series,
    last_number: i64,
) -> Finding {
    finding!(
        "series_not_open",
        "point_of_sale",
        "point of sale {name} already has vouchers of type {voucher_type}, up to number {last_number}, and this journal issued none of them, so its sales stay queued. If this is the wrong database, correct its path. If this journal takes the point of sale over or was restored, open it with `talonario open-series {name}`",
        "el punto de venta {name} ya tiene comprobantes de tipo {voucher_type}, hasta el número {last_number}, y este diario no emitió ninguno, por lo que sus ventas quedan en cola. Si es la base de datos equivocada, corrija su ruta. Si este diario pasa a llevar el punto de venta o fue restaurado, ábralo con `talonario open-series {name}`",
    )
}

impl<A: Authority> SequenceHandler<A> {
    /// The last number that the journal has accounted for. `None` if it has never used the series.
    pub fn load_last_number(&self, runtime: &JournalRuntime, series: &Series) -> Result<Option<i64>> {
        Ok(load_state(runtime, series)?.last_number)
    }

    /// Lets a series that ends at `remote_last` be used, unless the journal uses it already. The vouchers from
    /// `first_number` on are looked up and remembered.
    pub fn open_series(
        &self,
        runtime: &JournalRuntime,
        series: &Series,
        remote_last: i64,
        first_number: Option<i64>,
    ) -> Result<()> {
        let last_number =
            first_number.map_or(runtime.get_initial_last_number(remote_last), |number| number - 1);
        runtime.store.write_idempotent(|db| {
            let mut queues = QueueChanges::new(runtime.host.now_ms());
            queues.open_queue(db, &self.sender, series)?;
            queues.save(db)?;
            let queue = db.require(&self.sender.get_queue_hash(series))?;
            let mut series = Transaction::load_for_queue(db, runtime, queue)?;
            if series.state.last_number.is_some() {
                return Ok(());
            }
            series.state.last_number = Some(last_number);
            series.state.remote_last_number = (remote_last > last_number).then_some(remote_last);
            series.reset_failures();
            series.schedule_at(DUE_IMMEDIATELY);
            series.save()
        })?;
        runtime.get_tasks().work_signal.notify();
        Ok(())
    }

    /// Before the first request of `series` after a restore, remembers the vouchers of its type that were issued
    /// offline since the backup: a replayed sale may be one of them.
    pub(super) fn check_offline_series(
        &self,
        runtime: &JournalRuntime,
        session: &impl Session,
        series: &Series,
    ) -> Result<Result<(), RequestError>> {
        let (Some(name), Some(restore)) = (&self.offline_series_name, runtime.get_recent_restore()) else {
            return Ok(Ok(()));
        };
        let offline = self.sender.get_series(name, series.voucher_type);
        let status = runtime.store.read(|db| get_numbering_status(db, &offline))?;
        if status == NumberingStatus::Open || load_state(runtime, series)?.verified_restore == Some(restore) {
            return Ok(Ok(()));
        }
        Ok(match self.reconcile_offline_series(runtime, session, &offline)? {
            // The authority refuses a series that the journal never used, so it has no voucher to compare.
            Err(RequestError { kind: RequestErrorKind::Blocked { .. }, .. })
                if status == NumberingStatus::Unopened =>
            {
                Ok(())
            }
            result => result.map(drop).map_err(RequestError::into_not_sent),
        })
    }

    /// Advances a closed offline series past the vouchers that the authority has, and remembers them. Returns
    /// the number after the last one that either side has.
    pub fn reconcile_offline_series(
        &self,
        runtime: &JournalRuntime,
        session: &impl Session,
        series: &Series,
    ) -> Result<Result<i64, RequestError>> {
        let remote_last = match session.fetch_last_number(series) {
            Ok(response) => response.value,
            Err(error) => return Ok(Err(error)),
        };
        let stored: Option<NumberRow> = runtime.store.read(|db| db.get(&series.hash))?;
        let first = stored.map_or(runtime.get_initial_last_number(remote_last) + 1, |row| row.next_number);
        let (environment, issuer) = (self.sender.environment, &self.sender.issuer);
        let scope = MatchScope { environment, issuer, series, is_offline: true };
        for chunk_first in (first..=remote_last).step_by(LOOKUPS_PER_COMMIT as usize) {
            let chunk_last = remote_last.min(chunk_first + LOOKUPS_PER_COMMIT - 1);
            let mut added = Vec::new();
            for number in chunk_first..=chunk_last {
                match session.fetch_voucher(series, number) {
                    Ok(response) => added.extend(
                        response
                            .value
                            .map(|voucher| scope.build_row(&self.authority, &voucher, runtime.host.now_ms())),
                    ),
                    Err(error) => return Ok(Err(error)),
                }
            }
            runtime.store.write_idempotent(|db| {
                advance_closed_series(db, series, chunk_last + 1)?;
                RemoteVoucherChanges { added: added.clone(), unheld: Vec::new() }.save(db)
            })?;
        }
        Ok(Ok(first.max(remote_last + 1)))
    }
}

fn load_state(runtime: &JournalRuntime, series: &Series) -> Result<SequenceState> {
    let load =
        |db: &mut crate::store::Db| db.get::<SeriesRow>(&series.hash)?.as_ref().map(decode_state).transpose();
    Ok(runtime.store.read(load)?.unwrap_or_default())
}

impl Transaction<'_, '_> {
    /// Whether the journal was restored recently, and the authority has granted no number of this series since.
    pub(super) fn is_unverified(&self) -> bool {
        self.runtime.get_recent_restore().is_some_and(|restore| self.state.verified_restore != Some(restore))
    }
}
