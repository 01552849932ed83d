//! A business's logo. A PNG is decoded; a JPEG is only measured, because a PDF embeds it unchanged.

use std::fmt::Display;
use std::io::Cursor;

use crate::model::error::{Error, Result};
use crate::model::finding::finding;

const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_SIDE_PIXELS: u32 = 4_096;

pub(crate) enum Logo {
    Png(Pixels),
    Jpeg { file: Vec<u8>, width: usize, height: usize, is_gray: bool },
}

/// Red, green and blue, row by row.
pub(crate) struct Pixels {
    pub width: usize,
    pub height: usize,
    pub colors: Vec<[u8; 3]>,
}

impl Logo {
    pub fn read(file: Vec<u8>) -> Result<Self> {
        match file[..] {
            _ if file.len() > MAX_FILE_BYTES => Err(build_logo_error("over 1 MiB")),
            [0x89, b'P', b'N', b'G', ..] => decode_png(&file).map(Self::Png),
            [0xff, 0xd8, ..] => measure_jpeg(file).ok_or_else(|| build_logo_error("a damaged or CMYK JPEG")),
            _ => Err(build_logo_error("another kind of file")),
        }
    }

    /// Returns the largest size within `max_width` and `max_height` that keeps the aspect ratio.
    pub fn fit_within(&self, max_width: f32, max_height: f32) -> (f32, f32) {
        let (Self::Png(Pixels { width, height, .. }) | Self::Jpeg { width, height, .. }) = self;
        let (width, height) = (*width as f32, *height as f32);
        let scale = (max_width / width).min(max_height / height);
        (width * scale, height * scale)
    }

    pub fn get_pixels(&self) -> Result<&Pixels> {
        match self {
            Self::Png(pixels) => Ok(pixels),
            Self::Jpeg { .. } => Err(Error::invalid(finding!(
                "logo",
                "style.logo",
                "a receipt printer needs the logo as a PNG, and this is a JPEG",
                "una impresora de tickets necesita el logo en PNG, y este es un JPEG",
            ))),
        }
    }
}

impl Pixels {
    /// Downscales, keeping the aspect ratio. Each pixel is the mean of those that it replaces.
    pub fn shrink_to(&self, max_width: usize, max_height: usize) -> Self {
        let width = self.width.min(max_width).min(self.width * max_height / self.height).max(1);
        let height = (self.height * width / self.width).clamp(1, max_height);
        let get_range = |index: usize, parts: usize, integer_part: usize| {
            index * integer_part / parts..(index + 1) * integer_part / parts
        };
        let mean = |index: usize| {
            let (columns, rows) =
                (get_range(index % width, width, self.width), get_range(index / width, height, self.height));
            let count = columns.len() * rows.len();
            let colors = rows.flat_map(|y| &self.colors[y * self.width..][columns.clone()]);
            let sums = colors
                .fold([0; 3], |sums, color| [0, 1, 2].map(|index| sums[index] + usize::from(color[index])));
            sums.map(|sum| (sum / count) as u8)
        };
        Self { width, height, colors: (0..width * height).map(mean).collect() }
    }

    /// Converts the pixel to black or white with ordered dithering.
    pub fn is_black(&self, x: usize, y: usize) -> bool {
        const THRESHOLDS: [[u32; 4]; 4] = [[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]];
        let [red, green, blue] = self.colors[y * self.width + x].map(u32::from);
        // The ends of the scale are left solid, so that dark letters and off-white paper stay clean.
        (3 * red + 6 * green + blue) / 10 < 72 + 10 * THRESHOLDS[y % 4][x % 4]
    }
}

/// Transparent pixels are blended onto white.
fn decode_png(file: &[u8]) -> Result<Pixels> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(build_logo_error)?;
    let (width, height) = reader.info().size();
    if width.max(height) > MAX_SIDE_PIXELS {
        return Err(build_logo_error(format_args!("{width} x {height}")));
    }
    let mut samples = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut samples).map_err(build_logo_error)?;
    let blend_on_white = |pixel: &[u8]| {
        let color = if pixel.len() < 3 { [pixel[0]; 3] } else { [pixel[0], pixel[1], pixel[2]] };
        let opacity = if let [_, alpha] | [_, _, _, alpha] = *pixel { u16::from(alpha) } else { 255 };
        color.map(|level| 255 - (u16::from(255 - level) * opacity / 255) as u8)
    };
    let colors = samples[..frame.buffer_size()].chunks_exact(frame.color_type.samples()).map(blend_on_white);
    Ok(Pixels { width: frame.width as usize, height: frame.height as usize, colors: colors.collect() })
}

/// Reads the frame header of an 8-bit baseline or progressive JPEG. Returns `None` if the file is truncated.
fn measure_jpeg(file: Vec<u8>) -> Option<Logo> {
    let number = |high, low| usize::from(u16::from_be_bytes([high, low]));
    let mut rest = file.get(2..)?;
    loop {
        rest = match *rest {
            [0xff, 0xff, ..] => &rest[1..],
            [0xff, 0xc0..=0xc2, _, _, 8, h1, h0, w1, w0, components @ (1 | 3), ..] => {
                let (width, height) = (number(w1, w0), number(h1, h0));
                let is_complete = width * height > 0 && rest.windows(2).any(|pair| pair == [0xff, 0xd9]);
                return is_complete.then_some(Logo::Jpeg { file, width, height, is_gray: components == 1 });
            }
            [0xff, _, high, low, ..] => rest.get(2 + number(high, low)..)?,
            _ => return None,
        };
    }
}

fn build_logo_error(cause: impl Display) -> Error {
    Error::invalid(finding!(
        "logo",
        "style.logo",
        "the logo must be a PNG of up to {MAX_SIDE_PIXELS} pixels a side or an RGB or grey JPEG, of up to 1 MiB ({cause})",
        "el logo debe ser un PNG de hasta {MAX_SIDE_PIXELS} píxeles de lado o un JPEG RGB o gris, de hasta 1 MiB ({cause})",
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn shrink_to_with_any_size_fits_bounds(width in 1_usize..90, height in 1_usize..90, max_size in (1_usize..40, 1_usize..40)) {
            let resized = Pixels { width, height, colors: vec![[1, 2, 3]; width * height] }.shrink_to(max_size.0, max_size.1);
            prop_assert!(resized.width <= max_size.0 && resized.height <= max_size.1);
            prop_assert_eq!(resized.colors, vec![[1, 2, 3]; resized.width * resized.height]);
        }
    }
}
