//! Tests the parsers against ARCA's recorded replies, and the writers against recorded requests.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::civil::date;
use serde_json::json;

use super::*;
use crate::arca::codes;
use crate::arca::invoice::payload::Caea;
use crate::arca::invoice::qr;
use crate::arca::invoice::test_support;
use crate::arca::invoice::test_support::{build_series, build_voucher, join_codes, list_leaves, parse_reply};
use crate::encoding::json::to_json;
use crate::encoding::xml;
use crate::encoding::xml::NodeExt;
use crate::journal::sequence::Authorization;
use crate::model::options::Environment;
use crate::net::soap;
use crate::test_support::reference_data::ReferenceData;

fn open_recordings() -> Option<ReferenceData> {
    ReferenceData::open("arca/data/wsfev1")
}

/// The sale behind `cae-approved-a-with-tributo`.
fn build_recorded_voucher() -> Voucher {
    build_voucher(json!({
        "point_of_sale": 4000, "prices_include_tax": false, "concept": "mixed",
        "service_period": {"start": "2021-07-01", "end": "2021-07-01"},
        "buyer": {"id_type": "cuit", "id": "30000000007", "vat_status": "registered"},
        "lines": [{"description": "x", "quantity": 1, "unit_price": 100, "vat": 21}],
        "other_taxes": [{"id": 99, "description": "Impuesto Municipal Matanza", "rate": 1}],
    }))
}

fn build_batch(numbers: std::ops::RangeInclusive<i64>, date: &str) -> Vec<NumberedDocument> {
    numbers
        .map(|number| test_support::build_numbered_document(&build_recorded_voucher(), number, date))
        .collect()
}

fn describe_submission(reply: &str, series: &Series, batch: &[NumberedDocument]) -> String {
    test_support::describe_batch_result(parse_reply(reply, |result| {
        reply::parse_batch_result(result, series, batch, false)
    }))
}

#[test]
fn parse_batch_result_with_recorded_replies_returns_outcomes() {
    let Some(recorded) = open_recordings() else { return };
    #[rustfmt::skip]
    let expected = [
        ("approved-a-obs-10217", 2, 1, 701..=701, "2026-08-18", "86330767799632 2026-08-28 10217"),
        ("approved-a-with-tributo", 4000, 1, 1836..=1836, "2021-07-01", "71263951827464 2021-07-11 10217"),
        ("approved-b", 2, 6, 1764..=1764, "2026-08-18", "86330767799674 2026-08-28"),
        ("approved-c", 2, 11, 33..=33, "2026-08-18", "86330767799658 2026-08-28"),
        ("approved-obs-10063", 1, 1, 11..=11, "2018-04-23", "68176646466454 2018-05-03 10063"),
        ("approved-with-event.synthetic", 2, 11, 33..=33, "2026-08-18", "86330767799658 2026-08-28 39"),
        ("batch-of-2-approved", 1, 1, 5..=6, "2011-01-13", "61033008894096 2011-01-23, 61033008894101 2011-01-23"),
        ("batch-of-250-rejected-10016", 3, 3, 1008..=1257, "2021-07-01", "out of sequence 10016"),
        ("batch-partial.synthetic", 3, 3, 504..=506, "2021-07-22", "70000000000001 2021-08-01, 1..2 refused 10048"),
        ("error-502.synthetic", 1, 1, 1..=1, "2021-07-30", "error 502"),
        ("rejected-10016-date-in-obs-fce", 3, 203, 45..=45, "2021-07-01", "out of sequence 10016"),
        ("rejected-10016-free-number-old-date", 3, 3, 504..=504, "2021-07-01", "out of sequence 10016"),
        ("rejected-obs-10048-10018.edited", 1, 1, 3..=3, "2011-01-13", "0..1 refused 10048+10018"),
        ("resend-1-approved", 4000, 1, 1839..=1839, "2021-07-01", "71263951828318 2021-07-11 10217"),
        ("resend-2-rejected-10016", 4000, 1, 1839..=1839, "2021-07-01", "out of sequence 10016"),
        ("token-expired-600", 1, 1, 1..=1, "2021-07-30", "error 600"),
    ];
    assert_eq!(recorded.list_replies("cae-").len(), expected.len());
    for (name, point_of_sale, voucher_type, numbers, date, expected) in expected {
        let reply = recorded.read_text(&format!("cae-{name}.xml"));
        assert_eq!(
            describe_submission(
                &reply,
                &build_series(point_of_sale, voucher_type),
                &build_batch(numbers, date)
            ),
            expected,
            "{name}"
        );
    }
}

#[test]
fn parse_batch_result_with_mismatched_reply_reports_unknown_outcome() {
    let Some(recorded) = open_recordings() else { return };
    let (reply, local, sent) = (
        recorded.read_text("cae-approved-b.xml"),
        build_series(2, 6),
        build_batch(1764..=1764, "2026-08-18"),
    );
    assert_eq!(describe_submission(&reply, &build_series(3, 6), &sent), "outcome unknown");
    assert_eq!(
        describe_submission(&reply, &local, &build_batch(1765..=1765, "2026-08-18")),
        "outcome unknown"
    );
    assert_eq!(
        describe_submission(&reply, &local, &build_batch(1764..=1764, "2026-08-19")),
        "outcome unknown"
    );
    assert_eq!(
        describe_submission(&reply, &local, &build_batch(1764..=1765, "2026-08-18")),
        "outcome unknown"
    );
    assert_eq!(describe_submission(&reply.replace("86330767799674", ""), &local, &sent), "outcome unknown");
    for length in (0..reply.trim_end().len()).step_by(7) {
        assert_eq!(describe_submission(&reply[..length], &local, &sent), "outcome unknown");
    }
}

#[test]
fn parse_last_number_with_recorded_replies_prefers_errors() {
    let Some(recorded) = open_recordings() else { return };
    let read = |name| {
        parse_reply(&recorded.read_text(name), |result| reply::parse_last_number(result, &build_series(2, 6)))
            .unwrap()
    };
    assert_eq!(recorded.list_replies("last-").len(), 2);
    assert_eq!(read("last-authorized.xml"), Ok(1765));
    assert_eq!(join_codes(&read("last-authorized-token-expired-600-number-0.xml").unwrap_err()), "600");
}

#[test]
fn parse_lookup_with_recorded_replies_returns_vouchers() {
    let Some(recorded) = open_recordings() else { return };
    let expected = [
        ("bad-number-10202", 2, 6, 1, "error 10202"),
        ("found-empty-desc", 1, 1, 4, "2018-04-20 3170 68166645934991 2018-04-30 10063"),
        ("found-obs-and-tributo", 4000, 1, 1837, "2021-07-01 122 71263951827477 2021-07-11 10217"),
        ("found-with-condicion-iva", 2, 6, 1765, "2026-08-18 1210000.01 86330767799734 2026-08-28"),
        ("not-found-602", 3, 3, 504, "none"),
    ];
    assert_eq!(recorded.list_replies("consult-").len(), expected.len());
    for (name, point_of_sale, voucher_type, number, expected) in expected {
        let (reply, series) =
            (recorded.read_text(&format!("consult-{name}.xml")), build_series(point_of_sale, voucher_type));
        let read = test_support::describe_lookup(parse_reply(&reply, |result| {
            reply::parse_lookup(result, &series, number)
        }));
        assert_eq!(read, expected, "{name}");
    }
}

#[test]
fn matches_remote_with_edited_reply_compares_values() {
    let Some(recorded) = open_recordings() else { return };
    let reply = recorded.read_text("consult-found-obs-and-tributo.xml");
    let is_match = |from: &str, to: &str| {
        assert!(reply.contains(from), "{from}");
        let found = parse_reply(&reply.replace(from, to), |result| {
            reply::parse_lookup(result, &build_series(4000, 1), 1837)
        });
        test_support::matches_lookup(&build_recorded_voucher(), found)
    };
    assert!(is_match("", ""));
    assert!(is_match("Municipal", "M¿nicipal"));
    assert!(is_match("<ImpOpEx>0</ImpOpEx>", ""));
    assert!(is_match("<ImpTotal>122<", "<ImpTotal>1.22E2<"));
    assert!(is_match(
        "</Iva>",
        "</Iva><Opcionales><Opcional><Id>2</Id><Valor>¿</Valor></Opcional></Opcionales>"
    ));
    assert!(!is_match("<ImpTotal>122<", "<ImpTotal>122.01<"));
    assert!(!is_match("30000000007", "30222222229"));
    assert!(!is_match("<Id>5</Id>", "<Id>4</Id>"));
    assert!(!is_match("<FchServDesde>20210701", "<FchServDesde>20210601"));
    assert!(!is_match("<MonId>PES", "<MonId>DOL"));
}

#[test]
fn write_submission_with_recorded_voucher_matches_recorded_request() {
    let Some(recorded) = open_recordings() else { return };
    let sent = XmlWriter::build_document(|xml| {
        request::write_submission(xml, &build_series(4000, 1), &build_batch(1836..=1836, "2021-07-01"), false)
    });
    let mut local = list_leaves(&sent, "FeCAEReq");
    // The recording is older than this field.
    assert_eq!(local.extract_if(.., |leaf| leaf == "CondicionIVAReceptorId=1").count(), 1);
    assert_eq!(
        local,
        list_leaves(&recorded.read_text("cae-approved-a-with-tributo.request.xml"), "FeCAEReq")
    );
}

#[test]
fn code_tables_against_recordings_match() {
    let Some(recorded) = open_recordings() else { return };
    let table = |name: &str| {
        let text = recorded.read_text(name);
        let document = xml::parse(&text).unwrap();
        let rows =
            document.descendants().filter_map(|row| Some((row.find_text("Id")?, row.find_text("Desc")?)));
        rows.map(|(id, description)| (id.to_owned(), description.to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(
        table("param-monedas.xml").iter().filter(|(id, _)| codes::find_currency(id).is_some()).count(),
        49
    );
    assert_eq!(table("param-tipos-iva.xml").len(), 6);
    for (id, rate) in table("param-tipos-iva.xml") {
        assert!(
            matches!(codes::Vat::parse(&rate), Some(codes::Vat::Taxed { id: local, .. }) if local.to_string() == id)
        );
    }
    let mut taxes: Vec<i32> = table("param-tributos.xml").iter().map(|(id, _)| id.parse().unwrap()).collect();
    taxes.sort();
    assert_eq!(taxes, codes::TAX_IDS);
}

#[test]
fn build_qr_text_with_official_example_matches_specification() {
    let sale = build_voucher(json!({
        "point_of_sale": 10, "prices_include_tax": true, "currency": "USD", "exchange_rate": "65.00",
        "buyer": {"id_type": "cuit", "id": "20000000001", "vat_status": "registered"},
        "lines": [{"description": "x", "quantity": 1, "unit_price": "12100.00", "vat": 21}],
    }));
    let authorization =
        Authorization { code: "70417054367476".into(), expires: date(2020, 10, 23), findings: vec![] };
    let found =
        AuthorizedVoucher { number: 94, date: date(2020, 10, 13), payload: to_json(&sale), authorization };
    let text = |environment| qr::build_qr_text(environment, "30000000007", &build_series(10, 1), &found);

    let production = text(Environment::Production);
    let encoded = production.strip_prefix("https://www.arca.gob.ar/fe/qr/?p=").unwrap();
    assert!(encoded.starts_with("eyJ2ZXIiOjEsImZlY2hhIjoi") && encoded.ends_with("NDM2NzQ3Nn0="));
    assert_eq!(encoded.len(), 276);
    let decoded: serde_json::Value =
        serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
    assert_eq!(
        (&decoded["importe"], &decoded["moneda"], &decoded["ctz"]),
        (&json!(12100), &json!("DOL"), &json!(65))
    );
    assert!(!text(Environment::Sandbox).contains("gob.ar"));
}

#[test]
fn parse_caea_replies_with_recordings_returns_grants_and_outcomes() {
    let Some(recorded) = open_recordings() else { return };
    assert_eq!(recorded.list_replies("caea-").len(), 7);
    let grant = |name: &str| {
        parse_reply(&recorded.read_text(&format!("caea-{name}.xml")), reply::parse_grant).unwrap()
    };
    let code = "21043476341977".to_owned();
    let (from, until, deadline) = (date(2011, 2, 1), date(2011, 2, 15), date(2011, 3, 17));
    assert_eq!(grant("granted"), Ok(CaeaGrant { code: code.clone(), from, until, deadline }));
    for (name, error) in [
        ("already-granted-15008", ALREADY_GRANTED),
        ("consult-not-found-602", "602"),
        ("outside-window-15006", "15006"),
    ] {
        assert_eq!(join_codes(&grant(name).unwrap_err()), error);
    }
    assert_eq!(
        parse_reply(&recorded.read_text("caea-no-movement-ok.xml"), reply::parse_unused_report),
        Ok(Ok(Vec::new()))
    );

    let report = |name: &str, code: &str, voucher_type, numbers: &[i64], day| {
        let sale = Voucher {
            caea: Some(Caea { code: code.to_owned(), until, ..Caea::default() }),
            ..build_recorded_voucher()
        };
        let batch: Vec<_> =
            numbers.iter().map(|number| test_support::build_numbered_document(&sale, *number, day)).collect();
        test_support::describe_batch_result(parse_reply(&recorded.read_text(name), |result| {
            reply::parse_batch_result(result, &build_series(3, voucher_type), &batch, true)
        }))
    };
    let mixed = |code| report("caea-report-mixed.edited.xml", code, 1, &[1, 2], "2011-02-01");
    assert_eq!(mixed(&code), "21043476341977 2011-02-15, 1..2 refused 724");
    assert_eq!(mixed("21043476341978"), "outcome unknown");
    assert_eq!(report("caea-report-rejected-782.xml", &code, 3, &[504], "2021-07-01"), "0..1 refused 782");
}

#[test]
fn parse_rows_with_recorded_tables_returns_rows() {
    let Some(recorded) = open_recordings() else { return };
    let expected = [
        ("condicion-iva-all", "11: 1 IVA Responsable Inscripto None None"),
        ("condicion-iva-class-b", "7: 4 IVA Sujeto Exento None None"),
        ("monedas", "49: PES Pesos Argentinos Some(2009-04-03) None"),
        ("paises", "101 BURKINA FASO None None"),
        ("opcionales", "Industrial Some(2010-09-17) None"),
        ("tipos-cbte", "1 Factura A Some(2010-09-17) None"),
        ("tipos-doc", "80 CUIT Some(2008-07-25) None"),
        ("tipos-iva", "6: 3 0% Some(2009-02-20) None"),
        ("tributos", "11: 1 Impuestos nacionales Some(2010-09-17) None"),
    ];
    assert_eq!(recorded.list_replies("param-").len(), expected.len() + 3);
    let reply = |name: &str| recorded.read_text(&format!("param-{name}.xml"));
    for (name, expected) in expected {
        let read =
            parse_reply(&reply(name), |result| test_support::describe_table(reply::parse_rows(result)))
                .unwrap()
                .unwrap();
        assert!(read.ends_with(expected), "{name}: {read}");
    }
    assert_eq!(
        parse_reply(&reply("cotizacion"), reply::parse_rate),
        Ok(Ok(Some((rust_decimal::dec!(1183.4728), date(2026, 8, 17)))))
    );
    let points = |name| parse_reply(&reply(name), reply::parse_points_of_sale).unwrap().unwrap();
    assert_eq!(points("ptos-venta-empty-602"), []);
    let listed: Vec<_> =
        points("ptos-venta").iter().map(|point| (point.number, point.blocked, point.closed_on)).collect();
    assert_eq!(listed, [(1, false, Some(date(2012, 9, 21))), (2011, false, None)]);
    assert_eq!(
        soap::parse_response(&recorded.read_text("dummy.xml"), crate::arca::soap::parse_server_status),
        Ok([true; 3])
    );
    let largest = parse_reply(&recorded.read_text("max-per-request-250.xml"), |result| {
        result.parse_required("RegXReq").map(Ok)
    });
    assert_eq!(largest, Ok(Ok(MAX_BATCH_SIZE)));
}
