//! The rules that need no register, from ARCA's manuals: WSFEv1 v4.0 with the changes up to v4.8, WSFEXv1 3.1.1
//! and WSMTXCA 0.25.8.
//!
//! A finding has the code of the invoice's service, if that service defines one. The sum rules (10022, 10023,
//! 10029, 10048, 10051, 10061) and the VAT conditions of each class (10242, 10243) hold by construction.

mod amounts;
mod dates;
mod exports;
mod fce;
mod itemized;
mod parties;

use jiff::civil::Date;

use super::input::{ArcaInvoice, ArcaReference};
use super::seller::Seller;
use super::totals::{ArcaTotals, calculate_totals};
use super::voucher_type::{Class, VoucherType};
use crate::arca::codes;
use crate::arca::codes::ArcaService;
use crate::encoding::xml;
use crate::model::finding::{Finding, finding};
use crate::model::validation::{Validator, reject_if};

/// Returns the totals of a canonical invoice if its amounts are valid, and all findings.
pub(crate) fn validate_invoice(
    seller: &Seller,
    invoice: &ArcaInvoice,
    voucher_type: VoucherType,
    today: Date,
) -> (Option<ArcaTotals>, Vec<Finding>) {
    let mut validator = InvoiceValidator {
        seller,
        invoice,
        voucher_type,
        class: voucher_type.class,
        today,
        findings: Validator::default(),
    };
    amounts::validate_amounts(&mut validator);
    let totals = (!validator.findings.has_errors()).then(|| calculate_totals(invoice));
    if let Some(totals) = &totals {
        amounts::validate_totals(&mut validator, totals);
        parties::validate_identification(&mut validator, totals);
    }
    amounts::validate_currency(&mut validator);
    parties::validate_buyer(&mut validator);
    validate_numbering(&mut validator);
    dates::validate_dates(&mut validator);
    validate_associations(&mut validator);
    validate_texts(&mut validator);
    exports::validate_export(&mut validator);
    fce::validate_fce(&mut validator);
    itemized::validate_itemized(&mut validator);
    let mut findings = validator.findings.into_findings();
    for finding in &mut findings {
        let (service, row) = (invoice.service(), RULE_CODES.iter().find(|row| row[0] == finding.code));
        row.inspect(|row| row[service as usize].clone_into(&mut finding.code));
    }
    (totals, findings)
}

/// A rule's code in WSFEv1, WSFEXv1 and WSMTXCA, or a word where that service has none of its own.
const RULE_CODES: [[&str; 3]; 19] = [
    ["10004", "1510", "101"],
    ["10013", "buyer", "129"],
    ["10015", "buyer", "128"],
    ["10016", "1500", "103"],
    ["10032", "period", "133"],
    ["10036", "1674", "125"],
    ["10039", "1601", "120"],
    ["10040", "1680", "200"],
    ["10042", "other_taxes", "301"],
    ["10049", "period", "122"],
    ["10056", "amount", "amount"],
    ["10067", "other_taxes", "145"],
    ["10069", "buyer", "131"],
    ["10070", "vat", "512"],
    ["10119", "1667", "119"],
    ["10152", "1500", "103"],
    ["10163", "payment_due", "148"],
    ["10197", "2047", "160"],
    ["10241", "1605", "169"],
];

struct InvoiceValidator<'a> {
    seller: &'a Seller,
    invoice: &'a ArcaInvoice,
    voucher_type: VoucherType,
    class: Class,
    today: Date,
    findings: Validator,
}

fn validate_numbering(validator: &mut InvoiceValidator) {
    let ArcaInvoice { point_of_sale, number, .. } = validator.invoice;
    reject_if! { validator.findings,
        !codes::POINTS_OF_SALE.contains(point_of_sale) => "10004", "point_of_sale",
            "{point_of_sale} is outside 1 to 99998", "{point_of_sale} está fuera del rango de 1 a 99998";
        validator.seller.options.contingency_points.iter().any(|(_, point)| point == point_of_sale)
            => "contingency", "point_of_sale",
            "{point_of_sale} is the contingency point of sale, which the library takes by itself when ARCA is down",
            "{point_of_sale} es el punto de venta de contingencia, que la biblioteca usa por sí sola cuando ARCA no responde";
    }
    let code = ["10016", "1535", "102"][validator.invoice.service() as usize];
    let Some(number) = number else { return };
    reject_if! { validator.findings,
        !codes::NUMBERS.contains(number) => code, "number",
            "{number} is outside 1 to 99999999", "{number} está fuera del rango de 1 a 99999999";
    }
}

fn validate_associations(validator: &mut InvoiceValidator) {
    let ArcaInvoice { associated, associated_period, .. } = validator.invoice;
    let (class, is_note) = (validator.class, validator.voucher_type.is_note());
    reject_if! { validator.findings,
        is_note && associated.is_empty() == associated_period.is_none() => "10197", "associated",
            "a note names either the vouchers that it corrects or an associated_period",
            "una nota indica los comprobantes que corrige o un associated_period, uno de los dos";
        !is_note && associated_period.is_some() => "10198", "associated_period",
            "only a note has an associated_period", "solo una nota lleva associated_period";
    }
    let mut seen = std::collections::HashSet::new();
    for (index, reference) in associated.iter().enumerate() {
        let field = format_args!("associated[{index}]");
        let ArcaReference { voucher_type, point_of_sale, number, .. } = *reference;
        reject_if! { validator.findings,
            !validator.voucher_type.may_refer_to(voucher_type)
                => "10040", format_args!("{field}.voucher_type"),
                "this class {class:?} voucher cannot refer to type {voucher_type}",
                "este comprobante clase {class:?} no puede asociarse al tipo {voucher_type}";
            !codes::POINTS_OF_SALE.contains(&point_of_sale)
                || !codes::NUMBERS.contains(&number)
                || !seen.insert((voucher_type, point_of_sale, number))
                => "associated", field,
                "point of sale {point_of_sale} or number {number} is out of range, or the voucher is listed twice",
                "el punto de venta {point_of_sale} o el número {number} está fuera de rango, o el comprobante figura dos veces";
        }
    }
}

fn validate_texts(validator: &mut InvoiceValidator) {
    let invoice = validator.invoice;
    for (index, line) in invoice.lines.iter().enumerate() {
        validate_text(validator, format_args!("lines[{index}].description"), &line.description, 4_000);
        line.code
            .iter()
            .for_each(|code| validate_text(validator, format_args!("lines[{index}].code"), code, 50));
        let unit = line.unit.unwrap_or(codes::UNITS);
        reject_if! { validator.findings,
            !codes::is_unit(unit)
                => ["unit", "1790", "508"][invoice.service() as usize], format_args!("lines[{index}].unit"),
                "{unit} is not one of ARCA's units, such as 1 for kilograms, 5 for litres or 7 for units",
                "{unit} no es una de las unidades de ARCA, como 1 kilogramos, 5 litros o 7 unidades";
        }
    }
    for (index, tax) in invoice.other_taxes.iter().enumerate() {
        let field = format_args!("other_taxes[{index}].description");
        let missing = tax.id == codes::OTHER_TAX_ID && tax.description.is_none();
        reject_if! { validator.findings,
            missing => "10042", field,
                "tax 99 requires a description", "el tributo 99 requiere una descripción";
        }
        let max_length = if invoice.service() == ArcaService::Wsmtxca { 25 } else { 80 };
        tax.description
            .iter()
            .for_each(|description| validate_text(validator, field, description, max_length));
    }
    for (index, optional) in invoice.optionals.iter().enumerate() {
        let (field, id) = (format_args!("optionals[{index}].id"), optional.id.trim());
        validate_text(validator, field, id, 4);
        validate_text(validator, format_args!("optionals[{index}].value"), &optional.value, 250);
        let reserved = codes::FCE_OPTIONALS.contains(&id);
        reject_if! { validator.findings,
            reserved => "10169", field,
                "{id} is for FCE vouchers, whose data goes in fce",
                "{id} es para comprobantes FCE, cuyos datos van en fce";
        }
    }
    if let Some(buyer) = &invoice.buyer {
        buyer.name.iter().for_each(|name| validate_text(validator, format_args!("buyer.name"), name, 250));
        buyer
            .address
            .iter()
            .for_each(|address| validate_text(validator, format_args!("buyer.address"), address, 250));
    }
}

fn validate_text(
    validator: &mut InvoiceValidator,
    field: std::fmt::Arguments,
    text: &str,
    max_length: usize,
) {
    if text.trim().is_empty() || text.chars().nth(max_length).is_some() || !xml::is_valid_text(text) {
        let length = text.chars().count();
        validator.findings.add_finding(finding!("text",
                field,
                "the text has {length} characters: it must have 1 to {max_length} characters, and no control character but tabs and line ends",
                "el texto tiene {length} caracteres: debe tener de 1 a {max_length} caracteres, sin más caracteres de control que tabulaciones y saltos de línea",
            ));
    }
}

#[cfg(test)]
mod tests;
