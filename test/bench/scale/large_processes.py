"""One process of many tasks, in three shapes: what a task costs to define, start, retry and finish, and in memory."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from figures import Figure, Limit, Study, Unit, growth
from harness import Database, Installation, wait_until
from servers import master_pid, new_server, private_bytes

USUAL = 10_000
LAYER = 10
TIMEOUT_S = 900
KEPT_SHARE = 0.25  # of the memory that a run took, once it has ended

# The numbers of the tasks that task n comes after, among tasks 1 to "last".
SHAPES = {
    "chain": "generate_series(greatest(n - 1, 1), n - 1)",
    "fan-out": "generate_series(1, CASE WHEN n = last THEN n - 1 END)",
    "layers": f"generate_series(greatest(((n - 1) / {LAYER} - 1) * {LAYER} + 1, 1), (n - 1) / {LAYER} * {LAYER})",
}


@dataclass(frozen=True)
class Costs:
    seconds: dict[str, float]  # for each task
    held_bytes: int
    kept_bytes: int


def define(db: Database, process: str, shape: str, tasks: int) -> None:
    """The last task fails until table mended has a row."""
    db.execute("CREATE TABLE IF NOT EXISTS mended ()")
    db.execute(
        f"""SELECT dsched.define_process(%s, array_agg(dsched.task(
                't' || n, dsched.sql(CASE WHEN n = last THEN 'SELECT 1 / count(*) FROM mended' ELSE 'SELECT 1' END),
                after => ARRAY(SELECT 't' || parent FROM {SHAPES[shape]} AS parent))))
            FROM CAST(%s AS int) AS last, generate_series(1, last) AS n""",
        process,
        tasks,
    )


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def memory_left(master: int, before: int, held: int) -> int:
    """A plan is dropped at the master's next sweep."""
    deadline = time.monotonic() + 12
    while private_bytes(master) - before > KEPT_SHARE * held and time.monotonic() < deadline:
        time.sleep(0.1)
    return private_bytes(master) - before


def measure(installation: Installation, shape: str, tasks: int) -> Costs:
    with new_server(installation) as db:
        define(db, "warm_up", shape, 100)
        assert db.wait(db.start("warm_up")) == "FAILURE"
        master = master_pid(db)
        before = private_bytes(master)
        seconds = {"define": timed(lambda: define(db, "large", shape, tasks))}

        run_id = db.start("large")
        wait_until(lambda: db.state(run_id) != "SUBMITTED", "the run to begin", TIMEOUT_S)
        held = private_bytes(master) - before
        assert db.wait(run_id, timeout=TIMEOUT_S) == "FAILURE"
        seconds["start"], seconds["finish"] = db.rows(
            "SELECT extract(epoch FROM first - submit_time)::float8, extract(epoch FROM end_time - first)::float8 "
            "FROM dsched.runs, (SELECT min(start_time) FROM dsched.task_runs WHERE run_id = %s) AS a (first) "
            "WHERE run_id = %s",
            run_id,
            run_id,
        )[0]
        kept = memory_left(master, before, held)

        db.execute("INSERT INTO mended DEFAULT VALUES")
        seconds["retry"] = timed(lambda: (db.call("retry_run", run_id), db.wait(run_id, timeout=TIMEOUT_S)))
        states = "SELECT state, count(*) FROM dsched.task_runs WHERE run_id = %s GROUP BY 1 ORDER BY 1"
        assert db.rows(states, run_id) == [("FAILURE", 1), ("SUCCESS", tasks)]
        return Costs({step: value / tasks for step, value in seconds.items()}, held, kept)


def large_process(shape: str, installation: Installation) -> list[Figure]:
    usual, tenfold = (measure(installation, shape, tasks) for tasks in (USUAL, 10 * USUAL))
    name = f"Large {shape}"
    return [
        *(growth(f"{name}, {step} a task", usual.seconds[step], tenfold.seconds[step]) for step in usual.seconds),
        growth(f"{name}, memory a task", usual.held_bytes / USUAL, tenfold.held_bytes / (10 * USUAL), Unit.BYTES),
        Figure(f"{name}, memory kept", tenfold.kept_bytes, Limit("held", tenfold.held_bytes, Unit.BYTES), KEPT_SHARE),
    ]


STUDIES: dict[str, Study] = {f"large-{shape}": partial(large_process, shape) for shape in SHAPES}
