//! The content of printed SUNAT vouchers.

use serde_json::json;
use talonario::{ArcaIssuer, Decimal, Environment, Format, SunatIssuer, SunatKind};
use talonario_tests::sunat_fixtures::{
    RUC, build_boleta, build_invoice, build_issuer, build_self_signed_certificate, generate_invoice,
};

use super::{
    LOOPBACK, PRINT_FORMATS, PrintFixture, assert_contains_text, build_arca_issuer, build_full_factura,
    build_style, get_error_code,
};

#[test]
fn render_factura_shows_required_fields() {
    let fixture = PrintFixture::new();
    let qr = fixture.sunat.issue("sale", build_full_factura()).unwrap().qr.unwrap();
    let text = fixture.render_receipt("sale").text;
    assert_contains_text(
        &text,
        &[
            "Ferretería Ejemplo S.A.C. Av. Ejemplo 123",
            "FACTURA ELECTRÓNICA F001-00000001",
            "RUC: 20000000001 Fecha de emisión: 04/01/2027 Hora: 10:00:00",
            "Cliente: Comprador S.A.C. RUC: 20100066603 Dirección: Jr. de Muestra 450, Lima",
            "Moneda: Soles Forma de pago: Crédito Orden de compra: OC-2027-015",
            "CB-25 Cable de cobre 2.5 mm² 120.5 m x 4.20 (P. unitario 4.956) 506.10",
            "Cinta aislante (gratuito) 3 und x 5.00 0.00",
            "Subtotal S/ 5,346.30",
            "IGV 18% S/ 928.44 ICBPER S/ 1.00",
            "Importe total S/ 6,175.74",
            "SON SEIS MIL CIENTO SETENTA Y CINCO CON 74/100 SOLES",
            "Op. gratuitas S/ 15.00",
            "Cuenta en el Banco de la Nación 00-045-091619 Monto (12%) S/ 741.00",
            "Monto neto pendiente de pago S/ 5,434.74 Cuota 1, vence el 04/02/2027 S/ 2,717.37",
            &format!("Valor resumen: {}", qr.rsplit('|').next().unwrap()),
            "Representación impresa de la factura electrónica",
        ],
    );
}

#[test]
fn render_boleta_includes_tax_in_prices_and_note_references_it() {
    let fixture = PrintFixture::new();
    fixture.sunat.issue("sale", build_boleta(118)).unwrap();
    assert_contains_text(
        &fixture.render_receipt("sale").text,
        &[
            "BOLETA DE VENTA ELECTRÓNICA B001-00000001",
            "Cable 1 und x 118.00 118.00",
            "Op. gravada S/ 100.00 IGV 18% S/ 18.00",
        ],
    );
    fixture.sunat.credit("note", "sale", None).unwrap();
    let expected = ["NOTA DE CRÉDITO ELECTRÓNICA", "Modifica a: Boleta de venta B001-00000001 Motivo: 01 - "];
    assert_contains_text(&fixture.render_receipt("note").text, &expected);
}

#[test]
fn render_with_discount_and_charge_shows_each_part_once() {
    let fixture = PrintFixture::new();
    let build_line =
        |price, tax| json!({"description": "Cable", "quantity": 1, "unit_price": price, "tax": tax});
    let split = [
        "Subtotal S/ 100.00 Descuento de op. gravadas -S/ 7.00 Cargo de op. gravadas S/ 14.00",
        "Op. exonerada S/ 30.00 Descuento de op. no gravadas -S/ 3.00 Cargo de op. no gravadas S/ 6.00",
    ];
    let combined = ["Descuento global -S/ 10.00 Cargo global S/ 20.00", "Op. gravada S/ 110.00 IGV"];
    for (tax, expected) in [("exonerated", split), ("taxed", combined)] {
        let sale =
            json!({"lines": [build_line(70, "taxed"), build_line(30, tax)], "discount": 10, "charge": 20});
        fixture.sunat.issue(tax, build_invoice(sale)).unwrap();
        assert_contains_text(&fixture.render_receipt(tax).text, &expected);
    }
}

#[test]
fn render_voided_document_names_voiding_in_error() {
    let fixture = PrintFixture::new();
    fixture.sunat.issue("sale", build_full_factura()).unwrap();
    fixture.sunat.void_document("sale", "cashier", "never delivered").unwrap();
    for cause in ["is being voided", "is voided"] {
        let error = fixture.render("sale", Format::Pdf, None).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        fixture.simulation.run_worker(&fixture.client);
    }
}

#[test]
fn render_random_invoice_has_amounts_that_sum_to_total() {
    let fixture = PrintFixture::new();
    for seed in 0..150 {
        let total = fixture.sunat.issue(&seed.to_string(), generate_invoice(seed)).unwrap().total;
        let text = fixture.render_receipt(&seed.to_string()).text;
        let sections: Vec<_> = text.split(&("-".repeat(48) + "\n")).collect();
        let index = sections.iter().position(|section| section.starts_with("Importe total")).unwrap();
        let parse_amount = |line: &str| {
            let amount: Decimal = line.rsplit(' ').next().unwrap().replace(',', "").parse().unwrap();
            if line.contains(" -") { -amount } else { amount }
        };
        assert_eq!(sections[index - 1].lines().map(parse_amount).sum::<Decimal>(), total, "{text}");
    }
}

#[test]
fn render_after_submission_and_settings_change_is_identical() {
    let fixture = PrintFixture::new();
    fixture.sunat.issue("sale", build_full_factura()).unwrap();
    let first = PRINT_FORMATS.map(|format| fixture.sunat.render("sale", format, build_style()).unwrap());
    fixture.simulation.run_worker(&fixture.client);
    assert!(fixture.sunat.render("sale", Format::Cdr, None).unwrap().starts_with(b"PK"));
    let changed_issuer = SunatIssuer {
        name: "Otra S.A.".into(),
        trade_name: Some("Otra".into()),
        ..build_issuer(LOOPBACK, false)
    };
    let changed_issuer = fixture.client.sunat(changed_issuer).unwrap();
    assert!(
        first == PRINT_FORMATS.map(|format| changed_issuer.render("sale", format, build_style()).unwrap())
    );
}

#[test]
fn render_outside_production_adds_watermark() {
    let mut fixture = PrintFixture::new();
    for (environment, watermark) in
        [(Environment::Homologation, Some("HOMOLOGACIÓN")), (Environment::Production, None)]
    {
        let issuer = SunatIssuer {
            environment,
            certificate: build_self_signed_certificate(),
            ..build_issuer(LOOPBACK, false)
        };
        fixture.sunat = fixture.client.sunat(issuer).unwrap();
        fixture.sunat.open_series("B001", SunatKind::Boleta, 1).unwrap();
        fixture.sunat.issue(environment.as_str(), build_boleta(10)).unwrap();
        let text = fixture.render_receipt(environment.as_str()).text;
        assert_eq!(text.lines().find_map(|line| line.trim().strip_prefix("SIN VALOR FISCAL - ")), watermark);
    }
}

#[test]
fn render_voided_or_preprinted_voucher_allows_only_xml() {
    let fixture = PrintFixture::new();
    fixture.sunat.issue("voided", build_boleta(10)).unwrap();
    fixture.sunat.void_document("voided", "cashier", "never delivered").unwrap();
    let paper = json!({"series": "0001", "date": "2027-01-04", "printed": {"kind": "factura", "number": 7}});
    fixture.sunat.issue("paper", build_invoice(paper)).unwrap();
    for (key, code) in [("voided", "not_deliverable"), ("paper", "not_printable")] {
        assert_eq!(get_error_code(fixture.render(key, Format::Pdf, None)), code);
        assert_eq!(
            fixture.render(key, Format::Xml, None).unwrap(),
            fixture.sunat.xml(key, None).unwrap().as_bytes()
        );
    }
}

#[test]
fn render_document_of_other_authority_returns_error() {
    let fixture = PrintFixture::new();
    fixture.sunat.issue("sale", build_boleta(10)).unwrap();
    let arca =
        fixture.client.arca(ArcaIssuer { tenant: Some(RUC.to_owned()), ..build_arca_issuer() }).unwrap();
    assert_eq!(get_error_code(arca.render("sale", Format::Pdf, None)), "key_conflict");
}
