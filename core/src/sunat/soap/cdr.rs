//! The constancia de recepción: SUNAT's or an OSE's result for a document.

use base64::prelude::*;
use roxmltree::Node;

use super::archive::extract_xml;
use crate::encoding::xml;
use crate::encoding::xml::NodeExt;
use crate::model::finding::{Finding, finding};
use crate::model::options::SANDBOX_MARK;

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::sunat) struct Cdr {
    /// The ZIP as received, in Base64.
    pub zip: String,
    pub id: Option<String>,
    pub code: u32,
    pub description: String,
    pub observations: Vec<Finding>,
    /// The document that it refers to, such as `F001-1`.
    pub reference: String,
    /// That document's buyer and digest, if the CDR includes them.
    pub buyer_id: Option<String>,
    pub digest: Option<String>,
    pub is_from_sandbox: bool,
}

impl Cdr {
    pub fn from_base64(content: &str) -> Result<Self, String> {
        let zip: String = content.split_ascii_whitespace().collect();
        let bytes = BASE64_STANDARD.decode(&zip).map_err(|_| "the CDR is not Base64")?;
        Ok(Self { zip, ..Self::from_xml(extract_xml(&bytes)?)? })
    }

    pub fn from_xml(bytes: Vec<u8>) -> Result<Self, String> {
        let text = xml::decode_text(bytes);
        let document = xml::parse(&text)?;
        let root = document.root_element();
        let document_response = root.require_child("DocumentResponse")?;
        let response = document_response.require_child("Response")?;

        let notes = root.find_children("Note").map(NodeExt::get_text).filter(|note| !note.is_empty());
        let notes = notes.map(|note| match note.split_once('-') {
            Some((code, text)) if code.trim().parse::<u32>().is_ok() => {
                build_authority_finding(code.trim(), text.trim())
            }
            _ => build_authority_finding("observation", note),
        });
        let statuses = response.find_children("Status").map(|status| {
            build_authority_finding(
                status.find_text("StatusReasonCode").unwrap_or("observation"),
                status.find_text("StatusReason").unwrap_or_default(),
            )
        });
        let reference = response
            .find_text("ReferenceID")
            .or_else(|| get_text_at(document_response, &["DocumentReference", "ID"]));
        let buyer_id = get_text_at(document_response, &["RecipientParty", "PartyIdentification", "ID"])
            .map(|id| id.split_once('-').map_or(id, |(_, id)| id.trim()))
            .or_else(|| get_text_at(document_response, &["RecipientParty", "PartyLegalEntity", "CompanyID"]));
        let digest = get_text_at(
            document_response,
            &["DocumentReference", "Attachment", "ExternalReference", "DocumentHash"],
        );
        Ok(Self {
            zip: String::new(),
            id: root.find_text("ID").map(str::to_owned),
            code: response.parse_required("ResponseCode")?,
            description: response.find_text("Description").unwrap_or_default().to_owned(),
            observations: notes.chain(statuses).map(Finding::into_warning).collect(),
            reference: reference.ok_or("the CDR names no document")?.to_owned(),
            buyer_id: buyer_id.map(str::to_owned),
            digest: digest.map(str::to_owned),
            is_from_sandbox: get_text_at(root, &["SenderParty", "PartyName", "Name"]) == Some(SANDBOX_MARK),
        })
    }

    pub fn is_accepted(&self) -> bool {
        self.code == 0 || self.code >= 4_000
    }

    /// Whether the CDR is for document `id`, ignoring leading zeros in the number.
    pub fn refers_to(&self, id: &str) -> bool {
        let split = |id: &str| {
            id.rsplit_once('-').map(|(series, number)| (series.to_owned(), number.parse::<u64>().ok()))
        };
        split(&self.reference) == split(id)
    }

    pub fn to_finding(&self) -> Finding {
        build_authority_finding(&format!("{:04}", self.code), &self.description)
    }

    /// Returns the findings of an accepted document.
    pub fn list_warnings(&self) -> Vec<Finding> {
        let result = (self.code != 0).then(|| self.to_finding().into_warning());
        result.into_iter().chain(self.observations.iter().cloned()).collect()
    }
}

fn get_text_at<'a>(node: Node<'a, '_>, path: &[&'a str]) -> Option<&'a str> {
    path.iter()
        .try_fold(node, |node, name| node.find_child(name))
        .map(NodeExt::get_text)
        .filter(|text| !text.is_empty())
}

/// Wraps SUNAT's `message`, which stays in Spanish, in a finding.
pub(super) fn build_authority_finding(code: &str, message: &str) -> Finding {
    let message = &message[..message.floor_char_boundary(1_000)];
    finding!(code, "", "{message}", "{message}")
}
