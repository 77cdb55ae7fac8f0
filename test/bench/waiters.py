"""Runs of "down" that wait for the day of their schedule time in "up"."""

from harness import Database, sql, task, wait_until
from harness.calls import call

PATIENCE_S = 600


def define_waiter(db: Database) -> None:
    db.define("up", task("a", sql("SELECT 1")))
    db.define("down", task("wait", call("depends_on", "up")), time_zone="UTC")


def start_many(db: Database, process: str, first_time: str, step: str, count: int) -> list[int]:
    query = "SELECT dsched.start_process(%s, %s::timestamptz + n * %s::interval) FROM generate_series(0, %s) AS n"
    return db.column(query, process, first_time, step, count - 1)


def start_waiters(db: Database, first_time: str, step: str, count: int) -> list[int]:
    """Returns once each has been checked, which goes in order: so once a later run has had its answer."""
    run_ids = start_many(db, "down", first_time, step, count)
    db.call("mark_success", "up", "1800-01-01 UTC")
    for _ in range(2):  # the first waiter on a topic is checked twice
        assert db.wait(db.start("down", schedule_time="1800-01-01 UTC"), timeout=PATIENCE_S) == "SUCCESS"
    assert count_in_state(db, run_ids, "RUNNING") == count
    return run_ids


def count_in_state(db: Database, run_ids: list[int], state: str) -> int:
    query = "SELECT count(*) FROM dsched.runs WHERE run_id BETWEEN %s AND %s AND state = %s"
    return int(db.value(query, run_ids[0], run_ids[-1], state))


def await_success(db: Database, run_ids: list[int]) -> None:
    assert db.wait(run_ids[-1], timeout=PATIENCE_S) == "SUCCESS"
    wait_until(lambda: count_in_state(db, run_ids, "SUCCESS") == len(run_ids), "every run to succeed")
