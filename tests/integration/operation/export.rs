//! CSV and file exports of a period.

use serde_json::json;

use crate::*;

const ALL_DATES: (Date, Date) = (Date::MIN, Date::MAX);

#[test]
fn export_csv_writes_signed_amounts_and_escapes_text() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let buyer = json!({"id_type": "dni", "id": "01234567", "name": "=Muñoz & \"Cía\"; <S.A.> 🧉"});
    let invoice = ArcaInvoice { buyer: Some(from_json_value(buyer).unwrap()), ..build_invoice(1210) };
    let sale = fixture.arca.issue("+1", invoice, None).unwrap();
    let (day, cae) = (sale.date.unwrap(), sale.authorization_code.unwrap());
    fixture.arca.credit("nota", "+1", None, None).unwrap();
    fixture
        .arca
        .issue(
            "export",
            ArcaInvoice { point_of_sale: 2, ..convert_to_service(ArcaService::Wsfex, build_invoice(5)) },
            None,
        )
        .unwrap();
    fixture.arca.issue("undated", build_invoice(1), Wait::up_to_ms(0)).unwrap();

    let file = fixture.directory.path().join("ventas.csv");
    let export = |first, last| fixture.arca.export_csv(first, last, file.to_str().unwrap(), None);
    assert_eq!(list_codes(export(Date::MAX, day).unwrap_err().findings()), ["period"]);
    assert_eq!(export(day, Date::MAX), Ok(3));
    assert_eq!(list_codes(export(day, day).unwrap_err().findings()), ["file"]);
    let text = std::fs::read_to_string(file).unwrap();
    let lines: Vec<_> = text.split_terminator("\r\n").collect();
    assert!(lines[0].starts_with("\u{feff}Fecha;Comprobante;Tipo;Punto de venta;Número;"));
    assert_eq!(
        lines[1],
        format!(
            "{day};Factura B;6;1;1;DNI 01234567;\"'=Muñoz & \"\"Cía\"\"; <S.A.> 🧉\";ARS;1;\
             \"1000,00\";\"0,00\";\"0,00\";\"0,00\";\"210,00\";\"0,00\";\"0,00\";\"0,00\";\"210,00\";\"0,00\";\"1210,00\";\
             autorizado;CAE {cae};'+1;sandbox (sin valor fiscal)"
        )
    );
    assert!(
        lines[2].contains("Nota de crédito B;8;") && lines[2].contains(r#";"-210,00";"0,00";"-1210,00";"#)
    );
    assert!(lines[3].contains("Factura E;19;2;1;ID 00.000.000/0001-91;Importação Exemplo;"));
    assert_eq!(lines[0].split(';').count(), lines[3].split(';').count());
    assert_eq!(fixture.arca.write_csv((Date::MIN, day.yesterday().unwrap()), None, &mut Vec::new()), Ok(0));
}

#[test]
fn write_csv_with_several_pages_includes_only_own_vouchers() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.arca.issue_many(build_sales(0..130), Wait::up_to_ms(60_000)).unwrap();
    let same_tenant = SunatIssuer {
        tenant: Some(TAX_ID.to_owned()),
        ..sunat_fixtures::build_issuer(&fixture.sandbox.url(), false)
    };
    fixture.client.sunat(same_tenant).unwrap().issue("boleta", sunat_fixtures::build_boleta(1)).unwrap();
    let mut csv = Vec::new();
    assert_eq!(fixture.arca.write_csv(ALL_DATES, Some(DecimalMark::Point), &mut csv), Ok(130));
    let text = String::from_utf8(csv).unwrap();
    assert!(
        text.lines()
            .skip(1)
            .map(|line| line.split(',').nth(4).unwrap().parse())
            .eq((1..=130).map(Ok::<i64, _>))
    );
}

#[test]
fn export_files_writes_xml_and_cdrs_unchanged() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let (sunat, directory) = (open_sunat(&fixture), fixture.directory.path().join("archive"));
    let export = || sunat.export_files(ALL_DATES.0, ALL_DATES.1, directory.to_str().unwrap());
    sunat.issue("kept", sunat_fixtures::build_invoice(json!({"service_charge": "5"}))).unwrap();
    sunat.issue("voided", sunat_fixtures::build_factura(59)).unwrap();
    assert_eq!(export(), Ok(2));
    sunat.flush(None).unwrap();
    sunat.void_document("voided", "cashier", "a mistake").unwrap();
    sunat.flush(None).unwrap();
    assert_eq!(export(), Ok(5));
    let read_file = |name: &str| std::fs::read(directory.join(name)).ok();
    assert_eq!(read_file("20000000001-01-F001-1.xml"), Some(sunat.xml("kept", None).unwrap().into()));
    assert_eq!(read_file("R-20000000001-01-F001-1.zip"), sunat.cdr("kept", None).unwrap());
    assert_eq!(read_file("R-20000000001-01-F001-2-baja.zip"), sunat.voiding_cdr("voided", None).unwrap());

    let mut csv = Vec::new();
    sunat.write_csv(ALL_DATES, None, &mut csv).unwrap();
    let text = String::from_utf8(csv).unwrap();
    assert!(
        text.contains(",PEN,,100.00,0.00,0.00,0.00,0.00,18.00,0.00,0.00,5.00,123.00,autorizado,"),
        "{text}"
    );
    assert!(
        text.contains(",F001,2,RUC 20100066603,Comprador S.A.C.,PEN,,,,,,,,,,,,rechazado o anulado,"),
        "{text}"
    );
}
