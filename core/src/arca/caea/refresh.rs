//! Maintains a contingency point of sale: fetches each half-month's CAEA in advance, reads the last number of
//! each series, and reports each unused CAEA to ARCA.

use std::sync::Arc;

use jiff::civil::Date;

use super::state::CaeaState;
use crate::arca::calendar::{add_days, to_local_date, to_start_of_day};
use crate::arca::invoice::caea_grant::{CaeaGrant, HalfMonth};
use crate::arca::invoice::service::CaeaService;
use crate::arca::soap::AuthenticatedClient;
use crate::journal::{
    AuthorityClock, DbResult, EndpointStatus, LeaseStatus, RequestError, SenderIdentity, Series,
    SeriesTransaction, SubmissionHandler,
};
use crate::model::document::Event;
use crate::model::error::Result;
use crate::model::finding::Finding;
use crate::net::http::NoReply;

/// ARCA grants a CAEA up to five days in advance. One day less tolerates a fast local clock.
const DAYS_AHEAD: i64 = 4;
/// Days after a half-month ends before its CAEA is reported unused, which tolerates a slow clock on another
/// host.
const DAYS_TO_CLOSE: i64 = 2;

type Transaction<'a, 'db> = SeriesTransaction<'a, 'db, CaeaState>;

pub(crate) struct CaeaRefresher {
    pub sender: SenderIdentity,
    /// The point of sale with voucher type 0. Its series state is a `CaeaState`.
    pub series: Series,
    pub service: Arc<dyn CaeaService>,
    pub voucher_types: Vec<i32>,
}

pub(crate) enum Task {
    Fetch(HalfMonth),
    ReportUnused(String),
}

pub(crate) enum TaskResult {
    /// The CAEA, and the last number of each series.
    Fetched(CaeaGrant, Vec<(Series, i64)>),
    /// The CAEA's code, and ARCA's reasons if it rejected the report.
    Reported(String, Vec<Finding>),
}

impl SubmissionHandler for CaeaRefresher {
    type State = CaeaState;
    type Request = Task;
    /// The result with ARCA's reply.
    type Response = Result<(TaskResult, String), RequestError>;

    fn get_sender(&self) -> &SenderIdentity {
        &self.sender
    }

    fn get_endpoint(&self) -> &str {
        &self.service.get_client().url
    }

    fn get_clock(&self) -> &AuthorityClock {
        &self.service.get_client().clock
    }

    fn get_batch_limit(&self, _: &Series) -> usize {
        1
    }

    fn plan_request(&self, series: &mut Transaction) -> DbResult<Option<Task>> {
        Ok(plan_task(series, self.get_clock()))
    }

    fn send_request(&self, task: Task) -> Self::Response {
        self.service.get_client().run_query(|client| self.execute_task(client, &task))
    }

    fn get_endpoint_status(&self, response: &Self::Response) -> EndpointStatus {
        match response {
            Ok(_) => EndpointStatus::Available,
            Err(error) if error.is_outage() => EndpointStatus::Unavailable,
            Err(_) => EndpointStatus::Unknown,
        }
    }

    fn apply_response(
        &self,
        series: &mut Transaction,
        response: &Self::Response,
        _: LeaseStatus,
    ) -> DbResult<()> {
        apply_result(series, response)
    }
}

impl CaeaRefresher {
    fn execute_task(
        &self,
        client: &AuthenticatedClient,
        task: &Task,
    ) -> Result<(TaskResult, String), RequestError> {
        match task {
            Task::Fetch(half_month) => {
                let granted = self.service.fetch_grant(client, *half_month)?;
                let all_series =
                    self.voucher_types.iter().map(|code| self.sender.get_series(&self.series.name, *code));
                let last_numbers = all_series.map(|series| {
                    self.service.fetch_last_number(client, &series).map(|last| (series, last.value))
                });
                // Storing it would leave the half-month uncovered, and cause an endless loop of fetches.
                if !(granted.value.from..=granted.value.until).contains(&half_month.last_day()) {
                    return Err(RequestError::from(NoReply::Unanswered(
                        "the CAEA does not cover the requested half-month".to_owned(),
                    )));
                }
                Ok((
                    TaskResult::Fetched(granted.value, last_numbers.collect::<Result<_, _>>()?),
                    granted.reply,
                ))
            }
            Task::ReportUnused(code) => {
                let reported = self.service.report_unused(client, code, &self.series.name)?;
                Ok((TaskResult::Reported(code.clone(), reported.value), reported.reply))
            }
        }
    }
}

fn plan_task(series: &mut Transaction, clock: &AuthorityClock) -> Option<Task> {
    let (today, codes) = (to_local_date(clock.now()), &mut series.state);
    let get_closing_date = |grant: &CaeaGrant| add_days(grant.until, DAYS_TO_CLOSE);
    while let Some(code) =
        codes.grants.iter().find(|grant| get_closing_date(grant) <= today).map(|grant| grant.code.clone())
    {
        if !codes.used_codes.contains(&code) {
            return Some(Task::ReportUnused(code));
        }
        codes.remove_grant(&code);
    }
    let half_months =
        std::iter::successors(Some(HalfMonth::from_date(today)), |half_month| Some(half_month.next()));
    let uncovered = half_months.take(3).find(|half_month| codes.find_grant(half_month.last_day()).is_none());
    let fetch_date = uncovered.map(|half_month| add_days(half_month.first_day(), -DAYS_AHEAD));
    if fetch_date.is_some_and(|fetch_date| fetch_date <= today) {
        return uncovered.map(Task::Fetch);
    }
    let next_day = codes.grants.iter().map(get_closing_date).chain(fetch_date).min().unwrap_or(Date::MAX);
    series.reset_failures();
    series.schedule_at(clock.to_local_ms(to_start_of_day(next_day).as_millisecond()));
    series.mark_idle_until_due();
    None
}

fn apply_result(
    series: &mut Transaction,
    task_result: &Result<(TaskResult, String), RequestError>,
) -> DbResult<()> {
    match task_result {
        Ok((TaskResult::Fetched(grant, last_numbers), reply)) => {
            series.append_event(Event::Answered, None, Some(reply.clone()));
            last_numbers.iter().try_for_each(|(other, last)| series.advance_series(other, *last))?;
            if !series.state.grants.contains(grant) {
                series.state.grants.push(grant.clone());
            }
            series.reset_failures();
        }
        // ARCA rejects a duplicate report, or one for a point of sale that was used. Neither needs a retry.
        Ok((TaskResult::Reported(code, reasons), reply)) => {
            reasons
                .iter()
                .for_each(|reason| tracing::warn!("ARCA rejected the report of an unused CAEA: {reason}"));
            series.append_event(
                Event::Answered,
                reasons.first().map(Finding::to_string),
                Some(reply.clone()),
            );
            series.state.remove_grant(code);
            series.reset_failures();
        }
        Err(request_error) => {
            series.append_failure(Event::Queried, request_error);
            series.schedule_retry(request_error);
            series.mark_idle_until_due();
        }
    }
    Ok(())
}
