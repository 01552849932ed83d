//! SOAP 1.1 envelopes and faults.

use roxmltree::Node;

use crate::encoding::xml;
use crate::encoding::xml::{NodeExt, XmlWriter};

pub(crate) const CONTENT_TYPE: &str = "text/xml; charset=utf-8";

/// Builds an envelope with `body`.
pub(crate) fn build_envelope(body: impl FnOnce(&mut XmlWriter)) -> String {
    write_envelope(|xml| xml.write_element("soap:Body", body))
}

/// Builds an envelope with `header` and `body`.
pub(crate) fn build_envelope_with_header(
    header: impl FnOnce(&mut XmlWriter),
    body: impl FnOnce(&mut XmlWriter),
) -> String {
    write_envelope(|xml| {
        xml.write_element("soap:Header", header);
        xml.write_element("soap:Body", body);
    })
}

fn write_envelope(parts: impl FnOnce(&mut XmlWriter)) -> String {
    let namespace = [("xmlns:soap", "http://schemas.xmlsoap.org/soap/envelope/")];
    XmlWriter::build_document(|xml| xml.write_element_with("soap:Envelope", &namespace, parts))
}

/// Why a reply holds no result.
#[derive(Debug, PartialEq)]
pub(crate) enum SoapError {
    /// The service raised a fault. `code` has no namespace prefix.
    Fault { code: String, text: String },
    /// The reply is not the expected SOAP response: for example a gateway's error page, or a truncated body.
    Unreadable(String),
}

impl From<String> for SoapError {
    fn from(cause: String) -> Self {
        Self::Unreadable(cause)
    }
}

/// Passes the SOAP body's first element to `read`. The HTTP status is ignored: faults also come with 200.
pub(crate) fn parse_response<T>(
    reply: &str,
    read: impl FnOnce(Node) -> Result<T, String>,
) -> Result<T, SoapError> {
    let document = xml::parse(reply)?;
    let body = document.root_element().require_child("Body")?;
    if let Some(fault) = body.find_child("Fault") {
        let code = fault.find_text("faultcode").and_then(|code| code.rsplit(':').next());
        let text = fault.find_text("faultstring").unwrap_or_default();
        // Some services put the code in `faultstring`, and the message inside `detail`.
        if text.parse::<u16>().is_ok() {
            let detail =
                fault.find_children("detail").flat_map(|detail| detail.descendants()).filter(Node::is_text);
            let detail: Vec<_> = detail.map(NodeExt::get_text).filter(|text| !text.is_empty()).collect();
            return Err(SoapError::Fault { code: text.to_owned(), text: detail.join(" ") });
        }
        return Err(SoapError::Fault { code: code.unwrap_or_default().to_owned(), text: text.to_owned() });
    }
    Ok(read(body.first_element_child().ok_or_else(|| "an empty SOAP body".to_owned())?)?)
}
