"""pgAgent, polling as often as it can.  A job is a line of steps, and has no logical date to backfill.

Only the start latency includes the wait for its next poll.  The rest is timed by its log, from the first job's start.
"""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from harness import Database, Installation, wait_until
from peers.systems import AT_A_TIME, EFFECTS, System, commit_time, plain_server, spread_over

POLL_S = 1
HOPS = 300
STEPS_PER_LANE = 60
RUNS = 50
STARTS = 7

SHELL, SQL = "b", "s"
BASH = "#!/bin/bash\n"


class HangError(Exception):
    """When jobs run side by side, its threads now and then block for good."""


def run_jobs(db: Database, jobs: int, kind: str, steps: Sequence[str]) -> float:
    """Makes that many jobs due together, and waits for them.  Returns the time of the commit."""
    db.execute("TRUNCATE pgagent.pga_job CASCADE")
    db.execute("INSERT INTO pgagent.pga_job (jobjclid, jobname) SELECT 1, n FROM generate_series(1, %s) AS n", jobs)
    define = """INSERT INTO pgagent.pga_jobstep (jstjobid, jstname, jstkind, jstcode, jstdbname, jstonerror)
                SELECT jobid, to_char(n, '0000'), %s, code, %s, 'i'
                FROM pgagent.pga_job, unnest(%s::text[]) WITH ORDINALITY AS steps (code, n)"""
    db.execute(define, kind, db.name if kind == SQL else "", list(steps))
    committing = commit_time(db, "UPDATE pgagent.pga_job SET jobnextrun = now()")
    ended = "SELECT bool_and(jobnextrun IS NULL AND jobagentid IS NULL) FROM pgagent.pga_job"
    try:
        wait_until(lambda: db.value(ended), "pgAgent's jobs")
    except TimeoutError as error:
        raise HangError(error) from error
    return committing


def steps_per_second(db: Database, jobs: int, kind: str, steps: Sequence[str]) -> float:
    """Counts the steps that succeeded: when jobs run side by side, it fails to execute a script now and then."""
    run_jobs(db, jobs, kind, steps)
    succeeded = int(db.value("SELECT count(*) FROM pgagent.pga_jobsteplog WHERE jslstatus = 's'"))
    assert succeeded >= jobs * len(steps) * (1 if jobs == 1 else 0.98), f"only {succeeded} steps succeeded"
    query = "SELECT extract(epoch FROM max(jlgstart + jlgduration) - min(jlgstart)) FROM pgagent.pga_joblog"
    return succeeded / float(db.value(query))


def shell_chain(db: Database) -> float:
    return 1 / steps_per_second(db, 1, SHELL, [f"{BASH}true"] * HOPS)


def shell_fan_out(db: Database) -> float:
    """It can neither branch nor limit how many jobs run at a time, so the tasks are dealt out to that many jobs."""
    return steps_per_second(db, AT_A_TIME, SHELL, [f"{BASH}true"] * STEPS_PER_LANE)


def sql_chain(db: Database) -> float:
    db.execute(EFFECTS)
    rate = steps_per_second(db, 1, SQL, [f"INSERT INTO effects (n) VALUES ({n})" for n in range(HOPS)])
    assert db.column("SELECT n FROM effects ORDER BY position") == list(range(HOPS))
    return 1 / rate


def one_task_runs(db: Database) -> float:
    db.execute(EFFECTS)
    rate = steps_per_second(db, RUNS, SQL, ["INSERT INTO effects (n) VALUES (0)"])
    assert db.value("SELECT count(*) FROM effects") >= RUNS
    return rate


def time_one_start(db: Database) -> float:
    committing = run_jobs(db, 1, SHELL, [f"{BASH}echo $EPOCHREALTIME"])
    return float(db.value("SELECT jsloutput FROM pgagent.pga_jobsteplog")) - committing


def start_latency(db: Database) -> float:
    return statistics.median(time_one_start(db) for _ in spread_over(POLL_S, STARTS))


WORKLOADS = {
    "shell-chain": shell_chain,
    "shell-fan-out": shell_fan_out,
    "sql-chain": sql_chain,
    "sql-runs": one_task_runs,
    "start-latency": start_latency,
}


@contextmanager
def running(installation: Installation) -> Iterator[System]:
    # It starts all due jobs at once, each with a connection of its own and one for its step.
    with plain_server(installation, {"max_connections": 4 * RUNS}) as cluster:
        db = cluster.db
        db.execute("CREATE EXTENSION pgagent")
        version = db.value("SELECT extversion FROM pg_extension WHERE extname = 'pgagent'")
        server = f"host={cluster.directory} port={cluster.port} dbname={db.name} user={db.user}"
        agent = installation.spawn(["pgagent", "-f", "-t", str(POLL_S), server], installation.new_directory("pgagent"))
        try:
            wait_until(lambda: db.value("SELECT count(*) FROM pgagent.pga_jobagent"), "pgAgent to start")
            workloads = {row: partial(workload, db) for row, workload in WORKLOADS.items()}
            yield System(f"pgAgent {version}", cluster, workloads, ["shell-chain", "sql-chain"], [agent.pid])
        finally:
            agent.terminate()
            agent.wait()
