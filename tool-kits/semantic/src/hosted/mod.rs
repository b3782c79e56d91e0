//! The back end that hands a query to the dbt Semantic Layer's GraphQL API.

mod client;
mod listing;
mod results;
mod variables;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};
use tokio::sync::{Mutex, OnceCell, oneshot};
use tokio::time::{Instant, sleep, timeout};
use toolwright::ErrorKind;
use toolwright_sql::Value;

use crate::catalogue::Catalogue;
use crate::request::Request;
use crate::{Error, Sql};
pub use client::DbtService;

const CATALOGUE_LIFE: Duration = Duration::from_secs(300);
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const PARAMETERS: &str = "$environmentId: BigInt!, $metrics: [MetricInput!]!, $groupBy: [GroupByInput!], \
    $where: [WhereInput!], $orderBy: [OrderByInput!], $limit: Int";
const ARGUMENTS: &str = "environmentId: $environmentId, metrics: $metrics, groupBy: $groupBy, where: $where, orderBy: $orderBy, limit: $limit";
const POLL: &str = "query results($environmentId: BigInt!, $queryId: String!, $pageNum: Int!) { \
    query(environmentId: $environmentId, queryId: $queryId, pageNum: $pageNum) \
    { status error sql totalPages jsonResult(encoded: false) } }";
const CANCEL: &str = "mutation cancelQuery($environmentId: BigInt!, $queryId: String!) { \
    cancelQuery(environmentId: $environmentId, queryId: $queryId) { queryId } }";
const WAREHOUSE: &str = "query warehouse($environmentId: BigInt!) { environmentInfo(environmentId: $environmentId) { dialect } }";

pub(crate) struct Hosted {
    service: Arc<DbtService>,
    catalogue: Mutex<Option<(Instant, Arc<Catalogue>)>>,
    warehouse: OnceCell<String>,
}

impl Hosted {
    pub(crate) fn new(service: DbtService) -> Self {
        Self {
            service: Arc::new(service),
            catalogue: Mutex::default(),
            warehouse: OnceCell::new(),
        }
    }

    pub(crate) async fn catalogue(&self) -> Result<Arc<Catalogue>, Error> {
        let mut kept = self.catalogue.lock().await;
        if let Some((_, catalogue)) = kept
            .as_ref()
            .filter(|(fetched, _)| fetched.elapsed() < CATALOGUE_LIFE)
        {
            return Ok(catalogue.clone());
        }
        let catalogue = Arc::new(listing::fetch(&self.service).await?);
        *kept = Some((Instant::now(), catalogue.clone()));
        Ok(catalogue)
    }

    async fn variables(&self, request: &Request) -> Result<Json, Error> {
        let fetch = async || {
            let data = self
                .service
                .ask(WAREHOUSE, json!({}), Error::failed)
                .await?;
            Ok::<_, Error>(
                data["environmentInfo"]["dialect"]
                    .as_str()
                    .unwrap_or_default()
                    .to_lowercase(),
            )
        };
        let warehouse = if variables::need_escapes(request) {
            self.warehouse.get_or_try_init(fetch).await?
        } else {
            ""
        };
        variables::of(request, warehouse).map_err(Error::of_query)
    }

    pub(crate) async fn sql(&self, request: &Request) -> Result<Sql, Error> {
        let operation =
            format!("mutation compileSql({PARAMETERS}) {{ compileSql({ARGUMENTS}) {{ sql }} }}");
        let data = self
            .service
            .ask(&operation, self.variables(request).await?, Error::of_query)
            .await?;
        Ok(sql_of(&data["compileSql"]))
    }

    pub(crate) async fn run(
        &self,
        request: &Request,
        patience: Duration,
    ) -> Result<(Vec<Vec<Value>>, Sql), Error> {
        let late = |_| {
            Error::new(
                ErrorKind::Timeout,
                "the query took too long, and was cancelled; filter it, or try later",
            )
        };
        timeout(patience, self.fetch(request)).await.map_err(late)?
    }

    async fn fetch(&self, request: &Request) -> Result<(Vec<Vec<Value>>, Sql), Error> {
        let (id, ended) = self.start(self.variables(request).await?).await?;
        let page = async |number: u64| {
            let mut data = self
                .service
                .ask(
                    POLL,
                    json!({"queryId": id, "pageNum": number}),
                    Error::failed,
                )
                .await?;
            Ok::<_, Error>(data["query"].take())
        };
        let mut first = page(1).await?;
        let mut wait = FIRST_WAIT;
        while !matches!(
            first["status"].as_str(),
            Some("SUCCESSFUL" | "FAILED") | None
        ) {
            sleep(wait).await;
            (first, wait) = (page(1).await?, wait.mul_f32(1.3).min(LONGEST_WAIT));
        }
        let _ = ended.send(());
        let mut rows = results::rows(&self.service, &first, request)?;
        for number in 2..=first["totalPages"].as_u64().unwrap_or(1) {
            if rows.len() > request.limit {
                break;
            }
            match results::rows(&self.service, &page(number).await?, request)? {
                more if more.is_empty() => break,
                more => rows.extend(more),
            }
        }
        Ok((rows, sql_of(&first)))
    }

    /// Gives the query's id. Unless the sender is told that the query has ended, dropping it cancels the query.
    ///
    /// A task of its own does this, so that a query is cancelled even if its caller leaves before it has an id.
    async fn start(&self, variables: Json) -> Result<(String, oneshot::Sender<()>), Error> {
        let (tell_id, id) = oneshot::channel();
        let (ended, has_ended) = oneshot::channel();
        let service = self.service.clone();
        tokio::spawn(async move {
            let operation = format!(
                "mutation createQuery({PARAMETERS}) {{ createQuery({ARGUMENTS}) {{ queryId }} }}"
            );
            let id = service
                .ask(&operation, variables, Error::of_query)
                .await
                .and_then(|data| {
                    data["createQuery"]["queryId"]
                        .as_str()
                        .map(str::to_owned)
                        .ok_or_else(|| Error::failed("dbt started no query"))
                });
            let _ = tell_id.send(id.clone());
            if let (Ok(id), Err(_)) = (id, has_ended.await) {
                let _ = service
                    .ask(CANCEL, json!({"queryId": id}), Error::failed)
                    .await;
            }
        });
        Ok((id.await.map_err(Error::failed)??, ended))
    }
}

fn sql_of(result: &Json) -> Sql {
    Sql {
        text: result["sql"].as_str().unwrap_or_default().to_owned(),
        parameters: Vec::new(),
    }
}
