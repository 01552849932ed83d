//! The result of each check, in dependency order.

use serde::Serialize;

use super::remediation::find_remediation;
use crate::model::error::Result;
use crate::model::finding::Finding;
use crate::model::string_enum::string_enum;

string_enum! {
    /// The subject of a check.
    pub enum CheckTopic {
        /// The issuer's own details, its addresses and the timing.
        Settings = "settings",
        /// The certificate and its key.
        Certificate = "certificate",
        /// The certificate's dates.
        Expiry = "expiry",
        /// Whether the certificate is for this environment.
        Environment = "environment",
        /// This machine's clock, against the authority's.
        Clock = "clock",
        /// The schema, and whether the keyring decrypts its tickets.
        Database = "database",
        /// The connection to the authority, and whether its server is trusted.
        Tls = "tls",
        /// ARCA's ticket, or SUNAT's user and password.
        Login = "login",
        /// Whether the certificate or the user may invoice for this taxpayer.
        Delegation = "delegation",
        /// ARCA's points of sale, or SUNAT's series.
        PointsOfSale = "points_of_sale",
    }
}

string_enum! {
    /// The result of a check.
    pub enum CheckResult {
        /// The check has no findings.
        Passed = "passed",
        /// Sales can be issued, and something deserves attention.
        Warning = "warning",
        /// The check found an error that must be corrected.
        Failed = "failed",
        /// The check did not run, because an earlier one failed.
        Skipped = "skipped",
    }
}

/// One check.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Check {
    /// The check's subject.
    pub topic: CheckTopic,
    /// The check's result.
    pub result: CheckResult,
    /// The errors and warnings.
    pub findings: Vec<Finding>,
    /// Remediation steps, where the findings do not include them.
    pub steps: Vec<Finding>,
}

/// Whether an issuer is ready to issue documents.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Diagnosis {
    /// Whether every check ran, and none failed.
    pub ready: bool,
    /// One for each topic, in order.
    pub checks: Vec<Check>,
}

impl Diagnosis {
    /// Builds the diagnosis of an issuer whose settings or certificate files could not be loaded.
    #[doc(hidden)]
    pub fn from_setup_findings(findings: &[Finding]) -> Self {
        let mut diagnosis = Self::with_skipped_checks();
        let is_certificate_finding =
            |finding: &Finding| finding.field.starts_with("certificate") || finding.field == "private_key";
        let (files, settings): (Vec<_>, _) = findings.iter().cloned().partition(is_certificate_finding);
        diagnosis
            .record_findings(CheckTopic::Settings, settings)
            .and_then(|()| diagnosis.record_findings(CheckTopic::Certificate, files));
        diagnosis
    }

    pub(crate) fn with_skipped_checks() -> Self {
        use CheckTopic::*;
        let topics = [
            Settings,
            Certificate,
            Expiry,
            Environment,
            Clock,
            Database,
            Tls,
            Login,
            Delegation,
            PointsOfSale,
        ];
        let skipped =
            |topic| Check { topic, result: CheckResult::Skipped, findings: Vec::new(), steps: Vec::new() };
        Self { ready: false, checks: topics.map(skipped).into() }
    }

    /// Adds `findings` to the check of `topic`. Returns `None` if it has failed, so that `?` skips the rest.
    pub(crate) fn record_findings(
        &mut self,
        topic: CheckTopic,
        findings: impl IntoIterator<Item = Finding>,
    ) -> Option<()> {
        let check = &mut self.checks[topic as usize];
        for finding in findings {
            check.steps.extend(find_remediation(&finding).filter(|step| !check.steps.contains(step)));
            check.findings.push(finding);
        }
        check.result = match &check.findings {
            findings if findings.iter().any(Finding::is_error) => CheckResult::Failed,
            findings if findings.is_empty() => CheckResult::Passed,
            _ => CheckResult::Warning,
        };
        (check.result != CheckResult::Failed).then_some(())
    }

    /// Like `record_findings`, for the findings of a failed `result`.
    pub(crate) fn record_result<T>(&mut self, topic: CheckTopic, result: Result<T>) -> Option<T> {
        self.record_findings(
            topic,
            result.as_ref().err().into_iter().flat_map(|error| error.findings().to_vec()),
        )?;
        result.ok()
    }
}
