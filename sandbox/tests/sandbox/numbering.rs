//! Series, batches, queries and the state file.

use std::fs;

use talonario_sandbox::{Authorities, FaultKind, SandboxOptions};

use crate::client::*;

fn build_sales(numbers: std::ops::RangeInclusive<i64>) -> Vec<String> {
    numbers.map(|number| build_sale(number, "")).collect()
}

#[test]
fn authorize_with_number_or_date_out_of_order_is_rejected() {
    let client = Client::new();
    assert_eq!(get_text(&client.query_last_number(), "CbteNro"), "0");
    assert_eq!(list_codes(&client.authorize(6, &build_sales(2..=2))), [10016]);
    assert_eq!(list_codes(&client.authorize(6, &build_sales(1..=1))), NO_CODES);
    assert_eq!(list_codes(&client.authorize(6, &build_sales(1..=1))), [10016]);
    assert_eq!(list_codes(&client.authorize(6, &[build_sale(2, "CbteFch=20270127")])), [10016]);
    assert_eq!((client.arca.vouchers().len(), client.arca.error_count(10016)), (1, 3));
}

#[test]
fn authorize_batch_with_invalid_voucher_rejects_subsequent_ones() {
    let client = Client::new();
    let reply =
        client.authorize(6, &[build_sale(1, ""), build_sale(2, "ImpTotal=5"), build_sale(3, "MonId=USD")]);
    assert_eq!(list_texts(&reply, "Resultado"), ["P", "A", "R", "R"]);
    assert_eq!(list_codes(&reply), [10048]);
    assert_eq!(get_text(&client.query_last_number(), "CbteNro"), "1");
}

#[test]
fn authorize_batch_of_up_to_250_returns_distinct_sandbox_codes() {
    let client = Client::new();
    assert_eq!(list_codes(&client.authorize(6, &build_sales(1..=251))), [10003]);
    assert_eq!(
        list_codes(
            &client.call(AUTHORIZE, &build_batch(6, &build_sales(1..=2)).replace("CantReg>2", "CantReg>1"))
        ),
        [10002]
    );
    let reply = client.authorize(6, &build_sales(1..=250));
    assert!(
        get_text(&reply, "Msg").contains("sin valor fiscal")
            && get_text(&reply, "ambiente").contains("Sandbox")
    );

    client.authorize(6, &build_sales(251..=251));
    let issued: Vec<_> =
        client.arca.vouchers().into_iter().map(|voucher| voucher.authorization_code).collect();
    assert_eq!((issued.len(), &issued[..250]), (251, &list_texts(&reply, "CAE")[..]));
    assert!(
        issued.is_sorted_by(|a, b| a < b)
            && issued.iter().all(|cae| cae.len() == 14 && cae.starts_with("99"))
    );
}

#[test]
fn identical_requests_return_identical_replies() {
    let run = |client: Client| (client.authorize(6, &build_sales(1..=3)), client.ticket.token);
    assert_eq!(run(Client::new()), run(Client::new()));
}

#[test]
fn query_within_range_returns_voucher_without_trailing_zeros() {
    let client = Client::new();
    client.authorize(6, &[build_sale(1, "CbteHasta=3")]);
    let found = client.query_voucher(2);
    assert_eq!([get_text(&found, "ImpTotal"), get_text(&found, "CbteFch")], ["121", "20270128"]);
    assert_eq!(list_codes(&client.query_voucher(4)), [602]);
}

#[test]
fn add_voucher_consumes_next_number() {
    let client = Client::new();
    client.arca.set_last_number(CUIT, 1, 6, 1500).unwrap();
    let external_voucher =
        client.arca.add_voucher(client.now, CUIT, 1, 6, "50.5", Some("2027-01-27")).unwrap();
    assert_eq!(
        (external_voucher.number, external_voucher.total.as_str(), external_voucher.date.as_str()),
        (1501, "50.50", "2027-01-27")
    );
    assert_eq!(get_text(&client.query_voucher(1501), "CodAutorizacion"), external_voucher.authorization_code);
    assert_eq!(list_codes(&client.query_voucher(1500)), [602]);
    assert_eq!(list_codes(&client.authorize(6, &build_sales(1502..=1502))), NO_CODES);
    assert!(client.arca.set_last_number(CUIT, 1, 6, 1501).is_err());
}

#[test]
fn handle_with_fault_applies_it_without_socket() {
    let mut client = Client::new();
    client.fault = Some(FaultKind::Refuse { index: 1, code: 10000 });
    let reply = client.authorize(6, &build_sales(1..=3));
    assert_eq!(
        (list_texts(&reply, "Resultado").concat(), list_codes(&reply)),
        ("PARR".to_owned(), vec![10000])
    );

    for (processed, vouchers) in [(false, 1), (true, 2)] {
        client.fault = Some(FaultKind::ErrorCode { code: 502, processed });
        assert_eq!(list_codes(&client.authorize(6, &build_sales(2..=2))), [502]);
        assert_eq!(client.arca.vouchers().len(), vouchers);
    }
    client.fault = Some(FaultKind::Lag { behind: 1 });
    assert_eq!(
        (list_codes(&client.query_voucher(2)), get_text(&client.query_last_number(), "CbteNro")),
        (vec![602], "1".to_owned())
    );
    client.fault = Some(FaultKind::Event { code: 39, message: "Aviso & <nota>".into() });
    assert_eq!(get_text(&client.query_last_number(), "Msg"), "Aviso & <nota>");
}

#[test]
fn malformed_request_authorizes_nothing() {
    let client = Client::new();
    let valid = client.ticket.build_request(AUTHORIZE, &build_batch(6, &build_sales(1..=1)));
    for malformed in [&valid[..200], &"<a>".repeat(100_000)] {
        let response = client.post(AUTHORIZE, malformed);
        assert_eq!((response.status, response.body.as_str()), (400, ""));
    }
    for (operation, body) in
        [("FECAE", &valid), (QUERY, &valid), (AUTHORIZE, &valid.replace("121.00", "121,00"))]
    {
        let response = client.post(operation, body);
        assert_eq!((response.status, get_text(&response.body, "faultcode").as_str()), (500, "soap:Client"));
    }
    assert_eq!(
        list_codes(&client.post(AUTHORIZE, &valid.replace("<ImpTotal>", "<ImpTotal xmlns=''>")).body),
        [10048]
    );
    assert_eq!(list_codes(&client.post(AUTHORIZE, &valid.replace("Auth>", "auth>")).body), [500]);
    assert_eq!(client.arca.vouchers(), []);
}

#[test]
fn restart_with_truncated_state_file_keeps_vouchers_and_tickets() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state.jsonl");
    let options =
        SandboxOptions { state_file: path.to_str().map(str::to_owned), ..SandboxOptions::default() };
    let first = Client::with_options(get_test_time(), options.clone());
    first.arca.set_last_number(CUIT, 1, 6, 10).unwrap();
    first.authorize(6, &build_sales(11..=12));
    assert!(Authorities::new(options.clone()).is_err(), "the file is in use");
    let (found, ticket) = (first.query_voucher(12), first.ticket.clone());
    drop(first);

    fs::write(&path, fs::read_to_string(&path).unwrap() + r#"{"wsfe_voucher":{"ser"#).unwrap();
    let second = Client {
        arca: Authorities::new(options.clone()).unwrap(),
        now: get_test_time(),
        ticket,
        fault: None,
    };
    assert_eq!(second.query_voucher(12), found);
    assert_eq!(list_codes(&second.authorize(6, &build_sales(13..=13))), NO_CODES);
    let vouchers = second.arca.vouchers();
    drop(second);
    assert_eq!((vouchers.len(), Authorities::new(options.clone()).unwrap().vouchers()), (3, vouchers));

    fs::write(&path, "something else\n").unwrap();
    assert!(Authorities::new(options).is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "something else\n");
}
