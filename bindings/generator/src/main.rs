//! Writes the sources for Kotlin and Swift with UniFFI's generator, and for Python with our own.
//!
//! The `uniffi` crate's own program is not used: its feature would link the generator into the core in a
//! build of the whole workspace, and both would be compiled twice.

mod equality;
mod patches;
mod python;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::{Args, Parser, ValueEnum};
use uniffi_bindgen::bindings::{GenerateOptions, TargetLanguage, generate};
use uniffi_bindgen::macro_metadata::extract_from_bytes;

/// The subset of UniFFI's command line that maturin and our scripts use.
#[derive(Parser)]
enum Command {
    /// Writes one language's sources.
    Generate(Arguments),
}

#[derive(Args)]
struct Arguments {
    /// The built library, unstripped.
    source: String,
    #[arg(long)]
    language: Language,
    #[arg(long)]
    out_dir: String,
    #[arg(long)]
    config: Option<String>,
    /// Accepted for maturin. No formatter runs, because the patches match unformatted output.
    #[arg(long, hide = true)]
    no_format: bool,
    #[arg(long, hide = true)]
    library: bool,
    #[arg(long, hide = true)]
    metadata_no_deps: bool,
}

#[derive(Clone, ValueEnum)]
enum Language {
    Kotlin,
    Python,
    Swift,
}

fn main() -> Result<()> {
    let Command::Generate(Arguments { source, language, out_dir, config, .. }) = Command::parse();
    let library = fs::read(&source).with_context(|| format!("cannot read the library {source}"))?;
    let metadata = extract_from_bytes(&library)?;
    let output_directory = Path::new(&out_dir);
    let (language, patches) = match language {
        Language::Kotlin => (TargetLanguage::Kotlin, patches::list_kotlin_patches(&metadata)),
        Language::Swift => (TargetLanguage::Swift, patches::list_swift_patches(&metadata)),
        Language::Python => {
            let module = python::render_module(metadata, include_str!("../manifest.toml"))?;
            fs::create_dir_all(output_directory)?;
            return Ok(fs::write(output_directory.join("talonario.py"), module)?);
        }
    };
    generate(GenerateOptions {
        languages: vec![language],
        source: source.into(),
        out_dir: out_dir.as_str().into(),
        config_override: config.map(Into::into),
        ..GenerateOptions::default()
    })?;
    patches::patch_files(output_directory, &patches)
}
