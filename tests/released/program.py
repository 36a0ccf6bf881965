"""Runs a vireo binary in a scratch home: as a command, as a server or on a terminal."""

import base64
import json
import os
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

PASSWORD = "scratch"
PATIENCE = 60


def wait_until(what: str, is_met: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not is_met():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.02)


class Server:
    def __init__(self, url: str) -> None:
        self._url = url
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, route: str) -> Any:
        return self._request(route, None)

    def post(self, route: str, **fields: Any) -> Any:
        return self._request(route, json.dumps(fields).encode())

    def _request(self, route: str, body: bytes | None) -> Any:
        login = base64.b64encode(f"vireo:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self._url}/{route}", body, headers)
        try:
            with self._opener.open(request, timeout=PATIENCE) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise RuntimeError(f"{route}: {error.read().decode()}") from error


class Program:
    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.home = binary.resolve(), home
        self.env = {"HOME": str(home), "PATH": os.defpath, "TERM": "xterm-256color", "TZ": "UTC"}
        self.env |= {"LANG": "C.UTF-8", "VIREO_SERVER_PASSWORD": PASSWORD}

    def run(self, *args: str, stdin: str = "", folder: str = "project") -> str:
        with self.start(*args, folder=folder, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate(stdin, PATIENCE)
        if process.returncode:
            raise RuntimeError(f"vireo {' '.join(args)}: {errors}")
        return output

    @contextmanager
    def start(
        self, *args: str, folder: str = "project", **streams: Any
    ) -> Iterator["subprocess.Popen[str]"]:
        """The process is killed at the end, if it still runs."""
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE} | streams
        command, directory = [str(self.binary), *args], self.home / folder
        with subprocess.Popen(
            command, env=self.env, cwd=directory, text=True, **streams
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def serve(self) -> Iterator[Server]:
        with self.start("serve", "--port", "0") as process:
            assert process.stdout
            yield Server(process.stdout.readline().split()[-1])

    @contextmanager
    def interface(self, *args: str) -> Iterator[Callable[[str, str], None]]:
        """Gives a function that types keys, and waits for a word to be written to the screen."""
        master, slave = os.openpty()
        os.set_blocking(master, False)
        written = bytearray()

        def read() -> bytearray:
            with suppress(OSError):  # there is nothing yet, or the program has gone
                written.extend(os.read(master, 1 << 16))
            return written

        def type_keys(keys: str, word: str) -> None:
            if keys:
                written.clear()
            os.write(master, keys.encode())
            wait_until(word, lambda: word.encode() in read())

        try:
            streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
            with self.start(*args, start_new_session=True, **streams) as process:
                type_keys("", "❯")
                yield type_keys
                process.terminate()
                wait_until("the end", lambda: read() and process.poll() is not None)
        finally:
            os.close(master)
            os.close(slave)
