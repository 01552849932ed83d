//! WSFEXv1, the service for exports.
//!
//! ARCA answers a request whose `Id` it has seen with the voucher of that `Id`, whatever the request says.
//! So every attempt takes a new one, and a lost reply is settled by its number, as in the other services.

pub(crate) mod reply;
pub(crate) mod request;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::query_results::{ArcaPointOfSale, ArcaTable};
use super::service::{InvoicingService, RequestResult};
use crate::arca::auth::settings::Endpoint;
use crate::arca::soap::{
    AuthenticatedClient, EnvelopeStyle, ParseResult, ServiceClient, ServiceDescriptor, to_blocked_error,
};
use crate::crypto::hash::Hash;
use crate::encoding::xml::XmlWriter;
use crate::journal::sequence::{AuthorizedVoucher, BatchResult, NumberedDocument};
use crate::journal::{JournalRuntime, RequestError, RequestErrorKind, Series};
use crate::model::options::Environment;

pub(crate) const DESCRIPTOR: ServiceDescriptor = ServiceDescriptor {
    id: "wsfex",
    endpoint: Endpoint { path: "/wsfexv1/service.asmx", ..crate::arca::invoice::wsfe::DESCRIPTOR.endpoint },
    namespace: "http://ar.gov.afip.dif.fexv1/",
    envelope_style: EnvelopeStyle::Qualified,
    internal_error_codes: &["500", "501", "502", "505"],
    ticket_error_codes: ["1000", "1001"],
};

pub(crate) struct Wsfex {
    service_client: ServiceClient,
    runtime: Arc<JournalRuntime>,
    /// Whether the journal's counter is known to exceed every `Id` that ARCA has received.
    is_counter_synced: AtomicBool,
}

impl Wsfex {
    pub fn new(service_client: ServiceClient, runtime: Arc<JournalRuntime>) -> Self {
        Self { service_client, runtime, is_counter_synced: false.into() }
    }

    /// Increments the CUIT's request counter, which every tenant, series and process shares.
    fn allocate_request_id(&self, client: &AuthenticatedClient) -> Result<i64, RequestError> {
        let floor = match self.is_counter_synced.load(Ordering::Relaxed) {
            true => 0,
            false => {
                client
                    .call("FEXGetLast_ID", |_| {}, reply::parse_last_id)
                    .map_err(RequestError::into_not_sent)?
                    .value
            }
        };
        let counter =
            hash_request_counter(self.service_client.wsaa.login.environment, &self.service_client.tax_id);
        let id = self.runtime.increment_counter(counter, floor).map_err(to_blocked_error)?;
        self.is_counter_synced.store(true, Ordering::Relaxed);
        Ok(id)
    }
}

/// The primary key of a taxpayer's request `Id` counter.
fn hash_request_counter(environment: Environment, tax_id: &str) -> Hash {
    Hash::from_parts(&[DESCRIPTOR.id, environment.as_str(), tax_id])
}

impl InvoicingService for Wsfex {
    fn get_client(&self) -> &ServiceClient {
        &self.service_client
    }

    fn get_sequence_error_code(&self) -> &'static str {
        reply::OUT_OF_SEQUENCE
    }

    fn get_status_operation(&self) -> &'static str {
        "FEXDummy"
    }

    fn fetch_last_number(&self, client: &AuthenticatedClient, series: &Series) -> RequestResult<i64> {
        let content = |xml: &mut XmlWriter| {
            client.write_credentials(xml, |xml| request::write_last_number_query(xml, series))
        };
        client.call_with_content("FEXGetLast_CMP", content, reply::parse_last_number)
    }

    fn fetch_voucher(
        &self,
        client: &AuthenticatedClient,
        series: &Series,
        number: i64,
    ) -> RequestResult<Option<AuthorizedVoucher>> {
        client.call(
            "FEXGetCMP",
            |xml| request::write_lookup(xml, series, number),
            |result| reply::parse_lookup(result, series, number),
        )
    }

    fn send_batch(
        &self,
        client: &AuthenticatedClient,
        series: &Series,
        batch: &[NumberedDocument],
    ) -> RequestResult<BatchResult> {
        let (id, sent) = (self.allocate_request_id(client)?, &batch[0]);
        let answer = client.call(
            "FEXAuthorize",
            |xml| request::write_submission(xml, id, series, sent),
            |result| reply::parse_batch_result(result, series, sent),
        );
        answer.map_err(|request_error| {
            self.is_counter_synced.store(false, Ordering::Relaxed);
            if request_error.has_code(reply::ID_IN_USE) {
                RequestError { kind: RequestErrorKind::TicketInvalidated, ..request_error }
            } else {
                request_error
            }
        })
    }

    fn fetch_rate(
        &self,
        client: &AuthenticatedClient,
        currency: &str,
        day: Date,
    ) -> RequestResult<Option<(Decimal, Date)>> {
        let write = |xml: &mut XmlWriter| {
            xml.write_text("Mon_id", currency);
            xml.write_text("FchCotiz", day);
        };
        client.call("FEXGetPARAM_Ctz", write, reply::parse_rate)
    }

    fn fetch_points_of_sale(&self, client: &AuthenticatedClient) -> RequestResult<Vec<ArcaPointOfSale>> {
        client.call("FEXGetPARAM_PtoVenta", |_| {}, reply::parse_points_of_sale)
    }

    fn get_table_operation(&self, table: ArcaTable) -> Option<&'static str> {
        Some(match table {
            ArcaTable::VoucherTypes => "FEXGetPARAM_Cbte_Tipo",
            ArcaTable::Concepts => "FEXGetPARAM_Tipo_Expo",
            ArcaTable::Currencies => "FEXGetPARAM_MON",
            ArcaTable::Optionals => "FEXGetPARAM_Opcionales",
            ArcaTable::Countries => "FEXGetPARAM_DST_pais",
            ArcaTable::CountryCuits => "FEXGetPARAM_DST_CUIT",
            ArcaTable::Units => "FEXGetPARAM_UMed",
            ArcaTable::Incoterms => "FEXGetPARAM_Incoterms",
            ArcaTable::Languages => "FEXGetPARAM_Idiomas",
            _ => return None,
        })
    }

    fn parse_rows<'a, 'input>(&self, result: Node<'a, 'input>) -> ParseResult<Vec<Node<'a, 'input>>> {
        reply::parse_rows(result)
    }
}

#[cfg(test)]
mod tests;
