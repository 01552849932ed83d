//! The interface of the three invoicing services, and its adapter to the journal's sequence.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::caea_grant::{CaeaGrant, HalfMonth};
use super::exchange_rates::fetch_official_rate;
use super::payload::Voucher;
use super::qr;
use super::query_results::{ArcaPointOfSale, ArcaTable};
use crate::arca::soap::{AuthenticatedClient, ParseResult, ServiceClient};
use crate::arca::{calendar, codes};
use crate::encoding::json::to_json;
use crate::journal::sequence::{
    Authority, AuthorizedVoucher, BatchResult, NumberedDocument, SequencePolicy, Session,
};
use crate::journal::{AuthorityClock, RequestError, Response, Series};
use crate::model::finding::Finding;
use crate::runtime::host::to_timestamp;

pub(crate) type RequestResult<T> = Result<Response<T>, RequestError>;

/// The service-specific operations.
pub(crate) trait InvoicingService: Send + Sync {
    fn get_client(&self) -> &ServiceClient;
    /// The error code for a voucher number that is out of sequence.
    fn get_sequence_error_code(&self) -> &'static str;
    /// The name of the operation that reports server status.
    fn get_status_operation(&self) -> &'static str;

    fn get_batch_limit(&self, _series: &Series) -> usize {
        1
    }

    fn fetch_last_number(&self, client: &AuthenticatedClient, series: &Series) -> RequestResult<i64>;
    fn fetch_voucher(
        &self,
        client: &AuthenticatedClient,
        series: &Series,
        number: i64,
    ) -> RequestResult<Option<AuthorizedVoucher>>;
    /// Requests CAEs for `batch`, or reports its vouchers if they have a CAEA.
    fn send_batch(
        &self,
        client: &AuthenticatedClient,
        series: &Series,
        batch: &[NumberedDocument],
    ) -> RequestResult<BatchResult>;

    /// Fetches the rate of `currency` on `day`, if ARCA quoted one.
    fn fetch_rate(
        &self,
        client: &AuthenticatedClient,
        currency: &str,
        day: Date,
    ) -> RequestResult<Option<(Decimal, Date)>>;
    fn fetch_points_of_sale(&self, client: &AuthenticatedClient) -> RequestResult<Vec<ArcaPointOfSale>>;
    /// The name of the operation that lists `table`, if the service has one.
    fn get_table_operation(&self, table: ArcaTable) -> Option<&'static str>;
    /// The rows of a table's result.
    fn parse_rows<'a, 'input>(&self, result: Node<'a, 'input>) -> ParseResult<Vec<Node<'a, 'input>>>;
}

/// A service that grants CAEAs.
pub(crate) trait CaeaService: InvoicingService {
    /// Requests the CAEA of `half_month`, or fetches the one already granted.
    fn fetch_grant(&self, client: &AuthenticatedClient, half_month: HalfMonth) -> RequestResult<CaeaGrant>;
    /// Returns ARCA's reasons if it rejects the report.
    fn report_unused(
        &self,
        client: &AuthenticatedClient,
        code: &str,
        point_of_sale: &str,
    ) -> RequestResult<Vec<Finding>>;
}

pub(crate) struct InvoicingAuthority(pub Arc<dyn InvoicingService>);

impl SequencePolicy for InvoicingAuthority {
    fn get_sequence_error_code(&self) -> &str {
        self.0.get_sequence_error_code()
    }

    fn get_clock(&self) -> &AuthorityClock {
        &self.0.get_client().clock
    }

    fn to_local_date(&self, instant: Timestamp) -> Date {
        calendar::to_local_date(instant)
    }

    fn get_day_start(&self, day: Date) -> Timestamp {
        calendar::to_start_of_day(day)
    }

    fn get_earliest_date(&self, payload: &str, today: Date) -> Date {
        match Voucher::parse_payload(payload) {
            Voucher { caea: Some(_), .. } => Date::MIN,
            // An FCE invoice may not be overdue when it is sent (10164), and its due date follows its date.
            voucher @ Voucher { fce: Some(_), payment_due: Some(due), .. }
                if due < today && !voucher.get_voucher_type().is_note() =>
            {
                today
            }
            voucher => calendar::add_days(today, -voucher.get_window_days()),
        }
    }

    fn get_sale_date(&self, payload: &str, deadline_ms: i64) -> Date {
        let last_day = calendar::to_local_date(to_timestamp(deadline_ms - 1));
        calendar::add_days(last_day, -Voucher::parse_payload(payload).get_window_days())
    }

    fn depends_on_date(&self, payload: &str) -> bool {
        Voucher::parse_payload(payload).needs_official_rate()
    }

    fn matches_payload(&self, voucher: &AuthorizedVoucher, payload: &str) -> bool {
        Voucher::parse_payload(payload)
            .matches_remote(&Voucher::parse_payload(&voucher.payload), voucher.date)
    }

    fn build_match_key(&self, payload: &str) -> String {
        let Voucher { buyer_id, totals, .. } = Voucher::parse_payload(payload);
        format!("{buyer_id}:{}", totals.total.normalize())
    }

    fn is_offline_service(&self, service: &str) -> bool {
        service.ends_with("/caea")
    }

    fn is_authorization_code(&self, text: &str) -> bool {
        codes::is_authorization_code(text)
    }

    fn build_qr_text(&self, series: &Series, voucher: &AuthorizedVoucher) -> String {
        let ServiceClient { wsaa, tax_id, .. } = self.0.get_client();
        qr::build_qr_text(wsaa.login.environment, tax_id, series, voucher)
    }
}

impl Authority for InvoicingAuthority {
    fn get_endpoint(&self) -> &str {
        &self.0.get_client().url
    }

    fn get_batch_limit(&self, series: &Series) -> usize {
        self.0.get_batch_limit(series)
    }

    fn authenticate(&self) -> Result<impl Session, RequestError> {
        Ok(AuthenticatedSession(self.0.as_ref(), self.0.get_client().sign_in()?))
    }
}

struct AuthenticatedSession<'a>(&'a dyn InvoicingService, AuthenticatedClient<'a>);

impl Session for AuthenticatedSession<'_> {
    fn fetch_last_number(&self, series: &Series) -> RequestResult<i64> {
        self.0.fetch_last_number(&self.1, series)
    }

    fn fetch_voucher(&self, series: &Series, number: i64) -> RequestResult<Option<AuthorizedVoucher>> {
        self.0.fetch_voucher(&self.1, series, number)
    }

    fn redate_payload(&self, payload: &str, date: Date) -> RequestResult<String> {
        let voucher = Voucher::parse_payload(payload);
        let Response { value, reply } = fetch_official_rate(self.0, &self.1, &voucher.currency, date)?;
        Ok(Response { value: to_json(&Voucher { exchange_rate: value.rate, ..voucher }), reply })
    }

    fn submit_batch(&self, series: &Series, batch: &[NumberedDocument]) -> RequestResult<BatchResult> {
        self.0.send_batch(&self.1, series, batch)
    }
}
