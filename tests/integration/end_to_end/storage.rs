//! A corrupt or unknown database causes an error and is left unmodified.

use talonario::*;
use talonario_tests::fixtures::*;

#[test]
fn open_with_corrupt_file_returns_error_and_leaves_it_unmodified() {
    let fixture = ArcaFixture::new(build_fast_timing());
    fixture.issue_invoice("a", 1);
    fixture.client.close();
    let valid = std::fs::read(fixture.get_journal_path()).unwrap();
    for corrupt in
        [b"plain text instead of an SQLite header".repeat(100), [&valid[..200], &[0xff; 9_000]].concat()]
    {
        std::fs::write(fixture.get_journal_path(), &corrupt).unwrap();
        let Err(error @ Error::Storage { .. }) =
            Talonario::open(&fixture.get_database_url(), &build_keyring(), None)
        else {
            panic!()
        };
        assert!(error.to_string().starts_with("database: the database cannot be used"), "{error}");
        assert_eq!(std::fs::read(fixture.get_journal_path()).unwrap(), corrupt);
    }
}

#[test]
fn open_with_unknown_schema_returns_error() {
    let cases = [
        "INSERT INTO talonario_invoicing_migrations (version) VALUES (99)",
        "DROP TABLE talonario_revisions",
        "DROP TABLE talonario_invoicing_migrations",
    ];
    for statement in cases {
        let fixture = ArcaFixture::new(build_fast_timing());
        fixture.execute_sql(statement);
        let Err(Error::Storage { findings }) =
            Talonario::open(&fixture.get_database_url(), &build_keyring(), None)
        else {
            panic!()
        };
        assert!(findings[0].code.starts_with("schema_"), "{findings:?}");
    }
}

#[test]
fn open_sqlite_requires_file_and_enables_wal() {
    for database in ["sqlite::memory:", "sqlite:", "journal.db"] {
        assert!(
            matches!(Talonario::open(database, &build_keyring(), None), Err(Error::Setup { .. })),
            "{database}"
        );
    }
    let fixture = ArcaFixture::new(build_fast_timing());
    let mode = rusqlite::Connection::open(fixture.get_journal_path()).unwrap().query_row(
        "PRAGMA journal_mode",
        [],
        |row| row.get(0),
    );
    assert_eq!(mode, Ok("wal".to_owned()));
}

#[test]
fn keyring_parse_accepts_bom_and_whitespace_and_keeps_key_out_of_errors() {
    let second = Keyring::generate().export_secret();
    let saved = Keyring::parse(&format!("\u{feff}{KEYRING} ,\r\n\r\n {second}\r\n")).unwrap();
    assert_eq!(saved.export_secret(), format!("{KEYRING},{second}"));
    for malformed in ["", &KEYRING[5..], &KEYRING[..30], &format!("{KEYRING},{KEYRING}")] {
        let error = Keyring::parse(malformed).unwrap_err().to_string();
        assert!(error.contains("id:base64") && !error.contains(&KEYRING[5..20]), "{error}");
    }
    assert!(!Keyring::from_file(KEYRING).unwrap_err().to_string().contains(&KEYRING[5..20]));
}

#[test]
fn issue_with_locked_database_fails_until_unlocked() {
    let fixture = ArcaFixture::new(build_fast_timing());
    let other = rusqlite::Connection::open(fixture.get_journal_path()).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let error = fixture.arca.issue("a", build_invoice(1), None).unwrap_err();
    assert!(matches!(error, Error::Storage { .. }) && error.to_string().contains("locked"), "{error}");
    drop(other);
    assert_eq!((fixture.sandbox.calls(AUTHORIZE), fixture.issue_invoice("a", 1).number), (0, Some(1)));
}
