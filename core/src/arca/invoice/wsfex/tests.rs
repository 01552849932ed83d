//! Tests the parsers against ARCA's recorded replies, and the writers against recorded requests.

use serde_json::{Value, json};

use super::*;
use crate::arca::codes;
use crate::arca::invoice::response::parse_table_row;
use crate::arca::invoice::test_support;
use crate::arca::invoice::test_support::{
    build_numbered_document, build_series, build_voucher, list_leaves, parse_reply,
};
use crate::test_support::reference_data::ReferenceData;

fn open_recordings() -> Option<ReferenceData> {
    ReferenceData::open("arca/data/wsfexv1")
}

/// The sale behind `consult-found`.
fn build_recorded_voucher() -> Value {
    json!({
        "point_of_sale": 7, "prices_include_tax": false, "currency": "USD", "exchange_rate": 39,
        "export": {
            "country": 203, "customer_name": "Cliente de Prueba", "customer_address": "Rua 1 Ficticia",
            "country_cuit": "50000000016", "customer_tax_id": "XX00000000", "remarks": "Observaciones comerciales",
            "payment_terms": "30 dias", "incoterms": "fob", "incoterms_place": "Flete a Bordo",
        },
        "lines": [{
            "code": "PRO1", "description": "Producto Tipo 1 Exportacion MERCOSUR ISO 9001", "unit": 1,
            "quantity": 2, "unit_price": 150, "discount": 50,
        }],
    })
}

#[test]
fn parse_batch_result_with_recorded_replies_returns_outcomes() {
    let Some(recorded) = open_recordings() else { return };
    let verdict = |name: &str, point_of_sale, number| {
        let sent = build_numbered_document(&build_voucher(build_recorded_voucher()), number, "2021-07-22");
        let reply = recorded.read_text(&format!("authorize-{name}.xml"));
        test_support::describe_batch_result(parse_reply(&reply, |result| {
            reply::parse_batch_result(result, &build_series(point_of_sale, 19), &sent)
        }))
    };
    let expected = [
        ("approved.synthetic", "70000000000002 2021-07-22"),
        ("rejected-1667", "0..1 refused 1667"),
        ("rejected-2053", "0..1 refused 2053"),
        ("reproceso.synthetic", "outcome unknown"),
        ("token-expired-1000", "error 1000"),
    ];
    assert_eq!(recorded.list_replies("authorize-").len(), expected.len());
    expected.into_iter().for_each(|(name, expected)| assert_eq!(verdict(name, 7, 412), expected, "{name}"));
    for (point_of_sale, number) in [(7, 413), (8, 412)] {
        assert_eq!(verdict("reproceso.synthetic", point_of_sale, number), "error id_taken");
        assert_eq!(verdict("approved.synthetic", point_of_sale, number), "outcome unknown");
    }
}

#[test]
fn parse_lookup_with_recorded_replies_returns_matching_voucher() {
    let Some(recorded) = open_recordings() else { return };
    assert_eq!(parse_reply(&recorded.read_text("last-cmp.xml"), reply::parse_last_number), Ok(Ok(411)));
    assert_eq!(
        parse_reply(&recorded.read_text("last-id.xml"), reply::parse_last_id),
        Ok(Ok(988_888_888_888_344))
    );
    let look_up =
        |reply: &str| parse_reply(reply, |result| reply::parse_lookup(result, &build_series(7, 19), 411));
    let reply = recorded.read_text("consult-found.xml");
    assert_eq!(test_support::describe_lookup(look_up(&reply)), "2021-06-18 250 71253007399626 2021-06-18");
    assert_eq!(
        test_support::describe_lookup(look_up(&recorded.read_text("consult-not-found-1020.xml"))),
        "none"
    );

    let is_match = |from: &str, to: &str| {
        test_support::matches_lookup(
            &build_voucher(build_recorded_voucher()),
            look_up(&reply.replace(from, to)),
        )
    };
    assert!(is_match("Cliente de", "Cli¿nte de"));
    assert!(!is_match("<Dst_cmp>203", "<Dst_cmp>212"));
    assert!(!is_match("XX00000000", "XX00000001"));
    assert!(!is_match("<Imp_total>250", "<Imp_total>251"));
}

#[test]
fn write_requests_with_recorded_voucher_matches_recorded_requests() {
    let Some(recorded) = open_recordings() else { return };
    let mut sale = build_recorded_voucher();
    let line = sale["lines"][0].clone();
    (sale["lines"], sale["discount"], sale["concept"]) = (json!([line, line]), json!(250), json!("services"));
    sale["exchange_rate"] = json!("60.298");
    let sent = build_numbered_document(&build_voucher(sale), 412, "2021-07-22");
    let mut local = list_leaves(
        &XmlWriter::build_document(|xml| {
            request::write_submission(xml, 988_888_888_888_345, &build_series(7, 19), &sent)
        }),
        "Cmp",
    );
    let mut remote = list_leaves(&recorded.read_text("authorize-rejected-2053.request.xml"), "Cmp");
    // The recording is older than the first field. The others are free text.
    for leaves in [&mut local, &mut remote] {
        leaves.retain(|leaf| {
            !["CanMisMonExt=N", "Obs=", "Pro_codigo=", "Pro_ds="]
                .iter()
                .any(|prefix| leaf.starts_with(prefix))
        });
    }
    assert_eq!(local, remote);

    let local = XmlWriter::build_document(|xml| request::write_lookup(xml, &build_series(7, 19), 411));
    assert_eq!(
        list_leaves(&local, "Cmp"),
        list_leaves(&recorded.read_text("consult-found.request.xml"), "Cmp")
    );
    let local = XmlWriter::build_document(|xml| {
        xml.write_element("Auth", |xml| request::write_last_number_query(xml, &build_series(7, 19)))
    });
    assert_eq!(
        list_leaves(&local, "Auth"),
        list_leaves(&recorded.read_text("last-cmp.request.xml"), "Auth")[3..]
    );
}

#[test]
fn parse_rows_with_recorded_tables_matches_code_tables() {
    let Some(recorded) = open_recordings() else { return };
    assert_eq!(recorded.list_replies("param-").len(), 5);
    let ids = |name: &str| {
        let ids = |result: Node| {
            Ok(reply::parse_rows(result)?
                .map(|rows| rows.into_iter().map(|row| parse_table_row(row).id).collect()))
        };
        parse_reply::<Vec<String>>(&recorded.read_text(&format!("param-{name}.xml")), ids).unwrap().unwrap()
    };
    assert_eq!(ids("incoterms"), codes::INCOTERMS);
    assert_eq!(ids("cuit-paises")[0], "50000000016");
    assert!(ids("paises").iter().all(|id| (101..=999).contains(&id.parse().unwrap())));
    let mut units: Vec<i32> = ids("umed").iter().map(|id| id.parse().unwrap()).collect();
    units.sort();
    units.retain(|id| ![0, 97, codes::DISCOUNT_UNIT].contains(id));
    assert_eq!(units, (0..200).filter(|id| codes::is_unit(*id)).collect::<Vec<_>>());
    assert_eq!(
        parse_reply(&recorded.read_text("param-ptos-venta-empty.xml"), reply::parse_points_of_sale),
        Ok(Ok(Vec::new()))
    );
}

#[test]
fn hash_request_counter_with_fixed_input_keeps_stored_key() {
    assert_eq!(
        hash_request_counter(Environment::Production, "20111111112").to_string(),
        "1153e1e300c3aaaa285eb61a3c827258f91a1d3cc921a42c7b9ff0514aef05b1"
    );
}
