//! Indirect setting values: environment references and file paths.

use std::path::PathBuf;

use serde::Deserialize;
use talonario::Date;
use talonario::internal::{parse_date, read_small_file};

use crate::Result;

pub const BACKSLASH_HINT: &str = "write a Windows path in single quotes, or with forward slashes";

/// A setting that may be a secret, or `env:NAME`. Accepts any TOML type, because serde's type error would quote the
/// value.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct SecretValue(toml::Value);

impl SecretValue {
    pub fn resolve_text(&self, setting: &str) -> Result<String> {
        match &self.0 {
            toml::Value::String(text) => Ok(read_env_reference(text)?.unwrap_or_else(|| text.clone())),
            toml::Value::Integer(number) => Ok(number.to_string()),
            toml::Value::Datetime(date) => Ok(date.to_string()),
            other => {
                Err(format!("{setting}: expected a quoted string, got a value of type {}", other.type_str())
                    .into())
            }
        }
    }

    pub fn resolve_date(&self, setting: &str) -> Result<Date> {
        Ok(parse_date(&self.resolve_text(setting)?).map_err(|cause| format!("{setting}: {cause}"))?)
    }
}

/// Reads the variable if `text` is `env:NAME`; returns `None` for any other text.
pub fn read_env_reference(text: &str) -> Result<Option<String>> {
    let read_variable =
        |name| std::env::var(name).map_err(|_| format!("the environment variable {name} is not set").into());
    text.strip_prefix("env:").map(read_variable).transpose()
}

/// The settings file's directory, against which relative paths are resolved.
#[derive(Default)]
pub struct ConfigDirectory(pub PathBuf);

impl ConfigDirectory {
    /// Reads the file at `value`, or the variable if `value` is `env:NAME`.
    pub fn read_bytes(&self, setting: &str, value: &str) -> Result<Vec<u8>> {
        match read_env_reference(value)? {
            Some(text) => Ok(text.into_bytes()),
            None => Ok(read_small_file(setting, &self.resolve_path(setting, value)?)?),
        }
    }

    pub fn resolve_path(&self, setting: &str, value: &str) -> Result<String> {
        // In double quotes, `C:\temp` is valid TOML and contains a tab. Inline PEM contains newlines and is exempt.
        if value.contains(char::is_control) && !value.contains("-----") {
            return Err(format!("{setting}: {BACKSLASH_HINT}").into());
        }
        Ok(self.0.join(value).to_string_lossy().into_owned())
    }
}
