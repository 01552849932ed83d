//! The lines of an A4 document, in columns as wide as their contents.

use super::font::Font;
use super::rows::{Align, Column, Row, Shape};
use crate::render::print_model::{Line, PrintModel};
use crate::render::text::FontMetrics;

const SIZE: f32 = 8.5;
const PADDING: f32 = 6.0;
const MAX_CODE_WIDTH: f32 = 76.0;
const MIN_DESCRIPTION_WIDTH: f32 = 130.0;
/// Cell indexes.
const CODE: usize = 0;
const DESCRIPTION: usize = 1;

pub(super) struct Table {
    body: Column,
    /// Each column with its cell index.
    columns: Vec<(usize, Column)>,
    size: f32,
}

fn list_cells(line: &Line) -> [&str; 8] {
    let Line { code, description, quantity, price, details: [first, second, third], amount } = line;
    [code, description, quantity, price, first, second, third, amount]
}

impl Table {
    /// Numbers never wrap: the font shrinks if they would leave less than `MIN_DESCRIPTION_WIDTH`.
    pub fn new(PrintModel { headings, lines, .. }: &PrintModel, body: Column) -> Self {
        let measure_column = |index: usize| {
            let widths = lines.iter().map(|line| Font::regular(SIZE).measure_text(list_cells(line)[index]));
            let max_width = Some(widths.fold(0.0, f32::max)).filter(|max_width| *max_width > 0.0)?;
            let width = max_width.max(Font::bold(SIZE).measure_text(list_cells(headings)[index])) + 1.0;
            Some(2.0 * PADDING + if index == CODE { width.min(MAX_CODE_WIDTH) } else { width })
        };
        let widths: [_; 8] =
            std::array::from_fn(|index| measure_column(index).filter(|_| index != DESCRIPTION));
        let fixed_width: f32 = widths.iter().flatten().sum();
        let scale = ((body.width - MIN_DESCRIPTION_WIDTH) / fixed_width).min(1.0);
        let (mut columns, mut x) = (Vec::new(), body.x);
        for (index, width) in widths.into_iter().enumerate() {
            let width = match width {
                Some(width) => width * scale,
                None if index == DESCRIPTION => body.width - fixed_width * scale,
                None => continue,
            };
            columns.push((index, Column::from_edges(x + PADDING * scale, x + width - PADDING * scale)));
            x += width;
        }
        Self { body, columns, size: SIZE * scale }
    }

    pub fn lay_out_header(&self, headings: &Line) -> Vec<Row> {
        let font = Font::bold(self.size).with_gray(1.0);
        let band =
            Row::from_shape(4.0, Shape::Fill(self.body.to_area(0.0, font.get_line_height() + 8.0), 0.17));
        [vec![band], self.lay_out_cells(font, headings), vec![Row::new_spacer(7.0)]].concat()
    }

    pub fn lay_out_line(&self, line: &Line) -> Vec<Row> {
        let mut rows = self.lay_out_cells(Font::regular(self.size), line);
        rows.push(self.body.lay_out_rule(6.0, 0.85));
        rows
    }

    fn lay_out_cells(&self, font: Font, line: &Line) -> Vec<Row> {
        let mut rows = Vec::new();
        for &(index, column) in &self.columns {
            let align = if index <= DESCRIPTION { Align::Left } else { Align::Right };
            let cell = column.lay_out_paragraph(font, align, list_cells(line)[index]);
            rows.resize(rows.len().max(cell.len()), Row::new_spacer(font.get_line_height()));
            rows.iter_mut().zip(cell).for_each(|(row, part)| row.shapes.extend(part.shapes));
        }
        rows
    }
}
