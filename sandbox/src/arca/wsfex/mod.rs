//! WSFEXv1, which authorizes export vouchers one at a time, each under an `Id` that the client chooses.

mod parameters;
mod rules;
mod voucher;

pub(super) use voucher::build_external_record;

use std::ops::RangeInclusive;

use self::parameters::{build_plain_table_reply, build_table_reply};
use self::voucher::SCHEMA;
use super::calendar::format_date;
use super::endpoint::{
    Endpoint, OperationError, OperationKind, OperationResult, Reply, Request, RequestContext,
};
use super::notice::Notice;
use super::record::XmlRecord;
use super::soap::{DOTNET, build_dotnet_reply};
use super::store::{Series, Service, VoucherEntry};
use super::wsaa::TicketError;
use super::{tables, wsfe};
use crate::Response;
use crate::xml::Writer;

pub(super) const ID_RANGE: RangeInclusive<i64> = 0..=999_999_999_999_999;

pub(super) static ENDPOINT: Endpoint = Endpoint {
    path: "/wsfexv1/service.asmx",
    namespace: "http://ar.gov.afip.dif.fexv1/",
    ticket: Service::Wsfex.name(),
    request_suffix: "",
    operations: &[
        ("FEXDummy", OperationKind::Dummy, wsfe::check_health),
        ("FEXAuthorize", OperationKind::Authorize, authorize_voucher),
        ("FEXGetCMP", OperationKind::Query, query_voucher),
        ("FEXGetLast_CMP", OperationKind::Query, get_last_number),
        ("FEXGetLast_ID", OperationKind::Query, get_last_id),
        ("FEXGetPARAM_Ctz", OperationKind::Other, parameters::get_exchange_rate),
        ("FEXGetPARAM_PtoVenta", OperationKind::Other, parameters::list_points_of_sale),
        ("FEXGetPARAM_MON", OperationKind::Other, |_| build_table_reply("Mon", "Mon", tables::CURRENCIES)),
        ("FEXGetPARAM_Cbte_Tipo", OperationKind::Other, |_| {
            build_table_reply("Cbte_Tipo", "Cbte", tables::EXPORT_VOUCHER_TYPES)
        }),
        ("FEXGetPARAM_Tipo_Expo", OperationKind::Other, |_| {
            build_table_reply("Tex", "Tex", tables::EXPORT_KINDS)
        }),
        ("FEXGetPARAM_Incoterms", OperationKind::Other, |_| {
            build_table_reply("Inc", "Inc", tables::INCOTERMS)
        }),
        ("FEXGetPARAM_Idiomas", OperationKind::Other, |_| build_table_reply("Idi", "Idi", tables::LANGUAGES)),
        ("FEXGetPARAM_UMed", OperationKind::Other, |_| build_table_reply("UMed", "Umed", tables::UNITS)),
        ("FEXGetPARAM_Opcionales", OperationKind::Other, |_| {
            build_table_reply("Opc", "Opc", tables::EXPORT_OPTIONALS)
        }),
        ("FEXGetPARAM_DST_pais", OperationKind::Other, |_| {
            build_plain_table_reply("DST_pais", &["DST_Codigo", "DST_Ds"], tables::COUNTRIES)
        }),
        ("FEXGetPARAM_DST_CUIT", OperationKind::Other, |_| {
            build_plain_table_reply("DST_cuit", &["DST_CUIT", "DST_Ds"], tables::COUNTRY_CUITS)
        }),
    ],
    find_credentials: wsfe::find_credentials,
    map_ticket_error,
    build_response,
};

fn map_ticket_error(ticket_error: TicketError) -> OperationError {
    OperationError::from(match ticket_error {
        TicketError::CuitNotCovered => Notice::new(1001, "La CUIT no se encuentra entre las representadas."),
        _ => Notice::new(1000, "Usuario no autorizado a realizar esta operacion. ValidacionDeToken"),
    })
}

fn authorize_voucher(context: &mut RequestContext) -> OperationResult {
    let request = context.payload.child("Cmp");
    let series = Series::read(context.cuit, request, ["Punto_vta", "Cbte_Tipo"])?;
    let record = XmlRecord::read(request, SCHEMA)?.with_default("Id", 0);
    context.check_scripted_rejection(0)?;
    let id = record.parse_or_default("Id");
    Notice::require(ID_RANGE.contains(&id), 1014, "El Id debe ser un numero de hasta 15 digitos.")?;
    // The Id is the only idempotency key, so the reply may describe a different voucher.
    if let Some(entry) = context.store.find_export(context.cuit, id) {
        return Ok(build_authorized_reply(entry, "S"));
    }
    check_series(context, series, [1530, 1510])?;
    let date = rules::check_date(&record, context.today)?;
    let detail = voucher::build_detail(&record, date);
    context.store.get_last_voucher(series).check_next(&detail, date, [1535; 2])?;
    rules::validate_export(context, series, &record, date)?;

    let rate = context.registry.get_rate(&detail.currency, date, context.today).unwrap_or_default();
    let entry = VoucherEntry::new(
        series,
        Service::Wsfex,
        context.store.generate_code(context.now),
        date,
        context.now,
        detail,
    );
    let entries = [VoucherEntry { record: Some(record.with_default("Moneda_ctz", rate)), ..entry }];
    context.store.add_vouchers(&entries)?;
    Ok(build_authorized_reply(&entries[0], "N"))
}

fn build_authorized_reply(entry: &VoucherEntry, reprocess_flag: &str) -> Reply {
    Reply::with_authorization_code(|xml| {
        xml.write_element("FEXResultAuth", |xml| {
            xml.write_value("Id", entry.export_id().unwrap_or(0));
            xml.write_value("Cuit", entry.series.cuit);
            xml.write_value("Cbte_tipo", entry.series.voucher_type);
            xml.write_value("Punto_vta", entry.series.point_of_sale);
            xml.write_value("Cbte_nro", entry.detail.first_number);
            xml.write_value("Cae", entry.code);
            xml.write_text("Fch_venc_Cae", &format_date(entry.expiry()));
            xml.write_text("Fch_cbte", &format_date(entry.date));
            xml.write_text("Resultado", "A");
            xml.write_text("Reproceso", reprocess_flag);
            xml.write_text("Motivos_Obs", "");
        });
    })
}

fn query_voucher(context: &mut RequestContext) -> OperationResult {
    let query_input = context.payload.child("Cmp");
    let series = Series::read(context.cuit, query_input, ["Punto_vta", "Cbte_tipo"])?;
    let entry = context.store.find_voucher(series, query_input.child("Cbte_nro").parse_integer()?);
    let entry = entry.filter(|_| series.is_export() && context.get_lag().is_none());
    let stored =
        voucher::build_query_record(entry.ok_or_else(|| Notice::new(1020, "Comprobante inexistente"))?);
    Ok(Reply::with_authorization_code(|xml| {
        xml.write_element("FEXResultGet", |xml| stored.write(SCHEMA, xml))
    }))
}

fn get_last_number(context: &mut RequestContext) -> OperationResult {
    let series = Series::read(context.cuit, context.payload.child("Auth"), ["Pto_venta", "Cbte_Tipo"])?;
    check_series(context, series, [1606, 1607])?;
    let number = context.apply_lag(context.store.get_last_voucher(series).number);
    let date = context.store.find_voucher(series, number).map(|entry| format_date(entry.date));
    Ok(Reply::build(|xml| {
        xml.write_element("FEXResult_LastCMP", |xml| {
            xml.write_value("Cbte_nro", number);
            xml.write_optional_text("Cbte_fecha", &date);
        });
    }))
}

fn get_last_id(context: &mut RequestContext) -> OperationResult {
    let id = context.apply_lag(context.store.last_export_id(context.cuit));
    Ok(Reply::build(|xml| xml.write_element("FEXResultGet", |xml| xml.write_value("Id", id))))
}

fn check_series(
    context: &RequestContext,
    series: Series,
    [invalid_type_code, invalid_point_code]: [i32; 2],
) -> Result<(), Notice> {
    Notice::require(series.is_export(), invalid_type_code, "Cbte_Tipo debe ser 19, 20 o 21.")?;
    context.check_point_of_sale(series, Service::Wsfex, None, invalid_point_code)
}

/// A reply always has one error and one event, with code 0 if there is none.
fn build_response(request: &Request, result: OperationResult) -> Response {
    let reply = match Reply::from_result(result, |_, xml| write_error_placeholders(request.operation, xml)) {
        Ok(reply) => reply,
        Err(message) => return DOTNET.build_fault("Client", &message, true),
    };
    build_dotnet_reply(ENDPOINT.namespace, request.operation, request.now, |xml| {
        xml.append(&reply.result);
        if request.operation != "FEXDummy" {
            let first_or_default = |notices: &[Notice], default_message| {
                notices.first().cloned().unwrap_or_else(|| Notice::new(0, default_message))
            };
            xml.write_element("FEXErr", |xml| {
                first_or_default(&reply.errors, "OK").write(["ErrCode", "ErrMsg"], xml)
            });
            let event = first_or_default(&request.list_events(&reply), "Ok");
            xml.write_element("FEXEvents", |xml| event.write(["EventCode", "EventMsg"], xml));
        }
    })
}

/// The queries return zeroed fields with an error.
fn write_error_placeholders(operation: &str, xml: &mut Writer) {
    match operation {
        "FEXGetCMP" => xml.write_element("FEXResultGet", |xml| XmlRecord::default().write(SCHEMA, xml)),
        "FEXGetLast_CMP" => xml.write_element("FEXResult_LastCMP", |xml| xml.write_value("Cbte_nro", 0)),
        "FEXGetLast_ID" => xml.write_element("FEXResultGet", |xml| xml.write_value("Id", 0)),
        _ => {}
    }
}
