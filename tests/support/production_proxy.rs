//! A mock of ARCA's production, which the library refuses to take the sandbox for: a loopback proxy that removes
//! the sandbox's name from its tickets.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread::spawn;

/// Keeps the length of `reply`.
pub fn remove_sandbox_name(reply: &mut [u8]) {
    const NAME: &[u8] = b"CN=wsaa, O=Talonario Sandbox";
    if let Some(index) = reply.windows(NAME.len()).position(|window| window == NAME) {
        reply[index..][..NAME.len()].copy_from_slice(b"CN=wsaa, O=Production Mock 1");
    }
}

/// Returns the proxy's URL. It runs until the process ends.
pub fn start_production_proxy(sandbox_url: &str) -> String {
    let sandbox_address = sandbox_url.trim_start_matches("http://").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(sandbox) = TcpStream::connect(&sandbox_address) else { return };
            spawn(move || forward_connection(&client, &sandbox));
        }
    });
    url
}

fn forward_connection(mut client: &TcpStream, mut sandbox: &TcpStream) {
    std::thread::scope(|scope| {
        scope.spawn(move || {
            _ = io::copy(&mut client, &mut sandbox);
            _ = sandbox.shutdown(Shutdown::Both);
        });
        // A login's reply fits in one loopback segment.
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = sandbox.read(&mut buffer) {
            remove_sandbox_name(&mut buffer[..length]);
            _ = client.write_all(&buffer[..length]);
        }
        _ = client.shutdown(Shutdown::Both);
    });
}
