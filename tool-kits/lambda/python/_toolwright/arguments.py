"""From JSON to the types that `process` declares. A fraction comes as a `Decimal`, with all its digits."""

import decimal
import enum
import re
import typing
from collections.abc import Callable
from typing import Any

from .annotations import DECIMAL_TEXT, LISTS, MAPS, SETS, TEXT_TYPES, branches, fields, is_record, is_typed_dict
from .models import is_for_pydantic, model_reader
from .values import plain

Reader = Callable[[Any], Any]


def reader(annotation: Any, known: dict[Any, Reader]) -> Reader:
    """What makes the annotation's type of a value that the application has already checked against its schema."""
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
    if origin is typing.Literal:
        return lambda value: next((choice for choice in parts if plain(choice) == value), untyped(value))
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
    """A value becomes the first member that it fits, if that holds a class or a `Decimal`. Otherwise it stays JSON."""

    def read(value: Any) -> Any:
        fitting = [option for option in options if _fits(value, option)]
        if fitting and _holds_class(fitting[0], []) and str not in fitting and float not in fitting:
            return reader(fitting[0], known)(value)
        return untyped(value)

    return read


def _holds_class(annotation: Any, seen: list[Any]) -> bool:
    for kind in branches(annotation):
        if kind in seen or typing.get_origin(kind) is typing.Literal:
            continue
        seen.append(kind)
        is_dict = is_typed_dict(typing.get_origin(kind) or kind)
        if kind is decimal.Decimal or is_for_pydantic(kind) or (is_record(kind) and not is_dict):
            return True
        parts = [hint for hint, _ in fields(kind).values()] if is_dict else typing.get_args(kind)
        if any(_holds_class(part, seen) for part in parts):
            return True
    return False


def _fits(value: Any, annotation: Any) -> bool:
    if not is_for_pydantic(annotation):
        return any(_fits_branch(value, kind) for kind in branches(annotation))
    try:
        model_reader(annotation)(value)
    except ValueError:
        return False
    return True


def _fits_branch(value: Any, kind: Any) -> bool:
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    is_number = type(value) in (int, decimal.Decimal)
    if origin is typing.Literal or isinstance(kind, enum.EnumMeta):
        return untyped(value) in plain(parts or list(kind))
    if kind in (int, float):
        return is_number and (kind is float or value == int(value))
    if kind is decimal.Decimal:
        return is_number or (isinstance(value, str) and bool(re.match(DECIMAL_TEXT, value)))
    if kind in (str, bool, type(None)):
        return type(value) is kind
    if origin in TEXT_TYPES:
        return isinstance(value, str) and _is_readable(value, TEXT_TYPES[origin][1])
    if is_record(kind):
        return isinstance(value, dict) and _fits_record(value, kind)
    if origin is tuple and parts and parts[-1] is not ...:
        return isinstance(value, list) and len(value) == len(parts) and all(map(_fits, value, parts))
    if origin in (*LISTS, *SETS, tuple):
        return isinstance(value, list) and all(_fits(item, parts[0] if parts else Any) for item in value)
    if origin in MAPS:
        return isinstance(value, dict) and all(_fits(item, parts[1] if parts else Any) for item in value.values())
    return True


def _is_readable(text: str, read: Reader) -> bool:
    try:
        read(text)
    except ValueError:
        return False
    return True


def _fits_record(value: dict[str, Any], record: Any) -> bool:
    members = fields(record)
    needed = {name for name, (hint, always) in members.items() if always and type(None) not in branches(hint)}
    return needed <= value.keys() <= members.keys() and all(_fits(value[name], members[name][0]) for name in value)
