//! One ARCA run: replicas, operators and an external issuer act under faults, and then the journal recovers.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp, ToSpan};
use talonario::{ArcaInvoice, ArcaSale, ArcaService, Document, Error, Options, Resolution, State, Wait};
use talonario_sandbox::FaultKind;

use super::environment::{FaultRates, Replica, Simulation, WorkloadConfig};
use super::{Acknowledgements, CallOutcome, EventCounts, checks};
use crate::fixtures::{
    CONTINGENCY_POINT_OF_SALE, TAX_ID, build_invoice, convert_to_service, list_all_documents, list_codes,
};

const MINUTE_MS: i64 = 60_000;
pub(super) const HOUR_MS: i64 = 60 * MINUTE_MS;
/// The total of the identical sales. Every other invoice has a unique total.
const IDENTICAL_AMOUNT: i64 = 100;
const EXTERNAL_TOTAL: &str = "7.00";

/// What the callers have observed, which the journal must never contradict.
#[derive(Default)]
pub struct ExpectedState {
    /// The first input of each key.
    pub sales: Vec<ArcaSale>,
    pub acknowledgements: Acknowledgements,
    /// The authorization codes of the external issuer that shares the point of sale.
    pub external_codes: HashSet<String>,
    last_amount: i64,
}

struct FaultPhase {
    simulation: Arc<Simulation>,
    /// Excludes replicas that are running or paused. `None` is a replica that must be started.
    idle_replicas: Mutex<Vec<Option<Replica>>>,
    expected: Mutex<ExpectedState>,
    skews_ms: Vec<i64>,
    /// Drawn per run, so that some runs have only identical sales and some have none.
    identical_sale_rate: f64,
    actions: Vec<Action>,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Issue,
    Enqueue,
    Replay,
    RunWorker,
    Revise,
    Withdraw,
    AdoptAssignedVoucher,
    DeliverDelayed,
    IssueExternally,
    AdvanceClock,
    SetOutage,
}

pub fn run(seed: u64, workload: WorkloadConfig) -> EventCounts {
    let midnight: Timestamp = "2027-01-05T03:00:00Z".parse().unwrap();
    let simulation =
        Simulation::new(seed, midnight - SignedDuration::from_secs([5, 40, 600, 30_000][seed as usize % 4]));
    let draw_rate = |max_rate: f64| simulation.choose(&[0.0, max_rate / 4.0, max_rate]);
    let optional_actions = [
        Action::Replay,
        Action::Revise,
        Action::Revise,
        Action::Withdraw,
        Action::AdoptAssignedVoucher,
        Action::IssueExternally,
        Action::DeliverDelayed,
    ];
    let mut actions = vec![
        Action::Issue,
        Action::Enqueue,
        Action::Enqueue,
        Action::RunWorker,
        Action::RunWorker,
        Action::AdvanceClock,
    ];
    actions.extend(optional_actions.into_iter().filter(|_| simulation.choose(&[true, false])));
    // Delivery after a rejection takes several consecutive faults, so some runs focus on it.
    let is_focused = simulation.choose(&[true, false, false]);
    if is_focused {
        actions =
            [[Action::Enqueue; 3], [Action::RunWorker, Action::Revise, Action::DeliverDelayed]].concat();
        actions.extend([Action::Issue, Action::Revise, Action::Withdraw]);
    }
    simulation.lock_state().workload = workload;
    for point_of_sale in [1, 2].into_iter().chain(workload.has_caea.then_some(CONTINGENCY_POINT_OF_SALE)) {
        simulation
            .authority
            .add_point_of_sale(
                TAX_ID,
                point_of_sale,
                workload.service.as_str(),
                point_of_sale == CONTINGENCY_POINT_OF_SALE,
            )
            .unwrap();
    }
    if workload.has_caea {
        actions.extend([Action::SetOutage, Action::SetOutage, Action::Issue, Action::Issue, Action::Issue]);
        // Fetches the CAEA before the faults start.
        simulation.start_replica(0, Options::default()).unwrap().client.run_due(None).unwrap();
    }
    let phase = Arc::new(FaultPhase {
        idle_replicas: Mutex::new((0..simulation.choose(&[1, 2, 3])).map(|_| None).collect()),
        expected: Mutex::new(ExpectedState { last_amount: IDENTICAL_AMOUNT, ..ExpectedState::default() }),
        skews_ms: simulation.choose(&[
            vec![0],
            vec![0, 3_000, -3_000],
            vec![0, 45_000, -45_000, 20 * MINUTE_MS, -20 * MINUTE_MS],
        ]),
        identical_sale_rate: simulation.choose(&[0.0, 0.5, 1.0]),
        simulation: simulation.clone(),
        actions,
    });
    let fault_rates = FaultRates {
        crashes: draw_rate(0.004),
        storage_errors: draw_rate(0.004),
        lost_messages: draw_rate(0.6),
        delayed_requests: draw_rate(0.5),
        corrupt_responses: draw_rate(0.3),
        rejections: draw_rate(0.5),
        lagging_queries: draw_rate(0.5),
        pauses: draw_rate(0.3),
    };
    let focused_rates =
        FaultRates { delayed_requests: 0.45, rejections: 0.6, lost_messages: 0.3, ..FaultRates::default() };
    let fault_rates = if is_focused { focused_rates } else { fault_rates };
    let hidden_number = simulation.choose(&[None, None, None, None, None, None, Some(1), Some(2)]);
    let weak_phase = Arc::downgrade(&phase);
    let mut state = simulation.lock_state();
    (state.fault_rates, state.hidden_number) = (fault_rates, hidden_number);
    state.on_pause = Some(Arc::new(move || weak_phase.upgrade().unwrap().run_during_pause()));
    drop(state);

    (0..simulation.choose(&[6, 12, 20])).for_each(|_| phase.run_action());
    phase.run_recovery_phase();
    std::mem::take(&mut simulation.lock_state().event_counts)
}

impl FaultPhase {
    fn run_during_pause(&self) {
        self.simulation.advance_clock_ms(self.simulation.choose(&[0, 15_000, 15_000, 25 * MINUTE_MS]));
        (0..self.simulation.choose(&[1, 2, 3])).for_each(|_| self.run_action());
    }

    fn run_action(&self) {
        let simulation = &self.simulation;
        match simulation.choose(&self.actions) {
            Action::DeliverDelayed if simulation.count_delayed_requests() > 0 => {
                simulation.deliver_random_delayed_request()
            }
            Action::IssueExternally => {
                let is_export = simulation.lock_state().workload.service == ArcaService::Wsfex;
                let voucher = if is_export && simulation.choose(&[true, false]) {
                    simulation.authority.use_export_id(
                        simulation.now(),
                        TAX_ID,
                        simulation.choose(&[1, 2, 3, 4, 5]),
                    )
                } else {
                    let voucher_type = if is_export { 19 } else { 6 };
                    simulation.authority.add_voucher(
                        simulation.now(),
                        TAX_ID,
                        1,
                        voucher_type,
                        EXTERNAL_TOTAL,
                        None,
                    )
                };
                self.expected
                    .lock()
                    .unwrap()
                    .external_codes
                    .extend(voucher.map(|voucher| voucher.authorization_code));
                simulation.count_event("external voucher");
            }
            Action::SetOutage => {
                let error_page = CallOutcome::Faulty(FaultKind::HtmlPage { status: 503, processed: false });
                let outage = simulation.choose(&[
                    None,
                    None,
                    Some(CallOutcome::Unreachable),
                    Some(CallOutcome::Delayed),
                    Some(error_page),
                ]);
                simulation.lock_state().outage = outage;
            }
            Action::AdvanceClock | Action::DeliverDelayed => {
                simulation.advance_clock_ms(simulation.choose(&[
                    7_000,
                    15_000,
                    15_000,
                    7 * MINUTE_MS,
                    7 * MINUTE_MS,
                    13 * HOUR_MS,
                    150 * HOUR_MS,
                ]));
            }
            action => self.with_replica(|replica| self.run_call(replica, action)),
        }
    }

    /// Runs `call` on an idle replica, which is restarted if it has crashed.
    fn with_replica(&self, call: impl FnOnce(&Replica)) {
        let mut idle_replicas = self.idle_replicas.lock().unwrap();
        if idle_replicas.is_empty() {
            return;
        }
        let index = self.simulation.choose(&Vec::from_iter(0..idle_replicas.len()));
        let replica = idle_replicas.swap_remove(index);
        drop(idle_replicas);
        let replica = replica.or_else(|| {
            self.simulation.start_replica(self.simulation.choose(&self.skews_ms), Options::default()).ok()
        });
        if let Some(replica) = &replica {
            call(replica);
            let received_codes = std::mem::take(&mut *replica.process.received_codes.lock().unwrap());
            if !replica.process.had_storage_error.swap(false, Ordering::Relaxed)
                && !replica.process.has_crashed()
            {
                checks::assert_authorizations_stored(&self.simulation, &received_codes);
            }
        }
        self.idle_replicas.lock().unwrap().push(replica.filter(|replica| !replica.process.has_crashed()));
    }

    fn run_call(&self, replica: &Replica, action: Action) {
        let (simulation, arca) = (&self.simulation, &replica.arca);
        let wait = if simulation.choose(&[true, false]) { None } else { Wait::up_to_ms(0) };
        let started_at = self.expected.lock().unwrap().acknowledgements.now();
        let result = match (action, self.choose_existing_sale()) {
            (Action::Issue, _) => self.issue(replica, self.create_sale(), None),
            (Action::Enqueue, _) => self.issue(replica, self.create_sale(), Wait::up_to_ms(0)),
            (Action::Replay, Some(sale)) => {
                if self.expected.lock().unwrap().acknowledgements.contains_key(&sale.key) {
                    let conflicting = arca.issue(&sale.key, self.build_invoice(1), None);
                    assert!(
                        matches!(
                            conflicting,
                            Err(Error::KeyConflict { .. } | Error::Storage { .. } | Error::TryAgain { .. })
                        ),
                        "{conflicting:?}"
                    );
                }
                self.issue(replica, sale, wait)
            }
            (Action::Revise, Some(sale)) => {
                let point_of_sale = simulation.choose(&[1, 1, 2]);
                let invoice = if simulation.choose(&[true, false]) {
                    self.build_invoice(self.allocate_amount())
                } else {
                    sale.invoice
                };
                self.mark_revised(&sale.key);
                arca.revise(&sale.key, ArcaInvoice { point_of_sale, ..invoice }, wait)
            }
            (Action::Withdraw, Some(sale)) => arca.withdraw(&sale.key, "operator", "the customer left"),
            // An operator error: adopting a voucher that belongs to another document.
            (Action::AdoptAssignedVoucher, Some(sale)) => match simulation.find_last_authorized_number() {
                Some(number) => {
                    arca.resolve(&sale.key, Resolution::Adopt { number }, "operator", "operator error")
                }
                None => return,
            },
            _ => return drop(replica.client.run_due(None)),
        };
        match result {
            Ok(document) if !replica.process.has_crashed() => {
                checks::assert_only_injected_errors(&document.findings);
                self.expected.lock().unwrap().acknowledgements.record_result(started_at, document).unwrap();
            }
            Err(error @ Error::KeyConflict { .. }) => panic!("a replay returned a key conflict: {error}"),
            Err(error) => checks::assert_only_injected_errors(error.findings()),
            Ok(_) => {}
        }
    }

    fn issue(&self, replica: &Replica, sale: ArcaSale, wait: Option<Wait>) -> talonario::Result<Document> {
        replica.arca.issue(&sale.key, sale.invoice, wait)
    }

    fn create_sale(&self) -> ArcaSale {
        let simulation = &self.simulation;
        let mut invoice =
            self.build_invoice(if simulation.draw_event("identical sale", |_| self.identical_sale_rate) {
                IDENTICAL_AMOUNT
            } else {
                self.allocate_amount()
            });
        if simulation.draw_event("explicit date", |_| 0.08) {
            let today = jiff::tz::offset(-3).to_datetime(simulation.now()).date();
            invoice.date = Some(today - simulation.choose(&[0, 1, 5]).days());
        }
        if simulation.draw_event("explicit number", |_| 0.04) {
            invoice.number = Some(simulation.choose(&[1, 2, 3]));
        }
        let mut expected = self.expected.lock().unwrap();
        let sale = ArcaSale { key: format!("sale-{}", expected.sales.len()), invoice };
        expected.sales.push(sale.clone());
        sale
    }

    fn build_invoice(&self, amount: i64) -> ArcaInvoice {
        convert_to_service(self.simulation.lock_state().workload.service, build_invoice(amount))
    }

    fn allocate_amount(&self) -> i64 {
        let mut expected = self.expected.lock().unwrap();
        expected.last_amount += 1;
        expected.last_amount
    }

    fn choose_existing_sale(&self) -> Option<ArcaSale> {
        let expected = self.expected.lock().unwrap();
        (!expected.sales.is_empty()).then(|| self.simulation.choose(&expected.sales))
    }

    fn mark_revised(&self, key: &str) {
        self.expected.lock().unwrap().acknowledgements.mark_revised(key);
    }

    /// Stops the faults. Delayed requests are delivered before or after the worker's first run.
    fn run_recovery_phase(&self) {
        let simulation = &self.simulation;
        simulation.lock_state().fault_rates = FaultRates::default();
        simulation.lock_state().outage = None;
        let replica = simulation.start_replica(0, Options::default()).unwrap();
        let _reporter = checks::FailureReporter(simulation, &replica);
        let drain = || {
            // Covers a one-day delay caused by a skewed date, and the reconciliation timeout of a hidden
            // voucher.
            for delay_ms in
                [0, 11_000, 25 * MINUTE_MS, HOUR_MS, HOUR_MS, HOUR_MS, HOUR_MS, 25 * HOUR_MS, HOUR_MS]
            {
                simulation.advance_clock_ms(delay_ms);
                let work = replica.client.run_due(Wait::up_to_ms(HOUR_MS)).unwrap();
                if work.next_due_in_ms.is_none() {
                    break;
                }
            }
            let documents = list_all_documents(&replica.arca.journal());
            // A voucher issued under a CAEA stays pending until an operator resolves the preceding number.
            assert!(
                documents
                    .iter()
                    .all(|document| !document.pending || list_codes(&document.findings).contains(&"gap")),
                "still pending after the recovery phase: {documents:#?}"
            );
            documents
        };
        if simulation.choose(&[true, false]) {
            simulation.advance_clock_ms(7 * MINUTE_MS);
            replica.client.run_due(None).unwrap();
        }
        while simulation.count_delayed_requests() > 0 {
            simulation.deliver_random_delayed_request();
        }
        let documents = drain();

        // An operator finds in the portal the vouchers that the queries did not return.
        simulation.lock_state().hidden_number = None;
        let unchecked =
            documents.iter().filter(|document| list_codes(&document.findings).contains(&"unchecked"));
        let unchecked: Vec<_> = unchecked.map(|document| document.key.clone()).collect();
        if !unchecked.is_empty() {
            checks::adopt_portal_vouchers(simulation, &replica, &unchecked, &self.expected.lock().unwrap());
        }
        let mut documents = list_all_documents(&replica.arca.journal());
        checks::assert_journal_matches_authority(simulation, &documents, &self.expected.lock().unwrap());
        let to_review: Vec<_> =
            documents.iter().filter(|document| document.state == State::ManualReview).collect();
        for document in &to_review {
            simulation.count_event(&format!("manual review: {}", document.findings[0].code));
            replica.arca.resolve(&document.key, Resolution::Retry, "operator", "not in the portal").unwrap();
        }
        if !unchecked.is_empty() || !to_review.is_empty() {
            documents = drain();
        }
        checks::assert_final_state(simulation, &replica, &documents, &self.expected.lock().unwrap());
        if simulation.lock_state().workload.has_caea {
            checks::assert_caeas_reported(simulation, &replica, &documents);
        }
    }
}
