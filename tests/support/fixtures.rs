//! ARCA fixtures: an issuer with a journal and a dedicated sandbox, sample invoices and shared assertions.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::x509::X509;
use talonario::{
    Arca, ArcaExport, ArcaInvoice, ArcaIssuer, ArcaLine, ArcaSale, ArcaService, Certificate, Decimal,
    Document, Environment, Finding, Keyring, Options, Talonario, Timing, VatStatus,
};
use talonario_sandbox::{Fault, FaultKind, Sandbox, SandboxOptions, TestIdentity, test_identity};
use tempfile::TempDir;

use crate::databases::connect;

pub const TAX_ID: &str = "20111111112";
pub const KEYRING: &str = "test:MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

pub const CONTINGENCY_POINT_OF_SALE: i32 = 9;

pub const LOGIN: &str = "loginCms";
pub const AUTHORIZE: &str = "FECAESolicitar";
pub const LAST_NUMBER: &str = "FECompUltimoAutorizado";
pub const QUERY_VOUCHER: &str = "FECompConsultar";

/// Key generation is slow, so all tests in a process share one key.
pub static IDENTITY: LazyLock<TestIdentity> = LazyLock::new(|| test_identity(TAX_ID).unwrap());
pub static CERTIFICATE: LazyLock<Arc<Certificate>> = LazyLock::new(|| load_certificate(&IDENTITY));

pub fn load_certificate(identity: &TestIdentity) -> Arc<Certificate> {
    let (certificate, key) = (identity.certificate_pem.clone(), identity.private_key_pem.clone());
    Certificate::from_bytes(certificate.into(), Some(key.into()), None).unwrap().into()
}

/// A subdirectory of `TALONARIO_REFERENCE`. If that is unset, the test is skipped, or fails in CI.
pub fn find_reference_directory(directory: &str) -> Option<PathBuf> {
    let root = std::env::var_os("TALONARIO_REFERENCE");
    if root.is_none() {
        assert_ne!(std::env::var("CI").as_deref(), Ok("true"), "CI must set TALONARIO_REFERENCE");
        // The test harness captures `eprintln!`.
        _ = writeln!(std::io::stderr(), "skipped a test on {directory}: TALONARIO_REFERENCE is not set");
    }
    Some(PathBuf::from(root?).join(directory))
}

pub fn build_keyring() -> Keyring {
    Keyring::parse(KEYRING).unwrap()
}

pub fn build_issuer(base_url: &str, certificate: Arc<Certificate>) -> ArcaIssuer {
    let (name, address) = ("Almacén Ejemplo", "Calle Ejemplo 123");
    let issuer =
        ArcaIssuer::new(TAX_ID, name, address, VatStatus::Registered, certificate, Environment::Sandbox);
    ArcaIssuer { base_url: Some(base_url.to_owned()), ..issuer }
}

/// Moves `issuer` to production, with a self-signed certificate. Its `base_url` must be a production mock.
pub fn convert_to_production(issuer: ArcaIssuer) -> ArcaIssuer {
    static SELF_SIGNED: LazyLock<Arc<Certificate>> = LazyLock::new(|| {
        let original = X509::from_pem(IDENTITY.certificate_pem.as_bytes()).unwrap();
        let key = PKey::private_key_from_pem(IDENTITY.private_key_pem.as_bytes()).unwrap();
        let mut x509 = X509::builder().unwrap();
        x509.set_subject_name(original.subject_name()).unwrap();
        x509.set_issuer_name(original.subject_name()).unwrap();
        x509.set_not_before(original.not_before()).unwrap();
        x509.set_not_after(original.not_after()).unwrap();
        x509.set_pubkey(&key).unwrap();
        x509.sign(&key, MessageDigest::sha256()).unwrap();
        let certificate_pem = String::from_utf8(x509.build().to_pem().unwrap()).unwrap();
        load_certificate(&TestIdentity { certificate_pem, ..IDENTITY.clone() })
    });
    ArcaIssuer { environment: Environment::Production, certificate: SELF_SIGNED.clone(), ..issuer }
}

/// Leases and backoffs of milliseconds instead of minutes.
pub fn build_fast_timing() -> Timing {
    Timing {
        request_timeout_ms: 5_000,
        lease_ms: 200,
        backoff_base_ms: 4,
        backoff_max_ms: 20,
        breaker_cooldown_ms: 30,
        login_hold_off_ms: Some(20),
    }
}

pub fn build_options(timing: Timing) -> Option<Options> {
    Some(Options { timing: Some(timing), ..Options::default() })
}

/// An anonymous class B invoice whose total, VAT included, is `amount` pesos.
pub fn build_invoice(amount: i64) -> ArcaInvoice {
    let line = ArcaLine {
        description: "Café".to_owned(),
        quantity: Decimal::ONE,
        unit_price: amount.into(),
        vat: Some("21".to_owned()),
        ..ArcaLine::default()
    };
    ArcaInvoice { point_of_sale: 1, prices_include_tax: true, lines: vec![line], ..ArcaInvoice::default() }
}

/// Adds the fields that route `invoice` to `service`.
pub fn convert_to_service(service: ArcaService, mut invoice: ArcaInvoice) -> ArcaInvoice {
    match service {
        ArcaService::Wsfe => {}
        ArcaService::Wsmtxca => {
            invoice.itemized = true;
            invoice.lines.iter_mut().for_each(|line| line.gtin = Some("7790001001054".to_owned()));
        }
        ArcaService::Wsfex => {
            invoice.lines.iter_mut().for_each(|line| line.vat = None);
            invoice.export = Some(ArcaExport {
                country: 203,
                customer_name: "Importação Exemplo".to_owned(),
                customer_address: "Rua Exemplo 1".to_owned(),
                customer_tax_id: Some("00.000.000/0001-91".to_owned()),
                payment_terms: Some("30 días".to_owned()),
                incoterms: Some("FOB".to_owned()),
                ..ArcaExport::default()
            });
        }
    }
    invoice
}

/// Adds a contingency point of sale for `service` to `issuer`.
pub fn with_contingency(service: ArcaService, issuer: ArcaIssuer) -> ArcaIssuer {
    let select_point_of_sale = |candidate| (service == candidate).then_some(CONTINGENCY_POINT_OF_SALE);
    ArcaIssuer {
        contingency_point_of_sale: select_point_of_sale(ArcaService::Wsfe),
        itemized_contingency_point_of_sale: select_point_of_sale(ArcaService::Wsmtxca),
        ..issuer
    }
}

/// For each number N, a sale with key `sale-N` and total 100 + N.
pub fn build_sales(numbers: impl IntoIterator<Item = i64>) -> Vec<ArcaSale> {
    numbers
        .into_iter()
        .map(|number| ArcaSale { key: format!("sale-{number}"), invoice: build_invoice(100 + number) })
        .collect()
}

pub fn list_codes(findings: &[Finding]) -> Vec<&str> {
    findings.iter().map(|finding| finding.code.as_str()).collect()
}

pub fn list_all_documents(journal: &talonario::Journal) -> Vec<Document> {
    let mut documents: Vec<Document> = Vec::new();
    loop {
        let page = journal.list(documents.last().map(|last| last.key.clone()), 1_000).unwrap();
        if page.is_empty() {
            return documents;
        }
        documents.extend(page);
    }
}

/// Asserts that the authorized `documents` and the sandbox's `vouchers` correspond one to one.
pub fn assert_vouchers_match(documents: &[Document], vouchers: &[talonario_sandbox::Voucher]) {
    let authorized = documents.iter().filter_map(|document| {
        let identifier = (document.series.clone(), document.voucher_type, document.number?);
        Some((
            identifier,
            document.date?.to_string(),
            document.total.to_string(),
            document.authorization_code.clone()?,
        ))
    });
    let remote = vouchers.iter().map(|voucher| {
        let identifier = (voucher.point_of_sale.to_string(), voucher.voucher_type, voucher.number);
        (identifier, voucher.date.clone(), voucher.total.clone(), voucher.authorization_code.clone())
    });
    let (mut authorized, mut remote): (Vec<_>, Vec<_>) = (authorized.collect(), remote.collect());
    authorized.sort();
    remote.sort();
    let first_mismatch =
        (0..authorized.len().max(remote.len())).find(|&index| authorized.get(index) != remote.get(index));
    if let Some(index) = first_mismatch {
        panic!("the journal has {:?} where the authority has {:?}", authorized.get(index), remote.get(index));
    }
}

/// Polls `condition`, and panics with `description` after 60 s.
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {description}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub struct ArcaFixture {
    pub arca: Arca,
    pub client: Talonario,
    pub sandbox: Sandbox,
    pub directory: TempDir,
    database_url: String,
}

impl ArcaFixture {
    pub fn new(timing: Timing) -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self::open(format!("sqlite:{}", directory.path().join("journal.db").display()), directory, timing)
    }

    /// Opens the journal at `database_url`.
    pub fn with_database(database_url: &str, timing: Timing) -> Self {
        Self::open(database_url.to_owned(), tempfile::tempdir().unwrap(), timing)
    }

    fn open(database_url: String, directory: TempDir, timing: Timing) -> Self {
        let sandbox =
            Sandbox::start(SandboxOptions { login_hold_off_ms: 0, ..SandboxOptions::default() }).unwrap();
        let client = Talonario::open(&database_url, &build_keyring(), build_options(timing)).unwrap();
        Self {
            arca: client.arca(build_issuer(&sandbox.url(), CERTIFICATE.clone())).unwrap(),
            client,
            sandbox,
            directory,
            database_url,
        }
    }

    pub fn get_journal_path(&self) -> PathBuf {
        self.directory.path().join("journal.db")
    }

    pub fn get_database_url(&self) -> String {
        self.database_url.clone()
    }

    pub fn execute_sql(&self, statements: &str) {
        connect(&self.database_url).run(statements).unwrap();
    }

    pub fn build_issuer(&self) -> ArcaIssuer {
        build_issuer(&self.sandbox.url(), CERTIFICATE.clone())
    }

    /// Opens a client that shares only the database with this one, as another process would.
    pub fn open_replica(&self, timing: Timing) -> (Talonario, Arca) {
        let client =
            Talonario::open(&self.get_database_url(), &build_keyring(), build_options(timing)).unwrap();
        let arca = client.arca(self.build_issuer()).unwrap();
        (client, arca)
    }

    pub fn inject_fault(&self, operation: &str, kind: FaultKind, times: i32) {
        self.sandbox.script(Fault { times, ..Fault::once(operation, kind) }).unwrap();
    }

    /// Issues `build_invoice(amount)` with the default wait.
    pub fn issue_invoice(&self, key: &str, amount: i64) -> Document {
        self.arca.issue(key, build_invoice(amount), None).unwrap()
    }

    pub fn get_document(&self, key: &str) -> Document {
        self.arca.journal().get(key).unwrap().unwrap()
    }

    pub fn list_documents(&self) -> Vec<Document> {
        list_all_documents(&self.arca.journal())
    }

    pub fn assert_vouchers_match(&self) {
        assert_vouchers_match(&self.list_documents(), &self.sandbox.vouchers());
    }
}
