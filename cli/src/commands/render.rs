//! `talonario render`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use talonario::Format;
use talonario::internal::write_once;

use crate::CommandResult;
use crate::config::Config;
use crate::issuer::AnyIssuer;

#[derive(Args)]
pub struct RenderArgs {
    /// The document's key
    key: String,
    /// pdf, pdf-80, escpos-58, escpos-80, qr-png or qr-svg; for SUNAT also xml or cdr
    #[arg(long)]
    format: Format,
    /// A new file or a printer's device; `-` is standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// A PNG or JPEG, overriding the settings' logo; empty for none
    #[arg(long, value_name = "FILE")]
    logo: Option<String>,
    /// Overrides the settings' footer; empty for none
    #[arg(long, value_name = "TEXT")]
    footer: Option<String>,
}

pub fn run(config: &Config, arguments: RenderArgs, out: &mut impl Write) -> CommandResult {
    let RenderArgs { key, format, out: path, logo, footer } = arguments;
    let style = Some(config.load_print_style(logo, footer)?);
    let client = config.open_client()?;
    let bytes = match config.build_issuer(&client)? {
        AnyIssuer::Arca(issuer) => issuer.render(&key, format, style)?,
        AnyIssuer::Sunat(issuer) => issuer.render(&key, format, style)?,
    };
    if path.as_os_str() == "-" {
        out.write_all(&bytes)?;
    } else {
        write_once(&path, &bytes)?;
    }
    Ok(true)
}
