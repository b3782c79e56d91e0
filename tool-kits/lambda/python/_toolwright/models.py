"""pydantic's models and `Field`, for an environment of the user's own that has it. pydantic itself judges them."""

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
    return functools.partial(_read, adapter(annotation))


def _read(judge: Any, value: Any) -> Any:
    try:
        return judge.validate_json(json.dumps(value, default=float))
    except ValueError as error:
        faults: list[Any] = getattr(error, "errors", list)()
        said = "; ".join(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip() for fault in faults)
        raise ValueError(said or str(error)) from None
