//! Renders documents for the customer. This module imports no authority.
//!
//! Each authority converts a stored revision to a `PrintModel`, which each output format lays out. Neither the
//! clock nor the issuer's settings are inputs, so a reprint is identical.

mod escpos;
pub(crate) mod locale;
mod logo;
mod pdf;
pub(crate) mod print_model;
mod qr;
mod receipt;
mod text;

use serde::Deserialize;

use crate::model::document::{DeliveryStatus, Document};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::string_enum::string_enum;
use logo::Logo;
use print_model::PrintModel;
pub(crate) use qr::Correction;
use qr::Qr;

const MAX_FOOTER_LENGTH: usize = 2_000;

string_enum! {
    /// An output format.
    pub enum Format {
        /// A PDF of A4 pages.
        Pdf = "pdf",
        /// A PDF for a roll of 80 mm.
        Pdf80 = "pdf-80",
        /// Bytes for a receipt printer with 58 mm paper.
        Escpos58 = "escpos-58",
        /// Bytes for a receipt printer with 80 mm paper.
        Escpos80 = "escpos-80",
        /// The legal QR code alone, as a PNG image.
        QrPng = "qr-png",
        /// The legal QR code alone, as an SVG image.
        QrSvg = "qr-svg",
        /// SUNAT's signed XML.
        Xml = "xml",
        /// The ZIP with SUNAT's receipt.
        Cdr = "cdr",
    }
}

/// What a business adds to its printed documents.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, uniffi::Record)]
#[serde(deny_unknown_fields)]
pub struct PrintStyle {
    /// The bytes of a PNG or JPEG image of up to 1 MiB. A receipt printer needs a PNG.
    #[uniffi(default = None)]
    pub logo: Option<Vec<u8>>,
    /// Footer text of up to 2,000 characters, on one line or several.
    #[uniffi(default = None)]
    pub footer: Option<String>,
}

impl PrintStyle {
    fn parse(self) -> Result<(Option<Logo>, String)> {
        Ok((self.logo.map(Logo::read).transpose()?, validate_footer(self.footer.unwrap_or_default())?))
    }
}

/// Returns an error if the logo or the footer of `style` is invalid.
pub fn check_style(style: PrintStyle) -> Result<()> {
    style.parse().map(drop)
}

/// The input of a layout.
struct PrintJob {
    model: PrintModel,
    qr: Qr,
    logo: Option<Logo>,
    footer: String,
}

pub(crate) fn render(
    document: &Document,
    format: Format,
    style: Option<PrintStyle>,
    correction: Correction,
    build_model: impl Fn() -> Result<PrintModel>,
) -> Result<Vec<u8>> {
    let qr = || Qr::new(get_qr_text(document)?, correction);
    let job = || {
        let (qr, model) = (qr()?, build_model()?);
        let (logo, footer) = style.unwrap_or_default().parse()?;
        Ok::<_, Error>(PrintJob { model, qr, logo, footer })
    };
    match format {
        Format::Pdf => Ok(pdf::render_a4(&job()?)),
        Format::Pdf80 => Ok(pdf::render_roll(&job()?)),
        Format::Escpos58 => escpos::render_receipt(&job()?, escpos::DOTS_58_MM),
        Format::Escpos80 => escpos::render_receipt(&job()?, escpos::DOTS_80_MM),
        Format::QrPng => Ok(qr()?.to_png()),
        Format::QrSvg => Ok(qr()?.to_svg().into_bytes()),
        Format::Xml | Format::Cdr => Err(Error::invalid(finding!(
            "format",
            "format",
            "only SUNAT's documents have the format {format}",
            "solo los comprobantes de SUNAT tienen el formato {format}",
        ))),
    }
}

/// The text of the QR code, which only a deliverable document may show.
fn get_qr_text(document: &Document) -> Result<&str> {
    let (key, state) = (&document.key, document.state);
    document.qr.as_deref().filter(|_| document.deliverable).ok_or_else(|| {
        let (cause, spanish_cause) = match document.delivery_status {
            DeliveryStatus::VoidPending => ("being voided".to_owned(), "en proceso de anulación".to_owned()),
            DeliveryStatus::Voided => ("voided".to_owned(), "anulado".to_owned()),
            _ => (state.to_string(), format!("en estado {state}")),
        };
        Error::not_allowed(finding!(
            "not_deliverable",
            "key",
            "{key:?} is {cause} and cannot be delivered to a customer, so it is not printed",
            "{key:?} está {spanish_cause} y no puede entregarse al cliente, así que no se imprime",
        ))
    })
}

fn validate_footer(footer: String) -> Result<String> {
    match footer.chars().count() {
        ..=MAX_FOOTER_LENGTH => Ok(footer),
        length => Err(Error::invalid(finding!(
            "text",
            "style.footer",
            "the footer has {length} characters, and must have at most {MAX_FOOTER_LENGTH}",
            "el pie tiene {length} caracteres y debe tener como máximo {MAX_FOOTER_LENGTH}",
        ))),
    }
}

/// Builds the error for a stored revision that is not an invoice of this issuer's authority.
pub(crate) fn build_not_printable_error<T>(_cause: T) -> Error {
    Error::not_allowed(finding!(
        "not_printable",
        "key",
        "the document is not an invoice or a note of this issuer's authority",
        "el comprobante no es una factura ni una nota del organismo de este emisor",
    ))
}
