//! Creates files with owner-only permissions, never overwriting one.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::Result;

/// Creates the files and their parent directories. Writes nothing if any of the files exists.
pub fn create_new_files(files: &[(PathBuf, String)]) -> Result<()> {
    if let Some((path, _)) = files.iter().rfind(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(talonario::internal::build_file_exists_error(path).into());
    }
    files.iter().try_for_each(|(path, text)| {
        write_private_file(path, text)
            .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
    })
}

fn write_private_file(path: &Path, text: &str) -> std::io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    std::fs::create_dir_all(directory)?;
    // A temporary file has owner-only permissions, and keeps them when renamed.
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file.persist_noclobber(path).map(drop)?)
}
