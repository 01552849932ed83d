//! Generates each engine's DDL and migration history statements.

use super::definition::{Column, ColumnType, Index, Step, TableSchema};
use super::dialect::Dialect;
use super::modules::Module;

impl Dialect {
    pub(super) fn qualify(&self, table: &str) -> String {
        format!("{}{table}", self.schema_prefix)
    }

    pub(super) fn build_history_table(&self, module: &Module) -> String {
        let integer = self.integer;
        let columns =
            [format!("version {integer} NOT NULL"), format!("finished {integer} NOT NULL DEFAULT 1")];
        self.build_create_table(module.history_table, true, columns.into(), "version")
    }

    /// Creates the tables of `version` directly, and records every version up to it.
    /// With `is_resumable`, which is for engines that commit each statement, every statement can be repeated.
    pub(super) fn build_installation(
        &self,
        module: &Module,
        version: i64,
        is_resumable: bool,
    ) -> Vec<String> {
        let history_table = self.qualify(module.history_table);
        let build_rows = |finished: i64| {
            let rows: Vec<_> = (1..=version).map(|version| format!("({version}, {finished})")).collect();
            format!("INTO {history_table} (version, finished) VALUES {}", rows.join(", "))
        };
        let tables = module.build_tables(version);
        let mut statements: Vec<_> =
            tables.iter().flat_map(|table| self.build_table(table, is_resumable)).collect();
        if is_resumable {
            // The unfinished rows distinguish an interrupted installation's tables from another application's.
            statements.insert(0, format!("INSERT IGNORE {}", build_rows(0)));
            statements.push(self.build_version_finish(module, version));
        } else {
            statements.push(format!("INSERT {}", build_rows(1)));
        }
        statements
    }

    pub(super) fn build_version_start(&self, module: &Module, version: i64) -> String {
        format!(
            "INSERT INTO {} (version, finished) VALUES ({version}, 0)",
            self.qualify(module.history_table)
        )
    }

    pub(super) fn build_version_finish(&self, module: &Module, version: i64) -> String {
        format!("UPDATE {} SET finished = 1 WHERE version <= {version}", self.qualify(module.history_table))
    }

    /// The DDL of one step. `tables` are those of the version that the step belongs to.
    pub(super) fn build_step(&self, step: &Step, tables: &[TableSchema]) -> Vec<String> {
        match *step {
            Step::CreateTable { table, columns, is_clustered } => {
                let table =
                    TableSchema { name: table, columns: columns.into(), indexes: Vec::new(), is_clustered };
                self.build_table(&table, false)
            }
            Step::AddColumn { table, column } => {
                vec![format!("ALTER TABLE {} ADD {}", self.qualify(table), self.build_column(&column))]
            }
            Step::CreateIndex { table, index } => {
                let table = tables.iter().find(|candidate| candidate.name == table);
                vec![self.build_index(table.expect("an index is on a table that its version keeps"), &index)]
            }
            Step::RenameTables(renames) => self.build_renames(renames),
            Step::DropTable(table) => vec![format!("DROP TABLE {}", self.qualify(table))],
            Step::Backfill(_) => Vec::new(),
        }
    }

    /// A table with its indexes. Where each statement commits, they are one statement.
    pub(super) fn build_table(&self, table: &TableSchema, if_absent: bool) -> Vec<String> {
        let mut elements: Vec<_> = table.columns.iter().map(|column| self.build_column(column)).collect();
        let mut statements = Vec::new();
        for index in &table.indexes {
            if self.transactional_ddl.is_some() {
                statements.push(self.build_index(table, index));
            } else {
                elements.push(format!("{} ({})", build_index_clause(index), index.columns));
            }
        }
        let create_table = self.build_create_table(table.name, if_absent, elements, table.get_key_column());
        statements.insert(0, create_table + if table.is_clustered { self.clustered_option } else { "" });
        statements
    }

    fn build_create_table(
        &self,
        table: &str,
        if_absent: bool,
        mut elements: Vec<String>,
        key: &str,
    ) -> String {
        let template = if if_absent { self.create_if_absent } else { "CREATE TABLE {table}" };
        let create_table = template.replace("{table}", &self.qualify(table));
        elements.push(format!("PRIMARY KEY ({key})"));
        format!("{create_table} (\n    {}\n){}", elements.join(",\n    "), self.table_options)
    }

    fn build_column(&self, column: &Column) -> String {
        let sql_type = match column.column_type {
            ColumnType::Integer => self.integer,
            ColumnType::Identifier => self.identifier,
            ColumnType::Text => self.text,
            ColumnType::Key => self.key,
            ColumnType::Blob => self.blob,
        };
        format!("{} {sql_type} {}", column.name, if column.is_nullable { "NULL" } else { "NOT NULL" })
    }

    /// No query searches for NULL, so such rows stay out of the index. SQL Server would also treat two as duplicates.
    fn build_index(&self, table: &TableSchema, index: &Index) -> String {
        let create_index = format!(
            "CREATE {} ON {} ({})",
            build_index_clause(index),
            self.qualify(table.name),
            index.columns
        );
        let is_indexed = |column: &Column| index.columns.split(", ").any(|name| name == column.name);
        let nullable_columns = table.columns.iter().filter(|column| column.is_nullable && is_indexed(column));
        let conditions: Vec<_> =
            nullable_columns.map(|column| format!("{} IS NOT NULL", column.name)).collect();
        if conditions.is_empty() || !self.has_partial_indexes {
            return create_index;
        }
        format!("{create_index} WHERE {}", conditions.join(" AND "))
    }

    fn build_renames(&self, renames: &[(&str, &str)]) -> Vec<String> {
        let fill = |template: &str| -> Vec<_> {
            renames.iter().map(|(old, new)| template.replace("{old}", old).replace("{new}", new)).collect()
        };
        match &self.transactional_ddl {
            Some(ddl) => fill(ddl.rename_table),
            None => vec![format!("RENAME TABLE\n    {}", fill("{old} TO {new}").join(",\n    "))],
        }
    }
}

fn build_index_clause(index: &Index) -> String {
    format!("{}INDEX {}", if index.is_unique { "UNIQUE " } else { "" }, index.name)
}
