//! Tests of the setup and operations commands.

use talonario::Keyring;

use super::*;

const TAX_ID: &str = "20111111112";

impl CliFixture {
    #[track_caller]
    pub(super) fn assert_output(
        &self,
        arguments: &str,
        exit_code: i32,
        expected_text: &str,
    ) -> CommandOutput {
        let output = self.run(arguments);
        let combined_output = format!("{}{}", output.stdout, output.stderr);
        assert!(
            output.exit_code == exit_code && combined_output.contains(expected_text),
            "{arguments}: {}\n{combined_output}",
            output.exit_code
        );
        output
    }
}

#[test]
fn cert_new_creates_private_files_and_never_overwrites() {
    let fixture = CliFixture::new();
    let new = "cert new --tax-id 20-11111111-2 --name Almacén --alias caja";
    fixture.assert_output(new, 0, "WSASS");
    let key = fixture.read_file("caja.key");
    fixture.assert_output(new, 2, "caja.csr exists");
    fixture.assert_output("cert new --tax-id 20111111112 --name A --out sandbox", 2, "sandbox.key exists");
    assert!(fixture.read_file("caja.key") == key && !fixture.directory.path().join("sandbox.csr").exists());
    #[cfg(unix)]
    for name in ["caja.key", "keyring", "sandbox.key", "talonario.toml"] {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(fixture.directory.path().join(name).metadata().unwrap().mode() & 0o777, 0o600, "{name}");
    }
    fixture.assert_output("cert show caja.csr", 0, "C=AR, O=Almacén, CN=caja, serialNumber=CUIT 20111111112");
    let get_fingerprint =
        |file| fixture.run(&format!("cert show {file} --json")).collect_field("key_fingerprint");
    assert!(
        get_fingerprint("caja.key") == get_fingerprint("caja.csr")
            && get_fingerprint("caja.key") != get_fingerprint("sandbox.crt")
    );
    fixture.assert_output("cert show sale.json", 2, "certificate_unreadable");
}

#[test]
fn doctor_with_invalid_files_fails_before_any_request() {
    let fixture = CliFixture::new();
    fixture.run("cert new --tax-id 20111111112 --name A --alias new");
    let valid_config = fixture.read_file("talonario.toml");
    let cases = [
        ("vat_status", "iva", "settings", "settings"),
        ("\"keyring\"", "\"llavero\"", "settings", "file"),
        ("vat_status", "logo = \"nologo.png\"\nvat_status", "settings", "file"),
        ("vat_status", "logo = \"sale.json\"\nvat_status", "settings", "logo"),
        ("sandbox.crt", "new.csr", "certificate", "certificate_is_request"),
        ("sandbox.key", "new.key", "certificate", "key_mismatch"),
        ("private_key =", "# private_key =", "certificate", "key_missing"),
        ("\"sandbox\"", "\"production\"", "environment", "certificate_environment"),
    ];
    for (text, replacement, topic, code) in cases {
        fixture.edit_config(text, replacement);
        let checks = fixture
            .assert_output("doctor --json", 1, "\"ready\":false")
            .parse_json_lines()
            .remove(0)["checks"]
            .take();
        let failed = checks.as_array().unwrap().iter().find(|check| check["result"] == "failed").unwrap();
        assert_eq!((&failed["topic"], &failed["findings"][0]["code"]), (&json!(topic), &json!(code)));
        fixture.write_file("talonario.toml", &valid_config);
    }
    assert_eq!(fixture.sandbox.calls("loginCms"), 0);
    fixture.assert_output("doctor", 0, "passed   points_of_sale");
    fixture.sandbox.add_point_of_sale(TAX_ID, 2, "wsfe", false).unwrap();
    fixture.assert_output(
        "doctor --point-of-sale 1,2 --spanish",
        1,
        "-> En «Administración de puntos de venta",
    );
}

#[test]
fn status_exit_code_matches_health_level() {
    let fixture = CliFixture::new();
    fixture.run("issue sale.json");
    fixture.assert_output("status", 0, "1 authorized");
    fixture.sandbox.set_down(true);
    fixture.issue(build_sale("a").to_string(), "");
    fixture.assert_output("status --spanish", 1, "aviso: el organismo");
    fixture.assert_output("status --spanish", 1, "comprobantes       1 pendiente, 1 autorizado");
    assert_eq!(fixture.assert_output("status --json", 1, "warning").collect_field("pending"), json!([1]));

    let valid_config = fixture.read_file("talonario.toml");
    let broken = valid_config.split_once("[issuers.shop]").unwrap().1.replace("sandbox.crt", "gone.crt");
    fixture.write_file("talonario.toml", format!("{valid_config}[issuers.branch]{broken}"));
    let status_output = fixture.assert_output("status --prometheus", 2, "issuers.branch: certificate");
    assert!(
        status_output
            .stdout
            .contains(r#"talonario_health{tenant="shop",issuer="20111111112",environment="sandbox"} 1"#)
    );
}

#[test]
fn ticket_rotate_avoids_login_and_reset_recovers_lost_keyring() {
    let fixture = CliFixture::new();
    fixture.run("issue sale.json");
    let (old, new) = (fixture.read_file("keyring"), fixture.run("ticket new-key").stdout);
    fixture.write_file("keyring", format!("{new}{old}"));
    fixture.assert_output("ticket rotate", 0, "first key: 1");
    fixture.write_file("keyring", &new);
    assert_eq!((fixture.issue(build_sale("a").to_string(), "").exit_code, fixture.sandbox.logins()), (0, 1));

    fixture.write_file("keyring", Keyring::generate().export_secret());
    assert!(!fixture.assert_output("status", 2, "reset the ticket").stderr.contains("[issuers.NAME]"));
    fixture.assert_output("ticket reset --who operator --why lost", 0, "Reset the ticket of wsfe.");
    fixture.sandbox.expire_tickets();
    assert_eq!(fixture.issue(build_sale("b").to_string(), "").exit_code, 0);
    fixture.assert_output("ticket list", 0, "reset by operator: lost");

    fixture.write_file(
        "ta.xml",
        "<loginTicketResponse><header><expirationTime>2099-01-01T00:00:00-03:00</expirationTime></header>\
         <credentials><token>secret-token</token><sign>secret-sign</sign></credentials></loginTicketResponse>",
    );
    fixture.assert_output("ticket import ta.xml --service wscdc --who operator --why moved", 0, "wscdc");
    fixture.assert_output("ticket import sale.json --who operator --why moved", 2, "ticket_unreadable");
    let listed = fixture.run("ticket list --json");
    assert!(
        listed.collect_field("state") == json!(["stored", "stored"]) && !listed.stdout.contains("secret")
    );
}

#[test]
fn list_export_and_audit_apply_their_filters() {
    let fixture = CliFixture::new();
    let mut sale_with_buyer = build_sale("b");
    sale_with_buyer["buyer"] = json!({"id_type": "cuit", "id": "30000000007", "vat_status": "exempt"});
    let issued = fixture.issue(format!("{}\n{sale_with_buyer}\n{}", build_sale("a"), build_sale("c")), "");
    let date = issued.parse_json_lines()[0]["date"].as_str().unwrap().to_owned();
    let list_keys = |options: &str| fixture.run(&format!("list --json {options}")).collect_field("key");
    assert_eq!(list_keys("--buyer 30-00000000-7 --state authorized"), json!(["b"]));
    assert_eq!(list_keys(&format!("--from {date} --series 1 --type 6 --number 3")), json!(["c"]));
    let first = fixture.assert_output("list --limit 2", 0, "--cursor");
    assert_eq!(list_keys(first.stderr.trim().split_once(": ").unwrap().1), json!(["c"]));

    fixture.assert_output(&format!("export --month {} --out ventas.csv", &date[..7]), 0, "exported: 3");
    assert_eq!(
        fixture.read_file("ventas.csv"),
        fixture.assert_output("export", 0, ";CUIT 30000000007;").stdout
    );
    fixture.assert_output("export --out journal.db", 2, "journal.db exists");
    fixture.assert_output("export --until 2020-01-01", 0, "exported: 0");

    fixture.assert_output("audit 1 6", 0, "Differences: 0.");
    fixture.sandbox.add_voucher(TAX_ID, 1, 6, "9.00", None).unwrap();
    fixture.assert_output("audit 1 6 --from 3", 1, "00000004  -  error: ARCA has a voucher");
}

#[test]
fn ask_supports_every_query_and_raw_call() {
    let fixture = CliFixture::new();
    fixture.run("issue sale.json");
    fixture.sandbox.add_point_of_sale(TAX_ID, 1, "wsfe", false).unwrap();
    fixture.sandbox.add_point_of_sale(TAX_ID, 4, "wsfex", false).unwrap();
    fixture.sandbox.add_taxpayer("30000000007", "Cliente S.A.", "registered", None).unwrap();
    assert_eq!(fixture.run("ask last-number 1 6").stdout, "1\n");
    assert_eq!(
        fixture.run("ask last-number 4 19 --service wsfex --json").collect_field("last_number"),
        json!([0])
    );
    assert_eq!(fixture.run("ask last-number 4 19").stdout, "0\n");
    fixture.assert_output("audit 4 19", 0, "Differences: 0.");
    fixture.assert_output("ask voucher 1 6 1", 0, "7700");
    fixture.assert_output("ask voucher 1 6 2 --json", 1, "null");
    fixture.assert_output("ask points-of-sale --service wsfex", 0, "00004");
    fixture.assert_output("ask rate usd", 0, "1100  quoted on");
    fixture.assert_output("ask table units --service wsmtxca --json", 0, "\"description\"");
    fixture.assert_output("ask table units", 2, "wsfe has no table");
    fixture.assert_output("ask servers", 0, "database        up");
    fixture.assert_output("ask servers --service wscdc", 2, "is not one of wsfe");
    fixture.assert_output("ask taxpayer 30-00000000-7", 0, "Cliente S.A.  registered");
    assert_eq!(
        fixture.assert_output("ask taxpayers 30000000007 1 --json", 1, "").collect_field("found"),
        json!([true, false])
    );

    let namespace = "http://ar.gov.afip.dif.FEV1/";
    fixture.write_file(
        "body.xml",
        format!(
            "<FEParamGetTiposIva xmlns=\"{namespace}\"><Auth><Token>{{token}}</Token><Sign>{{sign}}</Sign>\
             <Cuit>{TAX_ID}</Cuit></Auth></FEParamGetTiposIva>"
        ),
    );
    // `base_url` redirects this URL to the sandbox.
    let url = "https://wswhomo.afip.gov.ar/wsfev1/service.asmx";
    fixture.assert_output(
        &format!("ask call {url} body.xml --action {namespace}FEParamGetTiposIva"),
        0,
        "<IvaTipo>",
    );
}

#[test]
fn init_with_sunat_authority_creates_working_sample() {
    let fixture = CliFixture::new();
    fixture.assert_output("init --authority sunat --config pe/talonario.toml", 0, "Wrote");
    let settings =
        fixture.read_file("pe/talonario.toml").replace("http://127.0.0.1:8080", &fixture.sandbox.url());
    fixture.write_file("pe/talonario.toml", settings);
    let assert_output = |command, code, part| {
        fixture.assert_output(&format!("{command} --config pe/talonario.toml"), code, part)
    };
    assert_output("doctor --series B001", 0, "passed   login");
    assert_output("issue pe/sale.json", 0, "prepared, deliverable  Boleta B001-00000001");
    assert_output("status", 0, "next deadline in 7 days");
    assert_output("flush", 0, "0 pending");
    assert_output("export --files archive", 0, ",35.00,autorizado,");
    assert!(fixture.read_file("archive/20000000001-03-B001-1.xml").contains("<cbc:ID>B001-1<"));
    assert_output("export --files archive", 0, "Files in archive: 2");
    fixture.write_file("archive/20000000001-03-B001-1.xml", "another journal's");
    assert_output("export --files archive", 2, "B001-1.xml exists");
    assert_output("ticket reset --who a --why b", 2, "whose authority is \"arca\"");
}

#[test]
fn verbose_output_contains_no_secrets() {
    let mut fixture = CliFixture::new();
    let original_url = fixture.sandbox.url();
    fixture.sandbox = Sandbox::start(SandboxOptions { keep_requests: true, ..Default::default() }).unwrap();
    fixture.edit_config(&original_url, &fixture.sandbox.url());
    let arca = fixture.read_file("talonario.toml");
    let sunat = arca.split_once("[issuers.shop]").unwrap().1.replace("\"arca\"", "\"sunat\"").replace(
        "vat_status = \"registered\"",
        "sol_user = \"CAJERO01\"\nsol_password = \"hunter2-sol\"\nclient_id = \"id\"\nclient_secret = \"hunter2-api\"",
    );
    fixture.write_file("talonario.toml", format!("{arca}[issuers.pe]{sunat}"));
    let line = json!({"description": "Cable", "quantity": 1, "unit_price": 5});
    fixture.write_file(
        "pe.json",
        json!({"key": "b", "series": "B001", "prices_include_tax": true, "lines": [line]}).to_string(),
    );
    for (operation, code) in [(AUTHORIZE_OPERATION, 600), (AUTHORIZE_OPERATION, 501), ("sendSummary", 102)] {
        fixture
            .sandbox
            .script(Fault::once(operation, FaultKind::ErrorCode { code, processed: false }))
            .unwrap();
    }
    let commands = [
        "issue pe.json --issuer pe",
        "flush --issuer pe",
        "doctor --json --issuer pe",
        "show b --json --issuer pe",
        "doctor --json --issuer shop",
        "issue sale.json --wait 2 --issuer shop",
        "show sale-1042 --json --issuer shop",
        "status --json",
        "ticket list --json",
        "cert show sandbox.key",
        "db status --database postgres://shop:hunter2-db@/",
    ];
    let outputs = commands.map(|command| fixture.run(&format!("{command} --verbose")));
    let log_output: String =
        outputs.iter().flat_map(|output| [output.stdout.as_str(), &output.stderr]).collect();
    assert!(
        log_output.contains("Info: logging in to WSAA")
            && log_output.contains("Warning: documents are waiting"),
        "{log_output}"
    );

    let requests = fixture.sandbox.requests();
    let find_sent_value = |name: &str| {
        requests.iter().find_map(|request| request.body.split(name).nth(1)?.split('<').next()).unwrap()
    };
    let (keyring, key) = (fixture.read_file("keyring"), fixture.read_file("sandbox.key"));
    let keys = [keyring.trim().split_once(':').unwrap().1, key.lines().nth(5).unwrap()];
    for secret in [find_sent_value("<Token>"), find_sent_value("<Sign>"), "hunter2"].into_iter().chain(keys) {
        assert!(!log_output.contains(secret), "{secret}");
    }
}

#[test]
fn commands_with_existing_output_file_do_not_overwrite() {
    let fixture = CliFixture::new();
    fixture.run("issue sale.json");
    let read_bytes = |name: &str| std::fs::read(fixture.directory.path().join(name)).unwrap();
    let render = "render sale-1042 --format pdf --out";
    for name in ["journal.db", "sandbox.key", "keyring"] {
        let before = read_bytes(name);
        for command in [render, "export --out"] {
            fixture.assert_output(
                &format!("{command} {name}"),
                2,
                &format!("{name} exists, and nothing is overwritten"),
            );
        }
        fixture.assert_output(&format!("sandbox --port 0 --state {name}"), 2, name);
        assert!(read_bytes(name) == before, "{name}");
    }
    fixture.assert_output(&format!("{render} a.pdf"), 0, "");
    let complete_pdf = read_bytes("a.pdf");
    for length in [0, 100, complete_pdf.len()] {
        fixture.write_file("a.pdf", &complete_pdf[..length]);
        fixture.assert_output(&format!("{render} a.pdf"), 0, "");
        assert!(read_bytes("a.pdf") == complete_pdf);
    }
    #[cfg(unix)]
    fixture.assert_output(&format!("{render} /dev/stdout").replace("pdf", "qr-svg"), 0, "</svg>");
}

#[test]
fn issuer_with_other_explicit_tenant_warns() {
    let fixture = CliFixture::new();
    fixture.edit_config("# gross_income_number", "gross_income_number");
    fixture.edit_config("# activity_start", "activity_start");
    let first = fixture.assert_output("issue sale.json", 0, "CAE").stdout;
    fixture.edit_config("[issuers.shop]", "[issuers.caja]");
    assert_eq!(fixture.run("issue sale.json").stdout, first);

    let valid_config = fixture.read_file("talonario.toml");
    fixture.edit_config("[issuers.caja]", "[issuers.caja]\ntenant = \"caja\"");
    fixture.assert_output("doctor", 0, "warning  database");
    for command in ["doctor", "status"] {
        fixture.assert_output(command, 0, "set tenant = \"shop\"");
    }
    let old = valid_config.split_once("[issuers.caja]").unwrap().1;
    fixture
        .write_file("talonario.toml", format!("{}[issuers.shop]{old}", fixture.read_file("talonario.toml")));
    fixture.assert_output("doctor --issuer caja", 0, "passed   database");
    assert_eq!(fixture.run("status").stderr, "");
}

#[test]
fn document_line_shows_title_code_type_and_deliverability() {
    let fixture = CliFixture::new();
    fixture.assert_output("issue sale.json --wait 0", 1, "prepared, not deliverable  Factura B");
    fixture.sandbox.add_point_of_sale(TAX_ID, 1, "wsfe", false).unwrap();
    let point = json!({"command": "add_point_of_sale", "tax_id": TAX_ID, "number": 2, "service": "wsfex"});
    assert_eq!(fixture.sandbox.control(&point.to_string()), r#"{"ok":null}"#);
    fixture.sandbox.add_point_of_sale(TAX_ID, 9, "wsfe", true).unwrap();
    fixture.edit_config("vat_status", "contingency_point_of_sale = 9\nvat_status");
    fixture.assert_output("work --until-idle --timeout 30", 0, "0 pending");
    fixture.assert_output("list", 0, "  CAE 99");
    fixture.sandbox.set_down(true);
    // The first sale of an outage has an unknown outcome, so it stays in the CAE queue.
    fixture.issue(build_sale("a").to_string(), "");
    fixture.issue(build_sale("b").to_string(), "");
    assert!(
        fixture.assert_output("show b", 0, "  CAEA 99").stdout.contains(", deliverable  Factura B 00009")
    );

    let titles = [19, 203].map(|code| talonario::internal::get_arca_title(code).unwrap());
    assert_eq!(titles, ["Factura E", "Nota de crédito MiPyME A"]);
}

#[test]
fn show_and_status_after_recovery_list_query_and_omit_stale_failures() {
    let fixture = CliFixture::new();
    fixture.sandbox.script(Fault::once(AUTHORIZE_OPERATION, FaultKind::DropReply)).unwrap();
    fixture.assert_output("issue sale.json", 0, "authorized");
    assert!(
        fixture.assert_output("show sale-1042", 0, "unanswered").stdout.contains("queried     authorized")
    );

    fixture.sandbox.set_down(true);
    let mut other_series_sale = build_sale("a");
    other_series_sale["point_of_sale"] = json!(2);
    fixture.issue(other_series_sale.to_string(), "");
    fixture.assert_output("status", 1, "in a row");
    fixture.assert_output("resolve a --withdraw --who operator --why left", 0, "rejected");
    fixture.assert_output("status", 0, "failing endpoints  none");
}
