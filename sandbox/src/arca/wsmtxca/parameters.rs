//! WSMTXCA's tables, exchange rates and points of sale.

use super::{NOTICE_FIELDS, parse_voucher_type};
use crate::arca::calendar::parse_xsd_date;
use crate::arca::endpoint::{OperationResult, Reply, RequestContext};
use crate::arca::notice::Notice;
use crate::arca::rules::ANONYMOUS;
use crate::arca::store::Service;
use crate::arca::tables::{self, Row, write_rows};
use crate::arca::voucher_type::VoucherType;
use crate::xml::InvalidValue;

pub(super) fn build_table_reply(name: &str, rows: impl Iterator<Item = Row>) -> OperationResult {
    Ok(Reply::build(|xml| {
        xml.write_element(name, |xml| write_rows(rows, "codigoDescripcion", &NOTICE_FIELDS, xml))
    }))
}

pub(super) fn list_voucher_types(_: &mut RequestContext) -> OperationResult {
    let has_items = |id| VoucherType::from_id(id).is_some_and(VoucherType::has_items);
    build_table_reply("arrayTiposComprobante", tables::VOUCHER_TYPES.filter_rows(has_items))
}

pub(super) fn list_documents(_: &mut RequestContext) -> OperationResult {
    build_table_reply("arrayTiposDocumento", tables::DOCUMENTS.filter_rows(|id| id != ANONYMOUS))
}

pub(super) fn list_vat_rates(_: &mut RequestContext) -> OperationResult {
    build_table_reply("arrayAlicuotasIVA", tables::ITEM_VAT_CONDITIONS.filter_rows(|id| id >= 3))
}

pub(super) fn list_vat_conditions(context: &mut RequestContext) -> OperationResult {
    let query_input = context.payload.unqualified_child("consultaCondicionesIVAReceptorRequest");
    let kind = parse_voucher_type(query_input.child("codigoTipoComprobante").parse_integer()?, 196)?;
    let rows = tables::RECEIVER_VAT_CONDITIONS.filter_rows(|id| kind.allows_vat_condition(id));
    build_table_reply("arrayCondicionesIVAReceptor", rows)
}

/// A day with no rate gets an empty reply, since the manual has no code for it.
pub(super) fn get_exchange_rate(context: &mut RequestContext) -> OperationResult {
    let [currency, day] =
        ["codigoMoneda", "fechaCotizacion"].map(|name| context.payload.unqualified_child(name).text());
    let day = parse_xsd_date(day).ok_or_else(|| InvalidValue("fechaCotizacion".to_owned()))?;
    Notice::require(tables::CURRENCIES.contains(currency), 1600, "codigoMoneda no es una moneda valida.")?;
    let rate = context.registry.get_rate_on(currency, day, context.today);
    Ok(Reply::build(|xml| xml.write_optional_text("cotizacionMoneda", &rate.map(|rate| rate.to_string()))))
}

pub(super) fn list_points_of_sale(context: &RequestContext, caea: Option<bool>) -> OperationResult {
    let points = context.registry.list_points_of_sale(context.cuit, Service::Wsmtxca);
    Ok(Reply::build(|xml| {
        xml.write_element("arrayPuntosVenta", |xml| {
            for point in points.iter().filter(|point| caea.is_none_or(|caea| caea == point.caea)) {
                xml.write_element("puntoVenta", |xml| {
                    xml.write_value("numeroPuntoVenta", point.number);
                    xml.write_text("bloqueado", "N");
                });
            }
        });
    }))
}
