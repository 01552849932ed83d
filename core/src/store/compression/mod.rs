//! Encodes text for `Blob` columns: one tag byte, then the smallest of the text's encodings.

mod dictionaries;

use base64::prelude::{BASE64_STANDARD, Engine};
use lz4_flex::block;

/// Tags 2 to 5 are the values of [`Dictionary`].
const RAW_TAG: u8 = 0;
const BASE64_TAG: u8 = 1;
/// LZ4 with the QR dictionary, of a URL whose parameter was decoded from Base64.
const DECODED_QR_TAG: u8 = 6;

const QR_PARAMETER: &str = "?p=";
/// Longer text is stored raw, so a corrupt length prefix cannot cause a larger allocation.
const MAX_DECOMPRESSED_BYTES: usize = 64 << 20;

/// The kind of text, which selects its LZ4 dictionary. The discriminant is the stored tag.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Dictionary {
    /// A payload or other JSON.
    Json = 2,
    /// An authority's reply.
    Reply = 3,
    /// A signed XML file.
    File = 4,
    /// The text of a QR code.
    Qr = 5,
}

impl Dictionary {
    const ALL: [Self; 4] = [Self::Json, Self::Reply, Self::File, Self::Qr];

    fn as_bytes(self) -> &'static [u8] {
        match self {
            Self::Json => dictionaries::JSON,
            Self::Reply => dictionaries::REPLY,
            Self::File => dictionaries::FILE,
            Self::Qr => dictionaries::QR,
        }
        .as_bytes()
    }
}

/// Encodes any text, NUL included, in at most one byte more than its length.
pub fn compress(text: &str, dictionary: Dictionary) -> Vec<u8> {
    let compress_block = |bytes: &[u8]| block::compress_prepend_size_with_dict(bytes, dictionary.as_bytes());
    // The decoder accepts only canonical Base64, so encoding its output restores the text.
    let (tag, body) = if text.len() > MAX_DECOMPRESSED_BYTES {
        (RAW_TAG, text.into())
    } else if let Some(decoded) = decode_base64(text) {
        (BASE64_TAG, decoded)
    } else if dictionary == Dictionary::Qr
        && let Some((url, parameter)) = text.split_once(QR_PARAMETER)
        && let Some(decoded) = decode_base64(parameter)
    {
        (DECODED_QR_TAG, compress_block(&[url.as_bytes(), QR_PARAMETER.as_bytes(), &decoded].concat()))
    } else {
        (dictionary as u8, compress_block(text.as_bytes()))
    };
    if body.len() < text.len() {
        [&[tag], &body[..]].concat()
    } else {
        [&[RAW_TAG], text.as_bytes()].concat()
    }
}

/// The text that `compress` encoded, or `None` if `bytes` is not a valid encoding.
pub fn decompress(bytes: &[u8]) -> Option<String> {
    let (&tag, body) = bytes.split_first()?;
    match tag {
        RAW_TAG => String::from_utf8(body.to_vec()).ok(),
        BASE64_TAG => Some(BASE64_STANDARD.encode(body)),
        DECODED_QR_TAG => encode_qr_parameter(&decompress_block(body, Dictionary::Qr)?),
        _ => {
            let dictionary = Dictionary::ALL.into_iter().find(|dictionary| *dictionary as u8 == tag)?;
            String::from_utf8(decompress_block(body, dictionary)?).ok()
        }
    }
}

fn decode_base64(text: &str) -> Option<Vec<u8>> {
    // Rejects JSON and XML before the decoder allocates.
    let starts_as_base64 = text.starts_with(|first: char| !matches!(first, '{' | '[' | '<'));
    starts_as_base64.then(|| BASE64_STANDARD.decode(text).ok())?
}

fn decompress_block(body: &[u8], dictionary: Dictionary) -> Option<Vec<u8>> {
    let (length, data) = block::uncompressed_size(body).ok()?;
    if length > MAX_DECOMPRESSED_BYTES {
        return None;
    }
    block::decompress_with_dict(data, length, dictionary.as_bytes())
        .ok()
        .filter(|bytes| bytes.len() == length)
}

fn encode_qr_parameter(decoded: &[u8]) -> Option<String> {
    let index = decoded.windows(QR_PARAMETER.len()).position(|window| window == QR_PARAMETER.as_bytes())?;
    let (url, parameter) = decoded.split_at(index + QR_PARAMETER.len());
    Some(format!("{}{}", str::from_utf8(url).ok()?, BASE64_STANDARD.encode(parameter)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const QR_JSON: &str = r#"{"ver":1,"fecha":"2027-01-05","cuit":20111111112,"ptoVta":1,"tipoCmp":6,"nroCmp":1,"importe":1000,"moneda":"PES","ctz":1,"tipoCodAut":"E","codAut":99179915418120}"#;

    #[test]
    fn dictionaries_and_tags_match_their_pinned_values() {
        let actual = Dictionary::ALL
            .map(|dictionary| (dictionary as u8, hex::encode(openssl::sha::sha256(dictionary.as_bytes()))));
        let expected = [
            (2, "8ac0589803c36ce597e918312bc9f00356759005bfac79ce3c48211b86108583"),
            (3, "d5a704e718165bf2357c2bf6dca1c71203fdecc7284484ee606970f1c1aea73b"),
            (4, "3b41a9887af4bcb3791fb0721b26a510d32358cd73e4f031699684e51fbb9612"),
            (5, "ec083e79ba1e1ab63335b89a8b1728a43e4fc0dadbcf9488ec813979f96017e8"),
        ];
        assert_eq!(actual, expected.map(|(tag, hash)| (tag, hash.to_owned())));
    }

    #[test]
    fn compress_selects_the_encoding_by_content() {
        let qr = format!("https://www.arca.gob.ar/fe/qr/?p={}", BASE64_STANDARD.encode(QR_JSON));
        for (text, dictionary, expected_tag, max_length) in [
            ("", Dictionary::Json, 0, 1),
            ("a\0b", Dictionary::Reply, 0, 4),
            // Base64 with non-zero trailing bits, which decoding would not restore.
            ("QR==", Dictionary::File, 0, 5),
            ("UEsDBBQA", Dictionary::File, 1, 7),
            (&dictionaries::JSON[100..800], Dictionary::Json, 2, 50),
            (&qr, Dictionary::Qr, 6, 110),
        ] {
            let bytes = compress(text, dictionary);
            assert_eq!((bytes[0], decompress(&bytes).as_deref()), (expected_tag, Some(text)));
            assert!(bytes.len() <= max_length, "{text} takes {} bytes", bytes.len());
        }
    }

    #[test]
    fn decompress_rejects_invalid_encodings() {
        let valid = compress(&dictionaries::JSON[100..800], Dictionary::Json);
        let with_length = |length: u32| [&valid[..1], &length.to_le_bytes(), &valid[5..]].concat();
        let truncated = valid[..valid.len() - 1].to_vec();
        for bytes in [vec![], vec![7, 0], vec![0, 0xff], truncated, with_length(701), with_length(u32::MAX)] {
            assert_eq!(decompress(&bytes), None, "{bytes:?}");
        }
    }

    proptest! {
        #[test]
        fn decompress_restores_any_text(text in r"(?s:.{0,40})(\?p=)?([A-Za-z0-9+/]{4}){0,60}(..==)?") {
            for dictionary in Dictionary::ALL {
                prop_assert_eq!(decompress(&compress(&text, dictionary)), Some(text.clone()));
            }
        }

        #[test]
        fn decompress_does_not_panic_on_arbitrary_blocks(tag in 2..7u8, length: u8, data: Vec<u8>) {
            let text = decompress(&[&[tag, length, 0, 0, 0], &data[..]].concat());
            prop_assert!(text.is_none_or(|text| text.len() <= 2 * usize::from(length)));
        }
    }
}
