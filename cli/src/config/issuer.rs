//! An `[issuers.NAME]` table.

use serde::Deserialize;
use talonario::{
    ArcaIssuer, Certificate, Decimal, Environment, SunatCredentials, SunatIssuer, SunatLaw, Talonario,
    VatStatus,
};

use super::values::{ConfigDirectory, SecretValue};
use crate::Result;

/// An issuer's configuration with its files and secrets loaded.
pub enum IssuerConfig {
    Arca(ArcaIssuer),
    Sunat(SunatIssuer),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IssuerTable {
    authority: String,
    environment: Environment,
    pub tenant: Option<String>,
    tax_id: SecretValue,
    name: String,
    address: String,
    pub logo: Option<String>,
    pub footer: Option<String>,
    vat_status: Option<VatStatus>,
    certificate: String,
    private_key: Option<String>,
    certificate_password: Option<SecretValue>,
    base_url: Option<String>,
    ca_certificate: Option<String>,
    identification_threshold: Option<Decimal>,
    gross_income_number: Option<SecretValue>,
    activity_start: Option<SecretValue>,
    subject_to_withholding: Option<bool>,
    contingency_point_of_sale: Option<i32>,
    itemized_contingency_point_of_sale: Option<i32>,
    sol_user: Option<SecretValue>,
    sol_password: Option<SecretValue>,
    client_id: Option<SecretValue>,
    client_secret: Option<SecretValue>,
    ose_url: Option<String>,
    trade_name: Option<String>,
    establishment: Option<String>,
    xades: Option<bool>,
    law: Option<SunatLaw>,
}

impl IssuerTable {
    /// Its `tenant`, or else the one that the journal has for the taxpayer, or else the table's `name`.
    pub fn resolve_tenant(&self, client: &Talonario, name: &str) -> Result<String> {
        match &self.tenant {
            Some(tenant) => Ok(tenant.clone()),
            None => Ok(client.resolve_default_tenant(
                self.environment,
                &self.tax_id.resolve_text("tax_id")?,
                name,
            )?),
        }
    }

    pub fn is_sunat(&self) -> bool {
        self.authority.eq_ignore_ascii_case("sunat")
    }

    pub fn load_config(&self, directory: &ConfigDirectory) -> Result<IssuerConfig> {
        self.validate_authority()?;
        let read_optional = |setting, value: &Option<String>| {
            value.as_ref().map(|value| directory.read_bytes(setting, value)).transpose()
        };
        let password =
            self.certificate_password.as_ref().map(|text| text.resolve_text("certificate_password"));
        let certificate = Certificate::from_bytes(
            directory.read_bytes("certificate", &self.certificate)?,
            read_optional("private_key", &self.private_key)?,
            password.transpose()?,
        )?;
        let (tax_id, certificate) = (self.tax_id.resolve_text("tax_id")?, certificate.into());
        let tenant = self.tenant.clone();
        let (base_url, ca_certificate) =
            (self.base_url.clone(), read_optional("ca_certificate", &self.ca_certificate)?);
        let IssuerTable { name, address, environment, .. } = self;
        if self.is_sunat() {
            let credentials = self.load_credentials()?.into();
            return Ok(IssuerConfig::Sunat(SunatIssuer {
                tenant,
                base_url,
                ca_certificate,
                ose_url: self.ose_url.clone(),
                trade_name: self.trade_name.clone(),
                establishment: self.establishment.clone(),
                xades: self.xades.unwrap_or_default(),
                law: self.law.clone(),
                ..SunatIssuer::new(&tax_id, name, address, certificate, credentials, *environment)
            }));
        }
        let vat_status = self.vat_status.ok_or("vat_status is missing")?;
        Ok(IssuerConfig::Arca(ArcaIssuer {
            tenant,
            base_url,
            ca_certificate,
            identification_threshold: self.identification_threshold,
            gross_income_number: self
                .gross_income_number
                .as_ref()
                .map(|value| value.resolve_text("gross_income_number"))
                .transpose()?,
            activity_start: self
                .activity_start
                .as_ref()
                .map(|value| value.resolve_date("activity_start"))
                .transpose()?,
            subject_to_withholding: self.subject_to_withholding.unwrap_or_default(),
            contingency_point_of_sale: self.contingency_point_of_sale,
            itemized_contingency_point_of_sale: self.itemized_contingency_point_of_sale,
            ..ArcaIssuer::new(&tax_id, name, address, vat_status, certificate, *environment)
        }))
    }

    /// Rejects the other authority's settings, which would otherwise be silently ignored.
    fn validate_authority(&self) -> Result<()> {
        let settings = [
            ("vat_status", "arca", self.vat_status.is_some()),
            ("identification_threshold", "arca", self.identification_threshold.is_some()),
            ("gross_income_number", "arca", self.gross_income_number.is_some()),
            ("activity_start", "arca", self.activity_start.is_some()),
            ("subject_to_withholding", "arca", self.subject_to_withholding.is_some()),
            ("contingency_point_of_sale", "arca", self.contingency_point_of_sale.is_some()),
            ("itemized_contingency_point_of_sale", "arca", self.itemized_contingency_point_of_sale.is_some()),
            ("sol_user", "sunat", self.sol_user.is_some()),
            ("sol_password", "sunat", self.sol_password.is_some()),
            ("client_id", "sunat", self.client_id.is_some()),
            ("client_secret", "sunat", self.client_secret.is_some()),
            ("ose_url", "sunat", self.ose_url.is_some()),
            ("trade_name", "sunat", self.trade_name.is_some()),
            ("establishment", "sunat", self.establishment.is_some()),
            ("xades", "sunat", self.xades.is_some()),
            ("law", "sunat", self.law.is_some()),
        ];
        if !self.is_sunat() && !self.authority.eq_ignore_ascii_case("arca") {
            return Err(format!("authority: expected \"arca\" or \"sunat\", got {:?}", self.authority).into());
        }
        match settings
            .iter()
            .find(|(_, authority, is_set)| *is_set && !self.authority.eq_ignore_ascii_case(authority))
        {
            Some((setting, authority, _)) => {
                Err(format!("{setting}: requires authority {authority:?}, got {:?}", self.authority).into())
            }
            None => Ok(()),
        }
    }

    fn load_credentials(&self) -> Result<SunatCredentials> {
        let resolve_optional = |setting, value: &Option<SecretValue>| {
            value.as_ref().map(|text| text.resolve_text(setting)).transpose()
        };
        let user = resolve_optional("sol_user", &self.sol_user)?.ok_or("sol_user is missing")?;
        let password =
            resolve_optional("sol_password", &self.sol_password)?.ok_or("sol_password is missing")?;
        let (id, secret) = (
            resolve_optional("client_id", &self.client_id)?,
            resolve_optional("client_secret", &self.client_secret)?,
        );
        Ok(SunatCredentials::new(&user, &password, id, secret)?)
    }
}
