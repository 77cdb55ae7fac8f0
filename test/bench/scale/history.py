"""
500,000 against 5,000,000 finished runs, and those against none.

The three servers stand side by side and take turns, so that a slow spell of the machine falls on all alike.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median

import limits
from figures import MAX_GROWTH, Figure, Limit, Study, growth
from harness import Database, Installation, sql, task
from harness.calls import call
from servers import new_server
from waiters import await_success, start_many

USUAL = 500_000
TURNS = 7
CALLS_PER_TURN = 1000
RUNS_PER_TURN = 1000

# Autovacuum's ANALYZE would replace the plans that the master made for empty tables.
SETTINGS = {"autovacuum": "off", "max_wal_size": "8GB"}

# Written straight into the tables: one finished run of "up" every ten minutes, each with its attempt.
FIRST_ID = 1_000_000
FILL_RUNS = """
    INSERT INTO dsched.t_ds_process_instance (id, process_definition_code, process_definition_version, schedule_time,
        start_time, end_time, state, command_type, process_instance_priority, time_zone, executor_name)
    SELECT id, (SELECT code FROM dsched.t_ds_process_definition WHERE name = 'up'), 1,
        timestamptz '2023-07-03 UTC' - (%s + 1 - id) * interval '10 min', now(), now(), 7, 0, 2, 'UTC', current_user
    FROM (SELECT generate_series(%s::bigint, %s)) AS ids (id)
"""
FILL_ATTEMPTS = """
    INSERT INTO dsched.t_ds_task_instance (process_instance_id, task_code, submit_time, end_time, attempt, state, name,
        task_type)
    SELECT generate_series(%s::bigint, %s), code, now(), now(), 1, 7, name, task_type
    FROM dsched.t_ds_task_definition WHERE name = 'a'
"""

CHECK = "SELECT dsched.check_dependency(dsched.depends_on('up', {}), '2023-07-02 12:05 UTC', 'UTC')"
CHECKS = {
    "checking a process": CHECK.format("'lastScheduled'"),
    "checking a task": CHECK.format("'lastScheduled', 'a'"),
    "checking a day of 144": CHECK.format("shift => '-1 year'"),
}
READS = {
    "a run by its id": f"SELECT * FROM dsched.runs WHERE run_id = {FIRST_ID + 1000}",
    "a run's attempts": f"SELECT * FROM dsched.task_runs WHERE run_id = {FIRST_ID + 1000}",
    "the last day's runs": "SELECT * FROM dsched.runs WHERE process = 'up' AND schedule_time >= '2023-07-02 UTC' "
    "ORDER BY schedule_time DESC LIMIT 10",
    "health()": "SELECT * FROM dsched.health()",
}
START = "SELECT dsched.start_process('up')"


def define(db: Database) -> None:
    """Also has the master make its plans, those for a crowded day included."""
    db.define("up", task("a", sql("SELECT 1")), time_zone="UTC")
    db.call("schedule_process", "up", "0 */10 * * * ? 2023,2099")
    db.define(
        "down", task("wait", call("depends_on", "up")), task("work", sql("SELECT 1"), after=["wait"]), time_zone="UTC"
    )
    await_success(db, start_many(db, "up", "2022-01-01 UTC", "1 h", 5))
    await_success(db, start_many(db, "down", "2022-01-01 UTC", "1 h", 5))


def fill(db: Database, count: int) -> None:
    last_id = FIRST_ID + count - 1
    other = db.connect()
    for session in (db, other):
        session.execute("SET statement_timeout = 0")
    db.execute("SELECT setval('dsched.t_ds_process_instance_id_seq', %s)", last_id)
    with ThreadPoolExecutor() as pool:
        attempts = pool.submit(other.execute, FILL_ATTEMPTS, FIRST_ID, last_id)
        assert db.execute(FILL_RUNS, last_id, FIRST_ID, last_id).rowcount == attempts.result().rowcount == count
    db.execute("CHECKPOINT")
    assert {db.value(query) for query in CHECKS.values()} == {"SUCCESS"}
    assert all(db.rows(query) for query in READS.values())


def seconds_per_call(query: str, db: Database) -> float:
    return 1 / limits.pgbench_per_second(db, query, clients=1, count=CALLS_PER_TURN)


def seconds_per_start(db: Database) -> float:
    seconds = seconds_per_call(START, db)
    last_id = db.start("up")
    await_success(db, list(range(last_id - CALLS_PER_TURN, last_id + 1)))
    return seconds


def seconds_per_dependent_run(db: Database) -> float:
    """Each checks another day of the history, and then runs a SQL task.  The time of our own checking is left out."""
    run_ids = start_many(db, "down", "2023-07-02 UTC", "-72 h", RUNS_PER_TURN)
    await_success(db, run_ids)
    query = "SELECT extract(epoch FROM max(end_time) - min(submit_time)) FROM dsched.runs WHERE run_id = ANY (%s)"
    return float(db.value(query, run_ids)) / RUNS_PER_TURN


def in_turns(measure: Callable[[Database], float], servers: Sequence[Database]) -> list[float]:
    turns = [[measure(db) for db in servers] for _ in range(TURNS)]
    return [median(times) for times in zip(*turns, strict=True)]


def history(installation: Installation) -> list[Figure]:
    figures = []
    with ExitStack() as stack:
        servers = [stack.enter_context(new_server(installation, SETTINGS)) for _ in range(3)]
        for db in servers:
            define(db)
        filled = servers[1:]
        fill(filled[0], USUAL)
        fill(filled[1], 10 * USUAL)

        calls: dict[str, Callable[[Database], float]] = {
            **{name: partial(seconds_per_call, query) for name, query in CHECKS.items()},
            "a start": seconds_per_start,
        }
        reads = {name: in_turns(partial(seconds_per_call, query), filled) for name, query in READS.items()}
        for name, measure in calls.items():
            empty, usual, tenfold = in_turns(measure, servers)
            figures.append(growth(f"history: {name}", usual, tenfold))
            figures.append(Figure(f"history: {name}", tenfold, Limit("empty install", empty), MAX_GROWTH))
        usual, tenfold = in_turns(seconds_per_dependent_run, filled)
        figures.append(growth("history: a run with a dependency", usual, tenfold))
    return figures + [growth(f"history: {name}", usual, tenfold) for name, (usual, tenfold) in reads.items()]


STUDIES: dict[str, Study] = {"history": history}
