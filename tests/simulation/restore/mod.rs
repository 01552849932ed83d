//! Runs in which the journal is restored from a backup and the keys are replayed.

mod arca;
mod sunat;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rusqlite::Connection;
use talonario::{ArcaService, Database, Options};

use super::EventCounts;
use super::driver::FaultyDriver;
use super::environment::{FaultRates, Simulation};

const MINUTE_MS: i64 = 60_000;
/// Longer than a lease, a backoff, and WSAA's hold-off for a journal that has lost its ticket.
const RESTART_DELAY_MS: i64 = 15 * MINUTE_MS;

pub fn run(seed: u64) -> EventCounts {
    // The second is shortly before the next CAEA is fetched.
    let start = ["2027-01-05T15:00:00Z", "2027-01-11T23:00:00Z"][seed as usize % 2];
    let simulation = Simulation::new(seed, start.parse().unwrap());
    // Creates the schema.
    simulation.start_replica(0, Options::default()).unwrap();
    match seed % 3 {
        0 => {
            let service = simulation.choose(&[
                ArcaService::Wsfe,
                ArcaService::Wsfe,
                ArcaService::Wsfex,
                ArcaService::Wsmtxca,
            ]);
            arca::run(&simulation, service, false)
        }
        1 => arca::run(&simulation, simulation.choose(&[ArcaService::Wsfe, ArcaService::Wsmtxca]), true),
        _ => sunat::run(&simulation),
    }
    assert_eq!(simulation.lock_state().violations, [""; 0]);
    std::mem::take(&mut simulation.lock_state().event_counts)
}

impl Simulation {
    fn draw_fault_rates(&self) -> FaultRates {
        let draw_rate = |max_rate: f64| self.choose(&[0.0, max_rate / 4.0, max_rate]);
        FaultRates {
            crashes: draw_rate(0.004),
            storage_errors: draw_rate(0.004),
            lost_messages: draw_rate(0.5),
            delayed_requests: draw_rate(0.3),
            corrupt_responses: draw_rate(0.3),
            lagging_queries: draw_rate(0.4),
            ..FaultRates::default()
        }
    }

    /// Ends the faults and any outage, and delivers the delayed requests.
    fn stop_faults(&self) {
        let mut state = self.lock_state();
        (state.fault_rates, state.outage) = (FaultRates::default(), None);
        drop(state);
        (0..self.count_delayed_requests()).for_each(|_| self.deliver_delayed_request(0));
        self.advance_clock_ms(RESTART_DELAY_MS);
    }

    pub fn copy_database(&self) -> Connection {
        static COPY_COUNT: AtomicU64 = AtomicU64::new(0);
        let uri = format!("file:/copy-{}?vfs=memdb", COPY_COUNT.fetch_add(1, Ordering::Relaxed));
        let copy = Connection::open(&uri).unwrap();
        self.database.lock().unwrap().execute("VACUUM INTO ?", [uri]).unwrap();
        copy
    }

    /// Returns the previous database.
    fn replace_database(&self, database: Connection) -> Connection {
        database.set_prepared_statement_cache_capacity(256);
        std::mem::replace(&mut *self.database.lock().unwrap(), database)
    }

    pub fn restore_backup(self: &Arc<Self>, backup: Connection) {
        self.stop_faults();
        let process = self.start_replica(0, Options::default()).unwrap().process;
        self.replace_database(backup);
        Database::with_dependencies(Box::new(FaultyDriver(process))).mark_restored().unwrap();
        self.count_event("restore");
    }
}
