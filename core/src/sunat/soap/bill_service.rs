//! The operations of `billService` and `billConsultService`.

use base64::prelude::*;

use super::archive::build_zip;
use super::cdr::Cdr;
use super::client::SoapClient;
use super::error_codes::ServiceResult;
use super::response::{TicketStatus, parse_bill, parse_stored_cdr, parse_summary, parse_ticket_status};
use crate::encoding::xml::XmlWriter;
use crate::journal::DocumentRow;
use crate::journal::{Response, Series};
use crate::sunat::codes::{SunatKind, build_file_name};

const UNKNOWN_TICKET: &str = "0127";

pub(in crate::sunat) struct BillService {
    pub client: SoapClient,
    pub ruc: String,
    pub url: String,
    /// The URL for `getStatusCdr`; `None` in beta.
    pub cdr_url: Option<String>,
}

impl BillService {
    pub fn send_bill(&self, document: &DocumentRow, signed_xml: &str) -> ServiceResult<Cdr> {
        let number = document.voucher_number.unwrap_or_default();
        let name = build_file_name(&self.ruc, document.voucher_type, &document.series, number);
        let response = self.client.call_operation(
            &self.url,
            "sendBill",
            |xml| write_file(xml, &name, signed_xml),
            |node| parse_bill(node, &format_document_id(document)),
        )?;
        self.client.check_cdr_origin(&response.value)?;
        Ok(response)
    }

    /// Returns the summary's ticket.
    pub fn send_summary(&self, summary_id: &str, signed_xml: &str) -> ServiceResult<String> {
        let name = format!("{}-{summary_id}", self.ruc);
        self.client.call_operation(
            &self.url,
            "sendSummary",
            |xml| write_file(xml, &name, signed_xml),
            parse_summary,
        )
    }

    pub fn poll_ticket(&self, summary_id: &str, ticket: &str) -> ServiceResult<TicketStatus> {
        let result = self.client.call_operation(
            &self.url,
            "getStatus",
            |xml| xml.write_text("ticket", ticket),
            |node| parse_ticket_status(node, summary_id),
        );
        match &result {
            Err(error) if error.finding().code == UNKNOWN_TICKET => {
                Ok(Response { value: TicketStatus::Unknown, reply: error.raw_body().unwrap_or_default() })
            }
            Ok(Response { value: TicketStatus::Accepted(cdr), .. }) => {
                self.client.check_cdr_origin(cdr).and(result)
            }
            _ => result,
        }
    }

    /// SUNAT keeps the CDRs of factura series only.
    pub fn can_fetch_cdr(&self, document: &DocumentRow) -> bool {
        self.cdr_url.is_some() && SunatKind::from_series(&document.series) == Some(SunatKind::Factura)
    }

    /// Returns the CDR on file for the number of `document`. Sends no request unless `can_fetch_cdr` is true.
    pub fn fetch_cdr(&self, document: &DocumentRow) -> ServiceResult<Option<Cdr>> {
        let url = self.cdr_url.as_deref().filter(|_| self.can_fetch_cdr(document));
        self.request_cdr(
            url,
            &document.series,
            document.voucher_type,
            document.voucher_number.unwrap_or_default(),
        )
    }

    /// Returns the CDR on file for `number` of a factura series.
    pub fn fetch_cdr_by_number(&self, series: &Series, number: i64) -> ServiceResult<Option<Cdr>> {
        self.request_cdr(self.cdr_url.as_deref(), &series.name, series.voucher_type, number)
    }

    fn request_cdr(
        &self,
        url: Option<&str>,
        series: &str,
        voucher_type: i32,
        number: i64,
    ) -> ServiceResult<Option<Cdr>> {
        let Some(url) = url else { return Ok(Response { value: None, reply: String::new() }) };
        let write_arguments = |xml: &mut XmlWriter| {
            xml.write_text("rucComprobante", &self.ruc);
            xml.write_text("tipoComprobante", format_args!("{voucher_type:02}"));
            xml.write_text("serieComprobante", series);
            xml.write_text("numeroComprobante", number);
        };
        self.client.call_operation(url, "getStatusCdr", write_arguments, |node| {
            parse_stored_cdr(node, &format!("{series}-{number}"))
        })
    }
}

/// Such as `F001-7`.
fn format_document_id(document: &DocumentRow) -> String {
    format!("{}-{}", document.series, document.voucher_number.unwrap_or_default())
}

fn write_file(xml: &mut XmlWriter, name: &str, content: &str) {
    xml.write_text("fileName", format_args!("{name}.zip"));
    xml.write_text("contentFile", BASE64_STANDARD.encode(build_zip(name, content)));
}
