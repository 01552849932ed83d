//! Sales whose validity depends on their date, and an official exchange rate that changes every day.

use jiff::civil::{Date, Weekday};
use jiff::{Timestamp, ToSpan};
use talonario::{ArcaConcept, ArcaInvoice, ArcaPeriod, ArcaService, Decimal};
use talonario_sandbox::Authorities;

use crate::fixtures::{build_invoice, convert_to_service};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SaleKind {
    Undated,
    Dated,
    /// A service that is due on the day of the sale.
    ServiceDue,
    /// Paid in dollars, at the rate that the library fetches.
    FetchedRate,
    /// Paid in dollars, at the official rate that the caller gives.
    GivenRate,
}

impl SaleKind {
    pub const ALL: [Self; 5] =
        [Self::Undated, Self::Dated, Self::ServiceDue, Self::FetchedRate, Self::GivenRate];

    /// An invoice for `amount` that is valid on `date`.
    pub fn build_invoice(self, service: ArcaService, amount: i64, date: Date) -> ArcaInvoice {
        let invoice = convert_to_service(service, build_invoice(amount));
        match self {
            Self::Undated => invoice,
            Self::Dated => ArcaInvoice { date: Some(date), ..invoice },
            Self::ServiceDue => ArcaInvoice {
                concept: Some(ArcaConcept::Services),
                service_period: invoice.export.is_none().then_some(ArcaPeriod { start: date, end: date }),
                payment_due: Some(date),
                ..invoice
            },
            Self::FetchedRate | Self::GivenRate => ArcaInvoice {
                currency: Some("USD".to_owned()),
                exchange_rate: (self == Self::GivenRate).then(|| get_official_rate(date)),
                paid_in_currency: true,
                ..invoice
            },
        }
    }
}

pub fn to_argentine_date(instant: Timestamp) -> Date {
    jiff::tz::offset(-3).to_datetime(instant).date()
}

/// Gives the dollar a different quote on each day from a week before `start` to three weeks after it.
pub fn set_moving_rates(authority: &Authorities, start: Date) {
    for day in (start - 7.days()).series(1.day()).take(28) {
        authority.set_exchange_rate_from("DOL", &get_quote(day).to_string(), &day.to_string()).unwrap();
    }
}

/// The rate that `set_moving_rates` requires of a voucher of `date`.
pub fn get_official_rate(date: Date) -> Decimal {
    let is_weekday = |day: &Date| !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday);
    get_quote(date.series((-1).day()).skip(1).find(is_weekday).unwrap())
}

fn get_quote(day: Date) -> Decimal {
    (1_000 + day.day_of_year()).into()
}
