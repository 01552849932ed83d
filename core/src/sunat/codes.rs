//! SUNAT's catalogs.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_decimal::{Decimal, dec};

use crate::encoding::digits::is_digits;
use crate::encoding::json::truncate_text;
use crate::model::finding::{Finding, finding};
use crate::model::string_enum::string_enum;

pub(super) const SOLES: &str = "PEN";

string_enum! {
    /// A kind of voucher (catalog 01).
    pub enum SunatKind {
        /// 01.
        Factura = "factura",
        /// 03.
        Boleta = "boleta",
        /// 07.
        CreditNote = "credit_note",
        /// 08.
        DebitNote = "debit_note",
    }
}

impl SunatKind {
    pub(super) fn code(self) -> i32 {
        match self {
            Self::Factura => 1,
            Self::Boleta => 3,
            Self::CreditNote => 7,
            Self::DebitNote => 8,
        }
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Factura => "Factura",
            Self::Boleta => "Boleta",
            Self::CreditNote => "Nota de crédito",
            Self::DebitNote => "Nota de débito",
        }
    }

    pub(super) fn is_note(self) -> bool {
        matches!(self, Self::CreditNote | Self::DebitNote)
    }

    /// Returns factura for an `F` series and boleta for a `B` series; `None` for a printed or malformed one.
    pub(super) fn from_series(series: &str) -> Option<Self> {
        let letter = series.bytes().next().filter(|_| series.len() == 4);
        match letter.filter(|_| series.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()))
        {
            Some(b'F') => Some(Self::Factura),
            Some(b'B') => Some(Self::Boleta),
            _ => None,
        }
    }

    /// Like `from_series`, for a referenced voucher, which may have been issued in SUNAT's portal.
    pub(super) fn from_referenced_series(series: &str) -> Option<Self> {
        match series {
            "E001" => Some(Self::Factura),
            "EB01" => Some(Self::Boleta),
            _ => Self::from_series(series),
        }
    }
}

/// Returns the name of voucher type `code`, if the library issues that type.
pub fn get_sunat_title(code: i32) -> Option<String> {
    let kinds = [SunatKind::Factura, SunatKind::Boleta, SunatKind::CreditNote, SunatKind::DebitNote];
    kinds.into_iter().find(|kind| kind.code() == code).map(|kind| kind.title().to_owned())
}

string_enum! {
    /// A kind of identity document (catalog 06).
    pub enum SunatIdType {
        /// Registro Único de Contribuyentes.
        Ruc = "ruc",
        /// Documento Nacional de Identidad.
        Dni = "dni",
        /// Carné de extranjería.
        ForeignerCard = "foreigner_card",
        /// A passport.
        Passport = "passport",
        /// The tax document of a non-resident with no RUC.
        NonResident = "non_resident",
        /// Cédula diplomática.
        Diplomatic = "diplomatic",
        /// An identity document of the country of residence.
        ForeignId = "foreign_id",
        /// A person's foreign tax number.
        ForeignPersonTaxId = "foreign_person_tax_id",
        /// A company's foreign tax number.
        ForeignCompanyTaxId = "foreign_company_tax_id",
        /// Tarjeta Andina de Migración.
        AndeanCard = "andean_card",
        /// Permiso Temporal de Permanencia.
        TemporaryPermit = "temporary_permit",
        /// Salvoconducto.
        SafeConduct = "safe_conduct",
        /// Carné de Permiso Temporal de Permanencia.
        TemporaryPermitCard = "temporary_permit_card",
    }
}

impl SunatIdType {
    pub(super) fn from_code(code: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|id_type| id_type.code() == code)
    }

    pub(super) fn code(self) -> &'static str {
        match self {
            Self::NonResident => "0",
            Self::Dni => "1",
            Self::ForeignerCard => "4",
            Self::Ruc => "6",
            Self::Passport => "7",
            Self::Diplomatic => "A",
            Self::ForeignId => "B",
            Self::ForeignPersonTaxId => "C",
            Self::ForeignCompanyTaxId => "D",
            Self::AndeanCard => "E",
            Self::TemporaryPermit => "F",
            Self::SafeConduct => "G",
            Self::TemporaryPermitCard => "H",
        }
    }
}

string_enum! {
    /// A line's IGV category.
    pub enum SunatTax {
        /// Gravado.
        Taxed = "taxed",
        /// Exonerado.
        Exonerated = "exonerated",
        /// Inafecto.
        Unaffected = "unaffected",
        /// Exportación.
        Export = "export",
        /// Milled rice, which is subject to IVAP instead of IGV.
        Ivap = "ivap",
    }
}

string_enum! {
    /// The reason for a free line.
    pub enum SunatFree {
        /// Bonificación.
        Bonus = "bonus",
        /// Premio.
        Prize = "prize",
        /// Donación.
        Donation = "donation",
        /// Publicidad.
        Advertising = "advertising",
        /// Entrega a trabajadores.
        Staff = "staff",
        /// Muestra médica.
        Sample = "sample",
        /// Any other retiro.
        Withdrawal = "withdrawal",
    }
}

/// A tax's id, name and international type (catalog 05).
pub(super) type TaxScheme = [&'static str; 3];

pub(super) const FREE: TaxScheme = ["9996", "GRA", "FRE"];
pub(super) const ISC: TaxScheme = ["2000", "ISC", "EXC"];
pub(super) const ICBPER: TaxScheme = ["7152", "ICBPER", "OTH"];

impl SunatTax {
    pub(super) const ALL: [Self; 5] =
        [Self::Taxed, Self::Exonerated, Self::Unaffected, Self::Export, Self::Ivap];

    pub(super) fn is_taxable(self) -> bool {
        matches!(self, Self::Taxed | Self::Ivap)
    }

    pub(super) fn scheme(self) -> TaxScheme {
        match self {
            Self::Taxed => ["1000", "IGV", "VAT"],
            Self::Ivap => ["1016", "IVAP", "VAT"],
            Self::Export => ["9995", "EXP", "FRE"],
            Self::Exonerated => ["9997", "EXO", "VAT"],
            Self::Unaffected => ["9998", "INA", "FRE"],
        }
    }

    /// Catalog 07.
    pub(super) fn affectation(self, free: Option<SunatFree>) -> i32 {
        use SunatFree::{Advertising, Bonus, Donation, Prize, Sample, Staff, Withdrawal};
        match (self, free) {
            (Self::Taxed, None) => 10,
            (Self::Taxed, Some(Prize)) => 11,
            (Self::Taxed, Some(Donation)) => 12,
            (Self::Taxed, Some(Withdrawal | Sample)) => 13,
            (Self::Taxed, Some(Advertising)) => 14,
            (Self::Taxed, Some(Bonus)) => 15,
            (Self::Taxed, Some(Staff)) => 16,
            (Self::Ivap, _) => 17,
            (Self::Exonerated, None) => 20,
            (Self::Exonerated, Some(_)) => 21,
            (Self::Unaffected, None) => 30,
            (Self::Unaffected, Some(Bonus)) => 31,
            (Self::Unaffected, Some(Withdrawal)) => 32,
            (Self::Unaffected, Some(Sample)) => 33,
            (Self::Unaffected, Some(Staff)) => 34,
            (Self::Unaffected, Some(Prize)) => 35,
            (Self::Unaffected, Some(Advertising)) => 36,
            (Self::Unaffected, Some(Donation)) => 37,
            (Self::Export, _) => 40,
        }
    }
}

string_enum! {
    /// How a line's ISC is calculated (catalog 08).
    pub enum SunatIscSystem {
        /// A `rate` of the line's value.
        Value = "value",
        /// An `amount` for each unit.
        Fixed = "fixed",
        /// A `rate` of a base `amount` for each unit, which comes from the retail price.
        RetailPrice = "retail_price",
    }
}

string_enum! {
    /// A regime of IGV perception (catalog 22).
    pub enum SunatPerception {
        /// Internal sale, 2 %.
        Sale = "sale",
        /// Fuel, 1 %.
        Fuel = "fuel",
        /// To another perception agent, 0.5 %.
        Agent = "agent",
    }
}

impl SunatPerception {
    /// Its code in catalog 22, which is 50 less than its code as a charge, and its rate.
    pub(super) fn code_and_rate(self) -> (i32, Decimal) {
        match self {
            Self::Sale => (1, dec!(2)),
            Self::Fuel => (2, dec!(1)),
            Self::Agent => (3, dec!(0.5)),
        }
    }
}

pub(super) const RETENTION_RATE: Decimal = dec!(3);

/// The operations of catalog 51 that need no data beyond an invoice's.
pub(super) const OPERATIONS: [&str; 9] =
    ["0101", "0200", "0201", "0203", "0204", "0206", "0207", "0208", "0401"];

pub(super) static CURRENCIES: Catalog =
    LazyLock::new(|| parse_catalog(include_str!("catalogs/currencies.txt")));
pub(super) static UNITS: Catalog = LazyLock::new(|| parse_catalog(include_str!("catalogs/units.txt")));
pub(super) static COUNTRIES: Catalog =
    LazyLock::new(|| parse_catalog(include_str!("catalogs/countries.txt")));

type Catalog = LazyLock<HashSet<&'static str>>;

fn parse_catalog(list: &str) -> HashSet<&str> {
    list.split_ascii_whitespace().collect()
}

/// Catalog 54.
pub(super) fn is_detraction(code: i32) -> bool {
    matches!(code, 1..=5 | 7..=17 | 19..=28 | 30..=32 | 34..=47 | 99)
}

/// Catalog 59.
pub(super) fn is_payment_means(code: i32) -> bool {
    matches!(code, 1..=13 | 101..=108 | 999)
}

pub(super) fn is_printed_series(series: &str) -> bool {
    is_digits(series, 1..=4)
}

pub(super) fn is_ruc(id: &str) -> bool {
    let digits = || id.bytes().map(|byte| u32::from(byte - b'0'));
    let sum =
        || digits().zip([5, 4, 3, 2, 7, 6, 5, 4, 3, 2]).map(|(digit, weight)| digit * weight).sum::<u32>();
    is_digits(id, 11..=11) && digits().next_back() == Some((11 - sum() % 11) % 10)
}

pub(super) fn build_invalid_ruc_finding(tax_id: &str) -> Finding {
    let tax_id = truncate_text(tax_id);
    finding!(
        "check_digit",
        "tax_id",
        "{tax_id:?} is not a valid RUC: expected 11 digits, the last being the check digit",
        "{tax_id:?} no es un RUC válido: se esperan 11 dígitos, el último verificador",
    )
}

/// Builds the file name that SUNAT requires, such as `20000000001-01-F001-7`.
pub(super) fn build_file_name(ruc: &str, voucher_type: i32, series: &str, number: i64) -> String {
    format!("{ruc}-{voucher_type:02}-{series}-{number}")
}

/// Normalizes `f001` to `F001`, and `1` to `0001`.
pub(super) fn normalize_series(series: &str) -> String {
    let series = series.trim();
    if is_printed_series(series) { format!("{series:0>4}") } else { series.to_ascii_uppercase() }
}
