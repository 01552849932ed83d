//! The layout for a roll of paper, which the 80 mm PDF and the receipt printers share.

use super::PrintJob;
use super::logo::Logo;
use super::print_model::{Field, Line, PrintModel};
use super::text::FontMetrics;
use Emphasis::{Bold, Large, Plain};

#[derive(Clone, Copy)]
pub(crate) enum Emphasis {
    Plain,
    Bold,
    Large,
}

/// A full-width element of a receipt. Text is already wrapped to one line.
pub(crate) enum ReceiptElement<'a> {
    Centered(Emphasis, String),
    /// A left-aligned and a right-aligned string.
    Justified(Emphasis, String, String),
    Rule,
    Logo(&'a Logo),
    Qr,
}

/// `max_width` is the width of the paper, in the unit of the font metrics.
pub(crate) fn lay_out_receipt<F: FontMetrics>(
    job: &PrintJob,
    max_width: f32,
    get_font: fn(Emphasis) -> F,
) -> Vec<ReceiptElement<'_>> {
    let (PrintJob { model, logo, footer, .. }, mut receipt) =
        (job, ReceiptBuilder { elements: Vec::new(), max_width, get_font });
    receipt.add_test_warning(model);
    receipt.elements.extend(logo.as_ref().map(ReceiptElement::Logo));
    receipt.add_header(model);
    model.lines.iter().for_each(|line| receipt.add_line(&model.headings, line));
    for group in &model.subtotals {
        receipt.add_rule();
        receipt.add_amounts(group);
    }
    receipt.add_rule();
    receipt.add_justified(Large, &model.total.label, &model.total.value);
    for note in &model.notes {
        receipt.add_rule();
        receipt.add_justified(Bold, &note.title, "");
        receipt.add_justified(Plain, &note.text, "");
        receipt.add_amounts(&note.amounts);
    }
    receipt.add_rule();
    model.authorization.iter().for_each(|field| receipt.add_centered(Plain, &format_field(field)));
    receipt.elements.push(ReceiptElement::Qr);
    receipt.add_centered(Plain, &model.legend);
    if !footer.trim().is_empty() {
        receipt.add_rule();
        receipt.add_centered(Plain, footer);
    }
    receipt.add_test_warning(model);
    receipt.elements
}

struct ReceiptBuilder<'a, F> {
    elements: Vec<ReceiptElement<'a>>,
    max_width: f32,
    get_font: fn(Emphasis) -> F,
}

impl<F: FontMetrics> ReceiptBuilder<'_, F> {
    fn add_test_warning(&mut self, model: &PrintModel) {
        if let Some(warning) = model.format_test_warning() {
            self.add_rule();
            self.add_centered(Bold, &warning);
            self.add_rule();
        }
    }

    fn add_header(&mut self, model: &PrintModel) {
        self.add_centered(Large, &model.issuer);
        self.add_centered(Plain, &model.issuer_details.join("\n"));
        self.add_rule();
        match &model.badge {
            Some(badge) => {
                self.add_centered(Large, &format!("{} {}", model.title, badge.letter));
                self.add_centered(Plain, &badge.code);
            }
            None => self.add_centered(Large, &model.title),
        }
        self.add_centered(Bold, model.subtitle.unwrap_or_default());
        self.add_centered(Bold, &model.number);
        for group in [&model.registration, &model.buyer, &model.terms] {
            self.add_rule();
            group.iter().for_each(|field| self.add_justified(Plain, &format_field(field), ""));
        }
        self.add_rule();
    }

    fn add_line(&mut self, headings: &Line, line: &Line) {
        self.add_justified(Bold, &format!("{} {}", line.code, line.description), "");
        let details = headings.details.iter().zip(&line.details).filter(|(_, value)| !value.is_empty());
        let details: Vec<_> = details.map(|(heading, value)| format!("{heading} {value}")).collect();
        let details = if details.is_empty() { String::new() } else { format!("({})", details.join("; ")) };
        let product = format!("{} x {}", line.quantity, line.price);
        let combined = format!("{product} {details}");
        if (self.get_font)(Plain).justify_pair(&combined, &line.amount, self.max_width).len() == 1 {
            self.add_justified(Plain, &combined, &line.amount);
        } else {
            self.add_justified(Plain, &product, &line.amount);
            self.add_justified(Plain, &details, "");
        }
    }

    fn add_amounts(&mut self, amounts: &[Field]) {
        amounts.iter().for_each(|Field { label, value }| self.add_justified(Plain, label, value));
    }

    fn add_centered(&mut self, emphasis: Emphasis, text: &str) {
        let lines = (self.get_font)(emphasis).wrap_text(text, self.max_width);
        self.elements.extend(lines.into_iter().map(|line| ReceiptElement::Centered(emphasis, line)));
    }

    fn add_justified(&mut self, emphasis: Emphasis, left: &str, right: &str) {
        let lines = (self.get_font)(emphasis).justify_pair(left, right, self.max_width);
        self.elements
            .extend(lines.into_iter().map(|(left, right)| ReceiptElement::Justified(emphasis, left, right)));
    }

    /// An empty section leaves one rule, not two.
    fn add_rule(&mut self) {
        if !matches!(self.elements.last(), Some(ReceiptElement::Rule)) {
            self.elements.push(ReceiptElement::Rule);
        }
    }
}

fn format_field(Field { label, value }: &Field) -> String {
    if label.is_empty() { value.clone() } else { format!("{label}: {value}") }
}
