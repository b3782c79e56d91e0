use std::future::ready;
use std::sync::Mutex;
use std::time::SystemTime;

use super::{Approval, ApprovalStore, Decision};
use crate::{StoreError, StoreFuture, lock};

const MOST_APPROVALS: usize = 10_000;
const MOST_BYTES: usize = 64 << 20;

/// Approvals in the order that they were asked for.
#[derive(Default)]
pub(crate) struct MemoryApprovals(Mutex<Vec<Approval>>);

impl MemoryApprovals {
    fn with<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut Vec<Approval>) -> Result<T, StoreError>,
    ) -> StoreFuture<'static, T> {
        let mut approvals = lock(&self.0);
        let now = SystemTime::now();
        approvals.retain(|approval| approval.expires_at > now);
        Box::pin(ready(act(&mut approvals)))
    }
}

impl ApprovalStore for MemoryApprovals {
    fn insert(&self, approval: Approval) -> StoreFuture<'_, ()> {
        self.with(|approvals| {
            let bytes: usize =
                approvals.iter().chain([&approval]).map(|kept| kept.arguments.len() + kept.resend.len()).sum();
            if approvals.len() >= MOST_APPROVALS || bytes > MOST_BYTES {
                return Err("the approvals in memory are at their limit; decide some, or set an approval store".into());
            }
            approvals.push(approval);
            Ok(())
        })
    }

    fn get<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<Approval>> {
        self.with(|approvals| Ok(approvals.iter().find(|approval| approval.id == id).cloned()))
    }

    fn pending<'a>(&'a self, caller_id: Option<&'a str>) -> StoreFuture<'a, Vec<Approval>> {
        let is_wanted = |approval: &&Approval| {
            approval.decision.is_none() && caller_id.is_none_or(|id| approval.caller_id == id)
        };
        self.with(|approvals| Ok(approvals.iter().filter(is_wanted).cloned().collect()))
    }

    fn decide<'a>(&'a self, id: &'a str, decision: Decision) -> StoreFuture<'a, bool> {
        self.with(|approvals| {
            let undecided = approvals
                .iter_mut()
                .find(|approval| approval.id == id && approval.decision.is_none());
            Ok(undecided
                .map(|approval| approval.decision = Some(decision))
                .is_some())
        })
    }

    fn decide_signed<'a>(&'a self, id: &'a str, decision: Decision) -> StoreFuture<'a, bool> {
        self.decide(id, decision)
    }

    fn take<'a>(&'a self, fingerprint: &'a str) -> StoreFuture<'a, Option<Decision>> {
        self.with(|approvals| {
            let decided = approvals.iter().position(|approval| {
                approval.fingerprint == fingerprint && approval.decision.is_some()
            });
            Ok(decided.and_then(|index| approvals.remove(index).decision))
        })
    }
}
