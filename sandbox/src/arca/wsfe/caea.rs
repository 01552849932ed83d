//! WSFEv1's operations on a CAEA.

use jiff::civil::{Date, DateTime};

use super::authorize::Rejection;
use crate::arca::caea::{CaeaGrant, CaeaRules, HalfMonth};
use crate::arca::calendar::{format_date, format_time, parse_date};
use crate::arca::detail::Detail;
use crate::arca::endpoint::{OperationError, OperationResult, Reply, RequestContext};
use crate::arca::notice::{Notice, Violations};
use crate::arca::store::{LastVoucher, Series, Service};
use crate::xml::{Element, Writer};

const CAEA_RULES: CaeaRules = CaeaRules {
    service: Service::Wsfe,
    invalid_period: 15004,
    invalid_half: 15005,
    no_point_of_sale: 15003,
    outside_window: 15006,
    already_granted: 15008,
    report_unknown_code: 780,
    report_too_early: 1414,
    report_on_unused: 1424,
    unused_but_reported: 1202,
    already_reported_unused: 1209,
};

/// Maps a rule's CAE code to its CAEA code. An unlisted rule keeps its code.
const REPORT_CODES: [(i32, i32); 15] = [
    (10018, 715),
    (10019, 1000),
    (10022, 1003),
    (10025, 900),
    (10030, 713),
    (10037, 1401),
    (10039, 726),
    (10041, 801),
    (10042, 908),
    (10048, 724),
    (10051, 1006),
    (10237, 818),
    (10242, 823),
    (10243, 824),
    (10246, 826),
];
/// These are only warnings, because the voucher has already been delivered to the buyer.
const WARNING_CODES: [i32; 3] = [724, 824, 1006];

pub(super) fn request_caea(context: &mut RequestContext) -> OperationResult {
    let half_month = parse_half_month(context.payload)?;
    Ok(build_grant_reply(&CAEA_RULES.grant_caea(context, half_month)?))
}

pub(super) fn query_caea(context: &mut RequestContext) -> OperationResult {
    let half_month = parse_half_month(context.payload)?;
    let grant = context
        .store
        .list_grants(context.cuit)
        .find(|grant| grant.half_month == half_month && context.get_lag().is_none());
    Ok(build_grant_reply(grant.ok_or_else(|| Notice::from_code(602))?))
}

pub(super) fn report_unused(context: &mut RequestContext) -> OperationResult {
    let (payload, today) = (context.payload, context.today);
    let code = parse_code(payload.child("CAEA").text())
        .ok_or_else(|| Notice::new(1207, "El CAEA tiene 14 digitos."))?;
    CAEA_RULES.report_unused(context, code, payload.child("PtoVta").parse_integer()?)?;
    Ok(Reply::build(|xml| write_unused(payload, today, "A", xml)))
}

pub(super) fn write_unused(payload: Element, today: Date, result: &str, xml: &mut Writer) {
    xml.write_text("CAEA", payload.child("CAEA").text());
    xml.write_text("FchProceso", &format_date(today));
    xml.write_value("PtoVta", payload.child("PtoVta").parse_integer().unwrap_or(0));
    xml.write_text("Resultado", result);
}

/// Checks that a reported voucher is next in its series and within its CAEA's period. Returns the CAEA and the
/// date.
pub(super) fn check_report(
    context: &RequestContext,
    series: Series,
    detail: &Detail,
    last_voucher: LastVoucher,
) -> Result<(i64, Date), Rejection> {
    let code = detail.caea.as_deref().and_then(parse_code);
    let code = code.ok_or_else(|| Notice::new(782, "El <CAEA> es obligatorio informarlo."))?;
    let date =
        parse_date(&detail.date).ok_or_else(|| Notice::new(783, "CbteFch es obligatorio, como yyyymmdd."))?;
    CAEA_RULES.check_report(context, series, code, date)?;
    last_voucher.check_next(detail, date, [703, 704])?;
    let is_time = |text: &str| text.len() == 14 && DateTime::strptime("%Y%m%d%H%M%S", text).is_ok();
    let violation = match detail.generated_at.as_deref() {
        Some(text) if is_time(text) => return Ok((code, date)),
        Some(_) => Notice::new(1441, "CbteFchHsGen debe tener el formato yyyymmddhhmmss."),
        None => Notice::new(1440, "CbteFchHsGen es obligatorio."),
    };
    Err(Rejection::Observations(vec![violation]))
}

/// Maps CAE rule violations to a CAEA report's warnings or rejection reasons.
pub(super) fn map_to_report_codes(
    cae_violations: Violations,
    warnings: impl FnOnce() -> Vec<Notice>,
) -> Result<Vec<Notice>, Vec<Notice>> {
    let map_codes = |notices: Vec<Notice>| {
        notices.into_iter().map(|notice| notice.map_code(&REPORT_CODES).unwrap_or(notice))
    };
    let (downgraded, violations): (Vec<_>, _) =
        map_codes(cae_violations.0).partition(|notice| WARNING_CODES.contains(&notice.code));
    Violations(violations).into_result(|| downgraded.into_iter().chain(map_codes(warnings())).collect())
}

fn parse_half_month(payload: Element) -> Result<HalfMonth, OperationError> {
    Ok(CAEA_RULES.parse_half_month(
        payload.child("Periodo").parse_integer()?,
        payload.child("Orden").parse_integer()?,
    )?)
}

fn parse_code(text: &str) -> Option<i64> {
    text.parse().ok().filter(|_| text.len() == 14)
}

fn build_grant_reply(grant: &CaeaGrant) -> Reply {
    Reply::with_authorization_code(|xml| {
        xml.write_element("ResultGet", |xml| {
            xml.write_value("CAEA", grant.code);
            xml.write_value("Periodo", grant.half_month.period());
            xml.write_value("Orden", grant.half_month.half());
            xml.write_text("FchVigDesde", &format_date(grant.half_month.first_day()));
            xml.write_text("FchVigHasta", &format_date(grant.half_month.last_day()));
            xml.write_text("FchTopeInf", &format_date(grant.half_month.reporting_deadline()));
            xml.write_text("FchProceso", &format_time(grant.granted_at));
        });
    })
}
