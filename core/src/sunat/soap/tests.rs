//! Tests the parsers against every recorded and rebuilt response.

use base64::prelude::*;

use super::response::{parse_bill, parse_envelope, parse_stored_cdr, parse_summary, parse_ticket_status};
use super::{Cdr, ErrorClass, SunatError, TicketStatus, build_zip};
use crate::test_support::reference_data::ReferenceData;

fn describe_error(error: SunatError) -> String {
    format!("{} {:?}", error.finding().code, error.class)
}

#[test]
fn parse_cdr_with_reference_files_returns_their_fields() {
    let Some(directory) = ReferenceData::open("sunat/data/cdr") else { return };
    let expected = [
        ("beta-accepted-invoice.zip", "F001-1", 0, Some("12121212121"), ""),
        ("beta-accepted-no-version-elements.xml", "F001-587", 0, Some("10000000006"), ""),
        ("beta-accepted-voided.zip", "RA-20200328-1", 0, Some(""), ""),
        ("beta-observed-invoice.xml", "", 0, None, "4252 4255 3030 4255 4252 4252 4252"),
        ("edited-code-0109-dummy-file-last.zip", "F001-2", 109, None, ""),
        ("edited-gre-observed.xml", "T001-1", 0, Some("20000000002"), "4398"),
        ("edited-observed-latin1.xml", "F001-00000001", 0, Some("20587896411"), "4031 4001"),
        ("edited-voided-no-dummy.zip", "RA-20171001-1", 0, Some("20587896411"), ""),
        ("ose-efact-accepted.xml", "F001-1", 0, Some("20000000001"), ""),
        ("production-accepted-invoice.xml", "F005-12848", 0, Some("20444654008"), ""),
        ("rebuilt-rejected-2047.xml", "FT01-982", 2047, Some("20196582743"), ""),
    ];
    assert_eq!(directory.list_replies(""), expected.map(|(name, ..)| name));
    for (name, id, code, buyer_id, observations) in expected {
        let bytes = directory.read_bytes(name);
        let result = if name.ends_with(".zip") {
            Cdr::from_base64(&BASE64_STANDARD.encode(bytes))
        } else {
            Cdr::from_xml(bytes)
        };
        let cdr = result.unwrap_or_else(|cause| panic!("{name}: {cause}"));
        assert_eq!((cdr.code, cdr.is_accepted()), (code, code == 0), "{name}");
        assert!(
            (id.is_empty() || cdr.refers_to(id)) && !cdr.refers_to("F001-99"),
            "{name}: {}",
            cdr.reference
        );
        assert!(buyer_id.is_none() || cdr.buyer_id.as_deref() == buyer_id, "{name}: {:?}", cdr.buyer_id);
        let codes: Vec<_> = cdr.observations.iter().take(7).map(|finding| finding.code.as_str()).collect();
        assert_eq!(codes.join(" "), observations, "{name}");
        assert_eq!(cdr.digest.is_some(), name.starts_with("ose"), "{name}");
    }
}

#[test]
fn parse_envelope_with_reference_responses_returns_result_or_error_class() {
    let Some(directory) = ReferenceData::open("sunat/data/soap") else { return };
    let expected = [
        ("rebuilt/consult-getStatus-0011.xml", "no CDR"),
        ("rebuilt/fault-0109-catalogue-text.xml", "0109 NotReceived"),
        ("rebuilt/fault-0130-catalogue-text.xml", "0130 OutcomeUnknown"),
        ("rebuilt/fault-0140-catalogue-text.xml", "0140 Processing"),
        ("rebuilt/fault-0402-summary-in-process.xml", "0402 Processing"),
        ("rebuilt/fault-1032-catalogue-text.xml", "1032 NumberConsumed"),
        ("rebuilt/fault-1033.xml", "1033 DuplicateNumber"),
        ("rebuilt/fault-2223.xml", "2223 DuplicateSummary"),
        ("rebuilt/fault-2335.xml", "2335 Rejected"),
        ("rebuilt/fault-3306.xml", "3306 Rejected"),
        ("rebuilt/fault-no-code-client.xml", "no_answer OutcomeUnknown"),
        ("rebuilt/fault-no-code-server.xml", "no_answer OutcomeUnknown"),
        ("rebuilt/fault-ose-code-in-faultstring.xml", "2108 Rejected"),
        ("rebuilt/fault-server-200-unpadded.xml", "0200 OutcomeUnknown"),
        ("rebuilt/gateway-nginx-401.html", "no_answer OutcomeUnknown"),
        ("rebuilt/gateway-nginx-error.html", "no_answer OutcomeUnknown"),
        ("rebuilt/getStatus-0098.xml", "Running"),
        ("rebuilt/getStatus-99.xml", "2282 Rejected"),
        ("rebuilt/getStatusCdr-0004.xml", "CDR 0"),
        ("rebuilt/getStatusCdr-0127.xml", "no CDR"),
        ("rebuilt/sendBill-rejected-cdr.xml", "2047 Rejected"),
        ("recorded/fault-0111.xml", "0111 Credentials"),
        ("recorded/fault-2800.xml", "2800 Rejected"),
        ("recorded/getStatus-0.xml", "CDR 0"),
        ("recorded/getStatus-0004-no-content.xml", "no CDR"),
        ("recorded/getStatus-0127-plain-text-content.xml", "Unknown"),
        ("recorded/sendBill-accepted.xml", "CDR 0"),
        ("recorded/sendSummary-ticket.xml", "1703154974517"),
    ];
    let list_names = |kind: &'static str| {
        let names = ReferenceData::open(&format!("sunat/data/soap/{kind}")).unwrap().list_replies("");
        names.into_iter().map(move |name| format!("{kind}/{name}"))
    };
    let parse = |name: String| {
        let (body, describe_cdr) = (directory.read_text(&name), |cdr: &Cdr| format!("CDR {}", cdr.code));
        let actual = if name.contains("Cdr") || name.contains("0004") || name.contains("consult") {
            let cdr = parse_envelope(200, &body, |node| parse_stored_cdr(node, "F001-1"));
            cdr.map(|cdr| cdr.as_ref().map_or("no CDR".to_owned(), describe_cdr))
        } else if name.contains("getStatus") {
            let id = if name.contains("-99") { "RC-20261017-1" } else { "RA-20200328-1" };
            parse_envelope(200, &body, |node| parse_ticket_status(node, id)).map(|ticket| {
                if let TicketStatus::Accepted(cdr) = ticket {
                    describe_cdr(&cdr)
                } else {
                    format!("{ticket:?}")
                }
            })
        } else if name.contains("sendSummary") {
            parse_envelope(200, &body, parse_summary)
        } else {
            let id = if name.contains("rejected") { "FT01-982" } else { "F001-1" };
            parse_envelope(200, &body, |node| parse_bill(node, id)).map(|cdr| describe_cdr(&cdr))
        };
        format!("{name}: {}", actual.unwrap_or_else(describe_error))
    };
    let actual: Vec<_> = list_names("rebuilt").chain(list_names("recorded")).map(parse).collect();
    assert_eq!(actual, expected.map(|(name, result)| format!("{name}: {result}")));

    let other_document =
        parse_envelope(200, &directory.read_text("recorded/sendBill-accepted.xml"), |node| {
            parse_bill(node, "F001-2")
        });
    assert_eq!(other_document.unwrap_err().class, ErrorClass::OutcomeUnknown);
}

#[test]
fn parse_ticket_status_without_valid_cdr_classifies_status_code() {
    let parse = |status: &str| {
        let body = format!("<Envelope><Body><r><status>{status}</status></r></Body></Envelope>");
        parse_envelope(200, &body, |node| parse_ticket_status(node, "RC-20270104-1")).map_err(describe_error)
    };
    assert_eq!(parse("<statusCode>98</statusCode>"), Ok(TicketStatus::Running));
    assert_eq!(parse("<statusCode>99</statusCode>"), Err("99 Rejected".to_owned()));
    assert_eq!(parse("<statusCode>0</statusCode>"), Ok(TicketStatus::Unknown));
    assert_eq!(parse("<statusCode>0200</statusCode>"), Err("0200 OutcomeUnknown".to_owned()));
    assert_eq!(
        parse("<statusCode>0</statusCode><content>UEsDBA==</content>"),
        Err("no_answer OutcomeUnknown".to_owned())
    );
}

#[test]
fn parse_with_ose_formats_returns_code_and_message() {
    let fault = "<s:Envelope xmlns:s='s'><s:Body><s:Fault><faultcode>s:Server</faultcode><faultstring>2800</faultstring>\
        <detail><a><message>No permitido</message></a></detail></s:Fault></s:Body></s:Envelope>";
    let error = parse_envelope(500, fault, parse_summary).unwrap_err();
    assert_eq!(
        (error.finding().spanish.as_str(), describe_error(error.clone()).as_str()),
        ("No permitido", "2800 Rejected")
    );

    let latin1 = b"<?xml version='1.0' encoding='ISO-8859-1'?><r><DocumentResponse><Response><ResponseCode>0</ResponseCode>\
        <Status><StatusReasonCode>4001</StatusReasonCode><StatusReason><![CDATA[n\xfamero]]></StatusReason></Status>\
        </Response><DocumentReference><ID>F001-1</ID></DocumentReference></DocumentResponse></r>";
    let warnings = Cdr::from_xml(latin1.to_vec()).unwrap().list_warnings();
    assert_eq!((warnings[0].code.as_str(), warnings[0].spanish.as_str()), ("4001", "número"));
}

#[test]
fn parse_cdr_over_size_limit_returns_error() {
    let content = BASE64_STANDARD.encode(build_zip("R", " ".repeat((16 << 20) + 1)));
    assert!(Cdr::from_base64(&content).unwrap_err().contains("16 MiB"));
}
