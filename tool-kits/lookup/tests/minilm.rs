//! The real model. `scripts/test minilm` fetches it and runs these.

use std::fmt::Debug;

use toolwright_lookup::{Embedder, Entry, Error, Index, MiniLm, Ranking};

/// The API's listing is made without this feature, so what is promised of the type is held here, by compiling.
const _: fn() = || {
    fn loads<Model: Embedder + Clone + Debug + Send + Sync>(
        _: impl Future<Output = Result<Model, Error>>,
    ) {
    }
    loads::<MiniLm>(MiniLm::from_hub());
    loads::<MiniLm>(MiniLm::from_folder("folder"));
};

async fn model() -> MiniLm {
    MiniLm::from_folder(std::env::var_os("MINILM_FOLDER").expect("MINILM_FOLDER"))
        .await
        .unwrap()
}

#[tokio::test]
async fn a_text_is_found_with_no_word_in_common() {
    let index = Index::new(Ranking::blended(model().await)).unwrap();
    let mut editor = index.edit().await.unwrap();
    for (source, text) in [
        ("refunds", "Refunds take five days."),
        ("pets", "Dogs are welcome in the shop."),
    ] {
        editor
            .replace(source, "1", [Entry::new(text)])
            .await
            .unwrap();
    }
    editor.commit().await.unwrap();
    for (query, source) in [
        ("When do I get my money back?", "refunds"),
        ("May I bring a puppy?", "pets"),
    ] {
        assert_eq!(index.search(query).await.unwrap()[0].source(), source);
    }
}

#[tokio::test]
async fn an_empty_text_and_one_longer_than_the_model_reads_have_vectors() {
    let vectors = model()
        .await
        .embed(&[String::new(), "tea ".repeat(5_000)])
        .await
        .unwrap();
    assert_eq!(Vec::from_iter(vectors.iter().map(Vec::len)), [384, 384]);
    assert!(vectors.concat().iter().all(|value| value.is_finite()));
}

#[tokio::test]
async fn a_folder_without_the_model_is_told_what_it_lacks() {
    let error = MiniLm::from_folder(env!("CARGO_MANIFEST_DIR"))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("does not hold config.json, tokenizer.json, model.safetensors"),
        "{error}"
    );
}
