//! `talonario audit`.

use std::io::Write;

use clap::Args;
use talonario::internal::get_default_service;
use talonario::{ArcaAudit, ArcaDifference, ArcaService};

use super::arguments::SeriesArgs;
use crate::config::Config;
use crate::{CommandResult, output};

#[derive(Args)]
pub struct AuditArgs {
    #[command(flatten)]
    series: SeriesArgs,
    /// The first number; by default 100 numbers are compared
    #[arg(long, value_name = "NUMBER")]
    from: Option<i64>,
    /// The last number; by default the highest at ARCA or in the journal
    #[arg(long, value_name = "NUMBER")]
    until: Option<i64>,
    /// wsfe, wsfex or wsmtxca; by default wsfex for an export's type, and otherwise wsfe
    #[arg(long)]
    service: Option<ArcaService>,
    /// As JSON
    #[arg(long)]
    json: bool,
}

pub fn run(config: &Config, arguments: &AuditArgs, out: &mut impl Write) -> CommandResult {
    let AuditArgs { series: SeriesArgs { point_of_sale, voucher_type }, from, until, service, json } =
        *arguments;
    let service = service.or(Some(get_default_service(voucher_type)));
    let client = config.open_client()?;
    let audit = config.build_issuer(&client)?.into_arca()?.queries(service)?.audit(
        point_of_sale,
        voucher_type,
        from,
        until,
    )?;
    let ArcaAudit { last_at_arca, last_in_journal, first_number, compared, differences } = &audit;
    let lines = differences.iter().map(|ArcaDifference { number, key, finding }| {
        format!("{number:08}  {}  {}: {finding}", key.as_deref().unwrap_or("-"), finding.severity)
    });
    let summary = format!(
        "ARCA is at {last_at_arca} and the journal at {last_in_journal}. \
         Compared: {compared}, from number {first_number}. Differences: {}.",
        differences.len()
    );
    output::print_record(out, json, &audit, lines.chain([summary]))?;
    Ok(differences.is_empty())
}
