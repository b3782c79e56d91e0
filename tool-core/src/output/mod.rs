//! Turns what a tool returned into the text that a model reads.

mod checked;
mod part;
mod reply;
mod rich;

use std::cell::Cell;
use std::fmt::Display;

use serde::Serialize;

use crate::error::convert::from_boxed;
use crate::outcome::Form;
use crate::{Outcome, Status, ToolError};
use checked::{Checked, Top};

pub use part::{Content, Part};

pub use reply::Reply;
pub(crate) use rich::Kept;
pub use rich::{Attachments, Rich};

/// What a tool can return: any [`Serialize`] type, `()`, a [`Reply`], or one of these in a [`Rich`].
///
/// A `#[tool]` function can also return a `Result` of one, whose error is `Display`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool result",
    label = "a tool result must be `Serialize`",
    note = "put `#[toolwright::data]` or `#[derive(Serialize)]` on the type"
)]
pub trait ToolOutput {
    #[doc(hidden)]
    fn to_outcome(&self) -> Outcome;
}

/// A result is judged by what it serialises as, so `Option<String>` and `Cow<str>` are strings too.
#[diagnostic::do_not_recommend]
impl<T: Serialize + ?Sized> ToolOutput for T {
    #[inline]
    fn to_outcome(&self) -> Outcome {
        let mut json = Vec::with_capacity(128);
        let top = Cell::new(Top::Value);
        match Checked::top(self, &top).serialize(&mut serde_json::Serializer::new(&mut json)) {
            Ok(()) => classify(json, top.into_inner()),
            Err(error) => unwritable(&error),
        }
    }
}

fn classify(json: Vec<u8>, top: Top) -> Outcome {
    let json = match String::from_utf8(json) {
        Ok(json) => json,
        Err(error) => return unwritable(&error),
    };
    match top {
        Top::Value if json == "null" || json == "[]" => {
            Outcome::plain(json, Status::NoData, Form::Json)
        }
        Top::Value => Outcome::plain(json, Status::Success, Form::Json),
        Top::Text(text) => Outcome::plain(text, Status::Success, Form::Text),
        Top::Unit => Outcome::plain(
            r#"{"status":"success"}"#.to_owned(),
            Status::Success,
            Form::Envelope,
        ),
        Top::Err => {
            let message: String = serde_json::from_str(&json).unwrap_or(json);
            from_boxed(message.into()).into()
        }
    }
}

#[cold]
fn unwritable(reason: &dyn Display) -> Outcome {
    ToolError::failed(format!(
        "The tool ran, but its result cannot be written as JSON: {reason}."
    ))
    .permanent()
    .into()
}
