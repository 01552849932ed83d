//! The `FEParamGet…` operations.

use crate::arca::calendar::{find_previous_business_day, format_date, parse_date};
use crate::arca::endpoint::{OperationResult, Reply, RequestContext};
use crate::arca::notice::Notice;
use crate::arca::store::Service;
use crate::arca::tables::{self, Row, write_rows};
use crate::arca::voucher_type::VoucherType;

/// Each class, with one of its voucher types.
const CLASSES: [(&str, i32); 5] = [("A", 1), ("ALEY", 51), ("B", 6), ("C", 11), ("49", 49)];

pub(super) fn build_table_reply(item: &str, rows: impl Iterator<Item = Row>) -> OperationResult {
    let fields = ["Id", "Desc", "FchDesde", "FchHasta"];
    Ok(Reply::build(|xml| xml.write_element("ResultGet", |xml| write_rows(rows, item, &fields, xml))))
}

pub(super) fn list_vat_rates(_: &mut RequestContext) -> OperationResult {
    build_table_reply("IvaTipo", tables::ITEM_VAT_CONDITIONS.filter_rows(|id| id >= 3))
}

pub(super) fn list_countries(_: &mut RequestContext) -> OperationResult {
    let rows = tables::COUNTRIES.rows();
    Ok(Reply::build(|xml| {
        xml.write_element("ResultGet", |xml| write_rows(rows, "PaisTipo", &["Id", "Desc"], xml))
    }))
}

pub(super) fn list_vat_conditions(context: &mut RequestContext) -> OperationResult {
    let requested_class = context.payload.child("ClaseCmp").text();
    let is_known = requested_class.is_empty() || CLASSES.iter().any(|class| class.0 == requested_class);
    Notice::require(is_known, 10244, "ClaseCmp debe ser A, ALEY, B, C o 49.")?;
    let rows = tables::RECEIVER_VAT_CONDITIONS.rows().filter_map(|(id, description)| {
        let id = id.parse().ok()?;
        // ARCA's unfiltered table omits class B for the final consumer.
        let is_listed =
            |class| class == requested_class || (requested_class.is_empty() && (class, id) != ("B", 5));
        let allows_condition =
            |kind| VoucherType::from_id(kind).is_some_and(|kind| kind.allows_vat_condition(id));
        let classes: Vec<_> = CLASSES
            .iter()
            .filter(|class| is_listed(class.0) && allows_condition(class.1))
            .map(|class| class.0)
            .collect();
        (!classes.is_empty()).then(|| (id, description, classes.join("/")))
    });
    let rows: Vec<_> = rows.collect();
    Ok(Reply::build(|xml| {
        xml.write_list("ResultGet", "CondicionIvaReceptor", &rows, |(id, description, classes), xml| {
            xml.write_value("Id", id);
            xml.write_text("Desc", description);
            xml.write_text("Cmp_Clase", classes);
        });
    }))
}

pub(super) fn get_exchange_rate(context: &mut RequestContext) -> OperationResult {
    let currency = context.payload.child("MonId").text();
    Notice::require(!currency.is_empty(), 12001, "MonId es obligatorio.")?;
    Notice::require(tables::CURRENCIES.contains(currency), 12000, "MonId no es una moneda valida.")?;
    let day = match context.payload.child("FchCotiz").non_empty_text() {
        Some(text) => parse_date(&text).ok_or_else(|| Notice::new(12002, "FchCotiz debe ser yyyymmdd."))?,
        None => find_previous_business_day(context.today),
    };
    let rate =
        context.registry.get_rate_on(currency, day, context.today).ok_or_else(|| Notice::from_code(602))?;
    Ok(Reply::build(|xml| {
        xml.write_element("ResultGet", |xml| {
            xml.write_text("MonId", currency);
            xml.write_value("MonCotiz", rate);
            xml.write_text("FchCotiz", &format_date(day));
        });
    }))
}

pub(super) fn list_points_of_sale(context: &mut RequestContext) -> OperationResult {
    let points = context.registry.list_points_of_sale(context.cuit, Service::Wsfe);
    Notice::require(!points.is_empty(), 602, "Sin Resultados: - Metodo FEParamGetPtosVenta")?;
    Ok(Reply::build(|xml| {
        xml.write_list("ResultGet", "PtoVenta", &points, |point, xml| {
            xml.write_value("Nro", point.number);
            xml.write_text("EmisionTipo", if point.caea { "CAEA - Ri Iva" } else { "CAE - Ri Iva" });
            xml.write_text("Bloqueado", "N");
            xml.write_text("FchBaja", "NULL");
        });
    }))
}
