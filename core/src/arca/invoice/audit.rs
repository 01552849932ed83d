//! Compares a series in the journal with ARCA's records.

use serde::Serialize;

use super::payload::Voucher;

use crate::arca::codes::NUMBERS;
use crate::journal::DocumentRow;
use crate::journal::sequence::AuthorizedVoucher;
use crate::journal::{JournalReader, SenderIdentity, Series, VersionedJson};
use crate::model::document::State;
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};

const DEFAULT_AUDITED_NUMBERS: i64 = 100;
/// Each number costs one request.
const MAX_AUDITED_NUMBERS: i64 = 10_000;

/// What an audit of one series found.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaAudit {
    /// The last number that ARCA has authorized; 0 if there is none.
    pub last_at_arca: i64,
    /// The last number that is assigned in the journal.
    pub last_in_journal: i64,
    /// The first number that was compared.
    pub first_number: i64,
    /// The count of numbers compared, starting at `first_number`.
    pub compared: i64,
    /// Sorted by number.
    pub differences: Vec<ArcaDifference>,
}

/// One way in which the journal and ARCA disagree about a number.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct ArcaDifference {
    /// The voucher's number.
    pub number: i64,
    /// The document's key, if it belongs to this tenant.
    pub key: Option<String>,
    /// What differs. It is a warning if the worker is expected to settle it.
    pub finding: Finding,
}

/// The two sides of an audit of one series.
pub(super) struct SeriesAudit<'a> {
    pub reader: &'a JournalReader,
    pub sender: &'a SenderIdentity,
    pub series: &'a Series,
    pub fetch_last_number: &'a dyn Fn() -> Result<i64>,
    pub fetch_voucher: &'a dyn Fn(i64) -> Result<Option<AuthorizedVoucher>>,
}

impl SeriesAudit<'_> {
    pub fn compare_range(&self, first_number: Option<i64>, last_number: Option<i64>) -> Result<ArcaAudit> {
        let (lowest, highest) =
            (first_number.unwrap_or(*NUMBERS.start()), last_number.unwrap_or(*NUMBERS.end()));
        if !NUMBERS.contains(&lowest) || !NUMBERS.contains(&highest) || lowest > highest {
            return Err(build_range_error(lowest, highest));
        }
        let last_at_arca = (self.fetch_last_number)()?;
        let last_in_journal = self.reader.get_last_number(self.series)?;

        let last = highest.min(last_at_arca.max(last_in_journal));
        let first_number = first_number.unwrap_or(lowest.max(last - DEFAULT_AUDITED_NUMBERS + 1));
        let compared = (last - first_number + 1).max(0);
        if compared > MAX_AUDITED_NUMBERS {
            return Err(build_range_error(first_number, last));
        }
        let mut differences = Vec::new();
        for number in first_number..=last {
            differences.extend(self.compare_number(number)?);
        }
        Ok(ArcaAudit { last_at_arca, last_in_journal, first_number, compared, differences })
    }

    fn compare_number(&self, number: i64) -> Result<Vec<ArcaDifference>> {
        // Read the journal first, so that a sale authorized concurrently is never reported as missing at
        // ARCA.
        let local = match self.reader.find_voucher(self.series, number)? {
            Some((row, revision)) => Some((row, Voucher::decode(&revision)?)),
            None => None,
        };
        let findings = match (&local, (self.fetch_voucher)(number)?) {
            (Some((row, voucher)), Some(copy)) => compare_vouchers(row, voucher, &copy),
            (Some((row, _)), None) => vec![build_local_only_finding(row)],
            (None, Some(copy)) => vec![build_remote_only_finding(&copy)],
            (None, None) => vec![finding!(
                "nowhere",
                "",
                "neither the journal nor ARCA shows it, though the series has gone past it",
                "no figura en el diario ni en ARCA, aunque la serie ya lo superó",
            )],
        };
        let own = local.map(|(row, _)| row).filter(|row| row.tenant_hash == self.sender.tenant.hash);
        let key = own.map(|row| row.document_key);
        Ok(findings.into_iter().map(|finding| ArcaDifference { number, key: key.clone(), finding }).collect())
    }
}

/// Fails unless both are voucher numbers, in order, that span at most `MAX_AUDITED_NUMBERS`.
pub(super) fn validate_range(first_number: i64, last_number: i64) -> Result<()> {
    let has_numbers = NUMBERS.contains(&first_number) && NUMBERS.contains(&last_number);
    if has_numbers && (0..MAX_AUDITED_NUMBERS).contains(&(last_number - first_number)) {
        return Ok(());
    }
    Err(build_range_error(first_number, last_number))
}

pub(super) fn compare_vouchers(
    row: &DocumentRow,
    voucher: &Voucher,
    found: &AuthorizedVoucher,
) -> Vec<Finding> {
    let copy = Voucher::parse_payload(&found.payload);
    let mut findings: Vec<_> = [
        ("date", row.voucher_date.map(|date| date.to_string()), found.date.to_string()),
        ("authorization_code", row.authorization_code.clone(), found.authorization.code.clone()),
        (
            "total",
            Some(voucher.totals.total.normalize().to_string()),
            copy.totals.total.normalize().to_string(),
        ),
        ("buyer", Some(voucher.buyer_id.to_string()), copy.buyer_id.to_string()),
    ]
    .into_iter()
    .filter_map(|(field, local, remote)| {
        let local = local.filter(|local| *local != remote)?;
        Some(finding!(
            "differs",
            field,
            "the journal has {local} and ARCA has {remote}",
            "el diario tiene {local} y ARCA tiene {remote}",
        ))
    })
    .collect();
    let is_explained = findings.iter().any(|finding| ["total", "buyer"].contains(&finding.field.as_str()));
    if !is_explained && !voucher.matches_remote(&copy, found.date) {
        findings.push(finding!(
            "differs",
            "content",
            "ARCA's copy has other taxes, currency, concept, periods or associated vouchers",
            "la copia de ARCA tiene otros impuestos, moneda, concepto, períodos o comprobantes asociados",
        ));
    }
    if row.state != State::Authorized {
        let state = row.state;
        let unsettled = finding!(
            "unsettled",
            "",
            "ARCA has a voucher under this number, and the document is {state}",
            "ARCA tiene un comprobante con este número y el del diario está en estado {state}",
        );
        findings.push(if state.is_pending() { unsettled.into_warning() } else { unsettled });
    }
    findings
}

fn build_local_only_finding(DocumentRow { state, .. }: &DocumentRow) -> Finding {
    let missing = finding!(
        "not_at_arca",
        "",
        "the document is {state}, and ARCA shows no such voucher",
        "el comprobante está en estado {state} y ARCA no lo muestra",
    );
    if state.is_pending() { missing.into_warning() } else { missing }
}

fn build_remote_only_finding(
    AuthorizedVoucher { date, payload, authorization, .. }: &AuthorizedVoucher,
) -> Finding {
    let (total, code) = (Voucher::parse_payload(payload).totals.total, &authorization.code);
    finding!(
        "not_in_journal",
        "",
        "ARCA has a voucher of {date} for {total}, authorized as {code}, that the journal does not",
        "ARCA tiene un comprobante del {date} por {total}, autorizado con {code}, que falta en el diario",
    )
}

fn build_range_error(first_number: i64, last_number: i64) -> Error {
    Error::invalid(finding!(
        "range",
        "",
        "first_number is {first_number} and last_number is {last_number}: a range has up to {MAX_AUDITED_NUMBERS} numbers between 1 and 99999999, the lowest first",
        "first_number es {first_number} y last_number es {last_number}: un rango abarca hasta {MAX_AUDITED_NUMBERS} números entre 1 y 99999999, de menor a mayor",
    ))
}
