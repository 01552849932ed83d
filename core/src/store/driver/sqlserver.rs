//! Microsoft SQL Server.

use tiberius::error::Error;
use tiberius::{AuthMethod, Client, ColumnData, Config, EncryptionLevel, Query};
use tokio::net::TcpStream;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};

use super::blocking::BlockingRuntime;
use super::server::{BackendConnection, BackendError, Protocol};
use super::transact_sql::{
    BEGIN_LOCKING, BEGIN_SNAPSHOT, HAS_SNAPSHOTS, ROLLBACK, SESSION_SETUP, translate_statement,
};
use super::url::{Address, Node, Tls};
use crate::store::Value;

pub const PROTOCOL: Protocol = Protocol {
    default_port: 1433,
    connect,
    rollback: ROLLBACK,
    duplicate_codes: &["2601", "2627"],
    contention_codes: &["1205", "1222", "3960", "3961"],
    disconnect_codes: &["596", "3906", "6005", "40197", "40501", "40613"],
};

struct SqlServer {
    client: Client<Compat<TcpStream>>,
    has_snapshots: bool,
    blocking: BlockingRuntime,
}

fn connect(address: &Address, node: &Node) -> Result<Box<dyn BackendConnection>, BackendError> {
    let mut config = Config::new();
    config.authentication(AuthMethod::sql_server(&address.user, &address.password));
    config.database(&address.database);
    config.application_name("talonario");
    config.command_timeout(None);
    match (node.tls, &address.root_certificate_path) {
        (Tls::Off, _) => config.encryption(EncryptionLevel::NotSupported),
        (Tls::Unverified, _) => config.trust_cert(),
        (Tls::Verified, Some(path)) => config.trust_cert_ca_bundle(std::fs::read(path)?),
        (Tls::Verified, None) => {}
    }
    let log_in = |host: String, port| {
        let mut config = config.clone();
        async move {
            let socket = TcpStream::connect((host.as_str(), port)).await?;
            socket.set_nodelay(true)?;
            config.host(host);
            config.port(port);
            Client::connect(config, socket.compat_write()).await
        }
    };
    let blocking = BlockingRuntime::new(address.timeout)?;
    let client = blocking.block_on(async {
        match log_in(node.host.clone(), node.port).await {
            // Azure's gateway redirects to the host of the database.
            Err(Error::Routing { host, port }) => Ok(log_in(host, port).await?),
            other => Ok(other?),
        }
    })?;
    let mut backend = SqlServer { client, has_snapshots: false, blocking };
    backend.run(SESSION_SETUP)?;
    backend.has_snapshots = !backend.query(HAS_SNAPSHOTS, &[])?.is_empty();
    Ok(Box::new(backend))
}

impl BackendConnection for SqlServer {
    fn begin(&mut self) -> Result<(), BackendError> {
        self.run(if self.has_snapshots { BEGIN_SNAPSHOT } else { BEGIN_LOCKING })
    }

    // A plain batch: a transaction or a setting would end with a parameterized call.
    fn run(&mut self, sql: &str) -> Result<(), BackendError> {
        self.blocking
            .block_on(async { Ok(self.client.simple_query(sql).await?.into_results().await.map(drop)?) })
    }

    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, BackendError> {
        let statement = build_query(sql, parameters);
        let counts = self.blocking.block_on(async { Ok(statement.execute(&mut self.client).await?) })?;
        // Any earlier counts are a trigger's.
        Ok(counts.rows_affected().last().copied().unwrap_or(0))
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, BackendError> {
        let statement = build_query(sql, parameters);
        let rows = async { Ok(statement.query(&mut self.client).await?.into_first_result().await?) };
        self.blocking
            .block_on(rows)?
            .into_iter()
            .map(|row| row.into_iter().map(read_value).collect())
            .collect()
    }
}

fn build_query<'v>(sql: &str, parameters: &'v [Value]) -> Query<'v> {
    let mut statement = Query::new(translate_statement(sql, parameters));
    for value in parameters {
        match value {
            Value::Integer(integer) => statement.bind(*integer),
            Value::Text(text) => statement.bind(text.as_ref()),
            Value::Bytes(bytes) => statement.bind(bytes.as_ref()),
            Value::Null => {}
        }
    }
    statement
}

fn read_value(data: ColumnData<'static>) -> Result<Value<'static>, BackendError> {
    let value = match data {
        ColumnData::I64(integer) => integer.map(Value::Integer),
        ColumnData::I32(integer) => integer.map(|integer| Value::Integer(integer.into())),
        ColumnData::String(text) => text.map(Value::Text),
        ColumnData::Binary(bytes) => bytes.map(Value::Bytes),
        _ => return Err(BackendError::unsupported_type()),
    };
    Ok(value.unwrap_or(Value::Null))
}

impl From<Error> for BackendError {
    fn from(error: Error) -> Self {
        match error {
            // Babelfish has no number of its own for a conflict between snapshots.
            Error::Server(server_error)
                if server_error.message().starts_with("could not serialize access") =>
            {
                Self::from_server(3960, server_error.message())
            }
            Error::Server(server_error) => Self::from_server(server_error.code(), server_error.message()),
            other => Self::without_response(other),
        }
    }
}
