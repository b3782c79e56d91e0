use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright_lookup::{EmbedFuture, Embedder, EmbeddingService, Entry, Index, Ranking, Search};

/// Knows two meanings, drinks and animals, and keeps what it was asked.
#[derive(Clone, Default)]
pub(crate) struct Meanings(pub(crate) Arc<Mutex<Vec<String>>>);

fn meaning(text: &str) -> Vec<f32> {
    let has =
        |words: &[&str]| f32::from(words.iter().any(|word| text.to_lowercase().contains(word)));
    vec![has(&["tea", "beverage"]), has(&["cat", "pet"]), 0.01]
}

impl Embedder for Meanings {
    fn name(&self) -> &str {
        "meanings"
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> EmbedFuture<'a> {
        self.0.lock().unwrap().extend_from_slice(texts);
        Box::pin(async { Ok(texts.iter().map(|text| meaning(text)).collect()) })
    }
}

async fn filled(index: Index) -> Index {
    let mut editor = index.edit().await.unwrap();
    for (source, text, shelf) in [
        ("green", "Green tea is steamed.", "top"),
        ("black", "Black tea is dried.", "low"),
        ("cats", "A black cat sleeps.", "top"),
    ] {
        editor
            .replace(source, "1", [Entry::new(text).with_label("shelf", shelf)])
            .await
            .unwrap();
    }
    editor.commit().await.unwrap();
    index
}

async fn sources(index: &Index, search: impl Into<Search>) -> Vec<String> {
    index
        .search(search)
        .await
        .unwrap()
        .iter()
        .map(|hit| hit.source().to_owned())
        .collect()
}

#[tokio::test]
async fn entries_are_added_replaced_removed_and_filtered() {
    let index = filled(Index::new(Ranking::default()).unwrap()).await;
    assert_eq!(
        sources(&index, "How is BLACK tea drying?").await,
        ["black", "green", "cats"]
    );
    assert_eq!(
        sources(&index, Search::new("black").with_label("shelf", "top")).await,
        ["cats"]
    );

    let mut dropped = index.edit().await.unwrap();
    dropped.remove("green");
    drop(dropped);
    let mut editor = index.edit().await.unwrap();
    editor.remove("cats");
    for text in ["Black coffee.", "Crème brûlée, orderTotal, 緑茶."] {
        editor
            .replace("black", "2", [Entry::new(text)])
            .await
            .unwrap();
    }
    editor.commit().await.unwrap();
    assert_eq!(sources(&index, "black tea").await, ["green"]);
    for query in ["creme", "total", "ordertotal", "茶"] {
        assert_eq!(sources(&index, query).await, ["black"], "{query}");
    }
    for query in ["", "the", "\"(:*^", &"x ".repeat(1 << 20)] {
        assert!(sources(&index, query).await.is_empty());
    }
}

#[tokio::test]
async fn a_blend_finds_by_meaning_and_words_break_the_tie() {
    let index = filled(Index::new(Ranking::blended(Meanings::default())).unwrap()).await;
    assert_eq!(
        sources(&index, "a dried beverage").await,
        ["black", "green"]
    );
    assert_eq!(
        sources(&index, "a steamed beverage").await,
        ["green", "black"]
    );
    assert_eq!(
        sources(&index, Search::new("beverage").with_label("shelf", "low")).await,
        ["black"]
    );
}

#[tokio::test]
async fn an_index_on_disk_opens_again_unless_it_is_newer_or_another_embedders() {
    let folder = tempfile::tempdir().unwrap();
    let ranking = Ranking::blended(Meanings::default());
    drop(filled(Index::open(&folder, ranking.clone()).unwrap()).await);
    assert_eq!(
        sources(&Index::open(&folder, ranking.clone()).unwrap(), "pet").await,
        ["cats"]
    );
    assert!(
        Index::open(&folder, Ranking::default())
            .unwrap_err()
            .to_string()
            .contains("the embedder `meanings`")
    );

    let path = folder.path().join("meta.json");
    std::fs::write(
        &path,
        std::fs::read_to_string(&path)
            .unwrap()
            .replace(r#"\"version\":1"#, r#"\"version\":2"#),
    )
    .unwrap();
    assert!(
        Index::open(&folder, ranking)
            .unwrap_err()
            .to_string()
            .contains("upgrade the program")
    );
}

#[tokio::test]
async fn two_handles_on_one_folder_take_turns() {
    let folder = tempfile::tempdir().unwrap();
    let add = async |source: &str| {
        let index = Index::open(&folder, Ranking::default()).unwrap();
        let mut editor = index.edit().await.unwrap();
        editor
            .replace(source, "1", [Entry::new("tea")])
            .await
            .unwrap();
        editor.commit().await.unwrap();
        index
    };
    let (index, _) = tokio::join!(add("a"), add("b"));
    index.refresh().unwrap();
    assert_eq!(
        (
            index.stamps().unwrap().len(),
            sources(&index, "tea").await.len()
        ),
        (2, 2)
    );
}

#[tokio::test]
async fn a_service_is_asked_as_openai_is_and_its_key_stays_secret() {
    let handler = async |headers: http::HeaderMap, body: String| {
        let request: Value = serde_json::from_str(&body).unwrap();
        let key = headers["authorization"].to_str().unwrap();
        if key != "Bearer right-key" || request["model"] != "small" {
            return (http::StatusCode::UNAUTHORIZED, format!("Wrong key: {key}"));
        }
        let embed = |(index, text): (usize, &Value)| json!({"index": index, "embedding": meaning(text.as_str().unwrap())});
        (http::StatusCode::OK, json!({"data": request["input"].as_array().unwrap().iter().enumerate().rev().map(embed).collect::<Value>()}).to_string())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1/", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(
            listener,
            axum::Router::new().route("/v1/embeddings", axum::routing::post(handler)),
        )
        .into_future(),
    );
    let with_api_key = |key| {
        Index::new(Ranking::blended(
            EmbeddingService::new(&url, "small").with_api_key(key),
        ))
        .unwrap()
    };
    assert_eq!(
        sources(&filled(with_api_key("right-key")).await, "pet").await,
        ["cats"]
    );
    assert!(
        with_api_key("wrong-key")
            .search("pet")
            .await
            .unwrap_err()
            .to_string()
            .ends_with("HTTP 401: Wrong key: Bearer ****")
    );
}

/// Takes what OpenAI takes, and fails once it has embedded a number of texts.
#[derive(Clone, Default)]
struct Rationed {
    embedded: Arc<Mutex<usize>>,
    ration: Arc<Mutex<usize>>,
}

impl Embedder for Rationed {
    fn name(&self) -> &str {
        "rationed"
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> EmbedFuture<'a> {
        assert!(texts.iter().all(|text| text.len() <= 8_192) && texts.concat().len() <= 300_000);
        Box::pin(async {
            let mut embedded = self.embedded.lock().unwrap();
            if *embedded + texts.len() > *self.ration.lock().unwrap() {
                return Err(toolwright_lookup::Error::new("too many requests"));
            }
            *embedded += texts.len();
            Ok(vec![vec![1.0]; texts.len()])
        })
    }
}

#[tokio::test]
async fn long_texts_are_cut_and_a_failure_keeps_what_was_embedded() {
    let embedder = Rationed::default();
    let index = Index::new(Ranking::blended(embedder.clone())).unwrap();
    let entries = |word: &'static str| {
        (0..80).map(move |number| (format!("{number:02}"), Entry::new(word.repeat(3_000))))
    };
    *embedder.ration.lock().unwrap() = 70;
    assert!(index.mirror(entries("thé ")).await.is_err());
    assert_eq!(index.stamps().unwrap().len(), 62);
    *embedder.ration.lock().unwrap() = 80;
    index.mirror(entries("thé ")).await.unwrap();
    assert_eq!(*embedder.embedded.lock().unwrap(), 80);
    assert!(index.mirror(entries("tea ")).await.is_err());
    assert_eq!(index.stamps().unwrap().len(), 80);
}
