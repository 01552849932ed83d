//! Detects that the journal is an older copy of itself, and distrusts what may have changed since.

use crate::model::error::Result;
use crate::store::repository::metadata::{
    BACKUP, COMMIT_COUNT, RESTORED_MS, delete_property, invalidate_restored_rows, list_properties,
    set_property,
};
use crate::store::{Db, DbResult, Store};

/// How long after a restore a series that has not been used since is checked against the authority.
pub(super) const RESTORE_PERIOD_MS: i64 = 30 * 86_400_000;
/// How many vouchers are looked up in a series that the restored journal has never used.
pub(super) const MAX_UNKNOWN_SERIES_LOOKUPS: i64 = 1_000;

struct RestoreStatus {
    is_outdated: bool,
    commit_count: i64,
    restored_ms: Option<i64>,
}

/// Records a restore if the journal is a backup or is behind its watermark. Returns the time of the last one.
pub(super) fn detect_restore(store: &Store, now_ms: i64) -> Result<Option<i64>> {
    // It is read before the journal, which another process can only advance.
    let watermark = store.read_watermark().unwrap_or(0);
    let status = store.read(|db| load_status(db, watermark))?;
    if !status.is_outdated {
        return Ok(status.restored_ms);
    }
    tracing::warn!("the journal was restored from a backup");
    store.write_idempotent(|db| {
        let status = load_status(db, watermark)?;
        if !status.is_outdated {
            return Ok(status.restored_ms);
        }
        // The time also identifies the restore, so it never repeats.
        let restored_ms = status.restored_ms.map_or(now_ms, |previous_ms| now_ms.max(previous_ms + 1));
        invalidate_restored_rows(db)?;
        delete_property(db, BACKUP)?;
        set_property(db, RESTORED_MS, restored_ms.to_string(), 1)?;
        set_property(db, COMMIT_COUNT, String::new(), watermark.max(status.commit_count))?;
        Ok(Some(restored_ms))
    })
}

fn load_status(db: &mut Db, watermark: i64) -> DbResult<RestoreStatus> {
    let properties = list_properties(db)?;
    let find_property = |name| properties.iter().find(|property| property.name == name);
    let commit_count = find_property(COMMIT_COUNT).map_or(0, |property| property.version);
    Ok(RestoreStatus {
        is_outdated: find_property(BACKUP).is_some() || commit_count < watermark,
        commit_count,
        restored_ms: find_property(RESTORED_MS).and_then(|property| property.value.parse().ok()),
    })
}
