//! WSMTXCA's operations on a CAEA.

use jiff::civil::Date;

use super::read_request_record;
use crate::arca::caea::{self, CaeaGrant, CaeaRules};
use crate::arca::calendar::{parse_xsd_date, to_local_time};
use crate::arca::endpoint::{OperationResult, Reply, RequestContext};
use crate::arca::notice::Notice;
use crate::arca::record::{INT, SHORT, Schema, required};
use crate::arca::store::{POINTS_OF_SALE, Service};
use crate::xml::{Element, InvalidValue, Writer};

pub(super) const CAEA_RULES: CaeaRules = CaeaRules {
    service: Service::Wsmtxca,
    invalid_period: 600,
    invalid_half: 601,
    no_point_of_sale: 10024,
    outside_window: 602,
    already_granted: 604,
    report_unknown_code: 705,
    report_too_early: 706,
    report_on_unused: 1207,
    unused_but_reported: 1206,
    already_reported_unused: 1207,
};
const HALF_MONTH: Schema = &[required("periodo", INT), required("orden", SHORT)];

pub(super) fn request_caea(context: &mut RequestContext) -> OperationResult {
    let query_input = read_request_record(context, "solicitudCAEA", HALF_MONTH)?;
    let grant = CAEA_RULES.grant_caea(
        context,
        CAEA_RULES.parse_half_month(
            query_input.parse_or_default("periodo"),
            query_input.parse_or_default("orden"),
        )?,
    )?;
    Ok(Reply::with_authorization_code(|xml| write_grant(&grant, xml)))
}

pub(super) fn query_caea(context: &mut RequestContext) -> OperationResult {
    let grant = caea::find_own_grant(
        context,
        context.payload.unqualified_child("CAEA").parse_integer()?,
        1300,
        1301,
    )?;
    Notice::require(context.get_lag().is_none(), 1300, "El codigo no es un CAEA otorgado.")?;
    Ok(Reply::with_authorization_code(|xml| write_grant(&grant, xml)))
}

/// Lists the CAEAs that are valid on any day between the two dates.
pub(super) fn list_caeas(context: &mut RequestContext) -> OperationResult {
    let parse_date_field = |name: &str| {
        parse_xsd_date(context.payload.unqualified_child(name).text())
            .ok_or_else(|| InvalidValue(name.to_owned()))
    };
    let (from, to) = (parse_date_field("fechaDesde")?, parse_date_field("fechaHasta")?);
    Notice::require(from <= to, 1400, "fechaDesde no puede ser posterior a fechaHasta.")?;
    let is_listed = |grant: &&CaeaGrant| {
        grant.half_month.first_day() <= to
            && from <= grant.half_month.last_day()
            && context.get_lag().is_none()
    };
    let grants = context.store.list_grants(context.cuit).filter(is_listed);
    Ok(Reply::build(|xml| {
        xml.write_element("arrayCAEAResponse", |xml| grants.for_each(|grant| write_grant(grant, xml)))
    }))
}

pub(super) fn report_unused(context: &mut RequestContext) -> OperationResult {
    let (payload, today) = (context.payload, context.today);
    let point_of_sale = payload.unqualified_child("numeroPuntoVenta").parse_integer()?;
    if !POINTS_OF_SALE.contains(&point_of_sale) {
        return Err(InvalidValue("numeroPuntoVenta".to_owned()).into());
    }
    CAEA_RULES.report_unused(context, payload.unqualified_child("CAEA").parse_integer()?, point_of_sale)?;
    Ok(Reply::build(|xml| write_unused(payload, "A", today, xml)))
}

pub(super) fn write_result(result: &str, today: Date, xml: &mut Writer) {
    xml.write_text("resultado", result);
    xml.write_value("fechaProceso", today);
}

pub(super) fn write_unused(payload: Element, result: &str, today: Date, xml: &mut Writer) {
    write_result(result, today, xml);
    for name in ["CAEA", "numeroPuntoVenta"] {
        xml.write_text(name, payload.unqualified_child(name).text());
    }
}

fn write_grant(grant: &CaeaGrant, xml: &mut Writer) {
    xml.write_element("CAEAResponse", |xml| {
        xml.write_value("fechaProceso", to_local_time(grant.granted_at).date());
        xml.write_value("CAEA", grant.code);
        xml.write_value("periodo", grant.half_month.period());
        xml.write_value("orden", grant.half_month.half());
        xml.write_value("fechaDesde", grant.half_month.first_day());
        xml.write_value("fechaHasta", grant.half_month.last_day());
        xml.write_value("fechaTopeInforme", grant.half_month.reporting_deadline());
    });
}
