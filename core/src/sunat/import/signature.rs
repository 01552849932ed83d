//! Verifies an enveloped XMLDSig against the certificate that it carries. That proves that the file is intact;
//! its CDR shows that SUNAT accepted the certificate.

use base64::prelude::*;
use openssl::error::ErrorStack;
use openssl::hash::{MessageDigest, hash};
use openssl::sign::Verifier;
use openssl::x509::X509;
use roxmltree::Node;

use super::elements::{UblElement, build_value_finding};
use crate::encoding::c14n::canonicalize;
use crate::encoding::xml::NodeExt;
use crate::model::finding::{Finding, finding};

const INCLUSIVE_C14N: &str = "http://www.w3.org/TR/2001/REC-xml-c14n-20010315";
const EXCLUSIVE_C14N: &str = "http://www.w3.org/2001/10/xml-exc-c14n#";

/// Returns the digest of the document whose root element is `root`, in Base64.
pub(super) fn verify_signature(root: Node) -> Result<String, Finding> {
    let mut extensions = root.find_list_items("UBLExtensions", "UBLExtension");
    let signature = extensions.find_map(|extension| extension.find_element("ExtensionContent/Signature"));
    let signature = signature.ok_or_else(|| {
        finding!("signature", "", "the document is not signed", "el documento no está firmado")
    })?;
    let signed_info =
        signature.find_child("SignedInfo").ok_or_else(|| build_value_finding("SignedInfo", ""))?;
    let reference = signed_info.find_children("Reference").find(|node| node.attribute("URI") == Some(""));
    let reference = reference.ok_or_else(|| build_value_finding("SignedInfo/Reference", ""))?;

    let mut transforms = reference.find_list_items("Transforms", "Transform");
    let is_exclusive =
        transforms.any(|node| node.attribute("Algorithm").is_some_and(|uri| uri.starts_with(EXCLUSIVE_C14N)));
    let document = canonicalize(root.document().root(), Some(signature), is_exclusive);
    let document = document.map_err(|cause| build_value_finding("xmlns", &cause))?;
    let digest = read_base64(reference, "DigestValue")?;
    let actual_digest = hash(read_hash_function(reference, "DigestMethod")?, document.as_bytes());
    if !actual_digest.is_ok_and(|actual_digest| *actual_digest == *digest) {
        return Err(finding!(
            "digest",
            "",
            "the content does not match its digest: the file was changed after it was signed",
            "el contenido no coincide con su valor resumen: el archivo se modificó después de firmarse",
        ));
    }

    let is_exclusive = match get_algorithm(signed_info, "CanonicalizationMethod") {
        uri if uri.starts_with(INCLUSIVE_C14N) => false,
        uri if uri.starts_with(EXCLUSIVE_C14N) => true,
        uri => return Err(build_value_finding("CanonicalizationMethod", uri)),
    };
    let signed_text = canonicalize(signed_info, None, is_exclusive)
        .map_err(|cause| build_value_finding("xmlns", &cause))?;
    let (hash_function, value) =
        (read_hash_function(signed_info, "SignatureMethod")?, read_base64(signature, "SignatureValue")?);
    let verify_with = |certificate: Vec<u8>| -> Result<bool, ErrorStack> {
        let key = X509::from_der(&certificate)?.public_key()?;
        Verifier::new(hash_function, &key)?.verify_oneshot(&value, signed_text.as_bytes())
    };
    // A chain may be in any order.
    let chain = signature
        .find_list_items("KeyInfo", "X509Data")
        .flat_map(|data| data.find_children("X509Certificate"));
    let mut certificates = chain.take(8).filter_map(|certificate| decode_base64(certificate.get_text()));
    if !certificates.any(|certificate| verify_with(certificate).unwrap_or(false)) {
        return Err(finding!(
            "signature",
            "",
            "the signature does not match the certificate in the file",
            "la firma no corresponde al certificado del archivo",
        ));
    }
    Ok(BASE64_STANDARD.encode(digest))
}

fn get_algorithm<'a>(parent: Node<'a, '_>, name: &'static str) -> &'a str {
    parent.find_child(name).and_then(|node| node.attribute("Algorithm")).unwrap_or_default()
}

fn read_hash_function(parent: Node, name: &'static str) -> Result<MessageDigest, Finding> {
    let uri = get_algorithm(parent, name);
    match uri.rsplit_once('#').map(|(_, algorithm)| algorithm.trim_start_matches("rsa-")) {
        Some("sha1") => Ok(MessageDigest::sha1()),
        Some("sha256") => Ok(MessageDigest::sha256()),
        Some("sha384") => Ok(MessageDigest::sha384()),
        Some("sha512") => Ok(MessageDigest::sha512()),
        _ => Err(build_value_finding(name, uri)),
    }
}

fn read_base64(parent: Node, name: &'static str) -> Result<Vec<u8>, Finding> {
    let text: String = parent.read_required(name)?;
    decode_base64(&text).ok_or_else(|| build_value_finding(name, &text))
}

fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok()
}
