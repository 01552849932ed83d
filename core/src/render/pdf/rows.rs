//! Layout primitives. A page is a list of rows of shapes, and may break between any two rows.

use super::font::{Font, MUTED_GRAY};
use crate::render::print_model::{Field, TEST_WATERMARK};
use crate::render::text::FontMetrics;

#[derive(Clone, Copy)]
pub(super) struct Area {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

/// A drawing operation. `y` is relative to the top of its row, which it may overflow.
#[derive(Clone)]
pub(super) enum Shape {
    /// `y` is its baseline.
    Text {
        x: f32,
        y: f32,
        font: Font,
        text: String,
    },
    /// Text rotated by 45 degrees around its center.
    Watermark {
        x: f32,
        y: f32,
        font: Font,
        text: &'static str,
    },
    Fill(Area, f32),
    Frame(Area, f32),
    Logo(Area),
    Qr(Area),
}

impl Shape {
    /// Light gray, so that the text over it stays legible.
    pub fn new_watermark(x: f32, y: f32, size: f32) -> Self {
        Self::Watermark { x, y, font: Font::bold(size).with_gray(0.9), text: TEST_WATERMARK }
    }
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub height: f32,
    pub shapes: Vec<Shape>,
}

impl Row {
    pub fn new_spacer(height: f32) -> Self {
        Self { height, shapes: Vec::new() }
    }

    pub fn from_shape(height: f32, shape: Shape) -> Self {
        Self { height, shapes: vec![shape] }
    }
}

pub(super) fn sum_heights(rows: &[Row]) -> f32 {
    rows.iter().map(|row| row.height).sum()
}

/// Puts two stacks of rows side by side, each keeping its own spacing.
pub(super) fn merge_side_by_side(left: Vec<Row>, right: Vec<Row>) -> Vec<Row> {
    let bottom = sum_heights(&left).max(sum_heights(&right));
    let with_offsets = |rows: Vec<Row>| {
        rows.into_iter().scan(0.0, |y, row| Some((std::mem::replace(y, *y + row.height), row.shapes)))
    };
    let mut offset_rows: Vec<(f32, _)> = with_offsets(left).chain(with_offsets(right)).collect();
    offset_rows.sort_by(|first, second| first.0.total_cmp(&second.0));
    let ends: Vec<_> = offset_rows.iter().skip(1).map(|(top, _)| *top).chain([bottom]).collect();
    offset_rows.into_iter().zip(ends).map(|((top, shapes), end)| Row { height: end - top, shapes }).collect()
}

#[derive(Clone, Copy)]
pub(super) enum Align {
    Left,
    Center,
    Right,
}

/// A vertical band of the page.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub x: f32,
    pub width: f32,
}

impl Column {
    pub const fn from_edges(left: f32, right: f32) -> Self {
        Self { x: left, width: right - left }
    }

    pub fn to_area(self, y: f32, height: f32) -> Area {
        Area { x: self.x, y, width: self.width, height }
    }

    /// Returns a column of `width`, aligned within this one.
    pub fn align_column(self, width: f32, align: Align) -> Self {
        let share = match align {
            Align::Left => 0.0,
            Align::Center => 0.5,
            Align::Right => 1.0,
        };
        Self { x: self.x + (self.width - width) * share, width }
    }

    /// A row of one printable line.
    pub fn lay_out_line(self, font: Font, align: Align, text: String) -> Row {
        let x = self.align_column(font.measure_text(&text), align).x;
        Row::from_shape(font.get_line_height(), Shape::Text { x, y: font.size + 0.5, font, text })
    }

    /// A row of two printable texts, one at each side.
    pub fn lay_out_justified(self, font: Font, left: String, right: String) -> Row {
        let mut row = self.lay_out_line(font, Align::Left, left);
        row.shapes.extend(self.lay_out_line(font, Align::Right, right).shapes);
        row
    }

    pub fn lay_out_paragraph(self, font: Font, align: Align, text: &str) -> Vec<Row> {
        font.wrap_text(text, self.width)
            .into_iter()
            .map(|line| self.lay_out_line(font, align, line))
            .collect()
    }

    /// Labels at the left and values at the right.
    pub fn lay_out_amounts(self, font: Font, amounts: &[Field]) -> Vec<Row> {
        let lines =
            amounts.iter().flat_map(|field| font.justify_pair(&field.label, &field.value, self.width));
        lines.map(|(label, value)| self.lay_out_justified(font, label, value)).collect()
    }

    /// Values lined up after their labels, which are the library's own and short.
    pub fn lay_out_fields(self, font: Font, fields: &[Field]) -> Vec<Row> {
        let indent = fields.iter().map(|field| font.measure_text(&field.label) + 8.0).fold(0.0, f32::max);
        let values = Self::from_edges(self.x + indent, self.x + self.width);
        let rows = |Field { label, value }: &Field| match label.as_str() {
            "" => self.lay_out_paragraph(font, Align::Left, value),
            _ => merge_side_by_side(
                self.lay_out_paragraph(font.with_gray(MUTED_GRAY), Align::Left, label),
                values.lay_out_paragraph(font, Align::Left, value),
            ),
        };
        fields.iter().flat_map(rows).collect()
    }

    /// A thin line, in the middle of a row of this height.
    pub fn lay_out_rule(self, height: f32, gray: f32) -> Row {
        Row::from_shape(height, Shape::Fill(self.to_area(height / 2.0, 0.5), gray))
    }
}
