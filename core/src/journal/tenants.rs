//! Selects an issuer's tenant, so that no default starts a second one for a taxpayer.

use std::collections::BTreeSet;

use super::identity::validate_name;
use super::{DbResult, JournalRuntime};
use crate::crypto::hash::Hash;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::options::Environment;
use crate::store::Db;
use crate::store::repository::issuers::IssuerRow;
use crate::store::repository::queues::list_issuer_queues;

/// What an issuer's settings say about its tenant.
#[derive(Clone, Copy)]
pub(crate) enum TenantSetting<'a> {
    Explicit(&'a str),
    /// The journal's tenant for the taxpayer, or this name if it has none.
    Default(&'a str),
}

impl<'a> TenantSetting<'a> {
    pub fn new(tenant: Option<&'a str>, default_name: &'a str) -> Self {
        tenant.map_or(Self::Default(default_name), Self::Explicit)
    }
}

/// The choice is stored, so that programs that start before the first sale agree on it.
pub(crate) fn resolve_tenant(
    runtime: &JournalRuntime,
    environment: Environment,
    issuer: &str,
    setting: TenantSetting,
) -> Result<String> {
    let (TenantSetting::Explicit(name) | TenantSetting::Default(name)) = setting;
    validate_name("tenant", name)?;
    let initial = IssuerRow {
        taxpayer_hash: Hash::from_parts(&[environment.as_str(), issuer]),
        environment,
        issuer: issuer.to_owned(),
        tenant: name.to_owned(),
        is_default: matches!(setting, TenantSetting::Default(_)),
        version: 1,
    };
    let find_decided = |stored: Option<&IssuerRow>| match setting {
        TenantSetting::Explicit(name) => stored.map(|_| name.to_owned()),
        TenantSetting::Default(_) => stored.filter(|row| row.is_default).map(|row| row.tenant.clone()),
    };
    if let Some(tenant) = find_decided(runtime.store.read(|db| db.get(&initial.taxpayer_hash))?.as_ref()) {
        return Ok(tenant);
    }
    runtime.store.write_idempotent(|db| {
        let stored: Option<IssuerRow> = db.get(&initial.taxpayer_hash)?;
        match (find_decided(stored.as_ref()), setting) {
            (Some(tenant), _) => Ok(tenant),
            (None, TenantSetting::Explicit(name)) => db.insert(&initial).map(|()| name.to_owned()),
            (None, TenantSetting::Default(_)) => select_default_tenant(db, stored, initial.clone()),
        }
    })
}

/// A tenant that has documents takes precedence over one that was only set up, and that over `row.tenant`.
fn select_default_tenant(db: &mut Db, stored: Option<IssuerRow>, mut row: IssuerRow) -> DbResult<String> {
    let queues = list_issuer_queues(db, &row.issuer, row.environment)?;
    let mut tenants: BTreeSet<_> = queues.into_iter().map(|queue| queue.tenant).collect();
    if tenants.len() > 1 {
        // Nothing is stored: each default name keeps the tenant that it has been using.
        return tenants.take(&row.tenant).ok_or_else(|| build_ambiguity_error(&row, &tenants).into());
    }
    if let Some(tenant) = tenants.pop_first().or_else(|| Some(stored.as_ref()?.tenant.clone())) {
        row.tenant = tenant;
    }
    db.insert_or_update(stored.as_ref(), &mut row)?;
    Ok(row.tenant)
}

fn build_ambiguity_error(
    IssuerRow { issuer, environment, .. }: &IssuerRow,
    tenants: &BTreeSet<String>,
) -> Error {
    let (count, first_names) = (tenants.len(), Vec::from_iter(tenants.iter().take(10)));
    Error::setup(finding!(
        "tenant_ambiguous",
        "tenant",
        "tenant is not set, and the journal has documents of {issuer} in {environment} under {count} tenants, including {first_names:?}: set it to one of them",
        "no se indicó tenant, y el diario tiene comprobantes de {issuer} en {environment} bajo {count} tenants, entre ellos {first_names:?}: indique uno de ellos",
    ))
}
