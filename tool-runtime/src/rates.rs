use std::time::Duration;

use crate::StoreFuture;

/// Counts runs against [rates](crate::Policy::rate), so that several processes share them. The crate
/// `toolwright-store` has one.
pub trait RateStore: Send + Sync + 'static {
    /// Counts one run in every window, or in none if one of them is full. Then it gives that window's position, and
    /// how long it will stay full.
    fn count_run(&self, windows: Vec<RateWindow>) -> StoreFuture<'_, Option<(usize, Duration)>>;
}

/// One rate, as it applies to one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RateWindow {
    pub(crate) key: String,
    pub(crate) runs: usize,
    pub(crate) period: Duration,
}

impl RateWindow {
    /// A digest of whose runs it counts, which is the same in every process.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// How many runs may start in any one period.
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// That period.
    pub fn period(&self) -> Duration {
        self.period
    }
}
