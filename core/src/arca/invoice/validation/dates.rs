//! Rules on dates.

use super::InvoiceValidator;
use crate::arca::calendar::add_days;
use crate::arca::codes::ArcaConcept;
use crate::arca::invoice::input::{ArcaInvoice, ArcaPeriod};
use crate::arca::invoice::voucher_type::Class;
use crate::model::finding::finding;
use crate::model::validation::reject_if;

pub(super) fn validate_dates(validator: &mut InvoiceValidator) {
    let ArcaInvoice { date, service_period, payment_due, associated_period, .. } = validator.invoice;
    let (date, is_goods) =
        (date.unwrap_or(validator.today), validator.invoice.concept() == ArcaConcept::Goods);
    validate_date_window(validator);

    reject_if! { validator.findings,
        !is_goods && service_period.is_none() && validator.class != Class::E => "10049", "service_period",
            "services need the period in which they were given",
            "los servicios requieren el período en que se prestaron";
    }
    let has_due_date = payment_due.is_some() && !validator.voucher_type.is_fce();
    for (field, given) in [("service_period", service_period.is_some()), ("payment_due", has_due_date)] {
        reject_if! { validator.findings,
            is_goods && given => "10049", field,
                "goods have no {field}: set concept to services or mixed",
                "los productos no llevan {field}: indique concept services o mixed";
        }
    }
    for (field, period) in [("service_period", service_period), ("associated_period", associated_period)] {
        let Some(ArcaPeriod { start, end }) = period else { continue };
        reject_if! { validator.findings,
            end < start => "10032", field,
                "end {end} is before start {start}", "el fin, {end}, es anterior al inicio, {start}";
        }
    }
    let due = payment_due.unwrap_or(date);
    let end = associated_period.as_ref().map_or(date, |period| period.end);
    reject_if! { validator.findings,
        due < date => "10036", "payment_due",
            "{due} is before the voucher's date, {date}",
            "{due} es anterior a la fecha del comprobante, {date}";
        end > date => "10208", "associated_period",
            "the period ends on {end}, after the note's date, {date}",
            "el período termina el {end}, después de la fecha de la nota, {date}";
    }
}

fn validate_date_window(validator: &mut InvoiceValidator) {
    let (Some(date), today, concept) = (validator.invoice.date, validator.today, validator.invoice.concept())
    else {
        return;
    };
    let is_export = validator.class == Class::E;
    let (before, after) = validator.voucher_type.get_date_window(concept.id(is_export));
    let (earliest, latest) = (add_days(today, -before), add_days(today, after));
    if date < earliest || date > latest {
        let finding = finding!(
            "10016",
            "date",
            "{date} is outside ARCA's window: the earliest valid day is {earliest}, and the latest {latest}",
            "{date} está fuera del plazo de ARCA: el primer día válido es {earliest} y el último {latest}"
        );
        return validator.findings.add_finding(finding);
    }
    let same_month_concept = if is_export { ArcaConcept::Services } else { ArcaConcept::Goods };
    reject_if! { validator.findings,
        (concept == same_month_concept || validator.voucher_type.is_fce()) && date > today.last_of_month()
            => "10152", "date",
            "{date} is in a later month than {today}", "{date} cae en un mes posterior al de {today}";
        date > today && !validator.invoice.allow_future_date => "future_date", "date",
            "in Argentina it is {today}; a later date stops the series until then, so it needs allow_future_date",
            "en Argentina es {today}; una fecha posterior detiene la serie hasta ese día, y requiere allow_future_date";
    }
}
