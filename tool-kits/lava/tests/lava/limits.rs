//! No template panics, or outlives its limits.

use proptest::prelude::*;
use serde_json::json;
use test_support::runner;

use crate::render;

#[test]
fn each_limit_is_named() {
    let repeat = |start: &str, step: &str| {
        format!(
            "{{% assign x = {start} %}}{{% for n in (1..100) %}}{{% assign x = {step} %}}{{% endfor %}}"
        )
    };
    let cases = [
        (
            "{% for a in (1..9223372036854775807) %}{% endfor %}".to_owned(),
            "10 million steps",
        ),
        (repeat("'ab'", "x | Append:x"), "8 MiB"),
        (repeat("'ab'", "x | Replace:'',x"), "8 MiB"),
        (repeat("(1..2)", "x | AddToArray:x"), "memory limit"),
        (repeat("(1..2)", "null | AddToArray:x"), "inside each other"),
        ("{{ (1..1000000000) | Size }}".to_owned(), "memory limit"),
        (
            format!(
                "{{% for a in (1..10000) %}}{}{{% endfor %}}",
                "x".repeat(1_000)
            ),
            "8 MiB",
        ),
        (
            format!(
                "{{% capture c %}}{{% for a in (1..100000) %}}{}{{% endfor %}}{{% endcapture %}}",
                "x".repeat(1_000)
            ),
            "memory limit",
        ),
        ("{% if x %}".repeat(10_000), "40 blocks"),
        (format!("{{{{ {} }}}}", "x[".repeat(10_000)), "16 brackets"),
        (repeat("2", "x | Times:x"), "28 digits"),
    ];
    for (template, limit) in cases {
        let error = render(&template, &json!({})).unwrap_err().to_string();
        assert!(error.contains("limit") && error.contains(limit), "{error}");
    }
}

#[test]
fn any_text_is_rendered_or_refused_with_a_place() {
    let pieces = [
        "{{",
        "}}",
        "{%",
        "%}",
        "-",
        " ",
        "\n",
        "'",
        "\"",
        "é",
        "x",
        ".",
        "[",
        "]",
        "(",
        "..",
        ")",
        "1",
        "|",
        ":",
        ",",
        "/-",
        "-/",
        "//-",
        "#",
        "if ",
        "endif",
        "else",
        "for x in ",
        "endfor",
        "raw",
        "endraw",
        "comment",
        "endcomment",
        "lava\n",
        "case ",
        "when ",
        "endcase",
        "cycle ",
        "assign x = ",
        "Size",
        "forloop.index",
    ];
    let template = prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..14)
        .prop_map(|pieces| pieces.concat());
    let property = |template: String| {
        let error = render(&template, &json!({"x": [1]})).err();
        prop_assert!(error.is_none_or(|error| error.line().is_some()));
        Ok(())
    };
    runner(20_000).run(&template, property).unwrap();
}

#[test]
fn any_filter_takes_any_values() {
    let names = Vec::from_iter(crate::filters_of_the_manual());
    let values = [
        "null",
        "''",
        "'é ß\n'",
        "'N28'",
        "'.'",
        "'d'",
        "'9999-12-31 23:59'",
        "'-009999-01-01'",
        "0",
        "-1",
        "2",
        "9223372036854775807",
        "-9223372036854775808",
        "0.0000000000000000000000000001",
        "79228162514264337593543950335",
        "true",
        "list",
        "map",
        "empty",
        "(1..3)",
    ];
    let value = || prop::sample::select(values.to_vec());
    let fields =
        json!({"list": [1, "a", null, [2], {"a": 1}, 1.5, true], "map": {"a": {"b": 1e300}}});
    let property = |(input, name, arguments): (&str, &str, Vec<&str>)| {
        let template = format!(
            "{{{{ {input} | {name}{}{} }}}}",
            if arguments.is_empty() { "" } else { ":" },
            arguments.join(",")
        );
        prop_assert!(
            render(&template, &fields)
                .err()
                .is_none_or(|error| error.line().is_some())
        );
        Ok(())
    };
    runner(40_000)
        .run(
            &(
                value(),
                prop::sample::select(names),
                prop::collection::vec(value(), 0..3),
            ),
            property,
        )
        .unwrap();
}
