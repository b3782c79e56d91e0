//! The application's own errors, as [`RegistryBuilder::map_error`](super::RegistryBuilder::map_error) has them turned into ours.

use std::error::Error;
use std::sync::Arc;

use toolwright_core::__private::mapped;

use crate::ToolError;
use crate::dispatch::catch;

type ErrorMap = Arc<dyn Fn(&ToolError) -> Option<ToolError> + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct ErrorMaps(Vec<ErrorMap>);

impl ErrorMaps {
    pub(super) fn add<E: Error + Send + Sync + 'static>(
        &mut self,
        map: impl Fn(&E) -> Option<ToolError> + Send + Sync + 'static,
    ) {
        self.0.push(Arc::new(move |error| mapped(error, &map)));
    }

    pub(super) fn extend(&mut self, others: &Self) {
        self.0.extend_from_slice(&others.0);
    }

    /// The first map that answers decides. The error is the text of a map's panic.
    #[cold]
    pub(crate) fn apply(&self, error: ToolError) -> Result<ToolError, String> {
        Ok(catch(|| self.0.iter().find_map(|map| map(&error)))?.unwrap_or(error))
    }
}
