//! Parses the responses of SUNAT's SOAP services.

use roxmltree::Node;

use super::cdr::Cdr;
use super::error_codes::{ErrorClass, SunatError};
use crate::encoding::xml::NodeExt;
use crate::model::finding::finding;
use crate::net::soap;
use crate::net::soap::SoapError;

/// A result, an error inside a well-formed response, or why the response cannot be parsed.
pub(in crate::sunat) type ParseResult<T> = Result<Result<T, SunatError>, String>;

/// The status of a summary's ticket, unless the summary failed.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::sunat) enum TicketStatus {
    Running,
    Accepted(Box<Cdr>),
    /// SUNAT does not know the ticket, which implies nothing about its summary.
    Unknown,
}

pub(in crate::sunat) fn parse_envelope<T>(
    status: u16,
    body: &str,
    parse_result: impl FnOnce(Node) -> ParseResult<T>,
) -> Result<T, SunatError> {
    soap::parse_response(body, parse_result).unwrap_or_else(|no_result| {
        Err(match no_result {
            // Only the fault code is parsed: the text also contains tickets and amounts.
            SoapError::Fault { code, text } => {
                match code.rsplit('.').next().and_then(|code| code.parse().ok()) {
                    Some(code) => SunatError::from_code(code, &text),
                    None => SunatError::from_unusable_response(format!(
                        "fault {code}: {}",
                        &text[..text.floor_char_boundary(300)]
                    )),
                }
            }
            SoapError::Unreadable(cause) => {
                SunatError::from_unusable_response(format!("HTTP {status}, {cause}"))
            }
        })
    })
}

pub(in crate::sunat) fn parse_bill(response: Node, expected_id: &str) -> ParseResult<Cdr> {
    parse_cdr(response.find_text("applicationResponse").ok_or("no CDR in the response")?, expected_id)
}

pub(in crate::sunat) fn parse_summary(response: Node) -> ParseResult<String> {
    Ok(Ok(response.parse_required("ticket")?))
}

pub(in crate::sunat) fn parse_ticket_status(response: Node, expected_id: &str) -> ParseResult<TicketStatus> {
    let status = response.require_child("status")?;
    Ok(match (status.parse_required::<u32>("statusCode")?, status.find_text("content")) {
        (98, _) => Ok(TicketStatus::Running),
        (0 | 99, Some(content)) if content.starts_with("UEs") => {
            parse_cdr(content, expected_id)?.map(|cdr| TicketStatus::Accepted(cdr.into()))
        }
        (99, _) => Err(SunatError::new(
            ErrorClass::Rejected,
            finding!(
                "99",
                "",
                "the summary failed, and no CDR says why",
                "el resumen falló y no hay un CDR que diga por qué"
            ),
        )),
        (0..100 | 127, _) => Ok(TicketStatus::Unknown),
        (code, content) => Err(SunatError::from_code(code, content.unwrap_or_default())),
    })
}

/// The status codes of `getStatusCdr` are unreliable, so only the CDR is used.
pub(in crate::sunat) fn parse_stored_cdr(response: Node, expected_id: &str) -> ParseResult<Option<Cdr>> {
    let content = response.first_element_child().and_then(|status| status.find_text("content"));
    Ok(Ok(content
        .and_then(|content| Cdr::from_base64(content).ok())
        .filter(|cdr| cdr.refers_to(expected_id))))
}

fn parse_cdr(content: &str, expected_id: &str) -> ParseResult<Cdr> {
    match Cdr::from_base64(content)? {
        cdr if !cdr.refers_to(expected_id) => Err(format!(
            "the CDR is for {}, not for {expected_id}",
            crate::encoding::json::truncate_text(&cdr.reference)
        )),
        cdr if cdr.is_accepted() => Ok(Ok(cdr)),
        cdr => Ok(Err(cdr.into())),
    }
}
