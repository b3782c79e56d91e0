//! `EmbeddingService`, against a server on loopback.

use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use axum::http::StatusCode;
use test_support::http::serve;
use toolwright_lookup::{Embedder, EmbeddingService, ErrorKind};

#[tokio::test]
async fn a_refusal_gives_the_servers_wait_and_no_key() {
    let requests = Arc::new(AtomicU32::new(0));
    let counter = requests.clone();
    let refuse = async move |_: String| {
        counter.fetch_add(1, SeqCst);
        (
            StatusCode::TOO_MANY_REQUESTS,
            [("retry-after", "900")],
            "no quota for k%2F51 or q-77",
        )
    };
    let url = serve(axum::Router::new().fallback(refuse)).await;
    let service = EmbeddingService::new(&format!("{url}?key=q-77"), "m").with_api_key("k/51");
    let error = service.embed(&["tea".to_owned()]).await.unwrap_err();
    let said = "HTTP 429: no quota for **** or ****; try again in 900s";
    assert_eq!(
        error.to_string(),
        format!("the embeddings service failed: {said}")
    );
    assert_eq!(error.source().unwrap().to_string(), said);
    assert_eq!(
        (error.kind(), requests.load(SeqCst)),
        (ErrorKind::Embedder, 1)
    );
}
