//! WSMTXCA, which authorizes vouchers of classes A and B one at a time, with their line items.

mod authorize;
mod caea;
mod items;
mod parameters;
mod voucher;

pub(super) use voucher::build_external_record;

use self::parameters::build_table_reply;
use super::calendar::to_local_time;
use super::endpoint::{
    Endpoint, OperationError, OperationKind, OperationResult, Reply, Request, RequestContext,
};
use super::notice::Notice;
use super::record::{Schema, XmlRecord};
use super::soap::AXIS;
use super::store::{Series, Service};
use super::tables;
use super::voucher_type::VoucherType;
use super::wsaa::TicketError;
use crate::Response;
use crate::xml::{InvalidValue, Writer};

const NOTICE_FIELDS: [&str; 2] = ["codigo", "descripcion"];

pub(super) static ENDPOINT: Endpoint = Endpoint {
    path: "/wsmtxca/services/MTXCAService",
    namespace: "http://impl.service.wsmtxca.afip.gov.ar/service/",
    ticket: Service::Wsmtxca.name(),
    request_suffix: "Request",
    operations: &[
        ("dummy", OperationKind::Dummy, |_| {
            Ok(Reply::from_healthy_servers(["appserver", "authserver", "dbserver"]))
        }),
        ("autorizarComprobante", OperationKind::Authorize, authorize::request_cae),
        ("consultarComprobante", OperationKind::Query, query_voucher),
        ("consultarUltimoComprobanteAutorizado", OperationKind::Query, get_last_number),
        ("solicitarCAEA", OperationKind::Other, caea::request_caea),
        ("consultarCAEA", OperationKind::Query, caea::query_caea),
        ("consultarCAEAEntreFechas", OperationKind::Query, caea::list_caeas),
        ("informarComprobanteCAEA", OperationKind::Authorize, authorize::report_voucher),
        ("informarCAEANoUtilizadoPtoVta", OperationKind::Other, caea::report_unused),
        ("consultarCotizacionMoneda", OperationKind::Other, parameters::get_exchange_rate),
        ("consultarPuntosVenta", OperationKind::Other, |context| {
            parameters::list_points_of_sale(context, None)
        }),
        ("consultarPuntosVentaCAE", OperationKind::Other, |context| {
            parameters::list_points_of_sale(context, Some(false))
        }),
        ("consultarPuntosVentaCAEA", OperationKind::Other, |context| {
            parameters::list_points_of_sale(context, Some(true))
        }),
        ("consultarCondicionesIVAReceptor", OperationKind::Other, parameters::list_vat_conditions),
        ("consultarTiposComprobante", OperationKind::Other, parameters::list_voucher_types),
        ("consultarTiposDocumento", OperationKind::Other, parameters::list_documents),
        ("consultarAlicuotasIVA", OperationKind::Other, parameters::list_vat_rates),
        ("consultarCondicionesIVA", OperationKind::Other, |_| {
            build_table_reply("arrayCondicionesIVA", tables::ITEM_VAT_CONDITIONS.rows())
        }),
        ("consultarMonedas", OperationKind::Other, |_| {
            build_table_reply("arrayMonedas", tables::CURRENCIES.rows())
        }),
        ("consultarUnidadesMedida", OperationKind::Other, |_| {
            build_table_reply("arrayUnidadesMedida", tables::UNITS.rows())
        }),
        ("consultarTiposTributo", OperationKind::Other, |_| {
            build_table_reply("arrayTiposTributo", tables::TAXES.rows())
        }),
    ],
    find_credentials: |payload| {
        ["token", "sign", "cuitRepresentada"].map(|name| payload.unqualified_child("authRequest").child(name))
    },
    map_ticket_error: TicketError::into_soap_fault,
    build_response,
};

fn query_voucher(context: &mut RequestContext) -> OperationResult {
    let query_input = read_request_record(context, "consultaComprobanteRequest", voucher::KEY)?;
    let (series, _) = check_series(context, &query_input, None, [1500, 1501])?;
    let entry = context
        .store
        .find_voucher(series, query_input.parse_or_default("numeroComprobante"))
        .filter(|_| context.get_lag().is_none());
    let entry = entry.ok_or_else(|| Notice::new(1503, "El comprobante no esta registrado."))?;
    Ok(Reply::with_authorization_code(|xml| {
        xml.write_element("comprobante", |xml| {
            voucher::build_query_record(entry).write(voucher::SCHEMA, xml)
        });
        write_notices("arrayObservaciones", &entry.observations, xml);
    }))
}

fn get_last_number(context: &mut RequestContext) -> OperationResult {
    let query_input =
        read_request_record(context, "consultaUltimoComprobanteAutorizadoRequest", &voucher::KEY[..2])?;
    let (series, _) = check_series(context, &query_input, None, [1500, 1501])?;
    let number = context.apply_lag(context.store.get_last_voucher(series).number);
    Notice::require(number > 0, 1502, "No hay comprobantes de ese tipo y punto de venta.")?;
    Ok(Reply::build(|xml| xml.write_value("numeroComprobante", number)))
}

fn read_request_record(
    context: &RequestContext,
    name: &str,
    schema: Schema,
) -> Result<XmlRecord, InvalidValue> {
    XmlRecord::read_strict(context.payload.unqualified_child(name), schema)
}

fn parse_voucher_type(id: i32, code: i32) -> Result<VoucherType, Notice> {
    let kind = VoucherType::from_id(id).filter(|kind| kind.has_items());
    kind.ok_or_else(|| Notice::new(code, "El tipo de comprobante no es de este servicio."))
}

fn check_series(
    context: &RequestContext,
    record: &XmlRecord,
    caea: Option<bool>,
    [invalid_type_code, invalid_point_code]: [i32; 2],
) -> Result<(Series, VoucherType), Notice> {
    let (point_of_sale, id) =
        (record.parse_or_default("numeroPuntoVenta"), record.parse_or_default("codigoTipoComprobante"));
    let series = Series { cuit: context.cuit, point_of_sale, voucher_type: id };
    let kind = parse_voucher_type(id, invalid_type_code)?;
    context.check_point_of_sale(series, Service::Wsmtxca, caea, invalid_point_code)?;
    Ok((series, kind))
}

fn write_notices(name: &str, notices: &[Notice], xml: &mut Writer) {
    xml.write_list(name, "codigoDescripcion", notices, |notice, xml| notice.write(NOTICE_FIELDS, xml));
}

fn build_response(request: &Request, result: OperationResult) -> Response {
    // In this service 500 to 502 are item rules, so an internal error must be a fault to be distinguishable.
    if let Err(OperationError::Internal(error)) = &result
        && ((500..=502).contains(&error.code) || !supports_errors(request.operation))
    {
        return AXIS.build_fault("Server", &error.message, true);
    }
    match Reply::from_result(result, |_, xml| write_error_placeholders(request, xml)) {
        Err(message) => AXIS.build_fault("Client", &message, true),
        Ok(reply) => AXIS.build_unqualified_reply(ENDPOINT.namespace, request.operation, |xml| {
            xml.append(&reply.result);
            write_notices("arrayErrores", &reply.errors, xml);
            if let Some(event) = request.list_events(&reply).first() {
                xml.write_element("evento", |xml| event.write(NOTICE_FIELDS, xml));
            }
        }),
    }
}

/// Whether the operation's response schema has an error list. The plain table queries do not.
fn supports_errors(operation: &str) -> bool {
    let lists = ["Tipos", "PuntosVenta", "Alicuotas", "Monedas", "Unidades"];
    operation != "consultarCondicionesIVA" && !lists.iter().any(|list| operation.contains(list))
}

fn write_error_placeholders(request: &Request, xml: &mut Writer) {
    let today = to_local_time(request.now).date();
    match request.operation {
        "autorizarComprobante" => xml.write_text("resultado", "R"),
        "informarComprobanteCAEA" => caea::write_result("R", today, xml),
        "informarCAEANoUtilizadoPtoVta" => caea::write_unused(request.payload, "R", today, xml),
        _ => {}
    }
}
