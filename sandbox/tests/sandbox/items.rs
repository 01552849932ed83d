//! WSMTXCA.

use talonario_sandbox::FaultKind;

use crate::client::*;
use crate::services::*;

const OPERATION: &str = "autorizarComprobante";
const CLASS_A: &str =
    "codigoTipoComprobante=1 codigoTipoDocumento=80 numeroDocumento=30000000007 condicionIVAReceptor=1";

fn create_wsmtxca_client() -> (Client, ServiceSession) {
    let client = Client::new();
    let login = ServiceSession::log_in(WSMTXCA, &client);
    (client, login)
}

fn authorize_sale(client: &Client, login: &ServiceSession, number: i64, changes: &str) -> String {
    login.call(client, OPERATION, &build_itemized_sale("comprobanteCAERequest", number, changes))
}

fn build_items(from: &str, to: &str) -> String {
    format!("arrayItems/item={}", ITEM.replace(from, to))
}

fn build_class_a_items() -> String {
    build_items("60.5,codigoCondicionIVA:5", "50,codigoCondicionIVA:5,importeIVA:21")
}

#[test]
fn authorize_with_number_or_date_out_of_order_is_rejected() {
    let (client, wsmtxca) = create_wsmtxca_client();
    let series =
        build_xml("consultaUltimoComprobanteAutorizadoRequest/=codigoTipoComprobante:6,numeroPuntoVenta:4");
    let query_last_number = || wsmtxca.call(&client, "consultarUltimoComprobanteAutorizado", &series);
    assert_eq!(list_wsmtxca_codes(&query_last_number()), [1502]);
    assert_eq!(get_text(&authorize_sale(&client, &wsmtxca, 1, ""), "resultado"), "A");
    assert_eq!(list_wsmtxca_codes(&authorize_sale(&client, &wsmtxca, 1, "")), [102]);
    for (date, code) in [("01-27", 104), ("01-22", 103), ("02-01", 103)] {
        assert_eq!(
            list_wsmtxca_codes(&authorize_sale(&client, &wsmtxca, 2, &format!("fechaEmision=2027-{date}"))),
            [code]
        );
    }
    let external_voucher = client.arca.add_voucher(client.now, CUIT, 4, 6, "50", None).unwrap();
    assert_eq!(
        (external_voucher.service.as_str(), get_text(&query_last_number(), "numeroComprobante").as_str()),
        ("wsmtxca", "2")
    );
    let key = build_xml(
        "consultaComprobanteRequest/=codigoTipoComprobante:6,numeroPuntoVenta:4,numeroComprobante:2",
    );
    assert_eq!(get_text(&wsmtxca.call(&client, "consultarComprobante", &key), "importeTotal"), "50.00");
}

#[test]
fn authorize_validates_items_and_totals_by_class() {
    let discount = ";descripcion:Rebaja,codigoUnidadMedida:99,codigoCondicionIVA:5,importeItem:-121";
    let with_discount = build_items("cantidad:2", "cantidad:4").replace("Item:121", "Item:242") + discount;
    let cases: [(String, &[i32]); 15] = [
        (with_discount, &[]),
        (format!("{CLASS_A} {}", build_class_a_items()), &[]),
        (CLASS_A.into(), &[519, 514]),
        (build_class_a_items(), &[519, 514]),
        (build_items("7790001001054", "7790001001055"), &[504]),
        (build_items("unidadesMtx:1,codigoMtx:7790001001054,", ""), &[500, 503]),
        (build_items("Medida:7", "Medida:97"), &[507, 509]),
        ("importeTotal=122".into(), &[115, 116]),
        ("importeExento=5".into(), &[112, 113]),
        ("arraySubtotalesIVA/subtotalIVA".into(), &[403, 115]),
        ("arraySubtotalesIVA/subtotalIVA=codigo:5,importe:20".into(), &[401, 115]),
        ("codigoTipoDocumento=99 numeroDocumento=0".into(), &[132]),
        ("condicionIVAReceptor".into(), &[190]),
        ("fechaVencimientoPago=2027-02-28".into(), &[124]),
        ("codigoTipoComprobante=8".into(), &[160]),
    ];
    for (changes, expected) in cases {
        let (client, wsmtxca) = create_wsmtxca_client();
        let reply = authorize_sale(&client, &wsmtxca, 1, &changes);
        let result = match expected {
            [] => "A",
            [504] => "O",
            _ => "R",
        };
        assert_eq!(
            (get_text(&reply, "resultado").as_str(), list_wsmtxca_codes(&reply).as_slice()),
            (result, expected),
            "{changes}"
        );
    }
}

#[test]
fn authorize_fce_without_payment_data_is_rejected() {
    let (client, wsmtxca) = create_wsmtxca_client();
    let fce = format!("{CLASS_A} {} codigoTipoComprobante=201", build_class_a_items());
    assert_eq!(list_wsmtxca_codes(&authorize_sale(&client, &wsmtxca, 1, &fce)), [148, 331, 335]);
    let data = "arrayDatosAdicionales/datoAdicional=t:21,c1:0110599520000001234567;t:27,c1:SCA";
    assert_eq!(
        list_wsmtxca_codes(&authorize_sale(
            &client,
            &wsmtxca,
            1,
            &format!("{fce} fechaVencimientoPago=2027-02-28 {data}")
        )),
        NO_CODES
    );
}

#[test]
fn authorize_with_schema_violation_returns_soap_fault() {
    let (client, wsmtxca) = create_wsmtxca_client();
    let valid = wsmtxca.build_request(OPERATION, &build_itemized_sale("comprobanteCAERequest", 1, ""));
    let total = "<importeTotal>121</importeTotal>";
    for invalid in [
        valid.replace(total, "").replace("<importeGravado>", &format!("{total}<importeGravado>")),
        valid.replace("importeGravado>", "s:importeGravado>"),
        valid.replace(">121<", ">121.001<"),
        valid.replace(">60.5<", ">79228162514264337593543950335<"),
    ] {
        assert_eq!(get_text(&wsmtxca.post(&client, OPERATION, &invalid).body, "faultcode"), "soapenv:Client");
    }
    assert_eq!(client.arca.vouchers(), []);
}

#[test]
fn authorize_with_internal_error_is_distinguishable_from_rejection() {
    let (mut client, wsmtxca) = create_wsmtxca_client();
    client.fault = Some(FaultKind::Refuse { index: 0, code: 501 });
    assert_eq!(list_wsmtxca_codes(&authorize_sale(&client, &wsmtxca, 1, "")), [501]);
    client.fault = Some(FaultKind::ErrorCode { code: 135, processed: false });
    assert_eq!(list_wsmtxca_codes(&authorize_sale(&client, &wsmtxca, 1, "")), [135]);
    client.fault = Some(FaultKind::ErrorCode { code: 501, processed: true });
    assert_eq!(get_text(&authorize_sale(&client, &wsmtxca, 1, ""), "faultcode"), "soapenv:Server");
    assert_eq!(client.arca.vouchers().len(), 1);
}
