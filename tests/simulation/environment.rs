//! The simulated environment: a clock, a database, the authorities and the replicas that use them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use talonario::testing::{Host, Transport};
use talonario::{Arca, ArcaService, Options, Talonario, Work};
use talonario_sandbox::{Authorities, SandboxOptions};

use super::EventCounts;
use super::driver::FaultyDriver;
use super::transport::{CallOutcome, FaultyTransport, Message, ScriptStep};
use crate::fixtures::{CERTIFICATE, build_issuer, build_keyring, with_contingency};
use crate::journal_sql;

const MAX_WORKER_RUN_MS: i64 = 3 * 3_600_000;

/// The probability of each fault at a step where it can occur.
#[derive(Clone, Copy, Debug, Default)]
pub struct FaultRates {
    pub crashes: f64,
    pub storage_errors: f64,
    pub lost_messages: f64,
    pub delayed_requests: f64,
    pub corrupt_responses: f64,
    pub rejections: f64,
    pub lagging_queries: f64,
    pub pauses: f64,
}

/// The service that the replicas issue through, and whether they have a contingency point of sale.
#[derive(Clone, Copy, Debug)]
pub struct WorkloadConfig {
    pub service: ArcaService,
    pub has_caea: bool,
}

impl WorkloadConfig {
    pub const WSFE: Self = Self { service: ArcaService::Wsfe, has_caea: false };
    pub const OTHER_SERVICES: [Self; 4] = [
        Self { service: ArcaService::Wsfex, has_caea: false },
        Self { service: ArcaService::Wsmtxca, has_caea: false },
        Self { service: ArcaService::Wsfe, has_caea: true },
        Self { service: ArcaService::Wsmtxca, has_caea: true },
    ];
}

pub struct Simulation {
    pub authority: Authorities,
    /// No transaction stays open across a network call, so the replicas can share one connection.
    pub(super) database: Mutex<rusqlite::Connection>,
    state: Mutex<SimulationState>,
}

pub struct SimulationState {
    pub random: fastrand::Rng,
    pub now_ms: i64,
    pub fault_rates: FaultRates,
    pub workload: WorkloadConfig,
    /// The outcome of every call during an outage.
    pub outage: Option<CallOutcome>,
    /// Outcomes of the next calls. They take precedence over `outage` and `fault_rates`.
    pub script: VecDeque<ScriptStep>,
    /// Runs while a replica is paused in a network call.
    pub on_pause: Option<Arc<dyn Fn() + Send + Sync>>,
    /// A voucher number that the authority's queries never return.
    pub hidden_number: Option<i64>,
    /// Whether the authority's tickets pass for production's.
    pub is_production: bool,
    /// The numbers and totals of each authorization request.
    pub authorization_requests: Vec<Vec<(i64, String)>>,
    pub event_counts: EventCounts,
    /// Invariant violations detected inside a library call, which would catch a panic.
    pub violations: Vec<String>,
    pub(super) delayed_requests: Vec<Message>,
}

impl Simulation {
    pub fn new(seed: u64, now: Timestamp) -> Arc<Self> {
        let state = SimulationState {
            random: fastrand::Rng::with_seed(seed),
            now_ms: now.as_millisecond(),
            fault_rates: FaultRates::default(),
            workload: WorkloadConfig::WSFE,
            outage: None,
            script: VecDeque::new(),
            on_pause: None,
            hidden_number: None,
            is_production: false,
            authorization_requests: Vec::new(),
            event_counts: EventCounts::new(),
            violations: Vec::new(),
            delayed_requests: Vec::new(),
        };
        let database = rusqlite::Connection::open_in_memory().unwrap();
        database.set_prepared_statement_cache_capacity(256);
        let authority = Authorities::new(SandboxOptions::default()).unwrap();
        Arc::new(Self { authority, database: database.into(), state: state.into() })
    }

    pub fn lock_state(&self) -> MutexGuard<'_, SimulationState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.lock_state().now_ms).unwrap()
    }

    pub fn advance_clock_ms(&self, duration_ms: i64) {
        self.lock_state().now_ms += duration_ms;
    }

    pub fn choose<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.lock_state().random.usize(..choices.len())].clone()
    }

    /// Returns true with the selected probability, and then counts the event `name`.
    pub fn draw_event(&self, name: &str, probability: impl FnOnce(&FaultRates) -> f64) -> bool {
        let mut state = self.lock_state();
        let occurs = state.random.f64() < probability(&state.fault_rates);
        drop(state);
        if occurs {
            self.count_event(name);
        }
        occurs
    }

    pub fn count_event(&self, name: &str) {
        *self.lock_state().event_counts.entry(name.to_owned()).or_default() += 1;
    }

    /// Runs the worker, advancing the clock to each due time, for up to `MAX_WORKER_RUN_MS`.
    pub fn run_worker(&self, client: &Talonario) -> Work {
        let end_ms = self.lock_state().now_ms + MAX_WORKER_RUN_MS;
        loop {
            let (work, now_ms) = (client.run_due(None).unwrap(), self.now().as_millisecond());
            match work.next_due_in_ms {
                Some(delay_ms) if now_ms + delay_ms < end_ms => self.advance_clock_ms(delay_ms),
                _ => return work,
            }
        }
    }

    pub fn list_signed_files(&self) -> Vec<String> {
        journal_sql::list_signed_files(&self.database.lock().unwrap())
    }

    pub(super) fn find_last_authorized_number(&self) -> Option<i64> {
        journal_sql::find_last_authorized_number(&self.database.lock().unwrap())
    }

    /// Starts a process whose clock is offset by `skew_ms`.
    pub fn start_replica(self: &Arc<Self>, skew_ms: i64, options: Options) -> talonario::Result<Replica> {
        self.start_replica_with_transport(skew_ms, options, None)
    }

    /// Like `start_replica`. `transport` replaces the default `FaultyTransport`.
    pub fn start_replica_with_transport(
        self: &Arc<Self>,
        skew_ms: i64,
        options: Options,
        transport: Option<Arc<dyn Transport>>,
    ) -> talonario::Result<Replica> {
        let process = Arc::new(SimulatedProcess {
            simulation: self.clone(),
            skew_ms: skew_ms.into(),
            crashed: false.into(),
            had_storage_error: false.into(),
            received_codes: Mutex::default(),
        });
        let (driver, transport) = (
            Box::new(FaultyDriver(process.clone())),
            transport.unwrap_or(Arc::new(FaultyTransport(process.clone()))),
        );
        let client = Talonario::with_dependencies(
            driver,
            process.clone(),
            Some(transport),
            &build_keyring(),
            options,
        )?;
        let (issuer, workload) =
            (build_issuer("http://127.0.0.1", CERTIFICATE.clone()), self.lock_state().workload);
        let issuer = if workload.has_caea { with_contingency(workload.service, issuer) } else { issuer };
        Ok(Replica { arca: client.arca(issuer)?, client, process })
    }
}

pub struct Replica {
    pub client: Talonario,
    pub arca: Arca,
    pub process: Arc<SimulatedProcess>,
}

/// One process lifetime. After a crash, none of its calls reaches the database or the network.
pub struct SimulatedProcess {
    pub(super) simulation: Arc<Simulation>,
    skew_ms: AtomicI64,
    pub crashed: AtomicBool,
    /// Whether a storage error was injected since this flag was last cleared.
    pub had_storage_error: AtomicBool,
    /// The authorization codes in the responses that this process received.
    pub received_codes: Mutex<Vec<String>>,
}

impl SimulatedProcess {
    /// Crashes with probability `crashes`, and returns whether the process has crashed.
    pub(super) fn maybe_crash(&self) -> bool {
        if !self.has_crashed() && self.simulation.draw_event("crash", |fault_rates| fault_rates.crashes) {
            self.crashed.store(true, Ordering::Relaxed);
        }
        self.has_crashed()
    }

    /// Sets the wall clock, and not the uptime.
    pub fn set_skew_ms(&self, skew_ms: i64) {
        self.skew_ms.store(skew_ms, Ordering::Relaxed);
    }

    pub fn has_crashed(&self) -> bool {
        self.crashed.load(Ordering::Relaxed)
    }
}

impl Host for SimulatedProcess {
    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.uptime_ms() + self.skew_ms.load(Ordering::Relaxed)).unwrap()
    }

    fn uptime_ms(&self) -> i64 {
        self.simulation.lock_state().now_ms
    }

    // Oversleeping is always allowed, and here it saves thousands of polls.
    fn sleep(&self, duration_ms: i64) {
        self.simulation.advance_clock_ms(duration_ms.max(2_000));
    }

    fn random(&self) -> u64 {
        self.simulation.lock_state().random.u64(..)
    }

    fn run_concurrently(&self, first: &mut (dyn FnMut() + Send), second: &mut dyn FnMut()) {
        self.simulation.count_event("pipelined request");
        if self.simulation.choose(&[true, false]) {
            first();
            second();
        } else {
            second();
            first();
        }
    }

    fn spawn(&self, job: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
        job();
        Ok(())
    }
}
