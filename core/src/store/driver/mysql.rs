//! MySQL and MariaDB, alone or as a Galera cluster.

use mysql::prelude::Queryable;
use mysql::{Column, Conn, OptsBuilder, Row, SslOpts};

use super::server::{BackendConnection, BackendError, Protocol};
use super::url::{Address, Node, Tls};
use crate::store::Value;

pub const PROTOCOL: Protocol = Protocol {
    default_port: 3306,
    connect,
    rollback: "ROLLBACK",
    duplicate_codes: &["1062"],
    contention_codes: &["1020", "1205", "1213", "1412", "1615", "3101"],
    disconnect_codes: &["1047", "1053", "1290", "1317", "1836", "1927", "4031"],
};

const BINARY_CHARACTER_SET: u16 = 63;
const IDENTIFIER_LENGTH: u32 = 80;

/// Strict, so that nothing is silently truncated. A frozen client must not keep a series locked, and MySQL
/// has no timeout for that except the idle connection timeout.
const SESSION_SETUP: [&str; 3] = [
    // Text is sent as its UTF-8 bytes, which the server then need not scan by character.
    // With no result character set, each column reports its own, which distinguishes text from binary data.
    "SET NAMES binary, character_set_results = NULL",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "SET SESSION autocommit = 1, completion_type = 0, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',
        innodb_lock_wait_timeout = 5, wait_timeout = 60",
];

fn connect(address: &Address, node: &Node) -> Result<Box<dyn BackendConnection>, BackendError> {
    let tls = SslOpts::default()
        .with_root_cert_path(address.root_certificate_path.clone())
        .with_danger_accept_invalid_certs(node.tls == Tls::Unverified);
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(&node.host))
        .tcp_port(node.port)
        .prefer_socket(false)
        .user(Some(&address.user))
        .pass(Some(&address.password))
        .db_name(Some(&address.database))
        .ssl_opts((node.tls != Tls::Off).then_some(tls))
        .tcp_connect_timeout(Some(address.timeout))
        .read_timeout(Some(address.timeout))
        .write_timeout(Some(address.timeout))
        .stmt_cache_size(64)
        .init(SESSION_SETUP.into());
    let mut connection = Conn::new(options)?;
    let mut is_on =
        |sql| connection.query_first(sql).map(|row| row.is_some_and(|(_, on): (String, String)| on == "ON"));
    if is_on("SHOW VARIABLES LIKE 'wsrep_on'")? {
        if !is_on("SHOW STATUS LIKE 'wsrep_ready'")? {
            return Err(BackendError::without_response("this node is disconnected from its cluster"));
        }
        // A read then waits for what other nodes have committed.
        connection.query_drop("SET SESSION wsrep_sync_wait = 1")?;
    }
    Ok(Box::new(connection))
}

impl BackendConnection for Conn {
    fn begin(&mut self) -> Result<(), BackendError> {
        self.run("START TRANSACTION")
    }

    fn run(&mut self, sql: &str) -> Result<(), BackendError> {
        Ok(self.query_drop(sql)?)
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, BackendError> {
        Ok(self.exec_iter(sql, convert_parameters(parameters))?.affected_rows())
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, BackendError> {
        let rows: Vec<Row> = self.exec(sql, convert_parameters(parameters))?;
        rows.into_iter().map(read_row).collect()
    }
}

fn convert_parameters(parameters: &[Value]) -> Vec<mysql::Value> {
    let convert = |parameter: &Value| match parameter {
        Value::Null => mysql::Value::NULL,
        Value::Integer(integer) => mysql::Value::Int(*integer),
        Value::Text(text) => mysql::Value::Bytes(text.as_bytes().to_vec()),
        Value::Bytes(bytes) => mysql::Value::Bytes(bytes.to_vec()),
    };
    parameters.iter().map(convert).collect()
}

fn read_row(row: Row) -> Result<Vec<Value<'static>>, BackendError> {
    let columns = row.columns();
    row.unwrap().into_iter().zip(columns.iter()).map(|(value, column)| read_value(value, column)).collect()
}

/// An `Identifier` column is text in a `VARBINARY(80)`. No `Key` or `Blob` column has that length.
fn is_binary(column: &Column) -> bool {
    column.character_set() == BINARY_CHARACTER_SET && column.column_length() != IDENTIFIER_LENGTH
}

fn read_value(value: mysql::Value, column: &Column) -> Result<Value<'static>, BackendError> {
    let value = match value {
        mysql::Value::NULL => Some(Value::Null),
        mysql::Value::Int(integer) => Some(Value::Integer(integer)),
        mysql::Value::Bytes(bytes) if is_binary(column) => Some(Value::Bytes(bytes.into())),
        mysql::Value::Bytes(bytes) => Some(Value::from_utf8_or_bytes(bytes)),
        _ => None,
    };
    value.ok_or_else(BackendError::unsupported_type)
}

impl From<mysql::Error> for BackendError {
    fn from(error: mysql::Error) -> Self {
        match error {
            mysql::Error::MySqlError(server_error) => {
                Self::from_server(server_error.code, &server_error.message)
            }
            mysql::Error::IoError(cause) => Self::without_response(cause),
            mysql::Error::CodecError(cause) => Self::without_response(cause),
            mysql::Error::DriverError(cause) => Self::without_response(cause),
            other => Self::without_response(other),
        }
    }
}
