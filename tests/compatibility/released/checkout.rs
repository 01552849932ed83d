//! Issues one invoice from Rust, against the sandbox: `cargo run --example checkout`.

use talonario::*;
use talonario_sandbox::{Sandbox, SandboxOptions, test_identity};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, sandbox) = (tempfile::tempdir()?, Sandbox::start(SandboxOptions::default())?);
    let identity = test_identity("20-11111111-2")?;
    let (certificate, key) = (identity.certificate_pem.into(), identity.private_key_pem.into());
    let certificate = Certificate::from_bytes(certificate, Some(key), None)?.into();

    let keyring = Keyring::from_file_or_new(&format!("{}/keyring", folder.path().display()))?;
    let book = Talonario::open(&format!("sqlite:{}/pos.db", folder.path().display()), &keyring, None)?;
    let (name, address) = ("Almacén Ejemplo", "Calle Ejemplo 123");
    let issuer = ArcaIssuer::new(
        "20-11111111-2",
        name,
        address,
        VatStatus::Registered,
        certificate,
        Environment::Sandbox,
    );
    let shop = book.arca(ArcaIssuer { base_url: Some(sandbox.url()), ..issuer })?;

    let coffee = ArcaLine {
        description: "Café".into(),
        quantity: 2.into(),
        unit_price: "2500.00".parse()?,
        vat: Some("21".into()),
        ..ArcaLine::default()
    };
    let cart =
        ArcaInvoice { point_of_sale: 1, prices_include_tax: true, lines: vec![coffee], ..Default::default() };
    let document = shop.issue("sale-1042", cart, None)?;
    println!(
        "{}: {} {}, CAE {}",
        document.state,
        document.total,
        document.currency,
        document.authorization_code.ok_or("no CAE")?
    );
    Ok(())
}
