//! The issuer's data that a voucher depends on.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::input::ArcaInvoice;
use super::voucher_type::{Class, Regime, VoucherType};
use crate::arca::codes::{ArcaService, VatStatus};

/// The issuer, as it was when the sale was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seller {
    pub tax_id: String,
    pub name: String,
    pub address: String,
    pub vat_status: VatStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gross_income_number: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activity_start: Option<Date>,
    #[serde(skip)]
    pub options: SellerOptions,
}

/// The issuer's settings that shape a voucher and are not printed on it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SellerOptions {
    pub identification_threshold: Option<Decimal>,
    pub subject_to_withholding: bool,
    pub contingency_points: Vec<(ArcaService, i32)>,
}

impl Seller {
    pub fn list_contingency_points(&self, service: ArcaService) -> impl Iterator<Item = i32> {
        let points = self.options.contingency_points.iter();
        points.filter(move |(point_service, _)| *point_service == service).map(|(_, number)| *number)
    }

    pub fn select_voucher_type(&self, invoice: &ArcaInvoice) -> VoucherType {
        let class = match invoice.export {
            Some(_) => Class::E,
            None => Class::from_statuses(self.vat_status, invoice.get_buyer_status()),
        };
        let regime = match invoice.fce {
            Some(_) => Regime::Fce,
            None if self.options.subject_to_withholding => Regime::Withholding,
            None => Regime::Ordinary,
        };
        VoucherType::new(class, regime, invoice.kind())
    }
}
