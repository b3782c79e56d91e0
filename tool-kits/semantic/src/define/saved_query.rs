use crate::error::Place;
use crate::expression::Expression;

/// A question that the project has given a name.
#[derive(Clone, Debug)]
pub(crate) struct SavedQuery {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) metrics: Vec<String>,
    /// As a query spells them.
    pub(crate) dimensions: Vec<String>,
    pub(crate) filters: Vec<Expression>,
    /// Each a column, and whether its greatest comes first.
    pub(crate) order: Vec<(String, bool)>,
    pub(crate) limit: Option<u32>,
    pub(crate) place: Place,
}
