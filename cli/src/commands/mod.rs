//! The command definitions and their dispatch.

mod acknowledge;
mod arguments;
mod ask;
mod audit;
mod backup;
mod cert;
mod db;
mod demo;
mod doctor;
mod export;
mod import;
mod init;
mod issue;
mod list;
mod matches;
mod open_series;
mod render;
mod resolve;
mod sandbox;
mod show;
mod status;
mod sunat;
mod ticket;
mod work;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Parser, Subcommand};
use talonario::LogLevel;

use self::arguments::{Authority, parse_seconds_as_ms};
use crate::config::Config;
use crate::{CommandResult, output};

/// Electronic invoices for ARCA and SUNAT: one sale, one invoice, whatever fails.
#[derive(Parser)]
#[command(name = "talonario", bin_name = "talonario", version)]
pub struct Arguments {
    /// The settings file
    #[arg(long = "config", global = true, value_name = "FILE", default_value = "talonario.toml")]
    config_path: PathBuf,
    /// The issuer to use, if the settings define several
    #[arg(long, global = true, value_name = "NAME")]
    issuer: Option<String>,
    /// Log each request and failure to standard error; no secret is shown
    #[arg(long, short, global = true)]
    verbose: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run an end-to-end example against the built-in sandbox, with no setup
    Demo,
    /// Write settings, a keyring, a test certificate and a sample sale for the sandbox
    Init {
        /// The authority of the sample issuer
        #[arg(long, value_enum, default_value_t = Authority::Arca)]
        authority: Authority,
    },
    /// Generate a key and its certificate request, or describe a certificate file
    #[command(subcommand)]
    Cert(cert::CertCommand),
    /// Check the setup, from the settings to the points of sale, without issuing
    Doctor(doctor::DoctorArgs),
    /// Issue one invoice from JSON, or many from JSON Lines
    Issue(issue::IssueArgs),
    /// Print the totals and findings of invoices as JSON, recording nothing
    Preview {
        /// The invoices; `-` is standard input
        file: PathBuf,
    },
    /// Issue a credit note for an authorized document
    Credit(issue::CreditArgs),
    /// Submit pending documents, and reconcile those with an unknown outcome
    Work {
        /// Exit when nothing more can be submitted or queried today
        #[arg(long)]
        until_idle: bool,
        /// Exit after this timeout
        #[arg(long, value_name = "SECONDS", value_parser = parse_seconds_as_ms)]
        timeout: Option<i64>,
    },
    /// Print each issuer's health; exit 0 if ok, 1 on a warning, 2 if critical
    Status(status::StatusArgs),
    /// List the journal, or search it
    List(list::ListArgs),
    /// Show one document with its history
    Show {
        /// The document's key
        key: String,
        /// As JSON, with the authority's replies
        #[arg(long)]
        json: bool,
    },
    /// Withdraw a document, or resolve one in conflict or manual review
    Resolve(resolve::ResolveArgs),
    /// Record that a rejected document will not be revised, so that it no longer raises the health level
    Acknowledge(acknowledge::AcknowledgeArgs),
    /// ARCA: adopt or release all the sales that are held back because an unknown voucher equals them
    Matches(matches::MatchesArgs),
    /// Copy a live SQLite journal to a new file, which knows that it is a backup
    Backup {
        /// The new file
        file: String,
    },
    /// Write a period as CSV, and SUNAT's XML and CDRs as files
    Export(export::ExportArgs),
    /// Record vouchers that the authority already holds; exit 0 only if none is refused or differs
    Import(import::ImportArgs),
    /// ARCA: list, import and reset login tickets, and rotate their keys
    #[command(subcommand)]
    Ticket(ticket::TicketCommand),
    /// ARCA: compare a series with ARCA's records; exit 0 only if nothing differs
    Audit(audit::AuditArgs),
    /// ARCA: query a last number, a voucher, a rate, a table or a taxpayer, or send a raw call
    Ask(ask::AskArgs),
    /// Inspect, script and migrate the schema, or copy the journal to another database
    Db(db::DbArgs),
    /// SUNAT: submit all pending documents, including today's boletas
    Flush {
        /// Exit after this timeout; by default 25
        #[arg(long, value_name = "SECONDS", value_parser = parse_seconds_as_ms)]
        timeout: Option<i64>,
    },
    /// SUNAT: void a document that was never delivered to the buyer
    Void(sunat::VoidArgs),
    /// Open ARCA's point of sale or SUNAT's series: to take it over, after a restore, or to resume it
    OpenSeries(open_series::OpenSeriesArgs),
    /// Write a document as a PDF, a printer's receipt or its QR code; or SUNAT's XML or CDR
    Render(render::RenderArgs),
    /// Serve the simulated authorities on loopback
    Sandbox(sandbox::SandboxArgs),
}

pub fn execute_command(
    Arguments { config_path, issuer, verbose, command }: Arguments,
    out: &mut impl Write,
) -> CommandResult {
    if verbose {
        talonario::set_logger(Some(Arc::new(output::StderrLogger)), LogLevel::Debug);
    }
    let load_config = || Config::load(&config_path, issuer.as_deref());
    match command {
        Command::Demo => demo::run(out),
        Command::Init { authority } => init::run(&config_path, authority, out),
        Command::Cert(command) => cert::run(command, out),
        Command::Doctor(arguments) => doctor::run(load_config, &arguments, out),
        Command::Issue(arguments) => issue::run_issue(&load_config()?, &arguments, out),
        Command::Preview { file } => issue::run_preview(&load_config()?, &file, out),
        Command::Credit(arguments) => issue::run_credit(&load_config()?, &arguments, out),
        Command::Work { until_idle, timeout } => work::run(&load_config()?, until_idle, timeout, out),
        Command::Status(arguments) => status::run(&load_config()?, &arguments, out),
        Command::List(arguments) => list::run(&load_config()?, arguments, out),
        Command::Show { key, json } => show::run(&load_config()?, &key, json, out),
        Command::Resolve(arguments) => resolve::run(&load_config()?, &arguments, out),
        Command::Acknowledge(arguments) => acknowledge::run(&load_config()?, arguments, out),
        Command::Matches(arguments) => matches::run(&load_config()?, &arguments, out),
        Command::Backup { file } => backup::run(&load_config()?, &file, out),
        Command::Export(arguments) => export::run(&load_config()?, &arguments, out),
        Command::Import(arguments) => import::run(&load_config()?, arguments, out),
        Command::Ticket(command) => ticket::run(load_config, command, out),
        Command::Audit(arguments) => audit::run(&load_config()?, &arguments, out),
        Command::Ask(arguments) => ask::run(&load_config()?, arguments, out),
        Command::Db(arguments) => db::run(&arguments, load_config, out),
        Command::Flush { timeout } => sunat::run_flush(&load_config()?, timeout, out),
        Command::Void(arguments) => sunat::run_void(&load_config()?, &arguments, out),
        Command::OpenSeries(arguments) => open_series::run(&load_config()?, &arguments, out),
        Command::Render(arguments) => render::run(&load_config()?, arguments, out),
        Command::Sandbox(arguments) => sandbox::run(arguments, out),
    }
}
