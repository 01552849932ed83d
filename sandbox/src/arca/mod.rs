//! Argentina's ARCA: one module per service, and their shared code.

mod arithmetic;
mod caea;
mod calendar;
mod cms;
mod detail;
mod endpoint;
pub(crate) mod external_issuer;
mod identity;
mod notice;
mod padron;
mod record;
mod registry;
mod rules;
mod soap;
mod store;
mod tables;
mod voucher_type;
pub(crate) mod wsaa;
mod wsfe;
mod wsfex;
mod wsmtxca;

pub use caea::Caea;
pub(crate) use endpoint::{Arca, Endpoint, OperationKind, get_operation_kind};
pub use identity::{TestIdentity, test_identity};
pub(crate) use store::Series;
pub use store::Voucher;

use crate::{Error, Result};

/// Parses 11 digits, with or without dashes.
pub(crate) fn parse_cuit(tax_id: &str) -> Result<i64> {
    let cuit = tax_id.replace('-', "").parse().ok();
    cuit.filter(|cuit| (10_000_000_000..100_000_000_000).contains(cuit))
        .ok_or_else(|| Error::Invalid(format!("tax id {tax_id:?} is not a CUIT of 11 digits")))
}
