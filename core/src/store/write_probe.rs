//! Tests that the journal can be written, by committing a row and deleting it.

use std::sync::atomic::Ordering;

use super::{DatabaseEngine, Store};
use crate::model::error::Result;

const INSERT_PROBE: &str =
    "INSERT INTO talonario_metadata (property_name, property_value, version) VALUES ('write_probe', ?, 1)";
const DELETE_PROBE: &str = "DELETE FROM talonario_metadata WHERE property_name = 'write_probe'";
/// More than a sale writes. On a full disk, a smaller commit still fits where a failed one extended the log.
const SQLITE_PROBE_BYTES: usize = 128 << 10;
/// A report on many issuers probes once.
const PROBE_VALIDITY_MS: i64 = 1_000;

impl Store {
    pub fn probe_write(&self) -> Result<()> {
        if self.host.uptime_ms() < self.probe_valid_until_ms.load(Ordering::Relaxed) {
            return Ok(());
        }
        let content =
            "0".repeat(if self.engine() == DatabaseEngine::Sqlite { SQLITE_PROBE_BYTES } else { 1 });
        self.write_idempotent(|db| {
            db.connection.execute(DELETE_PROBE, &[])?;
            Ok(db.connection.execute(INSERT_PROBE, &[content.as_str().into()])?)
        })?;
        self.write_idempotent(|db| Ok(db.connection.execute(DELETE_PROBE, &[])?))?;
        self.probe_valid_until_ms.store(self.host.uptime_ms() + PROBE_VALIDITY_MS, Ordering::Relaxed);
        Ok(())
    }
}
