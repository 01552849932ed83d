//! An issuer's documents as files: renderings, the CSV report, and the XML and CDRs that the law requires it to keep.

use std::path::Path;

use jiff::civil::Date;

use super::codes::build_file_name;
use super::family::InvoiceFamily;
use super::invoice::print_model::build_print_model;
use super::invoice::report_row::{AMOUNT_HEADINGS, build_report_row};
use super::issuer::Issuer;
use crate::encoding::xml::encode_file;
use crate::journal::{DocumentSnapshot, check_printable};
use crate::model::document::Document;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::render::Correction;
use crate::render::{self, Format, PrintStyle};
use crate::report::csv::{CsvExporter, DecimalMark};
use crate::runtime::files::{build_write_error, write_once};

pub(crate) fn render_document(
    issuer: &Issuer,
    key: &str,
    format: Format,
    style: Option<PrintStyle>,
) -> Result<Vec<u8>> {
    match format {
        Format::Xml => issuer.load_xml(key, None).map(encode_file),
        Format::Cdr => issuer.load_cdr(key, None)?.ok_or_else(|| Error::NotFound {
            findings: vec![finding!("no_cdr", "key", "{key:?} has no CDR", "{key:?} no tiene CDR")],
        }),
        _ => {
            let snapshot = issuer.journal.load_snapshot(key)?;
            render::render(&snapshot.document, format, style, Correction::Quartile, || {
                check_printable(&snapshot.document)?;
                build_print_model(&snapshot, &issuer.load_xml(key, Some(snapshot.document.revision))?)
            })
        }
    }
}

pub(crate) fn build_csv_exporter(
    issuer: &Issuer,
    decimal_mark: Option<DecimalMark>,
) -> CsvExporter<'_, InvoiceFamily> {
    CsvExporter {
        journal: &issuer.journal,
        decimal_mark: decimal_mark.unwrap_or(DecimalMark::Point),
        series_heading: "Serie",
        amount_headings: &AMOUNT_HEADINGS,
        build_row: build_report_row,
    }
}

/// Writes the XML and CDRs of the documents dated in `period`, and returns the file count.
pub(crate) fn write_files(issuer: &Issuer, period: (Date, Date), output_directory: &str) -> Result<i64> {
    std::fs::create_dir_all(output_directory).map_err(|cause| build_write_error(output_directory, cause))?;
    let mut file_count = 0;
    issuer.journal.iterate_period(period, |DocumentSnapshot { document, .. }| {
        let Document { key, issuer: ruc, voucher_type, series, .. } = &document;
        let Some(number) = document.number else { return Ok(()) };
        let (name, revision) = (build_file_name(ruc, *voucher_type, series, number), Some(document.revision));
        let files = [
            (format!("{name}.xml"), Some(encode_file(issuer.load_xml(key, revision)?))),
            (format!("R-{name}.zip"), issuer.load_cdr(key, revision)?),
            (format!("R-{name}-baja.zip"), issuer.load_voiding_cdr(key, revision)?),
        ];
        for (name, content) in files {
            let Some(content) = content else { continue };
            write_once(&Path::new(output_directory).join(name), &content)?;
            file_count += 1;
        }
        Ok(())
    })?;
    Ok(file_count)
}
