//! The child process that `IssuerProcesses` starts.

fn main() {
    talonario_tests::processes::run_issuer_process(
        &std::env::args().nth(1).expect("usage: issuer_process CONFIG_JSON"),
    );
}
