//! Generates a private key and its certificate signing request.

use std::fmt;

use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::x509::{X509, X509Name, X509Req};

use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// X.509's limit for a name.
const MAX_NAME_LENGTH: usize = 64;
const SELF_SIGNED_DAYS: u32 = 2 * 365;

/// A new RSA key of 2048 bits with its certificate request (CSR). Nothing is written or sent.
#[derive(uniffi::Object)]
pub struct CertificateRequest {
    key: PKey<Private>,
    request: X509Req,
}

#[uniffi::export]
impl CertificateRequest {
    /// The request, for the authority's portal.
    pub fn request_pem(&self) -> Result<String> {
        Ok(to_text(&self.request.to_pem()?))
    }

    /// The key, as unencrypted PKCS#8. Keep it secret: the certificate is of no use without it.
    pub fn private_key_pem(&self) -> Result<String> {
        Ok(to_text(&self.key.private_key_to_pem_pkcs8()?))
    }

    /// A self-signed certificate, valid for two years. Only SUNAT's beta and the sandbox accept one.
    pub fn self_signed_pem(&self) -> Result<String> {
        let (mut certificate, mut serial) = (X509::builder()?, BigNum::new()?);
        serial.rand(63, MsbOption::ONE, false)?;
        certificate.set_version(2)?;
        certificate.set_serial_number(&*serial.to_asn1_integer()?)?;
        certificate.set_subject_name(self.request.subject_name())?;
        certificate.set_issuer_name(self.request.subject_name())?;
        certificate.set_not_before(&*Asn1Time::days_from_now(0)?)?;
        certificate.set_not_after(&*Asn1Time::days_from_now(SELF_SIGNED_DAYS)?)?;
        certificate.set_pubkey(&self.key)?;
        certificate.sign(&self.key, MessageDigest::sha256())?;
        Ok(to_text(&certificate.build().to_pem()?))
    }
}

impl CertificateRequest {
    /// `tax_id_entry` is the subject's field for the tax id, and its value. A long `name` is truncated.
    pub(crate) fn new(country: &str, name: &str, alias: &str, tax_id_entry: (&str, &str)) -> Result<Self> {
        let name: String = name.trim().chars().take(MAX_NAME_LENGTH).collect();
        if name.is_empty() || name.contains(char::is_control) {
            return Err(Error::invalid(finding!(
                "text",
                "name",
                "{name:?} is empty or has a control character",
                "{name:?} está vacío o tiene un carácter de control",
            )));
        }
        if !(1..=MAX_NAME_LENGTH).contains(&alias.len())
            || !alias.bytes().all(|byte| byte.is_ascii_alphanumeric())
        {
            return Err(Error::invalid(finding!(
                "alias",
                "alias",
                "{alias:?} must have 1 to {MAX_NAME_LENGTH} letters or digits, with no accent or space",
                "{alias:?} debe tener de 1 a {MAX_NAME_LENGTH} letras o dígitos, sin acentos ni espacios",
            )));
        }
        let mut subject = X509Name::builder()?;
        for (field, value) in [("C", country), ("O", &name), ("CN", alias), tax_id_entry] {
            subject.append_entry_by_text(field, value)?;
        }
        let (key, mut request) = (PKey::from_rsa(Rsa::generate(2048)?)?, X509Req::builder()?);
        request.set_subject_name(&subject.build())?;
        request.set_pubkey(&key)?;
        request.sign(&key, MessageDigest::sha256())?;
        Ok(Self { key, request: request.build() })
    }
}

fn to_text(pem: &[u8]) -> String {
    String::from_utf8_lossy(pem).into_owned()
}

impl fmt::Debug for CertificateRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CertificateRequest").finish_non_exhaustive()
    }
}
