//! `talonario list`.

use std::io::Write;

use clap::Args;
use talonario::{Date, Search, State};

use crate::config::Config;
use crate::output::OutputFormat;
use crate::{CommandResult, output};

const DEFAULT_PAGE_SIZE: i32 = 1_000;

#[derive(Args)]
pub struct ListArgs {
    /// Dated this day or later
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<Date>,
    /// Dated this day or earlier
    #[arg(long, value_name = "YYYY-MM-DD")]
    until: Option<Date>,
    /// Such as authorized, rejected or manual_review
    #[arg(long)]
    state: Option<State>,
    /// The buyer's CUIT, RUC, DNI or other id
    #[arg(long, value_name = "ID")]
    buyer: Option<String>,
    /// ARCA's point of sale, or SUNAT's series
    #[arg(long, alias = "point-of-sale")]
    series: Option<String>,
    /// The authority's code for the kind of voucher
    #[arg(long = "type", value_name = "CODE")]
    voucher_type: Option<i32>,
    /// The number in its series
    #[arg(long)]
    number: Option<i64>,
    /// Print one page of N documents, and the next page's cursor
    #[arg(long, value_name = "N")]
    limit: Option<i32>,
    /// Continue from the previous page's cursor
    #[arg(long)]
    cursor: Option<String>,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(config: &Config, arguments: ListArgs, out: &mut impl Write) -> CommandResult {
    let ListArgs { from, until, state, buyer, series, voucher_type, number, limit, mut cursor, json } =
        arguments;
    let search =
        Search { first_day: from, last_day: until, state, buyer_id: buyer, series, voucher_type, number };
    let client = config.open_client()?;
    let journal = config.open_journal(&client)?;
    loop {
        let page = journal.search(search.clone(), cursor, limit.unwrap_or(DEFAULT_PAGE_SIZE))?;
        page.documents.iter().try_for_each(|document| {
            output::print_document(out, document, OutputFormat::from_json_flag(json))
        })?;
        let Some(next_cursor) = page.cursor else { return Ok(true) };
        if limit.is_some() {
            out.flush()?;
            output::print_stderr(format_args!("There are more: --cursor {next_cursor}"));
            return Ok(true);
        }
        cursor = Some(next_cursor);
    }
}
