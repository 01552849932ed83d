//! Text formats: JSON, XML and digit strings.

pub(crate) mod c14n;
pub(crate) mod digits;
pub(crate) mod json;
pub(crate) mod xml;
