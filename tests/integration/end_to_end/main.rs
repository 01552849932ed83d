//! The public API against the sandbox, over real HTTP and a real database file.

#![allow(clippy::unwrap_used, reason = "test code")]

mod acknowledgement;
mod clocks;
mod contingency;
mod corruption;
mod dates;
mod families;
mod import;
mod interleavings;
mod issuing;
mod journal_size;
mod print;
mod processes;
mod recovery;
mod replays;
mod resolution;
mod restore;
mod services;
mod simulation;
mod storage;
mod sunat;
mod tenants;
mod tickets;
mod worker;
