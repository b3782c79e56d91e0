//! The tools folder.

use axum::Json;
use axum::extract::{Path, Query, State};
use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::Tool;

use super::tools::ToolDetail;
use super::{App, Refusal, Result};
use crate::editing::{File, FileError, Mistake};
use crate::{Editing, lock};

#[derive(Serialize, JsonSchema)]
pub(super) struct Files {
    files: Vec<FileFacts>,
}

#[derive(Serialize, JsonSchema)]
struct FileFacts {
    file: String,
    /// False if it is broken or disabled.
    live: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct FileText {
    code: String,
    /// What a change must name, to show that it starts from this code.
    version: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Code {
    /// Such as `score.py`.
    pub(super) file: String,
    pub(super) code: String,
    /// The file that the code is from, if that has another name. Its tool's policy must hold under the new one.
    pub(super) was: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Checked {
    /// Null if there is a mistake.
    tool: Option<ToolDetail>,
    mistake: Option<Mistake>,
    warnings: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Save {
    code: String,
    /// The version that was edited, or null for a new file.
    version: Option<String>,
    /// The file that the code is from, if that has another name. Its tool's policy must hold under the new one.
    was: Option<String>,
    /// Whether that file is to be deleted next. Nothing is saved unless it can be.
    #[serde(default)]
    renames: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Saved {
    version: String,
    /// False if the code disables its tool.
    live: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Version {
    version: String,
}

impl App {
    pub(super) fn editing(&self) -> Result<&Editing> {
        self.console.editing.as_ref().ok_or_else(|| {
            Refusal::switched_off("Editing is off. The application must turn it on.")
        })
    }

    /// The file and the registry change together, even if the request is dropped.
    async fn change<T: Send + 'static>(
        self,
        file: File,
        tool: Option<Tool>,
        write: impl FnOnce(&File) -> std::result::Result<T, FileError> + Send + 'static,
    ) -> Result<T> {
        let change = move || {
            let _turn = lock(&self.editing()?.turn);
            file.registry_with(&self.console.registry(), tool.clone())?;
            let written = write(&file)?;
            self.console.change_registry(|now| {
                file.registry_with(now, tool)
                    .unwrap_or_else(|_| now.clone())
            });
            Ok(written)
        };
        tokio::task::spawn_blocking(change)
            .await
            .map_err(Refusal::trouble)?
    }
}

pub(super) async fn list(State(app): State<App>) -> Result<Json<Files>> {
    let registry = app.console.registry();
    let facts = |file: File| FileFacts {
        live: file.is_live_in(&registry),
        file: file.name,
    };
    Ok(Json(Files {
        files: app.editing()?.files()?.into_iter().map(facts).collect(),
    }))
}

pub(super) async fn read(
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<FileText>> {
    let stored = app.editing()?.file(&name)?.read()?;
    let stored = stored.ok_or_else(|| Refusal::not_found(format!("There is no file {name}.")))?;
    Ok(Json(FileText {
        code: stored.code,
        version: stored.version,
    }))
}

pub(super) async fn check(
    State(app): State<App>,
    Json(Code { file, code, was }): Json<Code>,
) -> Result<Json<Checked>> {
    let file = app.editing()?.file(&file)?;
    let mut draft = file.load(&code).await;
    if !draft.is_enabled {
        draft = draft.with_warning("It is disabled, so saving will not make it live.");
    }
    let editing = app.editing()?;
    let registry = draft.tool.and_then(|tool| {
        let registry = file.registry_with(&app.console.registry(), Some(tool))?;
        editing
            .check_policy_is_kept(was.as_deref(), &file, &registry)
            .map(|()| registry)
    });
    let detail = |registry: &toolwright::Registry| {
        Some(ToolDetail::new(
            registry,
            registry.get(file.tool_name())?,
            None,
        ))
    };
    Ok(Json(Checked {
        tool: registry.as_ref().ok().and_then(detail),
        mistake: registry.err(),
        warnings: draft.warnings,
    }))
}

pub(super) async fn save(
    State(app): State<App>,
    Path(name): Path<String>,
    Json(Save {
        code,
        version,
        was,
        renames,
    }): Json<Save>,
) -> Result<Json<Saved>> {
    let file = app.editing()?.file(&name)?;
    let draft = file.load(&code).await;
    let tool = draft.live_tool()?;
    if let Some(was) = &was {
        let editing = app.editing()?;
        let registry = file.registry_with(&app.console.registry(), draft.tool.ok())?;
        editing.check_policy_is_kept(Some(was), &file, &registry)?;
        if renames {
            editing.check_removal(&editing.file(was)?, &registry)?;
        }
    }
    let live = tool.is_some();
    let version = app
        .change(file, tool, move |file| {
            file.write(&code, version.as_deref())
        })
        .await?;
    Ok(Json(Saved { version, live }))
}

pub(super) async fn delete(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(Version { version }): Query<Version>,
) -> Result<StatusCode> {
    let file = app.editing()?.file(&name)?;
    app.editing()?
        .check_removal(&file, &app.console.registry())?;
    app.change(file, None, move |file| file.delete(&version))
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
