//! `[limits]`.

use toolwright::Limits;

use super::Config;
use super::values::Size;

impl Config {
    /// These limits, with those that the file sets.
    pub(crate) fn limits(&self, mut limits: Limits) -> Limits {
        let in_memory = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        if let Some(Size(bytes)) = self.keys.limits.argument_bytes {
            limits = limits.with_argument_bytes(in_memory(bytes));
        }
        if let Some(Size(bytes)) = self.keys.limits.result_bytes {
            limits = limits.with_result_bytes(in_memory(bytes));
        }
        limits
    }
}
