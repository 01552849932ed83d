//! Copies modules from one database to another: all or nothing, and verified before the commit.

use serde::Serialize;

use super::db::{Db, DbResult};
use super::schema::modules::Module;
use super::schema::{TableSchema, select_by_keys};
use super::{Store, TransactionError, Value};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;

const PAGE_SIZE: usize = 250;

/// A table that is now the same in both databases.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct CopiedTable {
    /// Its name.
    pub name: String,
    /// How many rows it has.
    pub rows: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum CopyMode {
    Write,
    /// For a target that has rows, so that a copy can be repeated and never mixes two journals.
    CompareOnly,
}

impl Store {
    /// `check_page` receives the target, the table's name and the primary keys of each page, and may reject it.
    pub fn copy_to(
        &self,
        target: &Self,
        modules: &[&Module],
        check_page: impl Fn(&mut Db, &str, &[Value<'static>]) -> DbResult<()>,
    ) -> Result<Vec<CopiedTable>> {
        self.check_current(modules)?;
        target.prepare_schema(modules)?;
        let tables: Vec<_> = modules.iter().flat_map(|module| module.build_latest_tables()).collect();
        let select_mode = |target_db: &mut Db| {
            for table in &tables {
                if target_db.count_rows(table.name, "", &[])? > 0 {
                    return Ok(CopyMode::CompareOnly);
                }
            }
            Ok(CopyMode::Write)
        };
        let copy_tables = |target_db: &mut Db, mode| {
            // A thread borrows one pooled connection at a time. The transaction gives the source a snapshot.
            let mut connection = self.pool.driver.connect()?;
            connection.begin()?;
            let mut source_db = Db::new(connection.as_mut(), self.engine().get_dialect());
            tables
                .iter()
                .map(|table| copy_table(&mut source_db, target_db, table, mode, &check_page))
                .collect()
        };
        match target.read(select_mode)? {
            CopyMode::CompareOnly => target.read(|db| copy_tables(db, CopyMode::CompareOnly)),
            CopyMode::Write => {
                target.write_idempotent(|db| select_mode(db).and_then(|mode| copy_tables(db, mode)))
            }
        }
    }
}

fn copy_table(
    source_db: &mut Db,
    target_db: &mut Db,
    table: &TableSchema,
    mode: CopyMode,
    check_page: impl Fn(&mut Db, &str, &[Value<'static>]) -> DbResult<()>,
) -> DbResult<CopiedTable> {
    let (name, key_column) = (table.name, table.get_key_column());
    let columns = table.columns.iter().map(|column| column.name).collect::<Vec<_>>().join(", ");
    let (mut row_count, mut last_key) = (0, None);
    loop {
        let filter = if last_key.is_some() { format!("WHERE {key_column} > ?") } else { String::new() };
        let sql = format!("SELECT {columns} FROM {name} {filter} ORDER BY {key_column} LIMIT {PAGE_SIZE}");
        let mut page = source_db.connection.query(&sql, last_key.as_slice())?;
        if page.is_empty() {
            break;
        }
        let mut keys: Vec<_> = page.iter().map(|row| row[0].clone()).collect();
        if mode == CopyMode::Write {
            target_db.insert_values(name, &columns, page.iter().cloned())?;
        }
        let mut copied_page = select_by_keys(target_db, name, &columns, &keys)?;
        // Engines may order keys differently.
        page.sort();
        copied_page.sort();
        if copied_page != page {
            return Err(build_mismatch_error(name, mode));
        }
        check_page(target_db, name, &keys)?;
        row_count += page.len() as i64;
        last_key = keys.pop();
    }
    if [source_db.count_rows(name, "", &[])?, target_db.count_rows(name, "", &[])?] != [row_count; 2] {
        return Err(build_mismatch_error(name, mode));
    }
    Ok(CopiedTable { name: name.to_owned(), rows: row_count })
}

fn build_mismatch_error(table: &str, mode: CopyMode) -> TransactionError {
    TransactionError::from(match mode {
        CopyMode::Write => Error::storage(finding!(
            "copy_differs",
            "database",
            "{table} did not read back as it was written, so nothing was copied",
            "{table} no se leyó igual que se escribió, así que no se copió nada",
        )),
        CopyMode::CompareOnly => Error::not_allowed(finding!(
            "target_in_use",
            "database",
            "the target is not empty, and its {table} differs from the source's; copy into an empty database",
            "el destino no está vacío y su {table} difiere de la del origen; copie a una base vacía",
        )),
    })
}
