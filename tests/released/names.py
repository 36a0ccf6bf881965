"""Prints every name that users, plugins and clients can rely on, one a line. Usage: names.py VIREO

It asks the running program, and reads no source.
"""

import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from program import Program, Server, wait_until

HERE = Path(__file__).parent


def command_line(vireo: Program, *command: str) -> Iterator[str]:
    """A command with its flags and their values, and then the commands under it."""
    page, name = vireo.run(*command, "-h"), " ".join(["vireo", *command])
    yield f"cli {name}"
    sections = dict(re.findall(r"^([\w ]+):\n((?:  .*\n)+)", page, re.MULTILINE))
    options = sections["Options"] + sections["Global options"]
    for short, long in re.findall(r"^ {2,6}(?:(-\w)\b,? ?)?(--[\w-]+)?", options, re.MULTILINE):
        yield from (f"cli {name} {flag}" for flag in (short, long) if flag)
    for values in re.findall(r"\[possible values: (.*?)\]", " ".join(page.split())):
        yield from (f"cli {name} ={value}" for value in values.split(", "))
    commands = sections.get("Commands", "")
    yield from (f"cli {name} {alias}" for alias in re.findall(r"\[alias: (\w+)\]", commands))
    for below in re.findall(r"^  (\w[\w-]*)", commands, re.MULTILINE):
        if below != "help":
            yield from command_line(vireo, *command, below)


def http(server: Server) -> Iterator[str]:
    """Routes with the fields that they take, and the words that tell replies and events apart."""
    document = server.get("openapi.json")
    schemas = document["components"]["schemas"]
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield f"route {method.upper()} {path}"
            content = operation.get("requestBody", {}).get("content", {})
            body = content.get("application/json", {}).get("schema", {})
            body = schemas.get(body.get("$ref", "").rpartition("/")[2], body)
            yield from (f"route {method.upper()} {path} {it}" for it in body.get("properties", {}))
    yield from (f"change {word}" for word in constants(schemas["Record"]))
    yield from (f"failure {word}" for word in constants(schemas["FailureCode"]))


def constants(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from [schema["const"]] if "const" in schema else schema.get("enum", [])
        schema = list(schema.values())
    if isinstance(schema, list):
        for inner in schema:
            yield from constants(inner)


def names(binary: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        vireo = Program(binary, Path(scratch))
        config, listed = vireo.home / ".config/vireo", vireo.home / "server-names"
        for folder in (config, vireo.home / "project"):
            folder.mkdir(parents=True)
        # With a model named, vireo looks for no server on this host.
        (config / "config.toml").write_text('model = "anthropic/none"')
        found = {*command_line(vireo), *vireo.run("-l", str(HERE / "names.lua")).splitlines()}
        found |= {
            f"scope {mapping['scope']}" for mapping in json.loads(vireo.run("keys", "--json"))
        }

        (config / "server.lua").write_text((HERE / "names.lua").read_text())
        with vireo.serve() as server:
            found |= {*http(server)}
            server.post("plugin/list")
            wait_until("the server's Lua", listed.exists)
        return sorted(found | {*listed.read_text().splitlines()})


if __name__ == "__main__":
    print("\n".join(names(Path(sys.argv[1]))))
