//! Exports, itemized and FCE vouchers, exchange rates and ARCA queries.

use talonario::*;
use talonario_sandbox::FaultKind;
use talonario_tests::fixtures::*;

const SERVICES: [ArcaService; 3] = [ArcaService::Wsfe, ArcaService::Wsfex, ArcaService::Wsmtxca];
const AUTHORIZE_EXPORT: &str = "FEXAuthorize";

/// The point of sale is the service's index in `SERVICES` plus 1.
fn build_service_invoice(service: ArcaService, amount: i64) -> ArcaInvoice {
    ArcaInvoice { point_of_sale: service as i32 + 1, ..convert_to_service(service, build_invoice(amount)) }
}

fn build_company_buyer() -> Option<ArcaBuyer> {
    let (id, vat_status) = ("30222222229".to_owned(), Some(VatStatus::Registered));
    Some(ArcaBuyer { id_type: ArcaIdType::Cuit, id, name: None, address: None, vat_status })
}

fn issue_authorized(fixture: &ArcaFixture, key: &str, invoice: ArcaInvoice) -> Document {
    let document = fixture.arca.issue(key, invoice, Wait::up_to_ms(20_000)).unwrap();
    assert_eq!(document.state, State::Authorized, "{document:?}");
    document
}

#[test]
fn issue_many_with_mixed_services_authorizes_and_credits_each() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let sales = (0..9).map(|index| ArcaSale {
        key: format!("sale-{index}"),
        invoice: build_service_invoice(SERVICES[index % 3], 100 + index as i64),
    });
    let outcomes = fixture.arca.issue_many(sales.collect(), None).unwrap();
    let issued: Vec<_> = outcomes
        .into_iter()
        .map(|outcome| outcome.document.unwrap())
        .map(|document| (document.voucher_type, document.number.unwrap()))
        .collect();
    assert_eq!(issued, [(6, 1), (19, 1), (6, 1), (6, 2), (19, 2), (6, 2), (6, 3), (19, 3), (6, 3)]);
    let credit =
        |index| fixture.arca.credit(&format!("note-{index}"), &format!("sale-{index}"), None, None).unwrap();
    assert_eq!(
        [0, 1, 2].map(credit).map(|document| (document.voucher_type, document.deliverable)),
        [(8, true), (21, true), (8, true)]
    );
    let services: std::collections::BTreeSet<_> = fixture
        .sandbox
        .vouchers()
        .into_iter()
        .map(|voucher| (voucher.point_of_sale, voucher.service))
        .collect();
    assert_eq!(Vec::from_iter(services), [(1, "wsfe".into()), (2, "wsfex".into()), (3, "wsmtxca".into())]);
    fixture.assert_vouchers_match();
}

#[test]
fn issue_in_each_service_with_lost_response_or_expired_ticket_authorizes_once() {
    let fixture = ArcaFixture::new(build_fast_timing());
    for (service, operation) in
        [(ArcaService::Wsfex, AUTHORIZE_EXPORT), (ArcaService::Wsmtxca, "autorizarComprobante")]
    {
        fixture.inject_fault(operation, FaultKind::DropReply, 1);
        assert_eq!(
            issue_authorized(&fixture, operation, build_service_invoice(service, 100)).number,
            Some(1)
        );
        assert_eq!(fixture.sandbox.calls(operation), 1);
        fixture.sandbox.expire_tickets();
        assert_eq!(
            issue_authorized(&fixture, service.as_str(), build_service_invoice(service, 100)).number,
            Some(2)
        );
    }
    fixture.assert_vouchers_match();
}

#[test]
fn issue_export_with_externally_used_id_does_not_adopt_cae() {
    let fixture = ArcaFixture::new(build_fast_timing());
    issue_authorized(&fixture, "first", build_service_invoice(ArcaService::Wsfex, 100));
    let external_voucher = fixture.sandbox.use_export_id(TAX_ID, 2).unwrap();
    let second = issue_authorized(&fixture, "second", build_service_invoice(ArcaService::Wsfex, 100));
    assert_ne!(second.authorization_code, Some(external_voucher.authorization_code));
    assert_eq!(
        (second.number, fixture.sandbox.calls(AUTHORIZE_EXPORT), fixture.sandbox.vouchers().len()),
        (Some(2), 3, 3)
    );
}

#[test]
fn issue_export_from_several_replicas_uses_unique_ids() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let replicas = [(); 2].map(|()| fixture.open_replica(build_fast_timing()));
    std::thread::scope(|scope| {
        for (index, (_, arca)) in (1..).zip(&replicas) {
            let issue_export = move |number| {
                let invoice =
                    ArcaInvoice { point_of_sale: index, ..build_service_invoice(ArcaService::Wsfex, 100) };
                arca.issue(&format!("{index}-{number}"), invoice, Wait::up_to_ms(20_000)).unwrap()
            };
            scope.spawn(move || assert!((0..10).all(|number| issue_export(number).deliverable)));
        }
    });
    assert_eq!(fixture.sandbox.calls(AUTHORIZE_EXPORT), 20);
}

#[test]
fn issue_export_rejects_on_validation_error_and_recovers_from_internal_error() {
    let fixture = ArcaFixture::new(Timing::default());
    fixture.inject_fault(AUTHORIZE_EXPORT, FaultKind::Refuse { index: 0, code: 1668 }, 1);
    let rejected =
        fixture.arca.issue("refused", build_service_invoice(ArcaService::Wsfex, 100), None).unwrap();
    assert_eq!((rejected.state, list_codes(&rejected.findings)), (State::Rejected, vec!["1668"]));
    fixture.inject_fault(AUTHORIZE_EXPORT, FaultKind::ErrorCode { code: 501, processed: true }, 1);
    assert_eq!(
        issue_authorized(&fixture, "unknown outcome", build_service_invoice(ArcaService::Wsfex, 100)).number,
        Some(1)
    );
    assert_eq!((fixture.sandbox.calls(AUTHORIZE_EXPORT), fixture.sandbox.calls("FEXGetCMP")), (2, 1));
}

#[test]
fn issue_itemized_at_every_vat_rate_matches_wsfe_total() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let build_line = |vat: &str| ArcaLine {
        vat: Some(vat.into()),
        discount: Some(3.into()),
        ..build_invoice(1_000).lines.remove(0)
    };
    let lines = ["0", "2.5", "5", "10.5", "21", "27", "exempt", "untaxed"].map(build_line).to_vec();
    for (index, (buyer, prices_include_tax)) in
        [(None, true), (None, false), (build_company_buyer(), true), (build_company_buyer(), false)]
            .into_iter()
            .enumerate()
    {
        let other_taxes = vec![ArcaTax { id: 2, rate: Some(3.into()), ..ArcaTax::default() }];
        let plain = ArcaInvoice {
            lines: lines.clone(),
            buyer,
            prices_include_tax,
            other_taxes,
            discount: Some(77.into()),
            ..build_invoice(1)
        };
        let total = fixture.arca.preview(plain.clone()).unwrap().totals.unwrap().total;
        assert_eq!(
            issue_authorized(&fixture, &index.to_string(), convert_to_service(ArcaService::Wsmtxca, plain))
                .total,
            total
        );
    }
    let mut observed = convert_to_service(ArcaService::Wsmtxca, build_invoice(100));
    observed.lines[0].gtin = Some("7790001001055".to_owned());
    assert!(list_codes(&issue_authorized(&fixture, "observed", observed).findings).contains(&"504"));
}

#[test]
fn issue_through_second_service_on_same_series_is_rejected() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("plain", 100);
    let itemized = fixture
        .arca
        .issue("itemized", convert_to_service(ArcaService::Wsmtxca, build_invoice(100)), None)
        .unwrap();
    assert_eq!((itemized.state, list_codes(&itemized.findings)), (State::Rejected, vec!["101"]));
    let same_number =
        ArcaInvoice { number: Some(1), ..convert_to_service(ArcaService::Wsmtxca, build_invoice(100)) };
    assert_eq!(fixture.arca.issue("same number", same_number, None).unwrap().state, State::Rejected);
    assert_eq!(fixture.sandbox.calls("autorizarComprobante"), 1);
    assert_eq!(fixture.arca.revise("itemized", build_invoice(100), None).unwrap().number, Some(2));
}

#[test]
fn issue_many_with_fce_vouchers_sends_one_per_request() {
    let fixture = ArcaFixture::new(build_fast_timing());
    for service in [ArcaService::Wsfe, ArcaService::Wsmtxca] {
        let fce = Some(ArcaFce {
            cbu: Some("0".repeat(21) + "1"),
            transfer: Some(ArcaTransfer::Sca),
            ..ArcaFce::default()
        });
        let invoice = ArcaInvoice {
            fce,
            buyer: build_company_buyer(),
            payment_due: Some(Date::MAX),
            ..build_service_invoice(service, 9_000_000)
        };
        let sales =
            [1, 2].map(|index| ArcaSale { key: format!("{service}-{index}"), invoice: invoice.clone() });
        let outcomes = fixture.arca.issue_many(sales.to_vec(), None).unwrap();
        assert!(
            outcomes
                .iter()
                .flat_map(|outcome| &outcome.document)
                .all(|document| document.deliverable && document.voucher_type == 201),
            "{outcomes:?}"
        );
        let annuls = Some(ArcaCredit { annuls: true, ..ArcaCredit::default() });
        let note = fixture.arca.credit(service.as_str(), &sales[0].key, annuls, None).unwrap();
        assert_eq!((note.voucher_type, note.deliverable), (203, true), "{note:?}");
    }
    assert_eq!(fixture.sandbox.calls(AUTHORIZE), 3);
}

#[test]
fn issue_subject_to_withholding_uses_types_51_to_53() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let arca =
        fixture.client.arca(ArcaIssuer { subject_to_withholding: true, ..fixture.build_issuer() }).unwrap();
    let invoice = arca
        .issue("company", ArcaInvoice { buyer: build_company_buyer(), ..build_invoice(100) }, None)
        .unwrap();
    let issued = [
        invoice,
        arca.credit("note", "company", None, None).unwrap(),
        arca.issue("person", build_invoice(100), None).unwrap(),
    ];
    assert_eq!(
        issued.map(|document| (document.voucher_type, document.deliverable)),
        [(51, true), (53, true), (6, true)]
    );
}

#[test]
fn issue_without_exchange_rate_fetches_and_stores_it() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.sandbox.set_exchange_rate("DOL", "1234.5").unwrap();
    let build_usd_invoice = |service| ArcaInvoice {
        currency: Some("usd".to_owned()),
        paid_in_currency: true,
        ..build_service_invoice(service, 100)
    };
    assert_eq!(
        list_codes(&fixture.arca.preview(build_usd_invoice(ArcaService::Wsfe)).unwrap().findings),
        ["rate_to_fetch"]
    );
    for service in SERVICES {
        let (_client, arca) = fixture.open_replica(build_fast_timing());
        let document = arca.issue(service.as_str(), build_usd_invoice(service), None).unwrap();
        let queries = arca.queries(Some(service)).unwrap();
        let remote_voucher = queries.voucher(service as i32 + 1, document.voucher_type, 1).unwrap().unwrap();
        assert_eq!(
            (remote_voucher.exchange_rate.to_string(), remote_voucher.currency),
            ("1234.5".to_owned(), "USD".to_owned())
        );
    }
    let large = ArcaInvoice { lines: build_invoice(9_000).lines, ..build_usd_invoice(ArcaService::Wsfe) };
    assert_eq!(list_codes(fixture.arca.issue("large", large, None).unwrap_err().findings()), ["10015"]);

    fixture.sandbox.set_down(true);
    let (_client, arca) = fixture.open_replica(build_fast_timing());
    let rate_query_count = fixture.sandbox.calls("FEParamGetCotizacion");
    assert!(arca.issue("wsfe", build_usd_invoice(ArcaService::Wsfe), None).unwrap().deliverable);
    assert_eq!(fixture.sandbox.calls("FEParamGetCotizacion"), rate_query_count);
    assert_eq!(
        arca.issue("new", build_usd_invoice(ArcaService::Wsfe), None).unwrap_err().findings()[0].code,
        "rate_unavailable"
    );
    assert_eq!(arca.journal().get("new").unwrap(), None);
}

#[test]
fn queries_for_each_service_return_typed_results() {
    let fixture = ArcaFixture::new(build_fast_timing());
    for service in SERVICES {
        let point_of_sale = service as i32 + 1;
        fixture.sandbox.add_point_of_sale(TAX_ID, point_of_sale, service.as_str(), false).unwrap();
        let (document, queries) = (
            issue_authorized(&fixture, service.as_str(), build_service_invoice(service, 121)),
            fixture.arca.queries(Some(service)).unwrap(),
        );
        fixture.sandbox.expire_tickets();
        assert_eq!(queries.last_number(point_of_sale, document.voucher_type), Ok(1));
        assert_eq!(queries.last_number(point_of_sale, document.voucher_type + 1), Ok(0));
        let remote_voucher = queries.voucher(point_of_sale, document.voucher_type, 1).unwrap().unwrap();
        assert_eq!(
            (Some(remote_voucher.authorization_code), remote_voucher.totals.total),
            (document.authorization_code, document.total)
        );
        assert_eq!(queries.voucher(point_of_sale, document.voucher_type, 2), Ok(None));
        assert_eq!(
            queries.points_of_sale().unwrap().iter().map(|point| point.number).collect::<Vec<_>>(),
            [point_of_sale]
        );
        assert!(queries.table(ArcaTable::Currencies).unwrap().iter().any(|row| row.id == "DOL"));
        assert_eq!(queries.exchange_rate("USD", None).unwrap().rate, 1_100.into());
        assert_eq!(
            queries.servers(),
            Ok(ArcaServers { application: true, database: true, authentication: true })
        );
    }
    let queries = fixture.arca.queries(None).unwrap();
    assert!(matches!(queries.table(ArcaTable::Incoterms), Err(Error::Invalid { .. })));
    fixture.sandbox.set_down(true);
    assert!(matches!(queries.last_number(1, 6), Err(Error::Unavailable { .. })));
}

#[test]
fn taxpayers_with_mixed_ids_returns_buyers_or_findings() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let ids = ["30-22222222-9", "20333333334", "20444444445", "20555555556", "20555555550", "30222222229"];
    for (id, status) in ids.into_iter().zip(["registered", "monotributo", "error"]) {
        fixture.sandbox.add_taxpayer(id, "Ejemplo Uno", status, Some("Calle 1")).unwrap();
    }
    let taxpayers = fixture.arca.taxpayers(ids.map(str::to_owned).to_vec()).unwrap();
    let (registered, monotributo) =
        ((true, Some(VatStatus::Registered)), (true, Some(VatStatus::Monotributo)));
    let statuses: Vec<_> = taxpayers.iter().map(|taxpayer| (taxpayer.found, taxpayer.vat_status)).collect();
    assert_eq!(statuses, [registered, monotributo, (true, None), (false, None), (false, None), registered]);
    assert_eq!(
        (list_codes(&taxpayers[3].findings), list_codes(&taxpayers[4].findings)),
        (vec!["not_found"], vec!["check_digit"])
    );
    assert_eq!(fixture.sandbox.calls("getPersonaList_v2"), 1);
    (0..4).for_each(|index| assert_eq!(fixture.arca.taxpayer(ids[index]).unwrap(), taxpayers[index]));
    assert!(matches!(fixture.arca.taxpayer(ids[4]), Err(Error::Invalid { .. })));
    assert_eq!(
        issue_authorized(
            &fixture,
            "sale",
            ArcaInvoice { buyer: taxpayers[1].buyer.clone(), ..build_invoice(100) }
        )
        .voucher_type,
        1
    );
}

#[test]
fn raw_call_reuses_ticket_and_rejects_non_arca_urls() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("sale", 100);
    let call = ArcaCall {
        service: "wsfe".to_owned(),
        url: "https://wswhomo.afip.gov.ar/wsfev1/service.asmx".to_owned(),
        action: "http://ar.gov.afip.dif.FEV1/FECompTotXRequest".to_owned(),
        body: format!(
            r#"<FECompTotXRequest xmlns="http://ar.gov.afip.dif.FEV1/"><Auth><Token>{{token}}</Token><Sign>{{sign}}</Sign><Cuit>{TAX_ID}</Cuit></Auth></FECompTotXRequest>"#
        ),
    };
    let reply = fixture.arca.wsaa().call(call.clone()).unwrap();
    assert!(reply.status == 200 && reply.body.contains("<RegXReq>250<"), "{reply:?}");
    assert_eq!(fixture.sandbox.logins(), 1);

    let get_error_code = |call| fixture.arca.wsaa().call(call).unwrap_err().findings()[0].code.clone();
    for url in [
        "http://wswhomo.afip.gov.ar/",
        "https://afip.gov.ar.invalid/",
        "https://a.invalid/.afip.gov.ar",
        "https://a.afip.gov.ar@b.invalid/",
    ] {
        assert_eq!(get_error_code(ArcaCall { url: url.to_owned(), ..call.clone() }), "url");
    }
    assert_eq!(get_error_code(ArcaCall { body: "<a>".to_owned(), ..call.clone() }), "xml");
    assert_eq!(get_error_code(ArcaCall { action: "a\r\nb: c".to_owned(), ..call }), "action");
}
