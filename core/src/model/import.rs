//! The result of importing vouchers that the authority already holds.

use serde::Serialize;

use super::finding::Finding;
use super::string_enum::string_enum;

string_enum! {
    /// What an import did with one voucher or file.
    pub enum ImportStatus {
        /// It is a new document of the journal.
        Imported = "imported",
        /// The journal already holds it.
        Unchanged = "unchanged",
        /// The journal holds other content under its number, and keeps it.
        Differs = "differs",
        /// It cannot be imported.
        Refused = "refused",
    }
}

/// The result for one voucher or file of an import.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ImportOutcome {
    /// ARCA's point of sale and number, such as `00001-00000007`; or a file's path, with `!/` and the entry's
    /// name added for a file inside a ZIP.
    pub source: String,
    /// What the import did.
    pub status: ImportStatus,
    /// The key of the document that holds its number, if that belongs to this tenant.
    pub key: Option<String>,
    /// Why it was refused, or what differs.
    pub findings: Vec<Finding>,
}

impl ImportOutcome {
    pub(crate) fn from_refusal(source: String, cause: Finding) -> Self {
        Self { source, status: ImportStatus::Refused, key: None, findings: vec![cause] }
    }
}
