//! A receipt as a PDF that is 80 mm wide and as long as it needs.

use super::file;
use super::file::Page;
use super::font::{BLACK, Font};
use super::rows::{Align, Column, Row, Shape, sum_heights};
use crate::render::PrintJob;
use crate::render::receipt;
use crate::render::receipt::{Emphasis, ReceiptElement};

const WIDTH: f32 = 226.77;
/// Within the printable width of 72 mm.
const BODY: Column = Column::from_edges(13.0, WIDTH - 13.0);
const MARGIN: f32 = 12.0;
/// About three metres, the maximum that printer drivers accept.
const MAX_PAGE_HEIGHT: f32 = 8_500.0;
const QR_SIDE: f32 = 128.0;
const WATERMARK_INTERVAL: f32 = 240.0;

pub(crate) fn render_roll(job: &PrintJob) -> Vec<u8> {
    let (mut pages, mut rows, mut length) = (Vec::new(), Vec::new(), 0.0);
    for row in receipt::lay_out_receipt(job, BODY.width, select_font).into_iter().map(to_row) {
        if length + row.height > MAX_PAGE_HEIGHT {
            pages.push(build_page(job, std::mem::take(&mut rows)));
            length = 0.0;
        }
        length += row.height;
        rows.push(row);
    }
    pages.push(build_page(job, rows));
    file::write_pdf(job, None, &pages)
}

fn select_font(emphasis: Emphasis) -> Font {
    match emphasis {
        Emphasis::Plain => Font::regular(8.0),
        Emphasis::Bold => Font::bold(8.0),
        Emphasis::Large => Font::bold(11.0),
    }
}

fn to_row(element: ReceiptElement) -> Row {
    match element {
        ReceiptElement::Centered(emphasis, text) => {
            BODY.lay_out_line(select_font(emphasis), Align::Center, text)
        }
        ReceiptElement::Justified(emphasis, left, right) => {
            BODY.lay_out_justified(select_font(emphasis), left, right)
        }
        ReceiptElement::Rule => BODY.lay_out_rule(8.0, BLACK),
        ReceiptElement::Logo(logo) => {
            let (width, height) = logo.fit_within(150.0, 56.0);
            Row::from_shape(
                height + 8.0,
                Shape::Logo(BODY.align_column(width, Align::Center).to_area(2.0, height)),
            )
        }
        ReceiptElement::Qr => Row::from_shape(
            QR_SIDE,
            Shape::Qr(BODY.align_column(QR_SIDE, Align::Center).to_area(0.0, QR_SIDE)),
        ),
    }
}

fn build_page(job: &PrintJob, mut rows: Vec<Row>) -> Page {
    let height = (sum_heights(&rows) + 2.0 * MARGIN).ceil();
    let mut margin = Row::new_spacer(MARGIN);
    if job.model.format_test_warning().is_some() {
        let centers = (0..(height / WATERMARK_INTERVAL) as u16)
            .map(|index| (f32::from(index) + 0.5) * WATERMARK_INTERVAL);
        margin.shapes.extend(centers.map(|y| Shape::new_watermark(WIDTH / 2.0, y, 27.0)));
    }
    rows.insert(0, margin);
    Page { width: WIDTH, height, rows }
}
