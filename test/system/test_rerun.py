"""rerun does tasks again, and force_success counts one as done."""

import psycopg
import pytest

from gates import Gate, with_and_without_failover
from harness import shell, sql, task, wait_until
from harness.calls import call

NOTHING = sql("SELECT 1")
BROKEN = sql("TABLE missing")


def chain(middle=NOTHING):
    return task("a", NOTHING), task("b", middle, after=["a"]), task("c", NOTHING, after=["b"])


def latest(db, run_id):
    query = "SELECT task, attempt FROM dsched.task_runs WHERE run_id = %s AND is_latest"
    return dict(db.rows(query, run_id))


def refused(pattern):
    return pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=f"(?s){pattern}")


@pytest.mark.parametrize(
    ("options", "again"),
    [
        ({}, "abcx"),
        ({"tasks": ["b"]}, "bc"),
        ({"tasks": ["b"], "scope": "only"}, "b"),
        ({"tasks": ["b"], "scope": "UPSTREAM"}, "ab"),
        ({"tasks": ["c", "a"], "scope": "only"}, "ac"),
    ],
)
def test_a_rerun_does_its_scope_again_in_order(db, options, again):
    run_id = db.run("p", *chain(), task("x", NOTHING))
    db.call("rerun", run_id, **options)
    assert db.wait(run_id) == "SUCCESS"
    assert latest(db, run_id) == {name: 1 + (name in again) for name in "abcx"}
    order = db.column("SELECT task FROM dsched.task_runs WHERE attempt = 2 AND task <> 'x' ORDER BY start_time")
    assert order == sorted(order)


def test_a_rerun_keeps_the_start_parameters(db):
    db.execute("CREATE TABLE seen (value text)")
    db.define("p", task("a", sql("INSERT INTO seen VALUES (${x})")), params={"x": "default"})
    run_id = db.start("p", params={"x": "given"})
    db.wait(run_id)
    db.call("rerun", run_id)
    assert (db.wait(run_id), db.column("TABLE seen")) == ("SUCCESS", ["given", "given"])


@with_and_without_failover
def test_latest_version_follows_added_changed_and_dropped_tasks(db, upset):
    run_id = db.run("p", *chain(BROKEN), task("gone", BROKEN))
    db.call("define_task", "p", task("b", NOTHING, after=["a"]))
    db.call("define_task", "p", task("new", NOTHING, after=["c"]))
    assert db.call("drop_task", "p", "gone") == 4
    with pytest.raises(psycopg.errors.UndefinedObject, match='no task "new"'):
        db.call("rerun", run_id, ["new"])
    db.call("rerun", run_id, ["b", "new"], latest_version=True)
    upset(db)
    assert (db.wait(run_id), db.value("SELECT version FROM dsched.runs")) == ("SUCCESS", 4)
    assert latest(db, run_id) == {"a": 1, "b": 2, "c": 1, "new": 1}


def test_a_live_task_is_neither_rerun_forced_nor_dropped_from_its_run(db, scratch):
    gate = Gate(scratch)
    db.define("p", *chain(shell(gate.script)), task("x", NOTHING))
    run_id = db.start("p")
    db.wait_for_task(run_id, "b")
    db.wait_for_task(run_id, "x", "SUCCESS")
    for tasks in (None, ["a"]):
        with refused('rerun task "b" .* in state RUNNING'):
            db.call("rerun", run_id, tasks)
    for name, pattern in (("a", "state SUCCESS"), ("b", "state RUNNING"), ("c", "has not reached")):
        with refused(pattern):
            db.call("force_success", run_id, name)
    db.call("define_task", "p", task("b", NOTHING, after=["a"]))
    with refused('Task "b" is in state RUNNING'):
        db.call("rerun", run_id, ["x"], latest_version=True)
    db.call("rerun", run_id, ["x"])
    wait_until(lambda: ("x", 2, "SUCCESS") in db.attempts(run_id), "x to run again")

    db.call("pause_run", run_id)
    wait_until(lambda: db.state(run_id) == "PAUSING")
    for function in ("rerun", "retry_run"):
        with refused("state PAUSING.*resume_run"):
            db.call(function, run_id)
    gate.open()
    assert (db.wait(run_id), len(gate.pids())) == ("PAUSED", 1)
    db.call("rerun", run_id, ["x"])
    assert db.wait(run_id) == "SUCCESS"
    with refused("state SUCCESS"):
        db.call("force_success", run_id, "a")
    assert db.rows("TABLE dsched.t_ds_error_command") == []


def test_a_partial_run_stays_within_its_tasks(db):
    db.define("p", *chain(BROKEN))
    run_id = db.start("p", tasks=["a", "b"])
    db.wait(run_id)
    for function, argument in (("rerun", ["a", "c"]), ("force_success", "c")):
        with refused('"c" is not part of run'):
            db.call(function, run_id, argument)
    db.execute("CREATE TABLE missing ()")
    db.call("rerun", run_id, ["a"])
    assert (db.wait(run_id), latest(db, run_id)) == ("SUCCESS", {"a": 2, "b": 2})


@with_and_without_failover
def test_a_failed_run_goes_on_from_a_forced_success(db, upset):
    run_id = db.run("p", *chain(BROKEN))
    db.call("force_success", run_id, "b")
    upset(db)
    assert db.wait(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [("a", 1, "SUCCESS"), ("b", 1, "FORCED_SUCCESS"), ("c", 1, "SUCCESS")]


def test_a_failure_that_a_rerun_has_not_reached_again_cannot_be_forced(db):
    db.execute("CREATE TABLE present ()")
    between = task("off", NOTHING, after=["a"], enabled=False)
    run_id = db.run("p", task("a", sql("TABLE present")), between, task("b", BROKEN, after=["off"]))
    db.execute("DROP TABLE present")
    db.call("rerun", run_id)
    assert db.wait(run_id) == "FAILURE"
    with refused("has not reached"):
        db.call("force_success", run_id, "b")
    for name, state in ("a", "FAILURE"), ("b", "SUCCESS"):
        db.call("force_success", run_id, name)
        assert db.wait(run_id) == state
    assert db.rows("TABLE dsched.t_ds_error_command") == []


@pytest.mark.parametrize(
    ("halt", "state", "go_on"), [("stop_run", "STOPPED", "retry_run"), ("pause_run", "PAUSED", "resume_run")]
)
def test_a_stopped_or_paused_run_stays_so_after_a_forced_success(db, halt, state, go_on):
    db.define("p", task("a", BROKEN, retries=1, retry_interval="1 hour"), task("b", NOTHING, after=["a"]))
    run_id = db.start("p")
    db.wait_for_task(run_id, "a", "DELAYED")
    db.call(halt, run_id)
    db.call("force_success", run_id, "a")
    assert db.wait(run_id) == state
    assert db.attempts(run_id) == [("a", 1, "FAILURE"), ("a", 2, "FORCED_SUCCESS")]
    db.call(go_on, run_id)
    assert (db.wait(run_id), latest(db, run_id)) == ("SUCCESS", {"a": 2, "b": 1})


@pytest.mark.parametrize(
    "action", [call("depends_on", "up"), call("wait_until", "SELECT false", "1 hour")], ids=["dependency", "query"]
)
def test_a_wait_can_be_forced(db, action):
    db.define("up", task("a", NOTHING))
    db.define("p", *chain(action))
    run_id = db.start("p")
    query = "SELECT state = 1 AND token IS NULL AND (due_time IS NOT NULL OR task_type = 'DEPENDENT') "
    wait_until(lambda: db.value(query + "FROM dsched.t_ds_task_instance WHERE name = 'b'"), "b to be waiting")
    db.call("force_success", run_id, "b")
    assert db.wait(run_id) == "SUCCESS"
    assert ("b", 1, "FORCED_SUCCESS") in db.attempts(run_id)
