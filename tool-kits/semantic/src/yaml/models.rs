//! `semantic_models`, and the `models` that have `semantic_model`.

use super::node::Node;
use super::{Project, metrics};
use crate::define::{Element, EntityKind, Formula, Role, Validity, name_of};
use crate::expression::{Expression, Token};
use crate::{Error, Grain, Metric, Model};

const LINKS: [(&str, EntityKind); 4] = [
    ("primary", EntityKind::Primary),
    ("unique", EntityKind::Unique),
    ("foreign", EntityKind::Foreign),
    ("natural", EntityKind::Natural),
];

pub(super) fn read_legacy(node: &Node<'_>, project: &mut Project) -> Result<(), Error> {
    let mut model = model(node, node.get("name").required()?, table(node)?)?;
    add_elements(node, &mut model)?;
    let defaults = node.get("defaults");
    let owner = model.name.clone();
    let time = defaults.get("agg_time_dimension").text()?;
    project
        .default_times
        .extend(time.map(|time| (owner.clone(), time.to_owned())));
    let measures = node.get("measures").definitions();
    defaults.finish()?;
    node.finish()?;
    for item in measures {
        if let Err(error) = add_measure(&item, &owner, time, project) {
            project.refuse_measure(&item, error);
        }
    }
    project.models.push(model);
    Ok(())
}

fn add_measure(
    item: &Node<'_>,
    model: &str,
    time: Option<&str>,
    project: &mut Project,
) -> Result<(), Error> {
    let name = item.get("name").required()?;
    let measure = metrics::measure(item, item, model, time)?;
    let has_metric = item.get("create_metric").flag()? == Some(true);
    let label = item
        .get("create_metric_display_name")
        .or(item.get("label"))
        .prose();
    // A measure has no filter, and a slip for one must not be passed over either.
    if let Some(filter) = ["filter", "filters"]
        .map(|key| item.get(key))
        .iter()
        .find(|key| key.is_present())
    {
        return Err(filter.error("a measure has no filter; put it on the metric"));
    }
    item.finish()?;
    if let Some(other) = project.measures.insert(name_of(name), Ok(measure.clone())) {
        let error = item.error(format!(
            "the measure at {} has this name too; rename one",
            other?.expr.place
        ));
        project.faults.refuse_metric(name, error.clone());
        return Err(error);
    }
    if has_metric {
        let metric = Metric::new(name, Formula::Simple(measure), item.place.clone());
        project.implied.push(Metric { label, ..metric });
    }
    Ok(())
}

pub(super) fn read_latest(node: &Node<'_>, project: &mut Project) -> Result<(), Error> {
    let table = node.get("name").required()?;
    let settings = node.get("semantic_model");
    let alias = node
        .get("config")
        .get("alias")
        .text()?
        .filter(|alias| !alias.contains("{{"));
    let versioned = node
        .get("latest_version")
        .text()?
        .map(|version| format!("{table}_v{version}"));
    project.aliases.extend(
        alias
            .map(str::to_owned)
            .or(versioned)
            .map(|alias| (name_of(table), alias)),
    );
    let is_enabled = if settings.is_map() {
        settings.get("enabled").flag()?.unwrap_or(true)
    } else {
        settings.flag()? == Some(true)
    };
    if !is_enabled {
        let has_metrics = !settings.is_present() && !node.get("metrics").items().is_empty();
        return if has_metrics {
            Err(node.error("it has metrics, so it needs `semantic_model: true`"))
        } else {
            Ok(())
        };
    }
    let mut model = model(
        node,
        settings.get("name").text()?.unwrap_or(table),
        table.to_owned(),
    )?;
    for column in node.get("columns").definitions() {
        let entity = column.get("entity");
        let dimension = column.get("dimension");
        if entity.is_present() {
            model.elements.push(element(
                &entity,
                &column,
                Role::Entity(kind(&entity, &LINKS)?),
            )?);
        }
        if dimension.is_present() {
            model
                .elements
                .push(element(&dimension, &column, role(&dimension, &column)?)?);
        }
    }
    add_elements(&node.get("derived_semantics"), &mut model)?;
    let time = node.get("agg_time_dimension").text()?;
    let metrics = node.get("metrics");
    node.finish()?;
    project.read_metrics(&metrics, Some((&model.name, time)));
    project.models.push(model);
    Ok(())
}

fn model(node: &Node<'_>, name: &str, table: String) -> Result<Model, Error> {
    let primary_entity = node.get("primary_entity").text()?.map(name_of);
    Ok(Model {
        table,
        primary_entity,
        place: node.place.clone(),
        ..Model::new(name)
    })
}

/// From `ref('orders')`, `ref('package', 'orders', v=2)`, `source('shop', 'orders')` or a plain name.
pub(super) fn table(node: &Node<'_>) -> Result<String, Error> {
    let model = node.get("model");
    let relation = node.get("node_relation");
    if relation.is_present() {
        let parts = [
            relation.get("schema_name").text()?,
            Some(relation.get("alias").required()?),
        ];
        return Ok(parts.into_iter().flatten().collect::<Vec<_>>().join("."));
    }
    let text = model.required()?.trim_matches(['{', '}', ' ']);
    let call = Expression::parse(text, model.place.clone());
    let table = match call.tokens() {
        [Token::Call(function, arguments)] if ["ref", "source"].contains(&function.as_str()) => {
            let mut parts = arguments
                .split(|token| token.is_word(&["v", "version"]))
                .map(|part| {
                    part.iter().rev().find_map(|token| match token {
                        Token::Text(text) | Token::Quoted(text) | Token::Number(text) => {
                            Some(text.as_str())
                        }
                        _ => None,
                    })
                });
            parts.next().flatten().map(|name| {
                parts
                    .flatten()
                    .fold(name.to_owned(), |name, v| format!("{name}_v{v}"))
            })
        }
        _ => Some(text.to_owned()).filter(|text| !text.contains('(')),
    };
    table.ok_or_else(|| model.error("`model` must be such as `ref('orders')`"))
}

fn add_elements(node: &Node<'_>, model: &mut Model) -> Result<(), Error> {
    for entity in node.get("entities").definitions() {
        model.elements.push(element(
            &entity,
            &entity,
            Role::Entity(kind(&entity, &LINKS)?),
        )?);
    }
    for dimension in node.get("dimensions").definitions() {
        model.elements.push(element(
            &dimension,
            &dimension,
            role(&dimension, &dimension)?,
        )?);
    }
    Ok(())
}

/// In the latest form, `dimension: time` is short for `dimension: {type: time}`.
fn kind<T: Copy>(node: &Node<'_>, kinds: &[(&str, T)]) -> Result<T, Error> {
    if node.is_map() {
        node.get("type").required_choice(kinds)
    } else {
        node.required_choice(kinds)
    }
}

fn role(node: &Node<'_>, column: &Node<'_>) -> Result<Role, Error> {
    if !kind(node, &[("categorical", false), ("time", true)])? {
        return Ok(Role::Category);
    }
    let grain = node
        .get("type_params")
        .get("time_granularity")
        .or(column.get("granularity"))
        .or(node.get("granularity"));
    grain.parsed(Grain::parse)?.map(Role::Time).ok_or_else(|| {
        column.error("a time dimension needs `time_granularity` in its `type_params`, or `granularity` on its column")
    })
}

/// `column` is the node itself, but for an entity or a dimension on a column.
fn element(node: &Node<'_>, column: &Node<'_>, role: Role) -> Result<Element, Error> {
    let own = Element::new(column.get("name").required()?, role, column.place.clone());
    let bounds = node
        .get("type_params")
        .get("validity_params")
        .or(node.get("validity_params"));
    let validity = match (bounds.get("is_start").flag()?, bounds.get("is_end").flag()?) {
        (Some(true), _) => Some(Validity::Start),
        (_, Some(true)) => Some(Validity::End),
        _ => None,
    };
    let element = Element {
        name: node.get("name").text()?.map_or(own.name, name_of),
        role,
        expr: node.get("expr").expression()?.unwrap_or(own.expr),
        description: node
            .get("description")
            .prose()
            .or(column.get("description").prose()),
        is_partition: node.get("is_partition").flag()?.unwrap_or(false),
        validity,
    };
    node.finish()
        .and_then(|()| column.finish())
        .map(|()| element)
}
