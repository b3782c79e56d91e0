//! How well `search_tools` ranks MetaTool's tools. `METATOOL_DATA` names the folder `dataset` of HowieHwong/MetaTool.

use std::collections::BTreeMap;
use std::path::Path;

use harness::Table;
use serde_json::{Value, json};
use toolwright::{Registry, Tool};
use toolwright_lookup::{Ranking, ToolSearch};

const DEPTH: usize = 5;

fn portable(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Each query has one right tool, so this is the mean of 1 / log2(1 + its rank).
async fn ndcg(
    ranking: Ranking,
    tools: &BTreeMap<String, String>,
    queries: &[(String, String)],
) -> String {
    let tool = |(name, purpose): (&String, &String)| {
        Tool::from_fn(
            portable(name),
            purpose,
            |_: BTreeMap<String, Value>, _| async { Ok(()) },
        )
    };
    let registry = ToolSearch::new()
        .with_ranking(ranking)
        .attach(Registry::builder().tools(tools.iter().map(tool)))
        .build()
        .unwrap();
    let mut gain = 0.0;
    for (query, right) in queries {
        let found = registry
            .call("search_tools", json!({"query": query, "limit": DEPTH}))
            .await
            .into_result()
            .unwrap();
        let position = found
            .as_array()
            .unwrap()
            .iter()
            .position(|tool| tool["name"] == portable(right));
        gain += position.map_or(0.0, |position| 1.0 / (position as f64 + 2.0).log2());
    }
    format!("{:.3}", gain / queries.len() as f64)
}

#[tokio::main]
async fn main() {
    let Some(folder) = std::env::var_os("METATOOL_DATA") else {
        return println!("Skipped: METATOOL_DATA is not set.\n");
    };
    let tools =
        serde_json::from_slice(&std::fs::read(Path::new(&folder).join("plugin_des.json")).unwrap())
            .unwrap();
    let mut all = csv::Reader::from_path(Path::new(&folder).join("all_clean_data.csv")).unwrap();
    let queries: Vec<(String, String)> =
        all.deserialize().step_by(10).map(Result::unwrap).collect();
    let mut table = Table::new([
        format!("{} queries", queries.len()),
        format!("nDCG@{DEPTH}"),
    ]);
    table.row("BM25", [ndcg(Ranking::default(), &tools, &queries).await]);
    #[cfg(feature = "minilm")]
    table.row(
        "Blended with MiniLM",
        [ndcg(
            Ranking::blended(toolwright_lookup::MiniLm::from_hub().await.unwrap()),
            &tools,
            &queries,
        )
        .await],
    );
    println!("{table}");
}
