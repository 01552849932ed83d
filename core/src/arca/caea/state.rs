//! The series state of a contingency point of sale.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::arca::invoice::caea_grant::CaeaGrant;
use crate::crypto::hash::Hash;
use crate::journal;
use crate::journal::PendingWork;

/// The CAEAs of the half-months that are not yet closed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CaeaState {
    pub grants: Vec<CaeaGrant>,
    /// The codes in `grants` under which a voucher was issued.
    #[serde(rename = "used")]
    pub used_codes: Vec<String>,
    /// ARCA rejects a voucher that is dated before the one that it follows.
    #[serde(rename = "last_date")]
    last_voucher_date: Option<Date>,
}

impl CaeaState {
    /// Marks the CAEA that covers `date` as used, and returns it. Returns `None` if `date` precedes the last
    /// voucher's.
    pub fn use_grant(&mut self, date: Date) -> Option<CaeaGrant> {
        let grant = self.find_grant(date).filter(|_| self.last_voucher_date <= Some(date))?.clone();
        self.last_voucher_date = Some(date);
        if !self.used_codes.contains(&grant.code) {
            self.used_codes.push(grant.code.clone());
        }
        Some(grant)
    }

    pub fn find_grant(&self, day: Date) -> Option<&CaeaGrant> {
        self.grants.iter().find(|grant| (grant.from..=grant.until).contains(&day))
    }

    pub fn remove_grant(&mut self, code: &str) {
        self.grants.retain(|grant| grant.code != code);
        self.used_codes.retain(|used| used != code);
    }
}

impl journal::SeriesState for CaeaState {
    fn list_referenced_documents(&self) -> impl Iterator<Item = (Hash, i32)> {
        std::iter::empty()
    }

    fn get_pending_work(&self) -> PendingWork {
        PendingWork::Submit
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arca::invoice::stored_format::assert_round_trip;

    #[test]
    fn serialize_state_with_all_fields_keeps_stored_json() {
        assert_round_trip::<CaeaState>(
            r#"{
                "grants": [
                    {"code": "21043476341977", "from": "2027-01-01", "until": "2027-01-15", "deadline": "2027-01-20"}
                ],
                "used": ["21043476341977"],
                "last_date": "2027-01-04"
            }"#,
        );
    }

    #[test]
    fn deserialize_state_with_unknown_field_fails() {
        assert!(serde_json::from_str::<CaeaState>("{}").is_ok());
        assert!(serde_json::from_str::<CaeaState>(r#"{"used_codes":[]}"#).is_err());
    }
}
