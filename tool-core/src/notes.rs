use std::fmt;

use serde_json::Value;

/// The metadata and instructions of a reply or an error.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub(crate) metadata: Vec<(String, Value)>,
    pub(crate) instructions: Vec<String>,
}

impl Notes {
    pub(crate) fn set(&mut self, key: String, value: Value) {
        self.metadata.retain(|(other, _)| *other != key);
        self.metadata.push((key, value));
    }
}

/// The members that they add to an envelope, each after a comma.
impl fmt::Display for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.metadata.is_empty() {
            let members: Vec<_> = self
                .metadata
                .iter()
                .map(|(key, value)| format!("{}:{value}", Value::from(&**key)))
                .collect();
            write!(f, r#","metadata":{{{}}}"#, members.join(","))?;
        }
        if !self.instructions.is_empty() {
            write!(
                f,
                r#","instructions":{}"#,
                Value::from(&self.instructions[..])
            )?;
        }
        Ok(())
    }
}
