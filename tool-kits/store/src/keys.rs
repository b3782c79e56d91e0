//! Idempotency keys.

use std::time::SystemTime;

use toolwright::{KeyStore, StoreFuture};
use toolwright_sql::Value;

use crate::{Error, Store, column};

impl KeyStore for Store {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<String>> {
        let sql = "SELECT content FROM toolwright_keys WHERE id = $1 AND expires_at > $2";
        Box::pin(async move {
            let mut rows = self.select(sql, [column::key(key), column::now()]).await?;
            match rows.pop().and_then(|mut row| row.pop()) {
                None => Ok(None),
                Some(Value::Bytes(bytes)) => Ok(Some(String::from_utf8(bytes)?)),
                Some(_) => Err(Error::damaged("a key has no bytes").into()),
            }
        })
    }

    fn set<'a>(
        &'a self,
        key: &'a str,
        holder: &'a str,
        value: String,
        expires_at: SystemTime,
    ) -> StoreFuture<'a, bool> {
        // One statement, so that of two processes only one gets a row back.
        let sql = "INSERT INTO toolwright_keys AS old (id, holder, expires_at, content) VALUES ($1, $2, $3, $4)
            ON CONFLICT (id) DO UPDATE
            SET holder = excluded.holder, expires_at = excluded.expires_at, content = excluded.content
            WHERE old.holder = excluded.holder OR old.expires_at <= $5
            RETURNING id";
        Box::pin(async move {
            self.remove_some_expired().await;
            // As bytes, a result fits a database of any encoding.
            let row = [
                column::key(key),
                column::key(holder),
                column::time(expires_at),
                Value::Bytes(value.into_bytes()),
                column::now(),
            ];
            Ok(!self.change(sql, row).await?.is_empty())
        })
    }

    fn remove<'a>(&'a self, key: &'a str, holder: &'a str) -> StoreFuture<'a, ()> {
        let sql = "DELETE FROM toolwright_keys WHERE id = $1 AND holder = $2";
        Box::pin(async move {
            self.change(sql, [key, holder].map(column::key)).await?;
            Ok(())
        })
    }
}
