//! CAEA, the code granted in advance for half a month. WSFEv1 and WSMTXCA differ only in their error codes.

use std::collections::BTreeSet;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use super::calendar::parse_date;
use super::endpoint::{OperationError, RequestContext};
use super::notice::Notice;
use super::store::{Series, Service};

/// A CAEA that was granted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caea {
    /// The holder's CUIT, as 11 digits.
    pub tax_id: String,
    /// The code.
    pub code: String,
    /// The month, as `yyyymm`.
    pub period: i32,
    /// 1 for days 1 to 15, 2 for the rest.
    pub half: i32,
    /// The points of sale reported as not having used it.
    pub unused_points_of_sale: Vec<i32>,
}

/// A half-month, identified by its first day.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct HalfMonth(Date);

impl HalfMonth {
    pub fn containing(date: Date) -> Self {
        Self(date.first_of_month().saturating_add(if date.day() > 15 { 15 } else { 0 }.days()))
    }

    pub fn period(self) -> i32 {
        i32::from(self.0.year()) * 100 + i32::from(self.0.month())
    }

    pub fn half(self) -> i32 {
        if self.0.day() == 1 { 1 } else { 2 }
    }

    pub fn first_day(self) -> Date {
        self.0
    }

    pub fn last_day(self) -> Date {
        if self.half() == 1 { self.0.saturating_add(14.days()) } else { self.0.last_of_month() }
    }

    pub fn reporting_deadline(self) -> Date {
        self.last_day().saturating_add(8.days())
    }
}

/// A stored CAEA.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct CaeaGrant {
    pub cuit: i64,
    pub code: i64,
    #[serde(rename = "span")]
    pub half_month: HalfMonth,
    pub granted_at: Timestamp,
    pub unused_points: BTreeSet<i32>,
}

impl CaeaGrant {
    pub fn to_caea(&self) -> Caea {
        Caea {
            tax_id: self.cuit.to_string(),
            code: self.code.to_string(),
            period: self.half_month.period(),
            half: self.half_month.half(),
            unused_points_of_sale: self.unused_points.iter().copied().collect(),
        }
    }
}

/// One service's error codes for the CAEA rules.
pub(super) struct CaeaRules {
    pub service: Service,
    pub invalid_period: i32,
    pub invalid_half: i32,
    pub no_point_of_sale: i32,
    pub outside_window: i32,
    pub already_granted: i32,
    pub report_unknown_code: i32,
    pub report_too_early: i32,
    pub report_on_unused: i32,
    pub unused_but_reported: i32,
    pub already_reported_unused: i32,
}

impl CaeaRules {
    pub fn parse_half_month(&self, period: i32, half: i32) -> Result<HalfMonth, Notice> {
        Notice::require(matches!(half, 1 | 2), self.invalid_half, "El orden debe ser 1 o 2.")?;
        let first = parse_date(&format!("{period}{}", if half == 1 { "01" } else { "16" }));
        first.map(HalfMonth).ok_or_else(|| Notice::new(self.invalid_period, "El periodo debe ser AAAAMM."))
    }

    pub fn grant_caea(
        &self,
        context: &mut RequestContext,
        half_month: HalfMonth,
    ) -> Result<CaeaGrant, OperationError> {
        let has_point = context.registry.allows_caea(context.cuit, self.service);
        Notice::require(has_point, self.no_point_of_sale, "La CUIT no tiene un punto de venta CAEA.")?;
        let is_in_window = (half_month.first_day().saturating_sub(5.days())..=half_month.last_day())
            .contains(&context.today);
        Notice::require(
            is_in_window,
            self.outside_window,
            "Se pide desde 5 dias antes de la quincena hasta su fin.",
        )?;
        let is_new = context.store.list_grants(context.cuit).all(|grant| grant.half_month != half_month);
        Notice::require(is_new, self.already_granted, "Ya existe un CAEA otorgado para esa quincena.")?;

        let code = context.store.generate_code(context.now);
        let grant = CaeaGrant {
            cuit: context.cuit,
            code,
            half_month,
            granted_at: context.now,
            unused_points: BTreeSet::new(),
        };
        context.store.save_grant(grant.clone())?;
        Ok(grant)
    }

    /// Checks that a voucher of `date` may be reported under `code`.
    pub fn check_report(
        &self,
        context: &RequestContext,
        series: Series,
        code: i64,
        date: Date,
    ) -> Result<(), Notice> {
        let grant = find_own_grant(context, code, self.report_unknown_code, 705)?;
        check_started(context, &grant, self.report_too_early)?;
        let in_use = !grant.unused_points.contains(&series.point_of_sale);
        Notice::require(in_use, self.report_on_unused, "El punto de venta fue informado sin movimiento.")?;
        Notice::require(
            HalfMonth::containing(date) == grant.half_month,
            702,
            "La fecha esta fuera de la vigencia del CAEA.",
        )
    }

    pub fn report_unused(
        &self,
        context: &mut RequestContext,
        code: i64,
        point_of_sale: i32,
    ) -> Result<(), OperationError> {
        let mut grant = find_own_grant(context, code, 1200, 1201)?;
        check_started(context, &grant, 1203)?;
        context.check_point_of_sale(
            Series { cuit: context.cuit, point_of_sale, voucher_type: 0 },
            self.service,
            Some(true),
            1204,
        )?;
        let unused = !context.store.has_reports(code, point_of_sale);
        Notice::require(
            unused,
            self.unused_but_reported,
            "El punto de venta informo comprobantes con el CAEA.",
        )?;
        let is_new = grant.unused_points.insert(point_of_sale);
        Notice::require(
            is_new,
            self.already_reported_unused,
            "El punto de venta ya fue informado sin movimiento.",
        )?;
        Ok(context.store.save_grant(grant)?)
    }
}

/// Returns the caller's grant of `code`. Fails with `unknown_code` if there is none, and `other_cuit_code` if it
/// belongs to another CUIT.
pub(super) fn find_own_grant(
    context: &RequestContext,
    code: i64,
    unknown_code: i32,
    other_cuit_code: i32,
) -> Result<CaeaGrant, Notice> {
    let grant = context
        .store
        .get_grant(code)
        .ok_or_else(|| Notice::new(unknown_code, "El codigo no es un CAEA otorgado."))?;
    Notice::require(grant.cuit == context.cuit, other_cuit_code, "El CAEA es de otra CUIT.")?;
    Ok(grant.clone())
}

fn check_started(context: &RequestContext, grant: &CaeaGrant, code: i32) -> Result<(), Notice> {
    Notice::require(context.today >= grant.half_month.first_day(), code, "El CAEA todavia no esta vigente.")
}
