//! Finds a taxpayer's documents under a tenant that is not configured, for example after a tenant was renamed.

use crate::journal::JournalReader;
use crate::model::error::Result;
use crate::model::finding::{Finding, finding};
use crate::model::health::Health;

/// Returns a warning for each other tenant, not in `known_tenants`, that has documents of `health.issuer`.
pub(crate) fn list_other_tenants(
    journal: &JournalReader,
    health: &Health,
    known_tenants: &[String],
) -> Result<Vec<Finding>> {
    let Health { tenant, issuer, environment, .. } = health;
    let all = journal.list_tenants(issuer, *environment)?;
    let others = all.into_iter().filter(|other| other != tenant && !known_tenants.contains(other));
    let warning = |other| {
        finding!(
            "other_tenant",
            "tenant",
            "the journal has documents of {issuer} under the tenant {other:?}, which {tenant:?} neither sees nor sends, so a repeated key would be invoiced again: unless they are meant to be apart, set tenant = {other:?}",
            "el diario tiene comprobantes de {issuer} bajo el tenant {other:?}, que {tenant:?} no ve ni envía, y una clave repetida se facturaría otra vez: salvo que deban ir separados, indique tenant = {other:?}",
        )
    };
    Ok(others.map(warning).map(Finding::into_warning).collect())
}
