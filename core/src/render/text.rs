//! Converts user text to printable characters, and wraps it into lines.
//!
//! All output is Latin-1, which both the standard PDF fonts and the printer's code page cover completely.

/// U+0100 to U+017F without their diacritics.
const UNACCENTED_LETTERS: &[u8; 128] = b"AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlL\
    lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";

/// Converts `text` to Latin-1 with no control characters except line feeds. Unmappable characters become `?`.
fn to_printable(text: &str) -> String {
    let mut latin = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\u{2028}' | '\u{2029}' => latin.push('\n'),
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => {}
            '\u{fe00}'..='\u{fe0f}' | '\u{feff}' => {}
            _ if character.is_control() || character.is_whitespace() => latin.push(' '),
            '\0'..='ÿ' => latin.push(character),
            '\u{100}'..='\u{17f}' => latin.push(UNACCENTED_LETTERS[character as usize - 0x100].into()),
            '\u{300}'..='\u{36f}' => {
                let base = latin.pop();
                latin.extend(base.map(|base| compose_accent(base, character).unwrap_or(base)));
            }
            '\u{2010}'..='\u{2015}' | '−' => latin.push('-'),
            '‘' | '’' | '′' => latin.push('\''),
            '“' | '”' | '″' => latin.push('"'),
            '•' => latin.push('·'),
            '…' => latin.push_str("..."),
            '€' => latin.push_str("EUR"),
            '™' => latin.push_str("(TM)"),
            _ => latin.push('?'),
        }
    }
    latin
}

/// Returns the composition of `base` and a combining `accent`, if Latin-1 has it.
fn compose_accent(base: char, accent: char) -> Option<char> {
    unicode_normalization::char::compose(base, accent).filter(|composed| *composed <= 'ÿ')
}

/// Character widths, in any consistent unit.
pub(crate) trait FontMetrics: Copy {
    fn measure_char(self, character: char) -> f32;

    fn measure_text(self, text: &str) -> f32 {
        text.chars().map(|character| self.measure_char(character)).sum()
    }

    /// Wraps `text` into non-empty printable lines of at most `max_width`, between words where possible.
    fn wrap_text(self, text: &str, max_width: f32) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for paragraph in to_printable(text).split('\n') {
            let mut used = f32::INFINITY;
            for word in paragraph.split(' ').filter(|word| !word.is_empty()) {
                let fits = used + self.measure_char(' ') + self.measure_text(word) <= max_width;
                if !fits {
                    used = f32::INFINITY;
                }
                for character in fits.then_some(' ').into_iter().chain(word.chars()) {
                    used += self.measure_char(character);
                    match lines.last_mut() {
                        Some(line) if fits || used <= max_width => line.push(character),
                        _ => {
                            lines.push(character.into());
                            used = self.measure_char(character);
                        }
                    }
                }
            }
        }
        lines
    }

    /// Lines with a label at the left, and its value at the right of the last one or below it.
    fn justify_pair(self, label: &str, value: &str, max_width: f32) -> Vec<(String, String)> {
        let mut lines: Vec<_> =
            self.wrap_text(label, max_width).into_iter().map(|line| (line, String::new())).collect();
        for part in self.wrap_text(value, max_width) {
            match lines.last_mut() {
                Some((left, right))
                    if right.is_empty()
                        && self.measure_text(left) + self.measure_char(' ') + self.measure_text(&part)
                            <= max_width =>
                {
                    *right = part;
                }
                _ => lines.push((String::new(), part)),
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::render::escpos::Monospace;

    #[test]
    fn to_printable_with_unicode_text_returns_latin_1() {
        assert_eq!(to_printable("Mun\u{303}oz “Dvořák” – 5 € 🧉\u{fe0f}"), "Muñoz \"Dvorák\" - 5 EUR ?");
        assert_eq!(to_printable("a\u{30a} r\u{30c}"), "å r");
        assert_eq!(to_printable("\u{301}a\x1b@\x10\x14\u{9b}b"), "a @   b");
    }

    #[test]
    fn wrap_text_with_long_word_splits_it() {
        assert_eq!(
            Monospace.wrap_text("a bb  ccc\r\n\r\ndddddddd e", 6.0),
            ["a bb", "ccc", "dddddd", "dd e"]
        );
        let justify_pair = |max_width| Monospace.justify_pair("Total", "1,00", max_width);
        assert_eq!(justify_pair(10.0), [("Total".into(), "1,00".into())]);
        assert_eq!(justify_pair(9.0), [("Total".into(), String::new()), (String::new(), "1,00".into())]);
    }

    proptest! {
        #[test]
        fn wrap_text_with_any_input_fits_and_keeps_all_characters(characters: Vec<char>, max_width in 1_u8..40) {
            let text = String::from_iter(characters);
            let lines = Monospace.wrap_text(&text, max_width.into());
            prop_assert!(lines.iter().all(|line| line.chars().count() <= max_width.into()));
            prop_assert!(lines.concat().chars().all(|character| !character.is_control() && character <= 'ÿ'));
            prop_assert_eq!(lines.concat().replace(' ', ""), to_printable(&text).replace([' ', '\n'], ""));
        }
    }
}
