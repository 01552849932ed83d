//! The mock authorities, for application tests in any language.

use talonario_core::{Certificate, Error, Finding, Result, Severity};
use talonario_sandbox::{SandboxOptions, test_identity};

/// A stateful mock of ARCA and SUNAT on loopback. Its documents have no fiscal value.
#[derive(uniffi::Object)]
pub struct Sandbox(talonario_sandbox::Sandbox);

#[uniffi::export]
impl Sandbox {
    /// Starts the server, on any free port by default. With a `state_file` its vouchers survive a restart.
    /// With `keep_requests` the `requests` command returns every request received.
    #[uniffi::constructor(default(port = 0, state_file = None, keep_requests = false))]
    pub fn start(port: i32, state_file: Option<String>, keep_requests: bool) -> Result<Self> {
        let options = SandboxOptions { port, state_file, keep_requests, ..SandboxOptions::default() };
        talonario_sandbox::Sandbox::start(options).map(Self).map_err(build_setup_error)
    }

    /// An issuer's `base_url`.
    pub fn url(&self) -> String {
        self.0.url()
    }

    /// A new test certificate for a CUIT or a RUC.
    pub fn certificate(&self, tax_id: &str) -> Result<Certificate> {
        let identity = test_identity(tax_id).map_err(build_setup_error)?;
        Certificate::from_bytes(identity.certificate_pem.into(), Some(identity.private_key_pem.into()), None)
    }

    /// Scripts faults and latency, or inspects the ledger: a JSON command in, `{"ok":…}` or `{"error":…}` out.
    pub fn control(&self, command: &str) -> String {
        self.0.control(command)
    }

    /// Panics with `message`, to test error handling. The call fails with `TryAgain` and the finding `panic`.
    pub fn trigger_panic(&self, message: &str) -> Result<()> {
        panic!("{message}")
    }

    /// Stops the server. Idempotent.
    pub fn stop(&self) {
        self.0.stop();
    }
}

fn build_setup_error(cause: talonario_sandbox::Error) -> Error {
    let (code, severity, field) = ("sandbox".to_owned(), Severity::Error, String::new());
    let finding =
        Finding { code, severity, field, english: cause.to_string(), spanish: format!("sandbox: {cause}") };
    Error::Setup { findings: vec![finding] }
}
