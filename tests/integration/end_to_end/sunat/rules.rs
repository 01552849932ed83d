//! Each local validation rule, with an input that violates it.

use serde_json::{Value, json};
use talonario::{Error, SunatIssuer};
use talonario_tests::fixtures::list_codes;
use talonario_tests::sunat_fixtures::{SEND_BILL, build_factura, build_invoice, build_issuer};

use super::{DAY_MS, LOOPBACK, SunatFixture, build_rejection};

/// One rule per line: its code, and the overrides of a valid factura. F001-1 is accepted, F001-2 rejected,
/// F001-3 voided, and F001-4 sold on credit. A `note` or `detraction` lists only what differs from a valid
/// one.
const CASES: &str = r#"
1001 {"series": "X001"}
1001 {"series": "F001", "date": "2027-01-04", "printed": {"kind": "factura", "number": 1}}
1001 {"series": "1", "date": "2027-01-04", "printed": {"kind": "factura", "number": 0}}
1003 {"series": "1", "date": "2027-01-04", "printed": {"kind": "debit_note", "number": 1}}
1003 {"note": {"kind": "factura"}}
2014 {"buyer": null}
2017 {"buyer": {"id_type": "ruc", "id": "123", "name": "Ana"}}
2022 {"buyer": {"id_type": "ruc", "id": "20100066603", "name": "A\nna"}}
2023 {"lines": []}
2024 {"line": {"quantity": 0}}
2025 {"line": {"quantity": "0.00000000001"}}
2026 {"line": {"description": " "}}
2026 {"line": {"description": "\u0080"}}
2027 {"line": {"description": "a\u001bb"}}
2033 {"line": {"isc": {"system": "fixed", "amount": -1}}}
2062 {"discount": 101}
2062 {"line": {"quantity": 1, "unit_price": "900000000000"}}
2062 {"line": {"quantity": 20, "unit_price": "90000000000", "discount": "999999999999", "tax": "exonerated"}}
2062 {"line": {"quantity": 9, "unit_price": "100000000000", "isc": {"system": "value", "rate": 50}}, "discount": "900000000000"}
2062 {"line": {"quantity": 10, "unit_price": "99000000000", "tax": "exonerated"}, "perception": "sale"}
2062 {"note": {"reason": 13, "number": 9}, "line": {"unit_price": 0}, "instalments": [{"due": "2027-02-01", "amount": "999999999999"}, {"due": "2027-03-01", "amount": 1}]}
2062 {"note": {"kind": "debit_note"}, "line": {"free": "bonus"}}
2108 {"date": "2026-12-31"}
2116 {"note": {"series": "B001"}}
2116 {"note": {"series": "EB01"}}
2117 {"note": {"number": 0}}
2120 {"note": {"number": 3}}
2121 {"note": {"number": 2}}
2135 {"note": {"description": "a\u0000b"}}
2136 {"note": {"description": ""}}
2137 {"note": {}, "lines": []}
2139 {"note": {}, "line": {"quantity": -1}}
2172 {"note": {"reason": 14}}
2204 {"note": {"kind": "debit_note", "series": "B001"}}
2205 {"note": {"kind": "debit_note", "series": "?"}}
2207 {"note": {"kind": "debit_note", "number": 3}}
2208 {"note": {"kind": "debit_note", "number": 2}}
2329 {"date": "2027-01-07"}
2365 {"advances": [{"series": "F001", "number": 1, "amount": 1}, {"series": "F001", "number": 1, "amount": 1}]}
2367 {"line": {"quantity": "0.001", "unit_price": "900000000000"}}
2369 {"line": {"unit_price": -1}}
2370 {"line": {"discount": 101}}
2370 {"prices_include_tax": true, "line": {"isc": {"system": "fixed", "amount": 50}}}
2399 {"series": "B001", "note": {}}
2399 {"series": "B001", "note": {"series": "E001"}}
2400 {"series": "B001", "note": {"kind": "debit_note"}}
2503 {"advances": [{"series": "F001", "number": 1, "amount": 0}]}
2514 {"series": "B001", "buyer": null, "prices_include_tax": true, "line": {"quantity": 1, "unit_price": "700.01"}}
2514 {"series": "B001", "buyer": null, "currency": "USD", "exchange_rate": 6}
2521 {"advances": [{"series": "X", "number": 1, "amount": 1}]}
2642 {"operation": "0200"}
2642 {"note": {"reason": 11}}
2643 {"note": {"kind": "debit_note", "reason": 12}, "line": {"tax": "ivap", "unit_price": "0.02"}}
2644 {"lines": [{"description": "a", "quantity": 1, "unit_price": 1, "tax": "ivap"}, {"description": "b", "quantity": 1, "unit_price": 1}]}
2650 {"line": {"tax": "ivap", "isc": {"system": "value", "rate": 1}}}
2679 {"series": "B001", "buyer": null, "perception": "sale"}
2800 {"buyer": {"id_type": "dni", "id": "12345678", "name": "Ana"}}
2800 {"line": {"tax": "export"}}
2800 {"series": "B001", "operation": "0401"}
2800 {"series": "B001", "operation": "0203", "line": {"tax": "export"}}
2801 {"series": "B001", "buyer": {"id_type": "dni", "id": "1234567", "name": "Ana"}}
2802 {"series": "B001", "buyer": {"id_type": "passport", "id": "X 1", "name": "Ana"}}
2885 {"note": {}, "date": "2027-01-03"}
2892 {"line": {"plastic_bag": true, "quantity": "1.5"}}
2892 {"line": {"plastic_bag": true}, "currency": "PYG", "exchange_rate": "0.0005"}
2936 {"line": {"unit": "UND"}}
2949 {"series": "B001", "date": "2019-07-31", "line": {"plastic_bag": true}}
2955 {"line": {"discount": "0.001"}}
2968 {"discount": -1}
2999 {"advances": [{"series": "F001", "number": 1, "amount": 119}]}
2999 {"lines": [{"description": "a", "quantity": 1, "unit_price": 100}, {"description": "b", "quantity": 1, "unit_price": 100, "tax": "exonerated"}], "discount": 40, "advances": [{"series": "F001", "number": 1, "amount": 100, "tax": "exonerated"}]}
3016 {"line": {"free": "bonus"}, "charge": 1}
3033 {"detraction": {"code": 6}}
3034 {"detraction": {"account": ""}}
3037 {"detraction": {"amount": -1}}
3037 {"detraction": {"amount": 500}}
3063 {"detraction": {"code": 4}}
3088 {"currency": "SOL"}
3098 {"operation": "0201"}
3099 {"country_of_use": "PE"}
3102 {"line": {"isc": {"system": "value", "rate": 1000}}}
3104 {"line": {"isc": {"system": "value"}}}
3105 {"line": {"unit_price": 0}}
3108 {"line": {"isc": {"system": "value", "rate": "0.001"}}}
3116 {"detraction": {"code": 27}}
3128 {"detraction": {}, "operation": "0101"}
3150 {"line": {"product_code": "84121901"}}
3174 {"detraction": {"payment_means": 14}}
3206 {"operation": "0301"}
3209 {"note": {}, "currency": "USD"}
3218 {"advances": [{"series": "F001", "number": 2, "amount": 1}]}
3221 {"note": {"reason": 12}}
3223 {"line": {"tax": "export", "isc": {"system": "value", "rate": 1}}}
3224 {"note": {"reason": 3}, "line": {"free": "bonus", "unit_price": "0.001"}}
3230 {"note": {}, "line": {"tax": "ivap"}}
3233 {"perception": "sale", "line": {"free": "bonus"}}
3253 {"instalments": [{"due": "2027-02-01", "amount": -1}]}
3255 {"note": {"reason": 13, "number": 9}, "line": {"unit_price": 0}, "instalments": [{"due": "0027-02-01", "amount": 1}]}
3257 {"note": {"reason": 13}}
3259 {"series": "B001", "note": {"reason": 13, "series": "B001"}}
3260 {"note": {"reason": 13}}
3262 {"series": "B001", "retention": true}
3267 {"instalments": [{"due": "2027-01-04"}]}
3286 {"note": {}, "line": {"quantity": 3}}
3287 {"advances": [{"series": "F001", "number": 1, "amount": 1, "tax": "exonerated"}]}
3303 {"rounding": "1.01"}
3308 {"perception": "sale", "detraction": {}}
3315 {"note": {"reason": 13}}
3319 {"instalments": [{"due": "2027-02-01", "amount": 100}]}
3320 {"note": {"reason": 13, "number": 4}, "instalments": [{"due": "2027-02-01", "amount": 119}]}
3321 {"note": {"reason": 13, "number": 4}, "instalments": [{"due": "2027-01-04", "amount": 118}]}
3330 {"perception": "sale", "instalments": [{"due": "2027-02-01"}]}
3462 {"reduced_rate": true, "date": "2028-01-01"}
3496 {"line": {"product_code": "123"}}
3503 {"note": {}, "line": {"tax": "exonerated"}}
3507 {"note": {"kind": "debit_note", "reason": 13}}
4094 {"buyer": {"id_type": "ruc", "id": "20100066603", "name": "Ana", "address": "x"}}
4233 {"purchase_order": "123456789012345678901"}
4269 {"line": {"code": "a\tb"}}
check_digit {"buyer": {"id_type": "ruc", "id": "20100066604", "name": "Ana"}}
date {"series": "B001", "date": "0027-01-04"}
detraction_rate {"detraction": {"rate": 100}}
exchange_rate {"exchange_rate": 3}
exchange_rate {"currency": "USD", "detraction": {}}
export_line {"operation": "0101", "line": {"tax": "export"}}
free_line {"line": {"free": "bonus", "discount": 1}}
not_in_note {"note": {}, "retention": true}
printed_date {"series": "1", "printed": {"kind": "factura", "number": 1}}
"#;

pub(super) fn list_cases() -> Vec<(&'static str, Value)> {
    let defaults = [
        (
            "note",
            json!({"kind": "credit_note", "reason": 1, "description": "Motivo", "series": "F001", "number": 1}),
        ),
        ("detraction", json!({"code": 37, "rate": 12, "account": "00-045-091619"})),
    ];
    let parse_case = |case: &'static str| {
        let (code, fields) = case.split_once(' ').unwrap();
        let mut fields: Value = serde_json::from_str(fields).unwrap();
        for (field, default) in &defaults {
            for (name, value) in default.as_object().unwrap() {
                fields
                    .get_mut(field)
                    .and_then(Value::as_object_mut)
                    .map(|given| given.entry(name).or_insert(value.clone()));
            }
        }
        (code, fields)
    };
    let repeat = |count, item: Value| Value::Array(vec![item; count]);
    // Many lines with a large relative rounding error, and one large line that must not absorb it.
    let build_tiny_lines = |price: &str, tax: &str| {
        let build_line = |price| json!({"description": "a", "quantity": 1, "unit_price": price, "tax": tax});
        [vec![build_line(price); 998], vec![build_line("100")]].concat()
    };
    let advance = json!([{"series": "F001", "number": 1, "amount": 60}]);
    let long_name = json!({"id_type": "ruc", "id": "20100066603", "name": "a".repeat(1_001)});
    let generated_cases = [
        ("2022", json!({"note": defaults[0].1, "buyer": long_name})),
        ("3211", json!({"advances": repeat(100, json!({"series": "F001", "number": 1, "amount": 1}))})),
        ("3246", json!({"instalments": repeat(1_000, json!({"due": "2027-02-01"}))})),
        (
            "3279",
            json!({"prices_include_tax": true, "lines": build_tiny_lines("0.01", "taxed"), "advances": advance}),
        ),
        ("3291", json!({"prices_include_tax": true, "lines": build_tiny_lines("0.01", "taxed")})),
        ("3295", json!({"prices_include_tax": true, "lines": build_tiny_lines("0.07", "ivap")})),
    ];
    CASES.trim().lines().map(parse_case).chain(generated_cases).collect()
}

#[test]
fn issue_violating_each_rule_returns_its_code_without_using_number() {
    let fixture = SunatFixture::new(false);
    ["1", "2", "3"].iter().for_each(|key| _ = fixture.issue_invoice(key, build_invoice(json!({}))));
    fixture.issue_invoice("4", build_invoice(json!({"instalments": [{"due": "2027-02-01"}]})));
    fixture.script_calls([
        (SEND_BILL, talonario_tests::simulation::CallOutcome::Answered),
        (SEND_BILL, build_rejection(2010)),
    ]);
    fixture.run_worker();
    fixture.sunat.void_document("3", "cashier", "Por error").unwrap();
    for (code, fields) in list_cases() {
        let Err(Error::Invalid { findings }) = fixture.sunat.issue("bad", build_invoice(fields.clone()))
        else {
            panic!("{code} passed")
        };
        assert!(list_codes(&findings).contains(&code), "{code}: {findings:#?}");
        assert!(
            findings.iter().all(|finding| !finding.field.is_empty() && finding.english != finding.spanish)
        );
        assert_eq!(fixture.sunat.preview(build_invoice(fields)).unwrap().findings, findings);
    }
    assert_eq!(fixture.issue_invoice("good", build_factura(10)).number, Some(5));
    let at_the_limit =
        json!({"series": "B001", "buyer": null, "prices_include_tax": true, "line": {"unit_price": 350}});
    assert!(fixture.issue_invoice("700", build_invoice(at_the_limit)).deliverable);

    fixture.simulation.advance_clock_ms(80 * 365 * DAY_MS);
    assert_eq!(list_codes(fixture.sunat.issue("late", build_factura(10)).unwrap_err().findings()), ["2327"]);
}

#[test]
fn preview_with_sunat_observations_returns_warnings() {
    let fixture = SunatFixture::new(false);
    let note =
        json!({"kind": "credit_note", "reason": 4, "description": "Rebaja", "series": "B001", "number": 1});
    let line = json!({"description": "Té", "product_code": "50200000"});
    let fields = build_invoice(json!({"series": "B001", "date": "2026-12-01", "note": note, "line": line}));
    assert_eq!(
        list_codes(&fixture.sunat.preview(fields.clone()).unwrap().findings),
        ["4443", "4337", "4084", "4367"]
    );
    assert!(fixture.issue_invoice("a", fields).deliverable);
}

#[test]
fn validation_with_several_errors_returns_all_findings() {
    let fixture = SunatFixture::new(false);
    let fields = build_invoice(json!({"series": "F1", "buyer": null, "line": {"quantity": 0, "unit": "?"}}));
    assert_eq!(
        list_codes(&fixture.sunat.preview(fields).unwrap().findings),
        ["2024", "1001", "2014", "2936"]
    );
    let settings = SunatIssuer {
        tax_id: "2".into(),
        name: "A".into(),
        establishment: Some("1".into()),
        ..build_issuer(LOOPBACK, false)
    };
    assert_eq!(
        list_codes(fixture.client.sunat(settings).err().unwrap().findings()),
        ["2228", "check_digit", "3030"]
    );
}
