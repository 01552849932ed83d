//! A file beside an SQLite journal that holds its commit count. A journal with a lower count is an older copy.
//!
//! The file is written after each commit and never synced. After a crash or a power cut it can be behind the
//! journal, missing or torn, but never ahead of it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

pub(crate) struct Watermark(PathBuf);

impl Watermark {
    /// The name is hidden, so that a copy of `journal.db*` does not include it.
    pub fn for_database(database_path: &Path) -> Self {
        let path = database_path.canonicalize().unwrap_or_else(|_| database_path.to_owned());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self(path.with_file_name(format!(".{name}.watermark")))
    }

    /// `None` if the file is missing or torn.
    pub fn read_commit_count(&self) -> Option<i64> {
        let text = fs::read_to_string(&self.0).ok()?;
        let commit_count = text.split_once(' ')?.0.parse().ok()?;
        (text == format_commit_count(commit_count)).then_some(commit_count)
    }

    /// A failure is only logged: the commit has succeeded.
    pub fn write_commit_count(&self, commit_count: i64) {
        // The length is fixed, so no truncation exposes an empty file.
        let file = File::options().write(true).create(true).truncate(false).open(&self.0);
        if let Err(error) =
            file.and_then(|mut file| file.write_all(format_commit_count(commit_count).as_bytes()))
        {
            tracing::debug!("cannot write {}: {error}", self.0.display());
        }
    }

    pub fn remove_file(&self) {
        _ = fs::remove_file(&self.0);
    }
}

/// The count is repeated, so that a partial write is detected.
fn format_commit_count(commit_count: i64) -> String {
    format!("{commit_count:019} {commit_count:019}\n")
}
