//! Sends one authenticated SOAP request and parses its response.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use roxmltree::Node;

use super::cdr::Cdr;
use super::error_codes::{ErrorClass, ServiceResult, SunatError};
use super::response::{ParseResult, parse_envelope};
use crate::encoding::xml::XmlWriter;
use crate::journal::Response;
use crate::model::finding::finding;
use crate::net::http::Transport;
use crate::net::soap;
use crate::runtime::host::Host;

const NAMESPACE: &str = "http://service.sunat.gob.pe";
const WSSE: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd";
/// Beta refuses calls that are less than about a second apart.
const BETA_CALL_INTERVAL_MS: i64 = 1_200;

pub(in crate::sunat) struct SoapClient {
    /// For SUNAT, prefixed with the RUC.
    pub user: String,
    pub password: String,
    pub is_production: bool,
    /// The earliest uptime for the next call; `None` if the service has no rate limit.
    pub next_call_ms: Option<AtomicI64>,
    pub transport: Arc<dyn Transport>,
    pub host: Arc<dyn Host>,
}

impl SoapClient {
    pub(super) fn call_operation<T>(
        &self,
        url: &str,
        operation: &str,
        write_arguments: impl FnOnce(&mut XmlWriter),
        parse_result: impl FnOnce(Node) -> ParseResult<T>,
    ) -> ServiceResult<T> {
        let write_security_header = |xml: &mut XmlWriter| {
            xml.write_element_with("wsse:Security", &[("xmlns:wsse", WSSE)], |xml| {
                xml.write_element("wsse:UsernameToken", |xml| {
                    xml.write_text("wsse:Username", &self.user);
                    xml.write_text("wsse:Password", &self.password);
                });
            });
        };
        let body = soap::build_envelope_with_header(write_security_header, |xml| {
            xml.write_element_with(&format!("ser:{operation}"), &[("xmlns:ser", NAMESPACE)], write_arguments);
        });
        self.wait_for_rate_limit();
        let headers = [("Content-Type", soap::CONTENT_TYPE), ("SOAPAction", &format!("\"urn:{operation}\""))];
        let response = self.transport.post_text(url, &headers, &body)?;
        let reply = self.redact_password(&response.body);
        match parse_envelope(response.status, &response.body, parse_result) {
            Ok(value) => Ok(Response { value, reply }),
            Err(mut error) => {
                error.cdr.iter().try_for_each(|cdr| self.check_cdr_origin(cdr))?;
                for finding in &mut error.request_error.findings {
                    finding.english = self.redact_password(&finding.english);
                    finding.spanish = self.redact_password(&finding.spanish);
                }
                error.request_error.reply = Some(reply);
                Err(error)
            }
        }
    }

    /// Fails if the sandbox issued `cdr` and the issuer is in production.
    pub fn check_cdr_origin(&self, cdr: &Cdr) -> Result<(), SunatError> {
        if !(self.is_production && cdr.is_from_sandbox) {
            return Ok(());
        }
        let finding = finding!(
            "sandbox_in_production",
            "base_url",
            "base_url points to the sandbox, whose CDRs are not valid in production",
            "base_url apunta al sandbox, cuyas constancias no valen en producción",
        );
        Err(SunatError::new(ErrorClass::Credentials, finding))
    }

    pub fn wait_for_rate_limit(&self) {
        if let Some(next_call_ms) = &self.next_call_ms {
            let now_ms = self.host.uptime_ms();
            next_call_ms.fetch_max(now_ms, Ordering::Relaxed);
            self.host.sleep(next_call_ms.fetch_add(BETA_CALL_INTERVAL_MS, Ordering::Relaxed) - now_ms);
        }
    }

    /// Responses are stored in the journal, and a gateway's error page may quote the request.
    fn redact_password(&self, text: &str) -> String {
        let escaped = quick_xml::escape::partial_escape(&self.password);
        text.replace(escaped.as_ref(), "[secret]").replace(&self.password, "[secret]")
    }
}
