//! The standard values of `format`, as tests of a string.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub(crate) type FormatTest = fn(&str) -> bool;

/// `None` for a format that is not enforced. `regex` is one, since its dialect is wider than any engine's here.
pub(crate) fn test_of(format: &str) -> Option<FormatTest> {
    Some(match format {
        "date" => is_date,
        "time" => is_time,
        "date-time" => |text| {
            text.split_once(['T', 't'])
                .is_some_and(|(date, time)| is_date(date) && is_time(time))
        },
        "duration" => is_duration,
        "email" => |text| text.is_ascii() && is_email(text),
        "idn-email" => is_email,
        "hostname" => |text| text.is_ascii() && is_hostname(text),
        "idn-hostname" => is_hostname,
        "ipv4" => |text| text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => |text| text.parse::<Ipv6Addr>().is_ok(),
        "ip" => |text| text.parse::<IpAddr>().is_ok(),
        "uri" => |text| text.is_ascii() && split_scheme(text).is_some() && is_reference(text),
        "uri-reference" => |text| text.is_ascii() && is_reference(text),
        "iri" => |text| split_scheme(text).is_some() && is_reference(text),
        "iri-reference" => is_reference,
        "uri-template" => is_template,
        "uuid" => is_uuid,
        "json-pointer" => is_pointer,
        "relative-json-pointer" => is_relative_pointer,
        _ => return None,
    })
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The numbers of a text such as `09:30`, if each has just the given width.
fn numbers<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i32; N]> {
    let mut pieces = text.split(separator);
    let mut numbers = [0; N];
    for (number, width) in numbers.iter_mut().zip(widths) {
        *number = pieces
            .next()
            .filter(|piece| piece.len() == width && is_digits(piece))?
            .parse()
            .ok()?;
    }
    pieces.next().is_none().then_some(numbers)
}

fn is_date(text: &str) -> bool {
    let Some([year, month, day]) = numbers(text, '-', [4, 2, 2]) else {
        return false;
    };
    let is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 => 28 + i32::from(is_leap_year),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    (1..=days).contains(&day)
}

fn is_time(text: &str) -> bool {
    let Some(start) = text.find(['Z', 'z', '+', '-']) else {
        return false;
    };
    let (clock, offset) = text.split_at(start);
    let minutes_ahead = match (&offset[..1], numbers(&offset[1..], ':', [2, 2])) {
        ("Z" | "z", _) if offset.len() == 1 => 0,
        ("+", Some([hours @ ..24, minutes @ ..60])) => hours * 60 + minutes,
        ("-", Some([hours @ ..24, minutes @ ..60])) => -(hours * 60 + minutes),
        _ => return false,
    };
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let Some([hour @ ..24, minute @ ..60, second]) = numbers(clock, ':', [2, 2, 2]) else {
        return false;
    };
    // A leap second ends a day of UTC.
    let ends_day = (hour * 60 + minute + 1 - minutes_ahead) % (24 * 60) == 0;
    is_digits(fraction) && second < 60 + i32::from(ends_day)
}

fn is_duration(text: &str) -> bool {
    let has_units = |mut amounts: &str, units: &str| {
        for unit in units.chars() {
            if let Some((_, rest)) = amounts
                .split_once(unit)
                .filter(|(amount, _)| is_digits(amount))
            {
                amounts = rest;
            }
        }
        amounts.is_empty()
    };
    let Some(amounts) = text.strip_prefix('P').filter(|amounts| !amounts.is_empty()) else {
        return false;
    };
    match amounts.split_once('T') {
        Some((days, hours)) => {
            !hours.is_empty() && has_units(days, "YMD") && has_units(hours, "HMS")
        }
        None => has_units(amounts, "YMD") || has_units(amounts, "W"),
    }
}

fn is_beyond_ascii(character: char) -> bool {
    !character.is_ascii() && !character.is_control() && !character.is_whitespace()
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.chars().count())
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '-' || is_beyond_ascii(c))
    };
    text.chars().count() <= 253 && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else {
        return false;
    };
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && atom.chars().all(|c| {
                c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c) || is_beyond_ascii(c)
            })
    };
    let is_local = match between(local, '"', '"') {
        Some(quoted) => {
            !quoted.contains(char::is_control)
                && !quoted.replace(r"\\", "").replace("\\\"", "").contains('"')
        }
        None => local.split('.').all(is_atom),
    };
    let is_domain = match between(domain, '[', ']') {
        Some(address) => {
            address.parse::<Ipv4Addr>().is_ok()
                || address
                    .strip_prefix("IPv6:")
                    .is_some_and(|address| address.parse::<Ipv6Addr>().is_ok())
        }
        None => is_hostname(domain),
    };
    is_local && is_domain
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// What follows the scheme, if there is one.
fn split_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once(':')?;
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    is_scheme.then_some(rest)
}

/// Whether it holds only escapes, the characters that every part of a URI may have, and these.
fn is_uri_text(text: &str, others: &str) -> bool {
    let starts_with_hex = |piece: &str| {
        piece
            .as_bytes()
            .get(..2)
            .is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    text.split('%').skip(1).all(starts_with_hex)
        && text.chars().all(|c| {
            c.is_ascii_alphanumeric()
                || "%-._~!$&'()*+,;=".contains(c)
                || others.contains(c)
                || is_beyond_ascii(c)
        })
}

fn is_reference(text: &str) -> bool {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let (text, query) = text.split_once('?').unwrap_or((text, ""));
    let rest = match split_scheme(text) {
        Some(rest) => rest,
        None if text
            .split('/')
            .next()
            .is_some_and(|first| first.contains(':')) =>
        {
            return false;
        }
        None => text,
    };
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
        None => ("", rest),
    };
    is_authority(authority)
        && [path, query, fragment]
            .iter()
            .all(|part| is_uri_text(part, ":@/?"))
}

fn is_authority(text: &str) -> bool {
    let (user, address) = text.split_once('@').unwrap_or(("", text));
    let host = match address.rsplit_once(':') {
        Some((host, port)) if port.is_empty() || is_digits(port) => host,
        _ => address,
    };
    let is_host = match between(host, '[', ']') {
        Some(literal) => literal.parse::<Ipv6Addr>().is_ok(),
        None => is_uri_text(host, ""),
    };
    is_host && is_uri_text(user, ":")
}

fn is_template(text: &str) -> bool {
    let is_literal = |literal: &str| is_uri_text(literal, ":@/?#[]");
    let is_variable = |variable: &str| {
        !variable.is_empty()
            && variable
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_.%:*".contains(c))
    };
    let is_expression = |expression: &str| {
        expression
            .strip_prefix(['+', '#', '.', '/', ';', '?', '&'])
            .unwrap_or(expression)
            .split(',')
            .all(is_variable)
    };
    let mut pieces = text.split('{');
    pieces.next().is_some_and(is_literal)
        && pieces.all(|piece| {
            piece.split_once('}').is_some_and(|(expression, literal)| {
                is_expression(expression) && is_literal(literal)
            })
        })
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text
            .bytes()
            .all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

fn is_pointer(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/'))
        && text
            .split('~')
            .skip(1)
            .all(|piece| piece.starts_with(['0', '1']))
}

fn is_relative_pointer(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let levels = &text[..text.len() - rest.len()];
    (levels == "0" || levels.starts_with(|c| c != '0')) && (rest == "#" || is_pointer(rest))
}
