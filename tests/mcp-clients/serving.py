"""What the tests that start `desk serve --http` share."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx2

DESK = str(Path(os.environ["PROGRAMS"], "desk").resolve())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def until_ready(port, process):
    while process.poll() is None:
        try:
            if httpx2.get(f"http://127.0.0.1:{port}/ready", trust_env=False).status_code == 200:
                return
        except httpx2.TransportError:
            pass
        time.sleep(0.05)
    raise AssertionError(f"{process.args} has ended")


def serve(test, folder, port):
    """The folder gets the server's `log`, and the `ledger` of its tool `pay`."""
    with Path(folder, "log").open("a") as log:
        command = [DESK, "-C", folder, "serve", "--http", str(port)]
        server = subprocess.Popen(command, stderr=log, env={**os.environ, "LEDGER": "ledger"})
    test.addCleanup(server.wait)
    test.addCleanup(server.kill)
    until_ready(port, server)
    return server
