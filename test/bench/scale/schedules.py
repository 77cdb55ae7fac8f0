"""Scheduled processes that are all due in the same second: 2,000 against 20,000."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from figures import Figure, Study, Unit, growth
from harness import Database, Installation, sql, task, wait_until
from servers import master_pid, new_server, private_bytes

USUAL_PROCESSES = 2000
PER_TRANSACTION = 1000
SAMPLE_SECONDS = 0.05


@dataclass(frozen=True)
class Costs:
    """Per process."""

    submitted: float
    succeeded: float
    master_bytes: float


def for_each_process(db: Database, count: int, call: str, *args: object) -> None:
    for first in range(0, count, PER_TRANSACTION):
        last = min(first + PER_TRANSACTION, count) - 1
        db.execute(f"SELECT {call} FROM generate_series(%s, %s) AS n", *args, first, last)


def schedule_all(db: Database, count: int) -> datetime:
    """Returns the fire time.  It allows twice as long for scheduling as defining took."""
    began = time.time()
    for_each_process(
        db, count, "dsched.define_process('p' || n, ARRAY[%s], time_zone => 'UTC')", task("t", sql("SELECT 1"))
    )
    now = time.time()
    fire_time = datetime.fromtimestamp(int(now + 2 * (now - began)) + 2, UTC)
    for_each_process(db, count, "dsched.schedule_process('p' || n, %s)", f"{fire_time:%S %M %H} * * ?")
    assert time.time() < fire_time.timestamp(), "the schedules were not ready by their fire time"
    return fire_time


def measure(installation: Installation, count: int) -> Costs:
    with new_server(installation) as db:
        master = master_pid(db)
        before = peak = private_bytes(master)
        fire_time = schedule_all(db, count)

        # Counting would take a share of the machine, so that begins only once the last process has run.
        last = "SELECT count(end_time) FROM dsched.runs WHERE process = %s"
        while not db.value(last, f"p{count - 1}"):
            assert time.time() < fire_time.timestamp() + 100, "the last process did not run"
            time.sleep(max(SAMPLE_SECONDS, fire_time.timestamp() - time.time()))
            peak = max(peak, private_bytes(master))
        wait_until(lambda: db.value("SELECT count(end_time) FROM dsched.runs") == count, "all runs to end")

        query = """SELECT count(DISTINCT process), max(submit_time), max(end_time) FROM dsched.runs
                   WHERE state = 'SUCCESS' AND schedule_time = %s"""
        processes, submitted, ended = db.rows(query, fire_time)[0]
        assert processes == count
        return Costs(
            submitted=(submitted - fire_time).total_seconds() / count,
            succeeded=(ended - fire_time).total_seconds() / count,
            master_bytes=(peak - before) / count,
        )


def schedules(installation: Installation) -> list[Figure]:
    usual, tenfold = measure(installation, USUAL_PROCESSES), measure(installation, 10 * USUAL_PROCESSES)
    return [
        growth("Schedules: until all runs exist, each", usual.submitted, tenfold.submitted),
        growth("Schedules: until all succeed, each", usual.succeeded, tenfold.succeeded),
        growth("Schedules: master's memory, each", usual.master_bytes, tenfold.master_bytes, Unit.BYTES),
    ]


STUDIES: dict[str, Study] = {"schedules": schedules}
