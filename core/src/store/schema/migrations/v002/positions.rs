//! Converts queue positions: version 1 ordered ARCA's queues by arrival, and version 2 by date first.

use super::sources;
use super::values::parse_json;
use crate::store::Value;
use crate::store::db::{Db, DbResult};
use crate::store::schema::backfill::{SourceRow, select_by_keys};

const DAY_MS: i64 = 86_400_000;
const DAY_SHIFT: u32 = 32;

/// A deadline is 03:00 UTC on the first day after the date's window, so the date follows from it.
pub fn convert_position<'r>(db: &mut Db, document: &'r SourceRow, service: &Value) -> DbResult<Value<'r>> {
    let position = document.get("queue_position");
    let (Some("wsfe" | "wsfex" | "wsmtxca"), Some(arrival_index), Some(deadline_ms)) =
        (service.as_text(), position.as_integer(), document.get("deadline_ms").as_integer())
    else {
        return Ok(position.borrowed());
    };
    let document_hash = document.get("document_hash").as_text().unwrap_or_default();
    let revision = document.get("revision").as_integer().unwrap_or_default();
    let revision_id = Value::Text(format!("{document_hash}:{revision}").into());
    let rows = select_by_keys(db, sources::REVISIONS.name, "revision_id, payload", &[revision_id])?;
    let payload = rows.first().and_then(|row| parse_json(&row[1])).unwrap_or_default();
    let is_fce = payload["voucher_type"].as_i64() > Some(200);
    let has_short_window = service.as_text() == Some("wsfex") || is_fce || payload["concept"] == 1;
    let day = deadline_ms / DAY_MS - if has_short_window { 6 } else { 11 };
    Ok((day.clamp(0, 1 << 24) << DAY_SHIFT | arrival_index).into())
}
