//! CAEA in WSFEv1 and WSMTXCA.

use talonario_sandbox::{Authorities, SandboxOptions};

use crate::client::*;
use crate::services::*;

const REQUEST: &str = "FECAEASolicitar";
const CURRENT: &str = "Periodo=202701 Orden=2";

fn request_caea(client: &Client, half_month: &str) -> String {
    get_text(&client.call(REQUEST, &build_xml(half_month)), "CAEA")
}

fn report_vouchers(client: &Client, caea: &str, vouchers: &[(i64, &str)]) -> String {
    let build_reported_sale = |&(number, changes): &(i64, &str)| {
        build_sale(number, &format!("CbteFch=20270117 CAEA={caea} CbteFchHsGen=20270117103000 {changes}"))
    };
    let request = build_batch(6, &vouchers.iter().map(build_reported_sale).collect::<Vec<_>>());
    client.call(
        "FECAEARegInformativo",
        &request.replace("FeCAEReq", "FeCAEARegInfReq").replace("FECAEDet", "FECAEADet"),
    )
}

fn report_unused(client: &Client, caea: &str, point_of_sale: i32) -> Vec<i32> {
    list_codes(
        &client
            .call("FECAEASinMovimientoInformar", &build_xml(&format!("PtoVta={point_of_sale} CAEA={caea}"))),
    )
}

#[test]
fn request_caea_grants_one_code_per_half_month_within_window() {
    let client = Client::new();
    let call = |operation, spec| client.call(operation, &build_xml(spec));
    assert_eq!(list_codes(&call("FECAEAConsultar", CURRENT)), [602]);
    let granted = call(REQUEST, CURRENT);
    let dates = ["FchVigDesde", "FchVigHasta", "FchTopeInf"].map(|name| get_text(&granted, name));
    assert_eq!(dates, ["20270116", "20270131", "20270208"]);
    assert_eq!(get_text(&call("FECAEAConsultar", CURRENT), "CAEA"), get_text(&granted, "CAEA"));
    for (spec, code) in [
        (CURRENT, 15008),
        ("Periodo=202701 Orden=1", 15006),
        ("Periodo=202702 Orden=2", 15006),
        ("Periodo=202713 Orden=1", 15004),
        ("Periodo=202702 Orden=3", 15005),
    ] {
        assert_eq!(list_codes(&call(REQUEST, spec)), [code], "{spec}");
    }
    let next = request_caea(&client, "Periodo=202702 Orden=1");
    assert_eq!(report_unused(&client, &next, 1), [1203]);
}

#[test]
fn report_in_sequence_is_approved_and_returned_by_queries() {
    let client = Client::new();
    let caea = request_caea(&client, CURRENT);
    let partial = report_vouchers(&client, &caea, &[(1, ""), (3, ""), (4, "")]);
    assert_eq!(
        (list_texts(&partial, "Resultado").concat(), list_codes(&partial)),
        ("PARR".to_owned(), vec![703])
    );
    for (changes, code) in [
        ("CbteFch=20270115", 702),
        ("CbteFch=20270116", 704),
        ("CbteFchHsGen", 1440),
        ("CbteFchHsGen=20270117", 1441),
        ("CAEA=99000000000000", 780),
        ("CondicionIVAReceptorId", 826),
    ] {
        let reply = report_vouchers(&client, &caea, &[(2, changes)]);
        assert_eq!(
            (get_text(&reply, "Resultado").as_str(), list_codes(&reply)),
            ("R", vec![code]),
            "{changes}"
        );
    }
    let warned = report_vouchers(&client, &caea, &[(2, "CondicionIVAReceptorId=1")]);
    assert_eq!((get_text(&warned, "Resultado").as_str(), list_codes(&warned)), ("A", vec![824]));
    let found =
        ["EmisionTipo", "CodAutorizacion", "FchVto"].map(|name| get_text(&client.query_voucher(1), name));
    assert_eq!(found, ["CAEA", &caea, "20270131"]);
    assert_eq!(get_text(&client.query_last_number(), "CbteNro"), "2");
    assert!(client.arca.vouchers().iter().map(|voucher| voucher.caea).eq([true; 2]));
}

#[test]
fn report_unused_and_report_vouchers_are_mutually_exclusive() {
    let client = Client::new();
    let caea = request_caea(&client, CURRENT);
    assert_eq!(report_unused(&client, &caea, 1), NO_CODES);
    assert_eq!(report_unused(&client, &caea, 1), [1209]);
    assert_eq!(list_codes(&report_vouchers(&client, &caea, &[(1, "")])), [1424]);
    assert_eq!(client.arca.caeas()[0].unused_points_of_sale, [1]);

    let client = Client::new();
    report_vouchers(&client, &request_caea(&client, CURRENT), &[(1, "")]);
    assert_eq!(report_unused(&client, &client.arca.caeas()[0].code, 1), [1202]);
}

#[test]
fn wsmtxca_caea_violations_return_wsmtxca_codes() {
    let client = Client::new();
    let wsmtxca = ServiceSession::log_in(WSMTXCA, &client);
    let request =
        || wsmtxca.call(&client, "solicitarCAEA", &build_xml("solicitudCAEA/=periodo:202701,orden:2"));
    let caea = get_text(&request(), "CAEA");
    assert_eq!(list_wsmtxca_codes(&request()), [604]);
    assert_eq!(list_codes(&client.call(REQUEST, &build_xml(CURRENT))), [15008]);

    let report_vouchers = |number, changes| {
        let fields = format!(
            "fechaEmision=2027-01-17 codigoAutorizacion={caea} fechaHoraGen=2027-01-17T10:30:00 {changes}"
        );
        list_wsmtxca_codes(&wsmtxca.call(
            &client,
            "informarComprobanteCAEA",
            &build_itemized_sale("comprobanteCAEARequest", number, &fields),
        ))
    };
    assert_eq!(report_vouchers(1, ""), NO_CODES);
    let refused = [
        report_vouchers(1, ""),
        report_vouchers(2, "fechaEmision=2027-01-15"),
        report_vouchers(2, "fechaEmision=2027-01-16"),
    ];
    assert_eq!((refused.concat(), report_vouchers(2, "fechaHoraGen")), (vec![703, 702, 704], vec![754]));
    let report_unused_point = |point| {
        let content = build_xml(&format!("CAEA={caea} numeroPuntoVenta={point}"));
        list_wsmtxca_codes(&wsmtxca.call(&client, "informarCAEANoUtilizadoPtoVta", &content))
    };
    assert_eq!([4, 5, 5].map(report_unused_point), [vec![1206], vec![], vec![1207]]);
}

#[test]
fn restart_with_state_file_restores_caeas_export_ids_and_owners() {
    let directory = tempfile::tempdir().unwrap();
    let state_file = directory.path().join("state.jsonl").to_str().map(str::to_owned);
    let options = SandboxOptions { state_file, ..SandboxOptions::default() };
    let mut client = Client::with_options(get_test_time(), options.clone());
    let (wsfex, wsmtxca, caea) = (
        ServiceSession::log_in(WSFEX, &client),
        ServiceSession::log_in(WSMTXCA, &client),
        request_caea(&client, CURRENT),
    );
    report_vouchers(&client, &caea, &[(1, "")]);
    report_unused(&client, &caea, 2);
    wsfex.call(&client, "FEXAuthorize", &build_export(1, ""));
    wsmtxca.call(&client, "autorizarComprobante", &build_itemized_sale("comprobanteCAERequest", 1, ""));
    let before = (client.arca.vouchers(), client.arca.caeas());
    assert!(before.0.iter().map(|voucher| &voucher.service).eq(["wsfe", "wsfex", "wsmtxca"]));

    client.arca = Authorities::new(SandboxOptions::default()).unwrap();
    client.arca = Authorities::new(options).unwrap();
    assert_eq!((client.arca.vouchers(), client.arca.caeas()), before);
    assert_eq!(get_text(&wsfex.call(&client, "FEXAuthorize", &build_export(1, "")), "Reproceso"), "S");
    assert_eq!(list_codes(&client.call(LAST_NUMBER, &build_xml("PtoVta=4 CbteTipo=6"))), [11002]);
}
