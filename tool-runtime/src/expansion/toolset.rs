//! Joins the blocks of `#[toolset(extend)]` to their type's toolset.

use std::any::{Any, TypeId};
use std::sync::Arc;

use crate::{Tool, Toolset};

pub type AnyToolset = Arc<dyn Any + Send + Sync>;

pub struct Extension {
    type_id: fn() -> TypeId,
    place: (&'static str, u32),
    tools: fn(AnyToolset) -> Vec<Tool>,
}

inventory::collect!(Extension);

impl Extension {
    pub const fn new<T: Toolset>(
        file: &'static str,
        line: u32,
        tools: fn(AnyToolset) -> Vec<Tool>,
    ) -> Self {
        Self {
            type_id: TypeId::of::<T>,
            place: (file, line),
            tools,
        }
    }
}

/// The tools of the main block, and then those of the others, in an order that linking does not change.
pub fn with_extensions<T: Send + Sync + 'static>(
    toolset: Arc<T>,
    own: fn(Arc<T>) -> Vec<Tool>,
) -> Vec<Tool> {
    let mut extensions: Vec<_> = inventory::iter::<Extension>()
        .filter(|extension| (extension.type_id)() == TypeId::of::<T>())
        .collect();
    extensions.sort_by_key(|extension| extension.place);
    let mut tools = own(toolset.clone());
    tools.extend(
        extensions
            .iter()
            .flat_map(|extension| (extension.tools)(toolset.clone())),
    );
    tools
}
