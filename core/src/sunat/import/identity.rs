//! Identifies a voucher in a file's content and in a file's name.

use std::fmt;

use roxmltree::Node;

use super::elements::{UblElement, build_value_finding};
use crate::journal::MAX_NUMBER;
use crate::model::finding::{Finding, finding};
use crate::sunat::codes::{SunatKind, normalize_series};

/// A voucher of the issuer, or a summary, whose `series` is like `RC-20270104` and whose type is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct DocumentId {
    pub voucher_type: i32,
    pub series: String,
    pub number: i64,
}

impl DocumentId {
    /// Parses an id such as `F001-00000007`.
    pub fn parse(voucher_type: i32, id: &str) -> Option<Self> {
        let (series, number) = id.rsplit_once('-')?;
        let number = number.trim().parse().ok().filter(|number| (1..=MAX_NUMBER).contains(number))?;
        Some(Self { voucher_type, series: normalize_series(series), number })
    }

    /// Reads the id at `path`.
    pub fn read(voucher_type: i32, parent: Node, path: &'static str) -> Result<Self, Finding> {
        let id: String = parent.read_required(path)?;
        Self::parse(voucher_type, &id).ok_or_else(|| build_value_finding(path, &id))
    }

    /// Parses a CDR's file name, `R-RUC-TT-SERIES-NUMBER.zip`. Also returns whether it has the suffix `-baja`,
    /// which `export_files` gives to the CDR of a voiding.
    pub fn from_cdr_name(file_name: &str) -> Option<(Self, bool)> {
        let name = file_name.to_ascii_uppercase();
        let stem = name.strip_prefix('R')?.trim_start_matches('-').rsplit_once('.')?.0;
        let (stem, is_voiding) = stem.strip_suffix("-BAJA").map_or((stem, false), |stem| (stem, true));
        let (voucher_type, id) = stem.split_once('-')?.1.split_once('-')?;
        Some((Self::parse(voucher_type.parse().ok()?, id)?, is_voiding))
    }

    pub fn is_summary(&self) -> bool {
        self.series.starts_with("RC-")
    }

    pub fn is_voiding_notice(&self) -> bool {
        self.series.starts_with("RA-")
    }
}

impl fmt::Display for DocumentId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}-{}", self.series, self.number)
    }
}

/// Returns the kind of the voucher whose root element is `root`, or `None` for any other XML.
pub(super) fn find_voucher_kind(root: Node) -> Option<SunatKind> {
    match (root.tag_name().name(), root.read_text("InvoiceTypeCode").as_deref()) {
        ("Invoice", Some("01")) => Some(SunatKind::Factura),
        ("Invoice", Some("03")) => Some(SunatKind::Boleta),
        ("CreditNote", _) => Some(SunatKind::CreditNote),
        ("DebitNote", _) => Some(SunatKind::DebitNote),
        _ => None,
    }
}

/// Fails unless the supplier of the voucher or summary `root` is `expected_ruc`.
pub(super) fn check_supplier(root: Node, expected_ruc: &str) -> Result<(), Finding> {
    let ruc = root.read_text("AccountingSupplierParty/Party/PartyIdentification/ID");
    let ruc = ruc.or_else(|| root.read_text("AccountingSupplierParty/CustomerAssignedAccountID"));
    check_ruc(&ruc.unwrap_or_default(), expected_ruc)
}

pub(super) fn check_ruc(ruc: &str, expected_ruc: &str) -> Result<(), Finding> {
    if ruc == expected_ruc {
        return Ok(());
    }
    let ruc = crate::encoding::json::truncate_text(ruc);
    Err(finding!(
        "other_issuer",
        "",
        "the file belongs to RUC {ruc:?}, and the issuer is {expected_ruc}",
        "el archivo es del RUC {ruc:?} y el emisor es {expected_ruc}",
    ))
}
