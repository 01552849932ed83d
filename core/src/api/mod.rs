//! The exported objects. They only delegate.

pub(crate) mod arca;
pub(crate) mod client;
#[cfg(feature = "uniffi")]
mod custom_types;
pub(crate) mod database;
pub(crate) mod doctor;
pub(crate) mod journal;
pub(crate) mod sunat;
