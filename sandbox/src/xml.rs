//! XML parsing and serialization for SOAP 1.1 services.

use std::fmt::{Display, Write};
use std::str::FromStr;

use quick_xml::escape::escape;
use roxmltree::{Document, Node};
use rust_decimal::Decimal;

pub(crate) const SOAP_NAMESPACE: &str = "http://schemas.xmlsoap.org/soap/envelope/";
const MAX_DEPTH: usize = 64;

/// Parses a well-formed document that has no DTD.
pub(crate) fn parse_document(text: &str) -> Option<Document<'_>> {
    if exceeds_max_depth(text) { None } else { Document::parse(text).ok() }
}

/// The parser is recursive, and a stack overflow would abort the host process.
fn exceeds_max_depth(text: &str) -> bool {
    let mut depth = 0_usize;
    text.split('<').skip(1).any(|tag| {
        match tag.as_bytes().first() {
            Some(b'/') => depth = depth.saturating_sub(1),
            Some(b'?' | b'!') => {}
            _ => depth += usize::from(!tag.trim_end().ends_with("/>")),
        }
        depth > MAX_DEPTH
    })
}

/// A value that does not match its schema type. Holds the element's name.
pub(crate) struct InvalidValue(pub String);

/// An optional element with .NET parsing semantics: children in another namespace are ignored, and a missing number
/// is 0.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a>(Option<Node<'a, 'a>>);

impl<'a> Element<'a> {
    pub fn root(document: &'a Document<'a>) -> Self {
        Self(Some(document.root_element()))
    }

    /// The element inside the SOAP body.
    pub fn find_soap_payload(document: &'a Document<'a>) -> Self {
        let envelope =
            Some(document.root_element()).filter(|root| root.has_tag_name((SOAP_NAMESPACE, "Envelope")));
        Self(Self(envelope).child("Body").0.and_then(|body| body.first_element_child()))
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    pub fn name(self) -> &'a str {
        self.0.map_or("", |node| node.tag_name().name())
    }

    pub fn namespace(self) -> Option<&'a str> {
        self.0?.tag_name().namespace().filter(|namespace| !namespace.is_empty())
    }

    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.0?.attribute(name)
    }

    pub fn children_of_any_namespace(self) -> impl Iterator<Item = Self> {
        self.0.into_iter().flat_map(|node| node.children()).filter(Node::is_element).map(Some).map(Self)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.children_of_any_namespace().filter(move |child| child.namespace() == self.namespace())
    }

    /// The children called `name` that have no namespace, as the Java services require.
    pub fn unqualified_children(self, name: &str) -> impl Iterator<Item = Self> {
        self.children_of_any_namespace()
            .filter(move |child| child.name() == name && child.namespace().is_none())
    }

    pub fn unqualified_child(self, name: &str) -> Self {
        self.unqualified_children(name).next().unwrap_or(Self(None))
    }

    pub fn child(self, name: &str) -> Self {
        self.children().find(|child| child.name() == name).unwrap_or(Self(None))
    }

    /// Parses every child called `name`.
    pub fn parse_children<T>(
        self,
        name: &str,
        read: impl Fn(Self) -> Result<T, InvalidValue>,
    ) -> Result<Vec<T>, InvalidValue> {
        self.children().filter(|child| child.name() == name).map(read).collect()
    }

    pub fn text(self) -> &'a str {
        self.0.and_then(|node| node.text()).unwrap_or_default().trim()
    }

    /// The text, unless the element is absent or empty.
    pub fn non_empty_text(self) -> Option<String> {
        Some(self.text()).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    pub fn parse_integer<T: FromStr + Default>(self) -> Result<T, InvalidValue> {
        self.parse_number(|text| text.parse().ok())
    }

    /// An `xsd:double`, without trailing zeros.
    pub fn parse_decimal(self) -> Result<Decimal, InvalidValue> {
        self.parse_number(|text| {
            let value = Decimal::from_str(text).or_else(|_| Decimal::from_scientific(text));
            value.ok().map(|value| value.normalize())
        })
    }

    fn parse_number<T: Default>(self, parse: impl Fn(&str) -> Option<T>) -> Result<T, InvalidValue> {
        if !self.exists() {
            return Ok(T::default());
        }
        parse(self.text()).ok_or_else(|| InvalidValue(self.name().to_owned()))
    }
}

/// A sequential XML writer.
#[derive(Default)]
pub(crate) struct Writer(String);

impl Writer {
    /// Builds a document with an XML declaration.
    pub fn build_document(content: impl FnOnce(&mut Self)) -> String {
        let mut writer = Self(r#"<?xml version="1.0" encoding="utf-8"?>"#.to_owned());
        content(&mut writer);
        writer.0
    }

    pub fn write_element(&mut self, name: &str, content: impl FnOnce(&mut Self)) {
        self.write_element_with_attributes(name, &[], content);
    }

    pub fn write_element_with_attributes(
        &mut self,
        name: &str,
        attributes: &[(&str, &str)],
        content: impl FnOnce(&mut Self),
    ) {
        self.0.extend(["<", name]);
        for (attribute, value) in attributes {
            self.0.extend([" ", attribute, "=\"", &escape(*value), "\""]);
        }
        self.0.push('>');
        content(self);
        self.0.extend(["</", name, ">"]);
    }

    /// Writes an array of `item` elements, or nothing if `values` is empty.
    pub fn write_list<T>(&mut self, name: &str, item: &str, values: &[T], write: impl Fn(&T, &mut Self)) {
        if !values.is_empty() {
            self.write_element(name, |xml| {
                values.iter().for_each(|value| xml.write_element(item, |xml| write(value, xml)))
            });
        }
    }

    pub fn append(&mut self, fragment: &Self) {
        self.0.push_str(&fragment.0);
    }

    pub fn write_characters(&mut self, text: &str) {
        self.0.push_str(&escape(text));
    }

    pub fn write_text(&mut self, name: &str, text: &str) {
        self.write_element(name, |xml| xml.write_characters(text));
    }

    pub fn write_optional_text(&mut self, name: &str, text: &Option<String>) {
        if let Some(text) = text {
            self.write_text(name, text);
        }
    }

    /// Writes a number or a time, without escaping.
    pub fn write_value(&mut self, name: &str, value: impl Display) {
        // Writing to a `String` cannot fail.
        self.write_element(name, |xml| _ = write!(xml.0, "{value}"));
    }
}
