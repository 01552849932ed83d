//! Tests the parsers against ARCA's recorded replies, and the writers against recorded requests.

use jiff::civil::date;
use serde_json::json;

use super::*;
use crate::arca::invoice::response::parse_table_row;
use crate::arca::invoice::test_support;
use crate::arca::invoice::test_support::{
    build_numbered_document, build_series, build_voucher, join_codes, list_leaves, parse_reply,
};
use crate::arca::soap::is_ticket_fault;
use crate::test_support::reference_data::ReferenceData;

fn open_recordings() -> Option<ReferenceData> {
    ReferenceData::open("arca/data/wsmtxca")
}

/// The sale behind `authorize-approved` and `consult-found`.
fn build_recorded_voucher() -> Voucher {
    let mut sale = build_voucher(json!({
        "point_of_sale": 4000, "prices_include_tax": false, "itemized": true, "concept": "mixed", "discount": 100,
        "service_period": {"start": "2021-06-20", "end": "2021-06-20"},
        "buyer": {"id_type": "cuit", "id": "30000000007", "vat_status": "registered"},
        "lines": [{
            "gtin": "1234567890123", "gtin_units": 123456, "code": "P0001", "description": "Descripcion del producto P0001",
            "quantity": 2, "unit_price": 100, "vat": 21,
        }],
        "other_taxes": [{"id": 99, "description": "Impuesto Municipal", "rate": 1}],
    }));
    sale.totals.tax_amounts[0].description = Some("Impuesto Municipal Matanza".to_owned());
    sale.items[1].description = "bonificacion".to_owned();
    sale
}

#[test]
fn parse_batch_result_with_recorded_replies_returns_outcomes() {
    let Some(recorded) = open_recordings() else { return };
    let verdict = |name: &str, number, date| {
        let (reply, sent) = (
            recorded.read_text(&format!("authorize-{name}.xml")),
            build_numbered_document(&build_recorded_voucher(), number, date),
        );
        test_support::describe_batch_result(parse_reply(&reply, |response| {
            reply::parse_batch_result(response, &build_series(4000, 1), &sent, false)
        }))
    };
    let expected = [
        ("approved", "71253948353413 2021-06-30"),
        ("observed.synthetic", "71253948353413 2021-06-30 504"),
        ("rejected-102-number", "out of sequence 102"),
        ("rejected-150-fce", "0..1 refused 150"),
    ];
    assert_eq!(recorded.list_replies("authorize-").len(), expected.len());
    expected
        .into_iter()
        .for_each(|(name, expected)| assert_eq!(verdict(name, 1758, "2021-06-20"), expected, "{name}"));
    assert_eq!(verdict("approved", 1759, "2021-06-20"), "outcome unknown");
    assert_eq!(verdict("approved", 1758, "2021-06-21"), "outcome unknown");
}

#[test]
fn parse_query_replies_with_recordings_returns_values() {
    let Some(recorded) = open_recordings() else { return };
    assert_eq!(recorded.list_replies("").len(), 13);
    assert_eq!(
        parse_reply(&recorded.read_text("last-authorized.xml"), reply::parse_last_number),
        Ok(Ok(1757))
    );
    assert_eq!(
        parse_reply(&recorded.read_text("last-authorized-none-1502.xml"), reply::parse_last_number),
        Ok(Ok(0))
    );
    assert!(is_ticket_fault(
        &parse_reply(&recorded.read_text("fault-token-expired.rebuilt.xml"), reply::parse_last_number)
            .unwrap_err()
    ));

    let grant = |name, day| {
        parse_reply(&recorded.read_text(name), |response| {
            reply::parse_grant(response, HalfMonth::from_date(date(2021, 6, day)))
        })
    };
    let (from, until, deadline) = (date(2021, 6, 16), date(2021, 6, 30), date(2021, 7, 5));
    assert_eq!(
        grant("caea-consult.xml", 16),
        Ok(Ok(CaeaGrant { code: "31263355536606".to_owned(), from, until, deadline }))
    );
    assert!(grant("caea-consult.xml", 15).is_err());
    assert_eq!(join_codes(&grant("caea-already-granted-604.xml", 16).unwrap().unwrap_err()), ALREADY_GRANTED);

    let table = |name| {
        parse_reply(&recorded.read_text(name), |response| {
            test_support::describe_table(reply::parse_rows(response))
        })
        .unwrap()
        .unwrap()
    };
    assert_eq!(table("param-condiciones-iva-item.xml"), "8: 1 No gravado None None");
    let units = |response: Node| {
        Ok(reply::parse_rows(response)?
            .map(|rows| rows.into_iter().map(|row| parse_table_row(row).id).collect()))
    };
    let units: Vec<String> =
        parse_reply(&recorded.read_text("param-unidades-medida.xml"), units).unwrap().unwrap();
    assert!(["1", "5", "7", "98"].iter().all(|id| units.contains(&id.to_string())), "{units:?}");
}

#[test]
fn matches_remote_with_edited_reply_compares_values() {
    let Some(recorded) = open_recordings() else { return };
    let look_up = |reply: &str| {
        parse_reply(reply, |response| reply::parse_lookup(response, &build_series(4000, 1), 1758))
    };
    let reply = recorded.read_text("consult-found.xml");
    assert_eq!(test_support::describe_lookup(look_up(&reply)), "2021-06-20 122.00 71253948353413 2021-06-30");
    assert_eq!(
        test_support::describe_lookup(look_up(&recorded.read_text("consult-not-found-1503.xml"))),
        "none"
    );
    let is_match = |from: &str, to: &str| {
        test_support::matches_lookup(&build_recorded_voucher(), look_up(&reply.replace(from, to)))
    };
    assert!(is_match("Descripcion", "Descripci¿n"));
    assert!(!is_match("1234567890123", "1234567890130"));
    assert!(!is_match("<importeTotal>122", "<importeTotal>123"));
}

#[test]
fn write_submission_with_recorded_voucher_matches_recorded_request() {
    let Some(recorded) = open_recordings() else { return };
    let sale = build_recorded_voucher();
    let sent = XmlWriter::build_document(|xml| {
        request::write_submission(
            xml,
            &build_series(4000, 1),
            &build_numbered_document(&sale, 1758, "2021-06-20"),
            &sale,
        )
    });
    let [mut local, mut remote] = [sent, recorded.read_text("authorize-approved.request.xml")]
        .map(|text| list_leaves(&text, "comprobanteCAERequest"));
    // The recording is older than the first field, and the second is free text.
    assert_eq!(local.extract_if(.., |leaf| leaf == "condicionIVAReceptor=1").count(), 1);
    remote.retain(|leaf| !leaf.starts_with("observaciones="));
    assert_eq!(local, remote);
}
