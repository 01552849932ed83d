//! An append-only JSON Lines file that persists state across restarts.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(crate) struct StateFile {
    path: String,
    file: File,
    /// The byte offset after the last complete record.
    length: u64,
}

impl StateFile {
    /// Opens or creates the file with an exclusive lock, and reads its records.
    pub fn open<T: DeserializeOwned>(path: &str) -> Result<(Self, Vec<T>)> {
        Self::lock_and_read(path).map_err(|cause| Error::StateFile { path: path.to_owned(), cause })
    }

    fn lock_and_read<T: DeserializeOwned>(path: &str) -> io::Result<(Self, Vec<T>)> {
        let mut file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("locked by another sandbox"));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;

        let mut records = Vec::new();
        let mut stream = serde_json::Deserializer::from_slice(&bytes).into_iter();
        for record in stream.by_ref() {
            match record {
                Ok(record) => records.push(record),
                // A crash truncated the last line. Its reply was never sent, so it is safe to discard.
                Err(error) if error.is_eof() => break,
                Err(error) => return Err(error.into()),
            }
        }
        let length = stream.byte_offset() as u64;
        file.set_len(length)?;
        Ok((Self { path: path.to_owned(), file, length }, records))
    }

    /// Appends all of `records`, or none on error.
    pub fn append<T: Serialize>(&mut self, records: &[T]) -> Result<()> {
        self.write_records(records).map_err(|cause| {
            _ = self.file.set_len(self.length);
            Error::StateFile { path: self.path.clone(), cause }
        })
    }

    fn write_records<T: Serialize>(&mut self, records: &[T]) -> io::Result<()> {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        self.file.seek(SeekFrom::Start(self.length))?;
        self.file.write_all(&lines)?;
        self.length += lines.len() as u64;
        Ok(())
    }
}
