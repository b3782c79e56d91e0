use std::time::SystemTime;

use crate::StoreFuture;

/// Keeps [idempotency keys](crate::Request::with_idempotency_key), so that they hold across processes and restarts.
/// The crate `toolwright-store` has one.
///
/// A key is a digest of the caller, their tenant, the tool and the request's key. Its holder is the call that took it.
/// Every method treats a key that has expired as absent.
pub trait KeyStore: Send + Sync + 'static {
    /// The key's value.
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<String>>;

    /// Sets the key's value if the key is absent or this holder has it, and says whether it did. Of two holders that
    /// ask at once only one may succeed, and what was set must outlast a crash.
    fn set<'a>(
        &'a self,
        key: &'a str,
        holder: &'a str,
        value: String,
        expires_at: SystemTime,
    ) -> StoreFuture<'a, bool>;

    /// Removes the key if this holder has it.
    fn remove<'a>(&'a self, key: &'a str, holder: &'a str) -> StoreFuture<'a, ()>;
}
