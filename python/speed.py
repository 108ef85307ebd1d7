"""Times `decide_many` against the same sentences as a file on agent-route's stdin, both through a student.

PYTHONPATH=python PATH=target/release:$PATH python3 python/speed.py [COUNT]
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import errand
from errand._process import find_program

FIXTURES = Path(__file__).parent.parent / "fixtures/student"
OPTIONS = ["--tools", f"{FIXTURES}/tools.json", "--tiers", "taught", "--student", f"{FIXTURES}/format-1.student"]
COUNT = int(sys.argv[1]) if sys.argv[1:] else 5000
SENTENCES = [f"{'please ' * (index % 3)}open the {('north', 'south')[index % 2]} vent" for index in range(COUNT)]


def as_a_file() -> int:
    done = subprocess.run(
        [find_program(), *OPTIONS], input="\n".join(SENTENCES).encode(), capture_output=True, check=True
    )
    return done.stdout.count(b'"status":"ok"')


def through_python() -> int:
    with errand.Errand(options=OPTIONS) as app:
        return sum(decision.status == "ok" for decision in app.decide_many(SENTENCES))


def seconds(way: Callable[[], int]) -> float:
    start = time.perf_counter()
    if way() != COUNT:
        raise SystemExit(f"{way.__name__}: the student did not serve every sentence")
    return time.perf_counter() - start


file, many = map(min, zip(*[(seconds(as_a_file), seconds(through_python)) for _ in range(3)], strict=True))
print(f"{COUNT} sentences, best of 3: file {file:.2f} s, decide_many {many:.2f} s, ratio {many / file:.2f}")
