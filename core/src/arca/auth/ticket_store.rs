//! Ticket rows: encryption, fencing, and the record of operators' changes.

use std::sync::Arc;

use crate::crypto::keyring::Keyring;
use crate::journal::Decision;
use crate::model::error::Result;
use crate::model::options::{LostLogin, Timing};
use crate::model::ticket::TicketState;
use crate::model::ticket::{TicketDecision, TicketStatus};
use crate::runtime::cancellation::Cancellation;
use crate::runtime::host::{Host, to_timestamp};
use crate::store::repository::tickets::{TicketDecisionRow, TicketRow, list_ticket_decisions, list_tickets};
use crate::store::{Selection, Store};

/// A row that was written further than this in the future was written by a wrong clock.
const MAX_SKEW_MS: i64 = 600_000;

pub(crate) struct TicketStore {
    pub store: Store,
    pub keyring: Keyring,
    pub host: Arc<dyn Host>,
    pub timing: Timing,
    pub lost_login: LostLogin,
    pub selection: Selection,
    pub closed: Arc<Cancellation>,
}

impl TicketStore {
    pub fn list_statuses(&self, predicate: impl Fn(&TicketRow) -> bool) -> Result<Vec<TicketStatus>> {
        let now_ms = self.host.now_ms();
        self.store.read(|db| {
            let mut statuses = Vec::new();
            for row in list_tickets(db)?.into_iter().filter(&predicate) {
                let decisions = list_ticket_decisions(db, &row.ticket_hash)?.into_iter();
                let decisions = decisions.map(|TicketDecisionRow { at_ms, action, who, why, .. }| {
                    TicketDecision { at: to_timestamp(at_ms), action, who, why }
                });
                statuses.push(TicketStatus {
                    certificate: row.certificate_hash,
                    endpoint: row.endpoint,
                    service: row.service,
                    state: row.state,
                    expires_at: row.expires_ms.map(to_timestamp),
                    key_id: row.key_id,
                    held_off_until: (row.not_before_ms > now_ms).then(|| to_timestamp(row.not_before_ms)),
                    findings: row.findings,
                    decisions: decisions.collect(),
                });
            }
            Ok(statuses)
        })
    }

    /// Re-encrypts every valid ticket under the active key in one transaction, and returns the count of
    /// changed rows.
    pub fn rotate_key(&self) -> Result<i64> {
        self.store.write(|db| {
            let mut rows = list_tickets(db)?;
            rows.retain(|row| {
                row.expires_ms > Some(self.host.now_ms())
                    && row.key_id.as_deref() != Some(self.keyring.get_active_key_id())
            });
            for before in &rows {
                let mut after = before.clone();
                encrypt_ticket(&self.keyring, &mut after, &decrypt_ticket(&self.keyring, before)?);
                db.compare_and_swap(before, &mut after)?;
            }
            Ok(rows.len() as i64)
        })
    }

    pub(super) fn load_row(&self, ticket_hash: &str) -> Result<Option<TicketRow>> {
        self.store.read(|db| db.get(&ticket_hash.to_owned()))
    }

    /// Like `load_row`, but first moves the row's times to the present clock, if that has gone back.
    pub(super) fn load_rebased_row(&self, ticket_hash: &str) -> Result<Option<TicketRow>> {
        let get_step_ms = |row: &TicketRow| row.updated_ms - self.host.now_ms();
        let row = self.load_row(ticket_hash)?;
        // A stored ticket has no wait, and ARCA refuses it if it has expired.
        let is_stale = |row: &&TicketRow| row.expires_ms.is_none() && get_step_ms(row) > MAX_SKEW_MS;
        let Some(stale) = row.as_ref().filter(is_stale) else { return Ok(row) };
        let step_ms = get_step_ms(stale);
        self.update_row_if(
            ticket_hash,
            |row| row == stale,
            |row| {
                (row.lease_until_ms, row.not_before_ms) =
                    (row.lease_until_ms - step_ms, row.not_before_ms - step_ms)
            },
        )?;
        self.load_row(ticket_hash)
    }

    /// Commits `claim` if the row still equals `expected`. Returns whether `claim` holds the row.
    pub(super) fn commit_claim(&self, expected: Option<&TicketRow>, claim: &TicketRow) -> Result<bool> {
        self.store.write_idempotent(|db| match db.get::<TicketRow>(&claim.ticket_hash)? {
            row if row.as_ref() == expected => {
                db.insert_or_update(
                    expected,
                    &mut TicketRow { updated_ms: self.host.now_ms(), ..claim.clone() },
                )?;
                Ok(true)
            }
            row => Ok(row.is_some_and(|row| row.fence == claim.fence)),
        })
    }

    /// Applies `change` if the row satisfies `predicate`. Returns whether it did.
    pub(super) fn update_row_if(
        &self,
        ticket_hash: &str,
        predicate: impl Fn(&TicketRow) -> bool,
        change: impl Fn(&mut TicketRow),
    ) -> Result<bool> {
        self.store.write_idempotent(|db| {
            let Some(before) = db.get(&ticket_hash.to_owned())?.filter(&predicate) else { return Ok(false) };
            let mut after = TicketRow { updated_ms: self.host.now_ms(), ..before.clone() };
            change(&mut after);
            db.compare_and_swap(&before, &mut after)?;
            Ok(true)
        })
    }

    /// Replaces the stored row with `row` after `change`, under a new fence, and records `decision`.
    pub(super) fn record_decision(
        &self,
        mut row: TicketRow,
        action: &str,
        decision: &Decision,
        change: impl FnOnce(&mut TicketRow),
    ) -> Result<()> {
        decision.validate()?;
        (row.fence, row.updated_ms) = (self.host.generate_id(), self.host.now_ms());
        change(&mut row);
        let record = TicketDecisionRow {
            decision_id: row.fence.clone(),
            ticket_hash: row.ticket_hash.clone(),
            at_ms: row.updated_ms,
            action: action.to_owned(),
            who: decision.who.to_owned(),
            why: decision.why.to_owned(),
        };
        self.store.write_idempotent(|db| {
            if db.get::<TicketDecisionRow>(&record.decision_id)?.is_none() {
                let before = db.get(&row.ticket_hash)?;
                db.insert_or_update(before.as_ref(), &mut row)?;
                db.insert(&record)?;
            }
            Ok(())
        })
    }

    /// Resets `row` and stores the encrypted `xml` in it.
    pub(super) fn store_ticket(&self, row: &mut TicketRow, xml: &str, expires_ms: i64) {
        clear_ticket(row);
        (row.state, row.expires_ms) = (TicketState::Stored, Some(expires_ms));
        encrypt_ticket(&self.keyring, row, xml);
    }
}

pub(super) fn decrypt_ticket(keyring: &Keyring, row: &TicketRow) -> Result<String> {
    let (key_id, sealed) = (row.key_id.as_deref(), row.sealed.as_deref());
    keyring.decrypt_secret(key_id.unwrap_or_default(), sealed.unwrap_or_default(), &row.ticket_hash)
}

fn encrypt_ticket(keyring: &Keyring, row: &mut TicketRow, xml: &str) {
    row.key_id = Some(keyring.get_active_key_id().to_owned());
    row.sealed = Some(keyring.encrypt_secret(xml, &row.ticket_hash));
}

pub(super) fn build_empty_row(
    ticket_hash: String,
    certificate_hash: String,
    endpoint: &str,
    service: &str,
) -> TicketRow {
    TicketRow {
        ticket_hash,
        certificate_hash,
        endpoint: endpoint.to_owned(),
        service: service.to_owned(),
        state: TicketState::Released,
        fence: String::new(),
        lease_until_ms: 0,
        not_before_ms: 0,
        failures: 0,
        findings: Vec::new(),
        expires_ms: None,
        key_id: None,
        sealed: None,
        updated_ms: 0,
        version: 1,
    }
}

/// Clears the row's ticket, failures and hold-off.
pub(super) fn clear_ticket(row: &mut TicketRow) {
    let blank =
        build_empty_row(row.ticket_hash.clone(), row.certificate_hash.clone(), &row.endpoint, &row.service);
    *row = TicketRow { fence: row.fence.clone(), updated_ms: row.updated_ms, version: row.version, ..blank };
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICKET_XML: &str = "<loginTicketResponse/>";

    /// The plaintext is the ticket's XML, and the associated data is the row's `ticket_hash`.
    #[test]
    fn decrypt_ticket_with_stored_ciphertext_returns_ticket_xml() {
        let keyring = Keyring::parse("test:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=").unwrap();
        let mut row = build_empty_row("cd34".to_owned(), "ab12".to_owned(), "endpoint", "wsfe");
        row.key_id = Some("test".to_owned());
        row.sealed = Some("AQEBAQEBAQEBAQEBSSysDRPnLJQB3YHy6UoPGdMLnz4g2FsXNxkO9qdvyKzki6rTrB0=".to_owned());
        assert_eq!(decrypt_ticket(&keyring, &row).unwrap(), TICKET_XML);
    }

    #[test]
    fn encrypt_ticket_with_active_key_decrypts_only_in_its_row() {
        let keyring = Keyring::generate();
        let mut row = build_empty_row("cd34".to_owned(), "ab12".to_owned(), "endpoint", "wsfe");
        encrypt_ticket(&keyring, &mut row, TICKET_XML);
        assert_eq!(decrypt_ticket(&keyring, &row).unwrap(), TICKET_XML);
        row.ticket_hash = "ef56".to_owned();
        assert!(decrypt_ticket(&keyring, &row).is_err());
    }
}
