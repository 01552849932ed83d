//! The entry points of the targets in `tests/fuzz`. No input may make one of these panic.
#![allow(missing_docs, clippy::unwrap_used, reason = "test code")]

use std::sync::LazyLock;

use openssl::pkey::PKey;
use openssl::rsa::Rsa;

use super::certificates;
use crate::encoding::xml;
use crate::{
    Certificate, Environment, Keyring, Sunat, SunatCredentials, SunatInvoice, SunatIssuer, Talonario, arca,
    from_json, sunat,
};

static ISSUER: LazyLock<(Sunat, tempfile::TempDir)> = LazyLock::new(create_sunat_issuer);

pub fn parse_reply(bytes: &[u8]) {
    let text = xml::decode_text(bytes.to_vec());
    arca::fuzz::fuzz_reply(&text);
    sunat::fuzz::parse_response(&text);
}

pub fn parse_ticket(bytes: &[u8]) {
    arca::fuzz::fuzz_ticket(&xml::decode_text(bytes.to_vec()));
}

pub fn parse_cdr(bytes: &[u8]) {
    sunat::fuzz::parse_cdr(bytes);
}

pub fn import_file(bytes: &[u8]) {
    sunat::import::fuzz_file(&ISSUER.0.issuer, bytes);
}

pub fn parse_invoice(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    arca::fuzz::fuzz_invoice(&text);
    if let Ok(invoice) = from_json::<SunatInvoice>(&text)
        && ISSUER.0.preview(invoice.clone()).is_ok_and(|preview| preview.valid)
    {
        _ = ISSUER.0.unrecorded_zip(invoice, 1);
    }
}

fn create_sunat_issuer() -> (Sunat, tempfile::TempDir) {
    let (directory, key) =
        (tempfile::tempdir().unwrap(), PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap());
    let pem = [certificates::build_certificate("shop", &key).to_pem(), key.private_key_to_pem_pkcs8()]
        .map(Result::unwrap);
    let certificate = Certificate::from_bytes(pem.concat(), None, None).unwrap().into();
    let credentials = SunatCredentials::new("USER", "password", None, None).unwrap().into();
    let issuer =
        SunatIssuer::new("20000000001", "Ejemplo", "Calle 1", certificate, credentials, Environment::Sandbox);
    let client = Talonario::open(
        &format!("sqlite:{}/journal.db", directory.path().display()),
        &Keyring::generate(),
        None,
    )
    .unwrap();
    (
        client.sunat(SunatIssuer { base_url: Some("http://127.0.0.1:9".to_owned()), ..issuer }).unwrap(),
        directory,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file in a target's directory is a seed, or an input that once made it fail.
    #[test]
    fn parse_regression_corpus_does_not_panic() {
        for (name, target) in [
            ("reply", parse_reply as fn(&[u8])),
            ("ticket", parse_ticket),
            ("cdr", parse_cdr),
            ("invoice", parse_invoice),
            ("import", import_file),
        ] {
            let files =
                std::fs::read_dir(format!("{}/../tests/fuzz/regressions/{name}", env!("CARGO_MANIFEST_DIR")))
                    .unwrap();
            assert!(
                files.map(|file| target(&std::fs::read(file.unwrap().path()).unwrap())).count() > 0,
                "{name}"
            );
        }
    }
}
