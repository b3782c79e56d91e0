use toolwright::{Approval, ApprovalStore, Decision, StoreFuture};
use toolwright_sql::Value;

use crate::column::now;
use crate::{Error, Store, column};

/// From a row of `body` and `decision`.
fn approval(row: &[Value]) -> Result<Approval, Error> {
    let approval: Approval = column::parse(&row[0])?;
    Ok(match column::parse(&row[1])? {
        Some(decision) => approval.with_decision(decision),
        None => approval,
    })
}

impl ApprovalStore for Store {
    fn insert(&self, approval: Approval) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            self.change(
                "DELETE FROM toolwright_approvals WHERE expires_at <= $1",
                [now()],
            )
            .await?;
            let [id, fingerprint, caller_id] =
                [approval.id(), approval.fingerprint(), approval.caller_id()].map(column::key);
            let [created_at, expires_at] =
                [approval.created_at(), approval.expires_at()].map(column::time);
            let sql = "INSERT INTO toolwright_approvals (id, fingerprint, caller_id, created_at, expires_at, body)
                       VALUES ($1, $2, $3, $4, $5, $6)";
            self.change(
                sql,
                [
                    id,
                    fingerprint,
                    caller_id,
                    created_at,
                    expires_at,
                    column::json(&approval)?,
                ],
            )
            .await?;
            Ok(())
        })
    }

    fn get<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<Approval>> {
        let sql =
            "SELECT body, decision FROM toolwright_approvals WHERE id = $1 AND expires_at > $2";
        Box::pin(async move {
            Ok(self
                .select(sql, [column::key(id), now()])
                .await?
                .first()
                .map(|row| approval(row))
                .transpose()?)
        })
    }

    fn pending<'a>(&'a self, caller_id: Option<&'a str>) -> StoreFuture<'a, Vec<Approval>> {
        let all = "SELECT body, decision FROM toolwright_approvals
                   WHERE decision IS NULL AND expires_at > $1 ORDER BY created_at, id";
        let of_caller = "SELECT body, decision FROM toolwright_approvals
                         WHERE decision IS NULL AND expires_at > $1 AND caller_id = $2 ORDER BY created_at, id";
        Box::pin(async move {
            let rows = match caller_id {
                Some(id) => self.select(of_caller, [now(), column::key(id)]).await?,
                None => self.select(all, [now()]).await?,
            };
            rows.iter().map(|row| Ok(approval(row)?)).collect()
        })
    }

    fn decide<'a>(&'a self, id: &'a str, decision: Decision) -> StoreFuture<'a, bool> {
        let sql = "UPDATE toolwright_approvals SET decision = $1
                   WHERE id = $2 AND decision IS NULL AND expires_at > $3 RETURNING id";
        Box::pin(async move {
            Ok(!self
                .change(sql, [column::json(&decision)?, column::key(id), now()])
                .await?
                .is_empty())
        })
    }

    fn decide_signed<'a>(&'a self, id: &'a str, decision: Decision) -> StoreFuture<'a, bool> {
        self.decide(id, decision)
    }

    fn take<'a>(&'a self, fingerprint: &'a str) -> StoreFuture<'a, Option<Decision>> {
        // One statement, so that of two processes only the one that deletes the row gets its decision.
        let sql = "DELETE FROM toolwright_approvals WHERE id = (
                       SELECT id FROM toolwright_approvals
                       WHERE fingerprint = $1 AND decision IS NOT NULL AND expires_at > $2 ORDER BY created_at LIMIT 1
                   ) RETURNING decision";
        Box::pin(async move {
            Ok(self
                .change(sql, [column::key(fingerprint), now()])
                .await?
                .first()
                .map(|row| column::parse(&row[0]))
                .transpose()?)
        })
    }
}
