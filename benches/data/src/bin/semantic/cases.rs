//! Each question, as a query and as the SQL that a person would write for it.

use serde_json::{Value, json};
use toolwright_sql::Engine;

pub fn all(engine: Engine) -> Vec<(&'static str, Value, String)> {
    let is_sqlite = engine == Engine::Sqlite;
    let month = if is_sqlite {
        "strftime('%Y-%m-01', ordered_on)"
    } else {
        "date_trunc('month', ordered_on::timestamp)::date"
    };
    let median = if is_sqlite {
        "percentile_cont(amount, 0.5)"
    } else {
        "percentile_cont(0.5) WITHIN GROUP (ORDER BY amount)"
    };
    let query = |metrics: &[&str], dimensions: &[&str]| json!({"metrics": metrics, "dimensions": dimensions});
    let mut in_june = query(&["revenue"], &["metric_time__day"]);
    in_june["filters"] = json!([
        {"field": "metric_time__month", "op": "=", "value": "2024-06-01"},
        {"field": "sale__channel", "op": "=", "value": "web"},
    ]);
    let by_day =
        |value: &str| format!("SELECT ordered_on, {value} FROM orders GROUP BY 1 ORDER BY 1");
    vec![
        ("A total", query(&["revenue"], &[]), "SELECT sum(amount) FROM orders".to_owned()),
        (
            "A sum and a ratio by channel",
            query(&["revenue", "aov"], &["sale__channel"]),
            "SELECT channel, sum(amount), sum(amount) / count(*) FROM orders GROUP BY 1 ORDER BY 1".to_owned(),
        ),
        ("By month", query(&["revenue"], &["metric_time__month"]), format!("SELECT {month}, sum(amount) FROM orders GROUP BY 1 ORDER BY 1")),
        (
            "Two filters",
            in_june,
            "SELECT ordered_on, sum(amount) FROM orders WHERE ordered_on BETWEEN '2024-06-01' AND '2024-06-30' AND channel = 'web' GROUP BY 1 ORDER BY 1".to_owned(),
        ),
        (
            "Two joins",
            query(&["revenue"], &["customer__country__region"]),
            "SELECT region, sum(amount) FROM orders LEFT JOIN customers c ON c.id = customer_id LEFT JOIN countries ON code = country_code GROUP BY 1 ORDER BY 1".to_owned(),
        ),
        (
            "A filtered metric beside its total",
            query(&["revenue", "web_revenue"], &["sale__tins"]),
            "SELECT tins, sum(amount), sum(amount) FILTER (WHERE channel = 'web') FROM orders GROUP BY 1 ORDER BY 1".to_owned(),
        ),
        (
            "Two models",
            query(&["revenue", "new_customers"], &["customer__segment"]),
            "SELECT * FROM (SELECT segment, sum(amount) FROM orders LEFT JOIN customers c ON c.id = customer_id GROUP BY 1) a \
             FULL JOIN (SELECT segment, count(id) FROM customers GROUP BY 1) b USING (segment) ORDER BY 1".to_owned(),
        ),
        ("A median", query(&["median_order"], &["sale__channel"]), format!("SELECT channel, {median} FROM orders GROUP BY 1 ORDER BY 1")),
        (
            "Growth by month",
            query(&["growth"], &["metric_time__month"]),
            format!("SELECT {month}, sum(amount) - lag(sum(amount)) OVER (ORDER BY {month}) FROM orders GROUP BY 1 ORDER BY 1"),
        ),
        ("Every day, gaps filled", query(&["gapless_filled_revenue"], &["metric_time__day"]), by_day("sum(amount)")),
        ("A window of 7 days", query(&["rolling_revenue"], &["metric_time__day"]), by_day("sum(sum(amount)) OVER (ORDER BY ordered_on ROWS 6 PRECEDING)")),
        ("A running total", query(&["lifetime_revenue"], &["metric_time__day"]), by_day("sum(sum(amount)) OVER (ORDER BY ordered_on)")),
    ]
}
