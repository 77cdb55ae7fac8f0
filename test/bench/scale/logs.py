"""Ten times as long a log, to store and to read back."""

import base64
import random
import threading
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Limit, Study, Unit, growth
from footprint import anonymous_bytes, children_of
from harness import Database, Installation, shell, task
from servers import master_pid, new_server

USUAL_MB = 10
DEFAULT_CAP = 10 * 1024 * 1024
WIDTH = 99  # and a newline
LINES_PER_MB = 1_000_000 // (WIDTH + 1)
READERS = {
    "task_log": "SELECT count(*), sum(length(line)) FROM dsched.task_log(%s, 'print') AS line",
    "follow_log": "SELECT count(*), sum(length(line)) FROM dsched.follow_log(%s, 'print', 1)",
}


@dataclass(frozen=True)
class Costs:
    seconds_per_mb: dict[str, float]
    peak_bytes: dict[str, int]


class Peaks(AbstractContextManager["Peaks"]):
    """Watches the private memory of some groups of programs.  The kernel's own peak would count shared buffers."""

    def __init__(self, groups: dict[str, list[int]]) -> None:
        self.groups = groups
        self.bytes = dict.fromkeys(groups, 0)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()

    def _watch(self) -> None:
        while not self._ended.wait(0.005):
            for name, pids in self.groups.items():
                self.bytes[name] = max(self.bytes[name], anonymous_bytes(pids))

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()


def define_printer(db: Database, directory: Path, megabytes: int) -> None:
    """Its lines are random text, which compresses far less than a real log."""
    text = base64.b64encode(random.Random(0).randbytes(WIDTH * LINES_PER_MB))
    path = directory / "megabyte"
    path.write_bytes(b"".join(text[n * WIDTH : (n + 1) * WIDTH] + b"\n" for n in range(LINES_PER_MB)))
    path.chmod(0o644)
    db.define("printer", task("print", shell("cat" + f" {path}" * megabytes)))


def run_printer(db: Database) -> int:
    run_id = db.start("printer")
    assert db.wait(run_id, timeout=100) == "SUCCESS"
    return run_id


def measure(installation: Installation, megabytes: int) -> Costs:
    with new_server(installation, {"dsched.max_log_size": "200MB"}) as db:
        db.run("warm_up", task("print", shell("echo")))
        define_printer(db, installation.new_directory("logs"), megabytes)
        worker = db.value("SELECT pid FROM dsched.workers")
        reader = db.value("SELECT pg_backend_pid()")
        groups = {"master": [master_pid(db)], "worker": [worker, *children_of(worker)], "reader": [reader]}
        with Peaks(groups) as peaks:
            began = time.perf_counter()
            run_id = run_printer(db)
            seconds = {"storing": time.perf_counter() - began}
            for name, query in READERS.items():
                began = time.perf_counter()
                assert db.row(query, run_id) == (megabytes * LINES_PER_MB, megabytes * LINES_PER_MB * WIDTH)
                seconds[name] = time.perf_counter() - began
    return Costs({name: total / megabytes for name, total in seconds.items()}, peaks.bytes)


def kept_by_default(installation: Installation, megabytes: int) -> int:
    with new_server(installation) as db:
        define_printer(db, installation.new_directory("logs"), megabytes)
        query = "SELECT sum(length(line) + 1) FROM dsched.task_log(%s, 'print') AS line"
        kept = int(db.value(query, run_printer(db)))
    assert kept > 0.99 * DEFAULT_CAP
    return kept


def logs(installation: Installation) -> list[Figure]:
    usual, tenfold = measure(installation, USUAL_MB), measure(installation, 10 * USUAL_MB)
    cap = Limit("the cap", DEFAULT_CAP, Unit.BYTES)
    return [
        *(
            growth(f"100 MB log: {name}, a MB", usual.seconds_per_mb[name], seconds)
            for name, seconds in tenfold.seconds_per_mb.items()
        ),
        *(
            growth(f"100 MB log: {name}'s peak memory", usual.peak_bytes[name], peak, Unit.BYTES)
            for name, peak in tenfold.peak_bytes.items()
        ),
        # A line of ours says what was left out.
        Figure("100 MB log: kept by default", kept_by_default(installation, 10 * USUAL_MB), cap, target=1.001),
    ]


STUDIES: dict[str, Study] = {"logs": logs}
