//! A period's documents as CSV that a spreadsheet opens without import settings.

use std::io::{BufWriter, Write};
use std::path::Path;

use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::journal::{DocumentFamily, DocumentSnapshot, FamilyJournal};
use crate::model::document::{DeliveryStatus, Document, State};
use crate::model::error::Result;
use crate::model::options::Environment;
use crate::model::string_enum::string_enum;
use crate::runtime::files::{build_file_exists_error, build_write_error};

string_enum! {
    /// How the spreadsheet that opens a CSV writes its numbers.
    pub enum DecimalMark {
        /// `1234,50`, with semicolons between fields, as in Argentina and Spain.
        Comma = "comma",
        /// `1234.50`, with commas between fields, as in Peru and Mexico.
        Point = "point",
    }
}

/// A document's authority-specific columns.
pub(crate) struct ReportRow {
    /// Such as `Factura B`.
    pub title: String,
    /// The kind of id and the id.
    pub buyer_id: Option<(String, String)>,
    pub buyer_name: Option<String>,
    pub exchange_rate: Option<Decimal>,
    /// One for each of `CsvExporter::amount_headings`.
    pub amounts: Vec<Decimal>,
    pub is_credit: bool,
    /// Such as `CAE`.
    pub code_name: &'static str,
}

/// Exports one family's documents with its authority's columns.
pub(crate) struct CsvExporter<'a, F: DocumentFamily> {
    pub journal: &'a FamilyJournal<F>,
    pub decimal_mark: DecimalMark,
    pub series_heading: &'static str,
    pub amount_headings: &'a [&'static str],
    pub build_row: fn(F::Input, F::Payload) -> ReportRow,
}

impl<F: DocumentFamily> CsvExporter<'_, F> {
    /// Returns the number of documents written.
    pub fn write(&self, days: (Date, Date), out: &mut dyn Write) -> Result<i64> {
        let to_error = |cause: std::io::Error| build_write_error("the CSV", cause);
        // Without the byte order mark, Excel does not detect UTF-8.
        out.write_all("\u{feff}".as_bytes()).map_err(to_error)?;
        let mut writer = create_writer(self.decimal_mark, out);
        let headings = [
            &["Fecha", "Comprobante", "Tipo", self.series_heading, "Número", "Documento", "Cliente"][..],
            &["Moneda", "Tipo de cambio"],
            self.amount_headings,
            &["Total", "Estado", "Autorización", "Clave", "Ambiente"],
        ];
        writer.write_record(headings.concat()).map_err(|error| to_error(error.into()))?;
        let mut count = 0;
        self.journal.iterate_period(days, |DocumentSnapshot { document, input, payload }| {
            count += 1;
            let cells = self.build_cells(&document, (self.build_row)(input, payload));
            writer.write_record(cells).map_err(|error| to_error(error.into()))
        })?;
        writer.flush().map_err(to_error)?;
        Ok(count)
    }

    /// Creates the file atomically. Fails if `path` exists.
    pub fn write_new_file(&self, days: (Date, Date), path: &str) -> Result<i64> {
        let to_error = |cause: std::io::Error| build_write_error(path, cause);
        let file = Path::new(path);
        if file.exists() {
            return Err(build_file_exists_error(file));
        }
        let mut temporary_file =
            BufWriter::new(tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).map_err(to_error)?);
        let count = self.write(days, &mut temporary_file)?;
        let temporary_file = temporary_file.into_inner().map_err(|failure| to_error(failure.into_error()))?;
        temporary_file.persist_noclobber(file).map_err(|failure| to_error(failure.error))?;
        Ok(count)
    }

    fn build_cells(&self, document: &Document, report_row: ReportRow) -> Vec<String> {
        let number = |number: Decimal| match self.decimal_mark {
            DecimalMark::Comma => number.to_string().replace('.', ","),
            DecimalMark::Point => number.to_string(),
        };
        // A column's sum is what was invoiced: credit notes subtract, and unissued or voided documents are blank.
        let is_issued = matches!(
            document.delivery_status,
            DeliveryStatus::Deliverable | DeliveryStatus::AwaitingConfirmation
        );
        let amounts = report_row.amounts.into_iter().chain([document.total]).map(|amount| {
            let amount = if report_row.is_credit && !amount.is_zero() { -amount } else { amount };
            format_optional(is_issued.then(|| number(amount)))
        });
        // The prefix stops a spreadsheet from rounding a long id or dropping its leading zeros.
        let buyer_id =
            report_row.buyer_id.map(|(kind, id)| escape_formula(&format!("{} {id}", kind.to_uppercase())));
        let code = document
            .authorization_code
            .as_ref()
            .map(|code| escape_formula(&format!("{} {code}", report_row.code_name)));
        let leading_cells = [
            format_optional(document.date),
            report_row.title,
            document.voucher_type.to_string(),
            document.series.clone(),
            format_optional(document.number),
            format_optional(buyer_id),
            format_optional(report_row.buyer_name.as_deref().map(escape_formula)),
            document.currency.clone(),
            format_optional(report_row.exchange_rate.map(number)),
        ];
        let environment = match document.environment {
            Environment::Production => "producción",
            Environment::Homologation => "homologación (sin valor fiscal)",
            Environment::Sandbox => "sandbox (sin valor fiscal)",
        };
        let trailing_cells = [
            format_state_in_spanish(document.state).to_owned(),
            format_optional(code),
            escape_formula(&document.key),
            environment.to_owned(),
        ];
        leading_cells.into_iter().chain(amounts).chain(trailing_cells).collect()
    }
}

fn create_writer<W: Write>(decimal_mark: DecimalMark, output: W) -> csv::Writer<W> {
    let (delimiter, other_delimiter) = match decimal_mark {
        DecimalMark::Comma => (b';', b','),
        DecimalMark::Point => (b',', b';'),
    };
    // A spreadsheet may split on both delimiters, which could expose a formula inside a cell. The writer
    // quotes every cell that contains the comment character.
    csv::WriterBuilder::new()
        .delimiter(delimiter)
        .comment(Some(other_delimiter))
        .terminator(csv::Terminator::CRLF)
        .from_writer(output)
}

/// Returns the Spanish label of `state`. All pending states share one label.
pub fn format_state_in_spanish(state: State) -> &'static str {
    match state {
        State::Prepared | State::Submitting | State::Unknown | State::Reconciling => "pendiente",
        State::Authorized => "autorizado",
        State::Rejected => "rechazado o anulado",
        State::Conflict => "en conflicto",
        State::ManualReview => "en revisión",
    }
}

fn format_optional(cell: Option<impl ToString>) -> String {
    cell.map(|cell| cell.to_string()).unwrap_or_default()
}

/// Prefixes an apostrophe to user text that a spreadsheet could parse as a formula, a number or a date.
fn escape_formula(value: &str) -> String {
    let has_words = value.contains(|c: char| c.is_alphabetic() && !matches!(c, 'e' | 'E'));
    let is_safe = value.starts_with(char::is_alphabetic) || value.starts_with(char::is_numeric) && has_words;
    format!("{}{}", if is_safe { "" } else { "'" }, value.replace(char::is_control, " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_formula_with_formula_number_or_date_adds_apostrophe() {
        for value in ["=1+1", "+54 11", "-2", "@SUM(A1)", " =1", "＝1", "0042", "1e5", "3-4", "🧉"] {
            assert_eq!(escape_formula(value), format!("'{value}"));
        }
        assert_eq!(escape_formula("\t=1"), "' =1");
        assert_eq!(escape_formula("3M\r\n& Cía"), "3M  & Cía");
    }

    #[test]
    fn write_record_with_either_delimiter_or_quote_quotes_cell() {
        for (decimal_mark, expected) in [
            (DecimalMark::Comma, r#"a;"b;=1";"c,=1";"d""e""#),
            (DecimalMark::Point, r#"a,"b;=1","c,=1","d""e""#),
        ] {
            let mut output = Vec::new();
            create_writer(decimal_mark, &mut output).write_record(["a", "b;=1", "c,=1", r#"d"e"#]).unwrap();
            assert_eq!(String::from_utf8(output).unwrap(), format!("{expected}\r\n"));
        }
    }
}
