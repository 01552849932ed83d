//! The legal QR code, with the quiet zone that scanners require.

use qrcodegen::QrCode;
pub(crate) use qrcodegen::QrCodeEcc as Correction;

use crate::model::error::Result;

const MARGIN_MODULES: usize = 4;
/// One byte per module in a 1-bit image.
const PIXELS_PER_MODULE: usize = 8;

pub(crate) struct Qr(QrCode);

impl Qr {
    pub fn new(text: &str, correction: Correction) -> Result<Self> {
        // The error correction level is not boosted, because SUNAT specifies it.
        let segments = [qrcodegen::QrSegment::make_bytes(text.as_bytes())];
        let (min_version, max_version) = (qrcodegen::Version::MIN, qrcodegen::Version::MAX);
        let code =
            QrCode::encode_segments_advanced(&segments, correction, min_version, max_version, None, false);
        code.map(Self).map_err(crate::render::build_not_printable_error)
    }

    /// Returns the side length in modules, including the margin.
    pub fn get_size(&self) -> usize {
        self.0.size() as usize + 2 * MARGIN_MODULES
    }

    pub fn is_dark(&self, x: usize, y: usize) -> bool {
        let remove_margin = |index: usize| index as i32 - MARGIN_MODULES as i32;
        self.0.get_module(remove_margin(x), remove_margin(y))
    }

    /// Each row's runs of dark modules, as their column, row and length.
    pub fn iterate_dark_runs(&self) -> impl Iterator<Item = [usize; 3]> {
        let modules = (0..self.get_size()).flat_map(|y| (1..self.get_size()).map(move |x| (x, y)));
        let starts = modules.filter(|&(x, y)| self.is_dark(x, y) && !self.is_dark(x - 1, y));
        starts.map(|(x, y)| [x, y, (x..).take_while(|&x| self.is_dark(x, y)).count()])
    }

    pub fn to_svg(&self) -> String {
        let (side, pixels) = (self.get_size(), self.get_size() * PIXELS_PER_MODULE);
        let path: String =
            self.iterate_dark_runs().map(|[x, y, length]| format!("M{x} {y}h{length}v1H{x}z")).collect();
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{pixels}" height="{pixels}" viewBox="0 0 {side} {side}" shape-rendering="crispEdges"><rect width="{side}" height="{side}" fill="#fff"/><path d="{path}"/></svg>"##
        )
    }

    pub fn to_png(&self) -> Vec<u8> {
        let pixels = self.get_size() * PIXELS_PER_MODULE;
        let row = |y| {
            (0..self.get_size()).map(move |x| if self.is_dark(x, y / PIXELS_PER_MODULE) { 0 } else { 0xff })
        };
        let rows: Vec<u8> = (0..pixels).flat_map(row).collect();
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, pixels as u32, pixels as u32);
        encoder.set_depth(png::BitDepth::One);
        let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&rows));
        written.expect("the rows have the stated size, and writing to a Vec cannot fail");
        file
    }
}
