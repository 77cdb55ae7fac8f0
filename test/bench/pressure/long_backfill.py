"""How long a start of normal priority waits for the one master, while a backfill of 1,000,000 runs is in progress."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from dags import define_chain
from figures import Figure, Limit, Study
from harness import Database, Installation, sql
from scale.backfills import submit, wait
from servers import new_server

RUNS = 1_000_000
BUDGET = Limit("budget", 0.05)
BETWEEN_STARTS = 0.02
STEADY_SECONDS = 12  # more than two sweeps


def start_until(db: Database, is_over: Event) -> dict[int, float]:
    """Returns when each run's commit returned.  The server is on this machine, so its clock is ours."""
    committed: dict[int, float] = {}
    while not committed or not is_over.wait(BETWEEN_STARTS):
        run_id = db.start("small")
        committed[run_id] = time.time()
    return committed


@contextmanager
def stream_of_starts(db: Database, phase: str, figures: list[Figure]) -> Iterator[None]:
    """Adds the worst wait during the block to the figures."""
    is_over = Event()
    with ThreadPoolExecutor(1) as pool:
        starter = pool.submit(start_until, db.connect(), is_over)
        try:
            yield
        finally:
            is_over.set()
    committed = starter.result()
    assert all(db.wait(run_id) == "SUCCESS" for run_id in committed)
    began = db.rows("SELECT run_id, start_time FROM dsched.runs WHERE process = 'small'")
    worst = max(start_time.timestamp() - committed[run_id] for run_id, start_time in began if run_id in committed)
    figures.append(Figure(f"Worst start, backfill {phase}", worst, BUDGET, target=1))


def long_backfill(installation: Installation) -> list[Figure]:
    figures: list[Figure] = []
    with new_server(installation) as db:
        define_chain(db, "long", [sql("SELECT 1")])
        define_chain(db, "small", [sql("SELECT 1")])
        with stream_of_starts(db, "submitted", figures):
            backfill_id = submit(db, "long", RUNS)
            time.sleep(1)
        with stream_of_starts(db, "running", figures):
            time.sleep(STEADY_SECONDS)
        with stream_of_starts(db, "paused, resumed", figures):
            db.call("pause_backfill", backfill_id)
            assert wait(db, backfill_id) == "PAUSED"
            db.call("resume_backfill", backfill_id)
            time.sleep(1)
        with stream_of_starts(db, "stopped", figures):
            db.call("stop_backfill", backfill_id)
            assert wait(db, backfill_id) == "STOPPED"
        succeeded, stopped = db.rows("SELECT succeeded, stopped FROM dsched.backfills")[0]
        assert succeeded > 1000 and succeeded + stopped == RUNS
    return figures


STUDIES: dict[str, Study] = {"long-backfill": long_backfill}
