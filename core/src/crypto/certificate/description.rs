//! Lists the contents of a certificate file.

use jiff::Timestamp;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{HasPublic, Id, PKeyRef};
use openssl::x509::{X509, X509NameEntryRef, X509NameRef, X509Req};
use serde::Serialize;

use super::{
    check_validity, compute_fingerprint, parse_pkcs12, read_chain, read_key, read_request, to_timestamp,
};
use crate::model::error::Result;
use crate::model::finding::Finding;
use crate::model::string_enum::string_enum;

string_enum! {
    /// The type of an item in a certificate file.
    pub enum CertificateItemKind {
        /// An X.509 certificate.
        Certificate = "certificate",
        /// A certificate signing request (CSR).
        Request = "request",
        /// A private key.
        PrivateKey = "private_key",
    }
}

/// One item in a certificate file. It holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct CertificateItem {
    /// The item's type.
    pub kind: CertificateItemKind,
    /// The subject name, which includes the tax id.
    pub subject: Option<String>,
    /// The issuer name. ARCA is `Computadores` in production, and `Computadores Test` in homologation.
    pub issued_by: Option<String>,
    /// The start of a certificate's validity period.
    pub valid_from: Option<Timestamp>,
    /// When it expires.
    pub valid_until: Option<Timestamp>,
    /// Its SHA-256, which identifies it in ticket rows.
    pub fingerprint: Option<String>,
    /// Such as `RSA 2048`.
    pub key_type: String,
    /// The SHA-256 of the public key: a key, its request and its certificate have the same.
    pub key_fingerprint: String,
    /// Errors and warnings about its validity period.
    pub findings: Vec<Finding>,
}

/// The certificates, request and key in a file of PEM, DER or PKCS#12. An encrypted key needs its password.
#[uniffi::export(default(password = None))]
pub fn describe_certificate(content: Vec<u8>, password: Option<String>) -> Result<Vec<CertificateItem>> {
    let password = password.as_deref();
    let (chain, key) = match Pkcs12::from_der(&content) {
        Ok(bundle) => parse_pkcs12(&bundle, password).map(|(chain, key)| (Ok(chain), key))?,
        Err(_) => match read_key(&content, password) {
            Err(error) if error.findings().iter().any(|finding| finding.field == "certificate_password") => {
                return Err(error);
            }
            key => (read_chain("certificate", &content), key.ok()),
        },
    };
    let items = chain.iter().flatten().map(describe_x509);
    let items = items.chain(read_request(&content).as_ref().map(describe_request));
    let items = items.chain(key.map(|key| describe_key(CertificateItemKind::PrivateKey, &key)));
    let items: Vec<_> = items.collect::<Result<_>>()?;
    if items.is_empty() { chain.map(|_| items) } else { Ok(items) }
}

fn describe_x509(x509: &X509) -> Result<CertificateItem> {
    let (from, until) = (to_timestamp(x509.not_before())?, to_timestamp(x509.not_after())?);
    Ok(CertificateItem {
        subject: Some(format_name(x509.subject_name())),
        issued_by: Some(format_name(x509.issuer_name())),
        valid_from: Some(from),
        valid_until: Some(until),
        fingerprint: Some(compute_fingerprint(&x509.to_der()?)),
        findings: Vec::from_iter(check_validity(from, until, Timestamp::now())),
        ..describe_key(CertificateItemKind::Certificate, &*x509.public_key()?)?
    })
}

fn describe_request(request: &X509Req) -> Result<CertificateItem> {
    let subject = Some(format_name(request.subject_name()));
    Ok(CertificateItem { subject, ..describe_key(CertificateItemKind::Request, &*request.public_key()?)? })
}

fn describe_key(kind: CertificateItemKind, key: &PKeyRef<impl HasPublic>) -> Result<CertificateItem> {
    let algorithm = match key.id() {
        Id::RSA => "RSA",
        Id::EC => "EC",
        _ => "other",
    };
    Ok(CertificateItem {
        kind,
        subject: None,
        issued_by: None,
        valid_from: None,
        valid_until: None,
        fingerprint: None,
        key_type: format!("{algorithm} {}", key.bits()),
        key_fingerprint: compute_fingerprint(&key.public_key_to_der()?),
        findings: Vec::new(),
    })
}

/// Such as `C=AR, CN=caja`.
pub(crate) fn format_name(name: &X509NameRef) -> String {
    let format_entry = |entry: &X509NameEntryRef| {
        format!("{}={}", entry.object().nid().short_name().unwrap_or("?"), get_entry_text(entry))
    };
    name.entries().map(format_entry).collect::<Vec<_>>().join(", ")
}

pub(crate) fn get_entry_text(entry: &X509NameEntryRef) -> String {
    entry.data().to_string().unwrap_or_default()
}
