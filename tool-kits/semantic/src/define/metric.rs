use super::name_of;
use crate::Grain;
use crate::error::Place;
use crate::expression::Expression;
use crate::time::{Length, Offset};

/// A number that can be asked for by name.
#[derive(Clone, Debug)]
#[must_use]
pub struct Metric {
    pub(crate) name: String,
    pub(crate) formula: Formula,
    pub(crate) filters: Vec<Expression>,
    pub(crate) label: Option<String>,
    pub(crate) description: Option<String>,
    /// For `metric_time`, when a query names none.
    pub(crate) default_grain: Option<Grain>,
    pub(crate) is_hidden: bool,
    pub(crate) place: Place,
}

#[derive(Clone, Debug)]
pub(crate) enum Formula {
    Simple(Measure),
    Ratio([Input; 2]),
    Derived(Expression, Vec<Input>),
    Cumulative(Input, Window, PeriodValue),
    Conversion(Box<Conversion>),
}

/// How often one event follows another. Each later event counts for the nearest base event before it.
#[derive(Clone, Debug)]
pub(crate) struct Conversion {
    /// The base event, and the later one.
    pub(crate) inputs: [Input; 2],
    pub(crate) entity: String,
    pub(crate) window: Option<Length>,
    /// Whether it is given as a share of the base events.
    pub(crate) is_rate: bool,
    /// Dimensions or entities that must be the same in both, by their names in each.
    pub(crate) constant_properties: Vec<[String; 2]>,
}

/// What a simple metric aggregates.
#[derive(Clone, Debug)]
#[must_use]
pub struct Measure {
    pub(crate) model: String,
    pub(crate) aggregation: Aggregation,
    pub(crate) expr: Expression,
    pub(crate) time: Option<String>,
    pub(crate) snapshot: Option<Snapshot>,
    pub(crate) fill: Option<f64>,
    pub(crate) has_every_period: bool,
    /// For a metric that has none of its own.
    pub(crate) description: Option<String>,
}

/// dbt's non-additive dimension.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Snapshot {
    pub(crate) time: String,
    pub(crate) is_last: bool,
    pub(crate) entities: Vec<String>,
}

/// How a [`Measure`]'s values become one. Nulls are left out.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Aggregation {
    /// Their sum.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// Their mean.
    Average,
    /// How many there are. Count `1` for the number of rows.
    Count,
    /// How many different ones there are.
    CountDistinct,
    /// How many are true.
    SumBoolean,
    /// From 0 to 1, and between two values if need be. The median is 0.5.
    Percentile(f64),
    /// From 0 to 1, and always one of the values.
    DiscretePercentile(f64),
}

/// A metric as part of another. A metric's name converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Input {
    pub(crate) name: String,
    pub(crate) alias: Option<String>,
    pub(crate) filters: Vec<Expression>,
    pub(crate) offset: Option<Offset>,
    /// An offset by so many periods of a custom grain.
    pub(crate) custom_offset: Option<(u32, String)>,
    pub(crate) place: Place,
}

/// How far back a cumulative metric reaches.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Window {
    /// To the first row.
    AllTime,
    /// So many units, such as 7 days.
    Last(u32, Grain),
    /// To the start of the period, as in month to date.
    ToDate(Grain),
}

/// Which of a cumulative metric's values stands for a longer period, such as its days' for a month.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PeriodValue {
    /// The first, which is dbt's default.
    First,
    /// The last.
    Last,
    /// Their mean.
    Average,
}

impl Metric {
    pub(crate) fn new(name: &str, formula: Formula, place: Place) -> Self {
        let name = name_of(name);
        let filters = Vec::new();
        Self {
            name,
            formula,
            filters,
            label: None,
            description: None,
            default_grain: None,
            is_hidden: false,
            place,
        }
    }

    /// An aggregate of one model's rows.
    #[track_caller]
    pub fn simple(name: &str, measure: Measure) -> Self {
        Self::new(name, Formula::Simple(measure), Place::of_caller())
    }

    /// One metric over another, which is null where that is zero.
    #[track_caller]
    pub fn ratio(name: &str, numerator: impl Into<Input>, denominator: impl Into<Input>) -> Self {
        Self::new(
            name,
            Formula::Ratio([numerator.into(), denominator.into()]),
            Place::of_caller(),
        )
    }

    /// SQL over the inputs' names or aliases, such as `revenue - cost`.
    #[track_caller]
    pub fn derived(name: &str, sql: &str, inputs: impl IntoIterator<Item: Into<Input>>) -> Self {
        let mut all = Vec::new();
        // A closure would be the caller that each input's place names.
        for input in inputs {
            all.push(input.into());
        }
        Self::new(
            name,
            Formula::Derived(Expression::parse(sql, Place::of_caller()), all),
            Place::of_caller(),
        )
    }

    /// A simple metric over a window of time.
    #[track_caller]
    pub fn cumulative(
        name: &str,
        input: impl Into<Input>,
        window: Window,
        value: PeriodValue,
    ) -> Self {
        Self::new(
            name,
            Formula::Cumulative(input.into(), window, value),
            Place::of_caller(),
        )
    }

    /// Counts only the rows that pass a filter in dbt's form, such as `{{ Dimension('order__status') }} = 'paid'`.
    #[track_caller]
    pub fn with_filter(mut self, filter: &str) -> Self {
        self.filters
            .push(Expression::parse(filter, Place::of_caller()));
        self
    }

    /// Gives it a name for people.
    pub fn with_label(self, label: impl Into<String>) -> Self {
        Self {
            label: Some(label.into()),
            ..self
        }
    }

    /// Says what it means, for the model.
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self {
            description: Some(description.into()),
            ..self
        }
    }

    /// Keeps it for other metrics to use. It is not listed, and cannot be asked for.
    pub fn hidden(self) -> Self {
        Self {
            is_hidden: true,
            ..self
        }
    }

    pub(crate) fn inputs(&self) -> &[Input] {
        match &self.formula {
            Formula::Ratio(inputs) => inputs,
            Formula::Derived(_, inputs) => inputs,
            Formula::Cumulative(input, ..) => std::slice::from_ref(input),
            Formula::Conversion(conversion) => &conversion.inputs,
            Formula::Simple(_) => &[],
        }
    }

    pub(crate) fn measure(&self) -> Option<&Measure> {
        if let Formula::Simple(measure) = &self.formula {
            Some(measure)
        } else {
            None
        }
    }

    pub(crate) fn kind(&self) -> &'static str {
        match self.formula {
            Formula::Simple(_) => "simple",
            Formula::Ratio(_) => "ratio",
            Formula::Derived(..) => "derived",
            Formula::Cumulative(..) => "cumulative",
            Formula::Conversion(_) => "conversion",
        }
    }
}

impl Measure {
    /// Of this SQL over the model's columns.
    #[track_caller]
    pub fn new(model: &str, aggregation: Aggregation, sql: &str) -> Self {
        let model = name_of(model);
        let expr = Expression::parse(sql, Place::of_caller());
        Self {
            model,
            aggregation,
            expr,
            time: None,
            snapshot: None,
            fill: None,
            has_every_period: false,
            description: None,
        }
    }

    /// Names the dimension that is its `metric_time`. That is needed only if the model has several of time.
    pub fn with_time(self, dimension: &str) -> Self {
        Self {
            time: Some(name_of(dimension)),
            ..self
        }
    }

    /// For a level such as a balance: of each period, only the rows with the latest time count, for each of the entities.
    pub fn at_last(self, time: &str, entities: &[&str]) -> Self {
        self.at(time, true, entities)
    }

    /// Like [`at_last`](Self::at_last), with the earliest time.
    pub fn at_first(self, time: &str, entities: &[&str]) -> Self {
        self.at(time, false, entities)
    }

    fn at(self, time: &str, is_last: bool, entities: &[&str]) -> Self {
        let snapshot = Snapshot {
            time: name_of(time),
            is_last,
            entities: entities.iter().map(name_of).collect(),
        };
        Self {
            snapshot: Some(snapshot),
            ..self
        }
    }

    /// Gives this in place of null: dbt's `fill_nulls_with`.
    pub fn with_nulls_as(self, value: f64) -> Self {
        Self {
            fill: Some(value),
            ..self
        }
    }

    /// Gives a row for a period with no data too: dbt's `join_to_timespine`.
    pub fn with_every_period(self) -> Self {
        Self {
            has_every_period: true,
            ..self
        }
    }
}

impl Input {
    /// The metric of this name.
    #[track_caller]
    pub fn new(metric: &str) -> Self {
        Self {
            name: name_of(metric),
            alias: None,
            filters: Vec::new(),
            offset: None,
            custom_offset: None,
            place: Place::of_caller(),
        }
    }

    /// Gives it another name in a derived metric's SQL.
    pub fn with_alias(self, alias: &str) -> Self {
        Self {
            alias: Some(name_of(alias)),
            ..self
        }
    }

    /// Filters it, as [`Metric::with_filter`] does.
    #[track_caller]
    pub fn with_filter(mut self, filter: &str) -> Self {
        self.filters
            .push(Expression::parse(filter, Place::of_caller()));
        self
    }

    /// Takes its value from so many units earlier.
    pub fn with_offset(self, count: u32, grain: Grain) -> Self {
        Self {
            offset: Some(Offset::By(Length { count, grain })),
            ..self
        }
    }

    /// Takes its value from the start of the period.
    pub fn with_offset_to(self, grain: Grain) -> Self {
        Self {
            offset: Some(Offset::ToStartOf(grain)),
            ..self
        }
    }

    pub(crate) fn alias(&self) -> &str {
        self.alias.as_ref().unwrap_or(&self.name)
    }
}

impl From<&str> for Input {
    #[track_caller]
    fn from(metric: &str) -> Self {
        Self::new(metric)
    }
}

impl Window {
    pub(crate) fn reach(self) -> Option<Length> {
        match self {
            Self::AllTime => None,
            Self::Last(count, grain) => Some(Length { count, grain }),
            Self::ToDate(grain) => Some(Length::one(grain)),
        }
    }
}
