//! What a column's cells show about its type.

use super::numbers::{self, Number, Style};
use super::{ColumnType, Form, dates, excerpt};

/// What programs and people write for a missing value. They count as such among numbers, dates and booleans.
const MISSING_MARKS: [&str; 29] = [
    "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "(null)", "nil", "none", "nan", "-nan",
    "nat", r"\n", "-", "--", "–", "—", ".", "..", "?", "#div/0!", "#value!", "#ref!", "#name?",
    "#num!", "#null!", "#spill!", "#calc!",
];
/// A float holds every whole number up to this one.
const LARGEST_EXACT_WHOLE: u64 = 1 << 53;
/// After this many more other values than dates, a column is no longer searched for dates.
const MOST_VALUES_WITHOUT_DATES: u64 = 1_000;

pub(super) fn is_missing_mark(text: &str) -> bool {
    text.len() <= 7
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && MISSING_MARKS
            .iter()
            .any(|mark| text.eq_ignore_ascii_case(mark))
}

pub(super) fn boolean(text: &str, is_declared: bool) -> Option<bool> {
    let pairs = [
        ("true", "false"),
        ("yes", "no"),
        ("t", "f"),
        ("y", "n"),
        ("1", "0"),
    ];
    let spellings = pairs[..if is_declared { pairs.len() } else { 1 }]
        .iter()
        .flat_map(|&(yes, no)| [(yes, true), (no, false)]);
    spellings
        .into_iter()
        .find(|(word, _)| text.eq_ignore_ascii_case(word))
        .map(|(_, flag)| flag)
}

/// A cell that a message points to.
#[derive(Clone)]
pub(super) struct Sample {
    pub(super) text: String,
    pub(super) line: u64,
}

/// Keeps the first, though rows that were held back come later.
fn keep_first(kept: &mut Option<Sample>, text: &str, line: u64) {
    if kept.as_ref().is_none_or(|kept| line < kept.line) {
        *kept = Some(Sample {
            text: excerpt(text),
            line,
        });
    }
}

/// What a column's values allow, under each of two conventions: indexed by whether the second one holds.
#[derive(Default)]
pub(super) struct Readings {
    is_ruled_out: [bool; 2],
    /// Some value has a fraction, or a time of day.
    pub(super) is_fine: [bool; 2],
    /// The first value that the two read differently.
    pub(super) disputed: Option<Sample>,
    /// The value after which neither was left.
    pub(super) odd: Option<Sample>,
    /// How many values look as if they were of this type.
    pub(super) alike: u64,
}

impl Readings {
    pub(super) fn is_open(&self) -> bool {
        self.odd.is_none()
    }

    fn add(&mut self, is_fine: [Option<bool>; 2], differ: bool, text: &str, line: u64) {
        for (convention, is_fine) in is_fine.into_iter().enumerate() {
            self.is_ruled_out[convention] |= is_fine.is_none();
            self.is_fine[convention] |= is_fine == Some(true);
        }
        if differ {
            keep_first(&mut self.disputed, text, line);
        }
        if self.is_ruled_out == [true; 2] {
            self.rule_out(text, line);
        }
    }

    fn rule_out(&mut self, text: &str, line: u64) {
        self.is_ruled_out = [true; 2];
        keep_first(&mut self.odd, text, line);
    }

    /// The one convention that is left.
    pub(super) fn proven(&self) -> Option<bool> {
        (self.is_ruled_out[0] != self.is_ruled_out[1]).then_some(self.is_ruled_out[0])
    }

    /// The convention, or the value that needs one when there is none to `assume`.
    pub(super) fn settle(&self, assume: Option<bool>) -> Result<bool, &Sample> {
        self.proven()
            .or(assume)
            .map_or_else(|| self.disputed.as_ref().map_or(Ok(false), Err), Ok)
    }
}

/// What a column's numbers have around and in them.
#[derive(Default)]
pub(super) struct Figures {
    pub(super) unit: Option<String>,
    /// Some number other than zero has no unit.
    has_bare: bool,
    /// The first whole number that a float would change.
    pub(super) long_whole: Option<Sample>,
    with_plus: u64,
    has_negative: bool,
    fewest_digits: Option<usize>,
}

impl Figures {
    /// False if its unit is not that of the others. A price may lack its sign, but `0.47` beside `47%` is unclear.
    fn add(&mut self, number: Number<'_>, text: &str, line: u64) -> bool {
        self.with_plus += u64::from(text.starts_with('+'));
        self.has_negative |= number.digits.starts_with('-');
        self.fewest_digits = Some(
            number
                .digits
                .len()
                .min(self.fewest_digits.unwrap_or(usize::MAX)),
        );
        if number
            .whole
            .is_some_and(|whole| whole.unsigned_abs() > LARGEST_EXACT_WHOLE)
        {
            keep_first(&mut self.long_whole, text, line);
        }
        if number.unit.is_empty() {
            self.has_bare = self.has_bare || number.digits.contains(|c| matches!(c, '1'..='9'));
        } else if self.unit.get_or_insert_with(|| number.unit.to_owned()) != number.unit {
            return false;
        }
        !self.has_bare || self.unit.as_deref().is_none_or(super::units::is_currency)
    }

    /// For `count` whole numbers under this header.
    pub(super) fn are_phone_numbers(&self, header: &str, count: u64) -> bool {
        let is_phone_word = |word: &str| {
            ["phone", "telephone", "tel", "fax", "telefon", "phonenumber"].contains(&word)
        };
        let is_named = header
            .to_lowercase()
            .split(|c: char| !c.is_alphabetic())
            .any(is_phone_word);
        let digits = self.fewest_digits.unwrap_or(0);
        let is_dialled = (self.with_plus == count && digits >= 4)
            || ((self.with_plus > 0 || is_named) && digits >= 7);
        is_dialled && !self.has_negative && self.unit.is_none()
    }
}

#[derive(Default)]
pub(super) struct Evidence {
    pub(super) declared: Option<ColumnType>,
    /// How many cells are neither empty nor a mark for a missing value.
    pub(super) values: u64,
    pub(super) first: Option<Sample>,
    /// Each mark for a missing value, with how often it stands.
    pub(super) marks: Vec<(String, u64)>,
    pub(super) not_boolean: Option<Sample>,
    pub(super) numbers: Readings,
    pub(super) figures: Figures,
    pub(super) dates: Readings,
    /// Whether some time has no zone, and whether some has one.
    zones: [bool; 2],
    /// Not every value has its digits where the first has, and the same text around them.
    pub(super) shapes_differ: bool,
    buffers: [String; 2],
}

impl Evidence {
    pub(super) fn new(declared: Option<ColumnType>) -> Self {
        Self {
            declared,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, text: &str, form: Form, line: u64) {
        if is_missing_mark(text) {
            return self.add_mark(text);
        }
        self.values += 1;
        keep_first(&mut self.first, text, line);
        self.shapes_differ = self.shapes_differ
            || self
                .first
                .as_ref()
                .is_some_and(|first| !has_shape_of(text, &first.text));
        let is_declared = self.declared.is_some();
        if self.not_boolean.is_none()
            && (boolean(text, is_declared).is_none() || (form == Form::String && !is_declared))
        {
            keep_first(&mut self.not_boolean, text, line);
        }
        let is_number = self.add_number(text, form, line);
        self.add_date(text, line, is_number);
    }

    fn add_mark(&mut self, text: &str) {
        match self
            .marks
            .iter_mut()
            .find(|(mark, _)| mark.eq_ignore_ascii_case(text))
        {
            Some((_, count)) => *count += 1,
            None => self.marks.push((text.to_owned(), 1)),
        }
    }

    fn add_number(&mut self, text: &str, form: Form, line: u64) -> bool {
        if self.numbers.is_open() {
            let [point, comma] = &mut self.buffers;
            let read = |decimal_comma: bool, buffer| {
                let style = Style {
                    decimal_comma,
                    is_declared: self.declared.is_some(),
                };
                let is_ruled_out = self.numbers.is_ruled_out[usize::from(decimal_comma)];
                if is_ruled_out {
                    None
                } else {
                    numbers::read(text, form, style, buffer)
                }
            };
            let point = read(false, point);
            let comma = read(true, comma);
            let differ = point
                .zip(comma)
                .is_some_and(|(point, comma)| point.digits != comma.digits);
            self.numbers.add(
                [point, comma].map(|number| Some(number?.whole.is_none())),
                differ,
                text,
                line,
            );
            if point
                .or(comma)
                .is_some_and(|number| !self.figures.add(number, text, line))
            {
                self.numbers.rule_out(text, line);
            }
        }
        self.numbers.alike += u64::from(self.numbers.is_open() || numbers::resembles_number(text));
        self.numbers.is_open()
    }

    fn add_date(&mut self, text: &str, line: u64, is_number: bool) {
        if !self.dates.is_open() {
            let is_likely =
                !is_number && self.values < 2 * self.dates.alike + MOST_VALUES_WITHOUT_DATES;
            self.dates.alike += u64::from(is_likely && dates::is_date(text));
            return;
        }
        let [month_first, day_first] = if self.declared.is_some() {
            dates::read_declared(text)
        } else {
            dates::read(text)
        };
        let differ = month_first
            .zip(day_first)
            .is_some_and(|(one, other)| one != other);
        self.dates.add(
            [month_first, day_first].map(|moment| Some(moment?.has_time())),
            differ,
            text,
            line,
        );
        if let Some(moment) = month_first.or(day_first) {
            self.dates.alike += 1;
            self.zones[usize::from(moment.is_zoned)] = true;
            if self.zones == [true; 2] {
                self.dates.rule_out(text, line);
            }
        }
    }
}

fn has_shape_of(text: &str, other: &str) -> bool {
    text.len() == other.len()
        && text
            .bytes()
            .zip(other.bytes())
            .all(|(a, b)| a == b || (a.is_ascii_digit() && b.is_ascii_digit()))
}
