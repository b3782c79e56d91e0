//! Dataclasses, generics, decimals, pydantic, return annotations and helper files.

use serde_json::json;
use test_support::{assert_error, assert_says, call, registry};
use toolwright::ErrorKind::{Failed, InvalidArguments};
use toolwright_lambda::Folder;

use crate::{builder, lambdas, run, tool};

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn dataclasses_generics_and_decimals_arrive_as_themselves() {
    let code = r#"
from __future__ import annotations
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Generic, Literal, TypedDict, TypeVar

T = TypeVar("T")
class Page(TypedDict, Generic[T]):
    items: list[T]
class Dated(Page[date], Generic[T]):
    extra: T

@dataclass
class Line:
    price: Decimal
    note: str | None
    count: int = 1
    parts: list[Line] = field(default_factory=list)
@dataclass
class Card:
    kind: Literal["card"]
@dataclass
class Cash:
    kind: Literal["cash"]

def process(lines: Page[Line], days: Dated[int], paid: Card | Cash, other: Any = None) -> str:
    return repr([lines, days, paid, other])
"#;
    let tools = registry([tool(&lambdas().await, "f", code).await]);
    let arguments = r#"{"lines": {"items": [{"price": 12345678901234567.10, "parts": [{"price": "0.10"}]}]},
        "days": {"items": ["2024-05-17"], "extra": 1}, "paid": {"kind": "cash"}, "other": [0.5]}"#;
    let expected = "[{'items': [Line(price=Decimal('12345678901234567.10'), note=None, count=1, parts=[Line(price=Decimal('0.10'), note=None, count=1, parts=[])])]}, \
        {'items': [datetime.date(2024, 5, 17)], 'extra': 1}, Cash(kind='cash'), [0.5]]";
    assert_eq!(tools.call("f", arguments).await.text(), expected);
    let wrong = json!({"lines": {"items": [{"price": "much"}]}, "days": {"items": [], "extra": "a"}, "paid": {"kind": "card"}});
    assert_error(
        &tools.call("f", wrong).await,
        InvalidArguments,
        &["lines.items[0].price", "days.extra"],
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_value_becomes_the_member_of_a_union_that_it_fits() {
    let code = r#"
import enum
from dataclasses import InitVar, dataclass
from decimal import Decimal
from typing import Annotated, Literal

class Kind(enum.Enum):
    OUT = "out"
@dataclass
class In:
    kind: Annotated[Literal["in"], "The kind."]
@dataclass
class Out:
    kind: Literal[Kind.OUT]
@dataclass
class ById:
    value: int
@dataclass
class ByName:
    value: str
    seed: InitVar[int]

def process(move: In | Out, keys: list[ById] | list[ByName], named: dict[str, ById] | str, price: Decimal | int) -> str:
    return repr([move, keys, named, price])
"#;
    let arguments = r#"{"move": {"kind": "out"}, "keys": [{"value": "007", "seed": 1}], "named": {"a": {"value": 1}}, "price": "1.10"}"#;
    assert_eq!(
        call(tool(&lambdas().await, "f", code).await, arguments)
            .await
            .text(),
        "[Out(kind=<Kind.OUT: 'out'>), [ByName(value='007')], {'a': ById(value=1)}, Decimal('1.10')]"
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn pydantics_models_and_fields_work_in_an_environment_of_ones_own() {
    let managed = run(&lambdas().await, "result = sys.executable").await;
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    let script = r#""$0" -m venv --without-pip "$1" && "$0" -m pip --python "$1" install --quiet pydantic && chmod -R a+rX "$1""#;
    assert!(
        std::process::Command::new("sh")
            .args(["-c", script, managed.text()])
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    let code = r#"
from typing import Annotated
from pydantic import BaseModel, Field, field_validator

class Stay(BaseModel):
    city: str = Field(alias="town")
    @field_validator("city")
    def known(cls, city):
        assert city != "Atlantis", "it has sunk"
        return city

class Booking(BaseModel):
    stays: list[Stay]
    nights: int
    tags: list[str]

def process(stays: list[Stay], rooms: Annotated[int, Field(gt=0)], nights: int = Field(3, le=5, description="How long."),
            tags: list[str] = Field(default_factory=list)) -> Booking:
    return Booking(stays=stays, nights=nights * rooms, tags=tags)
"#;
    let lambdas = builder()
        .python(folder.path().join("bin/.."))
        .start()
        .await
        .unwrap();
    let exact = r#"
from dataclasses import dataclass
from decimal import Decimal
from pydantic import BaseModel, Field, create_model

class Bill(BaseModel):
    amount: Decimal
    share: float
@dataclass
class Count:
    n: int = Field(3, ge=1)
class Note(BaseModel):
    text: str
    name: str = Field(pattern=r"^\w+$")
First = create_model("Order", item=(create_model("Item", a=(int, ...)), ...))
Second = create_model("Order", item=(create_model("Item", b=(int, ...)), ...))

def process(bill: Bill, count: Count, first: First, second: Second) -> Note:
    return Note(text=f"{bill.amount} {bill.share} {count.n} {first.item.a} {second.item.b}", name="José")
"#;
    let arguments = r#"{"bill": {"amount": 12345678901234567.80, "share": 0.5}, "count": {}, "first": {"item": {"a": 1}}, "second": {"item": {"b": 2}}}"#;
    assert_eq!(
        call(tool(&lambdas, "exact", exact).await, arguments)
            .await
            .text(),
        r#"{"text":"12345678901234567.80 0.5 3 1 2","name":"José"}"#
    );
    let book = tool(&lambdas, "book", code).await;
    assert_says(
        book.spec().input_schema().to_value()["properties"]["nights"].to_string(),
        &[r#""default":3"#, r#""maximum":5"#, "How long."],
    );
    let tools = registry([book]);
    let booked = tools
        .call("book", json!({"stays": [{"town": "Oslo"}], "rooms": 2}))
        .await;
    assert_eq!(
        booked.text(),
        r#"{"stays":[{"town":"Oslo"}],"nights":6,"tags":[]}"#
    );
    assert_error(
        &tools
            .call("book", json!({"stays": [], "rooms": 0, "nights": 99}))
            .await,
        InvalidArguments,
        &["rooms", "nights"],
    );
    assert_error(
        &tools
            .call("book", json!({"stays": [{"town": "Atlantis"}], "rooms": 1}))
            .await,
        InvalidArguments,
        &["it has sunk"],
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_result_that_contradicts_its_annotation_is_an_error() {
    let lambdas = lambdas().await;
    let wrong = tool(
        &lambdas,
        "f",
        "def process() -> list[int]: return [1, 'two']",
    )
    .await;
    assert_error(
        &call(wrong, "{}").await,
        Failed,
        &["has run", "result[1]", r#"[1,"two"]"#],
    );
    let code = "import datetime, typing\nclass R(typing.TypedDict):\n  at: datetime.datetime\n  sum: float\ndef process() -> R: return {'at': datetime.datetime(2024, 5, 17), 'sum': 1, 'more': 2}";
    assert_eq!(
        call(tool(&lambdas, "f", code).await, "{}").await.text(),
        r#"{"at":"2024-05-17T00:00:00","sum":1,"more":2}"#
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_tool_imports_the_helpers_beside_it_and_follows_them() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, code: &[u8]| std::fs::write(root.path().join(name), code).unwrap();
    write(
        "_tax.py",
        b"from _rates import RATE\ndef gross(net): return net * RATE",
    );
    write("_rates.py", b"RATE = 2");
    write("_unused.py", b"\xff");
    let mut folder = Folder::new(&lambdas().await, root.path());
    folder
        .create("price", "import _tax\ndef process(): return _tax.gross(10)")
        .await
        .unwrap();
    let tools = folder.sync(&registry([])).await.unwrap();
    assert_eq!(tools.call("price", "{}").await.text(), "20");
    write("_rates.py", b"RATE = 3");
    assert_eq!(
        folder
            .sync(&tools)
            .await
            .unwrap()
            .call("price", "{}")
            .await
            .text(),
        "30"
    );
}
