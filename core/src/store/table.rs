//! Maps a struct to a table's columns. The migrations define the tables themselves.

use std::fmt::Display;

use super::Value;
use super::sql_value::SqlValue;

/// The first column is the primary key.
pub struct Table {
    pub name: &'static str,
    pub columns: &'static [&'static str],
    /// The column names, separated by commas.
    pub column_list: &'static str,
}

impl Table {
    pub fn get_key_column(&self) -> &'static str {
        self.columns[0]
    }
}

/// A struct that is a row of a table.
pub trait Row: Sized {
    const TABLE: &Table;
    type Key: SqlValue + Display;

    fn get_key(&self) -> &Self::Key;
    fn to_values(&self) -> Vec<Value<'_>>;
    /// The columns that differ from `original`, with their new values.
    fn list_changes(&self, original: &Self) -> Vec<(&'static str, Value<'_>)>;
    /// Fails with the name of the first column that cannot be decoded.
    fn from_values(values: Vec<Value>) -> Result<Self, &'static str>;
}

/// A row that is updated by compare-and-swap on its `version` column.
pub trait Versioned: Row + Clone {
    fn get_version(&self) -> i64;
    fn set_version(&mut self, version: i64);
}

/// A row whose last column is a checksum. It is read even if it was altered, and is then marked.
pub trait Checksummed {
    fn calculate_checksum(&self) -> i64;
    /// A substitute for a value of `column` that cannot be decoded.
    fn get_fallback(column: &str) -> Option<Value<'static>>;
}

/// Declares a row. Each field names its column, so renaming a field changes nothing stored.
/// `compressed(D)` stores text through [`super::compression`] with dictionary `D`.
/// `checked by FIELD = "column"` is for a [`Checksummed`] row.
macro_rules! table {
    (
        $(#[$attribute:meta])*
        pub struct $row:ident in $table:literal {
            $(#[$key_doc:meta])* $key:ident: $key_type:ty = $key_column:literal,
            $($(#[$doc:meta])* $field:ident: $type:ty = $column:literal $(compressed($dictionary:ident))?,)+
        }
        $(versioned by $version:ident;)?
        $(checked by $failed:ident = $checksum_column:literal;)?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $row {
            $(#[$key_doc])* pub $key: $key_type,
            $($(#[$doc])* pub $field: $type,)+
            $(
                /// The stored checksum, if the other columns do not match it. Updates preserve it.
                pub $failed: Option<i64>,
            )?
        }

        impl $crate::store::table::Row for $row {
            const TABLE: &$crate::store::table::Table = &$crate::store::table::Table {
                name: $table,
                columns: &[$key_column $(, $column)+ $(, $checksum_column)?],
                column_list: concat!($key_column $(, ", ", $column)+ $(, ", ", $checksum_column)?),
            };
            type Key = $key_type;

            fn get_key(&self) -> &$key_type {
                &self.$key
            }

            fn to_values(&self) -> Vec<$crate::store::Value<'_>> {
                vec![
                    table!(@encode self.$key)
                    $(, table!(@encode self.$field $(, $dictionary)?))+
                    $(, self.$failed.unwrap_or_else(|| self.calculate_checksum()).into())?
                ]
            }

            fn list_changes(&self, original: &Self) -> Vec<(&'static str, $crate::store::Value<'_>)> {
                let mut changes = Vec::new();
                $(if self.$field != original.$field {
                    changes.push(($column, table!(@encode self.$field $(, $dictionary)?)));
                })+
                $(changes.push(($checksum_column, self.$failed.unwrap_or_else(|| self.calculate_checksum()).into()));)?
                changes
            }

            fn from_values(values: Vec<$crate::store::Value>) -> Result<Self, &'static str> {
                let mut values = values.into_iter();
                let get_fallback = table!(@fallback $($failed)?);
                let row = Self {
                    $key: values.next().and_then(table!(@decoder)).ok_or($key_column)?,
                    $($field: values
                        .next()
                        .and_then(table!(@decoder $($dictionary)?))
                        .or_else(|| get_fallback($column).and_then(table!(@decoder $($dictionary)?)))
                        .ok_or($column)?,)+
                    $($failed: None,)?
                };
                $(
                    let stored = values.next().and_then(table!(@decoder)).unwrap_or(i64::MIN);
                    let row = Self { $failed: (stored != row.calculate_checksum()).then_some(stored), ..row };
                )?
                Ok(row)
            }
        }

        $(impl $crate::store::table::Versioned for $row {
            fn get_version(&self) -> i64 {
                self.$version
            }

            fn set_version(&mut self, version: i64) {
                self.$version = version;
            }
        })?
    };
    (@encode $value:expr) => { $crate::store::sql_value::SqlValue::to_value(&$value) };
    (@encode $value:expr, $dictionary:ident) => {
        $crate::store::sql_value::CompressedText::compress(&$value, $crate::store::compression::Dictionary::$dictionary)
    };
    (@fallback) => { |_: &str| None::<$crate::store::Value> };
    (@fallback $failed:ident) => { Self::get_fallback };
    (@decoder) => { $crate::store::sql_value::SqlValue::from_value };
    (@decoder $dictionary:ident) => { $crate::store::sql_value::CompressedText::decompress };
}
pub(super) use table;
