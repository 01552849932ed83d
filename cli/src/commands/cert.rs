//! `talonario cert`: generates a key and its request, and describes certificate files.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use talonario::internal::read_small_file;
use talonario::{CertificateItem, CertificateRequest, describe_certificate};

use super::arguments::Authority;
use crate::config::read_env_reference;
use crate::{CommandResult, output};

#[derive(Subcommand)]
pub enum CertCommand {
    /// Write a new key and its request (CSR), in the authority's form; overwrites nothing
    New(NewArgs),
    /// Describe the certificates, request or key in a file of PEM, DER or PKCS#12
    Show {
        /// The certificate, request or key file
        file: String,
        /// Its password, or env:NAME
        #[arg(long)]
        password: Option<String>,
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub struct NewArgs {
    /// The CUIT or RUC
    #[arg(long, value_name = "ID")]
    tax_id: String,
    /// The legal name
    #[arg(long)]
    name: String,
    /// The certificate's name in the portal: letters and digits
    #[arg(long, default_value = "talonario")]
    alias: String,
    /// The authority whose subject format to use
    #[arg(long, value_enum, default_value_t = Authority::Arca)]
    authority: Authority,
    /// The output path, without .key and .csr; by default the alias
    #[arg(long, value_name = "PATH")]
    out: Option<String>,
    /// Also write a self-signed .crt, for SUNAT's beta
    #[arg(long)]
    self_signed: bool,
}

pub fn run(command: CertCommand, out: &mut impl Write) -> CommandResult {
    match command {
        CertCommand::New(arguments) => generate_request(arguments, out)?,
        CertCommand::Show { file, password, json } => {
            let password =
                password.map(|argument| read_env_reference(&argument).map(|value| value.unwrap_or(argument)));
            for item in describe_certificate(read_small_file("file", &file)?, password.transpose()?)? {
                output::print_record(out, json, &item, format_item(&item))?;
            }
        }
    }
    Ok(true)
}

fn generate_request(arguments: NewArgs, out: &mut impl Write) -> crate::Result<()> {
    let NewArgs { tax_id, name, alias, authority, out: stem, self_signed } = arguments;
    let (request, next_step) = match authority {
        Authority::Arca => (
            CertificateRequest::for_arca(&tax_id, &name, &alias)?,
            "Give the request to ARCA: WSASS for homologation, «Administración de Certificados Digitales» for production.",
        ),
        Authority::Sunat => (
            CertificateRequest::for_sunat(&tax_id, &name, &alias)?,
            "For production, have a certification authority sign the request, and register the certificate in SOL.",
        ),
    };
    let stem = stem.unwrap_or(alias);
    let build_path = |extension| PathBuf::from(format!("{stem}.{extension}"));
    let mut new_files =
        vec![(build_path("key"), request.private_key_pem()?), (build_path("csr"), request.request_pem()?)];
    if self_signed {
        new_files.push((build_path("crt"), request.self_signed_pem()?));
    }
    output::create_new_files(&new_files)?;
    new_files.iter().try_for_each(|(path, _)| writeln!(out, "Wrote {}", path.display()))?;
    Ok(writeln!(out, "Keep the key secret. {next_step}")?)
}

fn format_item(item: &CertificateItem) -> impl Iterator<Item = String> {
    let fields = [
        ("subject", item.subject.clone()),
        ("issued by", item.issued_by.clone()),
        ("valid", item.valid_from.zip(item.valid_until).map(|(from, until)| format!("{from} to {until}"))),
        ("fingerprint", item.fingerprint.clone()),
        ("key", Some(item.key_type.clone())),
        ("key fingerprint", Some(item.key_fingerprint.clone())),
    ];
    let fields = fields.into_iter().filter_map(|(label, value)| Some(format!("    {label:<16} {}", value?)));
    [item.kind.to_string()].into_iter().chain(fields).chain(output::format_findings(&item.findings, false))
}
