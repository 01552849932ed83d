//! `talonario resolve`.

use std::io::Write;

use clap::{ArgGroup, Args};
use talonario::{Date, Resolution};

use crate::config::Config;
use crate::issuer::AnyIssuer;
use crate::output::OutputFormat;
use crate::{CommandResult, output};

#[derive(Args)]
#[command(group(ArgGroup::new("resolution").required(true)))]
pub struct ResolveArgs {
    /// The document's key
    key: String,
    /// Resubmit the document: the authority has no voucher for it
    #[arg(long, group = "resolution")]
    retry: bool,
    /// Withdraw the document: the sale will not be invoiced
    #[arg(long, group = "resolution")]
    withdraw: bool,
    /// Keep the document's authorization, or confirm that SUNAT shows it as accepted
    #[arg(long, group = "resolution")]
    keep: bool,
    /// Assign this voucher to the sale, if the authority's copy matches
    #[arg(long, group = "resolution", value_name = "NUMBER")]
    adopt: Option<i64>,
    /// Assign this voucher to the sale, with the values shown in the authority's portal
    #[arg(long, group = "resolution", value_name = "NUMBER", requires_all = ["date", "cae", "cae_expires"])]
    declare: Option<i64>,
    /// The declared voucher's date
    #[arg(long, requires = "declare", value_name = "YYYY-MM-DD")]
    date: Option<Date>,
    /// The declared voucher's CAE
    #[arg(long, requires = "declare")]
    cae: Option<String>,
    /// That CAE's expiry
    #[arg(long, requires = "declare", value_name = "YYYY-MM-DD")]
    cae_expires: Option<Date>,
    /// The operator's name, stored in the history
    #[arg(long)]
    who: String,
    /// The reason, stored in the history
    #[arg(long)]
    why: String,
    /// Print the document as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(config: &Config, arguments: &ResolveArgs, out: &mut impl Write) -> CommandResult {
    let client = config.open_client()?;
    let issuer = config.build_issuer(&client)?;
    let ResolveArgs { key, who, why, .. } = arguments;
    let resolution = match *arguments {
        ResolveArgs { retry: true, .. } => Resolution::Retry,
        ResolveArgs { keep: true, .. } => Resolution::Keep,
        ResolveArgs { adopt: Some(number), .. } => Resolution::Adopt { number },
        ResolveArgs {
            declare: Some(number),
            date: Some(date),
            cae: Some(ref cae),
            cae_expires: Some(expires),
            ..
        } => Resolution::Declare {
            number,
            date,
            authorization_code: cae.clone(),
            authorization_expires: expires,
        },
        _ => Resolution::Withdraw,
    };
    let is_pending = config.open_journal(&client)?.get(key)?.is_some_and(|document| document.pending);
    let document = match (issuer, resolution) {
        (AnyIssuer::Arca(issuer), Resolution::Withdraw) if is_pending => issuer.withdraw(key, who, why)?,
        (AnyIssuer::Arca(issuer), resolution) => issuer.resolve(key, resolution, who, why)?,
        (AnyIssuer::Sunat(issuer), resolution) => issuer.resolve(key, resolution, who, why)?,
    };
    output::print_document(out, &document, OutputFormat::from_json_flag(arguments.json))?;
    Ok(true)
}
