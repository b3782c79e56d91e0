//! The units that may stand beside a number, or in a row below the header.

const CURRENCY_SIGNS: &str = "$€£¥₹₩₽₺₪₫₴₦฿¢";
const CURRENCIES: [&str; 27] = [
    "A$", "AUD", "BRL", "C$", "CA$", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HK$", "INR",
    "JPY", "Kč", "MXN", "NOK", "NZ$", "NZD", "PLN", "R$", "SEK", "US$", "USD", "kr", "zł",
];
const MEASURES: [&str; 56] = [
    "%", "‰", "°", "°C", "°F", "GB", "Hz", "KB", "L", "MB", "MW", "MWh", "Pa", "TB", "V", "W",
    "bar", "cm", "days", "deg", "degC", "ft", "g", "h", "hPa", "ha", "hours", "kB", "kPa", "kW",
    "kWh", "kcal", "kg", "km", "km/h", "km²", "l", "lb", "lbs", "m", "m/s", "m²", "m³", "mL", "mg",
    "mi", "min", "ml", "mm", "mph", "ms", "oz", "ppm", "s", "t", "years",
];

pub(super) fn is_currency_sign(character: char) -> bool {
    !character.is_ascii_alphanumeric() && CURRENCY_SIGNS.contains(character)
}

pub(super) fn is_currency(text: &str) -> bool {
    let mut characters = text.chars();
    match (characters.next(), characters.next()) {
        (Some(only), None) => is_currency_sign(only),
        _ => CURRENCIES.contains(&text),
    }
}

pub(super) fn is_unit(text: &str) -> bool {
    is_currency(text) || MEASURES.contains(&text)
}

/// The unit that a cell of a row of units names, such as `kg`, `mg/l` or `[knots]`.
pub(super) fn named_by(cell: &str) -> Option<&str> {
    let bracketed = [('[', ']'), ('(', ')')]
        .into_iter()
        .find_map(|(open, close)| cell.strip_prefix(open)?.strip_suffix(close));
    match bracketed {
        Some(unit) => (!unit.starts_with(|c: char| c.is_ascii_digit())).then_some(unit),
        None => (is_unit(cell) || cell.split('/').all(is_unit)).then_some(cell),
    }
}
