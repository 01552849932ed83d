//! Number and date formats by country.

use jiff::civil::Date;
use rust_decimal::Decimal;

#[derive(Clone, Copy)]
pub(crate) struct Locale {
    /// The ISO code of the local currency, which `symbol` represents.
    pub currency: &'static str,
    symbol: &'static str,
    thousands: char,
    point: char,
}

pub(crate) const ARGENTINA: Locale = Locale { currency: "ARS", symbol: "$", thousands: '.', point: ',' };
pub(crate) const PERU: Locale = Locale { currency: "PEN", symbol: "S/", thousands: ',', point: '.' };

impl Locale {
    /// Formats `amount` with at least two decimals.
    pub fn format_amount(self, amount: Decimal) -> String {
        self.format_decimal(amount, 2)
    }

    /// Prefixes the local symbol, or the code of a foreign `currency`.
    pub fn format_money(self, currency: &str, amount: Decimal) -> String {
        let symbol = if currency == self.currency { self.symbol } else { currency };
        let sign = if amount < Decimal::ZERO { "-" } else { "" };
        format!("{sign}{symbol} {}", self.format_amount(amount.abs()))
    }

    /// Formats `number` without trailing zeros.
    pub fn format_number(self, number: Decimal) -> String {
        self.format_decimal(number, 0)
    }

    pub fn format_percent(self, rate: Decimal) -> String {
        self.format_number(rate) + "%"
    }

    fn format_decimal(self, number: Decimal, min_decimals: usize) -> String {
        let digits = number.abs().normalize().to_string();
        let (integer_part, decimals) = digits.split_once('.').unwrap_or((&digits, ""));
        let mut text = String::from(if number < Decimal::ZERO { "-" } else { "" });
        for (index, digit) in integer_part.char_indices() {
            text.extend((index > 0 && (integer_part.len() - index) % 3 == 0).then_some(self.thousands));
            text.push(digit);
        }
        match decimals.len().max(min_decimals) {
            0 => text,
            width => format!("{text}{}{decimals:0<width$}", self.point),
        }
    }
}

pub(crate) fn format_date(date: Date) -> String {
    format!("{:02}/{:02}/{}", date.day(), date.month(), date.year())
}

#[cfg(test)]
mod tests {
    use rust_decimal::dec;

    use super::*;

    #[test]
    fn format_amount_with_each_locale_uses_its_separators() {
        assert_eq!(ARGENTINA.format_amount(dec!(1234567.5)), "1.234.567,50");
        assert_eq!(PERU.format_amount(dec!(-123456.789)), "-123,456.789");
        assert_eq!(PERU.format_amount(-dec!(0.000)), "0.00");
        assert_eq!(ARGENTINA.format_number(dec!(1000.00)), "1.000");
        assert_eq!(ARGENTINA.format_percent(dec!(10.50)), "10,5%");
    }
}
