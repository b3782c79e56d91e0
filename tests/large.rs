//! Limits that take gigabytes or minutes to reach. Some hold for the whole process, so these tests run one by one.

use std::io::{Cursor, Write};
use std::time::{Duration, Instant};

use serde_json::json;
use test_support::registry;
use toolwright::Caller;
use toolwright_lava::{Fields, Template};
use toolwright_mcp::Server;
use toolwright_semantic::Layer;
use toolwright_sql::{Database, Statement, TableFile};

use test_support::http::{initialize, post};
use test_support::limits::{MIB, assert_limit_between, joined, select_rows};

async fn query(sql: String) -> Result<toolwright_sql::Rows, toolwright_sql::Error> {
    Database::temporary()?
        .query(Statement::new(sql).with_timeout(Duration::from_secs(3_600)))
        .await
}

#[tokio::test]
#[ignore = "scripts/test large"]
async fn sqlites_memory() {
    // Each takes 96 MiB: the bytes, and their digits.
    assert_limit_between(20, 22, "out of memory", async |values| {
        let value = |n| format!("hex(zeroblob({} - {n}))", 32 * MIB - 1);
        query(format!(
            "SELECT length(max({}))",
            joined(values, ",", value)
        ))
        .await
    })
    .await;
}

#[tokio::test]
#[ignore = "scripts/test large"]
async fn numbers_for_percentiles() {
    assert_limit_between(MIB, MIB + 1, "percentile", async |rows| {
        query(select_rows(
            rows,
            &joined(128, ",", |n| format!("percentile_disc(1, {n} / 128.0)")),
        ))
        .await
    })
    .await;
}

#[tokio::test]
#[ignore = "scripts/test large"]
async fn a_workbook_unpacked() {
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet()
        .write_column(0, 0, ["name", "Sencha"])
        .unwrap();
    let book = book.save_to_buffer().unwrap();
    assert_limit_between(1_023, 1_024, "1024 MiB unpacked", async |mebibytes| {
        let mut archive = zip::ZipWriter::new_append(Cursor::new(book.clone())).unwrap();
        let stored = zip::write::SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored);
        archive.start_file("filling", stored).unwrap();
        archive.write_all(&vec![0; mebibytes * MIB]).unwrap();
        Database::temporary()?
            .load(TableFile::from_bytes(
                "a.xlsx",
                archive.finish().unwrap().into_inner(),
            ))
            .await
    })
    .await;
}

#[tokio::test]
#[ignore = "scripts/test large"]
async fn dimensions_that_models_reach() {
    let dimensions = joined(1_999, ",", |n| format!("{{name: d{n}, type: categorical}}"));
    let hub = format!(
        "{{name: hub, model: hub, entities: [{{name: hub, type: primary}}], dimensions: [{dimensions}]}}"
    );
    let spoke = |n| {
        let entities = format!("[{{name: e{n}, type: primary}}, {{name: hub, type: foreign}}]");
        format!("{{name: t{n}, model: t{n}, entities: {entities}}}")
    };
    assert_limit_between(1_000, 1_001, "over 2000000 dimensions", async |spokes| {
        Layer::builder()
            .yaml(
                "a.yml",
                format!("semantic_models: [{hub}, {}]", joined(spokes, ",", spoke)),
            )
            .build()
    })
    .await;
}

#[tokio::test]
#[ignore = "scripts/test large"]
async fn http_sessions() {
    let mut server = Server::new(registry([]));
    for id in 0..=10 {
        server = server.with_token(id.to_string(), Caller::new(id.to_string()));
    }
    let listener = server.bind("127.0.0.1:0").await.unwrap();
    let url = listener.url();
    tokio::spawn(listener.serve());
    let open = async |caller: u32| {
        let request = post(&url, initialize()).bearer_auth(caller);
        let response = request.send().await.unwrap();
        response.headers()["mcp-session-id"].clone()
    };
    let mut of_busiest = Vec::new();
    for _ in 0..1_000 {
        of_busiest.push(open(0).await);
    }
    // With these there is one too many, so the caller with the most loses their oldest.
    for number in 0..9_001 {
        open(1 + number % 10).await;
    }
    for (session, status) in of_busiest.iter().zip([404, 200]) {
        let ping = json!({"jsonrpc": "2.0", "id": 2, "method": "ping"});
        let request = post(&url, ping.to_string())
            .bearer_auth(0)
            .header("mcp-session-id", session);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[test]
#[ignore = "scripts/test large"]
fn the_time_for_a_template_by_itself() {
    let template =
        Template::parse("{% for n in (1..1000000) %}{% assign loud = text | Upcase %}{% endfor %}")
            .unwrap();
    let start = Instant::now();
    let said = template
        .render(&Fields::from(&json!({"text": "é".repeat(MIB)})))
        .unwrap_err()
        .to_string();
    assert!(
        said.contains("30 seconds") && start.elapsed().as_secs() >= 30,
        "{said} after {:?}",
        start.elapsed()
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "scripts/test large"]
async fn the_time_for_python_to_load_and_to_run() {
    use toolwright_lambda::{Lambda, Lambdas};

    let lambdas = Lambdas::builder().start().await.unwrap();
    let sleeping = async |loading: usize, running: usize| {
        // A file that was loaded before is not loaded again, so each run's is new.
        let code = format!(
            "# {:?}\nimport time\ntime.sleep({loading})\n",
            std::time::SystemTime::now()
        );
        lambdas
            .tool(&Lambda::new(
                "f",
                &format!("{code}def process():\n  'Wait.'\n  time.sleep({running})"),
            )?)
            .await
    };
    let call = async |seconds| test_support::call(sleeping(0, seconds).await.unwrap(), "{}").await;
    tokio::join!(
        assert_limit_between(25, 31, "over 30s to load", async |seconds| sleeping(
            seconds, 0
        )
        .await),
        assert_limit_between(25, 31, "timeout", async |seconds| {
            test_support::limits::succeeded(call(seconds).await)
        }),
    );
}
