//! Fixtures shared by the integration tests, the simulation and the benchmarks.

#![allow(missing_docs, clippy::unwrap_used, reason = "test code")]

pub mod databases;
pub mod fixtures;
pub mod format_1;
pub mod journal_sql;
pub mod processes;
pub mod production_proxy;
#[path = "../simulation/mod.rs"]
pub mod simulation;
pub mod sunat_fixtures;
