//! Dates and times as people write them.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const EXCEL_EPOCH: DateTime = jiff::civil::date(1899, 12, 30).at(0, 0, 0, 0);
const LONGEST_BYTES: usize = 48;
/// As in POSIX, `69` is 1969 and `68` is 2068.
const FIRST_YEAR_OF_LAST_CENTURY: i16 = 69;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Moment {
    /// In UTC, if it had a zone.
    pub(super) time: DateTime,
    pub(super) is_zoned: bool,
}

impl Moment {
    pub(super) fn has_time(self) -> bool {
        self.time.time() != Time::midnight()
    }
}

/// What it means where the month comes first, and where the day does.
pub(super) fn read(text: &str) -> [Option<Moment>; 2] {
    if !(6..=LONGEST_BYTES).contains(&text.len()) {
        return [None; 2];
    }
    let time_starts = text
        .find(':')
        .and_then(|colon| text[..colon].rfind([' ', 'T']));
    let (date, time) = time_starts.map_or((text, None), |at| {
        (
            text[..at].trim_end_matches([',', ' ']),
            Some(&text[at + 1..]),
        )
    });
    let Some((time, offset)) = time.map_or(Some((Time::midnight(), None)), time_of_day) else {
        return [None; 2];
    };
    days(date).unwrap_or_default().map(|date| {
        let time = date?.to_datetime(time);
        Some(Moment {
            time: offset.map_or(Some(time), |offset| time.checked_sub(offset).ok())?,
            is_zoned: offset.is_some(),
        })
    })
}

/// For a column that the user has said holds dates, where `20240131` is one too, and so is Excel's count of days, `45322`.
pub(super) fn read_declared(text: &str) -> [Option<Moment>; 2] {
    match (number::<i64>(text), text.len()) {
        (Some(_), 8) => read(&format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..])),
        (Some(days), 5) => {
            [EXCEL_EPOCH
                .checked_add(SignedDuration::from_hours(24 * days))
                .ok()
                .map(|time| Moment {
                    time,
                    is_zoned: false,
                }); 2]
        }
        _ => read(text),
    }
}

pub(super) fn is_date(text: &str) -> bool {
    read(text).iter().any(Option::is_some)
}

fn days(text: &str) -> Option<[Option<Date>; 2]> {
    let mut parts = text
        .split(['-', '/', '.', ',', ' '])
        .filter(|part| !part.is_empty());
    let (first, second, third, None) = (parts.next()?, parts.next()?, parts.next()?, parts.next())
    else {
        return None;
    };
    let day = |year: &str, month: i8, day: &str| {
        let year = match (year.len(), number::<i16>(year)?) {
            (4, year @ 1000..) => year,
            (2, year) => {
                year + if year < FIRST_YEAR_OF_LAST_CENTURY {
                    2000
                } else {
                    1900
                }
            }
            _ => return None,
        };
        Date::new(
            year,
            month,
            small(day.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']))?,
        )
        .ok()
    };
    let only = |date| Some([date; 2]);
    match (month(first), month(second)) {
        (Some(month), _) => only(day(third, month, second)),
        (_, Some(month)) if first.len() == 4 && number::<i16>(first).is_some() => {
            only(day(first, month, third))
        }
        (_, Some(month)) => only(day(third, month, first)),
        _ if text.contains(',') || !text.contains(['-', '/', '.']) || !text.starts_with(first) => {
            None
        }
        _ if first.len() == 4 => only(day(first, small(second)?, third)),
        // `1.2.10` is a version, and `12-10-24` may be a code.
        _ if third.len() != 4
            && !text.contains('/')
            && !(text.len() == 8 && text.contains('.')) =>
        {
            None
        }
        // Nobody who writes the month first uses dots.
        _ if text.contains('.') => only(day(third, small(second)?, first)),
        _ => Some([
            day(third, small(first)?, second),
            day(third, small(second)?, first),
        ]),
    }
}

fn month(word: &str) -> Option<i8> {
    let is_named = |name: &&str| {
        word.len() >= 3
            && name
                .get(..word.len())
                .is_some_and(|head| head.eq_ignore_ascii_case(word))
    };
    MONTHS
        .iter()
        .position(is_named)
        .map(|index| index as i8 + 1)
}

fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| text.parse().ok())?
}

fn small(text: &str) -> Option<i8> {
    number(text).filter(|_| text.len() <= 2)
}

/// The time, and how far its zone is ahead of UTC.
fn time_of_day(text: &str) -> Option<(Time, Option<SignedDuration>)> {
    let (clock, rest) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.')
            .unwrap_or(text.len()),
    );
    let (hour, minutes) = clock.split_once(':')?;
    let (hour, offset) = match (small(hour)?, &*rest.trim().to_ascii_uppercase()) {
        (hour, "") => (hour, None),
        (hour @ 1..=12, half @ ("AM" | "PM")) => {
            (hour % 12 + if half == "PM" { 12 } else { 0 }, None)
        }
        (hour, "Z" | "UTC") => (hour, Some(SignedDuration::ZERO)),
        (hour, zone) => {
            let digits = zone.strip_prefix(['+', '-'])?.replace(':', "");
            let hours = number::<i64>(digits.get(..2)?)?;
            let minutes = if digits.len() == 2 {
                0
            } else {
                small(&digits[2..])?.into()
            };
            (
                hour,
                Some(
                    SignedDuration::from_mins(hours * 60 + minutes)
                        * if zone.starts_with('-') { -1 } else { 1 },
                ),
            )
        }
    };
    Some((format!("{hour:02}:{minutes}").parse().ok()?, offset))
}
