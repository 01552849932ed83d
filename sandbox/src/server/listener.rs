//! The TCP listener, with one thread per connection, and its shutdown.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::handler::RequestHandler;
use super::http::{self, ReadError};
use crate::{Response, lock};

/// How often an idle connection checks for shutdown. Shutting down its socket would not wake it on Windows.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Limits how long a client that does not read can block its thread.
const WRITE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct StopSignal {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl StopSignal {
    fn raise(&self) {
        *lock(&self.raised) = true;
        self.changed.notify_all();
    }

    fn is_raised(&self) -> bool {
        *lock(&self.raised)
    }

    /// Sleeps for `duration`. Returns `None` if the sandbox stops first.
    pub fn sleep(&self, duration: Duration) -> Option<()> {
        let (raised, _) =
            self.changed.wait_timeout_while(lock(&self.raised), duration, |raised| !*raised).ok()?;
        (!*raised).then_some(())
    }
}

pub(super) struct Listener {
    pub address: SocketAddr,
    stop: Arc<StopSignal>,
    thread: Mutex<Option<JoinHandle<()>>>,
    process_id: u32,
}

impl Listener {
    pub fn start(port: u16, handler: Arc<RequestHandler>) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let address = socket.local_addr()?;
        let stop = Arc::<StopSignal>::default();
        let signal = Arc::clone(&stop);
        let thread = thread::Builder::new()
            .name("sandbox".into())
            .spawn(move || accept_connections(&socket, &handler, &signal))?;
        Ok(Self { address, stop, thread: Mutex::new(Some(thread)), process_id: std::process::id() })
    }

    /// Stops every thread. Returns whether this call stopped them.
    pub fn stop(&self) -> bool {
        let mut slot = lock(&self.thread);
        let Some(thread) = slot.take() else { return false };
        if std::process::id() != self.process_id {
            // A forked child inherits the handle but not the thread.
            std::mem::forget(thread);
            return false;
        }
        self.stop.raise();
        // Only a connection wakes `accept`.
        if TcpStream::connect_timeout(&self.address, WRITE_TIMEOUT).is_ok() {
            _ = thread.join();
        }
        true
    }
}

fn accept_connections(socket: &TcpListener, handler: &RequestHandler, stop: &StopSignal) {
    thread::scope(|scope| {
        for stream in socket.incoming().take_while(|_| !stop.is_raised()) {
            let spawn_connection = |stream| {
                thread::Builder::new().spawn_scoped(scope, move || serve_connection(&stream, handler, stop))
            };
            if stream.and_then(spawn_connection).is_err() {
                // Out of descriptors or threads: an immediate retry would busy-loop.
                stop.sleep(POLL_INTERVAL);
            }
        }
    });
}

fn serve_connection(mut stream: &TcpStream, handler: &RequestHandler, stop: &StopSignal) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(POLL_INTERVAL))?;
    stream.set_write_timeout(Some(WRITE_TIMEOUT))?;
    let mut reader = BufReader::new(StoppableReader { stream, stop });
    loop {
        let encoded = match http::read_request(&mut reader, &mut stream) {
            Ok(request) => handler.handle_http_request(request, stop),
            Err(ReadError::Invalid(status)) => Some(handler.encode_response(&Response::empty(status), false)),
            Err(ReadError::Closed) => None,
        };
        let Some(encoded) = encoded else { return Ok(()) };
        stream.write_all(&encoded.bytes)?;
        if !encoded.keep_alive {
            return Ok(());
        }
    }
}

/// A reader that returns end-of-file when the sandbox stops.
struct StoppableReader<'a> {
    stream: &'a TcpStream,
    stop: &'a StopSignal,
}

impl Read for StoppableReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.stop.is_raised() {
            match self.stream.read(buffer) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                result => return result,
            }
        }
        Ok(0)
    }
}
