//! A dependency that no program names, and that is therefore never linked.

/// Never found.
#[toolwright::tool]
async fn lost() {}
