//! Grains, lengths of time, and the periods that a filter's dates stand for.

use std::fmt;

use jiff::civil::{Date, DateTime};
use jiff::{Timestamp, ToSpan};

use crate::error::unknown;

const MOST_UNITS: u32 = 10_000;

/// A unit of time. A week starts on Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Grain {
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl Grain {
    pub(crate) const ALL: [Self; 8] = [
        Self::Second,
        Self::Minute,
        Self::Hour,
        Self::Day,
        Self::Week,
        Self::Month,
        Self::Quarter,
        Self::Year,
    ];

    pub(crate) fn name(self) -> &'static str {
        [
            "second", "minute", "hour", "day", "week", "month", "quarter", "year",
        ][self as usize]
    }

    /// In any letter case, and in the plural too.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase();
        match name.strip_suffix('s').unwrap_or(&name) {
            "nanosecond" | "microsecond" | "millisecond" => Ok(Self::Second),
            name => (Self::ALL.into_iter().find(|grain| grain.name() == name))
                .ok_or_else(|| unknown("grain", text, Self::ALL.map(Self::name))),
        }
    }

    /// The start of the period that holds this time.
    pub(crate) fn floor(self, time: DateTime) -> DateTime {
        let date = time.date();
        match self {
            Self::Second => date.at(time.hour(), time.minute(), time.second(), 0),
            Self::Minute => date.at(time.hour(), time.minute(), 0, 0),
            Self::Hour => date.at(time.hour(), 0, 0, 0),
            Self::Day => date.into(),
            Self::Week => date
                .saturating_sub(date.weekday().to_monday_zero_offset().days())
                .into(),
            Self::Month => date.first_of_month().into(),
            Self::Quarter => date
                .first_of_month()
                .saturating_sub(((date.month() - 1) % 3).months())
                .into(),
            Self::Year => date.first_of_year().into(),
        }
    }

    /// The first start of a period that is not before this time.
    pub(crate) fn ceil(self, time: DateTime) -> DateTime {
        let floor = self.floor(time);
        if floor == time {
            time
        } else {
            Length::one(self).after(floor)
        }
    }
}

impl fmt::Display for Grain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A number that is taken out of a date, such as its day of the week.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DatePart {
    Year,
    Quarter,
    Month,
    Day,
    /// From 1 for Monday.
    DayOfWeek,
    DayOfYear,
}

impl DatePart {
    pub(crate) const ALL: [Self; 6] = [
        Self::Year,
        Self::Quarter,
        Self::Month,
        Self::Day,
        Self::DayOfWeek,
        Self::DayOfYear,
    ];

    pub(crate) fn name(self) -> &'static str {
        ["year", "quarter", "month", "day", "dow", "doy"][self as usize]
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let found = Self::ALL
            .into_iter()
            .find(|part| part.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| unknown("date part", text, Self::ALL.map(Self::name)))
    }

    /// The coarsest at which it is known.
    pub(crate) fn grain(self) -> Grain {
        match self {
            Self::Year => Grain::Year,
            Self::Quarter => Grain::Quarter,
            Self::Month => Grain::Month,
            _ => Grain::Day,
        }
    }
}

/// Such as seven days.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Length {
    pub(crate) count: u32,
    pub(crate) grain: Grain,
}

impl Length {
    pub(crate) fn one(grain: Grain) -> Self {
        Self { count: 1, grain }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let parts = text
            .trim()
            .split_once(char::is_whitespace)
            .and_then(|(count, grain)| count.parse().ok().zip(Some(grain)));
        let (count, grain) =
            parts.ok_or_else(|| format!("`{text}` is no length of time; write it as `7 days`"))?;
        Ok(Self {
            count,
            grain: Grain::parse(grain)?,
        })
    }

    pub(crate) fn check(self) -> Result<(), String> {
        if (1..=MOST_UNITS).contains(&self.count) {
            Ok(())
        } else {
            Err(format!("a length of time is 1 to {MOST_UNITS} of its unit"))
        }
    }

    /// Whether it leads from the start of one period of the grain to some time within a period, and never to a start.
    pub(crate) fn splits(self, grain: Grain) -> bool {
        let seconds = |grain| match grain {
            Grain::Second => 1,
            Grain::Minute => 60,
            Grain::Hour => 3_600,
            _ => 86_400,
        };
        !(self.count * seconds(self.grain)).is_multiple_of(seconds(grain))
    }

    /// In a unit that every database has.
    pub(crate) fn plainly(self) -> (i64, Grain) {
        let count = i64::from(self.count);
        match self.grain {
            Grain::Week => (count * 7, Grain::Day),
            Grain::Quarter => (count * 3, Grain::Month),
            grain => (count, grain),
        }
    }

    fn span(self) -> jiff::Span {
        match self.plainly() {
            (count, Grain::Second) => count.seconds(),
            (count, Grain::Minute) => count.minutes(),
            (count, Grain::Hour) => count.hours(),
            (count, Grain::Day) => count.days(),
            (count, Grain::Month) => count.months(),
            (count, _) => count.years(),
        }
    }

    pub(crate) fn after(self, time: DateTime) -> DateTime {
        time.saturating_add(self.span())
    }

    pub(crate) fn before(self, time: DateTime) -> DateTime {
        time.saturating_sub(self.span())
    }
}

/// How far back an input of a metric looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Offset {
    By(Length),
    ToStartOf(Grain),
}

impl Offset {
    /// The farthest that it looks.
    pub(crate) fn reach(self) -> Length {
        match self {
            Self::By(length) => length,
            Self::ToStartOf(grain) => Length::one(grain),
        }
    }
}

/// From its start up to, but without, its end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Range {
    pub(crate) start: Option<DateTime>,
    pub(crate) end: Option<DateTime>,
}

/// The start and the length of what `2024`, `2024-Q2`, `2024-05`, `2024-05-17` or a time of day stands for.
pub(crate) fn period(text: &str) -> Option<(DateTime, Grain)> {
    let text = text.trim();
    let day = |text: &str, grain| Some((text.parse::<Date>().ok()?.into(), grain));
    let found: Option<(DateTime, Grain)> =
        match (text.len(), text.get(4..)?.trim_start_matches(['-', ' '])) {
            (4, _) => day(&format!("{text}-01-01"), Grain::Year),
            (_, quarter @ ("Q1" | "Q2" | "Q3" | "Q4")) => day(
                &format!(
                    "{}-{:02}-01",
                    &text[..4],
                    (quarter.as_bytes()[1] - b'1') * 3 + 1
                ),
                Grain::Quarter,
            ),
            (7, _) => day(&format!("{text}-01"), Grain::Month),
            (10, _) => day(text, Grain::Day),
            (..10, _) => None,
            _ => {
                let in_utc = text
                    .parse()
                    .map(|instant: Timestamp| jiff::tz::Offset::UTC.to_datetime(instant));
                in_utc
                    .or_else(|_| text.parse())
                    .ok()
                    .map(|time| (Grain::Second.floor(time), Grain::Second))
            }
        };
    found.filter(|(start, _)| start.year() >= 1)
}

/// A midnight is its date alone, which as text sorts before every time of that day.
pub(crate) fn spelt(time: DateTime) -> String {
    let time = Grain::Second.floor(time);
    if Grain::Day.floor(time) == time {
        time.date().to_string()
    } else {
        format!("{} {}", time.date(), time.time())
    }
}
