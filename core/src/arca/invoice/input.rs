//! The caller's input: an invoice's lines, buyer and options.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::regimes::{ArcaExport, ArcaFce, clear_if_blank};
use crate::arca::codes;
use crate::arca::codes::{ArcaConcept, ArcaIdType, ArcaKind, ArcaService, Vat, VatStatus};
use crate::encoding::digits::normalize_id;
use crate::encoding::json::{deserialize_optional, deserialize_scalar};

/// An invoice, debit note or credit note. Its class follows from the two VAT statuses, or is E for an export.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaInvoice {
    /// A point of sale of the web-service kind, which no other system uses.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub point_of_sale: i32,
    /// Whether unit prices and discounts include VAT.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub prices_include_tax: bool,
    /// What was sold.
    pub lines: Vec<ArcaLine>,
    /// The buyer; by default an anonymous final consumer.
    #[uniffi(default = None)]
    pub buyer: Option<ArcaBuyer>,
    /// An invoice, unless it says otherwise.
    #[uniffi(default = None)]
    pub kind: Option<ArcaKind>,
    /// An amount off the whole invoice, shared among the VAT rates in proportion.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub discount: Option<Decimal>,
    /// Perceptions and other taxes, which are added to the total.
    #[serde(default)]
    #[uniffi(default = [])]
    pub other_taxes: Vec<ArcaTax>,
    /// Goods, unless it says otherwise.
    #[uniffi(default = None)]
    pub concept: Option<ArcaConcept>,
    /// When the services were given. Required for services, and not allowed for goods.
    #[uniffi(default = None)]
    pub service_period: Option<ArcaPeriod>,
    /// When services or an FCE invoice are to be paid. For services it is by default the voucher's date.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub payment_due: Option<Date>,
    /// An ISO code, such as `USD`, or ARCA's id; pesos by default.
    #[uniffi(default = None)]
    pub currency: Option<String>,
    /// Pesos for one unit of a foreign currency; by default ARCA's rate, which `issue` asks for.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub exchange_rate: Option<Decimal>,
    /// Whether it is paid in that foreign currency. The rate must then be ARCA's own.
    #[serde(default, deserialize_with = "deserialize_scalar")]
    #[uniffi(default = false)]
    pub paid_in_currency: bool,
    /// The vouchers that a note corrects.
    #[serde(default)]
    #[uniffi(default = [])]
    pub associated: Vec<ArcaReference>,
    /// The period that a note corrects, in place of vouchers.
    #[uniffi(default = None)]
    pub associated_period: Option<ArcaPeriod>,
    /// Data that particular regimes ask for.
    #[serde(default)]
    #[uniffi(default = [])]
    pub optionals: Vec<ArcaOptional>,
    /// By default the day in Argentina on which it is sent.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub date: Option<Date>,
    /// A future date stops every other sale of the series until that day, so it must be asked for.
    #[serde(default, deserialize_with = "deserialize_scalar")]
    #[uniffi(default = false)]
    pub allow_future_date: bool,
    /// The caller's own number, which must be the next of the series. By default the library gives it.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub number: Option<i64>,
    /// Sends the lines too, through WSMTXCA. The point of sale must be of that kind, and each line needs a GTIN.
    #[serde(default, deserialize_with = "deserialize_scalar")]
    #[uniffi(default = false)]
    pub itemized: bool,
    /// Makes it an FCE MiPyME voucher.
    #[uniffi(default = None)]
    pub fce: Option<ArcaFce>,
    /// Makes it a class E voucher, through WSFEXv1. The point of sale must be of that kind.
    #[uniffi(default = None)]
    pub export: Option<ArcaExport>,
}

/// One line of an invoice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaLine {
    /// What it is, for the printed voucher.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub description: String,
    /// Above zero, with up to six decimals.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub quantity: Decimal,
    /// Up to six decimals.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub unit_price: Decimal,
    /// `21`, `10.5`, `27`, `5`, `2.5`, `0`, `exempt` or `untaxed`. Left out in classes C and E.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub vat: Option<String>,
    /// An amount off this line, on the same basis as the price.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub discount: Option<Decimal>,
    /// The seller's own code, of up to 50 characters.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub code: Option<String>,
    /// ARCA's id of the unit, such as 1 for kilograms or 5 for litres; by default 7, units.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub unit: Option<i32>,
    /// The bar code, of 8, 12 or 13 digits. Required in an itemized invoice.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub gtin: Option<String>,
    /// How many of the article that the GTIN names are in one of what is sold, as in a pack; by default 1.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub gtin_units: Option<i32>,
}

/// An identified buyer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaBuyer {
    /// The kind of id.
    pub id_type: ArcaIdType,
    /// Its number; dashes, dots and spaces are ignored.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub id: String,
    /// For the printed voucher.
    #[uniffi(default = None)]
    pub name: Option<String>,
    /// For the printed voucher.
    #[uniffi(default = None)]
    pub address: Option<String>,
    /// Required with a CUIT. With any other id it is a final consumer by default.
    #[uniffi(default = None)]
    pub vat_status: Option<VatStatus>,
}

/// A tax other than VAT. Give its rate, its amount, or both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaTax {
    /// ARCA's id: 1 national, 2 provincial, 3 municipal, 4 internal, 5 gross income, 6 to 9 and 13 perceptions,
    /// 99 other.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub id: i32,
    /// Up to 80 characters. Required for id 99.
    #[uniffi(default = None)]
    pub description: Option<String>,
    /// What it is charged on; by default the voucher's taxed net amount.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub base: Option<Decimal>,
    /// In percent.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub rate: Option<Decimal>,
    /// By default the base times the rate.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub amount: Option<Decimal>,
}

/// A voucher that a note refers to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaReference {
    /// ARCA's code, such as 6 for a Factura B.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub voucher_type: i32,
    /// Its point of sale.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub point_of_sale: i32,
    /// Its number.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub number: i64,
    /// Its date.
    #[serde(default, deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub date: Option<Date>,
}

/// A date range, both ends included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaPeriod {
    /// The first day.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub start: Date,
    /// The last day.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub end: Date,
}

/// An `Opcional` of ARCA's table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaOptional {
    /// ARCA's id.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub id: String,
    /// Up to 250 characters.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub value: String,
}

/// An invoice under its key, for `issue_many`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct ArcaSale {
    /// The caller's name for the sale.
    #[serde(deserialize_with = "deserialize_scalar")]
    pub key: String,
    /// What was sold.
    pub invoice: ArcaInvoice,
}

impl ArcaInvoice {
    /// Returns the canonical form, so that `2500.00` and `2500` identify the same sale.
    pub(crate) fn canonicalize(mut self) -> Self {
        let trim = |amount: &mut Option<Decimal>| *amount = amount.map(|amount| amount.normalize());
        let drop_zero = |amount: &mut Option<Decimal>| {
            *amount = amount.map(|amount| amount.normalize()).filter(|amount| !amount.is_zero())
        };
        for line in &mut self.lines {
            (line.quantity, line.unit_price) = (line.quantity.normalize(), line.unit_price.normalize());
            line.vat = line.vat.take().map(|vat| Vat::parse(&vat).map_or(vat, Vat::format_input));
            drop_zero(&mut line.discount);
            [&mut line.code, &mut line.gtin].into_iter().for_each(clear_if_blank);
            line.gtin = line.gtin.as_deref().map(normalize_id);
            line.unit.take_if(|unit| *unit == codes::UNITS);
            line.gtin_units.take_if(|units| *units == 1);
        }
        for tax in &mut self.other_taxes {
            [&mut tax.base, &mut tax.rate, &mut tax.amount].into_iter().for_each(trim);
        }
        if let Some(buyer) = &mut self.buyer {
            buyer.id = normalize_id(&buyer.id);
            [&mut buyer.name, &mut buyer.address].into_iter().for_each(clear_if_blank);
            let implied = (buyer.id_type != ArcaIdType::Cuit).then_some(VatStatus::FinalConsumer);
            buyer.vat_status = buyer.vat_status.or(implied);
        }
        self.fce = self.fce.map(ArcaFce::canonicalize);
        self.export = self.export.map(ArcaExport::canonicalize);
        drop_zero(&mut self.discount);
        trim(&mut self.exchange_rate);
        self.kind.take_if(|kind| *kind == ArcaKind::Invoice);
        self.concept.take_if(|concept| *concept == ArcaConcept::Goods);
        self.currency =
            self.currency.map(|given| codes::find_currency(&given).map_or(given, |(iso, _)| iso.to_owned()));
        self.currency.take_if(|currency| currency == codes::PESOS);
        self.exchange_rate.take_if(|rate| self.currency.is_none() && *rate == Decimal::ONE);
        self
    }

    pub(crate) fn kind(&self) -> ArcaKind {
        self.kind.unwrap_or(ArcaKind::Invoice)
    }

    pub(crate) fn concept(&self) -> ArcaConcept {
        self.concept.unwrap_or(ArcaConcept::Goods)
    }

    pub(crate) fn service(&self) -> ArcaService {
        match self {
            Self { export: Some(_), .. } => ArcaService::Wsfex,
            Self { itemized: true, .. } => ArcaService::Wsmtxca,
            _ => ArcaService::Wsfe,
        }
    }

    pub(crate) fn get_buyer_status(&self) -> VatStatus {
        self.buyer.as_ref().and_then(|buyer| buyer.vat_status).unwrap_or(VatStatus::FinalConsumer)
    }
}
