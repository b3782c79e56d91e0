//! The custom grains of a time spine. Nothing else of one is needed.

use super::node::Node;
use super::{Project, models};
use crate::define::{CustomGrain, Element, Role, name_of};
use crate::{Error, Grain, Model};

pub(super) fn read_of_model(model: &Node<'_>, project: &mut Project) -> Result<(), Error> {
    let spine = model.get("time_spine");
    if spine.get("custom_granularities").items().is_empty() {
        return Ok(());
    }
    let time = spine.get("standard_granularity_column").required()?;
    let columns = model.get("columns").definitions();
    let column = columns
        .iter()
        .find(|column| column.name().eq_ignore_ascii_case(time));
    let base = column
        .map(|column| column.get("granularity").parsed(Grain::parse))
        .transpose()?;
    add(
        &spine,
        model.get("name").required()?,
        time,
        base.flatten(),
        project,
    )
}

pub(super) fn read_of_manifest(spine: &Node<'_>, project: &mut Project) -> Result<(), Error> {
    if spine.get("custom_granularities").items().is_empty() {
        return Ok(());
    }
    let column = spine.get("primary_column");
    let base = column.get("time_granularity").parsed(Grain::parse)?;
    add(
        spine,
        &models::table(spine)?,
        column.get("name").required()?,
        base,
        project,
    )
}

fn add(
    spine: &Node<'_>,
    table: &str,
    time: &str,
    base: Option<Grain>,
    project: &mut Project,
) -> Result<(), Error> {
    let base = base.unwrap_or(Grain::Day);
    for grain in spine.get("custom_granularities").definitions() {
        let name = grain.get("name").required()?;
        let column = grain.get("column_name").text()?.unwrap_or(name);
        let spine = Model {
            table: table.to_owned(),
            elements: vec![
                Element::new(time, Role::Time(base), grain.place.clone()),
                Element::new(column, Role::Category, grain.place.clone()),
            ],
            place: grain.place.clone(),
            ..Model::new(name)
        };
        if project
            .custom_grains
            .insert(name_of(name), CustomGrain { spine, base })
            .is_some()
        {
            project.custom_grains.remove(&name_of(name));
            return Err(grain.error("another time spine has this grain too; rename one"));
        }
    }
    Ok(())
}
