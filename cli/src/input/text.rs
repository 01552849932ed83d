//! Reads text files in UTF-8 or UTF-16.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::Result;

const MAX_TEXT_BYTES: u64 = 8 << 20;

/// Opens a file, or standard input for `-`, decoded as UTF-8 without a byte order mark.
pub fn open_text(path: &Path) -> Result<impl BufRead + Send + use<>> {
    let source: Box<dyn Read + Send> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?)
    };
    Ok(BufReader::new(
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source),
    ))
}

/// Reads all of [`open_text`], up to `MAX_TEXT_BYTES`.
pub fn read_text(path: &Path) -> Result<String> {
    let (name, mut text) = (path.display(), String::new());
    match open_text(path)?.take(MAX_TEXT_BYTES + 1).read_to_string(&mut text) {
        Ok(length) if length as u64 <= MAX_TEXT_BYTES => Ok(text),
        Ok(_) => Err(format!("{name} is over the limit of 8 MiB").into()),
        Err(error) => Err(format!("cannot read {name}: {error}").into()),
    }
}
