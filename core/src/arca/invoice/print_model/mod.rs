//! An ARCA voucher, with the data of RG 1415 (annex II) and RG 4291, and the legends that apply to it.

mod amounts;
mod names;

use rust_decimal::Decimal;

use super::input::{ArcaInvoice, ArcaPeriod, ArcaReference};
use super::payload::Voucher;
use super::regimes::{ArcaExport, ArcaTransfer};
use super::totals::round_amount;
use super::voucher_type::{Class, Regime, VoucherType};
use crate::arca::codes::VatStatus;
use crate::journal::DocumentSnapshot;
use crate::model::document::Document;
use crate::model::error::Result;
use crate::render::build_not_printable_error;
use crate::render::locale::{ARGENTINA, format_date};
use crate::render::print_model::{Badge, Field, Line, Note, PrintModel, build_field, build_fields};

const MONOTRIBUTO_CREDIT: &str = "El crédito fiscal discriminado en el presente comprobante, sólo podrá ser \
    computado a efectos del Régimen de Sostenimiento e Inclusión Fiscal para Pequeños Contribuyentes de la Ley \
    Nº 27.618";
const TRANSPARENCY: &str = "Régimen de Transparencia Fiscal al Consumidor (Ley 27.743)";
/// National taxes and internal taxes.
const NATIONAL_INDIRECT_TAX_IDS: [i32; 2] = [1, 4];
/// The codes below it are notices about the service, and not about a voucher.
const FIRST_OBSERVATION: u32 = 10_000;

pub(crate) fn build_print_model(
    DocumentSnapshot { document, input: invoice, payload: voucher }: &DocumentSnapshot<ArcaInvoice, Voucher>,
) -> Result<PrintModel> {
    let (Some(seller), Some(kind)) = (&voucher.seller, VoucherType::from_code(voucher.voucher_type)) else {
        return Err(build_not_printable_error(()));
    };
    let printed = PrintedVoucher { document, invoice, voucher, kind };
    let (lines, subtotal) = amounts::build_lines(&printed);
    let code = if voucher.caea.is_some() { "CAEA" } else { "CAE" };
    Ok(PrintModel {
        environment: document.environment,
        issuer: seller.name.clone(),
        issuer_details: vec![
            seller.address.clone(),
            names::get_vat_status_label(seller.vat_status).to_owned(),
        ],
        badge: Some(Badge { letter: names::get_letter(kind.class), code: format!("COD. {:03}", kind.code) }),
        title: names::get_title(kind).to_owned(),
        subtitle: match (kind.class, kind.regime) {
            (Class::E, _) => Some("IVA EXENTO - OPERACIÓN DE EXPORTACIÓN"),
            (_, Regime::Withholding) => Some("OPERACIÓN SUJETA A RETENCIÓN"),
            _ => None,
        },
        number: format!("Nº {:0>5}-{:08}", document.series, document.number.unwrap_or_default()),
        registration: build_fields([
            ("Fecha de emisión", document.date.map(format_date)),
            ("CUIT", Some(format_cuit(&seller.tax_id))),
            ("Ingresos Brutos", seller.gross_income_number.clone()),
            ("Inicio de actividades", seller.activity_start.map(format_date)),
        ]),
        buyer: invoice
            .export
            .as_ref()
            .map_or_else(|| printed.build_buyer_fields(), build_foreign_customer_fields),
        terms: printed.build_terms(),
        headings: Line::from_headings("Precio unitario", ["Bonif.", "IVA", ""], "Importe"),
        lines,
        subtotals: amounts::build_subtotals(&printed, subtotal),
        total: build_field("Total", printed.format_money(document.total)),
        notes: printed.build_notes(),
        legend: "Comprobante autorizado".to_owned(),
        authorization: build_fields([
            (&*format!("{code} Nº"), document.authorization_code.clone()),
            (&*format!("Fecha de Vto. del {code}"), document.authorization_expires.map(format_date)),
        ]),
    })
}

struct PrintedVoucher<'a> {
    document: &'a Document,
    invoice: &'a ArcaInvoice,
    voucher: &'a Voucher,
    kind: VoucherType,
}

impl PrintedVoucher<'_> {
    fn format_money(&self, amount: Decimal) -> String {
        ARGENTINA.format_money(&self.document.currency, amount)
    }

    fn build_buyer_fields(&self) -> Vec<Field> {
        let status = names::get_vat_status_label(self.get_buyer_status());
        let Some(buyer) = &self.invoice.buyer else { return vec![build_field("", status)] };
        let id = if buyer.id_type.has_check_digit() { format_cuit(&buyer.id) } else { buyer.id.clone() };
        build_fields([
            ("Cliente", buyer.name.clone()),
            (names::get_id_type_label(buyer.id_type), Some(id)),
            ("Domicilio", buyer.address.clone()),
            ("Condición IVA", Some(status.to_owned())),
        ])
    }

    fn get_buyer_status(&self) -> VatStatus {
        self.invoice.buyer.as_ref().and_then(|buyer| buyer.vat_status).unwrap_or(VatStatus::FinalConsumer)
    }

    fn build_terms(&self) -> Vec<Field> {
        let Self { document, invoice, voucher, .. } = self;
        let period =
            |period: &ArcaPeriod| format!("{} al {}", format_date(period.start), format_date(period.end));
        let mut terms = build_fields([
            ("Período facturado", voucher.service_period.as_ref().map(period)),
            (
                "Vencimiento del pago",
                document.date.and_then(|date| voucher.get_payment_due(date)).map(format_date),
            ),
            ("Período asociado", voucher.associated_period.as_ref().map(period)),
            ("Moneda", invoice.currency.clone()),
            (
                "Tipo de cambio",
                invoice.currency.as_ref().map(|_| ARGENTINA.format_amount(voucher.exchange_rate)),
            ),
        ]);
        if let Some(export) = &invoice.export {
            let location = export.incoterms_place.as_deref().unwrap_or_default();
            terms.extend(build_fields([
                ("Forma de pago", export.payment_terms.clone()),
                ("Incoterms", export.incoterms.as_ref().map(|term| format!("{term} {location}"))),
            ]));
        }
        if let Some(fce) = &invoice.fce {
            let transfer = fce.transfer.map(|transfer| match transfer {
                ArcaTransfer::Sca => "Sistema de Circulación Abierta",
                ArcaTransfer::Adc => "Agente de Depósito Colectivo",
            });
            terms.extend(build_fields([
                ("CBU del emisor", fce.cbu.clone()),
                ("Alias", fce.alias.clone()),
                ("Transferencia", transfer.map(str::to_owned)),
                ("Anulación", fce.annuls.then(|| "Sí".to_owned())),
            ]));
        }
        terms
    }

    fn build_notes(&self) -> Vec<Note> {
        let Self { document, invoice, voucher, kind } = self;
        let mut notes = Vec::from_iter(build_list_note(
            "Comprobantes asociados",
            voucher.associated.iter().map(format_reference),
        ));
        if let Some(ArcaExport { permits, country, remarks, .. }) = &invoice.export {
            let permits = permits.iter().map(|permit| {
                format!("{} ({})", permit.id, names::get_destination_name(permit.country.unwrap_or(*country)))
            });
            notes.extend(build_list_note("Permisos de embarque", permits));
            notes.extend(build_list_note("Observaciones", remarks.iter().cloned()));
        }
        let in_pesos = invoice.currency.as_ref().and(document.total.checked_mul(voucher.exchange_rate));
        notes.extend(in_pesos.map(|pesos| {
            let pesos = ARGENTINA.format_money(ARGENTINA.currency, round_amount(pesos));
            Note::from_amounts("", vec![build_field("Total en pesos, al tipo de cambio indicado", pesos)])
        }));
        if kind.class == Class::A {
            // RG 4291 asks for the codes that limit the buyer's tax credit. A CAEA's would come after printing.
            let codes = document.findings.iter().filter_map(|finding| finding.code.parse::<u32>().ok());
            let codes = codes.filter(|code| *code >= FIRST_OBSERVATION && voucher.caea.is_none());
            notes
                .extend(build_list_note("Observaciones de ARCA", codes.map(|code| format!("Código {code}"))));
            notes.extend(
                self.get_buyer_status().is_monotributo().then(|| Note::from_text("", MONOTRIBUTO_CREDIT)),
            );
        }
        notes.extend((kind.class == Class::B).then(|| self.build_transparency_note()));
        notes
    }

    fn build_transparency_note(&self) -> Note {
        let totals = &self.voucher.totals;
        let national = totals.tax_amounts.iter().filter(|tax| NATIONAL_INDIRECT_TAX_IDS.contains(&tax.id));
        let national: Decimal = national.map(|tax| tax.amount).sum();
        let amounts = vec![
            build_field("IVA Contenido", self.format_money(totals.vat)),
            build_field("Otros Impuestos Nacionales Indirectos", self.format_money(national)),
        ];
        Note::from_amounts(TRANSPARENCY, amounts)
    }
}

fn build_foreign_customer_fields(export: &ArcaExport) -> Vec<Field> {
    build_fields([
        ("Cliente", Some(export.customer_name.clone())),
        ("Domicilio", Some(export.customer_address.clone())),
        ("ID impositivo", export.customer_tax_id.clone()),
        ("CUIT país", export.country_cuit.clone()),
        ("Destino", Some(names::get_destination_name(export.country))),
    ])
}

fn format_reference(
    &ArcaReference { voucher_type, point_of_sale, number, date, .. }: &ArcaReference,
) -> String {
    let name = match VoucherType::from_code(voucher_type) {
        Some(kind) => format!("{} {}", names::get_title(kind), names::get_letter(kind.class)),
        None => format!("Tipo {voucher_type:03}"),
    };
    let date = date.map(|date| format!(" del {}", format_date(date))).unwrap_or_default();
    format!("{name} {point_of_sale:05}-{number:08}{date}")
}

/// One item a line, or nothing if there is none.
fn build_list_note(title: &str, items: impl Iterator<Item = String>) -> Option<Note> {
    let text: String = items.map(|item| item + "\n").collect();
    (!text.is_empty()).then(|| Note::from_text(title, text))
}

/// A CUIT as it is written: `20-11111111-2`.
fn format_cuit(id: &str) -> String {
    match (id.get(..2), id.get(2..10), id.get(10..)) {
        (Some(kind), Some(number), Some(check)) => format!("{kind}-{number}-{check}"),
        _ => id.to_owned(),
    }
}
