//! A type's Python annotation, codec and default value.

use heck::ToShoutySnakeCase;
use uniffi_meta::{DefaultValueMetadata, LiteralMetadata, Type};

use super::api::Api;
use super::text::join_with_commas;

/// An input accepts more Python types than a result has.
pub fn render_annotation(api: &Api, ty: &Type, is_input: bool) -> String {
    match ty {
        Type::Optional { inner_type } => format!("{} | None", render_annotation(api, inner_type, is_input)),
        Type::Sequence { inner_type } => format!("list[{}]", render_annotation(api, inner_type, is_input)),
        Type::Enum { name, .. } if is_input && api.is_string_enum(name) => format!("{name} | str"),
        Type::Object { name, imp, .. } if imp.has_callback_interface() => {
            let parameters = api
                .list_callback_parameters(name)
                .map(|parameter| render_annotation(api, &parameter.ty, false));
            format!("Callable[[{}], object]", join_with_commas(parameters))
        }
        Type::Object { name, .. } | Type::Record { name, .. } | Type::Enum { name, .. } => name.clone(),
        Type::Custom { name, .. } if is_input && name == "Decimal" => "Decimal | int | str".into(),
        _ => describe_scalar(ty).0.into(),
    }
}

/// Renders the codec that validates and converts a value of type `ty`.
pub fn render_codec(ty: &Type) -> String {
    match ty {
        Type::Optional { inner_type } => format!("_codecs.Optional({})", render_codec(inner_type)),
        Type::Sequence { inner_type } => format!("_codecs.List({})", render_codec(inner_type)),
        Type::Object { name, .. } | Type::Record { name, .. } | Type::Enum { name, .. } => {
            get_codec_name(name)
        }
        _ => format!("_codecs.{}", describe_scalar(ty).1),
    }
}

pub fn get_codec_name(name: &str) -> String {
    format!("_{}", name.to_shouty_snake_case())
}

/// Renders the assignment of `codec` to the codec variable of the type `name`.
pub fn render_codec_declaration(name: &str, codec: &str) -> String {
    format!("{}: _codecs.Codec = {codec}\n", get_codec_name(name))
}

pub fn render_default(value: &DefaultValueMetadata, ty: &Type) -> String {
    use DefaultValueMetadata::{Default, Literal};
    match (value, ty) {
        (Literal(LiteralMetadata::None), _) | (Default, Type::Optional { .. }) => "None".into(),
        (Literal(LiteralMetadata::EmptySequence), _) | (Default, Type::Sequence { .. }) => "[]".into(),
        (Literal(LiteralMetadata::Boolean(true)), _) => "True".into(),
        (Literal(LiteralMetadata::Boolean(false)), _) | (Default, Type::Boolean) => "False".into(),
        (Literal(LiteralMetadata::String(text)), _) => format!("{text:?}"),
        (Literal(LiteralMetadata::Int(number, ..)), _) => number.to_string(),
        (Literal(LiteralMetadata::UInt(number, ..)), _) => number.to_string(),
        (Literal(LiteralMetadata::Some { inner }), Type::Optional { inner_type }) => {
            render_default(inner, inner_type)
        }
        _ => panic!("Python has no literal for the default {value:?} of {ty:?}"),
    }
}

/// Returns the annotation and the codec name.
fn describe_scalar(ty: &Type) -> (&'static str, &'static str) {
    match (ty, ty.name()) {
        (Type::Boolean, _) => ("bool", "BOOL"),
        (Type::Int32, _) => ("int", "INT32"),
        (Type::Int64, _) => ("int", "INT64"),
        (Type::String, _) => ("str", "TEXT"),
        (Type::Bytes, _) => ("bytes", "BYTES"),
        (_, Some("Decimal")) => ("Decimal", "DECIMAL"),
        (_, Some("Date")) => ("datetime.date", "DATE"),
        (_, Some("Timestamp")) => ("datetime.datetime", "INSTANT"),
        _ => panic!("Python has no codec for {ty:?}"),
    }
}
