//! SUNAT fixtures: an issuer and sample invoices.

use std::sync::Arc;

use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::x509::X509;
use serde_json::{Value, json};
use talonario::{Certificate, Environment, SunatCredentials, SunatInvoice, SunatIssuer, from_json_value};

use crate::fixtures::{CERTIFICATE, IDENTITY};

pub const RUC: &str = "20000000001";
pub const PASSWORD: &str = "clave&secreta";

pub const SEND_BILL: &str = "sendBill";
pub const SEND_SUMMARY: &str = "sendSummary";
pub const GET_STATUS: &str = "getStatus";
pub const GET_CDR: &str = "getStatusCdr";
pub const CHECK_VALIDITY: &str = "validarcomprobante";

/// `has_consulta` adds the client ID and secret for Consulta Integrada.
pub fn build_credentials(has_consulta: bool) -> Arc<SunatCredentials> {
    let [id, secret] = ["client-1", "se+cret=="].map(|text| has_consulta.then(|| text.to_owned()));
    SunatCredentials::new("CAJERO01", PASSWORD, id, secret).unwrap().into()
}

pub fn build_issuer(base_url: &str, has_consulta: bool) -> SunatIssuer {
    let (name, address) = ("Ferretería Ejemplo S.A.C.", "Av. Ejemplo 123");
    let issuer = SunatIssuer::new(
        RUC,
        name,
        address,
        CERTIFICATE.clone(),
        build_credentials(has_consulta),
        Environment::Sandbox,
    );
    SunatIssuer { base_url: Some(base_url.to_owned()), ..issuer }
}

/// A certificate that the sandbox's CA did not issue.
pub fn build_self_signed_certificate() -> Arc<Certificate> {
    let key = PKey::private_key_from_pem(IDENTITY.private_key_pem.as_bytes()).unwrap();
    let mut x509 = X509::builder().unwrap();
    x509.set_pubkey(&key).unwrap();
    x509.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
    x509.set_not_after(&Asn1Time::from_unix(4_000_000_000).unwrap()).unwrap();
    x509.sign(&key, MessageDigest::sha256()).unwrap();
    let key = IDENTITY.private_key_pem.clone().into();
    Certificate::from_bytes(x509.build().to_der().unwrap(), Some(key), None).unwrap().into()
}

/// A factura for 2 × 50 plus IGV. `overrides` replaces its fields, and its `line` key those of the only line.
pub fn build_invoice(mut overrides: Value) -> SunatInvoice {
    let merge = |mut base: Value, overrides: Option<Value>| {
        if let (Value::Object(base), Some(Value::Object(overrides))) = (&mut base, overrides) {
            base.extend(overrides);
        }
        base
    };
    let line = json!({"description": "Cable", "quantity": 2, "unit_price": 50});
    let line = merge(line, overrides.as_object_mut().unwrap().remove("line"));
    let buyer = json!({"id_type": "ruc", "id": "20100066603", "name": "Comprador S.A.C."});
    let base = json!({"series": "F001", "prices_include_tax": false, "buyer": buyer, "lines": [line]});
    from_json_value(merge(base, Some(overrides))).unwrap()
}

pub fn build_factura(amount: i64) -> SunatInvoice {
    build_invoice(json!({"prices_include_tax": true, "line": {"quantity": 1, "unit_price": amount}}))
}

pub fn build_boleta(amount: i64) -> SunatInvoice {
    SunatInvoice { series: "B001".to_owned(), buyer: None, ..build_factura(amount) }
}

/// A valid random invoice, determined by `seed`.
pub fn generate_invoice(seed: u64) -> SunatInvoice {
    let random = &mut fastrand::Rng::with_seed(seed);
    let family = random
        .choice(["domestic", "domestic", "domestic", "domestic", "domestic", "export", "ivap"])
        .unwrap();
    let is_boleta = random.u8(..3) == 0;
    let mut lines = vec![generate_line(random, family, true)];
    let extra_line_count = if random.u8(..50) == 0 { 200 } else { random.usize(..6) };
    lines.extend((0..extra_line_count).map(|_| generate_line(random, family, false)));
    let mut fields = json!({
        "series": if is_boleta { "B001" } else { "F001" },
        "prices_include_tax": random.bool(),
        "reduced_rate": random.u8(..6) == 0,
        "lines": lines,
    });
    let text = generate_text(random);
    if family == "export" {
        fields["buyer"] = json!({"id_type": "non_resident", "id": "X-1<&>", "name": text});
    } else if is_boleta {
        fields["buyer"] = json!({"id_type": "dni", "id": "01234567", "name": text, "address": text});
    }
    for field in ["discount", "charge", "service_charge"] {
        fields[field] = generate_optional(random, 4, |random| generate_amount(random, 1..2_000));
    }
    fields["rounding"] = generate_optional(random, 8, |random| generate_amount(random, -9..10));
    if random.u8(..4) == 0 {
        (fields["currency"], fields["exchange_rate"]) = (json!("USD"), json!("3.752"));
    }
    if family != "export" && random.u8(..5) == 0 {
        let build_advance =
            |number| json!({"series": "0009", "number": number, "amount": generate_amount(random, 1..1_500)});
        fields["advances"] = [1, 2].map(build_advance).into();
    }
    match random.u8(..8) {
        0 if family == "domestic" => fields["perception"] = json!(random.choice(["sale", "fuel", "agent"])),
        1 if family == "domestic" => {
            fields["detraction"] = json!({"code": 37, "rate": 12, "account": "00-045-091619"})
        }
        2 if family == "domestic" && !is_boleta => fields["retention"] = json!(true),
        _ => {}
    }
    if fields["perception"].is_null() && !is_boleta && random.u8(..3) == 0 {
        fields["instalments"] =
            json!([{"due": "2040-01-01", "amount": "10"}, {"due": "2040-02-01"}, {"due": "2040-03-01"}]);
    }
    build_invoice(fields)
}

/// The first line is large and not free, so that it covers every global discount and advance.
fn generate_line(random: &mut fastrand::Rng, family: &str, is_first: bool) -> Value {
    let domestic_tax = if is_first {
        "taxed"
    } else {
        random.choice(["taxed", "taxed", "exonerated", "unaffected"]).unwrap()
    };
    let mut line = json!({
        "description": generate_text(random) + "\r\n\tfin",
        "quantity": format!("{}.{:03}", random.u32(1..40), random.u32(..1_000)),
        "unit_price": format!("{}.{:06}", random.u32(if is_first { 200..900 } else { 5..90 }), random.u32(..1_000_000)),
        "tax": if family == "domestic" { domestic_tax } else { family },
        "unit": random.choice(["NIU", "KGM", "ZZ"]),
        "code": generate_optional(random, 2, |_| json!("A&B-1")),
        "product_code": "26121600",
    });
    if !is_first && random.u8(..8) == 0 {
        (line["plastic_bag"], line["quantity"]) = (json!(true), json!(random.u8(1..5)));
    }
    if !is_first && random.u8(..6) == 0 {
        line["free"] = json!(random.choice([
            "bonus",
            "prize",
            "donation",
            "advertising",
            "staff",
            "sample",
            "withdrawal"
        ]));
        return line;
    }
    for field in ["discount", "charge"] {
        line[field] = generate_optional(random, 4, |random| generate_amount(random, 1..100));
    }
    let systems = [
        json!({"system": "value", "rate": "17"}),
        json!({"system": "fixed", "amount": "0.375"}),
        json!({"system": "retail_price", "rate": "27.8", "amount": "2.5"}),
    ];
    if family == "domestic" {
        line["isc"] = generate_optional(random, 6, |random| json!(random.choice(systems)));
    }
    line
}

fn generate_text(random: &mut fastrand::Rng) -> String {
    let fragments =
        ["Muñoz & Cía", "<S.A.>", "\"x\"", "'y'", "]]>", "🧉", "&amp;", "=1+1", "</ext:ExtensionContent>"];
    (0..3).fold("Sr.".to_owned(), |text, _| text + " " + random.choice(fragments).unwrap())
}

fn generate_optional(
    random: &mut fastrand::Rng,
    one_in: u8,
    value: impl FnOnce(&mut fastrand::Rng) -> Value,
) -> Value {
    if random.u8(..one_in) == 0 { value(random) } else { Value::Null }
}

fn generate_amount(random: &mut fastrand::Rng, cents: std::ops::Range<i64>) -> Value {
    json!(talonario::Decimal::new(random.i64(cents), 2))
}
