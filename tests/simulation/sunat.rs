//! One SUNAT run: two replicas issue, credit and void under faults, and then the journal recovers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use talonario::{Document, Error, Options, Resolution, State, Sunat, SunatInvoice, Talonario, Wait};
use talonario_sandbox::FilingState;

use super::EventCounts;
use super::environment::{FaultRates, Replica, Simulation};
use crate::fixtures::{list_all_documents, list_codes};
use crate::sunat_fixtures::{build_boleta, build_factura, build_issuer};

const MINUTE_MS: i64 = 60_000;

struct FaultPhase {
    simulation: Arc<Simulation>,
    /// Excludes replicas that are running or paused. `None` is a replica that must be started.
    idle_replicas: Mutex<Vec<Option<(Replica, Sunat)>>>,
    has_consulta: bool,
    sales: Mutex<Vec<SunatInvoice>>,
    /// The first result returned for each key.
    acknowledged: Mutex<BTreeMap<String, Document>>,
}

pub fn run(seed: u64) -> EventCounts {
    let simulation = Simulation::new(
        seed,
        ["2027-01-05T04:59:30Z", "2027-01-05T15:00:00Z"][seed as usize % 2].parse().unwrap(),
    );
    let draw_rate = |max_rate: f64| simulation.choose(&[0.0, max_rate / 4.0, max_rate]);
    let fault_rates = FaultRates {
        crashes: draw_rate(0.004),
        storage_errors: draw_rate(0.004),
        lost_messages: draw_rate(0.6),
        delayed_requests: draw_rate(0.5),
        corrupt_responses: draw_rate(0.4),
        rejections: draw_rate(0.3),
        lagging_queries: draw_rate(0.6),
        pauses: draw_rate(0.3),
    };
    let phase = Arc::new(FaultPhase {
        idle_replicas: Mutex::new(vec![None, None]),
        has_consulta: simulation.choose(&[true, false]),
        sales: Mutex::default(),
        acknowledged: Mutex::default(),
        simulation: simulation.clone(),
    });
    let weak_phase = Arc::downgrade(&phase);
    simulation.lock_state().fault_rates = fault_rates;
    simulation.lock_state().on_pause = Some(Arc::new(move || {
        let phase = weak_phase.upgrade().unwrap();
        phase.simulation.advance_clock_ms(MINUTE_MS);
        (0..3).for_each(|_| phase.run_action());
    }));
    (0..simulation.choose(&[10, 25])).for_each(|_| phase.run_action());
    phase.run_recovery_phase();
    std::mem::take(&mut simulation.lock_state().event_counts)
}

impl FaultPhase {
    fn start_replica(&self) -> Option<(Replica, Sunat)> {
        let replica = self
            .simulation
            .start_replica(self.simulation.choose(&[0, 3_000, -3_000]), Options::default())
            .ok()?;
        let sunat = replica.client.sunat(build_issuer("http://127.0.0.1", self.has_consulta)).ok()?;
        Some((replica, sunat))
    }

    fn run_action(&self) {
        let Some(process) = self.idle_replicas.lock().unwrap().pop() else { return };
        let process =
            process.filter(|(replica, _)| !replica.process.has_crashed()).or_else(|| self.start_replica());
        if let Some((replica, sunat)) = &process {
            // Errors are expected here. The recovery phase checks their effects.
            _ = self.run_call(&replica.client, sunat);
        }
        self.idle_replicas.lock().unwrap().insert(0, process);
    }

    fn run_call(&self, client: &Talonario, sunat: &Sunat) -> Result<(), Error> {
        let (simulation, count) = (&self.simulation, self.sales.lock().unwrap().len());
        let existing_index = simulation.choose(&Vec::from_iter(0..count.max(1)));
        match simulation.choose(&[
            "issue", "issue", "issue", "replay", "credit", "void", "flush", "work", "work", "work", "deliver",
        ]) {
            "issue" => {
                let invoice = simulation.choose(&[build_factura, build_boleta])(100 + count as i64);
                self.sales.lock().unwrap().push(invoice.clone());
                self.acknowledge(sunat.issue(&count.to_string(), invoice)?);
            }
            "replay" if count > 0 => {
                let invoice = self.sales.lock().unwrap()[existing_index].clone();
                self.acknowledge(sunat.issue(&existing_index.to_string(), invoice)?);
            }
            "credit" => self.acknowledge(sunat.credit(
                &format!("credit-{existing_index}"),
                &existing_index.to_string(),
                None,
            )?),
            "void" => _ = sunat.void_document(&existing_index.to_string(), "cashier", "Emitido por error")?,
            "flush" => _ = sunat.flush(Wait::up_to_ms(0))?,
            "deliver" if simulation.count_delayed_requests() > 0 => simulation.deliver_delayed_request(0),
            _ => {
                simulation.advance_clock_ms(simulation.choose(&[0, 2_000, MINUTE_MS, 10 * MINUTE_MS]));
                client.run_due(None)?;
            }
        }
        Ok(())
    }

    fn acknowledge(&self, document: Document) {
        let mut acknowledged = self.acknowledged.lock().unwrap();
        let first = acknowledged.entry(document.key.clone()).or_insert(document.clone());
        assert_eq!(first.number, document.number, "a key changed its number");
    }

    fn run_recovery_phase(&self) {
        let simulation = &self.simulation;
        simulation.lock_state().fault_rates = FaultRates::default();
        (0..simulation.count_delayed_requests()).for_each(|_| simulation.deliver_delayed_request(0));
        let (replica, sunat) = self.start_replica().unwrap();
        let find_filing = |document: &Document| {
            let mut filings = simulation.authority.filings().into_iter();
            filings.find(|filing| {
                (filing.voucher_type, &filing.series, Some(filing.number))
                    == (document.voucher_type, &document.series, document.number)
            })
        };
        // An operator resolves each document in manual review according to the portal.
        for _ in 0..4 {
            sunat.flush(Wait::up_to_ms(0)).unwrap();
            simulation.run_worker(&replica.client);
            for document in list_all_documents(&sunat.journal())
                .iter()
                .filter(|document| document.state == State::ManualReview)
            {
                let is_unconfirmed = list_codes(&document.findings).contains(&"unconfirmed");
                simulation.count_event(if is_unconfirmed {
                    "sunat: unconfirmed"
                } else {
                    "sunat: summary rejected"
                });
                let is_valid =
                    find_filing(document).is_some_and(|filing| filing.state == FilingState::Accepted);
                let resolution =
                    if is_unconfirmed && is_valid { Resolution::Keep } else { Resolution::Retry };
                sunat.resolve(&document.key, resolution, "operator", "as the portal shows").unwrap();
            }
        }

        let documents = list_all_documents(&sunat.journal());
        let mut series = BTreeMap::<_, Vec<_>>::new();
        for document in &documents {
            series.entry((&document.series, document.voucher_type)).or_default().extend(document.number);
            let (filing, findings) = (find_filing(document), list_codes(&document.findings));
            let expected = match document.state {
                State::Authorized => Some(FilingState::Accepted),
                State::Rejected if findings.contains(&"voided") => Some(FilingState::Voided),
                State::Rejected if findings.contains(&"original_lost") => None,
                State::Rejected => Some(FilingState::Rejected),
                _ => panic!("still unsettled after the recovery phase: {document:#?}"),
            };
            assert_eq!(filing.as_ref().map(|filing| filing.state), expected, "{document:#?}");
            let Some(filing) = filing else { continue };
            assert_eq!((filing.total, Some(filing.date)), (document.total.to_string(), document.date));
            assert!(
                filing.digest.is_none_or(|digest| sunat.xml(&document.key, None).unwrap().contains(&digest))
            );
            simulation.count_event(&format!(
                "sunat: {:?}{}",
                filing.state,
                if findings.contains(&"no_cdr") { " with no CDR" } else { "" }
            ));
        }
        for mut numbers in series.into_values() {
            numbers.sort_unstable();
            assert_eq!(numbers, Vec::from_iter(1..=numbers.len() as i64), "a series has a gap");
        }
        for (key, acknowledged) in self.acknowledged.lock().unwrap().iter() {
            let stored = sunat.journal().get(key).unwrap().unwrap();
            assert!(
                stored.number == acknowledged.number
                    && stored
                        .qr
                        .iter()
                        .zip(&acknowledged.qr)
                        .all(|(stored, acknowledged)| stored == acknowledged)
            );
        }
        assert!(simulation.authority.filings().len() <= documents.len());
        assert_eq!(simulation.lock_state().violations, [""; 0]);
    }
}
