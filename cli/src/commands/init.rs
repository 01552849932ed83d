//! `talonario init`: writes a directory that is ready to issue against the sandbox.

use std::io::Write;
use std::path::Path;

use talonario::{Database, Keyring};
use talonario_sandbox::test_identity;

use super::arguments::Authority;
use super::sandbox;
use crate::config::Config;
use crate::{CommandResult, Result, output};

pub const SALE_FILE: &str = "sale.json";

struct SampleProject {
    tax_id: &'static str,
    config: &'static str,
    sale: &'static str,
}

const ARCA: SampleProject = SampleProject {
    tax_id: "20-11111111-2",
    config: include_str!("../../templates/arca.toml"),
    sale: include_str!("../../templates/arca.json"),
};

const SUNAT: SampleProject = SampleProject {
    tax_id: "20000000001",
    config: include_str!("../../templates/sunat.toml"),
    sale: include_str!("../../templates/sunat.json"),
};

pub fn run(config_path: &Path, authority: Authority, out: &mut impl Write) -> CommandResult {
    if authority == Authority::Arca { ARCA } else { SUNAT }
        .write_files(config_path, sandbox::DEFAULT_PORT)?;
    Database::new(&Config::load(config_path, None)?.resolve_database_url()?)?.migrate(None)?;
    let name = config_path.display();
    writeln!(out, "Wrote {name}, keyring, journal.db, sandbox.crt, sandbox.key and {SALE_FILE}. Next:")?;
    writeln!(out, "  talonario sandbox --state sandbox.jsonl    # leave it running")?;
    writeln!(out, "  talonario doctor")?;
    writeln!(out, "  talonario issue {SALE_FILE}")?;
    Ok(true)
}

/// Writes the ARCA sample for a sandbox listening on `port`.
pub fn write_arca_sample(config_path: &Path, port: u16) -> Result<()> {
    ARCA.write_files(config_path, port)
}

impl SampleProject {
    /// Writes the settings and the files they refer to. Keeps an existing keyring; fails if any other file exists.
    fn write_files(&self, config_path: &Path, port: u16) -> Result<()> {
        let (directory, identity) =
            (config_path.parent().unwrap_or(config_path), test_identity(self.tax_id)?);
        let config = self.config.replace("{port}", &port.to_string()).replace("{tax_id}", self.tax_id);
        output::create_new_files(&[
            (directory.join("sandbox.crt"), identity.certificate_pem),
            (directory.join("sandbox.key"), identity.private_key_pem),
            (directory.join(SALE_FILE), self.sale.to_owned()),
            (config_path.to_owned(), config),
        ])?;
        Ok(Keyring::from_file_or_new(&directory.join("keyring").to_string_lossy()).map(drop)?)
    }
}
