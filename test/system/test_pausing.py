"""pause_run, resume_run and dsched.paused: what has begun finishes, and nothing else starts."""

import psycopg
import pytest

from gates import Gate, SqlGate, pause_masters, with_and_without_failover
from harness import shell, sql, task, wait_until

NOTHING = sql("SELECT 1")


def wait_for_state(db, run_id, state):
    wait_until(lambda: db.state(run_id) == state, f"run {run_id} to be {state}")


def start_gated(db, gate, last_words="true", followed=True):
    """Returns a run whose task "a" stands at the gate."""
    tasks = [task("a", shell(f"{gate.script}; {last_words}"))] + [task("b", NOTHING, after=["a"])] * followed
    db.define("p", *tasks)
    run_id = db.start("p")
    db.wait_for_task(run_id, "a")
    return run_id


@with_and_without_failover
def test_a_pause_lets_attempts_finish_and_a_resume_goes_on(db, scratch, upset):
    gate = Gate(scratch)
    run_id = start_gated(db, gate)
    db.call("pause_run", run_id)
    wait_for_state(db, run_id, "PAUSING")
    upset(db)
    gate.open()
    assert db.wait(run_id) == "PAUSED"
    assert db.attempts(run_id) == [("a", 1, "SUCCESS")]
    upset(db)
    db.call("resume_run", run_id)
    assert db.wait(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [("a", 1, "SUCCESS"), ("b", 1, "SUCCESS")]
    assert len(gate.pids()) == 1


@with_and_without_failover
@pytest.mark.parametrize("kind", ["shell", "sql"])
def test_a_queued_attempt_does_not_start_during_a_pause(cluster, scratch, kind, upset):
    cluster.restart({"dsched.local_worker_slots": 1, "dsched.max_sql_executors": 1})
    db = cluster.db
    gate = Gate(scratch) if kind == "shell" else SqlGate(db)
    blocking, quick = (shell(gate.script), shell("true")) if kind == "shell" else (sql(gate.query), NOTHING)
    db.define("p", task("a", blocking, priority="high"), task("b", quick))
    run_id = db.start("p")
    gate.wait_for_visit()
    db.call("pause_run", run_id)
    wait_for_state(db, run_id, "PAUSING")
    wait_until(lambda: ("b", 1, "SUBMITTED") in db.attempts(run_id), "b to leave the slot's queue")
    upset(db)
    gate.open()
    assert db.wait(run_id) == "PAUSED"
    assert db.state(db.run("later", task("t", quick))) == "SUCCESS"
    assert db.attempts(run_id) == [("a", 1, "SUCCESS"), ("b", 1, "SUBMITTED")]
    db.call("resume_run", run_id)
    assert db.wait(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [("a", 1, "SUCCESS"), ("b", 1, "SUCCESS")]


@pytest.mark.parametrize(("last_words", "followed", "end"), [("true", False, "SUCCESS"), ("false", True, "FAILURE")])
def test_a_pause_with_nothing_left_ends_as_the_run_would_have(db, scratch, last_words, followed, end):
    gate = Gate(scratch)
    run_id = start_gated(db, gate, last_words, followed)
    db.call("pause_run", run_id)
    wait_for_state(db, run_id, "PAUSING")
    gate.open()
    assert db.wait(run_id) == end


def test_a_run_paused_with_its_start_begins_nothing(db):
    db.define("p", task("a", NOTHING))
    with db.connection.transaction():
        run_id = db.start("p")
        db.call("pause_run", run_id)
    assert db.wait(run_id) == "PAUSED"
    assert db.value("SELECT count(start_time) FROM dsched.task_runs") == 0
    db.call("resume_run", run_id)
    assert db.wait(run_id) == "SUCCESS"


def test_a_pause_and_a_resume_in_one_transaction_cancel_out(db, scratch):
    gate = Gate(scratch)
    run_id = start_gated(db, gate)
    with db.connection.transaction():
        db.call("pause_run", run_id)
        db.call("resume_run", run_id)
    gate.open()
    assert db.wait(run_id) == "SUCCESS"
    assert db.rows("TABLE dsched.t_ds_error_command") == []


def test_a_pause_holds_a_retry_and_a_paused_run_can_be_stopped(db):
    db.define("p", task("a", sql("SELECT 1/0"), retries=1, retry_interval="1 hour"))
    run_id = db.start("p")
    db.wait_for_task(run_id, "a", "DELAYED")
    db.call("pause_run", run_id)
    assert db.wait(run_id) == "PAUSED"
    db.call("stop_run", run_id)
    assert db.wait(run_id) == "STOPPED"
    assert db.attempts(run_id) == [("a", 1, "FAILURE"), ("a", 2, "KILLED")]


def test_a_running_run_cannot_be_resumed(db, scratch):
    gate = Gate(scratch)
    run_id = start_gated(db, gate)
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="cannot resume .* in state RUNNING"):
        db.call("resume_run", run_id)
    gate.open()
    assert db.wait(run_id) == "SUCCESS"


@with_and_without_failover
def test_a_paused_server_starts_nothing_but_still_stops(cluster, scratch, upset):
    db, gate = cluster.db, Gate(scratch)
    begun = start_gated(db, gate)
    db.define("q", task("t", NOTHING))
    pause_masters(cluster)
    held, stopped = db.start("q"), db.start("q")
    gate.open()
    db.wait_for_task(begun, "a", "SUCCESS")
    upset(db)
    db.call("stop_run", stopped)
    assert db.wait(stopped) == "STOPPED"
    wait_until(lambda: not db.value("SELECT count(*) FROM dsched.t_ds_command"), "the starts to be taken")
    assert (db.state(held), db.attempts(held), db.attempts(stopped)) == ("SUBMITTED", [], [])
    assert db.attempts(begun) == [("a", 1, "SUCCESS"), ("b", 1, "SUBMITTED")]

    lifted = db.value("SELECT clock_timestamp()")
    cluster.reload({"dsched.paused": "off"})
    assert (db.wait(begun), db.wait(held)) == ("SUCCESS", "SUCCESS")
    assert db.column("SELECT task FROM dsched.task_runs WHERE start_time < %s", lifted) == ["a"]


def test_a_paused_server_holds_a_retry_across_a_restart(cluster):
    db = cluster.db
    run_id = db.run("p", task("a", sql("TABLE missing")))
    pause_masters(cluster)
    db.execute("CREATE TABLE missing ()")
    db.call("retry_run", run_id)
    wait_for_state(db, run_id, "SUBMITTED")
    assert db.attempts(run_id) == [("a", 1, "FAILURE")]
    cluster.restart({"dsched.paused": "off"})
    assert db.wait(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [("a", 1, "FAILURE"), ("a", 2, "SUCCESS")]
