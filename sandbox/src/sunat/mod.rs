//! SUNAT's billService, billConsultService and Consulta Integrada.

mod bills;
mod consulta;
mod files;
mod signature;
mod store;
mod summaries;

use base64::prelude::*;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

pub(crate) use store::FilingStore;
pub use store::{Filing, FilingState};

use crate::authorities::ServiceCall;
use crate::xml::{self, Element, SOAP_NAMESPACE, Writer};
use crate::{FaultKind, Response};

pub(crate) const SEND_BILL: &str = "sendBill";
pub(crate) const SEND_SUMMARY: &str = "sendSummary";
pub(crate) const STATUS: &str = "getStatus";
pub(crate) const STATUS_CDR: &str = "getStatusCdr";
pub(crate) const TOKEN: &str = "token";
pub(crate) const VALIDITY: &str = "validarcomprobante";
pub(crate) const SOAP_OPERATIONS: [&str; 4] = [SEND_BILL, SEND_SUMMARY, STATUS, STATUS_CDR];

const NAMESPACE: &str = "http://service.sunat.gob.pe";
const CONSULT_PATH: &str = "/ol-it-wsconscpegem/billConsultService";

/// A return code and the sandbox's message for it.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct ReturnCode(i32, String);

/// Fails with `code` and `text` unless `condition` is true.
fn require(condition: bool, code: i32, text: &str) -> Result<(), ReturnCode> {
    if condition { Ok(()) } else { Err(ReturnCode(code, text.to_owned())) }
}

fn get_peru_date(now: Timestamp) -> Date {
    Offset::constant(-5).to_datetime(now).date()
}

/// Returns the call's operation if `path` is SUNAT's. Any path that ends in `/billService` matches, including an
/// OSE's.
pub(crate) fn get_operation_name<'a>(path: &str, action: &'a str) -> Option<&'a str> {
    match path {
        _ if path == CONSULT_PATH || path.ends_with("/billService") => {
            action.strip_prefix("urn:").or(Some(""))
        }
        _ if path.starts_with("/v1/clientesextranet/") && path.ends_with("/oauth2/token/") => Some(TOKEN),
        _ if path.starts_with("/v1/contribuyente/contribuyentes/") && path.ends_with(VALIDITY) => {
            Some(VALIDITY)
        }
        _ => None,
    }
}

pub(crate) fn handle_request(
    store: &mut FilingStore,
    now: Timestamp,
    call: ServiceCall,
    fault: Option<&FaultKind>,
) -> Response {
    let fault = fault.filter(|fault| fault.applies_to(call.get_operation_name()));
    let is_lagging = matches!(fault, Some(FaultKind::Lag { .. }));
    match (call.get_operation_name(), fault) {
        (TOKEN, _) => consulta::issue_token(now, call),
        (VALIDITY, _) => consulta::check_validity(store, now, call, is_lagging),
        (operation, Some(&FaultKind::ErrorCode { code, processed })) => {
            if processed {
                _ = handle_soap_request(store, now, call, None);
            }
            match (operation, code) {
                (STATUS, 127) => build_reply(STATUS, summaries::write_unknown_ticket),
                _ => build_fault_reply(store, &ReturnCode(code, "Falla simulada".to_owned())),
            }
        }
        _ => handle_soap_request(store, now, call, fault)
            .unwrap_or_else(|code| build_fault_reply(store, &code)),
    }
}

fn handle_soap_request(
    store: &mut FilingStore,
    now: Timestamp,
    call: ServiceCall,
    fault: Option<&FaultKind>,
) -> Result<Response, ReturnCode> {
    let document =
        xml::parse_document(call.body).ok_or(ReturnCode(306, "No se puede leer el pedido".to_owned()))?;
    let (request, operation) = (Element::find_soap_payload(&document), call.get_operation_name());
    require(
        request.namespace() == Some(NAMESPACE) && request.name() == operation,
        306,
        "Operación desconocida",
    )?;
    let get_field = |name: &str| {
        document
            .descendants()
            .find(|node| node.tag_name().name() == name)
            .and_then(|node| node.text())
            .unwrap_or_default()
    };
    let (user, is_sunat) =
        (get_field("Username"), call.path.starts_with("/ol-ti-itcpfegem") || call.path == CONSULT_PATH);
    require(!user.is_empty() && !get_field("Password").is_empty(), 101, "Falta el encabezado de seguridad")?;
    // An OSE defines its own user names; SUNAT's are a RUC followed by a name.
    let check_user = |ruc: &str| {
        let name = user.strip_prefix(ruc).filter(|name| !name.is_empty() && !name.starts_with(ruc));
        require(!is_sunat || name.is_some(), 102, "El usuario no es el RUC seguido del usuario SOL")
    };
    let is_lagging = matches!(fault, Some(FaultKind::Lag { .. }));
    let rejection = match fault {
        Some(FaultKind::Refuse { code, .. }) => Some(ReturnCode(*code, "Rechazo simulado".to_owned())),
        _ => None,
    };
    match (operation, call.path == CONSULT_PATH) {
        (SEND_BILL | SEND_SUMMARY, false) => {
            let file = files::unzip_upload(get_field("fileName"), get_field("contentFile"))?;
            check_user(&file.ruc)?;
            let (element, content) = match operation {
                SEND_BILL => ("applicationResponse", bills::process_file(store, now, &file, rejection)?),
                _ => ("ticket", summaries::process_file(store, now, &file, rejection)?),
            };
            Ok(build_reply(operation, |xml| xml.write_text(element, &content)))
        }
        (STATUS, false) => Ok(build_reply(operation, |xml| {
            summaries::write_status(store, get_field("ticket"), is_lagging, xml)
        })),
        (STATUS | STATUS_CDR, is_consult) if is_consult || !is_sunat => {
            let (ruc, series) = (get_field("rucComprobante"), get_field("serieComprobante"));
            check_user(ruc)?;
            let key =
                get_field("tipoComprobante").parse().ok().zip(get_field("numeroComprobante").parse().ok());
            let filing = key
                .and_then(|(kind, number)| store.get_filing(ruc, kind, series, number))
                .filter(|_| !is_lagging);
            Ok(build_reply(operation, |xml| bills::write_lookup_result(operation, series, filing, xml)))
        }
        _ => Err(ReturnCode(306, "Operación desconocida".to_owned())),
    }
}

fn build_envelope(status: i32, body: impl FnOnce(&mut Writer)) -> Response {
    let namespace = [("xmlns:soap-env", SOAP_NAMESPACE)];
    let write = |xml: &mut Writer| {
        xml.write_element_with_attributes("soap-env:Envelope", &namespace, |xml| {
            xml.write_element("soap-env:Body", body)
        })
    };
    Response::xml(status, Writer::build_document(write))
}

fn build_reply(operation: &str, content: impl FnOnce(&mut Writer)) -> Response {
    build_envelope(200, |xml| {
        xml.write_element_with_attributes(
            &format!("br:{operation}Response"),
            &[("xmlns:br", NAMESPACE)],
            content,
        )
    })
}

fn build_fault_reply(store: &mut FilingStore, ReturnCode(code, text): &ReturnCode) -> Response {
    store.count_error(*code);
    build_envelope(500, |xml| {
        xml.write_element("soap-env:Fault", |xml| {
            xml.write_text("faultcode", &format!("soap-env:Client.{code:04}"));
            xml.write_text("faultstring", text);
        });
    })
}

fn decode_base64(base64: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(base64.split_ascii_whitespace().collect::<String>()).ok()
}
