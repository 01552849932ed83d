//! ARCA's reference data: points of sale, exchange rates and taxpayers.

use std::collections::BTreeMap;

use jiff::civil::Date;
use rust_decimal::{Decimal, dec};

use super::arithmetic::is_valid_rate;
use super::calendar::{find_previous_business_day, is_business_day};
use super::padron::Taxpayer;
use super::store::{POINTS_OF_SALE, Service};
use super::{parse_cuit, tables};
use crate::error::ensure;
use crate::{Error, Result};

const DEFAULT_RATES: [(&str, Decimal); 5] =
    [("PES", dec!(1)), ("DOL", dec!(1100)), ("060", dec!(1200)), ("021", dec!(1400)), ("012", dec!(200))];

#[derive(Clone, Copy)]
pub(super) struct PointOfSale {
    pub number: i32,
    pub service: Service,
    pub caea: bool,
}

#[derive(Default)]
pub(crate) struct Registry {
    /// By CUIT and number.
    points: BTreeMap<i64, BTreeMap<i32, PointOfSale>>,
    /// By currency and the first day on which each is quoted.
    rates: BTreeMap<String, BTreeMap<Date, Decimal>>,
    pub(super) taxpayers: BTreeMap<i64, Taxpayer>,
}

impl Registry {
    pub fn add_point_of_sale(&mut self, tax_id: &str, number: i32, service: &str, caea: bool) -> Result<()> {
        let service = Service::from_name(service)?;
        ensure(
            POINTS_OF_SALE.contains(&number),
            format_args!("number must be from 1 to 99998, got {number}"),
        )?;
        ensure(!caea || service != Service::Wsfex, "caea must be false for service \"wsfex\"")?;
        self.points
            .entry(parse_cuit(tax_id)?)
            .or_default()
            .insert(number, PointOfSale { number, service, caea });
        Ok(())
    }

    /// Replaces the quotes from `date` on, by default all of them.
    pub fn set_exchange_rate(&mut self, currency: &str, rate: &str, date: Option<&str>) -> Result<()> {
        let is_foreign = currency != "PES" && tables::CURRENCIES.contains(currency);
        ensure(
            is_foreign,
            format_args!(
                "currency must be ARCA's id of a foreign currency, such as DOL or 060, got {currency:?}"
            ),
        )?;
        let parsed = Decimal::from_str_exact(rate).ok().map(|rate| rate.normalize()).filter(is_valid_rate);
        let rate = parsed.ok_or_else(|| {
            Error::Invalid(format!("rate must be a positive decimal such as 1100.50, got {rate:?}"))
        })?;
        let first_day = date.map_or(Ok(Date::MIN), |date| {
            Date::strptime("%Y-%m-%d", date)
                .map_err(|_| Error::Invalid(format!("date must be YYYY-MM-DD, got {date:?}")))
        })?;
        let quotes = self.rates.entry(currency.to_owned()).or_default();
        quotes.retain(|day, _| *day < first_day);
        quotes.insert(first_day, rate);
        Ok(())
    }

    pub fn add_taxpayer(
        &mut self,
        tax_id: &str,
        name: &str,
        vat_status: &str,
        address: Option<&str>,
    ) -> Result<()> {
        self.taxpayers.insert(parse_cuit(tax_id)?, Taxpayer::new(name, vat_status, address)?);
        Ok(())
    }

    pub(super) fn list_points_of_sale(&self, cuit: i64, service: Service) -> Vec<PointOfSale> {
        let points = self.points.get(&cuit).into_iter().flat_map(BTreeMap::values);
        points.filter(|point| point.service == service).copied().collect()
    }

    pub(super) fn get_point_of_sale(&self, cuit: i64, number: i32) -> Option<PointOfSale> {
        self.points.get(&cuit)?.get(&number).copied()
    }

    /// A CUIT with no registered point of sale may use any.
    pub(super) fn allows_point_of_sale(
        &self,
        cuit: i64,
        number: i32,
        service: Service,
        caea: Option<bool>,
    ) -> bool {
        let is_match =
            |point: PointOfSale| point.service == service && caea.is_none_or(|caea| caea == point.caea);
        !self.points.contains_key(&cuit) || self.get_point_of_sale(cuit, number).is_some_and(is_match)
    }

    pub(super) fn allows_caea(&self, cuit: i64, service: Service) -> bool {
        !self.points.contains_key(&cuit)
            || self.list_points_of_sale(cuit, service).iter().any(|point| point.caea)
    }

    /// The rate enforced on a voucher of `date`. Default rates are not enforced.
    pub(super) fn get_enforced_rate(&self, currency: &str, date: Date, today: Date) -> Option<Decimal> {
        self.find_quote(currency, find_previous_business_day(date.min(today)))
    }

    /// The rate of a voucher of `date` that gives none.
    pub(super) fn get_rate(&self, currency: &str, date: Date, today: Date) -> Option<Decimal> {
        self.get_enforced_rate(currency, date, today).or_else(|| find_default_rate(currency))
    }

    pub(super) fn get_rate_on(&self, currency: &str, day: Date, today: Date) -> Option<Decimal> {
        let quote = self.find_quote(currency, day).or_else(|| find_default_rate(currency));
        quote.filter(|_| is_business_day(day) && day <= today)
    }

    fn find_quote(&self, currency: &str, day: Date) -> Option<Decimal> {
        self.rates.get(currency)?.range(..=day).next_back().map(|(_, rate)| *rate)
    }
}

fn find_default_rate(currency: &str) -> Option<Decimal> {
    DEFAULT_RATES.iter().find(|(id, _)| *id == currency).map(|(_, rate)| *rate)
}
