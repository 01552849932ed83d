//! Validates a domestic voucher's content, except its amounts, with WSFEv1's error codes.

use jiff::civil::Date;
use rust_decimal::{Decimal, dec};

use super::arithmetic::{is_near_official_rate, is_valid_rate};
use super::calendar::parse_date;
use super::detail::Detail;
use super::endpoint::RequestContext;
use super::notice::{Notice, Violations};
use super::store::{Series, VoucherStore};
use super::tables;
use super::voucher_type::{Class, VoucherType};

pub(super) const CUIT: i32 = 80;
pub(super) const ANONYMOUS: i32 = 99;
const UNCATEGORIZED_CUIT: i64 = 23_000_000_000;
/// The total in pesos from which the buyer must be identified (RG 5700).
const IDENTIFICATION_THRESHOLD: Decimal = dec!(10_000_000);

/// Validates a voucher whose number and date have passed the sequence check.
pub(super) struct VoucherValidator<'a> {
    series: Series,
    pub kind: VoucherType,
    pub detail: &'a Detail,
    date: Date,
    today: Date,
    official_rate: Option<Decimal>,
}

impl<'a> VoucherValidator<'a> {
    pub fn new(
        context: &RequestContext,
        series: Series,
        kind: VoucherType,
        detail: &'a Detail,
        date: Date,
    ) -> Self {
        // A voucher reported under a CAEA is validated as of its own date, and its rate is not checked.
        let (today, official_rate) = match detail.caea {
            Some(_) => (date, None),
            None => {
                (context.today, context.registry.get_enforced_rate(&detail.currency, date, context.today))
            }
        };
        Self { series, kind, detail, date, today, official_rate }
    }

    /// The rate to store, which defaults to the official one.
    pub fn exchange_rate(&self) -> Option<Decimal> {
        self.detail.exchange_rate.or(self.official_rate)
    }

    pub fn validate(&self, violations: &mut Violations) {
        self.check_range(violations);
        self.check_receiver(violations);
        self.check_vat_condition(violations);
        self.check_dates(violations);
        self.check_currency(violations);
        self.check_associated(violations);
        self.check_fce(violations);
    }

    fn check_range(&self, violations: &mut Violations) {
        let (first, last) = (self.detail.first_number, self.detail.last_number);
        let allows_range = self.kind.class == Class::B && !self.kind.is_fce();
        violations.add_if(last < first, 10011, "CbteHasta no puede ser menor que CbteDesde.");
        violations.add_if(last > first && !allows_range, 10012, "CbteDesde debe ser igual a CbteHasta.");
        let is_identified = self.detail.buyer_id_type != ANONYMOUS;
        violations.add_if(
            last > first && allows_range && is_identified,
            10015,
            "Un rango requiere DocTipo 99.",
        );
    }

    fn check_receiver(&self, violations: &mut Violations) {
        let Detail { buyer_id_type, buyer_id, first_number, last_number, .. } = *self.detail;
        let class = self.kind.class;
        violations.add_if(
            class == Class::A && buyer_id_type != CUIT,
            10013,
            "La clase A requiere DocTipo 80 (CUIT).",
        );
        violations.add_if(
            self.kind.is_fce() && buyer_id_type != CUIT,
            10015,
            "Una FCE requiere DocTipo 80 (CUIT).",
        );
        let valid = match buyer_id_type {
            ANONYMOUS => buyer_id == 0,
            // There is no taxpayer registry to query, so a valid check digit is sufficient.
            CUIT | 86 | 87 => has_check_digit(buyer_id),
            0..=14 | 16..=24 | 89..=96 => (1..100_000_000_000).contains(&buyer_id),
            _ => false,
        };
        violations.add_if(!valid, 10015, "DocTipo o DocNro no es valido.");

        let voucher_count = last_number.max(first_number) - first_number + 1;
        let pesos = self.detail.total.saturating_mul(self.exchange_rate().unwrap_or(Decimal::ONE));
        let too_large =
            buyer_id_type == ANONYMOUS && pesos >= IDENTIFICATION_THRESHOLD * Decimal::from(voucher_count);
        let code = if voucher_count > 1 { 10014 } else { 10015 };
        violations.add_if(too_large, code, "Por su importe, el comprobante debe identificar al receptor.");

        violations.add_if(buyer_id == self.series.cuit, 10069, "El receptor no puede ser igual al emisor.");
        let lacks_perception = self.detail.taxes.iter().all(|tax| tax.id != 13);
        let uncategorized = class == Class::B && buyer_id == UNCATEGORIZED_CUIT;
        violations.add_if(
            uncategorized && lacks_perception,
            10067,
            "Un no categorizado requiere el tributo 13.",
        );
    }

    fn check_vat_condition(&self, violations: &mut Violations) {
        let (code, message) = match self.detail.vat_condition {
            Some(condition) if self.kind.allows_vat_condition(condition) => return,
            Some(1 | 4..=10 | 13 | 15 | 16) => (10243, "CondicionIVAReceptorId no es valida para la clase."),
            Some(_) => (10242, "CondicionIVAReceptorId no es un valor permitido."),
            None => (10246, "CondicionIVAReceptorId es obligatorio."),
        };
        violations.add_if(true, code, message);
    }

    fn check_dates(&self, violations: &mut Violations) {
        let detail = self.detail;
        let parse_optional_date = |text: &Option<String>| text.as_deref().and_then(parse_date);
        let (from, to, due) = (
            parse_optional_date(&detail.service_from),
            parse_optional_date(&detail.service_to),
            parse_optional_date(&detail.payment_due),
        );
        violations.add_if(!matches!(detail.concept, 1..=3), 10030, "Concepto debe ser 1, 2 o 3.");

        let in_later_month = self.date.first_of_month() > self.today;
        let bound_to_month = detail.concept == 1 || self.kind.is_fce();
        violations.add_if(
            bound_to_month && in_later_month,
            10152,
            "Una fecha futura debe ser del mes en curso.",
        );

        // An FCE's due date is validated in `check_fce`.
        let incomplete = from.is_none() || to.is_none() || (due.is_none() && !self.kind.is_fce());
        let message = "Los conceptos 2 y 3 requieren FchServDesde, FchServHasta y FchVtoPago.";
        violations.add_if(matches!(detail.concept, 2 | 3) && incomplete, 10049, message);
        violations.add_if(
            to.is_some() && from > to,
            10032,
            "FchServDesde no puede ser posterior a FchServHasta.",
        );
        let overdue = due.is_some_and(|due| due < self.date);
        violations.add_if(overdue, 10036, "FchVtoPago no puede ser anterior a la fecha del comprobante.");
    }

    fn check_currency(&self, violations: &mut Violations) {
        let Detail { currency, exchange_rate, paid_in_currency, .. } = self.detail;
        let known = tables::CURRENCIES.contains(currency);
        violations.add_if(!known, 10037, "MonId no es una moneda valida.");
        let flag = paid_in_currency.as_deref();
        violations.add_if(!matches!(flag, None | Some("S" | "N")), 10239, "CanMisMonExt debe ser S o N.");
        if currency == "PES" {
            violations.add_if(
                *exchange_rate != Some(Decimal::ONE),
                10039,
                "Con MonId PES, MonCotiz debe ser 1.",
            );
            violations.add_if(flag == Some("S"), 10241, "Con MonId PES, CanMisMonExt no puede ser S.");
        } else if let Some(rate) = *exchange_rate {
            let message = "La cotizacion debe ser mayor a 0, con hasta 4 enteros y 6 decimales.";
            violations.add_if(!is_valid_rate(&rate), 10119, message);
            match self.official_rate {
                Some(official) if flag == Some("S") => {
                    violations.add_if(rate != official, 10038, "La cotizacion debe ser la oficial.");
                }
                Some(official) => {
                    let message = "La cotizacion debe estar entre el 2% y el 400% de la oficial.";
                    violations.add_if(!is_near_official_rate(rate, official), 10119, message);
                }
                None => {}
            }
        } else {
            violations.add_if(
                flag != Some("S"),
                10038,
                "MonCotiz es obligatorio salvo que CanMisMonExt sea S.",
            );
        }
    }

    fn check_associated(&self, violations: &mut Violations) {
        let Detail { associated, period, .. } = self.detail;
        if !self.kind.is_note() {
            return violations.add_if(period.is_some(), 10198, "Una factura no debe informar PeriodoAsoc.");
        }
        let lacks_reference = associated.is_empty() && period.is_none();
        violations.add_if(lacks_reference, 10197, "Una nota debe informar CbtesAsoc o PeriodoAsoc.");
        let has_incompatible_type = associated.iter().any(|other| !self.kind.may_amend(other.voucher_type));
        violations.add_if(
            has_incompatible_type,
            10040,
            "El tipo del comprobante asociado no corresponde a la nota.",
        );
        if let Some((from, to)) = period {
            let valid =
                parse_date(from).zip(parse_date(to)).is_some_and(|(from, to)| from <= to && to <= self.date);
            violations.add_if(
                !valid,
                10208,
                "PeriodoAsoc debe ser valido y no posterior a la fecha de la nota.",
            );
        }
    }

    fn check_fce(&self, violations: &mut Violations) {
        let detail = self.detail;
        let [account, alias, annuls, transfer] =
            ["2101", "2102", "22", "27"].map(|id| detail.get_optional(id));
        let has_payment_data = account.or(alias).or(transfer).is_some();
        if !self.kind.is_fce() {
            let message = "Los opcionales 2101, 2102, 22 y 27 son solo para FCE.";
            violations.add_if(has_payment_data || annuls.is_some(), 10169, message);
        } else if self.kind.is_note() {
            violations.add_if(
                has_payment_data,
                10172,
                "Una nota FCE no admite los opcionales 2101, 2102 ni 27.",
            );
            violations.add_if(!matches!(annuls, Some("S" | "N")), 10173, "El opcional 22 debe ser S o N.");
            let due_without_annulling = detail.payment_due.is_some() && annuls != Some("S");
            violations.add_if(due_without_annulling, 10175, "Solo una nota de anulacion informa FchVtoPago.");
            violations.add_if(detail.period.is_some(), 10196, "Una nota FCE no admite PeriodoAsoc.");
            for other in &detail.associated {
                violations.add_if(other.cuit.is_none(), 10151, "El comprobante asociado debe informar Cuit.");
                violations.add_if(
                    other.date.is_none(),
                    10158,
                    "El comprobante asociado debe informar CbteFch.",
                );
            }
        } else {
            let due = detail.payment_due.as_deref().and_then(parse_date);
            violations.add_if(due.is_none(), 10163, "Una factura FCE debe informar FchVtoPago.");
            let overdue = due.is_some_and(|due| due < self.date.max(self.today));
            violations.add_if(overdue, 10164, "FchVtoPago no puede ser anterior al comprobante ni a hoy.");
            let is_cbu = |text: &str| text.len() == 22 && text.bytes().all(|byte| byte.is_ascii_digit());
            violations.add_if(
                !account.is_some_and(is_cbu),
                10168,
                "El opcional 2101 debe ser un CBU de 22 digitos.",
            );
            let bad_alias = alias.is_some_and(|alias| !(6..=20).contains(&alias.len()));
            violations.add_if(bad_alias, 10166, "El opcional 2102 debe tener de 6 a 20 caracteres.");
            violations.add_if(annuls.is_some(), 10171, "Una factura FCE no admite el opcional 22.");
            violations.add_if(
                !matches!(transfer, Some("SCA" | "ADC")),
                10216,
                "El opcional 27 debe ser SCA o ADC.",
            );
        }
    }

    pub fn list_warnings(&self, store: &VoucherStore) -> Vec<Notice> {
        let mut warnings = Vec::new();
        if self.kind.class == Class::A && matches!(self.detail.vat_condition, Some(6 | 13 | 16)) {
            warnings.push(Notice::from_code(10217));
        }
        let originals =
            self.detail.associated.iter().filter(|other| VoucherType::from_id(other.voucher_type).is_some());
        let mut originals = originals.map(|other| {
            (
                Series {
                    point_of_sale: other.point_of_sale,
                    voucher_type: other.voucher_type,
                    ..self.series
                },
                other.number,
            )
        });
        let totals =
            originals.clone().map(|(series, number)| Some(store.find_voucher(series, number)?.detail.total));
        let original_total = totals.reduce(|sum, total| Some(sum? + total?)).flatten();
        if self.kind.is_credit_note() && original_total.is_some_and(|total| self.detail.total > total) {
            warnings.push(Notice::new(
                10237,
                "El importe de la nota de credito supera el del comprobante asociado.",
            ));
        }
        if originals.any(|(series, number)| number > store.get_last_voucher(series).number) {
            warnings.push(Notice::new(10041, "El comprobante asociado no se encuentra registrado."));
        }
        warnings
    }
}

fn has_check_digit(cuit: i64) -> bool {
    let weights = [1, 2, 3, 4, 5, 6, 7, 2, 3, 4, 5];
    let sum: i64 =
        (0..).zip(weights).map(|(position, weight)| cuit / 10_i64.pow(position) % 10 * weight).sum();
    (10_000_000_000..100_000_000_000).contains(&cuit) && sum % 11 == 0
}
