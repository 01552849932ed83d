//! WSFEv1's rules on one voucher.

use crate::client::*;

const COMPANY: &str = "DocTipo=80 DocNro=30222222229 CondicionIVAReceptorId=1";
const NO_VAT: &str = "ImpNeto=121 ImpIVA=0 Iva/AlicIva";
const SERVICE: &str = "Concepto=2 FchServDesde=20270101 FchServHasta=20270131 FchVtoPago=20270228";

/// Submits each case as the first voucher of its series, and asserts the result and the codes.
fn assert_results(voucher_type: i32, base: &str, expected_result: &str, cases: &[(&str, &[i32])]) {
    for (changes, expected) in cases {
        let reply = Client::new().authorize(voucher_type, &[build_sale(1, &format!("{base} {changes}"))]);
        assert_eq!(
            (get_text(&reply, "Resultado").as_str(), list_codes(&reply).as_slice()),
            (expected_result, *expected),
            "{changes}"
        );
    }
}

fn assert_approved(voucher_type: i32, base: &str, cases: &[&str]) {
    assert_results(
        voucher_type,
        base,
        "A",
        &cases.iter().map(|changes| (*changes, &[][..])).collect::<Vec<_>>(),
    );
}

fn assert_rejected(voucher_type: i32, base: &str, cases: &[(&str, &[i32])]) {
    assert_results(voucher_type, base, "R", cases);
}

#[test]
fn authorize_validates_sums_within_tolerance() {
    assert_approved(
        6,
        "",
        &["ImpTotal=121.01", "ImpTotal=1.21E2", "ImpOpEx=9879 ImpTotal=10001", "Desconocido=1"],
    );
    assert_rejected(
        6,
        "",
        &[
            ("ImpTotal=121.02", &[10048]),
            ("ImpOpEx=9879 ImpTotal=10001.01", &[10048]),
            ("ImpTotal=121.001", &[10056]),
            ("ImpOpEx=-1 ImpTotal=120", &[10056]),
            ("ImpNeto=79228162514264337593543950335", &[10056]),
            ("ImpIVA=22 ImpTotal=122", &[10023]),
            ("ImpNeto=101 ImpTotal=122", &[10061]),
            ("Iva/AlicIva=Id:4,BaseImp:100,Importe:21", &[10051]),
            ("Iva/AlicIva=Id:7,BaseImp:100,Importe:21", &[10019]),
            ("Iva/AlicIva=Id:5,BaseImp:50,Importe:10.5;Id:5,BaseImp:50,Importe:10.5", &[10022]),
            ("Iva/AlicIva=Id:5,BaseImp:100,Importe:21;Id:3", &[10020]),
            ("Iva/AlicIva", &[10018, 10070, 10023, 10061]),
        ],
    );
}

#[test]
fn authorize_with_taxes_not_matching_total_is_rejected() {
    let taxed = "ImpTrib=3 ImpTotal=124";
    assert_approved(6, taxed, &["Tributos/Tributo=Id:2,Importe:1;Id:99,Desc:Tasa,Importe:2"]);
    assert_rejected(
        6,
        taxed,
        &[
            ("", &[10024, 10029]),
            ("Tributos/Tributo=Id:2,Importe:2", &[10029]),
            ("Tributos/Tributo=Id:99,Importe:3", &[10042]),
        ],
    );
}

#[test]
fn authorize_validates_vat_and_receiver_by_class() {
    assert_approved(1, COMPANY, &[""]);
    assert_results(1, COMPANY, "A", &[("CondicionIVAReceptorId=6", &[10217])]);
    assert_rejected(
        1,
        COMPANY,
        &[
            ("DocTipo=96 DocNro=22222222", &[10013]),
            ("DocNro=30222222228", &[10015]),
            ("DocNro=20111111112", &[10069]),
            ("CondicionIVAReceptorId=5", &[10243]),
            ("CondicionIVAReceptorId=2", &[10242]),
            ("CondicionIVAReceptorId", &[10246]),
            ("CbteHasta=2", &[10012]),
        ],
    );
    assert_rejected(
        6,
        "",
        &[("DocNro=1", &[10015]), ("DocTipo=80 DocNro=23000000000", &[10067]), (COMPANY, &[10243])],
    );
    assert_approved(11, NO_VAT, &["", COMPANY]);
    assert_rejected(11, "", &[("", &[10071, 10047])]);
}

#[test]
fn authorize_anonymous_sale_at_threshold_is_rejected() {
    assert_approved(11, NO_VAT, &["ImpNeto=9999999.99 ImpTotal=9999999.99"]);
    assert_rejected(
        11,
        NO_VAT,
        &[
            ("ImpNeto=10000000 ImpTotal=10000000", &[10015]),
            ("ImpNeto=10000 ImpTotal=10000 MonId=DOL MonCotiz=1000", &[10015]),
        ],
    );
}

#[test]
fn authorize_validates_date_window_in_argentine_time() {
    assert_approved(6, "", &["CbteFch=20270123", "CbteFch=20270131"]);
    assert_rejected(
        6,
        "",
        &[("CbteFch=20270122", &[10016]), ("CbteFch=20270201", &[10152]), ("CbteFch=2027-01-28", &[10016])],
    );
    assert_approved(6, SERVICE, &["CbteFch=20270118", "CbteFch=20270207"]);
    assert_rejected(
        6,
        SERVICE,
        &[
            ("CbteFch=20270117", &[10016]),
            ("CbteFch=20270208", &[10016]),
            ("FchVtoPago", &[10049]),
            ("FchServDesde=20270201", &[10032]),
            ("FchVtoPago=20270127", &[10036]),
        ],
    );
}

#[test]
fn authorize_with_invalid_currency_or_rate_is_rejected() {
    assert_approved(6, "MonId=DOL", &["MonCotiz=1100.5 CanMisMonExt=N", "MonCotiz CanMisMonExt=S"]);
    assert_rejected(
        6,
        "",
        &[
            ("MonCotiz=2", &[10039]),
            ("CanMisMonExt=S", &[10241]),
            ("MonId=USD", &[10037]),
            ("MonId=DOL MonCotiz", &[10038]),
            ("MonId=DOL MonCotiz=0", &[10119]),
            ("MonId=DOL CanMisMonExt=", &[10239]),
        ],
    );
}

#[test]
fn authorize_note_requires_valid_reference() {
    let period = "PeriodoAsoc/=FchDesde:20270101,FchHasta:20270128";
    assert_approved(8, period, &["", "Iva/AlicIva=Id:5,Importe:21"]);
    assert_rejected(6, "", &[(period, &[10198])]);
    assert_rejected(
        8,
        "",
        &[
            ("", &[10197]),
            ("CbtesAsoc/CbteAsoc=Tipo:1,PtoVta:1,Nro:1", &[10040]),
            ("PeriodoAsoc/=FchDesde:20270101,FchHasta:20270129", &[10208]),
        ],
    );

    let client = Client::new();
    let authorize_note =
        |number| client.authorize(8, &[build_sale(number, "CbtesAsoc/CbteAsoc=Tipo:6,PtoVta:1,Nro:1")]);
    assert_eq!(list_codes(&authorize_note(1)), [10041]);
    client.arca.add_voucher(client.now, CUIT, 1, 6, "100", None).unwrap();
    assert_eq!(list_codes(&authorize_note(2)), [10237]);
}

#[test]
fn authorize_fce_without_payment_data_is_rejected() {
    let payment = "Opcionales/Opcional=Id:2101,Valor:0000000000000000000000;Id:27,Valor:SCA";
    assert_approved(201, COMPANY, &[&format!("{payment} FchVtoPago=20270228")]);
    assert_rejected(201, COMPANY, &[("", &[10163, 10168, 10216]), ("CbteFch=20270130", &[10016])]);
    assert_rejected(1, COMPANY, &[(payment, &[10169])]);
    let original = "CbtesAsoc/CbteAsoc=Tipo:201,PtoVta:1,Nro:1";
    assert_rejected(203, COMPANY, &[(&format!("{original} {payment}"), &[10172, 10173, 10151, 10158])]);
}
