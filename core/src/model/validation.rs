//! Collects the findings of an input's validation rules, for every document family.

use super::finding::Finding;

/// The findings so far, in the order of their rules. [`reject_if!`] and [`warn_if!`] add to it.
#[derive(Default)]
pub(crate) struct Validator {
    findings: Vec<Finding>,
}

impl Validator {
    pub(crate) fn add_finding(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub(crate) fn count_findings(&self) -> usize {
        self.findings.len()
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    pub(crate) fn into_findings(self) -> Vec<Finding> {
        self.findings
    }
}

/// Adds an error to a [`Validator`] for each condition that is true. Both messages are format strings.
///
/// `reject_if! { validator, condition => code, field, "English", "Spanish"; ... }`
macro_rules! reject_if {
    ($validator:expr, $($condition:expr => $code:expr, $field:expr, $english:literal, $spanish:literal;)+) => {$(
        if $condition {
            let finding = $crate::model::finding::finding!($code, $field, $english, $spanish);
            $validator.add_finding(finding);
        }
    )+};
}
pub(crate) use reject_if;

/// Like [`reject_if!`], but adds warnings.
macro_rules! warn_if {
    ($validator:expr, $($condition:expr => $code:expr, $field:expr, $english:literal, $spanish:literal;)+) => {$(
        if $condition {
            let finding = $crate::model::finding::finding!($code, $field, $english, $spanish);
            $validator.add_finding(finding.into_warning());
        }
    )+};
}
pub(crate) use warn_if;
