//! Parses `manifest.toml` and checks it against the library's exports.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use uniffi_meta::Type;

use super::api::{Api, Call};

/// A field whose name contains one of these must be declared secret.
const SECRET_MARKERS: [&str; 3] = ["password", "private_key", "secret"];

/// What a call may block on. `manifest.toml` describes each class.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum IoClass {
    Local,
    Database,
    Network,
    Background,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallEntry {
    pub io: IoClass,
    #[serde(default)]
    pub paths: Vec<String>,
    pub database_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an I/O class, or a table of `io` and optional `paths` and `database_url`")]
enum Declaration {
    Short(IoClass),
    Full(CallEntry),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    pub private: BTreeSet<String>,
    pub secret_fields: BTreeSet<String>,
    pub context_managers: BTreeMap<String, String>,
    functions: BTreeMap<String, Declaration>,
    classes: BTreeMap<String, BTreeMap<String, Declaration>>,
}

impl Manifest {
    /// Fails with every difference between `text` and `api`.
    pub fn parse(text: &str, api: &Api) -> Result<Self> {
        let manifest: Self = toml::from_str(text).context("bindings/generator/manifest.toml is invalid")?;
        let mut errors = manifest.check_calls(api);
        errors.extend(manifest.check_names(api));
        ensure!(
            errors.is_empty(),
            "bindings/generator/manifest.toml does not match the library:\n{}",
            errors.join("\n")
        );
        Ok(manifest)
    }

    pub fn get_entry(&self, call: &Call) -> Option<CallEntry> {
        let declarations =
            if call.class.is_empty() { &self.functions } else { self.classes.get(call.class)? };
        Some(match declarations.get(call.name)? {
            Declaration::Short(io) => CallEntry { io: *io, paths: Vec::new(), database_url: None },
            Declaration::Full(entry) => entry.clone(),
        })
    }

    fn check_calls(&self, api: &Api) -> Vec<String> {
        let mut errors = Vec::new();
        for call in api.list_calls() {
            let name = call.get_qualified_name();
            let Some(entry) = self.get_entry(&call) else {
                errors.push(format!("{name} is exported but not declared"));
                continue;
            };
            if call.takes_wait() && entry.io != IoClass::Network {
                errors.push(format!("{name} takes a `Wait`, so its I/O class must be \"network\""));
            }
            for declared in entry.paths.iter().chain(&entry.database_url) {
                let parameter = call.parameters.iter().find(|parameter| parameter.name == *declared);
                if !parameter.is_some_and(|parameter| parameter.ty.iter_types().any(|ty| *ty == Type::String))
                {
                    errors.push(format!("{name} has no string parameter `{declared}`"));
                }
            }
        }
        errors
    }

    fn check_names(&self, api: &Api) -> Vec<String> {
        let field_names = api.list_field_names();
        let mut exported: BTreeSet<_> = api.list_calls().iter().map(Call::get_qualified_name).collect();
        exported.extend(api.list_type_names().map(str::to_owned));
        exported.extend(field_names.iter().map(|(owner, field)| format!("{owner}.{field}")));

        let mut declared: BTreeSet<_> = self.functions.keys().cloned().collect();
        declared.extend(self.private.iter().chain(&self.secret_fields).cloned());
        declared.extend(self.context_managers.iter().map(|(class, method)| format!("{class}.{method}")));
        for (class, methods) in &self.classes {
            declared.extend(methods.keys().map(|method| format!("{class}.{method}")));
        }

        let mut errors: Vec<_> = declared
            .difference(&exported)
            .map(|name| format!("{name} is declared but not exported"))
            .collect();
        for (owner, field) in field_names {
            let name = format!("{owner}.{field}");
            if SECRET_MARKERS.iter().any(|marker| field.contains(marker))
                && !self.secret_fields.contains(&name)
            {
                errors.push(format!("{name} is named like a secret but is not in `secret_fields`"));
            }
        }
        errors
    }
}
