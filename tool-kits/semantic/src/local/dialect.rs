//! The SQL that differs between SQLite, PostgreSQL and DuckDB.
//!
//! In each, a period is its first day, or its first instant if it is shorter than a day.

use toolwright_sql::Engine;

use crate::Grain;
use crate::time::{DatePart, Length};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
    DuckDb,
}

impl Dialect {
    pub(super) fn of(engine: Engine) -> Self {
        match engine {
            Engine::Sqlite => Self::Sqlite,
            Engine::DuckDb => Self::DuckDb,
            _ => Self::Postgres,
        }
    }

    pub(super) fn part(self, part: DatePart, time: &str) -> String {
        if self != Self::Sqlite {
            let name = if part == DatePart::DayOfWeek {
                "isodow"
            } else {
                part.name()
            };
            return format!("CAST(EXTRACT({name} FROM {time}) AS integer)");
        }
        let number = |code: &str| format!("CAST(strftime('{code}', {time}) AS INTEGER)");
        match part {
            DatePart::Year => number("%Y"),
            DatePart::Quarter => format!("(({} + 2) / 3)", number("%m")),
            DatePart::Month => number("%m"),
            DatePart::Day => number("%d"),
            DatePart::DayOfWeek => number("%u"),
            DatePart::DayOfYear => number("%j"),
        }
    }

    /// In any letter case.
    pub(super) fn contains(self, value: &str, part: &str) -> String {
        match self {
            Self::Sqlite => format!("instr(casefold(CAST({value} AS TEXT)), casefold({part})) > 0"),
            _ => format!("strpos(lower(CAST({value} AS text)), lower({part})) > 0"),
        }
    }

    /// The period that holds a time.
    pub(super) fn period(self, grain: Grain, time: &str) -> String {
        match (self, grain) {
            (Self::Sqlite, _) => format!("date_trunc('{grain}', {time})"),
            (_, Grain::Day) => format!("CAST({time} AS date)"),
            (_, _) => self.as_period(
                grain,
                &format!("date_trunc('{grain}', CAST({time} AS timestamp))"),
            ),
        }
    }

    /// A time that is known to start a period, in the form of one.
    pub(super) fn as_period(self, grain: Grain, time: &str) -> String {
        match (self, grain < Grain::Day) {
            (Self::Sqlite, true) => format!("datetime({time})"),
            (Self::Sqlite, false) => format!("date({time})"),
            (_, true) => time.to_owned(),
            (_, false) => format!("CAST({time} AS date)"),
        }
    }

    pub(super) fn after(self, grain: Grain, time: &str, length: Length) -> String {
        self.moved(grain, time, '+', length)
    }

    pub(super) fn before(self, grain: Grain, time: &str, length: Length) -> String {
        self.moved(grain, time, '-', length)
    }

    /// A month before the 31st of March is the last day of February.
    fn moved(self, grain: Grain, time: &str, sign: char, length: Length) -> String {
        let (count, unit) = length.plainly();
        let floor = if unit > Grain::Day { ", 'floor'" } else { "" };
        self.as_period(
            grain,
            &match self {
                Self::Sqlite => format!("{time}, '{sign}{count} {unit}'{floor}"),
                _ => format!("({time} {sign} INTERVAL '{count} {unit}')"),
            },
        )
    }

    /// The body of the table `name`: the `columns` of each row of `from`, with every `t` from `start` up to but without `end`.
    pub(super) fn series(
        self,
        name: &str,
        unit: Grain,
        [start, end]: [&str; 2],
        column: Option<&str>,
        from: &str,
    ) -> String {
        let (kept, renamed) = column.map_or_else(Default::default, |column| {
            ("anchor, ", format!("{column} AS anchor, "))
        });
        let bounds = format!("(SELECT {renamed}{start} AS t, {end} AS stop{from}) AS bounds");
        match self {
            Self::Sqlite => {
                let next = self.after(unit, "t", Length::one(unit));
                // The year 10000 is null to SQLite.
                let first = format!(
                    "SELECT {kept}t, COALESCE(stop, '9999-12-31') AS stop FROM {bounds} WHERE t < COALESCE(stop, '9999-12-31')"
                );
                format!(
                    "{first}\nUNION ALL\nSELECT {kept}{next}, stop FROM {name} WHERE {next} < stop"
                )
            }
            // Subqueries spare it a lateral join, which is slow here.
            Self::DuckDb if column.is_none() => {
                let (count, step) = Length::one(unit).plainly();
                let each = self.as_period(unit, "step");
                let [start, end] =
                    [start, end].map(|bound| format!("(SELECT CAST({bound} AS timestamp){from})"));
                format!(
                    "SELECT {each} AS t\nFROM range({start}, {end}, INTERVAL '{count} {step}') AS steps(step)"
                )
            }
            _ => {
                let (count, step) = Length::one(unit).plainly();
                let each = self.as_period(unit, "step");
                // After one empty series, DuckDB 1.5.1 gives nothing for the rows that follow.
                let steps = format!(
                    "generate_series(CAST(t AS timestamp), CAST(GREATEST(t, stop) AS timestamp), INTERVAL '{count} {step}')"
                );
                format!(
                    "SELECT {kept}{each} AS t\nFROM {bounds}, {steps} AS steps(step)\nWHERE step < stop"
                )
            }
        }
    }

    pub(super) fn percentile(self, function: &str, fraction: f64, value: &str) -> String {
        match self {
            Self::Sqlite => format!("{function}({value}, {fraction:?})"),
            _ => format!("{function}({fraction:?}) WITHIN GROUP (ORDER BY {value})"),
        }
    }
}
