//! Moves rows out of a table in bounded batches. Each batch is one transaction that deletes the rows it converts,
//! so the rows left in the table are the only progress state.

use std::fmt;

use super::catalog::CatalogSnapshot;
use crate::model::error::Result;
use crate::store::db::{Db, DbResult, build_placeholders};
use crate::store::{DbError, Store, Value};

const MAX_BATCH_ROWS: usize = 250;
/// The most text that is read at once. A larger row is read alone.
const MAX_CHUNK_BYTES: i64 = 4 << 20;
const REPORT_INTERVAL_MS: i64 = 1_000;

/// A row's values, in the order of the selected columns.
pub type RawRow = Vec<Value<'static>>;

/// How far a migration has converted one table.
#[derive(Clone, Debug, PartialEq)]
pub struct MigrationProgress {
    /// The table that rows are moved out of.
    pub table: &'static str,
    /// The rows that this process has moved. Concurrent migrations move the others.
    pub moved_rows: i64,
    /// The rows that the table had when this process reached it.
    pub total_rows: i64,
}

impl fmt::Display for MigrationProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} of {} rows converted", self.table, self.moved_rows, self.total_rows)
    }
}

/// A table that a migration empties.
pub struct SourceTable {
    pub name: &'static str,
    /// The first is the primary key.
    pub columns: &'static [&'static str],
    /// The columns whose length is unbounded.
    pub large_columns: &'static [&'static str],
}

pub struct SourceRow {
    table: &'static SourceTable,
    values: RawRow,
}

impl SourceRow {
    pub fn find(&self, column: &str) -> Option<&Value<'static>> {
        self.table.columns.iter().position(|name| *name == column).map(|index| &self.values[index])
    }

    pub fn get(&self, column: &str) -> &Value<'static> {
        self.find(column).expect("the source table has the column")
    }
}

/// Inserts the converted form of rows that were deleted from their source in the same transaction.
pub type Converter = fn(&mut Db, &[SourceRow]) -> DbResult<()>;

pub struct Backfill {
    pub source: &'static SourceTable,
    /// The leading columns of one of the source's indexes.
    pub order: &'static [&'static str],
    pub convert: Converter,
}

impl Backfill {
    /// Returns once the source is empty, or was dropped by a concurrent migrator.
    pub(super) fn run(&self, store: &Store, on_progress: &mut dyn FnMut(&MigrationProgress)) -> Result<()> {
        let table = self.source.name;
        let Some(total_rows @ 1..) = self.read_source(store, |db| db.count_rows(table, "", &[]))? else {
            return Ok(());
        };
        let mut report = |moved_rows| {
            let progress = MigrationProgress { table, moved_rows, total_rows };
            tracing::info!("{progress}");
            on_progress(&progress);
            store.host.uptime_ms()
        };
        let read_first_key = || -> Result<_> {
            let keys = self.read_source(store, |db| self.select_keys(db, &[], 1))?;
            Ok(keys.and_then(|mut keys| keys.pop()))
        };
        let (mut moved_rows, mut reported_at_ms) = (0, report(0));
        let (mut cursor, mut first_key_at_failure) = (RawRow::new(), None);
        loop {
            match store.write(|db| self.move_batch(db, &cursor)) {
                Ok((0, _)) if cursor.is_empty() => break,
                Ok((row_count, next_cursor)) => (moved_rows, cursor) = (moved_rows + row_count, next_cursor),
                // A concurrent migrator can win every race. Only a repeated failure without progress is an error.
                Err(error) => match read_first_key()? {
                    None => break,
                    first_key if first_key == first_key_at_failure => return Err(error),
                    first_key => (first_key_at_failure, cursor) = (first_key, RawRow::new()),
                },
            }
            if store.host.uptime_ms() >= reported_at_ms + REPORT_INTERVAL_MS && moved_rows < total_rows {
                reported_at_ms = report(moved_rows);
            }
        }
        report(moved_rows);
        Ok(())
    }

    /// `None` if the source no longer exists.
    fn read_source<T>(&self, store: &Store, query: impl FnMut(&mut Db) -> DbResult<T>) -> Result<Option<T>> {
        store.read(query).map(Some).or_else(|error| {
            let snapshot = store.read(|db| CatalogSnapshot::read(db, &[]))?;
            if snapshot.has_table(self.source.name) { Err(error) } else { Ok(None) }
        })
    }

    /// Returns the number of rows moved and the next cursor, which is empty if there were none.
    fn move_batch(&self, db: &mut Db, cursor: &[Value]) -> DbResult<(i64, RawRow)> {
        let mut rows = self.select_keys(db, cursor, MAX_BATCH_ROWS)?;
        let keys: Vec<_> = rows.iter_mut().map(|row| row.remove(0)).collect();
        let row_count = self.source.take_rows(db, &keys, self.convert)?;
        if row_count != keys.len() {
            let (table, key) = (self.source.name, &keys[0]);
            return Err(DbError::Failed(format!(
                "corrupt primary key index in {table}, at or after {key:?}"
            ))
            .into());
        }
        Ok((row_count as i64, rows.pop().unwrap_or_default()))
    }

    /// The primary key and `order` columns of the next rows. The cursor keeps a server from rescanning deleted
    /// index entries. It covers one value of the leading columns, so the caller restarts without it when it ends.
    fn select_keys(&self, db: &mut Db, cursor: &[Value], limit: usize) -> DbResult<Vec<RawRow>> {
        let (table, key_column, order) =
            (self.source.name, self.source.get_key_column(), self.order.join(", "));
        let filter = match cursor {
            [] => String::new(),
            _ => format!("WHERE {} >= ?", self.order.join(" = ? AND ")),
        };
        let sql = format!(
            "SELECT {key_column} AS row_key, {order} FROM {table} {filter} ORDER BY {order} LIMIT {limit}"
        );
        Ok(db.connection.query(&sql, cursor)?)
    }
}

impl SourceTable {
    fn get_key_column(&self) -> &'static str {
        self.columns[0]
    }

    /// `columns`, followed by the length of each large column, which is NULL for a NULL.
    pub fn append_lengths(&self, db: &Db, columns: &str) -> String {
        let lengths =
            self.large_columns.iter().map(|column| db.dialect.byte_length.replace("{column}", column));
        lengths.fold(columns.to_owned(), |columns, length| format!("{columns}, {length}"))
    }

    /// Deletes the rows that exist among `keys`, passes them to `convert` in chunks, and returns their count.
    pub fn take_rows(
        &'static self,
        db: &mut Db,
        keys: &[Value],
        mut convert: impl FnMut(&mut Db, &[SourceRow]) -> DbResult<()>,
    ) -> DbResult<usize> {
        let (table, key_column, mut row_count) = (self.name, self.get_key_column(), 0);
        for keys in self.split_by_size(db, keys)? {
            let rows = select_by_keys(db, table, &self.columns.join(", "), &keys)?;
            let mut deleted_count = 0;
            for (filter, parameters) in build_key_filters(key_column, &keys) {
                deleted_count +=
                    db.connection.execute(&format!("DELETE FROM {table} {filter}"), &parameters)?;
            }
            if deleted_count != rows.len() as u64 {
                return Err(DbError::Contention(format!("concurrent migration of {table}")).into());
            }
            row_count += rows.len();
            convert(db, &Vec::from_iter(rows.into_iter().map(|values| SourceRow { table: self, values })))?;
        }
        Ok(row_count)
    }

    fn split_by_size<'k>(&self, db: &mut Db, keys: &'k [Value]) -> DbResult<Vec<Vec<Value<'k>>>> {
        let columns = self.append_lengths(db, self.get_key_column());
        let (mut chunks, mut chunk_bytes) = (Vec::<Vec<Value>>::new(), 0);
        for mut row in select_by_keys(db, self.name, &columns, keys)? {
            let row_bytes: i64 = row[1..].iter().filter_map(Value::as_integer).sum();
            chunk_bytes += row_bytes;
            match chunks.last_mut() {
                Some(chunk) if chunk_bytes <= MAX_CHUNK_BYTES => chunk.push(row.remove(0)),
                _ => {
                    chunks.push(vec![row.remove(0)]);
                    chunk_bytes = row_bytes;
                }
            }
        }
        Ok(chunks)
    }
}

/// The rows whose first selected column is among `keys`, in any order. No key may be repeated.
pub fn select_by_keys(db: &mut Db, table: &str, columns: &str, keys: &[Value]) -> DbResult<Vec<RawRow>> {
    let key_column = columns.split(", ").next().unwrap_or_default();
    let mut rows = Vec::with_capacity(keys.len());
    for (filter, parameters) in build_key_filters(key_column, keys) {
        rows.extend(db.connection.query(&format!("SELECT {columns} FROM {table} {filter}"), &parameters)?);
    }
    Ok(rows)
}

fn build_key_filters<'k>(
    key_column: &str,
    keys: &'k [Value],
) -> impl Iterator<Item = (String, Vec<Value<'k>>)> {
    keys.chunks(MAX_BATCH_ROWS).map(move |keys| {
        // Padding to a power of two limits the number of statements that a server prepares.
        let parameters: Vec<_> =
            keys.iter().cycle().take(keys.len().next_power_of_two()).map(Value::borrowed).collect();
        (format!("WHERE {key_column} IN {}", build_placeholders(parameters.len())), parameters)
    })
}
