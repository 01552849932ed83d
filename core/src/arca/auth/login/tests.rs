use super::*;
use crate::test_support::reference_data::ReferenceData;

fn parse_login_reply(body: String, now: &str) -> LoginResult {
    read_reply(&TextReply { status: 200, body, date: None }, Environment::Homologation, now.parse().unwrap())
}

#[test]
fn read_reply_with_recorded_ticket_returns_credentials() {
    let Some(recorded) = ReferenceData::open("arca/data/wsaa") else { return };
    assert_eq!(recorded.list_replies("login-"), ["login-ok-other-namespace.xml", "login-ok.xml"]);

    let (ticket, _) = parse_login_reply(recorded.read_text("login-ok.xml"), "2026-08-18T16:07:42Z").unwrap();
    assert_eq!(
        (ticket.token.as_str(), ticket.sign.as_str()),
        ("U1lOVEhFVElDLVRPS0VO", "U1lOVEhFVElDLVNJR04=")
    );
    assert_eq!(ticket.expires_at().to_string(), "2026-08-19T04:07:41.976Z");
    assert!(!format!("{ticket:?}").contains("U1lO"));

    // With a clock that is years off, the ticket is still valid for twelve hours.
    let (ticket, _) =
        parse_login_reply(recorded.read_text("login-ok-other-namespace.xml"), "2030-01-01T00:00:00Z")
            .unwrap();
    assert_eq!(ticket.token, "U1lOVEhFVElDLVRPS0VO");
    assert_eq!(ticket.expires_at().to_string(), "2030-01-01T12:00:00Z");
}

#[test]
fn read_reply_with_recorded_fault_reports_no_ticket() {
    let Some(recorded) = ReferenceData::open("arca/data/wsaa") else { return };
    assert_eq!(recorded.list_replies("fault-").len(), 7);
    for name in recorded.list_replies("fault-") {
        let code = name.trim_start_matches("fault-").trim_end_matches(".xml").trim_end_matches(".rebuilt");
        let (failure, request_error) =
            parse_login_reply(recorded.read_text(&name), "2026-08-18T16:07:42Z").unwrap_err();
        let expected =
            if code == "coe.alreadyAuthenticated" { LoginFailure::HeldOff } else { LoginFailure::Refused };
        assert_eq!((failure, request_error.findings[0].code.as_str()), (expected, code));
    }
}

#[test]
fn read_reply_with_unknown_body_reports_lost_login_without_body() {
    let Some(recorded) = ReferenceData::open("arca/data") else { return };
    let ticket = recorded.read_text("wsaa/login-ok.xml");
    let internal = recorded.read_text("wsaa/fault-cms.bad.xml").replace("cms.bad", "wsaa.internalError");
    let pages = [
        "html-http503.synthetic.html",
        "balancer-line-http200.rebuilt.txt",
        "empty-body-http400.rebuilt.txt",
    ];
    let pages = pages.map(|name| recorded.read_text(&format!("transport/{name}")));
    for body in pages.into_iter().chain([internal, ticket[..ticket.len() - 40].to_owned()]) {
        let (failure, request_error) = parse_login_reply(body, "2026-08-18T16:07:42Z").unwrap_err();
        assert_eq!((failure, request_error.reply), (LoginFailure::Lost, None));
    }
}

#[test]
fn build_access_request_with_fixed_time_matches_recorded_structure() {
    let written = build_access_request("wsfe", "2026-08-18T16:07:41.976Z".parse().unwrap(), u32::MAX);
    let times = "<generationTime>2026-08-18T12:57:41-03:00</generationTime>\
                 <expirationTime>2026-08-18T13:17:41-03:00</expirationTime>";
    assert!(written.contains(times), "{written}");

    let Some(recorded) = ReferenceData::open("arca/data/wsaa") else { return };
    let shape = |text: &str| {
        let document = xml::parse(text).unwrap();
        let elements = document.descendants().filter(|node| node.is_element());
        elements
            .map(|node| format!("{:?} {:?}", node.tag_name(), node.attribute("version")))
            .collect::<Vec<_>>()
    };
    assert_eq!(shape(&written), shape(&recorded.read_text("tra-accepted.xml")));
}
