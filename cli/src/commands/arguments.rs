//! Arguments shared by several commands.

use std::time::Duration;

use clap::{Args, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Authority {
    /// Argentina
    Arca,
    /// Peru
    Sunat,
}

/// Identifies an ARCA numbering series.
#[derive(Args)]
pub struct SeriesArgs {
    /// The point of sale
    pub point_of_sale: i32,
    /// ARCA's code, such as 1 for Factura A, 6 for B and 11 for C
    pub voucher_type: i32,
}

pub fn parse_seconds_as_ms(seconds: &str) -> Result<i64, String> {
    let duration = seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .and_then(|duration| duration.as_millis().try_into().ok())
        .ok_or_else(|| "expected a non-negative number of seconds".to_owned())
}
