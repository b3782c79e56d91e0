//! Metrics and measures. The legacy form has under `type_params` what the latest has on the metric itself.

use super::Project;
use super::node::Node;
use crate::define::{Conversion, Formula, Snapshot, name_of};
use crate::error::unknown;
use crate::expression::Expression;
use crate::time::{Length, Offset};
use crate::{Aggregation, Error, Grain, Input, Measure, Metric, PeriodValue, Window};

const KINDS: [&str; 5] = ["simple", "ratio", "derived", "cumulative", "conversion"];
const AGGREGATIONS: [(&str, Aggregation); 9] = [
    ("sum", Aggregation::Sum),
    ("min", Aggregation::Min),
    ("max", Aggregation::Max),
    ("average", Aggregation::Average),
    ("count", Aggregation::Count),
    ("count_distinct", Aggregation::CountDistinct),
    ("sum_boolean", Aggregation::SumBoolean),
    ("median", Aggregation::Percentile(0.5)),
    // This stands for any percentile, until its parameters are read.
    ("percentile", Aggregation::DiscretePercentile(0.0)),
];
const PERIOD_VALUES: [(&str, PeriodValue); 3] = [
    ("first", PeriodValue::First),
    ("last", PeriodValue::Last),
    ("average", PeriodValue::Average),
];

/// `model` is the name and the default time of the model that it stands in, if it does.
pub(super) fn read(
    node: &Node<'_>,
    model: Option<(&str, Option<&str>)>,
    project: &mut Project,
) -> Result<(), Error> {
    let name = node.get("name").required()?;
    let parameters = node.get("type_params");
    if node.get("calculation_method").is_present() {
        return Err(node.error(
            "metrics from before dbt 1.6 are not supported; convert it to a semantic model",
        ));
    }
    let body = if parameters.is_present() {
        &parameters
    } else {
        node
    };
    let mut own_filters = filters(&node.get("filter"))?;
    let aggregation = parameters.get("metric_aggregation_params");
    let formula = match node
        .get("type")
        .choice(&KINDS.map(|kind| (kind, kind)))?
        .unwrap_or("simple")
    {
        // A manifest of dbt 1.12 has this in place of a measure.
        "simple" if aggregation.is_present() && !body.get("measure").is_present() => {
            let model = name_of(aggregation.get("semantic_model").required()?);
            let time = project.default_times.get(&model).map(String::as_str);
            let mut measure = measure(node, &aggregation, &model, time)?;
            measure.expr = body.get("expr").expression()?.unwrap_or(measure.expr);
            Formula::Simple(with_filling(measure, body)?)
        }
        "simple" if parameters.is_present() => {
            // dbt writes an `expr` beside the measure of a metric that it has made, and ignores it.
            if aggregation.is_present() || body.get("input_measures").is_present() {
                body.get("expr");
            }
            let (measure, filters) = named_measure(&body.get("measure"), project)?;
            own_filters.extend(filters);
            Formula::Simple(with_filling(measure, body)?)
        }
        "simple" => {
            let advice = "a simple metric needs `type_params.measure`, or its place in the `metrics` of a model";
            let (model, time) = model.ok_or_else(|| node.error(advice))?;
            Formula::Simple(with_filling(measure(node, node, model, time)?, node)?)
        }
        "ratio" => Formula::Ratio([
            input(&body.get("numerator"))?,
            input(&body.get("denominator"))?,
        ]),
        "derived" => {
            let expr = body.get("expr");
            let inputs = body.get("input_metrics").or(body.get("metrics")).items();
            let expr = expr.expression()?.ok_or_else(|| expr.missing())?;
            Formula::Derived(expr, inputs.iter().map(input).collect::<Result<_, _>>()?)
        }
        "cumulative" => cumulative(name, body, project)?,
        _ => conversion(name, body, project)?,
    };
    let metric = Metric {
        filters: own_filters,
        label: node.get("label").prose(),
        description: node.get("description").prose(),
        default_grain: node.get("time_granularity").parsed(Grain::parse)?,
        is_hidden: node
            .get("hidden")
            .or(parameters.get("is_private"))
            .flag()?
            .unwrap_or(false),
        ..Metric::new(name, formula, node.place.clone())
    };
    parameters.finish()?;
    node.finish()?;
    project.metrics.push(metric);
    Ok(())
}

/// A legacy measure, or a simple metric of the latest form. `named` has its name, and `node` the rest.
pub(super) fn measure(
    named: &Node<'_>,
    node: &Node<'_>,
    model: &str,
    default_time: Option<&str>,
) -> Result<Measure, Error> {
    let column = Expression::column(named.get("name").required()?, node.place.clone());
    Ok(Measure {
        model: model.to_owned(),
        aggregation: aggregation(node)?,
        expr: node.get("expr").expression()?.unwrap_or(column),
        time: node
            .get("agg_time_dimension")
            .text()?
            .or(default_time)
            .map(name_of),
        snapshot: snapshot(&node.get("non_additive_dimension"))?,
        fill: None,
        has_every_period: false,
        description: node.get("description").prose(),
    })
}

fn aggregation(node: &Node<'_>) -> Result<Aggregation, Error> {
    let aggregation = node.get("agg").required_choice(&AGGREGATIONS)?;
    let parameters = node.get("agg_params");
    let fraction = parameters.get("percentile").or(node.get("percentile"));
    let is_discrete = parameters.get("use_discrete_percentile").flag()? == Some(true)
        || node
            .get("percentile_type")
            .choice(&[("discrete", true), ("continuous", false)])?
            == Some(true);
    let fraction = match (aggregation, fraction.number()?) {
        (Aggregation::DiscretePercentile(_), given) => {
            match given.ok_or_else(|| fraction.missing())? {
                // dbt's own examples of the latest form say `95.0`.
                percent if percent > 1.0 && !parameters.is_present() => percent / 100.0,
                fraction => fraction,
            }
        }
        (Aggregation::Percentile(half), None | Some(0.5)) => half,
        (_, None) => return Ok(aggregation),
        _ => return Err(fraction.error("a `percentile` needs `agg: percentile`")),
    };
    Ok(if is_discrete {
        Aggregation::DiscretePercentile(fraction)
    } else {
        Aggregation::Percentile(fraction)
    })
}

fn snapshot(node: &Node<'_>) -> Result<Option<Snapshot>, Error> {
    if !node.is_present() {
        return Ok(None);
    }
    let entities = node
        .get("window_groupings")
        .or(node.get("group_by"))
        .items();
    let snapshot = Snapshot {
        time: name_of(node.get("name").required()?),
        is_last: node
            .get("window_choice")
            .or(node.get("window_agg"))
            .required_choice(&[("max", true), ("min", false)])?,
        entities: entities
            .iter()
            .map(|entity| entity.required().map(name_of))
            .collect::<Result<_, _>>()?,
    };
    node.finish().map(|()| Some(snapshot))
}

fn with_filling(measure: Measure, node: &Node<'_>) -> Result<Measure, Error> {
    let fill = node.get("fill_nulls_with").number()?.or(measure.fill);
    let has_every_period =
        node.get("join_to_timespine").flag()? == Some(true) || measure.has_every_period;
    Ok(Measure {
        fill,
        has_every_period,
        ..measure
    })
}

fn named_measure(node: &Node<'_>, project: &Project) -> Result<(Measure, Vec<Expression>), Error> {
    let name = name(node)?;
    let measure = project.measures.get(&name_of(name)).ok_or_else(|| {
        let mut known: Vec<_> = project.measures.keys().map(String::as_str).collect();
        known.sort_unstable();
        node.error(unknown("measure", name, known))
    })?;
    let found = (
        with_filling(measure.clone()?, node)?,
        filters(&node.get("filter"))?,
    );
    node.finish().map(|()| found)
}

/// The legacy form names a measure, which becomes a hidden metric of this name, and the latest form a metric.
fn measure_or_metric(
    name: String,
    measure: &Node<'_>,
    metric: &Node<'_>,
    project: &mut Project,
) -> Result<Input, Error> {
    if !measure.is_present() {
        return input(metric);
    }
    let place = measure.place.clone();
    let (measure, filters) = named_measure(measure, project)?;
    let own = Metric::new(&name, Formula::Simple(measure), place.clone());
    project.metrics.push(Metric {
        filters,
        ..own.hidden()
    });
    Ok(Input {
        place,
        ..Input::new(&name)
    })
}

fn conversion(name: &str, body: &Node<'_>, project: &mut Project) -> Result<Formula, Error> {
    let settings = body.get("conversion_type_params");
    let setting = |key| settings.get(key).or(body.get(key));
    let base = measure_or_metric(
        format!("{name} (base)"),
        &setting("base_measure"),
        &setting("base_metric"),
        project,
    )?;
    let later = measure_or_metric(
        format!("{name} (conversion)"),
        &setting("conversion_measure"),
        &setting("conversion_metric"),
        project,
    )?;
    let property = |node: &Node<'_>| {
        Ok([
            name_of(node.get("base_property").required()?),
            name_of(node.get("conversion_property").required()?),
        ])
    };
    let calculations = [
        ("conversion_rate", true),
        ("conversions", false),
        ("conversion", false),
    ];
    let conversion = Conversion {
        inputs: [base, later],
        entity: name_of(setting("entity").required()?),
        window: length(&setting("window"))?,
        is_rate: setting("calculation")
            .choice(&calculations)?
            .unwrap_or(true),
        constant_properties: setting("constant_properties")
            .items()
            .iter()
            .map(property)
            .collect::<Result<_, Error>>()?,
    };
    settings.finish()?;
    Ok(Formula::Conversion(Box::new(conversion)))
}

/// A manifest has `{"count": 7, "granularity": "day"}` for `7 days`.
fn length_text(node: &Node<'_>) -> Result<Option<String>, Error> {
    if node.is_map() {
        Ok(Some(format!(
            "{} {}",
            node.get("count").required()?,
            node.get("granularity").required()?
        )))
    } else {
        Ok(node.text()?.map(str::to_owned))
    }
}

fn length(node: &Node<'_>) -> Result<Option<Length>, Error> {
    let length = length_text(node)?.map(|text| Length::parse(&text));
    length.transpose().map_err(|message| node.error(message))
}

fn cumulative(name: &str, body: &Node<'_>, project: &mut Project) -> Result<Formula, Error> {
    let settings = body.get("cumulative_type_params");
    let setting = |key| settings.get(key).or(body.get(key));
    let window = match (
        length(&setting("window"))?,
        setting("grain_to_date").parsed(Grain::parse)?,
    ) {
        (None, None) => Window::AllTime,
        (Some(Length { count, grain }), None) => Window::Last(count, grain),
        (None, Some(grain)) => Window::ToDate(grain),
        _ => return Err(body.error("it has both `window` and `grain_to_date`; remove one")),
    };
    let value = setting("period_agg")
        .choice(&PERIOD_VALUES)?
        .unwrap_or(PeriodValue::First);
    let metric = body.get("input_metric").or(settings.get("metric"));
    let input = measure_or_metric(
        format!("{name} (measure)"),
        &body.get("measure"),
        &metric,
        project,
    )?;
    settings
        .finish()
        .map(|()| Formula::Cumulative(input, window, value))
}

fn name<'a>(node: &Node<'a>) -> Result<&'a str, Error> {
    if node.is_map() {
        node.get("name").required()
    } else {
        node.required()
    }
}

fn input(node: &Node<'_>) -> Result<Input, Error> {
    let window = node.get("offset_window");
    let custom_offset = length_text(&window)?.and_then(|text| {
        let (count, grain) = text.split_once(char::is_whitespace)?;
        Some((count.parse().ok()?, name_of(grain))).filter(|_| Grain::parse(grain).is_err())
    });
    let offset = match (
        if custom_offset.is_some() {
            None
        } else {
            length(&window)?
        },
        node.get("offset_to_grain").parsed(Grain::parse)?,
    ) {
        (Some(_), Some(_)) => {
            return Err(node.error("it has both `offset_window` and `offset_to_grain`; remove one"));
        }
        (length, grain) => length.map(Offset::By).or(grain.map(Offset::ToStartOf)),
    };
    let name = name_of(name(node)?);
    let alias = node.get("alias").text()?.map(name_of);
    let input = Input {
        name,
        alias,
        filters: filters(&node.get("filter"))?,
        offset,
        custom_offset,
        place: node.place.clone(),
    };
    node.finish().map(|()| input)
}

/// A manifest has them as `{"where_filters": [{"where_sql_template": ..}]}`.
pub(super) fn filters(node: &Node<'_>) -> Result<Vec<Expression>, Error> {
    let listed = node.get("where_filters");
    let items = if listed.is_present() {
        listed.items()
    } else {
        node.items()
    };
    let filters = items
        .into_iter()
        .map(|item| item.get("where_sql_template").or(item));
    filters
        .filter_map(|filter| filter.expression().transpose())
        .collect()
}
