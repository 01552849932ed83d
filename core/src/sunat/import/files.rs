//! Walks files, directories and ZIPs, holding one file in memory at a time.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use zip::ZipArchive;

use crate::model::error::Result;
use crate::model::finding::{Finding, finding};

const MAX_FILE_BYTES: u64 = 16 << 20;
const ZIP_SIGNATURE: &[u8] = b"PK";

/// A file that is not a ZIP.
pub(super) struct SourceFile {
    pub bytes: Vec<u8>,
    /// The ZIP whose only file this is.
    pub zip: Option<Vec<u8>>,
}

/// Receives each file's name, and its content or the reason why it is unreadable.
pub(super) type Visitor<'a> = dyn FnMut(&str, Result<SourceFile, Finding>) -> Result<()> + 'a;

/// Visits a directory's entries in the order of their names, and follows no link to a directory inside it.
pub(super) fn visit_path(path: &Path, visit: &mut Visitor) -> Result<()> {
    let name = path.display().to_string();
    if path.is_dir() {
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<std::path::PathBuf> = match entries {
            Ok(paths) => paths,
            Err(cause) => return visit(&name, Err(build_read_finding(cause))),
        };
        paths.retain(|path| !(path.is_symlink() && path.is_dir()));
        paths.sort();
        return paths.iter().try_for_each(|path| visit_path(path, visit));
    }
    match open_file(path) {
        // A large archive is read from the disk, entry by entry.
        Ok((file, true)) => visit_archive(&name, file, None, 1, visit),
        Ok((file, false)) => visit_stream(&name, file, visit),
        Err(cause) => visit(&name, Err(build_read_finding(cause))),
    }
}

/// Returns the file, and whether it is a ZIP over `MAX_FILE_BYTES`.
fn open_file(path: &Path) -> std::io::Result<(BufReader<File>, bool)> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(std::io::Error::other("not a regular file"));
    }
    let mut file = BufReader::new(File::open(path)?);
    let is_large_zip = metadata.len() > MAX_FILE_BYTES && file.fill_buf()?.starts_with(ZIP_SIGNATURE);
    Ok((file, is_large_zip))
}

/// Visits one file, or the files inside it if it is a ZIP.
pub(super) fn visit_stream(name: &str, stream: impl Read, visit: &mut Visitor) -> Result<()> {
    visit_content(name, read_limited(stream), None, 2, visit)
}

/// `zip_levels` is how many nested ZIPs may still be opened.
fn visit_content(
    name: &str,
    content: Result<Vec<u8>, Finding>,
    zip: Option<&[u8]>,
    zip_levels: u8,
    visit: &mut Visitor,
) -> Result<()> {
    match content {
        Ok(bytes) if bytes.starts_with(ZIP_SIGNATURE) && zip_levels > 0 => {
            visit_archive(name, Cursor::new(&bytes[..]), Some(&bytes), zip_levels - 1, visit)
        }
        Ok(bytes) if bytes.starts_with(ZIP_SIGNATURE) => {
            let too_deep = finding!(
                "too_large",
                "",
                "ZIPs are nested over the limit of 2 levels",
                "los ZIP están anidados a más del límite de 2 niveles",
            );
            visit(name, Err(too_deep))
        }
        content => visit(name, content.map(|bytes| SourceFile { bytes, zip: zip.map(<[u8]>::to_vec) })),
    }
}

fn visit_archive(
    name: &str,
    reader: impl Read + Seek,
    bytes: Option<&[u8]>,
    zip_levels: u8,
    visit: &mut Visitor,
) -> Result<()> {
    let mut archive = match ZipArchive::new(reader) {
        Ok(archive) => archive,
        Err(cause) => return visit(name, Err(build_read_finding(cause))),
    };
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let entry_name =
            archive.by_index_raw(index).map(|entry| String::from_utf8_lossy(entry.name_raw()).into_owned());
        entries.push((index, entry_name.unwrap_or_else(|_| format!("#{index}"))));
    }
    // SUNAT adds a `dummy` entry, and macOS a resource fork for each file.
    entries.retain(|(_, entry)| !entry.ends_with('/') && entry != "dummy" && !entry.starts_with("__MACOSX/"));
    if entries.is_empty() {
        return visit(name, Err(build_read_finding("the ZIP is empty")));
    }
    let zip = bytes.filter(|_| entries.len() == 1);
    for (index, entry_name) in entries {
        let content = archive.by_index(index).map_err(build_read_finding).and_then(read_limited);
        visit_content(&format!("{name}!/{entry_name}"), content, zip, zip_levels, visit)?;
    }
    Ok(())
}

fn read_limited(stream: impl Read) -> Result<Vec<u8>, Finding> {
    let mut bytes = Vec::new();
    if stream.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(build_read_finding)? as u64
        > MAX_FILE_BYTES
    {
        return Err(finding!(
            "too_large",
            "",
            "the file is over the limit of 16 MiB",
            "el archivo supera el límite de 16 MiB",
        ));
    }
    Ok(bytes)
}

fn build_read_finding(cause: impl Display) -> Finding {
    finding!("file", "", "the file cannot be read: {cause}", "no se puede leer el archivo: {cause}")
}
