mod rerank;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use lru::LruCache;
use serde::Serialize;
use toolwright::{Call, ContextKey, RegistryBuilder, Schema, Tool, ToolError, ToolSpec, data};

use crate::{Entry, Index, Ranking, Search, lock};

const FOUND: &str = "found_tools";
const PURPOSE: &str = "Find more tools. You have many that are not declared, so search before you say that you cannot do something.";
/// Callers with the same roles share an index.
const MOST_INDEXES: usize = 32;

/// `search_tools`, for a registry with more tools than fit in a prompt. It provides `found_tools`, a `Vec<Tool>`.
///
/// An agent declares only this tool, those that are [kept](Self::with_always_declared) or added later, and `call_tool`,
/// through which the model calls what it has found.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_lookup::ToolSearch;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let tools = ToolSearch::new().with_always_declared(["help"]).attach(Registry::builder().discover()).build()?;
/// println!("{}", tools.call("search_tools", r#"{"query": "reroute a parcel"}"#).await.text());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ToolSearch {
    ranking: Ranking,
    kept: Vec<String>,
}

#[data]
struct Lookup {
    /// What the tool should do.
    query: String,
    /// How many tools to give. The default is 5.
    #[schemars(range(min = 1, max = 50))]
    limit: Option<u8>,
}

#[derive(Serialize)]
struct Found {
    name: String,
    description: String,
    parameters: Schema,
}

impl ToolSearch {
    /// Ranks by BM25, and keeps no tool declared.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ranks so, and not by BM25 alone.
    pub fn with_ranking(self, ranking: Ranking) -> Self {
        Self { ranking, ..self }
    }

    /// Leaves these tools declared.
    pub fn with_always_declared(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.kept.extend(names.into_iter().map(Into::into));
        self
    }

    /// [Defers](Tool::deferred) the tools so far, and adds `search_tools`. The build fails if a kept tool is not there.
    pub fn attach(&self, builder: RegistryBuilder) -> RegistryBuilder {
        let Self { ranking, kept } = self.clone();
        let builder = kept.iter().fold(builder, |builder, name| {
            builder.configure(name, |tool| tool)
        });
        let builder = builder.map(|tool| {
            if kept.iter().any(|name| name == tool.spec().name()) {
                tool
            } else {
                tool.deferred()
            }
        });
        let indexes = Mutex::new(LruCache::new(
            const { NonZeroUsize::new(MOST_INDEXES).unwrap() },
        ));
        let state = Arc::new(State {
            ranking,
            indexes,
            hasher: RandomState::new(),
        });
        let tool = Tool::from_fn("search_tools", PURPOSE, move |lookup, call| {
            state.clone().search(lookup, call)
        });
        builder.tool(
            tool.read_only()
                .provides(ContextKey::new::<Vec<Tool>>(FOUND)),
        )
    }
}

struct State {
    ranking: Ranking,
    /// One for each set of tools that a caller may use, so that not even a score depends on a hidden one.
    indexes: Mutex<LruCache<u64, Arc<tokio::sync::OnceCell<Index>>>>,
    hasher: RandomState,
}

impl State {
    async fn search(
        self: Arc<Self>,
        Lookup { query, limit }: Lookup,
        call: Call,
    ) -> Result<Vec<Found>, ToolError> {
        let tools: Vec<_> = call
            .tools()
            .filter(|tool| tool.spec().name() != call.spec().name())
            .cloned()
            .collect();
        let limit = usize::from(limit.unwrap_or(5));
        let index = self.index_of(&tools).await?;
        let hits = index
            .search(Search::new(&query).with_limit(rerank::CANDIDATES))
            .await?;
        let by_name: HashMap<_, _> = tools
            .iter()
            .map(|tool| (tool.spec().name(), tool))
            .collect();
        let mut hits: Vec<_> = hits
            .iter()
            .filter_map(|hit| Some((hit.score(), *by_name.get(hit.source())?)))
            .collect();
        rerank::rerank(&query, self.ranking.embedder_name().is_some(), &mut hits);
        let exact = query.trim();
        let others = hits
            .into_iter()
            .map(|(_, tool)| tool)
            .filter(|tool| tool.spec().name() != exact);
        let found: Vec<_> = by_name
            .get(exact)
            .copied()
            .into_iter()
            .chain(others)
            .take(limit)
            .cloned()
            .collect();
        let described = |spec: &ToolSpec| Found {
            name: spec.name().into(),
            description: spec.purpose().into(),
            parameters: spec.input_schema().clone(),
        };
        let result = found.iter().map(Tool::spec).map(described).collect();
        call.provide(FOUND, found).map(|()| result)
    }

    /// It is built in a task of its own, which goes on if this call times out.
    async fn index_of(&self, tools: &[Tool]) -> Result<Index, ToolError> {
        let key = self.hasher.hash_one(
            tools
                .iter()
                .map(|tool| (tool.spec().name(), tool.spec().purpose()))
                .collect::<Vec<_>>(),
        );
        let cell = lock(&self.indexes).get_or_insert(key, Arc::default).clone();
        let ranking = self.ranking.clone();
        let tools = tools.to_vec();
        let build = move || async move {
            let index = Index::new(ranking)?;
            let entries = tools
                .iter()
                .map(|tool| entry(tool.spec()))
                .collect::<Vec<_>>();
            index.mirror(entries).await.map(|()| index)
        };
        Ok(tokio::spawn(async move { cell.get_or_try_init(build).await.cloned() }).await??)
    }
}

fn entry(spec: &ToolSpec) -> (String, Entry) {
    let schema = spec.input_schema().to_value();
    let parameters = schema["properties"].as_object().into_iter().flatten();
    let parameters = parameters
        .flat_map(|(name, member)| [Some(name.as_str()), member["description"].as_str()])
        .flatten();
    let text: Vec<_> = spec
        .title()
        .into_iter()
        .chain([spec.purpose()])
        .chain(spec.tags().iter().map(String::as_str))
        .chain(parameters)
        .collect();
    (
        spec.name().to_owned(),
        Entry::new(text.join(" ")).with_title(spec.name()),
    )
}
