//! The `talonario` program.

fn main() -> std::process::ExitCode {
    talonario_cli::run(std::env::args_os()).into()
}
