//! Output checked with external tools: rasterized by poppler and librsvg, and scanned by zbar.
//!
//! The files remain in `tmp/print` under the target directory, for inspection.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use talonario::testing::{NoReply, Reply, Request, Transport};
use talonario::{ArcaIssuer, Environment, Format, Options, PrintStyle};
use talonario_tests::simulation::{FaultyTransport, Simulation};

use super::printer::Receipt;
use super::{
    PRINT_FORMATS, PrintFixture, assert_contains_text, build_arca_issuer, build_company_buyer,
    build_full_factura, build_style, encode_png, load_sample_lines,
};

const OUTPUT_DIRECTORY: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/print");

/// Returns the stdout of `command`, which must succeed with an empty stderr.
fn run_command(command: &str) -> String {
    let mut arguments = command.split(' ');
    let output = Command::new(arguments.next().unwrap())
        .args(arguments)
        .current_dir(OUTPUT_DIRECTORY)
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn write_file(name: &str, bytes: &[u8]) {
    fs::create_dir_all(OUTPUT_DIRECTORY).unwrap();
    fs::write(Path::new(OUTPUT_DIRECTORY).join(name), bytes).unwrap();
}

/// Rasterizes the first page and decodes its QR code.
fn scan_qr(name: &str, format: Format, bytes: &[u8]) -> String {
    let name = format!("{name}-{format}");
    match format {
        Format::Pdf | Format::Pdf80 => {
            write_file(&format!("{name}.pdf"), bytes);
            run_command(&format!("pdftoppm -r 200 -png -singlefile {name}.pdf {name}"));
        }
        Format::Escpos58 | Format::Escpos80 => {
            let width = if format == Format::Escpos58 { 384 } else { 576 };
            let Receipt { dots, text } = Receipt::decode(bytes, width);
            write_file(&format!("{name}.txt"), text.as_bytes());
            write_file(
                &format!("{name}.png"),
                &encode_png(width, dots.len() / width, png::ColorType::Grayscale, &dots),
            );
        }
        Format::QrSvg => {
            write_file(&format!("{name}.svg"), bytes);
            run_command(&format!("rsvg-convert --output {name}.png {name}.svg"));
        }
        _ => write_file(&format!("{name}.png"), bytes),
    }
    run_command(&format!("zbarimg --quiet --raw --nodbus -Sdisable -Sqrcode.enable {name}.png"))
        .trim_end()
        .to_owned()
}

/// Returns the text of each page, and asserts that no word crosses the margins or overlaps another.
fn extract_pages(name: &str, pdf: &[u8]) -> Vec<String> {
    write_file(&format!("{name}.pdf"), pdf);
    let boxes = run_command(&format!("pdftotext -nodiag -bbox {name}.pdf -"));
    for page in boxes.split("<page ").skip(1) {
        let parse_numbers = |line: &str| -> Vec<f32> {
            line.split('>').next().unwrap().split('"').filter_map(|part| part.parse().ok()).collect()
        };
        let words: Vec<_> = page
            .lines()
            .filter(|line| line.contains("<word "))
            .map(|line| (parse_numbers(line), line))
            .collect();
        let page_size = parse_numbers(page);
        for (index, (bounds, word)) in words.iter().enumerate() {
            assert!(
                bounds[0] > 8.0
                    && bounds[1] > 8.0
                    && bounds[2] < page_size[0] - 8.0
                    && bounds[3] < page_size[1] - 8.0,
                "{word}"
            );
            let overlaps = |other: &[f32]| {
                (0..2).all(|axis| bounds[axis].max(other[axis]) + 0.5 < bounds[axis + 2].min(other[axis + 2]))
            };
            assert_eq!(words[..index].iter().find(|(other, _)| overlaps(other)), None, "{word}");
        }
    }
    run_command(&format!("pdftotext -raw {name}.pdf -")).split_terminator('\x0c').map(str::to_owned).collect()
}

#[test]
#[ignore = "needs poppler, librsvg and zbar"]
fn render_in_every_format_has_scannable_qr() {
    let fixture = PrintFixture::new();
    let documents = [
        fixture.issue_invoice(
            "arca-a",
            json!({"lines": load_sample_lines(), "buyer": build_company_buyer("monotributo"), "discount": 12100}),
        ),
        fixture.issue_invoice("arca-b", json!({"lines": load_sample_lines()})),
        fixture.issue_invoice("arca-e", super::build_export_fields()),
        fixture.issue_invoice("arca-fce", super::build_fce_fields()),
        fixture.sunat.issue("sunat", build_full_factura()).unwrap(),
    ];
    for (document, format) in
        documents.iter().flat_map(|document| PRINT_FORMATS.map(|format| (document, format)))
    {
        let bytes = fixture.render(&document.key, format, build_style()).unwrap();
        assert_eq!(Some(scan_qr(&document.key, format, &bytes)), document.qr, "{format}");
    }
}

/// Replaces the sandbox's CAE with the one in the QR specification's example.
struct OfficialCaeTransport(FaultyTransport);

impl Transport for OfficialCaeTransport {
    fn send_request(&self, request: &Request) -> Result<Reply, NoReply> {
        let mut reply = self.0.send_request(request)?;
        if let Some(index) = str::from_utf8(&reply.body).unwrap().find("<CAE>99") {
            reply.body[index..index + 19].copy_from_slice(b"<CAE>70417054367476");
        }
        Ok(reply)
    }
}

#[test]
#[ignore = "needs poppler, librsvg and zbar"]
fn render_official_example_matches_arca_qr_payload() {
    const OFFICIAL: &str = r#"{"ver":1,"fecha":"2020-10-13","cuit":30000000007,"ptoVta":10,"tipoCmp":1,"nroCmp":94,"importe":12100,"moneda":"DOL","ctz":65,"tipoDocRec":80,"nroDocRec":20000000001,"tipoCodAut":"E","codAut":70417054367476}"#;
    let simulation = Simulation::new(1, "2020-10-13T15:00:00Z".parse().unwrap());
    let transport = OfficialCaeTransport(FaultyTransport(
        simulation.start_replica(0, Options::default()).unwrap().process,
    ));
    let client = simulation
        .start_replica_with_transport(0, Options::default(), Some(Arc::new(transport)))
        .unwrap()
        .client;
    simulation.authority.delegate("20111111112", "30000000007").unwrap();
    simulation.authority.set_last_number("30000000007", 10, 1, 93).unwrap();
    let issuer = ArcaIssuer {
        tax_id: "30000000007".into(),
        environment: Environment::Homologation,
        ..build_arca_issuer()
    };
    let fixture = PrintFixture { arca: client.arca(issuer).unwrap(), ..PrintFixture::new() };
    fixture.issue_invoice(
        "official",
        json!({
            "point_of_sale": 10, "currency": "USD", "exchange_rate": 65,
            "buyer": {"id_type": "cuit", "id": "20000000001", "vat_status": "registered"},
            "lines": [{"description": "Servicio", "quantity": 1, "unit_price": 12100, "vat": 21}],
        }),
    );
    for format in PRINT_FORMATS {
        let scanned = scan_qr("official", format, &fixture.render("official", format, None).unwrap());
        assert_eq!(scanned, format!("https://www.arca.gob.ar/fe/qr/?p={}", BASE64_STANDARD.encode(OFFICIAL)));
    }
}

#[test]
#[ignore = "needs poppler"]
fn render_multipage_pdf_repeats_header_and_keeps_every_line() {
    let fixture = PrintFixture::new();
    let build_line = |index| json!({"description": format!("Artículo #{index}#"), "quantity": 1, "unit_price": 10, "vat": 21});
    let cae = fixture
        .issue_invoice("long", json!({"lines": (0..1_000).map(build_line).collect::<Vec<_>>()}))
        .authorization_code;
    let [sheets, roll] = [Format::Pdf, Format::Pdf80].map(|format| {
        extract_pages(&format!("long-{format}"), &fixture.render("long", format, None).unwrap())
    });
    for (number, sheet) in (1..).zip(&sheets) {
        let page = format!("Página {number} de {}", sheets.len());
        assert_contains_text(
            sheet,
            &[
                &page,
                "Almacén Ejemplo",
                "00001-00000001",
                "SIN VALOR FISCAL - SANDBOX",
                cae.as_ref().unwrap(),
            ],
        );
        assert_eq!(sheet.contains("Descripción"), sheet.contains('#'));
        assert_eq!(sheet.contains("Total"), number == sheets.len());
    }
    for pages in [sheets, roll] {
        assert!(pages.len() > 1);
        assert!(
            pages
                .concat()
                .split('#')
                .skip(1)
                .step_by(2)
                .map(|index| index.parse::<i32>().unwrap())
                .eq(0..1_000)
        );
    }
}

#[test]
#[ignore = "needs poppler"]
fn render_with_special_characters_and_large_amounts_has_no_overlap() {
    const SPECIAL_TEXT: &str = r"Muñoz & Cía <S.A.> ) Tj ET (\ endstream";
    let mut fixture = PrintFixture::new();
    fixture.arca =
        fixture.client.arca(ArcaIssuer { name: "Razón ÁÉÍÓÚ ".repeat(90), ..build_arca_issuer() }).unwrap();
    let mut buyer = build_company_buyer("registered");
    buyer["name"] = json!("W".repeat(250));
    let latin: String = ('!'..='~').chain('¡'..='ÿ').collect();
    fixture.issue_invoice("hostile", json!({"buyer": buyer, "lines": [
        {"description": format!("{SPECIAL_TEXT} 🧉"), "quantity": "123456.123456", "unit_price": "9876543.123456", "vat": "10.5", "discount": "123456789012.34"},
        {"description": "@".repeat(4_000), "quantity": 1, "unit_price": 1, "vat": "untaxed"},
        {"description": latin.repeat(3) + &"\nfin".repeat(200), "quantity": 1, "unit_price": 1, "vat": 21},
    ]}));
    for format in [Format::Pdf, Format::Pdf80] {
        let style = PrintStyle { footer: Some("pie\x1b\0\n".repeat(300)), logo: None };
        let text = extract_pages(
            &format!("hostile-{format}"),
            &fixture.render("hostile", format, Some(style)).unwrap(),
        )
        .concat();
        assert_contains_text(&text, &["Muñoz & Cía <S.A.> ) Tj ET (\\", "endstream ?"]);
        assert_eq!(["@", "fin", "pie"].map(|part| text.matches(part).count()), [4_003, 200, 300]);
    }
}

#[test]
#[ignore = "needs poppler"]
fn render_pdf_with_jpeg_logo_embeds_it_unchanged() {
    let fixture = PrintFixture::new();
    fixture.issue_invoice("sale", json!({}));
    write_file("source.pdf", &fixture.render("sale", Format::Pdf, None).unwrap());
    for (options, color) in [("-jpegopt progressive=y", "rgb"), ("-gray", "")] {
        run_command(&format!("pdftoppm -jpeg {options} -W 300 -H 100 -singlefile source.pdf logo"));
        let jpeg = fs::read(Path::new(OUTPUT_DIRECTORY).join("logo.jpg")).unwrap();
        let style = Some(PrintStyle { logo: Some(jpeg.clone()), footer: None });
        write_file("jpeg.pdf", &fixture.render("sale", Format::Pdf, style.clone()).unwrap());
        assert_contains_text(&run_command("pdfimages -list jpeg.pdf"), &[&format!("image 300 100 {color}")]);
        run_command("pdftoppm -png -singlefile jpeg.pdf jpeg");
        run_command("pdfimages -j jpeg.pdf back");
        assert_eq!(fs::read(Path::new(OUTPUT_DIRECTORY).join("back-000.jpg")).unwrap(), jpeg);
        assert_eq!(super::get_error_code(fixture.render("sale", Format::Escpos80, style)), "logo");
    }
}
