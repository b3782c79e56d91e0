use std::fmt;
use std::sync::Arc;

use crate::Error;
use crate::commands::Access;
use crate::run::Run;
use crate::run::budget::Budget;
use crate::syntax::{Tree, parse};
use crate::value::Value;

/// A template by itself, with no database and no keys. It is parsed once, and clones are cheap.
///
/// ```
/// use toolwright_lava::{Fields, Template};
///
/// let template = Template::parse("{% for n in numbers %}{{ n | Times:2 }} {% endfor %}")?;
/// assert_eq!(template.render(&Fields::from(&serde_json::json!({"numbers": [1, 2]})))?, "2 4 ");
/// # Ok::<(), toolwright_lava::Error>(())
/// ```
#[derive(Clone)]
pub struct Template(Arc<(String, Tree)>);

/// The variables that a [`Template`] starts with: the members of a JSON object.
#[derive(Clone, Debug, Default)]
pub struct Fields(Value);

impl Template {
    /// Parses a template. An unknown filter or tag is an error here, even if it would never be reached.
    ///
    /// # Errors
    ///
    /// The text is not a valid template, or exceeds a limit. The error has its line and column.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let tree =
            parse(text, text, &Access::none()).map_err(|fault| Error::new("", text, &fault))?;
        Ok(Self(Arc::new((text.to_owned(), tree))))
    }

    /// Renders it, within the same limits as a tool and 30 seconds.
    ///
    /// # Errors
    ///
    /// A filter or a tag is given a value that it cannot use, or a limit is exceeded.
    pub fn render(&self, fields: &Fields) -> Result<String, Error> {
        let (text, tree) = &*self.0;
        let field = |name: &str| {
            fields
                .0
                .entries()
                .and_then(|fields| fields.get(name))
                .cloned()
                .unwrap_or_default()
        };
        let output = Run::new(tree, field, Budget::new(None))
            .and_then(|mut run| run.block(&tree.nodes).map(|_| run.output));
        output.map_err(|fault| Error::new("", text, &fault.at(0)))
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Template").field(&self.0.0).finish()
    }
}

impl From<&serde_json::Value> for Fields {
    fn from(object: &serde_json::Value) -> Self {
        Self(Value::from_json(object))
    }
}
