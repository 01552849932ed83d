//! Reads the journal. Only the health check writes, to test that it can.

pub(super) mod changes;
pub(super) mod health;
pub(super) mod reader;
pub(super) mod search;
