//! `talonario ticket`: ARCA's login tickets and their encryption keys.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use talonario::{Keyring, TicketDecision, TicketStatus};

use crate::config::Config;
use crate::input::read_text;
use crate::{CommandResult, Result, output};

#[derive(Subcommand)]
pub enum TicketCommand {
    /// List the database's tickets, without their secrets
    List {
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Store a loginTicketResponse that was obtained elsewhere
    Import {
        /// The XML file; `-` is standard input
        file: PathBuf,
        /// The ticket's service
        #[arg(long, default_value = "wsfe")]
        service: String,
        #[command(flatten)]
        decision: DecisionArgs,
    },
    /// Discard the issuer's tickets and unanswered logins, so that the next call logs in; works with any keyring
    Reset {
        /// Reset only this service's ticket
        #[arg(long)]
        service: Option<String>,
        #[command(flatten)]
        decision: DecisionArgs,
    },
    /// Print a new entry for the keyring
    NewKey,
    /// Encrypt every live ticket under the keyring's first key
    Rotate,
}

#[derive(Args)]
pub struct DecisionArgs {
    /// The operator's name, stored in the history
    #[arg(long)]
    who: String,
    /// The reason, stored in the history
    #[arg(long)]
    why: String,
}

pub fn run(
    load_config: impl Fn() -> Result<Config>,
    command: TicketCommand,
    out: &mut impl Write,
) -> CommandResult {
    match command {
        TicketCommand::List { json } => {
            for ticket in load_config()?.open_client()?.tickets()? {
                output::print_record(out, json, &ticket, format_ticket(&ticket))?;
            }
        }
        TicketCommand::Import { file, service, decision: DecisionArgs { who, why } } => {
            let (config, xml) = (load_config()?, read_text(&file)?);
            let client = config.open_client()?;
            config.build_wsaa(&client)?.import_ticket(&service, &xml, &who, &why)?;
            writeln!(out, "Imported the ticket of {service}.")?;
        }
        TicketCommand::Reset { service, decision } => {
            reset_tickets(&load_config()?, service, &decision, out)?
        }
        TicketCommand::NewKey => writeln!(out, "{}", Keyring::generate().export_secret())?,
        TicketCommand::Rotate => writeln!(
            out,
            "Tickets moved to the first key: {}",
            load_config()?.open_client()?.rotate_tickets()?
        )?,
    }
    Ok(true)
}

fn reset_tickets(
    config: &Config,
    service: Option<String>,
    decision: &DecisionArgs,
    out: &mut impl Write,
) -> Result<()> {
    let client = config.open_client()?;
    let wsaa = config.build_wsaa(&client)?;
    let mut tickets = wsaa.tickets()?;
    tickets.retain(|ticket| service.as_ref().is_none_or(|service| *service == ticket.service));
    if tickets.is_empty() {
        writeln!(out, "This certificate has no such ticket to reset.")?;
    }
    for TicketStatus { service, .. } in tickets {
        wsaa.reset_ticket(&service, &decision.who, &decision.why)?;
        writeln!(out, "Reset the ticket of {service}.")?;
    }
    Ok(())
}

fn format_ticket(ticket: &TicketStatus) -> impl Iterator<Item = String> {
    let TicketStatus { service, state, certificate, endpoint, .. } = ticket;
    let details = [
        ticket.expires_at.map(|expiry| format!("  until {expiry:.0}")),
        ticket.key_id.as_ref().map(|id| format!("  under key {id}")),
        ticket.held_off_until.map(|until| format!("  no login before {until:.0}")),
    ];
    let details: String = details.into_iter().flatten().collect();
    let decisions = ticket.decisions.iter();
    [format!("{service}  {state}{details}  certificate {certificate:.16}  {endpoint}")]
        .into_iter()
        .chain(output::format_findings(&ticket.findings, false))
        .chain(
            decisions.map(|TicketDecision { at, action, who, why }| {
                format!("    {at:.0}  {action} by {who}: {why}")
            }),
        )
}
