"""The schemas of `process`, from its annotations."""

import ast
import collections.abc
import contextlib
import dataclasses
import decimal
import enum
import inspect
import json
import re
import types
import typing
from typing import Any

from .annotations import DECIMAL_TEXT, LISTS, MAPS, SETS, TEXT_TYPES, bare, branches, fields, is_record
from .docstrings import parse
from .models import is_field, is_for_pydantic, schema_of, with_constraints
from .values import ResultError, plain

Schema = dict[str, Any]
SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
USABLE = "use str, int, float, bool, date, list, dict, a union, a Literal, an Enum, a TypedDict or a dataclass"
DECIMAL = {"anyOf": [{"type": "number"}, {"type": "string", "pattern": DECIMAL_TEXT}]}


class Flaw(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Schemas:
    """Makes one schema, and the definitions that its recursive types need."""

    def __init__(self, tree: ast.Module, is_input: bool) -> None:
        self.tree, self.is_input = tree, is_input
        self.open: list[Any] = []
        self.definitions: dict[str, Schema] = {}

    def whole(self, schema: Schema) -> Schema:
        return schema | ({"$defs": self.definitions} if self.definitions else {})

    def of(self, annotation: Any, name: str, line: int) -> Schema:
        if is_for_pydantic(annotation):
            options = [self.of_model(annotation, name, line)]
        else:
            options = [self.of_branch(branch, name, line) for branch in branches(annotation)]
        schema = options[0] if len(options) == 1 else {"anyOf": options}
        while typing.get_origin(annotation) and bare(annotation) is not annotation:
            annotation, *notes = typing.get_args(annotation)
            notes = [note.description if is_field(note) else note for note in notes]
            if texts := [note for note in notes if isinstance(note, str)]:
                schema = schema | {"description": texts[-1]}
        return schema

    def of_model(self, annotation: Any, name: str, line: int) -> Schema:
        try:
            schema = schema_of(annotation, self.is_input)
        except Exception as error:
            raise Flaw(line, f"pydantic 2 cannot describe `{name}`: {error}") from None
        own = schema.get("$defs", {})
        if any(self.definitions.get(key, definition) != definition for key, definition in own.items()):
            # Another model has one of these names.
            suffix = f"_{len(self.definitions)}"
            schema = json.loads(re.sub(r'("#/\$defs/[^"]+)"', rf'\1{suffix}"', json.dumps(schema)))
            schema["$defs"] = {key + suffix: definition for key, definition in schema["$defs"].items()}
        self.definitions |= schema.pop("$defs", {})
        return schema

    def of_branch(self, kind: Any, name: str, line: int) -> Schema:
        origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
        if kind in (Any, object) or isinstance(kind, typing.TypeVar):
            return {}
        if not self.is_input and isinstance(kind, enum.EnumMeta) and issubclass(kind, enum.Flag):
            return {"type": "integer"}
        if origin is typing.Literal or isinstance(kind, enum.EnumMeta):
            choices = plain(parts or list(kind))
            kinds = {SCALARS.get(type(choice)) for choice in choices}
            return ({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}) | {"enum": choices}
        if not isinstance(origin, type):
            raise Flaw(line, f"`{name}` cannot be `{kind!r}`; {USABLE}")
        if origin in SCALARS:
            return {"type": SCALARS[origin]}
        if origin in TEXT_TYPES:
            return {"type": "string", "format": TEXT_TYPES[origin][0]}
        if origin is decimal.Decimal:
            return DECIMAL if self.is_input else {"type": ["string", "number"]}
        if is_record(origin):
            return self.of_record(kind, line)
        if origin is tuple and parts and parts[-1] is not ...:
            items = [self.of(part, name, line) for part in parts]
            each: Schema = {"items": items[0]} if items.count(items[0]) == len(items) else {"prefixItems": items}
            return {"type": "array", **each, "minItems": len(items), "maxItems": len(items)}
        if origin in (*LISTS, *SETS, tuple):
            unique = {"uniqueItems": True} if origin in SETS else {}
            return {"type": "array", "items": self.of(parts[0] if parts else Any, name, line), **unique}
        if origin in MAPS:
            key, value = parts if len(parts) == 2 else (str, Any)
            values = self.of(value, name, line) or True
            return {"type": "object", **self.of_keys(key, name, line), "additionalProperties": values}
        raise Flaw(line, f"`{name}` cannot be a `{origin.__name__}`; {USABLE}")

    def of_keys(self, key: Any, name: str, line: int) -> Schema:
        schema = self.of(key, name, line)
        if schema in ({}, {"type": "string"}) or not self.is_input:
            return {}
        if schema.get("type") != "string" and schema != {"type": "integer"}:
            raise Flaw(line, f"the keys of `{name}` must be str or int")
        return {"propertyNames": schema if schema["type"] == "string" else {"pattern": "^(0|-?[1-9][0-9]*)$"}}

    def of_record(self, record: Any, line: int) -> Schema:
        kind = typing.get_origin(record) or record
        name = "_".join([kind.__name__, *re.findall(r"(\w+)\b(?!\.)", " ".join(map(repr, typing.get_args(record))))])
        if record in self.open:
            self.definitions.setdefault(name, {})
            return {"$ref": f"#/$defs/{name}"}
        try:
            members = fields(record, self.is_input)
        except Exception as error:
            raise Flaw(self.line_of(kind, "", line), f"the annotations of `{name}` cannot be read: {error}") from None
        self.open.append(record)
        described = {}
        for ancestor in reversed(ancestry(kind)):
            described.update(parse(written_docstring(ancestor))[1])
        properties = {
            key: self.member(hint, key, self.line_of(kind, key, line), described) for key, (hint, _) in members.items()
        }
        self.open.pop()
        for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) and self.is_input else ():
            if field.init and field.default is not dataclasses.MISSING:
                properties[field.name] |= default_of(field.default)
        required = [key for key, (hint, always) in members.items() if always and not self.may_be_left_out(hint)]
        purpose = parse(written_docstring(kind))[0]
        schema = self.object(properties, required) | ({"description": purpose} if purpose else {})
        if name not in self.definitions:
            return schema
        self.definitions[name] = schema
        return {"$ref": f"#/$defs/{name}"}

    def member(self, annotation: Any, name: str, line: int, described: dict[str, str]) -> Schema:
        return self.of(annotation, name, line) | ({"description": described[name]} if described.get(name) else {})

    def may_be_left_out(self, annotation: Any) -> bool:
        return self.is_input and type(None) in branches(annotation)

    def object(self, properties: dict[str, Schema], required: list[str]) -> Schema:
        closed = {"additionalProperties": False} if self.is_input else {}
        return {"type": "object", "properties": properties, **({"required": required} if required else {}), **closed}

    def line_of(self, kind: Any, field: str, otherwise: int) -> int:
        names = [ancestor.__name__ for ancestor in ancestry(kind)]
        classes = [node for node in ast.walk(self.tree) if isinstance(node, ast.ClassDef) and node.name in names]
        members = (node for owner in classes for node in owner.body if isinstance(node, ast.AnnAssign))
        lines = [node.lineno for node in members if ast.unparse(node.target) == field]
        return next(iter(lines + [owner.lineno for owner in classes if owner.name == kind.__name__]), otherwise)


def ancestry(kind: Any) -> list[Any]:
    bases = [typing.get_origin(base) or base for base in vars(kind).get("__orig_bases__", kind.__bases__)]
    return [kind, *(older for base in bases if is_record(base) for older in ancestry(base))]


def written_docstring(kind: Any) -> str | None:
    """A dataclass that has none is given its signature as one."""
    text: str | None = vars(kind).get("__doc__")
    return None if text and text.startswith(f"{kind.__name__}(") else text


def default_of(value: Any) -> Schema:
    with contextlib.suppress(ResultError):
        return {} if value is None else {"default": plain(value)}
    return {}


def annotation_of(function: Any, name: str, written: Any) -> Any:
    """One at a time, so that a mistake is told with its own line."""
    holder = types.SimpleNamespace(__annotations__={name: written})
    return typing.get_type_hints(holder, inspect.unwrap(function).__globals__, include_extras=True)[name]


def parameters(function: Any, lines: collections.abc.Mapping[str, int]) -> dict[str, tuple[Any, Any]]:
    """Each with its annotation and its default, which may be a `Field` of pydantic that has one."""
    found = {}
    for name, parameter in inspect.signature(function).parameters.items():
        line, written, default = lines.get(name, lines.get("", 1)), parameter.annotation, parameter.default
        if parameter.kind is parameter.VAR_KEYWORD:
            continue
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.POSITIONAL_ONLY):
            raise Flaw(line, f"`{name}` cannot be passed by name; list each parameter, or use `functools.wraps`")
        if written is parameter.empty and type(default) not in (str, bool, int, float, list, dict):
            raise Flaw(line, f"`{name}` has no annotation; give it one, such as `{name}: str`")
        try:
            annotation = annotation_of(function, name, type(default) if written is parameter.empty else written)
        except Exception as error:
            raise Flaw(line, f"the annotation of `{name}` cannot be read: {error}") from None
        if is_field(default):
            annotation = with_constraints(annotation, default)
        elif default is parameter.empty:
            default = next(filter(is_field, getattr(annotation, "__metadata__", ())), default)
        found[name] = annotation, parameter.empty if is_field(default) and default.is_required() else default
    return found


def describe(module: types.ModuleType, tree: ast.Module) -> dict[str, Any]:
    """Each schema is JSON text, which keeps the order of its members."""
    nodes = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    nodes = [node for node in nodes if node.name == "process"]
    lines = {arg.arg: arg.lineno for node in nodes for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
    lines[""] = nodes[-1].lineno if nodes else 1
    function = getattr(module, "process", None)
    if not inspect.isfunction(inspect.unwrap(function or print)):
        raise Flaw(lines[""], "there is no function `process`; define one")
    (purpose, described), schemas = parse(function.__doc__), Schemas(tree, is_input=True)
    properties, required = {}, []
    for name, (annotation, default) in parameters(function, lines).items():
        properties[name] = schemas.member(annotation, name, lines.get(name, lines[""]), described)
        if default is inspect.Parameter.empty:
            required += [] if schemas.may_be_left_out(annotation) else [name]
        elif not (is_field(default) and default.default_factory):
            properties[name] |= default_of(default.default if is_field(default) else default)
    output = output_schema(function, tree)
    return {
        "purpose": purpose or parse(module.__doc__)[0],
        "input_schema": json.dumps(schemas.whole(schemas.object(properties, required))),
        "output_schema": json.dumps(output) if output else None,
    }


def output_schema(function: Any, tree: ast.Module) -> Schema:
    """A result can be much that an argument cannot, such as a frame. It then has no schema."""
    written, schemas = inspect.signature(function).return_annotation, Schemas(tree, is_input=False)
    try:
        return schemas.whole(schemas.of(annotation_of(function, "return", written), "return", 1))
    except (Flaw, NameError, RecursionError):
        return {}
