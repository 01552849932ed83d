//! The additional input of exports and FCE MiPyME vouchers.

use serde::{Deserialize, Serialize};

use crate::encoding::digits::normalize_id;
use crate::encoding::json::{deserialize_optional, deserialize_scalar};
use crate::model::string_enum::string_enum;

/// The customer and the terms of an export. The invoice then has no `buyer`, and its lines no `vat`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaExport {
    /// ARCA's code of the destination, such as 203 for Brazil or 212 for the United States.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub country: i32,
    /// Up to 200 characters.
    pub customer_name: String,
    /// Up to 300 characters.
    pub customer_address: String,
    /// The customer's tax id at home. This or `country_cuit` is required.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub customer_tax_id: Option<String>,
    /// The CUIT that ARCA gives to that kind of person in that country.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub country_cuit: Option<String>,
    /// Up to 50 characters. Required in an invoice.
    #[uniffi(default = None)]
    pub payment_terms: Option<String>,
    /// Such as `FOB`. Required in an invoice for goods.
    #[uniffi(default = None)]
    pub incoterms: Option<String>,
    /// The place that goes with the Incoterms, in up to 20 characters.
    #[uniffi(default = None)]
    pub incoterms_place: Option<String>,
    /// The shipping permits of an invoice for goods, if it has them yet.
    #[serde(default)]
    #[uniffi(default = [])]
    pub permits: Vec<ArcaPermit>,
    /// The language that is declared to ARCA; Spanish by default.
    #[uniffi(default = None)]
    pub language: Option<ArcaLanguage>,
    /// Commercial remarks, in up to 4000 characters.
    #[uniffi(default = None)]
    pub remarks: Option<String>,
}

/// A shipping permit (permiso de embarque).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaPermit {
    /// Its 16 characters, such as `27001EC01000123A`.
    pub id: String,
    /// Where the goods go; by default the invoice's destination.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub country: Option<i32>,
}

string_enum! {
    /// The language of an export voucher.
    pub enum ArcaLanguage {
        /// Español.
        Spanish = "spanish",
        /// Inglés.
        English = "english",
        /// Portugués.
        Portuguese = "portuguese",
    }
}

/// The data of a Factura de Crédito Electrónica MiPyME, or of a note on one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaFce {
    /// The 22 digits of the issuer's account. Required in an invoice.
    #[uniffi(default = None)]
    pub cbu: Option<String>,
    /// The account's alias.
    #[uniffi(default = None)]
    pub alias: Option<String>,
    /// How it may be passed on. Required in an invoice.
    #[uniffi(default = None)]
    pub transfer: Option<ArcaTransfer>,
    /// Whether this note annuls a voucher that the buyer rejected.
    #[serde(default, deserialize_with = "deserialize_scalar")]
    #[uniffi(default = false)]
    pub annuls: bool,
}

string_enum! {
    /// Where an accepted FCE invoice may be negotiated.
    pub enum ArcaTransfer {
        /// Sistema de Circulación Abierta.
        Sca = "sca",
        /// Agente de Depósito Colectivo.
        Adc = "adc",
    }
}

impl ArcaExport {
    pub(crate) fn canonicalize(mut self) -> Self {
        let Self {
            customer_tax_id, country_cuit, payment_terms, incoterms, incoterms_place, remarks, ..
        } = &mut self;
        [customer_tax_id, country_cuit, payment_terms, incoterms, incoterms_place, remarks]
            .into_iter()
            .for_each(clear_if_blank);
        self.country_cuit = self.country_cuit.as_deref().map(normalize_id);
        self.incoterms = self.incoterms.map(|term| term.trim().to_ascii_uppercase());
        self.language.take_if(|language| *language == ArcaLanguage::Spanish);
        for permit in &mut self.permits {
            permit.id = normalize_id(&permit.id).to_ascii_uppercase();
            permit.country.take_if(|country| *country == self.country);
        }
        self
    }
}

impl ArcaFce {
    pub(crate) fn canonicalize(mut self) -> Self {
        [&mut self.cbu, &mut self.alias].into_iter().for_each(clear_if_blank);
        Self {
            cbu: self.cbu.as_deref().map(normalize_id),
            alias: self.alias.map(|alias| alias.trim().to_owned()),
            ..self
        }
    }

    pub(crate) fn get_transfer_option(&self) -> Option<String> {
        self.transfer.map(|transfer| transfer.as_str().to_ascii_uppercase())
    }
}

/// Forms and spreadsheets supply an empty string for a missing value.
pub(super) fn clear_if_blank(text: &mut Option<String>) {
    text.take_if(|text| text.trim().is_empty());
}
