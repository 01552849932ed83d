//! The official schemas and recorded replies, which are kept outside the project.

use std::io::Write;
use std::path::PathBuf;

/// A subdirectory of the directory that `TALONARIO_REFERENCE` names.
pub struct ReferenceData(PathBuf);

impl ReferenceData {
    /// Returns `None` and reports the test as skipped if the variable is unset. In CI that is a failure.
    pub fn open(directory: &str) -> Option<Self> {
        let root = std::env::var_os("TALONARIO_REFERENCE");
        if root.is_none() {
            assert_ne!(std::env::var("CI").as_deref(), Ok("true"), "CI must set TALONARIO_REFERENCE");
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            // Not `eprintln!`, which the test harness would capture.
            writeln!(std::io::stderr(), "skipped {test}: TALONARIO_REFERENCE is not set").unwrap();
        }
        Some(Self(PathBuf::from(root?).join(directory)))
    }

    pub fn read_text(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Lists the reply files whose names start with `prefix`, sorted.
    pub fn list_replies(&self, prefix: &str) -> Vec<String> {
        let names = self.0.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> =
            names.filter(|name| name.starts_with(prefix) && !name.contains(".request.")).collect();
        names.sort();
        names
    }
}
