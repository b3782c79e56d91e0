//! How often the model makes the right call, and what repair adds to that.

use serde::Deserialize;
use toolwright::{Registry, data, tool};
use toolwright_agent::{Agent, Case, Eval, Protocol, Provider, Recording, Replay};

#[data]
#[serde(rename_all = "snake_case")]
enum Carrier {
    Road,
    Rail,
    Air,
}

/// Get an order by its number.
#[tool(manual)]
async fn get_order(order: u64) -> u64 {
    order
}

/// Cancel an order that has not been sent.
#[tool(manual)]
async fn cancel_order(order: u64) -> u64 {
    order
}

/// Pay money back for an order.
#[tool(manual)]
async fn refund(order: u64, euros: f64) -> (u64, f64) {
    (order, euros)
}

/// Search the catalogue of teas.
#[tool(manual)]
async fn find_teas(
    query: String,
    max_price: Option<f64>,
    organic: Option<bool>,
) -> (String, Option<f64>, Option<bool>) {
    (query, max_price, organic)
}

/// Get the price of sending a parcel.
#[tool(manual)]
async fn quote_shipping(city: String, grams: u32, carrier: Carrier) -> (String, u32, Carrier) {
    (city, grams, carrier)
}

/// Add tags to a customer.
#[tool(manual)]
async fn tag_customer(customer: u64, tags: Vec<String>) -> (u64, Vec<String>) {
    (customer, tags)
}

/// Switch the newsletter on or off for an address.
#[tool(manual)]
async fn set_newsletter(email: String, subscribed: bool) -> (String, bool) {
    (email, subscribed)
}

#[derive(Deserialize)]
struct Cases {
    case: Vec<Case>,
}

#[tokio::test]
#[ignore = "needs a model: scripts/test local-model"]
async fn the_shops_cases_are_scored_with_repair_and_with_a_strict_registry() {
    let Cases { case: cases } = toml::from_str(include_str!("cases.toml")).unwrap();
    let eval = Eval::new(cases).with_runs(1);
    let tools = [
        get_order_tool(),
        cancel_order_tool(),
        refund_tool(),
        find_teas_tool(),
        quote_shipping_tool(),
        tag_customer_tool(),
        set_newsletter_tool(),
    ];
    let builder = || Registry::builder().tools(tools.clone());
    let url = std::env::var("LOCAL_MODEL_URL").unwrap();
    let provider = Provider::new(Protocol::Chat, url, "smollm2").with_max_output_tokens(120);

    let recording = Recording::new();
    let agent = Agent::new(provider).with_recording(&recording);
    let repairing = eval.run(&agent, builder().build().unwrap()).await.unwrap();
    // The same turns again, so that only the registry differs.
    let replay = Agent::new(Replay::from_json(&recording.to_json()).unwrap());
    let strict = eval
        .run(&replay, builder().strict().build().unwrap())
        .await
        .unwrap()
        .total();

    let total = repairing.total();
    println!(
        "with repair: {total:?}\nstrict: {strict:?}\n{:?}",
        repairing.confusions()
    );
    assert!(total.runs >= 40 && total.accuracy() > 0.25);
    assert_eq!(strict.refused, total.refused + total.repaired);
}
