//! Seeded queries of the kinds that `generated.rs` does not reach by its metrics alone.

use serde_json::{Value, json};

use crate::shop::Dice;

const PLAIN: [&str; 9] = [
    "revenue",
    "orders",
    "aov",
    "profit",
    "web_revenue",
    "buyers",
    "filled_revenue",
    "weekend_revenue",
    "spring_orders",
];
const PARTS: [&str; 6] = ["year", "quarter", "month", "day", "dow", "doy"];

fn condition(dice: &mut Dice) -> Value {
    let (field, op, value) = match dice.below(8) {
        0 => (
            "metric_time__extract_dow",
            dice.pick(&["=", ">", "!="]),
            json!(1 + dice.below(7)),
        ),
        1 => (
            "metric_time__fiscal_quarter",
            dice.pick(&["=", "!="]),
            json!(dice.pick(&["FY2023-4", "FY2024-1"])),
        ),
        2 => (
            "customer__orders",
            dice.pick(&[">", "<="]),
            json!(5 + dice.below(6)),
        ),
        3 => (
            "customer__segment",
            "contains",
            json!(dice.pick(&["O", "CAF", "'", "%", "_"])),
        ),
        4 => (
            "sale__channel",
            "contains",
            json!(dice.pick(&["ho", "WEB"])),
        ),
        5 => (
            "metric_time__day",
            dice.pick(&["<", ">="]),
            json!("2024-02-10"),
        ),
        6 => ("sale__shipped_on__extract_month", "in", json!([1, 12])),
        _ => ("sale__tins", ">", json!(dice.below(5))),
    };
    json!({"field": field, "op": op, "value": value})
}

fn conditions(dice: &mut Dice) -> Vec<Value> {
    let mut all: Vec<_> = (0..dice.below(4)).map(|_| condition(dice)).collect();
    for condition in &mut all {
        condition["or_group"] = dice.pick(&[json!(null), json!(1), json!(1)]);
    }
    all
}

fn some(dice: &mut Dice, first: &str, others: &[&str]) -> Vec<String> {
    let second = dice.pick(others);
    let has_second = second != first && dice.below(2) == 0;
    [first]
        .into_iter()
        .chain(has_second.then_some(second))
        .map(str::to_owned)
        .collect()
}

fn query(dice: &mut Dice, kind: usize) -> Value {
    let part = format!("metric_time__extract_{}", dice.pick(&PARTS));
    let plain = dice.pick(&PLAIN);
    let mut filters = Vec::new();
    let (metrics, dimensions) = match kind {
        0 | 1 => {
            filters = conditions(dice);
            let first = dice.pick(&[
                &part,
                "metric_time__fiscal_quarter",
                "customer__joined_on__fiscal_quarter",
                "sale__channel",
            ]);
            (
                some(dice, plain, &PLAIN),
                some(
                    dice,
                    first,
                    &[
                        "customer__segment",
                        "metric_time__month",
                        "sale__shipped_on__extract_dow",
                    ],
                ),
            )
        }
        2 => {
            let metric = dice.pick(&["growth_in_a_week", "growth", "buyers_two_weeks_ago"]);
            let time = dice.pick(&[&part, "metric_time__fiscal_quarter"]);
            (
                some(dice, metric, &PLAIN),
                some(dice, time, &["sale__channel"]),
            )
        }
        3 => {
            let metric = dice.pick(&[
                "rolling_revenue",
                "rolling_buyers",
                "to_date_revenue",
                "rolling_largest_order",
            ]);
            (
                some(dice, metric, &PLAIN),
                some(dice, "metric_time__fiscal_quarter", &["sale__channel"]),
            )
        }
        4 => {
            let time = dice.pick(&[
                "metric_time__fiscal_quarter",
                "metric_time__day",
                "metric_time__month",
            ]);
            (
                some(dice, "fiscal_growth", &PLAIN),
                some(dice, time, &["sale__channel"]),
            )
        }
        5 => {
            let bound = format!("2024-02-{} 11:30:00", 22 + dice.below(6));
            filters.push(json!({"field": "metric_time__minute", "op": dice.pick(&["<", ">="]), "value": bound}));
            let time = dice.pick(&[
                "metric_time__minute",
                "metric_time__second",
                "click__clicked_at__minute",
            ]);
            (vec!["clicks".to_owned()], vec![time.to_owned()])
        }
        // MetricFlow takes any of two base events on one day, so these dimensions are the same for both.
        6 | 7 => {
            if dice.below(2) == 0 {
                filters.push(json!({"field": "metric_time__day", "op": dice.pick(&["<", ">="]), "value": "2024-02-25"}));
            }
            let metric = dice.pick(&["visit_to_sale", "visit_to_buyer", "sale_to_shipment"]);
            let first = dice.pick(&[
                "metric_time__day",
                "metric_time__week",
                "metric_time__fiscal_quarter",
                "customer__segment",
            ]);
            let mut dimensions = some(dice, first, &["customer__country__region"]);
            dimensions.truncate(dice.pick(&[0, 2, 2, 2]));
            (some(dice, metric, &["revenue", "visits"]), dimensions)
        }
        8 => {
            filters.push(json!({"field": plain, "op": dice.pick(&[">", "<="]), "value": dice.pick(&[3.0, 40.5, 300.0])}));
            (
                some(dice, plain, &PLAIN),
                some(dice, "customer", &["sale__channel"]),
            )
        }
        _ => {
            let first = dice.pick(&[
                "customer__segment",
                "sale__channel",
                "sale__ordered_on__month",
                "sale__is_gift",
            ]);
            if dice.below(2) == 0 {
                filters.push(json!({"field": "customer__segment", "op": "!=", "value": "home"}));
            }
            (
                Vec::new(),
                some(
                    dice,
                    first,
                    &["sale__tins", "customer__joined_on__extract_dow"],
                ),
            )
        }
    };
    json!({"metrics": metrics, "dimensions": dimensions, "filters": filters, "limit": 10_000})
}

pub(crate) fn queries(seed: u8, count: usize) -> Vec<Value> {
    let mut dice = Dice::new(seed);
    let saved = ["web_by_week", "best_segments"].map(|name| json!({"saved_query": name}));
    (0..count)
        .map(|place| query(&mut dice, place % 10))
        .chain(saved)
        .collect()
}
