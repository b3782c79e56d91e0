"""`artifacts` and `tool`, which ask the application."""

import json
import os
import re
import sys
import types
from typing import Any

from .channel import Channel, Message
from .values import written

SCRATCH = "/tmp"
GLOBALS = ("artifacts", "tool", "ArtifactError", "ToolError")


class ArtifactError(Exception):
    """An artifact cannot be downloaded or saved."""


class ToolError(Exception):
    """A tool failed, or cannot be called. `kind` is such as `invalid_arguments` or `denied`."""

    def __init__(self, message: str, kind: str = "failed") -> None:
        super().__init__(message)
        self.kind = kind


def _extension(name: str) -> str:
    """With `.gz` and the like, it takes two to tell pandas what a file is."""
    found = re.search(r"(\.\w{1,10})(\.(gz|bz2|xz|zip|zst))?$", name)
    return found[0] if found else ""


class Artifacts(types.ModuleType):
    ArtifactError = ArtifactError

    def __init__(self, channel: Channel, most_bytes: int) -> None:
        super().__init__("artifacts", "The caller's files.")
        self._channel, self._most_bytes = channel, most_bytes

    def download(self, artifact_id: str, dest_path: str | os.PathLike[str] | None = None) -> str:
        """Copies an artifact into the scratch folder, and gives the full path: by default its id and its extension."""
        reply, data = self._ask({"op": "download", "artifact": str(artifact_id)})
        path = os.path.realpath(os.path.join(SCRATCH, dest_path or f"{artifact_id}{_extension(reply['name'])}"))
        if not path.startswith(SCRATCH + "/"):
            raise ArtifactError(f"`{dest_path or artifact_id}` is outside the scratch folder; give a file's name")
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(data)
        except OSError as error:
            raise ArtifactError(f"`{path}` cannot be written: {error.strerror}") from error
        return path

    def save(self, name: str | os.PathLike[str], data: bytes | str | None = None, media_type: str | None = None) -> str:
        """Keeps the file of this name, or else the data, as an artifact of the caller, and gives its id."""
        if data is None:
            try:
                with open(name, "rb") as file:
                    data = file.read(self._most_bytes + 1)
            except OSError as error:
                raise ArtifactError(f"`{name}` cannot be read: {error.strerror}") from error
        if not isinstance(data, str | bytes | bytearray | memoryview):
            raise ArtifactError(f"the data must be text or bytes, and not a `{type(data).__name__}`")
        content = data.encode() if isinstance(data, str) else bytes(data)
        if len(content) > self._most_bytes:
            raise ArtifactError(f"`{name}` is over the limit of {self._most_bytes >> 20} MiB for an artifact")
        _, saved = self._ask({"op": "save", "name": os.path.basename(name), "media_type": media_type}, content)
        return str(json.loads(saved))

    def _ask(self, request: Message, data: bytes = b"") -> tuple[Message, bytes]:
        reply = self._channel.reply(self._channel.ask(request, data))
        if "error" in reply[0]:
            raise ArtifactError(reply[0]["error"])
        return reply


class Pending:
    """A call that runs on the application while the code goes on."""

    def __init__(self, channel: Channel, request: Message, data: bytes = b"") -> None:
        self._channel, self._id = channel, channel.ask(request, data)
        self._reply: tuple[Message, bytes] | None = None

    def result(self) -> Any:
        """Waits for the tool's result, or raises its `ToolError`."""
        message, data = self._reply = self._reply or self._channel.reply(self._id)
        if "error" in message:
            raise ToolError(message["error"], message["kind"])
        return json.loads(data)


class HostTool:
    def __init__(self, channel: Channel, name: str) -> None:
        self._channel, self._name = channel, name

    def __call__(self, /, *unnamed: Any, **arguments: Any) -> Any:
        return self.submit(*unnamed, **arguments).result()

    def submit(self, /, *unnamed: Any, **arguments: Any) -> Pending:
        if unnamed:
            raise TypeError(f"`tool.{self._name}` takes its arguments by name")
        return Pending(self._channel, {"op": "call", "tool": self._name}, written(arguments))


class Tools(types.ModuleType):
    ToolError = ToolError

    def __init__(self, channel: Channel) -> None:
        super().__init__("tool", "The tools that the application has granted.")
        self._channel = channel

    def list(self) -> Any:
        """Each tool's `name`, `description` and `input_schema`."""
        return Pending(self._channel, {"op": "list"}).result()

    def search(self, query: str) -> str:
        """The signatures of the granted tools that fit these words best."""
        return str(Pending(self._channel, {"op": "search", "query": str(query)[:1000]}).result())

    def __getitem__(self, name: str) -> HostTool:
        return HostTool(self._channel, name)

    def __getattr__(self, name: str) -> HostTool:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]


def install(channel: Channel, most_artifact_bytes: int) -> dict[str, Any]:
    """Makes them importable, and gives them as globals."""
    modules = {"artifacts": Artifacts(channel, most_artifact_bytes), "tool": Tools(channel)}
    sys.modules.update(modules)
    return {**modules, "ArtifactError": ArtifactError, "ToolError": ToolError}
