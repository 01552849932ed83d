//! An issuer's settings and credentials.

use std::fmt;
use std::sync::Arc;

use super::codes;
use super::invoice::payload::Seller;
use super::invoice::validation::is_single_line_text;
use super::law::SunatLaw;
use super::ubl::signature::Signer;
use crate::crypto::certificate::Certificate;
use crate::encoding::digits::{is_digits, normalize_id};
use crate::encoding::json::truncate_text;
use crate::encoding::xml;
use crate::model::error::{Error, Result};
use crate::model::options::{Environment, SANDBOX_MARK};
use crate::model::validation::{Validator, reject_if};

/// The credentials for SUNAT's services, or an OSE's. They cannot be read back.
#[derive(uniffi::Object)]
pub struct SunatCredentials {
    pub(super) sol_user: String,
    pub(super) sol_password: String,
    /// For Consulta Integrada.
    pub(super) client: Option<ClientCredentials>,
}

/// The OAuth client of one REST API.
pub(super) struct ClientCredentials {
    pub id: String,
    pub secret: String,
}

#[uniffi::export]
impl SunatCredentials {
    /// A secondary SOL user, with or without the RUC prefix. The client id and secret of Consulta Integrada
    /// let the library reconcile a boleta with an unknown outcome.
    #[uniffi::constructor(default(client_id = None, client_secret = None))]
    pub fn new(
        sol_user: &str,
        sol_password: &str,
        client_id: Option<String>,
        client_secret: Option<String>,
    ) -> Result<Self> {
        let has_client = client_id.is_some() || client_secret.is_some();
        let (client_id, client_secret) = (client_id.unwrap_or_default(), client_secret.unwrap_or_default());
        let fields = [
            ("sol_user", sol_user),
            ("sol_password", sol_password),
            ("client_id", &client_id),
            ("client_secret", &client_secret),
        ];
        let mut validator = Validator::default();
        // The values are secrets, so the message omits them.
        for (field, text) in &fields[..if has_client { 4 } else { 2 }] {
            reject_if! { validator,
                text.trim().is_empty() || text.contains(char::is_control) || !xml::is_valid_text(text) => "text", field,
                    "{field} is empty or has a control character", "{field} está vacío o tiene un carácter de control";
            }
        }
        let findings = validator.into_findings();
        if !findings.is_empty() {
            return Err(Error::Setup { findings });
        }
        Ok(Self {
            sol_user: sol_user.trim().to_owned(),
            sol_password: sol_password.to_owned(),
            client: has_client.then_some(ClientCredentials { id: client_id, secret: client_secret }),
        })
    }
}

impl fmt::Debug for SunatCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SunatCredentials").finish_non_exhaustive()
    }
}

/// A taxpayer's settings, and the SUNAT environment that it issues in.
#[derive(Clone, Debug, uniffi::Record)]
pub struct SunatIssuer {
    /// The RUC.
    pub tax_id: String,
    /// The legal name, of 3 to 100 characters.
    pub name: String,
    /// The address of the establishment, of 3 to 200 characters.
    pub address: String,
    /// The RSA certificate that is registered in SOL.
    pub certificate: Arc<Certificate>,
    /// The SOL user, or the OSE's.
    pub credentials: Arc<SunatCredentials>,
    /// `homologation` is SUNAT's beta.
    pub environment: Environment,
    /// The namespace of its keys. By default the one that the journal has for this taxpayer and environment, or
    /// the digits of `tax_id` if it has none.
    #[uniffi(default = None)]
    pub tenant: Option<String>,
    /// Replaces the scheme, host and port of every service. Required for the sandbox.
    #[uniffi(default = None)]
    pub base_url: Option<String>,
    /// Root certificates to trust in addition to the bundled ones, in PEM or DER.
    #[uniffi(default = None)]
    pub ca_certificate: Option<Vec<u8>>,
    /// The full URL of an OSE's `billService`, which then replaces SUNAT's.
    #[uniffi(default = None)]
    pub ose_url: Option<String>,
    /// The name that the business trades under.
    #[uniffi(default = None)]
    pub trade_name: Option<String>,
    /// The four digits of the establishment in the RUC; `0000`, the main one, by default.
    #[uniffi(default = None)]
    pub establishment: Option<String>,
    /// Signs with XAdES-BES. SUNAT requires only XMLDSig.
    #[uniffi(default = false)]
    pub xades: bool,
    /// Rates, limits and deadlines that override the library's.
    #[uniffi(default = None)]
    pub law: Option<SunatLaw>,
}

impl SunatIssuer {
    /// An issuer with none of the optional settings.
    pub fn new(
        tax_id: &str,
        name: &str,
        address: &str,
        certificate: Arc<Certificate>,
        credentials: Arc<SunatCredentials>,
        environment: Environment,
    ) -> Self {
        Self {
            tax_id: tax_id.to_owned(),
            name: name.to_owned(),
            address: address.to_owned(),
            certificate,
            credentials,
            environment,
            tenant: None,
            base_url: None,
            ca_certificate: None,
            ose_url: None,
            trade_name: None,
            establishment: None,
            xades: false,
            law: None,
        }
    }

    /// Validates the settings.
    pub(super) fn build_seller(&self) -> Result<Seller> {
        let Self { name, address, trade_name, environment, certificate, .. } = self.clone();
        let (ruc, law) = (normalize_id(&self.tax_id), self.law.clone().unwrap_or_default());
        let establishment = self.establishment.clone().unwrap_or_else(|| "0000".to_owned());
        let texts = [
            ("2228", "name", Some(&name), 100),
            ("4094", "address", Some(&address), 200),
            ("4092", "trade_name", trade_name.as_ref(), 1_500),
        ];
        let mut validator = Validator::default();
        for (code, field, text, max_length) in texts {
            let Some(text) = text else { continue };
            let value = truncate_text(text);
            reject_if! { validator,
                !is_single_line_text(text, 3, max_length) => code, field,
                    "{value:?} must have 3 to {max_length} characters, on one line",
                    "{value:?} debe tener de 3 a {max_length} caracteres, en una línea";
            }
        }
        if !codes::is_ruc(&ruc) {
            validator.add_finding(codes::build_invalid_ruc_finding(&self.tax_id));
        }
        let (establishment_code, subject) = (truncate_text(&establishment), certificate.get_subject());
        reject_if! { validator,
            !is_digits(&establishment, 4..=4) => "3030", "establishment",
                "{establishment_code:?} must have four digits", "{establishment_code:?} debe tener cuatro dígitos";
            !law.is_valid() => "law", "law",
                "a rate or tax must be 0.01 to 99.99, and a deadline 0 to 366 days: {law:?}",
                "una tasa o un impuesto va de 0.01 a 99.99, y un plazo de 0 a 366 días: {law:?}";
            certificate.key.rsa().is_err() => "key_type", "certificate",
                "the key of {subject:?} is not RSA; SUNAT accepts only RSA keys", "la clave de {subject:?} no es RSA; SUNAT solo admite claves RSA";
            environment == Environment::Production && certificate.get_issuer_name().contains(SANDBOX_MARK) => "certificate_environment", "certificate",
                "{subject:?} was issued by the sandbox, and cannot sign in production", "{subject:?} fue emitido por el sandbox y no puede firmar en producción";
        }
        let findings = validator.into_findings();
        if !findings.is_empty() {
            return Err(Error::Setup { findings });
        }
        let signer = Signer::new(certificate, self.xades)?;
        Ok(Seller { ruc, name, address, trade_name, establishment, environment, law, signer })
    }
}
