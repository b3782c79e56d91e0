use toolwright::{Artifact, ArtifactStore, StoreFuture};
use toolwright_sql::Value;

use crate::{Error, Store, column};

impl ArtifactStore for Store {
    fn insert(&self, artifact: Artifact, bytes: Vec<u8>) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let id = column::key(artifact.id());
            let caller_id = column::key(artifact.caller_id());
            let row = [
                id,
                caller_id,
                column::time(artifact.created_at()),
                column::json(&artifact)?,
                Value::Bytes(bytes),
            ];
            self.change("INSERT INTO toolwright_artifacts (id, caller_id, created_at, body, content) VALUES ($1, $2, $3, $4, $5)", row).await?;
            Ok(())
        })
    }

    fn get<'a>(
        &'a self,
        caller_id: &'a str,
        id: &'a str,
    ) -> StoreFuture<'a, Option<(Artifact, Vec<u8>)>> {
        Box::pin(async move {
            let sql =
                "SELECT body, content FROM toolwright_artifacts WHERE caller_id = $1 AND id = $2";
            let Some(mut row) = self
                .select(sql, [caller_id, id].map(column::key))
                .await?
                .pop()
            else {
                return Ok(None);
            };
            let Some(Value::Bytes(bytes)) = row.pop() else {
                return Err(Error::damaged("an artifact has no bytes").into());
            };
            Ok(Some((column::parse(&row[0])?, bytes)))
        })
    }

    fn list<'a>(&'a self, caller_id: &'a str) -> StoreFuture<'a, Vec<Artifact>> {
        Box::pin(async move {
            let sql = "SELECT body FROM toolwright_artifacts WHERE caller_id = $1 ORDER BY created_at, id";
            self.select(sql, [column::key(caller_id)])
                .await?
                .iter()
                .map(|row| Ok(column::parse(&row[0])?))
                .collect()
        })
    }

    fn remove<'a>(&'a self, caller_id: &'a str, id: &'a str) -> StoreFuture<'a, bool> {
        let sql = "DELETE FROM toolwright_artifacts WHERE caller_id = $1 AND id = $2 RETURNING id";
        Box::pin(async move {
            Ok(!self
                .change(sql, [caller_id, id].map(column::key))
                .await?
                .is_empty())
        })
    }
}
