//! JSON parsing with case-insensitive, unique field names.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, json};

/// A JSON value with lowercased field names. Rejects duplicate fields, of which `Value` would silently keep the
/// last.
pub struct StrictJson(pub Value);

impl<'de> Deserialize<'de> for StrictJson {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(StrictJsonVisitor).map(Self)
    }
}

struct StrictJsonVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),+) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(json!(value))
        }
    )+};
}

impl<'de> Visitor<'de> for StrictJsonVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element::<StrictJson>().transpose())
            .map(|item| Ok(item?.0))
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((name, StrictJson(value))) = fields.next_entry::<String, _>()? {
            if object.insert(name.to_ascii_lowercase(), value).is_some() {
                return Err(de::Error::custom(format!("the field {name:?} is given twice")));
            }
        }
        // Treat null as absent: many serializers write it for an unset list or flag.
        object.retain(|_, value| !value.is_null());
        Ok(Value::Object(object))
    }
}
