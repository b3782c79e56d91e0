use std::fmt::Display;

use axum::Json;
use axum::body::to_bytes;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{ErrorKind, ToolError};

use crate::editing::{FileError, Mistake};

/// Why a request was not carried out. A call that fails is no refusal: it ends in an outcome.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    /// The cause, and the fix.
    error: String,
    /// The line of the code that is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        Self {
            status,
            error: message.to_string(),
            line: None,
        }
    }

    pub(super) fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// The application has not switched this part on.
    pub(super) fn switched_off(message: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(super) fn trouble(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

impl From<ToolError> for Refusal {
    fn from(error: ToolError) -> Self {
        match error.kind() {
            ErrorKind::InvalidArguments => Self::new(StatusCode::BAD_REQUEST, error),
            _ => Self::trouble(error),
        }
    }
}

impl From<Mistake> for Refusal {
    fn from(Mistake { message, line }: Mistake) -> Self {
        Self {
            line,
            ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
        }
    }
}

impl From<FileError> for Refusal {
    fn from(error: FileError) -> Self {
        let status = match error {
            FileError::Changed(_) => StatusCode::CONFLICT,
            FileError::Io(..) => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error)
    }
}

/// axum refuses a request that it cannot read in plain text.
pub(super) async fn in_our_form(response: Response, most_bytes: usize) -> Response {
    let status = response.status();
    let media_type = response.headers().get(CONTENT_TYPE);
    if !status.is_client_error()
        || media_type.is_some_and(|media_type| media_type == "application/json")
    {
        return response;
    }
    let said = to_bytes(response.into_body(), 1 << 10)
        .await
        .unwrap_or_default();
    let message = match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            format!("The request is over the limit of {most_bytes} bytes; upload data as a file.")
        }
        _ if said.is_empty() => format!("{status}. See openapi.json."),
        _ => String::from_utf8_lossy(&said).into_owned(),
    };
    Refusal::new(status, message).into_response()
}
