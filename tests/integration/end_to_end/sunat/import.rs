//! Imports of signed XML and CDRs.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::Path;

use talonario::{Date, Environment, Format, ImportOutcome, SunatCredit, SunatKind};
use talonario_tests::fixtures::{find_reference_directory, list_all_documents};
use talonario_tests::sunat_fixtures::{
    build_boleta, build_factura, build_self_signed_certificate, generate_invoice,
};
use tempfile::TempDir;

use super::*;

const FACTURA_FILE: &str = "20000000001-01-F001-1.xml";
const FACTURA_KEY: &str = "import:20000000001-01-F001-1";

impl SunatFixture {
    /// Submits every document, and exports the files to a new directory.
    fn export_to_directory(&self) -> TempDir {
        self.flush_and_run_worker();
        let directory = tempfile::tempdir().unwrap();
        self.sunat.export_files(Date::ZERO, Date::MAX, directory.path().to_str().unwrap()).unwrap();
        directory
    }

    /// Returns each outcome as its file name, its status and its finding codes.
    fn import_path(&self, path: impl AsRef<Path>) -> Vec<String> {
        let format_outcome = |ImportOutcome { source, status, findings, .. }| {
            let name = source.rsplit('/').next().unwrap().to_owned();
            format!("{name} {status} {}", list_codes(&findings).join(" ")).trim().to_owned()
        };
        let outcomes = self.sunat.import_files(vec![path.as_ref().to_str().unwrap().to_owned()]).unwrap();
        outcomes.into_iter().map(format_outcome).collect()
    }

    /// The sorted rows, without the exchange rate, which the XML lacks, and the key.
    fn list_csv_rows(&self) -> Vec<Vec<String>> {
        let mut output = Vec::new();
        self.sunat.write_csv((Date::ZERO, Date::MAX), None, &mut output).unwrap();
        let select_cells = |record: csv::StringRecord| {
            let cells = record.iter().enumerate().filter(|(index, _)| ![8, record.len() - 2].contains(index));
            cells.map(|(_, cell)| cell.to_owned()).collect()
        };
        let mut rows: Vec<_> = csv::Reader::from_reader(&output[..])
            .records()
            .map(|record| select_cells(record.unwrap()))
            .collect();
        rows.sort();
        rows
    }
}

fn read_files(directory: impl AsRef<Path>) -> BTreeMap<String, Vec<u8>> {
    let entries = directory.as_ref().read_dir().unwrap().map(Result::unwrap);
    entries
        .map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap()))
        .collect()
}

fn write_files(files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    files.into_iter().for_each(|(name, bytes)| std::fs::write(directory.path().join(name), bytes).unwrap());
    directory
}

fn build_zip(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn build_cdr(ruc: &str, reference: &str, code: i32) -> Vec<u8> {
    let receiver =
        format!("<ReceiverParty><PartyIdentification><ID>{ruc}</ID></PartyIdentification></ReceiverParty>");
    let response = format!(
        "<Response><ReferenceID>{reference}</ReferenceID><ResponseCode>{code}</ResponseCode></Response>"
    );
    format!("<ApplicationResponse><ID>1</ID>{receiver}<DocumentResponse>{response}</DocumentResponse></ApplicationResponse>").into()
}

fn build_partial_credit(amount: i64) -> SunatCredit {
    SunatCredit { lines: Some(build_factura(amount).lines), ..SunatCredit::default() }
}

#[test]
fn import_files_of_random_invoices_keeps_bytes_and_amounts_and_allows_full_credit() {
    let (source, target) = (SunatFixture::new(true), SunatFixture::new(true));
    let issued: Vec<_> =
        (0..60).map(|seed| source.issue_invoice(&format!("sale-{seed}"), generate_invoice(seed))).collect();
    let directory = source.export_to_directory();

    let outcomes = target.import_path(&directory);
    assert!(
        outcomes.len() == 60 && outcomes.iter().all(|outcome| outcome.ends_with("imported")),
        "{outcomes:?}"
    );
    assert_eq!(target.list_csv_rows(), source.list_csv_rows());
    assert!(read_files(target.export_to_directory()) == read_files(&directory));
    let documents = list_all_documents(&target.sunat.journal());
    assert!(target.import_path(&directory).iter().all(|outcome| outcome.ends_with("unchanged")));
    assert!(source.import_path(&directory).iter().all(|outcome| outcome.ends_with("unchanged")));
    assert_eq!(list_all_documents(&target.sunat.journal()), documents);

    for (seed, Document { voucher_type, series, number, total, currency, qr, .. }) in (0..).zip(issued) {
        let key = format!("import:{RUC}-{voucher_type:02}-{series}-{}", number.unwrap());
        assert_eq!(target.get_document(&key).qr, qr);
        let note = target.sunat.credit(&format!("refund-{seed}"), &key, None);
        if currency != "PEN" && generate_invoice(seed).lines.iter().any(|line| line.plastic_bag) {
            assert_eq!(list_codes(note.unwrap_err().findings()), ["exchange_rate"]);
        } else {
            assert_eq!(note.map(|note| note.total), Ok(total), "seed {seed}");
        }
    }
}

#[test]
fn import_files_into_empty_journal_continues_series_credits_and_voidings() {
    let source = SunatFixture::new(true);
    (1..=3).for_each(|number| _ = source.issue_invoice(&format!("sale-{number}"), build_factura(118)));
    source.issue_invoice("boleta", build_boleta(59));
    source.sunat.credit("refund", "sale-1", Some(build_partial_credit(100))).unwrap();
    source.flush_and_run_worker();
    source.sunat.void_document("sale-2", "ana", "error de caja").unwrap();
    let files = read_files(source.export_to_directory());
    let archive = build_zip(files.into_iter().rev().map(|(name, bytes)| (format!("enero/{name}"), bytes)));

    let target = SunatFixture::new(true);
    target.add_external_filing(1, "F001", 1, "118.00");
    target.add_external_filing(1, "F001", 3, "118.00");
    target.add_external_filing(3, "B001", 1, "59.00");
    let outcomes = target.import_path(write_files([("archive.zip", archive)]));
    assert!(
        outcomes.len() == 5 && outcomes.iter().all(|outcome| outcome.ends_with("imported")),
        "{outcomes:?}"
    );

    target.assert_document("import:20000000001-01-F001-2", State::Rejected, &["voided"]);
    let excess = target.sunat.credit("excess", FACTURA_KEY, Some(build_partial_credit(19)));
    assert_eq!(list_codes(excess.unwrap_err().findings()), ["3286"]);
    assert_eq!(
        target.sunat.credit("rest", FACTURA_KEY, Some(build_partial_credit(18))).unwrap().number,
        Some(2)
    );
    assert_eq!(target.issue_invoice("next", build_factura(10)).number, Some(4));
    let voided_keys = ["import:20000000001-01-F001-3", "import:20000000001-03-B001-1"];
    voided_keys.iter().for_each(|key| _ = target.sunat.void_document(key, "ana", "error de caja").unwrap());
    target.simulation.advance_clock_ms(DAY_MS);
    target.flush_and_run_worker();
    voided_keys.iter().for_each(|key| target.assert_document(key, State::Rejected, &["voided"]));
    target.assert_document("rest", State::Authorized, &[]);
}

#[test]
fn import_files_with_invalid_file_refuses_it_by_name_and_imports_others() {
    let source = SunatFixture::new(true);
    (1..=2).for_each(|number| _ = source.issue_invoice(&format!("sale-{number}"), build_factura(118)));
    let files = read_files(source.export_to_directory());
    let (xml, cdr_name) =
        (String::from_utf8(files[FACTURA_FILE].clone()).unwrap(), "R-20000000001-01-F001-1.zip");
    let (_, signature_value) = xml.split_once("<ds:SignatureValue>").unwrap();
    let edit = |old: &str, new: &str| xml.replace(old, new).into_bytes();
    let nested_zip =
        (0..3).fold(xml.clone().into_bytes(), |bytes, _| build_zip([("extra".to_owned(), bytes)]));
    let cases = [
        (FACTURA_FILE, edit("118.00", "119.00"), "digest"),
        (FACTURA_FILE, edit(&signature_value[..8], "AAAAAAAA"), "signature"),
        (FACTURA_FILE, edit(RUC, "20100066603"), "other_issuer"),
        (
            FACTURA_FILE,
            edit("</Invoice>", &("<cac:InvoiceLine/>".repeat(10_000) + "</Invoice>")),
            "too_large",
        ),
        (FACTURA_FILE, edit("</Invoice>", &(" ".repeat(8 << 20) + "</Invoice>")), "too_large"),
        (cdr_name, build_cdr(RUC, "F001-1", 2047), "cdr_rejected"),
        (cdr_name, build_cdr(RUC, "F001-9", 0), "cdr_mismatch"),
        (cdr_name, build_cdr(RUC, "RC-20270104-1", 0), "cdr_mismatch"),
        (cdr_name, build_cdr("20100066603", "F001-1", 0), "no_cdr"),
        ("extra", build_cdr(RUC, "F001-9", 0), "no_document"),
        ("extra", b"%PDF-1.7".to_vec(), "not_xml"),
        ("extra", b"<!DOCTYPE a [<!ENTITY b 'c'>]><a/>".to_vec(), "not_xml"),
        ("extra", ("<a>".repeat(65) + &"</a>".repeat(65)).into(), "not_xml"),
        ("extra", b"<Retention/>".to_vec(), "other_kind"),
        ("extra", files[cdr_name][..100].to_vec(), "file"),
        ("extra", build_zip([("extra".to_owned(), vec![b' '; (16 << 20) + 1])]), "too_large"),
        ("extra", nested_zip, "too_large"),
    ];
    for (name, bytes, code) in cases {
        let target = SunatFixture::new(true);
        let outcomes =
            target.import_path(write_files(files.clone().into_iter().chain([(name.to_owned(), bytes)])));
        let refused_name = if name == "extra" { name } else { FACTURA_FILE };
        assert!(outcomes.contains(&format!("{refused_name} refused {code}")), "{code}: {outcomes:?}");
        assert!(outcomes.contains(&"20000000001-01-F001-2.xml imported".to_owned()), "{code}: {outcomes:?}");
        assert_eq!(target.sunat.journal().get(FACTURA_KEY).unwrap().is_some(), name == "extra", "{code}");
    }
    assert_eq!(source.import_path("/no/such/path"), ["path refused file"]);
}

#[test]
fn import_files_with_number_held_by_other_content_reports_difference() {
    let (source, target) = (SunatFixture::new(true), SunatFixture::new(true));
    source.issue_invoice("sale", build_factura(118));
    let held = target.issue_invoice("other", build_factura(59));
    assert_eq!(target.import_path(source.export_to_directory()), [format!("{FACTURA_FILE} differs differs")]);
    assert_eq!(list_all_documents(&target.sunat.journal()), [held]);
}

#[test]
fn import_files_in_production_refuses_test_cdr_and_leaves_series_to_be_opened() {
    let source = SunatFixture::new(true);
    source.issue_invoice("sale", build_factura(118));
    let directory = source.export_to_directory();
    let target = SunatFixture::with_issuer(SunatIssuer {
        environment: Environment::Production,
        certificate: build_self_signed_certificate(),
        base_url: Some("https://127.0.0.1".to_owned()),
        ..build_issuer(LOOPBACK, true)
    });
    assert!(target.import_path(&directory)[1].ends_with("refused cdr_environment"));

    std::fs::write(directory.path().join("R-20000000001-01-F001-1.zip"), build_cdr(RUC, "F001-1", 0))
        .unwrap();
    assert_eq!(target.import_path(&directory), [format!("{FACTURA_FILE} imported")]);
    assert_eq!(
        list_codes(target.sunat.issue("next", build_factura(10)).unwrap_err().findings()),
        ["series_not_open"]
    );
    assert_eq!(target.sunat.open_series("F001", SunatKind::Factura, 1).unwrap(), 2);
}

#[test]
fn import_files_with_recorded_cdrs_keeps_both_files() {
    let Some(directory) = find_reference_directory("sunat/data/special-operations/accepted") else { return };
    let fixture = SunatFixture::new(true);
    let outcomes = fixture.import_path(&directory);
    assert!(
        outcomes.len() == 5 && outcomes.iter().all(|outcome| outcome.ends_with("imported")),
        "{outcomes:?}"
    );
    assert!(read_files(fixture.export_to_directory()) == read_files(directory));
}

/// These have no recorded CDR, so each gets a minimal one, or that of a summary that lists it.
#[test]
fn import_files_of_other_systems_keeps_bytes_and_total_and_allows_full_credit() {
    let Some(directory) = find_reference_directory("sunat/data/documents") else { return };
    let files =
        ["accepted", "examples", "resigned"].into_iter().flat_map(|name| read_files(directory.join(name)));
    let mut voucher_count = 0;
    // The issuer's RUC must have a valid check digit, which 12345678912 lacks.
    for (name, bytes) in files.filter(|(name, _)| name.starts_with("20")) {
        let [ruc, voucher_type, id] = name.trim_end_matches(".xml").splitn(3, '-').collect::<Vec<_>>()[..]
        else {
            panic!()
        };
        let fixture =
            SunatFixture::with_issuer(SunatIssuer { tax_id: ruc.to_owned(), ..build_issuer(LOOPBACK, true) });
        let is_summary = ["RA", "RC"].contains(&voucher_type);
        let cdr = build_cdr(ruc, &if is_summary { format!("{voucher_type}-{id}") } else { id.to_owned() }, 0);
        let outcomes = fixture.import_path(write_files([(&*name, &bytes), ("cdr.xml", &cdr)]));
        if !["01", "03", "07"].contains(&voucher_type) {
            let code = match voucher_type {
                "20" => "other_kind",
                "RR" => "no_cdr",
                _ => "no_document",
            };
            assert!(outcomes.contains(&format!("{name} refused {code}")), "{outcomes:?}");
            continue;
        }
        assert_eq!(outcomes, [format!("{name} imported")]);
        let document = fixture.get_document(&format!("import:{ruc}-{voucher_type}-{id}"));
        assert!(fixture.sunat.render(&document.key, Format::Xml, None).unwrap() == bytes, "{name}");
        let text = String::from_utf8_lossy(&bytes);
        let payable = text.split("PayableAmount").nth(1).unwrap().split(['>', '<']).nth(1).unwrap();
        assert_eq!(document.total, payable.parse().unwrap(), "{name}");
        // Advances cover all of F001-7, so it has nothing to credit.
        if voucher_type != "07" && id != "F001-7" {
            assert_eq!(
                fixture.sunat.credit("refund", &document.key, None).map(|note| note.total),
                Ok(document.total),
                "{name}"
            );
        }
        voucher_count += 1;
    }
    assert_eq!(voucher_count, 16);
}

#[test]
fn import_files_with_summary_and_voiding_notice_of_other_system_applies_their_cdrs() {
    let Some(directory) = find_reference_directory("sunat/data/documents") else { return };
    let ruc = "20606433094";
    let fixture =
        SunatFixture::with_issuer(SunatIssuer { tax_id: ruc.to_owned(), ..build_issuer(LOOPBACK, true) });
    let read_file = |name: &str| (name.replace('/', "-"), std::fs::read(directory.join(name)).unwrap());
    let build_receipt = |id: &str| (format!("R-{ruc}-{id}.xml"), build_cdr(ruc, id, 0));
    let files = [
        read_file("examples/20606433094-01-F001-1.xml"),
        read_file("examples/20606433094-RA-20241125-1.xml"),
        read_file("resigned/20606433094-03-B001-1.xml"),
        read_file("resigned/20606433094-RC-20241125-1.xml"),
        build_receipt("RA-20241125-1"),
        build_receipt("RC-20241125-1"),
    ];
    let outcomes = fixture.import_path(write_files(files));
    // The sample summary reports another total for that boleta.
    assert_eq!(
        outcomes,
        [
            "examples-20606433094-01-F001-1.xml imported",
            "resigned-20606433094-03-B001-1.xml refused cdr_mismatch"
        ]
    );
    fixture.assert_document("import:20606433094-01-F001-1", State::Rejected, &["voided"]);
}

#[test]
fn import_files_with_boleta_requires_summary_that_its_cdr_accepts() {
    let (source, target) = (SunatFixture::new(true), SunatFixture::new(true));
    source.issue_invoice("sale", build_boleta(59));
    source.flush_and_run_worker();
    let (xml, cdr) =
        (source.sunat.xml("sale", None).unwrap(), source.sunat.cdr("sale", None).unwrap().unwrap());
    let directory = write_files([("boleta.xml", xml.into_bytes()), ("cdr.zip", cdr)]);
    assert_eq!(target.import_path(&directory)[0], "boleta.xml refused no_cdr");

    let summary =
        source.simulation.list_signed_files().into_iter().find(|xml| xml.contains("SummaryDocuments"));
    std::fs::write(directory.path().join("summary.xml"), summary.unwrap()).unwrap();
    assert_eq!(target.import_path(&directory), ["boleta.xml imported"]);
}
