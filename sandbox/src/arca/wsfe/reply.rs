//! Serializes WSFEv1's replies as ARCA does.

use jiff::Timestamp;

use super::authorize::{AuthorizationMode, BatchResult};
use super::{ENDPOINT, caea};
use crate::Response;
use crate::arca::calendar::{format_date, format_time, to_local_time};
use crate::arca::detail::Detail;
use crate::arca::endpoint::{OperationResult, Reply, Request};
use crate::arca::notice::Notice;
use crate::arca::soap::{DOTNET, build_dotnet_reply};
use crate::arca::store::VoucherEntry;
use crate::xml::Writer;

pub(super) fn build_response(request: &Request, result: OperationResult) -> Response {
    let reply = match Reply::from_result(result, |errors, xml| write_error_placeholders(request, errors, xml))
    {
        Ok(reply) => reply,
        Err(message) => return DOTNET.build_fault("Client", &message, true),
    };
    build_dotnet_reply(ENDPOINT.namespace, request.operation, request.now, |xml| {
        xml.append(&reply.result);
        let mut lists = [("Errors", "Err", &reply.errors), ("Events", "Evt", &request.list_events(&reply))];
        // Only these operations' schemas put the events first.
        if matches!(request.operation, "FECAESolicitar" | "FECAEARegInformativo") {
            lists.reverse();
        }
        for (name, item, notices) in lists {
            write_notices(name, item, notices, xml);
        }
    })
}

/// Writes the fields that accompany an error, mostly the schema's required numbers as 0.
fn write_error_placeholders(request: &Request, errors: &[Notice], xml: &mut Writer) {
    let get_number = |name| request.payload.child(name).parse_integer::<i32>().unwrap_or(0);
    let mut write_half_month = |period: i32, half: i32| {
        xml.write_element("ResultGet", |xml| {
            xml.write_value("Periodo", period);
            xml.write_value("Orden", half);
        });
    };
    match (request.operation, errors.first().map(|error| error.code)) {
        ("FECAEASolicitar", Some(15008)) => write_half_month(0, 0),
        ("FECAEAConsultar", Some(602)) => write_half_month(get_number("Periodo"), get_number("Orden")),
        ("FECompUltimoAutorizado", _) => write_last_number(0, 0, 0, xml),
        ("FECompTotXRequest", _) => xml.write_value("RegXReq", 0),
        ("FECAEASinMovimientoInformar", _) => {
            caea::write_unused(request.payload, to_local_time(request.now).date(), "R", xml);
        }
        _ => {}
    }
}

fn write_notices(name: &str, item: &str, notices: &[Notice], xml: &mut Writer) {
    xml.write_list(name, item, notices, |notice, xml| notice.write(["Code", "Msg"], xml));
}

pub(super) fn write_last_number(point_of_sale: i32, voucher_type: i32, number: i64, xml: &mut Writer) {
    xml.write_value("PtoVta", point_of_sale);
    xml.write_value("CbteTipo", voucher_type);
    xml.write_value("CbteNro", number);
}

pub(super) fn write_query_result(entry: &VoucherEntry, xml: &mut Writer) {
    entry.detail.write(xml);
    xml.write_text("Resultado", "A");
    xml.write_value("CodAutorizacion", entry.code);
    xml.write_text("EmisionTipo", if entry.is_caea() { "CAEA" } else { "CAE" });
    xml.write_text("FchVto", &format_date(entry.expiry()));
    xml.write_text("FchProceso", &format_time(entry.processed_at));
    write_notices("Observaciones", "Obs", &entry.observations, xml);
    xml.write_value("PtoVta", entry.series.point_of_sale);
    xml.write_value("CbteTipo", entry.series.voucher_type);
}

pub(super) fn write_batch_result(
    batch_result: &BatchResult,
    mode: &AuthorizationMode,
    now: Timestamp,
    xml: &mut Writer,
) {
    let BatchResult { series, approved, rejected, violations } = batch_result;
    let result = match (approved.len(), rejected.len()) {
        (0, _) => "R",
        (_, 0) => "A",
        _ => "P",
    };
    xml.write_element("FeCabResp", |xml| {
        xml.write_value("Cuit", series.cuit);
        xml.write_value("PtoVta", series.point_of_sale);
        xml.write_value("CbteTipo", series.voucher_type);
        xml.write_text("FchProceso", &format_time(now));
        xml.write_value("CantReg", approved.len() + rejected.len());
        xml.write_text("Resultado", result);
        xml.write_text("Reproceso", "N");
    });
    xml.write_element("FeDetResp", |xml| {
        for entry in approved {
            write_voucher_result(mode, &entry.detail, &entry.observations, Some(entry), xml);
        }
        for (index, detail) in rejected.iter().enumerate() {
            write_voucher_result(mode, detail, if index == 0 { violations } else { &[] }, None, xml);
        }
    });
}

fn write_voucher_result(
    mode: &AuthorizationMode,
    detail: &Detail,
    observations: &[Notice],
    approval: Option<&VoucherEntry>,
    xml: &mut Writer,
) {
    xml.write_element(if mode.caea { "FECAEADetResponse" } else { "FECAEDetResponse" }, |xml| {
        detail.write_identity(xml);
        xml.write_text("Resultado", if approval.is_some() { "A" } else { "R" });
        write_notices("Observaciones", "Obs", observations, xml);
        if mode.caea {
            xml.write_optional_text("CAEA", &detail.caea);
        } else {
            xml.write_text("CAE", &approval.map(|entry| entry.code.to_string()).unwrap_or_default());
            xml.write_text(
                "CAEFchVto",
                &approval.map(|entry| format_date(entry.expiry())).unwrap_or_default(),
            );
        }
    });
}
