//! No default, mistyped path or repeated key invoices a sale twice.

use talonario::{ArcaIssuer, Certificate, Environment, Keyring, Talonario, VatStatus, Wait};

use super::*;

impl CliFixture {
    fn get_journal_path(&self) -> std::path::PathBuf {
        self.directory.path().join("journal.db")
    }

    /// Records `build_sale(key)` as a program that gives no tenant does.
    fn record_from_library(&self, key: &str) -> talonario::Document {
        let keyring = Keyring::parse(&self.read_file("keyring")).unwrap();
        let client =
            Talonario::open(&format!("sqlite:{}", self.get_journal_path().display()), &keyring, None)
                .unwrap();
        let (certificate, private_key) = (self.read_file("sandbox.crt"), self.read_file("sandbox.key"));
        let certificate =
            Certificate::from_bytes(certificate.into(), Some(private_key.into()), None).unwrap();
        let issuer = ArcaIssuer::new(
            "20111111112",
            "A",
            "B",
            VatStatus::Registered,
            certificate.into(),
            Environment::Sandbox,
        );
        let arca = client.arca(ArcaIssuer { base_url: Some(self.sandbox.url()), ..issuer }).unwrap();
        let mut invoice = build_sale(key);
        invoice.as_object_mut().unwrap().remove("key");
        arca.issue(key, talonario::from_json_value(invoice).unwrap(), Wait::up_to_ms(0)).unwrap()
    }

    /// Replaces the ARCA sample with SUNAT's.
    fn new_sunat() -> Self {
        let fixture = Self { directory: tempfile::tempdir().unwrap(), ..Self::new() };
        assert_eq!(fixture.run("init --authority sunat").exit_code, 0);
        fixture.edit_config("http://127.0.0.1:8080", &fixture.sandbox.url());
        fixture.edit_config("[issuers.shop]", "[timing]\nbackoff_base_ms = 5\n[issuers.shop]");
        fixture
    }
}

#[test]
fn program_and_renamed_table_use_tenant_of_first_command() {
    let fixture = CliFixture::new();
    fixture.issue(build_sale("a").to_string(), "");
    assert!(fixture.record_from_library("a").replayed);
    fixture.edit_config("[issuers.shop]", "[issuers.caja]");
    assert_eq!(
        fixture.issue(build_sale("a").to_string(), "--mark-replays").collect_field("replayed"),
        json!([true])
    );
    fixture.assert_output("status", 0, "ok  shop");
    fixture.assert_output("doctor", 0, "passed   database");
    assert_eq!(fixture.sandbox.vouchers().len(), 1);
}

#[test]
fn commands_use_tenant_of_first_program() {
    let fixture = CliFixture::new();
    assert!(!fixture.record_from_library("a").replayed);
    assert_eq!(fixture.run("work --until-idle").exit_code, 0);
    fixture.assert_output("list", 0, "a  authorized");
    assert_eq!(fixture.issue(build_sale("a").to_string(), "").collect_field("number"), json!([1]));
    assert_eq!(fixture.sandbox.vouchers().len(), 1);
}

#[test]
fn commands_with_missing_or_empty_database_create_no_journal() {
    let fixture = CliFixture::new();
    fixture.edit_config("journal.db", "jornal.db");
    let path = fixture.directory.path().join("jornal.db");
    for expected_size in [None, Some(0)] {
        for command in [
            "issue sale.json",
            "preview sale.json",
            "work --until-idle",
            "ask servers",
            "open-series F001 factura 1",
            "list",
            "show a",
            "status",
            "export",
            "ticket list",
            "audit 1 6",
            "render a --format pdf --out -",
        ] {
            fixture.assert_output(command, 2, "there is no journal at jornal.db");
        }
        fixture.assert_output("doctor", 1, "no_journal");
        assert_eq!(path.metadata().ok().map(|metadata| metadata.len()), expected_size);
        fixture.write_file("jornal.db", "");
    }
    assert_eq!(fixture.sandbox.vouchers().len(), 0);
    fixture.assert_output("db migrate", 0, "current");
    fixture.assert_output("issue sale.json", 0, "CAE");
}

#[cfg(unix)]
#[test]
fn new_journal_and_side_files_have_mode_600() {
    use std::os::unix::fs::PermissionsExt;
    let fixture = CliFixture::new();
    let url = format!("sqlite:{}", fixture.get_journal_path().display());
    let _client = Talonario::open(&url, &Keyring::generate(), None).unwrap();
    for name in ["journal.db", "journal.db-wal", "journal.db-shm"] {
        let mode = fixture.directory.path().join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
    }
}

#[test]
fn repeated_issue_and_credit_report_replay() {
    let fixture = CliFixture::new();
    for command in ["issue sale.json", "credit refund sale-1042"] {
        let (first, second) = (fixture.run(command), fixture.assert_output(command, 0, "replayed: "));
        assert_eq!((first.stdout, first.stderr.as_str()), (second.stdout, ""));
        assert_eq!(
            fixture.run(&format!("{command} --json --mark-replays")).collect_field("replayed"),
            json!([true])
        );
    }
}

#[test]
fn open_series_with_nothing_issued_corrects_next_number() {
    let fixture = CliFixture::new_sunat();
    fixture.assert_output("open-series B001 boleta 15010", 0, "number 15010.");
    fixture.assert_output("open-series B001 boleta 1501", 0, "number 1501.");
    fixture.assert_output("issue sale.json", 0, "B001-00001501");
    fixture.assert_output("open-series B001 boleta 1400", 0, "Nothing changed");
}

#[test]
fn cloned_till_with_equal_boleta_needs_review_and_pauses_series() {
    let fixture = CliFixture::new_sunat();
    fixture.edit_config("sol_user", "client_id = \"id\"\nclient_secret = \"secret\"\nsol_user");
    let issue_boleta = |key: &str| {
        let line = json!({"description": key, "quantity": 1, "unit_price": 10});
        fixture.issue(
            json!({"key": key, "series": "B001", "prices_include_tax": true, "lines": [line]}).to_string(),
            "",
        )
    };
    issue_boleta("a");
    fixture.run("flush");
    fixture.edit_config("journal.db", "clone.db");
    fixture.run("db migrate");
    issue_boleta("b");
    fixture.run("flush");
    fixture.assert_output("show b", 0, "b  manual_review");
    assert!(issue_boleta("c").stderr.contains("series_paused"));
}

#[test]
fn corrupt_revision_is_set_aside_and_altered_row_is_not_printed() {
    let fixture = CliFixture::new();
    let execute_sql = |sql| {
        let url = format!("sqlite:{}", fixture.get_journal_path().display());
        talonario::testing::create_driver(&url).unwrap().connect().unwrap().run(sql).unwrap();
    };
    fixture.run("issue sale.json --wait 0");
    execute_sql("UPDATE talonario_revisions SET total = '7700.01'");
    assert_eq!(fixture.issue(build_sale("a").to_string(), "").collect_field("number"), json!([1]));
    fixture.assert_output("status", 2, "1 manual_review");
    fixture.assert_output("resolve sale-1042 --withdraw --who Ana --why corrupt", 0, "rejected");
    fixture.assert_output("issue sale.json --revise", 0, "00001-00000002");

    execute_sql("UPDATE talonario_documents SET authorization_code = '1' WHERE document_key = 'a'");
    for command in ["render a --format pdf --out a.pdf", "credit note a"] {
        fixture.assert_output(command, 2, "is corrupt");
    }
    fixture.assert_output("status", 2, "1 manual_review");
    fixture.assert_output("resolve a --adopt 1 --who Ana --why corrupt", 0, "a  authorized");
    fixture.assert_output("status", 0, "2 authorized");
}
