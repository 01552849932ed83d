//! Writes the signed root element, amounts, taxes and references.

use std::fmt::Display;

use jiff::Timestamp;
use rust_decimal::Decimal;

use super::signature::calculate_digest;
use crate::encoding::xml::XmlWriter;
use crate::model::error::Result;
use crate::sunat::codes::TaxScheme;
use crate::sunat::invoice::payload::Seller;
use crate::sunat::invoice::totals::round_to_cents;

/// In canonical order. Only summaries have the last.
const PREFIXES: [(&str, &str); 5] = [
    ("xmlns:cac", "urn:oasis:names:specification:ubl:schema:xsd:CommonAggregateComponents-2"),
    ("xmlns:cbc", "urn:oasis:names:specification:ubl:schema:xsd:CommonBasicComponents-2"),
    ("xmlns:ds", "http://www.w3.org/2000/09/xmldsig#"),
    ("xmlns:ext", "urn:oasis:names:specification:ubl:schema:xsd:CommonExtensionComponents-2"),
    ("xmlns:sac", "urn:sunat:names:specification:ubl:peru:schema:xsd:SunatAggregateComponents-1"),
];

/// A signed document, and the digest that its signature covers.
pub(in crate::sunat) struct SignedXml {
    pub text: String,
    pub digest: String,
}

/// Writes the element `root` around `write_content`, and inserts the signature.
pub(in crate::sunat) fn write_signed_document(
    seller: &Seller,
    root: &str,
    now: Timestamp,
    write_content: impl FnOnce(&mut XmlWriter),
) -> Result<SignedXml> {
    let (namespace, prefixes) = match root.ends_with("Documents") {
        true => (format!("urn:sunat:names:specification:ubl:peru:schema:xsd:{root}-1"), &PREFIXES[..]),
        false => (format!("urn:oasis:names:specification:ubl:schema:xsd:{root}-2"), &PREFIXES[..4]),
    };
    let namespaces = [&[("xmlns", namespace.as_str())], prefixes].concat();
    let mut text = XmlWriter::build_document(|xml| {
        xml.write_element_with(root, &namespaces, |xml| {
            xml.write_nested(&["ext:UBLExtensions", "ext:UBLExtension", "ext:ExtensionContent"], |_| {});
            write_content(xml);
        });
    });
    let digest = calculate_digest(&text[text.find("?>").expect("the document has an XML declaration") + 2..]);
    let signature = seller.signer.build_signature(&namespaces, &digest, now)?;
    text.insert_str(
        text.find("</ext:ExtensionContent>").expect("the document has an ExtensionContent element"),
        &signature,
    );
    Ok(SignedXml { text: escape_four_byte_characters(text), digest })
}

/// Writes amounts in one currency.
#[derive(Clone, Copy)]
pub(in crate::sunat) struct AmountWriter<'a>(pub &'a str);

impl AmountWriter<'_> {
    pub fn write_amount(self, xml: &mut XmlWriter, name: &str, amount: Decimal) {
        xml.write_text_with(name, &[("currencyID", self.0)], round_to_cents(amount));
    }

    pub fn write_nonzero_amount(self, xml: &mut XmlWriter, name: &str, amount: Decimal) {
        if !amount.is_zero() {
            self.write_amount(xml, name, amount);
        }
    }

    pub fn write_price(self, xml: &mut XmlWriter, price: Decimal) {
        xml.write_text_with("cbc:PriceAmount", &[("currencyID", self.0)], price.round_dp(10).normalize());
    }

    /// Writes a discount or a charge with a `code` of catalog 53, unless `amount` is zero.
    pub fn write_allowance_charge(
        self,
        xml: &mut XmlWriter,
        code: i32,
        rate: Option<Decimal>,
        amount: Decimal,
        base: Decimal,
    ) {
        if amount.is_zero() {
            return;
        }
        xml.write_element("cac:AllowanceCharge", |xml| {
            xml.write_text("cbc:ChargeIndicator", (45..=53).contains(&code));
            xml.write_text("cbc:AllowanceChargeReasonCode", format_args!("{code:02}"));
            xml.write_optional("cbc:MultiplierFactorNumeric", rate.map(|rate| rate / Decimal::ONE_HUNDRED));
            self.write_amount(xml, "cbc:Amount", amount);
            self.write_nonzero_amount(xml, "cbc:BaseAmount", base.max(Decimal::ZERO));
        });
    }

    /// `write_details` writes the children of the tax category that precede the scheme.
    pub fn write_tax_subtotal(
        self,
        xml: &mut XmlWriter,
        scheme: TaxScheme,
        base: Option<Decimal>,
        tax: Decimal,
        write_details: impl FnOnce(&mut XmlWriter),
    ) {
        xml.write_element("cac:TaxSubtotal", |xml| {
            base.inspect(|base| self.write_amount(xml, "cbc:TaxableAmount", *base));
            self.write_amount(xml, "cbc:TaxAmount", tax);
            write_tax_category(xml, scheme, write_details);
        });
    }
}

pub(in crate::sunat) fn write_tax_category(
    xml: &mut XmlWriter,
    [id, name, kind]: TaxScheme,
    write_details: impl FnOnce(&mut XmlWriter),
) {
    xml.write_element("cac:TaxCategory", |xml| {
        write_details(xml);
        xml.write_element("cac:TaxScheme", |xml| {
            xml.write_text("cbc:ID", id);
            xml.write_text("cbc:Name", name);
            xml.write_text("cbc:TaxTypeCode", kind);
        });
    });
}

pub(in crate::sunat) fn write_billing_reference(xml: &mut XmlWriter, id: impl Display, voucher_type: i32) {
    xml.write_nested(&["cac:BillingReference", "cac:InvoiceDocumentReference"], |xml| {
        xml.write_text("cbc:ID", id);
        xml.write_text("cbc:DocumentTypeCode", format_args!("{voucher_type:02}"));
    });
}

/// Replaces line breaks and tabs with spaces. A parser would normalize a carriage return, changing the digest.
pub(in crate::sunat) fn to_single_line(text: &str) -> String {
    text.trim_matches(is_blank).replace(is_blank, " ")
}

pub(in crate::sunat) fn is_blank(character: char) -> bool {
    character.is_whitespace() || character.is_control()
}

/// Xerces, Java's usual parser, fails on a four-byte character that straddles two of its buffers. A
/// reference to the character has the same canonical form, and so the same digest.
fn escape_four_byte_characters(text: String) -> String {
    if text.bytes().max() < Some(0xF0) {
        return text;
    }
    text.chars().fold(String::new(), |mut escaped, character| {
        match character.len_utf8() {
            4 => escaped += &format!("&#{};", u32::from(character)),
            _ => escaped.push(character),
        }
        escaped
    })
}
