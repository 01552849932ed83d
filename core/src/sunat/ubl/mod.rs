//! The UBL components that SUNAT's documents share. A document is written in canonical form, so signing it
//! needs no parser.

pub(super) mod party;
pub(super) mod signature;
pub(super) mod summary;
pub(super) mod writer;
