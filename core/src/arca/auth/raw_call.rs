//! A call to any of ARCA's services, written by the caller and sent with the shared ticket.

use quick_xml::escape::escape;
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use super::ticket::Ticket;
use super::transport::post;
use crate::encoding::json::truncate_text;
use crate::encoding::xml;
use crate::journal::RequestError;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::net::http::Transport;
use crate::net::{http, soap};

const DOMAINS: [&str; 4] = [".afip.gov.ar", ".afip.gob.ar", ".arca.gov.ar", ".arca.gob.ar"];

/// A SOAP 1.1 request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaCall {
    /// The id under which WSAA knows the service, such as `wscdc`.
    pub service: String,
    /// Its HTTPS address in this environment, on one of ARCA's hosts.
    pub url: String,
    /// The `SOAPAction`, which may be empty.
    pub action: String,
    /// The element inside the SOAP body. `{token}` and `{sign}` stand for the ticket's.
    pub body: String,
}

/// The HTTP response, which may be a SOAP fault.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaReply {
    /// The HTTP status.
    pub status: i32,
    /// The whole envelope, with the ticket redacted.
    pub body: String,
}

/// Validates `call`, and then sends it with the ticket that `obtain_ticket` returns.
pub(super) fn send_call(
    call: &ArcaCall,
    base_url: Option<&str>,
    transport: &dyn Transport,
    obtain_ticket: impl FnOnce() -> Result<Ticket>,
) -> Result<ArcaReply> {
    let url = resolve_url(&call.url, base_url)?;
    if !call.action.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"') {
        let action = truncate_text(&call.action);
        return Err(Error::invalid(finding!(
            "action",
            "action",
            "{action:?} is not a URI",
            "{action:?} no es una URI"
        )));
    }
    let envelope = soap::build_envelope(|xml| xml.write_raw(&call.body));
    xml::parse(&envelope).map_err(|cause| {
        Error::invalid(finding!(
            "xml",
            "body",
            "body is not well formed: {cause}",
            "body no está bien formado: {cause}"
        ))
    })?;
    let ticket = obtain_ticket()?;
    let envelope =
        envelope.replace("{token}", &escape(&ticket.token)).replace("{sign}", &escape(&ticket.sign));
    let mut reply = post(transport, &url, &call.action, &envelope).map_err(RequestError::from)?;
    ticket.redact(&mut reply.body);
    Ok(ArcaReply { status: reply.status.into(), body: reply.body })
}

/// Accepts only ARCA's hosts, so that a ticket is sent only to ARCA or to `base_url`.
fn resolve_url(url: &str, base_url: Option<&str>) -> Result<String> {
    let is_arca_host = |uri: &Uri| {
        let host = uri.authority().map_or("", |authority| authority.as_str());
        uri.scheme_str() == Some("https")
            && !host.contains('@')
            && DOMAINS.iter().any(|domain| host.ends_with(domain))
    };
    let uri = url.trim().parse().ok().filter(is_arca_host).ok_or_else(|| {
        Error::invalid(finding!(
            "url",
            "url",
            "url must be an https address under afip.gov.ar, afip.gob.ar, arca.gov.ar or arca.gob.ar",
            "url debe ser una dirección https de afip.gov.ar, afip.gob.ar, arca.gov.ar o arca.gob.ar",
        ))
    })?;
    Ok(match base_url {
        Some(base_url) => {
            http::parse_origin(base_url)? + uri.path_and_query().map_or("/", |path| path.as_str())
        }
        None => uri.to_string(),
    })
}
