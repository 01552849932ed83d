//! The printed representation of a SUNAT voucher. The issuer, legends and digest come from the signed XML.

use super::payload::InvoicePayload;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::input::{SunatInvoice, SunatLine, SunatNote};
use super::totals::{SunatTotals, calculate_line_amount};
use crate::encoding::xml;
use crate::encoding::xml::NodeExt;
use crate::journal::DocumentSnapshot;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::render::build_not_printable_error;
use crate::render::locale::{PERU, format_date};
use crate::render::print_model::{Field, Line, Note, PrintModel, build_field, build_fields};
use crate::sunat::codes::{SunatIdType, SunatTax};

const AMOUNT_IN_WORDS: &str = "1000";

pub(in crate::sunat) fn build_print_model(
    DocumentSnapshot { document, payload, input: invoice }: &DocumentSnapshot<SunatInvoice, InvoicePayload>,
    signed: &str,
) -> Result<PrintModel> {
    if invoice.printed.is_some() {
        let key = &document.key;
        return Err(Error::not_allowed(finding!(
            "not_printable",
            "key",
            "{key:?} is the record of a paper voucher, and that paper is the customer's copy",
            "{key:?} es el registro de un comprobante en papel, y ese papel es el ejemplar del cliente",
        )));
    }
    let InvoicePayload { is_boleta, totals, .. } = payload.clone();
    let tree = xml::parse(signed).map_err(build_not_printable_error)?;
    let root = tree.root_element();
    let printed = PrintedInvoice { invoice, totals, is_boleta, currency: &document.currency, root };

    let get_issuer_text =
        |path: &[&'static str]| get_text_at(root, &[&["AccountingSupplierParty", "Party"], path].concat());
    let (name, trade_name) =
        (get_issuer_text(&["PartyLegalEntity", "RegistrationName"]), get_issuer_text(&["PartyName", "Name"]));
    let address = get_issuer_text(&["PartyLegalEntity", "RegistrationAddress", "AddressLine", "Line"]);
    let title = match document.voucher_type {
        1 => "factura",
        3 => "boleta de venta",
        7 => "nota de crédito",
        8 => "nota de débito",
        other => return Err(build_not_printable_error(other)),
    };
    let digest = root.descendants().find(|node| node.tag_name().name() == "DigestValue");
    Ok(PrintModel {
        environment: document.environment,
        issuer_details: [trade_name.as_ref().and(name.clone()), address].into_iter().flatten().collect(),
        issuer: trade_name.or(name).unwrap_or_default(),
        badge: None,
        title: format!("{title} electrónica").to_uppercase(),
        subtitle: None,
        number: format_document_number(&document.series, document.number.unwrap_or_default()),
        registration: build_fields([
            ("RUC", Some(document.issuer.clone())),
            ("Fecha de emisión", document.date.map(format_date)),
            ("Hora", get_text_at(root, &["IssueTime"])),
        ]),
        buyer: printed.list_buyer_fields(),
        terms: printed.list_term_fields(),
        headings: match invoice.prices_include_tax {
            true => Line::from_headings("P. unitario", ["Dscto.", "Cargo", "Valor de venta"], "Importe"),
            false => Line::from_headings("V. unitario", ["Dscto.", "Cargo", "P. unitario"], "Valor de venta"),
        },
        lines: printed.list_lines(),
        subtotals: vec![printed.list_adjustments(), printed.list_subtotals()],
        total: build_field("Importe total", printed.format_money(document.total)),
        notes: printed.list_notes(),
        legend: format!("Representación impresa de la {title} electrónica"),
        authorization: build_fields([("Valor resumen", digest.map(|digest| digest.get_text().to_owned()))]),
    })
}

struct PrintedInvoice<'a> {
    invoice: &'a SunatInvoice,
    totals: SunatTotals,
    is_boleta: bool,
    currency: &'a str,
    root: Node<'a, 'a>,
}

impl PrintedInvoice<'_> {
    fn list_buyer_fields(&self) -> Vec<Field> {
        let Some(buyer) = &self.invoice.buyer else { return vec![build_field("Cliente", "CLIENTES VARIOS")] };
        let id = match buyer.id_type {
            SunatIdType::Ruc => "RUC",
            SunatIdType::Dni => "DNI",
            SunatIdType::ForeignerCard => "Carné de extranjería",
            SunatIdType::Passport => "Pasaporte",
            _ => "Documento",
        };
        let (name, address) = (Some(buyer.name.clone()), buyer.address.clone());
        build_fields([("Cliente", name), (id, Some(buyer.id.clone())), ("Dirección", address)])
    }

    fn list_term_fields(&self) -> Vec<Field> {
        let SunatInvoice { note, instalments, exchange_rate, purchase_order, .. } = self.invoice;
        let payment = match instalments.is_empty() {
            true => (note.is_none() && !self.is_boleta).then_some("Contado"),
            false => Some("Crédito"),
        };
        let original = if self.is_boleta { "Boleta de venta" } else { "Factura" };
        let modified =
            |note: &SunatNote| format!("{original} {}", format_document_number(&note.series, note.number));
        build_fields([
            ("Moneda", Some(if self.currency == PERU.currency { "Soles" } else { self.currency }.to_owned())),
            ("Tipo de cambio", exchange_rate.map(|rate| PERU.format_amount(rate))),
            ("Forma de pago", payment.map(str::to_owned)),
            ("Orden de compra", purchase_order.clone()),
            ("Modifica a", note.as_ref().map(modified)),
            ("Motivo", note.as_ref().map(|note| format!("{:02} - {}", note.reason, note.description))),
        ])
    }

    /// Prices are on the tax basis of the input, with the other basis in an extra column.
    fn list_lines(&self) -> Vec<Line> {
        let signed = self.root.children().filter(|node| node.tag_name().name().ends_with("Line"));
        let build_line = |(line, signed): (&SunatLine, Node)| {
            let other_basis = match self.invoice.prices_include_tax {
                true if self.is_boleta => None,
                true => get_text_at(signed, &["LineExtensionAmount"]),
                false => {
                    get_text_at(signed, &["PricingReference", "AlternativeConditionPrice", "PriceAmount"])
                }
            };
            let other_basis =
                other_basis.and_then(|text| text.parse().ok()).map(|amount: Decimal| amount.round_dp(4));
            let remark = match (line.free, line.tax) {
                (Some(_), _) => " (gratuito)",
                (_, Some(SunatTax::Exonerated)) => " (exonerado)",
                (_, Some(SunatTax::Unaffected)) => " (inafecto)",
                _ => "",
            };
            let details = [line.discount, line.charge, other_basis.filter(|_| line.free.is_none())];
            Line {
                code: line.code.clone().unwrap_or_default(),
                description: format!("{}{remark}", line.description),
                quantity: format!("{} {}", PERU.format_number(line.quantity), get_unit_label(line)),
                price: PERU.format_amount(line.unit_price),
                details: details
                    .map(|amount| amount.map(|amount| PERU.format_amount(amount)).unwrap_or_default()),
                amount: PERU.format_amount(calculate_charged_amount(line)),
            }
        };
        self.invoice.lines.iter().zip(signed).map(build_line).collect()
    }

    /// Returns the discounts, charges and advances that the declared values already include.
    fn list_adjustments(&self) -> Vec<Field> {
        let SunatInvoice { lines, discount, charge, advances, .. } = self.invoice;
        // The shares of lines with no tax come after the declared values, in the breakdown.
        let (untaxed_discount, untaxed_charge) =
            (self.totals.untaxed_discounts, self.calculate_untaxed_charge());
        let mut rows = self.list_nonzero_fields([
            (
                if untaxed_discount.is_zero() { "Descuento global" } else { "Descuento de op. gravadas" },
                untaxed_discount - discount.unwrap_or_default(),
            ),
            (
                if untaxed_charge.is_zero() { "Cargo global" } else { "Cargo de op. gravadas" },
                charge.unwrap_or_default() - untaxed_charge,
            ),
        ]);
        rows.extend(advances.iter().map(|advance| {
            build_field(
                format!("Anticipo {}", format_document_number(&advance.series, advance.number)),
                self.format_money(-advance.amount),
            )
        }));
        if !rows.is_empty() {
            rows.insert(
                0,
                build_field("Subtotal", self.format_money(lines.iter().map(calculate_charged_amount).sum())),
            );
        }
        rows
    }

    fn calculate_untaxed_charge(&self) -> Decimal {
        self.totals.untaxed_charges - self.invoice.service_charge.unwrap_or_default()
    }

    /// Returns the amounts that add up to the total.
    fn list_subtotals(&self) -> Vec<Field> {
        let (Self { invoice, totals, .. }, service) = (self, self.invoice.service_charge.unwrap_or_default());
        let mut rows = self.list_nonzero_fields([
            ("Op. gravada", totals.taxed),
            ("Op. exonerada", totals.exonerated),
            ("Op. inafecta", totals.unaffected),
            ("Exportación", totals.export),
            ("Descuento de op. no gravadas", -totals.untaxed_discounts),
            ("Cargo de op. no gravadas", self.calculate_untaxed_charge()),
            ("ISC", totals.isc),
        ]);
        let tax =
            if invoice.lines.iter().any(|line| line.tax == Some(SunatTax::Ivap)) { "IVAP" } else { "IGV" };
        rows.push(build_field(
            format!("{tax} {}", PERU.format_percent(totals.rate)),
            self.format_money(totals.igv),
        ));
        rows.extend(self.list_nonzero_fields([
            ("ICBPER", totals.icbper),
            ("Recargo al consumo", service),
            ("Redondeo", invoice.rounding.unwrap_or_default()),
        ]));
        rows
    }

    fn list_notes(&self) -> Vec<Note> {
        let Self { invoice, totals, .. } = self;
        let legend = |note: Node| match note.attribute("languageLocaleID")? {
            AMOUNT_IN_WORDS => Some(Note::from_text(note.get_text(), "")),
            _ => Some(Note::from_text("", note.get_text())),
        };
        let mut notes: Vec<_> = self.root.find_children("Note").filter_map(legend).collect();
        let soles = |amount| PERU.format_money(PERU.currency, amount);
        let mut other_amounts = self
            .list_nonzero_fields([("Op. gratuitas", totals.free), ("Retención del IGV", totals.retention)]);
        if invoice.perception.is_some() {
            other_amounts.push(build_field("Percepción", soles(totals.perception)));
            other_amounts.extend(
                self.find_term_amount("Percepcion")
                    .map(|total| build_field("Total con percepción", soles(total))),
            );
        }
        notes.extend((!other_amounts.is_empty()).then(|| Note::from_amounts("", other_amounts)));
        notes.extend(invoice.detraction.as_ref().map(|detraction| {
            let amounts = vec![
                build_field("Bien o servicio", format!("{:03}", detraction.code)),
                build_field("Cuenta en el Banco de la Nación", &detraction.account),
                build_field(
                    format!("Monto ({})", PERU.format_percent(detraction.rate)),
                    soles(totals.detraction),
                ),
            ];
            Note::from_amounts("Detracción", amounts)
        }));
        notes.extend(self.find_term_amount("FormaPago").map(|pending| {
            let mut amounts = vec![build_field("Monto neto pendiente de pago", self.format_money(pending))];
            for (number, (instalment, amount)) in
                (1..).zip(invoice.instalments.iter().zip(&totals.instalments))
            {
                amounts.push(build_field(
                    format!("Cuota {number}, vence el {}", format_date(instalment.due)),
                    self.format_money(*amount),
                ));
            }
            Note::from_amounts("Información del crédito", amounts)
        }));
        notes
    }

    /// The amount of the first payment term with `id`.
    fn find_term_amount(&self, id: &str) -> Option<Decimal> {
        self.root
            .find_children("PaymentTerms")
            .find(|terms| terms.find_text("ID") == Some(id))?
            .parse_required("Amount")
            .ok()
    }

    fn list_nonzero_fields<const N: usize>(&self, amounts: [(&str, Decimal); N]) -> Vec<Field> {
        build_fields(
            amounts.map(|(label, amount)| (label, (!amount.is_zero()).then(|| self.format_money(amount)))),
        )
    }

    fn format_money(&self, amount: Decimal) -> String {
        PERU.format_money(self.currency, amount)
    }
}

fn format_document_number(series: &str, number: i64) -> String {
    format!("{series}-{number:08}")
}

fn calculate_charged_amount(line: &SunatLine) -> Decimal {
    if line.free.is_some() { Decimal::ZERO } else { calculate_line_amount(line) }
}

/// The usual short name of a unit of catalog 03, or else its code.
fn get_unit_label(line: &SunatLine) -> &str {
    match line.unit.as_deref().unwrap_or("NIU") {
        "NIU" => "und",
        "ZZ" => "serv",
        "KGM" => "kg",
        "GRM" => "g",
        "TNE" => "t",
        "LTR" => "L",
        "GLL" => "gal",
        "MTR" => "m",
        "MTK" => "m²",
        "MTQ" => "m³",
        "HUR" => "h",
        "BX" => "caja",
        "DZN" => "doc",
        code => code,
    }
}

fn get_text_at<'a>(node: Node<'a, 'a>, path: &[&'a str]) -> Option<String> {
    path.iter().try_fold(node, |node, name| node.find_child(name)).map(|node| node.get_text().to_owned())
}
