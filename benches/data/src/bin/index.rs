//! Indexing time, memory and query time on disk, beside tantivy used directly on the same passages.

use std::time::Instant;

use data::{apart, median, peak_memory};
use harness::Table;
use harness::table::{count, duration};
use tantivy::collector::TopDocs;
use tantivy::query::QueryParser;
use tantivy::schema::{IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions};
use tantivy::{TantivyDocument, doc};
use toolwright_lookup::{Entry, Index, Ranking};

const VOCABULARY: f64 = 50_000.0;
const PASSAGE_WORDS: usize = 150;
const QUERY_WORDS: usize = 5;
const QUERIES: usize = 501;
const PASSAGES_A_FILE: usize = 20;

/// Made-up words, whose frequencies follow Zipf's law.
fn text(random: &mut fastrand::Rng, words: usize) -> String {
    (0..words)
        .map(|_| format!("w{:x}o ", VOCABULARY.powf(random.f64()) as u32))
        .collect()
}

/// The time to index, and that of each query with its ten hits.
async fn ours(folder: &std::path::Path, passages: usize) -> (f64, Vec<f64>) {
    let index = Index::open(folder, Ranking::default()).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let start = Instant::now();
    let mut editor = index.edit().await.unwrap();
    for file in 0..passages / PASSAGES_A_FILE {
        let entries: Vec<_> = (0..PASSAGES_A_FILE)
            .map(|_| Entry::new(text(&mut random, PASSAGE_WORDS)))
            .collect();
        editor
            .replace(&format!("{file}.md"), "1", entries)
            .await
            .unwrap();
    }
    editor.commit().await.unwrap();
    let indexing = start.elapsed().as_nanos() as f64;
    let mut times = Vec::new();
    for _ in 0..QUERIES {
        let query = text(&mut random, QUERY_WORDS);
        let start = Instant::now();
        assert!(!index.search(query).await.unwrap().is_empty());
        times.push(start.elapsed().as_nanos() as f64);
    }
    (indexing, times)
}

fn bare(folder: &std::path::Path, passages: usize) -> (f64, Vec<f64>) {
    let mut schema = Schema::builder();
    let mut random = fastrand::Rng::with_seed(1);
    let start = Instant::now();
    let stemmed = TextFieldIndexing::default()
        .set_tokenizer("en_stem")
        .set_index_option(IndexRecordOption::WithFreqs);
    let body = schema.add_text_field(
        "body",
        TextOptions::default().set_indexing_options(stemmed) | STORED,
    );
    let index = tantivy::Index::create_in_dir(folder, schema.build()).unwrap();
    let mut writer = index.writer_with_num_threads(1, 48 << 20).unwrap();
    (0..passages).for_each(|_| {
        assert!(
            writer
                .add_document(doc!(body => text(&mut random, PASSAGE_WORDS)))
                .is_ok()
        )
    });
    writer
        .commit()
        .and_then(|_| writer.wait_merging_threads())
        .unwrap();
    let indexing = start.elapsed().as_nanos() as f64;
    let searcher = index.reader().unwrap().searcher();
    let time = |_| {
        let query = text(&mut random, QUERY_WORDS);
        let start = Instant::now();
        let query = QueryParser::for_index(&index, vec![body])
            .parse_query(&query)
            .unwrap();
        let hits = searcher
            .search(&query, &TopDocs::with_limit(10).order_by_score())
            .unwrap();
        assert!(
            !hits.is_empty()
                && hits
                    .iter()
                    .all(|(_, address)| searcher.doc::<TantivyDocument>(*address).is_ok())
        );
        start.elapsed().as_nanos() as f64
    };
    (indexing, (0..QUERIES).map(time).collect())
}

#[tokio::main]
async fn main() {
    if let [_, side, passages] = &Vec::from_iter(std::env::args())[..] {
        let folder = tempfile::tempdir().unwrap();
        let passages = passages.parse().unwrap();
        let (indexing, mut times) = if side == "tantivy" {
            bare(folder.path(), passages)
        } else {
            ours(folder.path(), passages).await
        };
        times.sort_by(f64::total_cmp);
        let slow = times[QUERIES * 99 / 100];
        return println!(
            "{}\n{}\n{}\n{}",
            duration(indexing),
            peak_memory(),
            duration(median(times)),
            duration(slow)
        );
    }
    let mut table = Table::new([
        "Passages",
        "Indexing",
        "Peak memory",
        "Median query",
        "99th percentile",
    ]);
    for passages in [10_000, 100_000] {
        for side in ["Toolwright", "tantivy"] {
            table.row(
                format!("{}, {side}", count(f64::from(passages))),
                apart(&[side, &passages.to_string()]),
            );
        }
    }
    println!("{table}");
}
