//! `talonario export`.

use std::io::Write;

use clap::Args;
use talonario::{Date, DecimalMark};

use crate::config::Config;
use crate::issuer::{AnyIssuer, build_authority_error};
use crate::{CommandResult, output};

#[derive(Args)]
pub struct ExportArgs {
    /// A whole month
    #[arg(long, value_name = "YYYY-MM", value_parser = parse_month, conflicts_with_all = ["from", "until"])]
    month: Option<Date>,
    /// The first day; by default the journal's
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<Date>,
    /// The last day; by default the journal's
    #[arg(long, value_name = "YYYY-MM-DD")]
    until: Option<Date>,
    /// A new file for the CSV; `-` is standard output
    #[arg(long = "out", value_name = "FILE", default_value = "-")]
    path: String,
    /// The decimal mark, comma or point; by default comma for ARCA and point for SUNAT
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// SUNAT: also write the signed XML and the CDRs into this directory
    #[arg(long, value_name = "DIRECTORY")]
    files: Option<String>,
}

pub fn run(config: &Config, arguments: &ExportArgs, out: &mut impl Write) -> CommandResult {
    let ExportArgs { month, from, until, ref path, decimal, ref files } = *arguments;
    let first_day = month.or(from).unwrap_or(Date::ZERO);
    let last_day = month.map(Date::last_of_month).or(until).unwrap_or(Date::MAX);
    let client = config.open_client()?;
    let issuer = config.build_issuer(&client)?;
    match (&issuer, files) {
        (_, None) => {}
        (AnyIssuer::Arca(_), Some(_)) => return Err(build_authority_error("--files", "sunat")),
        (AnyIssuer::Sunat(issuer), Some(output_directory)) => output::print_stderr(format_args!(
            "Files in {output_directory}: {}",
            issuer.export_files(first_day, last_day, output_directory)?
        )),
    }
    let document_count = match (&issuer, path.as_str()) {
        (AnyIssuer::Arca(issuer), "-") => issuer.write_csv((first_day, last_day), decimal, out)?,
        (AnyIssuer::Sunat(issuer), "-") => issuer.write_csv((first_day, last_day), decimal, out)?,
        (AnyIssuer::Arca(issuer), path) => issuer.export_csv(first_day, last_day, path, decimal)?,
        (AnyIssuer::Sunat(issuer), path) => issuer.export_csv(first_day, last_day, path, decimal)?,
    };
    out.flush()?;
    output::print_stderr(format_args!("Documents exported: {document_count}"));
    Ok(true)
}

/// Returns the month's first day.
fn parse_month(month: &str) -> Result<Date, &'static str> {
    format!("{month}-01").parse().map_err(|_| "expected YYYY-MM, such as 2027-01")
}
