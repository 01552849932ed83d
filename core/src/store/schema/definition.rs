//! The steps of a migration, and the tables that result from them.

use super::backfill::Backfill;

/// What a column holds. Each engine has its own SQL type for these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnType {
    Integer,
    /// ASCII of at most 80 characters that the library generated, such as a state. It can be indexed.
    Identifier,
    /// Unicode text of any length.
    Text,
    /// At most 80 bytes, such as a hash. It can be indexed.
    Key,
    /// Binary data of any length.
    Blob,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    pub column_type: ColumnType,
    pub is_nullable: bool,
}

pub const fn required(name: &'static str, column_type: ColumnType) -> Column {
    Column { name, column_type, is_nullable: false }
}

pub const fn nullable(name: &'static str, column_type: ColumnType) -> Column {
    Column { name, column_type, is_nullable: true }
}

#[derive(Clone, Copy)]
pub struct Index {
    pub name: &'static str,
    /// Column names, separated by commas.
    pub columns: &'static str,
    pub is_unique: bool,
}

/// One step of a migration. A step's effect must be visible in the catalog or the data, and no later step of the
/// same migration may undo it: that is how an interrupted migration resumes.
pub enum Step {
    /// The first column is the primary key. A clustered table is `WITHOUT ROWID` on SQLite.
    CreateTable {
        table: &'static str,
        columns: &'static [Column],
        is_clustered: bool,
    },
    /// The column must be nullable.
    AddColumn {
        table: &'static str,
        column: Column,
    },
    CreateIndex {
        table: &'static str,
        index: Index,
    },
    /// Old and new names, applied atomically. At least one old name must never be used again, so that a
    /// concurrent migrator's late rename fails instead of renaming the replacement tables.
    RenameTables(&'static [(&'static str, &'static str)]),
    DropTable(&'static str),
    Backfill(Backfill),
}

pub const fn create_table(table: &'static str, columns: &'static [Column]) -> Step {
    Step::CreateTable { table, columns, is_clustered: false }
}

pub const fn create_index(table: &'static str, name: &'static str, columns: &'static str) -> Step {
    Step::CreateIndex { table, index: Index { name, columns, is_unique: false } }
}

pub const fn create_unique_index(table: &'static str, name: &'static str, columns: &'static str) -> Step {
    Step::CreateIndex { table, index: Index { name, columns, is_unique: true } }
}

impl Step {
    pub fn is_backfill(&self) -> bool {
        matches!(self, Self::Backfill(_))
    }

    /// The table names that the step starts to use.
    pub fn list_new_tables(&self) -> Vec<&'static str> {
        match self {
            Self::CreateTable { table, .. } => vec![table],
            Self::RenameTables(renames) => renames.iter().map(|(_, new_name)| *new_name).collect(),
            _ => Vec::new(),
        }
    }
}

/// A table after some number of steps.
pub struct TableSchema {
    pub name: &'static str,
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
    pub is_clustered: bool,
}

impl TableSchema {
    pub fn get_key_column(&self) -> &'static str {
        self.columns[0].name
    }
}

/// The tables that `steps` leave in an empty database.
pub fn build_tables<'s>(steps: impl IntoIterator<Item = &'s Step>) -> Vec<TableSchema> {
    let mut tables = Vec::new();
    for step in steps {
        match *step {
            Step::CreateTable { table, columns, is_clustered } => {
                tables.push(TableSchema {
                    name: table,
                    columns: columns.into(),
                    indexes: Vec::new(),
                    is_clustered,
                });
            }
            Step::AddColumn { table, column } => find_table(&mut tables, table).columns.push(column),
            Step::CreateIndex { table, index } => find_table(&mut tables, table).indexes.push(index),
            Step::RenameTables(renames) => {
                for (old_name, new_name) in renames {
                    find_table(&mut tables, old_name).name = new_name;
                }
            }
            Step::DropTable(name) => tables.retain(|table| table.name != name),
            Step::Backfill(_) => {}
        }
    }
    tables
}

fn find_table<'t>(tables: &'t mut [TableSchema], name: &str) -> &'t mut TableSchema {
    tables.iter_mut().find(|table| table.name == name).expect("an earlier step creates the table")
}
