"""Workloads of backfills."""

import time
from datetime import date, timedelta

from dags import define_chain
from figures import Figure, Limit, Workload
from harness import Database, shell, sql
from servers import master_pid, private_bytes

AIRFLOW = Limit("Airflow", 15)
MANY_RUNS = 100_000
SAMPLE_RUNS = 1000
MAX_MASTER_GROWTH = 4096 * 1024  # 40 bytes for each held run
FIRST_DAY = date(1700, 1, 1)


def submit(db: Database, process: str, days: int) -> int:
    return int(db.call("backfill", process, FIRST_DAY, FIRST_DAY + timedelta(days=days - 1), parallelism=4))


def wait(db: Database, backfill_id: int) -> str:
    return str(db.value("CALL dsched.wait_backfill(%s, '100 s')", backfill_id))


def month(db: Database) -> list[Figure]:
    define_chain(db, "month", [shell("true")] * 3)
    began = time.perf_counter()
    backfill_id = submit(db, "month", 30)
    state = wait(db, backfill_id)
    elapsed = time.perf_counter() - began
    query = """SELECT count(*) FROM dsched.runs JOIN dsched.task_runs USING (run_id)
               WHERE backfill_id = %s AND exit_code = 0 AND attempt = 1"""
    assert (state, db.value(query, backfill_id)) == ("SUCCESS", 90)
    return [Figure("Backfill, 30 days", elapsed, AIRFLOW, target=0.01)]


def time_first_runs(db: Database, backfill_id: int) -> float:
    """Returns the seconds per run, by the server's clock."""
    first = db.value("SELECT min(run_id) FROM dsched.runs WHERE backfill_id = %s", backfill_id)
    query = """SELECT extract(epoch FROM b.end_time - a.start_time) FROM dsched.runs AS a, dsched.runs AS b
               WHERE a.run_id = %s AND b.run_id = %s"""
    assert db.wait(first + SAMPLE_RUNS - 1) == "SUCCESS"
    return float(db.value(query, first, first + SAMPLE_RUNS - 1)) / SAMPLE_RUNS


def long_backfill(db: Database) -> list[Figure]:
    define_chain(db, "long", [sql("SELECT 1")])
    short = Limit("short backfill", time_first_runs(db, submit(db, "long", SAMPLE_RUNS)))
    memory = private_bytes(master_pid(db))

    backfill_id = submit(db, "long", MANY_RUNS)
    per_run = time_first_runs(db, backfill_id)
    growth = private_bytes(master_pid(db)) - memory
    assert growth < MAX_MASTER_GROWTH, f"the master grew by {growth} bytes"

    db.call("stop_backfill", backfill_id)
    assert wait(db, backfill_id) == "STOPPED"
    assert db.value("SELECT total FROM dsched.backfills WHERE backfill_id = %s", backfill_id) == MANY_RUNS
    return [Figure("A run of 100,000", per_run, short, target=1.5)]


WORKLOADS: dict[str, Workload] = {"backfill": month, "backfill-long": long_backfill}
