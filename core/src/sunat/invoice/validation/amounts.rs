//! The limits of an invoice's input amounts and calculated totals.

use std::fmt::Display;

use rust_decimal::{Decimal, dec};

use super::{InvoiceValidator, MAX_ADVANCES};
use crate::model::money::count_decimals;
use crate::model::validation::reject_if;
use crate::sunat::codes::{SunatIscSystem, SunatKind, SunatTax};
use crate::sunat::invoice::input::{SunatIsc, SunatLine};
use crate::sunat::invoice::totals::{CalculatedAmounts, TaxGroup, calculate_line_amount};

const MAX_LINES: usize = 999;
const ZERO: Decimal = Decimal::ZERO;
/// SUNAT's amounts have twelve digits.
const AMOUNT_LIMIT: Decimal = dec!(1_000_000_000_000);
/// Above this, a unit value of ten decimals would differ from the line's value by more than SUNAT allows.
const QUANTITY_LIMIT: Decimal = dec!(1_000_000_000);
const MIN_UNIT_VALUE: Decimal = dec!(0.0000000001);

fn is_valid_amount(value: Decimal, limit: Decimal, max_decimals: u32) -> bool {
    value > ZERO && value < limit && count_decimals(value) <= max_decimals
}

impl InvoiceValidator<'_> {
    /// Checks the preconditions of `calculate_amounts`.
    pub(super) fn check_input_amounts(&mut self) {
        let invoice = self.invoice;
        let (count, rate) = (invoice.lines.len(), invoice.exchange_rate);
        let needs_soles = invoice.detraction.is_some()
            || invoice.perception.is_some()
            || invoice.buyer.is_none() && invoice.base_kind() == SunatKind::Boleta
            || invoice.lines.iter().any(|line| line.plastic_bag);
        let [rounding, exchange_rate] = [invoice.rounding, rate].map(Option::unwrap_or_default);
        let (instalment_count, advance_count) = (invoice.instalments.len(), invoice.advances.len());
        reject_if! { self.validator,
            !(1..=MAX_LINES).contains(&count) => if invoice.kind().is_note() { "2137" } else { "2023" }, "lines",
                "there are {count} lines, and SUNAT accepts 1 to {MAX_LINES}",
                "hay {count} líneas, y SUNAT admite de 1 a {MAX_LINES}";
            invoice.has_tax(SunatTax::Ivap) && invoice.lines.iter().any(|line| line.tax() != SunatTax::Ivap) => "2644", "lines",
                "`ivap` lines cannot be mixed with other lines; use a separate voucher",
                "las líneas `ivap` no se combinan con otras; use un comprobante aparte";
            invoice.rounding.is_some_and(|rounding| !is_valid_amount(rounding.abs(), dec!(1.01), 2)) => "3303", "rounding",
                "{rounding} must be -1.00 to 1.00, with up to two decimals",
                "{rounding} debe ser de -1.00 a 1.00, con hasta dos decimales";
            rate.is_some_and(|rate| invoice.currency.is_none() || !is_valid_amount(rate, dec!(100_000), 6)) => "exchange_rate", "exchange_rate",
                "{exchange_rate} requires a foreign currency, and must be above zero, with up to six decimals",
                "{exchange_rate} requiere moneda extranjera, y debe ser mayor que cero, con hasta seis decimales";
            rate.is_none() && invoice.currency.is_some() && needs_soles => "exchange_rate", "exchange_rate",
                "exchange_rate is missing; a detraction, a perception, the bag tax and an anonymous boleta's limit are in soles",
                "falta exchange_rate; la detracción, la percepción, el ICBPER y el límite de una boleta anónima son en soles";
            invoice.instalments.len() > MAX_LINES => "3246", "instalments",
                "there are {instalment_count} instalments, and the maximum is {MAX_LINES}",
                "hay {instalment_count} cuotas, y el máximo es {MAX_LINES}";
            invoice.advances.len() > MAX_ADVANCES => "3211", "advances",
                "there are {advance_count} advances, and the maximum is {MAX_ADVANCES}",
                "hay {advance_count} anticipos, y el máximo es {MAX_ADVANCES}";
        }
        for (index, line) in invoice.lines.iter().enumerate().take(MAX_LINES) {
            self.check_line(index, line);
        }
        let invoice_amounts = [
            ("discount", invoice.discount),
            ("charge", invoice.charge),
            ("service_charge", invoice.service_charge),
        ];
        invoice_amounts.into_iter().for_each(|(field, amount)| self.check_amount("2968", field, amount));
        for (index, advance) in invoice.advances.iter().enumerate() {
            self.check_amount("2503", format_args!("advances[{index}].amount"), Some(advance.amount));
        }
        for (index, instalment) in invoice.instalments.iter().enumerate() {
            self.check_amount("3253", format_args!("instalments[{index}].amount"), instalment.amount);
        }
        if let Some(detraction) = &invoice.detraction {
            self.check_amount("3037", "detraction.amount", detraction.amount);
            let rate = detraction.rate;
            reject_if! { self.validator,
                !is_valid_amount(detraction.rate, dec!(100), 2) => "detraction_rate", "detraction.rate",
                "{rate} must be a percentage above 0 and below 100",
                "{rate} debe ser un porcentaje mayor que 0 y menor que 100";
            }
        }
        if !self.validator.has_errors() {
            let paid: Decimal =
                invoice.lines.iter().filter(|line| line.free.is_none()).map(calculate_line_amount).sum();
            let [discount, charge] = [invoice.discount, invoice.charge].map(Option::unwrap_or_default);
            reject_if! { self.validator,
                discount > paid => "2062", "discount",
                "{discount} exceeds the {paid} of the paid lines",
                "{discount} supera los {paid} de las líneas onerosas";
                invoice.charge.is_some() && paid.is_zero() => "3016", "charge",
                "there is no paid line to apportion {charge} to",
                "no hay una línea onerosa sobre la que recaiga {charge}";
            }
        }
    }

    fn check_line(&mut self, index: usize, line: &SunatLine) {
        let (invoice, finding_count, quantity) =
            (self.invoice, self.validator.count_findings(), line.quantity);
        let corrects_no_amount = invoice.is_rescheduling() || invoice.is_note_for(SunatKind::CreditNote, 3);
        let malformed = if invoice.kind().is_note() { "2139" } else { "2025" };
        let unit_price = line.unit_price;
        reject_if! { self.validator,
            !is_valid_amount(quantity, QUANTITY_LIMIT, 10) => if quantity.is_zero() { "2024" } else { malformed }, format_args!("lines[{index}].quantity"),
                "{quantity} must be above zero, with up to nine digits and ten decimals",
                "{quantity} debe ser mayor que cero, con hasta nueve enteros y diez decimales";
            !line.unit_price.is_zero() && !is_valid_amount(line.unit_price, AMOUNT_LIMIT, 10) => "2369", format_args!("lines[{index}].unit_price"),
                "{unit_price} must be above zero, with up to twelve digits and ten decimals",
                "{unit_price} debe ser mayor que cero, con hasta doce enteros y diez decimales";
            line.plastic_bag && !is_valid_amount(quantity, dec!(100_000), 0) => "2892", format_args!("lines[{index}].quantity"),
                "{quantity} must be a whole number of bags, up to 99999",
                "{quantity} debe ser un número entero de bolsas, hasta 99999";
            line.free.is_some() && (line.discount.or(line.charge).is_some() || line.isc.is_some()) => "free_line", format_args!("lines[{index}].free"),
                "a free line has no discount, charge or ISC", "una línea gratuita no lleva descuento, cargo ni ISC";
        }
        self.check_amount("2955", format_args!("lines[{index}].discount"), line.discount);
        self.check_amount("2955", format_args!("lines[{index}].charge"), line.charge);
        line.isc.iter().for_each(|isc| self.check_isc(index, line, isc));
        if self.validator.count_findings() > finding_count {
            return;
        }
        let (amount, per_unit) =
            (calculate_line_amount(line), line.isc.as_ref().and_then(|isc| isc.amount).unwrap_or_default());
        reject_if! { self.validator,
            amount < ZERO || amount.max(per_unit * quantity) >= AMOUNT_LIMIT => "2370", format_args!("lines[{index}]"),
                "the line amount {amount} is below zero or over twelve digits",
                "el importe de la línea, {amount}, es negativo o supera los doce enteros";
            amount.is_zero() && line.free.is_some() => "3224", format_args!("lines[{index}].unit_price"),
                "{unit_price} makes the line amount zero; a free line has its market price, a cent at least",
                "{unit_price} da un importe de cero; una línea gratuita lleva su precio de mercado, de un céntimo al menos";
            amount.is_zero() && line.free.is_none() && !corrects_no_amount => "3105", format_args!("lines[{index}]"),
                "the line amount is zero; a free line is marked `free` and has its market price",
                "el importe de la línea es cero; un obsequio se marca con `free` y lleva su precio de mercado";
        }
    }

    fn check_isc(&mut self, index: usize, line: &SunatLine, &SunatIsc { system, rate, amount }: &SunatIsc) {
        let field = format_args!("lines[{index}].isc");
        let (takes_rate, takes_amount) = (system != SunatIscSystem::Fixed, system != SunatIscSystem::Value);
        let [rate_value, amount_value] = [rate, amount].map(Option::unwrap_or_default);
        reject_if! { self.validator,
            line.tax() == SunatTax::Ivap => "2650", field,
                "an `ivap` line cannot have ISC",
                "una línea `ivap` no lleva ISC";
            line.tax() == SunatTax::Export => "3223", field,
                "an `export` line cannot have ISC",
                "una línea `export` no lleva ISC";
            rate.is_some() != takes_rate || amount.is_some() != takes_amount => "3104", field,
                "wrong fields for system `{system}`: `value` takes a rate, `fixed` an amount, and `retail_price` both",
                "campos incorrectos para el sistema `{system}`: `value` lleva rate, `fixed` lleva amount y `retail_price` ambos";
            rate.is_some_and(|rate| !is_valid_amount(rate, dec!(1000), 5)) => "3102", format_args!("{field}.rate"),
                "{rate_value} must be above zero, with up to three digits and five decimals",
                "{rate_value} debe ser mayor que cero, con hasta tres enteros y cinco decimales";
            amount.is_some_and(|amount| !is_valid_amount(amount, AMOUNT_LIMIT, 10)) => "2033", format_args!("{field}.amount"),
                "{amount_value} must be above zero, with up to twelve digits and ten decimals",
                "{amount_value} debe ser mayor que cero, con hasta doce enteros y diez decimales";
        }
    }

    fn check_amount(&mut self, code: &str, field: impl Display, amount: Option<Decimal>) {
        let value = amount.unwrap_or_default();
        reject_if! { self.validator,
            amount.is_some_and(|amount| !is_valid_amount(amount, AMOUNT_LIMIT, 2)) => code, field,
                "{value} must be above zero, with up to twelve digits and two decimals",
                "{value} debe ser mayor que cero, con hasta doce enteros y dos decimales";
        }
    }

    pub(super) fn check_line_amounts(
        &mut self,
        &CalculatedAmounts { ref lines, bag_tax, .. }: &CalculatedAmounts,
    ) {
        // A credit note's line may be reduced to zero by its share of the original's discount and advances.
        let min_value = if self.invoice.kind() == SunatKind::CreditNote { ZERO } else { MIN_UNIT_VALUE };
        for (index, (line, amounts)) in self.invoice.lines.iter().zip(lines).enumerate() {
            let with_taxes =
                (amounts.value + amounts.igv + amounts.isc.amount + amounts.icbper) / line.quantity;
            let has_no_value = amounts.value.min(amounts.unit_value.round_dp(10)) < min_value;
            let (value, unit_price, isc) = (amounts.value, line.unit_price, amounts.isc.amount);
            reject_if! { self.validator,
                has_no_value && calculate_line_amount(line) > ZERO => "2370", format_args!("lines[{index}]"),
                "the line value after taxes and discounts is {value}, which is too small",
                "el valor de venta tras impuestos y descuentos es {value}, demasiado pequeño";
                with_taxes.max(amounts.unit_value) >= AMOUNT_LIMIT => "2367", format_args!("lines[{index}].unit_price"),
                "{unit_price} has over twelve digits with its taxes",
                "{unit_price} supera los doce enteros con sus impuestos";
                line.isc.is_some() && amounts.isc.amount <= ZERO => "3108", format_args!("lines[{index}].isc"),
                "the ISC is {isc}, which is less than a cent",
                "el ISC es {isc}, y no llega a un céntimo";
                line.plastic_bag && bag_tax >= dec!(1000) => "2892", "exchange_rate",
                "the tax per bag is {bag_tax}, which has over three digits",
                "el impuesto por bolsa es {bag_tax}, que supera los tres enteros";
            }
        }
    }

    pub(super) fn check_totals(&mut self, amounts: &CalculatedAmounts) {
        let (invoice, CalculatedAmounts { totals, lines, groups, total_in_soles, pending, .. }) =
            (self.invoice, amounts);
        let total = totals.total;
        // The XML also contains the sum of the lines before any discount, and the total with its perception.
        let undiscounted = lines
            .iter()
            .map(|line| line.value + line.discount + line.igv + line.isc.amount + line.icbper)
            .sum();
        let isc_base = lines.iter().map(|line| line.isc.base).sum();
        let sums = [
            total,
            totals.gross,
            totals.untaxed_charges,
            undiscounted,
            isc_base,
            *pending,
            total_in_soles + totals.perception,
        ];
        let is_negative = totals.igv < ZERO || groups.iter().any(TaxGroup::is_negative);
        reject_if! { self.validator,
            total < ZERO || sums.into_iter().any(|sum| sum >= AMOUNT_LIMIT) => "2062", "lines",
                "the total is {total}; no sum may be below zero or over twelve digits", "el total es {total}; ninguna suma puede ser negativa ni superar los doce enteros";
            is_negative => "2999", if invoice.advances.is_empty() { "discount" } else { "advances" },
                "the discount and advances exceed the value of the lines that they apply to",
                "el descuento y los anticipos superan el valor de las líneas a las que corresponden";
        }
        let Some(taxed) = groups.iter().find(|group| group.tax.is_taxable() && !is_negative) else { return };
        let taxed_lines = invoice.lines.iter().zip(lines).filter(|(line, _)| line.tax().is_taxable());
        let base = taxed.declared + taxed_lines.map(|(_, amounts)| amounts.isc.amount).sum::<Decimal>();
        let exceeds_tolerance =
            |tax: Decimal, base: Decimal| (tax - base * totals.rate / dec!(100)).abs() > Decimal::ONE;
        let before_advances = totals.gross - totals.net - totals.isc - totals.icbper;
        let code = match taxed.tax {
            _ if !exceeds_tolerance(totals.igv, base) => "3279",
            SunatTax::Ivap => "3295",
            _ => "3291",
        };
        reject_if! { self.validator,
            exceeds_tolerance(totals.igv, base) || exceeds_tolerance(before_advances, base + taxed.advances) => code, "lines",
                "the lines are so small that their rounding moves the tax by over 1.00", "las líneas son tan pequeñas que su redondeo mueve el impuesto más de 1.00";
        }
    }
}
