//! The page, as `page/build.ts` made it. It holds no data, so it needs no token.

use axum::Router;
use axum::extract::OriginalUri;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use http::header::CONTENT_TYPE;

use crate::api::App;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &[u8]); 4] = [
    ("/app.js", SCRIPT, include_bytes!("../assets/app.js")),
    ("/editor.js", SCRIPT, include_bytes!("../assets/editor.js")),
    (
        "/app.css",
        "text/css; charset=utf-8",
        include_bytes!("../assets/app.css"),
    ),
    (
        "/licenses.txt",
        "text/plain; charset=utf-8",
        include_bytes!("../assets/licenses.txt"),
    ),
];

pub(crate) fn router() -> Router<App> {
    FILES.into_iter().fold(
        Router::new().route("/", get(page)),
        |router, (path, media_type, bytes)| {
            router.route(
                path,
                get(async move || ([(CONTENT_TYPE, media_type)], bytes)),
            )
        },
    )
}

/// The page's links are relative, so under a prefix its address must end in a slash.
async fn page(OriginalUri(uri): OriginalUri) -> Response {
    match uri.path().rsplit('/').next() {
        Some("") | None => Html(include_str!("../assets/index.html")).into_response(),
        Some(last) => Redirect::temporary(&format!("./{last}/")).into_response(),
    }
}
