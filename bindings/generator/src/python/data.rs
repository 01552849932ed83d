//! Records, enums and errors, each followed by its codec.

use heck::ToSnakeCase;
use uniffi_meta::{EnumMetadata, FieldMetadata, RecordMetadata, VariantMetadata};

use super::api::Api;
use super::manifest::Manifest;
use super::text::{indent, join_with_commas, render_class, render_docstring};
use super::types::{render_annotation, render_codec, render_codec_declaration, render_default};
use crate::equality;

/// The class of a record or of an enum variant.
struct Dataclass<'a> {
    name: &'a str,
    base: &'a str,
    /// The name of the record or the enum in the library.
    owner: &'a str,
    docstring: Option<&'a str>,
    fields: &'a [FieldMetadata],
}

pub fn render_record(api: &Api, manifest: &Manifest, record: &RecordMetadata) -> String {
    let RecordMetadata { name, fields, docstring, .. } = record;
    let class =
        Dataclass { name, base: "_records.Record", owner: name, docstring: docstring.as_deref(), fields };
    let codec = render_codec_declaration(name, &render_record_codec(name, fields));
    format!("{}\n\n{codec}", class.render(api, manifest))
}

pub fn render_enum(api: &Api, manifest: &Manifest, enum_metadata: &EnumMetadata) -> String {
    if api.is_string_enum(&enum_metadata.name) {
        render_string_enum(enum_metadata)
    } else {
        render_variant_classes(api, manifest, enum_metadata)
    }
}

pub fn render_errors(error: &EnumMetadata) -> String {
    let classes = error.variants.iter().map(|variant| {
        let module = "__module__ = \"talonario\"\n".to_owned();
        render_class(&variant.name, "TalonarioError", variant.docstring.as_deref(), [module]) + "\n\n"
    });
    classes.collect::<String>() + &render_variants_codec(error, "")
}

fn render_string_enum(EnumMetadata { name, variants, docstring, .. }: &EnumMetadata) -> String {
    let members = variants.iter().map(|variant| {
        let (value, docstring) = split_string_value(variant);
        let member = value.to_uppercase().replace(|character: char| !character.is_alphanumeric(), "_");
        let member =
            if member.starts_with(char::is_alphabetic) { member } else { variant.name.to_uppercase() };
        format!("{member} = {value:?}\n{}", render_docstring(docstring))
    });
    let class = render_class(name, "enum.StrEnum", docstring.as_deref(), members);
    format!("{class}\n\n{}", render_codec_declaration(name, &format!("_codecs.StringEnum({name})")))
}

/// Returns the string value that the core appends to a variant's documentation, and the text before it.
fn split_string_value(variant: &VariantMetadata) -> (String, Option<&str>) {
    let text = variant.docstring.as_deref();
    match text.and_then(|text| text.rsplit_once("Written as:")) {
        Some((docstring, value)) => (value.trim().to_owned(), Some(docstring)),
        None => (variant.name.to_snake_case(), text),
    }
}

/// Renders a subclass for each variant, which callers access as `Resolution.Adopt`.
fn render_variant_classes(api: &Api, manifest: &Manifest, enum_metadata: &EnumMetadata) -> String {
    let EnumMetadata { name, variants, docstring, .. } = enum_metadata;
    let members = variants.iter().map(|variant| format!("{0}: ClassVar[type[{name}{0}]]\n", variant.name));
    let members = ["__slots__ = ()\n".to_owned()].into_iter().chain(members);
    let mut source = render_class(name, "_records.Record", docstring.as_deref(), members) + "\n\n";
    for VariantMetadata { name: variant, fields, docstring, .. } in variants {
        let subclass = &format!("{name}{variant}");
        let class =
            Dataclass { name: subclass, base: name, owner: name, docstring: docstring.as_deref(), fields };
        source += &format!("{}\n\n{name}.{variant} = {subclass}\n\n\n", class.render(api, manifest));
    }
    source + &render_variants_codec(enum_metadata, name)
}

impl Dataclass<'_> {
    /// Renders what `dataclass` would generate, which at import takes longer than issuing an invoice.
    fn render(&self, api: &Api, manifest: &Manifest) -> String {
        let Self { name, base, owner, docstring, fields } = *self;
        // `help` shows the value of each slot as its documentation.
        let slots = fields
            .iter()
            .map(|field| format!("{:?}: {:?}", field.name, field.docstring.as_deref().unwrap_or("").trim()));
        let slots =
            if fields.is_empty() { "()".to_owned() } else { format!("{{{}}}", join_with_commas(slots)) };
        let mut members = vec![format!("__slots__ = {slots}\n")];
        let (mut parameters, mut body, mut secret_fields) = (Vec::new(), String::new(), Vec::new());
        for FieldMetadata { name, ty, default, docstring, .. } in fields {
            let annotated = format!("{name}: {}", render_annotation(api, ty, api.is_input(owner)));
            members.push(format!("{annotated}\n{}", render_docstring(docstring.as_deref())));
            let (default, prefix) = match default.as_ref().map(|value| render_default(value, ty)).as_deref() {
                None => (String::new(), String::new()),
                Some("[]") => {
                    (" = _records.NEW_LIST".into(), format!("[] if {name} is _records.NEW_LIST else "))
                }
                Some(value) => (format!(" = {value}"), String::new()),
            };
            parameters.push(annotated + &default);
            body += &format!("self.{name} = {prefix}{name}\n");
            if manifest.secret_fields.contains(&format!("{owner}.{name}")) {
                secret_fields.push(name);
            }
        }
        if !secret_fields.is_empty() {
            members.push(format!("_secret_fields = {secret_fields:?}\n"));
        }
        if !fields.is_empty() {
            let parameters = join_with_commas(parameters);
            members.push(format!("def __init__(self, *, {parameters}) -> None:\n{}", indent(&body)));
        }
        if name == equality::RECORD {
            members.push(format!("_uncompared_fields = ({:?},)\n", equality::UNCOMPARED_FIELD));
        }
        format!("@_records.as_dataclass\n{}", render_class(name, base, docstring, members))
    }
}

fn render_record_codec(class: &str, fields: &[FieldMetadata]) -> String {
    let fields = fields.iter().map(|field| format!("{:?}: {}", field.name, render_codec(&field.ty)));
    format!("_codecs.Record({class}, lambda: {{{}}})", join_with_commas(fields))
}

fn render_variants_codec(EnumMetadata { name, variants, .. }: &EnumMetadata, class_prefix: &str) -> String {
    let variants = variants.iter().map(|VariantMetadata { name, fields, .. }| {
        format!(
            "{:?}: {}",
            name.to_snake_case(),
            render_record_codec(&format!("{class_prefix}{name}"), fields)
        )
    });
    render_codec_declaration(name, &format!("_codecs.Variants({name:?}, {{{}}})", join_with_commas(variants)))
}
