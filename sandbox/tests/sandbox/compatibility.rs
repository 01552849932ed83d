//! State files and tickets written by the first release stay valid.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::sha::sha256;
use talonario_sandbox::{FilingState, SandboxOptions};

use crate::client::*;
use crate::services::*;

#[test]
fn open_with_released_state_file_restores_all_records() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state.jsonl").to_str().unwrap().to_owned();
    fs::write(&path, include_str!("../data/released_state.jsonl")).unwrap();
    fs::write(format!("{path}.sunat"), include_str!("../data/released_state.jsonl.sunat")).unwrap();
    let options = SandboxOptions { state_file: Some(path), ..SandboxOptions::default() };
    let client = Client::with_options(get_test_time(), options);

    assert!(client.arca.vouchers().iter().map(|voucher| &voucher.total).eq(["7700.00", "50.00", "60.00"]));
    assert!(client.arca.caeas().iter().map(|caea| (caea.period, caea.half)).eq([(202_701, 1)]));
    assert!(client.arca.filings().iter().map(|filing| filing.state).eq([FilingState::Accepted]));
    let last_number = client.call(LAST_NUMBER, &build_xml("PtoVta=2 CbteTipo=6"));
    assert_eq!(get_text(&last_number, "CbteNro"), "1500");

    let wsfex = ServiceSession::log_in(WSFEX, &client);
    assert_eq!(get_text(&wsfex.call(&client, "FEXGetLast_ID", ""), "Id"), "1");

    // WSFEv1 owns point of sale 1. The voucher at 4 is an external issuer's, so its series has no owner.
    let wsmtxca = ServiceSession::log_in(WSMTXCA, &client);
    let codes = [1, 4].map(|point_of_sale| {
        let series = build_xml(&format!(
            "consultaUltimoComprobanteAutorizadoRequest/=codigoTipoComprobante:6,numeroPuntoVenta:{point_of_sale}"
        ));
        list_wsmtxca_codes(&wsmtxca.call(&client, "consultarUltimoComprobanteAutorizado", &series))
    });
    assert_eq!(codes, [vec![1501], vec![]]);
}

#[test]
fn request_with_released_ticket_is_authenticated() {
    let token = BASE64_STANDARD.encode(
        r#"{"id":1,"era":0,"service":"wsfe","expires":"2027-01-29T12:00:00Z","cuits":[20111111112]}"#,
    );
    let sign = BASE64_STANDARD.encode(sha256(token.as_bytes()));
    let client = Client { ticket: Ticket { token, sign, cuit: CUIT }, ..Client::new() };
    assert_eq!(list_codes(&client.query_last_number()), NO_CODES);
}
