//! What each model must be, by itself.

use std::collections::HashMap;

use crate::define::{EntityKind, Role};
use crate::error::Faults;
use crate::expression::{Expression, METRIC_TIME, Token};
use crate::{Error, Model};

/// Leaves out those that cannot be used. An element whose SQL cannot be read stays, and fails the queries that need it.
pub(super) fn keep_usable(models: &mut Vec<Model>, faults: &mut Faults) {
    let mut places = HashMap::new();
    for model in models.iter() {
        if let Some(other) = places.insert(&model.name, &model.place) {
            let message = format!("the model at {other} has this name too; rename one");
            faults.refuse_model(&model.name, model.place.error(&model.name, message));
        } else if let Err(error) = check(model) {
            faults.refuse_model(&model.name, error);
        }
        for element in &model.elements {
            if let Err(error) = check_plain(&element.name, &element.expr) {
                faults.add(error);
            }
        }
    }
    models.retain(|model| !faults.models.contains_key(&model.name));
}

fn check(model: &Model) -> Result<(), Error> {
    let refuse = |message: &str| Err(model.place.error(&model.name, message));
    let count = |link| {
        model
            .elements
            .iter()
            .filter(|element| element.link() == Some(link))
            .count()
    };
    let bounds = model
        .elements
        .iter()
        .filter(|element| element.validity.is_some());
    let has_dimensions = model
        .elements
        .iter()
        .any(|element| element.link().is_none());
    let keys = count(EntityKind::Primary) + count(EntityKind::Unique) + count(EntityKind::Natural);
    if count(EntityKind::Primary) > 1 {
        return refuse("it has several primary entities; make all but one `unique` or `foreign`");
    }
    if has_dimensions && keys == 0 && model.primary_entity.is_none() {
        return refuse(
            "its dimensions are named after its primary entity; give it one, or set `primary_entity`",
        );
    }
    let bounds: Vec<_> = bounds.map(|bound| bound.grain().is_some()).collect();
    if (count(EntityKind::Natural) > 0 || !bounds.is_empty())
        && (model.validity().is_none() || bounds != [true, true])
    {
        return refuse(
            "it keeps history, so it needs one time dimension with `is_start` and one with `is_end`",
        );
    }
    check_elements(model)
}

fn check_elements(model: &Model) -> Result<(), Error> {
    let mut places = HashMap::new();
    for element in &model.elements {
        let name = &element.name;
        let place = &element.expr.place;
        if name.is_empty() || name.contains("__") || name == METRIC_TIME {
            return Err(place.error(
                name,
                "a name cannot be empty, be `metric_time` or hold `__`; rename it",
            ));
        }
        if let Some(other) = places.insert((name, matches!(element.role, Role::Entity(_))), place) {
            return Err(place.error(
                name,
                format!("`{}` has this name at {other} too; rename one", model.name),
            ));
        }
    }
    Ok(())
}

/// Of SQL that is no filter.
pub(crate) fn check_plain(name: &str, expr: &Expression) -> Result<(), Error> {
    let is_aggregate = |token: &Token| match token {
        Token::Call(function, arguments) => {
            let is_alone = !arguments.iter().any(|token| token.is_symbol(&[","]));
            is_alone && ["avg", "count", "max", "min", "sum"].contains(&&*function.to_lowercase())
        }
        _ => false,
    };
    let flaw = match expr.flaw() {
        Some(flaw) => flaw,
        None if expr.placeholders().next().is_some() => "`{{ .. }}` can stand only in a filter",
        None if expr.all_tokens().any(is_aggregate) && !expr.has_word(&["over", "select"]) => {
            "its `expr` cannot aggregate; leave that to the `agg` of a measure"
        }
        None => return Ok(()),
    };
    Err(expr.place.error(name, flaw))
}
