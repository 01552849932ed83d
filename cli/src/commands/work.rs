//! `talonario work`.

use std::io::Write;

use talonario::Wait;

use crate::config::Config;
use crate::{CommandResult, output};

pub fn run(
    config: &Config,
    until_idle: bool,
    timeout_ms: Option<i64>,
    out: &mut impl Write,
) -> CommandResult {
    let client = config.open_client()?;
    let (_, all_ready) = config.build_all_issuers(&client)?;
    let work = if until_idle {
        client.run_until_idle(timeout_ms.and_then(Wait::up_to_ms))?
    } else {
        client.start_worker()?;
        std::thread::sleep(std::time::Duration::from_millis(timeout_ms.unwrap_or(i64::MAX).unsigned_abs()));
        client.run_due(Wait::up_to_ms(0))?
    };
    output::print_work(out, &work)?;
    if work.pending > 0 && work.pending == work.waiting_for_tomorrow {
        writeln!(out, "They are today's boletas, which go when the day ends or with `talonario flush`.")?;
    }
    Ok(work.pending == work.waiting_for_tomorrow && work.rejected.is_empty() && all_ready)
}
