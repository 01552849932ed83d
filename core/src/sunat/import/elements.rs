//! Reads the values of a UBL file by path. An error names the element and its value.

use std::str::FromStr;

use roxmltree::Node;
use rust_decimal::{Decimal, dec};

use crate::encoding::json::truncate_text;
use crate::encoding::xml::NodeExt;
use crate::model::finding::{Finding, finding};

/// SUNAT's amounts and quantities have 12 digits before the point.
const MAX_AMOUNT: Decimal = dec!(1_000_000_000_000);

/// A `path` is local names separated by `/`, and selects the first match at each level.
pub(super) trait UblElement: Copy {
    fn find_element(self, path: &'static str) -> Option<Self>;

    /// The trimmed text; an empty one counts as absent.
    fn read_text(self, path: &'static str) -> Option<String>;

    fn read_optional<T: FromStr>(self, path: &'static str) -> Result<Option<T>, Finding> {
        let parse = |text: String| text.parse().map_err(|_| build_value_finding(path, &text));
        self.read_text(path).map(parse).transpose()
    }

    fn read_required<T: FromStr>(self, path: &'static str) -> Result<T, Finding> {
        self.read_optional(path)?.ok_or_else(|| build_value_finding(path, ""))
    }

    /// A number that is not negative, or zero if it is absent. The limit keeps every sum from overflowing.
    fn read_number(self, path: &'static str) -> Result<Decimal, Finding> {
        match self.read_optional::<Decimal>(path)?.unwrap_or_default().round_dp(10) {
            number if (Decimal::ZERO..MAX_AMOUNT).contains(&number) => Ok(number),
            number => Err(build_value_finding(path, &number.to_string())),
        }
    }

    /// Like `read_number`, with two decimals. It never rounds.
    fn read_amount(self, path: &'static str) -> Result<Decimal, Finding> {
        let mut amount = self.read_number(path)?.normalize();
        if amount.scale() > 2 {
            return Err(build_value_finding(path, &amount.to_string()));
        }
        amount.rescale(2);
        Ok(amount)
    }
}

impl UblElement for Node<'_, '_> {
    fn find_element(self, path: &'static str) -> Option<Self> {
        path.split('/').try_fold(self, |node, name| node.find_child(name))
    }

    fn read_text(self, path: &'static str) -> Option<String> {
        // A comment splits a text, and the signature does not cover it.
        let parts = self.find_element(path)?.children().filter(Node::is_text).filter_map(|node| node.text());
        Some(parts.collect::<String>().trim().to_owned()).filter(|text| !text.is_empty())
    }
}

pub(super) fn build_value_finding(path: &str, value: &str) -> Finding {
    let value = truncate_text(value);
    finding!(
        "malformed",
        path,
        "the element is missing or invalid: {value:?}",
        "el elemento falta o no es válido: {value:?}",
    )
}
