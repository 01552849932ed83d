//! The Rust benchmarks. They share one binary, because each would take minutes to link.

#![allow(clippy::unwrap_used, reason = "test code")]

mod driver;
mod servers;

fn main() {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [name, url] if name == "servers" => servers::run(url),
        [name, url] if name == "driver" => driver::run(url),
        _ => panic!("usage: measure servers URL | driver URL"),
    }
}
