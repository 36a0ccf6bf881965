"""Checks that an installed binary does its main job by itself. Usage: installed.py VIREO"""

import sys
import tempfile
from pathlib import Path

from model import Model, call, say
from program import Program


def check(vireo: Program) -> None:
    model, project = Model(), vireo.home / "project"
    project.mkdir()
    vireo.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy"}
    vireo.run("config", "set", "model", "anthropic/coder")
    vireo.run("config", "set", "small_model", "anthropic/titler")

    model.reply(call("bash", command="echo $((6 * 7)) > answer"))
    model.reply(say("Written."))
    assert vireo.run("run", "--permission-mode", "full-access", "Work it out.") == "Written.\n"
    assert (project / "answer").read_text() == "42\n"

    assert "Usage: vireo" in vireo.run("--help")
    for shell in ("bash", "zsh", "fish"):
        assert "permission-mode" in vireo.run("completions", shell)
    vireo.run("man", "man1")
    assert ".TH vireo-run 1" in (project / "man1/vireo-run.1").read_text()
    vireo.run("plugin", "new", "demo")
    assert "1 passed" in vireo.run("plugin", "test", "demo")

    model.reply(say("Greetings."))
    with vireo.interface() as type_keys:
        type_keys("Hello.\r", "Greetings.")
        type_keys("\x1b[27u:help sandbox\r", "confined")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Program(Path(sys.argv[1]), Path(scratch)))
