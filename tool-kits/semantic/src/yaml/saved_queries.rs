//! `saved_queries`.

use super::metrics::filters;
use super::node::Node;
use crate::Error;
use crate::define::{SavedQuery, name_of};
use crate::expression::Placeholder;

pub(super) fn read(node: &Node<'_>) -> Result<SavedQuery, Error> {
    let parameters = node.get("query_params");
    let each =
        |key| -> Result<Vec<_>, Error> { parameters.get(key).items().iter().map(column).collect() };
    let names = |key| Ok::<_, Error>(each(key)?.into_iter().map(|(name, _)| name).collect());
    let query = SavedQuery {
        name: name_of(node.get("name").required()?),
        description: node
            .get("description")
            .prose()
            .or(node.get("label").prose()),
        metrics: names("metrics")?,
        dimensions: names("group_by")?,
        filters: filters(&parameters.get("where"))?,
        order: each("order_by")?,
        limit: parameters.get("limit").parsed(|text| {
            text.parse()
                .map_err(|_| "`limit` must be a whole number".to_owned())
        })?,
        place: node.place.clone(),
    };
    parameters.finish()?;
    Ok(query)
}

/// From such as `revenue`, `-revenue` or `TimeDimension('metric_time', 'week').descending(True)`, with whether it descends.
fn column(node: &Node<'_>) -> Result<(String, bool), Error> {
    let text = node.required()?.trim_matches(['{', '}', ' ']);
    if !text.contains('(') {
        return Ok((name_of(text.trim_start_matches('-')), text.starts_with('-')));
    }
    let mut call = text.replace(' ', "");
    let is_descending = call.contains("descending(True)") || call.contains("descending=True");
    for direction in [
        ".descending(True)",
        ".descending(False)",
        ",descending=True",
        ",descending=False",
    ] {
        call = call.replace(direction, "");
    }
    if let Some(name) = call
        .strip_prefix("Metric(")
        .and_then(|rest| rest.strip_suffix(')'))
        .filter(|name| !name.contains(','))
    {
        return Ok((name_of(name.trim_matches(['\'', '"'])), is_descending));
    }
    match Placeholder::parse(&call).map_err(|message| node.error(message))? {
        Placeholder::Key(key) => Ok((key.full_name(), is_descending)),
        Placeholder::Metric { .. } => Err(node.error("a metric by an entity can only filter")),
    }
}
