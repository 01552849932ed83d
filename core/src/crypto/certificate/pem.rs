//! Normalizes PEM that was copied through a web page, an email or an environment variable.

use base64::prelude::{BASE64_STANDARD, Engine};

const DASHES: &str = "-----";

/// Extracts the PEM blocks, with the line breaks that OpenSSL requires.
pub(crate) fn normalize(bytes: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes).replace('\0', "").replace("\\r", "").replace("\\n", "\n");
    let blocks = text.split("-----BEGIN ").skip(1).filter_map(|block| {
        let (label, rest) = block.split_once(DASHES)?;
        let (content, _) = rest.split_once("-----END ")?;
        Some(format!(
            "{DASHES}BEGIN {label}{DASHES}\n{}\n{DASHES}END {label}{DASHES}\n",
            normalize_body(content)
        ))
    });
    blocks.collect::<String>().into_bytes()
}

/// Decodes `bytes` if they are bare Base64, as in an environment variable; otherwise returns them unchanged.
pub(crate) fn decode_if_base64(bytes: &[u8]) -> Vec<u8> {
    let compact: Vec<_> = bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD.decode(compact).unwrap_or_else(|_| bytes.to_vec())
}

fn normalize_body(content: &str) -> String {
    // A key in the legacy encrypted format has headers, and a blank line after them.
    let (headers, lines): (Vec<_>, Vec<_>) =
        content.lines().map(str::trim).partition(|line| line.contains(':'));
    let base64: Vec<_> = lines.concat().chars().filter(char::is_ascii_graphic).collect();
    let lines: Vec<String> = base64.chunks(64).map(String::from_iter).collect();
    let separator = if headers.is_empty() { "" } else { "\n\n" };
    headers.join("\n") + separator + &lines.join("\n")
}
