//! `sunat_samples OUTPUT_DIRECTORY COUNT` writes every kind of SUNAT document and COUNT random invoices, for
//! external tools to validate. Each is issued, and accepted by the sandbox, in a simulated January 2027.

#![allow(clippy::unwrap_used, reason = "test code")]

use std::path::Path;

use serde_json::json;
use talonario::{Options, Sunat, SunatIssuer, SunatSale, Wait, from_json_value};
use talonario_sandbox::FilingState;
use talonario_tests::fixtures::list_all_documents;
use talonario_tests::simulation::Simulation;
use talonario_tests::sunat_fixtures::{self, RUC, build_boleta, build_invoice, generate_invoice};

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [output_directory, count] = &arguments[..] else {
        panic!("usage: sunat_samples OUTPUT_DIRECTORY COUNT")
    };
    for (name, xades, count) in [("plain", false, count.parse().unwrap()), ("xades", true, 10)] {
        let simulation = Simulation::new(1, "2027-01-04T15:00:00Z".parse().unwrap());
        let client = simulation.start_replica(0, Options::default()).unwrap().client;
        let trade_name = Some("La Ferretería".to_owned());
        let sunat = client
            .sunat(SunatIssuer {
                xades,
                trade_name,
                ..sunat_fixtures::build_issuer("http://127.0.0.1", false)
            })
            .unwrap();
        issue_each_kind(&sunat);
        let sales =
            (0..count).map(|seed| SunatSale { key: seed.to_string(), invoice: generate_invoice(seed) });
        for outcome in sunat.issue_many(sales.collect()).unwrap() {
            assert_eq!(outcome.findings, [], "seed {}", outcome.key);
        }
        for seed in (0..count).step_by(5) {
            sunat
                .credit(&format!("credit-{seed}"), &seed.to_string(), None)
                .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        }
        sunat.flush(Wait::up_to_ms(0)).unwrap();
        assert_eq!(simulation.run_worker(&client).pending, 0);
        let filings = simulation.authority.filings();
        assert_eq!(filings.len(), list_all_documents(&sunat.journal()).len());
        assert!(filings.iter().all(|filing| filing.state != FilingState::Rejected));
        simulation
            .list_signed_files()
            .iter()
            .for_each(|xml| write_sample(&Path::new(output_directory).join(name), xml));
    }
}

fn issue_each_kind(sunat: &Sunat) {
    let foreign_buyer = json!({"id_type": "passport", "id": "X1", "name": "Buyer Ltd."});
    let build_note = |kind, reason, series| json!({"kind": kind, "reason": reason, "description": "Ajuste", "series": series, "number": 1});
    let samples = [
        json!({"purchase_order": "OC-55", "instalments": [{"due": "2027-02-04"}]}),
        json!({"series": "B001", "buyer": null}),
        json!({"advances": [{"series": "F001", "number": 1, "amount": 118}]}),
        json!({"line": {"tax": "exonerated"}, "advances": [{"series": "0001", "number": 2, "amount": 40, "tax": "exonerated"}]}),
        json!({"line": {"tax": "unaffected"}, "advances": [{"series": "0001", "number": 3, "amount": 40, "tax": "unaffected"}]}),
        json!({"line": {"free": "bonus"}}),
        json!({"series": "B001", "line": {"free": "prize", "tax": "unaffected"}}),
        json!({"series": "B001", "line": {"tax": "exonerated"}}),
        json!({"line": {"tax": "export", "product_code": "81111500"}, "buyer": foreign_buyer, "operation": "0201", "country_of_use": "CL"}),
        json!({"buyer": foreign_buyer, "operation": "0401"}),
        json!({"detraction": {"code": 28, "rate": 10, "account": "00-045-091619"}}),
        json!({"series": "B001", "instalments": [{"due": "2027-02-04"}]}),
        json!({"series": "B001", "advances": [{"series": "B001", "number": 1, "amount": 118}]}),
        json!({"note": build_note("credit_note", 1, "F001"), "discount": 100}),
        json!({"note": build_note("debit_note", 2, "F001")}),
        json!({"note": build_note("debit_note", 13, "F001"), "line": {"tax": "unaffected"}}),
        json!({"note": build_note("debit_note", 1, "B001"), "series": "B001"}),
        json!({"note": build_note("credit_note", 7, "B001"), "series": "B001", "line": {"quantity": 1}}),
        json!({"series": "0001", "date": "2027-01-02", "printed": {"kind": "factura", "number": 123}}),
        json!({"series": "0001", "date": "2027-01-02", "printed": {"kind": "boleta", "number": 45}, "buyer": null}),
    ];
    for (index, fields) in samples.into_iter().enumerate() {
        sunat
            .issue(&format!("kind-{index}"), build_invoice(fields))
            .unwrap_or_else(|error| panic!("kind {index}: {error}"));
    }
    let reschedule = from_json_value(json!({"instalments": [{"due": "2027-03-04", "amount": 118}]})).unwrap();
    sunat.credit("later", "kind-0", Some(reschedule)).unwrap();
    for (key, fields) in [("void-factura", build_invoice(json!({}))), ("void-boleta", build_boleta(10))] {
        sunat.issue(key, fields).unwrap();
        sunat.void_document(key, "cashier", "Emitido por error").unwrap();
    }
}

/// Writes `xml` under its official file name, in a subdirectory named after its root element.
fn write_sample(output_directory: &Path, xml: &str) {
    let extract_between =
        |start: &str, end: char| xml.split_once(start).and_then(|(_, rest)| rest.split(end).next()).unwrap();
    let (root, id) = (extract_between("?><", ' '), extract_between("<cbc:ID>", '<'));
    let kind = match root {
        "Invoice" if xml.contains(">01</cbc:InvoiceTypeCode>") => "01-",
        "Invoice" => "03-",
        "CreditNote" => "07-",
        "DebitNote" => "08-",
        _ => "",
    };
    std::fs::create_dir_all(output_directory.join(root)).unwrap();
    std::fs::write(output_directory.join(root).join(format!("{RUC}-{kind}{id}.xml")), xml).unwrap();
}
