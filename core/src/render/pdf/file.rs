//! Writes pages of rows as a PDF file, with no date and no random id.

use std::f32::consts::FRAC_1_SQRT_2;
use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str, TextStr};

use super::font::Font;
use super::rows::{Area, Row, Shape};
use crate::render::PrintJob;
use crate::render::logo::Logo;
use crate::render::qr::Qr;
use crate::render::text::FontMetrics;

const REGULAR: Name = Name(b"R");
const BOLD: Name = Name(b"B");
const LOGO: Name = Name(b"Logo");
/// About 300 dots an inch at the size at which a logo is printed.
const MAX_LOGO_PIXELS: (usize, usize) = (720, 240);

pub(super) struct Page {
    pub width: f32,
    pub height: f32,
    pub rows: Vec<Row>,
}

/// `background` is drawn under every page, and is stored once. It requires pages of equal size.
pub(super) fn write_pdf(job: &PrintJob, background: Option<Page>, pages: &[Page]) -> Vec<u8> {
    let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
    pdf.set_version(1, 4);
    let [catalog, tree, info, regular, bold, logo] = [(); 6].map(|()| next.bump());
    pdf.catalog(catalog).pages(tree).lang(TextStr("es"));
    pdf.document_info(info).title(TextStr(&format!("{} {}", job.model.title, job.model.number)));
    for (id, name) in [(regular, "Helvetica"), (bold, "Helvetica-Bold")] {
        pdf.type1_font(id).base_font(Name(name.as_bytes())).encoding_predefined(Name(b"WinAnsiEncoding"));
    }
    job.logo.iter().for_each(|image| write_logo(&mut pdf, logo, image));

    let mut write_content = |page: &Page| {
        let id = next.bump();
        pdf.stream(id, &compress(&draw_page(page, &job.qr))).filter(Filter::FlateDecode);
        id
    };
    let background = background.as_ref().map(&mut write_content);
    let contents: Vec<_> = pages.iter().map(write_content).collect();
    let ids: Vec<_> = pages.iter().map(|_| next.bump()).collect();
    for ((page, content), id) in pages.iter().zip(contents).zip(&ids) {
        let mut entry = pdf.page(*id);
        entry.parent(tree).media_box(Rect::new(0.0, 0.0, page.width, page.height));
        entry.insert(Name(b"Contents")).array().items(background.into_iter().chain([content]));
        let mut resources = entry.resources();
        resources.fonts().pair(REGULAR, regular).pair(BOLD, bold);
        resources.x_objects().pairs(job.logo.as_ref().map(|_| (LOGO, logo)));
    }
    pdf.pages(tree).count(ids.len() as i32).kids(ids);
    pdf.finish()
}

fn write_logo(pdf: &mut Pdf, id: Ref, logo: &Logo) {
    let (bytes, filter, width, height, is_gray) = match logo {
        Logo::Jpeg { file, width, height, is_gray } => {
            (file.clone(), Filter::DctDecode, *width, *height, *is_gray)
        }
        Logo::Png(pixels) => {
            let resized = pixels.shrink_to(MAX_LOGO_PIXELS.0, MAX_LOGO_PIXELS.1);
            (
                compress(resized.colors.as_flattened()),
                Filter::FlateDecode,
                resized.width,
                resized.height,
                false,
            )
        }
    };
    let mut image = pdf.image_xobject(id, &bytes);
    image.width(width as i32).height(height as i32).bits_per_component(8).filter(filter);
    image.color_space_name(Name(if is_gray { b"DeviceGray" } else { b"DeviceRGB" }));
    image.finish();
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(3));
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to a Vec cannot fail")
}

fn draw_page(page: &Page, qr: &Qr) -> Vec<u8> {
    let mut writer = PageWriter { content: Content::new(), top: page.height };
    for row in &page.rows {
        row.shapes.iter().for_each(|shape| writer.draw_shape(shape, qr));
        writer.top -= row.height;
    }
    writer.content.finish().into_vec()
}

struct PageWriter {
    content: Content,
    /// The top of the current row, in PDF coordinates: from the bottom of the page.
    top: f32,
}

impl PageWriter {
    fn draw_shape(&mut self, shape: &Shape, qr: &Qr) {
        match *shape {
            Shape::Text { x, y, font, ref text } => self.draw_text(font, text, [1.0, 0.0], x, y),
            Shape::Watermark { x, y, font, text } => {
                let offset = font.measure_text(text) / 2.0 * FRAC_1_SQRT_2;
                self.draw_text(
                    font,
                    text,
                    [FRAC_1_SQRT_2; 2],
                    x - offset + font.size / 4.0,
                    y + offset + font.size / 4.0,
                );
            }
            Shape::Fill(area, gray) => self.fill_area(area, gray),
            Shape::Frame(area, gray) => {
                let [x, y, width, height] = self.to_page_coordinates(area);
                self.content.set_stroke_gray(gray).set_line_width(0.6).rect(x, y, width, height).stroke();
            }
            Shape::Logo(area) => {
                let [x, y, width, height] = self.to_page_coordinates(area);
                self.content.save_state().transform([width, 0.0, 0.0, height, x, y]);
                self.content.x_object(LOGO).restore_state();
            }
            Shape::Qr(area) => {
                self.fill_area(area, 1.0);
                let ([x, y, _, side], module) =
                    (self.to_page_coordinates(area), area.width / qr.get_size() as f32);
                self.content.save_state().transform([module, 0.0, 0.0, -module, x, y + side]);
                self.content.set_fill_gray(0.0);
                for [x, y, length] in qr.iterate_dark_runs() {
                    self.content.rect(x as f32, y as f32, length as f32, 1.0);
                }
                self.content.fill_nonzero().restore_state();
            }
        }
    }

    fn draw_text(&mut self, font: Font, text: &str, [cosine, sine]: [f32; 2], x: f32, y: f32) {
        let latin: Vec<_> = text.chars().map(|character| u8::try_from(character).unwrap_or(b'?')).collect();
        self.content.set_fill_gray(font.gray).begin_text();
        self.content.set_font(if font.is_bold { BOLD } else { REGULAR }, font.size);
        self.content.set_text_matrix([
            cosine,
            sine,
            0.0 - sine,
            cosine,
            round_coordinate(x),
            round_coordinate(self.top - y),
        ]);
        self.content.show(Str(&latin)).end_text();
    }

    fn fill_area(&mut self, area: Area, gray: f32) {
        let [x, y, width, height] = self.to_page_coordinates(area);
        self.content.set_fill_gray(gray).rect(x, y, width, height).fill_nonzero();
    }

    fn to_page_coordinates(&self, Area { x, y, width, height }: Area) -> [f32; 4] {
        [x, self.top - y - height, width, height].map(round_coordinate)
    }
}

/// Two decimals are finer than any printer.
fn round_coordinate(points: f32) -> f32 {
    (points * 100.0).round() / 100.0
}
