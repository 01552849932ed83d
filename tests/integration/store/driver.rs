//! Values of each column type, written and read through an engine's driver.

use talonario::DatabaseEngine;
use talonario::testing::Value;
use talonario_tests::databases::{TempDatabase, connect};

pub fn binary_and_text_values_keep_their_type(server: &str) {
    let database = TempDatabase::create_empty(server);
    let [key, blob, identifier, text] = match database.engine {
        DatabaseEngine::Sqlite => ["BLOB", "BLOB", "TEXT", "TEXT"],
        DatabaseEngine::Postgres => ["BYTEA", "BYTEA", "VARCHAR(80)", "TEXT"],
        DatabaseEngine::Sqlserver => ["VARBINARY(80)", "VARBINARY(MAX)", "NVARCHAR(80)", "NVARCHAR(MAX)"],
        DatabaseEngine::Mysql | DatabaseEngine::Mariadb => {
            ["VARBINARY(96)", "LONGBLOB", "VARBINARY(80)", "LONGTEXT COLLATE utf8mb4_bin"]
        }
    };
    let mut connection = connect(&database.url);
    connection
        .run(&format!("CREATE TABLE samples (a {key} PRIMARY KEY, b {blob}, c {identifier}, d {text})"))
        .unwrap();
    let large_blob: Vec<u8> = (0..=u8::MAX).cycle().take(100_000).collect();
    let bytes = |bytes: &[u8]| Value::Bytes(bytes.to_vec().into());
    let rows = [
        vec![bytes(&[0, 0xff, 0]), bytes(&large_blob), "authorized".into(), "Muñoz 🧾".into()],
        vec![bytes(b"valid UTF-8"), bytes(b""), "".into(), "".into()],
        vec![bytes(&[0xff; 80]), Value::Null, Value::Null, Value::Null],
    ];
    for row in &rows {
        connection.execute("INSERT INTO samples (a, b, c, d) VALUES (?, ?, ?, ?)", row).unwrap();
    }
    let query = "SELECT a, b, c, d FROM samples WHERE a > ? ORDER BY a";
    assert_eq!(connection.query(query, &[bytes(b"")]).unwrap(), rows);

    let update = "UPDATE samples SET b = CASE a WHEN ? THEN ? ELSE b END";
    connection.execute(update, &[rows[0][0].clone(), Value::Null]).unwrap();
    let blobs = connection.query("SELECT b FROM samples ORDER BY a", &[]).unwrap().concat();
    assert_eq!(blobs, [Value::Null, bytes(b""), Value::Null]);
}
