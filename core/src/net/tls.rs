//! An OpenSSL connector for ureq, which also records when a request's transmission starts.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::sync::{LazyLock, OnceLock};

use openssl::error::ErrorStack;
use openssl::ssl::{HandshakeError, SslConnector, SslMethod, SslStream, SslVersion};
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::{X509, X509VerifyResult};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

/// ARCA's production host picks a 1024-bit group when finite-field DHE is offered, so it is excluded.
const CIPHERS: &str = "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:RSA+AESGCM:!aNULL:!kDHE";
const GROUPS: &str = "X25519:P-256:P-384";

pub const UNTRUSTED_CERTIFICATE: &str = "the server's certificate is not trusted";

thread_local! {
    /// Whether this thread's request has started transmission. ureq's errors do not identify the phase.
    pub static REQUEST_STARTED: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug)]
pub struct TlsConnector {
    extra_roots: Vec<X509>,
    // Parsing the roots takes milliseconds, which a process that never connects should not pay.
    context: OnceLock<Result<SslConnector, ErrorStack>>,
}

impl TlsConnector {
    pub fn new(extra_roots: Vec<X509>) -> Self {
        Self { extra_roots, context: OnceLock::new() }
    }

    fn build_context(&self) -> Result<SslConnector, ErrorStack> {
        static BUNDLED_ROOTS: LazyLock<Vec<X509>> = LazyLock::new(|| {
            webpki_root_certs::TLS_SERVER_ROOT_CERTS
                .iter()
                .filter_map(|root| X509::from_der(root).ok())
                .collect()
        });
        let mut roots = X509StoreBuilder::new()?;
        for root in BUNDLED_ROOTS.iter().chain(&self.extra_roots) {
            roots.add_cert(root.clone())?;
        }
        let mut context = SslConnector::builder(SslMethod::tls_client())?;
        context.set_cert_store(roots.build());
        context.set_min_proto_version(Some(SslVersion::TLS1_2))?;
        context.set_cipher_list(CIPHERS)?;
        context.set_groups_list(GROUPS)?;
        Ok(context.build())
    }

    fn perform_handshake(
        &self,
        details: &ConnectionDetails,
        socket: impl Transport,
    ) -> io::Result<TlsConnection> {
        let mut socket = TransportAdapter::new(socket.boxed(), details.current_time.clone());
        socket.set_timeout(details.timeout);
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let context = self.context.get_or_init(|| self.build_context()).clone()?;
        let stream = context.connect(host, socket).map_err(|failure| match failure {
            HandshakeError::SetupFailure(cause) => io::Error::other(cause),
            HandshakeError::Failure(stream) | HandshakeError::WouldBlock(stream) => {
                io::Error::other(match stream.ssl().verify_result() {
                    X509VerifyResult::OK => format!("the TLS handshake failed: {}", stream.error()),
                    cause => format!("{UNTRUSTED_CERTIFICATE} ({cause})"),
                })
            }
        })?;
        let buffers =
            LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(TlsConnection { buffers, stream })
    }
}

impl<Socket: Transport> Connector<Socket> for TlsConnector {
    type Out = TrackedConnection<Either<Socket, TlsConnection>>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        socket: Option<Socket>,
    ) -> Result<Option<Self::Out>, Error> {
        Ok(match socket {
            Some(socket) if details.needs_tls() => {
                Some(TrackedConnection(Either::B(self.perform_handshake(details, socket)?)))
            }
            socket => socket.map(|socket| TrackedConnection(Either::A(socket))),
        })
    }
}

/// A ready connection, on which any output is part of a request.
#[derive(Debug)]
pub struct TrackedConnection<T>(T);

impl<T: Transport> Transport for TrackedConnection<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        REQUEST_STARTED.set(true);
        self.0.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.0.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}

pub struct TlsConnection {
    buffers: LazyBuffers,
    stream: SslStream<TransportAdapter>,
}

impl Transport for TlsConnection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.get_mut().set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.get_mut().set_timeout(timeout);
        let amount = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.get_mut().get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

impl std::fmt::Debug for TlsConnection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("TlsConnection")
    }
}
