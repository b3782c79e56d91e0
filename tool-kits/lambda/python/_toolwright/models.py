"""pydantic's models and `Field`, for an environment of the user's own that has it. pydantic itself judges them."""

import decimal
import functools
import importlib
import json
import types
import typing
from collections.abc import Callable
from typing import Any


def is_field(value: Any) -> bool:
    return type(value).__name__ == "FieldInfo" and type(value).__module__.startswith("pydantic")


def is_for_pydantic(annotation: Any) -> bool:
    """Whether it is a model, has one of pydantic's constraints, or is a union with such a member."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        has_constraint = any(type(note).__module__.startswith(("pydantic", "annotated_types")) for note in parts[1:])
        return has_constraint or is_for_pydantic(parts[0])
    if origin in (typing.Union, types.UnionType):
        return any(map(is_for_pydantic, parts))
    if any(is_field(field.default) for field in getattr(origin or annotation, "__dataclass_fields__", {}).values()):
        return True
    return any(hasattr(origin or annotation, f"__{start}pydantic_core_schema__") for start in ("", "get_"))


def with_constraints(annotation: Any, field: Any) -> Any:
    """Moves what `= Field(..)` says of a parameter, apart from its default, into its annotation."""
    notes = [*field.metadata, *filter(None, [field.description])]
    return typing.Annotated[(annotation, *notes)] if notes else annotation


def adapter(annotation: Any) -> Any:
    return importlib.import_module("pydantic").TypeAdapter(annotation)


def schema_of(annotation: Any, is_input: bool) -> dict[str, Any]:
    schema: dict[str, Any] = adapter(annotation).json_schema(mode="validation" if is_input else "serialization")
    return schema


def model_reader(annotation: Any) -> Callable[[Any], Any]:
    judge = adapter(annotation)
    return functools.partial(_read, judge, "'type': 'decimal'" in repr(judge.core_schema))


class _Fraction(float):
    """pydantic makes a `Decimal` from the text of a float, and this one's text has all the digits that were sent."""

    def __init__(self, digits: decimal.Decimal) -> None:
        self._digits = digits

    def __str__(self) -> str:
        return str(self._digits)


def _with_digits(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_digits(item) for item in value]
    if isinstance(value, dict):
        return {key: _with_digits(item) for key, item in value.items()}
    return _Fraction(value) if isinstance(value, decimal.Decimal) else value


def _read(judge: Any, has_decimals: bool, value: Any) -> Any:
    try:
        if has_decimals:
            return judge.validate_python(_with_digits(value), strict=False)
        return judge.validate_json(json.dumps(value, default=float))
    except ValueError as error:
        faults: list[Any] = getattr(error, "errors", list)()
        said = "; ".join(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip() for fault in faults)
        raise ValueError(said or str(error)) from None
