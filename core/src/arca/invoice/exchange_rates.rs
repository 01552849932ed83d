//! ARCA's exchange rates, and their cache for invoices without `exchange_rate`. The rate of a date never changes.

use std::collections::HashMap;
use std::sync::Mutex;

use jiff::civil::Date;
use rust_decimal::Decimal;

use super::queries::ArcaQueries;
use super::query_results::ArcaRate;
use super::service::{InvoicingService, RequestResult};
use crate::arca::soap::AuthenticatedClient;
use crate::arca::{calendar, codes};
use crate::journal::{RequestError, Response};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::runtime::fork::PerProcess;
use crate::runtime::host::lock;

/// How long a failure is cached, so that a batch does not wait for one timeout per sale.
const FAILURE_TTL_MS: i64 = 5_000;
/// The maximum count of consecutive days without a quoted rate.
const MAX_CLOSURE_DAYS: i64 = 7;

/// Each result with the uptime in milliseconds at which it was fetched.
type CachedRates = HashMap<(String, Date), (Result<Decimal>, i64)>;

#[derive(Default)]
pub(crate) struct ExchangeRateCache(PerProcess<Mutex<CachedRates>>);

impl ExchangeRateCache {
    pub fn get(&self, queries: &ArcaQueries, currency: &str, date: Date) -> Result<Decimal> {
        let (host, cache) = (&queries.reader.runtime.host, self.0.get_or_init(Mutex::default));
        let today = queries.service.get_client().get_today();
        let key = (currency.to_owned(), date.min(today));
        let failure_ttl_ms = FAILURE_TTL_MS.min(queries.reader.runtime.timing.backoff_base_ms);
        match lock(cache).get(&key) {
            Some((answer, at_ms)) if answer.is_ok() || host.uptime_ms() - at_ms < failure_ttl_ms => {
                return answer.clone();
            }
            _ => {}
        }
        let answer = queries.exchange_rate(currency, Some(date)).map(|quoted| quoted.rate).map_err(|error| {
            let missing = finding!(
                "rate_unavailable",
                "exchange_rate",
                "ARCA's rate for {currency} cannot be had now: give one, or try again",
                "ahora no se puede obtener la cotización de {currency} de ARCA: indique una o reintente",
            );
            Error::Unavailable { findings: [&[missing], error.findings()].concat() }
        });
        // A reply may have corrected the clock, and with it the date of the rate.
        if queries.service.get_client().get_today() == today {
            lock(cache).insert(key, (answer.clone(), host.uptime_ms()));
        }
        answer
    }
}

/// Fetches the rate that applies to a voucher of `date`: the last one that ARCA quoted before it.
pub(super) fn fetch_official_rate(
    service: &dyn InvoicingService,
    client: &AuthenticatedClient,
    currency_id: &str,
    date: Date,
) -> RequestResult<ArcaRate> {
    for day in calendar::list_weekdays_before(date, MAX_CLOSURE_DAYS) {
        let Response { value, reply } = service.fetch_rate(client, currency_id, day)?;
        if let Some((rate, date)) = value.filter(|(rate, _)| *rate > Decimal::ZERO) {
            return Ok(Response { value: ArcaRate { rate: rate.round_dp(6).normalize(), date }, reply });
        }
    }
    let iso = codes::find_currency(currency_id).map_or(currency_id, |(iso, _)| iso);
    Err(RequestError::blocked(vec![finding!(
        "no_rate",
        "exchange_rate",
        "ARCA has no rate for {iso} in the week before {date}",
        "ARCA no tiene cotización de {iso} en la semana anterior al {date}",
    )]))
}
