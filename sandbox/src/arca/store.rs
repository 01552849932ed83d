//! Stores the vouchers authorized by any service, each series' last number, and the granted CAEAs.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use super::caea::{Caea, CaeaGrant, HalfMonth};
use super::detail::Detail;
use super::notice::Notice;
use super::record::XmlRecord;
use super::voucher_type::VoucherType;
use super::{parse_cuit, tables};
use crate::error::ensure;
use crate::state_file::StateFile;
use crate::xml::{Element, InvalidValue};
use crate::{Error, Result};

pub(super) const MAX_NUMBER: i64 = 99_999_999;
pub(super) const POINTS_OF_SALE: RangeInclusive<i32> = 1..=99_998;
/// Every CAE and CAEA starts with 99, which distinguishes it from a real one.
const FIRST_CODE: i64 = 99_000_000_000_000;

/// An authorized voucher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Voucher {
    /// The issuer's CUIT, as 11 digits.
    pub tax_id: String,
    /// The point of sale.
    pub point_of_sale: i32,
    /// ARCA's voucher type, such as 6 for an invoice B.
    pub voucher_type: i32,
    /// Its number in the series; of a range, the first.
    pub number: i64,
    /// Its date, as `YYYY-MM-DD`.
    pub date: String,
    /// The total, with two decimals.
    pub total: String,
    /// ARCA's document type for the buyer; 99 is anonymous, or an export with no country CUIT.
    pub buyer_id_type: i32,
    /// The buyer's document number; `0` when anonymous.
    pub buyer_id: String,
    /// The CAE or the CAEA.
    pub authorization_code: String,
    /// The service that authorized it: `wsfe`, `wsfex` or `wsmtxca`.
    pub service: String,
    /// Whether it was reported under a CAEA.
    pub caea: bool,
}

/// A service that authorizes vouchers.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Service {
    #[default]
    Wsfe,
    Wsfex,
    Wsmtxca,
}

impl Service {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Wsfe => "wsfe",
            Self::Wsfex => "wsfex",
            Self::Wsmtxca => "wsmtxca",
        }
    }

    pub fn from_name(name: &str) -> Result<Self> {
        let found =
            [Self::Wsfe, Self::Wsfex, Self::Wsmtxca].into_iter().find(|service| service.name() == name);
        found.ok_or_else(|| Error::Invalid(format!("service must be wsfe, wsfex or wsmtxca, got {name:?}")))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Series {
    pub cuit: i64,
    pub point_of_sale: i32,
    pub voucher_type: i32,
}

impl Series {
    /// Validates the arguments of a control command.
    pub fn try_new(tax_id: &str, point_of_sale: i32, voucher_type: i32) -> Result<Self> {
        let series = Self { cuit: parse_cuit(tax_id)?, point_of_sale, voucher_type };
        ensure(
            POINTS_OF_SALE.contains(&point_of_sale),
            format_args!("point_of_sale must be from 1 to 99998, got {point_of_sale}"),
        )?;
        ensure(
            series.is_export() || VoucherType::from_id(voucher_type).is_some(),
            format_args!("voucher_type {voucher_type} is not an ARCA voucher type"),
        )?;
        Ok(series)
    }

    /// Parses the point of sale and the voucher type from the named children of `parent`.
    pub(super) fn read(
        cuit: i64,
        parent: Element,
        [point_field, type_field]: [&str; 2],
    ) -> std::result::Result<Self, InvalidValue> {
        Ok(Self {
            cuit,
            point_of_sale: parent.child(point_field).parse_integer()?,
            voucher_type: parent.child(type_field).parse_integer()?,
        })
    }

    pub(super) fn is_export(self) -> bool {
        tables::EXPORT_VOUCHER_TYPES.contains(self.voucher_type)
    }
}

/// The last number of a series and the date of its last voucher.
#[derive(Clone, Copy, Default)]
pub(super) struct LastVoucher {
    pub number: i64,
    pub date: Option<Date>,
}

impl LastVoucher {
    /// Fails with `number_code` unless the voucher has the next number, and with `date_code` if it predates the
    /// last one.
    pub fn check_next(
        self,
        detail: &Detail,
        date: Date,
        [number_code, date_code]: [i32; 2],
    ) -> std::result::Result<(), Notice> {
        let is_next = detail.first_number == self.number + 1 && detail.last_number <= MAX_NUMBER;
        Notice::require(is_next, number_code, "El numero del comprobante no es el siguiente al ultimo.")?;
        Notice::require(
            Some(date) >= self.date,
            date_code,
            "La fecha es anterior a la del ultimo comprobante.",
        )
    }
}

/// A stored voucher.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct VoucherEntry {
    pub series: Series,
    #[serde(default)]
    pub service: Service,
    /// The CAE or the CAEA.
    #[serde(alias = "cae")]
    pub code: i64,
    pub date: Date,
    pub processed_at: Timestamp,
    pub observations: Vec<Notice>,
    pub detail: Detail,
    /// The full voucher that a WSFEXv1 or WSMTXCA query returns.
    #[serde(rename = "form")]
    pub record: Option<XmlRecord>,
    /// Added by a control command, which does not assign the series to a service.
    #[serde(default, rename = "by_stranger")]
    pub is_external: bool,
}

impl VoucherEntry {
    pub fn new(
        series: Series,
        service: Service,
        code: i64,
        date: Date,
        now: Timestamp,
        detail: Detail,
    ) -> Self {
        let observations = Vec::new();
        Self {
            series,
            service,
            code,
            date,
            processed_at: now,
            observations,
            detail,
            record: None,
            is_external: false,
        }
    }

    pub fn to_last_voucher(&self) -> LastVoucher {
        LastVoucher { number: self.detail.last_number, date: Some(self.date) }
    }

    pub fn is_caea(&self) -> bool {
        self.detail.caea.is_some()
    }

    /// The expiry date of the CAE or CAEA.
    pub fn expiry(&self) -> Date {
        match self.service {
            _ if self.is_caea() => HalfMonth::containing(self.date).last_day(),
            Service::Wsfex => self.date,
            Service::Wsfe | Service::Wsmtxca => self.date.saturating_add(10.days()),
        }
    }

    pub fn export_id(&self) -> Option<i64> {
        self.record.as_ref()?.parse_field("Id")
    }

    pub fn to_voucher(&self) -> Voucher {
        Voucher {
            tax_id: self.series.cuit.to_string(),
            point_of_sale: self.series.point_of_sale,
            voucher_type: self.series.voucher_type,
            number: self.detail.first_number,
            date: self.date.to_string(),
            total: format!("{:.2}", self.detail.total),
            buyer_id_type: self.detail.buyer_id_type,
            buyer_id: self.detail.buyer_id.to_string(),
            authorization_code: self.code.to_string(),
            service: self.service.name().to_owned(),
            caea: self.is_caea(),
        }
    }
}

/// A line of the state file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StateRecord {
    #[serde(alias = "wsfe_voucher")]
    Voucher(Box<VoucherEntry>),
    #[serde(alias = "wsfe_last_number")]
    LastNumber(Series, i64),
    /// Replaces any earlier record of its code.
    Caea(CaeaGrant),
}

#[derive(Default)]
pub(crate) struct VoucherStore {
    /// Oldest first.
    entries: Vec<VoucherEntry>,
    /// Indexes into `entries` by series and last number, so that a number inside a range finds it too.
    by_number: BTreeMap<(Series, i64), usize>,
    /// Indexes into `entries` by CUIT and WSFEXv1's `Id`.
    by_export_id: BTreeMap<(i64, i64), usize>,
    last_vouchers: BTreeMap<Series, LastVoucher>,
    owners: BTreeMap<Series, Service>,
    grants: BTreeMap<i64, CaeaGrant>,
    last_code: i64,
    file: Option<StateFile>,
}

impl VoucherStore {
    pub fn open(state_file: Option<&str>) -> Result<Self> {
        let Some(path) = state_file else { return Ok(Self::default()) };
        let (file, records) = StateFile::open(path)?;
        let mut store = Self { file: Some(file), ..Self::default() };
        records.into_iter().for_each(|record| store.apply_record(record));
        Ok(store)
    }

    pub fn close_state_file(&mut self) {
        self.file = None;
    }

    pub fn list_vouchers(&self) -> Vec<Voucher> {
        self.entries.iter().map(VoucherEntry::to_voucher).collect()
    }

    pub fn list_caeas(&self) -> Vec<Caea> {
        self.grants.values().map(CaeaGrant::to_caea).collect()
    }

    pub(super) fn get_last_voucher(&self, series: Series) -> LastVoucher {
        self.last_vouchers.get(&series).copied().unwrap_or_default()
    }

    /// The service that first authorized in the series.
    pub(super) fn get_owner(&self, series: Series) -> Option<Service> {
        self.owners.get(&series).copied()
    }

    pub(super) fn find_voucher(&self, series: Series, number: i64) -> Option<&VoucherEntry> {
        let (_, index) = self.by_number.range((series, number)..=(series, i64::MAX)).next()?;
        Some(&self.entries[*index]).filter(|entry| entry.detail.first_number <= number)
    }

    pub(super) fn find_export(&self, cuit: i64, id: i64) -> Option<&VoucherEntry> {
        self.by_export_id.get(&(cuit, id)).map(|index| &self.entries[*index])
    }

    pub(super) fn last_export_id(&self, cuit: i64) -> i64 {
        self.by_export_id.range((cuit, 0)..=(cuit, i64::MAX)).next_back().map_or(0, |((_, id), _)| *id)
    }

    pub(super) fn get_grant(&self, code: i64) -> Option<&CaeaGrant> {
        self.grants.get(&code)
    }

    pub(super) fn list_grants(&self, cuit: i64) -> impl Iterator<Item = &CaeaGrant> {
        self.grants.values().filter(move |grant| grant.cuit == cuit)
    }

    pub(super) fn has_reports(&self, caea: i64, point_of_sale: i32) -> bool {
        self.entries.iter().any(|entry| entry.code == caea && entry.series.point_of_sale == point_of_sale)
    }

    /// Codes increase monotonically and derive from the clock, so that a sandbox started later does not repeat
    /// them.
    pub(super) fn generate_code(&self, now: Timestamp) -> i64 {
        let centiseconds = (now.as_millisecond() / 10).rem_euclid(900_000_000_000);
        (FIRST_CODE + centiseconds).max(self.last_code + 1)
    }

    pub(super) fn add_vouchers(&mut self, entries: &[VoucherEntry]) -> Result<()> {
        self.commit_records(entries.iter().cloned().map(Box::new).map(StateRecord::Voucher).collect())
    }

    pub(super) fn save_grant(&mut self, grant: CaeaGrant) -> Result<()> {
        self.commit_records(vec![StateRecord::Caea(grant)])
    }

    pub fn set_last_number(&mut self, series: Series, number: i64) -> Result<()> {
        let allowed_range = self.get_last_voucher(series).number..=MAX_NUMBER;
        ensure(
            allowed_range.contains(&number),
            format_args!(
                "number must be from the series' last number, {}, to {MAX_NUMBER}, got {number}",
                allowed_range.start()
            ),
        )?;
        self.commit_records(vec![StateRecord::LastNumber(series, number)])
    }

    fn commit_records(&mut self, records: Vec<StateRecord>) -> Result<()> {
        if let Some(file) = &mut self.file {
            file.append(&records)?;
        }
        records.into_iter().for_each(|record| self.apply_record(record));
        Ok(())
    }

    fn apply_record(&mut self, record: StateRecord) {
        match record {
            StateRecord::LastNumber(series, number) => {
                self.last_vouchers.entry(series).or_default().number = number
            }
            StateRecord::Caea(grant) => {
                self.last_code = self.last_code.max(grant.code);
                self.grants.insert(grant.code, grant);
            }
            StateRecord::Voucher(entry) => {
                let (series, index) = (entry.series, self.entries.len());
                self.last_code = self.last_code.max(entry.code);
                self.last_vouchers.insert(series, entry.to_last_voucher());
                self.by_number.insert((series, entry.detail.last_number), index);
                self.by_export_id.extend(entry.export_id().map(|id| ((series.cuit, id), index)));
                if !entry.is_external {
                    self.owners.insert(series, entry.service);
                }
                self.entries.push(*entry);
            }
        }
    }
}
