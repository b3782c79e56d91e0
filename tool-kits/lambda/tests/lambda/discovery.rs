//! Schemas from annotations, and descriptions from docstrings.

use serde_json::json;
use test_support::{assert_error, call};
use toolwright::ErrorKind;
use toolwright_lambda::Trial;

use crate::{lambdas, tool};

const TYPES: &str = r#"# title: "Order check"
# description: Check an order,
#   line by line.
from __future__ import annotations
import datetime, enum
from typing import Annotated, Any, Dict, List, Literal, NotRequired, Optional, TypedDict, Union

class Named(TypedDict):
    """Attributes:
        name: What it is called.
    """
    name: str

class Line(Named, total=False):
    grams: float

class Order(TypedDict):
    lines: List[Line]
    note: Optional[str]
    parts: NotRequired[list[Order]]

class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"

type Stock = Dict[int, int]

def process(order: Order, key: Union[int, str], due: datetime.date | None, size: Literal[1, 2] = 2, *,
            speed: Speed = Speed.SLOW, stock: Stock = {}, spot: tuple[float, float] = (0, 0),
            extra: Annotated[Any, "Anything."] = None, tries=3) -> Named:
    return {"name": repr([order, key, due, size, speed, stock, spot, tries])}
"#;

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn annotations_become_the_schema_and_the_types_of_the_arguments() {
    let tool = tool(&lambdas().await, "check", TYPES).await;
    let spec = tool.spec();
    let name = json!({"type": "string", "description": "What it is called."});
    let line = json!({"type": "object", "properties": {"name": name, "grams": {"type": "number"}}, "required": ["name"], "additionalProperties": false});
    let expected = json!({
        "type": "object",
        "properties": {
            "order": {"$ref": "#/$defs/Order"},
            "key": {"anyOf": [{"type": "integer"}, {"type": "string"}]},
            "due": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
            "size": {"type": "integer", "enum": [1, 2], "default": 2},
            "speed": {"type": "string", "enum": ["slow", "fast"], "default": "slow"},
            "stock": {"type": "object", "propertyNames": {"pattern": "^(0|-?[1-9][0-9]*)$"}, "additionalProperties": {"type": "integer"}, "default": {}},
            "spot": {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2, "default": [0, 0]},
            "extra": {"description": "Anything."},
            "tries": {"type": "integer", "default": 3},
        },
        "required": ["order", "key"],
        "additionalProperties": false,
        "$defs": {"Order": {
            "type": "object",
            "properties": {
                "lines": {"type": "array", "items": line},
                "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
                "parts": {"type": "array", "items": {"$ref": "#/$defs/Order"}},
            },
            "required": ["lines"],
            "additionalProperties": false,
        }},
    });
    assert_eq!(spec.input_schema().to_value(), expected);
    assert!(
        spec.input_schema()
            .to_string()
            .starts_with(r#"{"type":"object","properties":{"order":"#)
    );
    assert_eq!(
        spec.output_schema().unwrap().to_value(),
        json!({"type": "object", "properties": {"name": name}, "required": ["name"]})
    );
    assert_eq!(
        (spec.title(), spec.purpose(), spec.is_read_only()),
        (Some("Order check"), "Check an order, line by line.", true)
    );

    let given = r#"{"order": {"lines": [{"name": "a", "grams": 5}], "parts": [{"lines": []}]}, "key": "7", "due": "2024-05-17",
        "speed": "FAST", "stock": {"3": 4}, "spot": [1, 2], "tries": 2.0}"#;
    let read = "[{'note': None, 'lines': [{'name': 'a', 'grams': 5.0}], 'parts': [{'note': None, 'lines': []}]}, '7', \
        datetime.date(2024, 5, 17), 2, <Speed.FAST: 'fast'>, {3: 4}, (1.0, 2.0), 2]";
    assert_eq!(call(tool.clone(), given).await.to_value()["name"], read);
    assert_error(
        &call(tool, r#"{"order": {"lines": []}, "key": 1, "due": "soon"}"#).await,
        ErrorKind::InvalidArguments,
        &["`due`"],
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn each_style_of_docstring_describes_the_parameters() {
    let lambdas = lambdas().await;
    let styles = [
        "Args:\n        first (int): The first,\n            note: at length.\n        second: The second.\n\n    Returns:\n        first: Not this.",
        "Parameters\n    ----------\n    first : int\n        The first,\n        note: at length.\n    second : str, optional\n        The second.\n\n    Examples\n    --------\n    >>> process(1)",
        ":param int first: The first,\n        note: at length.\n    :type first: int\n    :param second: The second.\n    :returns: Not this.",
        "@param first: The first, note: at length.\n    @param second: The second.\n    @rtype: int",
    ];
    for style in styles {
        let code = format!(
            "def process(first: int, second: str = ''):\n    \"\"\"Add up.\n\n    Returns the sum.\n\n    {style}\n    \"\"\""
        );
        let spec = tool(&lambdas, "add", &code).await.spec().clone();
        let described = ["first", "second"]
            .map(|name| spec.input_schema().to_value()["properties"][name]["description"].clone());
        assert_eq!(
            (spec.purpose(), described),
            (
                "Add up.\n\nReturns the sum.",
                ["The first, note: at length.", "The second."].map(Into::into)
            ),
            "{style}"
        );
    }
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_mistake_names_its_line() {
    let lambdas = lambdas().await;
    let cases = [
        ("\ndef process(:\n", 2, "SyntaxError"),
        (
            "x = 1\nimport requests",
            2,
            "No module named 'requests'. Only installed packages",
        ),
        ("def main(): pass", 1, "there is no function `process`"),
        (
            "def process(\n  a: int,\n  b,\n): pass",
            3,
            "`b` has no annotation",
        ),
        (
            "def process(a: int,\n  b: list[bytes]): pass",
            2,
            "`b` cannot be a `bytes`",
        ),
        (
            "def process(a: int,\n  b: 'Missing'): pass",
            2,
            "name 'Missing' is not defined",
        ),
        (
            "def process(\n*a: int): pass",
            2,
            "cannot be passed by name",
        ),
        (
            "from typing import *\nclass A(TypedDict):\n  ok: int\n  bad: Callable\nclass B(A): pass\ndef process(b: B): pass",
            4,
            "`bad` cannot be",
        ),
        ("\n\ntool.refund()", 3, "only inside `process`"),
    ];
    for (code, line, message) in cases {
        let error = lambdas
            .test("f", code, Trial::new())
            .await
            .error()
            .cloned()
            .unwrap();
        assert!(
            error.line() == Some(line)
                && error.to_string().starts_with(&format!("f.py:{line}: "))
                && error.to_string().contains(message),
            "{error}"
        );
    }
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn loading_runs_nothing_on_the_host() {
    let folder = tempfile::tempdir().unwrap();
    let mark = folder.path().join("mark");
    let code = format!(
        "import os\nos.makedirs({:?})\ndef process(a: int = open({mark:?}, 'w').write('x')): pass",
        folder.path()
    );
    assert_eq!(
        tool(&lambdas().await, "f", &code)
            .await
            .spec()
            .input_schema()
            .to_value()["properties"]["a"]["default"],
        1
    );
    assert!(!mark.exists());
}
