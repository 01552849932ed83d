//! Verifies the CMS message of a login request.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkcs7::{Pkcs7, Pkcs7Flags};
use openssl::stack::Stack;
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::{X509, X509NameRef};

use super::parse_cuit;

/// The common name of the CA behind ARCA's production certificates.
const PRODUCTION_CA: &str = "Computadores";

/// Content with a valid signature, and its signer.
pub(super) struct VerifiedContent {
    pub content: Vec<u8>,
    pub fingerprint: Vec<u8>,
    pub cuit: Option<i64>,
    /// The subject, in the format of a ticket's `destination`.
    pub subject: String,
}

/// Verifies Base64 CMS with attached content. The error is WSAA's fault code.
pub(super) fn verify_cms(base64: &str, now: Timestamp) -> Result<VerifiedContent, &'static str> {
    let base64: String = base64.split_ascii_whitespace().collect();
    let der = BASE64_STANDARD.decode(base64).map_err(|_| "cms.bad.base64")?;
    let message = Pkcs7::from_der(&der).ok().filter(|message| message.signed().is_some()).ok_or("cms.bad")?;
    let certificate = find_signer(&message).ok_or("cms.cert.notFound")?;
    let content = verify_signature(&message).map_err(|_| "cms.sign.invalid")?;

    if now.as_second() < to_unix_time(certificate.not_before()).map_err(|_| "cms.bad")? {
        return Err("cms.cert.invalid");
    }
    if now.as_second() > to_unix_time(certificate.not_after()).map_err(|_| "cms.bad")? {
        return Err("cms.cert.expired");
    }
    if get_name_entry(certificate.issuer_name(), Nid::COMMONNAME) == PRODUCTION_CA {
        return Err("cms.cert.untrusted");
    }
    let holder = get_name_entry(certificate.subject_name(), Nid::SERIALNUMBER);
    Ok(VerifiedContent {
        content,
        fingerprint: certificate.digest(MessageDigest::sha256()).map_err(|_| "cms.bad")?.to_vec(),
        cuit: holder.strip_prefix("CUIT ").and_then(|digits| parse_cuit(digits).ok()),
        subject: format!(
            "SERIALNUMBER={holder}, CN={}",
            get_name_entry(certificate.subject_name(), Nid::COMMONNAME)
        ),
    })
}

fn find_signer(message: &Pkcs7) -> Option<X509> {
    let no_extra_certificates = Stack::new().ok()?;
    let signers = message.signers(&no_extra_certificates, Pkcs7Flags::empty()).ok()?;
    signers.get(0).map(ToOwned::to_owned)
}

fn verify_signature(message: &Pkcs7) -> Result<Vec<u8>, ErrorStack> {
    let (no_extra_certificates, no_roots) = (Stack::new()?, X509StoreBuilder::new()?.build());
    let mut content = Vec::new();
    // NOVERIFY skips the chain, not the signature: any homologation or self-signed certificate is accepted.
    message.verify(&no_extra_certificates, &no_roots, None, Some(&mut content), Pkcs7Flags::NOVERIFY)?;
    Ok(content)
}

fn to_unix_time(time: &Asn1TimeRef) -> Result<i64, ErrorStack> {
    let since_epoch = Asn1Time::from_unix(0)?.diff(time)?;
    Ok(i64::from(since_epoch.days) * 86_400 + i64::from(since_epoch.secs))
}

fn get_name_entry(name: &X509NameRef, field: Nid) -> String {
    name.entries_by_nid(field).next().and_then(|entry| entry.data().to_string().ok()).unwrap_or_default()
}
