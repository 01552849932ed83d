//! End-to-end tests of the binary against a sandbox.

#![allow(clippy::unwrap_used, reason = "test code")]

mod import;
mod input_formats;
mod journal_safety;
mod operator;
mod outages;
#[cfg(target_os = "linux")]
mod resource_limits;
mod restore;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use talonario_sandbox::{Fault, FaultKind, Sandbox, SandboxOptions};
use tempfile::TempDir;

const AUTHORIZE_OPERATION: &str = "FECAESolicitar";

struct CliFixture {
    directory: TempDir,
    sandbox: Sandbox,
}

struct CommandOutput {
    exit_code: i32,
    stdout: String,
    stderr: String,
}

impl CommandOutput {
    fn parse_json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn collect_field(&self, field: &str) -> Value {
        self.parse_json_lines().into_iter().map(|line| line[field].clone()).collect()
    }
}

impl CliFixture {
    /// Runs `init`, then configures a private sandbox and short backoff delays.
    fn new() -> Self {
        let fixture = Self {
            directory: tempfile::tempdir().unwrap(),
            sandbox: Sandbox::start(SandboxOptions::default()).unwrap(),
        };
        assert_eq!(fixture.run("init").exit_code, 0);
        fixture.edit_config("http://127.0.0.1:8080", &fixture.sandbox.url());
        fixture.edit_config(
            "[issuers.shop]",
            "[timing]\nbackoff_base_ms = 5\nbreaker_cooldown_ms = 20\n[issuers.shop]",
        );
        fixture
    }

    fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.directory.path().join(name)).unwrap()
    }

    fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.directory.path().join(name), content).unwrap();
    }

    fn edit_config(&self, text: &str, replacement: &str) {
        assert!(self.read_file("talonario.toml").contains(text));
        self.write_file("talonario.toml", self.read_file("talonario.toml").replace(text, replacement));
    }

    fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_talonario"));
        command.args(arguments.split(' ')).current_dir(&self.directory).env_remove("TALONARIO_KEYRING");
        command
    }

    fn run(&self, arguments: &str) -> CommandOutput {
        run_command(&mut self.build_command(arguments))
    }

    fn issue(&self, content: impl AsRef<[u8]>, options: &str) -> CommandOutput {
        self.write_file("input", content);
        self.run(format!("issue input --json {options}").trim())
    }
}

fn run_command(command: &mut Command) -> CommandOutput {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    CommandOutput { exit_code: output.status.code().unwrap(), stdout, stderr }
}

fn build_sale(key: &str) -> Value {
    json!({"key": key, "point_of_sale": 1, "prices_include_tax": true,
           "lines": [{"description": "Café", "quantity": "2", "unit_price": "2500.00", "vat": "21"}]})
}

#[test]
fn demo_with_lost_reply_issues_no_duplicate() {
    let demo = run_command(Command::new(env!("CARGO_BIN_EXE_talonario")).arg("demo"));
    assert_eq!((demo.exit_code, demo.stderr.as_str()), (0, ""));
    let pdf_path = demo.stdout.lines().find_map(|line| line.split_once("copy: ")).unwrap().1;
    assert!(std::fs::read(pdf_path).unwrap().starts_with(b"%PDF-"));
    std::fs::remove_file(pdf_path).unwrap();
    for expected in [
        "sale-1  authorized  Factura B 00001-00000001",
        "CAE 99",
        "unanswered",
        "2 vouchers at ARCA: no duplicate",
        "sale-4  authorized  Boleta B001-00000001",
        "2 on file at SUNAT: no duplicate",
    ] {
        assert!(demo.stdout.contains(expected), "{}", demo.stdout);
    }
}

#[test]
fn init_sample_supports_issue_list_show_and_credit() {
    let fixture = CliFixture::new();
    let keyring = fixture.read_file("keyring");
    assert!(
        fixture.run("init").stderr.contains("talonario.toml exists")
            && fixture.read_file("keyring") == keyring
    );
    assert_eq!(fixture.run("preview sale.json").parse_json_lines()[0]["totals"]["total"], "7700.00");
    assert_eq!(fixture.run("list").stdout, "");

    let issued = fixture.run("issue sale.json --json");
    let document = &issued.parse_json_lines()[0];
    assert_eq!(
        (issued.exit_code, &document["state"], &document["number"]),
        (0, &json!("authorized"), &json!(1))
    );
    assert_eq!(document["authorization_code"], fixture.sandbox.vouchers()[0].authorization_code);
    assert!(document["total"] == "7700.00" && document["qr"].is_string() && document["findings"].is_array());

    // Relative paths in the settings resolve against the settings file's directory.
    let config = fixture.directory.path().join("talonario.toml");
    let listed = run_command(
        fixture.build_command("list --json --config").arg(config).current_dir(std::env::temp_dir()),
    );
    assert_eq!(listed.stdout, issued.stdout);
    assert!(fixture.run("show sale-1042").stdout.contains("answered    authorized, number 1"));
    assert_eq!(fixture.run("show sale-1042 --json").parse_json_lines()[0]["history"][1]["event"], "sent");
    assert_eq!(fixture.run("show nobody").exit_code, 2);
    assert!(
        fixture
            .run("credit refund sale-1042")
            .stdout
            .starts_with("refund  authorized  Nota de crédito B 00001-00000001")
    );
}

#[test]
fn issue_with_any_file_encoding_or_layout_replays_same_sale() {
    let fixture = CliFixture::new();
    let (line, pretty) = (build_sale("a").to_string(), format!("{:#}", build_sale("a")));
    let expected_output = fixture.issue(&line, "").stdout;
    let variants = [
        format!("\u{feff}\r\n{line}\r\n\r\n"),
        pretty.replace('\n', "\r\n"),
        format!("[\n{pretty}\n]"),
        line.replace("unit_price", "UNIT_PRICE").replace("\"2500.00\"", "2500").replace("\"21\"", "21"),
    ];
    let utf16 = format!("\u{feff}{line}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(fixture.issue(content, "").stdout, expected_output);
    }
    assert_eq!(fixture.sandbox.vouchers().len(), 1);
}

#[test]
fn issue_with_invalid_lines_reports_them_and_issues_others() {
    let fixture = CliFixture::new();
    let build_line = |key: &str| build_sale(key).to_string();
    let lines = [
        build_line("a"),
        build_line("b").replace("2500.00", "2.500,00"),
        "{\"key\": ".to_owned(),
        build_line("d").replace("\"key\"", "\"colour\":1,\"key\""),
        build_line("a").replace("2500.00", "2600"),
        build_line("f").replace("\"vat\"", "\"vat\":\"0\",\"vat\""),
        format!("{}{}", " ".repeat(9 << 20), build_line("g")),
        build_line("h"),
    ];
    for _ in 0..2 {
        let issued = fixture.issue(lines.join("\n"), "");
        assert_eq!(
            (issued.exit_code, issued.collect_field("number")),
            (2, json!([1, null, null, null, null, null, null, 2]))
        );
        let causes = [
            "2: lines[0].unit_price",
            "3: not valid JSON",
            "4: colour",
            "5: lines[0].unit_price: the key",
            "given twice",
            "8 MiB",
        ];
        assert!(causes.iter().all(|cause| issued.stderr.contains(cause)), "{}", issued.stderr);
    }
    assert_eq!(fixture.run("list --json").collect_field("key"), json!(["a", "h"]));
    let truncated_first = fixture.issue(format!("{{\"key\": \"cut\",\n\n{}", build_line("i")), "");
    assert!(
        truncated_first.collect_field("number") == json!([null, 3])
            && truncated_first.stderr.contains("line 1: not valid")
    );
    assert!(fixture.issue("\n", "").stderr.contains("contains no sale"));
}

#[test]
fn issue_with_long_file_keeps_order_and_batches_requests() {
    let fixture = CliFixture::new();
    let issued = fixture
        .issue((1..=2_000).map(|key| format!("{}\n", build_sale(&key.to_string()))).collect::<String>(), "");
    assert_eq!((issued.exit_code, issued.collect_field("number")), (0, (1..=2_000).collect()));
    assert!(
        issued.stderr.contains("2000 sales: 2000 deliverable")
            && fixture.sandbox.calls(AUTHORIZE_OPERATION) < 200
    );
    assert_eq!(fixture.run("list --json").stdout, issued.stdout);
}

#[test]
fn issue_from_pipe_prints_each_result_before_next_input() {
    let fixture = CliFixture::new();
    let mut child = fixture
        .build_command("issue - --json")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, mut results) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for key in ["a", "b"] {
        writeln!(input, "{}", build_sale(key)).unwrap();
        assert!(
            results.next().unwrap().unwrap().starts_with(&format!(r#"{{"key":"{key}","state":"authorized""#))
        );
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn work_after_outage_authorizes_pending_sales_except_withdrawn() {
    let fixture = CliFixture::new();
    assert_eq!(fixture.issue(build_sale("first").to_string(), "").exit_code, 0);
    fixture.sandbox.set_down(true);
    let issued = fixture.issue(format!("{}\n{}", build_sale("a"), build_sale("b")), "");
    assert_eq!((issued.exit_code, issued.collect_field("deliverable")), (1, json!([false, false])));
    assert_eq!(fixture.run("work --until-idle --timeout 0.2").exit_code, 1);
    assert_eq!(
        fixture.issue(build_sale("c").to_string(), "--wait 0").collect_field("state"),
        json!(["prepared"])
    );
    assert!(
        fixture
            .run("resolve c --withdraw --who operator --why left")
            .stdout
            .contains("withdrawn by operator: left")
    );

    fixture.sandbox.set_down(false);
    assert_eq!(fixture.run("work --until-idle --timeout 60").stdout, "0 pending\n");
    assert_eq!(fixture.run("list --json").collect_field("number"), json!([1, 2, 3, null]));
}

#[test]
fn issue_with_revise_flag_replaces_rejected_sale() {
    let fixture = CliFixture::new();
    fixture
        .sandbox
        .script(Fault::once(AUTHORIZE_OPERATION, FaultKind::Refuse { index: 0, code: 10015 }))
        .unwrap();
    let rejected = fixture.issue(build_sale("a").to_string(), "");
    assert_eq!(
        (rejected.exit_code, &rejected.parse_json_lines()[0]["findings"][0]["code"]),
        (1, &json!("10015"))
    );
    assert_eq!(
        fixture.issue(build_sale("a").to_string().replace("2500", "25"), "--revise").collect_field("total"),
        json!(["50.00"])
    );
}

#[test]
fn issue_with_wrong_keyring_records_nothing() {
    let fixture = CliFixture::new();
    fixture.write_file("input", build_sale("b").to_string());
    fixture.run("issue sale.json");
    let refused = run_command(
        fixture
            .build_command("issue input")
            .env("TALONARIO_KEYRING", talonario::Keyring::generate().export_secret()),
    );
    assert!(refused.exit_code == 2 && refused.stderr.contains("keyring_key_missing"), "{}", refused.stderr);
    assert_eq!(fixture.run("list --json").parse_json_lines().len(), 1);
}

#[test]
fn issue_with_invalid_config_names_cause_without_secrets() {
    let cases = [
        ("environment = \"sandbox\"", "", "missing field `environment`"),
        ("vat_status", "iva", "unknown field `iva`"),
        ("20-11111111-2", "20-11111111-3", "issuers.shop: tax_id"),
        ("\"sandbox.key\"", "\"env:NO_SUCH_VARIABLE\"", "NO_SUCH_VARIABLE is not set"),
        ("\"sandbox.key\"", "\"sandbox.key\"\ncertificate_password = hunter2", "talonario.toml, line "),
        ("sandbox.crt", r"C:\Users\caja\s.crt", "single quotes"),
        ("sandbox.crt", r"C:\facturas\tienda.crt", "certificate: write a Windows path"),
        ("backoff_base_ms = 5", "backoff_base_ms = 0", "timing.backoff_base_ms"),
    ];
    let fixture = CliFixture::new();
    let valid_config = fixture.read_file("talonario.toml");
    for (text, replacement, cause) in cases {
        fixture.edit_config(text, replacement);
        let CommandOutput { exit_code, stderr, .. } = fixture.run("issue sale.json");
        assert!(exit_code == 2 && stderr.contains(cause) && !stderr.contains("hunter2"), "{stderr}");
        fixture.write_file("talonario.toml", &valid_config);
    }
    fixture.write_file(
        "talonario.toml",
        valid_config.chars().map(|character| character as u8).collect::<Vec<_>>(),
    );
    assert!(fixture.run("list").stderr.contains("not in UTF-8: save it"));
    let issuer_table = valid_config.split_once("[issuers.shop]").unwrap().1;
    fixture.write_file(
        "talonario.toml",
        format!("\u{feff}{valid_config}[issuers.branch]{issuer_table}").replace('\n', "\r\n"),
    );
    assert!(fixture.run("list").stderr.contains("--issuer"));
    assert_eq!(fixture.run("issue sale.json --issuer branch").exit_code, 0);
}

#[test]
fn issue_with_sunat_issuer_signs_immediately_and_defers_submission() {
    let fixture = CliFixture::new();
    fixture
        .edit_config("\"arca\"", "\"sunat\"\nsol_user = \"MODDATOS\"\nsol_password = \"env:CARGO_PKG_NAME\"");
    assert!(fixture.run("flush").stderr.contains("vat_status: requires authority \"arca\""));
    fixture.edit_config("vat_status", "# vat_status");
    assert_eq!(fixture.run("open-series F001 factura 77").exit_code, 0);
    let factura = json!({"key": "sale-77", "series": "F001", "prices_include_tax": false,
        "buyer": {"id_type": "ruc", "id": "20100066603", "name": "Comprador S.A.C."},
        "lines": [{"description": "Cable", "quantity": "1.5", "unit_price": "50", "discount": "5.00"}]});
    let boleta = json!({"key": "b", "series": "B001", "prices_include_tax": true, "lines": factura["lines"]});
    let issued = fixture.issue(format!("{factura}\n{boleta}"), "");
    assert_eq!(
        (issued.exit_code, issued.collect_field("number"), issued.collect_field("total")),
        (0, json!([77, 1]), json!(["82.60", "70.00"]))
    );
    assert_eq!(fixture.sandbox.calls("sendBill"), 0);

    assert_eq!(fixture.run("work --until-idle").exit_code, 0);
    assert_eq!(fixture.run("list --json").parse_json_lines()[0]["state"], "authorized");
    assert_eq!(fixture.run("render sale-77 --format cdr --out cdr.zip").exit_code, 0);
    assert_eq!(fixture.run("render sale-77 --format xml --out sale.xml").exit_code, 0);
    assert!(fixture.read_file("sale.xml").contains("<cbc:ID>F001-77<"));
    assert_eq!(fixture.run("credit note sale-77").exit_code, 0);
    assert_eq!(fixture.run("void b --who cashier --why mistake").exit_code, 0);
    assert_eq!(fixture.run("flush").stdout, "0 pending\n");
    assert_eq!(
        fixture.run("list --json").collect_field("state"),
        json!(["authorized", "rejected", "authorized"])
    );
}

#[test]
fn render_with_logo_and_footer_flags_overrides_config() {
    let fixture = CliFixture::new();
    assert_eq!(fixture.issue(build_sale("a").to_string(), "").exit_code, 0);
    assert_eq!(fixture.run("render a --format qr-png --out logo.png").exit_code, 0);
    fixture.edit_config("vat_status", "logo = \"logo.png\"\nfooter = \"Gracias\"\nvat_status");
    assert_eq!(fixture.run("doctor").exit_code, 0);
    let render =
        |options: &str| fixture.build_command(&format!("render a --out - {options}")).output().unwrap();
    let output_contains = |options, part| String::from_utf8_lossy(&render(options).stdout).contains(part);
    assert!(output_contains("--format pdf", "/Image") && output_contains("--format escpos-58", "Gracias"));
    assert!(
        output_contains("--format pdf --logo=", "%%EOF")
            && !output_contains("--format pdf --logo=", "/Image")
    );
    assert!(output_contains("--format escpos-58 --footer Vuelva", "Vuelva"));

    let refused = fixture.run("render a --format pdf --out a.pdf --logo keyring");
    assert!(refused.exit_code == 2 && refused.stderr.contains("PNG"), "{}", refused.stderr);
    assert!(!fixture.directory.path().join("a.pdf").exists());
}

#[test]
fn doctor_with_truncated_logo_fails() {
    let fixture = CliFixture::new();
    assert_eq!(fixture.issue(build_sale("a").to_string(), "").exit_code, 0);
    let png = fixture.build_command("render a --format qr-png --out -").output().unwrap().stdout;
    fixture.edit_config("vat_status", "logo = \"logo\"\nvat_status");
    for truncated_logo in [&png[..png.len() / 2], b"\xff\xd8\xff\xe0\0\x10JFIF\0"] {
        fixture.write_file("logo", truncated_logo);
        let doctor = fixture.run("doctor");
        assert!(doctor.exit_code == 1 && doctor.stdout.contains("[logo]"), "{}", doctor.stdout);
    }
}
