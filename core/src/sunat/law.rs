//! The rates, limits and deadlines that the law sets.

use jiff::civil::Date;
use rust_decimal::{Decimal, dec};
use serde::{Deserialize, Serialize};

use crate::encoding::json::deserialize_optional;
use crate::model::money::count_decimals;

/// Overrides of the library's values, for when the law changes before a release.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, uniffi::Record)]
#[serde(default, deny_unknown_fields)]
pub struct SunatLaw {
    /// In percent; 18.
    #[serde(deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub igv_rate: Option<Decimal>,
    /// 10 until 2025, 10.5 in 2026 and 15 in 2027.
    #[serde(deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub reduced_igv_rate: Option<Decimal>,
    /// 4.
    #[serde(deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub ivap_rate: Option<Decimal>,
    /// ICBPER in soles per bag; 0.50.
    #[serde(deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub bag_tax: Option<Decimal>,
    /// The total in soles above which a boleta must identify its buyer; 700.
    #[serde(deserialize_with = "deserialize_optional")]
    #[uniffi(default = None)]
    pub identification_threshold: Option<Decimal>,
    /// The days after its date within which a factura must reach SUNAT; 3.
    #[uniffi(default = None)]
    pub factura_days: Option<i32>,
    /// The same deadline for a summary, a voiding and a printed voucher; 7.
    #[uniffi(default = None)]
    pub summary_days: Option<i32>,
}

impl SunatLaw {
    /// Returns `None` if `reduced` is true and no reduced rate has been enacted for `day`.
    pub(super) fn igv_rate(&self, reduced: bool, day: Date) -> Option<Decimal> {
        if !reduced {
            return self.igv_rate.or(Some(dec!(18)));
        }
        self.reduced_igv_rate.or(match day.year() {
            2022..=2025 => Some(dec!(10)),
            2026 => Some(dec!(10.5)),
            2027 => Some(dec!(15)),
            _ => None,
        })
    }

    pub(super) fn ivap_rate(&self) -> Decimal {
        self.ivap_rate.unwrap_or(dec!(4))
    }

    pub(super) fn bag_tax(&self) -> Decimal {
        self.bag_tax.unwrap_or(dec!(0.50))
    }

    pub(super) fn identification_threshold(&self) -> Decimal {
        self.identification_threshold.unwrap_or(dec!(700))
    }

    pub(super) fn factura_days(&self) -> i32 {
        self.factura_days.unwrap_or(3)
    }

    pub(super) fn summary_days(&self) -> i32 {
        self.summary_days.unwrap_or(7)
    }

    pub(super) fn is_valid(&self) -> bool {
        let rates = [self.igv_rate, self.reduced_igv_rate, self.ivap_rate, self.bag_tax];
        rates
            .into_iter()
            .flatten()
            .all(|rate| (dec!(0.01)..dec!(100)).contains(&rate) && count_decimals(rate) <= 2)
            && [self.factura_days(), self.summary_days()].iter().all(|days| (0..=366).contains(days))
    }
}
