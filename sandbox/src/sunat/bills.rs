//! `sendBill`, and the lookups of its filings.

use jiff::Timestamp;
use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::files::{UploadedFile, build_cdr, find_all, find_text};
use super::{Filing, FilingState, FilingStore, ReturnCode, STATUS_CDR, get_peru_date, require, signature};
use crate::xml::Writer;

/// Returns the CDR. A file that cannot be processed gets a SOAP fault, and its number is not consumed.
pub(super) fn process_file(
    store: &mut FilingStore,
    now: Timestamp,
    file: &UploadedFile,
    rejection: Option<ReturnCode>,
) -> Result<String, ReturnCode> {
    let document = file.parse()?;
    let root = document.root_element();
    let expected = match file.kind.as_str() {
        "01" | "03" => "Invoice",
        "07" => "CreditNote",
        "08" => "DebitNote",
        _ => return Err(ReturnCode(151, "sendBill no recibe este tipo de archivo".to_owned())),
    };
    let is_same_kind =
        root.tag_name().name() == expected && ["", &file.kind].contains(&find_text(root, "InvoiceTypeCode"));
    require(is_same_kind, 1003, "El tipo no coincide con el nombre del archivo")?;
    let (series, number) = find_text(root, "ID").split_once('-').unwrap_or_default();
    require(
        find_text(root, "AccountingSupplierParty/Party/PartyIdentification/ID") == file.ruc,
        1034,
        "El RUC no coincide",
    )?;
    require(series == file.series, 1035, "La serie no coincide con el nombre del archivo")?;
    require(number.parse() == Ok(file.number), 1036, "El número no coincide con el nombre del archivo")?;
    let date: Date = find_text(root, "IssueDate")
        .parse()
        .map_err(|_| ReturnCode(306, "La fecha es ilegible".to_owned()))?;
    let digest = signature::verify_signature(&document)?;

    let is_printed = series.bytes().all(|byte| byte.is_ascii_digit());
    let existing_state = store.get_state(&file.ruc, &file.kind, find_text(root, "ID"));
    require(
        is_printed || existing_state != Some(FilingState::Accepted),
        1033,
        "El comprobante fue registrado previamente",
    )?;
    let is_number_consumed = existing_state == Some(FilingState::Voided)
        || existing_state == Some(FilingState::Rejected) && !is_printed;
    require(!is_number_consumed, 1032, "El comprobante está anulado o rechazado")?;
    let age_days = (get_peru_date(now) - date).get_days();
    require(age_days >= -2, 2329, "La fecha de emisión es futura")?;
    require(!series.starts_with('F') || age_days <= 3, 2108, "Presentación fuera de fecha")?;
    require(!series.starts_with('B') || age_days <= 5, 1079, "Solo puede informarse en un resumen")?;

    let rejection = rejection.or_else(|| validate_content(store, file, root).err());
    rejection.iter().for_each(|rejection| store.count_error(rejection.0));
    let buyer = find_all(root, "AccountingCustomerParty/Party/PartyIdentification/ID");
    let buyer = buyer
        .first()
        .map(|id| [id.attribute("schemeID"), id.text()].map(Option::unwrap_or_default).join("-"));
    let buyer = buyer.unwrap_or_default();
    let cdr = build_cdr(now, &file.name(), find_text(root, "ID"), &buyer, rejection.as_ref());
    let filing = Filing {
        tax_id: file.ruc.clone(),
        voucher_type: file.kind.parse().unwrap_or_default(),
        series: file.series.clone(),
        number: file.number,
        date,
        total: find_text(root, &format!("{}/PayableAmount", get_totals_element_name(root))).to_owned(),
        state: if rejection.is_some() { FilingState::Rejected } else { FilingState::Accepted },
        buyer,
        digest: Some(digest.to_owned()),
        cdr: Some(cdr.clone()),
    };
    store.record_submission(vec![filing], None)?;
    Ok(cdr)
}

fn get_totals_element_name(root: Node) -> &'static str {
    if root.tag_name().name() == "DebitNote" { "RequestedMonetaryTotal" } else { "LegalMonetaryTotal" }
}

/// The rules that a client's queue and arithmetic are most likely to violate.
fn validate_content<'a>(
    store: &FilingStore,
    file: &UploadedFile,
    root: Node<'a, 'a>,
) -> Result<(), ReturnCode> {
    let sum_amounts = |path: &str| -> Decimal {
        let amounts = find_all(root, path).into_iter().filter_map(|node| node.text()?.trim().parse().ok());
        amounts.fold(Decimal::ZERO, Decimal::saturating_add).clamp(-Decimal::from(i64::MAX), i64::MAX.into())
    };
    let get_total = |name: &str| sum_amounts(&format!("{}/{name}", get_totals_element_name(root)));
    let is_near = |left: Decimal, right: Decimal| (left - right).abs() <= Decimal::ONE;
    let gross = get_total("LineExtensionAmount") + sum_amounts("TaxTotal/TaxAmount");
    let has_advances = !get_total("PrepaidAmount").is_zero();
    require(
        has_advances || is_near(get_total("TaxInclusiveAmount"), gross),
        3279,
        "El precio de venta no cuadra",
    )?;
    let payable =
        get_total("TaxInclusiveAmount") + get_total("ChargeTotalAmount") + get_total("PayableRoundingAmount")
            - get_total("AllowanceTotalAmount")
            - get_total("PrepaidAmount");
    require(is_near(get_total("PayableAmount"), payable), 3280, "El importe total no cuadra")?;
    let has_terms = find_all(root, "PaymentTerms/ID").iter().any(|id| id.text() == Some("FormaPago"));
    require(file.kind != "01" || has_terms, 3244, "Falta la forma de pago")?;

    for advance in find_all(root, "AdditionalDocumentReference") {
        let (id, is_advance) =
            (find_text(advance, "ID"), !find_text(advance, "DocumentStatusCode").is_empty());
        let kind = if find_text(advance, "DocumentTypeCode") == "02" { "01" } else { "03" };
        let is_accepted = store.get_state(&file.ruc, kind, id) == Some(FilingState::Accepted);
        require(
            !is_advance || is_accepted || !id.starts_with(['F', 'B']),
            3218,
            "El anticipo no está aceptado",
        )?;
    }
    for original in find_all(root, "BillingReference/InvoiceDocumentReference") {
        let (id, is_credit) = (find_text(original, "ID"), file.kind == "07");
        let (codes, text) = match store.get_state(&file.ruc, find_text(original, "DocumentTypeCode"), id) {
            None if id.starts_with(['F', 'B']) => ((2119, 2209), "no está registrado"),
            Some(FilingState::Voided) => ((2120, 2207), "está anulado"),
            Some(FilingState::Rejected) => ((2121, 2208), "está rechazado"),
            _ => continue,
        };
        return Err(ReturnCode(
            if is_credit { codes.0 } else { codes.1 },
            format!("El documento modificado {text}"),
        ));
    }
    Ok(())
}

/// Writes the response to `getStatusCdr`, or to `getStatus` for a voucher.
pub(super) fn write_lookup_result(operation: &str, series: &str, filing: Option<&Filing>, xml: &mut Writer) {
    let cdr = filing.and_then(|filing| filing.cdr.as_deref()).filter(|_| operation == STATUS_CDR);
    let (code, message) = match filing.map(|filing| filing.state) {
        _ if !series.starts_with('F') => ("0009", "Solo se consultan las series F"),
        _ if cdr.is_some() => ("0004", "La constancia existe"),
        _ if operation == STATUS_CDR => ("0127", "El ticket no existe"),
        Some(FilingState::Accepted) => ("0001", "Aceptado"),
        Some(FilingState::Rejected) => ("0002", "Rechazado"),
        Some(FilingState::Voided) => ("0003", "De baja"),
        None => ("0011", "No existe"),
    };
    xml.write_element(if operation == STATUS_CDR { "statusCdr" } else { "status" }, |xml| {
        cdr.filter(|_| code == "0004").inspect(|cdr| xml.write_text("content", cdr));
        xml.write_text("statusCode", code);
        xml.write_text("statusMessage", message);
    });
}
