//! Printing, on a simulated clock and network. `pages` needs the tools that `tests/suites/print` installs.

mod arca;
mod media;
mod pages;
mod printer;
mod regimes;
mod sunat;

use std::sync::Arc;

use serde_json::{Value, json};
use talonario::{
    Arca, ArcaIssuer, Document, Format, Options, PrintStyle, Result, Sunat, SunatInvoice, Talonario,
    from_json_value,
};
use talonario_tests::fixtures::{CERTIFICATE, build_issuer};
use talonario_tests::simulation::Simulation;
use talonario_tests::sunat_fixtures;

use printer::Receipt;

const LOOPBACK: &str = "http://127.0.0.1";
const PRINT_FORMATS: [Format; 6] =
    [Format::Pdf, Format::Pdf80, Format::Escpos58, Format::Escpos80, Format::QrPng, Format::QrSvg];

/// An ARCA and a SUNAT issuer, on 2027-01-04.
struct PrintFixture {
    simulation: Arc<Simulation>,
    client: Talonario,
    arca: Arca,
    sunat: Sunat,
}

impl PrintFixture {
    fn new() -> Self {
        let simulation = Simulation::new(1, "2027-01-04T15:00:00Z".parse().unwrap());
        let client = simulation.start_replica(0, Options::default()).unwrap().client;
        let (arca, sunat) = (
            client.arca(build_arca_issuer()).unwrap(),
            client.sunat(sunat_fixtures::build_issuer(LOOPBACK, false)).unwrap(),
        );
        Self { simulation, client, arca, sunat }
    }

    /// Issues an ARCA invoice for a final consumer. `overrides` replaces its fields.
    #[track_caller]
    fn issue_invoice(&self, key: &str, overrides: Value) -> Document {
        let mut fields = json!({
            "point_of_sale": 1, "prices_include_tax": true,
            "lines": [{"description": "Café", "quantity": 2, "unit_price": 2500, "vat": 21}],
        });
        fields.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        let document = self.arca.issue(key, from_json_value(fields).unwrap(), None).unwrap();
        assert!(document.deliverable, "{document:?}");
        document
    }

    /// Renders through the issuer that has `key`.
    fn render(&self, key: &str, format: Format, style: Option<PrintStyle>) -> Result<Vec<u8>> {
        match self.sunat.journal().get(key)? {
            Some(_) => self.sunat.render(key, format, style),
            None => self.arca.render(key, format, style),
        }
    }

    fn render_receipt(&self, key: &str) -> Receipt {
        Receipt::decode(&self.render(key, Format::Escpos80, None).unwrap(), 576)
    }
}

fn build_arca_issuer() -> ArcaIssuer {
    ArcaIssuer {
        gross_income_number: Some("901-123456-7".to_owned()),
        activity_start: Some("2015-03-01".parse().unwrap()),
        ..build_issuer(LOOPBACK, CERTIFICATE.clone())
    }
}

fn build_company_buyer(vat_status: &str) -> Value {
    json!({
        "id_type": "cuit", "id": "30000000007", "vat_status": vat_status,
        "name": "Comedor de Ejemplo S.R.L.", "address": "Av. de Muestra 4500, Rosario, Santa Fe",
    })
}

/// Ten lines of two rates, with VAT included.
fn load_sample_lines() -> Value {
    serde_json::from_str(include_str!("../../../benchmarks/groceries.json")).unwrap()
}

fn build_export_fields() -> Value {
    json!({
        "point_of_sale": 5, "currency": "USD", "exchange_rate": 1100,
        "lines": [{"description": "Yerba mate", "code": "YM-1", "quantity": 1500, "unit": 1, "unit_price": "3.2"}],
        "export": {
            "country": 203, "customer_name": "Importação Exemplo Ltda.", "customer_address": "Rua Exemplo 10, São Paulo",
            "customer_tax_id": "00.000.000/0000-00", "country_cuit": "55000000050",
            "payment_terms": "Transferencia a 30 días", "incoterms": "FOB", "incoterms_place": "Buenos Aires",
            "permits": [{"id": "27001EC01000123A"}], "remarks": "Dos palés",
        },
    })
}

/// An FCE MiPyME invoice.
fn build_fce_fields() -> Value {
    json!({
        "buyer": build_company_buyer("registered"), "payment_due": "2027-02-04",
        "fce": {"cbu": "2850590940090418135201", "alias": "ALMACEN.EJEMPLO", "transfer": "sca"},
    })
}

/// A factura that uses nearly every optional field.
fn build_full_factura() -> SunatInvoice {
    sunat_fixtures::build_invoice(json!({
        "buyer": {"id_type": "ruc", "id": "20100066603", "name": "Comprador S.A.C.", "address": "Jr. de Muestra 450, Lima"},
        "lines": [
            {"description": "Cable de cobre 2.5 mm²", "code": "CB-25", "quantity": "120.5", "unit": "MTR", "unit_price": "4.2"},
            {"description": "Instalación de tablero", "quantity": 1, "unit": "ZZ", "unit_price": 5000, "discount": 250},
            {"description": "Manual técnico", "quantity": 2, "unit_price": 45, "tax": "exonerated"},
            {"description": "Cinta aislante", "quantity": 3, "unit_price": 5, "free": "bonus"},
            {"description": "Bolsa", "quantity": 2, "unit_price": "0.10", "plastic_bag": true},
        ],
        "discount": 100, "purchase_order": "OC-2027-015",
        "detraction": {"code": 37, "rate": 12, "account": "00-045-091619"},
        "instalments": [{"due": "2027-02-04"}, {"due": "2027-03-04"}],
    }))
}

/// A PNG of a dark ring and bars on a transparent background.
fn build_logo() -> Vec<u8> {
    let get_pixel = |index: i32| {
        let (x, y) = (index % 480, index / 480);
        let is_ring = (48 * 48..76 * 76).contains(&((x - 80).pow(2) + (y - 80).pow(2)));
        let is_bar = x > 190 && ((40..72).contains(&y) || x < 380 && (92..120).contains(&y));
        [20, 70, 110, if is_ring || is_bar { 255 } else { 0 }]
    };
    encode_png(480, 160, png::ColorType::Rgba, &(0..480 * 160).flat_map(get_pixel).collect::<Vec<_>>())
}

fn encode_png(width: usize, height: usize, color_type: png::ColorType, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(color_type);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    file
}

fn build_style() -> Option<PrintStyle> {
    let footer = "Gracias por su compra.\nCambios dentro de los 30 días, con este comprobante.";
    Some(PrintStyle { logo: Some(build_logo()), footer: Some(footer.to_owned()) })
}

/// Ignores differences in whitespace.
#[track_caller]
fn assert_contains_text(text: &str, expected: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    expected.iter().for_each(|expected| assert!(words.contains(expected), "no {expected:?} in\n{text}"));
}

#[track_caller]
fn get_error_code(result: Result<Vec<u8>>) -> String {
    result.map(|bytes| bytes.len()).unwrap_err().findings()[0].code.clone()
}
