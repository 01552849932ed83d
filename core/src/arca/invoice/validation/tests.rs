use jiff::civil::date;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rust_decimal::{Decimal, dec};
use serde_json::{Value, json};

use super::*;
use crate::arca::invoice::preview::build_preview;
use crate::arca::{ArcaPreview, VatStatus};
use crate::encoding::json::from_json_value;

fn preview_as(vat_status: VatStatus, changes: Value) -> ArcaPreview {
    let mut invoice =
        json!({"point_of_sale": 1, "prices_include_tax": true, "lines": [build_line("1", "121", "21")]});
    invoice.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let seller = crate::arca::invoice::test_support::build_seller(vat_status);
    build_preview(
        &seller,
        &from_json_value::<ArcaInvoice>(invoice).unwrap().canonicalize(),
        date(2027, 1, 29),
    )
}

fn preview_changes(changes: Value) -> ArcaPreview {
    preview_as(VatStatus::Registered, changes)
}

fn build_line(quantity: &str, unit_price: &str, vat: &str) -> Value {
    json!({"description": "Café", "quantity": quantity, "unit_price": unit_price, "vat": vat})
}

fn build_buyer(vat_status: &str) -> Value {
    json!({"id_type": "cuit", "id": "30-22222222-9", "vat_status": vat_status})
}

fn describe_findings(preview: &ArcaPreview) -> String {
    preview
        .findings
        .iter()
        .map(|finding| format!("{} {}", finding.code, finding.field))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn preview_with_tax_inclusive_prices_totals_the_lines() {
    let totals = preview_changes(
        json!({"lines": [build_line("1000", "1.50", "21"), build_line("1", "500.00", "10.5")]}),
    )
    .totals
    .unwrap();
    let vat: Vec<_> =
        totals.vat_amounts.iter().map(|vat| format!("{} {} {}", vat.id, vat.base, vat.amount)).collect();
    assert_eq!(vat, ["4 452.49 47.51", "5 1239.67 260.33"]);
    assert_eq!(totals.total.to_string(), "2000.00");
}

#[test]
fn preview_with_net_prices_applies_vat_discounts_and_taxes() {
    let mut discounted = build_line("3", "100", "21");
    discounted["discount"] = json!("50");
    let lines = [
        discounted,
        build_line("1", "1000", "2.5"),
        build_line("1", "150", "exempt"),
        build_line("1", "600", "untaxed"),
    ];
    let taxes = json!([{"id": 7, "rate": "3"}, {"id": 4, "amount": "12.34"}, {"id": 6, "rate": "0"}]);
    let preview = preview_changes(
        json!({"prices_include_tax": false, "lines": lines, "discount": "200", "other_taxes": taxes}),
    );
    assert_eq!(preview.line_amounts, [dec!(250), dec!(1000), dec!(150), dec!(600)]);
    let totals = preview.totals.unwrap();
    assert_eq!(
        [totals.net, totals.vat, totals.exempt, totals.untaxed],
        [dec!(1125), dec!(69.75), dec!(135), dec!(540)]
    );
    assert_eq!((totals.other_taxes, totals.tax_amounts.len(), totals.total), (dec!(46.09), 2, dec!(1915.84)));
}

#[test]
fn preview_with_midpoint_amounts_rounds_to_even() {
    let amounts =
        preview_changes(json!({"lines": [build_line("0.5", "0.25", "0"), build_line("0.5", "0.27", "0")]}))
            .line_amounts;
    assert_eq!(amounts, [dec!(0.12), dec!(0.14)]);
}

#[test]
fn preview_with_each_vat_status_selects_class() {
    let for_buyer = |status| preview_changes(json!({"buyer": build_buyer(status)})).voucher_type;
    assert_eq!(["registered", "monotributo", "social_monotributo", "promoted_worker"].map(for_buyer), [1; 4]);
    assert_eq!(
        ["exempt", "final_consumer", "not_reached", "foreign_customer", "released"].map(for_buyer),
        [6; 5]
    );
    assert_eq!(
        ["debit_note", "credit_note"].map(|kind| preview_changes(json!({"kind": kind})).voucher_type),
        [7, 8]
    );
    for issuer in [VatStatus::Monotributo, VatStatus::Exempt] {
        let lines = json!([{"description": "Café", "quantity": 2, "unit_price": 50}]);
        let preview = preview_as(issuer, json!({"buyer": build_buyer("registered"), "lines": lines}));
        let totals = preview.totals.unwrap();
        assert_eq!((preview.letter.as_str(), preview.voucher_type, preview.valid), ("C", 11, true));
        assert_eq!((totals.net, totals.vat_amounts.len(), totals.total), (dec!(100), 0, dec!(100)));
    }
    assert_eq!(describe_findings(&preview_as(VatStatus::Monotributo, json!({}))), "10071 lines[0].vat");
}

#[test]
fn preview_with_one_violation_returns_one_finding() {
    let period = json!({"start": "2027-01-01", "end": "2027-01-20"});
    let original = |voucher_type| json!([{"voucher_type": voucher_type, "point_of_sale": 1, "number": 485}]);
    let with = |field: &str, value: &str| {
        let mut line = build_line("1", "121", "21");
        line[field] = json!(value);
        json!({"lines": [line]})
    };
    #[rustfmt::skip]
    let cases = [
        (json!({}), ""),
        (json!({"point_of_sale": 99999}), "10004 point_of_sale"),
        (json!({"number": 0}), "10016 number"),
        (json!({"lines": []}), "lines lines"),
        (json!({"lines": vec![build_line("1", "1", "21"); 10_001]}), "lines lines"),
        (with("quantity", "0"), "amount lines[0].quantity"),
        (with("unit_price", "-1"), "amount lines[0].unit_price"),
        (with("unit_price", "0.1234567"), "10056 lines[0].unit_price"),
        (with("unit_price", "79228162514264337593543950335"), "10056 lines[0].unit_price"),
        (with("quantity", "9999999999999"), "10056 lines[0]"),
        (with("discount", "121.01"), "discount lines[0].discount"),
        (with("vat", "19"), "10070 lines[0].vat"),
        (with("description", " "), "text lines[0].description"),
        (with("description", "a\u{1b}b"), "text lines[0].description"),
        (with("unit_price", "0.01"), "10018 lines"),
        (json!({"discount": "122"}), "discount discount"),
        (json!({"other_taxes": [{"id": 12, "rate": 1}]}), "tax_id other_taxes[0].id"),
        (json!({"other_taxes": [{"id": 1}]}), "10024 other_taxes[0]"),
        (json!({"other_taxes": [{"id": 99, "amount": 1}]}), "10042 other_taxes[0].description"),
        (with("unit_price", "9999999.99"), ""),
        (with("unit_price", "10000000"), "10015 buyer"),
        (json!({"currency": "usd", "exchange_rate": 1100, "lines": [build_line("1", "9091", "21")]}), "10015 buyer"),
        (json!({"buyer": {"id_type": "cuit", "id": "30222222220", "vat_status": "exempt"}}), "check_digit buyer.id"),
        (json!({"buyer": {"id_type": "dni", "id": "12.345.678", "name": "", "address": " "}}), ""),
        (json!({"buyer": {"id_type": "passport", "id": "AB123"}}), "10015 buyer.id"),
        (json!({"buyer": {"id_type": "cuit", "id": "30222222229"}}), "10246 buyer.vat_status"),
        (json!({"buyer": {"id_type": "dni", "id": 1234567, "vat_status": "registered"}}), "10013 buyer.id_type"),
        (json!({"buyer": {"id_type": "cuit", "id": "20111111112", "vat_status": "exempt"}}), "10069 buyer.id"),
        (json!({"buyer": {"id_type": "cuit", "id": "23000000000", "vat_status": "uncategorized"}}), "10067 other_taxes"),
        (json!({"currency": "ARS", "exchange_rate": "1.00"}), ""),
        (json!({"exchange_rate": 2}), "10039 exchange_rate"),
        (json!({"paid_in_currency": true}), "10241 paid_in_currency"),
        (json!({"currency": "XXX", "exchange_rate": 2}), "currency currency"),
        (json!({"currency": "USD", "exchange_rate": 0}), "10119 exchange_rate"),
        (json!({"currency": "DOL", "exchange_rate": "0.0009"}), "10119 exchange_rate"),
        (json!({"date": "2027-01-24"}), ""),
        (json!({"date": "2027-01-23"}), "10016 date"),
        (json!({"date": "2027-01-19", "concept": "services", "service_period": period}), ""),
        (json!({"date": "2027-01-18", "concept": "services", "service_period": period}), "10016 date"),
        (json!({"date": "2027-01-30"}), "future_date date"),
        (json!({"date": "2027-01-31", "allow_future_date": true}), ""),
        (json!({"date": "2027-02-01", "allow_future_date": true}), "10152 date"),
        (json!({"concept": "mixed"}), "10049 service_period"),
        (json!({"payment_due": "2027-02-01"}), "10049 payment_due"),
        (json!({"concept": "services", "service_period": {"start": "2027-01-02", "end": "2027-01-01"}}), "10032 service_period"),
        (json!({"concept": "services", "service_period": period, "payment_due": "2027-01-28"}), "10036 payment_due"),
        (json!({"kind": "credit_note"}), "10197 associated"),
        (json!({"kind": "credit_note", "associated": original(6)}), ""),
        (json!({"kind": "credit_note", "associated": original(1)}), "10040 associated[0].voucher_type"),
        (json!({"associated_period": period}), "10198 associated_period"),
        (json!({"kind": "debit_note", "associated_period": {"start": "2027-01-01", "end": "2027-01-30"}}), "10208 associated_period"),
        (with("unit", "99"), "unit lines[0].unit"),
        (json!({"optionals": [{"id": 2101, "value": "1"}]}), "10169 optionals[0].id"),
    ];
    for (changes, expected) in cases {
        let preview = preview_changes(changes.clone());
        assert_eq!(
            (describe_findings(&preview).as_str(), preview.valid),
            (expected, expected.is_empty()),
            "{changes:.300}"
        );
        assert!(
            preview
                .findings
                .iter()
                .all(|finding| !finding.spanish.is_empty() && finding.spanish != finding.english)
        );
    }
}

/// Applies each change to the `valid` invoice, and asserts the expected findings. A null removes a field.
fn check_changes(valid: &Value, cases: &[(&str, Value, &str)]) {
    assert_eq!(describe_findings(&preview_changes(valid.clone())), "");
    for (path, value, expected) in cases {
        let mut invoice = valid.clone();
        let (parent, field) = path.rsplit_once('/').unwrap();
        invoice.pointer_mut(parent).unwrap()[field] = value.clone();
        assert_eq!(describe_findings(&preview_changes(invoice)), *expected, "{path}");
    }
}

#[test]
fn preview_with_invalid_export_returns_rule_finding() {
    let export = json!({
        "country": 203, "customer_name": "Cliente", "customer_address": "Rua 1", "customer_tax_id": "12",
        "payment_terms": "30 días", "incoterms": "fob", "permits": [{"id": "27 001 ec01 000123 a"}],
    });
    let lines = json!([{"description": "Vino", "quantity": 10_000, "unit_price": 5}]);
    let valid = json!({"export": export, "lines": lines, "currency": "USD", "exchange_rate": 1100});
    assert_eq!(
        (preview_changes(valid.clone()).letter.as_str(), preview_changes(valid.clone()).voucher_type),
        ("E", 19)
    );
    #[rustfmt::skip]
    check_changes(&valid, &[
        ("/buyer", build_buyer("registered"), "export buyer"),
        ("/itemized", json!(true), "export itemized"),
        ("/other_taxes", json!([{"id": 1, "amount": 1}]), "export other_taxes"),
        ("/lines/0/vat", json!(21), "vat lines[0].vat"),
        ("/lines/0/unit", json!(12), "1790 lines[0].unit"),
        ("/exchange_rate", json!("0.0009"), "1667 exchange_rate"),
        ("/date", json!("2027-01-23"), "1500 date"),
        ("/concept", json!("services"), "1736 export.permits"),
        ("/kind", json!("credit_note"), "2047 associated, 1736 export.permits"),
        ("/export/country", json!(76), "1560 export.country"),
        ("/export/customer_name", json!(""), "text export.customer_name"),
        ("/export/customer_tax_id", json!(" "), "1580 export.customer_tax_id"),
        ("/export/country_cuit", json!("5500"), "1570 export.country_cuit"),
        ("/export/payment_terms", Value::Null, "1620 export.payment_terms"),
        ("/export/incoterms", Value::Null, "1640 export.incoterms"),
        ("/export/incoterms", json!("DAT"), "1640 export.incoterms"),
        ("/export/permits/0/id", json!("123"), "1740 export.permits[0].id"),
        ("/export/permits/0/country", json!(1), "1750 export.permits[0].country"),
    ]);
}

#[test]
fn preview_with_invalid_fce_returns_rule_finding() {
    let bare = preview_changes(json!({"buyer": build_buyer("registered"), "fce": {}}));
    assert_eq!(
        (bare.voucher_type, describe_findings(&bare).as_str()),
        (201, "10163 payment_due, 10168 fce.cbu, 10216 fce.transfer")
    );
    let fce = json!({"cbu": "01100000-00000000000001", "transfer": "SCA", "alias": "mi.cuenta"});
    #[rustfmt::skip]
    check_changes(&json!({"buyer": build_buyer("exempt"), "fce": fce, "payment_due": "2027-03-01"}), &[
        ("/buyer", Value::Null, "10013 buyer"),
        ("/payment_due", json!("2027-01-28"), "10036 payment_due, 10164 payment_due"),
        ("/date", json!("2027-01-31"), "10016 date"),
        ("/fce/cbu", json!("0110"), "10165 fce.cbu"),
        ("/fce/alias", json!("mi"), "10166 fce.alias"),
        ("/fce/annuls", json!(true), "10171 fce.annuls"),
    ]);
    let associated = json!([{"voucher_type": 201, "point_of_sale": 1, "number": 1, "date": "2027-01-20"}]);
    #[rustfmt::skip]
    check_changes(&json!({"buyer": build_buyer("registered"), "fce": {}, "kind": "credit_note", "associated": associated}), &[
        ("/fce/transfer", json!("adc"), "10172 fce"),
        ("/payment_due", json!("2027-03-01"), "10175 payment_due"),
        ("/associated/0/date", Value::Null, "10158 associated"),
        ("/associated/0/voucher_type", json!(1), "10040 associated[0].voucher_type"),
        ("/fce", Value::Null, "10040 associated[0].voucher_type"),
    ]);
}

#[test]
fn preview_with_invalid_items_returns_rule_finding() {
    let mut line = build_line("1", "121", "21");
    line["gtin"] = json!(7_790_001_001_054_i64);
    #[rustfmt::skip]
    check_changes(&json!({"itemized": true, "lines": [line]}), &[
        ("/lines/0/gtin", json!(""), "503 lines[0].gtin"),
        ("/lines/0/gtin_units", json!(0), "501 lines[0].gtin_units"),
        ("/lines/0/vat", json!(19), "512 lines[0].vat"),
        ("/lines/0/unit_price", json!(10_000_000), "128 buyer"),
        ("/optionals", json!([{"id": 2, "value": "1"}]), "optionals optionals"),
        ("/other_taxes", json!([{"id": 99, "amount": 1, "description": "x".repeat(26)}]), "text other_taxes[0].description"),
    ]);
    line["vat"] = Value::Null;
    assert_eq!(
        describe_findings(&preview_as(VatStatus::Monotributo, json!({"itemized": true, "lines": [line]}))),
        "100 itemized"
    );
}

#[test]
fn preview_with_several_violations_returns_all_findings() {
    let preview = preview_changes(
        json!({"point_of_sale": 0, "lines": [build_line("0", "1", "19")], "currency": "USD", "exchange_rate": 0}),
    );
    let expected = "amount lines[0].quantity, 10070 lines[0].vat, 10119 exchange_rate, 10004 point_of_sale";
    assert_eq!(describe_findings(&preview), expected);
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn calculate_totals_with_random_lines_meets_sum_rules(
        lines in prop::collection::vec((1..50_000_i64, 0..9_000_000_000_i64, 0..8_usize), 1..40),
        prices_include_tax: bool,
        percent_off in 0..=100_i64,
    ) {
        let treatments = ["0", "2.5", "5", "10.5", "21", "27", "exempt", "untaxed"];
        let text = |units, scale| Decimal::new(units, scale).to_string();
        let lines: Vec<_> = lines.iter().map(|&(quantity, price, vat)| build_line(&text(quantity, 3), &text(price, 4), treatments[vat])).collect();
        let line_sum: Decimal = preview_changes(json!({"lines": lines})).line_amounts.iter().sum();
        let discount = (line_sum * Decimal::new(percent_off, 2)).round_dp(2);
        let totals = preview_changes(json!({"lines": lines, "prices_include_tax": prices_include_tax, "discount": discount})).totals.unwrap();

        prop_assert_eq!(totals.total, totals.net + totals.vat + totals.exempt + totals.untaxed + totals.other_taxes);
        prop_assert_eq!(totals.net, totals.vat_amounts.iter().map(|vat| vat.base).sum());
        prop_assert_eq!(totals.vat, totals.vat_amounts.iter().map(|vat| vat.amount).sum());
        prop_assert_eq!(line_sum - discount, if prices_include_tax { totals.total } else { totals.total - totals.vat });
        for vat in totals.vat_amounts {
            let (_, rate) = [(3, 0), (9, 25), (8, 50), (4, 105), (5, 210), (6, 270)].into_iter().find(|(id, _)| *id == vat.id).unwrap();
            prop_assert!(vat.base > Decimal::ZERO && (vat.base * Decimal::new(rate, 3) - vat.amount).abs() <= dec!(0.01));
        }
    }

    /// WSMTXCA's rules 511, 515, 519, 116 and 401, by their absolute tolerance alone.
    #[test]
    fn build_items_with_random_lines_meets_sum_rules(
        lines in prop::collection::vec((1..900_000_000_i64, 0..9_000_000_i64, 0..6_usize, 0..=100_i64), 1..12),
        (prices_include_tax, is_class_a) in any::<(bool, bool)>(),
        scale in 0..=6_u32,
    ) {
        let rates = [(3, dec!(0)), (9, dec!(2.5)), (8, dec!(5)), (4, dec!(10.5)), (5, dec!(21)), (6, dec!(27))];
        let lines = lines.iter().map(|&(quantity, price, vat, percent_off)| {
            let (quantity, price) = (Decimal::new(quantity, scale), Decimal::new(price, 6));
            let discount = (quantity * price * Decimal::new(percent_off, 2)).trunc_with_scale(2);
            json!({"description": "x", "quantity": quantity, "unit_price": price, "vat": rates[vat].1, "discount": discount, "gtin": "77900001"})
        });
        let buyer = build_buyer(if is_class_a { "registered" } else { "exempt" });
        let voucher = crate::arca::invoice::test_support::build_voucher(json!({
            "point_of_sale": 1, "itemized": true, "prices_include_tax": prices_include_tax, "buyer": buyer,
            "lines": lines.collect::<Vec<_>>(),
        }));
        let (cent, count) = (dec!(0.01), Decimal::from(voucher.items.len()));
        for item in &voucher.items {
            let rate = rates.iter().find(|(id, _)| Some(*id) == item.vat_id).unwrap().1 / dec!(100);
            let price = item.price.as_ref().unwrap();
            let base = price.quantity * price.unit_price - price.discount;
            prop_assert!(base >= Decimal::ZERO && price.unit_price.scale() <= 6 && price.discount.scale() <= 6);
            prop_assert!((if is_class_a { base + base * rate } else { base } - item.amount).abs() <= cent, "{item:?}");
            prop_assert!(!is_class_a || (base * rate - item.vat).abs() <= cent, "{item:?}");
        }
        let sum = |part: fn(&crate::arca::invoice::items::Item) -> Decimal| voucher.items.iter().map(part).sum::<Decimal>();
        prop_assert!((sum(|item| item.amount) - voucher.totals.total).abs() <= cent * count);
        prop_assert!((sum(|item| item.vat) - voucher.totals.vat).abs() <= cent * count);
    }
}
