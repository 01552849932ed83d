//! Errors in configuring or scripting a sandbox.

/// A failed sandbox operation.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An option, argument or command is invalid.
    #[error("{0}")]
    Invalid(String),
    /// The port could not be bound.
    #[error("cannot listen on 127.0.0.1:{port}: {cause}")]
    Listen {
        /// The requested port.
        port: u16,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// The state file could not be read or written.
    #[error("state file {path}: {cause}")]
    StateFile {
        /// The file's path.
        path: String,
        /// The I/O or parse error.
        cause: std::io::Error,
    },
    /// A test certificate could not be generated.
    #[error("cannot generate a test certificate: {0}")]
    Certificate(#[from] openssl::error::ErrorStack),
}

/// The result of setting up or scripting a sandbox.
pub type Result<T> = std::result::Result<T, Error>;

/// Fails with [`Error::Invalid`] and `message` unless `is_valid`.
pub(crate) fn ensure(is_valid: bool, message: impl std::fmt::Display) -> Result<()> {
    if is_valid { Ok(()) } else { Err(Error::Invalid(message.to_string())) }
}
