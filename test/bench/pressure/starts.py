"""A stream of small starts of normal priority, to see how long the one master keeps any of them waiting."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from figures import Figure, Limit
from harness import Database, sql, task

BUDGET = Limit("budget", 0.05)
PAUSE_SECONDS = 0.002


def start_until(db: Database, is_over: Event) -> dict[int, float]:
    """Returns each run's wait, from the return of its commit until a client sees that it has begun."""
    waits: dict[int, float] = {}
    while not waits or not is_over.wait(PAUSE_SECONDS):
        run_id = db.start("small")
        committed = time.perf_counter()
        while db.state(run_id) == "SUBMITTED":
            time.sleep(PAUSE_SECONDS)
        waits[run_id] = time.perf_counter() - committed
    return waits


@contextmanager
def stream_of_starts(db: Database, name: str, figures: list[Figure]) -> Iterator[None]:
    """Adds the worst wait during the block to the figures."""
    db.define("small", task("only", sql("SELECT 1")))
    is_over = Event()
    with ThreadPoolExecutor(1) as pool:
        starter = pool.submit(start_until, db.connect(), is_over)
        try:
            yield
        finally:
            is_over.set()
    waits = starter.result()
    assert all(db.state(run_id) in ("RUNNING", "SUCCESS") for run_id in waits)
    figures.append(Figure(name, max(waits.values()), BUDGET, target=1))
