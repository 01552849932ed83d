//! A transport on which chosen operations fail or hang, and whose process may exit during a request.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use talonario::testing::{NoReply, Reply, Request, Transport};
use talonario_sandbox::FaultKind;

use crate::simulation::sales::to_argentine_date;
use crate::simulation::transport::{find_element_texts, get_action};
use crate::simulation::{Replica, Simulation};

const SUBMISSIONS: [&str; 5] = [
    "FECAESolicitar",
    "FECAEARegInformativo",
    "FEXAuthorize",
    "autorizarComprobante",
    "informarComprobanteCAEA",
];
const CALLER_WAIT_MS: i64 = 15_000;
const REQUEST_TIMEOUT_MS: i64 = 30_000;
/// ARCA rejects every voucher whose total is at least this.
pub const REJECTED_AMOUNT: i64 = 5_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OperationClass {
    Login,
    Query,
    Submission,
}

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Unreachable,
    ErrorPage,
    InternalError,
    /// No reply until the request times out.
    Hang,
    /// The reply comes after the caller's wait, and before the request times out.
    Slow,
}

#[derive(Clone, Debug)]
pub struct Outage {
    pub operations: Vec<OperationClass>,
    pub failure: Failure,
    /// The probability that a process exits normally during a request that outlasts its wait.
    pub exit_rate: f64,
}

pub struct OutageTransport {
    pub simulation: Arc<Simulation>,
    pub outage: Arc<Mutex<Option<Outage>>>,
    pub replica: OnceLock<Weak<Replica>>,
}

impl Transport for OutageTransport {
    fn send_request(&self, request: &Request) -> Result<Reply, NoReply> {
        let (simulation, replica) = (&self.simulation, self.replica.get().and_then(Weak::upgrade).unwrap());
        if replica.process.has_crashed() {
            return Err(NoReply::NotSent("simulated exit".to_owned()));
        }
        simulation.advance_clock_ms(100);
        let operation = classify_operation(request);
        let outage =
            self.outage.lock().unwrap().clone().filter(|outage| outage.operations.contains(&operation));
        let Some(Outage { failure, exit_rate, .. }) = outage else { return Ok(self.deliver(request, None)) };
        simulation.count_event(&format!("{failure:?} on {operation:?}"));
        let processed = simulation.choose(&[true, false, false, false]);
        let is_answered = match failure {
            Failure::Unreachable => return Err(NoReply::NotSent("refused".to_owned())),
            Failure::InternalError if operation != OperationClass::Login => {
                return Ok(self.deliver(request, Some(FaultKind::ErrorCode { code: 501, processed })));
            }
            Failure::ErrorPage | Failure::InternalError => {
                return Ok(self.deliver(request, Some(FaultKind::HtmlPage { status: 503, processed })));
            }
            Failure::Hang => false,
            Failure::Slow => true,
        };
        simulation.advance_clock_ms(CALLER_WAIT_MS);
        if simulation.draw_event("exit during a request", |_| exit_rate) {
            replica.client.close();
            replica.process.crashed.store(true, Ordering::Relaxed);
        }
        simulation.advance_clock_ms(if is_answered { 5_000 } else { REQUEST_TIMEOUT_MS - CALLER_WAIT_MS });
        let reply = (is_answered || processed).then(|| self.deliver(request, None));
        reply.filter(|_| is_answered).ok_or_else(|| NoReply::Unanswered("timed out".to_owned()))
    }
}

impl OutageTransport {
    fn deliver(&self, request: &Request, fault: Option<FaultKind>) -> Reply {
        let (authority, now) = (&self.simulation.authority, self.simulation.now());
        let rejected_index = find_element_texts(request.body, &["ImpTotal", "Imp_total", "importeTotal"])
            .position(|total| total.parse::<f64>().unwrap() >= REJECTED_AMOUNT as f64);
        let fault =
            fault.or(rejected_index.map(|index| FaultKind::Refuse { index: index as _, code: 10015 }));
        let path = request.url.trim_start_matches("http://127.0.0.1");
        let response =
            authority.handle_with(now, path, Some(get_action(request)), request.body, fault.as_ref());
        let today = to_argentine_date(now).to_string();
        if let Some(voucher) = authority.vouchers().pop().filter(|voucher| voucher.date > today) {
            self.simulation.lock_state().violations.push(format!("{voucher:?} is dated after {today}"));
        }
        Reply { status: response.status as u16, body: response.body.into_bytes(), date: Some(now) }
    }
}

fn classify_operation(request: &Request) -> OperationClass {
    if request.url.ends_with("LoginCms") {
        OperationClass::Login
    } else if SUBMISSIONS.iter().any(|name| get_action(request).contains(name)) {
        OperationClass::Submission
    } else {
        OperationClass::Query
    }
}
