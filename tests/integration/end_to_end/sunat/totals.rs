//! Totals of the published examples and of random invoices.

use serde_json::{Value, json};
use talonario::{Decimal, SunatTotals};
use talonario_tests::sunat_fixtures::{build_invoice, generate_invoice};

use super::SunatFixture;

fn preview_totals(fixture: &SunatFixture, fields: Value) -> SunatTotals {
    let preview = fixture.sunat.preview(build_invoice(fields)).unwrap();
    assert!(preview.valid, "{:?}", preview.findings);
    preview.totals.unwrap()
}

fn build_line(quantity: i32, unit_price: &str, mut extra_fields: Value) -> Value {
    (extra_fields["description"], extra_fields["quantity"], extra_fields["unit_price"]) =
        (json!("Artículo"), json!(quantity), json!(unit_price));
    extra_fields
}

/// The input of each published example, by file name.
fn list_examples() -> Vec<(&'static str, Value)> {
    let (plain, bag) = (json!({}), json!({"plastic_bag": true}));
    let build_free_fields = |reason| json!({"tax": "unaffected", "free": reason});
    let with_tax = |lines: Value, discount: &str| json!({"prices_include_tax": true, "lines": lines, "discount": discount});
    let single_line = |price: &str, mut extra_fields: Value| {
        extra_fields["line"] = json!({"quantity": 1, "unit_price": price});
        extra_fields
    };
    let build_advances = |amount| json!({"advances": [{"series": "F009", "number": 1, "amount": amount}, {"series": "F009", "number": 2, "amount": amount}]});
    let build_instalment = |amount| json!({"due": "2027-02-04", "amount": amount});
    let reschedule =
        json!({"kind": "credit_note", "reason": 13, "description": "Plazo", "series": "F009", "number": 1});
    let computers = json!([
        build_line(2000, "98", json!({"discount": 19_600})),
        build_line(300, "620", json!({"discount": 27_900})),
        build_line(250, "52", json!({"tax": "exonerated"})),
        build_line(500, "196", plain.clone()),
        build_line(5, "30", build_free_fields("bonus")),
    ]);
    let drinks = json!([
        build_line(
            2000,
            "21.9173898305",
            json!({"discount": "8766.96", "isc": {"system": "retail_price", "rate": "27.8", "amount": 37}})
        ),
        build_line(
            300,
            "14.4864551644",
            json!({"discount": "217.30", "isc": {"system": "value", "rate": 17}})
        ),
        build_line(100, "0.5", build_free_fields("advertising")),
    ]);
    let free_bag = json!({"tax": "unaffected", "free": "bonus", "plastic_bag": true});
    vec![
        (
            "20000000001-01-F001-7101",
            json!({"lines": [build_line(2, "50", plain.clone()), build_line(4, "0.05", bag.clone())]}),
        ),
        (
            "12345678912-01-F001-1",
            json!({"lines": [build_line(10, "100", plain.clone()), build_line(10, "100", plain.clone())]}),
        ),
        ("20606433094-01-F001-1", single_line("100", json!({"instalments": [build_instalment(118)]}))),
        ("20606433094-01-F001-11", single_line("100", plain.clone())),
        ("20606433094-01-F001-2", json!({"lines": [build_line(1, "1250", build_free_fields("prize"))]})),
        (
            "20606433094-01-F001-3",
            single_line(
                "1000",
                json!({"detraction": {"code": 22, "rate": 12, "amount": 123, "account": "1"}}),
            ),
        ),
        ("20606433094-01-F001-4", with_tax(computers, "22275")),
        ("20606433094-01-F001-5", json!({"lines": drinks, "perception": "sale"})),
        ("20606433094-01-F001-6", single_line("1000", build_advances(118))),
        ("20606433094-01-F001-7", single_line("1000", build_advances(590))),
        ("20606433094-01-F001-8", single_line("1000", json!({"retention": true}))),
        ("20606433094-01-F001-9", single_line("1000", json!({"perception": "fuel"}))),
        (
            "20606433094-07-F001-1",
            single_line(
                "0",
                json!({"note": reschedule, "instalments": [build_instalment(59), build_instalment(59)]}),
            ),
        ),
        (
            "20606433094-03-B001-1",
            with_tax(
                json!([
                    build_line(1, "998", plain.clone()),
                    build_line(1, "750", plain.clone()),
                    build_line(1, "4.8", build_free_fields("bonus"))
                ]),
                "87.40",
            ),
        ),
        (
            "20606433094-03-B001-2",
            with_tax(json!([build_line(1, "10", plain.clone()), build_line(1, "1", bag)]), "0"),
        ),
        (
            "20606433094-03-B001-3",
            with_tax(json!([build_line(1, "10", plain), build_line(1, "1", free_bag)]), "0"),
        ),
        ("20606433094-03-B001-4", with_tax(json!([build_line(1, "1250", json!({"free": "staff"}))]), "0")),
    ]
}

/// The non-zero tax bases, tax amounts and totals in `xml`.
fn parse_amounts(xml: &str) -> Vec<(String, Decimal)> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let is_named = |node: &roxmltree::Node, names: &[&str]| names.contains(&node.tag_name().name());
    let blocks =
        document.root_element().children().filter(|node| is_named(node, &["TaxTotal", "LegalMonetaryTotal"]));
    let amounts = blocks
        .flat_map(|block| block.descendants())
        .filter(|node| node.has_attribute("currencyID"))
        .map(|node| {
            let subtotal = node.parent().filter(|parent| is_named(parent, &["TaxSubtotal"]));
            let tax = subtotal
                .and_then(|subtotal| subtotal.descendants().rfind(|node| is_named(node, &["ID"]))?.text());
            (
                format!("{} {}", node.tag_name().name(), tax.unwrap_or_default()),
                node.text().unwrap().parse().unwrap(),
            )
        });
    let mut amounts: Vec<(String, Decimal)> = amounts.collect();
    amounts.retain(|(_, amount)| !amount.is_zero());
    amounts.sort();
    amounts
}

#[test]
fn totals_of_published_examples_match() {
    let Some(reference) = talonario_tests::fixtures::find_reference_directory("sunat/data/documents") else {
        return;
    };
    let (fixture, examples) = (SunatFixture::new(false), list_examples());
    let directories =
        ["accepted", "examples", "resigned"].map(|name| reference.join(name).read_dir().unwrap());
    let mut compared_count = 0;
    for path in directories.into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if !["01", "03", "07"].contains(&&name[12..14]) {
            continue;
        }
        fixture.issue_invoice(
            name,
            build_invoice(examples.iter().find(|(known, _)| *known == name).unwrap().1.clone()),
        );
        let mut expected =
            parse_amounts(&std::fs::read(&path).unwrap().into_iter().map(char::from).collect::<String>());
        // In these two examples, the line total differs by one cent from their own tax bases. Ours matches
        // the bases.
        let correction_cents = [("F001-4", -1), ("B001-1", 1)]
            .iter()
            .find(|(end, _)| name.ends_with(end))
            .map_or(0, |(_, cents)| *cents);
        expected
            .iter_mut()
            .filter(|(name, _)| name.starts_with("LineExt"))
            .for_each(|(_, sum)| *sum += Decimal::new(correction_cents, 2));
        assert_eq!(parse_amounts(&fixture.sunat.xml(name, None).unwrap()), expected, "{name}");
        compared_count += 1;
    }
    assert_eq!(compared_count, examples.len());
}

#[test]
fn totals_of_credit_sale_exclude_detraction_from_instalments() {
    let fixture = SunatFixture::new(false);
    let fields = json!({
        "line": {"quantity": 1, "unit_price": 5500},
        "detraction": {"code": 37, "rate": 12, "account": "00-045-091619"},
        "instalments": [{"due": "2027-02-04"}],
    });
    let totals = preview_totals(&fixture, fields.clone());
    assert_eq!(
        [totals.total, totals.detraction, totals.instalments[0]].map(|amount| amount.to_string()),
        ["6490.00", "779.00", "5711.00"]
    );
    fixture.issue_invoice("a", build_invoice(fields));
    assert_eq!(fixture.sunat.xml("a", None).unwrap().matches("<cbc:ID>Detraccion<").count(), 2);
}

#[test]
fn totals_use_rate_of_invoice_date_or_original_date() {
    let fixture = SunatFixture::new(false);
    let calculate_igv = |fields| preview_totals(&fixture, fields).igv.to_string();
    assert_eq!(
        [
            calculate_igv(json!({})),
            calculate_igv(json!({"reduced_rate": true})),
            calculate_igv(json!({"line": {"tax": "ivap"}}))
        ],
        ["18.00", "15.00", "4.00"]
    );
    fixture.issue_invoice(
        "old",
        build_invoice(json!({"series": "B001", "reduced_rate": true, "date": "2026-12-31"})),
    );
    assert_eq!(fixture.sunat.credit("note", "old", None).unwrap().total.to_string(), "110.50");
}

#[test]
fn totals_with_tax_included_match_line_prices_and_full_credit() {
    let fixture = SunatFixture::new(false);
    for seed in 0..150 {
        let (key, fields) = (seed.to_string(), generate_invoice(seed));
        let (total, totals) = (
            fixture.issue_invoice(&key, fields.clone()).total,
            fixture.sunat.preview(fields.clone()).unwrap().totals.unwrap(),
        );
        assert_eq!(
            fixture.sunat.credit(&format!("note-{seed}"), &key, None).unwrap().total,
            total,
            "seed {seed}"
        );
        let or_zero = Option::<Decimal>::unwrap_or_default;
        let line_amounts = fields.lines.iter().filter(|line| line.free.is_none()).map(|line| {
            let amount = (line.quantity * line.unit_price + Decimal::new(5, 3)).trunc_with_scale(2);
            amount - or_zero(line.discount) + or_zero(line.charge)
        });
        let extras = or_zero(fields.charge) + or_zero(fields.service_charge) + or_zero(fields.rounding)
            - or_zero(fields.discount);
        assert!(
            !fields.prices_include_tax
                || total == line_amounts.sum::<Decimal>() + extras + totals.icbper - totals.advances,
            "seed {seed}"
        );
    }
}

#[test]
fn credit_with_line_reduced_to_zero_returns_original_total() {
    let fixture = SunatFixture::new(false);
    let lines =
        ["100", "0.01"].map(|price| json!({"description": "Cable", "quantity": 1, "unit_price": price}));
    let prepaid = json!({"advances": [{"series": "F009", "number": 1, "amount": 118}]});
    for (key, fields) in [("discounted", json!({"lines": lines, "discount": 60})), ("prepaid", prepaid)] {
        let total = fixture.issue_invoice(key, build_invoice(fields)).total;
        assert_eq!(fixture.sunat.credit(&format!("note-{key}"), key, None).unwrap().total, total);
    }
}

#[test]
fn totals_with_extreme_amounts_do_not_panic() {
    let fixture = SunatFixture::new(false);
    let extremes = [
        "0",
        "-1",
        "0.01",
        "0.0000000001",
        "1",
        "999.99",
        "99999",
        "999999999",
        "999999999999.99",
        "79228162514264337593543950335",
    ];
    let random = &mut fastrand::Rng::with_seed(1);
    let mut valid_count = 0;
    for key in 0..5_000 {
        let mut choose_extreme =
            |one_in: u8| (random.u8(..one_in) == 0).then(|| random.choice(extremes).unwrap());
        let isc = choose_extreme(4).map(|amount| json!({"system": if key % 2 == 0 { "fixed" } else { "retail_price" }, "amount": amount, "rate": choose_extreme(2)}));
        let line = json!({"quantity": choose_extreme(1), "unit_price": choose_extreme(1), "discount": choose_extreme(5), "charge": choose_extreme(5), "isc": isc, "plastic_bag": choose_extreme(5).is_some()});
        let advances =
            choose_extreme(5).map(|amount| json!({"series": "F009", "number": 1, "amount": amount}));
        let fields = json!({
            "line": line, "prices_include_tax": choose_extreme(2).is_some(), "discount": choose_extreme(5), "charge": choose_extreme(5), "advances": advances.as_slice(),
            "currency": "USD", "exchange_rate": choose_extreme(1), "detraction": choose_extreme(5).map(|rate| json!({"code": 37, "rate": rate, "account": "1"})),
        });
        valid_count += i32::from(fixture.sunat.unrecorded_zip(build_invoice(fields), 1).is_ok());
    }
    assert!(valid_count > 20);
}
