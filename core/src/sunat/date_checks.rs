//! Refuses a document that the journal or the measured skew shows to be misdated. Once signed, its date is final.

use jiff::Timestamp;
use jiff::civil::Date;

use super::calendar::{get_day_end_ms, to_lima_datetime};
use super::codes::SunatKind;
use super::invoice::input::SunatInvoice;
use super::submission::InvoiceSubmissionHandler;
use crate::journal::{ClockStatus, JournalReader};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// SUNAT accepts a date up to this many days ahead, so an earlier document may have one.
const MAX_DAYS_AHEAD: i32 = 2;
/// A longer gap in a series is taken for a wrong year, until a caller confirms it with a `date`.
const MAX_IDLE_DAYS: i32 = 360;

/// Returns the authority's time, by which `invoice` is validated and dated.
pub(super) fn check_date(
    reader: &JournalReader,
    handler: &InvoiceSubmissionHandler,
    invoice: &SunatInvoice,
) -> Result<Timestamp> {
    handler.clock.refresh();
    let (now, status) = (handler.clock.now(), handler.clock.get_status());
    let series = handler.sender.get_series(&invoice.series, invoice.kind().code());
    let today = to_lima_datetime(now).date();
    let is_over = |date: Date, days: i32, now: Timestamp| get_day_end_ms(date, days) <= now.as_millisecond();
    let summary_days = handler.seller.law.summary_days();
    let is_boleta = invoice.base_kind() == SunatKind::Boleta;
    match invoice.date {
        // The paper has its date, and validation refuses a late factura.
        Some(date) if invoice.printed.is_none() && is_boleta && is_over(date, summary_days, now) => {
            let is_skewed = !is_over(date, summary_days, handler.host.now());
            if is_skewed || reader.find_last_date(&series)? > Some(date) {
                return Err(Error::invalid(finding!(
                    "misdated",
                    "date",
                    "date {date} is more than {summary_days} days before today, {today}: check it and this machine's clock",
                    "date {date} es más de {summary_days} días anterior a hoy, {today}: revise la fecha y el reloj de este equipo",
                )));
            }
        }
        None if status == ClockStatus::Behind => {
            return Err(build_clock_error(to_lima_datetime(handler.host.now()).date(), today));
        }
        None if status == ClockStatus::Unknown => {
            let is_implausible = |last_date: &Date| {
                get_day_end_ms(*last_date, 0) > get_day_end_ms(today, MAX_DAYS_AHEAD)
                    || is_over(*last_date, MAX_IDLE_DAYS, now)
            };
            if let Some(last_date) = reader.find_last_date(&series)?.filter(is_implausible) {
                return Err(build_clock_error(today, last_date));
            }
        }
        _ => {}
    }
    Ok(now)
}

fn build_clock_error(local_date: Date, last_date: Date) -> Error {
    Error::invalid(finding!(
        "clock_skew",
        "date",
        "this machine's date is {local_date}, and the journal's last is {last_date}: set the clock, or give date",
        "la fecha de este equipo es {local_date} y la última del diario es {last_date}: ajuste el reloj o indique date",
    ))
}
