//! A client on a fixture's journal, with the clock and the sandbox as the release left them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use talonario::testing::{Host, Transport, create_driver};
use talonario::{Certificate, Document, Keyring, Options, Result, Talonario, Timestamp, Wait};

use crate::dependencies::SimulatedHost;
use crate::issuer::{Call, Issuer, IssuerConfig};

const KEYRING: &str = "test:MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";
const IDENTITY_PEM: &[u8] = include_bytes!("format_1/test-identity.pem");
/// Longer than any back-off, and shorter than the life of the stored tickets.
const WORKER_DURATION_MS: i64 = 3 * 3_600_000;

/// A fixture's `inputs.json`.
#[derive(Deserialize, Serialize)]
pub struct Inputs {
    /// When the journal was copied.
    pub now: Timestamp,
    pub tenants: BTreeMap<String, IssuerConfig>,
    /// The call that recorded each stored document.
    pub recorded_calls: Vec<Call>,
    /// Credit notes at and above what remains of an original.
    pub credit_calls: Vec<Call>,
    /// Revisions and resolutions of stored documents.
    pub operator_calls: Vec<Call>,
    pub new_sales: Vec<Call>,
}

pub struct Client {
    pub talonario: Talonario,
    pub issuers: BTreeMap<String, Issuer>,
    host: Arc<SimulatedHost>,
}

impl Client {
    pub fn open(
        database_url: &str,
        tenants: &BTreeMap<String, IssuerConfig>,
        host: Arc<SimulatedHost>,
        transport: Arc<dyn Transport>,
    ) -> Self {
        let (driver, keyring) = (create_driver(database_url).unwrap(), Keyring::parse(KEYRING).unwrap());
        let talonario =
            Talonario::with_dependencies(driver, host.clone(), Some(transport), &keyring, Options::default())
                .unwrap();
        let certificate = Arc::new(Certificate::from_bytes(IDENTITY_PEM.to_vec(), None, None).unwrap());
        let issuers = tenants
            .iter()
            .map(|(tenant, config)| {
                (tenant.clone(), Issuer::new(&talonario, tenant, config, certificate.clone()))
            })
            .collect();
        Self { talonario, issuers, host }
    }

    /// Commits the call, and leaves the sending to the worker.
    pub fn record_call(&self, call: &Call) -> Result<Document> {
        self.issuers[&call.tenant].execute_call(call, Wait::up_to_ms(0))
    }

    /// Flushes SUNAT's boletas, and runs the worker through its back-offs for `WORKER_DURATION_MS`.
    pub fn run_worker(&self) {
        for issuer in self.issuers.values() {
            if let Issuer::Sunat(sunat) = issuer {
                sunat.flush(Wait::up_to_ms(0)).unwrap();
            }
        }
        let end_ms = self.host.uptime_ms() + WORKER_DURATION_MS;
        while let Some(delay_ms) = self.talonario.run_due(None).unwrap().next_due_in_ms
            && self.host.uptime_ms() + delay_ms < end_ms
        {
            self.host.sleep(delay_ms);
        }
    }
}
