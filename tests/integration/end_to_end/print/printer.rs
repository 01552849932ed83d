//! An ESC/POS decoder that accepts only the basic commands, and panics on any other byte.

/// Code page 850 from 0x80.
const UPPER_HALF: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
    └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

#[derive(Default)]
pub struct Receipt {
    pub text: String,
    /// The rows of every image, as wide as the paper, with black as 0.
    pub dots: Vec<u8>,
}

impl Receipt {
    pub fn decode(bytes: &[u8], width: usize) -> Self {
        let mut rest = bytes.strip_prefix(b"\x1b@\x1c.\x1bt\x02").expect("a reset and code page 850");
        let mut receipt = Self::default();
        assert!(
            !rest.windows(2).any(|pair| matches!(pair, [0x10, 0x04 | 0x05 | 0x14])),
            "a real-time command"
        );
        loop {
            rest = match *rest {
                [0x1b, b'd', _, 0x1d, b'V', 1] => break,
                [0x1b, b'!', mode, ref rest @ ..] if mode & !0x18 == 0 => rest,
                [0x1d, b'v', b'0', 0, row_bytes, 0, rows, 0, ref rest @ ..] => {
                    let (image, rest) = rest.split_at(usize::from(row_bytes) * usize::from(rows));
                    assert!(usize::from(row_bytes) * 8 <= width, "an image is wider than the paper");
                    for row in image.chunks(row_bytes.into()) {
                        let is_black = |x: usize| row.get(x / 8).is_some_and(|byte| byte << (x % 8) >= 0x80);
                        receipt.dots.extend((0..width).map(|x| if is_black(x) { 0 } else { 255 }));
                    }
                    rest
                }
                [byte @ (b'\n' | b' '..=b'~' | 0x80..), ref rest @ ..] => {
                    let upper = byte.checked_sub(0x80).and_then(|index| UPPER_HALF.chars().nth(index.into()));
                    receipt.text.push(upper.unwrap_or(byte.into()));
                    rest
                }
                _ => panic!("an unknown command {:02x?} after\n{}", &rest[..rest.len().min(4)], receipt.text),
            };
        }
        assert!(receipt.text.lines().all(|line| line.chars().count() <= width / 12), "{}", receipt.text);
        receipt
    }
}
