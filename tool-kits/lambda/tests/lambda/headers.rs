//! What the application reads of a file by itself. These need no sandbox.

use proptest::prelude::*;
use test_support::runner;
use toolwright_lambda::Lambda;

#[test]
fn a_faulty_header_names_its_line() {
    let cases = [
        (
            "#!/usr/bin/env python\n# timeout: 7 hours",
            "f.py:2: a timeout is such as",
        ),
        ("# timeout: -1", "f.py:1: a timeout is such as"),
        (
            "\n# Timout: 5s",
            "f.py:2: there is no setting `timout`; did you mean `timeout`?",
        ),
        (
            "# memory: 8 GiB",
            "f.py:1: `memory` is the application's setting",
        ),
        (
            "# sandbox = none",
            "f.py:1: `sandbox` is the application's setting",
        ),
        (
            "# needs_approval: true",
            "f.py:1: `needs_approval` is the application's policy",
        ),
        (
            "# Requires-Approval = yes",
            "f.py:1: `requires_approval` is the application's policy",
        ),
        (
            "# roles: accounts",
            "f.py:1: `roles` is the application's policy",
        ),
        ("# title: a\n# title: b", "f.py:2: `title` is set twice"),
        ("# enabled: maybe", "f.py:1: `enabled` is true or false"),
    ];
    for (code, start) in cases {
        let error = Lambda::new("f", code).unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
    assert!(Lambda::new("../f", "").is_err() && Lambda::new("f", &"#".repeat(2 << 20)).is_err());
    let plain = "# -*- coding: utf-8 -*-\n# author: sales\n# approved_by: legal\n# See https://example.com\n# timeout: 21600\nx = 1\n# enabled: false";
    assert!(Lambda::new("f", plain).unwrap().is_enabled());
    assert!(
        !Lambda::new(
            "f",
            "\"\"\"Doc.\n# memory: none\n\"\"\"\n# enabled: false  # for now"
        )
        .unwrap()
        .is_enabled()
    );
    assert!(!Lambda::new("f", "#Enabled = No\r\n").unwrap().is_enabled());
}

#[test]
fn any_header_is_read_or_has_a_line_at_fault() {
    let header = "((#|# |#   |)(title|timeout|tools|enabled|é|)(:| = |)( ?[\"'0-9a-z.,é-]{0,8}|1e400|nan)(\n|\r\n)){0,6}";
    let property = |code: String| {
        let line = Lambda::new("f", &code).err().map(|error| error.line());
        prop_assert!(line.is_none_or(|line| (1..=code.lines().count()).contains(&line.unwrap())));
        Ok(())
    };
    runner(1_000).run(&header, property).unwrap();
}
