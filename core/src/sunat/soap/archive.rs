//! The ZIP files that contain documents and CDRs.

use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const MAX_UNZIPPED_BYTES: u64 = 16 << 20;
/// Untouched pages cost nothing. Freeing a block this large raises glibc's trim threshold, so it stops
/// returning the compressor's memory to the kernel after each file, which takes longer than compressing.
const BUFFER_BYTES: usize = 1 << 20;

/// The entry has no timestamp, so the same document always produces the same bytes.
pub(in crate::sunat) fn build_zip(name: &str, xml: impl AsRef<[u8]>) -> Vec<u8> {
    let write_archive = || {
        let mut archive = ZipWriter::new(Cursor::new(Vec::with_capacity(BUFFER_BYTES)));
        let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Deflated);
        archive.start_file(format!("{name}.xml"), options.compression_level(Some(1)))?;
        archive.write_all(xml.as_ref())?;
        archive.finish()
    };
    write_archive().expect("writing to memory cannot fail").into_inner()
}

/// Returns the first XML entry; SUNAT adds other entries in any order.
pub(in crate::sunat) fn extract_xml(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| error.to_string())?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| error.to_string())?;
        if entry.name_raw().to_ascii_lowercase().ends_with(b".xml") {
            let mut xml = Vec::new();
            let byte_count = entry.take(MAX_UNZIPPED_BYTES + 1).read_to_end(&mut xml);
            if byte_count.map_err(|error| error.to_string())? as u64 > MAX_UNZIPPED_BYTES {
                return Err("the unzipped CDR is over the limit of 16 MiB".to_owned());
            }
            return Ok(xml);
        }
    }
    Err("the ZIP contains no XML".to_owned())
}
