//! The settings of an ARCA issuer.

use std::sync::Arc;

use jiff::civil::Date;
use rust_decimal::Decimal;

use super::auth::settings::ArcaLogin;
use super::codes;
use super::codes::{ArcaService, VatStatus};
use super::invoice::seller::{Seller, SellerOptions};
use crate::crypto::certificate::Certificate;
use crate::encoding::digits::normalize_id;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::options::Environment;

/// The taxpayer who issues, and the ARCA environment to use.
#[derive(Clone, Debug, uniffi::Record)]
pub struct ArcaIssuer {
    /// The CUIT, with or without dashes.
    pub tax_id: String,
    /// The legal name, for the printed voucher.
    pub name: String,
    /// The business address, for the printed voucher.
    pub address: String,
    /// `registered` issues classes A and B; `monotributo` and `exempt` issue class C.
    pub vat_status: VatStatus,
    /// The certificate that ARCA issued for this environment, to this CUIT or to one that it delegated to.
    pub certificate: Arc<Certificate>,
    /// Which of ARCA's systems.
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
    /// The total in pesos from which a buyer must be identified, should the law change before this library.
    #[uniffi(default = None)]
    pub identification_threshold: Option<Decimal>,
    /// The number for Ingresos Brutos, for the printed voucher.
    #[uniffi(default = None)]
    pub gross_income_number: Option<String>,
    /// When the business began, for the printed voucher.
    #[uniffi(default = None)]
    pub activity_start: Option<Date>,
    /// Whether ARCA has made its class A vouchers subject to withholding: types 51 to 53.
    #[uniffi(default = false)]
    pub subject_to_withholding: bool,
    /// A point of sale of the CAEA kind, under which sales are issued while WSFEv1 cannot be reached.
    #[uniffi(default = None)]
    pub contingency_point_of_sale: Option<i32>,
    /// The same for itemized sales and WSMTXCA.
    #[uniffi(default = None)]
    pub itemized_contingency_point_of_sale: Option<i32>,
}

impl ArcaIssuer {
    /// An issuer with none of the optional settings.
    pub fn new(
        tax_id: &str,
        name: &str,
        address: &str,
        vat_status: VatStatus,
        certificate: Arc<Certificate>,
        environment: Environment,
    ) -> Self {
        let [tax_id, name, address] = [tax_id, name, address].map(str::to_owned);
        Self {
            tax_id,
            name,
            address,
            vat_status,
            certificate,
            environment,
            tenant: None,
            base_url: None,
            ca_certificate: None,
            identification_threshold: None,
            gross_income_number: None,
            activity_start: None,
            subject_to_withholding: false,
            contingency_point_of_sale: None,
            itemized_contingency_point_of_sale: None,
        }
    }

    /// Returns the settings of its WSAA login.
    pub fn login(&self) -> ArcaLogin {
        let Self { certificate, environment, base_url, ca_certificate, .. } = self.clone();
        ArcaLogin { certificate, environment, base_url, ca_certificate }
    }

    pub(crate) fn build_seller(&self) -> Result<Seller> {
        let Self {
            name,
            address,
            vat_status,
            activity_start,
            identification_threshold,
            subject_to_withholding,
            ..
        } = self.clone();
        let tax_id = normalize_id(&self.tax_id);
        let mut findings = Vec::new();
        if !codes::is_cuit(&tax_id) {
            findings.push(codes::build_invalid_cuit_finding("tax_id", &tax_id));
        }
        if !vat_status.can_issue() {
            findings.push(finding!(
                "vat_status",
                "vat_status",
                "an issuer cannot be {vat_status}: it is registered, monotributo or exempt",
                "un emisor no puede ser {vat_status}: es registered, monotributo o exempt",
            ));
        }
        let blank =
            [("name", &name), ("address", &address)].into_iter().filter(|(_, text)| text.trim().is_empty());
        findings.extend(
            blank.map(|(field, _)| finding!("text", field, "{field} is empty", "{field} está vacío")),
        );
        let mut contingency_points = Vec::new();
        for (field, service, point) in [
            ("contingency_point_of_sale", ArcaService::Wsfe, self.contingency_point_of_sale),
            (
                "itemized_contingency_point_of_sale",
                ArcaService::Wsmtxca,
                self.itemized_contingency_point_of_sale,
            ),
        ] {
            let Some(point) = point else { continue };
            if !codes::POINTS_OF_SALE.contains(&point)
                || contingency_points.iter().any(|(_, other)| *other == point)
            {
                findings.push(finding!(
                    "contingency",
                    field,
                    "{point} must be 1 to 99998, and different for each service",
                    "{point} debe ser de 1 a 99998, y distinto para cada servicio",
                ));
            }
            contingency_points.push((service, point));
        }
        if !findings.is_empty() {
            return Err(Error::Setup { findings });
        }
        let gross_income_number = self.gross_income_number.clone().filter(|number| !number.trim().is_empty());
        let options = SellerOptions { identification_threshold, subject_to_withholding, contingency_points };
        Ok(Seller { tax_id, name, address, vat_status, gross_income_number, activity_start, options })
    }
}
