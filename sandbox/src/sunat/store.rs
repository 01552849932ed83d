//! Stores SUNAT's filings and summary tickets.

use std::collections::{BTreeMap, HashMap};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::ReturnCode;
use crate::Result;
use crate::state_file::StateFile;

/// A voucher filed with SUNAT.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filing {
    /// The issuer's RUC.
    pub tax_id: String,
    /// 1 factura, 3 boleta, 7 credit note, 8 debit note.
    pub voucher_type: i32,
    /// Such as `F001`.
    pub series: String,
    /// The number in the series.
    pub number: i64,
    /// The issue date.
    pub date: Date,
    /// The payable amount, as it was written.
    pub total: String,
    /// The current state.
    pub state: FilingState,
    /// The kind and number of the buyer's id, such as `6-20100066603`.
    #[serde(default)]
    pub buyer: String,
    /// The digest of its signature; none when it came in a summary.
    #[serde(default)]
    pub digest: Option<String>,
    /// Its own CDR, zipped and in Base64.
    #[serde(default)]
    pub cdr: Option<String>,
}

/// The state of a filing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FilingState {
    /// Accepted and valid.
    Accepted,
    /// Rejected; the number is consumed.
    Rejected,
    /// Accepted and later voided.
    Voided,
}

/// A summary that was processed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SummaryTicket {
    pub name: String,
    pub is_accepted: bool,
    pub cdr: String,
}

/// A line of the state file: the changes made by one request.
#[derive(Serialize, Deserialize)]
struct StateRecord {
    filings: Vec<Filing>,
    ticket: Option<SummaryTicket>,
}

#[derive(Default)]
pub(crate) struct FilingStore {
    filings: BTreeMap<(String, i32, String, i64), Filing>,
    pub(super) tickets: Vec<SummaryTicket>,
    error_counts: HashMap<i32, i64>,
    file: Option<StateFile>,
}

impl FilingStore {
    pub fn open(state_file: Option<&str>) -> Result<Self> {
        let mut store = Self::default();
        if let Some(path) = state_file {
            let (file, changes) = StateFile::open(&format!("{path}.sunat"))?;
            changes.into_iter().for_each(|change| store.apply_change(change));
            store.file = Some(file);
        }
        Ok(store)
    }

    pub fn get_filing(&self, ruc: &str, voucher_type: i32, series: &str, number: i64) -> Option<&Filing> {
        self.filings.get(&(ruc.to_owned(), voucher_type, series.to_owned(), number))
    }

    /// The state of the voucher that an id such as `F001-7` names.
    pub(super) fn get_state(&self, ruc: &str, voucher_type: &str, id: &str) -> Option<FilingState> {
        let (series, number) = id.split_once('-')?;
        self.get_filing(ruc, voucher_type.parse().ok()?, series, number.parse().ok()?)
            .map(|filing| filing.state)
    }

    pub fn list_filings(&self) -> Vec<Filing> {
        self.filings.values().cloned().collect()
    }

    pub fn add_filing(&mut self, filing: Filing) -> Result<()> {
        self.commit_change(StateRecord { filings: vec![filing], ticket: None })
    }

    pub(super) fn record_submission(
        &mut self,
        filings: Vec<Filing>,
        ticket: Option<SummaryTicket>,
    ) -> std::result::Result<(), ReturnCode> {
        self.commit_change(StateRecord { filings, ticket })
            .map_err(|error| ReturnCode(100, error.to_string()))
    }

    pub(super) fn count_error(&mut self, code: i32) {
        *self.error_counts.entry(code).or_default() += 1;
    }

    pub fn error_count(&self, code: i32) -> i64 {
        self.error_counts.get(&code).copied().unwrap_or(0)
    }

    pub fn close_state_file(&mut self) {
        self.file = None;
    }

    fn commit_change(&mut self, change: StateRecord) -> Result<()> {
        self.file.iter_mut().try_for_each(|file| file.append(std::slice::from_ref(&change)))?;
        self.apply_change(change);
        Ok(())
    }

    fn apply_change(&mut self, StateRecord { filings, ticket }: StateRecord) {
        let build_key = |filing: &Filing| {
            (filing.tax_id.clone(), filing.voucher_type, filing.series.clone(), filing.number)
        };
        self.filings.extend(filings.into_iter().map(|filing| (build_key(&filing), filing)));
        self.tickets.extend(ticket);
    }
}
