//! `autorizarComprobante` and `informarComprobanteCAEA`.

use jiff::civil::Date;

use super::caea::{CAEA_RULES, write_result};
use super::{check_series, items, read_request_record, voucher, write_notices};
use crate::arca::arithmetic::check_taxes;
use crate::arca::caea::HalfMonth;
use crate::arca::calendar::is_within;
use crate::arca::endpoint::{OperationError, OperationResult, Reply, RequestContext};
use crate::arca::notice::{Notice, Violations};
use crate::arca::record::XmlRecord;
use crate::arca::rules::{ANONYMOUS, VoucherValidator};
use crate::arca::store::{Series, Service, VoucherEntry};
use crate::arca::voucher_type::VoucherType;
use crate::xml::InvalidValue;

/// Maps WSFEv1's code for each applicable shared rule to this service's code.
#[rustfmt::skip]
const CODE_MAPPING: [(i32, i32); 36] = [
    (10013, 129), (10015, 132), (10025, 300), (10029, 114), (10030, 121), (10032, 133), (10036, 125),
    (10037, 117), (10038, 192), (10039, 120), (10040, 200), (10042, 301), (10049, 122), (10067, 145),
    (10069, 131), (10119, 119), (10151, 203), (10152, 103), (10158, 204), (10163, 148), (10164, 125),
    (10168, 331), (10169, 326), (10171, 330), (10172, 332), (10173, 329), (10175, 149), (10196, 159),
    (10197, 160), (10198, 162), (10208, 2201), (10216, 335), (10239, 164), (10241, 169), (10242, 190),
    (10243, 191),
];

pub(super) fn request_cae(context: &mut RequestContext) -> OperationResult {
    let record = read_voucher(context, "comprobanteCAERequest")?;
    let (series, kind) = check_series(context, &record, Some(false), [100, 101])?;
    let caea_only_fields = [
        ("codigoTipoAutorizacion", 105),
        ("codigoAutorizacion", 106),
        ("fechaVencimiento", 107),
        ("fechaHoraGen", 146),
    ];
    for (name, code) in caea_only_fields {
        Notice::require(!record.contains(name), code, &format!("{name} no debe informarse."))?;
    }
    let date = record.parse_field("fechaEmision").unwrap_or(context.today);
    let days = if record.parse_or_default::<i32>("codigoConcepto") == 1 { 5 } else { 10 };
    Notice::require(
        is_within(date, context.today, days, days),
        103,
        "fechaEmision esta fuera del rango admitido.",
    )?;

    let cae = context.store.generate_code(context.now);
    let entry = validate_and_store(context, (series, kind), record, cae, date, [102, 104])?;
    Ok(Reply::with_authorization_code(|xml| {
        xml.write_text("resultado", get_result_code(&entry));
        xml.write_element("comprobanteResponse", |xml| {
            xml.write_value("cuit", series.cuit);
            voucher::build_query_record(&entry).write(voucher::KEY, xml);
            xml.write_value("fechaEmision", date);
            xml.write_value("CAE", cae);
            xml.write_value("fechaVencimientoCAE", entry.expiry());
        });
        write_notices("arrayObservaciones", &entry.observations, xml);
    }))
}

pub(super) fn report_voucher(context: &mut RequestContext) -> OperationResult {
    let record = read_voucher(context, "comprobanteCAEARequest")?;
    let (series, kind) = check_series(context, &record, Some(true), [700, 701])?;
    let date =
        record.parse_field("fechaEmision").ok_or_else(|| Notice::new(702, "fechaEmision es obligatoria."))?;
    let caea = record.parse_or_default("codigoAutorizacion");
    CAEA_RULES.check_report(context, series, caea, date)?;
    let is_caea_type =
        record.get_text("codigoTipoAutorizacion").is_none_or(|authorization_type| authorization_type == "A");
    Notice::require(is_caea_type, 731, "codigoTipoAutorizacion debe ser A.")?;
    let has_caea_expiry = record
        .parse_field("fechaVencimiento")
        .is_none_or(|end: Date| end == HalfMonth::containing(date).last_day());
    Notice::require(has_caea_expiry, 732, "fechaVencimiento debe ser el ultimo dia del CAEA.")?;
    Notice::require(record.contains("fechaHoraGen"), 754, "fechaHoraGen es obligatoria.")?;

    let entry = validate_and_store(context, (series, kind), record, caea, date, [703, 704])?;
    Ok(Reply::with_authorization_code(|xml| {
        write_result(get_result_code(&entry), context.today, xml);
        xml.write_element("comprobanteCAEAResponse", |xml| {
            xml.write_value("CAEA", caea);
            voucher::build_query_record(&entry).write(voucher::KEY, xml);
        });
        write_notices("arrayObservaciones", &entry.observations, xml);
    }))
}

fn read_voucher(context: &RequestContext, name: &str) -> Result<XmlRecord, OperationError> {
    let record = read_request_record(context, name, voucher::SCHEMA)?;
    if record.get_list("arrayItems").is_empty() {
        return Err(InvalidValue("arrayItems".to_owned()).into());
    }
    context.check_scripted_rejection(0)?;
    Ok(record)
}

fn get_result_code(entry: &VoucherEntry) -> &'static str {
    if entry.observations.is_empty() { "A" } else { "O" }
}

/// Stores the voucher if it is next in its series and valid.
fn validate_and_store(
    context: &mut RequestContext,
    (series, kind): (Series, VoucherType),
    record: XmlRecord,
    code: i64,
    date: Date,
    sequence_codes: [i32; 2],
) -> Result<VoucherEntry, OperationError> {
    let mut detail = voucher::build_detail(&record, date);
    detail.exchange_rate = detail.exchange_rate.map(|rate| rate.normalize());
    context.store.get_last_voucher(series).check_next(&detail, date, sequence_codes)?;
    let validator = VoucherValidator::new(context, series, kind, &detail, date);
    let observations = validate_voucher(&validator, &record)
        .into_result(|| items::list_warnings(&record))
        .map_err(OperationError::Errors)?;
    detail.exchange_rate = validator.exchange_rate();
    let entry = VoucherEntry::new(series, Service::Wsmtxca, code, date, context.now, detail);
    let entry = VoucherEntry { observations, record: Some(record), ..entry };
    context.store.add_vouchers(std::slice::from_ref(&entry))?;
    Ok(entry)
}

fn validate_voucher(validator: &VoucherValidator, record: &XmlRecord) -> Violations {
    let (VoucherValidator { kind, detail, .. }, mut shared) = (validator, Violations::default());
    validator.validate(&mut shared);
    check_taxes(detail, &mut shared);
    let mut violations = Violations::default();
    for violation in shared.0 {
        let mapped_code = match violation.code {
            10013 | 10015 if !record.contains("codigoTipoDocumento") => Some(128),
            10038 if detail.exchange_rate.is_none() => Some(194),
            10246 => Some(190),
            _ => violation.map_code(&CODE_MAPPING).map(|notice| notice.code),
        };
        mapped_code.into_iter().for_each(|code| violations.add_if(true, code, &violation.message));
    }

    let has_partial_id = record.contains("codigoTipoDocumento") != record.contains("numeroDocumento");
    violations.add_if(has_partial_id, 108, "El tipo y el numero de documento se informan juntos.");
    let anonymous = record.parse_field("codigoTipoDocumento") == Some(ANONYMOUS);
    violations.add_if(anonymous, 132, "Un receptor sin identificar no informa documento.");
    let service_only_fields =
        [("fechaServicioDesde", 122), ("fechaServicioHasta", 123), ("fechaVencimientoPago", 124)];
    for (name, code) in service_only_fields {
        let misplaced = detail.concept == 1 && record.contains(name) && !(code == 124 && kind.is_fce());
        violations.add_if(misplaced, code, &format!("{name} es para los conceptos 2 y 3."));
    }
    let flagged_note = kind.is_note() && detail.paid_in_currency.as_deref() == Some("S");
    violations.add_if(flagged_note, 118, "Solo una factura se cancela en la misma moneda extranjera.");
    let has_both_references = detail.period.is_some() && !detail.associated.is_empty();
    violations.add_if(has_both_references, 161, "Se informan comprobantes asociados o un periodo, no ambos.");
    items::validate_items(*kind, record, &mut violations);
    violations
}
