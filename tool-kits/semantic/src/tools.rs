//! `list_metrics`, `query_metrics` and `metric_lookup`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use toolwright::{Call, ContextKey, Part, Rich, Tool, ToolError, data};
use toolwright_lookup::{Entry, Index, Search};

use crate::catalogue::{Catalogue, Listing};
use crate::{Answer, Error, Metrics, Query};

const RESULT: &str = "metric_result";
const LIST_PURPOSE: &str =
    "List the business metrics, each with the dimensions that it can be grouped and filtered by.";
const QUERY_PURPOSE: &str = "Get the values of metrics, as totals or grouped by dimensions. For values over time, \
    group by `metric_time`. Find the names with `list_metrics` or `metric_lookup`.";
const LOOKUP_PURPOSE: &str = "Find the metrics that answer a question, with their dimensions.";
const MOST_HITS: usize = 100;
/// About 15,000 tokens.
const MOST_LIST_BYTES: usize = 60 << 10;
/// With room for the rest of the answer, under a registry's default limit on a result.
const MOST_ROW_BYTES: usize = 200 << 10;

#[data]
struct Nothing {}

#[data]
struct Lookup {
    /// The question, or what the metric is about.
    query: String,
    /// How many metrics to give. The default is 5.
    #[schemars(range(min = 1, max = 50))]
    limit: Option<u8>,
}

#[derive(Serialize)]
struct Described {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    needs_metric_time: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dimensions: Vec<String>,
}

struct State {
    metrics: Metrics,
    index: OnceCell<Index>,
}

pub(crate) fn of(metrics: Metrics) -> [Tool; 3] {
    let state = Arc::new(State {
        metrics,
        index: OnceCell::new(),
    });
    let listing = state.clone();
    let querying = state.clone();
    let list = Tool::from_fn("list_metrics", LIST_PURPOSE, move |Nothing {}, _| {
        listing.clone().list()
    });
    let query = Tool::from_fn("query_metrics", QUERY_PURPOSE, move |query, call| {
        querying.clone().query(query, call)
    });
    let lookup = Tool::from_fn("metric_lookup", LOOKUP_PURPOSE, move |lookup, _| {
        state.clone().look_up(lookup)
    });
    [
        list,
        query.provides(ContextKey::new::<Answer>(RESULT)),
        lookup,
    ]
    .map(Tool::read_only)
}

impl State {
    /// A large catalogue is given in less detail.
    async fn list(self: Arc<Self>) -> Result<Value, ToolError> {
        let catalogue = self
            .metrics
            .catalogue()
            .await
            .map_err(Error::into_tool_error)?;
        let each = |describe: &dyn Fn(&Listing) -> Value| {
            catalogue
                .metrics
                .iter()
                .map(|(name, listing)| (name, describe(listing)))
                .collect::<BTreeMap<_, _>>()
        };
        let names = catalogue
            .metrics
            .values()
            .flat_map(|listing| listing.offers.iter().filter(|(_, offer)| !offer.is_alias));
        let fitting =
            |list: Value| Some(list).filter(|list| list.to_string().len() <= MOST_LIST_BYTES);
        let note = "There are too many metrics to describe in full. `metric_lookup` gives the rest about each.";
        let full = || json!({"metrics": each(&|listing| json!(described(listing, true))), "dimensions": dimensions(&catalogue)});
        let brief =
            || json!({"metrics": each(&|listing| json!(described(listing, false))), "note": note});
        let list = names
            .take(MOST_LIST_BYTES)
            .count()
            .lt(&MOST_LIST_BYTES)
            .then(full)
            .and_then(fitting);
        let mut list = list
            .or_else(|| fitting(brief()))
            .unwrap_or_else(|| json!({"metrics": each(&|_| json!({})), "note": note}));
        if !catalogue.custom_grains.is_empty() {
            list["custom_grains"] = catalogue
                .custom_grains
                .keys()
                .map(|grain| format!("metric_time__{grain}"))
                .collect();
        }
        if !catalogue.saved_queries.is_empty() {
            list["saved_queries"] = saved_queries(&catalogue);
        }
        Ok(list)
    }

    async fn query(self: Arc<Self>, query: Query, call: Call) -> Result<Rich<Answer>, ToolError> {
        let timeout = call
            .deadline()
            .map(|deadline| deadline - tokio::time::Instant::now());
        let mut answer = self
            .metrics
            .query_within(&query, timeout, !call.is_pinned("filters"))
            .await
            .map_err(Error::into_tool_error)?;
        call.provide(RESULT, answer.clone())?;
        let table = Part::table(
            answer.columns(),
            answer
                .rows()
                .iter()
                .map(|row| row.iter().map(toolwright_sql::Value::to_json)),
        );
        let table = table
            .with_more_rows(answer.is_cut())
            .with_metrics(answer.metric_count);
        answer.fit(MOST_ROW_BYTES);
        Ok(Rich::new(answer).with_part(table.for_person()))
    }

    async fn look_up(
        self: Arc<Self>,
        Lookup { query, limit }: Lookup,
    ) -> Result<Vec<Described>, ToolError> {
        let catalogue = self
            .metrics
            .catalogue()
            .await
            .map_err(Error::into_tool_error)?;
        let limit = usize::from(limit.unwrap_or(5));
        let index = self
            .index
            .get_or_try_init(async || Index::new(self.metrics.ranking.clone()))
            .await?;
        index
            .mirror(catalogue.metrics.iter().map(entry).collect::<Vec<_>>())
            .await?;
        let hits = index
            .search(Search::new(&query).with_limit(MOST_HITS))
            .await?;
        let asked = words(&query);
        let mut names: Vec<_> = hits.iter().map(|hit| hit.source()).collect();
        names.extend(
            catalogue
                .metrics
                .keys()
                .map(String::as_str)
                .filter(|_| query.trim().is_empty()),
        );
        // `revenue` beats `net_revenue` unless the question says "net", however long their descriptions are.
        let beats = |name: &str, other: &str| {
            let own = words(name);
            let theirs = words(other);
            own.is_subset(&asked)
                && own.len() < theirs.len()
                && theirs.intersection(&asked).eq(&own)
        };
        if let Some(plainest) = names.iter().position(|name| beats(name, names[0])) {
            names[..=plainest].rotate_right(1);
        }
        let exact = query.trim().to_lowercase();
        let others = names.into_iter().filter(|name| *name != exact);
        let found = [&*exact]
            .into_iter()
            .chain(others)
            .filter_map(|name| catalogue.metrics.get_key_value(name));
        Ok(found
            .take(limit)
            .map(|(name, listing)| Described {
                name: Some(name.clone()),
                ..described(listing, true)
            })
            .collect())
    }
}

fn described(listing: &Listing, has_dimensions: bool) -> Described {
    let offers = listing
        .offers
        .iter()
        .take_while(|_| has_dimensions)
        .filter(|(_, offer)| !offer.is_alias);
    Described {
        name: None,
        kind: listing.kind.clone(),
        label: listing.label.clone(),
        description: listing.description.clone(),
        needs_metric_time: listing.needs_time,
        dimensions: offers.map(|(name, _)| name.clone()).collect(),
    }
}

fn dimensions(catalogue: &Catalogue) -> BTreeMap<&String, Value> {
    let offers = catalogue
        .metrics
        .values()
        .flat_map(|listing| listing.offers.iter())
        .filter(|(_, offer)| !offer.is_alias);
    let described = offers.map(|(name, offer)| {
        let kind = if offer.finest.is_some() {
            "time"
        } else if offer.is_entity {
            "entity"
        } else {
            "categorical"
        };
        let members = [
            ("type", Some(kind)),
            ("description", offer.description.as_deref()),
        ];
        (
            name,
            members
                .into_iter()
                .filter_map(|(key, text)| Some((key, text?)))
                .collect(),
        )
    });
    described.collect()
}

fn saved_queries(catalogue: &Catalogue) -> Value {
    let described = catalogue.saved_queries.iter().map(|(name, saved)| {
        let mut described = json!({"metrics": saved.metrics, "dimensions": saved.dimensions});
        if let Some(description) = &saved.description {
            described["description"] = json!(description);
        }
        (name.clone(), described)
    });
    described.collect()
}

fn entry((name, listing): (&String, &Listing)) -> (String, Entry) {
    let text: Vec<_> = listing
        .label
        .iter()
        .chain(&listing.description)
        .map(String::as_str)
        .collect();
    (name.clone(), Entry::new(text.join(". ")).with_title(name))
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
