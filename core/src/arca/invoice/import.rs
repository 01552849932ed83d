//! Imports ARCA's vouchers by range.

use rust_decimal::{Decimal, dec};

use super::audit::{compare_vouchers, validate_range};
use super::payload::Voucher;
use super::qr::build_qr_text;
use super::queries::ArcaQueries;
use super::remote_input::{build_input, derive_vat_amounts};
use super::totals::{ArcaTotals, round_amount};
use super::voucher_type::{VoucherType, get_default_service};
use crate::arca::codes::{self, ArcaService};
use crate::arca::family::InvoiceFamily;
use crate::journal::sequence::AuthorizedVoucher;
use crate::journal::{DocumentFamily, Draft, FamilyJournal, ImportedVoucher, Importer, Series};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::model::import::ImportOutcome;

/// ARCA's amounts have 13 digits before the point.
const MAX_AMOUNT: Decimal = dec!(10_000_000_000_000);

pub(in crate::arca) fn import_vouchers(
    journal: &FamilyJournal<InvoiceFamily>,
    (point_of_sale, voucher_type): (i32, i32),
    (first_number, last_number): (Option<i64>, Option<i64>),
    service: Option<ArcaService>,
) -> Result<Vec<ImportOutcome>> {
    let voucher_type = VoucherType::from_code(voucher_type).ok_or_else(|| {
        Error::invalid(finding!(
            "voucher_type",
            "voucher_type",
            "{voucher_type} is not a type that the library issues, so it cannot be imported",
            "{voucher_type} no es un tipo que la biblioteca emita, así que no se puede importar",
        ))
    })?;
    let (family, service) = (&journal.family, service.unwrap_or(get_default_service(voucher_type.code)));
    let queries = family.handlers.build_queries(family.handlers.get_handler(service)?);
    let series = queries.build_series(point_of_sale, voucher_type.code)?;
    let first_number = first_number.unwrap_or(1);
    validate_range(first_number, last_number.unwrap_or(first_number))?;
    let last_at_arca = queries.last_number(point_of_sale, voucher_type.code)?;
    let last_number = last_number.map_or(last_at_arca, |number| number.min(last_at_arca));
    validate_range(first_number, last_number.max(first_number))?;

    let reader = SeriesReader { family, queries, service, series, voucher_type };
    let mut importer = Importer::new(journal);
    for number in first_number..=last_number {
        let source = format!("{point_of_sale:05}-{number:08}");
        let copy = reader.queries.fetch_voucher(&reader.series, number)?;
        let voucher = reader.convert_voucher(&source, copy);
        importer.add_voucher(voucher.map_err(|cause| ImportOutcome::from_refusal(source, cause)))?;
    }
    importer.finish()
}

struct SeriesReader<'a> {
    family: &'a InvoiceFamily,
    queries: ArcaQueries,
    service: ArcaService,
    series: Series,
    voucher_type: VoucherType,
}

impl SeriesReader<'_> {
    fn convert_voucher(
        &self,
        source: &str,
        copy: Option<AuthorizedVoucher>,
    ) -> Result<ImportedVoucher<InvoiceFamily>, Finding> {
        let copy = copy.ok_or_else(|| {
            finding!(
                "voucher_missing",
                "",
                "ARCA shows no such voucher, though the series has reached it",
                "ARCA no muestra ese comprobante, aunque la serie ya llegó a él",
            )
        })?;
        let mut voucher =
            Voucher { voucher_type: self.voucher_type.code, ..Voucher::parse_payload(&copy.payload) };
        check_voucher(&voucher)?;
        if self.service == ArcaService::Wsmtxca {
            voucher.totals.vat_amounts = derive_vat_amounts(&voucher);
        }
        pad_amounts(&mut voucher.totals);
        voucher.exchange_rate = voucher.exchange_rate.normalize();

        let input =
            build_input(&voucher, self.service, self.series.name.parse().unwrap_or_default(), copy.date);
        let reporter = voucher.caea.as_ref().and_then(|_| self.family.handlers.find_reporter(self.service));
        let sender = reporter.map_or(&self.queries.sender, |reporter| &reporter.sender);
        Ok(ImportedVoucher {
            source: source.to_owned(),
            number: copy.number,
            date: copy.date,
            references: self.family.list_references(&input),
            qr: build_qr_text(sender.environment, &sender.issuer, &self.series, &copy),
            authorization_code: Some(copy.authorization.code.clone()),
            authorization_expires: Some(copy.authorization.expires),
            findings: copy.authorization.findings.clone(),
            signed_file: None,
            receipts: Vec::new(),
            is_voided: false,
            opens_series: false,
            draft: Draft {
                sender: sender.clone(),
                series: self.series.clone(),
                buyer_id: voucher.get_buyer_reference(),
                total: voucher.totals.total,
                currency: input.currency.as_deref().unwrap_or(codes::PESOS).to_owned(),
                given_number: Some(copy.number),
                given_date: Some(copy.date),
                sale_date: copy.date,
                deadline_ms: i64::MAX,
                payload: voucher,
                finalizer: None,
            },
            input,
            compare: Box::new(move |row, payload| compare_vouchers(row, payload, &copy)),
        })
    }
}

fn check_voucher(voucher: &Voucher) -> Result<(), Finding> {
    if let Some((first, last)) = voucher.number_range {
        return Err(finding!(
            "number_range",
            "",
            "ARCA has one total for numbers {first} to {last}, and none for each voucher",
            "ARCA tiene un solo total para los números {first} a {last}, y no uno por comprobante",
        ));
    }
    let ArcaTotals { net, vat, exempt, untaxed, other_taxes, total, vat_amounts, tax_amounts } =
        &voucher.totals;
    let mut amounts = [*net, *vat, *exempt, *untaxed, *other_taxes, *total]
        .into_iter()
        .chain(vat_amounts.iter().flat_map(|vat| [vat.base, vat.amount]))
        .chain(tax_amounts.iter().flat_map(|tax| [tax.base, tax.amount]))
        .chain(voucher.vat_subtotals.iter().map(|(_, amount)| *amount))
        .chain(voucher.items.iter().map(|item| item.amount));
    match amounts.find(|amount| amount.abs() >= MAX_AMOUNT) {
        None => Ok(()),
        Some(amount) => Err(finding!(
            "amount",
            "",
            "ARCA's copy has the amount {amount}, which has over 13 digits",
            "la copia de ARCA tiene el importe {amount}, de más de 13 dígitos",
        )),
    }
}

/// Restores the trailing zeros that a query drops.
fn pad_amounts(totals: &mut ArcaTotals) {
    let ArcaTotals { net, vat, exempt, untaxed, other_taxes, total, vat_amounts, tax_amounts } = totals;
    let amounts = [net, vat, exempt, untaxed, other_taxes, total]
        .into_iter()
        .chain(vat_amounts.iter_mut().flat_map(|vat| [&mut vat.base, &mut vat.amount]))
        .chain(tax_amounts.iter_mut().flat_map(|tax| [&mut tax.base, &mut tax.amount]));
    for amount in amounts.filter(|amount| amount.normalize().scale() <= 2) {
        *amount = round_amount(*amount);
    }
}
