//! A transport that loses, delays and corrupts messages, and pauses their senders.

use std::sync::Arc;

use talonario::testing::{NoReply, Reply, Request, Transport};
use talonario_sandbox::FaultKind;

use super::environment::{SimulatedProcess, Simulation};
use crate::fixtures::{AUTHORIZE, LAST_NUMBER, LOGIN, QUERY_VOUCHER};
use crate::journal_sql;
use crate::production_proxy::remove_sandbox_name;
use crate::sunat_fixtures::{CHECK_VALIDITY, GET_CDR, GET_STATUS, SEND_BILL, SEND_SUMMARY};

/// Maps the operations of the other services to their WSFEv1 equivalents.
const EQUIVALENT_OPERATIONS: [(&str, &str); 8] = [
    ("FECAEARegInformativo", AUTHORIZE),
    ("FEXAuthorize", AUTHORIZE),
    ("FEXGetLast_CMP", LAST_NUMBER),
    ("FEXGetCMP", QUERY_VOUCHER),
    ("autorizarComprobante", AUTHORIZE),
    ("informarComprobanteCAEA", AUTHORIZE),
    ("consultarUltimoComprobanteAutorizado", LAST_NUMBER),
    ("consultarComprobante", QUERY_VOUCHER),
];
const CAE_ELEMENTS: [&str; 2] = ["CAE", "Cae"];

/// The simulated outcome of one network call.
#[derive(Clone, Debug)]
pub enum CallOutcome {
    Answered,
    Unreachable,
    RequestLost,
    ReplyLost,
    /// The call times out, and `Simulation::deliver_delayed_request` delivers the request later.
    Delayed,
    Faulty(FaultKind),
    /// The sender pauses, and `on_pause` runs, before the request is sent or before the response is read.
    PausedBefore,
    PausedAfter,
}

/// One step of a script.
#[derive(Clone, Debug)]
pub enum ScriptStep {
    /// The next call of this operation has this outcome.
    Call(&'static str, CallOutcome),
    /// Delivers the oldest delayed request.
    DeliverDelayed,
}

pub struct Message {
    path: String,
    action: String,
    body: String,
}

pub struct FaultyTransport(pub Arc<SimulatedProcess>);

impl Transport for FaultyTransport {
    fn send_request(&self, request: &Request) -> Result<Reply, NoReply> {
        let simulation = &self.0.simulation;
        if self.0.maybe_crash() {
            return Err(NoReply::NotSent("simulated crash".to_owned()));
        }
        let message = Message {
            path: request.url.trim_start_matches("http://127.0.0.1").to_owned(),
            action: get_action(request).to_owned(),
            body: request.body.to_owned(),
        };
        let is_named = |name: &&str| message.action.contains(name) || message.path.ends_with(name);
        let operation = [
            AUTHORIZE,
            LAST_NUMBER,
            QUERY_VOUCHER,
            SEND_BILL,
            SEND_SUMMARY,
            GET_CDR,
            GET_STATUS,
            CHECK_VALIDITY,
        ]
        .into_iter()
        .find(is_named);
        let equivalent = EQUIVALENT_OPERATIONS
            .into_iter()
            .find(|(name, _)| is_named(name))
            .map(|(_, operation)| operation);
        let operation = operation.or(equivalent).unwrap_or(LOGIN);
        simulation.check_committed_before_send(operation, &message);
        let reply = simulation.transmit(simulation.choose_outcome(operation, &message), message);
        simulation.run_scripted_deliveries();
        if let Ok(reply) = &reply
            && let Ok(body) = str::from_utf8(&reply.body)
            && body.ends_with("Envelope>")
            && operation == AUTHORIZE
            && !body.contains("<Reproceso>S")
        {
            self.0
                .received_codes
                .lock()
                .unwrap()
                .extend(find_element_texts(body, &CAE_ELEMENTS).map(str::to_owned));
        }
        reply
    }
}

/// The header value by which the sandbox routes or authenticates `request`.
pub(super) fn get_action<'a>(request: &Request<'a>) -> &'a str {
    let header = request.headers.iter().find(|(name, _)| ["SOAPAction", "Authorization"].contains(name));
    header.map_or("", |(_, value)| value)
}

impl Simulation {
    /// Delivers the delayed request at `index` to the authority.
    pub fn deliver_delayed_request(&self, index: usize) {
        let message = self.lock_state().delayed_requests.remove(index);
        let reply = self.deliver(&message, None);
        if find_element_texts(&String::from_utf8_lossy(&reply.body), &CAE_ELEMENTS).next().is_some() {
            self.count_event("delayed request authorized");
        }
    }

    pub(super) fn deliver_random_delayed_request(&self) {
        self.deliver_delayed_request(self.choose(&Vec::from_iter(0..self.count_delayed_requests())));
    }

    pub fn count_delayed_requests(&self) -> usize {
        self.lock_state().delayed_requests.len()
    }

    fn transmit(&self, outcome: CallOutcome, message: Message) -> Result<Reply, NoReply> {
        self.advance_clock_ms(100);
        match outcome {
            CallOutcome::Answered => return Ok(self.deliver(&message, None)),
            CallOutcome::Faulty(fault) => return Ok(self.deliver(&message, Some(&fault))),
            CallOutcome::Unreachable => return Err(NoReply::NotSent("refused".to_owned())),
            CallOutcome::PausedBefore => {
                self.pause();
                return Ok(self.deliver(&message, None));
            }
            CallOutcome::PausedAfter => {
                let reply = self.deliver(&message, None);
                self.pause();
                return Ok(reply);
            }
            CallOutcome::RequestLost => {}
            CallOutcome::ReplyLost => _ = self.deliver(&message, None),
            CallOutcome::Delayed => self.lock_state().delayed_requests.push(message),
        }
        Err(NoReply::Unanswered("timed out".to_owned()))
    }

    fn deliver(&self, Message { path, action, body }: &Message, fault: Option<&FaultKind>) -> Reply {
        let response = self.authority.handle_with(self.now(), path, Some(action), body, fault);
        let mut body = response.body.into_bytes();
        if self.lock_state().is_production {
            remove_sandbox_name(&mut body);
        }
        Reply { status: response.status as u16, body, date: Some(self.now()) }
    }

    fn pause(&self) {
        let on_pause = self.lock_state().on_pause.clone();
        on_pause.inspect(|on_pause| on_pause());
    }

    fn run_scripted_deliveries(&self) {
        while self
            .lock_state()
            .script
            .pop_front_if(|step| matches!(step, ScriptStep::DeliverDelayed))
            .is_some()
        {
            self.deliver_delayed_request(0);
        }
    }

    fn choose_outcome(&self, operation: &str, message: &Message) -> CallOutcome {
        let is_next =
            |step: &mut ScriptStep| matches!(step, ScriptStep::Call(scripted, _) if *scripted == operation);
        if let Some(ScriptStep::Call(_, outcome)) = self.lock_state().script.pop_front_if(is_next) {
            return outcome;
        }
        if let Some(outcome) = self.lock_state().outage.clone() {
            return outcome;
        }
        if self.count_delayed_requests() > 0
            && self.draw_event("delivery during an attempt", |fault_rates| fault_rates.delayed_requests / 3.0)
        {
            self.deliver_random_delayed_request();
        }
        let hidden = self.lock_state().hidden_number.map(|number| number.to_string());
        let is_hidden = find_element_texts(&message.body, &["CbteNro", "Cbte_nro", "numeroComprobante"])
            .any(|number| Some(number) == hidden.as_deref());
        let processed = self.choose(&[true, false]);
        // Failed submissions matter most, so other calls fail less often.
        let weight = if [AUTHORIZE, SEND_BILL, SEND_SUMMARY].contains(&operation) { 1.0 } else { 0.25 };
        match operation {
            QUERY_VOUCHER if is_hidden => CallOutcome::Faulty(FaultKind::Lag { behind: 1 }),
            AUTHORIZE | SEND_BILL | SEND_SUMMARY
                if self.draw_event("delayed request", |fault_rates| fault_rates.delayed_requests) =>
            {
                CallOutcome::Delayed
            }
            // A lower limit makes batches full, which triggers pipelining.
            AUTHORIZE
                if message.body.matches("<CbteDesde>").count() > 2
                    && self.draw_event("reduced batch limit", |fault_rates| fault_rates.delayed_requests) =>
            {
                CallOutcome::Faulty(FaultKind::ErrorCode { code: 10003, processed: false })
            }
            AUTHORIZE if self.draw_event("rejection", |fault_rates| fault_rates.rejections) => {
                CallOutcome::Faulty(FaultKind::Refuse { index: self.choose(&[0, 0, 0, 1, 2]), code: 10015 })
            }
            SEND_BILL | SEND_SUMMARY
                if self.draw_event("rejection", |fault_rates| fault_rates.rejections) =>
            {
                CallOutcome::Faulty(FaultKind::Refuse { index: 0, code: 2010 })
            }
            GET_STATUS
                if self.draw_event("unknown ticket", |fault_rates| fault_rates.lagging_queries / 2.0) =>
            {
                CallOutcome::Faulty(FaultKind::ErrorCode { code: 127, processed: false })
            }
            LAST_NUMBER | QUERY_VOUCHER | GET_CDR | GET_STATUS | CHECK_VALIDITY
                if self.draw_event("lagging query", |fault_rates| fault_rates.lagging_queries) =>
            {
                CallOutcome::Faulty(FaultKind::Lag { behind: self.choose(&[1, 2, 5]) })
            }
            _ if self.draw_event("lost message", |fault_rates| fault_rates.lost_messages * weight) => self
                .choose(&[
                    CallOutcome::Unreachable,
                    CallOutcome::RequestLost,
                    CallOutcome::RequestLost,
                    CallOutcome::ReplyLost,
                ]),
            _ if self
                .draw_event("corrupt response", |fault_rates| fault_rates.corrupt_responses * weight) =>
            {
                CallOutcome::Faulty(self.choose(&[
                    FaultKind::CutReply,
                    FaultKind::EmptyBody { processed },
                    FaultKind::HtmlPage { status: 200, processed },
                    FaultKind::HtmlPage { status: 503, processed },
                    FaultKind::ErrorCode { code: 501, processed },
                    FaultKind::ErrorCode { code: 502, processed },
                ]))
            }
            _ if self.draw_event("paused process", |fault_rates| fault_rates.pauses) => {
                self.choose(&[CallOutcome::PausedBefore, CallOutcome::PausedAfter])
            }
            _ => CallOutcome::Answered,
        }
    }

    /// Records a violation if a transaction is open, or if `message` holds a voucher that was not committed.
    fn check_committed_before_send(&self, operation: &str, message: &Message) {
        let database = self.database.lock().unwrap();
        let mut state = self.lock_state();
        if !database.is_autocommit() {
            state.violations.push("a transaction is open during a network call".to_owned());
        }
        if operation != AUTHORIZE {
            return;
        }
        let numbers = find_element_texts(&message.body, &["CbteDesde", "Cbte_nro", "numeroComprobante"])
            .map(|number| number.parse().unwrap());
        let vouchers: Vec<(i64, String)> = numbers
            .zip(
                find_element_texts(&message.body, &["ImpTotal", "Imp_total", "importeTotal"])
                    .map(str::to_owned),
            )
            .collect();
        // After a pause, a pipelined request can be sent when other replicas have already changed its
        // documents.
        let is_committed = if state.event_counts.contains_key("paused process") {
            journal_sql::was_ever_submitting
        } else {
            journal_sql::is_submitting
        };
        if !vouchers.iter().all(|(number, total)| is_committed(&database, *number, total)) {
            state.violations.push(format!("{vouchers:?} was sent before it was committed"));
        }
        state.authorization_requests.push(vouchers);
    }
}

/// The non-empty text of each element whose name is in `names`.
pub(super) fn find_element_texts<'a>(xml: &'a str, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let elements = xml.split('<').filter_map(|tag| tag.split_once('>'));
    elements.filter(|(name, text)| names.contains(name) && !text.is_empty()).map(|(_, text)| text)
}
