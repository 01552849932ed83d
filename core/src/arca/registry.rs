//! Padrón A5: the identity and VAT status of a CUIT.

use roxmltree::Node;
use serde::Serialize;

use super::auth::settings::Endpoint;
use super::codes;
use super::codes::{ArcaIdType, VatStatus};
use super::invoice::input::ArcaBuyer;
use super::soap::{
    AuthenticatedClient, EnvelopeStyle, ServiceClient, ServiceDescriptor, build_authority_finding,
};
use crate::encoding::digits::normalize_id;
use crate::encoding::json::truncate_text;
use crate::encoding::xml::{NodeExt, XmlWriter};
use crate::journal::RequestError;
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};

pub(crate) const DESCRIPTOR: ServiceDescriptor = ServiceDescriptor {
    id: "ws_sr_constancia_inscripcion",
    endpoint: Endpoint {
        production: "aws.afip.gov.ar",
        homologation: "awshomo.afip.gov.ar",
        path: "/sr-padron/webservices/personaServiceA5",
    },
    namespace: "http://a5.soap.ws.server.puc.sr/",
    envelope_style: EnvelopeStyle::Bare,
    // The service reports internal and ticket errors as SOAP faults.
    internal_error_codes: &[],
    ticket_error_codes: ["ticket", "not_delegated"],
};

const MAX_LIST_SIZE: usize = 250;
/// ARCA's message for an unknown CUIT, in a fault or in an entry.
const NO_SUCH_PERSON: &str = "No existe persona";
/// The tax ids that determine a VAT status, in order of precedence.
const TAXES: [(&str, VatStatus); 4] = [
    ("30", VatStatus::Registered),
    ("20", VatStatus::Monotributo),
    ("32", VatStatus::Exempt),
    ("34", VatStatus::NotReached),
];

/// What ARCA's register says of a CUIT.
#[derive(Clone, Debug, Default, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaTaxpayer {
    /// Its 11 digits.
    pub tax_id: String,
    /// Whether the register has it.
    pub found: bool,
    /// The legal name, or the surname and the given names.
    pub name: Option<String>,
    /// The fiscal address.
    pub address: Option<String>,
    /// None means unknown: ARCA withholds the data, and the findings say why.
    pub vat_status: Option<VatStatus>,
    /// Ready for an invoice, if the VAT status is known.
    pub buyer: Option<ArcaBuyer>,
    /// ARCA's remarks, or what is wrong with the CUIT.
    pub findings: Vec<Finding>,
}

/// Returns one result per id, in order. An invalid CUIT is not sent to ARCA.
pub(crate) fn fetch_taxpayers(
    service_client: &ServiceClient,
    tax_ids: &[String],
) -> Result<Vec<ArcaTaxpayer>> {
    let tax_ids: Vec<_> = tax_ids.iter().map(|id| normalize_id(truncate_text(id))).collect();
    let mut valid_ids: Vec<_> = tax_ids.iter().map(String::as_str).filter(|id| codes::is_cuit(id)).collect();
    valid_ids.sort_unstable();
    valid_ids.dedup();
    let mut known = std::collections::HashMap::new();
    for ids in valid_ids.chunks(MAX_LIST_SIZE) {
        known.extend(
            service_client
                .run_query(|client| request_taxpayers(client, ids))?
                .into_iter()
                .map(|taxpayer| (taxpayer.tax_id.clone(), taxpayer)),
        );
    }
    Ok(tax_ids
        .into_iter()
        .map(|id| known.get(&id).cloned().unwrap_or_else(|| build_missing_taxpayer(id)))
        .collect())
}

pub(crate) fn fetch_taxpayer(service_client: &ServiceClient, tax_id: &str) -> Result<ArcaTaxpayer> {
    let taxpayer = fetch_taxpayers(service_client, &[tax_id.to_owned()])?.remove(0);
    if codes::is_cuit(&taxpayer.tax_id) {
        Ok(taxpayer)
    } else {
        Err(Error::Invalid { findings: taxpayer.findings })
    }
}

fn request_taxpayers(client: &AuthenticatedClient, ids: &[&str]) -> Result<Vec<ArcaTaxpayer>, RequestError> {
    let operation = if ids.len() == 1 { "getPersona_v2" } else { "getPersonaList_v2" };
    let write = |xml: &mut XmlWriter| ids.iter().for_each(|id| xml.write_text("idPersona", id));
    match client.call(operation, write, |response| parse_taxpayers(response).map(Ok)) {
        Err(request_error) if ids.len() == 1 && is_person_not_found(&request_error.findings) => {
            Ok(Vec::new())
        }
        answer => Ok(answer?.value),
    }
}

fn is_person_not_found(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.spanish.contains(NO_SUCH_PERSON))
}

fn build_missing_taxpayer(tax_id: String) -> ArcaTaxpayer {
    let finding = match codes::is_cuit(&tax_id) {
        true => {
            finding!("not_found", "tax_id", "ARCA has no CUIT {tax_id}", "ARCA no tiene el CUIT {tax_id}")
        }
        false => codes::build_invalid_cuit_finding("tax_id", &tax_id),
    };
    ArcaTaxpayer { tax_id, findings: vec![finding], ..ArcaTaxpayer::default() }
}

pub(crate) fn parse_taxpayers(response: Node) -> Result<Vec<ArcaTaxpayer>, String> {
    response.first_element_child().ok_or("the reply has no result")?;
    let people = response
        .find_children("personaReturn")
        .chain(response.find_list_items("personaListReturn", "persona"));
    Ok(people.filter_map(parse_taxpayer).collect())
}

fn parse_taxpayer(person: Node) -> Option<ArcaTaxpayer> {
    let errors = ["errorConstancia", "errorRegimenGeneral", "errorMonotributo"]
        .map(|block| person.find_list_items(block, "error"));
    let findings: Vec<_> = errors
        .into_iter()
        .flatten()
        .map(|error| build_authority_finding("padron", error.get_text()).into_warning())
        .collect();
    let general = person
        .find_child("datosGenerales")
        .or(person.find_child("errorConstancia"))
        .filter(|_| !is_person_not_found(&findings))?;
    let join = |node: Node, names: &[&str], separator| {
        let parts: Vec<_> = names.iter().filter_map(|name| node.find_text(name)).collect();
        Some(parts.join(separator)).filter(|text| !text.is_empty())
    };
    let name = join(general, &["razonSocial"], "").or_else(|| join(general, &["apellido", "nombre"], " "));
    let address = general
        .find_child("domicilioFiscal")
        .and_then(|address| join(address, &["direccion", "localidad", "descripcionProvincia"], ", "));

    let taxes = person
        .find_list_items("datosRegimenGeneral", "impuesto")
        .chain(person.find_list_items("datosMonotributo", "impuesto"));
    let active = taxes
        .filter(|tax| tax.find_text("estadoImpuesto").is_none_or(|state| state != "BD" && state != "BP"));
    let active: Vec<_> = active.filter_map(|tax| tax.find_text("idImpuesto")).collect();
    let by_tax = TAXES.into_iter().find(|(id, _)| active.contains(id)).map(|(_, status)| status);
    let is_active = general.find_text("estadoClave") == Some("ACTIVO");
    let vat_status = by_tax.or((findings.is_empty() && is_active).then_some(VatStatus::FinalConsumer));

    let tax_id = general.find_text("idPersona")?.to_owned();
    let buyer = vat_status.map(|_| ArcaBuyer {
        id_type: general
            .find_text("tipoClave")
            .and_then(|kind| kind.parse().ok())
            .unwrap_or(ArcaIdType::Cuit),
        id: tax_id.clone(),
        name: name.clone(),
        address: address.clone(),
        vat_status,
    });
    Some(ArcaTaxpayer { tax_id, found: true, name, address, vat_status, buyer, findings })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::soap;
    use crate::net::soap::SoapError;
    use crate::test_support::reference_data::ReferenceData;

    #[test]
    fn parse_taxpayers_with_recorded_replies_returns_vat_statuses() {
        let Some(recorded) = ReferenceData::open("arca/data/padron-a5") else { return };
        let describe = |reply: &str| match soap::parse_response(reply, parse_taxpayers) {
            Ok(people) => {
                let ArcaTaxpayer { tax_id, name, vat_status, buyer, findings, .. } = &people[0];
                assert_eq!(buyer.as_ref().and_then(|buyer| buyer.vat_status), *vat_status);
                format!("{tax_id} {} {vat_status:?} {}", name.as_ref().unwrap(), findings.len())
            }
            Err(SoapError::Fault { text, .. }) => format!("fault, nobody: {}", text.contains(NO_SUCH_PERSON)),
            Err(other) => panic!("{other:?}"),
        };
        let read: Vec<_> =
            recorded.list_replies("").iter().map(|name| describe(&recorded.read_text(name))).collect();
        let expected = [
            "30222222229 EMPRESA DE PRUEBA SA Some(Registered) 0",
            "20333333334 EJEMPLO PERSONA DE PRUEBA None 1",
            "fault, nobody: true",
            "fault, nobody: false",
            "20444444445 EJEMPLO PERSONA DE PRUEBA None 1",
            "20333333334 EJEMPLO PERSONA DE PRUEBA Some(Registered) 1",
            "20555555556 EJEMPLO PERSONA DE PRUEBA Some(Monotributo) 0",
        ];
        assert_eq!(read, expected);

        let company = recorded.read_text("company-iva.xml");
        let address = soap::parse_response(&company, parse_taxpayers).unwrap().remove(0).address;
        assert_eq!(address.unwrap(), "CALLE FICTICIA 123, LOCALIDAD DE PRUEBA, BUENOS AIRES");
        let with = |element: &str| {
            describe(&company.replace("<idImpuesto>30<", &format!("{element}<idImpuesto>30<")))
        };
        assert_eq!(with("<novedad>1</novedad><estadoImpuesto>AC</estadoImpuesto>"), expected[0]);
        assert!(!with("<estadoImpuesto>BD</estadoImpuesto>").contains("Registered"));
    }
}
