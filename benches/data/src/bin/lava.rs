//! Rendering a parsed template, beside the `liquid` crate.

use std::hint::black_box;
use std::time::Instant;

use data::median;
use harness::Table;
use harness::table::{duration, ratio};
use serde_json::json;
use toolwright_lava::{Fields, Template};

const ROUNDS: usize = 51;
const FILTERS: [&str; 8] = [
    "Upcase", "Append", "Times", "Plus", "Map", "Sort", "Join", "Replace",
];
const TEMPLATES: [(&str, &str, u32); 4] = [
    (
        "A greeting",
        "Hello, {{ name | Upcase }}! You have {{ rows.size }} rows.",
        2_000,
    ),
    (
        "100 rows with conditions",
        "{% for row in rows %}{% if row.age > 30 and row.active %}{{ forloop.index }}. {{ row.name }}{% else %}-{% endif %}\n{% endfor %}",
        50,
    ),
    (
        "100 rows with filters",
        "{% assign sum = 0 %}{% for row in rows %}{% assign sum = row.age | Times: 2 | Plus: sum %}{{ row.name | Append: '!' | Replace: 'e', 'E' }}{% endfor %}{{ sum }}",
        50,
    ),
    (
        "A list sorted and joined",
        "{% capture all %}{{ rows | Map: 'name' | Sort | Join: ', ' }}{% endcapture %}{{ all }}",
        50,
    ),
];

fn time(calls: u32, render: impl Fn() -> String) -> f64 {
    let start = Instant::now();
    (0..calls).for_each(|_| drop(black_box(render())));
    start.elapsed().as_nanos() as f64 / f64::from(calls)
}

fn main() {
    let rows: Vec<_> = (0..100)
        .map(|n| json!({"name": format!("member {}", n * 37 % 100), "age": n % 60, "active": n % 3 > 0}))
        .collect();
    let data = json!({"name": "reader", "rows": rows});
    let fields = Fields::from(&data);
    let globals = liquid::to_object(&data).unwrap();
    let parser = liquid::ParserBuilder::with_stdlib().build().unwrap();
    let mut table = Table::new(["Template", "Toolwright", "`liquid`", "Ratio"]);
    for (name, text, calls) in TEMPLATES {
        let plain = FILTERS.iter().fold(text.to_owned(), |text, filter| {
            text.replace(filter, &filter.to_lowercase())
        });
        let template = Template::parse(text).unwrap();
        let peer = parser.parse(&plain).unwrap();
        let ours = || template.render(&fields).unwrap();
        let theirs = || peer.render(&globals).unwrap();
        assert_eq!(ours(), theirs());
        let (ours, theirs): (Vec<_>, Vec<_>) = (0..ROUNDS)
            .map(|_| (time(calls, ours), time(calls, theirs)))
            .unzip();
        let ours = median(ours);
        let theirs = median(theirs);
        table.row(
            name,
            [duration(ours), duration(theirs), ratio(ours, theirs)],
        );
    }
    println!("{table}");
}
