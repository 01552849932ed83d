//! The statements that serve every table. On a server, one statement carries many rows.

use std::fmt::Display;

use super::schema::dialect::Dialect;
use super::sql_value::SqlValue;
use super::table::{Row, Table, Versioned};
use super::transaction::to_public_error;
use super::{Connection, DbError, TransactionError, Value};
use crate::model::error::Error;

/// SQL Server accepts 2,100.
const MAX_PARAMETERS: usize = 2_000;
/// Far below any server's maximum packet size. A larger row gets a statement of its own.
const MAX_STATEMENT_BYTES: usize = 1 << 20;
const MAX_KEYS: usize = 250;

pub type DbResult<T> = Result<T, TransactionError>;

/// The table and key of each single-row compare-and-swap that a transaction attempted, in order.
pub(super) type RetryLocks = Vec<(&'static Table, Value<'static>)>;

/// A borrowed connection, inside a transaction or not.
pub struct Db<'a> {
    pub(super) connection: &'a mut dyn Connection,
    pub(super) dialect: &'static Dialect,
    pub(super) retry_locks: RetryLocks,
    /// Whether a row was inserted or swapped.
    pub(super) has_written: bool,
}

impl<'a> Db<'a> {
    pub(super) fn new(connection: &'a mut dyn Connection, dialect: &'static Dialect) -> Self {
        Self { connection, dialect, retry_locks: RetryLocks::new(), has_written: false }
    }

    pub fn get<R: Row>(&mut self, key: &R::Key) -> DbResult<Option<R>> {
        Ok(self.get_all(std::slice::from_ref(key))?.pop())
    }

    /// Reads a row that another row refers to, so its absence is corruption.
    pub fn require<R: Row>(&mut self, key: &R::Key) -> DbResult<R> {
        self.get(key)?.ok_or_else(|| build_corruption_error::<R>(key, "the row is missing"))
    }

    /// The rows that exist among `keys`, in any order.
    pub fn get_all<R: Row>(&mut self, keys: &[R::Key]) -> DbResult<Vec<R>> {
        let mut rows = Vec::with_capacity(keys.len());
        for (clause, parameters) in build_key_filters::<R>(keys) {
            rows.extend(self.select(&clause, &parameters)?);
        }
        Ok(rows)
    }

    pub fn insert<R: Row>(&mut self, row: &R) -> DbResult<()> {
        self.insert_all([row])
    }

    pub fn insert_all<'r, R: Row + 'r>(&mut self, rows: impl IntoIterator<Item = &'r R>) -> DbResult<()> {
        self.insert_values(R::TABLE.name, R::TABLE.column_list, rows.into_iter().map(R::to_values))
    }

    /// Writes the columns that differ from `original`. Fails with contention if the row's version has changed.
    pub fn compare_and_swap<R: Versioned>(&mut self, original: &R, updated: &mut R) -> DbResult<()> {
        self.retry_locks.push((R::TABLE, original.get_key().to_value().into_owned()));
        self.compare_and_swap_all([(original, updated)])
    }

    /// `compare_and_swap` for each pair. No row may appear twice, or take a unique value that another releases.
    pub fn compare_and_swap_all<'r, R: Versioned + 'r>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'r R, &'r mut R)>,
    ) -> DbResult<()> {
        let updates = pairs.into_iter().map(|(original, updated)| {
            updated.set_version(original.get_version() + 1);
            RowUpdate {
                key: original.get_key().to_value(),
                expected_version: original.get_version().into(),
                changes: R::list_changes(updated, original),
            }
        });
        for updates in split_into_statements(self.dialect, updates, RowUpdate::get_size) {
            let (sql, parameters) = build_update(R::TABLE, &updates);
            self.has_written = true;
            if self.connection.execute(&sql, &parameters)? != updates.len() as u64 {
                return Err(DbError::Contention(format!("concurrent update in {}", R::TABLE.name)).into());
            }
        }
        Ok(())
    }

    pub fn insert_or_update<R: Versioned>(&mut self, original: Option<&R>, updated: &mut R) -> DbResult<()> {
        match original {
            Some(original) => self.compare_and_swap(original, updated),
            None => self.insert(updated),
        }
    }

    /// Locks the rows that a failed attempt updated. Otherwise short transactions would starve a long one.
    pub(super) fn lock_rows(&mut self, locks: &RetryLocks) -> DbResult<()> {
        for (table, key) in locks {
            let sql =
                format!("UPDATE {} SET version = version WHERE {} = ?", table.name, table.get_key_column());
            self.connection.execute(&sql, std::slice::from_ref(key))?;
        }
        Ok(())
    }

    pub(super) fn select<R: Row>(&mut self, clauses: &str, parameters: &[Value]) -> DbResult<Vec<R>> {
        let sql = format!("SELECT {} FROM {} {clauses}", R::TABLE.column_list, R::TABLE.name);
        self.connection.query(&sql, parameters)?.into_iter().map(decode_row).collect()
    }

    /// Every cell of a query's result, row by row.
    pub(super) fn select_cells<T: SqlValue>(&mut self, sql: &str, parameters: &[Value]) -> DbResult<Vec<T>> {
        let cells = self.connection.query(sql, parameters)?.into_iter().flatten();
        let cells: Option<Vec<T>> = cells.map(T::from_value).collect();
        cells.ok_or_else(|| DbError::Failed(format!("corrupt value in the result of {sql}")).into())
    }

    pub(super) fn count_rows(&mut self, table: &str, clauses: &str, parameters: &[Value]) -> DbResult<i64> {
        Ok(self
            .select_cells::<i64>(&format!("SELECT COUNT(*) FROM {table} {clauses}"), parameters)?
            .iter()
            .sum())
    }

    pub(super) fn insert_values<'v>(
        &mut self,
        table: &str,
        column_list: &str,
        rows: impl Iterator<Item = Vec<Value<'v>>>,
    ) -> DbResult<()> {
        let get_size = |row: &Vec<Value>| (row.len(), row.iter().map(Value::get_size).sum());
        let (mut sql, mut sql_row_count) = (String::new(), 0);
        for rows in split_into_statements(self.dialect, rows, get_size) {
            if rows.len() != sql_row_count {
                let placeholders = vec![build_placeholders(rows[0].len()); rows.len()].join(", ");
                sql = format!("INSERT INTO {table} ({column_list}) VALUES {placeholders}");
                sql_row_count = rows.len();
            }
            let parameters = rows.into_iter().reduce(|mut parameters, row| {
                parameters.extend(row);
                parameters
            });
            self.has_written = true;
            self.connection.execute(&sql, &parameters.unwrap_or_default())?;
        }
        Ok(())
    }
}

fn decode_row<R: Row>(values: Vec<Value>) -> DbResult<R> {
    let key = values[0].clone();
    R::from_values(values).map_err(|column| {
        let key =
            R::Key::from_value(key).map_or_else(|| "with an invalid key".to_owned(), |key| key.to_string());
        build_corruption_error::<R>(key, &format!("{column} cannot be decoded"))
    })
}

/// `WHERE` clauses that together cover `keys`, each with its parameters.
pub(super) fn build_key_filters<R: Row>(keys: &[R::Key]) -> impl Iterator<Item = (String, Vec<Value<'_>>)> {
    keys.chunks(MAX_KEYS).map(|keys| {
        // Padding to a power of two limits the number of statements that a server prepares.
        let padded = keys.iter().cycle().take(keys.len().next_power_of_two());
        let parameters: Vec<_> = padded.map(SqlValue::to_value).collect();
        (
            format!("WHERE {} IN {}", R::TABLE.get_key_column(), build_placeholders(parameters.len())),
            parameters,
        )
    })
}

pub(super) fn build_placeholders(count: usize) -> String {
    format!("({}?)", "?, ".repeat(count - 1))
}

/// Groups rows into statements. `get_size` returns a row's parameter count and byte count.
fn split_into_statements<T>(
    dialect: &Dialect,
    rows: impl Iterator<Item = T>,
    get_size: impl Fn(&T) -> (usize, usize),
) -> impl Iterator<Item = Vec<T>> {
    let mut rows = rows.peekable();
    std::iter::from_fn(move || {
        let (mut group, mut parameter_count, mut byte_count) = (Vec::new(), 0, 0);
        while group.len() < dialect.rows_per_statement
            && let Some(row) = rows.peek()
        {
            let (row_parameters, row_bytes) = get_size(row);
            parameter_count += row_parameters;
            byte_count += row_bytes;
            if !group.is_empty() && (parameter_count > MAX_PARAMETERS || byte_count > MAX_STATEMENT_BYTES) {
                break;
            }
            group.extend(rows.next());
        }
        (!group.is_empty()).then_some(group)
    })
}

struct RowUpdate<'r> {
    key: Value<'r>,
    expected_version: Value<'r>,
    changes: Vec<(&'static str, Value<'r>)>,
}

impl<'r> RowUpdate<'r> {
    fn get_size(&self) -> (usize, usize) {
        (2 * self.changes.len() + 3, self.changes.iter().map(|(_, value)| value.get_size()).sum())
    }

    fn get_change(&self, column: &str) -> Option<&Value<'r>> {
        self.changes.iter().find(|(name, _)| *name == column).map(|(_, value)| value)
    }
}

/// One `UPDATE` for many rows, in the only form that every engine supports: a `CASE` on the key.
fn build_update<'s>(table: &Table, updates: &'s [RowUpdate<'s>]) -> (String, Vec<Value<'s>>) {
    let key_column = table.get_key_column();
    let (mut sql, mut parameters) = (String::with_capacity(512), Vec::with_capacity(32));
    sql.extend(["UPDATE ", table.name]);
    let mut append_equality =
        |separator: &str, column: &str, get_value: &dyn Fn(&'s RowUpdate) -> Option<&'s Value<'s>>| {
            let Some(first) = updates.iter().find_map(get_value) else { return false };
            sql.extend([separator, column]);
            if updates.len() == 1 || updates.iter().all(|update| get_value(update) == Some(first)) {
                sql.push_str(" = ?");
                parameters.push(first.borrowed());
                return true;
            }
            sql.extend([" = CASE ", key_column]);
            for (update, value) in updates.iter().filter_map(|update| Some((update, get_value(update)?))) {
                sql.push_str(" WHEN ? THEN ?");
                parameters.extend([update.key.borrowed(), value.borrowed()]);
            }
            sql.extend([" ELSE ", column, " END"]);
            true
        };
    let mut separator = " SET ";
    for column in table.columns {
        if append_equality(separator, column, &|update| update.get_change(column)) {
            separator = ", ";
        }
    }
    append_equality(" WHERE ", "version", &|update| Some(&update.expected_version));
    sql.extend([" AND ", key_column, " IN ", &build_placeholders(updates.len())]);
    parameters.extend(updates.iter().map(|update| update.key.borrowed()));
    (sql, parameters)
}

/// The error for a stored row that differs from what the library wrote.
pub fn build_corruption_error<R: Row>(key: impl Display, cause: &str) -> TransactionError {
    TransactionError::Corrupt(format!("corrupt row {key} in {}: {cause}", R::TABLE.name))
}

/// Makes corruption an inner error, so that the transaction can continue without that row.
pub fn catch_corruption<T>(result: DbResult<T>) -> DbResult<Result<T, Error>> {
    match result {
        Err(TransactionError::Corrupt(cause)) => Ok(Err(to_public_error(DbError::Failed(cause)))),
        result => result.map(Ok),
    }
}
