//! What takes the model's turns when there is no API key.

use toolwright::BoxFuture;
use toolwright_agent::{Error, Message, Model, Query, ToolCall, Turn};

/// With the slips that models make: a number in quotes, Python's quotes, and a name that is nearly right.
const CALLS: [(&str, &str); 7] = [
    (
        "open_ticket",
        r#"{"order": 1004, "complaint": "Two tins arrived dented."}"#,
    ),
    ("get_order", r#"{"order": "1004"}"#),
    (
        "document_lookup",
        r#"{"query": "damaged tins", "limit": 1}"#,
    ),
    (
        "refund_due",
        "{'cents': 4750, 'tins': 5, 'damaged_tins': 2, 'apology': 0.1}",
    ),
    ("refund", r#"{"order": 1004, "cents": 2090}"#),
    (
        "query_metrics",
        r#"{"metrics": ["damaged_rate"], "dimensions": ["carrier"]}"#,
    ),
    (
        "query_metrics",
        r#"{"metrics": ["damage_rate"], "dimensions": ["carrier"]}"#,
    ),
];
const LAST_WORDS: &str =
    "That is the end of my script. With an API key, a real model takes my place.";

/// It answers every prompt with the same calls, so it serves the console's chat too.
pub(crate) struct StandIn;

impl Model for StandIn {
    fn respond<'a>(&'a self, query: &'a Query<'a>) -> BoxFuture<'a, Result<Turn, Error>> {
        let since_prompt = query
            .messages()
            .iter()
            .rev()
            .take_while(|message| !matches!(message, Message::Prompt(_)));
        let made = since_prompt
            .filter(|message| matches!(message, Message::Results(_)))
            .count();
        let mut calls = CALLS
            .iter()
            .filter(|(name, _)| query.tools().iter().any(|tool| tool.spec().name() == *name));
        let turn = match calls.nth(made) {
            Some((name, arguments)) => Turn::default().with_call(ToolCall::new(*name, arguments)),
            None => {
                query.report_text(LAST_WORDS);
                Turn::new(LAST_WORDS)
            }
        };
        Box::pin(async { Ok(turn) })
    }
}
