//! Renders a receipt as ESC/POS, with only the commands that low-end printers also support.

use super::PrintJob;
use super::receipt;
use super::receipt::{Emphasis, ReceiptElement};
use super::text::FontMetrics;
use crate::model::error::Result;

/// The printable width at 203 dots an inch.
pub(crate) const DOTS_58_MM: usize = 384;
pub(crate) const DOTS_80_MM: usize = 576;

const DOTS_PER_CHARACTER: usize = 12;
const MAX_LOGO_HEIGHT_DOTS: usize = 160;
/// 45 mm, within SUNAT's limit of 60.
const MAX_QR_DOTS: usize = 360;
/// A small printer's buffer holds no more of an image at once.
const ROWS_PER_BAND: usize = 64;

/// Resets, leaves the Chinese mode that many printers start in, and chooses code page 850.
const START: &[u8] = b"\x1b@\x1c.\x1bt\x02";
/// Feeds past the tear bar, and cuts if there is a cutter.
const FINISH: &[u8] = b"\x1bd\x05\x1dV\x01";
const PRINT_MODE: &[u8] = b"\x1b!";
const RASTER: &[u8] = b"\x1dv0\0";
/// The prefix of real-time commands, which a printer executes even inside image data.
const REAL_TIME_PREFIX: u8 = 0x10;

/// U+00A0 to U+00FF in code page 850.
const CODE_PAGE: [u8; 96] = [
    0xff, 0xad, 0xbd, 0x9c, 0xcf, 0xbe, 0xdd, 0xf5, 0xf9, 0xb8, 0xa6, 0xae, 0xaa, 0xf0, 0xa9, 0xee, 0xf8,
    0xf1, 0xfd, 0xfc, 0xef, 0xe6, 0xf4, 0xfa, 0xf7, 0xfb, 0xa7, 0xaf, 0xac, 0xab, 0xf3, 0xa8, 0xb7, 0xb5,
    0xb6, 0xc7, 0x8e, 0x8f, 0x92, 0x80, 0xd4, 0x90, 0xd2, 0xd3, 0xde, 0xd6, 0xd7, 0xd8, 0xd1, 0xa5, 0xe3,
    0xe0, 0xe2, 0xe5, 0x99, 0x9e, 0x9d, 0xeb, 0xe9, 0xea, 0x9a, 0xed, 0xe8, 0xe1, 0x85, 0xa0, 0x83, 0xc6,
    0x84, 0x86, 0x91, 0x87, 0x8a, 0x82, 0x88, 0x89, 0x8d, 0xa1, 0x8c, 0x8b, 0xd0, 0xa4, 0x95, 0xa2, 0x93,
    0xe4, 0x94, 0xf6, 0x9b, 0x97, 0xa3, 0x96, 0x81, 0xec, 0xe7, 0x98,
];

#[derive(Clone, Copy)]
pub(crate) struct Monospace;

impl FontMetrics for Monospace {
    fn measure_char(self, _: char) -> f32 {
        1.0
    }
}

pub(crate) fn render_receipt(job: &PrintJob, dots: usize) -> Result<Vec<u8>> {
    let mut printer = Printer { bytes: START.to_vec(), dots };
    let columns = dots / DOTS_PER_CHARACTER;
    for element in receipt::lay_out_receipt(job, columns as f32, |_| Monospace) {
        match element {
            ReceiptElement::Centered(emphasis, text) => {
                printer.write_line(emphasis, format!("{text:^columns$}").trim_end())
            }
            ReceiptElement::Justified(emphasis, left, right) => {
                let rest = columns.saturating_sub(left.chars().count());
                printer.write_line(emphasis, format!("{left}{right:>rest$}").trim_end());
            }
            ReceiptElement::Rule => printer.write_line(Emphasis::Plain, &"-".repeat(columns)),
            ReceiptElement::Logo(logo) => {
                let image = logo.get_pixels()?.shrink_to(dots * 3 / 4, MAX_LOGO_HEIGHT_DOTS);
                printer.write_image(image.width, image.height, |x, y| image.is_black(x, y));
                printer.write_line(Emphasis::Plain, "");
            }
            // As an image, since many printers lack the QR command or truncate its text.
            ReceiptElement::Qr => {
                let scale = MAX_QR_DOTS / job.qr.get_size();
                let side = job.qr.get_size() * scale;
                printer.write_image(side, side, |x, y| job.qr.is_dark(x / scale, y / scale));
            }
        }
    }
    printer.bytes.extend(FINISH);
    Ok(printer.bytes)
}

struct Printer {
    bytes: Vec<u8>,
    dots: usize,
}

impl Printer {
    fn write_line(&mut self, emphasis: Emphasis, text: &str) {
        const BOLD: u8 = 0x08;
        const DOUBLE_HEIGHT: u8 = 0x10;
        self.bytes.extend(PRINT_MODE);
        self.bytes.push(match emphasis {
            Emphasis::Plain => 0,
            Emphasis::Bold => BOLD,
            Emphasis::Large => BOLD | DOUBLE_HEIGHT,
        });
        self.bytes.extend(text.chars().map(|character| match character {
            ' '..='~' => character as u8,
            '\u{a0}'..='ÿ' => CODE_PAGE[character as usize - 0xa0],
            _ => b'?',
        }));
        self.bytes.push(b'\n');
    }

    /// Centers the image with blank dots, since not every printer aligns images.
    fn write_image(&mut self, width: usize, height: usize, is_black: impl Fn(usize, usize) -> bool) {
        let margin = self.dots.saturating_sub(width) / 2;
        let row_bytes = (margin + width).div_ceil(8);
        for top in (0..height).step_by(ROWS_PER_BAND) {
            let rows = top..height.min(top + ROWS_PER_BAND);
            self.bytes.extend(RASTER);
            self.bytes.extend([row_bytes as u8, 0, rows.len() as u8, 0]);
            for y in rows {
                let dot = |x: usize| (margin..margin + width).contains(&x) && is_black(x - margin, y);
                let byte = |index| (0..8).fold(0, |byte, bit| byte << 1 | u8::from(dot(index * 8 + bit)));
                let avoid_real_time_prefix = |byte| if byte == REAL_TIME_PREFIX { byte >> 1 } else { byte };
                self.bytes.extend((0..row_bytes).map(byte).map(avoid_real_time_prefix));
            }
        }
    }
}
