//! Black-box tests of the sandbox through a minimal SOAP client.

// Clippy does not recognize the helper functions as test code.
#![allow(clippy::unwrap_used)]

mod caea;
mod client;
mod compatibility;
mod conformance;
mod exports;
mod items;
mod login;
mod numbering;
mod registry;
mod rules;
mod server;
mod services;
