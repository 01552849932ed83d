//! SUNAT's SOAP services, which an OSE also implements.

mod archive;
mod bill_service;
mod cdr;
mod client;
mod error_codes;
pub(super) mod response;
#[cfg(test)]
mod tests;

pub(super) use archive::build_zip;
pub(super) use bill_service::BillService;
pub(super) use cdr::Cdr;
pub(super) use client::SoapClient;
pub(super) use error_codes::{ErrorClass, ServiceResult, SunatError};
pub(super) use response::TicketStatus;
