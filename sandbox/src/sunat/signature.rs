//! Checks an enveloped XML signature, with inclusive canonicalization.

use std::collections::BTreeSet;

use openssl::hash::{MessageDigest, hash};
use openssl::sign::Verifier;
use openssl::x509::X509;
use roxmltree::{Document, Node};

use super::files::{find_all, find_text};
use super::{ReturnCode, decode_base64, require};

/// Verifies the signature and returns the document's digest.
pub(super) fn verify_signature<'a>(document: &'a Document<'a>) -> Result<&'a str, ReturnCode> {
    let signatures =
        find_all(document.root_element(), "UBLExtensions/UBLExtension/ExtensionContent/Signature");
    let signature = signatures.first().filter(|signature| signature.has_attribute("Id"));
    let signature = *signature.ok_or(ReturnCode(2085, "El documento no está firmado".to_owned()))?;
    require(is_signature_valid(document, signature) == Some(true), 2335, "El documento ha sido alterado")?;
    Ok(find_text(signature, "SignedInfo/Reference/DigestValue"))
}

fn is_signature_valid<'a>(document: &'a Document<'a>, signature: Node<'a, 'a>) -> Option<bool> {
    let info = *find_all(signature, "SignedInfo").first()?;
    let references = find_all(info, "Reference");
    for &reference in &references {
        let signed = match reference.attribute("URI")? {
            "" => document.root_element(),
            uri => document
                .descendants()
                .find(|node| node.attribute("Id").is_some_and(|id| Some(id) == uri.get(1..)))?,
        };
        let digest = hash(
            get_digest_algorithm(reference, "DigestMethod")?,
            canonicalize(signed, signature).as_bytes(),
        )
        .ok()?;
        if *digest != *decode_base64(find_text(reference, "DigestValue"))? {
            return Some(false);
        }
    }
    let certificate =
        X509::from_der(&decode_base64(find_text(signature, "KeyInfo/X509Data/X509Certificate"))?).ok()?;
    let key = certificate.public_key().ok()?;
    let mut verifier = Verifier::new(get_digest_algorithm(info, "SignatureMethod")?, &key).ok()?;
    let value = decode_base64(find_text(signature, "SignatureValue"))?;
    let covers_all = references.first()?.attribute("URI") == Some("");
    Some(covers_all && verifier.verify_oneshot(&value, canonicalize(info, signature).as_bytes()).ok()?)
}

fn get_digest_algorithm<'a>(parent: Node<'a, 'a>, name: &str) -> Option<MessageDigest> {
    match find_all(parent, name).first()?.attribute("Algorithm")? {
        uri if uri.ends_with("sha256") => Some(MessageDigest::sha256()),
        uri if uri.ends_with("sha1") => Some(MessageDigest::sha1()),
        _ => None,
    }
}

fn canonicalize(element: Node, excluded: Node) -> String {
    let mut out = String::new();
    write_canonical_node(element, &BTreeSet::new(), excluded, &mut out);
    out
}

fn write_canonical_node(
    node: Node,
    declared: &BTreeSet<(Option<&str>, &str)>,
    excluded: Node,
    out: &mut String,
) {
    if node.is_text() {
        let text = node.text().unwrap_or_default();
        return out.push_str(
            &text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#xD;"),
        );
    }
    if !node.is_element() || node == excluded {
        return;
    }
    let source = node.document().input_text();
    let name =
        source[node.range().start + 1..].split(|c: char| c.is_whitespace() || c == '>' || c == '/').next();
    let name = name.unwrap_or_default();
    out.extend(["<", name]);
    let in_scope: BTreeSet<_> =
        node.namespaces().map(|namespace| (namespace.name(), namespace.uri())).collect();
    for (prefix, uri) in in_scope.difference(declared) {
        write_attribute(&prefix.map_or("xmlns".to_owned(), |prefix| format!("xmlns:{prefix}")), uri, out);
    }
    let mut attributes: Vec<_> = node.attributes().collect();
    attributes.sort_by_key(|attribute| (attribute.namespace(), attribute.name()));
    attributes
        .iter()
        .for_each(|attribute| write_attribute(&source[attribute.range_qname()], attribute.value(), out));
    out.push('>');
    node.children().for_each(|child| write_canonical_node(child, &in_scope, excluded, out));
    out.extend(["</", name, ">"]);
}

fn write_attribute(name: &str, value: &str, out: &mut String) {
    let escapes =
        [('&', "&amp;"), ('<', "&lt;"), ('"', "&quot;"), ('\t', "&#x9;"), ('\n', "&#xA;"), ('\r', "&#xD;")];
    let value = escapes.iter().fold(value.to_owned(), |value, (from, to)| value.replace(*from, to));
    out.extend([" ", name, "=\"", &value, "\""]);
}
