//! Compares the sandbox's replies with those recorded from ARCA, in the directory `TALONARIO_REFERENCE`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use jiff::{SignedDuration, Timestamp};
use openssl::pkcs7::Pkcs7Flags;
use roxmltree::{Document, Node};
use talonario_sandbox::{Authorities, SandboxOptions};

use crate::client::*;
use crate::services::*;

/// Elements whose text differs from one server or moment to the next, or is the sandbox's own wording.
const VARIABLE_ELEMENTS: &str = "ambiente fecha id FchProceso CAE CodAutorizacion Msg hostname loginCmsReturn \
                        source destination uniqueId token sign Cae ErrMsg codigoAutorizacion descripcion \
                        faultstring CAEA FchTopeInf fechaTopeInforme";

struct Recordings(PathBuf);

impl Recordings {
    fn find() -> Option<Self> {
        let directory = env::var_os("TALONARIO_REFERENCE");
        if directory.is_none() {
            assert_ne!(env::var("CI").as_deref(), Ok("true"), "TALONARIO_REFERENCE must be set in CI");
            eprintln!("skipped: TALONARIO_REFERENCE is not set");
        }
        Some(Self(PathBuf::from(directory?).join("arca/data")))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(format!("{name}.xml"))).unwrap()
    }

    fn assert_matches(&self, reply: &str, name: &str) {
        assert_eq!(normalize_xml(reply), normalize_xml(&self.read(name)), "{name}");
    }

    /// A client whose clock is at the recorded reply's time, and whose series expects the recorded request's
    /// number.
    fn build_client_before(&self, name: &str) -> Client {
        let request = self.read(&format!("wsfev1/{name}.request"));
        let now = get_text(&self.read(&format!("wsfev1/{name}")), "fecha").parse().unwrap();
        let client = Client::with_options(now, SandboxOptions::default());
        let field = |name| get_text(&request, name).parse::<i32>().unwrap();
        let last = i64::from(field("CbteDesde")) - 1;
        client.arca.set_last_number(CUIT, field("PtoVta"), field("CbteTipo"), last).unwrap();
        client
    }

    fn read_request_with_ticket(&self, ticket: &Ticket, name: &str) -> String {
        self.read(&format!("{name}.request"))
            .replace("U1lOVEhFVElDLVRPS0VO", &ticket.token)
            .replace("U1lOVEhFVElDLVNJR04=", &ticket.sign)
    }

    /// A recorded request with a valid ticket. Requests that predate RG 5616 get the VAT condition of a
    /// monotributista, as warning 10217 in their replies implies.
    fn read_wsfe_request(&self, client: &Client, name: &str) -> String {
        self.read_request_with_ticket(&client.ticket, &format!("wsfev1/{name}"))
            .replace("</MonCotiz>", "</MonCotiz><CondicionIVAReceptorId>6</CondicionIVAReceptorId>")
    }

    fn replay(&self, client: &Client, operation: &str, name: &str) {
        self.assert_matches(
            &client.post(operation, &self.read_wsfe_request(client, name)).body,
            &format!("wsfev1/{name}"),
        );
    }
}

/// Each element's depth, qualified name and text, without the event that marks the sandbox's vouchers.
fn normalize_xml(xml: &str) -> Vec<String> {
    let document = Document::parse(xml).unwrap();
    let elements = document.descendants().filter(|node| node.is_element());
    let is_event = |node: Node| ["Events", "FEXEvents", "evento"].contains(&node.tag_name().name());
    let compared = elements.filter(|node| !node.ancestors().any(is_event));
    let lines = compared.map(|node| {
        let text = node.text().unwrap_or_default().trim();
        let varies =
            !text.is_empty() && VARIABLE_ELEMENTS.split(' ').any(|name| name == node.tag_name().name());
        format!("{} {:?} {}", node.ancestors().count(), node.tag_name(), if varies { "*" } else { text })
    });
    lines.collect()
}

#[test]
fn authorize_recorded_requests_matches_recordings() {
    let Some(recordings) = Recordings::find() else { return };
    let files = fs::read_dir(recordings.0.join("wsfev1")).unwrap().map(|file| file.unwrap().file_name());
    let names: Vec<_> =
        files.filter_map(|file| Some(file.to_str()?.strip_suffix(".request.xml")?.to_owned())).collect();
    let authorizations: Vec<_> = names.iter().filter(|name| name.starts_with("cae-")).collect();
    assert!(authorizations.len() >= 6);
    for name in authorizations {
        recordings.replay(&recordings.build_client_before(name), AUTHORIZE, name);
    }
}

#[test]
fn authorize_resent_request_matches_recorded_rejection() {
    let Some(recordings) = Recordings::find() else { return };
    let client = recordings.build_client_before("cae-resend-1-approved");
    let request = recordings.read_wsfe_request(&client, "cae-resend-1-approved");
    client.post(AUTHORIZE, &request);
    recordings.assert_matches(&client.post(AUTHORIZE, &request).body, "wsfev1/cae-resend-2-rejected-10016");
}

#[test]
fn wsfe_queries_and_errors_match_recordings() {
    let Some(recordings) = Recordings::find() else { return };
    let mut client = recordings.build_client_before("cae-approved-b");
    let sale = recordings.read_wsfe_request(&client, "cae-approved-b");
    client.post(AUTHORIZE, &sale);
    client.post(AUTHORIZE, &sale.replace(">1764<", ">1765<"));
    recordings.replay(&client, LAST_NUMBER, "last-authorized");
    recordings.replay(&client, QUERY, "consult-found-with-condicion-iva");
    recordings.assert_matches(&client.query_voucher(1), "wsfev1/consult-not-found-602");
    recordings.assert_matches(&client.query_voucher(999_999_999), "wsfev1/consult-bad-number-10202");
    recordings.assert_matches(&client.call("FEDummy", ""), "wsfev1/dummy");
    recordings.assert_matches(&client.call("FECompTotXRequest", ""), "wsfev1/max-per-request-250");

    client.now += SignedDuration::from_hours(12);
    recordings.assert_matches(&client.post(AUTHORIZE, &sale).body, "wsfev1/cae-token-expired-600");
    recordings
        .assert_matches(&client.query_last_number(), "wsfev1/last-authorized-token-expired-600-number-0");
}

#[test]
fn wsaa_replies_match_recordings() {
    let Some(recordings) = Recordings::find() else { return };
    let ticket = get_text(&recordings.read("wsaa/login-ok"), "loginCmsReturn");
    let now: Timestamp = get_text(&ticket, "generationTime").parse().unwrap();
    let arca = Authorities::new(SandboxOptions::default()).unwrap();
    let post = |request: &str| arca.handle(now, WSAA, Some("\"\""), request).body;
    let request =
        build_login_request(&sign_cms(&IDENTITY, &recordings.read("wsaa/tra-accepted"), Pkcs7Flags::BINARY));

    let granted = post(&request);
    recordings.assert_matches(&granted, "wsaa/login-ok");
    assert_eq!(normalize_xml(&get_text(&granted, "loginCmsReturn")), normalize_xml(&ticket));
    recordings.assert_matches(&post(&request), "wsaa/fault-coe.alreadyAuthenticated");
    // The recorded request's CMS was replaced by a marker.
    recordings.assert_matches(&post(&recordings.read("wsaa/login-ok.request")), "wsaa/fault-cms.bad");
}

fn build_client_on(day: &str) -> Client {
    Client::with_options(format!("{day}T12:00:00-03:00").parse().unwrap(), SandboxOptions::default())
}

#[test]
fn wsfex_replies_match_recordings() {
    let Some(recordings) = Recordings::find() else { return };
    let mut client = build_client_on("2021-06-18");
    let wsfex = ServiceSession::log_in(WSFEX, &client);
    let read_request = |name| recordings.read_request_with_ticket(&wsfex.ticket, &format!("wsfexv1/{name}"));
    let assert_reply = |client: &Client, operation, request: &str, name| {
        recordings.assert_matches(&wsfex.post(client, operation, request).body, &format!("wsfexv1/{name}"));
    };
    assert_reply(&client, "FEXGetCMP", &read_request("consult-found"), "consult-not-found-1020");

    let found = recordings.read("wsfexv1/consult-found");
    let fields = found.split("FEXResultGet>").nth(1).unwrap().split("<Fch_venc_Cae>").next().unwrap();
    let fields = fields.replace("Cbte_tipo", "Cbte_Tipo").replace("R¿a ¿1", "Rúa Ñ°1");
    client.arca.set_last_number(CUIT, 7, 19, 410).unwrap();
    wsfex.call(&client, "FEXAuthorize", &format!("<Cmp>{fields}</Cmp>"));
    assert_reply(&client, "FEXGetCMP", &read_request("consult-found"), "consult-found");
    assert_reply(&client, "FEXGetLast_CMP", &read_request("last-cmp"), "last-cmp");
    for (operation, name) in
        [("FEXGetLast_ID", "last-id"), ("FEXGetPARAM_PtoVenta", "param-ptos-venta-empty")]
    {
        assert_reply(&client, operation, &wsfex.build_request(operation, ""), name);
    }

    client.now = build_client_on("2021-07-22").now;
    assert_reply(
        &client,
        "FEXAuthorize",
        &read_request("authorize-rejected-2053"),
        "authorize-token-expired-1000",
    );
    let sale = recordings.read_request_with_ticket(
        &ServiceSession::log_in(WSFEX, &client).ticket,
        "wsfexv1/authorize-rejected-2053",
    );
    client.arca.set_exchange_rate("DOL", "101.2020").unwrap();
    assert_reply(&client, "FEXAuthorize", &sale, "authorize-rejected-2053");
    for name in ["authorize-approved.synthetic", "authorize-reproceso.synthetic"] {
        assert_reply(&client, "FEXAuthorize", &sale.replace("60.2980", "101.2020"), name);
    }
}

#[test]
fn wsmtxca_replies_match_recordings() {
    let Some(recordings) = Recordings::find() else { return };
    let client = build_client_on("2021-06-20");
    let wsmtxca = ServiceSession::log_in(WSMTXCA, &client);
    // The recordings predate the VAT condition, and their made-up GTIN has a wrong check digit.
    let upgrade_recording = |xml: String| {
        xml.replace("</numeroDocumento>", "</numeroDocumento><condicionIVAReceptor>1</condicionIVAReceptor>")
            .replace("1234567890123", "1234567890128")
    };
    let assert_reply = |operation, request, name| {
        let request = upgrade_recording(
            recordings.read_request_with_ticket(&wsmtxca.ticket, &format!("wsmtxca/{request}")),
        );
        let expected = upgrade_recording(recordings.read(&format!("wsmtxca/{name}")));
        assert_eq!(
            normalize_xml(&wsmtxca.post(&client, operation, &request).body),
            normalize_xml(&expected),
            "{name}"
        );
    };
    assert_reply("consultarUltimoComprobanteAutorizado", "last-authorized", "last-authorized-none-1502");
    client.arca.set_last_number(CUIT, 4000, 1, 1757).unwrap();
    assert_reply("consultarUltimoComprobanteAutorizado", "last-authorized", "last-authorized");
    assert_reply("consultarComprobante", "consult-found", "consult-not-found-1503");
    assert_reply("autorizarComprobante", "authorize-approved", "authorize-approved");
    assert_reply("autorizarComprobante", "authorize-approved", "authorize-rejected-102-number");
    assert_reply("consultarComprobante", "consult-found", "consult-found");
    recordings.assert_matches(
        &wsmtxca.call(&client, "consultarCondicionesIVA", ""),
        "wsmtxca/param-condiciones-iva-item",
    );
    client.arca.expire_tickets();
    assert_reply("consultarComprobante", "consult-found", "fault-token-expired.rebuilt");
}

#[test]
fn caea_and_table_replies_match_recordings() {
    let Some(recordings) = Recordings::find() else { return };
    let client = build_client_on("2021-06-30");
    let (wsmtxca, padron) =
        (ServiceSession::log_in(WSMTXCA, &client), ServiceSession::log_in(PADRON, &client));
    let request =
        || wsmtxca.call(&client, "solicitarCAEA", &build_xml("solicitudCAEA/=periodo:202106,orden:2"));
    let code = build_xml(&format!("CAEA={}", get_text(&request(), "CAEA")));
    recordings.assert_matches(&request(), "wsmtxca/caea-already-granted-604");
    recordings.assert_matches(&wsmtxca.call(&client, "consultarCAEA", &code), "wsmtxca/caea-consult");
    let later = build_xml("Periodo=202608 Orden=2");
    recordings.assert_matches(&client.call("FECAEASolicitar", &later), "wsfev1/caea-outside-window-15006");
    recordings.assert_matches(&client.call("FECAEAConsultar", &later), "wsfev1/caea-consult-not-found-602");
    recordings.assert_matches(
        &padron.call(&client, "getPersona_v2", &build_xml("idPersona=1")),
        "padron-a5/fault-not-found",
    );

    let parse_classes =
        |xml: &str| BTreeMap::from_iter(list_texts(xml, "Id").into_iter().zip(list_texts(xml, "Cmp_Clase")));
    for (class, name) in [("", "all"), ("ClaseCmp=B", "class-b")] {
        let table = client.call("FEParamGetCondicionIvaReceptor", &build_xml(class));
        assert_eq!(
            parse_classes(&table),
            parse_classes(&recordings.read(&format!("wsfev1/param-condicion-iva-{name}")))
        );
    }
}
