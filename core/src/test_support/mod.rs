//! Code that unit tests and fuzz targets share.

pub(crate) mod certificates;
pub mod fuzz;
#[cfg(test)]
pub(crate) mod reference_data;
