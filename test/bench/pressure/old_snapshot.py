"""Full load while another connection holds a snapshot, so that no dead row can be removed."""

import os
import statistics
import time

from figures import Figure, Limit, Study, Unit
from harness import Database, Installation, wait_until
from pressure.soak import Load
from servers import new_server

HELD_SECONDS = float(os.getenv("DSCHED_SNAPSHOT_SECONDS") or 5 * 60)
STRETCHES = 5
SINGLE_RUNS = 200


def drain(db: Database, load: Load) -> None:
    wait_until(lambda: load.done() == load.started, "every run to have left one mark")
    assert db.wait(db.value("SELECT max(run_id) FROM dsched.runs")) == "SUCCESS"


def single_run_seconds(db: Database, load: Load) -> float:
    """A batch shares one look at the queue among many runs, which would hide its cost."""
    drain(db, load)
    times = []
    for _ in range(SINGLE_RUNS):
        began = time.perf_counter()
        assert db.wait(db.start("sql")) == "SUCCESS"
        times.append(time.perf_counter() - began)
    load.started["sql"] += SINGLE_RUNS
    return statistics.median(times)


def old_snapshot(installation: Installation) -> list[Figure]:
    stretch = HELD_SECONDS / STRETCHES
    with new_server(installation) as db:
        load = Load(db, installation.new_directory("snapshot") / "marks")
        free_rate = Limit("no snapshot", load.keep_up(stretch), Unit.PER_SECOND)
        free_run = Limit("no snapshot", single_run_seconds(db, load))

        holder = db.connect()
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        runs_seen = holder.value("SELECT max(run_id) FROM dsched.runs")
        rates = [load.keep_up(stretch) for _ in range(STRETCHES)]
        held_run = single_run_seconds(db, load)
        assert holder.value("SELECT max(run_id) FROM dsched.runs") == runs_seen
    return [
        Figure("Old snapshot: slowest minute", min(rates), free_rate, target=0.5),
        Figure("Old snapshot: a single run at its end", held_run, free_run, target=2),
    ]


STUDIES: dict[str, Study] = {"old-snapshot": old_snapshot}
