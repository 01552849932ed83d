//! Checks that the results which calls return for one key are linearizable.
//!
//! A result is a snapshot taken at some instant during its call, and a caller can be paused between that
//! instant and the return. So results are ordered only if one call returned before the other started.

use std::collections::{BTreeMap, HashSet};

use talonario::{Document, State};

/// Logical time: the number of results acknowledged so far.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct LogicalTime(u64);

#[derive(Default)]
pub struct Acknowledgements {
    now: LogicalTime,
    /// Every result per key, with the time at which its call returned.
    results: BTreeMap<String, Vec<(LogicalTime, Document)>>,
    /// Keys for which `revise` was called, which may reverse a rejection.
    revised_keys: HashSet<String>,
}

impl Acknowledgements {
    pub fn now(&self) -> LogicalTime {
        self.now
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.results.contains_key(key)
    }

    pub fn mark_revised(&mut self, key: &str) {
        self.revised_keys.insert(key.to_owned());
    }

    /// Records the result of a call that began at `started_at`, unless it contradicts a previous result.
    pub fn record_result(&mut self, started_at: LogicalTime, document: Document) -> Result<(), String> {
        for (returned_at, previous) in self.results.get(&document.key).into_iter().flatten() {
            let calls_overlap = *returned_at > started_at;
            let may_precede = calls_overlap && self.check_order(&document, previous).is_ok();
            if !may_precede {
                self.check_order(previous, &document)?;
            }
        }
        self.now.0 += 1;
        self.results.entry(document.key.clone()).or_default().push((self.now, document));
        Ok(())
    }

    /// Checks every result against `documents`, which were read after all calls had returned.
    pub fn check_stored(&self, documents: &[Document]) -> Result<(), String> {
        for (key, results) in &self.results {
            let stored = documents.iter().find(|document| document.key == *key);
            let stored = stored.ok_or_else(|| format!("key {key:?} was acknowledged but is not stored"))?;
            results.iter().try_for_each(|(_, result)| self.check_order(result, stored))?;
        }
        Ok(())
    }

    /// Checks that a document can progress from `earlier` to `later`.
    fn check_order(&self, earlier: &Document, later: &Document) -> Result<(), String> {
        // A CAEA voucher that ARCA refuses after delivery is revised under the same number.
        let total_may_change = earlier.pending && earlier.revision < later.revision;
        let is_same_voucher = earlier.series == later.series
            && earlier.number == later.number
            && earlier.authorization_code == later.authorization_code
            && (earlier.total == later.total || total_may_change);
        if earlier.deliverable && !is_same_voucher {
            return Err(format!("a deliverable voucher changed from {earlier:?} to {later:?}"));
        }
        let is_rejection_final = earlier.state == State::Rejected && !self.revised_keys.contains(&later.key);
        if is_rejection_final && later.state != State::Rejected {
            return Err(format!("a rejection was reversed without a revision: {later:?}"));
        }
        Ok(())
    }
}
