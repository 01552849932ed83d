//! One binary for all the targets, because each would take minutes to link. `TARGET` selects one.
#![no_main]

use std::sync::LazyLock;

use talonario::fuzz;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("TARGET").as_deref() {
    Ok("reply") => fuzz::parse_reply,
    Ok("ticket") => fuzz::parse_ticket,
    Ok("cdr") => fuzz::parse_cdr,
    Ok("invoice") => fuzz::parse_invoice,
    Ok("import") => fuzz::import_file,
    _ => panic!("TARGET must be reply, ticket, cdr, invoice or import"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
