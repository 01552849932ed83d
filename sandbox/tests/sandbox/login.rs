//! WSAA logins and ticket validation.

use jiff::{SignedDuration, Timestamp};
use openssl::hash::MessageDigest;
use openssl::pkcs7::Pkcs7Flags;
use openssl::pkey::PKey;
use openssl::x509::{X509, X509Name};
use talonario_sandbox::{Authorities, SandboxOptions, TestIdentity, test_identity};

use crate::client::*;

fn get_login_fault_code(cms: &[u8], now: Timestamp) -> String {
    let arca = Authorities::new(SandboxOptions::default()).unwrap();
    let response = arca.handle(now, WSAA, Some(""), &build_login_request(cms));
    assert_eq!((response.status, arca.logins()), (500, 0));
    get_text(&response.body, "faultcode").replace("ns1:", "")
}

fn build_identity_issued_by(common_name: &str) -> TestIdentity {
    let template = X509::from_pem(IDENTITY.certificate_pem.as_bytes()).unwrap();
    let key = PKey::private_key_from_pem(IDENTITY.private_key_pem.as_bytes()).unwrap();
    let mut issuer = X509Name::builder().unwrap();
    issuer.append_entry_by_text("CN", common_name).unwrap();
    let mut certificate = X509::builder().unwrap();
    certificate.set_issuer_name(&issuer.build()).unwrap();
    certificate.set_subject_name(template.subject_name()).unwrap();
    certificate.set_not_before(template.not_before()).unwrap();
    certificate.set_not_after(template.not_after()).unwrap();
    certificate.set_pubkey(&key).unwrap();
    certificate.sign(&key, MessageDigest::sha256()).unwrap();
    let certificate_pem = String::from_utf8(certificate.build().to_pem().unwrap()).unwrap();
    TestIdentity { certificate_pem, ..IDENTITY.clone() }
}

#[test]
fn login_returns_sandbox_ticket_valid_for_twelve_hours() {
    let mut client = Client::new();
    let ticket = get_text(&log_in(&client.arca, get_test_time(), "wsfex").body, "loginCmsReturn");
    assert!(get_text(&ticket, "source").contains("Talonario Sandbox"));
    assert_eq!(get_text(&ticket, "expirationTime"), "2027-01-29T10:30:00.000-03:00");

    client.now += SignedDuration::from_mins(12 * 60 - 1);
    assert_eq!(list_codes(&client.query_last_number()), NO_CODES);
    client.now += SignedDuration::from_mins(1);
    assert_eq!(list_codes(&client.query_last_number()), [600]);
}

#[test]
fn login_hold_off_applies_per_certificate_and_service() {
    let Client { arca, now, .. } = Client::new();
    let refused = log_in(&arca, now + SignedDuration::from_secs(119), "wsfe");
    assert_eq!(get_text(&refused.body, "faultcode"), "ns1:coe.alreadyAuthenticated");
    assert_eq!(log_in(&arca, now, "wsmtxca").status, 200);
    let other = sign_cms(
        &build_identity_issued_by("Computadores Test"),
        &build_ticket_request(now, "wsfe"),
        Pkcs7Flags::BINARY,
    );
    assert_eq!(arca.handle(now, WSAA, Some(""), &build_login_request(&other)).status, 200);
    assert_eq!(log_in(&arca, now + SignedDuration::from_secs(120), "wsfe").status, 200);
    assert_eq!((arca.logins(), arca.calls("loginCms")), (4, 5));
}

#[test]
fn login_with_invalid_signature_or_certificate_returns_fault() {
    let (now, request) = (get_test_time(), build_ticket_request(get_test_time(), "wsfe"));
    let valid = sign_cms(&IDENTITY, &request, Pkcs7Flags::BINARY);
    let mut altered = valid.clone();
    altered[valid.windows(4).position(|bytes| bytes == b"wsfe").unwrap()] = b'x';

    assert_eq!(get_login_fault_code(b"no CMS", now), "cms.bad");
    assert_eq!(get_login_fault_code(&altered, now), "cms.sign.invalid");
    assert_eq!(
        get_login_fault_code(&sign_cms(&IDENTITY, &request, Pkcs7Flags::DETACHED), now),
        "cms.sign.invalid"
    );
    assert_eq!(
        get_login_fault_code(&sign_cms(&IDENTITY, &request, Pkcs7Flags::NOCERTS), now),
        "cms.cert.notFound"
    );
    assert_eq!(get_login_fault_code(&valid, "2019-12-31T00:00Z".parse().unwrap()), "cms.cert.invalid");
    assert_eq!(get_login_fault_code(&valid, "2100-01-02T00:00Z".parse().unwrap()), "cms.cert.expired");
    assert_eq!(
        get_login_fault_code(
            &sign_cms(&build_identity_issued_by("Computadores"), &request, Pkcs7Flags::BINARY),
            now
        ),
        "cms.cert.untrusted"
    );
}

#[test]
fn login_with_invalid_ticket_request_returns_fault() {
    let valid = build_ticket_request(get_test_time(), "wsfe");
    let build_shifted_request =
        |minutes| build_ticket_request(get_test_time() + SignedDuration::from_mins(minutes), "wsfe");
    for (request, code) in [
        (build_shifted_request(11), "xml.generationTime.invalid"),
        (build_shifted_request(-24 * 60), "xml.generationTime.invalid"),
        (build_shifted_request(-11), "xml.expirationTime.expired"),
        (valid.replace("29T01:40", "30T01:40"), "xml.expirationTime.invalid"),
        (valid.replace(">7<", ">1787069261000<"), "xml.bad"),
        (valid.replace("1.0", "2.0"), "xml.version.notSupported"),
        (build_ticket_request(get_test_time(), "ws"), "xml.bad"),
        (build_ticket_request(get_test_time(), "wsfev1"), "wsn.notFound"),
    ] {
        assert_eq!(
            get_login_fault_code(&sign_cms(&IDENTITY, &request, Pkcs7Flags::BINARY), get_test_time()),
            code,
            "{request}"
        );
    }
}

#[test]
fn delegate_takes_effect_at_next_login() {
    let mut client = Client::new();
    client.arca.delegate(CUIT, "30-22222222-9").unwrap();
    client.ticket.cuit = "30222222229";
    assert_eq!(list_codes(&client.query_last_number()), [601]);

    client.arca.expire_tickets();
    assert_eq!(list_codes(&client.query_last_number()), [600]);
    client.ticket = Ticket { cuit: "30222222229", ..Ticket::acquire(&client.arca, client.now, "wsfe") };
    assert_eq!(list_codes(&client.query_last_number()), NO_CODES);
}

#[test]
fn request_with_other_service_ticket_or_sign_is_rejected() {
    let mut client = Client::new();
    let other = Ticket::acquire(&client.arca, client.now, "wsfex");
    client.ticket.sign.clone_from(&other.sign);
    assert_eq!(list_codes(&client.query_last_number()), [600]);
    client.ticket = other;
    assert_eq!(list_codes(&client.query_last_number()), [600]);
}

#[test]
fn test_identity_requires_cuit_and_omits_key_from_debug() {
    assert!(test_identity("20-111").is_err());
    assert!(!format!("{:?}", *IDENTITY).contains("PRIVATE KEY"));
}
