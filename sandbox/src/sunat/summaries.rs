//! `sendSummary`, for daily summaries and voiding notices, and the `getStatus` of its tickets.

use jiff::Timestamp;
use jiff::civil::Date;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::files::{UploadedFile, build_cdr, find_all, find_text};
use super::store::SummaryTicket;
use super::{Filing, FilingState, FilingStore, ReturnCode, get_peru_date, require, signature};
use crate::xml::Writer;

const FIRST_TICKET: usize = 9_900_000_000;

/// Processes the file synchronously, and returns the ticket for its result.
pub(super) fn process_file(
    store: &mut FilingStore,
    now: Timestamp,
    file: &UploadedFile,
    rejection: Option<ReturnCode>,
) -> Result<String, ReturnCode> {
    let (name, is_daily) = (file.name(), file.kind == "RC");
    require(
        (is_daily || file.kind == "RA") && file.number <= 99_999,
        151,
        "El nombre del ZIP es incorrecto",
    )?;
    let document = file.parse()?;
    let root = document.root_element();
    require(
        format!("{}-{}", file.ruc, find_text(root, "ID")) == name,
        2220,
        "El ID no coincide con el nombre del archivo",
    )?;
    signature::verify_signature(&document)?;
    let is_repeated = store.tickets.iter().any(|ticket| ticket.is_accepted && ticket.name == name);
    require(!is_repeated, if is_daily { 2223 } else { 2324 }, "El archivo ya fue presentado")?;

    let result = rejection.map_or_else(|| validate_content(store, get_peru_date(now), file, root), Err);
    result.as_ref().err().inspect(|rejection| store.count_error(rejection.0));
    let cdr = build_cdr(now, &name, find_text(root, "ID"), "", result.as_ref().err());
    let ticket = SummaryTicket { name, is_accepted: result.is_ok(), cdr };
    store.record_submission(result.unwrap_or_default(), Some(ticket))?;
    Ok((FIRST_TICKET + store.tickets.len() - 1).to_string())
}

/// Returns the filings that the file adds or changes. One invalid line rejects the whole file.
fn validate_content<'a>(
    store: &FilingStore,
    today: Date,
    file: &UploadedFile,
    root: Node<'a, 'a>,
) -> Result<Vec<Filing>, ReturnCode> {
    let parse_date_field = |name| {
        find_text(root, name).parse::<Date>().map_err(|_| ReturnCode(306, "La fecha es ilegible".to_owned()))
    };
    let (reference_date, generation_date, is_daily) =
        (parse_date_field("ReferenceDate")?, parse_date_field("IssueDate")?, file.kind == "RC");
    require(
        generation_date.strftime("%Y%m%d").to_string() == file.series,
        2346,
        "La fecha no coincide con el nombre",
    )?;
    require(generation_date <= today, 2236, "La fecha de generación es futura")?;
    require(reference_date <= generation_date, 2671, "Los documentos son posteriores al resumen")?;
    let lines = find_all(root, if is_daily { "SummaryDocumentsLine" } else { "VoidedDocumentsLine" });
    require((1..=500).contains(&lines.len()), 306, "Un resumen lleva de 1 a 500 líneas")?;

    let mut filings: Vec<Filing> = Vec::new();
    for line in lines {
        let voided_id = (find_text(line, "DocumentSerialID"), find_text(line, "DocumentNumberID"));
        let (series, number) = find_text(line, "ID").split_once('-').unwrap_or(voided_id);
        let key = find_text(line, "DocumentTypeCode").parse().ok().zip(number.parse().ok());
        let (voucher_type, number) = key.ok_or(ReturnCode(2513, "El documento es ilegible".to_owned()))?;
        let is_same_voucher = |other: &&Filing| {
            (other.voucher_type, other.series.as_str(), other.number) == (voucher_type, series, number)
        };
        let existing = filings.iter().rfind(is_same_voucher).or(store.get_filing(
            &file.ruc,
            voucher_type,
            series,
            number,
        ));
        let is_allowed_type = voucher_type != if is_daily { 1 } else { 3 }
            && !series.starts_with(if is_daily { 'F' } else { 'B' });
        require(
            is_allowed_type,
            if is_daily { 2513 } else { 2308 },
            "El documento no va en este tipo de resumen",
        )?;

        if !is_daily || find_text(line, "Status/ConditionCode") == "3" {
            let filing = existing.ok_or(ReturnCode(
                if is_daily { 2663 } else { 2105 },
                "El documento no está registrado".to_owned(),
            ))?;
            require(
                filing.state != FilingState::Voided,
                if is_daily { 2987 } else { 2323 },
                "Ya está anulado",
            )?;
            require(
                filing.state != FilingState::Rejected,
                if is_daily { 2987 } else { 2398 },
                "Está rechazado",
            )?;
            require(filing.date == reference_date, 2375, "La fecha no es la del documento")?;
            require(
                (today - reference_date).get_days() <= 7 || !series.starts_with(['F', 'B']),
                2957,
                "Fuera de plazo",
            )?;
            filings.push(Filing { state: FilingState::Voided, ..filing.clone() });
            continue;
        }
        require(existing.is_none(), 2282, "Un documento ya fue informado")?;
        check_new_line(store, file, line)?;
        let buyer = ["AdditionalAccountID", "CustomerAssignedAccountID"];
        filings.push(Filing {
            tax_id: file.ruc.clone(),
            voucher_type,
            series: series.to_owned(),
            number,
            date: reference_date,
            total: find_text(line, "TotalAmount").to_owned(),
            state: FilingState::Accepted,
            buyer: buyer.map(|name| find_text(line, &format!("AccountingCustomerParty/{name}"))).join("-"),
            digest: None,
            cdr: None,
        });
    }
    Ok(filings)
}

fn check_new_line<'a>(
    store: &FilingStore,
    file: &UploadedFile,
    line: Node<'a, 'a>,
) -> Result<(), ReturnCode> {
    let categories = find_all(line, "TaxTotal/TaxSubtotal/TaxCategory");
    let igv = categories
        .into_iter()
        .find(|category| matches!(find_text(*category, "TaxScheme/ID"), "1000" | "1016"));
    require(igv.is_some(), 2278, "Falta el IGV de una línea")?;
    require(igv.is_some_and(|igv| !find_text(igv, "Percent").is_empty()), 2992, "Falta la tasa del IGV")?;
    let is_small = find_text(line, "TotalAmount").parse().is_ok_and(|total: Decimal| total <= 700.into());
    require(is_small || !find_all(line, "AccountingCustomerParty").is_empty(), 2514, "Falta el adquiriente")?;
    let original = find_text(line, "BillingReference/InvoiceDocumentReference/ID");
    let state = store.get_state(&file.ruc, "03", original);
    require(!original.starts_with('B') || state.is_some(), 2989, "La boleta modificada no fue informada")?;
    require(
        state.is_none_or(|state| state == FilingState::Accepted),
        2990,
        "La boleta modificada está anulada",
    )
}

pub(super) fn write_status(store: &FilingStore, ticket: &str, is_processing: bool, xml: &mut Writer) {
    let index = ticket.parse().ok().and_then(|ticket: usize| ticket.checked_sub(FIRST_TICKET));
    match index.and_then(|index| store.tickets.get(index)) {
        None => write_unknown_ticket(xml),
        Some(_) if is_processing => xml.write_element("status", |xml| xml.write_text("statusCode", "0098")),
        Some(ticket) => xml.write_element("status", |xml| {
            xml.write_text("content", &ticket.cdr);
            xml.write_text("statusCode", if ticket.is_accepted { "0" } else { "99" });
        }),
    }
}

pub(super) fn write_unknown_ticket(xml: &mut Writer) {
    xml.write_element("status", |xml| {
        xml.write_text("content", "El ticket no existe");
        xml.write_text("statusCode", "0127");
    });
}
