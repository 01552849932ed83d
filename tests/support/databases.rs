//! A temporary database on any engine, for one test or benchmark.

use std::process::Command;

use talonario::testing::{self, Connection};
use talonario::{Database, DatabaseEngine};
use tempfile::TempDir;

/// Runs `database-server ACTION NAME`, where `action` is `start`, `kill` or `url`, and returns its output.
pub fn control_server(action: &str, name: &str) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/database-server");
    let output = Command::new(script).args([action, name]).output().unwrap();
    assert!(output.status.success(), "run tests/suites/servers: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub fn connect(url: &str) -> Box<dyn Connection> {
    testing::create_driver(url).unwrap().connect().unwrap()
}

/// A database that is deleted on drop.
pub struct TempDatabase {
    pub url: String,
    pub name: String,
    pub engine: DatabaseEngine,
    server: String,
    _directory: TempDir,
}

impl TempDatabase {
    /// `server` is an administrator's URL, or `sqlite:`.
    pub fn create_empty(server: &str) -> Self {
        let (engine, directory) = (DatabaseEngine::of_url(server).unwrap(), tempfile::tempdir().unwrap());
        let name = format!("talonario_test_{:08x}", fastrand::u32(..));
        let url = if engine == DatabaseEngine::Sqlite {
            format!("sqlite:{}/{name}.db", directory.path().display())
        } else {
            connect(server).run(&format!("CREATE DATABASE {name}")).unwrap();
            let (base_url, query) = server.split_once('?').unwrap_or((server, ""));
            format!("{}/{name}?{query}", base_url.rsplit_once('/').unwrap().0)
        };
        Self { url, name, engine, server: server.to_owned(), _directory: directory }
    }

    pub fn create_migrated(server: &str) -> Self {
        let database = Self::create_empty(server);
        database.open_database().migrate(None).unwrap();
        database
    }

    pub fn open_database(&self) -> Database {
        Database::new(&self.url).unwrap()
    }

    pub fn execute_sql(&self, sql: &str) {
        connect(&self.url).run(sql).unwrap();
    }

    /// A server's `host:port`.
    pub fn get_node_address(&self) -> &str {
        self.url.rsplit('@').next().unwrap().split('/').next().unwrap()
    }

    /// The URL of this database with `nodes` as its host list.
    pub fn build_url_via(&self, nodes: &str) -> String {
        self.url.replace(self.get_node_address(), nodes)
    }

    /// The URL of this database with `login`, given as `user:password`.
    pub fn build_url_for_user(&self, login: &str) -> String {
        format!("{}://{login}@{}", self.engine, self.url.rsplit('@').next().unwrap())
    }
}

impl Drop for TempDatabase {
    fn drop(&mut self) {
        let force_clause = match self.engine {
            DatabaseEngine::Sqlite => return,
            DatabaseEngine::Postgres => " WITH (FORCE)",
            _ => "",
        };
        if let Ok(mut server) = testing::create_driver(&self.server).unwrap().connect() {
            _ = server.run(&format!("DROP DATABASE {}{force_clause}", self.name));
        }
    }
}
