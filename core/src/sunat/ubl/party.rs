//! Writes the seller, the buyer and the signatory.

use super::signature::SIGNATURE_ID;
use crate::encoding::xml::XmlWriter;
use crate::sunat::invoice::payload::Seller;

pub(in crate::sunat) fn write_signatory(xml: &mut XmlWriter, seller: &Seller) {
    xml.write_element("cac:Signature", |xml| {
        xml.write_text("cbc:ID", SIGNATURE_ID);
        xml.write_element("cac:SignatoryParty", |xml| {
            xml.write_element("cac:PartyIdentification", |xml| xml.write_text("cbc:ID", &seller.ruc));
            xml.write_element("cac:PartyName", |xml| xml.write_text("cbc:Name", seller.name.trim()));
        });
        xml.write_nested(&["cac:DigitalSignatureAttachment", "cac:ExternalReference"], |xml| {
            xml.write_text("cbc:URI", format_args!("#{SIGNATURE_ID}"));
        });
    });
}

pub(in crate::sunat) fn write_party_id(xml: &mut XmlWriter, id_type: &str, id: &str) {
    xml.write_element("cac:PartyIdentification", |xml| {
        xml.write_text_with("cbc:ID", &[("schemeID", id_type)], id)
    });
}

pub(in crate::sunat) fn write_legal_entity(
    xml: &mut XmlWriter,
    name: &str,
    address: Option<&str>,
    establishment: Option<&str>,
) {
    xml.write_element("cac:PartyLegalEntity", |xml| {
        xml.write_text("cbc:RegistrationName", name.trim());
        if let Some(address) = address {
            xml.write_element("cac:RegistrationAddress", |xml| {
                xml.write_optional("cbc:AddressTypeCode", establishment);
                xml.write_element("cac:AddressLine", |xml| xml.write_text("cbc:Line", address.trim()));
            });
        }
    });
}

/// Writes a party in the UBL 2.0 form of summaries.
pub(super) fn write_summary_party(xml: &mut XmlWriter, id_type: &str, id: &str, name: &str) {
    xml.write_text("cbc:CustomerAssignedAccountID", id);
    xml.write_text("cbc:AdditionalAccountID", id_type);
    xml.write_nested(&["cac:Party", "cac:PartyLegalEntity"], |xml| {
        xml.write_text("cbc:RegistrationName", name.trim())
    });
}
