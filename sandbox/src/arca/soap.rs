//! The envelopes and faults of the three SOAP stacks that ARCA runs.

use jiff::Timestamp;

use super::calendar::format_instant;
use crate::Response;
use crate::xml::{SOAP_NAMESPACE, Writer};

/// A SOAP stack, identified by its prefix for the envelope namespace.
#[derive(Clone, Copy)]
pub(super) struct SoapStack(&'static str);

pub(super) const DOTNET: SoapStack = SoapStack("soap");
pub(super) const AXIS: SoapStack = SoapStack("soapenv");
pub(super) const CXF: SoapStack = SoapStack("soap");

impl SoapStack {
    fn build_envelope(self, status: i32, content: impl FnOnce(&mut Writer)) -> Response {
        let (name, xmlns) = (format!("{}:Envelope", self.0), format!("xmlns:{}", self.0));
        let document = Writer::build_document(|xml| {
            xml.write_element_with_attributes(&name, &[(&xmlns, SOAP_NAMESPACE)], content)
        });
        Response::xml(status, document)
    }

    pub fn build_response(self, status: i32, content: impl FnOnce(&mut Writer)) -> Response {
        self.build_envelope(status, |xml| xml.write_element(&format!("{}:Body", self.0), content))
    }

    /// A reply whose children are unqualified, as the Java services return it.
    pub fn build_unqualified_reply(
        self,
        namespace: &str,
        operation: &str,
        result: impl FnOnce(&mut Writer),
    ) -> Response {
        let name = format!("ns1:{operation}Response");
        self.build_response(200, |xml| {
            xml.write_element_with_attributes(&name, &[("xmlns:ns1", namespace)], result)
        })
    }

    /// `fault_code` is `Client` or `Server`.
    pub fn build_fault(self, fault_code: &str, message: &str, has_detail: bool) -> Response {
        self.build_response(500, |xml| {
            xml.write_element(&format!("{}:Fault", self.0), |xml| {
                xml.write_text("faultcode", &format!("{}:{fault_code}", self.0));
                xml.write_text("faultstring", message);
                if has_detail {
                    xml.write_text("detail", "");
                }
            });
        })
    }
}

/// A reply of WSFEv1 or WSFEXv1, whose header contains the server's clock.
pub(super) fn build_dotnet_reply(
    namespace: &str,
    operation: &str,
    now: Timestamp,
    result: impl FnOnce(&mut Writer),
) -> Response {
    DOTNET.build_envelope(200, |xml| {
        xml.write_element("soap:Header", |xml| {
            xml.write_element_with_attributes("FEHeaderInfo", &[("xmlns", namespace)], |xml| {
                xml.write_text("ambiente", "Talonario Sandbox");
                xml.write_value("fecha", format_instant(now));
                xml.write_text("id", env!("CARGO_PKG_VERSION"));
            });
        });
        xml.write_element("soap:Body", |xml| {
            xml.write_element_with_attributes(
                &format!("{operation}Response"),
                &[("xmlns", namespace)],
                |xml| {
                    xml.write_element(&format!("{operation}Result"), result);
                },
            );
        });
    })
}
