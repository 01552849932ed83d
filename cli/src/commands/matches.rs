//! `talonario matches`.

use std::io::Write;

use clap::{ArgGroup, Args};
use talonario::State;

use crate::config::Config;
use crate::output::OutputFormat;
use crate::{CommandResult, output};

#[derive(Args)]
#[command(group(ArgGroup::new("decision").required(true)))]
pub struct MatchesArgs {
    /// Give each sale the voucher that equals it
    #[arg(long, group = "decision")]
    adopt: bool,
    /// Queue each sale for a voucher of its own
    #[arg(long, group = "decision")]
    release: bool,
    /// The operator's name, stored in the history
    #[arg(long)]
    who: String,
    /// The reason, stored in the history
    #[arg(long)]
    why: String,
    /// Print the documents as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(
    config: &Config,
    MatchesArgs { adopt, who, why, json, .. }: &MatchesArgs,
    out: &mut impl Write,
) -> CommandResult {
    let client = config.open_client()?;
    let arca = config.build_issuer(&client)?.into_arca()?;
    let documents = if *adopt { arca.adopt_matches(who, why)? } else { arca.release_matches(who, why)? };
    if documents.is_empty() {
        output::print_stderr("No sale is held back.");
    }
    for document in &documents {
        output::print_document(out, document, OutputFormat::from_json_flag(*json))?;
    }
    Ok(documents.iter().all(|document| document.state != State::ManualReview))
}
