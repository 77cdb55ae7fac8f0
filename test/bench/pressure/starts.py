"""A stream of small starts of normal priority, to see how long the one master keeps any of them waiting."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

from figures import Figure, Limit
from harness import Database, sql, task

BUDGET = Limit("budget", 0.05)
PAUSE_SECONDS = 0.002


@dataclass(frozen=True)
class Start:
    run_id: int
    commit_seconds: float
    wait_seconds: float  # from the return of the commit until a client sees that the run has begun


def start_until(db: Database, is_over: Event) -> list[Start]:
    starts: list[Start] = []
    while not starts or not is_over.wait(PAUSE_SECONDS):
        began = time.perf_counter()
        run_id = db.start("small")
        committed = time.perf_counter()
        while db.state(run_id) == "SUBMITTED":
            time.sleep(PAUSE_SECONDS)
        starts.append(Start(run_id, committed - began, time.perf_counter() - committed))
    return starts


@contextmanager
def stream_of_starts(db: Database, name: str, figures: list[Figure]) -> Iterator[None]:
    """Adds the worst wait during the block to the figures, and the worst commit, which shows what the disk did."""
    db.define("small", task("only", sql("SELECT 1")))
    is_over = Event()
    with ThreadPoolExecutor(1) as pool:
        starter = pool.submit(start_until, db.connect(), is_over)
        try:
            yield
        finally:
            is_over.set()
    starts = starter.result()
    assert all(db.state(start.run_id) in ("RUNNING", "SUCCESS") for start in starts)
    waits = sorted(start.wait_seconds for start in starts)
    figures += [
        Figure(name, waits[-1], BUDGET, target=1),
        Figure(f"  p99 of {len(waits)}", waits[len(waits) * 99 // 100], BUDGET),
        Figure("  the caller's own worst commit", max(start.commit_seconds for start in starts), BUDGET),
    ]
