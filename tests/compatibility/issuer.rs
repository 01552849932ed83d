//! One interface, in JSON, over the issuers of both countries.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use talonario::{
    Arca, ArcaIssuer, Certificate, Date, Document, Environment, Format, Health, Journal, Result, Sunat,
    SunatCredentials, SunatIssuer, Talonario, VatStatus, Wait, from_json_value,
};

use crate::dependencies::BASE_URL;

pub const CUIT: &str = "20111111112";
pub const RUC: &str = "20000000001";

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "authority", rename_all = "snake_case")]
pub enum IssuerConfig {
    Arca { contingency: bool },
    Sunat,
}

/// A call that records or changes a document.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Call {
    pub tenant: String,
    pub method: Method,
    pub key: String,
    /// The invoice, the credit or the resolution.
    pub input: Value,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub original_key: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Issue,
    Credit,
    Revise,
    Resolve,
}

pub enum Issuer {
    Arca(Box<Arca>),
    Sunat(Box<Sunat>),
}

/// Evaluates the same expression on either country's issuer.
macro_rules! dispatch {
    ($self:ident, $issuer:ident => $expression:expr) => {
        match $self {
            Self::Arca($issuer) => $expression,
            Self::Sunat($issuer) => $expression,
        }
    };
}

impl Issuer {
    pub fn new(
        client: &Talonario,
        tenant: &str,
        config: &IssuerConfig,
        certificate: Arc<Certificate>,
    ) -> Self {
        let (tenant, base_url) = (Some(tenant.to_owned()), Some(BASE_URL.to_owned()));
        let (name, address, environment) =
            ("Almacén Ejemplo S.A.", "Calle Ejemplo 123", Environment::Sandbox);
        match *config {
            IssuerConfig::Arca { contingency } => {
                let settings = ArcaIssuer {
                    tenant,
                    base_url,
                    gross_income_number: Some("901-123456-7".to_owned()),
                    activity_start: Some(Date::constant(2020, 3, 1)),
                    contingency_point_of_sale: contingency.then_some(9),
                    itemized_contingency_point_of_sale: contingency.then_some(19),
                    ..ArcaIssuer::new(CUIT, name, address, VatStatus::Registered, certificate, environment)
                };
                Self::Arca(client.arca(settings).unwrap().into())
            }
            IssuerConfig::Sunat => {
                let (client_id, client_secret) = (Some("client".to_owned()), Some("secret".to_owned()));
                let credentials =
                    SunatCredentials::new("CAJERO01", "clave", client_id, client_secret).unwrap();
                let defaults =
                    SunatIssuer::new(RUC, name, address, certificate, credentials.into(), environment);
                Self::Sunat(Box::new(client.sunat(SunatIssuer { tenant, base_url, ..defaults }).unwrap()))
            }
        }
    }

    pub fn execute_call(&self, call: &Call, wait: Option<Wait>) -> Result<Document> {
        let Call { method, key, input, original_key, .. } = call;
        match (self, method) {
            (Self::Arca(arca), Method::Issue) => arca.issue(key, parse_input(input), wait),
            (Self::Arca(arca), Method::Credit) => {
                arca.credit(key, original_key, Some(parse_input(input)), wait)
            }
            (Self::Arca(arca), Method::Revise) => arca.revise(key, parse_input(input), wait),
            (Self::Sunat(sunat), Method::Issue) => sunat.issue(key, parse_input(input)),
            (Self::Sunat(sunat), Method::Credit) => sunat.credit(key, original_key, Some(parse_input(input))),
            (Self::Sunat(sunat), Method::Revise) => sunat.revise(key, parse_input(input)),
            (_, Method::Resolve) => {
                dispatch!(self, issuer => issuer.resolve(key, parse_input(input), "operator", "checked"))
            }
        }
    }

    pub fn get_journal(&self) -> Journal {
        dispatch!(self, issuer => issuer.journal())
    }

    pub fn list_documents(&self) -> Vec<Document> {
        self.get_journal().list(None, 1_000).unwrap()
    }

    pub fn get_invoice(&self, key: &str, revision: i32) -> Value {
        dispatch!(self, issuer => json!(issuer.invoice(key, Some(revision)).unwrap()))
    }

    pub fn get_health(&self) -> Health {
        dispatch!(self, issuer => issuer.health().unwrap())
    }

    pub fn render_document(&self, key: &str, format: Format) -> Result<Vec<u8>> {
        dispatch!(self, issuer => issuer.render(key, format, None))
    }

    pub fn export_csv(&self, days: (Date, Date)) -> String {
        let mut csv = Vec::new();
        dispatch!(self, issuer => issuer.write_csv(days, None, &mut csv).unwrap());
        String::from_utf8(csv).unwrap()
    }
}

fn parse_input<T: DeserializeOwned>(input: &Value) -> T {
    from_json_value(input.clone()).unwrap()
}
