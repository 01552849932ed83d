//! Fuzz targets for ARCA's parsers and for the code that consumes their results.

use jiff::Timestamp;
use jiff::civil::date;
use roxmltree::Node;
use serde_json::json;

use super::auth::login;
use super::invoice::caea_grant::HalfMonth;
use super::invoice::payload::Voucher;
use super::invoice::preview::build_preview;
use super::invoice::query_results::ArcaVoucher;
use super::invoice::test_support::{
    build_numbered_document, build_seller, build_series, build_voucher, parse_reply,
};
use super::invoice::{qr, wsfe, wsfex, wsmtxca};
use crate::arca::invoice::response::parse_table_row;

use super::{ArcaCredit, ArcaInvoice, ArcaService, VatStatus, registry};
use crate::encoding::json::from_json;
use crate::encoding::xml;
use crate::encoding::xml::XmlWriter;
use crate::journal::sequence::AuthorizedVoucher;
use crate::model::options::Environment;
use crate::net::http::TextReply;

pub fn fuzz_reply(text: &str) {
    let line = json!({"description": "x", "quantity": 1, "unit_price": 121, "vat": 21});
    let local = build_voucher(json!({"point_of_sale": 4000, "prices_include_tax": true, "lines": [line]}));
    // The identities are those of the recordings, so that their mutations get past the first check.
    let (domestic, foreign) = (build_series(4000, 1), build_series(7, 19));
    let sent = |number, date| build_numbered_document(&local, number, date);
    let adopt = |found: AuthorizedVoucher| {
        local.matches_remote(&Voucher::parse_payload(&found.payload), found.date);
        qr::build_qr_text(Environment::Production, "20111111112", &domestic, &found);
        drop(ArcaVoucher::from(found));
    };
    let read = |node: Node| {
        let found = [
            wsfe::reply::parse_lookup(node, &domestic, 1837),
            wsfex::reply::parse_lookup(node, &foreign, 411),
            wsmtxca::reply::parse_lookup(node, &domestic, 1758),
        ];
        found.into_iter().flatten().flatten().flatten().for_each(adopt);
        let rows =
            [wsfe::reply::parse_rows(node), wsfex::reply::parse_rows(node), wsmtxca::reply::parse_rows(node)];
        rows.into_iter().flatten().flatten().flatten().for_each(|row| drop(parse_table_row(row)));
        for is_report in [false, true] {
            _ = wsfe::reply::parse_batch_result(node, &domestic, &[sent(1836, "2021-07-01")], is_report);
            _ = wsfe::reply::parse_batch_result(
                node,
                &build_series(1, 1),
                &[sent(5, "2011-01-13"), sent(6, "2011-01-13")],
                is_report,
            );
            _ = wsmtxca::reply::parse_batch_result(node, &domestic, &sent(1758, "2021-06-20"), is_report);
        }
        _ = wsfex::reply::parse_batch_result(node, &foreign, &sent(412, "2021-07-22"));
        _ = [
            wsfe::reply::parse_last_number(node, &build_series(2, 6)),
            wsfex::reply::parse_last_number(node),
            wsfex::reply::parse_last_id(node),
            wsmtxca::reply::parse_last_number(node),
        ];
        _ = [
            wsfe::reply::parse_rate(node),
            wsfex::reply::parse_rate(node),
            wsmtxca::reply::parse_rate(node, date(2021, 6, 20)),
        ];
        _ = [
            wsfe::reply::parse_points_of_sale(node),
            wsfex::reply::parse_points_of_sale(node),
            wsmtxca::reply::parse_points_of_sale(node),
        ];
        _ = [
            wsfe::reply::parse_grant(node),
            wsmtxca::reply::parse_grant(node, HalfMonth::from_date(date(2021, 6, 20))),
        ];
        _ = (
            wsfe::reply::parse_unused_report(node),
            wsmtxca::reply::parse_unused_report(node),
            registry::parse_taxpayers(node),
            super::soap::parse_server_status(node),
        );
        Ok(Ok(()))
    };
    _ = parse_reply(text, read);
}

pub fn fuzz_ticket(text: &str) {
    _ = login::read_ticket(text, Environment::Production);
    let reply = TextReply { status: 200, body: text.to_owned(), date: None };
    _ = login::read_reply(&reply, Environment::Production, Timestamp::UNIX_EPOCH);
}

/// A valid invoice must produce a well-formed request, and survive a round trip through its stored JSON.
pub fn fuzz_invoice(text: &str) {
    _ = from_json::<ArcaCredit>(text);
    let Ok(invoice) = from_json::<ArcaInvoice>(text).map(ArcaInvoice::canonicalize) else { return };
    for seller in [VatStatus::Registered, VatStatus::Monotributo].map(build_seller) {
        let preview = build_preview(&seller, &invoice, date(2027, 1, 4));
        let Some(totals) = preview.totals.filter(|_| preview.valid) else { continue };
        assert_eq!(
            from_json::<ArcaInvoice>(&crate::encoding::json::to_json(&invoice))
                .map(ArcaInvoice::canonicalize)
                .as_ref(),
            Ok(&invoice)
        );
        let voucher = Voucher::new(&seller, &invoice, totals);
        let (series, sent) =
            (build_series(1, voucher.voucher_type), build_numbered_document(&voucher, 1, "2027-01-04"));
        assert!(voucher.matches_remote(&Voucher::parse_payload(&sent.content.payload), sent.date));
        let request = XmlWriter::build_document(|xml| match invoice.service() {
            ArcaService::Wsfe => wsfe::request::write_submission(xml, &series, &[sent], false),
            ArcaService::Wsfex => wsfex::request::write_submission(xml, 1, &series, &sent),
            ArcaService::Wsmtxca => wsmtxca::request::write_submission(xml, &series, &sent, &voucher),
        });
        assert!(xml::parse(&request).is_ok(), "{request}");
    }
}
