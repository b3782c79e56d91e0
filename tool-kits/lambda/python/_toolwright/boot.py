"""The sandbox's first process. It is given as `python -c`, and reads the other modules from the application.

It runs nothing but the worker, as its child, and exits when that does or when the application hangs up. The kernel then
ends every other process in the sandbox, so that even a host that is killed leaves none behind.

In the fork server it first serves, and goes on from there as the first process of each sandbox that is forked.
"""

import json
import os
import select
import signal
import sys
import types


def read(count: int) -> bytes:
    data = b""
    while len(data) < count:
        data += os.read(0, count - len(data)) or sys.exit(1)
    return data


def watch(worker: int) -> None:
    def reap(*_: object) -> None:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == worker:
                status = os.waitstatus_to_exitcode(ended[1])
                os._exit(status if status >= 0 else 128 - status)

    try:
        signal.signal(signal.SIGCHLD, reap)
        reap()
        hang_up = select.poll()
        hang_up.register(0, select.POLLHUP)
        hang_up.poll()
    finally:
        os._exit(0)


def main() -> None:
    lengths = read(8)
    settings = json.loads(read(int.from_bytes(lengths[:4], "big")))
    for name, source in settings["modules"]:
        module = sys.modules[name] = types.ModuleType(name)
        module.__package__ = "_toolwright"
        exec(compile(source, f"<{name}>", "exec"), module.__dict__)
    if settings["serves"]:
        sys.modules["_toolwright.server"].serve(settings)
    if worker := os.fork():
        watch(worker)
    sys.modules["_toolwright.worker"].main(settings)


main()
