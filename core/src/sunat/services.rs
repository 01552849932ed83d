//! The clients of one issuer's web services: SUNAT's, or an OSE's. No call is retried here.

use std::sync::Arc;

use super::codes::SunatKind;
use super::rest::{OAuthClient, Validity, ValidityClient};
use super::settings::SunatIssuer;
use super::soap::{BillService, Cdr, ServiceResult, SoapClient, SunatError};
use crate::journal::DocumentRow;
use crate::journal::Response;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::options::Environment;
use crate::net::http::{Transport, parse_origin};
use crate::runtime::host::Host;

/// What SUNAT has on file for a document.
#[derive(Clone, Debug)]
pub(super) enum LookupResult {
    Cdr(Box<Cdr>),
    Validity(Validity),
}

pub(super) struct Services {
    pub bill_service: BillService,
    /// Absent without client credentials, and in beta.
    validity_client: Option<ValidityClient>,
}

impl Services {
    pub fn new(
        settings: &SunatIssuer,
        ruc: &str,
        transport: Arc<dyn Transport>,
        host: Arc<dyn Host>,
    ) -> Result<Self> {
        let base_url = settings.base_url.as_deref().map(parse_origin).transpose()?;
        if base_url.is_none() && settings.environment == Environment::Sandbox {
            return Err(Error::setup(crate::net::http::build_missing_base_url_finding()));
        }
        let get_origin =
            |subdomain: &str| base_url.clone().unwrap_or_else(|| format!("https://{subdomain}.sunat.gob.pe"));
        let is_beta = settings.environment == Environment::Homologation;
        // Beta has no lookup services, and production's do not know its documents.
        let has_lookups = !is_beta || base_url.is_some();
        let ose_url =
            settings.ose_url.as_deref().map(|url| parse_ose_url(url, base_url.as_deref())).transpose()?;
        let sunat_url = match is_beta {
            true => get_origin("e-beta") + "/ol-ti-itcpfegem-beta/billService",
            false => get_origin("e-factura") + "/ol-ti-itcpfegem/billService",
        };
        let sunat_cdr_url =
            has_lookups.then(|| get_origin("e-factura") + "/ol-it-wsconscpegem/billConsultService");

        let credentials = &settings.credentials;
        let validity_client = credentials.client.as_ref().filter(|_| has_lookups).map(|client| {
            let oauth_origin = get_origin("api-seguridad");
            let oauth = OAuthClient::new(
                &oauth_origin,
                client,
                ValidityClient::SCOPE,
                transport.clone(),
                host.clone(),
            );
            ValidityClient::new(&get_origin("api"), ruc, oauth, transport.clone())
        });
        let user = &credentials.sol_user;
        let bill_service = BillService {
            client: SoapClient {
                user: if ose_url.is_some() || user.starts_with(ruc) {
                    user.clone()
                } else {
                    format!("{ruc}{user}")
                },
                password: credentials.sol_password.clone(),
                is_production: settings.environment == Environment::Production,
                next_call_ms: (!has_lookups && ose_url.is_none()).then(Default::default),
                transport,
                host,
            },
            ruc: ruc.to_owned(),
            cdr_url: ose_url.clone().or(sunat_cdr_url),
            url: ose_url.unwrap_or(sunat_url),
        };
        Ok(Self { bill_service, validity_client })
    }

    /// Whether any service can report if `document` is on file.
    pub fn can_look_up(&self, document: &DocumentRow) -> bool {
        let is_electronic = SunatKind::from_series(&document.series).is_some();
        self.bill_service.can_fetch_cdr(document) || self.validity_client.is_some() && is_electronic
    }

    /// Returns the CDR of `document` if it is available, and otherwise its status in Consulta Integrada.
    pub fn look_up_document(&self, document: &DocumentRow) -> ServiceResult<LookupResult> {
        match (self.bill_service.fetch_cdr(document), &self.validity_client) {
            (Ok(Response { value: Some(cdr), reply }), _) => {
                self.bill_service.client.check_cdr_origin(&cdr)?;
                Ok(Response { value: LookupResult::Cdr(cdr.into()), reply })
            }
            (_, Some(client)) => {
                let Response { value, reply } = client.query_validity(document)?;
                Ok(Response { value: LookupResult::Validity(value), reply })
            }
            (result, None) => {
                Ok(Response { value: LookupResult::Validity(Validity::Unknown), reply: result?.reply })
            }
        }
    }

    /// Tests the SOL user by polling a ticket that does not exist, and the client credentials by requesting a token.
    pub fn check_credentials(&self) -> Result<(), SunatError> {
        // Beta's rate limit counts the preceding connection probe.
        self.bill_service.client.wait_for_rate_limit();
        self.bill_service.poll_ticket("", "0")?;
        self.validity_client.iter().try_for_each(|client| client.oauth.get_token().map(drop))
    }
}

/// The origin whose replies tell the time: that of `base_url`, or SUNAT's.
pub(super) fn get_clock_endpoint(settings: &SunatIssuer) -> Result<String> {
    parse_origin(settings.base_url.as_deref().unwrap_or("https://e-factura.sunat.gob.pe"))
}

/// Validates `ose_url`, and replaces its origin with `base_url` if there is one.
fn parse_ose_url(ose_url: &str, base_url: Option<&str>) -> Result<String> {
    let url = ose_url.trim().trim_end_matches("?wsdl");
    let path_index = url.match_indices('/').nth(2).map_or(url.len(), |(index, _)| index);
    let (ose_origin, path) = url.split_at(path_index);
    match parse_origin(ose_origin) {
        Ok(ose_origin) if url.parse::<ureq::http::Uri>().is_ok() => {
            Ok(format!("{}{path}", base_url.unwrap_or(&ose_origin)))
        }
        // The value is omitted because a URL may contain a password.
        _ => Err(Error::setup(finding!(
            "ose_url",
            "ose_url",
            "ose_url must be an https:// URL, or http:// on loopback only",
            "ose_url debe ser una URL https://, o http:// solo en loopback",
        ))),
    }
}
