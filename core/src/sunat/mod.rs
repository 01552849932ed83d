//! Peru: SUNAT's document families, validation rules and web services.
//!
//! An invoice is validated, numbered, signed and stored in one transaction. `submission` sends it afterwards.

#![allow(clippy::result_large_err, reason = "at most one SunatError is built per network call")]

mod calendar;
pub(crate) mod codes;
mod date_checks;
pub(crate) mod export;
mod family;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
pub(crate) mod import;
mod invoice;
mod issuer;
mod law;
mod next_number;
mod rest;
mod services;
mod settings;
pub(crate) mod setup_checks;
mod soap;
mod submission;
mod ubl;

pub use codes::{SunatFree, SunatIdType, SunatIscSystem, SunatKind, SunatPerception, SunatTax};
pub(crate) use family::SERVICE as SUNAT;
pub use invoice::credit_note::SunatCredit;
pub use invoice::input::{
    SunatAdvance, SunatBuyer, SunatDetraction, SunatInstalment, SunatInvoice, SunatIsc, SunatLine, SunatNote,
    SunatPrinted, SunatSale,
};
pub use invoice::payload::SunatPreview;
pub use invoice::totals::SunatTotals;
pub(crate) use issuer::Issuer;
pub use law::SunatLaw;
pub use settings::{SunatCredentials, SunatIssuer};
