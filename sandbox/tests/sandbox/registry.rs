//! Points of sale, exchange rates, taxpayers and services.

use talonario_sandbox::{Sandbox, SandboxOptions};

use crate::client::*;
use crate::services::*;

#[test]
fn add_point_of_sale_disables_unregistered_ones() {
    let client = Client::new();
    let (wsfex, wsmtxca) = (ServiceSession::log_in(WSFEX, &client), ServiceSession::log_in(WSMTXCA, &client));
    client.arca.add_point_of_sale(CUIT, 1, "wsfe", true).unwrap();
    assert_eq!(list_texts(&client.call("FEParamGetPtosVenta", ""), "Nro"), ["1"]);
    let authorize_on_each_service = || {
        let itemized = wsmtxca.call(
            &client,
            "autorizarComprobante",
            &build_itemized_sale("comprobanteCAERequest", 1, ""),
        );
        let exported = wsfex.call(&client, "FEXAuthorize", &build_export(1, ""));
        [
            list_codes(&client.authorize(6, &[build_sale(1, "")])),
            list_wsfex_codes(&exported),
            list_wsmtxca_codes(&itemized),
        ]
        .concat()
    };
    assert_eq!(authorize_on_each_service(), [10005, 1510, 101]);
    for (number, service) in [(1, "wsfe"), (7, "wsfex"), (4, "wsmtxca")] {
        client.arca.add_point_of_sale(CUIT, number, service, false).unwrap();
    }
    assert_eq!(authorize_on_each_service(), NO_CODES);
    assert_eq!(list_codes(&client.call("FECAEASolicitar", &build_xml("Periodo=202701 Orden=2"))), [15003]);
}

#[test]
fn exchange_rate_exists_on_past_business_days_and_is_enforced_once_set() {
    let client = Client::new();
    let query_rate = |day| client.call("FEParamGetCotizacion", &build_xml(&format!("MonId=DOL {day}")));
    assert_eq!(["MonCotiz", "FchCotiz"].map(|name| get_text(&query_rate(""), name)), ["1100", "20270127"]);
    for day in ["FchCotiz=20270123", "FchCotiz=20270124", "FchCotiz=20270129"] {
        assert_eq!(list_codes(&query_rate(day)), [602], "{day}");
    }
    let send = |number, changes| {
        list_codes(&client.authorize(6, &[build_sale(number, &format!("MonId=DOL {changes}"))]))
    };
    assert_eq!(send(1, "MonCotiz=5"), NO_CODES);
    client.arca.set_exchange_rate("DOL", "1450.50").unwrap();
    assert_eq!(get_text(&query_rate("FchCotiz=20270122"), "MonCotiz"), "1450.5");
    assert_eq!([send(2, "MonCotiz=5"), send(2, "MonCotiz=1450 CanMisMonExt=S")], [[10119], [10038]]);
    assert_eq!(send(2, "MonCotiz CanMisMonExt=S"), NO_CODES);
    assert_eq!(get_text(&client.query_voucher(2), "MonCotiz"), "1450.5");
}

#[test]
fn get_taxpayer_returns_taxes_of_vat_status() {
    let client = Client::new();
    let padron = ServiceSession::log_in(PADRON, &client);
    let query_taxpayer = || padron.call(&client, "getPersona_v2", &build_xml("idPersona=20333333334"));
    assert_eq!(get_text(&query_taxpayer(), "faultcode"), "soap:Server");
    for (status, taxes) in [
        ("registered", "30"),
        ("monotributo", "20 308"),
        ("exempt", "32"),
        ("not_reached", "34"),
        ("none", ""),
        ("error", ""),
    ] {
        client.arca.add_taxpayer("20-33333333-4", "PEREZ ANA MARIA", status, None).unwrap();
        assert_eq!(list_texts(&query_taxpayer(), "idImpuesto").join(" "), taxes);
        assert_eq!(
            list_texts(&query_taxpayer(), "nombre").concat(),
            if status == "error" { "" } else { "ANA MARIA" }
        );
    }
    assert_eq!(client.arca.calls("getPersona_v2"), 13);
}

#[test]
fn login_for_refused_service_returns_fault() {
    let client = Client::new();
    client.arca.refuse_service("wsfex").unwrap();
    assert_eq!(
        get_text(&log_in(&client.arca, client.now, "wsfex").body, "faultcode"),
        "ns1:coe.notAuthorized"
    );
    assert_eq!(log_in(&client.arca, client.now, "wsmtxca").status, 200);
}

#[test]
fn control_with_invalid_argument_returns_error() {
    let sandbox = Sandbox::start(SandboxOptions::default()).unwrap();
    for (command, valid, invalid) in [
        (
            r#""add_point_of_sale", "tax_id": "20111111112", "number": 1, "caea": true, "service""#,
            r#""wsfe""#,
            r#""wsfex""#,
        ),
        (r#""set_exchange_rate", "rate": "2", "currency""#, r#""060""#, r#""USD""#),
        (r#""set_exchange_rate", "currency": "DOL", "rate""#, r#""2""#, r#""0""#),
        (r#""add_taxpayer", "tax_id": "20111111112", "name": "A", "vat_status""#, r#""none""#, r#""final""#),
        (r#""use_export_id", "tax_id": "20111111112", "id""#, "5", "-5"),
        (r#""refuse_service", "service""#, r#""wsfe""#, r#""wsfev1""#),
    ] {
        let run = |value| sandbox.control(&format!(r#"{{"command": {command}: {value}}}"#));
        assert!(run(valid).starts_with(r#"{"ok""#) && run(invalid).starts_with(r#"{"error""#), "{command}");
    }
}
