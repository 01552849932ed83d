//! Certificate requests and `describe_certificate`.

use openssl::pkcs12::Pkcs12;
use openssl::symm::Cipher;
use openssl::x509::X509Req;
use talonario::CertificateItemKind as Kind;

use crate::*;

fn describe_bytes(
    content: impl Into<Vec<u8>>,
    password: Option<&str>,
) -> Result<Vec<CertificateItem>, String> {
    describe_certificate(content.into(), password.map(String::from))
        .map_err(|error| error.findings()[0].code.clone())
}

#[test]
fn certificate_request_for_arca_has_required_subject() {
    let generated = CertificateRequest::for_arca("20-11111111-2", "Muñoz & Cía", "caja1").unwrap();
    let (request, key) = (generated.request_pem().unwrap(), generated.private_key_pem().unwrap());
    let parsed = X509Req::from_pem(request.as_bytes()).unwrap();
    assert!(parsed.verify(&PKey::private_key_from_pem(key.as_bytes()).unwrap()).unwrap());
    assert!(parsed.to_text().unwrap().windows(13).any(|part| part == b"sha256WithRSA"));
    assert_eq!(format!("{generated:?}"), "CertificateRequest { .. }");

    let [request, key] = [request, key].map(|pem| describe_bytes(pem, None).unwrap().remove(0));
    assert_eq!(request.subject.unwrap(), "C=AR, O=Muñoz & Cía, CN=caja1, serialNumber=CUIT 20111111112");
    assert_eq!(
        (request.kind, key.kind, key.key_type.as_str()),
        (Kind::Request, Kind::PrivateKey, "RSA 2048")
    );
    assert_eq!(request.key_fingerprint, key.key_fingerprint);

    let invalid_inputs =
        [("20111111113", "A", "a", "tax_id"), (TAX_ID, " ", "a", "name"), (TAX_ID, "A", "mi caja", "alias")];
    for (tax_id, name, alias, field) in invalid_inputs {
        assert_eq!(CertificateRequest::for_arca(tax_id, name, alias).unwrap_err().findings()[0].field, field);
    }
}

#[test]
fn issue_for_sunat_with_self_signed_certificate_is_accepted() {
    let (fixture, generated) = (
        ArcaFixture::new(build_fast_timing()),
        CertificateRequest::for_sunat(sunat_fixtures::RUC, &"ñ".repeat(90), "beta").unwrap(),
    );
    let [pem, key] =
        [generated.self_signed_pem(), generated.private_key_pem()].map(|pem| pem.unwrap().into_bytes());
    assert!(
        describe_bytes(pem.clone(), None).unwrap()[0].subject.as_ref().unwrap().ends_with("OU=20000000001")
    );
    let certificate = Certificate::from_bytes(pem, Some(key), None).unwrap().into();
    let sunat = fixture
        .client
        .sunat(SunatIssuer { certificate, ..sunat_fixtures::build_issuer(&fixture.sandbox.url(), false) })
        .unwrap();
    sunat.issue("a", sunat_fixtures::build_factura(10)).unwrap();
    sunat.flush(None).unwrap();
    assert_eq!(sunat.journal().get("a").unwrap().unwrap().state, State::Authorized);
}

#[test]
fn describe_certificate_lists_items_or_returns_specific_error() {
    let x509 = build_x509("Computadores Test", 20);
    let bundle =
        Pkcs12::builder().pkey(&load_private_key()).cert(&x509).build2("clave").unwrap().to_der().unwrap();
    let items = describe_bytes(bundle.clone(), Some("clave")).unwrap();
    assert_eq!(items.iter().map(|item| item.kind).collect::<Vec<_>>(), [Kind::Certificate, Kind::PrivateKey]);
    assert!(items[0].issued_by.as_ref().unwrap().starts_with("CN=Computadores Test"));
    assert_eq!(list_codes(&items[0].findings), ["certificate_expiring"]);
    assert_eq!(describe_bytes(x509.to_der().unwrap(), None).unwrap(), items[..1]);

    let encrypted_key =
        load_private_key().private_key_to_pem_pkcs8_passphrase(Cipher::aes_256_cbc(), b"clave").unwrap();
    assert_eq!(describe_bytes(encrypted_key.clone(), Some("clave")).unwrap(), items[1..]);
    assert_eq!(describe_bytes(encrypted_key, None).unwrap_err(), "password_missing");
    assert_eq!(describe_bytes(bundle.clone(), Some("o\0tra")).unwrap_err(), "password_wrong");
    for malformed in [&b""[..], b"-----BEGIN \xff-----\xff:-----END ", &bundle[..99]] {
        assert_eq!(describe_bytes(malformed, None).unwrap_err(), "certificate_unreadable");
    }
}

#[test]
fn certificate_from_bundle_with_two_matches_uses_renewed_one() {
    let [old, new] = [-1, 700].map(|days| build_x509("caja", days).to_pem().unwrap());
    for chain in [[&old, &new], [&new, &old]] {
        let file = [chain[0], chain[1], IDENTITY.private_key_pem.as_bytes()].concat();
        assert!(Certificate::from_bytes(file, None, None).unwrap().valid_until() > Timestamp::now());
    }
}
