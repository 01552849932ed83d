use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::thread::{JoinHandle, spawn};

use openssl::ssl::{SslAcceptor, SslMethod};

use super::*;
use crate::test_support::certificates::generate_self_signed;

const FAULT_RESPONSE: &[u8] =
    b"HTTP/1.1 500 Fault\r\nDate: Sat, 02 Jan 2027 13:00:00 GMT\r\nContent-Length: 2\r\n\r\nhi";

/// Serves one connection on loopback, and returns its port.
fn serve_once<T: Send + 'static>(
    handle: impl FnOnce(TcpStream) -> T + Send + 'static,
) -> (u16, JoinHandle<T>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    (listener.local_addr().unwrap().port(), spawn(move || handle(listener.accept().unwrap().0)))
}

fn read_request(stream: &mut impl Read) {
    let mut request = Vec::new();
    while !request.ends_with(b"<ping/>") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        request.extend(byte);
    }
}

fn post_ping(timeout_ms: i64, url: String, root: Option<&X509>) -> Result<TextReply, NoReply> {
    let http = HttpTransport::new(timeout_ms, root.map(|root| root.to_pem().unwrap()).as_deref()).unwrap();
    <dyn Transport>::post_text(&http, &url, &[], "<ping/>")
}

fn post_with_response(reply: Vec<u8>) -> Result<TextReply, NoReply> {
    let (port, _) = serve_once(move |mut stream| {
        read_request(&mut stream);
        _ = stream.write_all(&reply);
    });
    post_ping(20_000, format!("http://127.0.0.1:{port}/"), None)
}

#[test]
fn send_request_with_error_or_redirect_status_returns_reply() {
    let reply = post_with_response(FAULT_RESPONSE.to_vec()).unwrap();
    assert_eq!((reply.status, reply.body.as_str()), (500, "hi"));
    assert_eq!(reply.date.unwrap().to_string(), "2027-01-02T13:00:00Z");
    let redirect = b"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n";
    assert_eq!(post_with_response(redirect.to_vec()).unwrap().status, 307);
}

#[test]
fn send_request_with_refused_connection_or_stalled_handshake_returns_not_sent() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert!(matches!(post_ping(1_000, format!("http://{closed}/"), None), Err(NoReply::NotSent(_))));
    let (port, _unresponsive_server) = serve_once(|stream| stream);
    assert!(matches!(post_ping(300, format!("https://127.0.0.1:{port}/"), None), Err(NoReply::NotSent(_))));
}

#[test]
fn send_request_with_timeout_or_invalid_reply_returns_unanswered() {
    let (port, _unresponsive_server) = serve_once(|stream| stream);
    assert!(matches!(
        post_ping(1_000, format!("http://127.0.0.1:{port}/"), None),
        Err(NoReply::Unanswered(_))
    ));
    assert!(matches!(post_with_response(Vec::new()), Err(NoReply::Unanswered(_))));
    assert!(matches!(
        post_with_response(FAULT_RESPONSE[..FAULT_RESPONSE.len() - 1].to_vec()),
        Err(NoReply::Unanswered(_))
    ));
    let oversized = [b"HTTP/1.1 200 OK\r\n\r\n".to_vec(), vec![b' '; 17 << 20]].concat();
    assert!(
        matches!(post_with_response(oversized), Err(NoReply::Unanswered(cause)) if cause.contains("16 MiB"))
    );
}

#[test]
fn send_request_with_unknown_root_or_wrong_host_name_returns_untrusted() {
    let connect = |name: &str, with_root: bool| {
        let (certificate, key) = generate_self_signed(name);
        let mut acceptor = SslAcceptor::mozilla_intermediate(SslMethod::tls()).unwrap();
        acceptor.set_certificate(&certificate).and(acceptor.set_private_key(&key)).unwrap();
        let (port, _) = serve_once(move |stream| {
            if let Ok(mut stream) = acceptor.build().accept(stream) {
                read_request(&mut stream);
                stream.write_all(FAULT_RESPONSE).unwrap();
            }
        });
        let reply =
            post_ping(20_000, format!("https://localhost:{port}/"), with_root.then_some(&certificate));
        reply.map(|reply| reply.body).map_err(|no_reply| no_reply.to_finding().code)
    };
    assert_eq!(connect("localhost", true), Ok("hi".to_owned()));
    assert_eq!(connect("localhost", false), Err("untrusted_server".to_owned()));
    assert_eq!(connect("other.invalid", true), Err("untrusted_server".to_owned()));
}

#[test]
fn handshake_offers_no_finite_field_key_exchange() {
    let (sender, offers) = std::sync::mpsc::channel();
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    acceptor.set_client_hello_callback(move |hello, _| {
        let ciphers = hello.bytes_to_cipher_list(hello.client_hello_ciphers().unwrap(), false)?.suites;
        sender.send(ciphers.iter().map(|cipher| cipher.name()).collect::<Vec<_>>()).unwrap();
        Ok(openssl::ssl::ClientHelloResponse::SUCCESS)
    });
    let (port, _) = serve_once(move |stream| acceptor.build().accept(stream).is_ok());
    assert!(post_ping(20_000, format!("https://127.0.0.1:{port}/"), None).is_err());
    let offered = offers.recv().unwrap();
    assert!(offered.contains(&"ECDHE-RSA-AES256-GCM-SHA384"), "{offered:?}");
    assert!(!offered.iter().any(|cipher| cipher.starts_with("DHE")), "{offered:?}");
}

#[test]
fn parse_origin_with_plain_http_accepts_only_loopback() {
    assert_eq!(parse_origin(" HTTP://LocalHost:8080/").unwrap(), "http://localhost:8080");
    assert!(
        ["http://127.0.0.1:1", "http://[::1]:1", "https://proxy.invalid"]
            .iter()
            .all(|url| parse_origin(url).is_ok())
    );
    let invalid_urls = [
        "http://proxy.invalid",
        "http://127.0.0.1.invalid",
        "https://a:b@proxy.invalid",
        "https://proxy.invalid/x",
        "",
    ];
    assert!(invalid_urls.iter().all(|url| parse_origin(url).is_err()));
}

#[test]
fn parse_origin_with_invalid_url_reports_value_without_credentials() {
    let get_message = |url| parse_origin(url).unwrap_err().to_string();
    assert!(get_message("https://proxy.invalid/x").contains("https://proxy.invalid/x"));
    assert!(!get_message("https://user:secret@proxy.invalid").contains("secret"));
}

#[test]
fn send_request_with_get_method_returns_binary_body() {
    let (port, server) = serve_once(|mut stream| {
        let mut request = Vec::new();
        while !request.ends_with(b"\r\n\r\n") {
            let mut byte = [0];
            stream.read_exact(&mut byte).unwrap();
            request.extend(byte);
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n\xff\0").unwrap();
        request
    });
    let url = format!("http://127.0.0.1:{port}/file");
    let request = Request { method: Method::GET, url: &url, headers: &[], body: "" };
    let reply = HttpTransport::new(20_000, None).unwrap().send_request(&request).unwrap();
    assert_eq!(reply.body, b"\xff\0");
    assert!(server.join().unwrap().starts_with(b"GET /file "));
}
