//! Amounts in Spanish words, for legend 1000.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

const UNITS: &str = "CERO UNO DOS TRES CUATRO CINCO SEIS SIETE OCHO NUEVE DIEZ ONCE DOCE TRECE CATORCE QUINCE \
    DIECISÉIS DIECISIETE DIECIOCHO DIECINUEVE VEINTE VEINTIUNO VEINTIDÓS VEINTITRÉS VEINTICUATRO VEINTICINCO \
    VEINTISÉIS VEINTISIETE VEINTIOCHO VEINTINUEVE";
const TENS: &str = "TREINTA CUARENTA CINCUENTA SESENTA SETENTA OCHENTA NOVENTA";
const HUNDREDS: &str = "CIENTO DOSCIENTOS TRESCIENTOS CUATROCIENTOS QUINIENTOS SEISCIENTOS SETECIENTOS \
    OCHOCIENTOS NOVECIENTOS";

/// `amount` must be non-negative and have at most twelve integer digits.
pub(in crate::sunat) fn format_amount_in_words(amount: Decimal, currency: &str) -> String {
    let cents = (amount * Decimal::ONE_HUNDRED).to_u64().unwrap_or_default();
    let currency = match currency {
        "PEN" => "SOLES",
        "USD" => "DÓLARES AMERICANOS",
        "EUR" => "EUROS",
        other => other,
    };
    format!("SON {} CON {:02}/100 {currency}", spell_number(cents / 100), cents % 100)
}

fn spell_number(number: u64) -> String {
    let get_word =
        |list: &str, index: u64| list.split(' ').nth(index as usize).unwrap_or_default().to_owned();
    let (head, separator, rest) = match number {
        0..30 => return get_word(UNITS, number),
        30..100 => (get_word(TENS, number / 10 - 3), " Y ", number % 10),
        100 => return "CIEN".to_owned(),
        101..1_000 => (get_word(HUNDREDS, number / 100 - 1), " ", number % 100),
        1_000..2_000 => ("MIL".to_owned(), " ", number % 1_000),
        2_000..1_000_000 => (spell_before_noun(number / 1_000) + " MIL", " ", number % 1_000),
        1_000_000..2_000_000 => ("UN MILLÓN".to_owned(), " ", number % 1_000_000),
        _ => (spell_before_noun(number / 1_000_000) + " MILLONES", " ", number % 1_000_000),
    };
    if rest == 0 { head } else { head + separator + &spell_number(rest) }
}

/// UNO loses its last letter before a noun.
fn spell_before_noun(number: u64) -> String {
    spell_number(number).replace("VEINTIUNO", "VEINTIÚN").replace("UNO", "UN")
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    #[test]
    fn format_amount_in_words_with_boundary_values_returns_spanish_text() {
        assert_eq!(format_amount_in_words(dec!(120.24), "PEN"), "SON CIENTO VEINTE CON 24/100 SOLES");
        assert_eq!(format_amount_in_words(dec!(0.5), "USD"), "SON CERO CON 50/100 DÓLARES AMERICANOS");
        assert_eq!(spell_number(100_101), "CIEN MIL CIENTO UNO");
        assert_eq!(spell_number(21_031_001), "VEINTIÚN MILLONES TREINTA Y UN MIL UNO");
        assert_eq!(spell_number(1_001_001_000), "MIL UN MILLONES MIL");
        assert!(format_amount_in_words(dec!(454_454_454_454.44), "USD").chars().count() <= 200);
    }
}
