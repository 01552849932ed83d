//! Reads a signed factura, boleta or note in UBL 2.1. The payload has the file's own amounts.

use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::elements::{UblElement, build_value_finding};
use super::identity::{DocumentId, check_supplier};
use super::lines::{Line, TaxSubtotals, build_input_lines, read_line};
use super::signature::verify_signature;
use crate::encoding::xml::NodeExt;
use crate::model::finding::{Finding, finding};
use crate::model::money::prorate_amount;
use crate::sunat::codes::{self, SunatIdType, SunatKind, SunatPerception, SunatTax};
use crate::sunat::invoice::input::{SunatBuyer, SunatInstalment, SunatInvoice, SunatNote, SunatPrinted};
use crate::sunat::invoice::payload::{InvoicePayload, Seller, list_billing_payments};
use crate::sunat::invoice::totals::{SunatTotals, round_to_cents};

const MAX_DOCUMENT_BYTES: usize = 8 << 20;
const MAX_LINES: usize = 10_000;
const YEARS: std::ops::Range<i16> = 2000..3000;
/// The code of catalog 53 for an IGV retention.
const RETENTION_CODE: i32 = 62;

pub(super) struct SignedVoucher {
    pub id: DocumentId,
    pub date: Date,
    pub digest: String,
    pub payload: InvoicePayload,
    /// Its prices include tax, and its lines absorb the document's discounts, charges and advances.
    pub input: SunatInvoice,
    /// Whether it is a note for exactly one voucher. One for several does not say how much it refunds of each.
    pub has_single_original: bool,
    pub qr: String,
}

pub(super) fn read_voucher(
    seller: &Seller,
    root: Node,
    kind: SunatKind,
    id: DocumentId,
    byte_count: usize,
) -> Result<SignedVoucher, Finding> {
    let line_count = list_line_elements(root).count();
    if byte_count > MAX_DOCUMENT_BYTES || line_count > MAX_LINES {
        return Err(finding!(
            "too_large",
            "",
            "the document has {byte_count} bytes and {line_count} lines; the limits are 8 MiB and {MAX_LINES} lines",
            "el comprobante tiene {byte_count} bytes y {line_count} líneas; los límites son 8 MiB y {MAX_LINES} líneas",
        ));
    }
    check_supplier(root, &seller.ruc)?;
    read_content(seller, root, kind, id, verify_signature(root)?)
}

fn list_line_elements<'a, 'input>(root: Node<'a, 'input>) -> impl Iterator<Item = Node<'a, 'input>> {
    root.children().filter(|node| node.tag_name().name().ends_with("Line"))
}

pub(super) fn read_content(
    seller: &Seller,
    root: Node,
    kind: SunatKind,
    id: DocumentId,
    digest: String,
) -> Result<SignedVoucher, Finding> {
    let version: String = root.read_required("UBLVersionID")?;
    if version != "2.1" {
        return Err(build_value_finding("UBLVersionID", &version));
    }
    let date: Date = root.read_required("IssueDate")?;
    let currency: String = root.read_required("DocumentCurrencyCode")?;
    if !codes::CURRENCIES.contains(currency.as_str()) {
        return Err(build_value_finding("DocumentCurrencyCode", &currency));
    }
    if !YEARS.contains(&date.year()) {
        return Err(build_value_finding("IssueDate", &date.to_string()));
    }
    let (base_kind, note) = (read_base_kind(root, kind, &id)?, read_note(root, kind)?);
    let lines = list_line_elements(root).map(read_line).collect::<Result<Vec<_>, _>>()?;
    let (instalments, perception) = (read_instalments(root)?, read_perception(root)?);
    let is_ivap = lines.iter().any(|line| line.input.tax() == SunatTax::Ivap);
    let totals = SunatTotals {
        rate: lines
            .iter()
            .find_map(|line| line.rate)
            .or(seller.law.igv_rate(false, date))
            .unwrap_or_default(),
        perception: perception.map_or(round_to_cents(Decimal::ZERO), |(_, _, amount)| amount),
        instalments: instalments.iter().filter_map(|instalment| instalment.amount).collect(),
        ..read_totals(root)?
    };
    let values = list_paid_values(&totals, is_ivap);
    let free_lines = lines.iter().filter(|line| line.input.free.is_some());
    let payload = InvoicePayload {
        is_boleta: base_kind == SunatKind::Boleta,
        buyer: read_buyer(root),
        modified_document: note.as_ref().map(|note| format!("{}-{}", note.series, note.number)),
        is_ivap,
        billing_payments: list_billing_payments(
            values,
            free_lines.map(|line| (line.input.tax(), line.value)),
        ),
        perception: perception.map(|(regime, base, _)| (regime, base)),
        totals,
    };
    let input = SunatInvoice {
        series: id.series.clone(),
        buyer: payload.buyer.clone().and_then(|buyer| build_buyer(root, buyer)),
        date: Some(date),
        currency: Some(currency),
        instalments,
        perception: perception.map(|(regime, ..)| regime),
        note,
        printed: codes::is_printed_series(&id.series)
            .then_some(SunatPrinted { kind: base_kind, number: id.number }),
        ..build_amounts_input(&payload.totals, values, lines)
    };
    let input = input.into_canonical();
    let (id_type, buyer_id) = payload.buyer.as_ref().map_or(("-", "-"), |[id_type, id, _]| (id_type, id));
    let (DocumentId { voucher_type, series, number }, SunatTotals { igv, total, .. }) =
        (&id, &payload.totals);
    let ruc = &seller.ruc;
    let qr = format!(
        "{ruc}|{voucher_type:02}|{series}|{number}|{igv}|{total}|{date}|{id_type}|{buyer_id}|{digest}"
    );
    let has_single_original = kind.is_note() && root.find_children("BillingReference").count() == 1;
    Ok(SignedVoucher { id, date, digest, payload, input, has_single_original, qr })
}

/// Factura or boleta: the kind of the voucher or, for a note, of its original.
fn read_base_kind(root: Node, kind: SunatKind, id: &DocumentId) -> Result<SunatKind, Finding> {
    let original_type = root.read_text("BillingReference/InvoiceDocumentReference/DocumentTypeCode");
    match SunatKind::from_series(&id.series) {
        Some(base_kind) if kind.is_note() || kind == base_kind => Ok(base_kind),
        _ if !codes::is_printed_series(&id.series) => Err(build_value_finding("ID", &id.to_string())),
        _ if kind == SunatKind::Boleta || original_type.as_deref() == Some("03") => Ok(SunatKind::Boleta),
        _ => Ok(SunatKind::Factura),
    }
}

fn read_note(root: Node, kind: SunatKind) -> Result<Option<SunatNote>, Finding> {
    if !kind.is_note() {
        return Ok(None);
    }
    // A debit note for a penalty may have no original.
    let original = root.read_text("BillingReference/InvoiceDocumentReference/ID");
    let original = original.and_then(|id| DocumentId::parse(0, &id));
    let (series, number) = original.map(|id| (id.series, id.number)).unwrap_or_default();
    Ok(Some(SunatNote {
        kind,
        reason: root.read_required("DiscrepancyResponse/ResponseCode")?,
        description: root.read_text("DiscrepancyResponse/Description").unwrap_or_default(),
        series,
        number,
        date: None,
    }))
}

/// The id type code, the id and the name. An anonymous buyer has dashes or zeros for an id.
fn read_buyer(root: Node) -> Option<[String; 3]> {
    let party = root.find_element("AccountingCustomerParty/Party")?;
    let id =
        party.read_text("PartyIdentification/ID").filter(|id| !id.trim_matches(['-', '0']).is_empty())?;
    let id_type = party.find_element("PartyIdentification/ID")?.attribute("schemeID").unwrap_or("-");
    Some([
        id_type.trim().to_owned(),
        id,
        party.read_text("PartyLegalEntity/RegistrationName").unwrap_or_default(),
    ])
}

fn build_buyer(root: Node, [id_type, id, name]: [String; 3]) -> Option<SunatBuyer> {
    let address =
        root.read_text("AccountingCustomerParty/Party/PartyLegalEntity/RegistrationAddress/AddressLine/Line");
    Some(SunatBuyer { id_type: SunatIdType::from_code(&id_type)?, id, name, address })
}

fn read_instalments(root: Node) -> Result<Vec<SunatInstalment>, Finding> {
    let is_instalment =
        |terms: &Node| terms.read_text("PaymentMeansID").is_some_and(|id| id.starts_with("Cuota"));
    let read_instalment = |terms: Node| {
        Ok(SunatInstalment {
            due: terms.read_required("PaymentDueDate")?,
            amount: Some(terms.read_amount("Amount")?),
        })
    };
    root.find_children("PaymentTerms").filter(is_instalment).map(read_instalment).collect()
}

/// The regime, its base and its amount.
fn read_perception(root: Node) -> Result<Option<(SunatPerception, Decimal, Decimal)>, Finding> {
    let mut regimes = [SunatPerception::Sale, SunatPerception::Fuel, SunatPerception::Agent].into_iter();
    let found = regimes.find_map(|regime| Some((regime, find_charge(root, 50 + regime.code_and_rate().0)?)));
    found
        .map(|(regime, charge)| {
            Ok((regime, charge.read_amount("BaseAmount")?, charge.read_amount("Amount")?))
        })
        .transpose()
}

fn find_charge<'a, 'input>(root: Node<'a, 'input>, code: i32) -> Option<Node<'a, 'input>> {
    root.find_children("AllowanceCharge")
        .find(|charge| charge.read_required("AllowanceChargeReasonCode") == Ok(code))
}

fn read_totals(root: Node) -> Result<SunatTotals, Finding> {
    let sums = root.find_child("LegalMonetaryTotal").or_else(|| root.find_child("RequestedMonetaryTotal"));
    let sums = sums.filter(|sums| sums.read_text("PayableAmount").is_some());
    let sums = sums.ok_or_else(|| build_value_finding("PayableAmount", ""))?;
    let taxes = TaxSubtotals::read(root)?;
    let [igv, ivap, exonerated, unaffected, export, free, isc, icbper] = [
        SunatTax::Taxed.scheme(),
        SunatTax::Ivap.scheme(),
        SunatTax::Exonerated.scheme(),
        SunatTax::Unaffected.scheme(),
        SunatTax::Export.scheme(),
        codes::FREE,
        codes::ISC,
        codes::ICBPER,
    ]
    .map(|scheme| taxes.sum_scheme(scheme));
    let detraction = root
        .find_children("PaymentTerms")
        .find(|terms| terms.read_text("ID").as_deref() == Some("Detraccion"));
    let read_amount_of = |node: Option<Node>| {
        node.map_or(Ok(round_to_cents(Decimal::ZERO)), |node| node.read_amount("Amount"))
    };
    Ok(SunatTotals {
        taxed: igv.base + ivap.base,
        exonerated: exonerated.base,
        unaffected: unaffected.base,
        export: export.base,
        free: free.base,
        igv: igv.tax + ivap.tax,
        free_igv: free.tax,
        isc: isc.tax,
        icbper: icbper.tax,
        net: sums.read_amount("LineExtensionAmount")?,
        gross: sums.read_amount("TaxInclusiveAmount")?,
        untaxed_discounts: sums.read_amount("AllowanceTotalAmount")?,
        untaxed_charges: sums.read_amount("ChargeTotalAmount")?,
        advances: sums.read_amount("PrepaidAmount")?,
        total: sums.read_amount("PayableAmount")?,
        detraction: read_amount_of(detraction)?,
        retention: read_amount_of(find_charge(root, RETENTION_CODE))?,
        ..SunatTotals::default()
    })
}

/// The value of each tax category. The untaxed ones are declared before their discount, which this subtracts.
fn list_paid_values(totals: &SunatTotals, is_ivap: bool) -> [(SunatTax, Decimal); 4] {
    let untaxed = [totals.exonerated, totals.unaffected, totals.export];
    let discounts = prorate_amount(totals.untaxed_discounts.min(untaxed.iter().sum()), &untaxed);
    [
        (if is_ivap { SunatTax::Ivap } else { SunatTax::Taxed }, totals.taxed),
        (SunatTax::Exonerated, totals.exonerated - discounts[0]),
        (SunatTax::Unaffected, totals.unaffected - discounts[1]),
        (SunatTax::Export, totals.export - discounts[2]),
    ]
}

/// Returns an input with only its amounts set, whose total is `totals.total`.
fn build_amounts_input(
    totals: &SunatTotals,
    values: [(SunatTax, Decimal); 4],
    lines: Vec<Line>,
) -> SunatInvoice {
    let amounts = values.map(|(tax, value)| {
        let isc: Decimal = lines.iter().filter(|line| line.is_paid_in(tax)).map(|line| line.isc).sum();
        (tax, value + isc + if tax.is_taxable() { totals.igv } else { Decimal::ZERO })
    });
    let lines_total: Decimal = amounts.iter().map(|(_, amount)| amount).sum();
    let remainder = totals.total - lines_total - totals.icbper - totals.untaxed_charges;
    // Beyond a rounding, it is a tax or an untaxed discount for which an input has no field.
    let rounding = if remainder.abs() <= Decimal::ONE { remainder } else { Decimal::ZERO };
    SunatInvoice {
        prices_include_tax: true,
        lines: build_input_lines(lines, amounts),
        discount: Some((rounding - remainder).max(Decimal::ZERO)),
        service_charge: Some(totals.untaxed_charges + (remainder - rounding).max(Decimal::ZERO)),
        rounding: Some(rounding),
        ..SunatInvoice::default()
    }
}
