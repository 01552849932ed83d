//! Login settings and the endpoints of ARCA's services.

use std::sync::Arc;

use crate::crypto::certificate::Certificate;

use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::options::{Environment, SANDBOX_MARK};
use crate::net::http;

/// The settings of a WSAA login.
#[derive(Clone, Debug, uniffi::Record)]
pub struct ArcaLogin {
    /// The certificate that ARCA issued for this environment, with its key.
    pub certificate: Arc<Certificate>,
    /// Which of ARCA's systems.
    pub environment: Environment,
    /// Replaces the scheme, host and port of every service. Required for the sandbox.
    #[uniffi(default = None)]
    pub base_url: Option<String>,
    /// Root certificates to trust in addition to the bundled ones, in PEM or DER.
    #[uniffi(default = None)]
    pub ca_certificate: Option<Vec<u8>>,
}

/// A service's addresses. The `afip` names are the ones that resolve.
pub(crate) struct Endpoint {
    pub production: &'static str,
    pub homologation: &'static str,
    pub path: &'static str,
}

impl ArcaLogin {
    pub(crate) fn get_url(&self, endpoint: &Endpoint) -> Result<String> {
        let origin = match (&self.base_url, self.environment) {
            (Some(base_url), _) => http::parse_origin(base_url)?,
            (None, Environment::Production) => format!("https://{}", endpoint.production),
            (None, Environment::Homologation) => format!("https://{}", endpoint.homologation),
            (None, Environment::Sandbox) => return Err(Error::setup(http::build_missing_base_url_finding())),
        };
        Ok(origin + endpoint.path)
    }

    /// Rejects a certificate that was issued for another environment. ARCA validates the rest.
    pub(crate) fn validate(&self) -> Result<()> {
        let (issuer, environment) = (self.certificate.get_issuer_name(), self.environment);
        let is_for_tests = issuer == "Computadores Test" || issuer.contains(SANDBOX_MARK);
        let (is_production, is_for_production) =
            (environment == Environment::Production, issuer == "Computadores");
        if is_production && is_for_tests || !is_production && is_for_production {
            return Err(Error::setup(finding!(
                "certificate_environment",
                "certificate",
                "the certificate was issued by {issuer:?}, which is not for {environment}: each environment has its own certificate",
                "el certificado fue emitido por {issuer:?}, que no corresponde a {environment}: cada ambiente tiene su propio certificado",
            )));
        }
        Ok(())
    }
}
