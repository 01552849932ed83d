//! The `FEXGetPARAM_…` operations.

use crate::arca::calendar::{find_previous_business_day, format_date, parse_date, parse_xsd_date};
use crate::arca::endpoint::{OperationResult, Reply, RequestContext};
use crate::arca::notice::Notice;
use crate::arca::store::Service;
use crate::arca::tables::{Table, write_rows};

/// A table whose fields all start with `prefix`.
pub(super) fn build_table_reply(item: &str, prefix: &str, table: Table) -> OperationResult {
    let fields = ["Id", "Ds", "vig_desde", "vig_hasta"].map(|field| format!("{prefix}_{field}"));
    build_plain_table_reply(item, &fields.each_ref().map(String::as_str), table)
}

pub(super) fn build_plain_table_reply(item: &str, fields: &[&str], table: Table) -> OperationResult {
    let item = format!("ClsFEXResponse_{item}");
    Ok(Reply::build(|xml| {
        xml.write_element("FEXResultGet", |xml| write_rows(table.rows(), &item, fields, xml))
    }))
}

pub(super) fn get_exchange_rate(context: &mut RequestContext) -> OperationResult {
    let day = match context.payload.child("FchCotiz").non_empty_text() {
        // It is unconfirmed which of the two formats ARCA accepts.
        Some(text) => parse_date(&text).or_else(|| parse_xsd_date(&text)),
        None => Some(find_previous_business_day(context.today)),
    };
    let rate = day.and_then(|day| {
        context.registry.get_rate_on(context.payload.child("Mon_id").text(), day, context.today)
    });
    let (day, rate) =
        day.zip(rate).ok_or_else(|| Notice::new(1800, "No hay cotizacion para esa moneda y fecha."))?;
    Ok(Reply::build(|xml| {
        xml.write_element("FEXResultGet", |xml| {
            xml.write_value("Mon_ctz", rate);
            xml.write_text("Mon_fecha", &format_date(day));
        });
    }))
}

pub(super) fn list_points_of_sale(context: &mut RequestContext) -> OperationResult {
    Ok(Reply::build(|xml| {
        xml.write_element("FEXResultGet", |xml| {
            for point in context.registry.list_points_of_sale(context.cuit, Service::Wsfex) {
                xml.write_element("ClsFEXResponse_PtoVenta", |xml| {
                    xml.write_value("Pve_Nro", point.number);
                    xml.write_text("Pve_Bloqueado", "N");
                    xml.write_text("Pve_FchBaja", "NULL");
                });
            }
        });
    }))
}
