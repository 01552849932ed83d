//! `talonario ask`: ARCA queries and raw SOAP calls.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use talonario::internal::get_default_service;
use talonario::{
    Arca, ArcaCall, ArcaPointOfSale, ArcaRate, ArcaServers, ArcaService, ArcaTable, ArcaTableRow,
    ArcaTaxpayer, ArcaVoucher, Date,
};

use super::arguments::SeriesArgs;
use crate::config::Config;
use crate::input::read_text;
use crate::output::{format_findings, print_record};
use crate::{CommandResult, Result};

#[derive(Args)]
pub struct AskArgs {
    /// wsfe (the default), wsfex (the default for an export's type) or wsmtxca; for `call`, any service's id.
    /// Taxpayers always come from the Padrón
    #[arg(long, global = true)]
    service: Option<String>,
    /// One JSON object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: AskCommand,
}

#[derive(Subcommand)]
enum AskCommand {
    #[command(flatten)]
    Query(Query),
    /// Send one SOAP request with the service's ticket, and print the reply; exit 1 unless its status is 200
    Call {
        /// The service's HTTPS address, on one of ARCA's hosts
        url: String,
        /// The element inside the SOAP body, with {token} and {sign}; `-` is standard input
        body: PathBuf,
        /// The SOAPAction
        #[arg(long, default_value = "")]
        action: String,
    },
}

#[derive(Subcommand)]
enum Query {
    /// The last number that is authorized in a series
    LastNumber(SeriesArgs),
    /// ARCA's copy of a voucher; exit 1 if it has none
    Voucher {
        #[command(flatten)]
        series: SeriesArgs,
        /// The voucher's number
        number: i64,
    },
    /// The taxpayer's points of sale
    PointsOfSale,
    /// The exchange rate that applies to a voucher
    Rate {
        /// Such as USD
        currency: String,
        /// The voucher's date; by default today
        #[arg(long, value_name = "YYYY-MM-DD")]
        date: Option<Date>,
    },
    /// A parameter table
    Table {
        /// Such as voucher_types, vat_rates, currencies, taxes, countries or units
        table: ArcaTable,
    },
    /// The server status that the service reports; exit 1 unless all are up
    Servers,
    /// Names, addresses and VAT statuses; exit 1 unless all are found
    #[command(alias = "taxpayer")]
    Taxpayers {
        /// `-` reads them from standard input, one a line
        #[arg(required = true, value_name = "CUIT")]
        tax_ids: Vec<String>,
    },
}

pub fn run(
    config: &Config,
    AskArgs { service, json, command }: AskArgs,
    out: &mut impl Write,
) -> CommandResult {
    let default_service = match &command {
        AskCommand::Query(Query::LastNumber(series) | Query::Voucher { series, .. }) => {
            get_default_service(series.voucher_type)
        }
        _ => ArcaService::Wsfe,
    };
    let service = service.unwrap_or_else(|| default_service.to_string());
    let client = config.open_client()?;
    match command {
        AskCommand::Query(query) => {
            run_query(&config.build_issuer(&client)?.into_arca()?, &service, query, json, out)
        }
        AskCommand::Call { url, body, action } => {
            let reply = config.build_wsaa(&client)?.call(ArcaCall {
                service,
                url,
                action,
                body: read_text(&body)?,
            })?;
            print_record(out, json, &reply, reply.body.lines().map(str::to_owned))?;
            Ok(reply.status == 200)
        }
    }
}

fn run_query(arca: &Arca, service: &str, query: Query, json: bool, out: &mut impl Write) -> CommandResult {
    let open_queries = || -> Result<_> { Ok(arca.queries(Some(service.parse()?))?) };
    match query {
        Query::LastNumber(series) => {
            let number = open_queries()?.last_number(series.point_of_sale, series.voucher_type)?;
            print_record(out, json, &json!({"last_number": number}), [number.to_string()])?;
        }
        Query::Voucher { series, number } => {
            let voucher = open_queries()?.voucher(series.point_of_sale, series.voucher_type, number)?;
            let lines =
                voucher.as_ref().map_or_else(|| vec!["ARCA has no such voucher.".to_owned()], format_voucher);
            print_record(out, json, &voucher, lines)?;
            return Ok(voucher.is_some());
        }
        Query::PointsOfSale => open_queries()?
            .points_of_sale()?
            .iter()
            .try_for_each(|point| print_record(out, json, point, [format_point_of_sale(point)]))?,
        Query::Rate { currency, date } => {
            let quote @ ArcaRate { rate, date } = open_queries()?.exchange_rate(&currency, date)?;
            print_record(out, json, &quote, [format!("{rate}  quoted on {date}")])?;
        }
        Query::Table { table } => open_queries()?
            .table(table)?
            .iter()
            .try_for_each(|row| print_record(out, json, row, [format_table_row(row)]))?,
        Query::Servers => {
            let servers @ ArcaServers { application, database, authentication } =
                open_queries()?.servers()?;
            let statuses =
                [("application", application), ("database", database), ("authentication", authentication)];
            let lines =
                statuses.map(|(server, is_up)| format!("{server:<15} {}", if is_up { "up" } else { "down" }));
            print_record(out, json, &servers, lines)?;
            return Ok(application && database && authentication);
        }
        Query::Taxpayers { mut tax_ids } => {
            if tax_ids == ["-"] {
                tax_ids = read_text("-".as_ref())?.split_whitespace().map(str::to_owned).collect();
            }
            let taxpayers = arca.taxpayers(tax_ids)?;
            taxpayers
                .iter()
                .try_for_each(|taxpayer| print_record(out, json, taxpayer, format_taxpayer(taxpayer)))?;
            return Ok(taxpayers.iter().all(|taxpayer| taxpayer.found));
        }
    }
    Ok(true)
}

fn format_voucher(voucher: &ArcaVoucher) -> Vec<String> {
    let ArcaVoucher { number, date, currency, buyer_id, buyer_id_type, totals, .. } = voucher;
    let (code, expiry) = (&voucher.authorization_code, voucher.authorization_expires);
    let code_name = if voucher.caea { "CAEA" } else { "CAE" };
    let lines = [
        format!("{number:08}  {date}  {} {currency}  {code_name} {code}, until {expiry}", totals.total),
        format!("    net {}, VAT {}, buyer {buyer_id} (id type {buyer_id_type})", totals.net, totals.vat),
    ];
    lines.into_iter().chain(format_findings(&voucher.findings, false)).collect()
}

fn format_point_of_sale(ArcaPointOfSale { number, kind, blocked, closed_on }: &ArcaPointOfSale) -> String {
    let closed = closed_on.map(|day| format!("closed on {day}"));
    join_columns([Some(format!("{number:05}")), kind.clone(), blocked.then(|| "blocked".to_owned()), closed])
}

fn format_table_row(ArcaTableRow { id, description, valid_until, .. }: &ArcaTableRow) -> String {
    join_columns([
        Some(format!("{id:>4}")),
        Some(description.clone()),
        valid_until.map(|day| format!("until {day}")),
    ])
}

fn format_taxpayer(taxpayer: &ArcaTaxpayer) -> impl Iterator<Item = String> {
    let ArcaTaxpayer { tax_id, found, name, address, vat_status, .. } = taxpayer.clone();
    let missing = (!found).then(|| "not found".to_owned());
    let line =
        join_columns([Some(tax_id), missing, name, vat_status.map(|status| status.to_string()), address]);
    [line].into_iter().chain(format_findings(&taxpayer.findings, false))
}

fn join_columns(columns: impl IntoIterator<Item = Option<String>>) -> String {
    columns.into_iter().flatten().collect::<Vec<_>>().join("  ")
}
