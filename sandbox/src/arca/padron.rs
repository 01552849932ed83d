//! Padrón A5: a CUIT's identity and tax registrations.

use super::calendar::format_instant;
use super::endpoint::{
    Endpoint, OperationError, OperationKind, OperationResult, Reply, Request, RequestContext,
};
use super::soap::CXF;
use super::wsaa::TicketError;
use crate::error::ensure;
use crate::xml::{Element, Writer};
use crate::{Error, Response};

const MAX_LIST_LENGTH: usize = 250;
const NOT_FOUND: &str = "No existe persona con ese Id";

pub(super) static ENDPOINT: Endpoint = Endpoint {
    path: "/sr-padron/webservices/personaServiceA5",
    namespace: "http://a5.soap.ws.server.puc.sr/",
    ticket: "ws_sr_constancia_inscripcion",
    request_suffix: "",
    operations: &[
        ("dummy", OperationKind::Dummy, check_health),
        ("getPersona_v2", OperationKind::Taxpayer, get_taxpayer),
        ("getPersonaList_v2", OperationKind::Taxpayer, list_taxpayers),
    ],
    find_credentials: |payload| {
        ["token", "sign", "cuitRepresentada"].map(|name| payload.unqualified_child(name))
    },
    map_ticket_error: TicketError::into_soap_fault,
    build_response,
};

/// A tax's id and name.
type Tax = (i32, &'static str);

enum TaxStatus {
    General(Tax),
    Monotributo,
    /// Exists, but is not registered for any tax.
    NoTaxes,
    /// ARCA withholds the registration certificate.
    Withheld,
}

pub(super) struct Taxpayer {
    name: String,
    tax_status: TaxStatus,
    address: String,
}

impl Taxpayer {
    pub fn new(name: &str, vat_status: &str, address: Option<&str>) -> crate::Result<Self> {
        ensure(!name.trim().is_empty(), format_args!("name must not be blank, got {name:?}"))?;
        let tax_status = match vat_status {
            "registered" => TaxStatus::General((30, "IVA")),
            "exempt" => TaxStatus::General((32, "IVA EXENTO")),
            "not_reached" => TaxStatus::General((34, "IVA NO ALCANZADO")),
            "monotributo" => TaxStatus::Monotributo,
            "none" => TaxStatus::NoTaxes,
            "error" => TaxStatus::Withheld,
            _ => {
                let choices = "registered, monotributo, exempt, not_reached, none or error";
                return Err(Error::Invalid(format!("vat_status must be {choices}, got {vat_status:?}")));
            }
        };
        Ok(Self {
            name: name.to_owned(),
            tax_status,
            address: address.unwrap_or("CALLE FICTICIA 123").to_owned(),
        })
    }

    fn write(&self, cuit: i64, xml: &mut Writer) {
        if let TaxStatus::Withheld = self.tax_status {
            return write_error(cuit, "La constancia esta bloqueada por datos pendientes", xml);
        }
        xml.write_element("datosGenerales", |xml| self.write_identity(cuit, xml));
        match self.tax_status {
            TaxStatus::General(tax) => xml.write_element("datosRegimenGeneral", |xml| write_tax(tax, xml)),
            TaxStatus::Monotributo => {
                xml.write_element("datosMonotributo", |xml| write_tax((20, "MONOTRIBUTO"), xml));
                // As in ARCA's replies, the general block is present too, without a VAT entry.
                xml.write_element("datosRegimenGeneral", |xml| write_tax((308, "APORTES DE AUTONOMOS"), xml));
            }
            TaxStatus::NoTaxes | TaxStatus::Withheld => {}
        }
    }

    /// A company's CUIT starts with 3. A person's name is split after its first word, the surname.
    fn write_identity(&self, cuit: i64, xml: &mut Writer) {
        let is_company = cuit >= 30_000_000_000;
        let (surname, given_names) = self.name.split_once(' ').unwrap_or((&self.name, ""));
        if !is_company {
            xml.write_text("apellido", surname);
        }
        xml.write_element("domicilioFiscal", |xml| {
            xml.write_text("codPostal", "1000");
            xml.write_text("descripcionProvincia", "CIUDAD AUTONOMA BUENOS AIRES");
            xml.write_text("direccion", &self.address);
            xml.write_value("idProvincia", 0);
            xml.write_text("tipoDomicilio", "FISCAL");
        });
        xml.write_text("estadoClave", "ACTIVO");
        xml.write_value("idPersona", cuit);
        xml.write_value("mesCierre", 12);
        if is_company {
            xml.write_text("razonSocial", &self.name);
        } else if !given_names.is_empty() {
            xml.write_text("nombre", given_names);
        }
        xml.write_text("tipoClave", "CUIT");
        xml.write_text("tipoPersona", if is_company { "JURIDICA" } else { "FISICA" });
    }
}

fn check_health(_: &mut RequestContext) -> OperationResult {
    let servers = Reply::from_healthy_servers(["appserver", "authserver", "dbserver"]).result;
    Ok(Reply::build(|xml| xml.write_element("return", |xml| xml.append(&servers))))
}

fn get_taxpayer(context: &mut RequestContext) -> OperationResult {
    let cuit = context.payload.unqualified_child("idPersona").parse_integer()?;
    let taxpayer =
        context.registry.taxpayers.get(&cuit).ok_or_else(|| OperationError::Fault(NOT_FOUND.to_owned()))?;
    Ok(Reply::build(|xml| {
        xml.write_element("personaReturn", |xml| {
            taxpayer.write(cuit, xml);
            write_metadata(context, xml);
        });
    }))
}

fn list_taxpayers(context: &mut RequestContext) -> OperationResult {
    let ids = context.payload.unqualified_children("idPersona");
    let cuits = ids.map(Element::parse_integer).collect::<Result<Vec<i64>, _>>()?;
    if !(1..=MAX_LIST_LENGTH).contains(&cuits.len()) {
        return Err(OperationError::Fault(format!("La lista debe tener de 1 a {MAX_LIST_LENGTH} claves")));
    }
    Ok(Reply::build(|xml| {
        xml.write_element("personaListReturn", |xml| {
            write_metadata(context, xml);
            for cuit in cuits {
                xml.write_element("persona", |xml| match context.registry.taxpayers.get(&cuit) {
                    Some(taxpayer) => taxpayer.write(cuit, xml),
                    None => write_error(cuit, NOT_FOUND, xml),
                });
            }
        });
    }))
}

fn write_tax((id, name): Tax, xml: &mut Writer) {
    xml.write_element("impuesto", |xml| {
        xml.write_text("descripcionImpuesto", name);
        xml.write_text("estadoImpuesto", "AC");
        xml.write_value("idImpuesto", id);
        xml.write_value("periodo", 202_001);
    });
}

fn write_error(cuit: i64, error: &str, xml: &mut Writer) {
    xml.write_element("errorConstancia", |xml| {
        xml.write_text("error", error);
        xml.write_value("idPersona", cuit);
    });
}

fn write_metadata(context: &RequestContext, xml: &mut Writer) {
    xml.write_element("metadata", |xml| {
        xml.write_value("fechaHora", format_instant(context.now));
        xml.write_text("servidor", "Talonario Sandbox");
    });
}

/// The service has no error codes: every failure is a SOAP fault, distinguished only by its text.
fn build_response(request: &Request, result: OperationResult) -> Response {
    match result {
        Ok(reply) => CXF
            .build_unqualified_reply(ENDPOINT.namespace, request.operation, |xml| xml.append(&reply.result)),
        Err(OperationError::Fault(message)) => CXF.build_fault("Server", &message, false),
        Err(_) => CXF.build_fault("Server", "Error interno del servidor", false),
    }
}
