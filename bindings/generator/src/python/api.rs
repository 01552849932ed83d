//! The library's exports.

use std::collections::HashSet;

use heck::ToSnakeCase;
use uniffi_meta::{FieldMetadata, FnMetadata, FnParamMetadata, Metadata, ObjectImpl, Type};

/// A function named `json_<class>_<method>` replaces that method, with its records passed as JSON.
const JSON_PREFIX: &str = "json_";

pub struct Api {
    pub items: Vec<Metadata>,
    /// The types that callers construct, whose fields accept more Python types than a result's have.
    input_types: HashSet<String>,
}

/// A function, a constructor or a method.
pub struct Call<'a> {
    /// Empty for a function.
    pub class: &'a str,
    pub name: &'a str,
    pub takes_self: bool,
    pub symbol: String,
    pub parameters: &'a [FnParamMetadata],
    pub result: Option<Type>,
    pub docstring: Option<&'a str>,
}

impl Api {
    pub fn new(mut items: Vec<Metadata>) -> Self {
        items.sort();
        let mut input_types = HashSet::new();
        let parameters = items.iter().filter_map(Call::from_item).flat_map(|call| call.parameters);
        let mut unvisited: Vec<_> = parameters.map(|parameter| &parameter.ty).collect();
        while let Some(ty) = unvisited.pop() {
            for name in ty.iter_types().filter_map(Type::name) {
                if input_types.insert(name.to_owned()) {
                    unvisited
                        .extend(items.iter().flat_map(|item| list_fields(item, name)).map(|field| &field.ty));
                }
            }
        }
        Self { items, input_types }
    }

    pub fn is_input(&self, name: &str) -> bool {
        self.input_types.contains(name)
    }

    /// Whether the variants of the enum `name` have no fields.
    pub fn is_string_enum(&self, name: &str) -> bool {
        self.items.iter().all(|item| list_fields(item, name).is_empty())
    }

    /// Lists every call except the JSON variants of other calls.
    pub fn list_calls(&self) -> Vec<Call<'_>> {
        let mut calls: Vec<_> = self.items.iter().filter_map(Call::from_item).collect();
        let json_variants: HashSet<_> =
            calls.iter().map(|call| JSON_PREFIX.to_owned() + &call.get_id()).collect();
        calls.retain(|call| !json_variants.contains(&call.get_qualified_name()));
        calls
    }

    pub fn find_json_variant(&self, call: &Call) -> Option<&FnMetadata> {
        let name = JSON_PREFIX.to_owned() + &call.get_id();
        self.items.iter().find_map(|item| match item {
            Metadata::Func(function) if function.name == name => Some(function),
            _ => None,
        })
    }

    pub fn list_type_names(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|item| match item {
            Metadata::Record(record) => Some(record.name.as_str()),
            Metadata::Enum(enum_metadata) => Some(enum_metadata.name.as_str()),
            Metadata::Object(object) => Some(object.name.as_str()),
            _ => None,
        })
    }

    /// Lists the fields of records and of enum variants, each with the name of its record or enum.
    pub fn list_field_names(&self) -> Vec<(&str, &str)> {
        let mut names = Vec::new();
        for owner in self.list_type_names() {
            let fields = self.items.iter().flat_map(|item| list_fields(item, owner));
            names.extend(fields.map(|field| (owner, field.name.as_str())));
        }
        names
    }

    /// Lists the parameters of the only method of the callback interface `name`.
    pub fn list_callback_parameters(&self, name: &str) -> impl Iterator<Item = &FnParamMetadata> {
        self.items.iter().flat_map(move |item| match item {
            Metadata::TraitMethod(method) if method.trait_name == name => &method.inputs[..],
            _ => &[],
        })
    }
}

impl<'a> Call<'a> {
    fn from_item(item: &'a Metadata) -> Option<Self> {
        match item {
            Metadata::Func(function) => Some(Self {
                class: "",
                name: &function.name,
                takes_self: false,
                symbol: function.ffi_symbol_name(),
                parameters: &function.inputs,
                result: function.return_type.clone(),
                docstring: function.docstring.as_deref(),
            }),
            Metadata::Constructor(constructor) => Some(Self {
                class: &constructor.self_name,
                name: &constructor.name,
                takes_self: false,
                symbol: constructor.ffi_symbol_name(),
                parameters: &constructor.inputs,
                result: Some(Type::Object {
                    module_path: constructor.module_path.clone(),
                    name: constructor.self_name.clone(),
                    imp: ObjectImpl::Struct,
                }),
                docstring: constructor.docstring.as_deref(),
            }),
            Metadata::Method(method) => Some(Self {
                class: &method.self_name,
                name: &method.name,
                takes_self: true,
                symbol: method.ffi_symbol_name(),
                parameters: &method.inputs,
                result: method.return_type.clone(),
                docstring: method.docstring.as_deref(),
            }),
            _ => None,
        }
    }

    /// Returns a name such as `Arca.issue_many`.
    pub fn get_qualified_name(&self) -> String {
        if self.class.is_empty() { self.name.to_owned() } else { format!("{}.{}", self.class, self.name) }
    }

    /// Returns an identifier such as `arca_issue_many`.
    pub fn get_id(&self) -> String {
        self.get_qualified_name().to_snake_case()
    }

    /// Whether the last parameter is an optional `Wait`.
    pub fn takes_wait(&self) -> bool {
        let last_type = self.parameters.last().map(|parameter| &parameter.ty);
        matches!(last_type, Some(Type::Optional { inner_type }) if inner_type.name() == Some("Wait"))
    }

    pub fn takes_callback(&self) -> bool {
        let mut types = self.parameters.iter().flat_map(|parameter| parameter.ty.iter_types());
        types.any(|ty| matches!(ty, Type::Object { imp, .. } if imp.has_callback_interface()))
    }
}

/// Lists the fields of `item` if it is the record or the enum `name`.
fn list_fields<'a>(item: &'a Metadata, name: &str) -> Vec<&'a FieldMetadata> {
    match item {
        Metadata::Record(record) if record.name == name => record.fields.iter().collect(),
        Metadata::Enum(enum_metadata) if enum_metadata.name == name => {
            enum_metadata.variants.iter().flat_map(|variant| &variant.fields).collect()
        }
        _ => Vec::new(),
    }
}
