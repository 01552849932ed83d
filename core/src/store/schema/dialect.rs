//! What differs between the engines' SQL, as data.

use crate::model::string_enum::string_enum;

string_enum! {
    /// A kind of database.
    pub enum DatabaseEngine {
        /// A file.
        Sqlite = "sqlite",
        /// PostgreSQL.
        Postgres = "postgres",
        /// MySQL.
        Mysql = "mysql",
        /// MariaDB, alone or as a Galera cluster.
        Mariadb = "mariadb",
        /// Microsoft SQL Server.
        Sqlserver = "sqlserver",
    }
}

impl DatabaseEngine {
    /// Every engine.
    pub const ALL: [Self; 5] = [Self::Sqlite, Self::Postgres, Self::Mysql, Self::Mariadb, Self::Sqlserver];

    /// The engine that a URL's scheme names.
    pub fn of_url(url: &str) -> Option<Self> {
        match url.trim().split_once(':')?.0 {
            "postgresql" => Some(Self::Postgres),
            "mssql" => Some(Self::Sqlserver),
            scheme => scheme.parse().ok(),
        }
    }

    pub(crate) const fn get_dialect(self) -> &'static Dialect {
        match self {
            Self::Sqlite => &SQLITE,
            Self::Postgres => &POSTGRES,
            Self::Mysql | Self::Mariadb => &MYSQL,
            Self::Sqlserver => &SQLSERVER,
        }
    }
}

pub struct Dialect {
    pub integer: &'static str,
    pub identifier: &'static str,
    pub text: &'static str,
    pub key: &'static str,
    pub blob: &'static str,
    /// Precedes a table's name in DDL, so that its schema does not depend on who migrates.
    pub schema_prefix: &'static str,
    pub table_options: &'static str,
    /// Stores a table's rows in its primary key index, where that is not the default.
    pub clustered_option: &'static str,
    pub has_partial_indexes: bool,
    /// Creates `{table}` unless it exists.
    pub create_if_absent: &'static str,
    /// `None` if each DDL statement commits by itself.
    pub transactional_ddl: Option<TransactionalDdl>,
    /// Lists the library's tables, each with the name of every column and index that it has.
    pub catalog_query: &'static str,
    /// The stored size of `{column}`.
    pub byte_length: &'static str,
    pub rows_per_statement: usize,
}

pub struct TransactionalDdl {
    /// Starts a transaction that excludes other migrations.
    pub begin: &'static str,
    /// Runs `{statements}` if `{condition}` holds.
    pub conditional_block: Option<&'static str>,
    /// Renames the table `{old}` to `{new}`.
    pub rename_table: &'static str,
}

const SQLITE: Dialect = Dialect {
    integer: "INTEGER",
    identifier: "TEXT",
    text: "TEXT",
    key: "BLOB",
    blob: "BLOB",
    schema_prefix: "",
    table_options: "",
    clustered_option: " WITHOUT ROWID",
    has_partial_indexes: true,
    create_if_absent: "CREATE TABLE IF NOT EXISTS {table}",
    transactional_ddl: Some(TransactionalDdl {
        begin: "BEGIN IMMEDIATE",
        conditional_block: None,
        rename_table: "ALTER TABLE {old} RENAME TO {new}",
    }),
    catalog_query: "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c \
              WHERE t.type = 'table' AND t.name LIKE 'talonario%' \
              UNION ALL SELECT tbl_name, name FROM sqlite_master WHERE type = 'index'",
    byte_length: "OCTET_LENGTH({column})",
    // There is no round trip to save.
    rows_per_statement: 1,
};

const POSTGRES: Dialect = Dialect {
    integer: "BIGINT",
    identifier: "VARCHAR(80) COLLATE \"C\"",
    key: "BYTEA",
    blob: "BYTEA",
    schema_prefix: "public.",
    clustered_option: "",
    transactional_ddl: Some(TransactionalDdl {
        begin: "BEGIN ISOLATION LEVEL READ COMMITTED;\nSELECT pg_advisory_xact_lock(hashtext('talonario'))",
        conditional_block: Some("DO $$ BEGIN IF {condition} THEN\n\n{statements}\nEND IF; END $$"),
        rename_table: "ALTER TABLE public.{old} RENAME TO {new};\n\
                       ALTER INDEX IF EXISTS public.{old}_pkey RENAME TO {new}_pkey",
    }),
    catalog_query: "SELECT t.relname, c.attname FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid \
              WHERE t.relnamespace = 'public'::regnamespace AND t.relname LIKE 'talonario%' \
              UNION ALL SELECT tablename, indexname FROM pg_indexes \
              WHERE schemaname = 'public' AND tablename LIKE 'talonario%'",
    byte_length: "CAST(OCTET_LENGTH({column}) AS BIGINT)",
    rows_per_statement: 50,
    ..SQLITE
};

const MYSQL: Dialect = Dialect {
    integer: "BIGINT",
    // Identifiers are ASCII, and an index compares bytes several times faster than characters.
    identifier: "VARBINARY(80)",
    text: "LONGTEXT",
    // The driver distinguishes it from an identifier by its length.
    key: "VARBINARY(96)",
    blob: "LONGBLOB",
    table_options: " ENGINE = InnoDB DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin",
    clustered_option: "",
    has_partial_indexes: false,
    transactional_ddl: None,
    catalog_query: "SELECT table_name, column_name FROM information_schema.columns \
              WHERE table_schema = DATABASE() AND table_name LIKE 'talonario%' \
              UNION ALL SELECT table_name, index_name FROM information_schema.statistics \
              WHERE table_schema = DATABASE() AND table_name LIKE 'talonario%'",
    rows_per_statement: 50,
    ..SQLITE
};

const SQLSERVER: Dialect = Dialect {
    integer: "BIGINT",
    // Parameters are NVARCHAR, and comparing one with a VARCHAR column would convert the column.
    identifier: "NVARCHAR(80)",
    text: "NVARCHAR(MAX)",
    key: "VARBINARY(80)",
    blob: "VARBINARY(MAX)",
    schema_prefix: "dbo.",
    table_options: "",
    clustered_option: "",
    has_partial_indexes: true,
    create_if_absent: "IF OBJECT_ID('{table}') IS NULL\nCREATE TABLE {table}",
    transactional_ddl: Some(TransactionalDdl {
        // A filtered index needs quoted identifiers, which sqlcmd turns off.
        begin: "SET XACT_ABORT ON;\nSET QUOTED_IDENTIFIER ON;\nSET TRANSACTION ISOLATION LEVEL READ COMMITTED;\n\
                BEGIN TRANSACTION;\n\
                EXEC sp_getapplock @Resource = 'talonario', @LockMode = 'Exclusive', @LockTimeout = -1",
        conditional_block: Some("IF {condition}\nBEGIN\n\n{statements}\nEND"),
        rename_table: "EXEC sp_rename 'dbo.{old}', '{new}'",
    }),
    catalog_query: "SELECT t.name, c.name FROM sys.tables t JOIN sys.columns c ON c.object_id = t.object_id \
              WHERE t.schema_id = SCHEMA_ID('dbo') AND t.name LIKE 'talonario%' \
              UNION ALL SELECT t.name, i.name FROM sys.tables t JOIN sys.indexes i ON i.object_id = t.object_id \
              WHERE t.schema_id = SCHEMA_ID('dbo') AND t.name LIKE 'talonario%'",
    byte_length: "DATALENGTH({column})",
    rows_per_statement: 50,
};
