//! Holds a tool's examples to what dispatch would accept.

use toolwright_core::__private::{Decoder, Reading};

use crate::dispatch::catch;
use crate::handler::Running;
use crate::{Limits, Tool, ToolError};

/// The examples as the model is shown them. Without the pinned values, only the schema can judge them.
pub(super) fn checked(
    tool: &Tool,
    decoder: &Decoder,
    has_pins: bool,
    limits: &Limits,
) -> Result<Vec<String>, String> {
    let check = |text: &str| {
        let text = decoder.example(text, limits)?;
        if !has_pins {
            let reading = Reading {
                tool: "",
                text: &text,
                respelt: false,
                strict: true,
                limits,
                pinned: &[],
                keep: false,
            };
            catch(|| {
                tool.0
                    .handler
                    .prepare(decoder, &reading, Running(None))
                    .map(drop)
            })
            .map_err(ToolError::failed)??;
        }
        Ok(text)
    };
    let examples = tool.spec().examples().iter().zip(1..);
    examples
        .map(|(text, number)| {
            check(text)
                .map_err(|error| format!("its example {number} does not fit: {}", reasons(&error)))
        })
        .collect()
}

fn reasons(error: &ToolError) -> String {
    match error.faults() {
        [] => error.message().to_owned(),
        faults => faults
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("; "),
    }
}
