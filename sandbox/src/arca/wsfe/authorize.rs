//! `FECAESolicitar` and `FECAEARegInformativo`: validates a batch in order, stopping at the first invalid voucher.

use jiff::civil::Date;

use super::{SERIES_FIELDS, amounts, caea, check_series, reply};
use crate::arca::calendar::{format_date, is_within, parse_date};
use crate::arca::detail::Detail;
use crate::arca::endpoint::{OperationResult, Reply, RequestContext};
use crate::arca::notice::{Notice, Violations};
use crate::arca::rules::VoucherValidator;
use crate::arca::store::{LastVoucher, Series, Service, VoucherEntry};
use crate::arca::voucher_type::VoucherType;

pub(super) const MAX_BATCH_SIZE: usize = 250;

/// The differences between requesting CAEs and reporting under a CAEA.
pub(super) struct AuthorizationMode {
    pub caea: bool,
    request: &'static str,
    item: &'static str,
    series_codes: [i32; 3],
}

pub(super) const CAE: AuthorizationMode = AuthorizationMode {
    caea: false,
    request: "FeCAEReq",
    item: "FECAEDetRequest",
    series_codes: [10004, 10007, 10005],
};
pub(super) const CAEA: AuthorizationMode = AuthorizationMode {
    caea: true,
    request: "FeCAEARegInfReq",
    item: "FECAEADetRequest",
    series_codes: [1300, 700, 701],
};

/// The result for each voucher of a batch.
pub(super) struct BatchResult {
    pub series: Series,
    pub approved: Vec<VoucherEntry>,
    /// The first invalid voucher and all subsequent ones.
    pub rejected: Vec<Detail>,
    /// The reasons for the first rejection, unless they are among the reply's errors.
    pub violations: Vec<Notice>,
}

/// ARCA returns some rejection reasons as the voucher's observations, and others as the reply's errors.
pub(super) enum Rejection {
    Observations(Vec<Notice>),
    Error(Notice),
}

impl From<Notice> for Rejection {
    fn from(error: Notice) -> Self {
        Self::Error(error)
    }
}

impl Rejection {
    fn from_scripted(notice: Notice) -> Self {
        if matches!(notice.code, 10016 | 702..=705) {
            Self::Error(notice)
        } else {
            Self::Observations(vec![notice])
        }
    }
}

pub(super) fn process_batch(context: &mut RequestContext, mode: &AuthorizationMode) -> OperationResult {
    let request = context.payload.child(mode.request);
    let header = request.child("FeCabReq");
    let (series, declared_count) =
        (Series::read(context.cuit, header, SERIES_FIELDS)?, header.child("CantReg").parse_integer()?);
    let mut details =
        request.child("FeDetReq").parse_children(mode.item, |item| Detail::read(item, mode.caea))?;
    for detail in details.iter_mut().filter(|detail| detail.date.is_empty() && !mode.caea) {
        detail.date = format_date(context.today);
    }

    let mut approved: Vec<VoucherEntry> = Vec::new();
    let mut validate_batch = || {
        let kind = check_series(context, series, Some(mode.caea), mode.series_codes)?;
        check_count(kind, declared_count, details.len())?;
        for ((index, detail), cae) in (0..).zip(&details).zip(context.store.generate_code(context.now)..) {
            context.check_scripted_rejection(index).map_err(Rejection::from_scripted)?;
            let last_voucher = approved
                .last()
                .map_or_else(|| context.store.get_last_voucher(series), VoucherEntry::to_last_voucher);
            let (code, date) = if mode.caea {
                caea::check_report(context, series, detail, last_voucher)?
            } else {
                (cae, check_sequence(kind, detail, last_voucher, context.today)?)
            };
            let validator = VoucherValidator::new(context, series, kind, detail, date);
            let observations = validate_voucher(context, &validator).map_err(Rejection::Observations)?;
            let detail = Detail { exchange_rate: validator.exchange_rate(), ..detail.clone() };
            approved.push(VoucherEntry {
                observations,
                ..VoucherEntry::new(series, Service::Wsfe, code, date, context.now, detail)
            });
        }
        Ok(())
    };
    let (violations, errors) = match validate_batch() {
        Ok(()) => (Vec::new(), Vec::new()),
        Err(Rejection::Observations(violations)) => (violations, Vec::new()),
        Err(Rejection::Error(error)) => (Vec::new(), vec![error]),
    };
    context.store.add_vouchers(&approved)?;

    let batch_result =
        BatchResult { series, rejected: details.split_off(approved.len()), approved, violations };
    let result = Reply::build(|xml| reply::write_batch_result(&batch_result, mode, context.now, xml));
    Ok(Reply {
        errors,
        has_authorization_code: !batch_result.approved.is_empty(),
        violations: batch_result.violations,
        ..result
    })
}

fn check_count(kind: VoucherType, declared: i32, count: usize) -> Result<(), Notice> {
    let as_declared = count > 0 && usize::try_from(declared) == Ok(count);
    Notice::require(as_declared, 10002, "CantReg debe ser igual a la cantidad de comprobantes informados.")?;
    let limit = if kind.is_fce() { 1 } else { MAX_BATCH_SIZE };
    Notice::require(count <= limit, 10003, "La cantidad de comprobantes supera la permitida por pedido.")
}

/// Checks the voucher's number and date against the series, and returns its date.
fn check_sequence(
    kind: VoucherType,
    detail: &Detail,
    last_voucher: LastVoucher,
    today: Date,
) -> Result<Date, Rejection> {
    let out_of_sequence = || Rejection::Error(Notice::from_code(10016));
    let date = parse_date(&detail.date).ok_or_else(out_of_sequence)?;
    let (days_before, days_after) = match (kind.is_fce(), kind.is_note(), detail.concept) {
        (true, true, _) => (5, 0),
        (true, false, _) => (5, 1),
        (false, _, 1) => (5, 5),
        (false, _, _) => (10, 10),
    };
    let in_window = is_within(date, today, days_before, days_after);
    if !in_window && kind.is_fce() {
        let message =
            format!("Campo CbteFch debe estar comprendido en el rango N-{days_before} y N+{days_after}");
        return Err(Rejection::Observations(vec![Notice::new(10016, &message)]));
    }
    let is_next = last_voucher.check_next(detail, date, [10016; 2]).is_ok();
    if in_window && is_next { Ok(date) } else { Err(out_of_sequence()) }
}

/// Returns the warnings of an approved voucher, or every rejection reason.
fn validate_voucher(
    context: &RequestContext,
    validator: &VoucherValidator,
) -> Result<Vec<Notice>, Vec<Notice>> {
    let mut violations = Violations::default();
    if amounts::are_in_range(validator.detail) {
        amounts::validate_amounts(validator.kind, validator.detail, &mut violations);
        validator.validate(&mut violations);
    } else {
        violations.add_if(true, 10056, "Los importes admiten 13 enteros y 2 decimales, sin signo.");
    }
    let warnings = || validator.list_warnings(context.store);
    if validator.detail.caea.is_some() {
        caea::map_to_report_codes(violations, warnings)
    } else {
        violations.into_result(warnings)
    }
}
