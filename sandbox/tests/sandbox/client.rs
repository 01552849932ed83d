//! A minimal client for the tests.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use openssl::pkcs7::{Pkcs7, Pkcs7Flags};
use openssl::pkey::PKey;
use openssl::stack::Stack;
use openssl::x509::X509;
use roxmltree::Document;
use talonario_sandbox::{Authorities, FaultKind, Response, SandboxOptions, TestIdentity, test_identity};

pub const CUIT: &str = "20111111112";
pub const WSAA: &str = "/ws/services/LoginCms";
pub const WSFE: &str = "/wsfev1/service.asmx";
pub const NAMESPACE: &str = "http://ar.gov.afip.dif.FEV1/";
pub const AUTHORIZE: &str = "FECAESolicitar";
pub const QUERY: &str = "FECompConsultar";
pub const LAST_NUMBER: &str = "FECompUltimoAutorizado";
pub const NO_CODES: [i32; 0] = [];
pub static IDENTITY: LazyLock<TestIdentity> = LazyLock::new(|| test_identity("20-11111111-2").unwrap());

/// Late on 28 January 2027 in Argentina, when it is already the 29th in UTC.
pub fn get_test_time() -> Timestamp {
    "2027-01-28T22:30:00-03:00".parse().unwrap()
}

pub fn build_envelope(payload: &str) -> String {
    format!(
        r#"<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body>{payload}</e:Body></e:Envelope>"#
    )
}

pub fn build_ticket_request(now: Timestamp, service: &str) -> String {
    let margin = SignedDuration::from_mins(10);
    let header =
        build_xml(&format!("uniqueId=7 generationTime={} expirationTime={}", now - margin, now + margin));
    format!(
        r#"<loginTicketRequest version="1.0"><header>{header}</header><service>{service}</service></loginTicketRequest>"#
    )
}

pub fn sign_cms(identity: &TestIdentity, content: &str, flags: Pkcs7Flags) -> Vec<u8> {
    let certificate = X509::from_pem(identity.certificate_pem.as_bytes()).unwrap();
    let key = PKey::private_key_from_pem(identity.private_key_pem.as_bytes()).unwrap();
    Pkcs7::sign(&certificate, &key, &Stack::new().unwrap(), content.as_bytes(), flags)
        .unwrap()
        .to_der()
        .unwrap()
}

pub fn build_login_request(cms: &[u8]) -> String {
    let cms = BASE64_STANDARD.encode(cms);
    build_envelope(&format!(
        r#"<loginCms xmlns="http://wsaa.view.sua.dvadac.desein.afip.gov"><in0>{cms}</in0></loginCms>"#
    ))
}

pub fn log_in(arca: &Authorities, now: Timestamp, service: &str) -> Response {
    let cms = sign_cms(&IDENTITY, &build_ticket_request(now, service), Pkcs7Flags::BINARY);
    arca.handle(now, WSAA, Some("\"\""), &build_login_request(&cms))
}

/// The text of every element called `name`.
pub fn list_texts(xml: &str, name: &str) -> Vec<String> {
    let document = Document::parse(xml).unwrap();
    let found = document.descendants().filter(|node| node.tag_name().name() == name);
    found.map(|node| node.text().unwrap_or_default().to_owned()).collect()
}

pub fn get_text(xml: &str, name: &str) -> String {
    list_texts(xml, name).into_iter().next().unwrap_or_else(|| panic!("no {name} in {xml}"))
}

/// The codes of a reply's errors and observations.
pub fn list_codes(xml: &str) -> Vec<i32> {
    list_texts(xml, "Code").iter().map(|code| code.parse().unwrap()).filter(|code| *code != 9900).collect()
}

/// Builds XML from a space-separated `spec`: `A=1` is an element, `A/B=Id:5,Importe:21` is an array with items
/// separated by `;`, and `A` alone omits the element. A later field overrides an earlier one of the same name.
pub fn build_xml(spec: &str) -> String {
    let fields: Vec<_> = spec.split_whitespace().map(|field| field.split_once('=').ok_or(field)).collect();
    let get_field_name =
        |field: &Result<(&str, &str), &str>| field.map_or_else(str::to_owned, |(name, _)| name.to_owned());
    let is_last = |index: usize| {
        fields[index + 1..].iter().all(|later| get_field_name(later) != get_field_name(&fields[index]))
    };
    let kept = (0..fields.len()).filter(|index| is_last(*index)).filter_map(|index| fields[index].ok());
    kept.map(|(name, value)| match name.split_once('/') {
        None => format!("<{name}>{value}</{name}>"),
        Some((array, item)) => {
            let build_children = |text: &str| build_xml(&text.replace(':', "=").replace(',', " "));
            let build_item = |text| {
                if item.is_empty() {
                    build_children(text)
                } else {
                    format!("<{item}>{}</{item}>", build_children(text))
                }
            };
            format!("<{array}>{}</{array}>", value.split(';').map(build_item).collect::<String>())
        }
    })
    .collect()
}

/// A valid class B sale of 121.00 dated on the day of sending, with `changes` as [`build_xml`] parses them.
pub fn build_sale(number: i64, changes: &str) -> String {
    let fields = build_xml(&format!(
        "Concepto=1 DocTipo=99 DocNro=0 CbteDesde={number} CbteHasta={number} ImpTotal=121.00 ImpNeto=100.00 \
         ImpIVA=21.00 MonId=PES MonCotiz=1 CondicionIVAReceptorId=5 Iva/AlicIva=Id:5,BaseImp:100,Importe:21 {changes}"
    ));
    format!("<FECAEDetRequest>{fields}</FECAEDetRequest>")
}

pub fn build_batch(voucher_type: i32, sales: &[String]) -> String {
    let header = build_xml(&format!("CantReg={} PtoVta=1 CbteTipo={voucher_type}", sales.len()));
    format!("<FeCAEReq><FeCabReq>{header}</FeCabReq><FeDetReq>{}</FeDetReq></FeCAEReq>", sales.concat())
}

#[derive(Clone)]
pub struct Ticket {
    pub token: String,
    pub sign: String,
    pub cuit: &'static str,
}

impl Ticket {
    pub fn acquire(arca: &Authorities, now: Timestamp, service: &str) -> Self {
        let ticket = get_text(&log_in(arca, now, service).body, "loginCmsReturn");
        Self { token: get_text(&ticket, "token"), sign: get_text(&ticket, "sign"), cuit: CUIT }
    }

    pub fn build_request(&self, operation: &str, content: &str) -> String {
        let Self { token, sign, cuit } = self;
        let auth = format!("<Auth><Token>{token}</Token><Sign>{sign}</Sign><Cuit>{cuit}</Cuit></Auth>");
        build_envelope(&format!(r#"<{operation} xmlns="{NAMESPACE}">{auth}{content}</{operation}>"#))
    }
}

/// A taxpayer logged in to socket-free authorities.
pub struct Client {
    pub arca: Authorities,
    pub now: Timestamp,
    pub ticket: Ticket,
    /// Applied to every call while it is set.
    pub fault: Option<FaultKind>,
}

impl Client {
    pub fn new() -> Self {
        Self::with_options(get_test_time(), SandboxOptions::default())
    }

    pub fn with_options(now: Timestamp, options: SandboxOptions) -> Self {
        let arca = Authorities::new(options).unwrap();
        Self { ticket: Ticket::acquire(&arca, now, "wsfe"), arca, now, fault: None }
    }

    pub fn post(&self, operation: &str, body: &str) -> Response {
        let action = format!("\"{NAMESPACE}{operation}\"");
        self.arca.handle_with(self.now, WSFE, Some(&action), body, self.fault.as_ref())
    }

    pub fn call(&self, operation: &str, content: &str) -> String {
        self.post(operation, &self.ticket.build_request(operation, content)).body
    }

    pub fn authorize(&self, voucher_type: i32, sales: &[String]) -> String {
        self.call(AUTHORIZE, &build_batch(voucher_type, sales))
    }

    pub fn query_last_number(&self) -> String {
        self.call(LAST_NUMBER, &build_xml("PtoVta=1 CbteTipo=6"))
    }

    pub fn query_voucher(&self, number: i64) -> String {
        self.call(QUERY, &build_xml(&format!("FeCompConsReq/=CbteTipo:6,CbteNro:{number},PtoVta:1")))
    }
}
