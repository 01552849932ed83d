//! One SUNAT run. No number may go to two sales, and no sale may be filed twice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use talonario::{Options, Resolution, State, Sunat, SunatInvoice, SunatKind, Wait};

use super::MINUTE_MS;
use crate::fixtures::{list_all_documents, list_codes};
use crate::simulation::environment::{FaultRates, Replica, Simulation};
use crate::sunat_fixtures::{build_boleta, build_factura, build_issuer};

struct Workload<'a> {
    simulation: &'a Arc<Simulation>,
    has_consulta: bool,
    /// `None` until the next call starts a process.
    process: Option<(Replica, Sunat)>,
    /// A sale's index is its key, and its total is unique.
    sales: Vec<SunatInvoice>,
    /// The sale to which each series and number was delivered.
    delivered: BTreeMap<(String, i64), usize>,
}

pub fn run(simulation: &Arc<Simulation>) {
    let has_consulta = simulation.choose(&[true, false]);
    let mut workload =
        Workload { simulation, has_consulta, process: None, sales: Vec::new(), delivered: BTreeMap::new() };
    let fault_rates = simulation.draw_fault_rates();
    workload.run_actions(fault_rates, simulation.choose(&[0, 4, 8]), 0);
    let backup = simulation.copy_database();
    workload.run_actions(fault_rates, simulation.choose(&[4, 10]), 0);
    if simulation.choose(&[true, false]) {
        workload.settle_documents();
    }
    simulation.restore_backup(backup);
    workload.process = None;
    (0..workload.sales.len()).for_each(|index| workload.issue_sale(index));
    workload.run_actions(fault_rates, simulation.choose(&[0, 6]), 0);
    workload.open_series();
    // The sales that the restore lost are imported, not replayed: SUNAT cannot be asked for them.
    workload.run_actions(fault_rates, 5, workload.sales.len());
    workload.settle_documents();

    let filings = simulation.authority.filings();
    let totals: BTreeSet<_> = filings.iter().map(|filing| &filing.total).collect();
    assert_eq!(totals.len(), filings.len(), "a sale was filed twice: {filings:#?}");
    for document in list_all_documents(&workload.get_process().unwrap().1.journal()) {
        let filing = filings
            .iter()
            .find(|filing| (&filing.series, Some(filing.number)) == (&document.series, document.number));
        let filed_total = filing.map(|filing| filing.total.clone());
        assert_eq!(
            (document.state, filed_total),
            (State::Authorized, Some(document.total.to_string())),
            "{document:#?}"
        );
    }
}

impl Workload<'_> {
    /// Replays the sales from the index `first_replayed` on.
    fn run_actions(&mut self, fault_rates: FaultRates, action_count: usize, first_replayed: usize) {
        let simulation = self.simulation;
        simulation.lock_state().fault_rates = fault_rates;
        for _ in 0..action_count {
            let count = self.sales.len();
            match simulation.choose(&["issue", "issue", "issue", "replay", "flush", "work"]) {
                "issue" => {
                    self.sales.push(simulation.choose(&[build_factura, build_boleta])(100 + count as i64));
                    self.issue_sale(count);
                }
                "replay" if count > first_replayed => {
                    self.issue_sale(simulation.choose(&Vec::from_iter(first_replayed..count)))
                }
                "flush" => _ = self.get_process().map(|(_, sunat)| sunat.flush(Wait::up_to_ms(0))),
                _ => {
                    simulation.advance_clock_ms(simulation.choose(&[2_000, 10 * MINUTE_MS]));
                    self.get_process().inspect(|(replica, _)| drop(replica.client.run_due(None)));
                }
            }
        }
    }

    /// Starts a process if there is none or it has crashed. That can fail under faults.
    fn get_process(&mut self) -> Option<&(Replica, Sunat)> {
        if self.process.as_ref().is_none_or(|(replica, _)| replica.process.has_crashed()) {
            self.process = self.simulation.start_replica(0, Options::default()).ok().and_then(|replica| {
                let sunat = replica.client.sunat(build_issuer("http://127.0.0.1", self.has_consulta)).ok()?;
                Some((replica, sunat))
            });
        }
        self.process.as_ref()
    }

    fn issue_sale(&mut self, index: usize) {
        let invoice = self.sales[index].clone();
        match self.get_process().map(|(_, sunat)| sunat.issue(&index.to_string(), invoice)) {
            Some(Ok(document)) => {
                let owner =
                    *self.delivered.entry((document.series, document.number.unwrap())).or_insert(index);
                assert_eq!(owner, index, "a number was given twice");
                assert_eq!(
                    self.delivered.values().filter(|other| **other == index).count(),
                    1,
                    "a sale has two numbers"
                );
            }
            Some(Err(error)) if list_codes(error.findings()) == ["series_closed"] => {
                self.simulation.count_event("series closed")
            }
            _ => {}
        }
    }

    /// The operator takes the proposed number, unless a delivered copy or, for boletas, the portal has a higher one.
    fn open_series(&mut self) {
        self.simulation.stop_faults();
        let filings = self.simulation.authority.filings();
        for (name, kind) in [("F001", SunatKind::Factura), ("B001", SunatKind::Boleta)] {
            let last_delivered =
                self.delivered.keys().filter(|(series, _)| series == name).map(|(_, number)| *number).max();
            let last_filed =
                filings.iter().filter(|filing| filing.series == name).map(|filing| filing.number).max();
            let sunat = &self.get_process().unwrap().1;
            let proposal = sunat.propose_next_number(name, kind).unwrap();
            let last_seen = last_delivered.max(last_filed.filter(|_| !proposal.is_queried)).unwrap_or(0);
            sunat.open_series(name, kind, proposal.number.max(last_seen + 1)).unwrap();
        }
    }

    /// Runs the worker without faults. An operator resolves what cannot be confirmed according to the portal.
    fn settle_documents(&mut self) {
        let simulation = self.simulation;
        simulation.stop_faults();
        let (replica, sunat) = self.get_process().unwrap();
        for _ in 0..3 {
            sunat.flush(Wait::up_to_ms(0)).unwrap();
            simulation.run_worker(&replica.client);
            let filings = simulation.authority.filings();
            for document in list_all_documents(&sunat.journal())
                .iter()
                .filter(|document| document.state == State::ManualReview)
            {
                let is_filed = filings.iter().any(|filing| filing.total == document.total.to_string());
                let resolution = if is_filed { Resolution::Keep } else { Resolution::Retry };
                sunat.resolve(&document.key, resolution, "operator", "as the portal shows").unwrap();
            }
        }
    }
}
