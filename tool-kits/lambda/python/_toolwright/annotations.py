"""What the types in an annotation are."""

import collections.abc
import dataclasses
import datetime
import types
import typing
import uuid
from typing import Any

MOST_DEPTH = 100
DECIMAL_TEXT = r"^[-+]?[0-9]+(\.[0-9]+)?$"
TEXT_TYPES: dict[Any, tuple[str, Any]] = {
    datetime.date: ("date", datetime.date.fromisoformat),
    datetime.datetime: ("date-time", datetime.datetime.fromisoformat),
    uuid.UUID: ("uuid", uuid.UUID),
}
LISTS = (list, collections.abc.Sequence, collections.abc.Iterable, collections.abc.Collection)
SETS = (set, frozenset, collections.abc.Set)
MAPS = (dict, collections.abc.Mapping)


def bare(annotation: Any) -> Any:
    """Without the aliases and the marks around it."""
    for _ in range(MOST_DEPTH):
        origin = typing.get_origin(annotation)
        if getattr(origin, "__name__", "") in ("Annotated", "Required", "NotRequired", "ReadOnly"):
            annotation = typing.get_args(annotation)[0]
        elif type(origin).__name__ == "TypeAliasType":
            alias: Any = origin
            given = zip(alias.__type_params__, typing.get_args(annotation), strict=False)
            annotation = filled(alias.__value__, dict(given))
        elif isinstance(annotation, dataclasses.InitVar):
            annotation = annotation.type
        elif type(annotation).__name__ in ("NewType", "TypeAliasType"):
            annotation = getattr(annotation, "__supertype__", None) or annotation.__value__
        else:
            break
    return type(None) if annotation is None else annotation


def branches(annotation: Any) -> list[Any]:
    annotation = bare(annotation)
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        return [branch for member in typing.get_args(annotation) for branch in branches(member)]
    return [annotation]


def is_typed_dict(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, dict) and hasattr(kind, "__total__")


def is_record(annotation: Any) -> bool:
    """A `TypedDict` or a dataclass, which may be generic."""
    origin = typing.get_origin(annotation) or annotation
    return is_typed_dict(origin) or (isinstance(origin, type) and dataclasses.is_dataclass(origin))


def filled(hint: Any, types_by_variable: dict[Any, Any]) -> Any:
    """With its type variables replaced. One that is not given stands for anything."""
    if isinstance(hint, typing.TypeVar):
        return types_by_variable.get(hint, Any)
    variables = getattr(hint, "__parameters__", ()) if typing.get_origin(hint) else ()
    return hint[tuple(types_by_variable.get(variable, Any) for variable in variables)] if variables else hint


def hints(record: Any) -> dict[str, Any]:
    origin = typing.get_origin(record) or record
    given = dict(zip(getattr(origin, "__parameters__", ()), typing.get_args(record), strict=False))
    written = typing.get_type_hints(origin, include_extras=True)
    found = {name: filled(hint, given) for name, hint in written.items()}
    # An inherited member has the variables of the class that declared it.
    for base in filter(is_record, vars(origin).get("__orig_bases__", ())):
        of_base = typing.get_type_hints(typing.get_origin(base) or base, include_extras=True)
        found |= {name: hint for name, hint in hints(filled(base, given)).items() if written[name] == of_base[name]}
    return found


def has_default(field: dataclasses.Field[Any]) -> bool:
    return field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING


def fields(record: Any, is_input: bool = True) -> dict[str, tuple[Any, bool]]:
    """Each with its annotation, and whether it is always there."""
    origin, annotated = typing.get_origin(record) or record, hints(record)
    if not is_typed_dict(origin):
        kept = dataclasses.fields(origin)
        return {
            name: (annotated[name], not is_input or not has_default(field))
            for name, field in origin.__dataclass_fields__.items()
            if (field in kept and (field.init or not is_input))
            or (is_input and isinstance(annotated.get(name), dataclasses.InitVar))
        }
    found = {}
    for name, hint in annotated.items():
        # `__required_keys__` misses the marks when annotations are postponed.
        mark = getattr(typing.get_origin(hint), "__name__", "")
        is_marked = mark in ("Required", "NotRequired")
        is_required = mark == "Required" if is_marked else name in origin.__required_keys__
        found[name] = (typing.get_args(hint)[0] if is_marked else hint, is_required)
    return found
