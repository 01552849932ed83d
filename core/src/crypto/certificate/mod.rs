//! A taxpayer's certificate with its private key, from any container that OpenSSL reads.

mod description;
mod pem;
mod request;

use std::fmt;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use openssl::asn1::{Asn1Time, Asn1TimeRef};
use openssl::cms::{CMSOptions, CmsContentInfo};
use openssl::nid::Nid;
use openssl::pkcs7::Pkcs7;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::{X509, X509Req};

pub use description::{CertificateItem, CertificateItemKind, describe_certificate};
pub use request::CertificateRequest;

use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::runtime::files::read_small_file;

/// Renewal is a manual procedure, which takes days for SUNAT.
const EXPIRY_WARNING_PERIOD: SignedDuration = SignedDuration::from_hours(30 * 24);

/// An X.509 certificate and the private key that belongs to it.
#[derive(uniffi::Object)]
pub struct Certificate {
    pub(crate) x509: X509,
    pub(crate) key: PKey<Private>,
    fingerprint: String,
    valid_from: Timestamp,
    valid_until: Timestamp,
}

#[uniffi::export]
impl Certificate {
    /// Loads PEM, DER, PKCS#7 or PKCS#12, the last three in Base64 too. The key may be left out when the first argument holds it too.
    ///
    /// From a chain, the certificate that matches the key is taken; of several, the last to expire.
    #[uniffi::constructor(default(private_key = None, password = None))]
    pub fn from_bytes(
        certificate: Vec<u8>,
        private_key: Option<Vec<u8>>,
        password: Option<String>,
    ) -> Result<Self> {
        let password = password.as_deref();
        let (chain, bundled_key) = match Pkcs12::from_der(&pem::decode_if_base64(&certificate)) {
            Ok(bundle) => parse_pkcs12(&bundle, password)?,
            Err(_) => (read_chain("certificate", &certificate)?, None),
        };
        let key = match (private_key, bundled_key) {
            (None, Some(key)) => key,
            (private_key, _) => read_key(private_key.as_ref().unwrap_or(&certificate), password)?,
        };
        let matching =
            chain.into_iter().filter(|x509| x509.public_key().is_ok_and(|public| public.public_eq(&key)));
        let x509 = matching.max_by_key(|x509| to_timestamp(x509.not_after()).ok()).ok_or_else(|| {
            Error::setup(finding!(
                "key_mismatch",
                "private_key",
                "the private key does not belong to the certificate: use the key that made its request (CSR)",
                "la clave privada no corresponde al certificado: use la clave con la que se hizo su pedido (CSR)",
            ))
        })?;
        let (valid_from, valid_until) = (to_timestamp(x509.not_before())?, to_timestamp(x509.not_after())?);
        Ok(Self { fingerprint: compute_fingerprint(&x509.to_der()?), valid_from, valid_until, x509, key })
    }

    /// Like `from_bytes`, with file paths.
    #[uniffi::constructor(default(private_key = None, password = None))]
    pub fn from_files(
        certificate: &str,
        private_key: Option<String>,
        password: Option<String>,
    ) -> Result<Self> {
        let private_key = private_key.map(|path| read_small_file("private_key", &path)).transpose()?;
        Self::from_bytes(read_small_file("certificate", certificate)?, private_key, password)
    }

    /// The SHA-256 of the certificate, in hexadecimal.
    pub fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }

    /// When it expires.
    pub fn valid_until(&self) -> Timestamp {
        self.valid_until
    }
}

impl Certificate {
    /// The common name of the authority that issued it.
    pub(crate) fn get_issuer_name(&self) -> String {
        let name = self.x509.issuer_name().entries_by_nid(Nid::COMMONNAME).next();
        name.map(description::get_entry_text).unwrap_or_default()
    }

    pub(crate) fn get_subject(&self) -> String {
        description::format_name(self.x509.subject_name())
    }

    /// Returns a finding if the certificate is not valid at `now`, or expires soon.
    pub(crate) fn check_validity(&self, now: Timestamp) -> Option<Finding> {
        check_validity(self.valid_from, self.valid_until, now)
    }

    /// CMS SignedData in DER, with the content attached and the certificate included.
    pub(crate) fn sign_cms(&self, content: &[u8]) -> Result<Vec<u8>> {
        let options = CMSOptions::BINARY | CMSOptions::NOSMIMECAP;
        Ok(CmsContentInfo::sign(Some(&self.x509), Some(&self.key), None, Some(content), options)?.to_der()?)
    }
}

fn check_validity(from: Timestamp, until: Timestamp, now: Timestamp) -> Option<Finding> {
    let remaining = until.duration_since(now);
    let days = (remaining.as_hours() + 12) / 24;
    if remaining.is_negative() {
        Some(finding!(
            "certificate_expired",
            "certificate",
            "the certificate expired at {until}",
            "el certificado venció el {until}"
        ))
    } else if now < from {
        Some(finding!(
            "certificate_not_yet_valid",
            "certificate",
            "the certificate is valid only from {from}, or this machine's clock is behind",
            "el certificado es válido recién desde el {from}, o el reloj de este equipo atrasa",
        ))
    } else {
        let expiring = finding!(
            "certificate_expiring",
            "certificate",
            "the certificate expires in {days} days, at {until}",
            "el certificado vence en {days} días, el {until}",
        );
        (remaining < EXPIRY_WARNING_PERIOD).then(|| expiring.into_warning())
    }
}

fn compute_fingerprint(der: &[u8]) -> String {
    hex::encode(openssl::sha::sha256(der))
}

fn read_request(bytes: &[u8]) -> Option<X509Req> {
    X509Req::from_pem(&pem::normalize(bytes)).or_else(|_| X509Req::from_der(bytes)).ok()
}

/// The certificates in PEM, DER or PKCS#7 bytes.
pub(crate) fn read_chain(field: &str, bytes: &[u8]) -> Result<Vec<X509>> {
    let (text, der) = (pem::normalize(bytes), pem::decode_if_base64(bytes));
    let in_pkcs7 = || {
        let message = Pkcs7::from_pem(&text).or_else(|_| Pkcs7::from_der(&der)).ok()?;
        Some(message.signed()?.certificates()?.iter().map(ToOwned::to_owned).collect())
    };
    let chain = X509::stack_from_pem(&text).ok().filter(|chain| !chain.is_empty());
    chain.or_else(|| Some(vec![X509::from_der(&der).ok()?])).or_else(in_pkcs7).ok_or_else(|| {
        Error::setup(if read_request(bytes).is_some() {
            finding!(
                "certificate_is_request",
                field,
                "this is a certificate request (CSR): upload it to the authority's portal and use the certificate that it returns",
                "esto es un pedido de certificado (CSR): súbalo al portal del organismo y use el certificado que devuelve",
            )
        } else {
            finding!(
                "certificate_unreadable",
                field,
                "this is not a certificate in PEM, DER or PKCS#12",
                "esto no es un certificado en PEM, DER ni PKCS#12",
            )
        })
    })
}

/// Older files use RC2 or DES, which OpenSSL keeps in a provider that must stay loaded.
fn load_legacy_provider() {
    static LEGACY: LazyLock<Option<Provider>> =
        LazyLock::new(|| Provider::try_load(None, "legacy", true).ok());
    LazyLock::force(&LEGACY);
}

fn parse_pkcs12(bundle: &Pkcs12, password: Option<&str>) -> Result<(Vec<X509>, Option<PKey<Private>>)> {
    load_legacy_provider();
    if password.is_some_and(|password| password.contains('\0')) {
        return Err(Error::setup(build_password_finding(password)));
    }
    let parsed = bundle
        .parse2(password.unwrap_or_default())
        .map_err(|_| Error::setup(build_password_finding(password)))?;
    Ok((parsed.cert.into_iter().chain(parsed.ca.into_iter().flatten()).collect(), parsed.pkey))
}

fn read_key(bytes: &[u8], password: Option<&str>) -> Result<PKey<Private>> {
    let (der, mut encrypted) = (pem::decode_if_base64(bytes), false);
    // A renewed certificate is issued without its key, which may still be in the previous PKCS#12 file.
    if let Ok(bundle) = Pkcs12::from_der(&der)
        && let (_, Some(key)) = parse_pkcs12(&bundle, password)?
    {
        return Ok(key);
    }
    password.inspect(|_| load_legacy_provider());
    // Without a callback OpenSSL would ask for the password on the terminal.
    let mut password_callback = |buffer: &mut [u8]| {
        encrypted = true;
        let length = password.map_or(0, str::len).min(buffer.len());
        buffer[..length].copy_from_slice(&password.unwrap_or_default().as_bytes()[..length]);
        Ok(length)
    };
    let key = PKey::private_key_from_pem_callback(&pem::normalize(bytes), &mut password_callback)
        .or_else(|_| PKey::private_key_from_pkcs8_callback(&der, &mut password_callback))
        .or_else(|_| PKey::private_key_from_der(&der));
    key.map_err(|_| {
        Error::setup(if encrypted {
            build_password_finding(password)
        } else {
            finding!(
                "key_missing",
                "private_key",
                "no private key was found: give the key that made the certificate's request, in PEM or DER",
                "no se encontró la clave privada: indique la clave con la que se pidió el certificado, en PEM o DER",
            )
        })
    })
}

fn build_password_finding(password: Option<&str>) -> Finding {
    match password {
        None => finding!(
            "password_missing",
            "certificate_password",
            "the private key is encrypted and no password was given",
            "la clave privada está cifrada y no se indicó contraseña",
        ),
        Some(_) => finding!(
            "password_wrong",
            "certificate_password",
            "the password does not open the private key",
            "la contraseña no abre la clave privada",
        ),
    }
}

fn to_timestamp(time: &Asn1TimeRef) -> Result<Timestamp> {
    let since_1970 = Asn1Time::from_unix(0)?.diff(time)?;
    let seconds = i64::from(since_1970.days) * 86_400 + i64::from(since_1970.secs);
    Ok(Timestamp::from_duration(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX))
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Certificate").field("fingerprint", &self.fingerprint).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use openssl::symm::Cipher;

    use super::*;
    use crate::test_support::certificates::generate_self_signed;

    fn load_issuer_name(
        certificate: &[u8],
        key: Option<&[u8]>,
        password: Option<&str>,
    ) -> Result<String, String> {
        let loaded =
            Certificate::from_bytes(certificate.to_vec(), key.map(Vec::from), password.map(String::from));
        loaded
            .map(|certificate| certificate.get_issuer_name())
            .map_err(|error| error.findings()[0].code.clone())
    }

    #[test]
    fn from_bytes_with_each_container_format_loads_certificate() {
        let ((x509, key), (other, _)) = (generate_self_signed("ours"), generate_self_signed("other"));
        let (pem, key_pem) = (x509.to_pem().unwrap(), key.private_key_to_pem_pkcs8().unwrap());
        let cipher = Cipher::aes_256_cbc();
        let pasted = |pem: &[u8]| {
            format!("\u{feff}{}\r\n", String::from_utf8_lossy(pem).replace('\n', "\r\n")).into_bytes()
        };
        let joined =
            |pem: &[u8], separator| String::from_utf8_lossy(pem).replace('\n', separator).into_bytes();
        let bundle = |algorithm, password| {
            _ = Provider::try_load(None, "legacy", true).map(std::mem::forget);
            let mut builder = Pkcs12::builder();
            builder
                .pkey(&key)
                .cert(&x509)
                .cert_algorithm(algorithm)
                .build2(password)
                .unwrap()
                .to_der()
                .unwrap()
        };
        let base64 = |der: Vec<u8>| (openssl::base64::encode_block(&der) + "\r\n").into_bytes();
        let utf16 = |pem: &[u8]| {
            [0xff, 0xfe].into_iter().chain(pem.iter().flat_map(|byte| [*byte, 0])).collect::<Vec<_>>()
        };
        let no_others = openssl::stack::Stack::new().unwrap();
        let message = Pkcs7::sign(&x509, &key, &no_others, b"", openssl::pkcs7::Pkcs7Flags::empty()).unwrap();
        let cases = [
            (pem.clone(), Some(key_pem.clone()), None),
            (pasted(&pem), Some(pasted(&key_pem)), None),
            (joined(&pem, " "), Some(joined(&key_pem, "")), None),
            (joined(&pem, "\n\n    "), Some(joined(&key_pem, "\\n")), None),
            ([pem.clone(), other.to_pem().unwrap()].concat(), Some(key_pem.clone()), None),
            (
                pem.clone(),
                Some(key.ec_key().unwrap().private_key_to_pem_passphrase(cipher, b"clave").unwrap()),
                Some("clave"),
            ),
            (x509.to_der().unwrap(), Some(key.private_key_to_der().unwrap()), None),
            (x509.to_der().unwrap(), Some(key.private_key_to_pkcs8().unwrap()), None),
            ([other.to_pem().unwrap(), key_pem.clone(), pem.clone()].concat(), None, None),
            (
                pem.clone(),
                Some(key.private_key_to_pem_pkcs8_passphrase(cipher, b"clave").unwrap()),
                Some("clave"),
            ),
            (
                pem.clone(),
                Some(key.private_key_to_pkcs8_passphrase(cipher, b"clave").unwrap()),
                Some("clave"),
            ),
            (bundle(Nid::AES_256_CBC, "contraseña"), None, Some("contraseña")),
            (bundle(Nid::PBE_WITHSHA1AND40BITRC2_CBC, "clave"), None, Some("clave")),
            (bundle(Nid::AES_256_CBC, ""), None, None),
            (base64(bundle(Nid::AES_256_CBC, "clave")), None, Some("clave")),
            (base64(x509.to_der().unwrap()), Some(base64(key.private_key_to_der().unwrap())), None),
            (pem.clone(), Some(bundle(Nid::AES_256_CBC, "clave")), Some("clave")),
            (message.to_pem().unwrap(), Some(key_pem.clone()), None),
            (message.to_der().unwrap(), Some(key_pem.clone()), None),
            (utf16(&pem), Some(utf16(&key_pem)), None),
        ];
        for (case, (certificate, key, password)) in cases.into_iter().enumerate() {
            assert_eq!(
                load_issuer_name(&certificate, key.as_deref(), password),
                Ok("ours".to_owned()),
                "case {case}"
            );
        }
        assert_eq!(to_timestamp(x509.not_after()).unwrap().to_string(), "2090-01-01T00:00:00Z");
    }

    #[test]
    fn from_bytes_with_invalid_input_returns_specific_code() {
        let ((x509, key), (_, other_key)) = (generate_self_signed("ours"), generate_self_signed("other"));
        let mut request = X509Req::builder().unwrap();
        request.set_pubkey(&key).unwrap();
        request.sign(&key, openssl::hash::MessageDigest::sha256()).unwrap();
        let (pem, other_key) = (x509.to_pem().unwrap(), other_key.private_key_to_pem_pkcs8().unwrap());
        let encrypted_key = key.private_key_to_pem_pkcs8_passphrase(Cipher::aes_256_cbc(), b"clave").unwrap();
        let get_error_code =
            |certificate, key, password| load_issuer_name(certificate, key, password).unwrap_err();
        let request = request.build().to_pem().unwrap();
        assert_eq!(get_error_code(&request, Some(&encrypted_key), Some("clave")), "certificate_is_request");
        assert_eq!(get_error_code(b"hello", None, None), "certificate_unreadable");
        assert_eq!(get_error_code(&pem, None, None), "key_missing");
        assert_eq!(get_error_code(&pem, Some(&other_key), None), "key_mismatch");
        assert_eq!(get_error_code(&pem, Some(&encrypted_key), None), "password_missing");
        assert_eq!(get_error_code(&pem, Some(&encrypted_key), Some("otra")), "password_wrong");
    }
}
