//! SUNAT, on a simulated clock and network unless a test says otherwise.

mod credits;
mod error_codes;
mod import;
mod issuing;
mod numbering;
mod rules;
mod submission;
mod sum_rules;
mod summaries;
mod totals;

use std::sync::Arc;

use serde_json::json;
use talonario::{Document, Options, State, Sunat, SunatInvoice, SunatIssuer, Talonario, Wait, Work};
use talonario_sandbox::{FaultKind, FilingState};
use talonario_tests::fixtures::list_codes;
use talonario_tests::simulation::{CallOutcome, ScriptStep, Simulation};
use talonario_tests::sunat_fixtures::{RUC, build_issuer};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;
const LOOPBACK: &str = "http://127.0.0.1";

/// An issuer whose clock starts at 10:00 on 2027-01-04 in Lima.
struct SunatFixture {
    simulation: Arc<Simulation>,
    client: Talonario,
    sunat: Sunat,
}

impl SunatFixture {
    fn new(has_consulta: bool) -> Self {
        Self::with_issuer(build_issuer(LOOPBACK, has_consulta))
    }

    fn with_issuer(issuer: SunatIssuer) -> Self {
        let simulation = Simulation::new(1, "2027-01-04T15:00:00Z".parse().unwrap());
        let client = simulation.start_replica(0, Options::default()).unwrap().client;
        Self { sunat: client.sunat(issuer).unwrap(), simulation, client }
    }

    fn issue_invoice(&self, key: &str, invoice: SunatInvoice) -> Document {
        self.sunat.issue(key, invoice).unwrap()
    }

    fn script_calls(&self, calls: impl IntoIterator<Item = (&'static str, CallOutcome)>) {
        self.simulation
            .lock_state()
            .script
            .extend(calls.into_iter().map(|(operation, outcome)| ScriptStep::Call(operation, outcome)));
    }

    fn run_worker(&self) -> Work {
        self.simulation.run_worker(&self.client)
    }

    fn flush_and_run_worker(&self) -> Work {
        self.sunat.flush(Wait::up_to_ms(0)).unwrap();
        self.run_worker()
    }

    fn get_document(&self, key: &str) -> Document {
        self.sunat.journal().get(key).unwrap().unwrap()
    }

    /// Asserts the document's state and finding codes, ignoring the sandbox's own notice, 9900.
    #[track_caller]
    fn assert_document(&self, key: &str, state: State, findings: &[&str]) {
        let document = self.get_document(key);
        let mut actual_codes = list_codes(&document.findings);
        actual_codes.retain(|code| *code != "9900");
        assert_eq!((document.state, actual_codes.as_slice()), (state, findings), "{key}");
    }

    fn count_calls(&self, operation: &str) -> i64 {
        self.simulation.authority.calls(operation)
    }

    fn list_filing_states(&self) -> Vec<FilingState> {
        self.simulation.authority.filings().iter().map(|filing| filing.state).collect()
    }

    /// Adds a voucher dated today, as if an external issuer had filed it.
    fn add_external_filing(&self, voucher_type: i32, series: &str, number: i64, total: &str) {
        let filing = json!({
            "tax_id": RUC, "voucher_type": voucher_type, "series": series, "number": number,
            "date": "2027-01-04", "total": total, "state": "accepted",
        });
        self.simulation.authority.add_filing(serde_json::from_value(filing).unwrap()).unwrap();
    }
}

fn build_fault(code: i32) -> CallOutcome {
    CallOutcome::Faulty(FaultKind::ErrorCode { code, processed: false })
}

fn build_rejection(code: i32) -> CallOutcome {
    CallOutcome::Faulty(FaultKind::Refuse { index: 0, code })
}

const LAG: CallOutcome = CallOutcome::Faulty(FaultKind::Lag { behind: 1 });
