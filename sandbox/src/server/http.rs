//! The subset of HTTP/1.1 that SOAP clients use.

use std::io::{self, BufRead, Read, Write};

use httparse::Status;
use jiff::Timestamp;

use crate::Response;
use crate::authorities::ServiceCall;

const MAX_HEAD_BYTES: usize = 32 * 1024;
const MAX_BODY_BYTES: u64 = 16 * 1024 * 1024;

pub(super) struct Request {
    pub is_post: bool,
    pub path: String,
    pub keep_alive: bool,
    pub has_origin_header: bool,
    soap_action: Option<String>,
    pub body: String,
}

impl Request {
    pub fn as_call(&self) -> ServiceCall<'_> {
        ServiceCall { path: &self.path, soap_action: self.soap_action.as_deref(), body: &self.body }
    }
}

/// Why no request could be read.
pub(super) enum ReadError {
    Closed,
    /// Holds the HTTP status to respond with.
    Invalid(i32),
}

const BAD_REQUEST: ReadError = ReadError::Invalid(400);

impl From<io::Error> for ReadError {
    fn from(_: io::Error) -> Self {
        Self::Closed
    }
}

pub(super) fn read_request(reader: &mut impl BufRead, writer: &mut impl Write) -> Result<Request, ReadError> {
    let head = read_block(reader)?;
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    if !matches!(parsed.parse(&head), Ok(Status::Complete(_))) {
        return Err(BAD_REQUEST);
    }
    let get_header = |name: &str| {
        let found = parsed.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| String::from_utf8_lossy(header.value))
    };
    let header_equals = |name, value| get_header(name).is_some_and(|text| text.eq_ignore_ascii_case(value));

    if header_equals("Expect", "100-continue") {
        writer.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    let mut body = Vec::new();
    if header_equals("Transfer-Encoding", "chunked") {
        read_chunks(reader, &mut body)?;
    } else if let Some(length) = get_header("Content-Length") {
        read_exactly(reader, length.parse().map_err(|_| BAD_REQUEST)?, &mut body)?;
    }
    Ok(Request {
        is_post: parsed.method == Some("POST"),
        path: parsed.path.and_then(|target| target.split('?').next()).unwrap_or_default().to_owned(),
        keep_alive: parsed.version == Some(1) && !header_equals("Connection", "close"),
        has_origin_header: get_header("Origin").is_some(),
        soap_action: get_header("SOAPAction").or_else(|| get_header("Authorization")).map(String::from),
        body: String::from_utf8(body).map_err(|_| BAD_REQUEST)?,
    })
}

/// Reads lines up to and including an empty one.
fn read_block(reader: &mut impl BufRead) -> Result<Vec<u8>, ReadError> {
    let mut block = Vec::new();
    while !read_line(reader, &mut block)?.trim_ascii().is_empty() {}
    Ok(block)
}

/// Appends a line to `block` and returns that line.
fn read_line<'a>(reader: &mut impl BufRead, block: &'a mut Vec<u8>) -> Result<&'a [u8], ReadError> {
    let start = block.len();
    reader.take((MAX_HEAD_BYTES - start) as u64).read_until(b'\n', block)?;
    match &block[start..] {
        line @ [.., b'\n'] => Ok(line),
        _ if block.len() == MAX_HEAD_BYTES => Err(ReadError::Invalid(431)),
        _ => Err(ReadError::Closed),
    }
}

fn read_chunks(reader: &mut impl BufRead, body: &mut Vec<u8>) -> Result<(), ReadError> {
    loop {
        let Ok(Status::Complete((_, size))) = httparse::parse_chunk_size(read_line(reader, &mut Vec::new())?)
        else {
            return Err(BAD_REQUEST);
        };
        read_exactly(reader, size, body)?;
        // The chunk's line end, or the trailers after the last one.
        read_block(reader)?;
        if size == 0 {
            return Ok(());
        }
    }
}

fn read_exactly(reader: &mut impl BufRead, length: u64, body: &mut Vec<u8>) -> Result<(), ReadError> {
    let start = body.len();
    if length > MAX_BODY_BYTES - start as u64 {
        return Err(ReadError::Invalid(413));
    }
    body.resize(start + length as usize, 0);
    Ok(reader.read_exact(&mut body[start..])?)
}

/// Serializes the whole response, so that it is sent in one write.
pub(super) fn encode_response(response: &Response, now: Timestamp, keep_alive: bool) -> Vec<u8> {
    let Response { status, content_type, body } = response;
    let reason = if *status < 400 { "OK" } else { "Error" };
    let date = now.strftime("%a, %d %b %Y %H:%M:%S GMT");
    let mut reply =
        format!("HTTP/1.1 {status} {reason}\r\nDate: {date}\r\nContent-Length: {}\r\n", body.len());
    if !content_type.is_empty() {
        reply.extend(["Content-Type: ", content_type, "\r\n"]);
    }
    if !keep_alive {
        reply.push_str("Connection: close\r\n");
    }
    reply.extend(["\r\n", body]);
    reply.into_bytes()
}
