//! Issuing and crediting through WSFEv1.

use std::collections::HashSet;

use serde_json::json;
use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;

fn build_invoice_with(overrides: serde_json::Value) -> ArcaInvoice {
    let mut invoice = json!(build_invoice(121));
    invoice.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    from_json_value(invoice).unwrap()
}

#[test]
fn issue_in_existing_series_queries_last_number_once() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.set_last_number(TAX_ID, 1, 6, 1500).unwrap();
    fixture.sandbox.set_last_number(TAX_ID, 1, 8, 3).unwrap();
    let (first, second) = (fixture.issue_invoice("a", 121), fixture.issue_invoice("b", 121));
    assert_eq!(
        (first.state, first.deliverable, first.number, second.number),
        (State::Authorized, true, Some(1501), Some(1502))
    );
    assert_eq!(
        (fixture.sandbox.logins(), fixture.sandbox.calls(LAST_NUMBER), fixture.sandbox.calls(AUTHORIZE)),
        (1, 1, 2)
    );

    let note = fixture.arca.credit("a-back", "a", None, None).unwrap();
    assert_eq!((note.voucher_type, note.number, note.total), (8, Some(4), first.total));
    let reference = ArcaReference { voucher_type: 6, point_of_sale: 1, number: 1501, date: first.date };
    assert_eq!(fixture.arca.invoice("a-back", None).unwrap().associated, [reference]);
    fixture.assert_vouchers_match();
}

#[test]
fn issue_each_voucher_type_with_lost_response_recovers_voucher() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let monotributo_issuer = ArcaIssuer {
        vat_status: VatStatus::Monotributo,
        tenant: Some("small".into()),
        ..fixture.build_issuer()
    };
    let monotributo_issuer = fixture.client.arca(monotributo_issuer).unwrap();
    let company = json!({"id_type": "cuit", "id": "30000000007", "name": "Muñoz & Cía <S.A.> 🧉", "vat_status": "registered"});
    let period = json!({"start": "2025-01-01", "end": "2025-01-31"});
    let lines = ["21", "10.5", "27", "5", "2.5", "0", "exempt", "untaxed"]
        .map(|vat| json!({"description": "x", "quantity": "1.5", "unit_price": "33.333", "vat": vat, "discount": "1"}));
    let no_vat = json!([{"description": "x", "quantity": 1, "unit_price": 10}]);
    let taxes = json!([{"id": 99, "description": "Tasa <&>", "rate": "1.5"}, {"id": 7, "amount": "3"}]);
    let cases = [
        (
            &fixture.arca,
            1,
            json!({"buyer": company, "lines": lines, "prices_include_tax": false, "other_taxes": taxes}),
        ),
        (&fixture.arca, 2, json!({"buyer": company, "kind": "debit_note", "associated_period": period})),
        (
            &fixture.arca,
            3,
            json!({"buyer": company, "kind": "credit_note", "lines": [lines[0]], "prices_include_tax": false, "associated": [{"voucher_type": 1, "point_of_sale": 1, "number": 1}]}),
        ),
        (
            &fixture.arca,
            6,
            json!({"lines": lines, "discount": "10", "concept": "services", "service_period": period}),
        ),
        (
            &fixture.arca,
            6,
            json!({"currency": "USD", "exchange_rate": "1100.5", "optionals": [{"id": "23", "value": "ú"}]}),
        ),
        (
            &fixture.arca,
            7,
            json!({"kind": "debit_note", "associated_period": period, "buyer": {"id_type": "dni", "id": "12345678"}}),
        ),
        (&monotributo_issuer, 11, json!({"lines": no_vat, "buyer": company})),
        (
            &monotributo_issuer,
            12,
            json!({"lines": no_vat, "kind": "debit_note", "associated_period": period}),
        ),
        (
            &monotributo_issuer,
            13,
            json!({"lines": no_vat, "kind": "credit_note", "associated_period": period}),
        ),
    ];
    let count = cases.len();
    for (case, (issuer, voucher_type, overrides)) in cases.into_iter().enumerate() {
        fixture.inject_fault(AUTHORIZE, FaultKind::DropReply, 1);
        let total = issuer.preview(build_invoice_with(overrides.clone())).unwrap().totals.unwrap().total;
        let document = issuer.issue(&case.to_string(), build_invoice_with(overrides), None).unwrap();
        assert_eq!(
            (document.state, document.voucher_type, document.total),
            (State::Authorized, voucher_type, total),
            "{document:?}"
        );
    }
    assert_eq!((fixture.sandbox.vouchers().len(), fixture.sandbox.calls(AUTHORIZE)), (count, count as i64));
}

#[test]
fn issue_with_used_key_compares_input_by_value() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let first = fixture.issue_invoice("sale", 121);
    let line = json!({"description": "Café", "quantity": "1.000", "unit_price": 121.0, "vat": "21.0 %", "discount": "0"});
    let equivalent = build_invoice_with(json!({"lines": [line], "currency": "pes", "kind": "Invoice"}));
    assert_eq!(fixture.arca.issue("sale", equivalent, None).unwrap(), first);

    let Err(Error::KeyConflict { findings }) = fixture.arca.issue("sale", build_invoice(122), None) else {
        panic!()
    };
    assert_eq!(findings[0].field, "lines[0].unit_price");
    for other in ["Sale", "sale ", "salé"] {
        assert_ne!(fixture.issue_invoice(other, 121).number, first.number);
    }
    let other_environment = fixture
        .client
        .arca(ArcaIssuer { environment: Environment::Homologation, ..fixture.build_issuer() })
        .unwrap();
    assert!(matches!(
        other_environment.issue("sale", build_invoice(121), None),
        Err(Error::KeyConflict { .. })
    ));
    assert_eq!((fixture.get_document("sale"), fixture.sandbox.vouchers().len()), (first, 4));
}

#[test]
fn issue_and_preview_with_invalid_input_record_nothing() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let bad_check_digit = build_invoice_with(
        json!({"buyer": {"id_type": "cuit", "id": "30000000008", "vat_status": "registered"}}),
    );
    let findings = fixture.arca.preview(bad_check_digit.clone()).unwrap().findings;
    assert_eq!(list_codes(&findings), ["check_digit"]);
    assert_eq!(fixture.arca.issue("a", bad_check_digit, None), Err(Error::Invalid { findings }));
    for key in ["", " ", "a\nb", &"k".repeat(129)] {
        assert_eq!(
            list_codes(fixture.arca.issue(key, build_invoice(1), None).unwrap_err().findings()),
            ["name"]
        );
    }
    assert!(fixture.arca.preview(build_invoice(1)).unwrap().valid);
    assert_eq!((fixture.list_documents(), fixture.sandbox.logins()), (vec![], 0));
}

#[test]
fn from_json_with_invalid_value_names_field() {
    let parse_error = |field: &str, value: &str| {
        let line = format!(r#"{{"description": "x", "quantity": 1, "unit_price": 1, "{field}": {value}}}"#);
        let json = format!(r#"{{"point_of_sale": 1, "prices_include_tax": true, "lines": [{line}]}}"#);
        from_json::<ArcaInvoice>(&json).unwrap_err().to_string()
    };
    assert!(parse_error("discount", r#""NaN""#).starts_with(r#"lines[0].discount: "NaN" is not a decimal"#));
    assert!(parse_error("discount", r#""1.234,50""#).contains("such as 1234.50"));
    assert!(parse_error("discount", "0.30000000000000004").contains("inexact float"));
    assert!(parse_error("discont", "1").contains("unknown field `discont`"));
    let parse_date = |date| {
        from_json_value::<ArcaCredit>(json!({"date": date})).map(|credit| credit.date.unwrap().to_string())
    };
    assert_eq!(
        ["2027-04-03", "2027/4/3", "20270403"].map(|date| parse_date(date).unwrap()),
        ["2027-04-03"; 3]
    );
    assert!(["03/04/2027", "27-04-03", "2027-04-03T23:00:00Z"].iter().all(|date| parse_date(date).is_err()));
}

#[test]
fn credit_above_original_total_returns_error() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let build_taxed_invoice = |amount| ArcaInvoice {
        other_taxes: from_json(r#"[{"id": 7, "rate": 10}]"#).unwrap(),
        ..build_invoice(amount)
    };
    fixture.arca.issue("sale", build_taxed_invoice(363), None).unwrap();
    let build_partial_credit =
        |amount| Some(ArcaCredit { lines: Some(build_invoice(amount).lines), ..ArcaCredit::default() });
    let first = fixture.arca.credit("one", "sale", build_partial_credit(121), None).unwrap();
    assert_eq!((first.state, first.total.to_string().as_str()), (State::Authorized, "131.00"));
    assert_eq!(list_codes(fixture.arca.credit("all", "sale", None, None).unwrap_err().findings()), ["10237"]);
    assert!(fixture.arca.credit("rest", "sale", build_partial_credit(242), None).unwrap().deliverable);
    assert_eq!(fixture.arca.credit("one", "sale", build_partial_credit(121), None).unwrap(), first);

    fixture.arca.issue("queued", build_invoice(1), Wait::up_to_ms(0)).unwrap();
    for (original, code) in [("nobody", "not_found"), ("queued", "wrong_state"), ("one", "credit_of_credit")]
    {
        assert_eq!(
            list_codes(fixture.arca.credit("other", original, None, None).unwrap_err().findings()),
            [code]
        );
    }
}

#[test]
fn credit_above_charged_amount_per_vat_rate_returns_error() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let build_line = |vat: &str| ArcaLine { vat: Some(vat.into()), ..build_invoice(1_000).lines.remove(0) };
    let sale = ArcaInvoice {
        lines: vec![build_line("21"), build_line("exempt")],
        discount: Some(200.into()),
        ..build_invoice(0)
    };
    fixture.arca.issue("sale", sale, None).unwrap();
    let credit = |key, lines| {
        fixture.arca.credit(
            key,
            "sale",
            Some(ArcaCredit { lines: Some(lines), ..ArcaCredit::default() }),
            None,
        )
    };
    for lines in
        [vec![build_line("10.5")], vec![build_line("21"), build_line("21")], vec![build_line("untaxed")]]
    {
        assert_eq!(list_codes(credit("wrong", lines).unwrap_err().findings()), ["10237"]);
    }
    fixture.inject_fault(AUTHORIZE, FaultKind::Refuse { index: 0, code: 10015 }, 1);
    assert_eq!(credit("refused", vec![build_line("21")]).unwrap().state, State::Rejected);
    for (vat, expected_message) in [("21", "as `net (21 %)`"), ("exempt", "only 0.00 of")] {
        assert_eq!(credit(vat, vec![build_line(vat)]).unwrap().total, 900.into());
        let excess_error = credit("twice", vec![build_line(vat)]).unwrap_err();
        assert_eq!(list_codes(excess_error.findings()), ["10237"]);
        assert!(excess_error.to_string().contains(expected_message), "{excess_error}");
        let revision = fixture.arca.revise("refused", fixture.arca.invoice("refused", None).unwrap(), None);
        assert_eq!(list_codes(revision.unwrap_err().findings()), ["credit_exceeds"]);
    }
}

#[test]
fn credit_above_charged_other_tax_returns_error() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let build_tax =
        |&(id, amount): &(i32, i64)| ArcaTax { id, amount: Some(amount.into()), ..ArcaTax::default() };
    fixture
        .arca
        .issue("sale", ArcaInvoice { other_taxes: vec![build_tax(&(7, 30))], ..build_invoice(1_210) }, None)
        .unwrap();
    let credit = |key, taxes: &[_]| {
        let (lines, other_taxes) =
            (Some(build_invoice(121).lines), Some(taxes.iter().map(build_tax).collect()));
        fixture.arca.credit(
            key,
            "sale",
            Some(ArcaCredit { lines, other_taxes, ..ArcaCredit::default() }),
            None,
        )
    };
    assert!(credit("first", &[(7, 20)]).unwrap().deliverable);
    for taxes in [&[(7, 11)][..], &[(7, 6), (7, 6)], &[(6, 1)]] {
        assert_eq!(list_codes(credit("wrong", taxes).unwrap_err().findings()), ["10237"]);
    }
    assert!(credit("rest", &[(7, 10)]).unwrap().deliverable);
}

#[test]
fn issue_many_with_one_rejection_leaves_no_gap() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::Refuse { index: 1, code: 10015 }, 1);
    let documents: Vec<_> = fixture
        .arca
        .issue_many(build_sales(0..3), None)
        .unwrap()
        .into_iter()
        .flat_map(|outcome| outcome.document)
        .collect();
    let results: Vec<_> = documents.iter().map(|document| (document.state, document.number)).collect();
    assert_eq!(
        results,
        [(State::Authorized, Some(1)), (State::Rejected, None), (State::Authorized, Some(2))]
    );
    assert_eq!(list_codes(&documents[1].findings), ["10015"]);
    fixture.assert_vouchers_match();
}

#[test]
fn issue_many_with_large_input_fills_batches_and_preserves_order() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let mut sales = build_sales(0..1_003);
    sales[5].invoice.lines.clear();
    sales[7] = sales[6].clone();
    sales[9].key = sales[8].key.clone();
    let outcomes = fixture.arca.issue_many(sales.clone(), None).unwrap();
    assert!(outcomes.iter().map(|outcome| &outcome.key).eq(sales.iter().map(|sale| &sale.key)));
    assert_eq!(
        (list_codes(&outcomes[5].findings), list_codes(&outcomes[9].findings)),
        (vec!["lines"], vec!["key_conflict"])
    );
    assert_eq!(outcomes[7], outcomes[6]);
    assert_eq!(outcomes[1_002].document.as_ref().unwrap().number, Some(1_000));
    assert!(fixture.sandbox.calls(AUTHORIZE) <= 5);
    assert_eq!(fixture.arca.issue_many(sales, None).unwrap(), outcomes);
    assert!(fixture.list_documents().iter().map(|document| document.number.unwrap()).eq(1..=1_000));
    fixture.assert_vouchers_match();
}

#[test]
fn issue_many_after_batch_limit_error_reduces_batch_size() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.inject_fault(AUTHORIZE, FaultKind::ErrorCode { code: 10003, processed: false }, 1);
    let outcomes = fixture.arca.issue_many(build_sales(0..10), None).unwrap();
    assert!(outcomes.into_iter().all(|outcome| outcome.document.unwrap().deliverable));
    assert_eq!(fixture.sandbox.calls(AUTHORIZE), 3);
}

#[test]
fn issue_from_threads_with_identical_sales_shares_requests_but_not_caes() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.sandbox.set_latency_ms(50);
    let codes: HashSet<_> = std::thread::scope(|scope| {
        let fixture = &fixture;
        let build_worker = |thread| {
            move || {
                (0..3).map(|sale| fixture.issue_invoice(&format!("{thread}-{sale}"), 121)).collect::<Vec<_>>()
            }
        };
        let threads: Vec<_> = (0..32).map(|number| scope.spawn(build_worker(number))).collect();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .map(|document| document.authorization_code.unwrap())
            .collect()
    });
    assert_eq!((codes.len(), fixture.sandbox.error_count(10016), fixture.sandbox.logins()), (96, 0, 1));
    assert!(fixture.sandbox.calls(AUTHORIZE) < 48);
}

#[test]
fn issue_with_slow_series_does_not_block_other_series() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.inject_fault(AUTHORIZE, FaultKind::DelayReply { ms: 25_000 }, 1);
    fixture.arca.issue("slow", build_invoice(1), Wait::up_to_ms(0)).unwrap();
    fixture.client.start_worker().unwrap();
    wait_until("the slow request arrives", || fixture.sandbox.calls(AUTHORIZE) == 1);
    assert!(
        fixture
            .arca
            .issue("quick", ArcaInvoice { point_of_sale: 2, ..build_invoice(1) }, None)
            .unwrap()
            .deliverable
    );
    assert_eq!(fixture.get_document("slow").state, State::Submitting);
}

#[test]
fn issue_from_several_tenants_shares_series_but_not_keys_or_certificates() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let open_tenant = |name: &str, certificate| {
        fixture.client.arca(ArcaIssuer { tenant: Some(name.into()), certificate, ..fixture.build_issuer() })
    };
    let branch = open_tenant("branch", CERTIFICATE.clone()).unwrap();
    let undelegated =
        open_tenant("impostor", load_certificate(&talonario_sandbox::test_identity("20333333334").unwrap()))
            .unwrap();
    assert!(
        list_codes(&undelegated.issue("sale", build_invoice(5), None).unwrap().findings)
            .contains(&"not_delegated")
    );

    assert_eq!(
        (
            fixture.issue_invoice("sale", 1).number,
            branch.issue("sale", build_invoice(2), None).unwrap().number
        ),
        (Some(1), Some(2))
    );
    assert_eq!(undelegated.journal().get("sale").unwrap().unwrap().state, State::Prepared);
    assert_eq!((fixture.list_documents().len(), fixture.sandbox.vouchers().len()), (1, 2));
}

#[test]
fn issue_many_with_explicit_numbers_accepts_only_consecutive_ones() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let build_numbered_sale = |key: &str, number| ArcaSale {
        key: key.into(),
        invoice: ArcaInvoice { number: Some(number), ..build_invoice(1) },
    };
    let outcomes = fixture.arca.issue_many(
        vec![
            build_numbered_sale("b", 2),
            build_numbered_sale("a", 1),
            build_numbered_sale("again", 2),
            build_numbered_sale("gap", 9),
        ],
        None,
    );
    let documents: Vec<_> = outcomes.unwrap().into_iter().flat_map(|outcome| outcome.document).collect();
    assert_eq!(
        documents.iter().map(|document| document.number).collect::<Vec<_>>(),
        [Some(2), Some(1), None, None]
    );
    assert_eq!(
        documents[3].findings[0].to_string(),
        "number: 9 is not the next number of the series, which is 3 [10016]"
    );
    assert_eq!((documents[2].state, fixture.sandbox.error_count(10016)), (State::Rejected, 0));
}

#[test]
fn arca_in_production_with_sandbox_certificate_returns_error() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let error = fixture
        .client
        .arca(ArcaIssuer { environment: Environment::Production, ..fixture.build_issuer() })
        .err()
        .unwrap();
    assert_eq!(list_codes(error.findings()), ["certificate_environment"]);
    assert!(fixture.issue_invoice("a", 1).qr.unwrap().starts_with("https://sandbox.invalid/"));
}
