//! Imports signed vouchers with their CDRs. One pass over the files indexes the CDRs and summaries, and a
//! second reads the vouchers, so their order does not matter.

mod elements;
mod files;
mod identity;
mod lines;
mod receipts;
mod signature;
mod voucher;

use std::path::Path;

use roxmltree::Node;

use self::files::{SourceFile, Visitor, visit_path};
use self::identity::{DocumentId, find_voucher_kind};
use self::receipts::{Evidence, ReceiptIndex};
use self::voucher::{SignedVoucher, read_voucher};
use super::family::InvoiceFamily;
use super::invoice::payload::extract_digest;
use super::issuer::Issuer;
use super::submission::{CDR_SUFFIX, VOIDING_CDR_SUFFIX};
use crate::encoding::json::truncate_text;
use crate::encoding::xml;
use crate::journal::{DocumentFamily, DocumentRow, Draft, ImportedVoucher, Importer};
use crate::model::document::State;
use crate::model::error::Result;
use crate::model::finding::{Finding, finding};
use crate::model::import::ImportOutcome;
use crate::model::options::Environment;

pub(crate) fn import_files(issuer: &Issuer, paths: &[String]) -> Result<Vec<ImportOutcome>> {
    import_sources(issuer, |visit| paths.iter().try_for_each(|path| visit_path(Path::new(path), visit)))
}

/// Imports `bytes` as one file, and also reads it as a voucher whose signature is not verified.
#[cfg(any(test, fuzzing))]
pub(crate) fn fuzz_file(issuer: &Issuer, bytes: &[u8]) {
    import_sources(issuer, |visit| files::visit_stream("file", bytes, visit))
        .expect("a file is only refused");
    if let Ok(tree) = xml::parse(&xml::decode_text(bytes.to_vec()))
        && let Some(kind) = find_voucher_kind(tree.root_element())
        && let Ok(id) = DocumentId::read(kind.code(), tree.root_element(), "ID")
    {
        _ = voucher::read_content(&issuer.get_handler().seller, tree.root_element(), kind, id, String::new());
    }
}

fn import_sources(issuer: &Issuer, walk: impl Fn(&mut Visitor) -> Result<()>) -> Result<Vec<ImportOutcome>> {
    let (mut index, mut refusals) = (ReceiptIndex::default(), Vec::new());
    walk(&mut |source, file| {
        let result = file.and_then(|file| index_file(issuer, &mut index, source, file));
        refusals.extend(result.err().map(|cause| ImportOutcome::from_refusal(source.to_owned(), cause)));
        Ok(())
    })?;
    let mut importer = Importer::new(&issuer.journal);
    walk(&mut |source, file| {
        // The first pass has refused every file that is not XML.
        let Ok(SourceFile { bytes, .. }) = file else { return Ok(()) };
        let Ok(text) = xml::decode_file(&bytes) else { return Ok(()) };
        let Ok(tree) = xml::parse(&text) else { return Ok(()) };
        let Some(kind) = find_voucher_kind(tree.root_element()) else { return Ok(()) };
        let voucher = DocumentId::read(kind.code(), tree.root_element(), "ID").and_then(|id| {
            index.mark_used(&id);
            let voucher =
                read_voucher(&issuer.get_handler().seller, tree.root_element(), kind, id, bytes.len())?;
            let evidence = index.find_evidence(&voucher)?;
            Ok(convert_voucher(&issuer.journal.family, source, text.clone(), voucher, evidence))
        });
        importer.add_voucher(voucher.map_err(|cause| ImportOutcome::from_refusal(source.to_owned(), cause)))
    })?;
    Ok([importer.finish()?, refusals, index.list_refusals()].concat())
}

/// Fails unless `file` is a voucher, a CDR or a summary.
fn index_file(
    issuer: &Issuer,
    index: &mut ReceiptIndex,
    source: &str,
    file: SourceFile,
) -> Result<(), Finding> {
    let build_finding = |cause: String| {
        finding!(
            "not_xml",
            "",
            "the file is neither a ZIP nor readable XML: {cause}",
            "el archivo no es un ZIP ni un XML legible: {cause}",
        )
    };
    // A CDR's declared encoding is not always its actual one.
    let decoded = xml::decode_file(&file.bytes);
    let text = decoded.clone().unwrap_or_else(|_| xml::decode_text(file.bytes.clone()));
    let tree = xml::parse(&text).map_err(build_finding)?;
    let (seller, root) = (&issuer.get_handler().seller, tree.root_element());
    match root.tag_name().name() {
        "ApplicationResponse" => index.add_cdr(seller, source, file, root),
        "SummaryDocuments" | "VoidedDocuments" => index.add_summary(seller, source, root),
        _ if find_voucher_kind(root).is_some() => decoded.map(drop).map_err(build_finding),
        _ => Err(build_kind_finding(root)),
    }
}

fn build_kind_finding(root: Node) -> Finding {
    let name = truncate_text(root.tag_name().name());
    finding!(
        "other_kind",
        "",
        "the XML, whose root element is {name:?}, is not a factura, a boleta, a note, a summary or a CDR",
        "el XML, cuyo elemento raíz es {name:?}, no es una factura, una boleta, una nota, un resumen ni un CDR",
    )
}

fn convert_voucher(
    family: &InvoiceFamily,
    source: &str,
    text: String,
    SignedVoucher { id, date, digest, payload, input, has_single_original, qr }: SignedVoucher,
    Evidence { acceptance, voiding }: Evidence,
) -> ImportedVoucher<InvoiceFamily> {
    let (sender, is_voided) = (&family.handler.sender, voiding.is_some());
    let voided = voiding.map(|cdr| {
        let reference = &cdr.reference;
        finding!("voided", "", "voided: {reference}", "anulado: {reference}")
    });
    let receipts = [(CDR_SUFFIX, acceptance), (VOIDING_CDR_SUFFIX, voiding)];
    ImportedVoucher {
        source: source.to_owned(),
        number: id.number,
        date,
        references: if has_single_original { family.list_references(&input) } else { Vec::new() },
        qr,
        authorization_code: acceptance
            .and_then(|cdr| cdr.id.clone())
            .filter(|id| id.is_ascii() && id.len() <= 64),
        authorization_expires: None,
        findings: voided.map_or_else(
            || acceptance.map(|cdr| cdr.list_warnings()).unwrap_or_default(),
            |voided| vec![voided],
        ),
        signed_file: Some(text),
        receipts: receipts.into_iter().filter_map(|(suffix, cdr)| Some((suffix, cdr?.zip.clone()))).collect(),
        is_voided,
        // The files may lack the newest vouchers, so in production an operator states the next number.
        opens_series: sender.environment != Environment::Production,
        draft: Draft {
            sender: sender.clone(),
            series: sender.get_series(&id.series, id.voucher_type),
            buyer_id: payload.buyer.as_ref().map(|[_, id, _]| id.clone()),
            total: payload.totals.total,
            currency: input.currency().to_owned(),
            given_number: Some(id.number),
            given_date: Some(date),
            sale_date: date,
            deadline_ms: i64::MAX,
            payload,
            finalizer: None,
        },
        input,
        compare: Box::new(move |row, _| compare_with_document(row, &digest, is_voided)),
    }
}

fn compare_with_document(row: &DocumentRow, digest: &str, is_voided: bool) -> Vec<Finding> {
    let (state, stored_digest) = (row.state, row.qr.as_deref().map(extract_digest));
    // An earlier format dropped the QR text of a voided document.
    if let Some(stored_digest) = stored_digest.filter(|stored_digest| *stored_digest != digest) {
        return vec![finding!(
            "differs",
            "digest",
            "the journal's XML has the digest {stored_digest}, and the file has {digest}",
            "el XML del diario tiene el valor resumen {stored_digest} y el archivo tiene {digest}",
        )];
    }
    let is_consistent =
        row.is_void_requested() || !is_voided && (state.is_pending() || state == State::Authorized);
    let (english, spanish) = if is_voided { ("voided", "anulado") } else { ("accepted", "aceptado") };
    let unsettled = finding!(
        "differs",
        "state",
        "the document is {state}, and the files show it as {english}",
        "el comprobante está en estado {state} y los archivos lo muestran {spanish}",
    );
    if is_consistent { Vec::new() } else { vec![unsettled] }
}
