//! The text of a printed document, independent of the authority and of the output format.

use crate::model::options::Environment;

/// The watermark of a document issued in a test environment.
pub(crate) const TEST_WATERMARK: &str = "SIN VALOR FISCAL";

pub(crate) struct PrintModel {
    pub environment: Environment,
    /// The name that heads the document.
    pub issuer: String,
    pub issuer_details: Vec<String>,
    pub badge: Option<Badge>,
    pub title: String,
    /// A legend that the law puts next to the title.
    pub subtitle: Option<&'static str>,
    pub number: String,
    /// The date and the issuer's tax ids.
    pub registration: Vec<Field>,
    pub buyer: Vec<Field>,
    pub terms: Vec<Field>,
    pub headings: Line,
    pub lines: Vec<Line>,
    /// The amounts that lead to the total, in groups.
    pub subtotals: Vec<Vec<Field>>,
    pub total: Field,
    pub notes: Vec<Note>,
    /// Printed next to the QR code: a legend, and the authorization data.
    pub legend: String,
    pub authorization: Vec<Field>,
}

impl PrintModel {
    /// Returns the warning that the document has no fiscal value, or `None` in production.
    pub fn format_test_warning(&self) -> Option<String> {
        let environment = match self.environment {
            Environment::Production => return None,
            Environment::Homologation => "HOMOLOGACIÓN",
            Environment::Sandbox => "SANDBOX",
        };
        Some(format!("{TEST_WATERMARK} - {environment}"))
    }
}

/// The letter of a class in a box, over the code of the voucher's type.
pub(crate) struct Badge {
    pub letter: &'static str,
    pub code: String,
}

/// A labeled value. `label` may be empty.
pub(crate) struct Field {
    pub label: String,
    pub value: String,
}

pub(crate) fn build_field(label: impl Into<String>, value: impl Into<String>) -> Field {
    Field { label: label.into(), value: value.into() }
}

/// Builds a field for each entry that has a value.
pub(crate) fn build_fields<'a>(all: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Vec<Field> {
    all.into_iter().filter_map(|(label, value)| Some(build_field(label, value?))).collect()
}

/// A column that is empty in every line is not printed.
pub(crate) struct Line {
    pub code: String,
    pub description: String,
    /// With its unit.
    pub quantity: String,
    pub price: String,
    /// Such as a discount or a tax rate.
    pub details: [String; 3],
    pub amount: String,
}

impl Line {
    pub fn from_headings(price: &str, details: [&str; 3], amount: &str) -> Self {
        let [code, description, quantity, price, amount] =
            ["Código", "Descripción", "Cantidad", price, amount].map(str::to_owned);
        Self { code, description, quantity, price, details: details.map(str::to_owned), amount }
    }
}

/// A block below the lines. Any of its parts may be empty.
#[derive(Default)]
pub(crate) struct Note {
    pub title: String,
    pub text: String,
    pub amounts: Vec<Field>,
}

impl Note {
    pub fn from_text(title: &str, text: impl Into<String>) -> Self {
        Self { title: title.to_owned(), text: text.into(), ..Self::default() }
    }

    pub fn from_amounts(title: &str, amounts: Vec<Field>) -> Self {
        Self { title: title.to_owned(), amounts, ..Self::default() }
    }
}
