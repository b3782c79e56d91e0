use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Tokens, as the provider counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Usage {
    input: u64,
    cached_input: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    cache_write: u64,
    output: u64,
    reasoning: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    /// All tokens read, and all written.
    pub fn new(input: u64, output: u64) -> Self {
        Self {
            input,
            output,
            ..Self::default()
        }
    }

    /// Says how many of those read came from the provider's cache.
    pub fn with_cached_input(self, cached_input: u64) -> Self {
        Self {
            cached_input,
            ..self
        }
    }

    /// Says how many of those read were written to the provider's cache.
    pub fn with_cache_write(self, cache_write: u64) -> Self {
        Self {
            cache_write,
            ..self
        }
    }

    /// Says how many of those written were reasoning.
    pub fn with_reasoning(self, reasoning: u64) -> Self {
        Self { reasoning, ..self }
    }

    /// All tokens read, cached or not.
    pub fn input(&self) -> u64 {
        self.input
    }

    /// Those of the input that came from the provider's cache.
    pub fn cached_input(&self) -> u64 {
        self.cached_input
    }

    /// Those of the input that were written to the provider's cache, which some providers charge more for.
    pub fn cache_write(&self) -> u64 {
        self.cache_write
    }

    /// All tokens written, reasoning included.
    pub fn output(&self) -> u64 {
        self.output
    }

    /// Those of the output that were reasoning.
    pub fn reasoning(&self) -> u64 {
        self.reasoning
    }

    /// Input and output together.
    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cached_input = self.cached_input.saturating_add(other.cached_input);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
    }
}
