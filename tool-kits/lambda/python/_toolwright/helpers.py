"""Makes the files beside a tool, whose names start with `_`, importable."""

import importlib.machinery
import linecache
import sys
import types
from typing import Any


def remember_source(file: str, code: str) -> None:
    """Lets a traceback quote its lines."""
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)


class Helpers:
    def __init__(self, sources: dict[str, str], scope: dict[str, Any]) -> None:
        self._sources, self._scope = sources, scope
        for name in sources.keys() & sys.stdlib_module_names:
            raise ImportError(f"`{name}.py` has the name of one of Python's own modules; rename it")

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader) if name in self._sources else None

    def create_module(self, _: Any) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        file, code = f"{module.__name__}.py", self._sources[module.__name__]
        remember_source(file, code)
        module.__dict__.update(self._scope)
        exec(compile(code, file, "exec", dont_inherit=True), module.__dict__)
