"""The fork server. It loads the packages once, and never sees a call's code or data.

Each request is one byte, which says whether to load the packages, and five descriptors. The process forked for it
makes the namespaces and waits outside them, where the code cannot see it. Its child is their process 1.
"""

import ctypes
import os
import resource
import signal
import socket
import struct

from .channel import Message
from .host import SCRATCH
from .worker import preload

CLONE_NEWNS, CLONE_NEWIPC, CLONE_NEWUSER, CLONE_NEWPID = 0x20000, 0x8000000, 0x10000000, 0x20000000
MS_NOSUID, MS_NODEV = 2, 4
CAPABILITY_VERSION = 0x20080522
libc = ctypes.CDLL(None, use_errno=True)


def serve(settings: Message) -> None:
    """Returns only in the first process of a new sandbox."""
    for name in ("RLIMIT_AS", "RLIMIT_NOFILE", "RLIMIT_CORE"):
        resource.setrlimit(getattr(resource, name), (settings["rlimits"][name],) * 2)
    # The process that waits outside counts too.
    settings["rlimits"]["RLIMIT_NPROC"] += 1
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control = socket.socket(fileno=0)
    is_loaded = False
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, 1, 5)
        if not request:
            os._exit(0)
        if request[0] and not is_loaded:
            preload()
            is_loaded = True
        try:
            is_child = os.fork() == 0
        except OSError:
            # The host sees the pipes close, and the running calls go on.
            is_child = False
        if is_child:
            control.detach()
            return enter(settings, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def enter(settings: Message, descriptors: list[int]) -> None:
    *streams, status, proc = descriptors
    most_descriptors = settings["rlimits"]["RLIMIT_NOFILE"]
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.write(status, struct.pack(">I", int(os.readlink("self", dir_fd=proc))))
    isolate(settings["scratch_bytes"], proc)
    if first := os.fork():
        os.closerange(0, status)
        os.closerange(status + 1, most_descriptors)
        code = os.waitstatus_to_exitcode(os.waitpid(first, 0)[1])
        os.write(status, bytes([code if code >= 0 else 128 - code]))
        os._exit(0)
    # A signal to a process group would cross the namespace.
    os.setsid()
    os.closerange(3, most_descriptors)


def isolate(scratch_bytes: dict[str, int], proc: int) -> None:
    """`proc` is the host's `/proc`, which no sandbox has mounted. It is needed to map the user, and is closed here."""
    maps = {
        "setgroups": "deny",
        "uid_map": f"{os.getuid()} {os.getuid()} 1",
        "gid_map": f"{os.getgid()} {os.getgid()} 1",
    }
    check(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC))
    for name, text in maps.items():
        file = os.open(f"self/{name}", os.O_WRONLY, dir_fd=proc)
        os.write(file, text.encode())
        os.close(file)
    os.close(proc)
    for folder, size in scratch_bytes.items():
        flags = ctypes.c_ulong(MS_NOSUID | MS_NODEV)
        check(libc.mount(b"tmpfs", folder.encode(), b"tmpfs", flags, f"mode=755,size={size}".encode()))
    os.chdir(SCRATCH)
    no_capabilities = bytes(24)
    check(libc.capset(struct.pack("Ii", CAPABILITY_VERSION, 0), no_capabilities))


def check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
