//! Writes XML with escaped text, and parses XML with limits on depth and tag size.

use std::fmt::{Display, Write};
use std::str::FromStr;

use quick_xml::events::Event;
use roxmltree::{Document, Node};

const MAX_DEPTH: usize = 64;
const MAX_TAG_BYTES: usize = 8_192;

/// Builds an XML string.
#[derive(Default)]
pub(crate) struct XmlWriter(String);

impl XmlWriter {
    /// Writes an element with children.
    pub fn write_element(&mut self, name: &str, children: impl FnOnce(&mut Self)) {
        self.write_element_with(name, &[], children);
    }

    /// Writes an element with attributes and children.
    pub fn write_element_with(
        &mut self,
        name: &str,
        attributes: &[(&str, &str)],
        children: impl FnOnce(&mut Self),
    ) {
        self.0.extend(["<", name]);
        for (name, value) in attributes {
            self.0.extend([" ", name, "=\"", &quick_xml::escape::escape(*value), "\""]);
        }
        self.0.push('>');
        children(self);
        self.0.extend(["</", name, ">"]);
    }

    /// Writes an element that holds text.
    pub fn write_text(&mut self, name: &str, value: impl Display) {
        self.write_text_with(name, &[], value);
    }

    /// Writes an element with attributes that holds text.
    pub fn write_text_with(&mut self, name: &str, attributes: &[(&str, &str)], value: impl Display) {
        self.write_element_with(name, attributes, |xml| {
            write!(EscapingWriter(&mut xml.0), "{value}").expect("writing to a String cannot fail");
        });
    }

    /// Writes `children` inside the nested elements `names`, outermost first.
    pub fn write_nested(&mut self, names: &[&str], children: impl FnOnce(&mut Self)) {
        names.iter().for_each(|name| self.0.extend(["<", name, ">"]));
        children(self);
        names.iter().rev().for_each(|name| self.0.extend(["</", name, ">"]));
    }

    /// Appends `xml` without escaping.
    pub fn write_raw(&mut self, xml: &str) {
        self.0.push_str(xml);
    }

    /// Builds a fragment, without an XML declaration.
    pub fn build_fragment(elements: impl FnOnce(&mut Self)) -> String {
        let mut xml = Self::default();
        elements(&mut xml);
        xml.0
    }

    /// Writes an element that holds text, or nothing when there is no value.
    pub fn write_optional(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.write_text(name, value);
        }
    }

    /// Writes a `list` element with one `item` element per entry of `items`, or nothing if `items` is empty.
    pub fn write_list<T>(&mut self, list: &str, item: &str, items: &[T], write: impl Fn(&mut Self, &T)) {
        if !items.is_empty() {
            self.write_element(list, |xml| {
                items.iter().for_each(|element| xml.write_element(item, |xml| write(xml, element)))
            });
        }
    }

    /// Builds a document, with an XML declaration.
    pub fn build_document(root: impl FnOnce(&mut Self)) -> String {
        let mut xml = Self(r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned());
        root(&mut xml);
        xml.0
    }
}

struct EscapingWriter<'a>(&'a mut String);

impl Write for EscapingWriter<'_> {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.write_str(&quick_xml::escape::partial_escape(text))
    }
}

/// Whether `text` has only characters that XML 1.0 allows. The others cannot be escaped.
pub(crate) fn is_valid_text(text: &str) -> bool {
    !text.contains(
        |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'),
    )
}

/// Decodes a reply or a CDR as UTF-8, or else as ISO-8859-1, which some OSEs use.
pub(crate) fn decode_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect())
}

/// Decodes a signed file in the encoding that it declares. [`encode_file`] restores its bytes.
pub(crate) fn decode_file(bytes: &[u8]) -> Result<String, String> {
    if declares_latin1(bytes) {
        return Ok(bytes.iter().copied().map(char::from).collect());
    }
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| format!("expected UTF-8 or ISO-8859-1: {error}"))
}

pub(crate) fn encode_file(text: String) -> Vec<u8> {
    if declares_latin1(text.as_bytes()) {
        text.chars().map(|character| character as u8).collect()
    } else {
        text.into()
    }
}

fn declares_latin1(bytes: &[u8]) -> bool {
    let declaration = bytes.trim_ascii_start().split(|byte| *byte == b'>').next().unwrap_or_default();
    let declaration = str::from_utf8(declaration).unwrap_or_default().to_ascii_lowercase();
    declaration.starts_with("<?xml")
        && ["iso-8859-1", "windows-1252"].iter().any(|name| declaration.contains(name))
}

/// Parses a document that has no DTD.
pub(crate) fn parse(text: &str) -> Result<Document<'_>, String> {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    // roxmltree recurses, and is quadratic in an element's attributes, so another reader measures both first.
    let mut reader = quick_xml::Reader::from_str(text);
    let mut depth = 0;
    loop {
        match reader.read_event().map_err(|error| error.to_string())? {
            Event::Start(_) if depth == MAX_DEPTH => {
                return Err(format!("XML nested deeper than {MAX_DEPTH} levels"));
            }
            Event::Start(tag) | Event::Empty(tag) if tag.len() > MAX_TAG_BYTES => {
                return Err(format!("an XML tag of over {MAX_TAG_BYTES} bytes"));
            }
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Eof => return Document::parse(text).map_err(|error| error.to_string()),
            _ => {}
        }
    }
}

/// Reads elements by local name, since the authorities' prefixes and namespaces vary.
pub(crate) trait NodeExt<'a>: Copy {
    /// The children with this name.
    fn find_children(self, name: &'a str) -> impl Iterator<Item = Self>;

    /// The element's own text, trimmed.
    fn get_text(self) -> &'a str;

    /// The first child with this name.
    fn find_child(self, name: &'a str) -> Option<Self> {
        self.find_children(name).next()
    }

    /// The first child with this name, which is required.
    fn require_child(self, name: &'a str) -> Result<Self, String> {
        self.find_child(name).ok_or_else(|| format!("no {name} in the reply"))
    }

    /// The `item` elements inside the `list` child.
    fn find_list_items(self, list: &'a str, item: &'a str) -> impl Iterator<Item = Self> {
        self.find_children(list).flat_map(move |list| list.find_children(item))
    }

    /// The text of a child; an empty one counts as absent.
    fn find_text(self, name: &'a str) -> Option<&'a str> {
        self.find_child(name).map(Self::get_text).filter(|text| !text.is_empty())
    }

    /// Parses an optional child. A malformed value is an error.
    fn parse_optional<T: FromStr>(self, name: &'a str) -> Result<Option<T>, String> {
        self.find_text(name)
            .map(str::parse)
            .transpose()
            .map_err(|_| format!("a malformed {name} in the reply"))
    }

    /// Parses a required child.
    fn parse_required<T: FromStr>(self, name: &'a str) -> Result<T, String> {
        self.parse_optional(name)?.ok_or_else(|| format!("no {name} in the reply"))
    }
}

impl<'a, 'input: 'a> NodeExt<'a> for Node<'a, 'input> {
    fn find_children(self, name: &'a str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.tag_name().name() == name)
    }

    fn get_text(self) -> &'a str {
        self.text().unwrap_or_default().trim()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_text_with_markup_characters_round_trips() {
        let name = "Muñoz & Cía <S.A.> \"🧉\"";
        let written = XmlWriter::build_document(|xml| {
            xml.write_element_with("a", &[("b", name)], |xml| xml.write_text("c", name))
        });
        let document = parse(&written).unwrap();
        assert_eq!(document.root_element().attribute("b"), Some(name));
        assert_eq!(document.root_element().find_text("c"), Some(name));
    }

    #[test]
    fn parse_with_deep_nesting_long_tag_or_dtd_returns_error() {
        let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
        assert!(parse(&nested(64)).is_ok());
        assert!(parse(&nested(100_000)).unwrap_err().contains("64 levels"));
        let attributes: String = (0..1_000_000).map(|index| format!(" a{index}=''")).collect();
        assert!(parse(&format!("<a{attributes}/>")).unwrap_err().contains("8192 bytes"));
        assert!(parse("\u{feff}\r\n<?xml version='1.0'?><a/>").is_ok());
        assert!(parse("<!DOCTYPE a [<!ENTITY b 'c'>]><a>&b;</a>").unwrap_err().contains("DTD"));
    }
}
