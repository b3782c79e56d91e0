//! A function's parameters as a typed list, `(first, (second, ()))`, which generic code fills.

use std::any::type_name;
use std::marker::PhantomData;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IgnoredAny, Visitor};

use super::check::Check;
use super::checked::Checked;
use super::guard::{Guard, Vetted};
use crate::Fault;
use crate::json::de::{Refusal, Tree};
use crate::json::{Json, Object, option_content};
use crate::schema::probe::{Observed, Step, probe};

/// What a tool can take.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool argument",
    label = "a tool argument must be `Deserialize + JsonSchema`",
    note = "put `#[toolwright::data]` on the type; if it has the derives already, check that they are from schemars 1",
    note = "if the application supplies it, and not the model, name the parameter in `#[tool(requires(..))]` instead",
    note = "for a `Uuid`, date, `Url` or `Decimal`, switch on toolwright's feature `uuid`, `chrono`, `jiff`, `time`, `url` or `decimal`"
)]
pub trait Argument: DeserializeOwned + JsonSchema + 'static {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + 'static> Argument for T {}

/// All that is known of a parameter apart from its type.
#[derive(Clone)]
pub struct Declaration {
    pub(crate) name: &'static str,
    pub(crate) type_name: &'static str,
    pub(crate) schema: fn(&mut SchemaGenerator, bool) -> schemars::Schema,
    pub(crate) probe: fn(&[Step]) -> Option<Observed>,
    /// The description, default and constraints, as they go into the schema.
    pub(crate) keywords: Object,
    pub(crate) required: bool,
    pub(crate) secret: bool,
    pub(crate) flatten: bool,
}

/// Only [`parameter`] asks anything of `T`, so an unusable type gives one compiler error.
pub struct Parameter<T> {
    pub(super) declaration: Declaration,
    read: fn(Source<'_>, &mut Option<T>) -> Result<usize, Box<Refusal>>,
    pub(super) absent: Absent<T>,
    validate: Validation<T>,
}

pub type Validation<T> = Option<Box<dyn Fn(&T) -> Vec<Fault> + Send + Sync>>;

pub(super) enum Absent<T> {
    Default(fn() -> T),
    OfType(fn() -> Option<T>),
}

/// The type that is decoded in place of a `T`, which need not be an [`Argument`] itself.
pub trait StandsFor<T> {
    fn into_value(self) -> T;
}

impl<T> StandsFor<T> for T {
    #[inline]
    fn into_value(self) -> T {
        self
    }
}

pub fn parameter<T: Argument>(name: &'static str) -> Parameter<T> {
    parameter_read_as::<T, T>(name)
}

pub fn parameter_read_as<W: Argument + StandsFor<T>, T>(name: &'static str) -> Parameter<T> {
    let declaration = Declaration {
        name,
        type_name: type_name::<T>(),
        schema: |generator, flatten| {
            if flatten {
                W::json_schema(generator)
            } else {
                generator.subschema_for::<W>()
            }
        },
        probe: probe::<W>,
        keywords: Object::default(),
        required: when_missing::<W>().is_none(),
        secret: false,
        flatten: false,
    };
    Parameter {
        declaration,
        read: read::<W, T>,
        absent: Absent::OfType(|| when_missing::<W>().map(W::into_value)),
        validate: None,
    }
}

impl<T> Parameter<T> {
    pub fn description(self, text: &str) -> Self {
        self.keyword("description", Some(text.trim().into()))
    }

    pub fn secret(mut self) -> Self {
        self.declaration.secret = true;
        self
    }

    pub fn flatten(mut self) -> Self {
        self.declaration.flatten = true;
        self
    }

    /// A three-state type reads a missing value as null, so one that is left out takes the type's own default.
    pub fn with_type_default(mut self, make: Option<fn() -> T>) -> Self {
        if let Some(make) = make
            .filter(|_| !self.declaration.required && option_content(type_name::<T>()).is_none())
        {
            self.absent = Absent::Default(make);
        }
        self
    }

    pub fn with_validation(self, validate: Validation<T>) -> Self {
        Self { validate, ..self }
    }

    #[inline]
    fn fill(&self, source: Source<'_>, slot: &mut Option<T>) -> Result<usize, Box<Refusal>> {
        let Some(validate) = &self.validate else {
            return (self.read)(source, slot);
        };
        let length = (self.read)(source, slot)?;
        match slot.as_ref().map(validate) {
            Some(faults) if !faults.is_empty() => Err(Box::new(Refusal {
                faults,
                ..Refusal::default()
            })),
            _ => Ok(length),
        }
    }

    pub(super) fn keyword(mut self, keyword: &str, value: Option<Json>) -> Self {
        self.declaration
            .keywords
            .extend(value.map(|value| (keyword.to_owned(), value)));
        self
    }
}

/// Where one value is read from.
#[expect(private_interfaces, reason = "only this crate makes or reads one")]
pub enum Source<'a> {
    /// The start of this text.
    Text(&'a str, &'a Vetted),
    /// The same, for a value that serde alone would not hold to its schema.
    CheckedText(&'a str, &'a Check),
    /// A value, under the parameter's name.
    Tree(&'a str, Tree<'a>),
}

/// Returns how many bytes of text it read.
fn read<W: DeserializeOwned + StandsFor<T>, T>(
    source: Source<'_>,
    slot: &mut Option<T>,
) -> Result<usize, Box<Refusal>> {
    match source {
        Source::Text(text, vetted) => {
            let mut json = serde_json::Deserializer::from_str(text);
            *slot = Some(
                W::deserialize(Guard(&mut json, vetted))
                    .map_err(|_| Box::default())?
                    .into_value(),
            );
            Ok(json.into_iter::<IgnoredAny>().byte_offset())
        }
        Source::CheckedText(text, check) => read_checked::<W, T>(text, check, slot),
        Source::Tree(name, tree) => {
            *slot = Some(tree.read_member(name, PhantomData::<W>)?.into_value());
            Ok(0)
        }
    }
}

#[inline(never)]
fn read_checked<W: DeserializeOwned + StandsFor<T>, T>(
    text: &str,
    check: &Check,
    slot: &mut Option<T>,
) -> Result<usize, Box<Refusal>> {
    let mut json = serde_json::Deserializer::from_str(text);
    *slot = Some(
        W::deserialize(Checked(&mut json, check))
            .map_err(|_| Box::default())?
            .into_value(),
    );
    Ok(json.into_iter::<IgnoredAny>().byte_offset())
}

/// Asks the type itself whether it may be left out, so that an alias of `Option` is optional too.
fn when_missing<T: DeserializeOwned>() -> Option<T> {
    struct Missing;

    impl<'de> Deserializer<'de> for Missing {
        type Error = Refusal;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Refusal> {
            Err(Refusal::custom(""))
        }

        fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
            visitor.visit_none()
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
            newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
        }
    }

    T::deserialize(Missing).ok()
}

pub trait Parameters: Send + Sync + 'static {
    type Values;
    type Options: Default;

    fn declare(&self, declarations: &mut Vec<Declaration>);
    fn fill(
        &self,
        options: &mut Self::Options,
        index: usize,
        source: Source<'_>,
    ) -> Result<usize, Box<Refusal>>;
    fn finish(&self, options: Self::Options) -> Option<Self::Values>;
}

impl Parameters for () {
    type Values = ();
    type Options = ();

    fn declare(&self, _: &mut Vec<Declaration>) {}

    fn fill(&self, (): &mut (), _: usize, _: Source<'_>) -> Result<usize, Box<Refusal>> {
        Err(Box::default())
    }

    #[inline]
    fn finish(&self, (): ()) -> Option<()> {
        Some(())
    }
}

impl<T: 'static, Rest: Parameters> Parameters for (Parameter<T>, Rest) {
    type Values = (T, Rest::Values);
    type Options = (Option<T>, Rest::Options);

    fn declare(&self, declarations: &mut Vec<Declaration>) {
        declarations.push(self.0.declaration.clone());
        self.1.declare(declarations);
    }

    #[inline]
    fn fill(
        &self,
        options: &mut Self::Options,
        index: usize,
        source: Source<'_>,
    ) -> Result<usize, Box<Refusal>> {
        match index.checked_sub(1) {
            None => self.0.fill(source, &mut options.0),
            Some(index) => self.1.fill(&mut options.1, index, source),
        }
    }

    #[inline]
    fn finish(&self, (value, rest): Self::Options) -> Option<Self::Values> {
        let value = match (value, &self.0.absent) {
            (Some(value), _) => value,
            (None, Absent::Default(make)) => make(),
            (None, Absent::OfType(make)) => make()?,
        };
        Some((value, self.1.finish(rest)?))
    }
}

/// The parameters of one call, as the decoder sees them.
pub trait Slots {
    fn fill(&mut self, index: usize, source: Source<'_>) -> Result<usize, Box<Refusal>>;
}

pub struct Filling<'a, P: Parameters>(&'a P, P::Options);

impl<'a, P: Parameters> Filling<'a, P> {
    #[inline]
    pub fn new(parameters: &'a P) -> Self {
        Self(parameters, P::Options::default())
    }

    /// The values, with defaults for those left out. A decoder that succeeded has filled the rest.
    #[inline]
    pub fn finish(self) -> Option<P::Values> {
        self.0.finish(self.1)
    }
}

impl<P: Parameters> Slots for Filling<'_, P> {
    fn fill(&mut self, index: usize, source: Source<'_>) -> Result<usize, Box<Refusal>> {
        self.0.fill(&mut self.1, index, source)
    }
}
