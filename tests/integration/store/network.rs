//! Connection failures and TLS between a driver and its server.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use talonario::Database;
use talonario_tests::databases::TempDatabase;
use talonario_tests::fixtures::*;

use crate::build_timing;
use crate::journal::build_long_wait;

/// Proxies to `node`, and drops the connection instead of acknowledging the first commit and every third
/// after it. Returns the proxy's address and the commit counter.
fn start_lossy_proxy(node: &str) -> (String, Arc<AtomicUsize>) {
    let (listener, node) = (TcpListener::bind("127.0.0.1:0").unwrap(), node.to_owned());
    let proxy = (listener.local_addr().unwrap().to_string(), Arc::<AtomicUsize>::default());
    let commits = proxy.1.clone();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (server, commits) = (TcpStream::connect(&node).unwrap(), commits.clone());
            let drop_flag = Arc::<AtomicBool>::default();
            let should_drop = drop_flag.clone();
            forward_stream(&server, &client, move |_| !should_drop.load(SeqCst));
            forward_stream(&client, &server, move |bytes| {
                // SQL Server's text is UTF-16.
                let text: Vec<_> = bytes.iter().copied().filter(|&byte| byte != 0).collect();
                if text.ends_with(b"COMMIT") && commits.fetch_add(1, SeqCst) % 3 == 0 {
                    drop_flag.store(true, SeqCst);
                }
                true
            });
        }
    });
    proxy
}

fn forward_stream(from: &TcpStream, to: &TcpStream, should_forward: impl Fn(&[u8]) -> bool + Send + 'static) {
    let (mut from, mut to, mut buffer) = (from.try_clone().unwrap(), to.try_clone().unwrap(), [0; 8192]);
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && should_forward(&buffer[..count])
            && to.write_all(&buffer[..count]).is_ok()
        {}
        _ = to.shutdown(Shutdown::Both);
    });
}

pub fn commit_with_lost_acknowledgement_is_verified_by_read(server: &str) {
    let database = TempDatabase::create_migrated(server);
    let (proxy, commits) = start_lossy_proxy(database.get_node_address());
    let fixture = ArcaFixture::with_database(&database.build_url_via(&proxy), build_timing());
    for (number, sale) in (1..).zip(build_sales(0..6)) {
        assert_eq!(
            fixture.arca.issue(&sale.key, sale.invoice, build_long_wait()).unwrap().number,
            Some(number)
        );
    }
    assert!(commits.load(SeqCst) >= 18, "the proxy must see the commits, so the URL must not ask for TLS");
    assert_eq!((fixture.sandbox.logins(), fixture.sandbox.calls(AUTHORIZE)), (1, 6));
    fixture.assert_vouchers_match();
}

pub fn connect_with_unresponsive_node_fails_over(server: &str) {
    let (database, listener) =
        (TempDatabase::create_empty(server), TcpListener::bind("127.0.0.1:0").unwrap());
    let unresponsive = listener.local_addr().unwrap().to_string();
    let get_status = |nodes: &str, timeout_ms| {
        Database::new(&format!("{}&timeout_ms={timeout_ms}", database.build_url_via(nodes)))
            .unwrap()
            .status(None)
    };
    assert!(get_status(&unresponsive, 100).unwrap_err().to_string().contains(&unresponsive));
    assert_eq!(
        get_status(&format!("{unresponsive},{}", database.get_node_address()), 4_000).unwrap().len(),
        2
    );
}

pub fn connect_with_tls_verifies_root_and_hostname(server: &str) {
    let database = TempDatabase::create_empty(server);
    let root = format!("sslrootcert={}/server.crt", std::env::var("TALONARIO_TEST_DATA").unwrap());
    let get_status = |host, setting: &str| {
        Database::new(&(database.url.replace("127.0.0.1", host) + setting)).unwrap().status(None)
    };
    get_status("localhost", &root).unwrap();
    get_status("127.0.0.1", "sslmode=require").unwrap();
    for result in [get_status("127.0.0.1", &root), get_status("localhost", "sslmode=verify-full")] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains("certificate verify failed"), "{error}");
    }
}
