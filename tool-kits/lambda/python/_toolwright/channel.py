"""Messages to and from the application. Each is two lengths of four bytes, a JSON object, and any further bytes."""

import json
import os
import struct
import threading
from typing import Any

Message = dict[str, Any]


class Channel:
    """It takes standard input and output for itself, so that whatever the code prints goes to standard error."""

    def __init__(self, most_waiting: int) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._most_waiting, self._last_id, self._pid = most_waiting, 0, os.getpid()
        self._waiting: set[int] = set()
        self._replies: dict[int, tuple[Message, bytes]] = {}
        self._lock = threading.RLock()

    def is_in_child(self) -> bool:
        return os.getpid() != self._pid

    def send(self, message: Message, data: bytes = b"") -> None:
        if self.is_in_child():
            raise RuntimeError("only the first process can use `tool` and `artifacts`")
        header = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        with self._lock:
            self._output.writelines([struct.pack(">II", len(header), len(data)), header, data])
            self._output.flush()

    def receive(self) -> tuple[Message, bytes]:
        lengths = self._input.read(8) or os._exit(1)
        header, data = map(self._input.read, struct.unpack(">II", lengths))
        return json.loads(header), data

    def ask(self, message: Message, data: bytes = b"") -> int:
        """Gives the request's id. The application reads no more requests than it works on, so this may wait."""
        with self._lock:
            while len(self._waiting) >= self._most_waiting:
                self._take_reply()
            self._last_id += 1
            self.send({**message, "id": self._last_id}, data)
            self._waiting.add(self._last_id)
            return self._last_id

    def reply(self, request: int) -> tuple[Message, bytes]:
        with self._lock:
            while request in self._waiting:
                self._take_reply()
            return self._replies.pop(request)

    def settle(self) -> list[str]:
        """Waits for the calls that were submitted and never asked about, and gives the errors among them."""
        with self._lock:
            while self._waiting:
                self._take_reply()
            return [message["error"] for _, (message, _) in sorted(self._replies.items()) if "error" in message]

    def _take_reply(self) -> None:
        message, data = self.receive()
        self._waiting.remove(message["id"])
        self._replies[message["id"]] = message, data
