"""Runs that are too large for one pass: they load, begin, stop and retry in steps, and lose nothing between two."""

import pytest

from gates import SqlGate, terminate_masters
from harness import wait_until

TASKS = 2500
LARGEST_COMMIT = (
    "SELECT max(n) FROM (SELECT count(*) AS n FROM dsched.t_ds_task_instance WHERE process_instance_id = %s "
    "GROUP BY xmin::text) AS commits"
)


def define(db, first, **options):
    """One task, and beside it many that are not due for an hour."""
    db.execute(
        "SELECT dsched.define_process('p', dsched.task('a', dsched.sql(%s)) || array_agg("
        "    dsched.task('t' || n, dsched.sql('SELECT 1'), delay => '1 hour')), on_failure => %s) "
        "FROM generate_series(1, %s) AS n",
        first,
        options.get("on_failure", "continue"),
        TASKS,
    )


def wait_for_all(db, run_id, state, attempt=1):
    query = "SELECT count(*) FROM dsched.task_runs WHERE run_id = %s AND task <> 'a' AND state = %s AND attempt = %s"
    wait_until(lambda: db.value(query, run_id, state, attempt) == TASKS, f"every attempt {attempt} to be {state}")


@pytest.mark.parametrize("masters_die", [False, True])
def test_a_large_run_begins_stops_and_retries_in_short_passes(cluster, masters_die):
    db = cluster.db
    define(db, "SELECT 1")

    def follow(state, attempt):
        if masters_die:
            terminate_masters(db)
        wait_for_all(db, run_id, state, attempt)
        assert db.value(LARGEST_COMMIT, run_id) <= 1200

    run_id = db.start("p")
    follow("DELAYED", 1)
    db.wait_for_task(run_id, "a", "SUCCESS")
    db.call("stop_run", run_id)
    follow("KILLED", 1)
    assert db.wait(run_id) == "STOPPED"
    db.call("retry_run", run_id)
    follow("DELAYED", 2)
    assert db.value("SELECT count(*) FROM dsched.task_runs WHERE is_latest") == TASKS + 1
    assert db.value("SELECT count(*) FROM dsched.task_runs") == 2 * TASKS + 1


def test_an_adopted_large_run_keeps_its_work_and_ends_on_its_failure(cluster):
    db = cluster.db
    gate = SqlGate(db)
    define(db, f"{gate.query}; SELECT 1 / 0", on_failure="end")
    run_id = db.start("p")
    gate.wait_for_visit()
    wait_for_all(db, run_id, "DELAYED")
    terminate_masters(db)
    gate.open()
    assert db.wait(run_id) == "FAILURE"
    assert db.value("SELECT error FROM dsched.runs").startswith('task "a" failed: ')
    assert db.column("SELECT state FROM dsched.task_runs WHERE task = 'a'") == ["FAILURE"]
    wait_for_all(db, run_id, "KILLED")
    assert db.value(LARGEST_COMMIT, run_id) <= 1200


def test_a_small_start_passes_large_ones_which_all_begin(cluster):
    db = cluster.db
    cluster.reload({"dsched.masters": 1})
    wait_until(lambda: db.value("SELECT count(*) FROM dsched.masters") == 1, "one master to be left")
    define(db, "SELECT 1")
    db.execute("SELECT dsched.define_process('small', ARRAY[dsched.task('a', dsched.sql('SELECT 1'))])")
    with db.connection.transaction():
        *large, small = [db.start(process) for process in ("p", "p", "p", "small")]
    for run_id in large:
        wait_for_all(db, run_id, "DELAYED")
    assert db.column("SELECT run_id FROM dsched.runs ORDER BY start_time, run_id") == [small, *large]
