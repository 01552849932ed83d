//! Simulates an external system that issues on the same series.

use jiff::Timestamp;
use jiff::civil::Date;
use rust_decimal::{Decimal, dec};

use super::arithmetic::is_valid_amount;
use super::calendar::{format_date, to_local_time};
use super::detail::{Detail, VatLine};
use super::endpoint::Arca;
use super::store::{MAX_NUMBER, POINTS_OF_SALE, Series, Service, Voucher, VoucherEntry};
use super::voucher_type::{Class, VoucherType};
use super::{wsfex, wsmtxca};
use crate::error::ensure;
use crate::{Error, Result};

/// The buyer in ARCA's own examples.
const EXAMPLE_CUIT: i64 = 30_000_000_007;

/// Records a sale of goods under the next number. ARCA's date window is not enforced.
pub(crate) fn add_voucher(
    arca: &mut Arca,
    now: Timestamp,
    series: Series,
    total: &str,
    date: Option<&str>,
) -> Result<Voucher> {
    let export_id = series.is_export().then(|| arca.store.last_export_id(series.cuit) + 1);
    record_voucher(arca, now, series, total, date, export_id)
}

/// Records an export invoice under `id`, on the last point of sale.
pub(crate) fn use_export_id(arca: &mut Arca, now: Timestamp, cuit: i64, id: i64) -> Result<Voucher> {
    ensure(
        wsfex::ID_RANGE.contains(&id),
        format_args!("id must be non-negative with at most 15 digits, got {id}"),
    )?;
    ensure(arca.store.find_export(cuit, id).is_none(), format_args!("id {id} is already used"))?;
    let series = Series { cuit, point_of_sale: *POINTS_OF_SALE.end(), voucher_type: 19 };
    record_voucher(arca, now, series, "100", None, Some(id))
}

fn record_voucher(
    Arca { store, registry, .. }: &mut Arca,
    now: Timestamp,
    series: Series,
    total: &str,
    date: Option<&str>,
    export_id: Option<i64>,
) -> Result<Voucher> {
    let last_voucher = store.get_last_voucher(series);
    let earliest = last_voucher.date.unwrap_or(Date::MIN);
    let amount = Decimal::from_str_exact(total).ok().map(|total| total.normalize()).filter(is_valid_amount);
    let total = amount
        .ok_or_else(|| Error::Invalid(format!("total must be an amount such as 121.00, got {total:?}")))?;
    let date = match date {
        Some(text) => {
            text.parse().map_err(|_| Error::Invalid(format!("date must be YYYY-MM-DD, got {text:?}")))?
        }
        None => to_local_time(now).date().max(earliest),
    };
    ensure(
        date >= earliest,
        format_args!("date {date} precedes the series' last voucher, dated {earliest}"),
    )?;
    ensure(
        last_voucher.number < MAX_NUMBER,
        format_args!("the series has reached its maximum number, {MAX_NUMBER}"),
    )?;

    let number = last_voucher.number + 1;
    let detail = Detail {
        first_number: number,
        last_number: number,
        date: format_date(date),
        ..build_detail(series, total)
    };
    let registered = registry.get_point_of_sale(series.cuit, series.point_of_sale).map(|point| point.service);
    let (service, record) = match export_id {
        Some(id) => (Service::Wsfex, wsfex::build_external_record(id, &detail)),
        None => (
            store.get_owner(series).or(registered).unwrap_or_default(),
            wsmtxca::build_external_record(&detail),
        ),
    };
    let entry = VoucherEntry::new(series, service, store.generate_code(now), date, now, detail);
    let entries = [VoucherEntry { record: Some(record), is_external: true, ..entry }];
    store.add_vouchers(&entries)?;
    Ok(entries[0].to_voucher())
}

/// Builds a sale in pesos, with 21 % VAT included if the class has VAT, and anonymous if the class allows it.
fn build_detail(series: Series, total: Decimal) -> Detail {
    let class = VoucherType::from_id(series.voucher_type).map(|kind| kind.class);
    let has_vat = class.is_some_and(|class| class != Class::C);
    let net = if has_vat { (total / dec!(1.21)).round_dp(2).normalize() } else { total };
    let vat_total = (total - net).normalize();
    let (buyer_id_type, buyer_id, vat_condition) =
        if class == Some(Class::A) { (80, EXAMPLE_CUIT, 1) } else { (99, 0, 5) };
    Detail {
        concept: 1,
        buyer_id_type,
        buyer_id,
        vat_condition: Some(vat_condition),
        total,
        net,
        vat_total,
        vat: has_vat.then_some(VatLine { id: 5, base: net, amount: vat_total }).into_iter().collect(),
        currency: "PES".to_owned(),
        exchange_rate: Some(Decimal::ONE),
        ..Detail::default()
    }
}
