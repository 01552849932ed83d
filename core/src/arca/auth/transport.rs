//! Sends a SOAP request to ARCA, and classifies a reply that has no result.

use crate::journal::RequestError;
use crate::net::http::{NoReply, TextReply, Transport};
use crate::net::soap;
use crate::net::soap::SoapError;

pub(crate) fn post(
    transport: &dyn Transport,
    url: &str,
    action: &str,
    body: &str,
) -> Result<TextReply, NoReply> {
    let action = format!("\"{action}\"");
    transport.post_text(url, &[("Content-Type", soap::CONTENT_TYPE), ("SOAPAction", &action)], body)
}

/// A reply without a result leaves the request's outcome unknown.
pub(crate) fn build_unusable_reply_error(reply: &TextReply, soap_error: SoapError) -> RequestError {
    let cause = match soap_error {
        SoapError::Fault { code, text } => {
            format!("fault {code}: {}", &text[..text.floor_char_boundary(300)])
        }
        SoapError::Unreadable(cause) => cause,
    };
    RequestError::from(NoReply::Unanswered(format!("HTTP {}, {cause}", reply.status))).with_reply(&reply.body)
}
