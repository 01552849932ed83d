//! ARCA's code tables.

use std::ops::RangeInclusive;

use jiff::civil::{Date, date};
use rust_decimal::{Decimal, dec};

use crate::encoding::digits::is_digits;
use crate::encoding::json::{Scalar, truncate_text};
use crate::model::finding::{Finding, finding};
use crate::model::string_enum::string_enum;

string_enum! {
    /// A party's VAT status. The issuer's and the buyer's together determine the class.
    pub enum VatStatus {
        /// Responsable inscripto.
        Registered = "registered",
        /// Responsable monotributo.
        Monotributo = "monotributo",
        /// Sujeto exento.
        Exempt = "exempt",
        /// Consumidor final.
        FinalConsumer = "final_consumer",
        /// Sujeto no categorizado.
        Uncategorized = "uncategorized",
        /// Proveedor del exterior.
        ForeignSupplier = "foreign_supplier",
        /// Cliente del exterior.
        ForeignCustomer = "foreign_customer",
        /// IVA liberado, Ley 19.640.
        Released = "released",
        /// Monotributista social.
        SocialMonotributo = "social_monotributo",
        /// IVA no alcanzado.
        NotReached = "not_reached",
        /// Monotributo, trabajador independiente promovido.
        PromotedWorker = "promoted_worker",
    }
}

impl VatStatus {
    /// `CondicionIVAReceptorId` (RG 5616).
    pub(crate) fn id(self) -> i32 {
        match self {
            Self::Registered => 1,
            Self::Exempt => 4,
            Self::FinalConsumer => 5,
            Self::Monotributo => 6,
            Self::Uncategorized => 7,
            Self::ForeignSupplier => 8,
            Self::ForeignCustomer => 9,
            Self::Released => 10,
            Self::SocialMonotributo => 13,
            Self::NotReached => 15,
            Self::PromotedWorker => 16,
        }
    }

    pub(crate) fn from_id(id: i32) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|status| status.id() == id)
    }

    pub(crate) fn is_monotributo(self) -> bool {
        matches!(self, Self::Monotributo | Self::SocialMonotributo | Self::PromotedWorker)
    }

    pub(crate) fn can_issue(self) -> bool {
        self.is_monotributo() || matches!(self, Self::Registered | Self::Exempt | Self::NotReached)
    }
}

string_enum! {
    /// What a voucher does.
    pub enum ArcaKind {
        /// Factura.
        Invoice = "invoice",
        /// Nota de débito.
        DebitNote = "debit_note",
        /// Nota de crédito.
        CreditNote = "credit_note",
    }
}

string_enum! {
    /// What was sold.
    pub enum ArcaConcept {
        /// Goods only.
        Goods = "goods",
        /// Services only.
        Services = "services",
        /// Goods and services.
        Mixed = "mixed",
    }
}

pub(crate) const GOODS_ID: i32 = 1;

impl ArcaConcept {
    /// `Concepto`, or for an export `Tipo_expo`.
    pub(crate) fn id(self, is_export: bool) -> i32 {
        match self {
            Self::Goods => GOODS_ID,
            Self::Services => 2,
            Self::Mixed if is_export => 4,
            Self::Mixed => 3,
        }
    }
}

string_enum! {
    /// One of ARCA's invoicing services. Its string value is its WSAA service id.
    pub enum ArcaService {
        /// WSFEv1: classes A, B and C, without their lines.
        Wsfe = "wsfe",
        /// WSFEXv1: exports.
        Wsfex = "wsfex",
        /// WSMTXCA: classes A and B, itemized.
        Wsmtxca = "wsmtxca",
    }
}

string_enum! {
    /// The document that identifies a buyer.
    pub enum ArcaIdType {
        /// A taxpayer's id.
        Cuit = "cuit",
        /// A worker's id.
        Cuil = "cuil",
        /// The id of someone who has neither.
        Cdi = "cdi",
        /// The national identity card.
        Dni = "dni",
        /// A passport. ARCA takes its digits only.
        Passport = "passport",
        /// A foreign identity card. ARCA takes its digits only.
        ForeignId = "foreign_id",
    }
}

/// `DocTipo` of a buyer who is not identified.
pub(crate) const NO_ID: i32 = 99;

impl ArcaIdType {
    pub(crate) fn id(self) -> i32 {
        match self {
            Self::Cuit => 80,
            Self::Cuil => 86,
            Self::Cdi => 87,
            Self::ForeignId => 91,
            Self::Passport => 94,
            Self::Dni => 96,
        }
    }

    pub(crate) fn from_id(id: i32) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|id_type| id_type.id() == id)
    }

    pub(crate) fn has_check_digit(self) -> bool {
        matches!(self, Self::Cuit | Self::Cuil | Self::Cdi)
    }
}

/// Whether `bare` has 11 digits and a valid check digit.
pub(crate) fn is_cuit(bare: &str) -> bool {
    const WEIGHTS: [u32; 11] = [5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1];
    let weighted = bare.chars().zip(WEIGHTS).map(|(digit, weight)| Some(digit.to_digit(10)? * weight));
    bare.len() == 11
        && !bare.starts_with('0')
        && weighted.sum::<Option<u32>>().is_some_and(|sum| sum % 11 == 0)
}

pub(crate) fn build_invalid_cuit_finding(field: &str, cuit: &str) -> Finding {
    let cuit = truncate_text(cuit);
    finding!(
        "check_digit",
        field,
        "{cuit:?} is mistyped: a CUIT has 11 digits, and the last is a check digit",
        "{cuit:?} está mal escrito: un CUIT tiene 11 dígitos y el último es verificador",
    )
}

/// The CUIT that stands for any uncategorized buyer.
pub(crate) const UNCATEGORIZED_CUIT: i64 = 23_000_000_000;

pub(crate) const POINTS_OF_SALE: RangeInclusive<i32> = 1..=99_998;
pub(crate) const NUMBERS: RangeInclusive<i64> = 1..=99_999_999;

/// How a line is treated for VAT.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Vat {
    Taxed { rate: Decimal, id: i32 },
    Exempt,
    Untaxed,
}

pub(crate) const ZERO_RATE_ID: i32 = 3;
pub(crate) const VAT_RATES: [(Decimal, i32); 6] =
    [(dec!(0), ZERO_RATE_ID), (dec!(2.5), 9), (dec!(5), 8), (dec!(10.5), 4), (dec!(21), 5), (dec!(27), 6)];

impl Vat {
    /// Parses `exempt`, `untaxed` or a rate. A comma is a decimal separator, since no rate reaches 1000.
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "exempt" => Some(Self::Exempt),
            "untaxed" => Some(Self::Untaxed),
            rate => {
                let given = <Decimal as Scalar>::parse(&rate.trim_end_matches('%').replace(',', "."))?;
                VAT_RATES
                    .into_iter()
                    .find(|(rate, _)| *rate == given)
                    .map(|(rate, id)| Self::Taxed { rate, id })
            }
        }
    }

    pub fn format_input(self) -> String {
        match self {
            Self::Taxed { rate, .. } => rate.to_string(),
            Self::Exempt => "exempt".to_owned(),
            Self::Untaxed => "untaxed".to_owned(),
        }
    }
}

/// Ids of `Tributo`.
pub(crate) const TAX_IDS: [i32; 11] = [1, 2, 3, 4, 5, 6, 7, 8, 9, UNCATEGORIZED_TAX_ID, OTHER_TAX_ID];
pub(crate) const UNCATEGORIZED_TAX_ID: i32 = 13;
pub(crate) const OTHER_TAX_ID: i32 = 99;

/// Ids of `Opcional` that only an FCE MiPyME voucher may carry.
pub(crate) const FCE_OPTIONALS: [&str; 4] = ["22", "27", "2101", "2102"];

/// Whether a line may have this unit.
pub(crate) fn is_unit(id: i32) -> bool {
    matches!(id, 1..=11 | 14..=18 | 20 | 25 | 27 | 29..=35 | 41 | 47..=54 | 61..=68 | 96 | 98)
}

pub(crate) const UNITS: i32 = 7;
/// The unit of an item that takes an amount off the whole voucher.
pub(crate) const DISCOUNT_UNIT: i32 = 99;

pub(crate) const INCOTERMS: [&str; 11] =
    ["EXW", "FCA", "FAS", "FOB", "CFR", "CIF", "CPT", "CIP", "DDP", "DAP", "DPU"];

/// Whether this has the form of a CAE or a CAEA.
pub(crate) fn is_authorization_code(text: &str) -> bool {
    is_digits(text, 14..=14)
}

pub(crate) const PESOS: &str = "ARS";

/// ARCA's currency ids by ISO 4217 code. One that has no such code stands for itself.
#[rustfmt::skip]
const CURRENCIES: [(&str, &str); 49] = [
    (PESOS, "PES"), ("USD", "DOL"), ("EUR", "060"), ("BRL", "012"), ("UYU", "011"), ("CLP", "033"), ("PYG", "029"),
    ("BOB", "031"), ("PEN", "035"), ("COP", "032"), ("MXN", "010"), ("VES", "023"), ("GBP", "021"), ("CHF", "009"),
    ("CAD", "018"), ("AUD", "026"), ("NZD", "NZD"), ("JPY", "019"), ("CNY", "064"), ("HKD", "051"), ("SGD", "052"),
    ("TWD", "054"), ("THB", "057"), ("INR", "062"), ("DKK", "014"), ("NOK", "015"), ("SEK", "016"), ("CZK", "024"),
    ("HUF", "056"), ("PLN", "061"), ("RON", "040"), ("RSD", "025"), ("RUB", "RUB"), ("ILS", "030"), ("KWD", "059"),
    ("SAR", "047"), ("EGP", "046"), ("MAD", "045"), ("ZAR", "034"), ("ANG", "028"), ("JMD", "053"), ("GTQ", "055"),
    ("DOP", "042"), ("PAB", "043"), ("NIO", "044"), ("HNL", "063"), ("XDR", "041"), ("002", "002"), ("049", "049"),
];

/// The ISO code and ARCA's id of a currency that is given by either.
pub(crate) fn find_currency(text: &str) -> Option<(&'static str, &'static str)> {
    let text = text.trim();
    CURRENCIES.into_iter().find(|(iso, id)| iso.eq_ignore_ascii_case(text) || id.eq_ignore_ascii_case(text))
}

/// From this total in pesos, on that day, a final consumer must be identified (RG 5700).
pub(crate) fn get_identification_threshold(day: Date) -> Decimal {
    const THRESHOLDS: [(Date, Decimal); 1] = [(date(2025, 5, 29), dec!(10_000_000))];
    THRESHOLDS.iter().rfind(|(since, _)| *since <= day).unwrap_or(&THRESHOLDS[0]).1
}
