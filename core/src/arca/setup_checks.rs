//! Setup checks and the certificate request of an ARCA issuer.

use super::auth::wsaa;
use super::codes;
use super::codes::ArcaService;
use super::invoice::query_results::ArcaPointOfSale;
use super::invoice::seller::Seller;
use super::invoice::{wsfe, wsfex, wsmtxca};
use super::settings::ArcaIssuer;
use crate::crypto::certificate::CertificateRequest;
use crate::encoding::digits::normalize_id;
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::model::options::Environment;

/// Builds a certificate request with the subject that ARCA requires.
pub(crate) fn build_certificate_request(tax_id: &str, name: &str, alias: &str) -> Result<CertificateRequest> {
    let cuit = normalize_id(tax_id);
    if !codes::is_cuit(&cuit) {
        return Err(Error::invalid(codes::build_invalid_cuit_finding("tax_id", &cuit)));
    }
    CertificateRequest::new("AR", name, alias, ("serialNumber", &format!("CUIT {cuit}")))
}

/// Returns the configuration errors that can be detected without the database or the network.
pub(crate) fn validate_settings(issuer: &ArcaIssuer) -> Vec<Finding> {
    let errors = [issuer.build_seller().err(), issuer.login().validate().err()];
    errors.iter().flatten().flat_map(Error::findings).cloned().collect()
}

/// Returns the URLs of WSAA and of `service`.
pub(crate) fn list_endpoint_urls(issuer: &ArcaIssuer, service: ArcaService) -> Result<Vec<String>> {
    let descriptor = match service {
        ArcaService::Wsfe => &wsfe::DESCRIPTOR,
        ArcaService::Wsfex => &wsfex::DESCRIPTOR,
        ArcaService::Wsmtxca => &wsmtxca::DESCRIPTOR,
    };
    [&wsaa::ENDPOINT, &descriptor.endpoint]
        .into_iter()
        .map(|endpoint| issuer.login().get_url(endpoint))
        .collect()
}

/// Checks the `requested` and the contingency points of sale against those that ARCA has `listed` for `service`.
pub(super) fn check_points_of_sale(
    seller: &Seller,
    environment: Environment,
    service: ArcaService,
    listed: &[ArcaPointOfSale],
    requested: &[i32],
) -> Vec<Finding> {
    if listed.is_empty() && environment != Environment::Production {
        // A test environment accepts any point of sale from a taxpayer who has none.
        return Vec::new();
    }
    let check_number = |number, for_caea| {
        check_point_of_sale(service, number, for_caea, listed.iter().find(|point| point.number == number))
    };
    let mut findings: Vec<_> = requested.iter().filter_map(|number| check_number(*number, false)).collect();
    findings.extend(seller.list_contingency_points(service).filter_map(|number| check_number(number, true)));
    let is_usable =
        |point: &ArcaPointOfSale| check_point_of_sale(service, point.number, false, Some(point)).is_none();
    if requested.is_empty() && !listed.iter().any(is_usable) {
        findings.push(finding!(
            "point_of_sale_missing",
            "point_of_sale",
            "the taxpayer has no point of sale that {service} can use",
            "el contribuyente no tiene ningún punto de venta que {service} pueda usar",
        ));
    }
    // The homologation list may omit points of sale that work.
    if environment == Environment::Homologation {
        return findings.into_iter().map(Finding::into_warning).collect();
    }
    findings
}

fn check_point_of_sale(
    service: ArcaService,
    number: i32,
    for_caea: bool,
    listed: Option<&ArcaPointOfSale>,
) -> Option<Finding> {
    let kind = if for_caea { "CAEA" } else { "CAE" };
    match listed {
        None => Some(finding!(
            if for_caea { "caea_point_of_sale" } else { "point_of_sale_missing" },
            "point_of_sale",
            "{number} is not among the points of sale of {service}: it does not exist, or is of another kind",
            "{number} no está entre los puntos de venta de {service}: no existe o es de otro tipo",
        )),
        Some(point) if point.blocked || point.closed_on.is_some() => Some(finding!(
            "point_of_sale_closed",
            "point_of_sale",
            "{number} is blocked or closed",
            "{number} está bloqueado o dado de baja",
        )),
        Some(point) if point.kind.as_ref().is_some_and(|kind| kind.starts_with("CAEA") != for_caea) => {
            Some(finding!(
                if for_caea { "caea_point_of_sale" } else { "point_of_sale_kind" },
                "point_of_sale",
                "{number} is not of the {kind} kind",
                "{number} no es de tipo {kind}",
            ))
        }
        Some(_) => None,
    }
}
