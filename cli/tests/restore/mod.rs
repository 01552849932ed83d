//! Tests of a restored journal, and of the wrong one.

#[path = "../../../tests/support/production_proxy.rs"]
mod production_proxy;

use super::*;

const DECISION: &str = "--who Ana --why restored";

impl CliFixture {
    /// Issues a sale of `amount`, with `fields` added to it.
    fn issue_sale(&self, key: &str, amount: i64, fields: Value, options: &str) -> Value {
        let mut sale = json!({"key": key, "prices_include_tax": true, "lines": [{"description": "Café", "quantity": 1, "unit_price": amount}]});
        sale.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        if sale["point_of_sale"].is_number() {
            sale["lines"][0]["vat"] = json!("21");
        }
        let output = self.issue(sale.to_string(), options);
        output.parse_json_lines().pop().unwrap_or(json!(output.stderr))
    }

    fn issue_arca_sale(&self, key: &str, amount: i64, options: &str) -> Value {
        self.issue_sale(key, amount, json!({"point_of_sale": 1}), options)
    }

    fn copy_file(&self, source: &str, target: &str) {
        std::fs::copy(self.directory.path().join(source), self.directory.path().join(target)).unwrap();
    }

    /// The sandbox forgets its tickets too, since the journal may have lost the current one.
    fn restore_journal(&self, source: &str) {
        self.copy_file(source, "journal.db");
        self.sandbox.expire_tickets();
    }
}

#[test]
fn replay_after_restore_with_queued_sale_issues_no_second_voucher() {
    for is_ordinary_copy in [false, true] {
        let fixture = CliFixture::new();
        fixture.issue_arca_sale("a", 100, "");
        fixture.issue_arca_sale("b", 200, "--wait 0");
        if is_ordinary_copy {
            fixture.copy_file("journal.db", "backup.db");
        } else {
            fixture.assert_output("backup backup.db", 0, "Wrote backup.db");
            fixture.assert_output("backup backup.db", 2, "backup.db exists");
        }
        let last = fixture.issue_arca_sale("c", 300, "");
        fixture.restore_journal("backup.db");

        fixture.assert_output(&format!("resolve b --withdraw {DECISION}"), 2, "cannot be withdrawn");
        fixture.run("work --until-idle");
        assert_eq!(fixture.issue_arca_sale("c", 300, "")["findings"][0]["code"], "voucher_exists");
        fixture.assert_output("status", 2, "manual_review");
        let adopted = fixture.assert_output(&format!("matches --adopt --json {DECISION}"), 0, "authorized");
        assert_eq!(adopted.collect_field("number"), json!([2, 3]));
        assert_eq!(fixture.issue_arca_sale("c", 300, "")["qr"], last["qr"]);
        assert_eq!(fixture.sandbox.vouchers().len(), 3);
        fixture.assert_output("status", 0, "ok");
    }
}

#[test]
fn issue_after_restore_with_contingency_point_gives_no_number_twice() {
    let fixture = CliFixture::new();
    fixture.sandbox.add_point_of_sale("20111111112", 1, "wsfe", false).unwrap();
    fixture.sandbox.add_point_of_sale("20111111112", 9, "wsfe", true).unwrap();
    fixture.edit_config("vat_status", "contingency_point_of_sale = 9\nvat_status");
    // The first sale of an outage is in doubt, so it is the second that goes under the CAEA.
    let issue_during_outage = |key: &str, amount: i64| {
        fixture.sandbox.set_down(true);
        fixture.issue_arca_sale(&format!("before-{key}"), amount + 1, "");
        let document = fixture.issue_arca_sale(key, amount, "");
        fixture.sandbox.set_down(false);
        fixture.run("work --until-idle");
        (document["series"].clone(), document["number"].clone())
    };
    fixture.run("work --until-idle");
    fixture.issue_arca_sale("first", 50, "");
    fixture.run("backup backup.db");
    assert_eq!(issue_during_outage("a", 100), (json!("9"), json!(1)));
    fixture.restore_journal("backup.db");

    fixture.assert_output("status", 2, "caea_closed");
    assert_eq!(issue_during_outage("b", 200), (json!("1"), Value::Null));
    fixture.assert_output("open-series 9 --propose", 0, "Factura B (type 6) is number 2.");
    fixture.assert_output("open-series 9 6 1", 2, "it must be 2 to");
    fixture.assert_output("open-series 9", 0, "It is open");
    assert_eq!(issue_during_outage("c", 300), (json!("9"), json!(2)));

    assert_eq!(fixture.issue_arca_sale("a", 100, "")["state"], "manual_review");
    fixture.assert_output(&format!("matches --adopt {DECISION}"), 0, "00009-00000001");
    fixture.run("work --until-idle");
    fixture.assert_output("show a", 0, "a  authorized  Factura B 00009-00000001");
    assert_eq!(fixture.sandbox.vouchers().iter().filter(|voucher| voucher.total == "100.00").count(), 1);
}

#[test]
fn flush_after_sunat_restore_recognizes_pending_documents() {
    let fixture = CliFixture {
        directory: tempfile::tempdir().unwrap(),
        sandbox: Sandbox::start(SandboxOptions::default()).unwrap(),
    };
    assert_eq!(fixture.run("init --authority sunat").exit_code, 0);
    fixture.edit_config("http://127.0.0.1:8080", &fixture.sandbox.url());
    fixture.edit_config("sol_user", "client_id = \"client\"\nclient_secret = \"secret\"\nsol_user");
    let factura =
        json!({"series": "F001", "buyer": {"id_type": "ruc", "id": "20100066603", "name": "Comprador"}});
    fixture.issue_sale("factura", 100, factura.clone(), "");
    fixture.issue_sale("boleta", 200, json!({"series": "B001"}), "");
    fixture.run("backup backup.db");
    fixture.issue_sale("lost", 300, factura.clone(), "");
    fixture.assert_output("flush", 0, "0 pending");
    fixture.restore_journal("backup.db");

    assert!(fixture.issue_sale("new", 400, factura.clone(), "").to_string().contains("series_closed"));
    fixture.assert_output(&format!("resolve factura --withdraw {DECISION}"), 2, "wrong_state");
    fixture.assert_output("flush", 0, "0 pending");
    assert_eq!(fixture.run("list --json").collect_field("state"), json!(["authorized", "authorized"]));
    assert_eq!(fixture.sandbox.filings().len(), 3);
    fixture.assert_output("status", 2, "series_closed");
    fixture.assert_output(
        "open-series F001 factura --propose",
        0,
        "SUNAT's CDRs, the next factura of F001 is number 3",
    );
    fixture.assert_output("open-series B001 boleta", 1, "the journal alone");
    fixture.assert_output("open-series F001 factura 3", 0, "number 3");
    assert_eq!(fixture.issue_sale("new", 400, factura, "")["number"], 3);
}

#[test]
fn replay_in_production_with_wrong_journal_issues_nothing() {
    let fixture = CliFixture::new();
    let request = talonario::CertificateRequest::for_arca("20111111112", "Almacén", "caja").unwrap();
    fixture.write_file("sandbox.crt", request.self_signed_pem().unwrap());
    fixture.write_file("sandbox.key", request.private_key_pem().unwrap());
    fixture.edit_config("environment = \"sandbox\"", "environment = \"production\"");
    fixture.edit_config(
        &fixture.sandbox.url(),
        &production_proxy::start_production_proxy(&fixture.sandbox.url()),
    );
    fixture.sandbox.add_point_of_sale("20111111112", 1, "wsfe", false).unwrap();
    assert_eq!(fixture.issue_arca_sale("a", 100, "")["number"], 1);

    fixture.edit_config("journal.db", "jornal.db");
    fixture.sandbox.expire_tickets();
    fixture.assert_output("db migrate", 0, "");
    fixture.assert_output("doctor", 0, "If this is the wrong database");
    assert_eq!(fixture.issue_arca_sale("a", 100, "")["findings"][0]["code"], "series_not_open");
    fixture.run("work --until-idle");
    assert_eq!(fixture.sandbox.vouchers().len(), 1);
    fixture.assert_output("status", 2, "talonario open-series 1");
    fixture.assert_output("doctor", 1, "open nothing");

    fixture.assert_output("open-series 1", 0, "Factura B (type 6) is number 2.");
    fixture.assert_output("work --until-idle", 0, "0 pending");
    fixture.assert_output("doctor --point-of-sale 1", 0, "");
}
