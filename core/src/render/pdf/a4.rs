//! The layout for A4 pages. Each page identifies its document, and has the QR code in its footer.

use super::file;
use super::file::Page;
use super::font::{BLACK, Font, MUTED_GRAY};
use super::rows::Align::{Center, Left, Right};
use super::rows::{Column, Row, Shape, merge_side_by_side, sum_heights};
use super::table::Table;
use crate::render::PrintJob;
use crate::render::print_model::{Badge, Field, Note, PrintModel};
use crate::render::text::FontMetrics;

const WIDTH: f32 = 595.28;
const HEIGHT: f32 = 841.89;
const MARGIN: f32 = 36.0;
const MIDDLE: f32 = WIDTH / 2.0;
const PADDING: f32 = 12.0;
const BODY: Column = Column::from_edges(MARGIN, WIDTH - MARGIN);
const PADDED_BODY: Column = Column::from_edges(MARGIN + PADDING, WIDTH - MARGIN - PADDING);
const BADGE_SIDE: f32 = 48.0;
const QR_SIDE: f32 = 108.0;
const FOOTER_TOP: f32 = HEIGHT - MARGIN - QR_SIDE;
/// The height available for the rows of one page.
const CONTENT_HEIGHT: f32 = FOOTER_TOP - MARGIN - PADDING;

const TEXT: Font = Font::regular(8.5);
const STRONG: Font = Font::bold(8.5);
const SMALL: Font = Font::regular(7.5).with_gray(MUTED_GRAY);
const LINE_GRAY: f32 = 0.6;

pub(crate) fn render_a4(job: &PrintJob) -> Vec<u8> {
    let model = &job.model;
    let table = Table::new(model, BODY);
    let mut paginator = Paginator { page_header: lay_out_page_header(model), ..Paginator::default() };
    paginator.add_block(lay_out_header(job));
    paginator.add_block(lay_out_parties(model));
    paginator.add_block(table.lay_out_header(&model.headings));
    paginator.page_header.extend(table.lay_out_header(&model.headings));
    model.lines.iter().for_each(|line| paginator.add_block(table.lay_out_line(line)));
    paginator.page_header = lay_out_page_header(model);
    paginator.add_block(lay_out_totals(model));
    paginator.add_block(lay_out_footer(&job.footer));
    file::write_pdf(job, Some(lay_out_background(model)), &paginator.into_numbered_pages())
}

#[derive(Default)]
struct Paginator {
    completed_pages: Vec<Vec<Row>>,
    current: Vec<Row>,
    used_height: f32,
    /// The rows repeated at the top of each new page.
    page_header: Vec<Row>,
}

impl Paginator {
    /// Keeps a block on one page, unless it is so long that this would waste half of another.
    fn add_block(&mut self, block: Vec<Row>) {
        if sum_heights(&block) < CONTENT_HEIGHT / 2.0 {
            self.break_page_if_needed(sum_heights(&block));
        }
        for row in block {
            self.break_page_if_needed(row.height);
            self.used_height += row.height;
            self.current.push(row);
        }
    }

    fn break_page_if_needed(&mut self, required_height: f32) {
        if self.used_height + required_height > CONTENT_HEIGHT {
            self.completed_pages.push(std::mem::replace(&mut self.current, self.page_header.clone()));
            self.used_height = sum_heights(&self.current);
        }
    }

    fn into_numbered_pages(mut self) -> Vec<Page> {
        self.completed_pages.push(self.current);
        let count = self.completed_pages.len();
        let page = |(number, mut rows): (usize, Vec<Row>)| {
            rows.insert(0, Row::new_spacer(MARGIN));
            rows.push(Row::new_spacer(HEIGHT - MARGIN - 16.0 - sum_heights(&rows)));
            rows.push(BODY.lay_out_line(SMALL, Right, format!("Página {number} de {count}")));
            Page { width: WIDTH, height: HEIGHT, rows }
        };
        (1..).zip(self.completed_pages).map(page).collect()
    }
}

fn split_header_columns(model: &PrintModel) -> [Column; 2] {
    let clearance = PADDING + if model.badge.is_some() { BADGE_SIDE / 2.0 } else { 0.0 };
    [Left, Right].map(|side| PADDED_BODY.align_column(PADDED_BODY.width / 2.0 - clearance, side))
}

/// The issuer at the left and the document at the right, in a frame, with any badge between them.
fn lay_out_header(PrintJob { model, logo, .. }: &PrintJob) -> Vec<Row> {
    let [left, right] = split_header_columns(model);
    let mut issuer = Vec::from_iter(logo.as_ref().map(|logo| {
        let (width, height) = logo.fit_within(160.0, 48.0);
        Row::from_shape(height + 6.0, Shape::Logo(left.align_column(width, Left).to_area(0.0, height)))
    }));
    issuer.extend(left.lay_out_paragraph(Font::bold(14.0), Left, &model.issuer));
    issuer.push(Row::new_spacer(4.0));
    issuer.extend(left.lay_out_paragraph(TEXT, Left, &model.issuer_details.join("\n")));
    let document = [
        right.lay_out_paragraph(Font::bold(14.0), Left, &model.title),
        right.lay_out_paragraph(STRONG, Left, model.subtitle.unwrap_or_default()),
        right.lay_out_paragraph(Font::regular(12.0), Left, &model.number),
        vec![Row::new_spacer(6.0)],
        right.lay_out_fields(TEXT, &model.registration),
    ];
    let mut rows = merge_side_by_side(issuer, document.concat());
    rows.push(Row::new_spacer(PADDING));
    let frame_height = (sum_heights(&rows) + PADDING).min(CONTENT_HEIGHT);
    let divider = Shape::Fill(BODY.align_column(0.6, Center).to_area(0.0, frame_height), LINE_GRAY);
    let frame =
        Row { height: 0.0, shapes: vec![Shape::Frame(BODY.to_area(0.0, frame_height), LINE_GRAY), divider] };
    rows.insert(0, Row::new_spacer(PADDING));
    [vec![frame], merge_side_by_side(model.badge.as_ref().map(lay_out_badge).unwrap_or_default(), rows)]
        .concat()
}

fn lay_out_badge(Badge { letter, code }: &Badge) -> Vec<Row> {
    let column = BODY.align_column(BADGE_SIDE, Center);
    let area = column.to_area(0.0, BADGE_SIDE);
    vec![
        Row { height: 1.0, shapes: vec![Shape::Fill(area, 1.0), Shape::Frame(area, BLACK)] },
        column.lay_out_line(Font::bold(28.0), Center, (*letter).to_owned()),
        column.lay_out_line(Font::bold(7.0), Center, code.clone()),
    ]
}

fn lay_out_parties(model @ PrintModel { buyer, terms, .. }: &PrintModel) -> Vec<Row> {
    let [left, right] = split_header_columns(model);
    let left = if terms.is_empty() { PADDED_BODY } else { left };
    let both = merge_side_by_side(left.lay_out_fields(TEXT, buyer), right.lay_out_fields(TEXT, terms));
    [vec![Row::new_spacer(PADDING)], both, vec![Row::new_spacer(PADDING)]].concat()
}

fn lay_out_page_header(PrintModel { issuer, title, badge, number, .. }: &PrintModel) -> Vec<Row> {
    let name = format!("{title} {} {number}", badge.as_ref().map_or("", |badge| badge.letter));
    let issuer =
        STRONG.wrap_text(issuer, BODY.width - STRONG.measure_text(&name) - PADDING).into_iter().next();
    vec![BODY.lay_out_justified(STRONG, issuer.unwrap_or_default(), name), Row::new_spacer(8.0)]
}

/// The notes at the left, and the amounts at the right.
fn lay_out_totals(PrintModel { subtotals, total, notes, .. }: &PrintModel) -> Vec<Row> {
    let (left, band) = (Column::from_edges(MARGIN + 6.0, MIDDLE + 6.0), BODY.align_column(226.0, Right));
    let right = band.align_column(band.width - PADDING, Center);
    let note = |Note { title, text, amounts }: &Note| {
        let (title, text) =
            (left.lay_out_paragraph(STRONG, Left, title), left.lay_out_paragraph(TEXT, Left, text));
        [title, text, left.lay_out_amounts(TEXT, amounts), vec![Row::new_spacer(8.0)]].concat()
    };
    let groups: Vec<_> = subtotals
        .iter()
        .filter(|group| !group.is_empty())
        .map(|group| right.lay_out_amounts(TEXT, group))
        .collect();
    let total = right.lay_out_amounts(Font::bold(12.0), std::slice::from_ref(total));
    let shade = Row::from_shape(5.0, Shape::Fill(band.to_area(0.0, sum_heights(&total) + 10.0), 0.92));
    let amounts = [
        groups.join(&band.lay_out_rule(7.0, 0.85)),
        vec![Row::new_spacer(4.0), shade],
        total,
        vec![Row::new_spacer(5.0)],
    ];
    [vec![Row::new_spacer(8.0)], merge_side_by_side(notes.iter().flat_map(note).collect(), amounts.concat())]
        .concat()
}

fn lay_out_footer(footer: &str) -> Vec<Row> {
    let mut rows = PADDED_BODY.lay_out_paragraph(TEXT.with_gray(MUTED_GRAY), Center, footer);
    if !rows.is_empty() {
        rows.insert(0, Row::new_spacer(18.0));
    }
    rows
}

fn lay_out_background(model: &PrintModel) -> Page {
    let mut rows = Vec::new();
    if let Some(warning) = model.format_test_warning() {
        rows.push(Row::from_shape(
            MARGIN - 16.0,
            Shape::new_watermark(MIDDLE, FOOTER_TOP / 2.0 + MARGIN, 78.0),
        ));
        rows.push(BODY.lay_out_line(STRONG, Center, warning));
    }
    rows.extend([Row::new_spacer(FOOTER_TOP - 4.0 - sum_heights(&rows)), BODY.lay_out_rule(4.0, LINE_GRAY)]);
    rows.push(Row::from_shape(6.0, Shape::Qr(BODY.align_column(QR_SIDE, Left).to_area(0.0, QR_SIDE))));
    let column = BODY.align_column(BODY.width - QR_SIDE - PADDING, Right);
    rows.extend(column.lay_out_paragraph(Font::bold(9.5), Left, &model.legend));
    // RG 1415 asks for 12 points in an expiry date. A digest is too long for that.
    let is_short = model.authorization.iter().all(|Field { value, .. }| value.len() <= 20);
    rows.push(Row::new_spacer(6.0));
    rows.extend(
        column.lay_out_fields(if is_short { Font::regular(12.0) } else { TEXT }, &model.authorization),
    );
    Page { width: WIDTH, height: HEIGHT, rows }
}
