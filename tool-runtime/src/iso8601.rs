//! The types of the `time` crate as text. schemars has no schemas for them, and their own serde form is a list of numbers.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use time::format_description::well_known::{Iso8601 as WellKnown, Rfc3339};
use time::{Date, OffsetDateTime, PrimitiveDateTime, Time, UtcDateTime};
use toolwright_core::__private::{Parameter, StandsFor, parameter_read_as};

use crate::__private::Of;
use crate::{Outcome, ToolError};

/// A date or a time of the `time` crate, or an `Option` or a `Vec` of one, as text such as `2024-05-17T09:30:00Z`.
///
/// A tool's parameters and its result are read and written this way without it, as are the fields of a
/// [`#[data]`](macro@crate::data) type that are an `OffsetDateTime`, a `PrimitiveDateTime` or start with `time::`. Name it on any other field:
///
/// ```
/// # use schemars::JsonSchema;
/// # use serde::Deserialize;
/// use time::Date;
///
/// #[derive(Deserialize, JsonSchema)]
/// struct Deadline {
///     #[serde(with = "toolwright::Iso8601::<Date>")]
///     day: Date,
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Iso8601<T>(T);

impl<T: Temporal> Iso8601<T> {
    /// For `#[serde(with = "..")]`.
    ///
    /// # Errors
    ///
    /// The value cannot be written in this format.
    pub fn serialize<S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
        value
            .to_wire()
            .map_err(ser::Error::custom)?
            .serialize(serializer)
    }

    /// For `#[serde(with = "..")]`.
    ///
    /// # Errors
    ///
    /// The text is not a valid value in this format.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        T::from_wire(T::Wire::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl<T: Temporal> JsonSchema for Iso8601<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Iso8601".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::schema(generator)
    }
}

impl<'de, T: Temporal> Deserialize<'de> for Iso8601<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // This is the inherent function.
        Self::deserialize(deserializer).map(Self)
    }
}

impl<T> StandsFor<T> for Iso8601<T> {
    fn into_value(self) -> T {
        self.0
    }
}

/// The macro asks these where a type's name could be one of `time`'s. For any other type, a trait answers.
#[doc(hidden)]
impl<T: Temporal> Of<T> {
    pub fn parameter(self, name: &'static str) -> Parameter<T> {
        parameter_read_as::<Iso8601<T>, T>(name)
    }

    pub fn outcome(self, value: &T) -> Outcome {
        match value.to_wire() {
            Ok(wire) => Outcome::new(&wire),
            Err(cause) => ToolError::failed(format!(
                "The tool ran, but its result cannot be written: {cause}."
            ))
            .permanent()
            .into(),
        }
    }
}

#[diagnostic::on_unimplemented(message = "`{Self}` is no date or time of the `time` crate")]
pub trait Temporal: Sized + 'static {
    /// The same shape, with a `String` for each date or time.
    type Wire: Serialize + DeserializeOwned;

    fn schema(generator: &mut SchemaGenerator) -> Schema;
    fn to_wire(&self) -> Result<Self::Wire, time::error::Format>;
    fn from_wire(wire: Self::Wire) -> Result<Self, time::error::Parse>;
}

impl<T: Temporal> Temporal for Option<T> {
    type Wire = Option<T::Wire>;

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        Option::<Iso8601<T>>::json_schema(generator)
    }

    fn to_wire(&self) -> Result<Self::Wire, time::error::Format> {
        self.as_ref().map(T::to_wire).transpose()
    }

    fn from_wire(wire: Self::Wire) -> Result<Self, time::error::Parse> {
        wire.map(T::from_wire).transpose()
    }
}

impl<T: Temporal> Temporal for Vec<T> {
    type Wire = Vec<T::Wire>;

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<Iso8601<T>>::json_schema(generator)
    }

    fn to_wire(&self) -> Result<Self::Wire, time::error::Format> {
        self.iter().map(T::to_wire).collect()
    }

    fn from_wire(wire: Self::Wire) -> Result<Self, time::error::Parse> {
        wire.into_iter().map(T::from_wire).collect()
    }
}

macro_rules! temporal {
    ($($type:ty, $schema:tt, $description:expr, $write:expr;)*) => {$(
        impl Temporal for $type {
            type Wire = String;

            fn schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }

            fn to_wire(&self) -> Result<String, time::error::Format> {
                $write(self)
            }

            fn from_wire(text: String) -> Result<Self, time::error::Parse> {
                Self::parse(&text, &$description)
            }
        }
    )*};
}

// The patterns refuse an offset, which the parser would drop.
temporal! {
    OffsetDateTime, {"type": "string", "format": "date-time"}, Rfc3339, |at: &Self| at.format(&Rfc3339);
    UtcDateTime, {"type": "string", "format": "date-time"}, Rfc3339, |at: &Self| at.format(&Rfc3339);
    Date, {"type": "string", "format": "date"}, WellKnown::DATE, |day: &Self| day.format(&WellKnown::DATE);
    PrimitiveDateTime, {"type": "string", "format": "partial-date-time", "pattern": "T[0-9:.]+$"}, WellKnown::DATE_TIME, without_offset;
    Time, {"type": "string", "format": "partial-time", "pattern": "^[0-9:.]+$"}, WellKnown::TIME, time_of_day;
}

fn without_offset(at: &PrimitiveDateTime) -> Result<String, time::error::Format> {
    Ok(at.assume_utc().format(&Rfc3339)?.replace('Z', ""))
}

fn time_of_day(time: &Time) -> Result<String, time::error::Format> {
    let day = OffsetDateTime::UNIX_EPOCH.date();
    Ok(without_offset(&day.with_time(*time))?.replace("1970-01-01T", ""))
}
