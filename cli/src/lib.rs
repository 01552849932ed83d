//! The `talonario` program, built as a library so that the Python wheel can embed it.

mod commands;
mod config;
mod input;
mod issuer;
mod output;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};

use clap::Parser;

use commands::{Arguments, execute_command};

/// `Ok(true)` is exit code 0, `Ok(false)` exit code 1 and `Err` exit code 2.
type CommandResult = Result<bool>;
type Result<T> = std::result::Result<T, Error>;
type Error = Box<dyn std::error::Error + Send + Sync>;

/// Runs the program. Returns exit code 0 on success, 1 if a document is not deliverable or is still pending, and 2
/// on error.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(usage) => return if usage.print().is_ok() && !usage.use_stderr() { 0 } else { 2 },
    };
    let mut out = std::io::BufWriter::new(std::io::stdout());
    match execute_command(arguments, &mut out).and_then(|succeeded| Ok(out.flush().map(|()| succeeded)?)) {
        Ok(succeeded) => u8::from(!succeeded),
        Err(error) => {
            // A broken pipe is not reported: the reader, such as `head`, closed it deliberately.
            if error
                .downcast_ref::<std::io::Error>()
                .is_none_or(|error| error.kind() != ErrorKind::BrokenPipe)
            {
                output::print_stderr(format_args!("error: {error}"));
            }
            2
        }
    }
}
