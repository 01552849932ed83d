//! `talonario import`.

use std::io::Write;

use clap::Args;
use talonario::{ArcaService, ImportOutcome, ImportStatus};

use crate::config::Config;
use crate::issuer::{AnyIssuer, build_authority_error};
use crate::{CommandResult, output};

#[derive(Args)]
pub struct ImportArgs {
    /// ARCA: the point of sale and the voucher type, such as `1 6`. SUNAT: files, ZIPs and directories
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    /// ARCA: the first number; by default 1
    #[arg(long, value_name = "NUMBER")]
    from: Option<i64>,
    /// ARCA: the last number; by default ARCA's last
    #[arg(long, value_name = "NUMBER")]
    until: Option<i64>,
    /// ARCA: wsfe, wsfex or wsmtxca; by default wsfex for an export's type, and otherwise wsfe
    #[arg(long)]
    service: Option<ArcaService>,
    /// Print every outcome as a line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(config: &Config, arguments: ImportArgs, out: &mut impl Write) -> CommandResult {
    let ImportArgs { sources, from, until, service, json } = arguments;
    let client = config.open_client()?;
    let outcomes = match config.build_issuer(&client)? {
        AnyIssuer::Arca(arca) => {
            let [point_of_sale, voucher_type] = parse_series(&sources)?;
            arca.import_vouchers(point_of_sale, voucher_type, from, until, service)?
        }
        AnyIssuer::Sunat(_) if from.or(until).is_some() || service.is_some() => {
            return Err(build_authority_error("--from, --until or --service", "arca"));
        }
        AnyIssuer::Sunat(sunat) => sunat.import_files(sources)?,
    };
    for outcome @ ImportOutcome { source, status, findings, .. } in &outcomes {
        let lines = findings.iter().map(|finding| format!("{source}  {status}  {finding}"));
        output::print_record(out, json, outcome, lines)?;
    }
    let [imported, unchanged, differing, refused] =
        [ImportStatus::Imported, ImportStatus::Unchanged, ImportStatus::Differs, ImportStatus::Refused]
            .map(|status| outcomes.iter().filter(|outcome| outcome.status == status).count());
    if !json {
        writeln!(
            out,
            "Imported: {imported}. Unchanged: {unchanged}. Different: {differing}. Refused: {refused}."
        )?;
    }
    Ok(differing + refused == 0)
}

fn parse_series(sources: &[String]) -> crate::Result<[i32; 2]> {
    let numbers: Option<Vec<i32>> = sources.iter().map(|source| source.parse().ok()).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| {
        format!("SOURCE is {sources:?}; for ARCA, expected a point of sale and a voucher type, such as `1 6`")
            .into()
    })
}
