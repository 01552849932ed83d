//! Exports that only the wheel needs. None is public in Python.

mod feeds;
mod json;

/// Runs the `talonario` program and returns its exit code.
#[uniffi::export]
fn run_program(arguments: Vec<String>) -> i32 {
    talonario_cli::run(arguments).into()
}
