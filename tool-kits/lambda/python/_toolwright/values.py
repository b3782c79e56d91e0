"""From what the code returns to JSON."""

import collections.abc
import dataclasses
import datetime
import decimal
import enum
import json
import math
import pathlib
import sys
import uuid
from typing import Any

from .annotations import MOST_DEPTH


class ResultError(Exception):
    """A value has no form in JSON."""


class DepthError(ResultError):
    """No part of such a value can be replaced, since one that holds itself twice would have no end."""


def written(value: Any, is_lenient: bool = False) -> bytes:
    text = json.dumps(plain(value, is_lenient=is_lenient), ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace")


def plain(value: Any, depth: int = 0, is_cell: bool = False, is_lenient: bool = False) -> Any:
    """With `is_lenient`, each part that has no form in JSON becomes its `repr`."""
    try:
        return _plain(value, depth, is_cell, is_lenient)
    except ResultError as error:
        if is_lenient and not isinstance(error, DepthError):
            return repr(value)
        raise


def _plain(value: Any, depth: int, is_cell: bool, is_lenient: bool) -> Any:
    """`is_cell` holds inside a frame or a series, where NaN is how pandas spells a missing value."""
    numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
    if depth > MOST_DEPTH:
        raise DepthError(f"it is nested more than {MOST_DEPTH} deep, or holds itself")
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        if math.isfinite(value) or (is_cell and math.isnan(value)):
            return None if math.isnan(value) else float(value)
        raise ResultError(
            f"it holds {value}, which JSON has no number for; use None, or return a pandas frame as it is"
        )
    if isinstance(value, collections.abc.Mapping):
        members = {_key(key, depth): plain(item, depth + 1, is_cell, is_lenient) for key, item in value.items()}
        if len(members) < len(value):
            raise ResultError("two keys of a dict are the same as text")
        return members
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series | pandas.Index):
        return plain(_from_pandas(value, pandas), depth, True, is_lenient)
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        # At a finer unit, `tolist` gives a time as an integer.
        is_fine = value.dtype.kind in "mM" and numpy.datetime_data(value.dtype)[0] == "ns"
        listed = (value.astype(f"{value.dtype.kind}8[us]") if is_fine else value).tolist()
        return plain(listed, depth + 1, is_cell, is_lenient)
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
    if hasattr(type(value), "__pydantic_serializer__"):
        return plain(value.__pydantic_serializer__.to_python(value, mode="json", by_alias=True), depth + 1)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return plain(members, depth, is_cell, is_lenient)
    if isinstance(value, bytes | bytearray):
        raise ResultError("it holds bytes; decode them, or keep them with `artifacts.save`")
    if isinstance(value, collections.abc.Iterable):
        return [plain(item, depth + 1, is_cell, is_lenient) for item in value]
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
