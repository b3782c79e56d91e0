//! The desk's Rust tools, which share its tickets.

use std::collections::BTreeMap;

use tokio::sync::Mutex;
use toolwright::{ToolError, data, toolset};
use toolwright_sql::{Database, Statement};

/// By the number of their order.
#[derive(Default)]
pub(crate) struct Tickets(Mutex<BTreeMap<u32, Ticket>>);

#[data]
#[derive(Clone)]
struct Ticket {
    order: u32,
    complaint: String,
    refunded_cents: u32,
}

#[toolset]
impl Tickets {
    /// Open a ticket for a complaint, or get the one that its order has.
    #[tool(idempotent)]
    async fn open_ticket(
        &self,
        /// The order's number.
        order: u32,
        /// What went wrong, in a sentence.
        #[arg(max_len = 200)]
        complaint: String,
    ) -> Ticket {
        self.0
            .lock()
            .await
            .entry(order)
            .or_insert(Ticket {
                order,
                complaint,
                refunded_cents: 0,
            })
            .clone()
    }

    /// List the tickets.
    #[tool(read_only)]
    async fn list_tickets(&self) -> Vec<Ticket> {
        self.0.lock().await.values().cloned().collect()
    }

    /// Pay money back for an order that has a ticket, once.
    #[tool(needs_approval, requires(database))]
    async fn refund(
        &self,
        /// The order's number.
        order: u32,
        /// How much to pay back.
        #[arg(min = 1)]
        cents: u32,
        database: &Database,
    ) -> Result<Ticket, ToolError> {
        let paid = Statement::new("SELECT 1 FROM orders WHERE id = $1 AND cents >= $2")
            .bind(order)
            .bind(cents);
        if database.query(paid).await?.rows().is_empty() {
            return Err(ToolError::invalid_arguments(
                "No such order cost that much. Look it up with `get_order`.",
            ));
        }
        match self.0.lock().await.get_mut(&order) {
            None => Err(ToolError::invalid_arguments(
                "Open a ticket for the order first.",
            )),
            Some(ticket) if ticket.refunded_cents > 0 => {
                Err(ToolError::invalid_arguments("It is refunded already."))
            }
            Some(ticket) => {
                ticket.refunded_cents = cents;
                Ok(ticket.clone())
            }
        }
    }
}
