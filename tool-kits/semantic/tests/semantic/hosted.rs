//! The hosted back end, against a mock of dbt's GraphQL API. Nothing here has met the real service.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use serde_json::{Value, json};
use test_support::assert_error;
use toolwright::{Cancellation, ErrorKind, Registry, Request};
use toolwright_semantic::{DbtService, Metrics, Operator, Query};

const TOKEN: &str = "dbts_secret";
const PAGE_ROWS: usize = 1_024;
const ROWS: usize = 5_000;

/// Each operation's field, and its variables.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<(String, Value)>>>);

impl Log {
    fn of(&self, field: &str) -> Vec<Value> {
        self.0
            .lock()
            .unwrap()
            .iter()
            .filter(|(name, _)| name == field)
            .map(|(_, variables)| variables.clone())
            .collect()
    }

    async fn wait_for(&self, field: &str) -> Value {
        for _ in 0..2_000 {
            if let Some(variables) = self.of(field).pop() {
                return variables;
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        panic!("no {field}");
    }
}

/// A query's id is its first metric's name, which says how it ends.
async fn answer(
    log: Log,
    warehouse: &str,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Value) {
    let request: Value = serde_json::from_str(&body).unwrap();
    let text = request["query"].as_str().unwrap();
    let variables = &request["variables"];
    let field = text
        .split_once('{')
        .unwrap()
        .1
        .split('(')
        .next()
        .unwrap()
        .trim();
    assert!(
        variables
            .as_object()
            .unwrap()
            .keys()
            .all(|name| text.matches(&format!("${name}")).count() == 2),
        "{body}"
    );
    log.0
        .lock()
        .unwrap()
        .push((field.to_owned(), variables.clone()));
    let refusal = |message: &str| {
        (
            StatusCode::OK,
            json!({"data": null, "errors": [{"message": message}]}),
        )
    };
    if headers["authorization"] != format!("Bearer {TOKEN}") || variables["environmentId"] != 7 {
        return refusal("User is not authorized");
    }
    let id = variables["queryId"]
        .as_str()
        .or(variables["metrics"][0]["name"].as_str())
        .unwrap_or_default();
    let polls = log
        .of("query")
        .iter()
        .filter(|poll| poll["queryId"] == id)
        .count();
    let data = match (field, id) {
        ("metrics", _) => {
            let dimensions = json!([
                {"name": "metric_time", "qualifiedName": "metric_time", "type": "TIME", "queryableTimeGranularities": ["DAY", "MONTH", "fiscal_year"]},
                {"name": "region", "qualifiedName": "customer__country__region", "type": "CATEGORICAL", "description": "Where."},
            ]);
            let metric = |(name, kind)| json!({"name": name, "type": kind, "description": null, "requiresMetricTime": kind == "CUMULATIVE", "dimensions": dimensions, "entities": [{"name": "customer"}]});
            let kinds = [
                ("revenue", "SIMPLE"),
                ("rolling", "CUMULATIVE"),
                ("broken", "RATIO"),
                ("refused", "NEW_KIND"),
                ("slow", "SIMPLE"),
                ("slow_start", "SIMPLE"),
            ];
            kinds.into_iter().map(metric).collect()
        }
        ("environmentInfo", _) => json!({"dialect": warehouse}),
        ("compileSql", _) => json!({"sql": "SELECT 1"}),
        ("createQuery", "refused") => return refusal("Unable to resolve the group-by"),
        ("createQuery" | "cancelQuery", _) => {
            tokio::time::sleep(Duration::from_millis(if id == "slow_start" {
                300
            } else {
                0
            }))
            .await;
            json!({"queryId": id})
        }
        (_, "broken") => {
            json!({"status": "FAILED", "error": format!("Warehouse is down (token {TOKEN})")})
        }
        (_, "slow") => json!({"status": "RUNNING"}),
        _ if polls == 2 => return (StatusCode::BAD_GATEWAY, Value::Null),
        _ if polls < 4 => json!({"status": if polls == 1 { "PENDING" } else { "COMPILED" }}),
        _ => {
            let count = ROWS.min(
                log.of("createQuery").pop().unwrap()["limit"]
                    .as_u64()
                    .unwrap() as usize,
            );
            let row = |n| json!({"index": n, "REVENUE": n as f64 + 0.5, "METRIC_TIME__MONTH": "2024-05-01T00:00:00.000", "CUSTOMER__COUNTRY__REGION": null});
            let rows: Vec<_> = (0..count)
                .skip((variables["pageNum"].as_u64().unwrap() as usize - 1) * PAGE_ROWS)
                .take(PAGE_ROWS)
                .map(row)
                .collect();
            let table = json!({"schema": {"fields": []}, "data": rows});
            json!({"status": "SUCCESSFUL", "sql": "SELECT 2", "totalPages": count.div_ceil(PAGE_ROWS), "jsonResult": table.to_string()})
        }
    };
    (StatusCode::OK, json!({"data": {field: data}}))
}

async fn service(warehouse: &'static str, token: &str) -> (Metrics, Registry, Log) {
    let log = Log::default();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = format!("http://{}", listener.local_addr().unwrap());
    let kept = log.clone();
    let handler = move |headers, body| async move {
        let (status, reply) = answer(kept, warehouse, headers, body).await;
        (status, reply.to_string())
    };
    tokio::spawn(
        axum::serve(listener, Router::new().route("/api/graphql", post(handler))).into_future(),
    );
    let metrics = Metrics::hosted(DbtService::new(7, token).with_host(&host));
    (
        metrics.clone(),
        metrics.attach(Registry::builder()).build().unwrap(),
        log,
    )
}

#[tokio::test]
async fn a_query_is_polled_and_paged() {
    let (_, tools, log) = service("SNOWFLAKE", TOKEN).await;
    let filters = json!([{"field": "metric_time", "op": "=", "value": "2024-05"}, {"field": "customer", "op": "in", "value": [1, 2]}]);
    let query = json!({"metrics": ["revenue"], "dimensions": ["metric_time", "region"], "time_grain": "month", "filters": filters, "order_by": "revenue", "limit": 2_500});
    let result = tools.call("query_metrics", &query).await.to_value();
    assert_eq!(
        (&result["columns"], &result["cut"]),
        (&json!(["metric_time", "region", "revenue"]), &json!(true)),
        "{result}"
    );
    assert_eq!(
        result["rows"].as_array().unwrap()[2_499..],
        [json!(["2024-05-01", null, 2_499.5])]
    );
    let time = json!({"name": "metric_time", "timeGranularity": "month"});
    let region = json!({"name": "customer__country__region"});
    let day = "{{ TimeDimension('metric_time', 'day') }}";
    let sent = json!({
        "environmentId": 7, "metrics": [{"name": "revenue"}], "groupBy": [time, region], "limit": 2_501,
        "where": [{"sql": format!("({day} >= '2024-05-01' AND {day} < '2024-06-01')")}, {"sql": "{{ Entity('customer') }} IN (1, 2)"}],
        "orderBy": [{"metric": {"name": "revenue"}, "descending": true}, {"groupBy": time, "descending": false}, {"groupBy": region, "descending": false}],
    });
    assert_eq!(log.of("createQuery"), [sent]);
    assert_eq!(
        log.of("query")
            .iter()
            .map(|poll| poll["pageNum"].clone())
            .collect::<Value>(),
        json!([1, 1, 1, 1, 2, 3])
    );

    assert_eq!(
        tools.call("list_metrics", "{}").await.to_value()["metrics"]["refused"]["type"],
        "new_kind"
    );
    assert_eq!(
        tools
            .call("metric_lookup", r#"{"query": "our revenues"}"#)
            .await
            .to_value()[0]["name"],
        "revenue"
    );
    assert_eq!(
        (log.of("metrics").len(), log.of("cancelQuery").len()),
        (1, 0)
    );
}

#[tokio::test]
async fn both_channels_of_errors_reach_the_model_without_the_token() {
    let (_, tools, log) = service("SNOWFLAKE", TOKEN).await;
    let cases = [
        (
            "refused",
            ErrorKind::InvalidArguments,
            "Unable to resolve the group-by",
        ),
        (
            "broken",
            ErrorKind::Failed,
            "Warehouse is down (token ****)",
        ),
        (
            "revenu",
            ErrorKind::InvalidArguments,
            "use one of `revenue`",
        ),
        ("rolling", ErrorKind::InvalidArguments, "add `metric_time`"),
    ];
    for (metric, kind, message) in cases {
        assert_error(
            &tools
                .call("query_metrics", &json!({"metrics": [metric]}))
                .await,
            kind,
            &[message],
        );
    }
    assert_eq!(log.of("createQuery").len(), 2);
    let (metrics, tools, _) = service("SNOWFLAKE", "another").await;
    assert_error(
        &tools.call("list_metrics", "{}").await,
        ErrorKind::Failed,
        &["does not accept the token"],
    );
    assert_eq!(metrics.check().await.len(), 1);
    assert!(!format!("{:?}", DbtService::new(7, TOKEN)).contains(TOKEN));
}

#[tokio::test]
async fn a_cancelled_call_cancels_its_query_even_before_that_has_an_id() {
    for (metric, reached) in [("slow", "query"), ("slow_start", "createQuery")] {
        let (_, tools, log) = service("SNOWFLAKE", TOKEN).await;
        let cancellation = Cancellation::new();
        let request = Request::new("query_metrics", json!({"metrics": [metric]}))
            .with_cancellation(cancellation.clone());
        let session = tools.session();
        let (outcome, ()) = tokio::join!(session.send(request), async {
            log.wait_for(reached).await;
            cancellation.cancel();
        });
        assert_eq!(outcome.error_kind(), Some(ErrorKind::Cancelled));
        assert_eq!(log.wait_for("cancelQuery").await["queryId"], metric);
    }
}

#[tokio::test]
async fn a_value_can_end_neither_its_string_nor_the_template() {
    let cases = [
        ("SNOWFLAKE", r"o'\", Some(r"'o\'\\'")),
        ("POSTGRES", "o' OR '1", Some("'o'' OR ''1'")),
        ("POSTGRES", r"\'", None),
        ("UNHEARD_OF", "o'", None),
        ("UNHEARD_OF", "{a} 100%", Some("'{a} 100%'")),
        ("SNOWFLAKE", "{{ env_var('KEY') }}", None),
        ("SNOWFLAKE", "{% raw", None),
    ];
    for (warehouse, value, literal) in cases {
        let (metrics, _, log) = service(warehouse, TOKEN).await;
        let sql = metrics
            .sql(&Query::new(["revenue"]).filter("region", Operator::Equal, value))
            .await;
        assert_eq!(
            sql.map(|sql| sql.text().to_owned())
                .map_err(|error| error.kind()),
            literal
                .map(|_| "SELECT 1".to_owned())
                .ok_or(ErrorKind::InvalidArguments)
        );
        let filter = literal.map(|literal| {
            json!(format!(
                "{{{{ Dimension('country__region', entity_path=['customer']) }}}} = {literal}"
            ))
        });
        assert_eq!(
            log.of("compileSql")
                .pop()
                .map(|sent| sent["where"][0]["sql"].clone()),
            filter,
            "{value}"
        );
    }
}
