//! `talonario demo`: an end-to-end example against the built-in sandbox, in a temporary directory.

use std::io::Write;

use talonario::{
    ArcaSale, Certificate, Environment, Format, SunatCredentials, SunatInvoice, SunatIssuer, from_json,
};
use talonario_sandbox::{Fault, FaultKind, Sandbox, SandboxOptions, test_identity};

use super::init;
use crate::config::{ClientGuard, Config};
use crate::input::open_text;
use crate::issuer::AnyIssuer;
use crate::output::OutputFormat;
use crate::{CommandResult, input, output};

pub fn run(out: &mut impl Write) -> CommandResult {
    let sandbox = Sandbox::start(SandboxOptions::default())?;
    let directory = tempfile::tempdir()?;
    let config_path = directory.path().join("talonario.toml");
    init::write_arca_sample(&config_path, sandbox.url().rsplit(':').next().unwrap_or_default().parse()?)?;
    let config = Config::load(&config_path, None)?;
    let client = config.open_client_with_keyring(talonario::Keyring::generate())?;
    let AnyIssuer::Arca(issuer) = config.build_issuer(&client)? else {
        return Err("the sample issuer is not ARCA's".into());
    };
    let mut sample = None;
    input::read_sales(
        open_text(&directory.path().join(init::SALE_FILE))?,
        |entry: input::SaleEntry<ArcaSale>| sample.replace(entry.sale).is_none(),
    )?;
    let invoice = sample.and_then(Result::ok).ok_or("the sample sale is unreadable")?.invoice;

    writeln!(out, "Simulated ARCA and SUNAT services are running at {}.\n", sandbox.url())?;
    writeln!(out, "1. An invoice is issued, and ARCA returns its CAE.")?;
    for line in &invoice.lines {
        writeln!(out, "    {} x {} at {}", line.quantity, line.description, line.unit_price)?;
    }
    let totals = issuer.preview(invoice.clone())?.totals.ok_or("the sample sale has no totals")?;
    writeln!(out, "    net {} + VAT {} = {}", totals.net, totals.vat, totals.total)?;
    let first = issuer.issue("sale-1", invoice.clone(), None)?;
    output::print_document(out, &first, OutputFormat::Text)?;
    save_pdf(&issuer.render("sale-1", Format::Pdf, None)?, out)?;

    writeln!(
        out,
        "\n2. ARCA authorizes the next sale and its reply is lost. Talonario queries ARCA and recovers the CAE."
    )?;
    sandbox.script(Fault::once("FECAESolicitar", FaultKind::DropReply))?;
    let second = issuer.issue("sale-2", invoice.clone(), None)?;
    output::print_document(out, &second, OutputFormat::Text)?;
    output::print_history(out, &issuer.journal().history("sale-2")?)?;

    writeln!(out, "\n3. The caller repeats that call, and gets the same invoice.")?;
    let repeated = issuer.issue("sale-2", invoice, None)?;
    output::print_document(out, &repeated, OutputFormat::Text)?;

    let (sale_count, voucher_count) = (issuer.journal().list(None, 10)?.len(), sandbox.vouchers().len());
    let is_exactly_once =
        first.deliverable && second.deliverable && repeated == second && sale_count == voucher_count;
    writeln!(
        out,
        "\n{sale_count} sales in the journal, {voucher_count} vouchers at ARCA: {}.",
        format_verdict(is_exactly_once)
    )?;
    Ok(run_sunat_demo(&client, &sandbox, out)? && is_exactly_once)
}

fn run_sunat_demo(client: &ClientGuard, sandbox: &Sandbox, out: &mut impl Write) -> CommandResult {
    const RUC: &str = "20000000001";
    let identity = test_identity(RUC)?;
    let certificate = Certificate::from_bytes(
        identity.certificate_pem.into(),
        Some(identity.private_key_pem.into()),
        None,
    )?;
    let (certificate, credentials) =
        (certificate.into(), SunatCredentials::new("MODDATOS", "MODDATOS", None, None)?.into());
    let issuer_config = SunatIssuer::new(
        RUC,
        "Ferretería Ejemplo",
        "Av. Ejemplo 123",
        certificate,
        credentials,
        Environment::Sandbox,
    );
    let issuer = client.sunat(SunatIssuer { base_url: Some(sandbox.url()), ..issuer_config })?;
    let factura: SunatInvoice = from_json(
        r#"{"series": "F001", "prices_include_tax": false,
            "buyer": {"id_type": "ruc", "id": "20100066603", "name": "Comprador S.A.C."},
            "lines": [{"description": "Cable", "quantity": "2", "unit_price": "50"}]}"#,
    )?;
    let boleta = SunatInvoice { series: "B001".to_owned(), buyer: None, ..factura.clone() };

    writeln!(out, "\n4. SUNAT is down. A factura and a boleta are signed and ready to print anyway.")?;
    sandbox.set_down(true);
    for (key, invoice) in [("sale-3", factura), ("sale-4", boleta)] {
        let document = issuer.issue(key, invoice)?;
        output::print_document(out, &document, OutputFormat::Text)?;
        writeln!(out, "    QR: {}", document.qr.unwrap_or_default())?;
    }

    writeln!(
        out,
        "\n5. SUNAT is back. The factura's reply is lost and its CDR fetched; the boleta goes in a summary."
    )?;
    sandbox.set_down(false);
    sandbox.script(Fault::once("sendBill", FaultKind::DropReply))?;
    let pending = issuer.flush(None)?.pending;
    let documents = issuer.journal().list(None, 10)?;
    documents.iter().try_for_each(|document| output::print_document(out, document, OutputFormat::Text))?;

    let (sale_count, filing_count) = (documents.len(), sandbox.filings().len());
    let is_exactly_once =
        pending == 0 && documents.iter().all(|document| document.deliverable) && sale_count == filing_count;
    writeln!(
        out,
        "\n{sale_count} sales in the journal, {filing_count} on file at SUNAT: {}.",
        format_verdict(is_exactly_once)
    )?;
    Ok(is_exactly_once)
}

/// Saves the PDF outside the demo's temporary directory, so that it is kept.
fn save_pdf(pdf: &[u8], out: &mut impl Write) -> crate::Result<()> {
    let (mut file, path) =
        tempfile::Builder::new().prefix("talonario-demo-").suffix(".pdf").tempfile()?.keep()?;
    file.write_all(pdf)?;
    Ok(writeln!(out, "    The customer's copy: {}", path.display())?)
}

fn format_verdict(is_exactly_once: bool) -> &'static str {
    if is_exactly_once { "no duplicate" } else { "SOMETHING WENT WRONG" }
}
