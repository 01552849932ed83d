//! Writes Python's public API from the library's UniFFI metadata and `manifest.toml`.
//!
//! UniFFI's own module would need a second layer of records and classes over it, and importing both would
//! take longer than issuing an invoice. This one calls UniFFI's C functions through the package's `_codecs`.

mod api;
mod calls;
mod data;
mod manifest;
#[cfg(test)]
mod tests;
mod text;
mod types;

use anyhow::Result;
use uniffi_meta::Metadata;

use api::Api;
use calls::DeclaredCall;
use manifest::Manifest;

const HEADER: &str = r#""""The public API, generated from the library when the wheel is built."""

import builtins
import datetime
import enum
import os
from collections.abc import Callable
from decimal import Decimal
from typing import ClassVar, Self

from talonario import _bases, _callbacks, _codecs, _interrupts, _records
from talonario._bases import TalonarioError as TalonarioError
from talonario._function import Function as _Function
"#;

/// Returns the source of the module, or fails if the manifest does not match `metadata`.
pub fn render_module(metadata: Vec<Metadata>, manifest_text: &str) -> Result<String> {
    let api = Api::new(metadata);
    let manifest = Manifest::parse(manifest_text, &api)?;
    let declare = |call| Some(DeclaredCall { entry: manifest.get_entry(&call)?, call });
    let calls: Vec<_> = api.list_calls().into_iter().filter_map(declare).collect();

    let mut sections = vec![HEADER.to_owned()];
    let mut names = vec!["TalonarioError"];
    for item in &api.items {
        match item {
            Metadata::Record(record) => {
                sections.push(data::render_record(&api, &manifest, record));
                names.push(&record.name);
            }
            Metadata::Enum(error) if error.shape.is_error() => {
                sections.push(data::render_errors(error));
                names.extend(error.variants.iter().map(|variant| variant.name.as_str()));
            }
            Metadata::Enum(enum_metadata) => {
                sections.push(data::render_enum(&api, &manifest, enum_metadata));
                names.push(&enum_metadata.name);
            }
            Metadata::Object(object) if object.imp.has_struct() => {
                sections.push(calls::render_object(&api, &manifest, object, &calls));
                names.push(&object.name);
            }
            _ => {}
        }
    }
    // A call that takes a callback has no binding: `_callbacks` implements it with a feed.
    let bound_calls: Vec<_> = calls.iter().filter(|declared| !declared.call.takes_callback()).collect();
    for function in bound_calls.iter().filter(|declared| declared.call.class.is_empty()) {
        sections.push(function.render_definition(&api));
        names.push(function.call.name);
    }
    names.retain(|name| !manifest.private.contains(*name));
    names.sort_unstable();
    sections.push(format!("__all__ = {names:?}\n"));
    // The bindings come last, because they reference the codecs.
    sections.push(bound_calls.iter().map(|declared| declared.render_binding(&api)).collect());
    Ok(sections.join("\n\n"))
}
