//! Certificates for logging in to the sandbox.

use std::fmt;

use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::rsa::Rsa;
use openssl::x509::{X509, X509Name};
use serde::{Deserialize, Serialize};

use super::parse_cuit;
use crate::Result;

/// A certificate and its key, which no real authority trusts.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestIdentity {
    /// The X.509 certificate.
    pub certificate_pem: String,
    /// Its RSA key, as unencrypted PKCS#8.
    pub private_key_pem: String,
}

impl fmt::Debug for TestIdentity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("TestIdentity")
            .field("certificate_pem", &self.certificate_pem)
            .finish_non_exhaustive()
    }
}

/// Generates an identity for a CUIT or a RUC, valid from 2020 to 2099 to cover any simulated clock.
pub fn test_identity(tax_id: &str) -> Result<TestIdentity> {
    let holder = format!("CUIT {}", parse_cuit(tax_id)?);
    let subject = build_name(&[
        ("C", "AR"),
        ("O", "Contribuyente de prueba"),
        ("CN", "prueba"),
        ("serialNumber", &holder),
    ])?;
    let issuer = build_name(&[("C", "AR"), ("CN", "Talonario Sandbox CA")])?;
    let key = PKey::from_rsa(Rsa::generate(2048)?)?;
    let mut serial = BigNum::new()?;
    serial.rand(63, MsbOption::ONE, false)?;

    let mut certificate = X509::builder()?;
    certificate.set_version(2)?;
    certificate.set_serial_number(&*serial.to_asn1_integer()?)?;
    certificate.set_subject_name(&subject)?;
    certificate.set_issuer_name(&issuer)?;
    certificate.set_not_before(&*Asn1Time::from_str_x509("20200101000000Z")?)?;
    certificate.set_not_after(&*Asn1Time::from_str_x509("20991231235959Z")?)?;
    certificate.set_pubkey(&key)?;
    // The sandbox checks no chain, so a second key for the issuer would only cost time.
    certificate.sign(&key, MessageDigest::sha256())?;

    Ok(TestIdentity {
        certificate_pem: String::from_utf8_lossy(&certificate.build().to_pem()?).into_owned(),
        private_key_pem: String::from_utf8_lossy(&key.private_key_to_pem_pkcs8()?).into_owned(),
    })
}

fn build_name(entries: &[(&str, &str)]) -> Result<X509Name> {
    let mut name = X509Name::builder()?;
    for (field, value) in entries {
        name.append_entry_by_text(field, value)?;
    }
    Ok(name.build())
}
