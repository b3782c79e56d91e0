"""From JSON to the types that `process` declares, and from what it returns to JSON."""

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import json
import math
import pathlib
import sys
import types
import typing
import uuid
from typing import Any

MOST_DEPTH = 100
TEXT_TYPES: dict[Any, tuple[str, Any]] = {
    datetime.date: ("date", datetime.date.fromisoformat),
    datetime.datetime: ("date-time", datetime.datetime.fromisoformat),
    uuid.UUID: ("uuid", uuid.UUID),
}
LISTS = (list, collections.abc.Sequence, collections.abc.Iterable, collections.abc.Collection)
SETS = (set, frozenset, collections.abc.Set)
MAPS = (dict, collections.abc.Mapping)


class ResultError(Exception):
    """A value has no form in JSON."""


def bare(annotation: Any) -> Any:
    """Without the aliases and the marks around it."""
    for _ in range(MOST_DEPTH):
        origin = typing.get_origin(annotation)
        if getattr(origin, "__name__", "") in ("Annotated", "Required", "NotRequired", "ReadOnly"):
            annotation = typing.get_args(annotation)[0]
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


def is_typed_dict(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, dict) and hasattr(annotation, "__total__")


def fields(typed_dict: Any) -> dict[str, tuple[Any, bool]]:
    """Each with its annotation, and whether it is always there."""

    def is_required(name: str, hint: Any) -> bool:
        # `__required_keys__` misses the marks when annotations are postponed.
        mark = getattr(typing.get_origin(hint), "__name__", "")
        return mark == "Required" or (mark != "NotRequired" and name in typed_dict.__required_keys__)

    hints = typing.get_type_hints(typed_dict, include_extras=True)
    return {name: (hint, is_required(name, hint)) for name, hint in hints.items()}


def reader(annotation: Any, known: dict[Any, Any]) -> collections.abc.Callable[[Any], Any]:
    """What makes the annotation's type of a value that the host has already checked against its schema."""
    options = [option for option in branches(annotation) if option is not type(None)]
    if len(options) != 1:
        return lambda value: value
    read = _reader(options[0], known)
    return lambda value: None if value is None else read(value)


def _reader(kind: Any, known: dict[Any, Any]) -> Any:
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if kind in (int, float) or isinstance(kind, enum.EnumMeta):
        return kind
    if is_typed_dict(origin):
        if origin not in known:
            known[origin] = None
            members = fields(origin)
            blanks = {name: None for name, (hint, always) in members.items() if always and type(None) in branches(hint)}
            readers = {name: reader(hint, known) for name, (hint, _) in members.items()}
            known[origin] = lambda value: blanks | {name: readers[name](item) for name, item in value.items()}
        return lambda value: known[origin](value)
    if origin is tuple and parts and parts[-1] is not ...:
        each = [reader(part, known) for part in parts]
        return lambda value: tuple(read(item) for read, item in zip(each, value, strict=True))
    if origin in (*LISTS, *SETS, tuple):
        read, collect = reader(parts[0] if parts else Any, known), origin if origin in (tuple, set, frozenset) else list
        return lambda value: collect(map(read, value))
    if origin in MAPS and parts:
        read_key, read = (reader(part, known) for part in parts)
        return lambda value: {read_key(key): read(item) for key, item in value.items()}
    return TEXT_TYPES[origin][1] if origin in TEXT_TYPES else lambda value: value


def written(value: Any) -> bytes:
    text = json.dumps(plain(value), ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace")


def plain(value: Any, depth: int = 0, is_cell: bool = False) -> Any:
    """`is_cell` holds inside a frame or a series, where NaN is how pandas spells a missing value."""
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if depth > MOST_DEPTH:
        raise ResultError(f"it is nested more than {MOST_DEPTH} deep, or holds itself")
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        if math.isfinite(value) or (is_cell and math.isnan(value)):
            return None if math.isnan(value) else float(value)
        raise ResultError(
            f"it holds {value}, which JSON has no number for; use None, or return a pandas frame as it is"
        )
    if isinstance(value, collections.abc.Mapping):
        members = {_key(key, depth): plain(item, depth + 1, is_cell) for key, item in value.items()}
        if len(members) < len(value):
            raise ResultError("two keys of a dict are the same as text")
        return members
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series | pandas.Index):
        return plain(_from_pandas(value, pandas), depth, is_cell=True)
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        # At a finer unit, `tolist` gives a time as an integer.
        is_fine = value.dtype.kind in "mM" and numpy.datetime_data(value.dtype)[0] == "ns"
        return plain((value.astype(f"{value.dtype.kind}8[us]") if is_fine else value).tolist(), depth + 1, is_cell)
    if isinstance(value, enum.Enum):
        return plain(value.value, depth + 1)
    if isinstance(value, str | int):
        return value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal | uuid.UUID | pathlib.PurePath):
        return str(value)
    if pandas and isinstance(value, pandas.Period | pandas.Interval):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, depth)
    if isinstance(value, bytes | bytearray):
        raise ResultError("it holds bytes; decode them, or keep them with `artifacts.save`")
    if isinstance(value, collections.abc.Iterable):
        return [plain(item, depth + 1, is_cell) for item in value]
    raise ResultError(f"it holds a `{type(value).__name__}`; use dicts, lists, text and numbers")


def _key(key: Any, depth: int) -> str:
    key = plain(key, depth + 1, is_cell=True)
    return key if isinstance(key, str) else json.dumps(key, ensure_ascii=False)


def _from_pandas(value: Any, pandas: Any) -> Any:
    """A frame's index of integers with no name is taken for row numbers, as filtering and sorting leave it."""
    if isinstance(value, pandas.Index):
        return list(value)
    is_named = any(name is not None for name in value.index.names)
    if isinstance(value, pandas.Series):
        if not is_named and value.index.equals(pandas.RangeIndex(len(value))):
            return list(value)
        if value.index.is_unique:
            return value.to_dict()
        value = value.to_frame(value.name or "value")
    if value.columns.nlevels > 1:
        value = value.set_axis(["_".join(str(part) for part in parts if part != "") for parts in value.columns], axis=1)
    if is_named or value.index.dtype.kind not in "iu":
        names = [f"{name}_index" if name in value.columns else name for name in value.index.names]
        value = value.rename_axis(names).reset_index()
    if not value.columns.is_unique:
        raise ResultError("two columns of a frame have one name")
    return value.to_dict("records")
