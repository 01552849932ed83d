//! Certificates, the ticket keyring and hashes.

pub(crate) mod certificate;
pub(crate) mod hash;
pub(crate) mod keyring;
