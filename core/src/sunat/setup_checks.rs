//! Checks what SUNAT requires of an issuer before its first invoice, and builds its certificate request.

use std::sync::Arc;

use super::codes;
use super::codes::SunatKind;
use super::issuer::Issuer;
use super::services::Services;
use super::settings::SunatIssuer;
use crate::crypto::certificate::CertificateRequest;
use crate::encoding::digits::normalize_id;
use crate::encoding::json::truncate_text;
use crate::journal::{NumberingStatus, list_paused_series_findings};
use crate::model::error::{Error, Result};
use crate::model::finding::Finding;
use crate::model::options::Environment;
use crate::model::validation::{Validator, reject_if, warn_if};
use crate::net::http::Transport;
use crate::runtime::host::System;

pub(crate) fn build_certificate_request(tax_id: &str, name: &str, alias: &str) -> Result<CertificateRequest> {
    let ruc = normalize_id(tax_id);
    if !codes::is_ruc(&ruc) {
        return Err(Error::invalid(codes::build_invalid_ruc_finding(tax_id)));
    }
    CertificateRequest::new("PE", name, alias, ("OU", &ruc))
}

/// Returns the findings about `settings` that need neither the database nor the network.
pub(crate) fn validate_settings(settings: &SunatIssuer) -> Vec<Finding> {
    let mut validator = Validator::default();
    if let Err(error) = settings.build_seller() {
        error.findings().iter().for_each(|finding| validator.add_finding(finding.clone()));
    }
    let (ruc, subject) = (normalize_id(&settings.tax_id), settings.certificate.get_subject());
    warn_if! { validator,
        settings.environment == Environment::Production && !subject.contains(&ruc) => "certificate_holder", "certificate",
            "the subject {subject:?} does not contain the RUC {ruc}", "el titular {subject:?} no contiene el RUC {ruc}";
    }
    validator.into_findings()
}

/// Returns the URL of the service that receives the issuer's documents.
pub(crate) fn list_endpoints(settings: &SunatIssuer, transport: Arc<dyn Transport>) -> Result<Vec<String>> {
    let services = Services::new(settings, &normalize_id(&settings.tax_id), transport, Arc::new(System))?;
    Ok(vec![services.bill_service.url.clone()])
}

/// Returns the finding with which SUNAT refuses the issuer's credentials, if it does.
pub(crate) fn check_credentials(issuer: &Issuer) -> Option<Finding> {
    issuer.get_handler().services.check_credentials().err().map(|error| error.finding().clone())
}

/// Returns what prevents the `requested` series, or those in the journal, from numbering an invoice.
pub(crate) fn check_series(issuer: &Issuer, requested: &[String]) -> Result<Vec<Finding>> {
    let (journal, sender) = (&issuer.journal.reader, &issuer.journal.sender);
    let needs_opening = sender.environment == Environment::Production;
    let mut validator = Validator::default();
    list_paused_series_findings(journal)?.into_iter().for_each(|finding| validator.add_finding(finding));
    for name in requested {
        let name = codes::normalize_series(truncate_text(name));
        let series = SunatKind::from_series(&name).map(|kind| sender.get_series(&name, kind.code()));
        reject_if! { validator,
            series.is_none() => "1001", "series",
                "{name:?} is not F or B and three letters or digits", "{name:?} no es F o B y tres letras o dígitos";
        }
        let Some(series) = series else { continue };
        reject_if! { validator,
            needs_opening && journal.get_numbering_status(&series)? == NumberingStatus::Unopened => "series_not_open", "series",
                "{name} is not open", "{name} no está abierta";
        }
    }
    warn_if! { validator,
        needs_opening && requested.is_empty() && journal.list_series()?.is_empty() => "series_not_open", "series",
            "no series has been used yet, and none was named to be checked",
            "aún no se usó ninguna serie, ni se indicó una para revisar";
    }
    Ok(validator.into_findings())
}
