//! `[lookup]`, and the parts that rank with its embedder.

use toolwright::{Registry, RegistryBuilder};
use toolwright_lookup::{EmbeddingService, Ranking, ToolSearch};

use super::documents::DocumentTools;
use super::tables::TableTools;
use super::{Load, kit_tools};
use crate::error::Result;
use crate::{Config, Mode};

#[derive(Clone, Default)]
pub(super) struct Lookups {
    ranking: Ranking,
    pub(super) tables: TableTools,
    #[cfg(feature = "semantic")]
    metrics: super::metrics::MetricTools,
    documents: DocumentTools,
    search: Option<Registry>,
}

impl Lookups {
    pub(super) async fn update(&mut self, load: &mut Load<'_>, needs_search: bool) -> Result<()> {
        let keeps_ranking = load.keeps(|keys| &keys.lookup.embedder)
            && load.keeps(|keys| &keys.lookup.embedder_url)
            && load.keeps(|keys| &keys.lookup.embedder_api_key);
        if !keeps_ranking {
            self.ranking = ranking(load).await?;
            self.tables.tools = None;
            self.documents = DocumentTools::default();
            self.search = None;
        }
        let before = self.tables.tools.clone();
        self.tables.update(load, &self.ranking).await?;
        #[cfg(feature = "semantic")]
        {
            let keeps_data = keeps_ranking && self.tables.tools == before;
            let shared = self.tables.tools.as_ref().unwrap_or(&load.context.own);
            let database = super::tables::database_of(shared);
            self.metrics
                .update(load, database, &self.ranking, keeps_data)
                .await?;
        }
        self.documents.update(load, &self.ranking).await?;
        if !load.config.keys.lookup.search_tools && !needs_search {
            self.search = None;
        } else if self.search.is_none() {
            let search = ToolSearch::new().with_ranking(self.ranking.clone());
            self.search = Some(kit_tools(|builder| search.attach(builder))?);
        }
        Ok(())
    }

    pub(super) fn attach(&self, mut builder: RegistryBuilder, config: &Config) -> RegistryBuilder {
        let parts = [
            &self.tables.tools,
            #[cfg(feature = "semantic")]
            &self.metrics.tools,
            &self.documents.tools,
        ];
        for tools in parts.into_iter().flatten() {
            builder = builder.include(tools);
        }
        match self.search.as_ref().filter(|_| {
            !builder.specs().any(|spec| spec.name() == "search_tools")
                || config.keys.lookup.search_tools
        }) {
            Some(search) => builder
                .map(|tool| config.deferred_if_searched(tool))
                .include(search),
            None => builder,
        }
    }
}

async fn ranking(load: &Load<'_>) -> Result<Ranking> {
    let config = load.config;
    let settings = &config.keys.lookup;
    let Some(name) = settings
        .embedder
        .as_ref()
        .filter(|_| load.context.mode != Mode::Describe)
    else {
        return Ok(Ranking::default());
    };
    if let Some(url) = &settings.embedder_url {
        let mut service = EmbeddingService::new(&config.value(url)?, name.get_ref());
        if let Some(key) = &settings.embedder_api_key {
            service = service.with_api_key(config.value(key)?);
        }
        return Ok(Ranking::blended(service));
    }
    #[cfg(feature = "minilm")]
    {
        use toolwright_lookup::MiniLm;
        load.context
            .events
            .working("loading the embedding model", None);
        let model = match name.get_ref().as_str() {
            "minilm" => MiniLm::from_hub().await,
            folder => MiniLm::from_folder(config.path(folder)).await,
        };
        model
            .map(Ranking::blended)
            .map_err(|cause| config.error_of(name.span(), crate::ErrorKind::Config, cause))
    }
    #[cfg(not(feature = "minilm"))]
    {
        let program = crate::config::built_with("minilm");
        Err(config.error(
            name.span(),
            format!("this needs an `embedder_url`, or {program}"),
        ))
    }
}
