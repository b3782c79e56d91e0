//! The shared client against a server on loopback.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use axum::http::{HeaderMap, StatusCode};
use toolwright_common::http_client::{Client, Post, Reply};
use toolwright_common::retry;

/// Answers with each status and `Retry-After` in turn. It gives the last reply, and when each request came.
async fn post(replies: &'static [(u16, &str)], is_repeatable: bool) -> (Reply, Vec<Instant>) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let heard = requests.clone();
    let answer = async move |_: String| {
        let mut heard = heard.lock().unwrap();
        let (status, wait) = replies[heard.len()];
        heard.push(Instant::now());
        (
            StatusCode::from_u16(status).unwrap(),
            [("retry-after", wait), ("location", "/elsewhere")],
        )
    };
    let url = test_support::http::serve(axum::Router::new().fallback(answer)).await;
    let post = Post {
        url: &url,
        token: None,
        body: "{}".to_owned(),
        timeout: Duration::from_secs(60),
        most_bytes: 100,
        is_repeatable,
    };
    let reply = Client::default().post(post).await.unwrap();
    (reply, requests.lock().unwrap().clone())
}

#[tokio::test]
async fn a_retry_waits_as_long_as_the_server_asks() {
    let (reply, requests) = post(&[(503, "1"), (200, "")], true).await;
    assert_eq!(reply.status, 200);
    assert!(requests[1] - requests[0] >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_long_wait_a_redirect_and_a_third_failure_are_handed_back() {
    let (reply, requests) = post(&[(429, "3600")], true).await;
    assert_eq!(
        (reply.advice().as_str(), requests.len()),
        ("; try again in 3600s", 1)
    );
    let (reply, requests) = post(&[(307, "0")], true).await;
    assert_eq!((reply.status, requests.len()), (307, 1));
    let (reply, requests) = post(&[(500, "0"), (502, "0"), (503, "0")], true).await;
    assert_eq!((reply.status, requests.len()), (503, 3));
}

#[tokio::test]
async fn what_must_not_run_twice_is_retried_only_after_a_429() {
    let (reply, requests) = post(&[(429, "0"), (500, "0")], false).await;
    assert_eq!((reply.status, requests.len()), (500, 2));
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    let read = |value: &str| {
        let mut headers = HeaderMap::new();
        headers.insert("retry-after", value.parse().unwrap());
        retry::retry_after(&headers)
    };
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert!(read(&in_an_hour).unwrap() > Duration::from_secs(3000));
    assert_eq!(read("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
    assert_eq!(read("1.5"), Some(Duration::from_millis(1500)));
    assert_eq!(["-1", "NaN", "1e400", "soon"].map(read), [None; 4]);
}
