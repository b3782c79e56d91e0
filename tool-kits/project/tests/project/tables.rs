//! Table files, as the lookups, Lava and metrics see them together.

use serde_json::{Value, json};
use test_support::engines::{as_ordinary_role, new_postgres};

use toolwright_project::{Config, ErrorKind, Project};

use crate::{Folder, call, lava};

const CONFIG: &str =
    "store = false\ntools = ['tools/*']\ntables = ['data/*']\nlookup.run_sql = true\n";
const MODELS: &str = "semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: day}
    entities: [{name: order, type: primary, expr: id}, {name: customer, type: foreign}]
    dimensions: [{name: day, type: time, type_params: {time_granularity: day}}, {name: grams, type: categorical}]
    measures: [{name: amount, agg: sum}, {name: weight, agg: sum, expr: grams}]
  - name: customers
    model: ref('customers')
    entities: [{name: customer, type: primary, expr: id}]
    dimensions: [{name: country, type: categorical}]
  - name: tiers
    model: ref('tiers')
    primary_entity: membership
    entities: [{name: customer, type: natural, expr: id}]
    dimensions:
      - {name: tier, type: categorical}
      - {name: since, type: time, type_params: {time_granularity: day, validity_params: {is_start: true}}}
      - {name: until, type: time, type_params: {time_granularity: day, validity_params: {is_end: true}}}
metrics:
  - {name: revenue, label: Revenue, type: simple, type_params: {measure: amount}}
  - {name: weight, label: Weight, type: simple, type_params: {measure: weight}}
";

fn shop() -> Folder {
    let folder = Folder::new(&format!("{CONFIG}metrics = ['shop.yml']\n"));
    folder.write("shop.yml", MODELS);
    folder.write("data/orders.csv", "id,day,customer,amount,grams\n1,2024-01-01,1,10,950\n2,2024-03-01,1,20,4200\n3,2024-03-02,2,40,heavy\n");
    folder.write("data/customers.csv", "id,country\n1,FR\n2,DE\n");
    folder.write(
        "data/tiers.csv",
        "id,tier,since,until\n1,new,2024-01-01,2024-02-01\n1,gold,2024-02-01,\n",
    );
    folder.write(
        "tools/heavy.lava",
        &lava("{% orders where:'grams > 1000' %}{{ ordersItems | Size }}{% endorders %}"),
    );
    folder
}

/// The rows, or the error's message.
async fn ask(project: &Project, tool: &str, arguments: Value) -> Value {
    let outcome = project.registry().call(tool, arguments).await;
    outcome.error().map_or_else(
        || outcome.to_value()["rows"].clone(),
        |error| error.message().into(),
    )
}

fn assert_says(answer: Value, text: &str) {
    assert!(
        answer
            .as_str()
            .is_some_and(|message| message.contains(text)),
        "no {text:?} in {answer}"
    );
}

#[tokio::test]
async fn text_among_numbers_is_an_error_in_every_kit_until_a_setting_resolves_it() {
    let folder = shop();
    let project = folder.open().await;
    let filtered = |op: &str| json!({"metrics": ["revenue"], "filters": [{"field": "grams", "op": op, "value": 4200}]});
    let ordered = json!({"metrics": ["revenue"], "dimensions": ["grams"], "order_by": "grams"});
    for (tool, arguments) in [
        ("run_sql", json!({"sql": "SELECT avg(grams) FROM orders"})),
        ("query_metrics", filtered(">=")),
        ("query_metrics", filtered("=")),
        ("query_metrics", json!({"metrics": ["weight"]})),
        ("query_metrics", ordered),
        ("heavy", json!({})),
    ] {
        let said = ask(&project, tool, arguments).await;
        assert_says(said.clone(), "data/orders.csv:4 has `heavy`");
        assert_says(
            said,
            r#"add `missing = ["heavy"]` under `[files."data/orders.csv"]`"#,
        );
    }
    let grouped = ask(
        &project,
        "query_metrics",
        json!({"metrics": ["revenue"], "dimensions": ["grams"]}),
    )
    .await;
    assert_eq!(grouped.as_array().unwrap().len(), 3);

    folder.configure(&format!("{CONFIG}metrics = ['shop.yml']\n[files.'data/*']\nmissing = [10]\n[files.'data/orders.csv']\nmissing = ['heavy']"));
    project.reload().await.unwrap();
    assert_eq!(
        ask(
            &project,
            "query_metrics",
            json!({"metrics": ["revenue", "weight"]})
        )
        .await,
        json!([[70, 5150]])
    );
    assert_eq!(
        ask(&project, "query_metrics", filtered(">=")).await,
        json!([[20]])
    );
    assert_eq!(call(&project, "heavy").await, "1");
}

#[tokio::test]
async fn a_key_that_a_join_would_find_twice_is_refused() {
    let folder = shop();
    let project = folder.open().await;
    let by = async |dimension: &str| {
        ask(
            &project,
            "query_metrics",
            json!({"metrics": ["revenue"], "dimensions": [dimension, "metric_time__year"]}),
        )
        .await
    };
    assert_eq!(
        by("customer__country").await,
        json!([["DE", "2024-01-01", 40], ["FR", "2024-01-01", 30]])
    );
    assert_eq!(by("customer__tier").await.as_array().unwrap().len(), 3);
    folder.write("data/customers.csv", "id,country\n1,FR\n1,FR\n2,DE\n");
    folder.write(
        "data/tiers.csv",
        "id,tier,since,until\n1,new,2024-01-01,\n1,gold,2024-02-01,\n",
    );
    project.reload().await.unwrap();
    assert_says(
        by("customer__country").await,
        "several rows of `customers` have the key 1",
    );
    assert_says(
        by("customer__tier").await,
        "several rows of `tiers` have the key 1",
    );
    assert_eq!(
        ask(&project, "query_metrics", json!({"metrics": ["revenue"]})).await,
        json!([[70]])
    );
}

#[tokio::test]
async fn one_bad_file_fails_alone_and_gives_its_error_to_whatever_needs_it() {
    let folder = shop();
    std::fs::write(
        folder.path("data/customers.csv"),
        b"id,country\n1,C\xf4te d'Ivoire\n",
    )
    .unwrap();
    folder.write(
        "tools/who.lava",
        &lava("{% customers id:'1' %}{{ customers.country }}{% endcustomers %}"),
    );
    let project = folder.open().await;
    let cause = "data/customers.csv:2: this is not UTF-8 text";
    assert_eq!(
        project
            .problems()
            .iter()
            .filter(|problem| problem.to_string().contains(cause))
            .count(),
        2
    );
    assert_eq!(
        ask(
            &project,
            "run_sql",
            json!({"sql": "SELECT count(*) FROM orders"})
        )
        .await,
        json!([[3]])
    );
    assert_says(
        ask(
            &project,
            "run_sql",
            json!({"sql": "SELECT * FROM customers"}),
        )
        .await,
        cause,
    );
    assert_says(
        ask(
            &project,
            "query_metrics",
            json!({"metrics": ["revenue"], "dimensions": ["customer__country"]}),
        )
        .await,
        cause,
    );
    assert!(
        format!(
            "{:?}",
            project
                .registry()
                .call("table_lookup", json!({"query": ""}))
                .await
                .parts()
        )
        .contains(cause)
    );

    folder.configure(&format!("{CONFIG}[files.'data/customers.csv']\nencoding = 'windows-1252'\n[files.'custmers.csv']\nheader = false"));
    project.reload().await.unwrap();
    assert_eq!(call(&project, "who").await, "Côte d'Ivoire");
    assert!(
        matches!(&project.problems()[..], [typo] if typo.to_string().contains("`custmers.csv` names no file"))
    );
}

#[tokio::test]
async fn a_write_fails_until_the_file_is_imported_and_then_lasts() {
    let folder = Folder::new(CONFIG);
    folder.write("data/singer.csv", "Id,Voice\n1,Soprano\n");
    folder.write("tools/set.lava", &lava("{% modifysinger id:'1' %}[[ property name:'Voice' ]]Bass[[ endproperty ]]{% endmodifysinger %}done"));
    folder.write(
        "tools/get.lava",
        &lava("{% singer id:'1' %}{{ singer.Voice }}{% endsinger %}"),
    );
    let project = folder.open().await;
    assert_says(
        ask(&project, "set", json!({})).await,
        "set `database` and copy the file there with `toolwright import FILE`",
    );
    assert_eq!(project.warnings().len(), 1);

    folder.configure("store = false\ntools = ['tools/*']\ndatabase = 'sqlite:choir.db'");
    assert_eq!(
        Config::in_folder(folder.path(""))
            .unwrap()
            .import("data/singer.csv", None)
            .await
            .unwrap(),
        ["singer"]
    );
    assert_eq!(call(&folder.open().await, "set").await, "done");
    assert_eq!(call(&folder.open().await, "get").await, "Bass");
}

#[tokio::test]
async fn a_table_command_gives_all_its_rows_or_an_error() {
    let folder = Folder::new(CONFIG);
    let gifts = |count: u32| {
        (1..=count).fold("Id,Amount\n".to_owned(), |text, id| {
            text + &format!("{id},1\n")
        })
    };
    folder.write("data/gift.csv", &gifts(1_500));
    folder.write("tools/total.lava", &lava("{% gift where:'Amount > 0' securityenabled:'false' %}{{ giftItems | Sum:'Amount' }}{% endgift %}"));
    folder.write(
        "tools/secured.lava",
        &lava("{% gift limit:'1' securityenabled:'true' %}{% endgift %}"),
    );
    let project = folder.open().await;
    assert_eq!(call(&project, "total").await, "1500");
    assert!(
        matches!(&project.problems()[..], [secured] if secured.to_string().contains("`securityenabled` asks for Rock's security"))
    );
    folder.write("data/gift.csv", &gifts(10_001));
    project.reload().await.unwrap();
    assert_says(
        ask(&project, "total", json!({})).await,
        "the limit of 10000 rows",
    );
}

#[tokio::test]
#[ignore = "needs a server: scripts/test postgres"]
async fn on_postgres_sql_needs_a_role_that_cannot_read_the_store_or_the_servers_files() {
    let url = new_postgres().await;
    let app = as_ordinary_role(&url);
    let refusal = async |config: String| {
        let error = Folder::new(&config).builder().open().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        error.to_string()
    };
    assert!(
        refusal(format!(
            "store = false\ndatabase = '{url}'\nlookup.run_sql = true"
        ))
        .await
        .contains("`lookup.allow_superuser = true`")
    );
    let allowed = Folder::new(&format!(
        "store = false\ndatabase = '{url}'\nlookup = {{ run_sql = true, allow_superuser = true }}"
    ));
    assert_eq!(
        ask(&allowed.open().await, "run_sql", json!({"sql": "SELECT 1"})).await,
        json!([[1]])
    );

    let folder = Folder::new(&format!(
        "store = false\ndatabase = '{app}'\ntables = ['*.csv']\nlookup.run_sql = true"
    ));
    folder.write("file_uploads.csv", "id\n7");
    let project = folder.open().await;
    let session = project.registry().session();
    session
        .artifacts()
        .save("id.csv", "text/csv", "n\n8")
        .await
        .unwrap();
    for (sql, want) in [
        ("SELECT file_uploads.id FROM file_uploads", 7),
        ("SELECT n FROM uploads.id", 8),
    ] {
        assert_eq!(
            session
                .call("run_sql", json!({"sql": sql}))
                .await
                .to_value()["rows"],
            json!([[want]])
        );
    }

    let shared = format!("store = '{app}'\ndatabase = '{app}'\ntools = ['tools/*']\n");
    assert!(
        refusal(format!("{shared}lookup.run_sql = true"))
            .await
            .contains("can read the store")
    );
    assert_says(
        ask(
            &project,
            "run_sql",
            json!({"sql": "SELECT body FROM toolwright_records"}),
        )
        .await,
        "can read the store",
    );
    let folder = Folder::new(&shared);
    folder.write("tools/peek.lava", &lava("{% dbtransaction %}{% sql %}SELECT body FROM toolwright_records{% endsql %}{% enddbtransaction %}"));
    assert_says(
        ask(&folder.open().await, "peek", json!({})).await,
        "can read the store",
    );
}
