//! What holds for every tool of a registry.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;

use super::error_maps::ErrorMaps;
use crate::approval::{Approver, MemoryApprovals};
use crate::artifacts::MemoryArtifacts;
use crate::checkpoint::MemoryCheckpoints;
use crate::context::ContextValue;
use crate::dispatch::{Keys, Limiter, Results};
use crate::step::ErasedStep;
use crate::task::Started;
use crate::{
    ApprovalStore, ArtifactStore, AuditSink, Executor, KeyStore, Limits, Policy, RateStore,
};

/// Far enough to mean "never", and near enough for any clock or database to hold.
const LONGEST_LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) strict: bool,
    pub(crate) mask_errors: bool,
    pub(crate) error_maps: ErrorMaps,
    pub(crate) policy: Policy,
    pub(crate) shared: HashMap<String, ContextValue>,
    pub(crate) steps: Vec<Arc<dyn ErasedStep>>,
    pub(crate) audit: Option<Arc<dyn AuditSink>>,
    pub(crate) approver: Option<Approver>,
    pub(crate) approvals: Arc<dyn ApprovalStore>,
    pub(crate) approval_lifetime: Duration,
    /// For paused calls, where there is no key store. Approvals that outlive the process must not outlive these.
    pub(crate) checkpoints: Option<Arc<dyn KeyStore>>,
    pub(crate) artifacts: Arc<dyn ArtifactStore>,
    pub(crate) executor: Option<Arc<dyn Executor>>,
    pub(crate) started: Arc<Started>,
    pub(crate) limiter: Limiter,
    pub(crate) cache: Arc<Results>,
    pub(crate) keys: Arc<Keys>,
    pub(crate) key_store: Option<Arc<dyn KeyStore>>,
    pub(crate) rate_store: Option<Arc<dyn RateStore>>,
    pub(crate) allows_unused_pins: bool,
    /// New for each build. A cached result that other tools had a part in is tied to it.
    pub(crate) build_id: u128,
}

impl Settings {
    /// When an approval that is asked for now expires.
    pub(crate) fn approval_expiry(&self, start: SystemTime) -> SystemTime {
        start + self.approval_lifetime.min(LONGEST_LIFETIME)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            strict: false,
            mask_errors: false,
            error_maps: ErrorMaps::default(),
            policy: Policy::new(),
            shared: HashMap::default(),
            steps: Vec::new(),
            audit: None,
            approver: None,
            approvals: Arc::new(MemoryApprovals::default()),
            approval_lifetime: Duration::from_secs(24 * 60 * 60),
            checkpoints: Some(Arc::new(MemoryCheckpoints::default())),
            artifacts: Arc::new(MemoryArtifacts::default()),
            executor: None,
            started: Arc::default(),
            limiter: Limiter::default(),
            cache: Arc::default(),
            keys: Arc::default(),
            key_store: None,
            rate_store: None,
            allows_unused_pins: false,
            build_id: 0,
        }
    }
}
