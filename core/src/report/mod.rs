//! Machine-readable reports. This module imports no authority.

pub(crate) mod csv;
pub(crate) mod prometheus;
