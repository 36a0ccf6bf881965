"""Has a release fill a home, and keeps what it stored. Usage: record.py VIREO tests/released/VERSION

It starts from that folder's written/, and makes stored/, answers.jsonl and names.txt.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from model import Json, Model
from names import names
from program import Program
from story import Story

# The tests put their own home and model in place of these.
HOME = Path("/tmp/vireo-released")
MODEL_URL = "https://llm.example.com/v1"
# What vireo makes again, and what is not vireo's.
LEFT_OUT = ("*lock", "in-use", "locks", "engines", "*.log", ".git", "git", "*-shm", "*-wal")
KEPT = (".config", ".local", "project")


def prepare(vireo: Program, written: Path, model: Model) -> None:
    shutil.copytree(written, HOME, dirs_exist_ok=True)
    shutil.copy(Path(__file__).parents[1] / "servers/acp.py", HOME)
    (HOME / "project/.git").mkdir()
    config = HOME / ".config/vireo/config.toml"
    local = "".join(
        f'[provider.{name}]\nbase_url = "{MODEL_URL}"\n'
        for name in ("ollama", "lmstudio", "llamacpp", "vllm")
    )
    config.write_text((config.read_text() + local).replace(MODEL_URL, model.url))
    (HOME / ".gitconfig").write_text(
        f'[url "{HOME}/upstream"]\ninsteadOf = https://example.com/acme/shout.git\n'
        "[user]\nname = vireo\nemail = vireo@example.com\n"
    )
    for words in ("init --quiet", "add .", "commit --quiet --message Release", "tag v1.2.3"):
        subprocess.run(["git", *words.split()], cwd=HOME / "upstream", env=vireo.env, check=True)


def stored(query: str) -> set[str]:
    with closing(sqlite3.connect(HOME / ".local/share/vireo/vireo.db")) as database:
        return {value for (value,) in database.execute(query)}


def answers(vireo: Program) -> Iterator[Json]:
    """What this release reads from its own home. Later ones must say all of it, and may say more."""
    project = {"directory": str(HOME / "project")}
    requests: list[tuple[str, Json]] = [
        *((route, project) for route in ("session/list", "find/bookmarks", "approval/list_rules")),
        ("find/search", project | {"query": "warbler"}),
        ("inbox/list", {}),
        ("diff/hunks", {"scope": {"session": {"session": "work"}}}),
        ("undo/staging", {"session": "branches"}),
        ("session/tree", {"session": "branches"}),
    ]
    for session in sorted(stored("SELECT id FROM sessions")):
        requests.append(("session/attach", {"session": session}))
        requests.append(("session/catch_up", {"session": session, "after": 1}))
    with vireo.serve() as server:
        for route, body in requests:
            yield {"route": route, "body": body, "answer": server.post(route, **body)}
    for line in (
        "session list --json",
        "session export fork --format json",
        "session usage --by model --json",
        "auth list --json",
        "plugin list --json",
    ):
        yield {"command": line, "answer": json.loads(vireo.run(*line.split()))}


def keep(written: Path, target: Path) -> None:
    """Copies the files that are new or changed."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copy(written / ".config/vireo/config.toml", HOME / ".config/vireo")
    for file in (file for name in KEPT for file in (HOME / name).rglob("*") if file.is_file()):
        name = file.relative_to(HOME)
        is_left_out = any(Path(part).match(it) for part in name.parts for it in LEFT_OUT)
        is_as_written = (written / name).exists() and (
            written / name
        ).read_bytes() == file.read_bytes()
        if (not is_left_out or name.name == "vireo.lock") and not is_as_written:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / name)


def main() -> None:
    binary, release = map(Path, sys.argv[1:])
    vireo, model, all_names = Program(binary, HOME), Model(), names(binary)
    HOME.mkdir(mode=0o700)
    try:
        prepare(vireo, release / "written", model)
        Story(vireo, model).play()
        kinds = {name.split()[1] for name in all_names if name.startswith("change ")}
        if missing := kinds - stored("SELECT change ->> 'type' FROM events"):
            sys.exit(f"story.py has to make these changes too: {', '.join(sorted(missing))}")
        lines = [json.dumps(it, ensure_ascii=False, separators=(",", ":")) for it in answers(vireo)]
        (release / "answers.jsonl").write_text("\n".join(lines) + "\n")
        (release / "names.txt").write_text("\n".join(all_names) + "\n")
        accounts = HOME / ".local/share/vireo/accounts.json"
        accounts.write_text(accounts.read_text().replace(model.url, MODEL_URL))
        keep(release / "written", release / "stored")
    finally:
        shutil.rmtree(HOME)


if __name__ == "__main__":
    main()
