//! Fixtures for the services' tests, and one-line descriptions of parse results.
#![allow(clippy::unwrap_used, reason = "test code")]

use jiff::civil::date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::payload::Voucher;
use super::preview::build_preview;
use super::query_results::ArcaTableRow;
use super::response::parse_table_row;
use super::seller::{Seller, SellerOptions};
use crate::arca::soap::ParseResult;
use crate::arca::{ArcaInvoice, VatStatus};
use crate::encoding::json::{from_json_value, to_json};
use crate::encoding::xml;
use crate::encoding::xml::NodeExt;
use crate::journal::RevisionRow;
use crate::journal::Series;
use crate::journal::sequence::{Authorization, AuthorizedVoucher, BatchResult, NumberedDocument, Rejection};
use crate::model::finding::Finding;
use crate::net::soap;

pub fn build_series(point_of_sale: i32, voucher_type: i32) -> Series {
    Series { hash: Default::default(), name: point_of_sale.to_string(), voucher_type }
}

pub fn build_seller(vat_status: VatStatus) -> Seller {
    let [tax_id, name, address] = ["20111111112", "Ejemplo", "Calle 1"].map(str::to_owned);
    Seller {
        tax_id,
        name,
        address,
        vat_status,
        gross_income_number: None,
        activity_start: None,
        options: SellerOptions::default(),
    }
}

pub fn build_voucher(invoice: serde_json::Value) -> Voucher {
    let (seller, invoice) = (
        build_seller(VatStatus::Registered),
        from_json_value::<ArcaInvoice>(invoice).unwrap().canonicalize(),
    );
    let preview = build_preview(&seller, &invoice, date(2021, 6, 20));
    assert_eq!(preview.findings, []);
    Voucher::new(&seller, &invoice, preview.totals.unwrap())
}

pub fn build_numbered_document(voucher: &Voucher, number: i64, date: &str) -> NumberedDocument {
    let content = RevisionRow { payload: to_json(voucher), ..Default::default() }.into();
    NumberedDocument { number, date: date.parse().unwrap(), content }
}

/// Reads the result inside a response or, for a service that has none, the response.
pub fn parse_reply<T>(reply: &str, read: impl FnOnce(Node) -> ParseResult<T>) -> ParseResult<T> {
    let is_result = |node: &Node| node.tag_name().name().ends_with("Result");
    soap::parse_response(reply, |response| read(response.children().find(is_result).unwrap_or(response)))
        .map_err(|cause| format!("{cause:?}"))
}

pub fn join_codes(findings: &[Finding]) -> String {
    findings.iter().map(|finding| finding.code.as_str()).collect::<Vec<_>>().join("+")
}

fn describe(Authorization { code, expires, findings }: &Authorization) -> String {
    assert!(!findings.iter().any(Finding::is_error));
    format!("{code} {expires} {}", join_codes(findings)).trim().to_owned()
}

fn describe_result<T>(parse_result: ParseResult<T>, describe: impl FnOnce(T) -> String) -> String {
    match parse_result {
        Err(_) => "outcome unknown".to_owned(),
        Ok(Err(errors)) => format!("error {}", join_codes(&errors)),
        Ok(Ok(read)) => describe(read),
    }
}

pub fn describe_batch_result(parse_result: ParseResult<BatchResult>) -> String {
    describe_result(parse_result, |answer| {
        let rejection = answer.rejection.map(|rejection| match rejection {
            Rejection::Content { indexes, findings } => {
                format!("{indexes:?} refused {}", join_codes(&findings))
            }
            Rejection::OutOfSequence { findings } => format!("out of sequence {}", join_codes(&findings)),
        });
        answer.granted.iter().map(describe).chain(rejection).collect::<Vec<_>>().join(", ")
    })
}

pub fn describe_lookup(parse_result: ParseResult<Option<AuthorizedVoucher>>) -> String {
    let line = |voucher: AuthorizedVoucher| {
        format!(
            "{} {} {}",
            voucher.date,
            Voucher::parse_payload(&voucher.payload).totals.total,
            describe(&voucher.authorization)
        )
    };
    describe_result(parse_result, |found| found.map_or("none".to_owned(), line))
}

pub fn matches_lookup(local: &Voucher, parse_result: ParseResult<Option<AuthorizedVoucher>>) -> bool {
    let found = parse_result.unwrap().unwrap().unwrap();
    local.matches_remote(&Voucher::parse_payload(&found.payload), found.date)
}

/// The count of a table's rows, and the first.
pub fn describe_table(rows: ParseResult<Vec<Node>>) -> ParseResult<String> {
    Ok(rows?.map(|rows| {
        let ArcaTableRow { id, description, valid_from, valid_until } = parse_table_row(rows[0]);
        format!("{}: {id} {description} {valid_from:?} {valid_until:?}", rows.len())
    }))
}

/// Lists the leaf elements under `root` as `name=value`, with numbers normalized.
pub fn list_leaves(text: &str, root: &str) -> Vec<String> {
    let document = xml::parse(text).unwrap();
    let root = document.descendants().find(|node| node.tag_name().name() == root).unwrap();
    let leaves = root.descendants().filter(|node| node.is_element() && node.first_element_child().is_none());
    let value =
        |text: &str| text.parse().map_or(text.to_owned(), |number: Decimal| number.normalize().to_string());
    leaves.map(|node| format!("{}={}", node.tag_name().name(), value(node.get_text()))).collect()
}
