"""Moves this script into a network namespace that has nothing but loopback."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

MARKER = "VIREO_BENCH_OUTER_NETNS"
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def inside() -> bool:
    return os.environ.get(MARKER, _namespace()) != _namespace()


def enter() -> bool:
    """Re-executes the script in a new namespace. True once inside; False if that can't be done."""
    if inside():
        with socket.socket() as probe:
            fcntl.ioctl(probe, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        return True
    unshare = ["unshare", "--net"] + (["--map-root-user"] if os.geteuid() else [])
    if not shutil.which("unshare"):
        return False
    if subprocess.run([*unshare, "true"], capture_output=True, timeout=10, check=False).returncode:
        return False
    env = {**os.environ, MARKER: _namespace()}
    os.execvpe("unshare", [*unshare, sys.executable, *sys.orig_argv[1:]], env)


def _namespace() -> str:
    return os.readlink("/proc/self/ns/net")
