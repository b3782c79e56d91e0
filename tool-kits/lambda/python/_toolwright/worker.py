"""Takes on the limits, loads the packages, and then runs one piece of code."""

import ast
import contextlib
import ctypes
import decimal
import errno
import gc
import importlib
import inspect
import json
import os
import random
import resource
import struct
import sys
import traceback
import types
from typing import Any

from .arguments import Reader, reader
from .channel import Channel, Message
from .discovery import Flaw, describe, parameters
from .helpers import Helpers, remember_source
from .host import GLOBALS, SCRATCH, ToolError, install
from .models import is_field
from .values import ResultError, written

PACKAGES = ("numpy", "pandas", "python_calamine", "openpyxl", "xlrd", "xlsxwriter", "pptx", "docx")
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
MOST_MESSAGE_CHARACTERS, MOST_TRACEBACK_CHARACTERS = 4_000, 30_000


def restrict(settings: Message) -> None:
    for name, limit in settings["rlimits"].items():
        resource.setrlimit(getattr(resource, name), (limit, limit))
    prctl, zero = ctypes.CDLL(None, use_errno=True).prctl, ctypes.c_ulong(0)
    failed = prctl(PR_SET_NO_NEW_PRIVS, ctypes.c_ulong(1), zero, zero, zero)
    for instructions in settings["filters"]:
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
        program = struct.pack("HP", len(instructions), ctypes.addressof(code))
        failed = failed or prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), program, zero, zero)
    if failed:
        sys.exit(f"seccomp is not available: {os.strerror(ctypes.get_errno())}")


def preload() -> None:
    for package in PACKAGES:
        # An environment of the user's own may lack some, and a low limit on memory may not hold them.
        with contextlib.suppress(Exception):
            importlib.import_module(package)
    with contextlib.suppress(Exception):
        # pandas loads much of itself only when it is first used.
        frame = sys.modules["pandas"].DataFrame({"key": ["a", "b"], "value": [1, 2.5]})
        written([frame.groupby("key").sum(), frame.describe(), frame.to_csv()])
    gc.freeze()


def seed(digits: str) -> None:
    """A fork has the server's generators. A run that is resumed gets the same seed, so that it takes the same path."""
    random.seed(digits)
    if generator := sys.modules.get("numpy.random"):
        generator.seed(list(bytes.fromhex(digits)))


def evaluate(code: str, scope: dict[str, Any], file: str) -> bytes:
    """The value of the last expression. The code's calls have had their effects, so no value makes it fail."""
    tree = ast.parse(code, file)
    last = tree.body[-1] if tree.body else None
    expression = last.value if isinstance(last, ast.Expr) else None
    if expression:
        tree.body.pop()
    try:
        exec(compile(tree, file, "exec", dont_inherit=True), scope)
        value = (
            eval(compile(ast.Expression(expression), file, "eval", dont_inherit=True), scope) if expression else None
        )
    except SystemExit as ending:
        if ending.code:
            raise
        value = None
    try:
        return written(value, is_lenient=True)
    except ResultError:
        return written(repr(value))


def run(job: Message, text: bytes, module: types.ModuleType, file: str) -> bytes:
    """`text` is the JSON of the arguments."""
    seed(job["seed"])
    remember_source(file, job["code"])
    if job["task"] == "evaluate":
        return evaluate(job["code"], module.__dict__, file)
    finder: Any = Helpers(job["helpers"], {name: getattr(module, name) for name in GLOBALS})
    sys.meta_path.insert(0, finder)
    exec(compile(job["code"], file, "exec", dont_inherit=True), module.__dict__)
    if job["task"] == "describe":
        return written(describe(module, ast.parse(job["code"])))
    arguments = json.loads(text, parse_float=decimal.Decimal)
    known: dict[Any, Reader] = {}
    for name, (annotation, default) in parameters(module.process, {}).items():
        if name in arguments or default is inspect.Parameter.empty:
            try:
                arguments[name] = reader(annotation, known)(arguments.get(name))
            except (ValueError, ArithmeticError) as error:
                raise ArgumentError(f"`{name}`: {error}") from None
        elif is_field(default):
            arguments[name] = default.get_default(call_default_factory=True)
    result = module.process(**arguments)
    if inspect.iscoroutine(result):
        result = importlib.import_module("asyncio").run(result)
    return written(result)


class ArgumentError(Exception):
    """A text has the schema's type, but is not the date or the like that is wanted."""


def cause_of(error: BaseException) -> str:
    """The limit that the error comes from, or else what kind of failure it is."""
    seen: BaseException | None = error
    for _ in range(10):
        code = seen.errno if isinstance(seen, OSError) else None
        if isinstance(seen, MemoryError) or code == errno.ENOMEM or "failed to map segment" in str(seen):
            return "memory"
        if code in (errno.ENOSPC, errno.EFBIG):
            return "disk"
        if code == errno.EAGAIN or (isinstance(seen, RuntimeError) and "start new thread" in str(seen)):
            return "processes"
        if code == errno.ENETUNREACH or type(seen).__name__ == "gaierror":
            return "network"
        if (seen := seen and (seen.__cause__ or seen.__context__)) is None:
            break
    kinds = {SystemExit: "exit", ArgumentError: "argument", ResultError: "result", Flaw: "flaw"}
    return next((cause for kind, cause in kinds.items() if isinstance(error, kind)), "exception")


def failure(error: BaseException, file: str) -> Message:
    report = traceback.TracebackException.from_exception(error)
    part: traceback.TracebackException | None = report
    while part:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith("<_toolwright")]
        part = part.__cause__ or part.__context__
    line = next((frame.lineno for frame in reversed(report.stack) if frame.filename == file), None)
    cause, message = cause_of(error), str(error)
    if isinstance(error, SyntaxError) and error.filename == file:
        line, message = error.lineno, error.msg
    if cause not in ("exit", "argument", "result", "flaw"):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    if isinstance(error, ModuleNotFoundError):
        message += ". Only installed packages can be imported, and files beside a tool whose names start with `_`."
    return {
        "op": "failed",
        "cause": cause,
        "message": message[:MOST_MESSAGE_CHARACTERS],
        "line": error.line if isinstance(error, Flaw) else line,
        "traceback": "".join(report.format())[-MOST_TRACEBACK_CHARACTERS:],
    }


def finish_calls(channel: Channel) -> None:
    """The code has not succeeded while a thread of its own still works, or if a call failed and it never looked."""
    if shut_down_threads := getattr(sys.modules.get("threading"), "_shutdown", None):
        shut_down_threads()
    if errors := channel.settle():
        raise ToolError(f"{len(errors)} submitted calls failed, and no `.result()` read that. The first: {errors[0]}")


def main(settings: Message) -> None:
    channel = Channel(settings["most_waiting"])
    # One stream keeps the lines in order.
    sys.stdout = sys.stderr = printed = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    restrict(settings)
    if settings["preloads"]:
        preload()
    channel.send({"op": "ready"})
    job, text = channel.receive()
    name = "__main__" if job["task"] == "evaluate" else "lambda"
    module = sys.modules[name] = types.ModuleType(name)
    module.__dict__.update(install(channel, job["most_artifact_bytes"]), __file__=f"{SCRATCH}/{job['name']}.py")
    # Code that has used all its memory would leave none to say so.
    file, data, reserve = f"{job['name']}.py", b"", bytes(4 << 20)
    try:
        data, message = run(job, text, module, file), {"op": "done"}
        if not channel.is_in_child():
            finish_calls(channel)
    except BaseException as error:
        del reserve
        with contextlib.suppress(Exception):
            if not channel.is_in_child():
                channel.settle()
        try:
            message = failure(error, file)
        except Exception:
            message = {"op": "failed", "cause": "exception", "message": type(error).__name__, "traceback": ""}
    with contextlib.suppress(Exception):
        printed.flush()
    if not channel.is_in_child():
        channel.send({**message, "peak_kibibytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}, data)
    os._exit(0)
