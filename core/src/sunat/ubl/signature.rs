//! Enveloped XMLDSig with RSA and SHA-256, and the signed properties that make it XAdES-BES.

use std::sync::Arc;

use base64::prelude::*;
use jiff::Timestamp;
use openssl::hash::MessageDigest;
use openssl::sha::sha256;
use openssl::x509::X509NameRef;

use crate::crypto::certificate::Certificate;
use crate::encoding::xml::XmlWriter;
use crate::model::error::Result;

pub(super) const SIGNATURE_ID: &str = "signature";
const C14N: &str = "http://www.w3.org/TR/2001/REC-xml-c14n-20010315";
const RSA_SHA256: &str = "http://www.w3.org/2001/04/xmldsig-more#rsa-sha256";
const SHA256: &str = "http://www.w3.org/2001/04/xmlenc#sha256";
const ENVELOPED: &str = "http://www.w3.org/2000/09/xmldsig#enveloped-signature";
const XADES: (&str, &str) = ("xmlns:xades", "http://uri.etsi.org/01903/v1.3.2#");
const PROPERTIES_TYPE: &str = "http://uri.etsi.org/01903#SignedProperties";
const PROPERTIES_ID: &str = "signed-properties";

pub(in crate::sunat) struct Signer {
    pub certificate: Arc<Certificate>,
    certificate_base64: String,
    xades: Option<SigningCertificate>,
}

/// The fields that identify the certificate in XAdES.
struct SigningCertificate {
    digest: String,
    issuer: String,
    serial: String,
}

pub(super) fn calculate_digest(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(sha256(bytes.as_ref()))
}

impl Signer {
    pub fn new(certificate: Arc<Certificate>, xades: bool) -> Result<Self> {
        let der = certificate.x509.to_der()?;
        let serial = certificate.x509.serial_number().to_bn()?.to_dec_str()?.to_string();
        let issuer = format_distinguished_name(certificate.x509.issuer_name());
        let xades = xades.then(|| SigningCertificate { digest: calculate_digest(&der), issuer, serial });
        Ok(Self { certificate, certificate_base64: BASE64_STANDARD.encode(der), xades })
    }

    /// Builds the `ds:Signature` element of a document whose root declares `namespaces`.
    pub(super) fn build_signature(
        &self,
        namespaces: &[(&str, &str)],
        document_digest: &str,
        now: Timestamp,
    ) -> Result<String> {
        // The canonical form of a fragment declares every namespace that it inherits.
        let id = ("Id", PROPERTIES_ID);
        let properties_digest = self.xades.as_ref().map(|xades| {
            calculate_digest(XmlWriter::build_fragment(|xml| {
                xades.write_signed_properties(xml, &[namespaces, &[XADES, id]].concat(), now)
            }))
        });
        let info = XmlWriter::build_fragment(|xml| {
            write_signed_info(xml, namespaces, document_digest, properties_digest.as_deref())
        });
        let mut signer = openssl::sign::Signer::new(MessageDigest::sha256(), &self.certificate.key)?;
        let value = BASE64_STANDARD.encode(signer.sign_oneshot_to_vec(info.as_bytes())?);

        Ok(XmlWriter::build_fragment(|xml| {
            xml.write_element_with("ds:Signature", &[("Id", SIGNATURE_ID)], |xml| {
                write_signed_info(xml, &[], document_digest, properties_digest.as_deref());
                xml.write_text("ds:SignatureValue", value);
                xml.write_nested(&["ds:KeyInfo", "ds:X509Data"], |xml| {
                    xml.write_text("ds:X509Certificate", &self.certificate_base64)
                });
                if let Some(xades) = &self.xades {
                    let attributes = [XADES, ("Target", &format!("#{SIGNATURE_ID}"))];
                    xml.write_element("ds:Object", |xml| {
                        xml.write_element_with("xades:QualifyingProperties", &attributes, |xml| {
                            xades.write_signed_properties(xml, &[id], now)
                        });
                    });
                }
            });
        }))
    }
}

fn write_signed_info(
    xml: &mut XmlWriter,
    namespaces: &[(&str, &str)],
    document_digest: &str,
    properties_digest: Option<&str>,
) {
    xml.write_element_with("ds:SignedInfo", namespaces, |xml| {
        write_algorithm(xml, "ds:CanonicalizationMethod", C14N);
        write_algorithm(xml, "ds:SignatureMethod", RSA_SHA256);
        xml.write_element_with("ds:Reference", &[("URI", "")], |xml| {
            xml.write_element("ds:Transforms", |xml| write_algorithm(xml, "ds:Transform", ENVELOPED));
            write_digest(xml, document_digest);
        });
        if let Some(properties_digest) = properties_digest {
            let attributes = [("Type", PROPERTIES_TYPE), ("URI", &format!("#{PROPERTIES_ID}"))];
            xml.write_element_with("ds:Reference", &attributes, |xml| write_digest(xml, properties_digest));
        }
    });
}

fn write_algorithm(xml: &mut XmlWriter, name: &str, algorithm: &str) {
    xml.write_element_with(name, &[("Algorithm", algorithm)], |_| {});
}

fn write_digest(xml: &mut XmlWriter, digest: &str) {
    write_algorithm(xml, "ds:DigestMethod", SHA256);
    xml.write_text("ds:DigestValue", digest);
}

impl SigningCertificate {
    fn write_signed_properties(&self, xml: &mut XmlWriter, attributes: &[(&str, &str)], now: Timestamp) {
        xml.write_element_with("xades:SignedProperties", attributes, |xml| {
            xml.write_element("xades:SignedSignatureProperties", |xml| {
                xml.write_text("xades:SigningTime", format_args!("{now:.0}"));
                xml.write_nested(&["xades:SigningCertificate", "xades:Cert"], |xml| {
                    xml.write_element("xades:CertDigest", |xml| write_digest(xml, &self.digest));
                    xml.write_element("xades:IssuerSerial", |xml| {
                        xml.write_text("ds:X509IssuerName", &self.issuer);
                        xml.write_text("ds:X509SerialNumber", &self.serial);
                    });
                });
            });
        });
    }
}

/// Formats `name` as in RFC 4514.
fn format_distinguished_name(name: &X509NameRef) -> String {
    let escape = |character: char| match character {
        ',' | '+' | '"' | '\\' | '<' | '>' | ';' | '#' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\{:02X}", u32::from(character)),
        _ => character.to_string(),
    };
    let parts = name.entries().map(|entry| {
        let kind =
            entry.object().nid().short_name().map_or_else(|_| entry.object().to_string(), str::to_owned);
        let value = entry.data().to_string().unwrap_or_default();
        format!("{kind}={}", value.chars().map(escape).collect::<String>())
    });
    parts.collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join(",")
}
