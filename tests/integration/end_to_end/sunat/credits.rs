//! Credit notes for part of a sale.

use serde_json::{Value, json};
use talonario::{Decimal, Result, SunatCredit, SunatLine};
use talonario_tests::fixtures::list_codes;
use talonario_tests::sunat_fixtures::build_invoice;

use super::SunatFixture;

/// Issues two lines of 100, tax included. The first is taxed, and the second has `second_tax`.
fn issue_two_lines(fixture: &SunatFixture, second_tax: &str, discount: i64) -> Vec<SunatLine> {
    let lines = ["taxed", second_tax].map(|tax| build_line(100.into(), tax));
    let sale = build_invoice(json!({"prices_include_tax": true, "lines": lines, "discount": discount}));
    fixture.issue_invoice("sale", sale.clone());
    sale.lines
}

fn build_line(price: Decimal, tax: &str) -> Value {
    json!({"description": "Cable", "quantity": 1, "unit_price": price, "tax": tax})
}

fn build_line_credit(line: &SunatLine) -> SunatCredit {
    SunatCredit { lines: Some(vec![line.clone()]), ..SunatCredit::default() }
}

fn issue_credit(fixture: &SunatFixture, key: &str, credit: SunatCredit) -> Result<Decimal> {
    Ok(fixture.sunat.credit(key, "sale", Some(credit))?.total)
}

#[test]
fn credit_partial_prorates_discount_unless_one_is_given() {
    let fixture = SunatFixture::new(false);
    let lines = issue_two_lines(&fixture, "taxed", 50);
    assert_eq!(issue_credit(&fixture, "a", build_line_credit(&lines[0])), Ok(75.into()));
    assert_eq!(
        issue_credit(
            &fixture,
            "b",
            SunatCredit { discount: Some(40.into()), ..build_line_credit(&lines[1]) }
        ),
        Ok(60.into())
    );
    let huge = SunatLine { quantity: Decimal::MAX, ..lines[0].clone() };
    assert!(issue_credit(&fixture, "huge", build_line_credit(&huge)).is_err());
}

#[test]
fn credit_above_original_amount_names_both_amounts() {
    let fixture = SunatFixture::new(false);
    let lines = issue_two_lines(&fixture, "exonerated", 50);
    let undiscounted = SunatCredit { discount: Some(0.into()), ..build_line_credit(&lines[0]) };
    let error = issue_credit(&fixture, "a", undiscounted).unwrap_err();
    assert_eq!(list_codes(error.findings()), ["3503"]);
    assert!(error.to_string().contains("`taxed` is 84.75, over the original's 63.56"), "{error}");
}

#[test]
fn credit_same_line_twice_returns_error() {
    for index in 0..2 {
        let fixture = SunatFixture::new(false);
        let lines = issue_two_lines(&fixture, "exonerated", 120);
        assert_eq!(issue_credit(&fixture, "once", build_line_credit(&lines[index])), Ok(40.into()));
        assert_eq!(
            list_codes(
                issue_credit(&fixture, "twice", build_line_credit(&lines[index])).unwrap_err().findings()
            ),
            ["3503"]
        );
        assert_eq!(issue_credit(&fixture, "other", build_line_credit(&lines[1 - index])), Ok(40.into()));
    }
}

#[test]
fn credit_each_line_sums_to_total_within_rounding() {
    let fixture = SunatFixture::new(false);
    for seed in 1..=60_i64 {
        let get_tax =
            |index: i64| ["taxed", "taxed", "exonerated", "unaffected"][(seed * index / 3 % 4) as usize];
        let get_price = |index: i64| Decimal::new(500 + seed * index * index * 7_919 % 9_973, 2);
        let mut lines: Vec<_> =
            (1..=2 + seed % 5).map(|index| build_line(get_price(index), get_tax(index))).collect();
        lines.push(json!({"description": "Gift", "quantity": 1, "unit_price": 30, "free": "bonus"}));
        let discount = Decimal::new(seed * 13, 2);
        let sale =
            build_invoice(json!({"prices_include_tax": seed % 2 == 0, "lines": lines, "discount": discount}));
        let (key, mut remaining) =
            (seed.to_string(), fixture.issue_invoice(&seed.to_string(), sale.clone()).total);
        for (index, line) in sale.lines.iter().enumerate() {
            remaining -= fixture
                .sunat
                .credit(&format!("{key}-{index}"), &key, Some(build_line_credit(line)))
                .unwrap()
                .total;
        }
        assert!(remaining.abs() < Decimal::new(lines.len() as i64, 2), "{seed}: {remaining}");
    }
}
