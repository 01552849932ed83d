//! Country-independent behavior: text encoding, logos, output size and running time.

use std::time::Instant;

use serde_json::json;
use talonario::{Format, PrintStyle};

use super::printer::Receipt;
use super::{
    PrintFixture, assert_contains_text, build_logo, build_style, encode_png, get_error_code,
    load_sample_lines,
};

fn with_logo(logo: &[u8]) -> Option<PrintStyle> {
    Some(PrintStyle { logo: Some(logo.to_vec()), footer: None })
}

#[test]
fn render_escpos_with_control_characters_emits_only_text() {
    let fixture = PrintFixture::new();
    let latin: String = ('¡'..='ÿ').filter(|letter| *letter != '\u{ad}').collect();
    let build_line =
        |description| json!({"description": description, "quantity": 1, "unit_price": 1, "vat": 21});
    fixture.issue_invoice(
        "sale",
        json!({"lines": [build_line("=Mun\u{303}oz & Cía <S.A.> 🧉\t“ok”\u{7f}"), build_line(&latin)]}),
    );
    let footer = "a\x1b@b\x1dV\x01c\x10\x14\x01\x00\x01d\x1bp\x00e\u{9b}f".to_owned();
    for (format, dots) in [(Format::Escpos58, 384), (Format::Escpos80, 576)] {
        let style = PrintStyle { footer: Some(footer.clone()), logo: None };
        let text = Receipt::decode(&fixture.render("sale", format, Some(style)).unwrap(), dots).text;
        assert_contains_text(&text, &["=Muñoz & Cía <S.A.> ? \"ok\"", "a @b V c d p e f"]);
        assert!(text.replace('\n', "").contains(&latin), "{text}");
    }
}

#[test]
fn render_with_any_logo_shape_scales_it() {
    let (fixture, mut random) = (PrintFixture::new(), fastrand::Rng::with_seed(1));
    fixture.issue_invoice("sale", json!({}));
    let count_rows = |style| {
        Receipt::decode(&fixture.render("sale", Format::Escpos58, style).unwrap(), 384).dots.len() / 384
    };
    assert_eq!(count_rows(build_style()) - count_rows(None), 96);
    for (width, height, printed_rows) in [(1, 1, 1), (4_096, 1, 1), (1, 4_096, 160), (280, 160, 160)] {
        let noise: Vec<_> = (0..width * height).map(|_| if random.u8(..5) == 0 { 0 } else { 255 }).collect();
        let style = with_logo(&encode_png(width, height, png::ColorType::Grayscale, &noise));
        assert_eq!(count_rows(style.clone()) - count_rows(None), printed_rows);
        assert!(
            fixture.render("sale", Format::Pdf, style).unwrap().windows(6).any(|window| window == b"/Image")
        );
    }
}

#[test]
fn render_with_invalid_style_returns_error() {
    let fixture = PrintFixture::new();
    fixture.issue_invoice("sale", json!({}));
    let (valid, wide) = (build_logo(), encode_png(4_097, 1, png::ColorType::Grayscale, &[0; 4_097]));
    let oversized = [valid.clone(), vec![0; 1 << 20]].concat();
    let cmyk = b"\xff\xd8\xff\xc0\x00\x14\x08\x00\x01\x00\x01\x04\xff\xd9";
    for logo in
        [&b""[..], b"GIF89a", b"\xff\xd8\xff\xe0\xff\xff", cmyk, &valid[..valid.len() / 2], &wide, &oversized]
    {
        assert_eq!(get_error_code(fixture.render("sale", Format::Pdf, with_logo(logo))), "logo");
    }
    let long = PrintStyle { footer: Some("ñ".repeat(2_001)), logo: None };
    assert_eq!(get_error_code(fixture.render("sale", Format::Pdf, Some(long))), "text");
}

#[test]
fn render_ten_line_pdf_is_at_most_60_kb() {
    let fixture = PrintFixture::new();
    fixture.issue_invoice("sale", json!({"lines": load_sample_lines()}));
    let bytes = fixture.render("sale", Format::Pdf, build_style()).unwrap().len();
    assert!(bytes <= 60_000, "{bytes}");
}

#[test]
fn render_10000_lines_takes_linear_time() {
    let fixture = PrintFixture::new();
    for count in [1_000, 10_000] {
        let lines: Vec<_> =
            load_sample_lines().as_array().unwrap().iter().cycle().take(count).cloned().collect();
        fixture.issue_invoice(
            &count.to_string(),
            json!({"lines": lines, "buyer": super::build_company_buyer("registered")}),
        );
    }
    for format in [Format::Pdf, Format::Pdf80, Format::Escpos58] {
        let measure = |key| {
            let started = Instant::now();
            fixture.render(key, format, None).unwrap();
            started.elapsed()
        };
        // Quadratic time would give a ratio of 100. Three attempts allow for a loaded machine.
        assert!((0..3).any(|_| measure("10000") < measure("1000") * 25), "{format}");
    }
}
