//! The `loginCms` exchange: builds the signed request and classifies the reply.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};

use super::settings::ArcaLogin;
use super::ticket::Ticket;
use super::transport::{build_unusable_reply_error, post};
use crate::arca::calendar::OFFSET;
use crate::encoding::xml;
use crate::encoding::xml::{NodeExt, XmlWriter};
use crate::journal::{RequestError, RequestErrorKind};
use crate::model::finding::{Finding, finding};
use crate::model::options::{Environment, SANDBOX_MARK};
use crate::net::http::{NoReply, TextReply, Transport};
use crate::net::soap;
use crate::net::soap::SoapError;
use crate::runtime::host::Host;

const NAMESPACE: &str = "http://wsaa.view.sua.dvadac.desein.afip.gov";
/// The offset of a request's generation and expiration times from now, as in ARCA's samples.
const MARGIN: SignedDuration = SignedDuration::from_mins(10);

/// The class of a failed login.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LoginFailure {
    /// No ticket was issued; an immediate retry is allowed.
    Refused,
    /// No ticket was issued; WSAA is temporarily unavailable.
    Busy,
    /// No ticket was issued, because an earlier login received one.
    HeldOff,
    /// A ticket may have been issued.
    Lost,
}

/// The ticket with its XML.
type LoginResult = Result<(Ticket, String), (LoginFailure, RequestError)>;

pub(crate) fn log_in(
    host: &dyn Host,
    transport: &dyn Transport,
    url: &str,
    login: &ArcaLogin,
    service: &str,
) -> LoginResult {
    let attempt = |now| {
        let signed =
            login.certificate.sign_cms(build_access_request(service, now, host.random() as u32).as_bytes());
        let signed = signed
            .map_err(|error| (LoginFailure::Refused, RequestError::blocked(error.findings().to_vec())))?;
        post(transport, url, "", &build_login_envelope(&signed)).map_err(|no_reply| match no_reply {
            NoReply::NotSent(_) => (LoginFailure::Refused, no_reply.into()),
            NoReply::Unanswered(cause) => (
                LoginFailure::Lost,
                RequestError::new(
                    RequestErrorKind::Unanswered,
                    vec![build_lost_login_finding_with_cause(&cause)],
                ),
            ),
        })
    };
    let reply = attempt(host.now())?;
    let result = read_reply(&reply, login.environment, host.now());
    let is_clock_error = |request_error: &RequestError| {
        request_error.findings.iter().any(|finding| finding.code.contains("Time."))
    };
    match (&result, reply.date) {
        // The local clock is wrong: retry with the time in the reply's `Date` header.
        (Err((LoginFailure::Refused, request_error)), Some(server_time)) if is_clock_error(request_error) => {
            let skew = host.now().duration_since(server_time).as_secs();
            tracing::warn!("this machine's clock is {skew} s ahead of ARCA's");
            read_reply(&attempt(server_time)?, login.environment, host.now())
        }
        _ => result,
    }
}

fn build_access_request(service: &str, now: Timestamp, unique_id: u32) -> String {
    let format_time =
        |shift| format!("{:.0}", now.saturating_add(shift).unwrap_or(now).display_with_offset(OFFSET));
    XmlWriter::build_document(|xml| {
        xml.write_element_with("loginTicketRequest", &[("version", "1.0")], |xml| {
            xml.write_element("header", |xml| {
                xml.write_text("uniqueId", unique_id);
                xml.write_text("generationTime", format_time(-MARGIN));
                xml.write_text("expirationTime", format_time(MARGIN));
            });
            xml.write_text("service", service);
        });
    })
}

fn build_login_envelope(cms: &[u8]) -> String {
    soap::build_envelope(|xml| {
        xml.write_element_with("loginCms", &[("xmlns", NAMESPACE)], |xml| {
            xml.write_text("in0", BASE64_STANDARD.encode(cms))
        });
    })
}

pub(crate) fn read_reply(reply: &TextReply, environment: Environment, now: Timestamp) -> LoginResult {
    // The body may contain all or part of a ticket, so it is not stored.
    let build_lost_error = |soap_error| {
        let cause = build_unusable_reply_error(reply, soap_error).findings.remove(0);
        (
            LoginFailure::Lost,
            RequestError::new(RequestErrorKind::Unanswered, vec![build_lost_login_finding(), cause]),
        )
    };
    match soap::parse_response(&reply.body, |response| response.parse_required::<String>("loginCmsReturn")) {
        Ok(xml) => {
            let (mut ticket, generated) = read_ticket(&xml, environment)
                .map_err(|finding| (LoginFailure::Lost, RequestError::blocked(vec![finding])))?;
            // Convert the expiry to the local clock, or skew would discard valid tickets or keep expired
            // ones.
            if let Some(skew) =
                generated.map(|generated| now.duration_since(generated)).filter(|skew| skew.abs() > MARGIN)
            {
                ticket.expires_ms += skew.as_millis() as i64;
            }
            Ok((ticket, xml))
        }
        Err(SoapError::Fault { code, text }) => match classify_fault(&code) {
            Some((LoginFailure::Busy, finding)) => {
                Err((LoginFailure::Busy, RequestError::new(RequestErrorKind::Unreachable, vec![finding])))
            }
            Some((failure, finding)) => Err((failure, RequestError::blocked(vec![finding]))),
            None => Err(build_lost_error(SoapError::Fault { code, text })),
        },
        Err(cause) => Err(build_lost_error(cause)),
    }
}

/// Classifies the fault codes that prove that no ticket was issued.
fn classify_fault(code: &str) -> Option<(LoginFailure, Finding)> {
    Some(match code {
        "coe.alreadyAuthenticated" => (
            LoginFailure::HeldOff,
            finding!(
                code,
                "",
                "this certificate logged in a moment ago from somewhere that does not share this database",
                "este certificado hizo login hace poco desde un sistema que no comparte esta base de datos",
            ),
        ),
        "wsn.unavailable" | "wsaa.unavailable" => (
            LoginFailure::Busy,
            finding!(code, "", "ARCA's login is out of service", "el login de ARCA está fuera de servicio"),
        ),
        "coe.notAuthorized" | "wsn.notFound" => (
            LoginFailure::Refused,
            finding!(
                code,
                "certificate",
                "the certificate is not linked to this service: do so in ARCA's Administrador de Relaciones, or in WSASS for homologation",
                "el certificado no está asociado a este servicio: hágalo en el Administrador de Relaciones de ARCA, o en WSASS para homologación",
            ),
        ),
        "cms.cert.expired" | "cms.cert.invalid" | "cms.cert.untrusted" => (
            LoginFailure::Refused,
            finding!(
                code,
                "certificate",
                "ARCA rejects the certificate: it is outside its validity period, or was not issued for this environment",
                "ARCA rechaza el certificado: está fuera de vigencia o no fue emitido para este ambiente",
            ),
        ),
        _ if code.starts_with("xml.") && code.contains("Time.") => (
            LoginFailure::Refused,
            finding!(
                code,
                "",
                "this machine's clock is wrong: set it",
                "el reloj de este equipo está mal: ajústelo"
            ),
        ),
        _ if code.starts_with("cms.") || code.starts_with("xml.") => (
            LoginFailure::Refused,
            finding!(
                code,
                "",
                "ARCA cannot read the signed login request",
                "ARCA no puede leer el pedido de login firmado"
            ),
        ),
        _ => return None,
    })
}

/// Parses a `loginTicketResponse` into its ticket and its generation time.
pub(crate) fn read_ticket(
    text: &str,
    environment: Environment,
) -> Result<(Ticket, Option<Timestamp>), Finding> {
    let read = || -> Result<_, String> {
        let document = xml::parse(text)?;
        let root = document.root_element();
        let (header, credentials) = (root.require_child("header")?, root.require_child("credentials")?);
        let expires_ms = header.parse_required::<Timestamp>("expirationTime")?.as_millisecond();
        let ticket = Ticket {
            token: credentials.parse_required("token")?,
            sign: credentials.parse_required("sign")?,
            expires_ms,
        };
        let from_sandbox = header.find_text("source").is_some_and(|source| source.contains(SANDBOX_MARK));
        Ok((ticket, header.parse_optional("generationTime")?, from_sandbox))
    };
    match read() {
        Ok((.., true)) if environment == Environment::Production => Err(finding!(
            "sandbox_in_production",
            "environment",
            "the ticket comes from the sandbox, which cannot stand for production",
            "el ticket viene del sandbox, que no puede usarse como producción",
        )),
        Ok((ticket, generated, _)) => Ok((ticket, generated)),
        Err(cause) => Err(finding!(
            "ticket_unreadable",
            "",
            "not a WSAA ticket: {cause}",
            "no es un ticket de WSAA: {cause}"
        )),
    }
}

pub(crate) fn build_lost_login_finding() -> Finding {
    finding!(
        "login_lost",
        "",
        "a login was never answered, so a valid ticket may exist that was not stored",
        "un login quedó sin respuesta y puede haber un ticket vigente que nadie tiene",
    )
}

pub(crate) fn build_lost_login_finding_with_cause(cause: &str) -> Finding {
    let Finding { english, spanish, .. } = build_lost_login_finding();
    finding!("login_lost", "", "{english}: {cause}", "{spanish}: {cause}")
}

#[cfg(test)]
mod tests;
