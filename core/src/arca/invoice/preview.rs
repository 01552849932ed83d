//! Validation results and totals of an invoice, calculated without recording it.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::Serialize;

use super::input::ArcaInvoice;
use super::seller::Seller;
use super::totals::{ArcaTotals, calculate_line_amount, round_amount};
use super::validation;
use crate::model::finding::Finding;

/// The result that `issue` would calculate for an invoice.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaPreview {
    /// Whether `issue` would record it.
    pub valid: bool,
    /// Everything that is wrong with it.
    pub findings: Vec<Finding>,
    /// `A`, `B`, `C` or `E`.
    pub letter: String,
    /// ARCA's code for the kind and the class, such as 6 for a Factura B.
    pub voucher_type: i32,
    /// Absent when invalid amounts prevent their calculation.
    pub totals: Option<ArcaTotals>,
    /// Each line's amount after its own discount, on the basis of its price.
    pub line_amounts: Vec<Decimal>,
}

/// The invoice must be canonical.
pub(crate) fn build_preview(seller: &Seller, invoice: &ArcaInvoice, today: Date) -> ArcaPreview {
    let voucher_type = seller.select_voucher_type(invoice);
    let (totals, findings) = validation::validate_invoice(seller, invoice, voucher_type, today);
    let lines = invoice.lines.iter().filter(|_| totals.is_some());
    ArcaPreview {
        valid: !findings.iter().any(Finding::is_error),
        letter: format!("{:?}", voucher_type.class),
        voucher_type: voucher_type.code,
        line_amounts: lines.map(|line| round_amount(calculate_line_amount(line))).collect(),
        findings,
        totals,
    }
}
