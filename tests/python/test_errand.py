"""The Python module, against the built programs. mod.rs runs each class in a home of its own."""

import asyncio
import dataclasses
import datetime
import enum
import functools
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import errand
from errand._tools import Function

NO_MODEL = ["--tiers", "fast,cache,template"]
ran = []


@errand.tool(phrases=["dim to {level}"])
def dim(level: Annotated[int, {"minimum": 0, "maximum": 100}]) -> str:
    """Set the lamp's brightness, in percent."""
    ran.append(level)
    return f"dimmed to {level}"


@errand.tool(permission="safe", phrases=["double {number}"])
def double(number: int) -> int:
    """Double a number."""
    return 2 * number


class Room(enum.Enum):
    KITCHEN = enum.auto()
    HALL = enum.auto()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def processes_with(mark):
    """The live processes whose environment has this mark."""
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"TEST_MARK={mark}".encode() in file.read_bytes():
                found.append(int(file.parent.name))
        except OSError:
            pass
    return found


class InHome(unittest.TestCase):
    def setUp(self):
        home = tempfile.TemporaryDirectory()
        self.addCleanup(home.cleanup)
        os.environ["ERRAND_HOME"] = home.name
        os.chdir(home.name)
        ran.clear()

    def app(self, *tools, options=NO_MODEL, **keywords):
        app = errand.Errand(tools=tools, options=options, **keywords)
        self.addCleanup(app.close)
        return app

    def audit(self):
        return [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]


class Schemas(unittest.TestCase):
    def test_hints_and_each_style_of_docstring(self):
        def book(
            room: Room,
            day: datetime.date,
            guests: list[str],
            note: str | None,
            size: Literal["small", "large"] = "small",
            length: datetime.timedelta | None = None,
            quiet=False,
        ):
            return room, day, guests, note, size, length, quiet

        styles = [
            "Book\na room.\n\nArgs:\n    room (Room): Which\n        one.\n    day: When.\n\nReturns:\n    Nothing.",
            "Book\na room.\n\nParameters\n----------\nroom : Room\n    Which\n    one.\nday\n    When.",
            "Book\na room.\n\n:param Room room: Which\n    one.\n:param day: When.\n:returns: Nothing.",
        ]
        properties = {
            "room": {"type": "string", "enum": ["kitchen", "hall"], "description": "Which one."},
            "day": {"type": "string", "format": "date", "description": "When."},
            "guests": {"type": "array", "items": {"type": "string"}},
            "note": {"type": "string"},
            "size": {"type": "string", "enum": ["small", "large"], "default": "small"},
            "length": {"type": "number", "description": "in seconds"},
            "quiet": {"type": "boolean", "default": False},
        }
        parameters = {"type": "object", "properties": properties, "required": ["room", "day", "guests"]}
        for book.__doc__ in styles:
            entry = Function(book).entry
            self.assertEqual(entry, {"name": "book", "description": "Book a room.", "parameters": parameters})
        called = Function(book).call({"room": "hall", "day": "2027-03-01", "guests": ["Ana"], "length": 90})
        minutes = datetime.timedelta(seconds=90)
        self.assertEqual(called, (Room.HALL, datetime.date(2027, 3, 1), ["Ana"], None, "small", minutes, False))

    def test_methods_partials_and_dataclasses(self):
        @dataclasses.dataclass
        class Point:
            x: float
            y: float = 0.0

        class Robot:
            @errand.tool(permission="dangerous")
            def move(self, to: Point):
                return to

        def send(text: str, token: str):
            return text, token

        move = Function(Robot().move)
        self.assertEqual((move.entry["permission"], move.call({"to": {"x": 1}})), ("dangerous", Point(1.0)))
        fixed = Function(errand.tool(functools.partial(send, token="t0p")))
        self.assertNotIn("t0p", json.dumps(fixed.entry))
        self.assertEqual((fixed.name, fixed.call({"text": "hi"})), ("send", ("hi", "t0p")))

    def test_what_cannot_be_a_tool_is_named(self):
        def untyped(a):
            pass

        def odd(lock: threading.Thread):
            pass

        for function, words in [(untyped, "`a`: it has no type hint"), (odd, "`lock`"), (lambda: 1, "no name")]:
            with self.assertRaisesRegex(errand.CatalogueError, words):
                Function(function)


class Running(InHome):
    def test_functions_and_files_are_validated_approved_and_audited(self):
        Path("tools.toml").write_text('[[tools]]\nname = "greet"\nphrases = ["greet"]\nrun = ["echo", "hello"]')
        Path("errand.toml").write_text("run.validators = [{run = ['sh', '-c', '! grep -o 13']}]")
        asked = []
        app = self.app(dim, double, "tools.toml", approve=lambda question: asked.append(question) or len(asked) != 2)
        self.assertEqual(app.decide("dim to thirty").commands[0].params, {"level": 30})
        self.assertEqual((ran, asked), ([], []))
        results = [app.run(text).results[0] for text in ["dim to 30", "dim to 40", "dim to 13", "double 4", "greet"]]
        self.assertEqual([one.code for one in results], [None, "person_said_no", "validator_refused", None, None])
        self.assertEqual([results[at].output for at in (0, 3, 4)], ["dimmed to 30", 8, "hello"])
        self.assertEqual((app.run("dim to 300").status, ran), ("declined", [30]))
        self.assertEqual(
            (asked[0].method, asked[0].params, asked[0].permission), ("dim", {"level": 30}, "needs_confirm")
        )
        approvals = [record["approved_by"] for record in self.audit() if record["status"] == "done"]
        self.assertEqual(approvals, ["python", "safe", "python"])

    def test_only_true_approves(self):
        denied = self.app(dim).run("dim to 5").results[0]
        self.assertEqual((denied.status, denied.code), ("denied", "needs_approval"))
        self.assertIn("`approve`", denied.output)
        for approver, kind in [(lambda _: "no", TypeError), (lambda _: 1 / 0, ZeroDivisionError)]:
            app = self.app(dim, double, approve=approver)
            self.assertRaises(kind, app.run, "dim to 5")
            self.assertEqual(app.run("double 2").results[0].output, 4)
        self.assertEqual(ran, [])

    def test_an_approver_is_never_asked_about_a_guess(self):
        answer = {"status": "ok", "confidence": 0.5, "commands": [{"method": "dim", "params": {"level": 5}}]}
        worker = ["sh", "-c", f"while read -r line; do echo '{json.dumps(answer)}'; done"]
        Path("errand.toml").write_text(f"route.local_worker = {{ command = {json.dumps(worker)}, on_machine = true }}")
        decision = self.app(dim, options=["--yes"], approve=self.fail).run("set the brightness to 5")
        self.assertEqual(
            (decision.status, decision.guess[0].method, decision.results, ran), ("declined", "dim", [], [])
        )

    def test_whatever_a_function_does_is_its_result(self):
        async def later():
            return {"on": datetime.date(2027, 3, 1), "room": Room.HALL, "mean": float("nan")}

        def broken():
            raise KeyError("fuse")

        def nested():
            return app.run("double 21").results[0].output

        def huge():
            return "x" * (33 << 20)

        functions = [later, broken, nested, huge]
        app = self.app(double, *[errand.tool(one, permission="safe", phrases=[one.__name__]) for one in functions])

        async def in_a_loop():
            return app.run("later").results[0].output

        self.assertEqual(asyncio.run(in_a_loop()), {"on": "2027-03-01", "room": "hall", "mean": None})
        result = app.run("broken").results[0]
        self.assertEqual((result.status, result.output), ("failed", "KeyError: 'fuse'"))
        self.assertIn("32 MiB", app.run("huge").results[0].output)
        self.assertEqual(app.run("nested").results[0].output, 42)

    def test_an_entered_scene_holds(self):
        enter = errand.tool(lambda: None, name="enter", permission="safe", phrases=["enter"], enters_scene="lab")
        mix = errand.tool(lambda: "mixed", name="mix", permission="safe", phrases=["mix"], scenes=["lab"])
        app = self.app(enter, mix)
        self.assertEqual([app.run(text).status for text in ["mix", "enter", "mix"]], ["declined", "ok", "ok"])

    def test_errors_have_types(self):
        Path("bad.toml").write_text("route.mode = 7")
        self.assertRaisesRegex(errand.ConfigError, "route.mode", self.app, dim, config="bad.toml")
        self.assertRaisesRegex(errand.CatalogueError, "absent.toml", self.app, "absent.toml")
        self.assertRaisesRegex(errand.CatalogueError, "dim", self.app, dim, dim)
        self.assertRaisesRegex(errand.CatalogueError, "permission", self.app, errand.tool(dim, permission="sometimes"))
        app = self.app(dim)
        self.assertRaises(errand.RequestError, app.decide, " ")
        self.assertRaises(errand.RequestError, app.session("a\nb").decide, "dim to 5")
        self.assertRaises(errand.DeadlineError, app.run, "dim to 5", deadline=datetime.datetime(2001, 1, 1))
        self.assertRaisesRegex(TypeError, "`privat`", app.decide, "dim to 5", privat=True)
        self.assertRaises(errand.ModelError, self.app(dim, options=[], mode="remote").decide, "hello")
        app.close()
        self.assertRaisesRegex(errand.ProcessError, "closed", app.decide, "dim to 5")

    def test_a_session_or_a_history_can_be_corrected(self):
        app = self.app(dim, approve=lambda _: True)
        first = app.decide("dim to 30", meta={"row": 1}, private=True)
        second = app.decide("no, I meant 50", history=[first])
        self.assertEqual((first.meta, second.commands[0].params, second.private), ({"row": 1}, {"level": 50}, True))
        app.session("a").run("dim to 30")
        self.assertEqual(app.session("b").run("no, I meant 60").status, "declined")
        self.assertEqual(
            self.app(dim, approve=lambda _: True).session("a").run("no, I meant 70").corrects["method"], "dim"
        )
        app.session("a").delete()
        self.assertEqual((app.session("a").run("no, I meant 80").status, ran), ("declined", [30, 70]))


class Many(InHome):
    def test_answers_are_lazy_and_in_order(self):
        app, pulled = self.app(double), []
        answers = app.decide_many(pulled.append(number) or f"double {number}" for number in itertools.count())
        self.assertEqual(pulled, [])
        self.assertEqual((next(answers).id, len(pulled)), (1, 8))
        numbers = [decision.commands[0].params["number"] for decision in itertools.islice(answers, 1400)]
        self.assertEqual(numbers, list(range(1, 1401)))
        self.assertLess(len(pulled), 1401 + 1024 + 1)
        self.assertEqual(app.decide("double 7").commands[0].params, {"number": 7})

    def test_a_bad_item_keeps_its_place_and_a_bad_source_loses_no_answer(self):
        def source():
            yield from ["double 1", None, float("nan"), "{not\njson", "\ud800", {"input": "double 2", "id": "x"}]
            raise OSError("the disk")

        answers = []
        with self.assertRaisesRegex(OSError, "the disk"):
            answers.extend(self.app(double).decide_many(source()))
        self.assertEqual([one.status for one in answers], ["ok", "error", "error", "declined", "error", "ok"])
        self.assertEqual([one.id for one in answers], [1, 2, 3, 4, 5, "x"])

    def test_threads_get_their_own_answers_and_do_not_wait_for_each_other(self):
        together = threading.Barrier(8, timeout=60)

        @errand.tool(permission="safe", phrases=["meet"])
        def meet():
            together.wait()
            return threading.get_ident()

        app = self.app(double, meet)

        def work(number):
            self.assertEqual(app.run("meet").results[0].output, threading.get_ident())
            many = app.decide_many([f"double {number}"] * 10)
            self.assertEqual({one.commands[0].params["number"] for one in many}, {number})
            return app.run(f"double {number}").results[0].output

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(list(pool.map(work, range(16))), list(range(0, 32, 2)))


class Ending(InHome):
    PROGRAM = """
        import errand, os, pathlib, signal
        # A shell's background job starts with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        app = errand.Errand("tools.toml", env={"TEST_MARK": os.getcwd()})
        if os.fork() == 0:
            assert app.run("ping").results[0].output == "pong"
            app.close()
            pathlib.Path("forked").touch()
            os.read(0, 1)
            os._exit(0)
        app.decide("a sentence for the model")
        try:
            app.run("linger")
        except KeyboardInterrupt:
            print(app.run("ping").results[0].output, flush=True)
            raise
    """
    TOOLS = """
        tools = [
            { name = "linger", permission = "safe", phrases = ["linger"], run = ["sh", "-c", "touch busy; sleep 600"] },
            { name = "ping", permission = "safe", phrases = ["ping"], run = ["echo", "pong"] },
        ]
    """

    def test_nothing_outlives_python_even_while_a_forked_child_does(self):
        Path("tools.toml").write_text(self.TOOLS)
        worker = ["sh", "-c", """while read -r line; do echo '{"status": "reply", "reply": "hi"}'; done"""]
        Path("errand.toml").write_text(f"route.local_worker = {{ command = {json.dumps(worker)}, on_machine = true }}")
        for ending, said in [(signal.SIGINT, b"pong\n"), (signal.SIGKILL, b"")]:
            command = [sys.executable, "-c", textwrap.dedent(self.PROGRAM)]
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            with subprocess.Popen(command, env={**os.environ, "TMPDIR": "."}, **pipes) as program:
                wait_until(lambda: Path("busy").exists() and Path("forked").exists())
                self.assertGreaterEqual(len(processes_with(os.getcwd())), 3)
                program.send_signal(ending)
                wait_until(lambda: not processes_with(os.getcwd()))
                self.assertEqual(program.communicate()[0], said)
            self.assertEqual(list(Path().glob("errand-*")), [])
            os.remove("busy")
            os.remove("forked")

    def test_a_crash_costs_one_call_and_repeats_no_function(self):
        @errand.tool(permission="safe", phrases=["crash"])
        def crash():
            ran.append("crash")
            os.kill(*processes_with(os.getcwd()), signal.SIGKILL)
            wait_until(lambda: not processes_with(os.getcwd()))

        app = self.app(double, crash, env={"TEST_MARK": os.getcwd()})
        self.assertRaises(errand.ProcessError, app.run, "crash")
        self.assertEqual((app.run("double 2").results[0].output, ran), (4, ["crash"]))
        app.close()
        self.assertEqual(processes_with(os.getcwd()), [])


class Teaching(InHome):
    """These use the real models."""

    def test_a_function_is_called_with_its_own_types(self):
        def book_room(room: Room, day: datetime.date):
            """Book a room for a day."""
            ran.append((room, day))

        app = self.app(book_room, double, options=[], approve=lambda _: True)
        app.run("book the kitchen for March 3", now="2027-03-01T09:00:00+01:00")
        self.assertEqual(ran, [(Room.KITCHEN, datetime.date(2027, 3, 3))])

    def test_ctrl_c_ends_the_teaching_and_a_bad_case_is_named(self):
        app = self.app(dim, double, options=[], env={"TEST_MARK": os.getcwd()})
        self.assertRaisesRegex(errand.TeachingError, "brighten", app.teach, [("more light", "brighten")])
        cases = [(f"{verb} to {level}", dim, {"level": level}) for verb in ("fade", "glow") for level in range(9)]
        cases += [(f"twice {number}", double, {"number": number}) for number in range(9)]

        def interrupt(progress):
            self.assertLess(progress.done, progress.total)
            raise KeyboardInterrupt

        # The first progress comes after a hundredth of the steps.
        self.assertRaises(KeyboardInterrupt, app.teach, cases, progress=interrupt, options=["--steps", "1000"])
        wait_until(lambda: len(processes_with(os.getcwd())) == 1)
        self.assertEqual(list(Path().glob("students/*.student")), [])
