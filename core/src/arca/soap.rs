//! The SOAP client of any ARCA service that requires a ticket.

use std::sync::Arc;

use jiff::civil::Date;
use roxmltree::Node;

use super::auth::settings::Endpoint;
use super::auth::ticket::Ticket;
use super::auth::transport::{build_unusable_reply_error, post};
use super::auth::wsaa::Wsaa;
use super::calendar::to_local_date;
use crate::encoding::json::truncate_text;
use crate::encoding::xml::{NodeExt, XmlWriter};
use crate::journal::{AuthorityClock, JournalRuntime, RequestError, RequestErrorKind, Response};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::net::http::TextReply;
use crate::net::soap;
use crate::net::soap::SoapError;
use crate::runtime::cancellation::Wait;

/// The code of a finding that stands for a SOAP fault about the ticket.
const TICKET_FAULT: &str = "ticket";

/// The outer error means an unparsable reply; the inner error holds the errors that ARCA returned.
pub(crate) type ParseResult<T> = Result<Result<T, Vec<Finding>>, String>;

/// The static SOAP data of a service.
pub(crate) struct ServiceDescriptor {
    /// The WSAA service id.
    pub id: &'static str,
    pub endpoint: Endpoint,
    pub namespace: &'static str,
    pub envelope_style: EnvelopeStyle,
    /// The codes of internal errors, after which the request's outcome is unknown.
    pub internal_error_codes: &'static [&'static str],
    /// The code for an invalid ticket, and the code for a ticket that does not cover the CUIT.
    pub ticket_error_codes: [&'static str; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EnvelopeStyle {
    /// WSFEv1 and WSFEXv1: qualified elements, `Auth`, and a result inside the response.
    Qualified,
    /// WSMTXCA: unqualified elements and `authRequest`.
    Wrapped,
    /// The Padrón: unqualified elements, bare credentials and no action.
    Bare,
}

impl ServiceDescriptor {
    /// Whether `error` is an internal or ticket error, as opposed to a rejection of the content.
    pub fn is_infrastructure_error(&self, error: &Finding) -> bool {
        self.internal_error_codes.iter().chain(&self.ticket_error_codes).any(|code| *code == error.code)
    }
}

/// One taxpayer's client of one service.
#[derive(Clone)]
pub(crate) struct ServiceClient {
    pub descriptor: &'static ServiceDescriptor,
    pub url: String,
    pub tax_id: String,
    /// Its transport measures `clock`.
    pub wsaa: Wsaa,
    pub clock: Arc<AuthorityClock>,
}

impl ServiceClient {
    pub fn new(
        descriptor: &'static ServiceDescriptor,
        runtime: &JournalRuntime,
        wsaa: &Wsaa,
        tax_id: &str,
    ) -> Result<Self> {
        let (clock, mut wsaa) = (runtime.get_clock(&wsaa.url), wsaa.clone());
        wsaa.transport = clock.observe_transport(wsaa.transport);
        Ok(Self {
            descriptor,
            url: wsaa.login.get_url(&descriptor.endpoint)?,
            tax_id: tax_id.to_owned(),
            wsaa,
            clock,
        })
    }

    /// The date in Argentina by ARCA's clock. No transaction may be open.
    pub fn get_today(&self) -> Date {
        self.clock.refresh();
        to_local_date(self.clock.now())
    }

    /// May block for a login.
    pub fn sign_in(&self) -> Result<AuthenticatedClient<'_>, RequestError> {
        self.clock.refresh();
        let ticket =
            self.wsaa.obtain_ticket(self.descriptor.id, &Wait::default()).map_err(to_blocked_error)??;
        Ok(AuthenticatedClient { service_client: self, ticket })
    }

    /// Runs an idempotent `query`. If its ticket is rejected, retries once with a new ticket.
    pub fn run_query<T>(
        &self,
        query: impl Fn(&AuthenticatedClient) -> Result<T, RequestError>,
    ) -> Result<T, RequestError> {
        match query(&self.sign_in()?) {
            Err(request_error) if request_error.kind == RequestErrorKind::TicketInvalidated => {
                query(&self.sign_in()?)
            }
            answer => answer,
        }
    }

    /// Fetches the status of the application, database and authentication servers. Requires no ticket.
    pub fn fetch_server_status(&self, operation: &str) -> Result<[bool; 3], RequestError> {
        let body = match self.descriptor.envelope_style {
            EnvelopeStyle::Wrapped => soap::build_envelope(|_| {}),
            _ => self.wrap_operation(operation, |_| {}),
        };
        let reply = self.post(operation, &body)?;
        soap::parse_response(&reply.body, parse_server_status)
            .map_err(|soap_error| build_unusable_reply_error(&reply, soap_error))
    }

    fn wrap_operation(&self, operation: &str, content: impl FnOnce(&mut XmlWriter)) -> String {
        let (root, declaration) = match self.descriptor.envelope_style {
            EnvelopeStyle::Qualified => (operation.to_owned(), "xmlns"),
            EnvelopeStyle::Wrapped => (format!("s:{operation}Request"), "xmlns:s"),
            EnvelopeStyle::Bare => (format!("s:{operation}"), "xmlns:s"),
        };
        soap::build_envelope(|xml| {
            xml.write_element_with(&root, &[(declaration, self.descriptor.namespace)], content)
        })
    }

    fn post(&self, operation: &str, body: &str) -> Result<TextReply, RequestError> {
        let ServiceDescriptor { namespace, envelope_style, .. } = self.descriptor;
        let action = if *envelope_style == EnvelopeStyle::Bare {
            String::new()
        } else {
            format!("{namespace}{operation}")
        };
        Ok(post(self.wsaa.transport.as_ref(), &self.url, &action, body)?)
    }
}

/// A service client with a ticket. Each call sends one request, without retries.
pub(crate) struct AuthenticatedClient<'a> {
    pub service_client: &'a ServiceClient,
    ticket: Ticket,
}

impl AuthenticatedClient<'_> {
    pub fn call<T>(
        &self,
        operation: &str,
        write: impl FnOnce(&mut XmlWriter),
        read: impl FnOnce(Node) -> ParseResult<T>,
    ) -> Result<Response<T>, RequestError> {
        let content = |xml: &mut XmlWriter| {
            self.write_credentials(xml, |_| {});
            write(xml);
        };
        self.call_with_content(operation, content, read)
    }

    /// Writes the credentials. `more` writes additional elements inside their wrapper.
    pub fn write_credentials(&self, xml: &mut XmlWriter, more: impl FnOnce(&mut XmlWriter)) {
        let (wrapper, names): (&[&str], _) = match self.service_client.descriptor.envelope_style {
            EnvelopeStyle::Qualified => (&["Auth"], ["Token", "Sign", "Cuit"]),
            EnvelopeStyle::Wrapped => (&["authRequest"], ["token", "sign", "cuitRepresentada"]),
            EnvelopeStyle::Bare => (&[], ["token", "sign", "cuitRepresentada"]),
        };
        xml.write_nested(wrapper, |xml| {
            let values = [&self.ticket.token, &self.ticket.sign, &self.service_client.tax_id];
            names.into_iter().zip(values).for_each(|(name, value)| xml.write_text(name, value));
            more(xml);
        });
    }

    /// Like `call`, but `content` writes the credentials itself.
    pub fn call_with_content<T>(
        &self,
        operation: &str,
        content: impl FnOnce(&mut XmlWriter),
        read: impl FnOnce(Node) -> ParseResult<T>,
    ) -> Result<Response<T>, RequestError> {
        let reply = self.post(operation, &self.service_client.wrap_operation(operation, content))?;
        let opened = soap::parse_response(&reply.body, |response| {
            match self.service_client.descriptor.envelope_style {
                EnvelopeStyle::Qualified => read(response.require_child(&format!("{operation}Result"))?),
                _ => read(response),
            }
        });
        match opened {
            Ok(Ok(value)) => Ok(Response { value, reply: reply.body }),
            Ok(Err(errors)) => Err(self.classify_errors(errors).with_reply(&reply.body)),
            Err(soap_error) => Err(self.classify_fault(&reply, soap_error)),
        }
    }

    fn post(&self, operation: &str, body: &str) -> Result<TextReply, RequestError> {
        let mut reply = self.service_client.post(operation, body)?;
        self.ticket.redact(&mut reply.body);
        Ok(reply)
    }

    fn classify_fault(&self, reply: &TextReply, soap_error: SoapError) -> RequestError {
        match &soap_error {
            SoapError::Fault { text, .. }
                if self.service_client.descriptor.envelope_style != EnvelopeStyle::Qualified
                    && is_ticket_fault(text) =>
            {
                self.classify_errors(vec![build_authority_finding(TICKET_FAULT, text)])
                    .with_reply(&reply.body)
            }
            _ => build_unusable_reply_error(reply, soap_error),
        }
    }

    /// Classifies the errors that ARCA returned instead of a result.
    fn classify_errors(&self, mut errors: Vec<Finding>) -> RequestError {
        let ServiceClient { descriptor, tax_id, wsaa, .. } = self.service_client;
        let ([refused, uncovered], service) = (descriptor.ticket_error_codes, descriptor.id);
        let is_refused = |error: &Finding| [refused, TICKET_FAULT].contains(&error.code.as_str());
        // A CUIT that the ticket does not cover has been reported as a bad ticket too.
        let is_uncovered = |error: &Finding| {
            error.code == uncovered || is_refused(error) && is_delegation_fault(&error.spanish)
        };
        if errors.iter().any(|error| descriptor.internal_error_codes.contains(&error.code.as_str())) {
            RequestError::new(RequestErrorKind::Unanswered, errors)
        } else if errors.iter().any(is_uncovered) {
            // The ticket is kept: other issuers may be using it, and WSAA may not give another for hours.
            errors.push(finding!(
                "not_delegated",
                "tax_id",
                "the certificate may not use {service} for {tax_id}: delegate the service to it in ARCA's portal, then reset its ticket",
                "el certificado no puede usar {service} por {tax_id}: deléguele el servicio en el portal de ARCA y restablezca su ticket",
            ));
            RequestError::blocked(errors)
        } else if errors.iter().any(is_refused) {
            let discarded = wsaa.discard_ticket(service, &self.ticket);
            discarded.map_or_else(to_blocked_error, |()| {
                RequestError::new(RequestErrorKind::TicketInvalidated, errors)
            })
        } else {
            RequestError::blocked(errors)
        }
    }
}

pub(crate) fn parse_server_status(response: Node) -> Result<[bool; 3], String> {
    let server = |name: &str| {
        let node = response.descendants().find(|node| node.tag_name().name().eq_ignore_ascii_case(name));
        node.map(|node| node.get_text() == "OK").ok_or_else(|| format!("no {name} in the reply"))
    };
    Ok([server("appserver")?, server("dbserver")?, server("authserver")?])
}

/// These faults have no code of their own.
pub(crate) fn is_ticket_fault(text: &str) -> bool {
    let text = text.to_lowercase();
    text.contains("token") || text.contains("la firma") || is_delegation_fault(&text)
}

fn is_delegation_fault(text: &str) -> bool {
    text.contains("relaciones") || text.contains("representad")
}

/// Wraps a message from ARCA. It is truncated, because it may be copied to every document of a request.
pub(crate) fn build_authority_finding(code: &str, text: &str) -> Finding {
    let (code, text) = (truncate_text(code), &text[..text.floor_char_boundary(1_000)]);
    finding!(code, "", "ARCA says: {text}", "ARCA informa: {text}")
}

pub(crate) fn to_blocked_error(error: Error) -> RequestError {
    RequestError::blocked(error.findings().to_vec())
}
