//! The same service of notes, in FastAPI and in axum, each with the description that its framework writes.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::extract::{Multipart, Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use test_support::assert_error;
use tokio::io::{AsyncBufReadExt, BufReader};
use toolwright::{Caller, ErrorKind, Registry};
use toolwright_openapi::{Credential, OpenApi};
use utoipa::{OpenApi as _, ToSchema};

async fn create_read_update_upload_and_delete(tools: &Registry) {
    let session = tools.session_for(Caller::new("north"));
    let call =
        async |tool, arguments: Value| session.call(tool, arguments).await.into_result().unwrap();
    assert_eq!(
        call("create_note", json!({"title": "Tea", "owner": "north"})).await["id"],
        1
    );
    assert_eq!(
        call("get_note", json!({"id": 1})).await,
        json!({"id": 1, "title": "Tea", "owner": "north"})
    );
    assert_eq!(
        call("update_note", json!({"id": 1, "title": "Café"})).await,
        json!({"id": 1, "title": "Café", "owner": "north"})
    );
    assert_eq!(
        call("update_note", json!({"id": 1, "owner": null})).await,
        json!({"id": 1, "title": "Café", "owner": null})
    );

    let file = session
        .artifacts()
        .save("menu é.bin", "application/octet-stream", [0, 13, 10, 255])
        .await
        .unwrap();
    let caption = "a\r\n--b \"c\" 100%";
    let attached = call(
        "attach_file",
        json!({"id": 1, "file": file.id(), "caption": caption}),
    )
    .await;
    assert_eq!(
        attached,
        json!({"name": "menu é.bin", "bytes": [0, 13, 10, 255], "caption": caption})
    );

    call("delete_note", json!({"id": 1})).await;
    assert_error(
        &session.call("get_note", json!({"id": 1})).await,
        ErrorKind::Failed,
        &["404", "there is no note 1"],
    );
}

#[tokio::test]
#[ignore = "needs the Python of `scripts/test openapi`"]
async fn fastapi_over_a_socket() {
    let mut python = tokio::process::Command::new(std::env::var("OPENAPI_PYTHON").unwrap());
    let mut service = python
        .arg("tests/openapi/notes_service.py")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let url = BufReader::new(service.stdout.take().unwrap())
        .lines()
        .next_line()
        .await
        .unwrap()
        .unwrap();
    let api = OpenApi::from_url(&format!("{url}/openapi.json"))
        .await
        .unwrap()
        .include(["*"]);
    let without_key = test_support::registry(api.operations("").unwrap());
    assert_error(
        &without_key.call("get_note", json!({"id": 1})).await,
        ErrorKind::Denied,
        &[],
    );
    let operations = api
        .with_credential(Credential::token("the-service-key"))
        .operations("")
        .unwrap();
    create_read_update_upload_and_delete(&test_support::registry(operations)).await;
}

type Notes = State<Arc<Mutex<BTreeMap<u32, Value>>>>;
type Answer = Result<Json<Value>, (StatusCode, String)>;

#[derive(serde::Deserialize, ToSchema)]
struct NewNote {
    title: String,
    owner: Option<String>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes")]
struct NotePatch {
    title: Option<String>,
    owner: Option<String>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes")]
struct Upload {
    caption: String,
    #[schema(value_type = String, format = Binary)]
    file: Vec<u8>,
}

#[utoipa::path(post, path = "/notes", request_body = NewNote)]
async fn create_note(notes: Notes, Json(new): Json<NewNote>) -> Json<Value> {
    let note = json!({"id": 1, "title": new.title, "owner": new.owner});
    notes.lock().unwrap().insert(1, note.clone());
    Json(note)
}

#[utoipa::path(get, path = "/notes/{id}", params(("id" = u32, Path)))]
async fn get_note(notes: Notes, Path(id): Path<u32>) -> Answer {
    notes
        .lock()
        .unwrap()
        .get(&id)
        .cloned()
        .map(Json)
        .ok_or((StatusCode::NOT_FOUND, format!("there is no note {id}")))
}

#[utoipa::path(patch, path = "/notes/{id}", params(("id" = u32, Path)), request_body = NotePatch)]
async fn update_note(
    notes: Notes,
    Path(id): Path<u32>,
    Json(patch): Json<serde_json::Map<String, Value>>,
) -> Answer {
    notes
        .lock()
        .unwrap()
        .entry(id)
        .and_modify(|note| note.as_object_mut().unwrap().extend(patch));
    get_note(notes, Path(id)).await
}

#[utoipa::path(post, path = "/notes/{id}/files", params(("id" = u32, Path)), request_body(content = Upload, content_type = "multipart/form-data"))]
async fn attach_file(mut form: Multipart) -> Json<Value> {
    let mut seen = json!({});
    while let Some(field) = form.next_field().await.unwrap() {
        if let Some(name) = field.file_name() {
            seen["name"] = name.into();
            seen["bytes"] = field.bytes().await.unwrap().to_vec().into();
        } else {
            seen["caption"] = field.text().await.unwrap().into();
        }
    }
    Json(seen)
}

#[utoipa::path(delete, path = "/notes/{id}", params(("id" = u32, Path)))]
async fn delete_note(notes: Notes, Path(id): Path<u32>) -> StatusCode {
    notes.lock().unwrap().remove(&id);
    StatusCode::NO_CONTENT
}

#[derive(utoipa::OpenApi)]
#[openapi(paths(create_note, get_note, update_note, attach_file, delete_note))]
struct Described;

#[tokio::test]
async fn axum_in_process_with_the_caller_in_its_middleware() {
    let only_north = from_fn(async |request: Request, next: Next| {
        match request.extensions().get::<Caller>().map(Caller::id) {
            Some("north") => next.run(request).await,
            _ => StatusCode::FORBIDDEN.into_response(),
        }
    });
    let router = Router::new()
        .route("/notes", post(create_note))
        .route(
            "/notes/{id}",
            get(get_note).patch(update_note).delete(delete_note),
        )
        .route("/notes/{id}/files", post(attach_file))
        .layer(only_north)
        .with_state(Arc::default());
    let api = OpenApi::from_value(&Described::openapi())
        .unwrap()
        .with_service(router)
        .include(["*"]);
    let tools = test_support::registry(api.operations("").unwrap());
    assert_error(
        &tools
            .session_for(Caller::new("south"))
            .call("get_note", json!({"id": 1}))
            .await,
        ErrorKind::Denied,
        &["403"],
    );
    create_read_update_upload_and_delete(&tools).await;
}
