use std::pin::Pin;
use std::sync::Arc;

use toolwright::{Call, tool};

struct AppState;
struct State<T>(T);
struct Json<T>(T);
trait Stream {}

/// Take the state.
#[tool]
async fn shared(_state: Arc<AppState>) {}

/// Take the call.
#[tool]
async fn called(_call: &Call) {}

/// Extract the state.
#[tool]
async fn extracted(_state: State<Arc<AppState>>) {}

/// Extract the body.
#[tool]
async fn posted(_body: Json<String>) {}

/// Give a response.
#[tool]
async fn responded() -> Result<Json<String>, String> {
    Ok(Json(String::new()))
}

/// Give a stream.
#[tool]
async fn streamed() -> Pin<Box<dyn Stream + Send>> {
    unimplemented!()
}

fn main() {}
