//! What a reload changes, and what it keeps.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Semaphore;
use toolwright::{Call, Registry, Request, Tool};
use toolwright_project::ErrorKind;

use crate::{EVERY_KIND, Folder, MODEL, ORDERS, call, files_about, lava, revenue};

const MORE_ORDERS: &str = "3,2024-05-01,1000\n";

#[tokio::test]
async fn tools_tables_documents_and_metrics_follow_their_files() {
    let folder = Folder::with_every_kind("");
    let project = folder.open().await;
    folder.write("data/orders.csv", &format!("{ORDERS}{MORE_ORDERS}"));
    folder.write("tools/greet.lava", &lava("Welcome"));
    folder.remove("handbook/tins.md");
    folder.write("handbook/new/boxes.md", "Dented boxes are replaced.");
    project.reload().await.unwrap();
    assert_eq!(revenue(&project).await, 1060);
    assert_eq!(call(&project, "greet").await, "Welcome");
    assert_eq!(
        files_about(&project, "dented").await,
        ["handbook/new/boxes.md"]
    );

    folder.write("shop.yml", &MODEL.replace("agg: sum", "agg: max"));
    project.reload().await.unwrap();
    assert_eq!(revenue(&project).await, 1000);
    assert_eq!(folder.log(), ["reloaded", "reloaded"]);

    let before = project.registry();
    project.reload().await.unwrap();
    assert!(project.registry() == before && folder.log().is_empty());
}

#[tokio::test]
async fn a_changed_variable_of_the_dbt_project_is_followed() {
    let folder = Folder::new("store = false\ntables = ['orders.csv']\nmetrics = ['models/*.yml']");
    folder.write("orders.csv", ORDERS);
    folder.write(
        "models/shop.yml",
        &MODEL.replace("expr: amount", "expr: \"amount * {{ var('rate') }}\""),
    );
    folder.write("dbt_project.yml", "vars: {rate: 1}");
    let project = folder.open().await;
    assert_eq!(revenue(&project).await, 60);
    folder.write("dbt_project.yml", "vars: {rate: 10}");
    project.reload().await.unwrap();
    assert_eq!(revenue(&project).await, 600);
}

#[tokio::test]
async fn a_table_can_be_moved_and_removed_and_a_lava_tool_sees_its_new_columns() {
    let folder = Folder::new(
        "store = false\ntools = ['*.lava']\ntables = ['**/*.csv']\nlookup.run_sql = true",
    );
    folder.write("teas.csv", "id,name\n1,Sencha");
    folder.write(
        "stock.lava",
        &lava("{% teas where:'stock > 0' %}{{ teasItems | Size }}{% endteas %}"),
    );
    let project = folder.open().await;
    assert_eq!(call(&project, "stock").await, "failed");
    folder.remove("teas.csv");
    folder.write("moved/teas.csv", "id,name,stock\n1,Sencha,4");
    project.reload().await.unwrap();
    assert_eq!(
        call(&project, "stock").await,
        "1",
        "{:?}",
        project.problems()
    );
    folder.remove("moved/teas.csv");
    project.reload().await.unwrap();
    let outcome = project
        .registry()
        .call("run_sql", json!({"sql": "SELECT * FROM teas"}))
        .await;
    assert!(
        outcome.text().contains("no such table"),
        "{}",
        outcome.text()
    );
}

#[tokio::test]
async fn a_policy_can_be_added_and_taken_back() {
    let folder = Folder::with_every_kind("");
    let project = folder.open().await;
    folder.configure(&format!(
        "{EVERY_KIND}policies.greet.disabled = true\npolicies.count.roles = ['a']"
    ));
    project.reload().await.unwrap();
    assert_eq!(call(&project, "greet").await, "unknown_tool");
    assert_eq!(call(&project, "count").await, "unknown_tool");
    folder.configure(EVERY_KIND);
    project.reload().await.unwrap();
    assert_eq!(call(&project, "greet").await, "Hello");
    assert_eq!(call(&project, "count").await, 1);
}

#[tokio::test]
async fn rates_and_idempotency_keys_outlast_a_reload() {
    let rates = "policies.greet.rate = '1/hour'\ndefaults.rate_per_caller = '3/hour'";
    let folder = Folder::with_every_kind(rates);
    let project = folder.open().await;
    let keyed = async || {
        project
            .session("local")
            .unwrap()
            .send(Request::new("count", "{}").with_idempotency_key("k"))
            .await
    };
    assert_eq!(call(&project, "greet").await, "Hello");
    assert_eq!(keyed().await.text(), "1");

    folder.write("tools/greet.lava", &lava("Welcome"));
    project.reload().await.unwrap();
    assert_eq!(call(&project, "greet").await, "denied");
    assert_eq!(keyed().await.text(), "1");
    assert_eq!(call(&project, "count").await, 2);

    folder.configure(&format!("{EVERY_KIND}defaults.rate_per_caller = '4/hour'"));
    project.reload().await.unwrap();
    assert_eq!(call(&project, "count").await, 3);
    assert_eq!(call(&project, "count").await, "denied");
}

#[tokio::test]
async fn a_cached_result_stays_unless_what_it_came_from_has_changed() {
    let folder = Folder::with_every_kind("defaults.cache = '1h'");
    let total = Tool::from_fn("total", "", async |_: Value, call: Call| {
        let outcome = call
            .call("query_metrics", json!({"metrics": ["revenue"]}))
            .await;
        Ok(outcome.to_value()["rows"][0][0].clone())
    });
    let plain = Tool::from_fn("plain", "", async |_: Value, _| Ok(1));
    let own = Registry::builder()
        .tools([total, plain].map(Tool::read_only))
        .build();
    let project = folder
        .builder()
        .registry(own.unwrap())
        .watch(false)
        .open()
        .await
        .unwrap();
    let metrics = json!({"metrics": ["revenue"]});
    let is_cached =
        async |tool, arguments: &Value| project.registry().call(tool, arguments).await.is_cached();
    assert_eq!(call(&project, "total").await, 60);
    assert!(!is_cached("plain", &json!({})).await && !is_cached("greet", &json!({})).await);

    folder.write("tools/other.lava", &lava("Another."));
    project.reload().await.unwrap();
    assert!(is_cached("plain", &json!({})).await && is_cached("greet", &json!({})).await);
    assert!(is_cached("query_metrics", &metrics).await);
    assert_eq!(call(&project, "total").await, 60);

    folder.write("data/orders.csv", &format!("{ORDERS}{MORE_ORDERS}"));
    project.reload().await.unwrap();
    assert_eq!(call(&project, "total").await, 1060);
    assert_eq!(revenue(&project).await, 1060);
    assert!(is_cached("plain", &json!({})).await);
}

#[tokio::test]
async fn a_running_call_ends_well_and_keeps_its_slot() {
    let config = "store = false\npolicies.wait.concurrency = 1\n";
    let folder = Folder::new(config);
    let started = Arc::new(Semaphore::new(0));
    let released = Arc::new(Semaphore::new(0));
    let signals = (started.clone(), released.clone());
    let wait = Tool::from_fn("wait", "", move |_: Value, _| {
        let (started, released) = signals.clone();
        async move {
            started.add_permits(1);
            released.acquire().await?.forget();
            Ok("done")
        }
    });
    let own = Registry::builder().tool(wait).build().unwrap();
    let project = folder
        .builder()
        .registry(own)
        .watch(false)
        .open()
        .await
        .unwrap();
    let running = tokio::spawn(
        project
            .session("local")
            .unwrap()
            .send(Request::new("wait", "{}")),
    );
    started.acquire().await.unwrap().forget();

    folder.configure(&format!("{config}policies.wait.timeout = '50ms'"));
    project.reload().await.unwrap();
    assert_eq!(call(&project, "wait").await, "timeout");
    assert_eq!(started.available_permits(), 0);
    released.add_permits(1);
    assert_eq!(running.await.unwrap().text(), "done");
}

#[tokio::test]
async fn a_bad_configuration_keeps_the_last_good_one_while_data_is_still_followed() {
    let folder = Folder::with_every_kind("policies.count.disabled = true");
    let project = folder.open().await;
    folder.write("data/orders.csv", &format!("{ORDERS}{MORE_ORDERS}"));
    folder.write("extra/secrets.csv", "id,word\n1,hush");
    let misspelt =
        EVERY_KIND.replace("'data/*.csv'", "'*/*.csv'") + "policies.cuont.disabled = true";
    for (config, cause) in [
        (&*misspelt, "there is no tool `cuont`"),
        ("tools = [", "toolwright.toml:1"),
        ("", "gone or empty"),
    ] {
        folder.configure(config);
        let error = project.reload().await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Config && error.to_string().contains(cause),
            "{error}"
        );
        project.reload().await.unwrap_err();
        assert_eq!(folder.log().len(), 1);
        assert_eq!(project.problems().len(), 1);
        assert_eq!(call(&project, "count").await, "unknown_tool");
        assert_eq!(revenue(&project).await, 1060);
        let tables = project
            .registry()
            .call("table_lookup", json!({"query": ""}))
            .await;
        assert!(!tables.text().contains("secrets"));
    }
    folder.remove("toolwright.toml");
    project.reload().await.unwrap_err();
    folder.configure(EVERY_KIND);
    project.reload().await.unwrap();
    assert_eq!(call(&project, "count").await, 1);
    assert!(project.problems().is_empty());
}

#[tokio::test]
async fn broken_data_keeps_its_last_good_version_and_holds_up_no_policy() {
    let folder = Folder::with_every_kind("");
    let project = folder.open().await;
    folder.write("data/orders.csv", "id,ordered_on,amount\n1,01/02/2024,10\n");
    folder.write("shop.yml", "models: [");
    folder.configure(&format!("{EVERY_KIND}policies.greet.disabled = true"));
    assert_eq!(project.reload().await.unwrap_err().kind(), ErrorKind::File);
    assert_eq!(revenue(&project).await, 60);
    assert_eq!(call(&project, "greet").await, "unknown_tool");
    let log = folder.log().join("\n");
    assert!(
        log.contains("data/orders.csv") && log.contains("shop.yml"),
        "{log}"
    );
    assert_eq!(project.problems().len(), 2);
}

#[tokio::test]
async fn a_deleted_tool_goes_though_a_policy_names_it() {
    let folder = Folder::with_every_kind("policies.greet.timeout = '5s'");
    folder.write("tools/other.lava", &lava("Another."));
    let project = folder.open().await;
    folder.remove("tools/greet.lava");
    project.reload().await.unwrap();
    assert_eq!(call(&project, "greet").await, "unknown_tool");
    assert_eq!(
        folder.log(),
        [
            "warning: toolwright.toml:6: there is no tool `greet`",
            "reloaded"
        ]
    );
}

#[tokio::test]
async fn a_key_that_needs_a_restart_says_so() {
    let folder = Folder::new("store = false");
    let project = folder.open().await;
    folder.configure("\nstore = false\n[callers.clerk]");
    project.reload().await.unwrap();
    let notice =
        "warning: toolwright.toml: [callers] has changed, which takes effect only after a restart";
    assert_eq!(folder.log(), [notice, "reloaded"]);
    assert_eq!(project.problems()[0].kind(), ErrorKind::NeedsRestart);
    assert!(project.session("clerk").is_err());
}

#[tokio::test]
async fn a_server_is_mounted_and_dropped_with_its_entry() {
    let ping = Tool::from_fn("ping", "", async |_: serde_json::Map<String, Value>, _| {
        Ok("pong")
    });
    let server = toolwright_mcp::Server::new(Registry::builder().tool(ping).build().unwrap());
    let listener = server.bind("127.0.0.1:0").await.unwrap();
    let entry = format!("store = false\nmcp.far.url = '{}'", listener.url());
    tokio::spawn(listener.serve());
    let folder = Folder::new("store = false");
    let project = folder.open().await;
    folder.configure(&entry);
    project.reload().await.unwrap();
    assert_eq!(
        project.registry().call("far_ping", "{}").await.text(),
        "pong"
    );
    folder.configure("store = false");
    project.reload().await.unwrap();
    assert_eq!(call(&project, "far_ping").await, "unknown_tool");
}
