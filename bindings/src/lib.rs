//! The library that Python, Kotlin and Swift load: the core's exports, and the sandbox.

#[cfg(feature = "python")]
mod python;
#[cfg(feature = "sandbox")]
mod sandbox;

#[cfg(feature = "sandbox")]
use talonario_core::UniFfiTag;

talonario_core::uniffi_reexport_scaffolding!();
