"""Retries and timeouts."""

from datetime import timedelta

import pytest

from gates import Gate, SqlGate, task_error
from harness import is_alive, shell, sql, task

NOTHING = sql("SELECT 1")


def test_a_retry_that_succeeds_lets_the_run_go_on(db, scratch):
    flaky = shell(f"echo >> {scratch}/tries; [ $(wc -l < {scratch}/tries) = 3 ]")
    run_id = db.run("p", task("a", flaky, retries=5, retry_interval="0 s"), task("b", NOTHING, after=["a"]))
    assert db.state(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [("a", 1, "FAILURE"), ("a", 2, "FAILURE"), ("a", 3, "SUCCESS"), ("b", 1, "SUCCESS")]
    assert db.column("SELECT attempt FROM dsched.task_runs WHERE task = 'a' AND is_latest") == [3]


@pytest.mark.parametrize("retries", [0, 2])
def test_a_task_fails_for_good_once_its_retries_are_used(db, retries):
    run_id = db.run("p", task("a", shell("exit 1"), retries=retries, retry_interval="0 s"))
    assert db.state(run_id) == "FAILURE"
    assert db.attempts(run_id) == [("a", number, "FAILURE") for number in range(1, retries + 2)]


def test_only_the_attempt_that_succeeds_has_effects(db):
    db.execute("CREATE SEQUENCE tries; CREATE TABLE done (try bigint)")
    query = "INSERT INTO done VALUES (nextval('tries')); SELECT 1 / (currval('tries') / 3)"
    assert db.state(db.run("p", task("a", sql(query), retries=5, retry_interval="0 s"))) == "SUCCESS"
    assert db.column("SELECT try FROM done") == [3]


@pytest.mark.parametrize(("backoff", "waits_ms"), [(1, [100, 100, 100]), (2, [100, 200, 400])])
def test_retries_keep_their_interval_and_backoff(db, backoff, waits_ms):
    db.run("p", task("a", sql("SELECT 1 / 0"), retries=3, retry_interval="100 ms", retry_backoff=backoff))
    retries = db.rows("""
        SELECT retry.due_time - failed.end_time, retry.start_time >= retry.due_time
        FROM dsched.t_ds_task_instance AS failed
        JOIN dsched.t_ds_task_instance AS retry ON retry.attempt = failed.attempt + 1
        ORDER BY retry.attempt
    """)
    assert retries == [(timedelta(milliseconds=ms), True) for ms in waits_ms]


def test_waiting_for_a_retry_holds_no_slot(cluster):
    cluster.restart({"dsched.local_worker_slots": 1, "dsched.max_sql_executors": 1})
    db = cluster.db
    patient = {"retries": 1, "retry_interval": "1 hour"}
    db.define("p", task("shell", shell("exit 1"), **patient), task("sql", sql("SELECT 1 / 0"), **patient))
    run_id = db.start("p")
    db.wait_for_task(run_id, "shell", "DELAYED")
    db.wait_for_task(run_id, "sql", "DELAYED")
    assert db.state(db.run("q", task("shell", shell("true")), task("sql", NOTHING))) == "SUCCESS"


def test_a_retry_keeps_its_time_across_a_restart(cluster):
    db = cluster.db
    db.define("p", task("a", sql("SELECT 1 / 0"), retries=1, retry_interval="2 s"))
    run_id = db.start("p")
    db.wait_for_task(run_id, "a", "DELAYED")
    cluster.restart()
    assert db.wait(run_id) == "FAILURE"
    assert db.attempts(run_id) == [("a", 1, "FAILURE"), ("a", 2, "FAILURE")]
    assert db.value("SELECT max(start_time) - min(end_time) FROM dsched.task_runs") >= timedelta(seconds=2)


def test_a_timeout_ends_a_script_and_retries_apply(db, scratch):
    gate = Gate(scratch)
    run_id = db.run("p", task("a", shell(gate.script), timeout="2 s", retries=1, retry_interval="0 s"))
    assert db.attempts(run_id) == [("a", 1, "FAILURE"), ("a", 2, "FAILURE")]
    assert "time" in task_error(db, run_id, "a")
    assert [is_alive(pid) for pid in gate.pids()] == [False, False]
    assert db.value("SELECT min(duration) FROM dsched.task_runs") >= timedelta(seconds=2)


def test_a_timeout_rolls_a_query_back_and_retries_apply(db):
    gate = SqlGate(db)
    db.execute("CREATE TABLE done (n int)")
    action = sql(f"INSERT INTO done VALUES (1); {gate.query}")
    run_id = db.run("p", task("a", action, timeout="300 ms", retries=1, retry_interval="0 s"))
    assert db.attempts(run_id) == [("a", 1, "FAILURE"), ("a", 2, "FAILURE")]
    assert "time" in task_error(db, run_id, "a")
    assert gate.visitors() == []
    assert db.value("SELECT count(*) FROM done") == 0


def test_time_in_the_queue_does_not_count_towards_a_timeout(cluster):
    cluster.restart({"dsched.max_sql_executors": 1})
    db = cluster.db
    db.define("slow", task("a", sql("SELECT pg_sleep(2)")))
    db.wait_for_task(db.start("slow"), "a")
    assert db.state(db.run("quick", task("a", NOTHING, timeout="1 s"))) == "SUCCESS"
