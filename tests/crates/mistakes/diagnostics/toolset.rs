use toolwright::{tool, toolset};

struct Shop;

#[toolset]
impl Shop {
    /// Sell.
    #[tool]
    fn sell(&mut self) {}

    /// Sell again.
    #[tool(name = "sell")]
    fn again(&self) {}
}

impl Shop {
    /// Be outside a toolset.
    #[tool]
    fn buy(&self) {}
}

fn main() {}
