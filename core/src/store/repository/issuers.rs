//! The tenant that a taxpayer's issuers use when they are given none.

use crate::crypto::hash::Hash;
use crate::model::options::Environment;
use crate::store::table::table;

table! {
    /// One taxpayer in one environment.
    pub struct IssuerRow in "talonario_issuers" {
        /// The hash of the next two columns.
        taxpayer_hash: Hash = "taxpayer_hash",
        environment: Environment = "environment",
        issuer: String = "issuer",
        tenant: String = "tenant",
        /// Whether an issuer with no tenant has used `tenant`, which then never changes. Otherwise `tenant` is
        /// only the first that was given explicitly.
        is_default: bool = "is_default",
        version: i64 = "version",
    }
    versioned by version;
}
