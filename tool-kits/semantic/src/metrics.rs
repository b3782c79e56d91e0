use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use toolwright::RegistryBuilder;
use toolwright_lookup::Ranking;
use toolwright_sql::Database;

use crate::catalogue::Catalogue;
use crate::local::Local;
use crate::request::Request;
use crate::{Answer, Error, Layer, Query, Sql};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Metrics that can be queried, from Rust or through tools. Clones are cheap.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_semantic::{Layer, Metrics, Query};
/// use toolwright_sql::Database;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let metrics = Metrics::new(Layer::load(["models/shop.yml"])?, Database::open("sqlite:shop.db").await?);
/// println!("{:?}", metrics.query(&Query::new(["revenue"])).await?.rows());
/// let tools = metrics.attach(Registry::builder()).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Metrics {
    back_end: Arc<BackEnd>,
    pub(crate) ranking: Ranking,
    shows_sql: bool,
}

enum BackEnd {
    Local(Local),
    #[cfg(feature = "hosted-no-provider")]
    Hosted(crate::hosted::Hosted),
}

impl Metrics {
    /// A layer over a database. The tables are looked at when they are first needed.
    pub fn new(layer: Layer, database: Database) -> Self {
        Self::over(BackEnd::Local(Local::new(layer, database)))
    }

    /// The metrics of an environment in dbt's own service.
    #[cfg(feature = "hosted-no-provider")]
    pub fn hosted(service: crate::DbtService) -> Self {
        Self::over(BackEnd::Hosted(crate::hosted::Hosted::new(service)))
    }

    fn over(back_end: BackEnd) -> Self {
        Self {
            back_end: Arc::new(back_end),
            ranking: Ranking::default(),
            shows_sql: false,
        }
    }

    /// Has `metric_lookup` rank so, and not by BM25 alone.
    pub fn with_ranking(self, ranking: Ranking) -> Self {
        Self { ranking, ..self }
    }

    /// Adds `sql` and `parameters` to each answer, which shows the caller the names of tables and columns.
    pub fn with_sql_shown(self) -> Self {
        Self {
            shows_sql: true,
            ..self
        }
    }

    /// Adds `list_metrics`, `query_metrics` and `metric_lookup`.
    ///
    /// `query_metrics` provides `metric_result`, an [`Answer`].
    pub fn attach(&self, builder: RegistryBuilder) -> RegistryBuilder {
        builder.tools(crate::tools::of(self.clone()))
    }

    /// Answers a query, within a minute.
    ///
    /// # Errors
    ///
    /// Fails if a name in the query is unknown, if a definition that it needs cannot be used, or if the database fails.
    pub async fn query(&self, query: &Query) -> Result<Answer, Error> {
        self.query_within(query, None, true).await
    }

    /// Notes name values that the filters keep out, so they are not for a caller whose filters are pinned.
    pub(crate) async fn query_within(
        &self,
        query: &Query,
        timeout: Option<Duration>,
        has_notes: bool,
    ) -> Result<Answer, Error> {
        let request = Request::new(query, &*self.catalogue().await?)?;
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
        let (rows, sql) = match &*self.back_end {
            BackEnd::Local(local) => local.run(&request, timeout).await?,
            #[cfg(feature = "hosted-no-provider")]
            BackEnd::Hosted(hosted) => hosted.run(&request, timeout).await?,
        };
        let notes = match &*self.back_end {
            BackEnd::Local(local) if has_notes => local.absent_values(&request, &rows).await,
            _ => Vec::new(),
        };
        Ok(Answer::new(
            request,
            rows,
            notes,
            self.shows_sql.then_some(sql),
        ))
    }

    /// What a query compiles to. It asks for one row more than the limit, to tell whether the result is cut.
    ///
    /// # Errors
    ///
    /// The query is invalid, or a table or a definition that it needs cannot be used.
    pub async fn sql(&self, query: &Query) -> Result<Sql, Error> {
        let request = Request::new(query, &*self.catalogue().await?)?;
        match &*self.back_end {
            BackEnd::Local(local) => local.sql(&request).await,
            #[cfg(feature = "hosted-no-provider")]
            BackEnd::Hosted(hosted) => hosted.sql(&request).await,
        }
    }

    /// All that would make a query fail or mislead: a missing table or column, SQL that the database refuses, a key
    /// that two rows share, or a definition that cannot be used. It reads every table that is joined to.
    pub async fn check(&self) -> Vec<Error> {
        let found = async {
            self.catalogue().await?;
            match &*self.back_end {
                BackEnd::Local(local) => local.check().await,
                #[cfg(feature = "hosted-no-provider")]
                BackEnd::Hosted(_) => Ok(Vec::new()),
            }
        };
        let mut errors = found.await.unwrap_or_else(|error: Error| vec![error]);
        let mut seen = std::collections::HashSet::new();
        errors.retain(|error| seen.insert(error.to_string()));
        errors
    }

    pub(crate) async fn catalogue(&self) -> Result<Arc<Catalogue>, Error> {
        match &*self.back_end {
            BackEnd::Local(local) => Ok(local.layer.0.catalogue.clone()),
            #[cfg(feature = "hosted-no-provider")]
            BackEnd::Hosted(hosted) => hosted.catalogue().await,
        }
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Metrics")
            .field("ranking", &self.ranking)
            .field("shows_sql", &self.shows_sql)
            .finish_non_exhaustive()
    }
}
