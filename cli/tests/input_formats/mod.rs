//! Accepted input variants. An idempotent replay under one key proves that two inputs parse to the same sale.

use serde_json::{Value, json};

use super::{CliFixture, build_sale};

fn build_sale_with(path: &str, value: Value) -> String {
    let mut sale = build_sale("sale");
    let (parent, field) = path.rsplit_once('/').unwrap();
    sale.pointer_mut(parent).unwrap()[field] = value;
    sale.to_string()
}

#[test]
fn issue_with_blank_fields_or_value_variants_replays_same_sale() {
    let fixture = CliFixture::new();
    let variants = [
        build_sale_with("/prices_include_tax", json!("TRUE")),
        build_sale_with("/point_of_sale", json!("00001")),
        build_sale_with("/point_of_sale", json!(1.0)),
        build_sale_with("/other_taxes", Value::Null),
        build_sale_with("/itemized", Value::Null),
        build_sale_with("/itemized", json!("false")),
        build_sale_with("/date", json!("")),
        build_sale_with("/currency", json!(" ars ")),
        build_sale_with("/lines/0/discount", json!(" ")),
        build_sale_with("/lines/0/vat", json!("21,0 %")),
        build_sale_with("/lines/0/quantity", json!("2.000")),
    ];
    let output = fixture.issue(format!("{}\n{}", build_sale("sale"), variants.join("\n")), "");
    assert_eq!(
        (output.exit_code, output.collect_field("number")),
        (0, json!(vec![1; 12])),
        "{}",
        output.stdout
    );

    let build_sale_with_buyer = |id, status| {
        build_sale_with("/buyer", json!({"id_type": "CUIT", "id": id, "vat_status": status}))
            .replace(r#""sale""#, r#""b""#)
    };
    let output = fixture.issue(
        [
            build_sale_with_buyer("30-22222222-9", "final-consumer"),
            build_sale_with_buyer("30.222.222 229", "Final Consumer"),
        ]
        .join("\n"),
        "",
    );
    assert_eq!((output.exit_code, output.collect_field("number")), (0, json!([2, 2])), "{}", output.stdout);
}

#[test]
fn issue_with_ambiguous_value_names_line_field_and_expected_format() {
    let cases = [
        ("/lines/0/unit_price", "1.234,50", "lines[0].unit_price", "such as 1234.50"),
        ("/lines/0/quantity", "1,234", "lines[0].quantity", "no thousands separator"),
        ("/date", "03/04/2027", "date", "YYYY-MM-DD"),
        ("/date", "2027-01-04T01:30:00Z", "date", "YYYY-MM-DD"),
        ("/prices_include_tax", "si", "prices_include_tax", "true or false"),
    ];
    let fixture = CliFixture::new();
    fixture
        .write_file("input", cases.map(|(path, value, ..)| build_sale_with(path, json!(value))).join("\n"));
    let output = fixture.run("issue input");
    let combined_output = output.stdout + &output.stderr;
    for (number, (_, value, field, expected_format)) in (1..).zip(cases) {
        let mut lines =
            combined_output.lines().skip_while(|line| !line.contains(&format!("line {number}"))).take(2);
        assert!(
            lines.any(|line| [value, field, expected_format].iter().all(|part| line.contains(part))),
            "{number}: {combined_output}"
        );
    }
    assert_eq!((output.exit_code, fixture.sandbox.vouchers().len()), (2, 0));
}

#[test]
fn credit_with_utf16_crlf_config_keyring_and_part_succeeds() {
    let fixture = CliFixture::new();
    assert_eq!(fixture.issue(build_sale("sale").to_string(), "").exit_code, 0);
    fixture.write_file(
        "part",
        r#"{"Lines": [{"description": "Café", "Quantity": 1, "unit_price": 2500, "vat": 21}], "date": null}"#,
    );
    for name in ["talonario.toml", "keyring", "part"] {
        let text = format!("\u{feff}{}\r\n", fixture.read_file(name).replace('\n', "\r\n"));
        fixture.write_file(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    let output = fixture.run("credit note sale --part part --json");
    assert_eq!(
        (output.collect_field("total"), fixture.sandbox.logins()),
        (json!(["2500.00"]), 1),
        "{}",
        output.stderr
    );
}
