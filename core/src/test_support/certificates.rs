//! Self-signed certificates for the unit tests.
#![allow(clippy::unwrap_used, reason = "test code")]

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};

/// A certificate for a host name, signed by its own key.
pub fn generate_self_signed(host: &str) -> (X509, PKey<Private>) {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
    (build_certificate(host, &key), key)
}

pub fn build_certificate(host: &str, key: &PKey<Private>) -> X509 {
    let mut name = X509Name::builder().unwrap();
    name.append_entry_by_text("CN", host).unwrap();
    let name = name.build();
    let mut certificate = X509::builder().unwrap();
    certificate.set_version(2).unwrap();
    certificate.set_subject_name(&name).unwrap();
    certificate.set_issuer_name(&name).unwrap();
    certificate.set_not_before(&Asn1Time::from_unix(1_600_000_000).unwrap()).unwrap();
    certificate.set_not_after(&Asn1Time::from_str_x509("20900101000000Z").unwrap()).unwrap();
    certificate.set_pubkey(key).unwrap();
    let hosts = SubjectAlternativeName::new().dns(host).build(&certificate.x509v3_context(None, None));
    certificate.append_extension(hosts.unwrap()).unwrap();
    certificate.sign(key, MessageDigest::sha256()).unwrap();
    certificate.build()
}
