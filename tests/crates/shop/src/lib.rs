//! Tools in another crate than the program.

/// Count the stock.
#[toolwright::tool(read_only)]
pub async fn stock() -> u32 {
    12
}

mod private {
    /// Order more.
    #[toolwright::tool(tags(writes))]
    async fn order(count: u32) -> u32 {
        count
    }
}
