//! Errors and warnings from the library and the authorities, with a stable code and text in two languages.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::string_enum::string_enum;

string_enum! {
    /// Whether a finding blocks a document.
    pub enum Severity {
        /// The document cannot be issued until this is corrected.
        Error = "error",
        /// Information for an operator; it blocks nothing permanently.
        Warning = "warning",
    }
}

/// An error or a warning about an input, a document or the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, uniffi::Record)]
pub struct Finding {
    /// Stable: the authority's code where it has one (`10015`), otherwise an identifier (`check_digit`).
    pub code: String,
    /// Whether it blocks the document.
    pub severity: Severity,
    /// The path of the field, such as `lines[2].vat`; empty when no one field is the cause.
    pub field: String,
    /// The explanation in English. An authority's own message stays in Spanish.
    pub english: String,
    /// The explanation in Spanish.
    pub spanish: String,
}

impl Finding {
    pub(crate) fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.field.is_empty() {
            write!(f, "{}: ", self.field)?;
        }
        write!(f, "{} [{}]", self.english, self.code)
    }
}

/// Builds an error finding from a code, a field path, and English and Spanish format strings.
macro_rules! finding {
    ($code:expr, $field:expr, $english:literal, $spanish:literal $(,)?) => {
        $crate::model::finding::Finding {
            code: $code.to_string(),
            severity: $crate::model::finding::Severity::Error,
            field: $field.to_string(),
            english: format!($english),
            spanish: format!($spanish),
        }
    };
}
pub(crate) use finding;
