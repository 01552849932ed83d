//! `talonario acknowledge`.

use std::io::Write;

use clap::Args;

use crate::config::Config;
use crate::issuer::AnyIssuer;
use crate::output::OutputFormat;
use crate::{CommandResult, output};

/// The largest page that the journal returns.
const MAX_DOCUMENTS: i32 = 10_000;

#[derive(Args)]
pub struct AcknowledgeArgs {
    /// The keys of the rejected documents
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    keys: Vec<String>,
    /// Every rejection that raises the issuer's health level, up to 10,000
    #[arg(long)]
    all: bool,
    /// The operator's name, stored in the history
    #[arg(long)]
    who: String,
    /// The reason, stored in the history
    #[arg(long)]
    why: String,
    /// Print each document as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(config: &Config, arguments: AcknowledgeArgs, out: &mut impl Write) -> CommandResult {
    let AcknowledgeArgs { mut keys, all, who, why, json } = arguments;
    let client = config.open_client()?;
    let issuer = config.build_issuer(&client)?;
    if all {
        let documents = config.open_journal(&client)?.list_unacknowledged(MAX_DOCUMENTS)?;
        keys.extend(documents.into_iter().map(|document| document.key));
    }
    for key in &keys {
        let document = match &issuer {
            AnyIssuer::Arca(issuer) => issuer.acknowledge(key, &who, &why)?,
            AnyIssuer::Sunat(issuer) => issuer.acknowledge(key, &who, &why)?,
        };
        output::print_document(out, &document, OutputFormat::from_json_flag(json))?;
    }
    Ok(true)
}
