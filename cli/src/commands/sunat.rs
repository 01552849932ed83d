//! SUNAT-only commands: `talonario flush` and `void`.

use std::io::Write;

use clap::Args;
use talonario::Wait;

use crate::config::Config;
use crate::output::OutputFormat;
use crate::{CommandResult, output};

#[derive(Args)]
pub struct VoidArgs {
    /// The document's key
    key: String,
    /// The operator's name, stored in the history
    #[arg(long)]
    who: String,
    /// The reason, which is sent to SUNAT
    #[arg(long)]
    why: String,
    /// Print the document as JSON
    #[arg(long)]
    json: bool,
}

pub fn run_flush(config: &Config, timeout_ms: Option<i64>, out: &mut impl Write) -> CommandResult {
    let client = config.open_client()?;
    let work = config.build_issuer(&client)?.into_sunat()?.flush(timeout_ms.and_then(Wait::up_to_ms))?;
    output::print_work(out, &work)?;
    Ok(work.pending == 0 && work.rejected.is_empty())
}

pub fn run_void(
    config: &Config,
    VoidArgs { key, who, why, json }: &VoidArgs,
    out: &mut impl Write,
) -> CommandResult {
    let client = config.open_client()?;
    let document = config.build_issuer(&client)?.into_sunat()?.void_document(key, who, why)?;
    output::print_document(out, &document, OutputFormat::from_json_flag(*json))?;
    Ok(true)
}
