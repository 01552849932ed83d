//! `talonario backup`.

use std::io::Write;

use crate::CommandResult;
use crate::config::Config;

pub fn run(config: &Config, path: &str, out: &mut impl Write) -> CommandResult {
    config.open_client()?.backup_to(path)?;
    writeln!(out, "Wrote {path}.")?;
    Ok(true)
}
