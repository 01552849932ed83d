//! One ARCA run, with or without a contingency point of sale. Every sale must end with exactly one voucher.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::Connection;
use talonario::{Arca, ArcaIssuer, ArcaSale, ArcaService, Decimal, Document, Options, State, Wait};

use super::MINUTE_MS;
use crate::fixtures::{
    CERTIFICATE, CONTINGENCY_POINT_OF_SALE, TAX_ID, assert_vouchers_match, build_invoice, build_issuer,
    convert_to_production, convert_to_service, list_all_documents, with_contingency,
};
use crate::simulation::environment::{FaultRates, Replica, Simulation};
use crate::simulation::{CallOutcome, checks};

const IDENTICAL_AMOUNT: i64 = 100;

struct Workload<'a> {
    simulation: &'a Arc<Simulation>,
    service: ArcaService,
    has_caea: bool,
    is_production: bool,
    identical_sale_rate: f64,
    /// `None` until the next call starts a process.
    process: Option<(Replica, Arca)>,
    sales: Vec<(ArcaSale, Decimal)>,
    /// The total of each point of sale and number that a customer received.
    delivered: BTreeMap<(String, i64), Decimal>,
}

pub fn run(simulation: &Arc<Simulation>, service: ArcaService, has_caea: bool) {
    let mut workload = Workload {
        simulation,
        service,
        has_caea,
        is_production: simulation.choose(&[true, false]),
        identical_sale_rate: simulation.choose(&[0.0, 0.0, 0.5, 1.0]),
        process: None,
        sales: Vec::new(),
        delivered: BTreeMap::new(),
    };
    simulation.lock_state().is_production = workload.is_production;
    for point_of_sale in [1].into_iter().chain(has_caea.then_some(CONTINGENCY_POINT_OF_SALE)) {
        simulation
            .authority
            .add_point_of_sale(TAX_ID, point_of_sale, service.as_str(), point_of_sale != 1)
            .unwrap();
    }
    if simulation.choose(&[true, true, true, false]) {
        workload.run_worker();
    }
    for _ in 0..simulation.choose(&[1, 1, 2]) {
        workload.run_round();
    }
    if workload.is_production && !simulation.authority.vouchers().is_empty() {
        workload.replay_on_wrong_database();
    }
}

impl Workload<'_> {
    fn run_round(&mut self) {
        let simulation = self.simulation;
        let drawn_rates = simulation.draw_fault_rates();
        let fault_rates = FaultRates { lagging_queries: 0.0, ..drawn_rates };
        self.run_actions(fault_rates, simulation.choose(&[0, 3, 8]));
        let backup = simulation.copy_database();
        self.run_actions(fault_rates, simulation.choose(&[4, 10]));
        if simulation.choose(&[true, false]) {
            simulation.stop_faults();
            self.run_worker();
        }
        simulation.restore_backup(backup);
        self.process = None;
        if self.has_caea && simulation.choose(&[true, false]) {
            self.open_contingency_point();
        }
        // A CAEA series is only queried, so nothing would contradict a last number that lags.
        self.run_actions(
            if self.has_caea { fault_rates } else { drawn_rates },
            simulation.choose(&[0, 5, 12]),
        );
        self.run_recovery_phase();
    }

    fn run_actions(&mut self, fault_rates: FaultRates, action_count: usize) {
        let simulation = self.simulation;
        simulation.lock_state().fault_rates = fault_rates;
        for _ in 0..action_count {
            match simulation
                .choose(&["issue", "issue", "issue", "enqueue", "replay", "replay", "work", "outage"])
            {
                "issue" => self.issue_new_sale(None),
                "enqueue" => self.issue_new_sale(Wait::up_to_ms(0)),
                "replay" if !self.sales.is_empty() => {
                    self.issue_sale(simulation.choose(&Vec::from_iter(0..self.sales.len())), None)
                }
                "outage" if self.has_caea => {
                    let is_down = simulation.lock_state().outage.is_some();
                    simulation.lock_state().outage = (!is_down).then_some(CallOutcome::Unreachable);
                }
                _ => {
                    // A lag of an hour needs an operator, which the other workloads cover.
                    let delay_ms = simulation.choose(&[15_000, 7 * MINUTE_MS, 200 * MINUTE_MS]);
                    let may_lag = fault_rates.lagging_queries > 0.0;
                    simulation.advance_clock_ms(if may_lag { 15_000 } else { delay_ms });
                    self.get_process().inspect(|(replica, _)| drop(replica.client.run_due(None)));
                }
            }
        }
    }

    /// Starts a process if there is none or it has crashed. That can fail under faults.
    fn get_process(&mut self) -> Option<&(Replica, Arca)> {
        if self.process.as_ref().is_none_or(|(replica, _)| replica.process.has_crashed()) {
            let replica = self.simulation.start_replica(0, Options::default()).ok();
            self.process = replica.and_then(|replica| {
                let arca = replica.client.arca(self.build_issuer()).ok()?;
                Some((replica, arca))
            });
        }
        self.process.as_ref()
    }

    fn get_arca(&mut self) -> &Arca {
        &self.get_process().unwrap().1
    }

    fn build_issuer(&self) -> ArcaIssuer {
        let issuer = build_issuer("http://127.0.0.1", CERTIFICATE.clone());
        let issuer = if self.has_caea { with_contingency(self.service, issuer) } else { issuer };
        if self.is_production { convert_to_production(issuer) } else { issuer }
    }

    fn issue_new_sale(&mut self, wait: Option<Wait>) {
        let index = self.sales.len();
        let is_identical = self.simulation.draw_event("identical sale", |_| self.identical_sale_rate);
        let amount = if is_identical { IDENTICAL_AMOUNT } else { IDENTICAL_AMOUNT + 1 + index as i64 };
        let invoice = convert_to_service(self.service, build_invoice(amount));
        self.sales.push((ArcaSale { key: format!("sale-{index}"), invoice }, amount.into()));
        self.issue_sale(index, wait);
    }

    fn issue_sale(&mut self, index: usize, wait: Option<Wait>) {
        let ArcaSale { key, invoice } = self.sales[index].0.clone();
        match self.get_process().map(|(_, arca)| arca.issue(&key, invoice, wait)) {
            Some(Ok(document)) => self.record_delivery(&document),
            Some(Err(error)) => checks::assert_only_injected_errors(error.findings()),
            None => {}
        }
    }

    fn record_delivery(&mut self, document: &Document) {
        if document.deliverable {
            let total = self
                .delivered
                .entry((document.series.clone(), document.number.unwrap()))
                .or_insert(document.total);
            assert_eq!(*total, document.total, "a number was given twice: {document:#?}");
        }
    }

    fn run_worker(&mut self) {
        let simulation = self.simulation;
        simulation.run_worker(&self.get_process().unwrap().0.client);
    }

    /// The operator accepts the proposed numbers only if ARCA has every CAEA voucher that was delivered.
    fn open_contingency_point(&mut self) {
        let vouchers = self.simulation.authority.vouchers();
        let is_reported = |(series, number): &(String, i64)| {
            vouchers
                .iter()
                .any(|voucher| (&voucher.point_of_sale.to_string(), voucher.number) == (series, *number))
        };
        if self.delivered.keys().all(is_reported) {
            self.get_arca().open_series(CONTINGENCY_POINT_OF_SALE, None, None, None).unwrap();
            self.simulation.count_event("contingency point of sale opened");
        }
    }

    /// Follows docs/restore.md, and checks the result.
    fn run_recovery_phase(&mut self) {
        let (simulation, service) = (self.simulation, self.service);
        simulation.stop_faults();
        self.get_arca().open_series(1, None, None, Some(service)).unwrap();
        (0..self.sales.len()).for_each(|index| self.issue_sale(index, Wait::up_to_ms(0)));
        for _ in 0..3 {
            self.run_worker();
            let arca = self.get_arca();
            for document in arca.adopt_matches("operator", "restored").unwrap() {
                let is_offline = document.series == CONTINGENCY_POINT_OF_SALE.to_string();
                simulation.count_event(if is_offline { "CAEA voucher adopted" } else { "match adopted" });
            }
        }
        let (documents, vouchers) =
            (list_all_documents(&self.get_arca().journal()), simulation.authority.vouchers());
        let mut invoiced: Vec<Decimal> =
            vouchers.iter().map(|voucher| voucher.total.parse().unwrap()).collect();
        let mut sold: Vec<_> = self.sales.iter().map(|(_, total)| *total).collect();
        invoiced.sort();
        sold.sort();
        assert_eq!(invoiced, sold, "a sale does not have exactly one voucher: {documents:#?}");
        assert!(documents.iter().all(|document| document.state == State::Authorized), "{documents:#?}");
        assert_vouchers_match(&documents, &vouchers);
        documents.iter().for_each(|document| self.record_delivery(document));
    }

    /// Replays every key on an empty journal, also during an outage.
    fn replay_on_wrong_database(&mut self) {
        let simulation = self.simulation;
        let vouchers = simulation.authority.vouchers();
        if vouchers.iter().all(|voucher| voucher.point_of_sale != 1) {
            return;
        }
        simulation.stop_faults();
        simulation.replace_database(Connection::open_in_memory().unwrap());
        self.process = None;
        self.run_worker();
        for outage in [None, Some(CallOutcome::Unreachable)] {
            simulation.lock_state().outage = outage;
            (0..self.sales.len()).for_each(|index| self.issue_sale(index, None));
            self.run_worker();
        }
        let documents = list_all_documents(&self.get_arca().journal());
        assert!(documents.iter().all(|document| !document.deliverable), "{documents:#?}");
        assert_eq!(simulation.authority.vouchers(), vouchers);
        simulation.count_event("wrong database");
    }
}
