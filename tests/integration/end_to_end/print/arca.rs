//! The content of printed ARCA vouchers.

use serde_json::json;
use talonario::{ArcaIssuer, Decimal, Format, VatStatus, Wait};
use talonario_tests::fixtures::build_invoice;

use super::{
    PRINT_FORMATS, PrintFixture, assert_contains_text, build_arca_issuer, build_company_buyer,
    get_error_code, load_sample_lines,
};

#[test]
fn render_class_b_shows_required_fields_and_included_vat() {
    let fixture = PrintFixture::new();
    let taxes = json!([{"id": 4, "amount": 120}, {"id": 7, "rate": 3, "base": 1000}]);
    let document = fixture.issue_invoice("b", json!({"other_taxes": taxes}));
    let (text, cae) = (fixture.render_receipt("b").text, document.authorization_code.unwrap());
    assert_contains_text(
        &text,
        &[
            "SIN VALOR FISCAL - SANDBOX",
            "Almacén Ejemplo Calle Ejemplo 123 IVA Responsable Inscripto",
            "FACTURA B COD. 006 Nº 00001-00000001",
            "Fecha de emisión: 04/01/2027 CUIT: 20-11111111-2",
            "Ingresos Brutos: 901-123456-7 Inicio de actividades: 01/03/2015",
            "A CONSUMIDOR FINAL",
            "Café 2 x 2.500,00 5.000,00",
            "Impuestos internos $ 120,00 Percepción de Ingresos Brutos 3% $ 30,00",
            "Total $ 5.150,00",
            "Régimen de Transparencia Fiscal al Consumidor (Ley 27.743) IVA Contenido $ 867,77",
            "Otros Impuestos Nacionales Indirectos $ 120,00",
            &format!("CAE Nº: {cae} Fecha de Vto. del CAE: 14/01/2027"),
        ],
    );
    assert!(!text.contains("21%"), "{text}");
}

#[test]
fn render_class_a_excludes_vat_from_prices_and_class_b_includes_it() {
    let fixture = PrintFixture::new();
    fixture.issue_invoice("a", json!({"buyer": build_company_buyer("registered"), "discount": 121}));
    let text = fixture.render_receipt("a").text;
    assert_contains_text(
        &text,
        &[
            "FACTURA A COD. 001",
            "Cliente: Comedor de Ejemplo S.R.L. CUIT: 30-00000000-7 Domicilio: Av. de Muestra 4500",
            "2 x 2.066,12 (IVA 21%) 4.132,23",
            "Subtotal $ 4.132,23 Descuento -$ 100,00",
            "Neto gravado $ 4.032,23 IVA 21% $ 846,77",
        ],
    );
    assert!(!text.contains("Ley 27"), "{text}");
    fixture.issue_invoice("b", json!({"prices_include_tax": false}));
    assert_contains_text(&fixture.render_receipt("b").text, &["2 x 3.025,00 6.050,00", "Total $ 6.050,00"]);
}

#[test]
fn render_with_converted_prices_sums_to_total() {
    let (fixture, mut random) = (PrintFixture::new(), fastrand::Rng::with_seed(1));
    for index in 0..40 {
        let build_line = |_| {
            let (price, vat) =
                (Decimal::new(random.i64(100..99_999), 3), random.choice(["21", "10.5", "exempt"]));
            json!({"description": "x", "quantity": random.u8(1..9), "unit_price": price, "vat": vat})
        };
        let (key, is_a, lines) =
            (index.to_string(), index % 2 == 0, (0..30).map(build_line).collect::<Vec<_>>());
        let buyer = is_a.then(|| build_company_buyer("registered"));
        fixture.issue_invoice(&key, json!({"lines": lines, "buyer": buyer, "prices_include_tax": is_a}));
        let text = fixture.render_receipt(&key).text;
        let parse_amount = |line: &str| line.rsplit(' ').next().unwrap().replace('.', "").replace(',', ".");
        let sum_lines = |predicate: &dyn Fn(&str) -> bool| -> Decimal {
            text.lines()
                .filter(|line| predicate(line))
                .map(|line| parse_amount(line).parse::<Decimal>().unwrap())
                .sum()
        };
        let vat = sum_lines(&|line| line.starts_with("IVA 21%") || line.starts_with("IVA 10,5%"));
        assert_eq!(
            sum_lines(&|line| line.contains(" x ")) + vat,
            sum_lines(&|line| line.starts_with("Total")),
            "{text}"
        );
    }
}

#[test]
fn render_for_monotributo_shows_legend_as_buyer_and_no_vat_as_issuer() {
    let mut fixture = PrintFixture::new();
    fixture.issue_invoice("a", json!({"buyer": build_company_buyer("monotributo")}));
    let legend = ["Responsable Monotributo", "El crédito fiscal discriminado", "de la Ley Nº 27.618"];
    assert_contains_text(&fixture.render_receipt("a").text, &legend);

    fixture.arca = fixture
        .client
        .arca(ArcaIssuer { vat_status: VatStatus::Monotributo, ..build_arca_issuer() })
        .unwrap();
    fixture
        .issue_invoice("c", json!({"lines": [{"description": "Clase", "quantity": 1, "unit_price": 9000}]}));
    let text = fixture.render_receipt("c").text;
    assert_contains_text(&text, &["Responsable Monotributo", "FACTURA C COD. 011", "Total $ 9.000,00"]);
    assert!(!text.contains("IVA"), "{text}");
}

#[test]
fn render_services_notes_and_foreign_currency_shows_terms() {
    let fixture = PrintFixture::new();
    let period = json!({"start": "2026-12-01", "end": "2026-12-31"});
    fixture.issue_invoice("sale", json!({"concept": "services", "service_period": period, "currency": "USD", "exchange_rate": "1100.5"}));
    assert_contains_text(
        &fixture.render_receipt("sale").text,
        &[
            "Período facturado: 01/12/2026 al 31/12/2026 Vencimiento del pago: 04/01/2027",
            "Moneda: USD Tipo de cambio: 1.100,50",
            "Total USD 5.000,00",
            "$ 5.502.500,00",
        ],
    );
    fixture.arca.credit("note", "sale", None, None).unwrap();
    let expected =
        ["NOTA DE CRÉDITO B COD. 008", "Comprobantes asociados FACTURA B 00001-00000001 del 04/01/2027"];
    assert_contains_text(&fixture.render_receipt("note").text, &expected);
}

#[test]
fn render_after_settings_and_date_change_is_identical() {
    let fixture = PrintFixture::new();
    fixture.issue_invoice("sale", json!({"lines": load_sample_lines()}));
    let render_all =
        || PRINT_FORMATS.map(|format| fixture.render("sale", format, super::build_style()).unwrap());
    let first = render_all();
    fixture.simulation.advance_clock_ms(400 * 86_400_000);
    let changed_issuer = ArcaIssuer {
        name: "Otro Nombre".to_owned(),
        address: "Otra Calle 9".to_owned(),
        vat_status: VatStatus::Monotributo,
        gross_income_number: None,
        ..build_arca_issuer()
    };
    let changed_issuer = fixture.client.arca(changed_issuer).unwrap();
    assert!(
        first
            == PRINT_FORMATS
                .map(|format| changed_issuer.render("sale", format, super::build_style()).unwrap())
    );
}

#[test]
fn render_undeliverable_document_returns_error() {
    let fixture = PrintFixture::new();
    let list_error_codes =
        |key| PRINT_FORMATS.map(|format| get_error_code(fixture.arca.render(key, format, None)));
    fixture.arca.issue("sale", build_invoice(100), Wait::up_to_ms(0)).unwrap();
    assert_eq!(list_error_codes("sale"), ["not_deliverable"; 6]);
    fixture.arca.withdraw("sale", "cashier", "a mistake").unwrap();
    assert_eq!(list_error_codes("sale"), ["not_deliverable"; 6]);
    assert_eq!(list_error_codes("none"), ["not_found"; 6]);
    assert_eq!(get_error_code(fixture.arca.render("sale", Format::Cdr, None)), "format");
}
