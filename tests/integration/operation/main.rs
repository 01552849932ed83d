//! Issuer setup, diagnostics and monitoring, against the sandbox.

#![allow(clippy::unwrap_used, reason = "test code")]

mod audit;
mod certificates;
mod doctor;
mod export;
mod health;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};
use talonario::testing::{self, Host, System};
use talonario::*;
use talonario_tests::fixtures::*;
use talonario_tests::sunat_fixtures;

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;

fn load_private_key() -> PKey<Private> {
    PKey::private_key_from_pem(IDENTITY.private_key_pem.as_bytes()).unwrap()
}

/// A certificate for the fixture's key and CUIT, also valid for a TLS server on loopback.
fn build_x509(issued_by: &str, days_left: i64) -> X509 {
    let build_name = |common_name: &str| {
        let mut name = X509Name::builder().unwrap();
        name.append_entry_by_text("CN", common_name).unwrap();
        name.append_entry_by_text("serialNumber", &format!("CUIT {TAX_ID}")).unwrap();
        name.build()
    };
    let expiry = Asn1Time::from_unix(Timestamp::now().as_second() + days_left * 86_400).unwrap();
    let mut x509 = X509::builder().unwrap();
    x509.set_version(2).unwrap();
    x509.set_subject_name(&build_name("caja")).unwrap();
    x509.set_issuer_name(&build_name(issued_by)).unwrap();
    x509.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
    x509.set_not_after(&expiry).unwrap();
    x509.set_pubkey(&load_private_key()).unwrap();
    let hosts = SubjectAlternativeName::new().ip("127.0.0.1").build(&x509.x509v3_context(None, None));
    x509.append_extension(hosts.unwrap()).unwrap();
    x509.sign(&load_private_key(), MessageDigest::sha256()).unwrap();
    x509.build()
}

fn build_certificate(issued_by: &str, days_left: i64) -> Arc<Certificate> {
    let key = IDENTITY.private_key_pem.clone().into();
    Certificate::from_bytes(build_x509(issued_by, days_left).to_der().unwrap(), Some(key), None)
        .unwrap()
        .into()
}

fn open_sunat(fixture: &ArcaFixture) -> Sunat {
    fixture.client.sunat(sunat_fixtures::build_issuer(&fixture.sandbox.url(), true)).unwrap()
}

/// The system host, with a clock offset that the test controls.
#[derive(Default)]
struct OffsetClock(AtomicI64);

impl OffsetClock {
    fn open(fixture: &ArcaFixture) -> (Arc<Self>, Talonario) {
        let (clock, driver) =
            (Arc::new(Self::default()), testing::create_driver(&fixture.get_database_url()).unwrap());
        let client = Talonario::with_dependencies(
            driver,
            clock.clone(),
            None,
            &build_keyring(),
            build_options(build_fast_timing()).unwrap(),
        );
        (clock, client.unwrap())
    }

    fn advance_ms(&self, fixture: &ArcaFixture, duration_ms: i64) {
        fixture.sandbox.set_clock_offset_ms(self.0.fetch_add(duration_ms, Ordering::Relaxed) + duration_ms);
    }
}

impl Host for OffsetClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(System.now_ms() + self.0.load(Ordering::Relaxed)).unwrap()
    }

    fn uptime_ms(&self) -> i64 {
        System.uptime_ms()
    }

    fn sleep(&self, duration_ms: i64) {
        System.sleep(duration_ms);
    }

    fn random(&self) -> u64 {
        System.random()
    }

    fn spawn(&self, job: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
        System.spawn(job)
    }
}
