//! Indexes the CDRs and summaries of an import, and finds those that accept or void a voucher.

use std::cell::Cell;
use std::collections::HashMap;

use base64::prelude::*;
use roxmltree::Node;
use rust_decimal::Decimal;

use super::elements::{UblElement, build_value_finding};
use super::files::SourceFile;
use super::identity::{DocumentId, check_ruc, check_supplier};
use super::signature::verify_signature;
use super::voucher::SignedVoucher;
use crate::encoding::xml::NodeExt;
use crate::model::finding::{Finding, finding};
use crate::model::import::ImportOutcome;
use crate::model::options::Environment;
use crate::sunat::invoice::payload::Seller;
use crate::sunat::soap::{Cdr, build_zip};

/// SUNAT's beta service writes this in place of its signature.
const BETA_MARK: &str = "BetaPublicCert";
/// `ConditionCode` of a summary's line.
const VOID_CONDITION: i32 = 3;

struct Receipt {
    source: String,
    cdr: Cdr,
    /// The type of its document, if its name or its content has it.
    voucher_type: Option<i32>,
    /// Whether its name says that it voids the voucher that it names.
    is_voiding: bool,
    is_used: Cell<bool>,
}

/// A signed summary or voiding notice.
struct Summary {
    source: String,
    id: DocumentId,
    is_used: Cell<bool>,
}

struct SummaryLine {
    summary_index: usize,
    /// Absent if the line voids its voucher.
    total: Option<Decimal>,
}

/// The CDRs that settle a voucher.
pub(super) struct Evidence<'a> {
    pub acceptance: Option<&'a Cdr>,
    pub voiding: Option<&'a Cdr>,
}

#[derive(Default)]
pub(super) struct ReceiptIndex {
    /// By the series and number in the file's name, or else in its content.
    receipts: HashMap<(String, i64), Vec<Receipt>>,
    summaries: Vec<Summary>,
    summary_lines: HashMap<DocumentId, Vec<SummaryLine>>,
}

impl ReceiptIndex {
    pub fn add_cdr(
        &mut self,
        seller: &Seller,
        source: &str,
        file: SourceFile,
        root: Node,
    ) -> Result<(), Finding> {
        let receiver = root.read_text("ReceiverParty/PartyIdentification/ID");
        if let Some(receiver) =
            receiver.or_else(|| root.read_text("ReceiverParty/PartyLegalEntity/CompanyID"))
        {
            // Some have the id type in front, as in `6-20000000001`.
            check_ruc(receiver.rsplit('-').next().unwrap_or_default().trim(), &seller.ruc)?;
        }
        let cdr = Cdr::from_xml(file.bytes.clone())
            .map_err(|cause| build_value_finding("DocumentResponse", &cause))?;
        let is_test = cdr.is_from_sandbox || root.document().input_text().contains(BETA_MARK);
        if is_test && seller.environment == Environment::Production {
            return Err(finding!(
                "cdr_environment",
                "",
                "the CDR comes from a test service, and the issuer is in production",
                "el CDR proviene de un servicio de pruebas y el emisor está en producción",
            ));
        }
        let reference = DocumentId::parse(0, &cdr.reference)
            .ok_or_else(|| build_value_finding("ReferenceID", &cdr.reference))?;
        // The file's name, and that of the ZIP around it, which is the voucher's for the CDR of a summary.
        let mut names = source.rsplit("!/").take(2).filter_map(|path| path.rsplit(['/', '\\']).next());
        let named = names.find_map(DocumentId::from_cdr_name);
        let stated_type =
            root.read_optional("DocumentResponse/DocumentReference/DocumentTypeCode").unwrap_or(None);
        let (voucher_type, is_voiding, id) = match named {
            Some((id, is_voiding)) => (Some(id.voucher_type), is_voiding, id),
            None => (stated_type.or_else(|| find_described_type(&cdr.description)), false, reference),
        };
        let zip = file.zip.unwrap_or_else(|| build_zip(&format!("R-{}", cdr.reference), &file.bytes));
        let cdr = Cdr { zip: BASE64_STANDARD.encode(zip), ..cdr };
        let receipt =
            Receipt { source: source.to_owned(), cdr, voucher_type, is_voiding, is_used: Cell::new(false) };
        self.receipts.entry((id.series, id.number)).or_default().push(receipt);
        Ok(())
    }

    pub fn add_summary(&mut self, seller: &Seller, source: &str, root: Node) -> Result<(), Finding> {
        check_supplier(root, &seller.ruc)?;
        verify_signature(root)?;
        let (id, mut lines) = (DocumentId::read(0, root, "ID")?, Vec::new());
        for line in root.find_children("SummaryDocumentsLine") {
            let is_voided = line.read_required::<i32>("Status/ConditionCode")? == VOID_CONDITION;
            let total = (!is_voided).then(|| line.read_amount("TotalAmount")).transpose()?;
            lines.push((DocumentId::read(line.read_required("DocumentTypeCode")?, line, "ID")?, total));
        }
        for line in root.find_children("VoidedDocumentsLine") {
            let series: String = line.read_required("DocumentSerialID")?;
            let voided = format!("{series}-{}", line.read_required::<i64>("DocumentNumberID")?);
            let id = DocumentId::parse(line.read_required("DocumentTypeCode")?, &voided);
            lines.push((id.ok_or_else(|| build_value_finding("DocumentNumberID", &voided))?, None));
        }
        for (voucher_id, total) in lines {
            let line = SummaryLine { summary_index: self.summaries.len(), total };
            self.summary_lines.entry(voucher_id).or_default().push(line);
        }
        self.summaries.push(Summary { source: source.to_owned(), id, is_used: Cell::new(false) });
        Ok(())
    }

    /// Marks the files about voucher `id` as used, so that its own outcome is the only one.
    pub fn mark_used(&self, id: &DocumentId) {
        self.list_receipts(id).for_each(|receipt| receipt.is_used.set(true));
        self.list_summaries(id).for_each(|(summary, _)| summary.is_used.set(true));
    }

    /// Fails unless a CDR shows that SUNAT accepted or voided `voucher`.
    pub fn find_evidence(&self, voucher: &SignedVoucher) -> Result<Evidence<'_>, Finding> {
        let (mut acceptances, mut voidings) = (Vec::new(), Vec::new());
        for receipt in self.list_receipts(&voucher.id) {
            let verdict = check_subject(receipt, voucher).and_then(|()| check_result(receipt));
            if receipt.is_voiding { voidings.push(verdict) } else { acceptances.push(verdict) }
        }
        for (summary, total) in self.list_summaries(&voucher.id) {
            for receipt in self.list_receipts(&summary.id) {
                match total {
                    None => voidings.push(check_result(receipt)),
                    Some(total) if total == voucher.payload.totals.total => {
                        acceptances.push(check_result(receipt))
                    }
                    Some(_) => acceptances.push(Err(build_mismatch_finding(&summary.source, "TotalAmount"))),
                }
            }
        }
        // A voiding that SUNAT rejected leaves the voucher valid.
        voidings.retain(|verdict| !verdict.as_ref().is_err_and(|cause| cause.code == "cdr_rejected"));
        let voiding = select_verdict(voidings).transpose()?;
        let acceptance = select_verdict(acceptances).transpose()?;
        if acceptance.is_none() && voiding.is_none() {
            let id = &voucher.id;
            return Err(finding!(
                "no_cdr",
                "",
                "no file is a CDR of {id}, or a summary that lists it together with that summary's CDR",
                "ningún archivo es un CDR de {id}, ni un resumen que lo incluya junto con el CDR de ese resumen",
            ));
        }
        Ok(Evidence { acceptance, voiding })
    }

    /// Refuses the files that settled no voucher, and the summaries that no CDR accepts.
    pub fn list_refusals(&self) -> Vec<ImportOutcome> {
        let unused = finding!(
            "no_document",
            "",
            "no file is the signed XML of a voucher that this one refers to",
            "ningún archivo es el XML firmado de un comprobante al que este se refiera",
        );
        let mut refusals = Vec::new();
        for Summary { source, id, is_used } in &self.summaries {
            self.mark_used(id);
            let cause = match select_verdict(self.list_receipts(id).map(check_result).collect()) {
                None => Some(finding!(
                    "no_cdr",
                    "",
                    "no file is a CDR of {id}",
                    "ningún archivo es un CDR de {id}"
                )),
                Some(Err(cause)) => Some(cause),
                Some(Ok(_)) => (!is_used.get()).then(|| unused.clone()),
            };
            refusals.extend(cause.map(|cause| ImportOutcome::from_refusal(source.clone(), cause)));
        }
        let receipts = self.receipts.values().flatten().filter(|receipt| !receipt.is_used.get());
        refusals.extend(
            receipts.map(|receipt| ImportOutcome::from_refusal(receipt.source.clone(), unused.clone())),
        );
        refusals.sort_by(|left, right| left.source.cmp(&right.source));
        refusals
    }

    fn list_receipts(&self, id: &DocumentId) -> impl Iterator<Item = &Receipt> {
        let (receipts, expected_type) = (self.receipts.get(&(id.series.clone(), id.number)), id.voucher_type);
        let has_type = move |voucher_type| expected_type == 0 || voucher_type == expected_type;
        receipts.into_iter().flatten().filter(move |receipt| receipt.voucher_type.is_none_or(has_type))
    }

    fn list_summaries(&self, id: &DocumentId) -> impl Iterator<Item = (&Summary, Option<Decimal>)> {
        let lines = self.summary_lines.get(id).into_iter().flatten();
        lines.map(|line| (&self.summaries[line.summary_index], line.total))
    }
}

/// A factura and its notes can share a series and a number, and SUNAT's CDR has the type only in its text.
fn find_described_type(description: &str) -> Option<i32> {
    let description = description.to_lowercase();
    let names = [("nota de cr", 7), ("nota de d", 8), ("factura", 1), ("boleta", 3)];
    names.into_iter().find(|(name, _)| description.contains(name)).map(|(_, voucher_type)| voucher_type)
}

/// Prefers an acceptance, because a voucher may have been sent more than once.
fn select_verdict(verdicts: Vec<Result<&Cdr, Finding>>) -> Option<Result<&Cdr, Finding>> {
    verdicts.into_iter().min_by_key(Result::is_err)
}

/// Fails if the content of `receipt` is about another document than `voucher`.
fn check_subject(receipt: &Receipt, voucher: &SignedVoucher) -> Result<(), Finding> {
    let Receipt { source, cdr, is_voiding, .. } = receipt;
    let is_boleta = voucher.payload.is_boleta;
    let element = match DocumentId::parse(voucher.id.voucher_type, &cdr.reference) {
        Some(id) if id.is_summary() && is_boleta || id.is_voiding_notice() && *is_voiding => return Ok(()),
        reference if *is_voiding || reference.as_ref() != Some(&voucher.id) => "ReferenceID",
        _ if cdr.digest.as_ref().is_some_and(|digest| *digest != voucher.digest) => "DocumentHash",
        _ => match (cdr.buyer_id.as_deref(), &voucher.payload.buyer) {
            (Some(buyer_id), Some([_, expected_id, _])) if !["", "-", expected_id].contains(&buyer_id) => {
                "RecipientParty"
            }
            _ => return Ok(()),
        },
    };
    Err(build_mismatch_finding(source, element))
}

fn check_result(Receipt { source, cdr, .. }: &Receipt) -> Result<&Cdr, Finding> {
    let Finding { code, spanish: message, .. } = cdr.to_finding();
    cdr.is_accepted().then_some(cdr).ok_or_else(|| {
        finding!(
            "cdr_rejected",
            "",
            "the CDR {source} rejects it with code {code}: {message}",
            "el CDR {source} lo rechaza con el código {code}: {message}",
        )
    })
}

fn build_mismatch_finding(source: &str, element: &str) -> Finding {
    finding!(
        "cdr_mismatch",
        "",
        "{source} belongs to another document: its {element} differs",
        "{source} corresponde a otro documento: su {element} difiere",
    )
}
