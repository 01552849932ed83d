//! Many issuers, each with its own journal, issue during one SUNAT outage.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use talonario::testing::{NoReply, Reply, Request, Transport};
use talonario::{Options, State, SunatInvoice};
use talonario_sandbox::{Authorities, FaultKind, SandboxOptions};

use super::environment::Simulation;
use super::transport::get_action;
use crate::fixtures::list_all_documents;
use crate::sunat_fixtures::{build_boleta, build_factura, build_issuer};

const MINUTE_MS: i64 = 60_000;
/// 23:30 in Lima, so that the day's summaries also fall due while SUNAT is down.
const START: &str = "2027-01-05T04:30:00Z";

/// The load that SUNAT observed.
#[derive(Debug)]
pub struct RecoveryMetrics {
    pub sale_count: usize,
    pub filed_count: usize,
    pub duplicate_error_count: i64,
    /// The maximum number of issuers that called within one second after the outage.
    pub max_issuers_per_second: usize,
    /// The time from the end of the outage to the last issuer's first call.
    pub max_reconnect_delay_ms: i64,
}

struct SharedAuthority {
    authority: Authorities,
    outage_end_ms: i64,
    /// The timestamp and the issuer index of each call.
    calls: Mutex<Vec<(i64, usize)>>,
}

struct OutageTransport(Arc<SharedAuthority>, Arc<Simulation>, usize);

impl Transport for OutageTransport {
    fn send_request(&self, request: &Request) -> Result<Reply, NoReply> {
        let (Self(shared, simulation, issuer_index), now) = (self, self.1.now());
        shared.calls.lock().unwrap().push((now.as_millisecond(), *issuer_index));
        // Some requests are processed although they get an error page.
        let error_page =
            FaultKind::HtmlPage { status: 503, processed: simulation.choose(&[true, false, false, false]) };
        let fault = (now.as_millisecond() < shared.outage_end_ms).then_some(&error_page);
        let path = request.url.trim_start_matches("http://127.0.0.1");
        let response =
            shared.authority.handle_with(now, path, Some(get_action(request)), request.body, fault);
        simulation.advance_clock_ms(100);
        Ok(Reply { status: response.status as u16, body: response.body.into_bytes(), date: None })
    }
}

/// Every issuer starts when the outage begins, and continues until five minutes after it ends.
pub fn run(issuer_count: usize, outage_minutes: i64) -> RecoveryMetrics {
    let start_ms = START.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let authority = Authorities::new(SandboxOptions::default()).unwrap();
    let shared = Arc::new(SharedAuthority {
        authority,
        outage_end_ms: start_ms + outage_minutes * MINUTE_MS,
        calls: Mutex::default(),
    });
    // The issuers share only the authority, so they can be simulated sequentially.
    let sale_count =
        (0..issuer_count).map(|issuer_index| simulate_issuer(&shared, issuer_index, start_ms)).sum();

    let (mut issuers_by_second, mut reconnect_delays_ms) =
        (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
    for (at_ms, issuer_index) in
        shared.calls.lock().unwrap().iter().filter(|(at_ms, _)| *at_ms >= shared.outage_end_ms)
    {
        issuers_by_second.entry(at_ms / 1_000).or_default().insert(*issuer_index);
        reconnect_delays_ms.entry(*issuer_index).or_insert(at_ms - shared.outage_end_ms);
    }
    RecoveryMetrics {
        sale_count,
        filed_count: shared.authority.filings().len(),
        duplicate_error_count: [1033, 2223, 2282].map(|code| shared.authority.error_count(code)).iter().sum(),
        max_issuers_per_second: issuers_by_second.values().map(BTreeSet::len).max().unwrap_or_default(),
        max_reconnect_delay_ms: reconnect_delays_ms.into_values().max().unwrap_or_default(),
    }
}

fn simulate_issuer(shared: &Arc<SharedAuthority>, issuer_index: usize, start_ms: i64) -> usize {
    let simulation = Simulation::new(issuer_index as u64, START.parse().unwrap());
    let transport = Arc::new(OutageTransport(shared.clone(), simulation.clone(), issuer_index));
    let client =
        simulation.start_replica_with_transport(0, Options::default(), Some(transport)).unwrap().client;
    let sunat = client.sunat(build_issuer("http://127.0.0.1", true)).unwrap();
    let (mut next_sale_ms, mut count) = (start_ms, 0);
    while next_sale_ms < shared.outage_end_ms + 5 * MINUTE_MS {
        let now_ms = simulation.now().as_millisecond();
        if now_ms >= next_sale_ms {
            let (letter, invoice) = if count % 2 == 0 {
                ('F', build_factura(100 + count))
            } else {
                ('B', build_boleta(100 + count))
            };
            let calls = shared.calls.lock().unwrap().len();
            let document = sunat.issue(
                &count.to_string(),
                SunatInvoice { series: format!("{letter}{issuer_index:03}"), ..invoice },
            );
            assert!(document.unwrap().deliverable);
            assert_eq!(
                (simulation.now().as_millisecond(), shared.calls.lock().unwrap().len()),
                (now_ms, calls),
                "issue blocked or used the network"
            );
            (next_sale_ms, count) =
                (next_sale_ms + simulation.lock_state().random.i64(MINUTE_MS..9 * MINUTE_MS), count + 1);
        }
        let delay_ms = client.run_due(None).unwrap().next_due_in_ms.unwrap_or(i64::MAX);
        simulation.advance_clock_ms(delay_ms.min(next_sale_ms - simulation.now().as_millisecond()).max(0));
    }
    simulation.run_worker(&client);
    simulation.advance_clock_ms(24 * 60 * MINUTE_MS);
    simulation.run_worker(&client);
    let documents = list_all_documents(&sunat.journal());
    assert!(documents.iter().all(|document| document.state == State::Authorized), "{documents:#?}");
    documents.len()
}
