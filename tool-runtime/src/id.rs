//! Ids and digests.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::Caller;

/// A number that no other call gives, in this process or another.
pub(crate) fn unique() -> u128 {
    // SipHash under the random key that std draws for the process.
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let count = COUNT.fetch_add(1, Relaxed);
    u128::from(KEY.hash_one((count, 0))) << 64 | u128::from(KEY.hash_one((count, 1)))
}

/// The time leads, so that a database appends new ids to the end of its index.
pub(crate) fn mint(prefix: &str) -> String {
    let millis = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_millis();
    format!("{prefix}_{millis:012x}{:020x}", unique() >> 48)
}

pub(crate) fn is_minted(id: &str, prefix: &str) -> bool {
    let digits = id
        .strip_prefix(prefix)
        .and_then(|rest| rest.strip_prefix('_'));
    digits.is_some_and(|digits| {
        digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

pub(crate) type Digest = [u8; 32];

/// Each part goes in with its length, so that no two lists of parts read the same.
pub(crate) fn digest(parts: &[&[u8]]) -> Digest {
    let mut hash = hmac_sha256::Hash::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize()
}

/// A digest of something that belongs to one caller of one tenant. Without a tenant it is as earlier releases stored it.
pub(crate) fn digest_for(caller: &Caller, parts: &[&[u8]]) -> Digest {
    let of_caller = digest(&[&[caller.id().as_bytes()], parts].concat());
    match caller.tenant() {
        // No id has the byte 0xFF, so this is never a digest of the other form.
        Some(tenant) => digest(&[b"\xff", tenant.as_bytes(), &of_caller]),
        None => of_caller,
    }
}

/// An idempotency key belongs to a caller and a tool.
pub(crate) fn scoped_key(caller: &Caller, tool: &str, key: &str) -> Digest {
    digest_for(caller, &[tool.as_bytes(), key.as_bytes()])
}

pub(crate) fn hex(digest: &Digest) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
