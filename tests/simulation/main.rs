//! `simulate FIRST_SEED COUNT [services | sunat | outages | restore]` runs the simulation and prints its event counts.

use std::process::ExitCode;

use talonario_tests::simulation::{run, run_outages, run_restore, run_services, run_sunat};

fn main() -> ExitCode {
    let numbers: Vec<u64> = std::env::args().skip(1).filter_map(|argument| argument.parse().ok()).collect();
    let [first, count] = numbers[..] else {
        eprintln!("usage: simulate FIRST_SEED COUNT [services | sunat | outages | restore]");
        return ExitCode::from(2);
    };
    let (run, mode_argument): (fn(_) -> _, _) = match std::env::args().nth(3).as_deref() {
        Some("sunat") => (run_sunat, " sunat"),
        Some("outages") => (run_outages, " outages"),
        Some("services") => (run_services, " services"),
        Some("restore") => (run_restore, " restore"),
        _ => (run, ""),
    };
    match run(first..first + count) {
        Ok(event_counts) => {
            event_counts.iter().for_each(|(name, occurrences)| println!("{occurrences:>9}  {name}"));
            println!("{count} runs passed");
            ExitCode::SUCCESS
        }
        Err(seed) => {
            println!("seed {seed} failed; `simulate {seed} 1{mode_argument}` reproduces it");
            ExitCode::FAILURE
        }
    }
}
