//! A schema-driven XML record, stored in full so that a query can return the voucher as it was sent.

use std::collections::BTreeMap;
use std::str::FromStr;

use jiff::civil::DateTime;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::arithmetic::AMOUNT_LIMIT;
use super::calendar::parse_xsd_date;
use crate::xml::{Element, InvalidValue, Writer};

pub(super) type Schema = &'static [Field];

#[derive(Clone, Copy)]
pub(super) enum FieldType {
    Text,
    /// The inclusive minimum and maximum.
    Integer(i64, i64),
    /// Stored without trailing zeros.
    Number,
    /// Stored with this many decimals.
    Signed(u32),
    Unsigned(u32),
    Day,
    Time,
    Group(Schema),
    /// Repeated groups with this element name.
    List(&'static str, Schema),
}

pub(super) const SHORT: FieldType = FieldType::Integer(i16::MIN as i64, i16::MAX as i64);
pub(super) const INT: FieldType = FieldType::Integer(i32::MIN as i64, i32::MAX as i64);
pub(super) const LONG: FieldType = FieldType::Integer(i64::MIN, i64::MAX);

pub(super) struct Field {
    name: &'static str,
    kind: FieldType,
    required: bool,
}

pub(super) const fn required(name: &'static str, kind: FieldType) -> Field {
    Field { name, kind, required: true }
}

pub(super) const fn optional(name: &'static str, kind: FieldType) -> Field {
    Field { name, kind, required: false }
}

impl FieldType {
    /// Normalizes `text` for storage. Returns `None` if it does not match this type.
    fn normalize_value(self, text: &str) -> Option<String> {
        // The limit keeps products and sums from overflowing.
        let parse_number =
            || Some(Decimal::from_str_exact(text).ok()?.normalize()).filter(|n| n.abs() < AMOUNT_LIMIT);
        let format_fixed =
            |value: Decimal, scale| (value.scale() <= scale).then(|| format!("{value:.*}", scale as usize));
        match self {
            Self::Integer(min, max) => {
                Some(text.parse().ok().filter(|n| (min..=max).contains(n))?.to_string())
            }
            Self::Number => Some(parse_number()?.to_string()),
            Self::Signed(scale) => format_fixed(parse_number()?, scale),
            Self::Unsigned(scale) => {
                format_fixed(parse_number().filter(|value| *value >= Decimal::ZERO)?, scale)
            }
            Self::Day => Some(parse_xsd_date(text)?.to_string()),
            Self::Time => {
                DateTime::strptime("%Y-%m-%dT%H:%M:%S", text.get(..19)?).ok().map(|_| text.to_owned())
            }
            Self::Text | Self::Group(_) | Self::List(..) => Some(text.to_owned()),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct XmlRecord {
    values: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    groups: BTreeMap<String, Vec<XmlRecord>>,
}

impl XmlRecord {
    /// Parses as .NET does: in any order, ignoring elements that are not in `schema`.
    pub fn read(element: Element, schema: Schema) -> Result<Self, InvalidValue> {
        Self::read_with(element, schema, |_, _| Ok(()))
    }

    /// Parses as Axis does: in the order of `schema`, rejecting missing and unknown elements.
    pub fn read_strict(element: Element, schema: Schema) -> Result<Self, InvalidValue> {
        Self::read_with(element, schema, check_order)
    }

    fn read_with(
        element: Element,
        schema: Schema,
        check: fn(Element, Schema) -> Result<(), InvalidValue>,
    ) -> Result<Self, InvalidValue> {
        check(element, schema)?;
        let mut record = Self::default();
        for field in schema {
            let child = element.child(field.name);
            let build_error = || InvalidValue(field.name.to_owned());
            record = match field.kind {
                _ if !child.exists() => record,
                FieldType::Group(schema) => {
                    record.with_list(field.name, vec![Self::read_with(child, schema, check)?])
                }
                FieldType::List(item, schema) => record.with_list(
                    field.name,
                    child.parse_children(item, |item| Self::read_with(item, schema, check))?,
                ),
                kind => record.with(field.name, kind.normalize_value(child.text()).ok_or_else(build_error)?),
            };
        }
        Ok(record)
    }

    /// Writes in the schema's order. A required number that is absent is 0.
    pub fn write(&self, schema: Schema, xml: &mut Writer) {
        for Field { name, kind, required } in schema {
            let groups = self.get_list(name);
            match (*kind, self.get_text(name)) {
                (FieldType::Group(schema), _) => {
                    groups.iter().for_each(|group| xml.write_element(name, |xml| group.write(schema, xml)));
                }
                (FieldType::List(item, schema), _) => {
                    xml.write_list(name, item, groups, |item, xml| item.write(schema, xml))
                }
                (_, Some(text)) => xml.write_text(name, &kind.normalize_value(text).unwrap_or_default()),
                (_, None) if *required => xml.write_value(name, 0),
                (_, None) => {}
            }
        }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.values.insert(name.to_owned(), value.to_string());
        self
    }

    /// Like [`with`](Self::with), unless the field has a value.
    pub fn with_default(self, name: &str, value: impl ToString) -> Self {
        if self.contains(name) { self } else { self.with(name, value) }
    }

    pub fn with_list(mut self, name: &str, items: Vec<Self>) -> Self {
        self.groups.insert(name.to_owned(), items);
        self
    }

    pub fn map_values(&mut self, change: fn(&str) -> String) {
        self.values.values_mut().for_each(|value| *value = change(value));
        self.groups.values_mut().flatten().for_each(|group| group.map_values(change));
    }

    pub fn contains(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn get_text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// The text, unless it is absent or empty.
    pub fn get_non_empty_text(&self, name: &str) -> Option<&str> {
        self.get_text(name).filter(|text| !text.is_empty())
    }

    pub fn count_chars(&self, name: &str) -> usize {
        self.get_text(name).map_or(0, |text| text.chars().count())
    }

    pub fn parse_field<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get_text(name)?.parse().ok()
    }

    /// A number, 0 when it is absent.
    pub fn parse_or_default<T: FromStr + Default>(&self, name: &str) -> T {
        self.parse_field(name).unwrap_or_default()
    }

    pub fn get_amount(&self, name: &str) -> Decimal {
        self.parse_or_default(name)
    }

    pub fn get_list(&self, name: &str) -> &[Self] {
        self.groups.get(name).map_or(&[], Vec::as_slice)
    }
}

fn check_order(element: Element, schema: Schema) -> Result<(), InvalidValue> {
    let mut children = element.children_of_any_namespace().peekable();
    for field in schema {
        let found = children.next_if(|child| child.name() == field.name && child.namespace().is_none());
        if field.required && found.is_none() {
            return Err(InvalidValue(field.name.to_owned()));
        }
    }
    children.next().map_or(Ok(()), |extra| Err(InvalidValue(extra.name().to_owned())))
}
