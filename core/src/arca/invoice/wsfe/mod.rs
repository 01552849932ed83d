//! WSFEv1, the service for vouchers without line items.

pub(crate) mod reply;
pub(crate) mod request;

use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::payload::Voucher;
use super::query_results::{ArcaPointOfSale, ArcaTable};
use super::service::{CaeaService, InvoicingService, RequestResult};
use super::voucher_type::VoucherType;
use crate::arca::auth::settings::Endpoint;
use crate::arca::calendar::format_compact_date;
use crate::arca::invoice::caea_grant::{CaeaGrant, HalfMonth};
use crate::arca::soap::{AuthenticatedClient, EnvelopeStyle, ParseResult, ServiceClient, ServiceDescriptor};
use crate::encoding::xml::XmlWriter;
use crate::journal::sequence::{AuthorizedVoucher, BatchResult, NumberedDocument};
use crate::journal::{RequestError, RequestErrorKind, Series};
use crate::model::finding::Finding;

pub(crate) const DESCRIPTOR: ServiceDescriptor = ServiceDescriptor {
    id: "wsfe",
    endpoint: Endpoint {
        production: "servicios1.afip.gov.ar",
        homologation: "wswhomo.afip.gov.ar",
        path: "/wsfev1/service.asmx",
    },
    namespace: "http://ar.gov.afip.dif.FEV1/",
    envelope_style: EnvelopeStyle::Qualified,
    internal_error_codes: &["500", "501", "502"],
    ticket_error_codes: ["600", "601"],
};

/// What `FECompTotXRequest` answered when it was last recorded.
const MAX_BATCH_SIZE: usize = 250;
const ALREADY_GRANTED: &str = "15008";

pub(crate) struct Wsfe {
    service_client: ServiceClient,
    max_batch_size: AtomicUsize,
}

impl Wsfe {
    pub fn new(service_client: ServiceClient) -> Self {
        Self { service_client, max_batch_size: MAX_BATCH_SIZE.into() }
    }
}

impl InvoicingService for Wsfe {
    fn get_client(&self) -> &ServiceClient {
        &self.service_client
    }

    fn get_sequence_error_code(&self) -> &'static str {
        reply::OUT_OF_SEQUENCE[0]
    }

    fn get_status_operation(&self) -> &'static str {
        "FEDummy"
    }

    fn get_batch_limit(&self, series: &Series) -> usize {
        let is_fce = VoucherType::from_code(series.voucher_type).is_some_and(VoucherType::is_fce);
        if is_fce { 1 } else { self.max_batch_size.load(Ordering::Relaxed) }
    }

    fn fetch_last_number(&self, client: &AuthenticatedClient, series: &Series) -> RequestResult<i64> {
        client.call(
            "FECompUltimoAutorizado",
            |xml| request::write_last_number_query(xml, series),
            |result| reply::parse_last_number(result, series),
        )
    }

    fn fetch_voucher(
        &self,
        client: &AuthenticatedClient,
        series: &Series,
        number: i64,
    ) -> RequestResult<Option<AuthorizedVoucher>> {
        client.call(
            "FECompConsultar",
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
        let is_report = Voucher::parse_payload(&batch[0].content.payload).caea.is_some();
        let sent = client.call(
            if is_report { "FECAEARegInformativo" } else { "FECAESolicitar" },
            |xml| request::write_submission(xml, series, batch, is_report),
            |result| reply::parse_batch_result(result, series, batch, is_report),
        );
        sent.map_err(|request_error| {
            if batch.len() == 1 || !request_error.has_code(reply::BATCH_TOO_LARGE) {
                return request_error;
            }
            self.max_batch_size.store(batch.len() / 2, Ordering::Relaxed);
            RequestError { kind: RequestErrorKind::TicketInvalidated, ..request_error }
        })
    }

    fn fetch_rate(
        &self,
        client: &AuthenticatedClient,
        currency: &str,
        day: Date,
    ) -> RequestResult<Option<(Decimal, Date)>> {
        let write = |xml: &mut XmlWriter| {
            xml.write_text("MonId", currency);
            xml.write_text("FchCotiz", format_compact_date(day));
        };
        client.call("FEParamGetCotizacion", write, reply::parse_rate)
    }

    fn fetch_points_of_sale(&self, client: &AuthenticatedClient) -> RequestResult<Vec<ArcaPointOfSale>> {
        client.call("FEParamGetPtosVenta", |_| {}, reply::parse_points_of_sale)
    }

    fn get_table_operation(&self, table: ArcaTable) -> Option<&'static str> {
        Some(match table {
            ArcaTable::VoucherTypes => "FEParamGetTiposCbte",
            ArcaTable::Concepts => "FEParamGetTiposConcepto",
            ArcaTable::IdTypes => "FEParamGetTiposDoc",
            ArcaTable::VatRates => "FEParamGetTiposIva",
            ArcaTable::VatStatuses => "FEParamGetCondicionIvaReceptor",
            ArcaTable::Currencies => "FEParamGetTiposMonedas",
            ArcaTable::Taxes => "FEParamGetTiposTributos",
            ArcaTable::Optionals => "FEParamGetTiposOpcional",
            ArcaTable::Countries => "FEParamGetTiposPaises",
            _ => return None,
        })
    }

    fn parse_rows<'a, 'input>(&self, result: Node<'a, 'input>) -> ParseResult<Vec<Node<'a, 'input>>> {
        reply::parse_rows(result)
    }
}

impl CaeaService for Wsfe {
    fn fetch_grant(&self, client: &AuthenticatedClient, half_month: HalfMonth) -> RequestResult<CaeaGrant> {
        let write = |xml: &mut XmlWriter| {
            xml.write_text("Periodo", half_month.period());
            xml.write_text("Orden", half_month.order());
        };
        match client.call("FECAEASolicitar", write, reply::parse_grant) {
            Err(request_error) if request_error.has_code(ALREADY_GRANTED) => {
                client.call("FECAEAConsultar", write, reply::parse_grant)
            }
            granted => granted,
        }
    }

    fn report_unused(
        &self,
        client: &AuthenticatedClient,
        code: &str,
        point_of_sale: &str,
    ) -> RequestResult<Vec<Finding>> {
        let write = |xml: &mut XmlWriter| {
            xml.write_text("PtoVta", point_of_sale);
            xml.write_text("CAEA", code);
        };
        client.call("FECAEASinMovimientoInformar", write, reply::parse_unused_report)
    }
}

#[cfg(test)]
mod tests;
