//! Reads certificate and key files, and writes files without overwriting.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use crate::model::error::{Error, Result};
use crate::model::finding::finding;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads a file of up to 1 MiB. An error names the setting, `field`, that gave its path.
pub fn read_small_file(field: &str, path: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let cause = match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
    {
        Ok(length) if length as u64 <= MAX_FILE_BYTES => return Ok(bytes),
        Ok(_) => "over 1 MiB".to_owned(),
        Err(error) => error.to_string(),
    };
    // `path` may be a secret that was passed by mistake, which must not appear in the message.
    let path = if path.contains("-----") || path.ends_with('=') { "the file" } else { path };
    Err(Error::setup(finding!(
        "file",
        field,
        "cannot read {path}: {cause}",
        "no se puede leer {path}: {cause}"
    )))
}

/// Writes to a new file or a device. An existing file that holds a prefix of `bytes` is completed,
/// so the call is idempotent, even after an interruption.
pub fn write_once(path: &Path, bytes: &[u8]) -> Result<()> {
    let to_error = |cause| build_write_error(path.display(), cause);
    let mut existing = Vec::new();
    if path.is_file() {
        let read =
            File::open(path).and_then(|file| file.take(bytes.len() as u64 + 1).read_to_end(&mut existing));
        read.map_err(to_error)?;
    }
    match bytes.strip_prefix(&existing[..]) {
        None => Err(build_file_exists_error(path)),
        Some([]) => Ok(()),
        Some(_) => {
            let file = File::options().write(true).create(true).truncate(false).open(path);
            file.and_then(|mut file| file.write_all(bytes)).map_err(to_error)
        }
    }
}

/// Builds the error for an output `path` that already exists.
pub fn build_file_exists_error(path: &Path) -> Error {
    let path = path.display();
    Error::invalid(finding!(
        "file",
        "",
        "{path} exists, and nothing is overwritten: choose another name or directory",
        "{path} ya existe y no se sobrescribe: elija otro nombre u otra carpeta",
    ))
}

pub(crate) fn build_write_error(destination: impl Display, cause: std::io::Error) -> Error {
    Error::invalid(finding!(
        "file",
        "",
        "cannot write {destination}: {cause}",
        "no se puede escribir {destination}: {cause}"
    ))
}
