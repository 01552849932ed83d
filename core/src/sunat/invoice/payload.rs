//! A validated invoice, and the stored payload that submission needs.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::input::SunatInvoice;
use super::totals::{CalculatedAmounts, SunatTotals, round_to_cents};
use crate::model::finding::Finding;
use crate::model::options::Environment;
use crate::sunat::codes::{SunatKind, SunatPerception, SunatTax};
use crate::sunat::law::SunatLaw;
use crate::sunat::ubl::signature::Signer;

/// The totals and findings that `issue` would produce for an invoice.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct SunatPreview {
    /// Whether no finding is an error.
    pub valid: bool,
    /// SUNAT's code: 1 factura, 3 boleta, 7 credit note, 8 debit note.
    pub voucher_type: i32,
    /// Absent if the input amounts are invalid.
    pub totals: Option<SunatTotals>,
    /// The total in Spanish words.
    pub total_in_words: Option<String>,
    /// The errors and warnings.
    pub findings: Vec<Finding>,
}

/// An issuer whose settings have been validated.
pub(in crate::sunat) struct Seller {
    pub ruc: String,
    pub name: String,
    pub address: String,
    pub trade_name: Option<String>,
    pub establishment: String,
    pub environment: Environment,
    pub law: SunatLaw,
    pub signer: Signer,
}

/// The content of the XML, except the number.
pub(in crate::sunat) struct Voucher {
    pub invoice: SunatInvoice,
    pub amounts: CalculatedAmounts,
    pub date: Date,
    /// Set only if `date` is today.
    pub time: Option<Time>,
    pub signed_at: Timestamp,
}

/// The stored payload: a voucher's summary line. The `rename` attributes are the storage format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct InvoicePayload {
    /// Whether it is reported in a summary.
    pub is_boleta: bool,
    /// The id type code, the id and the name.
    pub buyer: Option<[String; 3]>,
    /// For a note, the id of its original, such as `B001-7`.
    #[serde(rename = "modifies")]
    pub modified_document: Option<String>,
    pub totals: SunatTotals,
    pub is_ivap: bool,
    /// The sale values, by code of catalog 11.
    #[serde(rename = "values")]
    pub billing_payments: Vec<(i32, Decimal)>,
    /// The regime, and its base in soles.
    pub perception: Option<(SunatPerception, Decimal)>,
}

impl InvoicePayload {
    pub fn parse(payload: &str) -> Self {
        serde_json::from_str(payload).expect("the payload was verified against its hash")
    }
}

impl Voucher {
    pub fn build_payload(&self) -> InvoicePayload {
        let Self { invoice, amounts, .. } = self;
        // A summary has no element for a discount.
        let paid_values = amounts.groups.iter().map(|group| {
            (group.tax, group.declared - if group.tax.is_taxable() { Decimal::ZERO } else { group.discount })
        });
        let free_lines = invoice.lines.iter().zip(&amounts.lines).filter(|(line, _)| line.free.is_some());
        let free_values = free_lines.map(|(line, amounts)| (line.tax(), amounts.value));
        let buyer = invoice.buyer.as_ref();
        InvoicePayload {
            is_boleta: invoice.base_kind() == SunatKind::Boleta,
            buyer: buyer.map(|buyer| [buyer.id_type.code(), &buyer.id, &buyer.name].map(str::to_owned)),
            modified_document: invoice.note.as_ref().map(|note| format!("{}-{}", note.series, note.number)),
            totals: amounts.totals.clone(),
            is_ivap: invoice.has_tax(SunatTax::Ivap),
            billing_payments: list_billing_payments(paid_values, free_values),
            perception: invoice.perception.map(|regime| (regime, amounts.total_in_soles)),
        }
    }

    /// Builds the text of the legally required QR code.
    pub fn build_qr_text(&self, ruc: &str, number: i64, digest: &str) -> String {
        let (Self { invoice, date, .. }, SunatTotals { igv, total, .. }) = (self, &self.amounts.totals);
        let (id_type, id) =
            invoice.buyer.as_ref().map_or(("-", "-"), |buyer| (buyer.id_type.code(), &buyer.id));
        let (kind, series) = (invoice.kind().code(), &invoice.series);
        format!("{ruc}|{kind:02}|{series}|{number}|{igv}|{total}|{date}|{id_type}|{id}|{digest}")
    }
}

/// Sums the values of paid and free lines by code of catalog 11.
pub(in crate::sunat) fn list_billing_payments(
    paid_values: impl IntoIterator<Item = (SunatTax, Decimal)>,
    free_values: impl IntoIterator<Item = (SunatTax, Decimal)>,
) -> Vec<(i32, Decimal)> {
    let get_code = |tax| match tax {
        SunatTax::Taxed | SunatTax::Ivap => 1,
        SunatTax::Exonerated => 2,
        SunatTax::Unaffected => 3,
        SunatTax::Export => 4,
    };
    let mut sums = [Decimal::ZERO; 10];
    paid_values.into_iter().for_each(|(tax, value)| sums[get_code(tax)] += value);
    free_values.into_iter().for_each(|(tax, value)| sums[get_code(tax) + 5] += value);
    (0..).zip(sums.map(round_to_cents)).filter(|(_, value)| *value > Decimal::ZERO).collect()
}

/// Returns a signed document's digest, which is the last field of its QR text.
pub(in crate::sunat) fn extract_digest(qr: &str) -> &str {
    qr.rsplit('|').next().unwrap_or_default()
}

/// Returns the named values and taxes of a stored `payload` that limit its credit notes.
pub(in crate::sunat) fn list_creditable_amounts(payload: &InvoicePayload) -> Vec<(String, Decimal)> {
    let InvoicePayload { totals, billing_payments, .. } = payload;
    // An invoice declares these before its discount and a note after it. A summary's are always after it.
    let [exonerated, unaffected, export] = [2, 3, 4].map(|expected_code| {
        let payment = billing_payments.iter().find(|(code, _)| *code == expected_code);
        payment.map_or(Decimal::ZERO, |(_, value)| *value)
    });
    let amounts = SunatTotals { exonerated, unaffected, export, ..totals.clone() }.list_tax_amounts();
    amounts.map(|(name, amount)| (name.to_owned(), amount)).into()
}
