//! Compares the journal with the sandbox's ledgers.

use std::collections::BTreeSet;

use talonario::{Decimal, Document, State};
use talonario_sandbox::{Authorities, FilingState};

use crate::client::Client;
use crate::issuer::{CUIT, Issuer};

/// Asserts that the sandbox holds a voucher of its own for each authorized or voided document, and returns the
/// sandbox's other vouchers. A sale that was authorized twice leaves one of those.
pub fn list_unmatched_vouchers(client: &Client, authorities: &Authorities) -> BTreeSet<String> {
    let mut vouchers = list_vouchers(authorities);
    for document in client.issuers.values().flat_map(Issuer::list_documents) {
        let Some(voucher) = describe_document(&document) else { continue };
        assert!(vouchers.remove(&voucher), "key {:?}: the sandbox has no voucher {voucher:?}", document.key);
    }
    vouchers
}

fn list_vouchers(authorities: &Authorities) -> BTreeSet<String> {
    let mut vouchers = BTreeSet::new();
    for voucher in authorities.vouchers() {
        let id = format!("{}/{}-{}", voucher.voucher_type, voucher.point_of_sale, voucher.number);
        let total = voucher.total.parse().unwrap();
        vouchers.insert(describe_voucher(&id, &voucher.date, total, &voucher.authorization_code));
    }
    for filing in authorities.filings() {
        let status = match filing.state {
            FilingState::Accepted => "accepted",
            FilingState::Voided => "voided",
            FilingState::Rejected => continue,
        };
        let id = format!("{}/{}-{}", filing.voucher_type, filing.series, filing.number);
        vouchers.insert(describe_voucher(
            &id,
            &filing.date.to_string(),
            filing.total.parse().unwrap(),
            status,
        ));
    }
    vouchers
}

fn describe_document(document: &Document) -> Option<String> {
    let status = match document.state {
        State::Authorized if document.issuer == CUIT => document.authorization_code.as_deref().unwrap(),
        State::Authorized => "accepted",
        State::Rejected if document.findings.iter().any(|finding| finding.code == "voided") => "voided",
        _ => return None,
    };
    let id = format!("{}/{}-{}", document.voucher_type, document.series, document.number.unwrap());
    Some(describe_voucher(&id, &document.date.unwrap().to_string(), document.total, status))
}

/// `status` is ARCA's authorization code or SUNAT's verdict.
fn describe_voucher(id: &str, date: &str, total: Decimal, status: &str) -> String {
    format!("{id} {date} {total:.2} {status}")
}
