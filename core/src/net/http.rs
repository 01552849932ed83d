//! An HTTP client with timeouts, whose errors distinguish unsent requests from unanswered ones.

use std::io::Read;
use std::net::IpAddr;

use jiff::Timestamp;
use openssl::x509::X509;
use ureq::Agent;
pub use ureq::http::Method;
use ureq::http::Uri;
use ureq::unversioned::transport::{Connector, TcpConnector};

use crate::crypto::certificate::read_chain;
use crate::encoding::xml::decode_text;
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::runtime::fork::PerProcess;
use crate::runtime::host::to_duration;

const MAX_REPLY_BYTES: u64 = 16 << 20;
const MAX_CONNECT_TIMEOUT_MS: i64 = 10_000;

/// An HTTP request.
pub struct Request<'a> {
    /// The HTTP method.
    pub method: Method,
    /// The target URL.
    pub url: &'a str,
    /// The headers, including the content type.
    pub headers: &'a [(&'a str, &'a str)],
    /// The body. It contains credentials, so it is never logged or stored.
    pub body: &'a str,
}

/// An HTTP response, with any status.
pub struct Reply<Body = Vec<u8>> {
    /// The HTTP status.
    pub status: u16,
    /// The decompressed body.
    pub body: Body,
    /// The `Date` header.
    pub date: Option<Timestamp>,
}

pub(crate) type TextReply = Reply<String>;

/// Why no reply was received.
#[derive(Debug)]
pub enum NoReply {
    /// No byte of the request was sent, so it had no effect.
    NotSent(String),
    /// Transmission started, so the request may have taken effect or may still do so.
    Unanswered(String),
}

impl NoReply {
    pub(crate) fn to_finding(&self) -> Finding {
        match self {
            Self::NotSent(cause) if cause.starts_with(super::tls::UNTRUSTED_CERTIFICATE) => finding!(
                "untrusted_server",
                "ca_certificate",
                "nothing was sent: {cause}. If a proxy of yours signs it, give its root as ca_certificate",
                "no se envió nada: {cause}. Si lo firma un proxy propio, indique su raíz en ca_certificate",
            ),
            Self::NotSent(cause) => finding!(
                "unreachable",
                "",
                "the authority cannot be reached, and nothing was sent: {cause}",
                "no se puede contactar al organismo y no se envió nada: {cause}",
            ),
            Self::Unanswered(cause) => finding!(
                "no_answer",
                "",
                "the authority gave no usable answer: {cause}",
                "el organismo no dio una respuesta utilizable: {cause}",
            ),
        }
    }
}

/// Sends requests to an authority. It never retries.
pub trait Transport: Send + Sync {
    /// Blocks until the reply arrives or the timeout expires.
    fn send_request(&self, request: &Request) -> Result<Reply, NoReply>;
}

impl dyn Transport + '_ {
    /// Sends a POST request and decodes the reply's body as text.
    pub(crate) fn post_text(
        &self,
        url: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Result<TextReply, NoReply> {
        let reply = self.send_request(&Request { method: Method::POST, url, headers, body })?;
        Ok(Reply { status: reply.status, body: decode_text(reply.body), date: reply.date })
    }
}

/// The production transport.
pub(crate) struct HttpTransport {
    timeout_ms: i64,
    extra_roots: Vec<X509>,
    agent: PerProcess<Agent>,
}

impl HttpTransport {
    /// `ca_certificate` holds roots to trust in addition to the bundled ones.
    pub fn new(timeout_ms: i64, ca_certificate: Option<&[u8]>) -> Result<Self> {
        let extra_roots = ca_certificate.map(|bytes| read_chain("ca_certificate", bytes)).transpose()?;
        Ok(Self { timeout_ms, extra_roots: extra_roots.unwrap_or_default(), agent: PerProcess::default() })
    }

    fn build_agent(&self) -> Agent {
        let config = Agent::config_builder()
            .timeout_global(Some(to_duration(self.timeout_ms)))
            .timeout_connect(Some(to_duration(self.timeout_ms.min(MAX_CONNECT_TIMEOUT_MS))))
            // A fault's body matters, and a redirect or a proxy would disclose credentials to a third party.
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .max_idle_connections(64)
            .max_idle_connections_per_host(32)
            .user_agent(concat!("talonario/", env!("CARGO_PKG_VERSION")))
            .build();
        let connector =
            TcpConnector::default().chain(super::tls::TlsConnector::new(self.extra_roots.clone()));
        Agent::with_parts(config, connector, super::dns_cache::CachingResolver::default())
    }

    fn execute_request(&self, request: &Request) -> Result<Reply, ureq::Error> {
        let mut builder = ureq::http::Request::builder().method(&request.method).uri(request.url);
        for (name, value) in request.headers {
            builder = builder.header(*name, *value);
        }
        let agent = self.agent.get_or_init(|| self.build_agent());
        let mut response = match request.method {
            Method::GET | Method::HEAD => agent.run(builder.body(())?)?,
            _ => agent.run(builder.body(request.body)?)?,
        };
        let date = response
            .headers()
            .get("date")
            .and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date.as_bytes()).ok());
        // The limit applies after decompression; ureq's own limit applies before.
        let mut body = Vec::new();
        if response.body_mut().as_reader().take(MAX_REPLY_BYTES + 1).read_to_end(&mut body)? as u64
            > MAX_REPLY_BYTES
        {
            return Err(std::io::Error::other("the reply is over the limit of 16 MiB").into());
        }
        Ok(Reply { status: response.status().as_u16(), body, date })
    }
}

impl Transport for HttpTransport {
    fn send_request(&self, request: &Request) -> Result<Reply, NoReply> {
        super::tls::REQUEST_STARTED.set(false);
        self.execute_request(request).map_err(|error| {
            let cause = match error {
                ureq::Error::Io(error) => error.to_string(),
                other => other.to_string(),
            };
            if super::tls::REQUEST_STARTED.get() {
                NoReply::Unanswered(cause)
            } else {
                NoReply::NotSent(cause)
            }
        })
    }
}

/// Returns the scheme, host and port of `base_url`. Plain HTTP is allowed on loopback only.
pub(crate) fn parse_origin(base_url: &str) -> Result<String> {
    let parse = || {
        let uri: Uri = base_url.trim().parse().ok()?;
        let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str().to_ascii_lowercase());
        let host = uri.host()?.trim_matches(['[', ']']);
        let loopback =
            host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let is_origin_only = uri.path() == "/" && uri.query().is_none() && !authority.contains('@');
        (is_origin_only && (scheme == "https" || scheme == "http" && loopback))
            .then(|| format!("{scheme}://{authority}"))
    };
    parse().ok_or_else(|| {
        // User information and query strings may contain credentials.
        let value =
            if base_url.contains(['@', '?']) { "the URL".to_owned() } else { format!("{base_url:?}") };
        let spanish_value = if base_url.contains(['@', '?']) { "la URL" } else { &value };
        Error::setup(finding!(
            "base_url",
            "base_url",
            "{value} must be https://host[:port] with no path, or http:// on loopback only",
            "{spanish_value} debe ser https://host[:puerto] sin ruta, o http:// solo en loopback",
        ))
    })
}

pub(crate) fn build_missing_base_url_finding() -> Finding {
    finding!(
        "base_url",
        "base_url",
        "the sandbox environment needs the address of a running sandbox",
        "el ambiente sandbox necesita la dirección de un sandbox en marcha",
    )
}

#[cfg(test)]
mod tests;
