//! Converts Rust values to and from single columns.

use jiff::civil::Date;
use rust_decimal::Decimal;

use super::Value;
use super::compression::{self, Dictionary};
use crate::crypto::hash::Hash;
use crate::model::document::{Event, State};
use crate::model::finding::Finding;
use crate::model::options::Environment;

/// A type that fits in one column.
pub trait SqlValue: Sized {
    fn to_value(&self) -> Value<'_>;
    fn from_value(value: Value) -> Option<Self>;
}

impl SqlValue for i64 {
    fn to_value(&self) -> Value<'_> {
        Value::Integer(*self)
    }

    fn from_value(value: Value) -> Option<Self> {
        if let Value::Integer(integer) = value { Some(integer) } else { None }
    }
}

impl SqlValue for i32 {
    fn to_value(&self) -> Value<'_> {
        Value::Integer((*self).into())
    }

    fn from_value(value: Value) -> Option<Self> {
        i64::from_value(value)?.try_into().ok()
    }
}

impl SqlValue for bool {
    fn to_value(&self) -> Value<'_> {
        Value::Integer((*self).into())
    }

    fn from_value(value: Value) -> Option<Self> {
        i64::from_value(value)?.try_into().ok()
    }
}

impl SqlValue for String {
    fn to_value(&self) -> Value<'_> {
        // PostgreSQL cannot store NUL. Only a corrupt reply contains one: keys reject it, and JSON escapes it.
        Value::Text(if self.contains('\0') { self.replace('\0', "\u{fffd}").into() } else { self.into() })
    }

    fn from_value(value: Value) -> Option<Self> {
        if let Value::Text(text) = value { Some(text.into_owned()) } else { None }
    }
}

impl SqlValue for Hash {
    fn to_value(&self) -> Value<'_> {
        Value::Bytes(self.0.as_slice().into())
    }

    fn from_value(value: Value) -> Option<Self> {
        let Value::Bytes(bytes) = value else { return None };
        bytes.as_ref().try_into().ok().map(Self)
    }
}

impl<T: SqlValue> SqlValue for Option<T> {
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// Implements [`SqlValue`] through `Display` and `FromStr`.
macro_rules! store_as_text {
    ($($type:ty),+) => {$(
        impl $crate::store::sql_value::SqlValue for $type {
            fn to_value(&self) -> $crate::store::Value<'_> {
                $crate::store::Value::Text(self.to_string().into())
            }

            fn from_value(value: $crate::store::Value) -> Option<Self> {
                <String as $crate::store::sql_value::SqlValue>::from_value(value)?.parse().ok()
            }
        }
    )+};
}
pub(super) use store_as_text;

store_as_text!(Date, Decimal, Environment, Event, State);

/// Implements [`SqlValue`] through JSON.
macro_rules! store_as_json {
    ($type:ty) => {
        impl $crate::store::sql_value::SqlValue for $type {
            fn to_value(&self) -> $crate::store::Value<'_> {
                $crate::store::Value::Text($crate::encoding::json::to_json(self).into())
            }

            fn from_value(value: $crate::store::Value) -> Option<Self> {
                serde_json::from_str(&<String as $crate::store::sql_value::SqlValue>::from_value(value)?).ok()
            }
        }
    };
}
pub(super) use store_as_json;

store_as_json!(Vec<Finding>);

/// Declares an internal enum with the stored string of each variant.
macro_rules! stored_enum {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $crate::store::sql_value::SqlValue for $name {
            fn to_value(&self) -> $crate::store::Value<'_> {
                match self { $(Self::$variant => $text.into(),)+ }
            }

            fn from_value(value: $crate::store::Value) -> Option<Self> {
                [$(Self::$variant),+].into_iter().find(|variant| variant.to_value() == value)
            }
        }
    };
}
pub(super) use stored_enum;

/// Text in a binary column.
pub trait CompressedText: Sized {
    fn compress(&self, dictionary: Dictionary) -> Value<'static>;
    fn decompress(value: Value) -> Option<Self>;
}

impl CompressedText for String {
    fn compress(&self, dictionary: Dictionary) -> Value<'static> {
        Value::Bytes(compression::compress(self, dictionary).into())
    }

    fn decompress(value: Value) -> Option<Self> {
        if let Value::Bytes(bytes) = value { compression::decompress(&bytes) } else { None }
    }
}

impl CompressedText for Option<String> {
    fn compress(&self, dictionary: Dictionary) -> Value<'static> {
        self.as_ref().map_or(Value::Null, |text| text.compress(dictionary))
    }

    fn decompress(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { String::decompress(value).map(Some) }
    }
}
