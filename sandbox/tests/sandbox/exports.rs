//! WSFEXv1.

use talonario_sandbox::FaultKind;

use crate::client::*;
use crate::services::*;

const EXPORT: &str = "FEXAuthorize";
const SERVICE: &str = "Tipo_expo=2 Permiso_existente= Fecha_pago=20270228";

fn create_wsfex_client() -> (Client, ServiceSession) {
    let client = Client::new();
    let login = ServiceSession::log_in(WSFEX, &client);
    (client, login)
}

fn build_first_voucher_query() -> String {
    build_xml("Cmp/=Cbte_tipo:19,Punto_vta:7,Cbte_nro:1")
}

#[test]
fn authorize_with_used_id_returns_stored_voucher() {
    let (client, wsfex) = create_wsfex_client();
    let send = |number, changes| wsfex.call(&client, EXPORT, &build_export(number, changes));
    assert_eq!(list_wsfex_codes(&send(1, "Imp_total=1")), [1610]);
    let (approved, repeated) = (send(1, ""), send(2, "Id=1"));
    assert_eq!([get_text(&approved, "Reproceso"), get_text(&repeated, "Reproceso")], ["N", "S"]);
    assert_eq!(
        [get_text(&repeated, "Cae"), get_text(&repeated, "Cbte_nro")],
        [get_text(&approved, "Cae"), "1".into()]
    );
    assert_eq!(list_wsfex_codes(&send(1, "Id=2")), [1535]);
    assert_eq!(list_wsfex_codes(&send(2, "Fecha_cbte=20270127")), [1535]);

    client.arca.use_export_id(client.now, CUIT, 2).unwrap();
    assert_eq!(get_text(&send(2, ""), "Punto_vta"), "99998");
    assert!(client.arca.use_export_id(client.now, CUIT, 2).is_err());
    client.arca.add_voucher(client.now, CUIT, 7, 19, "5", None).unwrap();
    assert_eq!(get_text(&wsfex.call(&client, "FEXGetLast_ID", ""), "Id"), "3");
    assert!(client.arca.vouchers().iter().map(|voucher| &voucher.service).eq(["wsfex"; 3]));
}

#[test]
fn authorize_with_rule_violation_returns_its_code() {
    let (client, wsfex) = create_wsfex_client();
    client.arca.set_exchange_rate("DOL", "1100").unwrap();
    let service = |changes| format!("{SERVICE} {changes}");
    for (changes, code) in [
        ("Fecha_cbte=20270122".into(), 1500),
        (service("Fecha_cbte=20270201"), 1500),
        ("Cbte_Tipo=1".into(), 1530),
        ("Permiso_existente=".into(), 1550),
        (service("Permiso_existente"), 1550),
        ("Permiso_existente=S".into(), 1720),
        ("Id_impositivo".into(), 1580),
        ("Moneda_Id=PES Moneda_ctz=1 CanMisMonExt=N".into(), 1605),
        ("Moneda_ctz".into(), 1602),
        ("Moneda_ctz=10".into(), 1667),
        ("Forma_pago".into(), 1620),
        ("Incoterms".into(), 1640),
        (service("Fecha_pago"), 1672),
        (service("Cbte_Tipo=21"), 1673),
        (service("Cbte_Tipo=21 Fecha_pago"), 2047),
        (service("Moneda_ctz=1101"), 2053),
        ("Items/Item=Pro_ds:X,Pro_qty:2,Pro_umed:7,Pro_precio_uni:150,Pro_total_item:250".into(), 1815),
        ("Items/Item=Pro_ds:X,Pro_qty:1,Pro_umed:0,Pro_total_item:250".into(), 1775),
        ("Items/Item=Pro_ds:X,Pro_umed:99,Pro_total_item:250".into(), 1810),
    ] {
        assert_eq!(
            list_wsfex_codes(&wsfex.call(&client, EXPORT, &build_export(1, &changes))),
            [code],
            "{changes}"
        );
    }
    assert_eq!((client.arca.vouchers(), client.arca.error_count(1550)), (vec![], 2));
}

#[test]
fn authorize_service_note_requires_original_invoice_rate() {
    let (client, wsfex) = create_wsfex_client();
    let send = |changes: &str| {
        list_wsfex_codes(&wsfex.call(&client, EXPORT, &build_export(1, &format!("{SERVICE} {changes}"))))
    };
    let note = "Id=2 Cbte_Tipo=21 Fecha_pago Cmps_asoc/Cmp_asoc=Cbte_tipo:19,Cbte_punto_vta:7,Cbte_nro:1";
    assert_eq!(send(note), [2048]);
    assert_eq!(send(""), NO_CODES);
    assert_eq!(send(&format!("{note} Moneda_ctz=1200")), [2053]);
    assert_eq!(send(note), NO_CODES);
}

#[test]
fn query_replaces_non_ascii_text_and_defaults_omitted_rate() {
    let (client, wsfex) = create_wsfex_client();
    wsfex.call(&client, EXPORT, &build_export(1, "Cliente=Ñ°andú Moneda_ctz CanMisMonExt=S"));
    let found = wsfex.call(&client, "FEXGetCMP", &build_first_voucher_query());
    assert_eq!(
        ["Cliente", "Moneda_ctz", "Imp_total"].map(|name| get_text(&found, name)),
        ["¿and¿", "1100", "250"]
    );
}

#[test]
fn request_with_fault_or_invalid_ticket_returns_wsfex_codes() {
    let (mut client, mut wsfex) = create_wsfex_client();
    client.fault = Some(FaultKind::Refuse { index: 0, code: 1668 });
    assert_eq!(list_wsfex_codes(&wsfex.call(&client, EXPORT, &build_export(1, ""))), [1668]);
    client.fault = Some(FaultKind::ErrorCode { code: 505, processed: true });
    assert_eq!(list_wsfex_codes(&wsfex.call(&client, EXPORT, &build_export(1, ""))), [505]);
    assert_eq!((client.arca.vouchers().len(), client.arca.calls(EXPORT)), (1, 2));
    client.fault = Some(FaultKind::Lag { behind: 1 });
    assert_eq!(list_wsfex_codes(&wsfex.call(&client, "FEXGetCMP", &build_first_voucher_query())), [1020]);
    client.fault = Some(FaultKind::Event { code: 39, message: "Aviso".into() });
    assert_eq!(get_text(&wsfex.call(&client, "FEXGetCMP", &build_first_voucher_query()), "EventCode"), "39");

    wsfex.ticket.cuit = "30000000007";
    assert_eq!(list_wsfex_codes(&wsfex.call(&client, "FEXGetLast_ID", "")), [1001]);
    wsfex.ticket = client.ticket.clone();
    assert_eq!(list_wsfex_codes(&wsfex.call(&client, "FEXGetLast_ID", "")), [1000]);
}
