//! A running tool's questions for its user.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwright_core::__private::{Decoder, Filling, Parameter, Reading, parameter};

use crate::__private::declare;
use crate::{BoxFuture, Call, ErrorKind, Schema, ToolError};

/// How often a question is put, when its answers do not fit.
const MOST_TRIES: usize = 3;
/// The one field of a form whose answer is not a struct.
const ONLY_FIELD: &str = "answer";

/// What a tool [asks](Call::ask) its user, for the [asker](crate::Request::with_asker) to show as a form.
#[derive(Clone, Debug)]
pub struct Question {
    tool: String,
    name: String,
    message: String,
    schema: Schema,
}

impl Question {
    /// The tool that asks.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The name of the answer's type in snake case, or `answer`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What to show the user. After an answer that did not fit, it says what was wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The schema of the answer, which is an object with a member for each field of the form.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }
}

pub(crate) type Asker =
    Arc<dyn Fn(Question) -> BoxFuture<'static, Result<Option<Value>, ToolError>> + Send + Sync>;

struct Form<T> {
    name: String,
    parameters: (Parameter<T>, ()),
    decoder: Decoder,
    schema: Schema,
}

impl<T: DeserializeOwned + JsonSchema + 'static> Form<T> {
    fn derive() -> Result<Self, String> {
        let with = |name: String, parameter| {
            let parameters = (parameter, ());
            let (decoder, schema) = Decoder::derive(&declare(&parameters))?;
            Ok::<_, String>(Self {
                name,
                parameters,
                decoder,
                schema,
            })
        };
        let form = with(snake_case(&T::schema_name()), parameter::<T>("").flatten())
            .or_else(|_| with(ONLY_FIELD.to_owned(), parameter::<T>(ONLY_FIELD)))?;
        let schema = form.schema.to_value();
        let fields = schema["properties"]
            .as_object()
            .ok_or("its answer has no named fields")?;
        match fields.iter().find(|(_, field)| !is_flat(field)) {
            Some((name, _)) => Err(format!(
                "`{name}` is not text, a number, a boolean, a choice or a list of choices"
            )),
            None => Ok(form),
        }
    }
}

/// MCP's forms take nothing else, and a question must work everywhere.
fn is_flat(field: &Value) -> bool {
    match field["type"].as_str() {
        Some("array") => field["items"]["enum"].is_array(),
        kind => matches!(kind, Some("string" | "number" | "integer" | "boolean")),
    }
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars().filter(char::is_ascii_alphanumeric) {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

impl Call {
    /// Asks the user, and waits for their answer. It is `None` if they decline.
    ///
    /// ```
    /// # use toolwright::{Call, ToolError, data, tool};
    /// #[data]
    /// struct Seat {
    ///     /// Such as 14C.
    ///     seat: String,
    ///     extra_legroom: bool,
    /// }
    ///
    /// /// Check in for a flight.
    /// #[tool]
    /// async fn check_in(#[call] call: &Call) -> Result<String, ToolError> {
    ///     let Some(Seat { seat, .. }) = call.ask("Where would you like to sit?").await? else {
    ///         return Ok("The user does not want to check in now.".to_owned());
    ///     };
    ///     Ok(format!("Checked in, at {seat}."))
    /// }
    /// ```
    ///
    /// `T` is text, a number, a boolean, an enum without data, a list of such an enum, or a struct of these. The answer is
    /// repaired and checked as arguments are, and the user has three tries. The tool goes on from here, and is never run again
    /// for an answer. The wait does not count against its timeout. It fails where nobody can be asked, as on a worker.
    ///
    /// The question and the answer go into the audit record, so do not ask for a secret.
    ///
    /// # Errors
    ///
    /// Nobody can be asked, `T` cannot be shown as a form, or no valid answer came.
    pub async fn ask<T>(&self, message: impl Into<String>) -> Result<Option<T>, ToolError>
    where
        T: DeserializeOwned + JsonSchema + Send + 'static,
    {
        let form = Form::derive().map_err(|flaw| self.cannot_ask(&flaw))?;
        self.fill_in(form, message.into()).await
    }

    /// Like [`ask`](Self::ask), for a form that is known only at run time. The schema describes an object.
    ///
    /// # Errors
    ///
    /// As for [`ask`](Self::ask).
    pub async fn ask_with_schema(
        &self,
        message: impl Into<String>,
        schema: impl Into<Schema>,
    ) -> Result<Option<Value>, ToolError> {
        let schema = schema.into();
        let form = Form {
            name: ONLY_FIELD.to_owned(),
            parameters: (parameter::<Value>("").flatten(), ()),
            decoder: Decoder::supplied(&schema).map_err(|flaw| self.cannot_ask(&flaw))?,
            schema,
        };
        self.fill_in(form, message.into()).await
    }

    fn cannot_ask(&self, reason: &str) -> ToolError {
        ToolError::failed(format!(
            "`{}` cannot ask its question: {reason}.",
            self.spec().name()
        ))
        .permanent()
    }

    async fn fill_in<T>(&self, form: Form<T>, message: String) -> Result<Option<T>, ToolError>
    where
        T: DeserializeOwned + JsonSchema + Send + 'static,
    {
        let tool = self.spec().name();
        let asker = self.state.options.asker.as_ref().ok_or_else(|| {
            let text = format!("`{tool}` needs an answer from the user, and nobody can be asked here. Its question was: {message}");
            ToolError::new(ErrorKind::Denied, text)
        })?;
        self.state.note_use_of_request();
        let mut faults = String::new();
        for _ in 0..MOST_TRIES {
            let question = Question {
                tool: tool.to_owned(),
                name: form.name.clone(),
                message: self.state.secrets().mask(format!("{message}{faults}")),
                schema: form.schema.clone(),
            };
            let pauses = self.pause_timeouts();
            let answer = asker(question).await?;
            drop(pauses);
            let Some(answer) = answer else {
                self.state.note_answer(&message, "declined");
                return Ok(None);
            };
            let answer = answer.to_string();
            match self.decode_answer(&form, &answer) {
                Ok(value) => {
                    self.state.note_answer(&message, &answer);
                    return Ok(Some(value));
                }
                Err(error) => {
                    let listed = error
                        .message()
                        .split_once('\n')
                        .map_or(error.message(), |(_, listed)| listed);
                    faults = format!("\n\nThat answer does not fit.\n{listed}");
                }
            }
        }
        Err(ToolError::failed(format!(
            "The user gave `{tool}` no usable answer in {MOST_TRIES} tries.{faults}"
        ))
        .permanent())
    }

    fn decode_answer<T: DeserializeOwned + JsonSchema + 'static>(
        &self,
        form: &Form<T>,
        answer: &str,
    ) -> Result<T, ToolError> {
        let reading = Reading {
            tool: self.spec().name(),
            text: answer,
            respelt: true,
            strict: false,
            limits: self.limits(),
            pinned: &[],
            keep: false,
        };
        let mut filling = Filling::new(&form.parameters);
        form.decoder.decode(&reading, &mut filling)?;
        let (value, ()) = filling
            .finish()
            .ok_or_else(|| ToolError::failed("it cannot be read"))?;
        Ok(value)
    }
}
