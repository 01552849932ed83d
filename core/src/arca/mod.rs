//! Argentina: ARCA's invoices, rules and web services.

mod auth;
mod caea;
mod calendar;
mod codes;
mod family;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod handlers;
mod health;
mod invoice;
mod issuer;
mod opening;
mod registry;
mod settings;
pub(crate) mod setup_checks;
mod soap;

pub use auth::raw_call::{ArcaCall, ArcaReply};
pub use auth::settings::ArcaLogin;
pub use auth::ticket::Ticket;
pub use auth::wsaa::Wsaa;
pub use codes::{ArcaConcept, ArcaIdType, ArcaKind, ArcaService, VatStatus};
pub use invoice::audit::{ArcaAudit, ArcaDifference};
pub use invoice::credit_note::ArcaCredit;
pub use invoice::input::{
    ArcaBuyer, ArcaInvoice, ArcaLine, ArcaOptional, ArcaPeriod, ArcaReference, ArcaSale, ArcaTax,
};
pub use invoice::preview::ArcaPreview;
pub use invoice::qr::is_under_caea;
pub use invoice::queries::ArcaQueries;
pub use invoice::query_results::{
    ArcaPointOfSale, ArcaRate, ArcaServers, ArcaTable, ArcaTableRow, ArcaVoucher,
};
pub use invoice::regimes::{ArcaExport, ArcaFce, ArcaLanguage, ArcaPermit, ArcaTransfer};
pub use invoice::totals::{ArcaTaxAmount, ArcaTotals, ArcaVatAmount};
pub use invoice::voucher_type::{get_arca_title, get_default_service};
pub use registry::ArcaTaxpayer;
pub use settings::ArcaIssuer;

pub(crate) use auth::ticket_store::TicketStore;
pub(crate) use issuer::Issuer;
