//! The records that the queries of an invoicing service return.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::Serialize;

use super::payload::Voucher;
use super::totals::ArcaTotals;
use crate::arca::codes;
use crate::journal::sequence::AuthorizedVoucher;
use crate::model::finding::Finding;
use crate::model::string_enum::string_enum;

string_enum! {
    /// One of ARCA's parameter tables. No service has them all.
    pub enum ArcaTable {
        /// Tipos de comprobante.
        VoucherTypes = "voucher_types",
        /// Conceptos, or tipos de exportación.
        Concepts = "concepts",
        /// Tipos de documento.
        IdTypes = "id_types",
        /// Alícuotas de IVA.
        VatRates = "vat_rates",
        /// Condiciones frente al IVA del receptor.
        VatStatuses = "vat_statuses",
        /// Monedas.
        Currencies = "currencies",
        /// Otros tributos.
        Taxes = "taxes",
        /// Datos opcionales.
        Optionals = "optionals",
        /// Países.
        Countries = "countries",
        /// CUIT de países.
        CountryCuits = "country_cuits",
        /// Unidades de medida.
        Units = "units",
        /// Incoterms.
        Incoterms = "incoterms",
        /// Idiomas.
        Languages = "languages",
    }
}

/// A row of a parameter table.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaTableRow {
    /// ARCA's id.
    pub id: String,
    /// ARCA's description.
    pub description: String,
    /// Its first day, where the table says.
    pub valid_from: Option<Date>,
    /// Its last day, if it has one.
    pub valid_until: Option<Date>,
}

/// A point of sale that is registered for a service.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaPointOfSale {
    /// Its number.
    pub number: i32,
    /// WSFEv1's emission type, which starts with `CAE` or `CAEA`.
    pub kind: Option<String>,
    /// Whether ARCA has blocked it.
    pub blocked: bool,
    /// When it was closed.
    pub closed_on: Option<Date>,
}

/// ARCA's rate for a currency.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaRate {
    /// Pesos for one unit.
    pub rate: Decimal,
    /// The day on which it was quoted.
    pub date: Date,
}

/// A voucher as ARCA holds it.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaVoucher {
    /// Its number.
    pub number: i64,
    /// Its date.
    pub date: Date,
    /// ARCA's type of the buyer's id; 99 means unidentified.
    pub buyer_id_type: i32,
    /// The buyer's id.
    pub buyer_id: String,
    /// As an ISO code where it has one.
    pub currency: String,
    /// Pesos for one unit of it.
    pub exchange_rate: Decimal,
    /// Its amounts. Only WSFEv1 lists each VAT rate's.
    pub totals: ArcaTotals,
    /// The CAE or the CAEA.
    pub authorization_code: String,
    /// That code's expiry.
    pub authorization_expires: Date,
    /// Whether it is a CAEA.
    pub caea: bool,
    /// ARCA's remarks.
    pub findings: Vec<Finding>,
}

/// The server status that a service reports. It can report success while authorizations fail.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaServers {
    /// Whether the application is up.
    pub application: bool,
    /// Whether the database server is up.
    pub database: bool,
    /// Whether the authentication server is up.
    pub authentication: bool,
}

impl From<AuthorizedVoucher> for ArcaVoucher {
    fn from(AuthorizedVoucher { number, date, payload, authorization }: AuthorizedVoucher) -> Self {
        let Voucher { buyer_id_type, buyer_id, currency, exchange_rate, totals, caea, .. } =
            Voucher::parse_payload(&payload);
        Self {
            number,
            date,
            buyer_id_type,
            buyer_id: buyer_id.to_string(),
            currency: codes::find_currency(&currency).map_or(currency, |(iso, _)| iso.to_owned()),
            exchange_rate: exchange_rate.normalize(),
            totals,
            authorization_code: authorization.code,
            authorization_expires: authorization.expires,
            caea: caea.is_some(),
            findings: authorization.findings,
        }
    }
}
