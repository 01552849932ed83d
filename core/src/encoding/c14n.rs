//! Canonical XML 1.0 without comments, inclusive or exclusive, of a parsed document or of one of its elements.

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::{Attribute, Node, NodeType};

/// Bounds the work per element.
const MAX_NAMESPACES: usize = 64;

/// Namespace URIs by prefix. The default namespace has the empty prefix.
type Namespaces<'a> = BTreeMap<&'a str, &'a str>;

/// Returns the canonical form of `node` without the subtree `omitted`.
pub(crate) fn canonicalize(node: Node, omitted: Option<Node>, is_exclusive: bool) -> Result<String, String> {
    if node.descendants().any(|node| node.namespaces().len() > MAX_NAMESPACES) {
        return Err(format!("an element has over {MAX_NAMESPACES} namespaces"));
    }
    let mut writer = CanonicalWriter { output: String::new(), omitted, is_exclusive };
    writer.write_node(node, &Namespaces::from([("", "")]));
    Ok(writer.output)
}

struct CanonicalWriter<'a, 'input> {
    output: String,
    omitted: Option<Node<'a, 'input>>,
    is_exclusive: bool,
}

impl CanonicalWriter<'_, '_> {
    /// `declared` are the namespaces that the output has in scope.
    fn write_node<'a>(&mut self, node: Node<'a, '_>, declared: &Namespaces<'a>) {
        match node.node_type() {
            NodeType::Root => {
                for (index, child) in
                    node.children().filter(|child| child.is_element() || child.is_pi()).enumerate()
                {
                    self.output.push_str(if index == 0 { "" } else { "\n" });
                    self.write_node(child, declared);
                }
            }
            NodeType::Element if self.omitted.map(|omitted| omitted.id()) != Some(node.id()) => {
                self.write_element(node, declared)
            }
            NodeType::Text => self.write_escaped(node.text().unwrap_or_default(), "&<>\r"),
            NodeType::PI => {
                let Some(instruction) = node.pi() else { return };
                let value = instruction.value.map(|value| format!(" {value}")).unwrap_or_default();
                self.output.extend(["<?", instruction.target, &value, "?>"]);
            }
            NodeType::Element | NodeType::Comment => {}
        }
    }

    fn write_element<'a>(&mut self, element: Node<'a, '_>, declared: &Namespaces<'a>) {
        // The tree has no prefixes, so qualified names are read from the source.
        let source = element.document().input_text();
        let is_name_end =
            |character: char| character.is_ascii_whitespace() || matches!(character, '/' | '>' | '=');
        let read_name = |offset: usize| source[offset..].split(is_name_end).next().unwrap_or_default();
        let name = read_name(element.range().start + 1);
        let mut attributes: Vec<Attribute> = element.attributes().collect();
        attributes.sort_by_key(|attribute| (attribute.namespace(), attribute.name()));
        let attributes: Vec<_> = attributes
            .iter()
            .map(|attribute| (read_name(attribute.range().start), attribute.value()))
            .collect();

        let attribute_prefixes = attributes.iter().filter_map(|(name, _)| Some(name.split_once(':')?.0));
        let used_prefixes: BTreeSet<_> =
            attribute_prefixes.chain([name.split_once(':').map_or("", |(prefix, _)| prefix)]).collect();
        let mut added: Namespaces = element
            .namespaces()
            .map(|namespace| (namespace.name().unwrap_or_default(), namespace.uri()))
            .collect();
        added.retain(|prefix, uri| {
            *prefix != "xml"
                && declared.get(prefix) != Some(uri)
                && (!self.is_exclusive || used_prefixes.contains(prefix))
        });

        self.output.extend(["<", name]);
        for (prefix, uri) in &added {
            self.write_attribute(format!("xmlns:{prefix}").trim_end_matches(':'), uri);
        }
        attributes.iter().for_each(|(name, value)| self.write_attribute(name, value));
        self.output.push('>');
        let extended = (!added.is_empty()).then(|| declared.clone().into_iter().chain(added).collect());
        element.children().for_each(|child| self.write_node(child, extended.as_ref().unwrap_or(declared)));
        self.output.extend(["</", name, ">"]);
    }

    fn write_attribute(&mut self, name: &str, value: &str) {
        self.output.extend([" ", name, "=\""]);
        self.write_escaped(value, "&<\"\t\n\r");
        self.output.push('"');
    }

    fn write_escaped(&mut self, text: &str, escaped_characters: &str) {
        for character in text.chars() {
            match character {
                _ if !escaped_characters.contains(character) => self.output.push(character),
                '&' => self.output.push_str("&amp;"),
                '<' => self.output.push_str("&lt;"),
                '>' => self.output.push_str("&gt;"),
                '"' => self.output.push_str("&quot;"),
                _ => self.output.push_str(&format!("&#x{:X};", u32::from(character))),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::xml;

    const SOURCE: &str = "<?xml version='1.0'?>\r\n<?style a?><!-- b -->\n<r xmlns:z='urn:a' xmlns='urn:r' xmlns:y='urn:b'>\r\n\
        <e y:b='1' z:c='\"&#9;' a = '&lt;'/><z:f xmlns:y='urn:b'><![CDATA[<&>]]>&#13;<!-- c --><g xmlns=''/></z:f></r>\n";

    #[test]
    fn canonicalize_document_normalizes_names_text_and_namespaces() {
        let document = xml::parse(SOURCE).unwrap();
        assert_eq!(
            canonicalize(document.root(), None, false).unwrap(),
            "<?style a?>\n<r xmlns=\"urn:r\" xmlns:y=\"urn:b\" xmlns:z=\"urn:a\">\n\
             <e a=\"&lt;\" z:c=\"&quot;&#x9;\" y:b=\"1\"></e><z:f>&lt;&amp;&gt;&#xD;<g xmlns=\"\"></g></z:f></r>"
        );
    }

    #[test]
    fn canonicalize_element_declares_inherited_or_only_used_namespaces() {
        let document = xml::parse(SOURCE).unwrap();
        let element = document.root_element().last_element_child().unwrap();
        let [inclusive, exclusive] = [false, true]
            .map(|is_exclusive| canonicalize(element, element.last_element_child(), is_exclusive).unwrap());
        assert_eq!(
            inclusive,
            "<z:f xmlns=\"urn:r\" xmlns:y=\"urn:b\" xmlns:z=\"urn:a\">&lt;&amp;&gt;&#xD;</z:f>"
        );
        assert_eq!(exclusive, "<z:f xmlns:z=\"urn:a\">&lt;&amp;&gt;&#xD;</z:f>");
    }
}
