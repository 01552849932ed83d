//! Checks an issuer's configuration, from its settings to the authority's registers.

pub(crate) mod checks;
pub(crate) mod diagnosis;
pub(crate) mod remediation;
pub(crate) mod tenants;
