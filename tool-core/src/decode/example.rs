//! Judges an example of a call.

use super::findings::Findings;
use super::walk::Walk;
use super::{Decoder, Reading, pinning};
use crate::json::Json;
use crate::{Limits, Schema, ToolError};

impl Decoder {
    /// The example as a model would send it: compact, and without the pinned arguments. It must fit with no repair.
    pub fn example(&self, text: &str, limits: &Limits) -> Result<String, ToolError> {
        let Schema(mut example) = text
            .parse()
            .map_err(|cause| ToolError::invalid_arguments(format!("it is not JSON: {cause}")))?;
        if let Json::Object(members) = &mut example {
            members.retain(|(name, _)| !self.pinned.contains(name));
        }
        for path in self.nested_pins.iter() {
            pinning::take_out(&mut example, &path.parents, &path.name);
        }
        let text = example.to_string();
        let reading = Reading {
            tool: "",
            text: &text,
            respelt: false,
            strict: true,
            limits,
            pinned: &[],
            keep: false,
        };
        Walk::new(self, &reading, Findings::new(limits))
            .arguments(&mut example)?
            .conclude("")?;
        Ok(text)
    }
}
