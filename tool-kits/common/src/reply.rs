//! Replies of HTTP services.

/// Without the URL, which may hold a key.
pub fn described(error: reqwest::Error) -> String {
    crate::with_causes(&error.without_url())
}

/// The whole body, unless it is over the limit.
pub async fn body(mut reply: reqwest::Response, most_bytes: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(described)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > most_bytes {
            return Err(format!("the reply is over {} MiB", most_bytes >> 20));
        }
    }
    Ok(bytes)
}
