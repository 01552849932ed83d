//! `talonario import`.

use crate::*;

/// Continues with a new, empty journal.
fn replace_journal(fixture: &CliFixture) {
    fixture.edit_config("journal.db", "second.db");
    assert_eq!(fixture.run("db migrate").exit_code, 0);
}

#[test]
fn import_arca_range_makes_audit_clean() {
    let fixture = CliFixture::new();
    for total in ["121.00", "242.00", "363.00"] {
        fixture.sandbox.add_voucher("20111111112", 1, 6, total, None).unwrap();
    }
    assert_eq!(fixture.run("audit 1 6").exit_code, 1);

    assert_eq!(
        fixture.run("import 1 6 --from 2 --until 2 --json").collect_field("source"),
        json!(["00001-00000002"])
    );
    let imported = fixture.run("import 1 6");
    assert_eq!(
        (imported.exit_code, &*imported.stdout),
        (0, "Imported: 2. Unchanged: 1. Different: 0. Refused: 0.\n")
    );
    assert_eq!(fixture.run("audit 1 6").exit_code, 0);
    assert_eq!(
        fixture.run("credit refund import:20111111112-06-1-3 --json").collect_field("total"),
        json!(["363.00"])
    );
    assert!(fixture.run("import sales.zip").stderr.contains("expected a point of sale and a voucher type"));
}

#[test]
fn import_sunat_directory_names_refused_file_and_imports_others() {
    let fixture = CliFixture::new();
    fixture.edit_config("\"arca\"", "\"sunat\"\nsol_user = \"MODDATOS\"\nsol_password = \"MODDATOS\"");
    fixture.edit_config("vat_status = \"registered\"", "");
    let sale = json!({"key": "sale", "series": "B001", "prices_include_tax": true,
                      "lines": [{"description": "Pan", "quantity": "2", "unit_price": "5.90"}]});
    let issued = fixture.issue(sale.to_string(), "");
    assert_eq!((issued.exit_code, fixture.run("flush").exit_code), (0, 0), "{}", issued.stderr);
    assert_eq!(fixture.run("export --files archive").exit_code, 0);
    fixture.write_file("archive/notes.txt", "text");
    replace_journal(&fixture);

    let imported = fixture.run("import archive");
    assert_eq!(imported.exit_code, 1);
    assert!(
        imported.stdout.starts_with("archive/notes.txt  refused  the file is neither"),
        "{}",
        imported.stdout
    );
    assert!(imported.stdout.ends_with("Imported: 1. Unchanged: 0. Different: 0. Refused: 1.\n"));
    assert_eq!(fixture.run("list --json").collect_field("total"), json!(["11.80"]));
    assert!(fixture.run("import archive --from 1").stderr.contains("requires an issuer whose authority is"));
}
