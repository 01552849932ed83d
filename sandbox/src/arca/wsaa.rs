//! WSAA, which exchanges a signed request for a ticket to another service.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use openssl::sha::sha256;
use serde::{Deserialize, Serialize};

use super::calendar::format_instant;
use super::cms::{self, VerifiedContent};
use super::endpoint::OperationError;
use super::soap::AXIS;
use crate::authorities::ServiceCall;
use crate::error::ensure;
use crate::xml::{self, Element, Writer};
use crate::{FaultKind, Response, SandboxOptions, lock};

pub(crate) const PATH: &str = "/ws/services/LoginCms";
pub(crate) const LOGIN: &str = "loginCms";
const NAMESPACE: &str = "http://wsaa.view.sua.dvadac.desein.afip.gov";
const AXIS_NAMESPACE: &str = "http://xml.apache.org/axis/";
const SOURCE: &str = "CN=wsaa, O=Talonario Sandbox, C=AR";
const DAY: SignedDuration = SignedDuration::from_hours(24);
const SERVICES: [&str; 9] = [
    "wsfe",
    "wsfex",
    "wsmtxca",
    "wscdc",
    "wsfecred",
    "ws_sr_constancia_inscripcion",
    "ws_sr_padron_a4",
    "ws_sr_padron_a10",
    "ws_sr_padron_a13",
];

/// A token's content. Tokens are self-contained, like ARCA's, so they stay valid across restarts.
#[derive(Serialize, Deserialize)]
struct Ticket {
    id: i64,
    #[serde(rename = "era")]
    generation: i64,
    service: String,
    expires: Timestamp,
    cuits: Vec<i64>,
}

/// Why a service rejects a ticket.
pub(super) enum TicketError {
    Missing,
    Forged,
    OtherService,
    Expired,
    CuitNotCovered,
}

impl TicketError {
    /// The Java services return a SOAP fault, distinguished only by its text.
    pub fn into_soap_fault(self) -> OperationError {
        let message = match self {
            Self::Missing | Self::Forged => "Token malformado",
            Self::OtherService => "Token emitido para otro servicio",
            Self::Expired => "Token vencido",
            Self::CuitNotCovered => "La CUIT representada no esta entre las relaciones del token",
        };
        OperationError::Fault(message.to_owned())
    }
}

pub(crate) struct Wsaa {
    hold_off: SignedDuration,
    ticket_life: SignedDuration,
    /// By certificate fingerprint and service.
    last_logins: BTreeMap<(Vec<u8>, String), Timestamp>,
    /// Pairs of holder and represented CUIT.
    delegations: BTreeSet<(i64, i64)>,
    refused_services: BTreeSet<String>,
    login_count: i64,
    /// Incremented by `expire_tickets`. Tickets of another generation are expired.
    generation: i64,
}

impl Wsaa {
    pub fn new(options: &SandboxOptions) -> crate::Result<Self> {
        ensure(
            options.login_hold_off_ms >= 0,
            format_args!("login_hold_off_ms must not be negative, got {}", options.login_hold_off_ms),
        )?;
        ensure(
            options.ticket_life_ms > 0,
            format_args!("ticket_life_ms must be positive, got {}", options.ticket_life_ms),
        )?;
        Ok(Self {
            // The hold-off ends when the ticket expires.
            hold_off: SignedDuration::from_millis(options.login_hold_off_ms.min(options.ticket_life_ms)),
            ticket_life: SignedDuration::from_millis(options.ticket_life_ms),
            last_logins: BTreeMap::new(),
            delegations: BTreeSet::new(),
            refused_services: BTreeSet::new(),
            login_count: 0,
            generation: 0,
        })
    }

    pub fn login_count(&self) -> i64 {
        self.login_count
    }

    pub fn delegate(&mut self, holder: i64, represented: i64) {
        self.delegations.insert((holder, represented));
    }

    pub fn refuse_service(&mut self, service: &str) -> crate::Result<()> {
        ensure(
            SERVICES.contains(&service),
            format_args!("service must be a WSAA service id such as wsfex, got {service:?}"),
        )?;
        self.refused_services.insert(service.to_owned());
        Ok(())
    }

    pub fn expire_tickets(&mut self) {
        self.generation += 1;
        self.last_logins.clear();
    }

    /// Checks that the ticket authorizes `service` for `cuit`.
    pub(super) fn validate_ticket(
        &self,
        now: Timestamp,
        service: &str,
        token: &str,
        sign: &str,
        cuit: i64,
    ) -> Result<(), TicketError> {
        let json = BASE64_STANDARD
            .decode(token)
            .ok()
            .filter(|_| sign == compute_sign(token))
            .ok_or(TicketError::Forged)?;
        match serde_json::from_slice::<Ticket>(&json).map_err(|_| TicketError::Forged)? {
            ticket if ticket.service != service => Err(TicketError::OtherService),
            ticket if ticket.generation != self.generation || now >= ticket.expires => {
                Err(TicketError::Expired)
            }
            ticket if !ticket.cuits.contains(&cuit) => Err(TicketError::CuitNotCovered),
            _ => Ok(()),
        }
    }

    fn grant_ticket(
        &mut self,
        now: Timestamp,
        verified: &VerifiedContent,
        service: String,
    ) -> Result<Ticket, &'static str> {
        if self.refused_services.contains(&service) {
            return Err("coe.notAuthorized");
        }
        let key = (verified.fingerprint.clone(), service.clone());
        if self.last_logins.get(&key).is_some_and(|last| now.duration_since(*last).abs() < self.hold_off) {
            return Err("coe.alreadyAuthenticated");
        }
        self.last_logins.insert(key, now);
        self.login_count += 1;
        let delegated = self.delegations.iter().filter(|(holder, _)| Some(*holder) == verified.cuit);
        Ok(Ticket {
            id: self.login_count,
            generation: self.generation,
            service,
            expires: now.checked_add(self.ticket_life).unwrap_or(Timestamp::MAX),
            cuits: delegated.map(|(_, represented)| *represented).chain(verified.cuit).collect(),
        })
    }
}

/// Handles `loginCms`.
pub(crate) fn handle_request(
    wsaa: &Mutex<Wsaa>,
    now: Timestamp,
    call: ServiceCall,
    fault: Option<&FaultKind>,
) -> Response {
    if let Some(FaultKind::WsaaFault { code }) = fault {
        return build_fault_reply(code);
    }
    match log_in(wsaa, now, call) {
        Ok(ticket) => AXIS.build_response(200, |xml| {
            xml.write_element_with_attributes("loginCmsResponse", &[("xmlns", NAMESPACE)], |xml| {
                xml.write_text("loginCmsReturn", &ticket)
            });
        }),
        Err(code) => build_fault_reply(code),
    }
}

/// Returns the ticket's XML or a fault code.
fn log_in(wsaa: &Mutex<Wsaa>, now: Timestamp, call: ServiceCall) -> Result<String, &'static str> {
    call.soap_action.ok_or("Client.NoSOAPAction")?;
    let document = xml::parse_document(call.body).ok_or("Client")?;
    let request = Some(Element::find_soap_payload(&document))
        .filter(|request| request.name() == LOGIN)
        .ok_or("Client")?;
    let verified = cms::verify_cms(request.child("in0").text(), now)?;
    let service = parse_ticket_request(&String::from_utf8_lossy(&verified.content), now)?;
    let ticket = lock(wsaa).grant_ticket(now, &verified, service)?;
    let token = BASE64_STANDARD.encode(serde_json::to_vec(&ticket).map_err(|_| "wsaa.internalError")?);

    Ok(Writer::build_document(|xml| {
        xml.write_element_with_attributes("loginTicketResponse", &[("version", "1.0")], |xml| {
            xml.write_element("header", |xml| {
                xml.write_text("source", SOURCE);
                xml.write_text("destination", &verified.subject);
                xml.write_value("uniqueId", ticket.id);
                xml.write_value("generationTime", format_instant(now));
                xml.write_value("expirationTime", format_instant(ticket.expires));
            });
            xml.write_element("credentials", |xml| {
                xml.write_text("token", &token);
                xml.write_text("sign", &compute_sign(&token));
            });
        });
    }))
}

/// Validates a ticket request (TRA) and returns the requested service.
fn parse_ticket_request(tra: &str, now: Timestamp) -> Result<String, &'static str> {
    let document = xml::parse_document(tra).ok_or("xml.bad")?;
    let root = Element::root(&document);
    let (header, service) = (root.child("header"), root.child("service").text());
    let parse_offset_from_now =
        |name| header.child(name).text().parse().map(|time| now.duration_until(time)).ok();
    let require = |condition: bool, code| if condition { Ok(()) } else { Err(code) };

    require(root.name() == "loginTicketRequest" && root.namespace().is_none(), "xml.bad")?;
    require(header.child("uniqueId").text().parse::<u32>().is_ok(), "xml.bad")?;
    require((3..=32).contains(&service.len()), "xml.bad")?;
    require(matches!(root.attribute("version"), None | Some("1" | "1.0")), "xml.version.notSupported")?;
    let generation_offset = parse_offset_from_now("generationTime").ok_or("xml.generationTime.invalid")?;
    require((-DAY..=SignedDuration::ZERO).contains(&generation_offset), "xml.generationTime.invalid")?;
    let expiration_offset = parse_offset_from_now("expirationTime").ok_or("xml.expirationTime.invalid")?;
    require(expiration_offset.is_positive(), "xml.expirationTime.expired")?;
    require(expiration_offset <= DAY, "xml.expirationTime.invalid")?;
    require(SERVICES.contains(&service), "wsn.notFound")?;
    Ok(service.to_owned())
}

/// A digest detects a corrupt or mismatched token and sign; the sandbox needs no real signature.
fn compute_sign(token: &str) -> String {
    BASE64_STANDARD.encode(sha256(token.as_bytes()))
}

fn build_fault_reply(code: &str) -> Response {
    let write_axis_element = |xml: &mut Writer, name, prefix, text: &str| {
        xml.write_element_with_attributes(name, &[(prefix, AXIS_NAMESPACE)], |xml| {
            xml.write_characters(text)
        });
    };
    AXIS.build_response(500, |xml| {
        xml.write_element("soapenv:Fault", |xml| {
            write_axis_element(xml, "faultcode", "xmlns:ns1", &format!("ns1:{code}"));
            xml.write_text("faultstring", get_fault_message(code));
            xml.write_element("detail", |xml| {
                write_axis_element(
                    xml,
                    "ns2:exceptionName",
                    "xmlns:ns2",
                    "gov.afip.desein.dvadac.sua.view.wsaa.LoginFault",
                );
                write_axis_element(xml, "ns3:hostname", "xmlns:ns3", "localhost");
            });
        });
    })
}

fn get_fault_message(code: &str) -> &'static str {
    match code {
        "Client" => "El mensaje no es un pedido SOAP de loginCms",
        "Client.NoSOAPAction" => "Falta el encabezado SOAPAction",
        "coe.alreadyAuthenticated" => "El CEE ya posee un TA valido para el acceso al WSN solicitado",
        "coe.notAuthorized" => "Computador no autorizado a acceder al servicio",
        "cms.bad" => "El CMS no es valido",
        "cms.bad.base64" => "No se puede decodificar el BASE64",
        "cms.cert.notFound" => "No se ha encontrado certificado de firma en el CMS",
        "cms.cert.expired" => "Certificado expirado",
        "cms.cert.invalid" => "Certificado con fecha de generación posterior a la actual",
        "cms.cert.untrusted" => "Certificado no emitido por AC de confianza",
        "cms.sign.invalid" => "Firma inválida o algoritmo no soportado",
        "xml.bad" => "No se ha podido interpretar el XML contra el SCHEMA",
        "xml.version.notSupported" => "La versión del documento no es soportada",
        "xml.generationTime.invalid" => {
            "generationTime posee formato o dato inválido (ej: en el futuro o más de 24 horas de antigüedad)"
        }
        "xml.expirationTime.expired" => "El tiempo de expiración es inferior a la hora actual",
        "xml.expirationTime.invalid" => "expirationTime posee formato o dato inválido (ej: más de 24 horas)",
        "wsn.notFound" => "Servicio informado inexistente",
        _ => "No se ha podido procesar el requerimiento",
    }
}
