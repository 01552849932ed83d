//! Electronic invoices for ARCA (Argentina) and SUNAT (Peru): one sale, one invoice, whatever fails.
//!
//! Open a [`Talonario`], set up an [`Arca`] issuer on it, and call [`Arca::issue`] with a key and an invoice.
//! For Peru, set up a [`Sunat`] issuer and call [`Sunat::issue`]. The API is synchronous and thread-safe.

#[cfg(not(feature = "uniffi"))]
extern crate talonario_no_uniffi as uniffi;
// Cargo cannot drop a dependency when a feature is on, and would call this one unused.
#[cfg(feature = "uniffi")]
extern crate talonario_no_uniffi as _;

mod api;
mod arca;
mod crypto;
mod diagnostics;
mod encoding;
mod journal;
#[cfg(test)]
mod layering;
mod model;
mod net;
mod render;
mod report;
mod runtime;
mod store;
mod sunat;
#[cfg(any(test, fuzzing))]
mod test_support;

pub use api::arca::Arca;
pub use api::client::Talonario;
pub use api::database::Database;
pub use api::doctor::Doctor;
pub use api::journal::Journal;
pub use api::sunat::Sunat;
pub use arca::{
    ArcaAudit, ArcaBuyer, ArcaCall, ArcaConcept, ArcaCredit, ArcaDifference, ArcaExport, ArcaFce, ArcaIdType,
    ArcaInvoice, ArcaIssuer, ArcaKind, ArcaLanguage, ArcaLine, ArcaLogin, ArcaOptional, ArcaPeriod,
    ArcaPermit, ArcaPointOfSale, ArcaPreview, ArcaQueries, ArcaRate, ArcaReference, ArcaReply, ArcaSale,
    ArcaServers, ArcaService, ArcaTable, ArcaTableRow, ArcaTax, ArcaTaxAmount, ArcaTaxpayer, ArcaTotals,
    ArcaTransfer, ArcaVatAmount, ArcaVoucher, Ticket, VatStatus, Wsaa,
};
pub use crypto::certificate::{
    Certificate, CertificateItem, CertificateItemKind, CertificateRequest, describe_certificate,
};
pub use crypto::keyring::Keyring;
pub use diagnostics::diagnosis::{Check, CheckResult, CheckTopic, Diagnosis};
pub use encoding::json::{from_json, from_json_value};
pub use jiff::Timestamp;
pub use jiff::civil::Date;
pub use journal::{Batch, Listener, Matches, Search, Subscription, Work};
pub use model::document::{Changes, DeliveryStatus, Document, Event, Outcome, Resolution, State, Step};
pub use model::error::{Error, Result};
pub use model::finding::{Finding, Severity};
pub use model::health::{Breaker, Health, HealthLevel, StateCount};
pub use model::import::{ImportOutcome, ImportStatus};
pub use model::next_number::NextNumber;
pub use model::options::{Environment, LostLogin, Options, Timing};
pub use model::ticket::{TicketDecision, TicketState, TicketStatus};
pub use render::{Format, PrintStyle};
pub use report::csv::DecimalMark;
pub use report::prometheus::prometheus_text;
pub use runtime::cancellation::{Cancellation, Wait};
pub use runtime::logging::{LogLevel, Logger, set_logger};
pub use rust_decimal::Decimal;
pub use store::{CopiedTable, DatabaseEngine, SchemaModule, SchemaState, SchemaStatus, SqlScripts};
pub use sunat::{
    SunatAdvance, SunatBuyer, SunatCredentials, SunatCredit, SunatDetraction, SunatFree, SunatIdType,
    SunatInstalment, SunatInvoice, SunatIsc, SunatIscSystem, SunatIssuer, SunatKind, SunatLaw, SunatLine,
    SunatNote, SunatPerception, SunatPreview, SunatPrinted, SunatSale, SunatTax, SunatTotals,
};

/// Exports for the command line and the bindings. They are not part of the stable API.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::doctor::list_other_tenants;
    pub use crate::arca::{get_arca_title, get_default_service, is_under_caea};
    pub use crate::encoding::json::{build_unreadable_error, parse_date};
    pub use crate::render::check_style;
    pub use crate::report::csv::format_state_in_spanish;
    pub use crate::runtime::files::{build_file_exists_error, read_small_file, write_once};
    pub use crate::store::MigrationProgress;
    pub use crate::sunat::codes::get_sunat_title;
}

/// The dependencies that a simulation injects. They are not part of the stable API.
#[doc(hidden)]
pub mod testing {
    pub use crate::net::http::{Method, NoReply, Reply, Request, Transport};
    pub use crate::runtime::host::{Host, System};
    pub use crate::store::compression::{Dictionary, compress, decompress};
    #[cfg(feature = "sqlserver")]
    pub use crate::store::transact_sql;
    pub use crate::store::{Connection, DbError, Driver, Value, create_driver};
}

#[cfg(feature = "uniffi")]
uniffi::setup_scaffolding!();
#[cfg(any(test, fuzzing))]
pub use test_support::fuzz;
