//! Passes arbitrary bytes to each parser of SUNAT's responses.

use base64::prelude::*;

use super::rest::validity::parse_validity;
use super::soap::Cdr;
use super::soap::response::{
    parse_bill, parse_envelope, parse_stored_cdr, parse_summary, parse_ticket_status,
};

const DOCUMENT_ID: &str = "F001-1";

pub(crate) fn parse_response(body: &str) {
    _ = parse_envelope(200, body, |node| parse_bill(node, DOCUMENT_ID))
        .map_err(|error| error.to_request_error());
    _ = parse_envelope(200, body, parse_summary);
    _ = parse_envelope(200, body, |node| parse_ticket_status(node, DOCUMENT_ID));
    _ = parse_envelope(200, body, |node| parse_stored_cdr(node, DOCUMENT_ID));
    _ = parse_validity(body);
}

/// Parses `bytes` as a ZIP, and as the XML inside one.
pub(crate) fn parse_cdr(bytes: &[u8]) {
    let results = [Cdr::from_base64(&BASE64_STANDARD.encode(bytes)), Cdr::from_xml(bytes.to_vec())];
    for cdr in results.into_iter().flatten() {
        _ = (cdr.refers_to(DOCUMENT_ID), cdr.list_warnings());
    }
}
