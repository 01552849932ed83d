//! `talonario sandbox`.

use std::io::Write;

use clap::Args;
use talonario_sandbox::{Sandbox, SandboxOptions};

use crate::CommandResult;

pub const DEFAULT_PORT: u16 = 8080;

#[derive(Args)]
pub struct SandboxArgs {
    /// The TCP port; 0 selects a free one
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PORT)]
    port: u16,
    /// Persist the vouchers in this file across restarts
    #[arg(long, value_name = "FILE")]
    state: Option<String>,
    /// Add this latency to every call
    #[arg(long, value_name = "N", default_value_t = 0)]
    latency_ms: i64,
}

pub fn run(SandboxArgs { port, state, latency_ms }: SandboxArgs, out: &mut impl Write) -> CommandResult {
    let options = SandboxOptions { port: port.into(), latency_ms, state_file: state, ..Default::default() };
    let sandbox = Sandbox::start(options)?;
    writeln!(out, "The sandbox is at {} and nothing in it is fiscal. Ctrl-C stops it.", sandbox.url())?;
    out.flush()?;
    loop {
        std::thread::park();
    }
}
