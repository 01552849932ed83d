//! A deterministic simulation: the production dispatcher and store on an injected clock, random generator,
//! database driver and transport, against the sandbox's authorities.
//!
//! A run has a fault phase, in which replicas issue while faults are injected, and a recovery phase, in which
//! the journal must converge. The seed determines the whole run.

mod acknowledgements;
mod arca;
mod checks;
mod driver;
mod environment;
mod long_outage;
pub mod outage;
mod restore;
pub mod sales;
mod sunat;
mod transport;

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;

pub use acknowledgements::Acknowledgements;
pub use environment::{Replica, Simulation, WorkloadConfig};
pub use transport::{CallOutcome, FaultyTransport, ScriptStep};

/// Occurrences of each event, which show what the runs cover.
pub type EventCounts = std::collections::BTreeMap<String, u64>;

/// Runs `seeds` for WSFEv1 on all cores. Stops at the first failure and returns its seed.
pub fn run(seeds: Range<u64>) -> Result<EventCounts, u64> {
    run_in_parallel(seeds, |seed| arca::run(seed, WorkloadConfig::WSFE))
}

/// Like `run`, rotating among exports, itemized invoices and CAEA contingency.
pub fn run_services(seeds: Range<u64>) -> Result<EventCounts, u64> {
    run_in_parallel(seeds, |seed| arca::run(seed, WorkloadConfig::OTHER_SERVICES[(seed / 4 % 4) as usize]))
}

/// Like `run`, for SUNAT.
pub fn run_sunat(seeds: Range<u64>) -> Result<EventCounts, u64> {
    run_in_parallel(seeds, sunat::run)
}

/// Like `run`, for outages of one to four days with moving exchange rates and clock jumps.
pub fn run_outages(seeds: Range<u64>) -> Result<EventCounts, u64> {
    run_in_parallel(seeds, long_outage::run)
}

/// Like `run`, with restores from a backup and replayed keys, rotating among ARCA, CAEA and SUNAT.
pub fn run_restore(seeds: Range<u64>) -> Result<EventCounts, u64> {
    run_in_parallel(seeds, restore::run)
}

fn run_in_parallel(seeds: Range<u64>, run: fn(u64) -> EventCounts) -> Result<EventCounts, u64> {
    let (seeds, total) = (Mutex::new(seeds), Mutex::new(Ok(EventCounts::new())));
    let worker = || {
        while let Some(seed) = { seeds.lock().unwrap().next() } {
            let outcome = catch_unwind(|| run(seed));
            let mut total = total.lock().unwrap();
            match (&mut *total, outcome) {
                (Ok(total), Ok(event_counts)) => event_counts
                    .into_iter()
                    .for_each(|(name, count)| *total.entry(name).or_default() += count),
                (Ok(_), Err(_)) => return *total = Err(seed),
                (Err(_), _) => return,
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from)).for_each(|_| _ = scope.spawn(worker))
    });
    total.into_inner().unwrap()
}
