//! An axum service's routes as tools, from the description that utoipa writes. No socket is opened.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Extension, Json, Router};
use toolwright::{Caller, Registry};
use toolwright_openapi::OpenApi;
use utoipa::OpenApi as _;

#[derive(serde::Serialize, utoipa::ToSchema)]
struct Order {
    id: u32,
    customer: String,
    total_cents: u32,
}

/// Look an order up.
#[utoipa::path(get, path = "/orders/{id}", params(("id" = u32, Path)), responses((status = 200, body = Order)))]
async fn get_order(
    Extension(caller): Extension<Caller>,
    Path(id): Path<u32>,
) -> Result<Json<Order>, (StatusCode, String)> {
    if id != 7 {
        return Err((
            StatusCode::NOT_FOUND,
            format!("{} has no order {id}", caller.id()),
        ));
    }
    Ok(Json(Order {
        id,
        customer: caller.id().to_owned(),
        total_cents: 1250,
    }))
}

#[derive(utoipa::OpenApi)]
#[openapi(paths(get_order))]
struct Described;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let router = Router::new().route("/orders/{id}", get(get_order));
    let operations = OpenApi::from_value(&Described::openapi())?
        .with_service(router)
        .operations("shop_")?;
    let session = operations
        .attach(Registry::builder())
        .build()?
        .session_for(Caller::new("customer-1"));
    for arguments in [
        r#"{"id": 7}"#,
        r#"{"id": "7", "response_fields": ["total_cents"]}"#,
        r#"{"id": 8}"#,
    ] {
        println!(
            "{arguments}\n  {}",
            session.call("shop_get_order", arguments).await.text()
        );
    }
    Ok(())
}
