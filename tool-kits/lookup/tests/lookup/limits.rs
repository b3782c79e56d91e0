//! The index, documents, and the built-in tools over them.

use std::fs::File;
use std::io::Write;

use lopdf::{Document, Object, dictionary};
use serde_json::json;
use toolwright::Registry;
use toolwright_lookup::{
    Documents, Embedder, EmbeddingService, Entry, Index, Ranking, Search, Tables, ToolSearch,
};
use toolwright_sql::Database;

use test_support::http::serve_text;
use test_support::limits::select_rows;
use test_support::limits::{MIB, assert_limit, joined, padded, require, succeeded};

async fn index_of(source: &str, texts: Vec<String>) -> Result<Index, toolwright_lookup::Error> {
    let index = Index::new(Ranking::default())?;
    let mut editor = index.edit().await?;
    editor
        .replace(source, "1", texts.into_iter().map(Entry::new))
        .await?;
    editor.commit().await.map(|()| index)
}

async fn lookups() -> Registry {
    let builder = Tables::new(Database::temporary().unwrap())
        .with_sql()
        .attach(Registry::builder());
    ToolSearch::new()
        .attach(Documents::load([""; 0]).await.unwrap().attach(builder))
        .build()
        .unwrap()
}

/// Why the file is left out. It is filled up with zeros, which take no room on the disk.
async fn problem(name: &str, start: &[u8], bytes: usize) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut file = File::create(folder.path().join(name)).unwrap();
    file.write_all(start)
        .and_then(|()| file.set_len(bytes as u64))
        .unwrap();
    Documents::load([&folder])
        .await
        .unwrap()
        .problems()
        .concat()
}

#[tokio::test]
async fn what_counts_of_a_query() {
    let index = index_of("a", vec!["tea".to_owned(), "x".repeat(63), "x".repeat(64)])
        .await
        .unwrap();
    let find =
        async |query: String| require(!index.search(query).await.unwrap().is_empty(), "not found");
    assert_limit(4_000, "not found", async |bytes| {
        find(" ".repeat(bytes - 3) + "tea").await
    })
    .await;
    assert_limit(64, "not found", async |words| {
        find(joined(words - 1, " ", |n| format!("w{n}")) + " tea").await
    })
    .await;
    assert_limit(63, "not found", async |bytes| find("x".repeat(bytes)).await).await;
}

#[tokio::test]
async fn hits_of_a_search() {
    let index = index_of("a", vec!["tea".to_owned(); 1_001]).await.unwrap();
    let all = || Search::new("tea");
    for (search, hits) in [
        (all(), 10),
        (all().with_limit(1_000), 1_000),
        (all().with_limit(1_001), 1_000),
    ] {
        assert_eq!(index.search(search).await.unwrap().len(), hits);
    }
}

#[tokio::test]
async fn the_name_of_a_source() {
    assert_limit(60_000, "60000 bytes", async |bytes| {
        index_of(&"x".repeat(bytes), vec!["tea".to_owned()]).await
    })
    .await;
}

#[tokio::test]
async fn what_a_model_may_ask_for() {
    let tools = lookups().await;
    for (tool, member, most) in [
        ("table_lookup", "query", 100),
        ("document_lookup", "query", 50),
        ("search_tools", "query", 50),
        ("run_sql", "sql", 10_000),
    ] {
        assert_limit(most, "limit", async |limit| {
            succeeded(
                tools
                    .call(tool, json!({member: "SELECT 1", "limit": limit}))
                    .await,
            )
        })
        .await;
    }
    assert_limit(100, "cut", async |count| {
        let outcome = succeeded(
            tools
                .call("run_sql", json!({"sql": select_rows(count, "i")}))
                .await,
        )
        .unwrap();
        require(outcome.to_value()["cut"] != true, "cut")
    })
    .await;
}

#[tokio::test]
async fn uploads_that_a_lookup_reads() {
    let tools = lookups().await;
    for (tool, ending) in [("document_lookup", "txt"), ("table_lookup", "csv")] {
        assert_limit(50, "not found", async |count| {
            let session = tools.session();
            for n in 0..count {
                let text = if n == 0 { "oldest\na" } else { "later\na" };
                session
                    .artifacts()
                    .save(&format!("f{n}.{ending}"), "text/plain", text)
                    .await
                    .unwrap();
            }
            let hits = succeeded(session.call(tool, json!({"query": "oldest"})).await).unwrap();
            require(hits.text().contains("oldest"), "not found")
        })
        .await;
    }
}

#[tokio::test]
async fn the_size_of_a_document() {
    // To be refused for its first byte shows that it was read, and spares indexing it.
    for (bytes, cause) in [(256 * MIB, "UTF-8"), (256 * MIB + 1, "256 MiB at most")] {
        let said = problem("a.txt", b"\xc0", bytes).await;
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn too_much_text_or_too_many_passages() {
    let passages = "# a\n".repeat(100_002);
    for (name, text, cause) in [
        ("a.txt", "x".repeat(64 * MIB + 1), "64 MiB of text"),
        ("a.md", passages, "100000 passages"),
    ] {
        let said = problem(name, text.as_bytes(), text.len()).await;
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn pages_of_a_pdf() {
    // The pages are empty, which shows only once all have been read.
    for (pages, cause) in [(10_000, "it has no text"), (10_001, "over 10000 pages")] {
        let mut document = Document::with_version("1.5");
        let mut bytes = Vec::new();
        let tree = document.new_object_id();
        let page =
            |_| Object::from(document.add_object(dictionary! {"Type" => "Page", "Parent" => tree}));
        let kids: Vec<_> = (0..pages).map(page).collect();
        document.objects.insert(
            tree,
            dictionary! {"Type" => "Pages", "Count" => pages, "Kids" => kids}.into(),
        );
        let catalogue = document.add_object(dictionary! {"Type" => "Catalog", "Pages" => tree});
        document.trailer.set("Root", catalogue);
        document.save_to(&mut bytes).unwrap();
        let said = problem("a.pdf", &bytes, bytes.len()).await;
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn a_reply_of_an_embedding_service() {
    assert_limit(32 * MIB, "over 32 MiB", async |bytes| {
        let url = serve_text(padded(r#"{"data": [{"embedding": [1]}]}"#, bytes)).await;
        EmbeddingService::new(&url, "model")
            .embed(&["tea".to_owned()])
            .await
    })
    .await;
}

#[tokio::test]
async fn uploads_of_a_caller_who_made_room_are_read_again() {
    let tools = lookups().await;
    let sessions = Vec::from_iter((0..65).map(|_| tools.session()));
    for (n, session) in sessions.iter().enumerate() {
        session
            .artifacts()
            .save("mine.csv", "text/csv", format!("own{n}\na"))
            .await
            .unwrap();
    }
    for n in (0..65).chain([0]) {
        let hits = succeeded(
            sessions[n]
                .call("table_lookup", json!({"query": "mine"}))
                .await,
        )
        .unwrap();
        assert!(hits.text().contains(&format!("own{n}")), "{}", hits.text());
    }
}
