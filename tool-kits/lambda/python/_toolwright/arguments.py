"""From JSON to the types that `process` declares. A fraction comes as a `Decimal`, with all its digits."""

import decimal
import enum
import typing
from collections.abc import Callable
from typing import Any

from .annotations import LISTS, MAPS, SETS, TEXT_TYPES, branches, fields, is_record, is_typed_dict
from .models import is_for_pydantic, model_reader

Reader = Callable[[Any], Any]


def reader(annotation: Any, known: dict[Any, Reader]) -> Reader:
    """What makes the annotation's type of a value that the host has already checked against its schema."""
    options = [option for option in branches(annotation) if option is not type(None)]
    if is_for_pydantic(annotation):
        read = model_reader(annotation)
    else:
        read = _reader(options[0], known) if len(options) == 1 else _union_reader(options, known)
    return lambda value: None if value is None else read(value)


def untyped(value: Any) -> Any:
    if isinstance(value, list):
        return [untyped(item) for item in value]
    if isinstance(value, dict):
        return {key: untyped(item) for key, item in value.items()}
    return float(value) if isinstance(value, decimal.Decimal) else value


def _reader(kind: Any, known: dict[Any, Reader]) -> Reader:
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if kind is decimal.Decimal:
        return decimal.Decimal
    if kind in (int, float):
        return typing.cast(Reader, kind)
    if isinstance(kind, enum.EnumMeta):
        return lambda value: kind(untyped(value))
    if is_record(kind):
        key = (origin, repr(parts))
        if key not in known:
            known[key] = untyped
            members = fields(kind)
            blanks = {name: None for name, (hint, always) in members.items() if always and type(None) in branches(hint)}
            readers = {name: reader(hint, known) for name, (hint, _) in members.items()}
            known[key] = lambda value: origin(**blanks | {name: readers[name](item) for name, item in value.items()})
        return lambda value: known[key](value)
    if origin is tuple and parts and parts[-1] is not ...:
        each = [reader(part, known) for part in parts]
        return lambda value: tuple(read(item) for read, item in zip(each, value, strict=True))
    if origin in (*LISTS, *SETS, tuple):
        read, collect = reader(parts[0] if parts else Any, known), origin if origin in (tuple, set, frozenset) else list
        return lambda value: collect(map(read, value))
    if origin in MAPS and parts:
        read_key, read = (reader(part, known) for part in parts)
        return lambda value: {read_key(key): read(item) for key, item in value.items()}
    return TEXT_TYPES[origin][1] if origin in TEXT_TYPES else untyped


def _union_reader(options: list[Any], known: dict[Any, Reader]) -> Reader:
    """An object becomes the first dataclass that it fits, and a list its only kind of list. The rest stays JSON."""
    lists = [option for option in options if (typing.get_origin(option) or option) in LISTS]
    classes = [option for option in options if is_record(option)]
    classes = [option for option in classes if not is_typed_dict(typing.get_origin(option) or option)]

    def read(value: Any) -> Any:
        if isinstance(value, list) and len(lists) == 1 and _holds_class(lists[0]):
            return _reader(lists[0], known)(value)
        if isinstance(value, dict) and (fitting := next((each for each in classes if _fits(value, each)), None)):
            return _reader(fitting, known)(value)
        if isinstance(value, decimal.Decimal) and decimal.Decimal in options and float not in options:
            return value
        return untyped(value)

    return read


def _holds_class(kind: Any) -> bool:
    items = [branch for part in typing.get_args(kind) for branch in branches(part)]
    return any(is_for_pydantic(item) or (is_record(item) and not is_typed_dict(item)) for item in items)


def _fits(value: dict[str, Any], record: Any) -> bool:
    members = fields(record)
    for name, (hint, always) in members.items():
        options = branches(hint)
        if name not in value:
            if always and type(None) not in options:
                return False
        elif typing.get_origin(hint) is typing.Literal and value[name] not in typing.get_args(hint):
            return False
    return value.keys() <= members.keys()
