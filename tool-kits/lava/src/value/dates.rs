//! Reading dates. A template's dates have no zone of their own: all are in the zone of the run.

use std::cell::RefCell;

use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, Unit};

use super::convert::LONGEST_SCALAR;

const AMERICAN_DATES: [&str; 9] = [
    "%m/%d/%Y",
    "%m-%d-%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%b %d, %Y",
    "%b %d %Y",
    "%d-%b-%Y",
    "%d %B %Y",
    "%Y-%m-%d",
];
const TIMES: [&str; 6] = [
    "",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %I %p",
    " %H:%M",
    " %H:%M:%S",
];

thread_local! {
    /// Any comparison may read a text as a date, and a run never leaves its thread.
    static ZONE: RefCell<TimeZone> = const { RefCell::new(TimeZone::UTC) };
}

/// Until it is dropped, this thread's dates are in the zone.
pub(crate) struct InZone(TimeZone);

impl InZone {
    pub(crate) fn enter(zone: &TimeZone) -> Self {
        Self(ZONE.replace(zone.clone()))
    }
}

impl Drop for InZone {
    fn drop(&mut self) {
        ZONE.set(self.0.clone());
    }
}

pub(crate) fn now() -> DateTime {
    let time = local(Timestamp::now());
    let whole_seconds = jiff::civil::DateTimeRound::new()
        .smallest(Unit::Second)
        .mode(jiff::RoundMode::Trunc);
    time.round(whole_seconds).unwrap_or(time)
}

fn local(instant: Timestamp) -> DateTime {
    ZONE.with_borrow(|zone| zone.to_datetime(instant))
}

/// As `2024-05-17 09:30:00-07:00`, for a database that would otherwise take it to be in a zone of its own.
pub(crate) fn with_offset(time: DateTime) -> Option<String> {
    let zoned = ZONE.with_borrow(|zone| zone.to_zoned(time)).ok()?;
    Some(zoned.strftime("%Y-%m-%d %H:%M:%S%.f%:z").to_string())
}

pub(crate) fn offset_seconds(time: DateTime) -> Option<i32> {
    let zoned = ZONE.with_borrow(|zone| zone.to_zoned(time)).ok()?;
    Some(zoned.offset().seconds())
}

pub(crate) fn is_in_utc() -> bool {
    ZONE.with_borrow(|zone| *zone == TimeZone::UTC)
}

/// ISO 8601, or `Now`. A time with an offset is converted.
pub(super) fn parse_iso(text: &str) -> Option<DateTime> {
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST_SCALAR)?;
    if text.eq_ignore_ascii_case("now") {
        return Some(now());
    }
    match text.parse() {
        Ok(instant) => Some(local(instant)),
        Err(_) => text.parse().ok().filter(|_| text.contains('-')),
    }
}

/// Such as `5/17/2024 9:30 AM` or `May 17, 2024`. The year has four digits.
pub(super) fn parse_american(text: &str) -> Option<DateTime> {
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST_SCALAR)?;
    if !text
        .split(|c: char| !c.is_ascii_digit())
        .any(|digits| digits.len() == 4)
    {
        return None;
    }
    AMERICAN_DATES.iter().find_map(|date| {
        let (day, length) = BrokenDownTime::parse_prefix(date, text).ok()?;
        let day = day.to_date().ok().filter(|day| day.year() >= 1000)?;
        let rest = text.get(length..)?;
        TIMES.iter().find_map(|time| {
            let parsed = BrokenDownTime::parse(time, rest).ok()?;
            Some(if rest.is_empty() {
                day.into()
            } else {
                day.to_datetime(parsed.to_time().ok()?)
            })
        })
    })
}
