//! Edits to UniFFI's Kotlin and Swift output for which it has no setting.
//!
//! Each patch asserts its match count, so a UniFFI upgrade that changes a template fails generation. A count
//! that grows with the API is computed from the library's metadata.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use heck::ToLowerCamelCase;
use regex_lite::Regex;
use uniffi_meta::{ConstructorMetadata, Metadata, VariantMetadata};

use crate::equality;

const KOTLIN: &str = "talonario/talonario.kt";
const SWIFT: &str = "TalonarioKit.swift";
const SWIFT_HEADER: &str = "TalonarioFFI.h";

/// A regular expression substitution in one generated file.
pub struct Patch {
    file: &'static str,
    pattern: String,
    replacement: String,
    expected_count: usize,
}

impl Patch {
    fn new(file: &'static str, pattern: &str, replacement: &str, expected_count: usize) -> Self {
        Self { file, pattern: pattern.to_owned(), replacement: replacement.to_owned(), expected_count }
    }

    fn apply(&self, source: &str) -> Result<String> {
        let Self { file, pattern, replacement, expected_count } = self;
        let regex = Regex::new(pattern)?;
        let match_count = regex.find_iter(source).count();
        ensure!(
            match_count == *expected_count,
            "the patch `{pattern}` has {match_count} matches in {file}, expected {expected_count}"
        );
        Ok(regex.replace_all(source, replacement).into_owned())
    }
}

pub fn patch_files(output_directory: &Path, patches: &[Patch]) -> Result<()> {
    for patch in patches {
        let path = output_directory.join(patch.file);
        let source = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        fs::write(path, patch.apply(&source)?)?;
    }
    Ok(())
}

pub fn list_kotlin_patches(metadata: &[Metadata]) -> Vec<Patch> {
    let patch = |pattern, replacement, count| Patch::new(KOTLIN, pattern, replacement, count);
    let constructor_count = list_fallible_constructors(metadata).count();
    let document_equality = format!("$1{}", equality::render_kotlin_members(metadata));
    let factory_count = list_fallible_constructors(metadata).filter(|each| !each.is_primary()).count();
    vec![
        // UniFFI's renaming misses the error type of a constructor. A primary constructor has no `@Throws`.
        patch(r"(uniffiRustCallWithError\()Exception\b", "${1}TalonarioException", constructor_count),
        patch(r"(@Throws\()Exception\b", "${1}TalonarioException", factory_count),
        // It also renames the C symbol of a callback interface, which the library does not.
        patch(r"_vtable_talonariologger\b", "_vtable_logger", 2),
        // In an enum variant it qualifies platform types with our package.
        patch(r"\btalonario\.(BigDecimal|Instant|LocalDate)\b", "$1", count_custom_variant_fields(metadata)),
        // Its `close` only frees a handle, and so does its `use`, which would shadow the standard one.
        patch(r"(?s)inline fun <T : Disposable\?, R> T\.use\(.*?\n    \}\n", "", 1),
        patch(r"(?s)(open class Talonario:.*?)@Synchronized\s+override fun close\(\) \{.*?\}", "$1", 1),
        patch(r"(?s)(open class JournalSubscription:.*?override fun close\(\) \{).*?\}", "$1 cancel() }", 1),
        // It passes the exception of a listener or a logger to Rust, which prints it as a panic.
        patch(
            r"(?s)(fun<T> uniffiTraitInterfaceCall\(.*?catch\(e: kotlin.Throwable\) \{).*?lower\(err\)",
            "$1 e.printStackTrace()",
            1,
        ),
        // Its exceptions share no field, and their messages print the fields unformatted.
        patch(r"(sealed class TalonarioException): kotlin.Exception\(\)", "$1: FindingsException()", 1),
        patch(
            r#"(?s)(val `findings`: List<Finding>\s+\) : TalonarioException\(\)) \{.*?\}"\s+\}"#,
            "override $1",
            list_error_variants(metadata).count(),
        ),
        // It reports a panic, with or without a message, as its own exception.
        patch(
            r#"throw InternalException(\(FfiConverterString|\("Rust panic")"#,
            "throw buildPanicException$1",
            2,
        ),
        // Its `equals` and `hashCode` cover every field.
        patch(r"(?s)(data class Document \(.*?\n\)\s*\{)", &document_equality, 1),
    ]
}

pub fn list_swift_patches(metadata: &[Metadata]) -> Vec<Patch> {
    let constructor_count = list_fallible_constructors(metadata).count();
    let mut patches = vec![
        // The same two renaming defects as in Kotlin.
        Patch::new(
            SWIFT,
            r"\bFfiConverterTypeError_lift",
            "FfiConverterTypeTalonarioError_lift",
            constructor_count,
        ),
        Patch::new(SWIFT, r"_vtable_talonariologger\b", "_vtable_logger", 1),
        Patch::new(SWIFT_HEADER, r"_vtable_talonariologger\b", "_vtable_logger", 1),
        // It reports a panic, with or without a message, as a private error type.
        Patch::new(
            SWIFT,
            r"throw UniffiInternalError\.rustPanic\(",
            "throw TalonarioError(panicMessage: ",
            2,
        ),
        // The synthesized `==` and `hash` would cover every field.
        Patch::new(
            SWIFT,
            r"(public struct Document\b[^{]*\{)",
            &format!("$1{}", equality::render_swift_members(metadata)),
            1,
        ),
    ];
    // It capitalizes the cases of an error. Each is declared, read and written once.
    patches.extend(list_error_variants(metadata).map(|VariantMetadata { name, .. }| {
        let pattern = format!(r"(case |case let \.|return \.){name}\(");
        Patch::new(SWIFT, &pattern, &format!("${{1}}{}(", name.to_lower_camel_case()), 3)
    }));
    patches
}

fn list_fallible_constructors(metadata: &[Metadata]) -> impl Iterator<Item = &ConstructorMetadata> {
    metadata.iter().filter_map(|item| match item {
        Metadata::Constructor(constructor) if constructor.throws.is_some() => Some(constructor),
        _ => None,
    })
}

fn list_error_variants(metadata: &[Metadata]) -> impl Iterator<Item = &VariantMetadata> {
    metadata.iter().flat_map(|item| match item {
        Metadata::Enum(error) if error.shape.is_error() => &error.variants[..],
        _ => &[],
    })
}

/// Counts the decimals, dates and timestamps in the fields of enum variants.
fn count_custom_variant_fields(metadata: &[Metadata]) -> usize {
    let variants = metadata.iter().flat_map(|item| match item {
        Metadata::Enum(enum_metadata) if !enum_metadata.shape.is_error() => &enum_metadata.variants[..],
        _ => &[],
    });
    let types = variants.flat_map(|variant| &variant.fields).flat_map(|field| field.ty.iter_types());
    types.filter(|ty| matches!(ty, uniffi_meta::Type::Custom { .. })).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn apply_with_expected_count_replaces_every_match() {
        let patch = Patch::new(KOTLIN, r"old_(\w)", "new_$1", 2);
        assert_eq!(patch.apply("old_a old_b").unwrap(), "new_a new_b");
    }

    #[test]
    fn apply_with_other_count_names_pattern_and_counts() {
        for (source, match_count) in [("", 0), ("old old", 2)] {
            let error = Patch::new(SWIFT, "old", "new", 1).apply(source).unwrap_err().to_string();
            assert_eq!(error, format!("the patch `old` has {match_count} matches in {SWIFT}, expected 1"));
        }
    }
}
