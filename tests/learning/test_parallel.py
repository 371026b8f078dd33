"""In a process of its own, since one with threads, as pytest may be, does not fork."""

import subprocess
import sys

import pytest

PRELUDE = """
import os, signal, threading, time
from radard.errors import RadardError
from radard.learning.parallel import parallel_map
os.sched_getaffinity = lambda _: {0, 1}
def run(function, items=range(4)):
    try:
        print(*parallel_map(function, items, ""))
    except RadardError as error:
        print(error)
def refuse(_):
    raise RadardError("refused")
parent = os.getpid()
"""


def printed(code):
    return subprocess.check_output([sys.executable, "-c", PRELUDE + code], text=True, timeout=120).strip()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("run(lambda n: n * (os.getpid() != parent), range(99))", " ".join(map(str, range(99)))),
        ("run(lambda _: {*parallel_map(lambda _: os.getppid(), 'ab', '')} == {parent}, 'ab')", "True True"),
        (
            "threading.Thread(target=signal.pause, daemon=True).start(); run(lambda _: os.getpid() - parent)",
            "0 0 0 0",
        ),
        (
            "print(parent in [n for _ in range(9) for n in parallel_map(lambda _: os.getpid(), 'ab', '')])",
            "False",
        ),
        ("run(refuse)", "refused"),
        ("run(lambda _: os._exit(1))", "a worker was killed"),
    ],
    ids=["in order", "not nested", "not with threads", "again", "error", "death"],
)
def test_work_is_shared_where_that_is_safe(code, expected):
    assert printed(code).startswith(expected)


def test_workers_end_with_their_parent():
    code = "run(lambda _: (os.write(1, b'%d\\n' % os.getpid()), time.sleep(200)))"
    with subprocess.Popen([sys.executable, "-c", PRELUDE + code], stdout=subprocess.PIPE) as parent:
        workers = {int(parent.stdout.readline()) for _ in range(2)}
        parent.kill()
        assert len(workers - {parent.pid}) == 2
        # The pipe closes when the last of them has gone.
        assert parent.communicate(timeout=60)[0] == b""
