//! Instalments, advances, detraction, perception and retention.

use std::collections::HashSet;

use rust_decimal::Decimal;

use super::{InvoiceValidator, MIN_YEAR, is_valid_reference};
use crate::encoding::json::truncate_text;
use crate::journal::{DependencyKind, ResolvedReference};
use crate::model::document::State;
use crate::model::validation::reject_if;
use crate::sunat::codes;
use crate::sunat::codes::{SunatIdType, SunatKind, SunatTax};
use crate::sunat::invoice::input::SunatInstalment;
use crate::sunat::invoice::totals::CalculatedAmounts;

impl InvoiceValidator<'_> {
    pub(super) fn check_payment_terms(&mut self) {
        let (invoice, date) = (self.invoice, self.date);
        let has_ruc = invoice.buyer.as_ref().is_some_and(|buyer| buyer.id_type == SunatIdType::Ruc);
        let operation = truncate_text(invoice.operation());
        reject_if! { self.validator,
            invoice.perception.is_some() && invoice.operation() != "2001" => "3308", "perception",
                "a perception cannot be combined with a detraction or with operation {operation:?}",
                "una percepción no se combina con una detracción ni con la operación {operation:?}";
            invoice.perception.is_some() && !invoice.instalments.is_empty() => "3330", "perception",
                "a perception is allowed only in a cash sale, with no instalments",
                "una percepción solo va en una venta al contado, sin cuotas";
            invoice.perception.is_some() && invoice.buyer.is_none() => "2679", "buyer",
                "buyer is missing; a perception must identify its payer",
                "falta buyer; una percepción identifica a quien la paga";
            invoice.retention && !(has_ruc && invoice.base_kind() == SunatKind::Factura) => "3262", "retention",
                "retention requires a factura whose buyer has a RUC",
                "retention requiere una factura cuyo adquiriente tenga RUC";
        }
        for (index, &SunatInstalment { due, .. }) in invoice.instalments.iter().enumerate() {
            let field = format_args!("instalments[{index}].due");
            reject_if! { self.validator,
                due.year() < MIN_YEAR => "3255", field,
                "{due} is before the year {MIN_YEAR}",
                "{due} es anterior al año {MIN_YEAR}";
                invoice.note.is_none() && due <= date => "3267", field,
                "{due} must be after the voucher's date, {date}",
                "{due} debe ser posterior a la fecha de emisión, {date}";
            }
        }
        let Some(detraction) = &invoice.detraction else { return };
        let (code, payment_means) = (detraction.code, detraction.payment_means.unwrap_or_default());
        reject_if! { self.validator,
            invoice.operation.is_some() => "3128", "operation",
                "{operation:?} must be omitted, because a detraction determines the operation",
                "{operation:?} debe omitirse, porque la detracción determina la operación";
            !codes::is_detraction(detraction.code) => "3033", "detraction.code",
                "{code} is not in catalog 54",
                "{code} no está en el catálogo 54";
            matches!(detraction.code, 4 | 27) => if detraction.code == 4 { "3063" } else { "3116" }, "detraction.code",
                "{code}, fish or freight, requires data on the vessel or the trip, which this library does not send",
                "{code}, pesca o transporte de carga, requiere datos de la nave o del viaje, que esta biblioteca no envía";
            detraction.payment_means.is_some_and(|code| !codes::is_payment_means(code)) => "3174", "detraction.payment_means",
                "{payment_means} is not in catalog 59",
                "{payment_means} no está en el catálogo 59";
        }
        self.check_text("3034", "detraction.account", &detraction.account, 1, 100);
    }

    pub(super) fn check_amounts_due(&mut self, amounts: &CalculatedAmounts) {
        let (invoice, totals, pending) = (self.invoice, &amounts.totals, amounts.pending);
        let (sum, zero) = (totals.instalments.iter().sum::<Decimal>(), Decimal::ZERO);
        let detraction = totals.detraction;
        reject_if! { self.validator,
            !invoice.instalments.is_empty() && (sum != pending || totals.instalments.iter().any(|amount| *amount <= zero))
                => "3319", "instalments",
                "each instalment must be above zero, and their sum, {sum}, must equal the pending {pending}",
                "cada cuota debe ser mayor que cero, y su suma, {sum}, debe igualar los {pending} pendientes";
            invoice.detraction.is_some() && (totals.detraction <= zero || totals.detraction > amounts.total_in_soles) => "3037", "detraction",
                "the detraction, {detraction}, is zero or exceeds the total",
                "la detracción, {detraction}, es cero o supera el total";
            invoice.perception.is_some() && totals.perception <= zero => "3233", "perception",
                "the perception rounds to zero",
                "la percepción resulta cero";
        }
    }

    pub(super) fn check_advances(&mut self) {
        let (invoice, mut seen) = (self.invoice, HashSet::new());
        for (index, advance) in invoice.advances.iter().enumerate() {
            let (field, series) = (format_args!("advances[{index}]"), &advance.series);
            let applies_to = |tax: SunatTax| {
                advance.tax.map_or(tax.is_taxable(), |advance_tax| {
                    advance_tax == tax && advance_tax != SunatTax::Export
                })
            };
            let (name, number) = (truncate_text(series), advance.number);
            reject_if! { self.validator,
                !is_valid_reference(series, advance.number) => "2521", field,
                "series {name:?} or number {number} is malformed",
                "la serie {name:?} o el número {number} no tiene el formato";
                !seen.insert((series, advance.number)) => "2365", field,
                "{name}-{number} is listed twice",
                "{name}-{number} figura dos veces";
                !invoice.lines.iter().any(|line| line.free.is_none() && applies_to(line.tax())) => "3287", format_args!("{field}.tax"),
                "advance {name}-{number} requires a paid taxed, exonerated or unaffected line of its own tax category, and there is none",
                "el anticipo {name}-{number} requiere una línea onerosa gravada, exonerada o inafecta de su mismo tipo, y no hay ninguna";
            }
        }
        let advances = self.references.iter().filter(|reference| reference.kind == DependencyKind::Advance);
        for ResolvedReference { index, document: voucher, .. } in advances {
            let key = &voucher.document_key;
            reject_if! { self.validator,
                voucher.state == State::Rejected || voucher.is_void_requested() => "3218", format_args!("advances[{index}]"),
                "{key:?} was rejected or voided",
                "{key:?} fue rechazado o anulado";
            }
        }
    }
}
