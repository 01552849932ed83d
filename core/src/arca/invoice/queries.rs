//! Read-only queries to an invoicing service.

use std::sync::Arc;

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::audit::{ArcaAudit, SeriesAudit};
use super::exchange_rates::fetch_official_rate;
use super::query_results::{ArcaPointOfSale, ArcaRate, ArcaServers, ArcaTable, ArcaTableRow, ArcaVoucher};
use super::service::InvoicingService;

use super::response::parse_table_row;
use crate::arca::codes;
use crate::arca::soap::AuthenticatedClient;
use crate::encoding::json::truncate_text;

use crate::journal::sequence::AuthorizedVoucher;
use crate::journal::{JournalReader, RequestError, Response, SenderIdentity, Series};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// Queries one service. Each call blocks for its requests, and for a login if there is no ticket, and is safe
/// to repeat. If ARCA does not respond, or returns an error, the call fails with `Unavailable`.
#[derive(uniffi::Object)]
pub struct ArcaQueries {
    pub(crate) reader: JournalReader,
    pub(crate) sender: SenderIdentity,
    pub(crate) service: Arc<dyn InvoicingService>,
}

#[uniffi::export]
impl ArcaQueries {
    /// The last number that ARCA has authorized in a series; 0 if there is none.
    pub fn last_number(&self, point_of_sale: i32, voucher_type: i32) -> Result<i64> {
        let series = self.build_series(point_of_sale, voucher_type)?;
        self.run_query(|client| self.service.fetch_last_number(client, &series))
    }

    /// ARCA's copy of a voucher, whoever issued it.
    pub fn voucher(&self, point_of_sale: i32, voucher_type: i32, number: i64) -> Result<Option<ArcaVoucher>> {
        Ok(self
            .fetch_voucher(&self.build_series(point_of_sale, voucher_type)?, number)?
            .map(ArcaVoucher::from))
    }

    /// Compares up to 10,000 numbers of a series with ARCA's copies, one request each, and changes nothing.
    /// By default it ends at the last number that either side has, and takes the 100 up to there.
    #[uniffi::method(default(first_number = None, last_number = None))]
    pub fn audit(
        &self,
        point_of_sale: i32,
        voucher_type: i32,
        first_number: Option<i64>,
        last_number: Option<i64>,
    ) -> Result<ArcaAudit> {
        let series = self.build_series(point_of_sale, voucher_type)?;
        let audit = SeriesAudit {
            reader: &self.reader,
            sender: &self.sender,
            series: &series,
            fetch_last_number: &|| self.last_number(point_of_sale, voucher_type),
            fetch_voucher: &|number| self.fetch_voucher(&series, number),
        };
        audit.compare_range(first_number, last_number)
    }

    /// The taxpayer's points of sale. In homologation the list may lack ones that work.
    pub fn points_of_sale(&self) -> Result<Vec<ArcaPointOfSale>> {
        self.run_query(|client| self.service.fetch_points_of_sale(client))
    }

    /// The rate that applies to a voucher of that date, by default today: that of the business day before it.
    #[uniffi::method(default(date = None))]
    pub fn exchange_rate(&self, currency: &str, date: Option<Date>) -> Result<ArcaRate> {
        let (iso, id) = codes::find_currency(currency).ok_or_else(|| {
            let currency = truncate_text(currency);
            Error::invalid(finding!(
                "currency",
                "currency",
                "ARCA has no {currency:?}",
                "ARCA no tiene {currency:?}"
            ))
        })?;
        let client = self.service.get_client();
        let choose_date = || date.unwrap_or(Date::MAX).min(client.get_today());
        if iso == codes::PESOS {
            return Ok(ArcaRate { rate: Decimal::ONE, date: choose_date() });
        }
        self.run_query(|client| fetch_official_rate(self.service.as_ref(), client, id, choose_date()))
    }

    /// A parameter table.
    pub fn table(&self, table: ArcaTable) -> Result<Vec<ArcaTableRow>> {
        let service = self.service.get_client().descriptor.id;
        let missing = || {
            finding!(
                "table",
                "table",
                "{service} has no table of {table}",
                "{service} no tiene la tabla {table}"
            )
        };
        let operation = self.service.get_table_operation(table).ok_or_else(|| Error::invalid(missing()))?;
        let read = |result: Node| {
            Ok(self.service.parse_rows(result)?.map(|rows| rows.into_iter().map(parse_table_row).collect()))
        };
        self.run_query(|client| client.call(operation, |_| {}, read))
    }

    /// The state of the service's servers. It takes no ticket.
    pub fn servers(&self) -> Result<ArcaServers> {
        self.reader.runtime.check_open()?;
        let [application, database, authentication] =
            self.service.get_client().fetch_server_status(self.service.get_status_operation())?;
        Ok(ArcaServers { application, database, authentication })
    }
}

impl ArcaQueries {
    pub(super) fn fetch_voucher(&self, series: &Series, number: i64) -> Result<Option<AuthorizedVoucher>> {
        if !codes::NUMBERS.contains(&number) {
            return Err(Error::invalid(finding!(
                "number",
                "number",
                "{number} is outside 1 to 99999999",
                "{number} está fuera del rango de 1 a 99999999"
            )));
        }
        self.run_query(|client| self.service.fetch_voucher(client, series, number))
    }

    pub(super) fn build_series(&self, point_of_sale: i32, voucher_type: i32) -> Result<Series> {
        if codes::POINTS_OF_SALE.contains(&point_of_sale) && (1..=999).contains(&voucher_type) {
            return Ok(self.sender.get_series(&point_of_sale.to_string(), voucher_type));
        }
        Err(Error::invalid(finding!(
            "series",
            "",
            "point_of_sale is {point_of_sale} and voucher_type is {voucher_type}: a point of sale is 1 to 99998, and a voucher type 1 to 999",
            "point_of_sale es {point_of_sale} y voucher_type es {voucher_type}: un punto de venta va de 1 a 99998, y un tipo de comprobante de 1 a 999",
        )))
    }

    fn run_query<T>(
        &self,
        query: impl Fn(&AuthenticatedClient) -> Result<Response<T>, RequestError>,
    ) -> Result<T> {
        self.reader.runtime.check_open()?;
        Ok(self.service.get_client().run_query(query)?.value)
    }
}
