//! Loads `talonario.toml`, and builds the client and issuers that it configures.

mod issuer;
mod values;

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::ops::Deref;
use std::path::Path;

use serde::Deserialize;
use talonario::internal::read_small_file;
use talonario::{
    ArcaIssuer, Database, Journal, Keyring, LostLogin, Options, PrintStyle, SchemaState, SunatIssuer,
    Talonario, Timing, Wsaa,
};

pub use issuer::IssuerConfig;
pub use values::read_env_reference;

use crate::Result;
use crate::input::open_text;
use crate::issuer::{AnyIssuer, build_authority_error};
use crate::output;
use issuer::IssuerTable;
use values::{BACKSLASH_HINT, ConfigDirectory, SecretValue};

const KEYRING_VARIABLE: &str = "TALONARIO_KEYRING";
const NO_ISSUER_MESSAGE: &str = "the settings have no [issuers.NAME] table";
const MAX_CONFIG_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    database: SecretValue,
    keyring_file: Option<String>,
    lost_login: Option<LostLogin>,
    invoicing_services: Option<Vec<String>>,
    ticket_services: Option<Vec<String>>,
    timing: Option<Timing>,
    #[serde(default)]
    issuers: BTreeMap<String, IssuerTable>,
    #[serde(skip)]
    directory: ConfigDirectory,
    /// The tenants of all issuers in the file, including unselected ones.
    #[serde(skip)]
    pub tenants: Vec<String>,
}

/// Closes the client on drop.
pub struct ClientGuard(Talonario);

impl Deref for ClientGuard {
    type Target = Talonario;

    fn deref(&self) -> &Talonario {
        &self.0
    }
}

impl Drop for ClientGuard {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Config {
    /// Loads the file. With `selected_issuer`, drops all other issuers.
    pub fn load(path: &Path, selected_issuer: Option<&str>) -> Result<Self> {
        let (name, mut text) = (path.display(), String::new());
        let file = open_text(path).map_err(|error| format!("{error}; `talonario init` writes one"))?;
        file.take(MAX_CONFIG_BYTES).read_to_string(&mut text).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => format!("{name} is not in UTF-8: save it again with that encoding"),
            _ => format!("{name}: {error}"),
        })?;
        // The parser's error display quotes the line, which may contain a secret.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line_number = 1 + text
                .bytes()
                .take(error.span().map_or(0, |span| span.start))
                .filter(|&byte| byte == b'\n')
                .count();
            let has_path = text
                .lines()
                .nth(line_number - 1)
                .is_some_and(|line| line.contains('\\') && line.contains('"'));
            let hint = if has_path { format!("; {BACKSLASH_HINT}") } else { String::new() };
            format!("{name}, line {line_number}: {}{hint}", error.message())
        })?;
        config.directory = ConfigDirectory(path.parent().unwrap_or(path).to_owned());
        config.tenants = config
            .issuers
            .iter()
            .map(|(name, issuer)| issuer.tenant.as_ref().unwrap_or(name).clone())
            .collect();
        if let Some(selected_issuer) = selected_issuer {
            let issuer = config.issuers.remove_entry(selected_issuer);
            config.issuers =
                [issuer.ok_or_else(|| format!("{name} has no issuer {selected_issuer:?}"))?].into();
        }
        Ok(config)
    }

    /// Never creates a journal: with a mistyped path, an empty one would invoice every repeated key again.
    pub fn open_client(&self) -> Result<ClientGuard> {
        let url = self.resolve_database_url()?;
        // The library creates no tables on a server.
        if let Some(file) = url.trim().strip_prefix("sqlite:") {
            let statuses = Database::new(&url)?.status(Some(self.build_options().modules()))?;
            // The first module is invoicing, unless the settings use only tickets.
            if statuses.first().is_some_and(|status| status.state == SchemaState::Empty) {
                let hint = "check `database` in the settings, or restore the file from a backup; \
                            `talonario db migrate` creates a journal that knows no earlier sale";
                return Err(format!("there is no journal at {file}: {hint}").into());
            }
        }
        self.open_client_with_keyring(self.load_keyring()?)
    }

    pub fn load_keyring(&self) -> Result<Keyring> {
        match (std::env::var(KEYRING_VARIABLE).ok().filter(|text| !text.is_empty()), &self.keyring_file) {
            (Some(text), _) => Ok(Keyring::parse(&text)?),
            (None, Some(file)) => {
                let bytes =
                    read_small_file("keyring_file", &self.directory.resolve_path("keyring_file", file)?)?;
                Ok(Keyring::parse(&encoding_rs::UTF_8.decode(&bytes).0)?)
            }
            (None, None) => Err(format!("no keyring: set keyring_file or {KEYRING_VARIABLE}").into()),
        }
    }

    pub fn open_client_with_keyring(&self, keyring: Keyring) -> Result<ClientGuard> {
        Ok(ClientGuard(Talonario::open(&self.resolve_database_url()?, &keyring, Some(self.build_options()))?))
    }

    pub fn resolve_database_url(&self) -> Result<String> {
        let mut database = self.database.resolve_text("database")?;
        if let Some(file) = database.strip_prefix("sqlite:").filter(|file| *file != ":memory:") {
            database = format!(
                "sqlite:{}",
                self.directory.resolve_path("database", file.strip_prefix("//").unwrap_or(file))?
            );
        }
        Ok(database)
    }

    pub fn build_options(&self) -> Options {
        Options {
            timing: self.timing.clone(),
            lost_login: self.lost_login,
            invoicing_services: self.invoicing_services.clone(),
            ticket_services: self.ticket_services.clone(),
        }
    }

    /// Builds the selected issuer, or the only one.
    pub fn build_issuer(&self, client: &ClientGuard) -> Result<AnyIssuer> {
        let (name, issuer) = self.get_single_issuer()?;
        self.build_named_issuer(client, name, issuer)
    }

    pub fn load_issuer_config(&self) -> Result<IssuerConfig> {
        self.get_single_issuer()?.1.load_config(&self.directory)
    }

    pub fn get_issuer_name(&self) -> Result<&str> {
        Ok(self.get_single_issuer()?.0)
    }

    /// Builds only the issuer's WSAA client, which does not require a keyring that decrypts the stored tickets.
    pub fn build_wsaa(&self, client: &ClientGuard) -> Result<Wsaa> {
        match self.load_issuer_config()? {
            IssuerConfig::Arca(issuer) => Ok(client.wsaa(issuer.login())?),
            IssuerConfig::Sunat(_) => Err(build_authority_error("this command", "arca")),
        }
    }

    pub fn open_journal(&self, client: &ClientGuard) -> Result<Journal> {
        let (name, issuer) = self.get_single_issuer()?;
        Ok(client.journal(&issuer.resolve_tenant(client, name)?)?)
    }

    /// Returns the issuers that could be built, and whether all could. Prints each failure and continues.
    pub fn build_all_issuers(&self, client: &ClientGuard) -> Result<(Vec<AnyIssuer>, bool)> {
        let results = self.issuers.iter().map(|(name, issuer)| self.build_named_issuer(client, name, issuer));
        let ready: Vec<_> = results
            .filter_map(|result| {
                result.map_err(|error| output::print_stderr(format_args!("error: {error}"))).ok()
            })
            .collect();
        match ready.len() {
            0 if self.issuers.is_empty() => Err(NO_ISSUER_MESSAGE.into()),
            0 => Err("no issuer could be loaded".into()),
            count => Ok((ready, count == self.issuers.len())),
        }
    }

    /// Loads the issuer's logo and footer, unless `logo` or `footer` overrides them. An empty path means no logo.
    pub fn load_print_style(&self, logo: Option<String>, footer: Option<String>) -> Result<PrintStyle> {
        let (_, issuer) = self.get_single_issuer()?;
        let default_logo = issuer.logo.as_deref().filter(|path| !path.is_empty());
        let default_logo = default_logo.map(|path| self.directory.resolve_path("logo", path)).transpose()?;
        let logo = logo.or(default_logo).filter(|path| !path.is_empty());
        Ok(PrintStyle {
            logo: logo.map(|path| read_small_file("logo", &path)).transpose()?,
            footer: footer.or_else(|| issuer.footer.clone()),
        })
    }

    fn get_single_issuer(&self) -> Result<(&String, &IssuerTable)> {
        match self.issuers.iter().collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => Err(NO_ISSUER_MESSAGE.into()),
            _ => Err(format!(
                "the settings have several issuers; pass --issuer with one of {:?}",
                self.issuers.keys()
            )
            .into()),
        }
    }

    fn build_named_issuer(
        &self,
        client: &ClientGuard,
        name: &str,
        issuer: &IssuerTable,
    ) -> Result<AnyIssuer> {
        let result = issuer.load_config(&self.directory).and_then(|config| {
            let tenant = Some(issuer.resolve_tenant(client, name)?);
            Ok(match config {
                IssuerConfig::Arca(issuer) => AnyIssuer::Arca(client.arca(ArcaIssuer { tenant, ..issuer })?),
                IssuerConfig::Sunat(issuer) => {
                    AnyIssuer::Sunat(client.sunat(SunatIssuer { tenant, ..issuer })?)
                }
            })
        });
        result.map_err(|error| format!("issuers.{name}: {error}").into())
    }
}
