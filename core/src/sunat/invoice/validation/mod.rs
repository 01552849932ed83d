//! The error rules of SUNAT's validation workbook that an invoice can break and that need no registry lookup, as in
//! force from 2027-01-01. A finding has SUNAT's code where there is one. Most sums hold by construction.

mod amounts;
mod notes;
mod payment;

use std::fmt::Display;

use jiff::Timestamp;
use jiff::civil::{Date, date};
use rust_decimal::Decimal;

use super::input::SunatInvoice;
use super::payload::{InvoicePayload, Seller};
use super::totals::{CalculatedAmounts, calculate_amounts};
use crate::encoding::digits::is_digits;
use crate::encoding::json::truncate_text;
use crate::encoding::xml;
use crate::journal::MAX_NUMBER;
use crate::journal::{DependencyKind, ResolvedReference, ResolvedReferences};
use crate::model::finding::Finding;
use crate::model::validation::{Validator, reject_if, warn_if};
use crate::sunat::calendar;
use crate::sunat::codes;
use crate::sunat::codes::{SunatIdType, SunatKind, SunatTax};
use crate::sunat::ubl::writer::is_blank;

/// An earlier date is assumed to be a typing error.
const MIN_YEAR: i16 = 2000;
const FIRST_DAY_OF_BAG_TAX: Date = date(2019, 8, 1);
pub(in crate::sunat) const MAX_ADVANCES: usize = 99;

/// Returns the calculated amounts of a canonical `invoice`, if its input amounts are valid, and all its findings.
pub(in crate::sunat) fn validate_invoice(
    seller: &Seller,
    invoice: &SunatInvoice,
    references: &ResolvedReferences<InvoicePayload>,
    now: Timestamp,
) -> (Option<CalculatedAmounts>, Vec<Finding>) {
    let today = calendar::to_lima_datetime(now).date();
    let mut rules = InvoiceValidator {
        seller,
        invoice,
        references,
        date: invoice.date.unwrap_or(today),
        validator: Validator::default(),
    };
    rules.check_input_amounts();
    let rate = rules.resolve_tax_rate().filter(|_| !rules.validator.has_errors());
    let amounts = rate.map(|rate| calculate_amounts(invoice, rate, seller.law.bag_tax()));
    if let Some(amounts) = &amounts {
        rules.check_line_amounts(amounts);
        rules.check_totals(amounts);
        rules.check_buyer_identification(amounts);
        rules.check_amounts_due(amounts);
        rules.check_note_totals(amounts);
    }
    rules.check_numbering();
    rules.check_dates(today, now);
    rules.check_operation();
    rules.check_buyer();
    rules.check_items();
    rules.check_payment_terms();
    rules.check_advances();
    rules.check_note();
    (amounts, rules.validator.into_findings())
}

struct InvoiceValidator<'a> {
    seller: &'a Seller,
    invoice: &'a SunatInvoice,
    references: &'a ResolvedReferences<InvoicePayload>,
    date: Date,
    validator: Validator,
}

/// Whether `text` is one line of `min_length` to `max_length` characters.
pub(in crate::sunat) fn is_single_line_text(text: &str, min_length: usize, max_length: usize) -> bool {
    (min_length..=max_length).contains(&text.trim().chars().count())
        && xml::is_valid_text(text)
        && !text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'))
}

fn is_valid_number(number: i64) -> bool {
    (1..=MAX_NUMBER).contains(&number)
}

/// Whether a voucher could have this `series` and `number`.
fn is_valid_reference(series: &str, number: i64) -> bool {
    (SunatKind::from_referenced_series(series).is_some() || codes::is_printed_series(series))
        && is_valid_number(number)
}

impl<'a> InvoiceValidator<'a> {
    /// The journal's document that a note modifies.
    fn find_original(&self) -> Option<&'a ResolvedReference<InvoicePayload>> {
        self.references.iter().find(|reference| reference.kind != DependencyKind::Advance)
    }

    /// Returns the IGV or IVAP rate. A note has the rate of its original.
    fn resolve_tax_rate(&mut self) -> Option<Decimal> {
        let (invoice, law) = (self.invoice, &self.seller.law);
        let day = invoice.note.as_ref().and_then(|note| note.date).unwrap_or(self.date);
        let rate = match self.find_original() {
            Some(ResolvedReference { payload: original, .. })
                if original.is_ivap == invoice.has_tax(SunatTax::Ivap) =>
            {
                Some(original.totals.rate)
            }
            _ if invoice.has_tax(SunatTax::Ivap) => Some(law.ivap_rate()),
            _ => law.igv_rate(invoice.reduced_rate, day),
        };
        reject_if! { self.validator,
            rate.is_none() => "3462", "reduced_rate",
                "no reduced rate is known for {day}; the issuer's reduced_igv_rate can give one",
                "no se conoce una tasa reducida para el {day}; puede indicarse en reduced_igv_rate del emisor";
        }
        rate.map(|rate| rate.normalize())
    }

    fn check_numbering(&mut self) {
        let SunatInvoice { series, printed, date, .. } = self.invoice;
        let name = truncate_text(series);
        let Some(printed) = printed else {
            reject_if! { self.validator,
                SunatKind::from_series(series).is_none() => "1001", "series",
                "{name:?} must be F or B and three letters or digits; a series of digits needs `printed`",
                "{name:?} debe ser F o B y tres letras o dígitos; una serie numérica requiere `printed`";
            }
            return;
        };
        let (number, kind) = (printed.number, printed.kind);
        reject_if! { self.validator,
            !codes::is_printed_series(series) => "1001", "series",
                "{name:?} must have up to four digits in a printed voucher",
                "{name:?} debe tener hasta cuatro dígitos en un comprobante impreso";
            !is_valid_number(printed.number) => "1001", "printed.number",
                "{number} is outside 1 to {MAX_NUMBER}",
                "{number} está fuera de 1 a {MAX_NUMBER}";
            printed.kind.is_note() => "1003", "printed.kind",
                "expected factura or boleta, got {kind}",
                "se esperaba factura o boleta, no {kind}";
            date.is_none() => "printed_date", "date",
                "date is missing; a printed voucher requires the date on the paper",
                "falta date; un comprobante impreso lleva la fecha del papel";
        }
    }

    fn check_dates(&mut self, today: Date, now: Timestamp) {
        let (invoice, law, date) = (self.invoice, &self.seller.law, self.date);
        let is_strict = invoice.base_kind() == SunatKind::Factura && invoice.printed.is_none();
        let days = if is_strict { law.factura_days() } else { law.summary_days() };
        let is_late = calendar::get_day_end_ms(date, days) <= now.as_millisecond();
        let expiry = self.seller.signer.certificate.valid_until();
        reject_if! { self.validator,
            calendar::get_day_end_ms(date, 0) > calendar::get_day_end_ms(today, 2) => "2329", "date",
                "{date} is more than two days after today, {today}",
                "{date} supera en más de dos días a hoy, {today}";
            is_late && is_strict => "2108", "date",
                "{date} is too old: SUNAT accepts the document only within {days} days of its date",
                "{date} es demasiado antigua: SUNAT solo recibe el comprobante dentro de los {days} días de su fecha";
            date.year() < MIN_YEAR => "date", "date",
                "{date} is before the year {MIN_YEAR}",
                "{date} es anterior al año {MIN_YEAR}";
            date < FIRST_DAY_OF_BAG_TAX && invoice.lines.iter().any(|line| line.plastic_bag) => "2949", "date",
                "{date} is before the bag tax began on {FIRST_DAY_OF_BAG_TAX}",
                "{date} es anterior al ICBPER, que rige desde el {FIRST_DAY_OF_BAG_TAX}";
            expiry < now => "2327", "certificate",
                "the certificate expired at {expiry}, so SUNAT would reject its signatures",
                "el certificado venció el {expiry}, y SUNAT rechazaría sus firmas";
        }
        warn_if! { self.validator,
            is_late && !is_strict => "4443", "date",
                "the {days} days to report a document dated {date} are over",
                "ya pasaron los {days} días para informar un comprobante del {date}";
        }
    }

    fn check_operation(&mut self) {
        let invoice = self.invoice;
        let (operation, country) = (truncate_text(invoice.operation()), invoice.country_of_use.as_deref());
        let order = invoice.purchase_order.as_deref();
        let is_export = operation.starts_with("02");
        let operations = codes::OPERATIONS.join(", ");
        let currency = truncate_text(invoice.currency());
        let [country_code, order_text] = [country, order].map(|text| truncate_text(text.unwrap_or_default()));
        reject_if! { self.validator,
            !codes::CURRENCIES.contains(invoice.currency()) => "3088", "currency",
                "{currency:?} is not an ISO 4217 code in SUNAT's list",
                "{currency:?} no es un código ISO 4217 del listado de SUNAT";
            invoice.operation.is_some() && !codes::OPERATIONS.contains(&operation) => "3206", "operation",
                "{operation:?} is not one of {operations}",
                "{operation:?} no es uno de {operations}";
            matches!(operation, "0201" | "0208") && country.is_none() => "3098", "country_of_use",
                "operation {operation} requires country_of_use",
                "la operación {operation} requiere country_of_use";
            country.is_some_and(|code| code == "PE" || !codes::COUNTRIES.contains(code)) => "3099", "country_of_use",
                "{country_code:?} is not the ISO code of a country other than Peru",
                "{country_code:?} no es el código ISO de un país distinto del Perú";
            is_export && invoice.lines.iter().any(|line| line.tax() != SunatTax::Export) => "2642", "lines",
                "operation {operation} is an export, and allows only export lines",
                "la operación {operation} es una exportación, y solo lleva líneas de exportación";
            !is_export && invoice.has_tax(SunatTax::Export) => "export_line", "lines",
                "operation {operation} has no export lines", "la operación {operation} no lleva líneas de exportación";
            order.is_some_and(|order| !is_single_line_text(order, 1, 20) || order.contains(' ')) => "4233", "purchase_order",
                "{order_text:?} must have 1 to 20 characters, with no space",
                "{order_text:?} debe tener de 1 a 20 caracteres, sin espacios";
        }
    }

    fn check_buyer(&mut self) {
        let (invoice, operation) = (self.invoice, self.invoice.operation());
        let is_factura = invoice.base_kind() == SunatKind::Factura;
        let Some(buyer) = &invoice.buyer else {
            reject_if! { self.validator,
                is_factura => "2014", "buyer",
                "buyer is missing; a factura and its notes must identify the buyer",
                "falta buyer; una factura y sus notas identifican al adquiriente";
            }
            return;
        };
        let (id, is_ruc, is_dni) =
            (&buyer.id, buyer.id_type == SunatIdType::Ruc, buyer.id_type == SunatIdType::Dni);
        let (is_sale, is_abroad) =
            (invoice.note.is_none(), operation.starts_with("02") || operation == "0401");
        let forbids_ruc = if is_factura { matches!(operation, "0200" | "0201" | "0204") } else { is_abroad };
        let (value, id_type) = (truncate_text(id), buyer.id_type);
        reject_if! { self.validator,
            is_sale && is_factura && !is_ruc && !is_abroad => "2800", "buyer.id_type",
                "a factura requires a ruc, got {id_type}; other buyers get a boleta",
                "una factura requiere ruc, no {id_type}; a los demás se les da boleta";
            is_sale && is_ruc && forbids_ruc => "2800", "buyer.id_type",
                "the buyer in operation {operation} cannot have a RUC", "el adquiriente de la operación {operation} no puede tener RUC";
            is_ruc && !is_digits(id, 11..=11) => "2017", "buyer.id",
                "{value:?} is not a RUC of 11 digits",
                "{value:?} no es un RUC de 11 dígitos";
            is_ruc && is_digits(id, 11..=11) && !codes::is_ruc(id) => "check_digit", "buyer.id",
                "the RUC {value} has a wrong check digit",
                "el RUC {value} tiene un dígito verificador incorrecto";
            is_dni && !is_digits(id, 8..=8) => "2801", "buyer.id",
                "{value:?} is not a DNI of 8 digits, leading zeros included",
                "{value:?} no es un DNI de 8 dígitos, incluidos los ceros iniciales";
            !(is_ruc || is_dni || is_single_line_text(id, 1, 15) && !id.contains(|c: char| c.is_whitespace() || c == '|')) => "2802", "buyer.id",
                "{value:?} must have 1 to 15 characters, with no space or vertical bar",
                "{value:?} debe tener de 1 a 15 caracteres, sin espacios ni barras";
        }
        // A factura may have 1,500 characters, but then no note could repeat them.
        self.check_text("2022", "buyer.name", &buyer.name, 3, if is_factura { 1_000 } else { 250 });
        buyer.address.iter().for_each(|address| self.check_text("4094", "buyer.address", address, 3, 200));
    }

    fn check_buyer_identification(&mut self, amounts: &CalculatedAmounts) {
        let (invoice, limit) = (self.invoice, self.seller.law.identification_threshold());
        let is_anonymous = invoice.buyer.is_none() && invoice.base_kind() == SunatKind::Boleta;
        // SUNAT's own check uses the unconverted total, in any currency.
        reject_if! { self.validator,
            is_anonymous && amounts.total_in_soles.max(amounts.totals.total) > limit => "2514", "buyer",
                "buyer is missing; a boleta of over {limit} soles must identify its buyer",
                "falta buyer; una boleta de más de {limit} soles identifica al adquiriente";
        }
    }

    fn check_items(&mut self) {
        for (index, line) in self.invoice.lines.iter().enumerate() {
            self.check_free_text(
                ["2026", "2027"],
                format_args!("lines[{index}].description"),
                &line.description,
                500,
            );
            line.code
                .iter()
                .for_each(|code| self.check_text("4269", format_args!("lines[{index}].code"), code, 1, 30));
            let product = line.product_code.as_deref();
            let [unit, product_code, description] = [line.unit.as_deref(), product, Some(&line.description)]
                .map(|text| truncate_text(text.unwrap_or_default()));
            reject_if! { self.validator,
                line.unit.as_ref().is_some_and(|unit| !codes::UNITS.contains(unit.as_str())) => "2936", format_args!("lines[{index}].unit"),
                "{unit:?} is not in catalog 03; a piece is NIU and a service ZZ",
                "{unit:?} no está en el catálogo 03; una unidad es NIU y un servicio ZZ";
                product.is_some_and(|code| !is_digits(code, 8..=8)) => "3496", format_args!("lines[{index}].product_code"),
                "{product_code:?} must have eight digits",
                "{product_code:?} debe tener ocho dígitos";
                product == Some("84121901") => "3150", format_args!("lines[{index}].product_code"),
                "{product_code} is a mortgage, which requires data that this library does not send",
                "{product_code} es un crédito hipotecario, que requiere datos que esta biblioteca no envía";
            }
            warn_if! { self.validator,
                product.is_some_and(|code| code.ends_with("0000")) => "4337", format_args!("lines[{index}].product_code"),
                "{product_code:?} should identify at least a product class",
                "{product_code:?} debería llegar al menos al nivel de clase";
                self.invoice.note.is_some() && line.description.trim().chars().nth(2).is_none() => "4084", format_args!("lines[{index}].description"),
                "{description:?} should have three characters or more in a note",
                "{description:?} debería tener tres caracteres o más en una nota";
            }
        }
    }

    fn check_text(
        &mut self,
        code: &str,
        field: impl Display,
        text: &str,
        min_length: usize,
        max_length: usize,
    ) {
        let value = truncate_text(text);
        reject_if! { self.validator,
            !is_single_line_text(text, min_length, max_length) => code, field,
                "{value:?} must have {min_length} to {max_length} characters, with no line break, tab or other control character",
                "{value:?} debe tener de {min_length} a {max_length} caracteres, sin saltos de línea, tabulaciones ni otros caracteres de control";
        }
    }

    /// Checks text whose line breaks and tabs are written as spaces. `empty` and `malformed` are finding codes.
    fn check_free_text(
        &mut self,
        [empty, malformed]: [&str; 2],
        field: impl Display,
        text: &str,
        max_length: usize,
    ) {
        let text = text.trim();
        let value = truncate_text(text);
        reject_if! { self.validator,
            text.chars().all(is_blank) => empty, field,
                "{value:?} is blank",
                "{value:?} está en blanco";
            text.chars().nth(max_length).is_some() || !xml::is_valid_text(text) => malformed, field,
                "{value:?} must have up to {max_length} characters, and no control character except tabs and line breaks",
                "{value:?} debe tener hasta {max_length} caracteres, sin más caracteres de control que tabulaciones y saltos de línea";
        }
    }
}
