//! `talonario open-series`.

use std::io::Write;

use clap::Args;
use talonario::internal::get_arca_title;
use talonario::{Arca, ArcaService, NextNumber, Sunat, SunatKind};

use crate::config::Config;
use crate::issuer::{AnyIssuer, build_authority_error};
use crate::{CommandResult, output};

#[derive(Args)]
pub struct OpenSeriesArgs {
    /// ARCA's point of sale, or SUNAT's series, such as F001
    series: String,
    /// ARCA: the voucher type that NEXT_NUMBER is for. SUNAT: factura, boleta, credit_note or debit_note
    kind: Option<String>,
    /// The first number that has not been used. ARCA: by default the proposed one. SUNAT: without it, only propose one
    next_number: Option<i64>,
    /// Print the proposed numbers, and open nothing
    #[arg(long, conflicts_with = "next_number")]
    propose: bool,
    /// ARCA: wsfe, wsfex or wsmtxca; by default that of the queued sales, or wsfe
    #[arg(long)]
    service: Option<ArcaService>,
}

pub fn run(config: &Config, arguments: &OpenSeriesArgs, out: &mut impl Write) -> CommandResult {
    let client = config.open_client()?;
    match config.build_issuer(&client)? {
        AnyIssuer::Arca(arca) => open_point_of_sale(&arca, arguments, out),
        AnyIssuer::Sunat(_) if arguments.service.is_some() => Err(build_authority_error("--service", "arca")),
        AnyIssuer::Sunat(sunat) => open_sunat_series(&sunat, arguments, out),
    }
}

fn open_point_of_sale(arca: &Arca, arguments: &OpenSeriesArgs, out: &mut impl Write) -> CommandResult {
    let OpenSeriesArgs { series, kind, next_number, propose, service } = arguments;
    let parse_integer = |name: &str, text: &String| {
        text.parse::<i32>()
            .map_err(|_| build_authority_error(&format!("{name} {text:?}, which is not a number,"), "sunat"))
    };
    let point_of_sale = parse_integer("SERIES", series)?;
    let voucher_type = kind.as_ref().map(|kind| parse_integer("KIND", kind)).transpose()?;
    let next_numbers = match propose {
        true => arca.propose_next_numbers(point_of_sale, *service)?,
        false => arca.open_series(point_of_sale, voucher_type, *next_number, *service)?,
    };
    for NextNumber { voucher_type, number, .. } in next_numbers.iter().filter(|next| next.number > 1) {
        let title = get_arca_title(*voucher_type).unwrap_or_default();
        writeln!(out, "The next {title} (type {voucher_type}) is number {number}.")?;
    }
    let status = if *propose { "Nothing was opened" } else { "It is open" };
    writeln!(out, "Any other series of point of sale {point_of_sale} starts at 1. {status}.")?;
    Ok(true)
}

fn open_sunat_series(sunat: &Sunat, arguments: &OpenSeriesArgs, out: &mut impl Write) -> CommandResult {
    let series = &arguments.series;
    let kind: SunatKind = arguments
        .kind
        .as_ref()
        .ok_or("KIND is required: factura, boleta, credit_note or debit_note")?
        .parse()?;
    if let Some(next_number) = arguments.next_number {
        let actual = sunat.open_series(series, kind, next_number)?;
        writeln!(out, "The next {kind} of {series} is number {actual}.")?;
        if actual != next_number {
            output::print_stderr(format_args!(
                "Nothing changed: {series} may have used numbers from {next_number} on."
            ));
        }
        return Ok(true);
    }
    let NextNumber { number, is_queried, .. } = sunat.propose_next_number(series, kind)?;
    let source = if is_queried {
        "the journal and SUNAT's CDRs"
    } else {
        "the journal alone, as SUNAT cannot be asked"
    };
    writeln!(out, "From {source}, the next {kind} of {series} is number {number} or higher.")?;
    writeln!(
        out,
        "Nothing was opened. Check the last copy delivered, then run `talonario open-series {series} {kind} NUMBER`."
    )?;
    Ok(arguments.propose)
}
