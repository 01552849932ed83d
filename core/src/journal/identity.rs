//! Tenants, senders and series, and the hashes that identify them in the database.

use super::DocumentRow;
use crate::crypto::hash::Hash;
use crate::encoding::json::truncate_text;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::options::Environment;
use crate::store::FiscalId;
use crate::store::repository::series::SeriesRow;

const MAX_NAME_LENGTH: usize = 128;

/// A tenant's use of one service for one taxpayer.
#[derive(Clone, Debug)]
pub(crate) struct SenderIdentity {
    pub hash: Hash,
    pub tenant: Tenant,
    pub environment: Environment,
    pub issuer: String,
    pub service: &'static str,
}

impl SenderIdentity {
    pub fn new(tenant: &str, environment: Environment, issuer: &str, service: &'static str) -> Result<Self> {
        let hash = Hash::from_parts(&[tenant, environment.as_str(), issuer, service]);
        Ok(Self { hash, tenant: Tenant::new(tenant)?, environment, issuer: issuer.to_owned(), service })
    }

    pub fn get_series(&self, name: &str, voucher_type: i32) -> Series {
        let hash =
            Hash::from_parts(&[self.environment.as_str(), &self.issuer, name, &voucher_type.to_string()]);
        Series { hash, name: name.to_owned(), voucher_type }
    }

    pub fn get_queue_hash(&self, series: &Series) -> Hash {
        Hash::from_parts(&[&self.hash.to_string(), &series.hash.to_string()])
    }

    pub fn owns_queue_of(&self, document: &DocumentRow) -> bool {
        document.service == self.service
            && document.tenant_hash == self.tenant.hash
            && self.is_issuer_of(document)
    }

    pub(super) fn is_issuer_of(&self, document: &DocumentRow) -> bool {
        document.environment == self.environment && document.issuer == self.issuer
    }
}

/// The namespace of a set of idempotency keys.
#[derive(Clone, Debug)]
pub(crate) struct Tenant {
    pub name: String,
    pub hash: Hash,
}

impl Tenant {
    pub fn new(name: &str) -> Result<Self> {
        validate_name("tenant", name)?;
        Ok(Self { name: name.to_owned(), hash: Hash::from_parts(&[name]) })
    }

    pub fn hash_key(&self, key: &str) -> Hash {
        Hash::from_parts(&[&self.name, key])
    }

    pub fn hash_buyer_id(&self, buyer_id: &str) -> Hash {
        Hash::from_parts(&[&self.name, &normalize_search_term(buyer_id)])
    }
}

/// A sequence of voucher numbers at the authority. All tenants and services share its hash.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Series {
    pub hash: Hash,
    pub name: String,
    pub voucher_type: i32,
}

impl Series {
    pub(super) fn from_row(row: &SeriesRow) -> Self {
        Self { hash: row.series_hash, name: row.series.clone(), voucher_type: row.voucher_type }
    }

    pub(super) fn get_fiscal_id(&self, number: i64) -> FiscalId {
        FiscalId { series_hash: self.hash, number }
    }
}

/// Drops punctuation, leading zeros and letter case from an id or a series name.
pub(super) fn normalize_search_term(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric(), "").trim_start_matches('0').to_uppercase()
}

/// Validates a tenant, a key or an operator's name. They are compared exactly as given.
pub(crate) fn validate_name(field: &str, name: &str) -> Result<()> {
    if name.trim().is_empty()
        || name.chars().nth(MAX_NAME_LENGTH).is_some()
        || name.contains(char::is_control)
    {
        let name = truncate_text(name);
        return Err(Error::invalid(finding!(
            "name",
            field,
            "{name:?} is invalid; it must have 1 to {MAX_NAME_LENGTH} characters and no control character",
            "{name:?} no es válido; debe tener de 1 a {MAX_NAME_LENGTH} caracteres, sin caracteres de control",
        )));
    }
    Ok(())
}
