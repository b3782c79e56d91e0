//! Seeded templates within plain Liquid, beside Python Liquid, and keys beside Python's Hashids.

use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};
use test_support::runner;
use toolwright_lava::Lava;

use crate::{call, render};

/// `@` marks a filter's name, which Lava spells in PascalCase.
fn pipeline() -> BoxedStrategy<String> {
    let chain = |starts: &[&'static str], filters: &[&'static str], ends: &[&'static str]| {
        let parts = (
            select(starts.to_vec()),
            prop::collection::vec(select(filters.to_vec()), 0..3),
            select(ends.to_vec()),
        );
        parts.prop_map(|(start, filters, end)| {
            filters
                .iter()
                .fold(start.to_owned(), |all, filter| format!("{all} | @{filter}"))
                + end
        })
    };
    prop_oneof![
        chain(
            &[
                "name",
                "'a <b>é</b> c d'",
                "\"it's\"",
                "missing",
                "item.title",
                "items[1]['title']",
                "words.last",
                "words[-2]",
                "kept"
            ],
            &[
                "upcase",
                "downcase",
                "append: name",
                "prepend: 'x '",
                "replace: 'a', 'bb'",
                "replace_first: ' ', '_'",
                "remove: 'a'",
                "remove_first: 'e'",
                "slice: 1, 4",
                "truncate: 9",
                "strip_html",
                "default: 'none'",
                "strip_newlines",
                "prepend: '.' | @remove_last: 'e'",
                "remove_last: missing",
                "prepend: '.' | @remove_last: 3",
                "base64_encode",
                "base64_encode | @base64_decode",
                "base64_url_safe_encode | @base64_url_safe_decode",
                "base64_url_safe_encode",
                "url_encode | @url_decode",
                "append: 3",
                "replace: 'a', missing",
                "default: 7 | @append: ''"
            ],
            &["", "", " | @size", " | @split: 'zz' | @join: '-'"],
        ),
        chain(
            &[
                "count",
                "7",
                "-3",
                "2.5",
                "price",
                "words.size",
                "item.price",
                "'4'"
            ],
            &[
                "plus: count",
                "minus: 0.25",
                "times: 3",
                "times: price",
                "abs",
                "ceil_",
                "floor",
                "at_least: 2",
                "at_most: 4.5"
            ],
            &[""],
        ),
        chain(
            &["words", "numbers", "(1..count)"],
            &[
                "sort",
                "sort_natural",
                "reverse",
                "uniq",
                "compact",
                "slice: 1, 3"
            ],
            &[" | @join: ', '", " | @first", " | @last", " | @size"]
        ),
        chain(
            &["items"],
            &[
                "reverse",
                "sort: 'price'",
                "where: 'open'",
                "where: 'title', 'Tea'",
                "reject: 'open'",
                "reject: 'title', 'Cup'",
                "reject: 'price', 3",
                "reject: 'open', false",
                "reject: missing",
                "reject: 'nothing'",
                "where: 'open', false",
                "where: 'open', nil",
                "where: missing",
                "sort_natural: 'title'",
                "compact: 'title'"
            ],
            &[
                " | @map: 'title' | @join",
                " | @map: 'price' | @sum",
                " | @has: 'open'",
                " | @has: 'price', 7",
                " | @has: 'title', 1",
                " | @has: missing",
                " | @find_index: 'open', false",
                " | @find_index: 'nothing'",
                " | @find_index: 'title', 'Tin'",
                " | @find: 'open' | @size",
                " | @find: 'price', missing | @size"
            ]
        ),
        chain(
            &["words", "mixed_case", "missing", "none", "name", "nested"],
            &["sort_natural", "compact"],
            &[" | @join: '/'"],
        )
        .prop_filter("Liquid sorts what it has flattened", |pipeline| !pipeline
            .starts_with("nested | @sort")),
        chain(
            &["words", "mixed_case", "missing", "none", "name"],
            &["reject: 'a'", "where: 'b'", "reverse"],
            &[
                " | @has: 'a'",
                " | @find: 'b'",
                " | @find_index: 'c'",
                " | @find: 'z'",
                " | @size"
            ],
        ),
        chain(
            &[
                "'1 &lt; 2 & <b>'",
                "'a+b%21%zz'",
                "missing",
                "nil",
                "5",
                "price",
                "'x<script>1</script><!-- c -->y'"
            ],
            &[
                "escape_once",
                "url_decode",
                "base64_encode",
                "prepend: '.' | @remove_last: 5"
            ],
            &["", " | @size"],
        ),
    ]
    .boxed()
}

fn template() -> BoxedStrategy<String> {
    let markup = |open: &'static str, close: &'static str, inner: BoxedStrategy<String>| {
        (select(vec!["", "", "-"]), inner, select(vec!["", "", "-"]))
            .prop_map(move |(left, inner, right)| format!("{open}{left} {inner} {right}{close}"))
            .boxed()
    };
    let tag = move |choices: &[&'static str]| {
        markup(
            "{%",
            "%}",
            select(choices.to_vec()).prop_map(str::to_owned).boxed(),
        )
    };
    let tests = [
        "count > 2",
        "count <= price",
        "name == 'Ada lee'",
        "name != 'x'",
        "missing",
        "item.open",
        "words contains 'b'",
        "name contains 'lee'",
        "none == empty",
        "n == 2",
        "name < 'B'",
        "missing == nil",
        "false",
    ];
    let test = move || select(tests.to_vec());
    let condition = move |name: &'static str| {
        let more = prop::collection::vec((select(vec!["and", "or"]), test()), 0..3);
        markup(
            "{%",
            "%}",
            (test(), more)
                .prop_map(move |(first, more)| {
                    more.iter()
                        .fold(format!("{name} {first}"), |all, (joint, test)| {
                            format!("{all} {joint} {test}")
                        })
                })
                .boxed(),
        )
    };
    let leaf = prop_oneof![
        3 => select(vec!["a", " b ", "\n  c\n", " {d} ", "é"]).prop_map(str::to_owned),
        4 => markup("{{", "}}", pipeline()),
        1 => markup("{%", "%}", pipeline().prop_map(|pipeline| format!("assign other = {pipeline}")).boxed()),
        2 => select(vec!["{{ other }}", "{{ n }}", "{{ forloop.index }}/{{ forloop.rindex0 }}/{{ forloop.last }}", "{{ forloop.parentloop.length }}", "{% raw %}{{ x }}{% endraw %}", "{% comment %}{{ x }}{% endcomment %}"]).prop_map(str::to_owned),
        1 => tag(&["cycle 'x', 'y', 'z'", "increment tally", "decrement tally", "echo name", "# note"]),
    ];
    let tree = leaf.prop_recursive(3, 30, 4, move |inner| {
        // Liquid drops a block that has only white space and logic in it, so each has some text.
        let body = || {
            prop::collection::vec(inner.clone(), 0..3)
                .prop_map(|parts| format!(" {}. ", parts.concat()))
                .boxed()
        };
        let loops = [
            "for n in (1..count)",
            "for n in numbers limit: 2 offset: 1",
            "for n in words reversed",
            "for n in none",
            "for item in items",
            "for n in (3..1)", "for n in numbers limit: 1 offset: continue", "for n in numbers offset: continue", "for n in missing", "for n in numbers limit: '2'",
        ];
        let leave = select(vec![
            "",
            "",
            "{% if forloop.index == 2 %}{% break %}{% endif %}",
            "{% if forloop.first %}{% continue %}{% endif %}",
        ])
        .prop_map(str::to_owned)
        .boxed();
        let join = |parts: Vec<BoxedStrategy<String>>| parts.prop_map(|parts| parts.concat());
        prop_oneof![
            join(vec![
                condition("if"),
                body(),
                condition("elsif"),
                body(),
                tag(&["else"]),
                body(),
                tag(&["endif"])
            ]),
            join(vec![condition("unless"), body(), tag(&["endunless"])]),
            join(vec![
                tag(&loops),
                body(),
                leave,
                body(),
                tag(&["else"]),
                body(),
                tag(&["endfor"])
            ]),
            join(vec![
                tag(&["case count", "case name"]),
                tag(&["when 1, 3", "when 'x' or 2"]),
                body(),
                tag(&["when 'Ada lee'"]),
                body(),
                tag(&["else"]),
                body(),
                tag(&["endcase"])
            ]),
            join(vec![tag(&["ifchanged"]), body(), tag(&["endifchanged"])]),
join(vec![
    tag(&["tablerow n in numbers", "tablerow n in (1..5) cols: 2", "tablerow n in words cols: '3' limit: 3 offset: 1", "tablerow n in none", "tablerow n in missing cols: 2"]),
    Just("{{ tablerowloop.row }}.{{ tablerowloop.col }}.{{ tablerowloop.col_last }}.{{ tablerowloop.rindex }}".to_owned()).boxed(),
    body(),
    tag(&["endtablerow"]),
]),
join(vec![tag(&["capture other"]), body(), tag(&["endcapture"])]),
        ]
    });
    prop::collection::vec(tree, 1..4)
        .prop_map(|parts| parts.concat())
        .boxed()
}

fn in_lava(template: &str) -> String {
    let pascal = |part: &str| {
        let (name, rest) = part.split_at(
            part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .unwrap_or(part.len()),
        );
        name.split('_')
            .map(|word| word[..1].to_uppercase() + &word[1..])
            .collect::<String>()
            + rest
    };
    let template = template.replace("ceil_", "ceiling");
    template
        .split('@')
        .enumerate()
        .map(|(place, part)| {
            if place == 0 {
                part.to_owned()
            } else {
                pascal(part)
            }
        })
        .collect()
}

#[tokio::test]
#[ignore = "needs Python Liquid: scripts/test lava"]
async fn output_and_keys_are_those_of_the_judges() {
    let item = |title: &str, price: Value, open: bool| json!({"title": title, "price": price, "open": open});
    let fields = json!({
        "name": "Ada lee", "count": 3, "price": 1.5, "words": ["c", "a", "b", "a"], "numbers": [3, 10, 2, 3], "none": [], "mixed_case": ["b", "A", "cb", "B a"], "nested": [1, [2, [3]]], "kept": "one\ntwo three four",
        "item": item("Pot", json!(12), false), "items": [item("Tea", json!(4.5), true), item("Cup", json!(3), false), item("Tin", json!(7), true)],
    });
    let mut runner = runner(1);
    let strategy = template();
    // Python Liquid drops a template's last line break if its last tag ends in `-%}`, so none ends in one.
    let templates: Vec<_> = (0..2_000)
        .map(|_| strategy.new_tree(&mut runner).unwrap().current() + ".")
        .collect();
    let numbers = (0..63)
        .map(|bits| (1_i64 << bits) + bits - 1)
        .chain([i64::MAX]);
    let ids: Vec<_> = numbers
        .zip(
            [
                "example salt",
                "x",
                "a salt that is a good deal longer than the alphabet is",
            ]
            .into_iter()
            .cycle(),
        )
        .map(|(id, salt)| (salt, id))
        .collect();

    let mut judge = Command::new(std::env::var("LIQUID_PYTHON").expect("run `scripts/test lava`"));
    let mut judge = judge
        .arg("../../scripts/lava/judge_templates.py")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let plain: Vec<_> = templates
        .iter()
        .map(|template| template.replace('@', "").replace("ceil_", "ceil"))
        .collect();
    judge
        .stdin
        .take()
        .unwrap()
        .write_all(
            json!({"fields": fields, "templates": plain, "ids": ids})
                .to_string()
                .as_bytes(),
        )
        .unwrap();
    let verdict: Value = serde_json::from_slice(&judge.wait_with_output().unwrap().stdout).unwrap();

    for (place, (salt, id)) in ids.into_iter().enumerate() {
        let outcome = call(
            &Lava::new().with_salt(salt),
            "{{ a | ToIdHash }} {{ a | ToIdHash | FromIdHash }}",
            json!({"a": id.to_string()}),
        )
        .await;
        assert_eq!(
            outcome.to_value()["content"],
            format!("{} {id}", verdict["keys"][place].as_str().unwrap())
        );
    }
    assert_eq!(
        verdict["outputs"].as_array().unwrap().len(),
        templates.len()
    );
    let ours = templates.iter().map(|template| {
        render(&in_lava(template), &fields).unwrap_or_else(|error| error.to_string())
    });
    let mut faults: Vec<_> = plain
        .iter()
        .zip(ours)
        .zip(verdict["outputs"].as_array().unwrap())
        .filter(|((_, ours), theirs)| *theirs != ours)
        .collect();
    faults.sort_by_key(|((template, _), _)| template.len());
    assert!(
        faults.is_empty(),
        "{} differ, such as {:#?}",
        faults.len(),
        &faults[..faults.len().min(8)]
    );
}
