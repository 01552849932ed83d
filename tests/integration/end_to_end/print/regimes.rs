//! The additional content of ARCA's other voucher kinds.

use serde_json::json;
use talonario::{ArcaIssuer, Format};
use talonario_tests::fixtures::AUTHORIZE;
use talonario_tests::simulation::{CallOutcome, ScriptStep};

use super::{
    PrintFixture, assert_contains_text, build_arca_issuer, build_company_buyer, build_export_fields,
    build_fce_fields,
};

#[test]
fn render_export_shows_customer_and_terms() {
    let fixture = PrintFixture::new();
    fixture.issue_invoice("sale", build_export_fields());
    let text = fixture.render_receipt("sale").text;
    assert_contains_text(
        &text,
        &[
            "FACTURA E COD. 019 IVA EXENTO - OPERACIÓN DE EXPORTACIÓN",
            "Cliente: Importação Exemplo Ltda. Domicilio: Rua Exemplo 10, São Paulo",
            "ID impositivo: 00.000.000/0000-00 CUIT país: 55000000050 Destino: BRASIL",
            "Moneda: USD Tipo de cambio: 1.100,00 Forma de pago: Transferencia a 30 días Incoterms: FOB Buenos Aires",
            "YM-1 Yerba mate 1.500 kg x 3,20 4.800,00",
            "Total USD 4.800,00",
            "Permisos de embarque 27001EC01000123A (BRASIL)",
            "Observaciones Dos palés",
        ],
    );
    assert!(!text.contains("CONSUMIDOR"), "{text}");
}

#[test]
fn render_fce_invoice_shows_title_account_and_due_date() {
    let fixture = PrintFixture::new();
    fixture.issue_invoice("sale", build_fce_fields());
    assert_contains_text(
        &fixture.render_receipt("sale").text,
        &[
            "FACTURA DE CRÉDITO ELECTRÓNICA MiPyMEs (FCE) A COD. 201",
            "Vencimiento del pago: 04/02/2027 CBU del emisor: 2850590940090418135201 Alias: ALMACEN.EJEMPLO",
            "Transferencia: Sistema de Circulación Abierta",
        ],
    );
}

#[test]
fn render_class_a_subject_to_withholding_shows_legend() {
    let mut fixture = PrintFixture::new();
    fixture.arca =
        fixture.client.arca(ArcaIssuer { subject_to_withholding: true, ..build_arca_issuer() }).unwrap();
    fixture.issue_invoice("sale", json!({"buyer": build_company_buyer("registered")}));
    assert_contains_text(
        &fixture.render_receipt("sale").text,
        &["FACTURA A COD. 051 OPERACIÓN SUJETA A RETENCIÓN"],
    );
}

#[test]
fn render_itemized_line_shows_code_and_unit() {
    let fixture = PrintFixture::new();
    let build_line = |code| json!({"description": "Queso", "quantity": "0.5", "unit": 1, "unit_price": 100, "vat": 21, "gtin": "7790001001054", "code": code});
    fixture.issue_invoice(
        "sale",
        json!({"itemized": true, "lines": [build_line(Some("Q-1")), build_line(None)]}),
    );
    assert_contains_text(
        &fixture.render_receipt("sale").text,
        &["Q-1 Queso 0,5 kg x 100,00 50,00 7790001001054 Queso"],
    );
}

#[test]
fn render_caea_voucher_is_identical_after_report() {
    let mut fixture = PrintFixture::new();
    fixture.arca = fixture
        .client
        .arca(ArcaIssuer { contingency_point_of_sale: Some(9), ..build_arca_issuer() })
        .unwrap();
    fixture.issue_invoice("ordinary", json!({}));
    fixture.simulation.run_worker(&fixture.client);
    fixture.simulation.lock_state().script.push_back(ScriptStep::Call(AUTHORIZE, CallOutcome::Unreachable));
    let document = fixture.issue_invoice("sale", json!({}));
    assert!(document.pending);
    let caea =
        format!("CAEA Nº: {} Fecha de Vto. del CAEA: 15/01/2027", document.authorization_code.unwrap());
    assert_contains_text(&fixture.render_receipt("sale").text, &["Nº 00009-00000001", &caea]);

    let first = fixture.render("sale", Format::Pdf, None).unwrap();
    fixture.simulation.advance_clock_ms(13 * 86_400_000);
    fixture.simulation.run_worker(&fixture.client);
    assert!(!fixture.arca.journal().get("sale").unwrap().unwrap().pending);
    assert!(fixture.render("sale", Format::Pdf, None).unwrap() == first);
}
