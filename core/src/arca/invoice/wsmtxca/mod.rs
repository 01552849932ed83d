//! WSMTXCA, the service for class A and B vouchers with their items.

pub(crate) mod reply;
pub(crate) mod request;

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::payload::Voucher;
use super::query_results::{ArcaPointOfSale, ArcaTable};
use super::service::{CaeaService, InvoicingService, RequestResult};
use crate::arca::auth::settings::Endpoint;
use crate::arca::invoice::caea_grant::{CaeaGrant, HalfMonth};
use crate::arca::soap::{AuthenticatedClient, EnvelopeStyle, ParseResult, ServiceClient, ServiceDescriptor};
use crate::encoding::xml::XmlWriter;
use crate::journal::Series;
use crate::journal::sequence::{AuthorizedVoucher, BatchResult, NumberedDocument};
use crate::model::finding::Finding;

pub(crate) const DESCRIPTOR: ServiceDescriptor = ServiceDescriptor {
    id: "wsmtxca",
    endpoint: Endpoint {
        production: "serviciosjava.afip.gob.ar",
        homologation: "fwshomo.afip.gov.ar",
        path: "/wsmtxca/services/MTXCAService",
    },
    namespace: "http://impl.service.wsmtxca.afip.gov.ar/service/",
    envelope_style: EnvelopeStyle::Wrapped,
    // The service reports internal and ticket errors as SOAP faults.
    internal_error_codes: &[],
    ticket_error_codes: ["ticket", "not_delegated"],
};

const ALREADY_GRANTED: &str = "604";

pub(crate) struct Wsmtxca(pub ServiceClient);

impl InvoicingService for Wsmtxca {
    fn get_client(&self) -> &ServiceClient {
        &self.0
    }

    fn get_sequence_error_code(&self) -> &'static str {
        reply::OUT_OF_SEQUENCE[0]
    }

    fn get_status_operation(&self) -> &'static str {
        "dummy"
    }

    fn fetch_last_number(&self, client: &AuthenticatedClient, series: &Series) -> RequestResult<i64> {
        let write = |xml: &mut XmlWriter| {
            xml.write_element("consultaUltimoComprobanteAutorizadoRequest", |xml| {
                request::write_series(xml, series)
            })
        };
        client.call("consultarUltimoComprobanteAutorizado", write, reply::parse_last_number)
    }

    fn fetch_voucher(
        &self,
        client: &AuthenticatedClient,
        series: &Series,
        number: i64,
    ) -> RequestResult<Option<AuthorizedVoucher>> {
        let write = |xml: &mut XmlWriter| {
            xml.write_element("consultaComprobanteRequest", |xml| {
                request::write_voucher_id(xml, series, number)
            })
        };
        client.call("consultarComprobante", write, |result| reply::parse_lookup(result, series, number))
    }

    fn send_batch(
        &self,
        client: &AuthenticatedClient,
        series: &Series,
        batch: &[NumberedDocument],
    ) -> RequestResult<BatchResult> {
        let (sent, voucher) = (&batch[0], Voucher::parse_payload(&batch[0].content.payload));
        let is_report = voucher.caea.is_some();
        client.call(
            if is_report { "informarComprobanteCAEA" } else { "autorizarComprobante" },
            |xml| request::write_submission(xml, series, sent, &voucher),
            |result| reply::parse_batch_result(result, series, sent, is_report),
        )
    }

    fn fetch_rate(
        &self,
        client: &AuthenticatedClient,
        currency: &str,
        day: Date,
    ) -> RequestResult<Option<(Decimal, Date)>> {
        let write = |xml: &mut XmlWriter| {
            xml.write_text("codigoMoneda", currency);
            xml.write_text("fechaCotizacion", day);
        };
        client.call("consultarCotizacionMoneda", write, |result| reply::parse_rate(result, day))
    }

    fn fetch_points_of_sale(&self, client: &AuthenticatedClient) -> RequestResult<Vec<ArcaPointOfSale>> {
        client.call("consultarPuntosVenta", |_| {}, reply::parse_points_of_sale)
    }

    fn get_table_operation(&self, table: ArcaTable) -> Option<&'static str> {
        Some(match table {
            ArcaTable::VoucherTypes => "consultarTiposComprobante",
            ArcaTable::IdTypes => "consultarTiposDocumento",
            ArcaTable::VatRates => "consultarCondicionesIVA",
            ArcaTable::Currencies => "consultarMonedas",
            ArcaTable::Taxes => "consultarTiposTributo",
            ArcaTable::Units => "consultarUnidadesMedida",
            _ => return None,
        })
    }

    fn parse_rows<'a, 'input>(&self, result: Node<'a, 'input>) -> ParseResult<Vec<Node<'a, 'input>>> {
        reply::parse_rows(result)
    }
}

impl CaeaService for Wsmtxca {
    fn fetch_grant(&self, client: &AuthenticatedClient, half_month: HalfMonth) -> RequestResult<CaeaGrant> {
        let ask = |xml: &mut XmlWriter| {
            xml.write_element("solicitudCAEA", |xml| {
                xml.write_text("periodo", half_month.period());
                xml.write_text("orden", half_month.order());
            });
        };
        let search = |xml: &mut XmlWriter| {
            xml.write_text("fechaDesde", half_month.first_day());
            xml.write_text("fechaHasta", half_month.last_day());
        };
        match client.call("solicitarCAEA", ask, |result| reply::parse_grant(result, half_month)) {
            Err(request_error) if request_error.has_code(ALREADY_GRANTED) => {
                client
                    .call("consultarCAEAEntreFechas", search, |result| reply::parse_grant(result, half_month))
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
            xml.write_text("CAEA", code);
            xml.write_text("numeroPuntoVenta", point_of_sale);
        };
        client.call("informarCAEANoUtilizadoPtoVta", write, reply::parse_unused_report)
    }
}

#[cfg(test)]
mod tests;
