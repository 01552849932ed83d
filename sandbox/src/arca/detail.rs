//! The service-independent voucher fields that validation and storage use.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

/// Modeled on WSFEv1's `FEDetRequest`. Dates stay `yyyymmdd` text, because an invalid one is echoed in the
/// rejection.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Detail {
    pub concept: i32,
    pub buyer_id_type: i32,
    pub buyer_id: i64,
    pub first_number: i64,
    pub last_number: i64,
    pub date: String,
    pub total: Decimal,
    pub untaxed: Decimal,
    pub net: Decimal,
    pub exempt: Decimal,
    pub tax_total: Decimal,
    pub vat_total: Decimal,
    pub service_from: Option<String>,
    pub service_to: Option<String>,
    pub payment_due: Option<String>,
    pub currency: String,
    pub exchange_rate: Option<Decimal>,
    pub paid_in_currency: Option<String>,
    pub vat_condition: Option<i32>,
    pub associated: Vec<Associated>,
    pub taxes: Vec<Tax>,
    pub vat: Vec<VatLine>,
    /// Pairs of id and value.
    pub optionals: Vec<(String, String)>,
    /// Document type, document number and percentage.
    pub buyers: Vec<(i32, i64, Decimal)>,
    /// First and last day.
    pub period: Option<(String, String)>,
    pub activities: Vec<i64>,
    /// Present in every report under a CAEA, although it may be empty.
    pub caea: Option<String>,
    pub generated_at: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Associated {
    pub voucher_type: i32,
    pub point_of_sale: i32,
    pub number: i64,
    pub cuit: Option<String>,
    pub date: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tax {
    pub id: i16,
    pub description: Option<String>,
    pub base: Decimal,
    pub rate: Decimal,
    pub amount: Decimal,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct VatLine {
    pub id: i32,
    pub base: Decimal,
    pub amount: Decimal,
}

impl Detail {
    pub fn get_optional(&self, id: &str) -> Option<&str> {
        self.optionals.iter().find(|optional| optional.0 == id).map(|optional| optional.1.as_str())
    }
}
