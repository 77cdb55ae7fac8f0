"""5,000 against 50,000 waiting dependencies, each a run of its own with a schedule time of its own."""

import time
from dataclasses import dataclass
from statistics import median

from figures import MAX_GROWTH, Figure, Limit, Study, Unit, growth
from harness import Database, Installation
from servers import master_pid, new_server, private_bytes
from waiters import await_success, define_waiter, start_waiters

USUAL = 5_000
SINGLE_RELEASES = 100

MARK_DAYS = "SELECT dsched.mark_success('up', %s::timestamptz + n * interval '24 h') FROM generate_series(0, %s) AS n"


@dataclass(frozen=True)
class Costs:
    """Seconds or bytes for each waiter."""

    beginning: float
    memory: float
    release_alone: float
    release_in_crowd: float
    release_by_own_runs: float
    release_by_one_run: float


def release(db: Database, run_ids: list[int], first_time: str, days: int) -> float:
    """One commit marks those days of "up" as done.  Returns the seconds per waiter from there until all have ended."""
    with db.connection.transaction():
        db.execute(MARK_DAYS, first_time, days - 1)
        began = time.perf_counter()
    await_success(db, run_ids)
    return (time.perf_counter() - began) / len(run_ids)


def release_singly(db: Database, first_time: str) -> float:
    times = []
    for day, run_id in enumerate(start_waiters(db, first_time, "24 h", SINGLE_RELEASES)):
        began = time.perf_counter()
        db.execute("SELECT dsched.mark_success('up', %s::timestamptz + %s * interval '24 h')", first_time, day)
        assert db.wait(run_id) == "SUCCESS"
        times.append(time.perf_counter() - began)
    return median(times)


def measure(installation: Installation, count: int) -> Costs:
    with new_server(installation) as db:
        db.execute("SET statement_timeout = 0")
        define_waiter(db)
        alone = release_singly(db, "2020-01-01 UTC")

        bytes_before = private_bytes(master_pid(db))
        began = time.perf_counter()
        run_ids = start_waiters(db, "1850-01-01 UTC", "24 h", count)
        beginning = (time.perf_counter() - began) / count
        memory = (private_bytes(master_pid(db)) - bytes_before) / count
        assert db.value("SELECT sum(running) FROM dsched.workers") == 0

        in_crowd = release_singly(db, "2021-01-01 UTC")
        by_own_runs = release(db, run_ids, "1850-01-01 UTC", days=count)
        by_one_run = release(db, start_waiters(db, "2022-01-01 UTC", "1 s", count), "2022-01-01 UTC", days=1)
        return Costs(beginning, memory, alone, in_crowd, by_own_runs, by_one_run)


def waiting(installation: Installation) -> list[Figure]:
    usual, tenfold = measure(installation, USUAL), measure(installation, 10 * USUAL)
    return [
        growth("waiting: beginning to wait", usual.beginning, tenfold.beginning),
        growth("waiting: memory", usual.memory, tenfold.memory, Unit.BYTES),
        growth("waiting: all released by one run", usual.release_by_one_run, tenfold.release_by_one_run),
        growth("waiting: all released by a run each", usual.release_by_own_runs, tenfold.release_by_own_runs),
        Figure("waiting: one released", tenfold.release_in_crowd, Limit("alone", tenfold.release_alone), MAX_GROWTH),
    ]


STUDIES: dict[str, Study] = {"waiting": waiting}
