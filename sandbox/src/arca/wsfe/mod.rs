//! WSFEv1, which authorizes a series' vouchers sequentially.

mod amounts;
mod authorize;
mod caea;
mod detail;
mod parameters;
mod reply;

use self::authorize::MAX_BATCH_SIZE;
use self::parameters::build_table_reply;
use super::endpoint::{Endpoint, OperationError, OperationKind, OperationResult, Reply, RequestContext};
use super::notice::Notice;
use super::store::{MAX_NUMBER, POINTS_OF_SALE, Series, Service};
use super::tables;
use super::voucher_type::VoucherType;
use super::wsaa::TicketError;
use crate::xml::Element;

const SERIES_FIELDS: [&str; 2] = ["PtoVta", "CbteTipo"];

pub(super) static ENDPOINT: Endpoint = Endpoint {
    path: "/wsfev1/service.asmx",
    namespace: "http://ar.gov.afip.dif.FEV1/",
    ticket: Service::Wsfe.name(),
    request_suffix: "",
    operations: &[
        ("FEDummy", OperationKind::Dummy, check_health),
        ("FECAESolicitar", OperationKind::Authorize, |context| {
            authorize::process_batch(context, &authorize::CAE)
        }),
        ("FECompConsultar", OperationKind::Query, query_voucher),
        ("FECompUltimoAutorizado", OperationKind::Query, get_last_number),
        ("FECompTotXRequest", OperationKind::Other, |_| {
            Ok(Reply::build(|xml| xml.write_value("RegXReq", MAX_BATCH_SIZE)))
        }),
        ("FECAEASolicitar", OperationKind::Other, caea::request_caea),
        ("FECAEAConsultar", OperationKind::Query, caea::query_caea),
        ("FECAEARegInformativo", OperationKind::Authorize, |context| {
            authorize::process_batch(context, &authorize::CAEA)
        }),
        ("FECAEASinMovimientoInformar", OperationKind::Other, caea::report_unused),
        ("FEParamGetCotizacion", OperationKind::Other, parameters::get_exchange_rate),
        ("FEParamGetPtosVenta", OperationKind::Other, parameters::list_points_of_sale),
        ("FEParamGetCondicionIvaReceptor", OperationKind::Other, parameters::list_vat_conditions),
        ("FEParamGetTiposIva", OperationKind::Other, parameters::list_vat_rates),
        ("FEParamGetTiposPaises", OperationKind::Other, parameters::list_countries),
        ("FEParamGetTiposCbte", OperationKind::Other, |_| {
            build_table_reply("CbteTipo", tables::VOUCHER_TYPES.rows())
        }),
        ("FEParamGetTiposConcepto", OperationKind::Other, |_| {
            build_table_reply("ConceptoTipo", tables::CONCEPTS.rows())
        }),
        ("FEParamGetTiposDoc", OperationKind::Other, |_| {
            build_table_reply("DocTipo", tables::DOCUMENTS.rows())
        }),
        ("FEParamGetTiposMonedas", OperationKind::Other, |_| {
            build_table_reply("Moneda", tables::CURRENCIES.rows())
        }),
        ("FEParamGetTiposOpcional", OperationKind::Other, |_| {
            build_table_reply("OpcionalTipo", tables::OPTIONALS.rows())
        }),
        ("FEParamGetTiposTributos", OperationKind::Other, |_| {
            build_table_reply("TributoTipo", tables::TAXES.rows())
        }),
    ],
    find_credentials,
    map_ticket_error,
    build_response: reply::build_response,
};

pub(super) fn find_credentials(payload: Element) -> [Element; 3] {
    ["Token", "Sign", "Cuit"].map(|name| payload.child("Auth").child(name))
}

pub(super) fn check_health(_: &mut RequestContext) -> OperationResult {
    Ok(Reply::from_healthy_servers(["AppServer", "DbServer", "AuthServer"]))
}

fn map_ticket_error(ticket_error: TicketError) -> OperationError {
    OperationError::from(match ticket_error {
        TicketError::Missing => Notice::new(500, "Campo Auth no fue ingresado o esta mal formado."),
        TicketError::Forged => Notice::new(600, "ValidacionDeToken: No valido el token o su firma"),
        TicketError::OtherService => Notice::new(600, "ValidacionDeToken: El token es de otro servicio"),
        TicketError::Expired => Notice::from_code(600),
        TicketError::CuitNotCovered => Notice::from_code(601),
    })
}

fn get_last_number(context: &mut RequestContext) -> OperationResult {
    let series = Series::read(context.cuit, context.payload, SERIES_FIELDS)?;
    check_series(context, series, None, [11000, 11001, 11002])?;
    let number = context.apply_lag(context.store.get_last_voucher(series).number);
    Ok(Reply::build(|xml| reply::write_last_number(series.point_of_sale, series.voucher_type, number, xml)))
}

fn query_voucher(context: &mut RequestContext) -> OperationResult {
    let query_input = context.payload.child("FeCompConsReq");
    let (series, number) = (
        Series::read(context.cuit, query_input, SERIES_FIELDS)?,
        query_input.child("CbteNro").parse_integer()?,
    );
    check_series(context, series, None, [10200, 10201, 10104])?;
    if !(1..=MAX_NUMBER).contains(&number) {
        return Err(Notice::from_code(10202).into());
    }
    let entry = context.store.find_voucher(series, number).filter(|_| context.get_lag().is_none());
    let entry = entry.ok_or_else(|| Notice::from_code(602))?;
    Ok(Reply::with_authorization_code(|xml| {
        xml.write_element("ResultGet", |xml| reply::write_query_result(entry, xml))
    }))
}

/// The error codes for an invalid series, or one of another service, differ by operation.
fn check_series(
    context: &RequestContext,
    series: Series,
    caea: Option<bool>,
    [invalid_point_code, invalid_type_code, disabled_point_code]: [i32; 3],
) -> Result<VoucherType, Notice> {
    let in_range = POINTS_OF_SALE.contains(&series.point_of_sale);
    Notice::require(in_range, invalid_point_code, "Campo PtoVta debe estar comprendido entre 1 y 99998.")?;
    let kind = VoucherType::from_id(series.voucher_type)
        .ok_or_else(|| Notice::new(invalid_type_code, "Campo CbteTipo no es un tipo valido."))?;
    context.check_point_of_sale(series, Service::Wsfe, caea, disabled_point_code)?;
    Ok(kind)
}
