//! The sandbox over HTTP: connections, scripted faults and the control endpoint.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use talonario_sandbox::{Fault, FaultKind, Sandbox, SandboxOptions};
use ureq::Agent;

use crate::client::*;

struct HttpFixture {
    sandbox: Sandbox,
    ticket: Ticket,
    agent: Agent,
}

impl HttpFixture {
    fn start() -> Self {
        let sandbox =
            Sandbox::start(SandboxOptions { keep_requests: true, ..SandboxOptions::default() }).unwrap();
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        Self { ticket: Ticket::acquire(&sandbox, sandbox.now(), "wsfe"), sandbox, agent }
    }

    fn post(&self, path: &str, action: &str, body: &str) -> Option<(u16, String)> {
        let mut response =
            self.agent.post(self.sandbox.url() + path).header("SOAPAction", action).send(body).ok()?;
        Some((response.status().as_u16(), response.body_mut().read_to_string().ok()?))
    }

    fn authorize_sale(&self, number: i64) -> Option<(u16, String)> {
        let request = self.ticket.build_request(AUTHORIZE, &build_batch(6, &[build_sale(number, "")]));
        self.post(WSFE, &format!("{NAMESPACE}{AUTHORIZE}"), &request)
    }

    fn is_approved(&self, number: i64) -> bool {
        self.authorize_sale(number).is_some_and(|(_, body)| body.contains("<Resultado>A<"))
    }

    fn get_next_number(&self) -> i64 {
        self.sandbox.vouchers().len() as i64 + 1
    }

    /// Sends `request` on a new connection and returns everything received until it closes.
    fn send_raw_request(&self, request: &str) -> String {
        let mut stream = TcpStream::connect(self.sandbox.url().replace("http://", "")).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut replies = String::new();
        stream.read_to_string(&mut replies).unwrap();
        replies
    }
}

#[test]
fn scripted_fault_affects_only_one_call() {
    let fixture = HttpFixture::start();
    for (kind, status, processed) in [
        (FaultKind::DropRequest, None, false),
        (FaultKind::DropReply, None, true),
        (FaultKind::CutReply, None, true),
        (FaultKind::HtmlPage { status: 503, processed: false }, Some(503), false),
        (FaultKind::HtmlPage { status: 200, processed: true }, Some(200), true),
        (FaultKind::EmptyBody { processed: true }, Some(200), true),
        (FaultKind::ErrorCode { code: 501, processed: false }, Some(200), false),
    ] {
        let number = fixture.get_next_number();
        fixture.sandbox.script(Fault::once(AUTHORIZE, kind.clone())).unwrap();
        let reply = fixture.authorize_sale(number);
        assert_eq!(reply.as_ref().map(|reply| reply.0), status, "{kind:?}");
        assert!(reply.is_none_or(|(_, body)| !body.contains("<CAE>")), "{kind:?}");
        assert_eq!(fixture.is_approved(number), !processed, "{kind:?}");
    }
    assert_eq!((fixture.sandbox.calls(AUTHORIZE), fixture.sandbox.requests().len()), (14, 15));
}

#[test]
fn fault_with_skip_and_times_counts_only_matching_calls() {
    let fixture = HttpFixture::start();
    let login_fault = FaultKind::WsaaFault { code: "wsaa.unavailable".into() };
    assert!(fixture.sandbox.script(Fault::once(AUTHORIZE, login_fault.clone())).is_err());
    fixture.sandbox.script(Fault { operation: None, kind: login_fault, times: 1, skip: 0 }).unwrap();
    fixture
        .sandbox
        .script(Fault { times: 2, skip: 1, ..Fault::once(AUTHORIZE, FaultKind::DropRequest) })
        .unwrap();
    assert_eq!([1, 2, 2, 2].map(|number| fixture.is_approved(number)), [true, false, false, true]);
    assert_eq!(get_text(&fixture.post(WSAA, "", "").unwrap().1, "faultcode"), "ns1:wsaa.unavailable");
}

#[test]
fn land_late_requests_processes_held_request_once() {
    let fixture = HttpFixture::start();
    fixture.sandbox.script(Fault::once(AUTHORIZE, FaultKind::ProcessLate)).unwrap();
    assert_eq!((fixture.authorize_sale(1), fixture.get_next_number()), (None, 1));
    assert_eq!((fixture.sandbox.land_late_requests(), fixture.get_next_number()), (1, 2));
    assert_eq!(fixture.sandbox.land_late_requests(), 0);
}

#[test]
fn failure_rate_fails_its_fraction_some_after_processing() {
    let fixture = HttpFixture::start();
    fixture.sandbox.set_failure_rate(0.5, 7).unwrap();
    let approved = (0..200).filter(|_| fixture.is_approved(fixture.get_next_number())).count();
    let unreported = fixture.sandbox.vouchers().len() - approved;
    assert!((80..120).contains(&approved) && (35..65).contains(&unreported), "{approved} {unreported}");
    fixture.sandbox.clear_faults();
    assert!((0..20).all(|_| fixture.is_approved(fixture.get_next_number())));
}

#[test]
fn concurrent_requests_overlap_latency_and_authorize_once() {
    let fixture = HttpFixture::start();
    fixture.sandbox.set_latency_ms(300);
    let start = Instant::now();
    thread::scope(|scope| (0..16).for_each(|_| _ = scope.spawn(|| fixture.authorize_sale(1))));
    assert!((300..2400).contains(&start.elapsed().as_millis()));
    assert_eq!((fixture.sandbox.vouchers().len(), fixture.sandbox.error_count(10016)), (1, 15));
}

#[test]
fn stop_interrupts_delay_and_closes_idle_connections() {
    let fixture = HttpFixture::start();
    let mut idle = TcpStream::connect(fixture.sandbox.url().replace("http://", "")).unwrap();
    fixture.sandbox.script(Fault::once(AUTHORIZE, FaultKind::DelayReply { ms: 60_000 })).unwrap();
    let start = Instant::now();
    thread::scope(|scope| {
        let caller = scope.spawn(|| fixture.authorize_sale(1));
        while fixture.get_next_number() == 1 && !caller.is_finished() {
            thread::sleep(Duration::from_millis(5));
        }
        fixture.sandbox.stop();
        assert_eq!(caller.join().unwrap(), None);
    });
    assert!(start.elapsed() < Duration::from_secs(5));
    assert_eq!((idle.read(&mut [0]).unwrap(), fixture.get_next_number()), (0, 2));
}

#[test]
fn keep_alive_connection_returns_sandbox_clock_in_date_header() {
    let fixture = HttpFixture::start();
    fixture
        .sandbox
        .set_clock_offset_ms(fixture.sandbox.now().duration_until(get_test_time()).as_millis() as i64 + 1000);
    let body = build_envelope(&format!(r#"<FEDummy xmlns="{NAMESPACE}"/>"#));
    let (head, length) = (format!("POST {WSFE} HTTP/1.1\r\nSOAPAction: {NAMESPACE}FEDummy\r\n"), body.len());
    let replies = fixture.send_raw_request(&format!(
        "{head}Transfer-Encoding: chunked\r\n\r\n{length:x}\r\n{body}\r\n0\r\n\r\n\
         {head}Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    ));
    assert_eq!(replies.matches("<AppServer>OK").count(), 2);
    assert_eq!(replies.matches("Date: Fri, 29 Jan 2027 01:30:").count(), 2);
}

#[test]
fn invalid_http_request_returns_error_status() {
    let fixture = HttpFixture::start();
    for (request, status) in [
        ("POST / HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n", "413"),
        ("POST /other HTTP/1.0\r\n\r\n", "404"),
        ("GET /wsfev1/service.asmx?WSDL HTTP/1.1\r\n\r\n", "405"),
        ("POST /sandbox/control HTTP/1.1\r\nOrigin: null\r\n\r\n", "403"),
        ("not HTTP\r\n\r\n", "400"),
    ] {
        assert_eq!(fixture.send_raw_request(request).split(' ').nth(1), Some(status), "{request}");
    }
}

#[test]
fn control_endpoint_scripts_faults_and_returns_state() {
    let fixture = HttpFixture::start();
    let control = |command: Value| {
        let (status, body) = fixture.post("/sandbox/control", "", &command.to_string()).unwrap();
        (status, serde_json::from_str::<Value>(&body).unwrap())
    };
    control(json!({"command": "set_down", "down": true}));
    assert_eq!(fixture.authorize_sale(1).unwrap().0, 503);
    assert_eq!(control(json!({"command": "clear_faults"})), (200, json!({"ok": null})));
    control(json!({"command": "script", "kind": {"error_code": {"code": 502, "processed": true}}}));
    assert_eq!(list_codes(&fixture.authorize_sale(1).unwrap().1), [502]);
    assert_eq!(control(json!({"command": "vouchers"})).1["ok"][0]["total"], "121.00");
    assert_eq!(fixture.sandbox.control(r#"{"command": "error_count", "code": 502}"#), r#"{"ok":1}"#);

    let (status, reply) = control(json!({"command": "script", "kind": "drop_reply", "time": 2}));
    assert!(status == 400 && reply["error"].as_str().unwrap().contains("unknown field `time`"));
}
