//! The application's keys, which encrypt tickets and are never stored in the database.

use std::fmt;
use std::io::Write;
use std::path::Path;

use aes_gcm::aead::{Aead, Generate, Key, KeyInit, Payload};
use aes_gcm::{Aes256Gcm, Nonce};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::runtime::files::read_small_file;

const NONCE_BYTES: usize = 12;

/// AES-256 keys by name. The first one encrypts; the others still decrypt during a rotation.
#[derive(Clone, uniffi::Object)]
pub struct Keyring(Vec<(String, Key<Aes256Gcm>)>);

#[uniffi::export]
impl Keyring {
    /// Reads `id:base64[,id:base64…]`, where each key has 32 bytes and the first is the active one.
    #[uniffi::constructor]
    pub fn parse(text: &str) -> Result<Self> {
        let entries = text.trim_start_matches('\u{feff}').split([',', '\n']).map(str::trim);
        let mut keys = Vec::new();
        for entry in entries.filter(|entry| !entry.is_empty()) {
            match parse_entry(entry) {
                Some(key) if keys.iter().all(|(id, _)| *id != key.0) => keys.push(key),
                _ => return Err(build_malformed_error(keys.len() + 1)),
            }
        }
        if keys.is_empty() { Err(build_malformed_error(1)) } else { Ok(Self(keys)) }
    }

    /// Reads a UTF-8 file that holds what `parse` takes.
    #[uniffi::constructor]
    pub fn from_file(path: &str) -> Result<Self> {
        Self::parse(&String::from_utf8_lossy(&read_small_file("keyring_file", path)?))
    }

    /// Reads the file, after creating it with a new key if there is none. Only its owner can read a new file.
    #[uniffi::constructor]
    pub fn from_file_or_new(path: &str) -> Result<Self> {
        if !Path::new(path).exists() {
            Self::generate().write_new_file(Path::new(path)).map_err(|cause| {
                Error::setup(finding!(
                    "file",
                    "keyring_file",
                    "cannot write {path}: {cause}",
                    "no se puede escribir {path}: {cause}",
                ))
            })?;
        }
        Self::from_file(path)
    }

    /// A keyring with one new random key. Keep its `export_secret`, or stored tickets cannot be read again.
    #[uniffi::constructor]
    pub fn generate() -> Self {
        let id = hex::encode(<[u8; 4]>::generate());
        Self(vec![(id, Key::<Aes256Gcm>::generate())])
    }

    /// The text that `parse` reads. It holds the keys themselves.
    pub fn export_secret(&self) -> String {
        let entries = self.0.iter().map(|(id, key)| format!("{id}:{}", BASE64_STANDARD.encode(key)));
        entries.collect::<Vec<_>>().join(",")
    }
}

impl Keyring {
    pub(crate) fn get_active_key_id(&self) -> &str {
        &self.0[0].0
    }

    /// Encrypts under the active key. Decryption requires the same `associated_data`.
    pub(crate) fn encrypt_secret(&self, secret: &str, associated_data: &str) -> String {
        let nonce = Nonce::generate();
        let payload = Payload { msg: secret.as_bytes(), aad: associated_data.as_bytes() };
        let ciphertext =
            Aes256Gcm::new(&self.0[0].1).encrypt(&nonce, payload).expect("a ticket is far below 64 GiB");
        BASE64_STANDARD.encode([nonce.as_slice(), &ciphertext].concat())
    }

    pub(crate) fn decrypt_secret(
        &self,
        key_id: &str,
        ciphertext: &str,
        associated_data: &str,
    ) -> Result<String> {
        let Some((_, key)) = self.0.iter().find(|(id, _)| id == key_id) else {
            return Err(Error::setup(finding!(
                "keyring_key_missing",
                "keyring",
                "a stored ticket needs the key {key_id:?}, which this keyring lacks: add it, or reset the ticket",
                "un ticket guardado necesita la clave {key_id:?}, que falta en este llavero: agréguela o restablezca el ticket",
            )));
        };
        let decrypt = || {
            let bytes = BASE64_STANDARD.decode(ciphertext).ok()?;
            let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            let secret =
                Aes256Gcm::new(key).decrypt(nonce.into(), Payload { msg, aad: associated_data.as_bytes() });
            String::from_utf8(secret.ok()?).ok()
        };
        decrypt().ok_or_else(|| {
            Error::setup(finding!(
                "keyring_mismatch",
                "keyring",
                "the key {key_id:?} does not decrypt a stored ticket: the keyring is not the one that stored it, or the row was altered",
                "la clave {key_id:?} no descifra un ticket guardado: el llavero no es el que lo guardó, o la fila fue alterada",
            ))
        })
    }

    /// Creates the file atomically, so processes that start concurrently all read the same key.
    fn write_new_file(&self, path: &Path) -> std::io::Result<()> {
        let mut temporary_file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        writeln!(temporary_file, "{}", self.export_secret())?;
        temporary_file.as_file().sync_all()?;
        match temporary_file.persist_noclobber(path) {
            Err(failure) if failure.error.kind() != std::io::ErrorKind::AlreadyExists => Err(failure.error),
            _ => Ok(()),
        }
    }
}

fn parse_entry(entry: &str) -> Option<(String, Key<Aes256Gcm>)> {
    let (id, key) = entry.split_once(':')?;
    let key = BASE64_STANDARD.decode(key.trim()).ok()?.as_slice().try_into().ok()?;
    (1..=128).contains(&id.trim().len()).then(|| (id.trim().to_owned(), key))
}

fn build_malformed_error(position: usize) -> Error {
    Error::setup(finding!(
        "keyring_malformed",
        "keyring",
        "entry {position} must be id:base64 in UTF-8, with an id of its own and a key of 32 bytes",
        "la entrada {position} debe ser id:base64 en UTF-8, con un id propio y una clave de 32 bytes",
    ))
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Keyring").field(&self.0.iter().map(|(id, _)| id).collect::<Vec<_>>()).finish()
    }
}
