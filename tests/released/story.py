"""What the user does in a recorded home. Between them, the sessions hold every kind of change."""

import base64
import json
import sqlite3
from contextlib import closing
from subprocess import DEVNULL
from typing import Any

from model import CUT, LIMIT, STALL, Json, Model, call, say, think
from program import Program, Server, wait_until

KEY = "sk-test-5f0c9a7e41d2"  # the one that the tests' mock wants
ESC = "\x1b[27u"
SETTINGS = {"model": "work/coder", "permission_mode": "auto-edit"}
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="


def prompt(text: str, **settings: Any) -> Json:
    return {"parts": [say(text)], "settings": SETTINGS | settings}


class Session:
    def __init__(self, server: Server, model: Model, name: str) -> None:
        self.server, self.model, self.name = server, model, name

    def post(self, route: str, **fields: Any) -> Any:
        return self.server.post(route, session=self.name, **fields)

    def snapshot(self) -> Any:
        return self.post("session/attach")

    def send(self, text: str, *replies: list[Json], **settings: Any) -> None:
        for blocks in replies:
            self.model.reply(*blocks)
        self.post("session/send", input=prompt(text, **settings))

    def turn(self, text: str, *replies: list[Json], **settings: Any) -> None:
        self.send(text, *replies, **settings)
        self.wait()

    def wait(self, status: str = "idle") -> Any:
        wait_until(f"{self.name}: {status}", lambda: self.snapshot()["status"]["kind"] == status)
        return self.snapshot()

    def wait_for(self, text: str) -> None:
        wait_until(text, lambda: text in json.dumps(self.snapshot()))


class Story:
    def __init__(self, vireo: Program, model: Model) -> None:
        self.vireo, self.model, self.project = vireo, model, vireo.home / "project"

    def play(self) -> None:
        self.set_up()
        with self.vireo.serve() as server:
            self.work(self.create(server, "work"))
            self.branches(self.create(server, "branches"))
            self.cleared(self.create(server, "cleared"))
            self.context(self.create(server, "context"))
            self.queue(self.create(server, "queue"))
            self.create(server, "guest").turn("Hello, guest.", model="acp/guest")
            crashed = self.create(server, "crashed")
            crashed.send("Think it over.", [say("Thinking it"), STALL], [say("Resumed.")])
            crashed.wait_for("Thinking it")
        with self.vireo.serve() as server:
            crashed.server = server
            crashed.wait_for("Resumed.")
            crashed.wait()
        self.interface()
        self.unfinished_turn()

    def create(self, server: Server, name: str) -> Session:
        server.post("session/create", session=name, directory=str(self.project))
        return Session(server, self.model, name)

    def set_up(self) -> None:
        run = self.vireo.run
        run("trust")
        run("plugin", "install")
        run("auth", "login", "gateway")
        run("auth", "login", "work", "team", "--command", "echo dummy")
        run("auth", "login", "work", "personal", stdin=KEY)

    def work(self, session: Session) -> None:
        """Tools, attachments and a subagent. The last turn is there for the tests to undo."""
        (self.project / "dot.png").write_bytes(base64.b64decode(PIXEL))
        todos = [{"text": "Read it", "status": "done"}, {"text": "Fix it", "status": "active"}]
        session.turn(
            "Why does @src/retry.conf give up so soon? See @dot.png",
            [think("It may try only once."), say("Let me look."), call("todo", todos=todos)],
            [call("read", path="src/retry.conf"), call("read", path="dot.png")],
            [
                call("grep", pattern="tries"),
                call("read", path=".env"),
                call("skill", name="release"),
            ],
            [call("task", description="Ask a tester", prompt="Is it tested?", agent="tester")],
            [say("It is not.")],
            [say("It tries **once**: ¡sólo una vez! 一次")],
        )
        session.post(
            "find/add_bookmark",
            message=session.snapshot()["page"]["messages"][-1]["id"],
            name="cause",
        )
        session.post("session/rename", title="Retries")
        note = {"id": "ci-1", "level": "error", "text": "CI is red", "preamble": "CI failed."}
        session.post("session/note", note=note)
        session.post("session/shell", command="echo mine")
        session.wait()

        with (self.project / "AGENTS.md").open("a") as instructions:
            instructions.write("Say what you changed.\n")
        ask = call("question", question="How often?", choices=["2", "3"])
        session.send("/review src/retry.conf", [ask], [say("Three, then.")])
        part = session.wait("waiting")["questions"][0]["part"]
        session.post("session/respond", part=part, response={"answers": ["3"]})
        session.wait()

        (self.project / "old.txt").write_text("Left over.\n")
        edit = call("edit", path="src/retry.conf", old="tries = 1", new="tries = 3")
        changes = [edit, call("write", path="new.txt", content="New.\n")]
        session.send("Fix it.", changes, [call("bash", command="rm old.txt")], [say("Fixed.")])
        part = session.wait("waiting")["approvals"][0]["part"]
        session.post("approval/answer", part=part, answer="always")
        session.wait()

    def branches(self, session: Session) -> None:
        session.turn("Name it.", [call("write", path="name.txt", content="wren\n")], [say("Wren.")])
        session.post("undo/move", to={"back": 1}, extent="files")
        session.turn("Another.", [say("Finch.")])
        session.post("undo/move", to={"back": 1}, extent="both")
        session.turn("A third.", [say("Vireo.")])
        session.post("session/fork", fork="fork")
        Session(session.server, self.model, "fork").turn("Go another way.", [say("Warbler.")])
        for name in ("promoted", "side"):
            self.model.reply(say("A small songbird."))
            session.post("session/ask_aside", fork=name, input=prompt("What is that?"))
            Session(session.server, self.model, name).wait()
        session.server.post("session/promote", session="promoted")
        session.turn(
            "Write it.", [call("write", path="name.txt", content="vireo\n")], [say("Done.")]
        )
        session.post("undo/move", to={"back": 1}, extent="both")

    def cleared(self, session: Session) -> None:
        session.turn("Forget this.", [say("Forgotten.")])
        session.post("session/clear", force=False)

    def context(self, session: Session) -> None:
        session.post("session/compact", settings=SETTINGS)
        session.wait()
        schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}}
        session.turn("Is all well?", [say("Yes.")], [say('{"ok": true}')], schema=schema)
        counting = call("bash", command="seq 2500")
        session.turn("Count.", [counting], [say("Counted.")], permission_mode="full-access")
        session.turn("Good.", [say("Thanks.")])
        session.turn("Now in a small window.", [say("It fits.")], model="work/narrow")
        self.model.reply(say("We counted to 2,500."))
        session.post("session/compact", settings=SETTINGS, focus="numbers")
        session.wait()
        session.turn("Keep this.", [say("Drop this.")])
        session.turn("Shorten this.", [say("As you wish.")])
        messages = session.snapshot()["page"]["messages"]
        summary = {"treatment": "summarised", "text": "Shortened.", "tokens": 3}
        treatments: list[Json] = [{"treatment": "pinned"}, {"treatment": "dropped"}, summary]
        edits = [
            treatment | {"part": {"message": message["id"], "index": 0}}
            for message, treatment in zip(messages[-4:-1], treatments, strict=True)
        ]
        session.post("context/edit", settings=SETTINGS, edits=edits)

    def queue(self, session: Session) -> None:
        """Setbacks, and what is sent during a turn. One message stays in the queue."""
        session.turn("Try twice.", [say("Lost"), CUT], [say("The second try.")])
        session.turn("Fail.", [say("")])
        session.send("Hit the limit.", [LIMIT])
        session.wait("limited")
        session.post("session/interrupt")
        session.wait()
        session.send("Push.", [call("bash", command="git push")], [say("Not pushing"), STALL])
        part = session.wait("waiting")["approvals"][0]["part"]
        session.send("Never mind.")
        session.send("Then rest.")
        (first, _), (second, _) = session.snapshot()["queue"]
        session.post("session/unqueue", input=first)
        session.post("session/requeue", id=second, input=prompt("Then tidy up."))
        session.post("session/send", input=prompt("Not yet.") | {"delivery": "steer"})
        session.post("approval/answer", part=part, answer={"deny": {"message": "No."}})
        session.wait_for("Not pushing")
        session.post("session/interrupt")
        session.wait()

    def interface(self) -> None:
        """Prompt history, a mark, a review, an unsaved file, plugins' data and a draft."""
        self.model.reply(say("Welcome."))
        with self.vireo.interface() as type_keys:
            type_keys("A first prompt.\r", "Welcome.")
        with self.vireo.interface("--session", "work") as type_keys:
            type_keys("", "Fixed.")
            type_keys(f"/jot Buy milk.\r{ESC}:plugin disable vireo.footer\r:diff\r", "Left")
            type_keys("gl/tries\rgcc", "omment")
            type_keys("Why three?\r", "three?")
            type_keys(f"q:e src/retry.conf\rjmRA # unsaved{ESC}", "unsaved")
            type_keys(":focus.insert\rA draft to keep.", "keep.")

    def unfinished_turn(self) -> None:
        """In another project, since a server resumes those of its own."""
        self.model.reply(call("read", path="README.txt"))
        self.model.reply(say("Half a sen"), STALL)
        with (
            self.vireo.start("run", "What is here?", folder="other", stderr=DEVNULL) as process,
            closing(sqlite3.connect(self.vireo.home / ".local/share/vireo/vireo.db")) as database,
        ):
            assert process.stdin
            process.stdin.close()
            saved = "SELECT 1 FROM partials WHERE part LIKE '%Half a sen%'"
            wait_until("a partial reply", lambda: database.execute(saved).fetchall())
