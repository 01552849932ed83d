//! Facturas, boletas and notes in UBL 2.1.

use rust_decimal::Decimal;

use super::amount_in_words::format_amount_in_words;
use super::input::{SunatInvoice, SunatLine};
use super::payload::{Seller, Voucher};
use super::totals::{CalculatedAmounts, LineAmounts, SunatTotals};
use crate::encoding::xml::XmlWriter;
use crate::model::error::Result;
use crate::model::options::{Environment, SANDBOX_MARK};
use crate::sunat::codes;
use crate::sunat::codes::{SunatIscSystem, SunatKind, SunatTax};
use crate::sunat::ubl::party::{write_legal_entity, write_party_id, write_signatory};
use crate::sunat::ubl::writer::{
    AmountWriter, SignedXml, to_single_line, write_billing_reference, write_signed_document,
    write_tax_category,
};

const SOLES: AmountWriter = AmountWriter(codes::SOLES);

pub(in crate::sunat) fn sign_voucher(seller: &Seller, voucher: &Voucher, number: i64) -> Result<SignedXml> {
    let Voucher { invoice, amounts, date, time, signed_at } = voucher;
    let (root, totals_element, line_element, quantity_element) = match invoice.kind() {
        SunatKind::CreditNote => {
            ("CreditNote", "cac:LegalMonetaryTotal", "cac:CreditNoteLine", "cbc:CreditedQuantity")
        }
        SunatKind::DebitNote => {
            ("DebitNote", "cac:RequestedMonetaryTotal", "cac:DebitNoteLine", "cbc:DebitedQuantity")
        }
        _ => ("Invoice", "cac:LegalMonetaryTotal", "cac:InvoiceLine", "cbc:InvoicedQuantity"),
    };
    let writer = AmountWriter(invoice.currency());
    let sections = InvoiceWriter { seller, invoice, amounts, totals: &amounts.totals, writer };
    write_signed_document(seller, root, *signed_at, |xml| {
        xml.write_text("cbc:UBLVersionID", "2.1");
        xml.write_text("cbc:CustomizationID", "2.0");
        xml.write_text("cbc:ID", format_args!("{}-{number}", invoice.series));
        xml.write_text("cbc:IssueDate", date);
        xml.write_optional("cbc:IssueTime", time.map(|time| time.strftime("%T")));
        if invoice.note.is_none() {
            let operation = [("listID", invoice.operation())];
            xml.write_text_with(
                "cbc:InvoiceTypeCode",
                &operation,
                format_args!("{:02}", invoice.kind().code()),
            );
        }
        sections.write_legends(xml);
        xml.write_text("cbc:DocumentCurrencyCode", writer.0);
        sections.write_references(xml);
        write_signatory(xml, seller);
        sections.write_parties(xml);
        sections.write_payment(xml);
        if invoice.note.is_none() {
            sections.write_adjustments(xml);
        }
        sections.write_taxes(xml);
        xml.write_element(totals_element, |xml| sections.write_monetary_totals(xml));
        for (line_number, (input, amounts)) in (1..).zip(invoice.lines.iter().zip(&amounts.lines)) {
            xml.write_element(line_element, |xml| {
                xml.write_text("cbc:ID", line_number);
                xml.write_text_with(
                    quantity_element,
                    &[("unitCode", input.unit.as_deref().unwrap_or("NIU"))],
                    input.quantity,
                );
                sections.write_line(xml, input, amounts);
            });
        }
    })
}

struct InvoiceWriter<'a> {
    seller: &'a Seller,
    invoice: &'a SunatInvoice,
    amounts: &'a CalculatedAmounts,
    totals: &'a SunatTotals,
    writer: AmountWriter<'a>,
}

impl InvoiceWriter<'_> {
    fn write_legends(&self, xml: &mut XmlWriter) {
        let (invoice, words) = (self.invoice, format_amount_in_words(self.totals.total, self.writer.0));
        let free = "TRANSFERENCIA GRATUITA DE UN BIEN Y/O SERVICIO PRESTADO GRATUITAMENTE";
        let legends = [
            (true, "1000", words.as_str()),
            (self.amounts.groups.is_empty(), "1002", free),
            (invoice.perception.is_some(), "2000", "COMPROBANTE DE PERCEPCIÓN"),
            (invoice.detraction.is_some(), "2006", "Operación sujeta a detracción"),
            (invoice.has_tax(SunatTax::Ivap), "2007", "Operación sujeta al IVAP"),
        ];
        for (_, code, text) in legends.into_iter().filter(|(applies, ..)| *applies) {
            xml.write_text_with("cbc:Note", &[("languageLocaleID", code)], text);
        }
        if self.seller.environment == Environment::Sandbox {
            xml.write_text("cbc:Note", format_args!("{SANDBOX_MARK}: SIN VALOR FISCAL"));
        }
    }

    fn write_references(&self, xml: &mut XmlWriter) {
        let invoice = self.invoice;
        if let Some(note) = &invoice.note {
            let id = format_args!("{}-{}", note.series, note.number);
            xml.write_element("cac:DiscrepancyResponse", |xml| {
                xml.write_text("cbc:ReferenceID", id);
                xml.write_text("cbc:ResponseCode", format_args!("{:02}", note.reason));
                xml.write_text("cbc:Description", to_single_line(&note.description));
            });
            return write_billing_reference(xml, id, invoice.base_kind().code());
        }
        if let Some(order) = &invoice.purchase_order {
            xml.write_element("cac:OrderReference", |xml| xml.write_text("cbc:ID", order.trim()));
        }
        for (line_number, advance) in (1..).zip(&invoice.advances) {
            let kind = SunatKind::from_referenced_series(&advance.series).unwrap_or(invoice.base_kind());
            xml.write_element("cac:AdditionalDocumentReference", |xml| {
                xml.write_text("cbc:ID", format_args!("{}-{}", advance.series, advance.number));
                xml.write_text("cbc:DocumentTypeCode", if kind == SunatKind::Factura { "02" } else { "03" });
                xml.write_text("cbc:DocumentStatusCode", line_number);
                xml.write_element("cac:IssuerParty", |xml| write_party_id(xml, "6", &self.seller.ruc));
            });
        }
    }

    fn write_parties(&self, xml: &mut XmlWriter) {
        let Seller { ruc, name, address, trade_name, establishment, .. } = self.seller;
        xml.write_nested(&["cac:AccountingSupplierParty", "cac:Party"], |xml| {
            write_party_id(xml, "6", ruc);
            trade_name.iter().for_each(|name| {
                xml.write_element("cac:PartyName", |xml| xml.write_text("cbc:Name", name.trim()))
            });
            write_legal_entity(xml, name, Some(address), Some(establishment));
        });
        xml.write_nested(&["cac:AccountingCustomerParty", "cac:Party"], |xml| match &self.invoice.buyer {
            Some(buyer) => {
                write_party_id(xml, buyer.id_type.code(), &buyer.id);
                write_legal_entity(xml, &buyer.name, buyer.address.as_deref(), None);
            }
            None => {
                write_party_id(xml, "-", "-");
                write_legal_entity(xml, "CLIENTES VARIOS", None, None);
            }
        });
        if let Some(country) = &self.invoice.country_of_use {
            xml.write_nested(
                &["cac:Delivery", "cac:DeliveryLocation", "cac:Address", "cac:Country"],
                |xml| {
                    xml.write_text("cbc:IdentificationCode", country);
                },
            );
        }
    }

    fn write_payment(&self, xml: &mut XmlWriter) {
        let Self { invoice, totals, writer, .. } = *self;
        if let Some(detraction) = &invoice.detraction {
            xml.write_element("cac:PaymentMeans", |xml| {
                xml.write_text("cbc:ID", "Detraccion");
                xml.write_text(
                    "cbc:PaymentMeansCode",
                    format_args!("{:03}", detraction.payment_means.unwrap_or(1)),
                );
                xml.write_element("cac:PayeeFinancialAccount", |xml| {
                    xml.write_text("cbc:ID", detraction.account.trim())
                });
            });
            write_payment_terms(xml, "Detraccion", |xml| {
                xml.write_text("cbc:PaymentMeansID", format_args!("{:03}", detraction.code));
                xml.write_text("cbc:PaymentPercent", detraction.rate);
                SOLES.write_amount(xml, "cbc:Amount", totals.detraction);
            });
        }
        if !invoice.instalments.is_empty() {
            write_payment_terms(xml, "FormaPago", |xml| {
                xml.write_text("cbc:PaymentMeansID", "Credito");
                writer.write_amount(xml, "cbc:Amount", self.amounts.pending);
            });
        } else if invoice.kind() == SunatKind::Factura {
            write_payment_terms(xml, "FormaPago", |xml| xml.write_text("cbc:PaymentMeansID", "Contado"));
        }
        for (line_number, (instalment, amount)) in
            (1..).zip(invoice.instalments.iter().zip(&totals.instalments))
        {
            write_payment_terms(xml, "FormaPago", |xml| {
                xml.write_text("cbc:PaymentMeansID", format_args!("Cuota{line_number:03}"));
                writer.write_amount(xml, "cbc:Amount", *amount);
                xml.write_text("cbc:PaymentDueDate", instalment.due);
            });
        }
        if invoice.perception.is_some() {
            let total_with_perception = self.amounts.total_in_soles + totals.perception;
            write_payment_terms(xml, "Percepcion", |xml| {
                SOLES.write_amount(xml, "cbc:Amount", total_with_perception)
            });
        }
    }

    /// Writes the invoice-level discounts, charges and advances, with the codes of catalog 53.
    fn write_adjustments(&self, xml: &mut XmlWriter) {
        let Self { invoice, amounts, totals, writer, .. } = *self;
        for (line_number, advance) in (1..).zip(&invoice.advances) {
            xml.write_element("cac:PrepaidPayment", |xml| {
                xml.write_text("cbc:ID", line_number);
                writer.write_amount(xml, "cbc:PaidAmount", advance.amount);
            });
        }
        for group in &amounts.groups {
            let (discount, charge, advances) = match group.tax {
                SunatTax::Taxed | SunatTax::Ivap => (2, 49, 4),
                SunatTax::Exonerated => (3, 50, 5),
                SunatTax::Unaffected | SunatTax::Export => (3, 50, 6),
            };
            for (code, amount) in
                [(discount, group.discount), (charge, group.charge), (advances, group.advances)]
            {
                writer.write_allowance_charge(xml, code, None, amount, group.value);
            }
        }
        writer.write_allowance_charge(xml, 46, None, invoice.service_charge.unwrap_or_default(), totals.net);
        writer.write_allowance_charge(xml, 62, Some(codes::RETENTION_RATE), totals.retention, totals.total);
        if let Some((code, rate)) = invoice.perception.map(|regime| regime.code_and_rate()) {
            SOLES.write_allowance_charge(
                xml,
                50 + code,
                Some(rate),
                totals.perception,
                amounts.total_in_soles,
            );
        }
    }

    fn write_taxes(&self, xml: &mut XmlWriter) {
        let Self { amounts, totals, writer, .. } = *self;
        xml.write_element("cac:TaxTotal", |xml| {
            writer.write_amount(xml, "cbc:TaxAmount", totals.igv + totals.isc + totals.icbper);
            for group in &amounts.groups {
                let tax = if group.tax.is_taxable() { totals.igv } else { Decimal::ZERO };
                writer.write_tax_subtotal(xml, group.tax.scheme(), Some(group.declared), tax, |_| {});
            }
            let isc_base = amounts.lines.iter().map(|line| line.isc.base).sum();
            let others = [
                (totals.free, codes::FREE, Some(totals.free), totals.free_igv),
                (totals.isc, codes::ISC, Some(isc_base), totals.isc),
                (totals.icbper, codes::ICBPER, None, totals.icbper),
            ];
            for (_, scheme, base, tax) in others.into_iter().filter(|(amount, ..)| !amount.is_zero()) {
                writer.write_tax_subtotal(xml, scheme, base, tax, |_| {});
            }
        });
    }

    fn write_monetary_totals(&self, xml: &mut XmlWriter) {
        let Self { totals, writer, .. } = *self;
        writer.write_amount(xml, "cbc:LineExtensionAmount", totals.net);
        writer.write_amount(xml, "cbc:TaxInclusiveAmount", totals.gross);
        writer.write_nonzero_amount(xml, "cbc:AllowanceTotalAmount", totals.untaxed_discounts);
        writer.write_nonzero_amount(xml, "cbc:ChargeTotalAmount", totals.untaxed_charges);
        writer.write_nonzero_amount(xml, "cbc:PrepaidAmount", totals.advances);
        writer.write_nonzero_amount(
            xml,
            "cbc:PayableRoundingAmount",
            self.invoice.rounding.unwrap_or_default(),
        );
        writer.write_amount(xml, "cbc:PayableAmount", totals.total);
    }

    fn write_line(&self, xml: &mut XmlWriter, line: &SunatLine, amounts: &LineAmounts) {
        let (writer, is_free) = (self.writer, line.free.is_some());
        let taxes = amounts.isc.amount + amounts.icbper + if is_free { Decimal::ZERO } else { amounts.igv };
        writer.write_amount(xml, "cbc:LineExtensionAmount", amounts.value);
        xml.write_nested(&["cac:PricingReference", "cac:AlternativeConditionPrice"], |xml| {
            writer.write_price(
                xml,
                if is_free { amounts.unit_value } else { (amounts.value + taxes) / line.quantity },
            );
            xml.write_text("cbc:PriceTypeCode", if is_free { "02" } else { "01" });
        });
        let base = amounts.value + amounts.discount - amounts.charge;
        writer.write_allowance_charge(xml, 0, None, amounts.discount, base);
        writer.write_allowance_charge(xml, 47, None, amounts.charge, base);
        xml.write_element("cac:TaxTotal", |xml| {
            writer.write_amount(xml, "cbc:TaxAmount", taxes);
            self.write_line_taxes(xml, line, amounts);
        });
        xml.write_element("cac:Item", |xml| {
            xml.write_text("cbc:Description", to_single_line(&line.description));
            if let Some(code) = &line.code {
                xml.write_element("cac:SellersItemIdentification", |xml| {
                    xml.write_text("cbc:ID", code.trim())
                });
            }
            if let Some(code) = &line.product_code {
                xml.write_element("cac:CommodityClassification", |xml| {
                    xml.write_text("cbc:ItemClassificationCode", code)
                });
            }
        });
        xml.write_element("cac:Price", |xml| {
            writer.write_price(xml, if is_free { Decimal::ZERO } else { amounts.unit_value })
        });
    }

    fn write_line_taxes(&self, xml: &mut XmlWriter, line: &SunatLine, amounts: &LineAmounts) {
        let (writer, tax, isc) = (self.writer, line.tax(), amounts.isc);
        let scheme = if line.free.is_some() { codes::FREE } else { tax.scheme() };
        writer.write_tax_subtotal(xml, scheme, Some(amounts.value + isc.amount), amounts.igv, |xml| {
            xml.write_text("cbc:Percent", if tax.is_taxable() { self.totals.rate } else { Decimal::ZERO });
            xml.write_text("cbc:TaxExemptionReasonCode", tax.affectation(line.free));
        });
        if let Some(input) = &line.isc {
            writer.write_tax_subtotal(xml, codes::ISC, Some(isc.base), isc.amount, |xml| {
                xml.write_text("cbc:Percent", isc.rate);
                let system = match input.system {
                    SunatIscSystem::Value => "01",
                    SunatIscSystem::Fixed => "02",
                    SunatIscSystem::RetailPrice => "03",
                };
                xml.write_text("cbc:TierRange", system);
            });
        }
        if line.plastic_bag {
            xml.write_element("cac:TaxSubtotal", |xml| {
                writer.write_amount(xml, "cbc:TaxAmount", amounts.icbper);
                xml.write_text_with("cbc:BaseUnitMeasure", &[("unitCode", "NIU")], line.quantity);
                write_tax_category(xml, codes::ICBPER, |xml| {
                    writer.write_amount(xml, "cbc:PerUnitAmount", self.amounts.bag_tax)
                });
            });
        }
    }
}

fn write_payment_terms(xml: &mut XmlWriter, id: &str, terms: impl FnOnce(&mut XmlWriter)) {
    xml.write_element("cac:PaymentTerms", |xml| {
        xml.write_text("cbc:ID", id);
        terms(xml);
    });
}
