//! PostgreSQL. The `postgres` crate's blocking client has no timeout, so this uses its async client.

use std::collections::HashMap;
use std::error::Error as _;

use native_tls::{Certificate, TlsConnector};
use postgres_native_tls::MakeTlsConnector;
use tokio_postgres::config::{SslMode, TargetSessionAttrs};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, NoTls, Row, Statement};

use super::blocking::{BlockingRuntime, number_placeholders};
use super::server::{BackendConnection, BackendError, Protocol};
use super::url::{Address, Node, Tls};
use crate::store::Value;

pub const PROTOCOL: Protocol = Protocol {
    default_port: 5432,
    connect,
    rollback: "ROLLBACK",
    duplicate_codes: &["23505"],
    contention_codes: &["40001", "40P01", "55P03"],
    disconnect_codes: &["57P01", "57P02", "57P03", "57P05", "25P03", "25006", "08006"],
};

/// A frozen client must not keep a series locked. Every query has its index, and a plan that was made while
/// the tables were empty must not scan them forever.
const SESSION_SETUP: &str = "SET search_path = public; SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '5s'; SET idle_in_transaction_session_timeout = '30s';
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
const MAX_CACHED_STATEMENTS: usize = 128;

struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
    blocking: BlockingRuntime,
}

fn connect(address: &Address, node: &Node) -> Result<Box<dyn BackendConnection>, BackendError> {
    let mut config = Config::new();
    config.host(&node.host).port(node.port).user(&address.user).password(&address.password);
    config.dbname(&address.database).application_name("talonario");
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    let blocking = BlockingRuntime::new(address.timeout)?;
    let client = blocking.block_on(async {
        let client = if node.tls == Tls::Off {
            spawn_connection(config.connect(NoTls).await?)
        } else {
            let tls = build_tls_connector(address, node.tls).map_err(BackendError::without_response)?;
            spawn_connection(config.ssl_mode(SslMode::Require).connect(MakeTlsConnector::new(tls)).await?)
        };
        client.batch_execute(SESSION_SETUP).await?;
        Ok(client)
    })?;
    Ok(Box::new(Postgres { client, statements: HashMap::new(), blocking }))
}

fn spawn_connection((client, connection): (Client, impl Future<Output: Send> + Send + 'static)) -> Client {
    tokio::spawn(connection);
    client
}

fn build_tls_connector(address: &Address, tls: Tls) -> Result<TlsConnector, Box<dyn std::error::Error>> {
    let mut builder = TlsConnector::builder();
    if let Some(path) = &address.root_certificate_path {
        for root in Certificate::stack_from_pem(&std::fs::read(path)?)? {
            builder.add_root_certificate(root);
        }
    }
    Ok(builder.danger_accept_invalid_certs(tls == Tls::Unverified).build()?)
}

type Parameters<'v> = Vec<&'v (dyn ToSql + Sync)>;

impl Postgres {
    fn prepare<'v>(
        &mut self,
        sql: &str,
        parameters: &'v [Value],
    ) -> Result<(Statement, Parameters<'v>), BackendError> {
        let sql = number_placeholders(sql, "$", parameters);
        let typed = parameters.iter().filter_map(|value| match value {
            Value::Integer(integer) => Some((Type::INT8, integer as &(dyn ToSql + Sync))),
            Value::Text(text) => Some((Type::TEXT, text as _)),
            Value::Bytes(bytes) => Some((Type::BYTEA, bytes as _)),
            Value::Null => None,
        });
        let (types, values): (Vec<_>, _) = typed.unzip();
        if let Some(statement) = self.statements.get(&sql) {
            return Ok((statement.clone(), values));
        }
        let statement =
            self.blocking.block_on(async { Ok(self.client.prepare_typed(&sql, &types).await?) })?;
        if self.statements.len() == MAX_CACHED_STATEMENTS {
            self.statements.clear();
        }
        self.statements.insert(sql, statement.clone());
        Ok((statement, values))
    }
}

impl BackendConnection for Postgres {
    fn begin(&mut self) -> Result<(), BackendError> {
        self.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
    }

    fn run(&mut self, sql: &str) -> Result<(), BackendError> {
        self.blocking.block_on(async { Ok(self.client.batch_execute(sql).await?) })
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, BackendError> {
        let (statement, values) = self.prepare(sql, parameters)?;
        self.blocking.block_on(async { Ok(self.client.execute(&statement, &values).await?) })
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, BackendError> {
        let (statement, values) = self.prepare(sql, parameters)?;
        let rows = self.blocking.block_on(async { Ok(self.client.query(&statement, &values).await?) })?;
        rows.iter().map(|row| (0..row.len()).map(|column| read_value(row, column)).collect()).collect()
    }
}

fn read_value(row: &Row, column: usize) -> Result<Value<'static>, BackendError> {
    let value = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get(column).map(|value: Option<i64>| value.map(Value::Integer)),
        Type::BYTEA => {
            row.try_get(column).map(|value: Option<Vec<u8>>| value.map(|bytes| Value::Bytes(bytes.into())))
        }
        _ => row.try_get(column).map(|value: Option<String>| value.map(|text| Value::Text(text.into()))),
    };
    Ok(value.map_err(|_| BackendError::unsupported_type())?.unwrap_or(Value::Null))
}

impl From<tokio_postgres::Error> for BackendError {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), error.source()) {
            (Some(server_error), _) => Self::from_server(server_error.code().code(), server_error.message()),
            (None, Some(source)) => Self::without_response(format!("{error}: {source}")),
            (None, None) => Self::without_response(error),
        }
    }
}
