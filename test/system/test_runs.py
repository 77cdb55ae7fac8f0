"""A run follows its DAG, starts with its transaction, and stops when asked."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from gates import Gate, SqlGate, lines_of, task_error
from harness import is_alive, shell, sql, task, wait_until
from harness.calls import call

NOTHING = sql("SELECT 1")


def test_a_chain_runs_in_order_whatever_the_order_of_its_definition(db, scratch):
    names = ["d", "a", "c", "b"]
    tasks = [task(name, shell(f"echo {name} >> {scratch}/order"), after=names[:i][-1:]) for i, name in enumerate(names)]
    run_id = db.run("p", *reversed(tasks))
    assert db.state(run_id) == "SUCCESS"
    assert lines_of(scratch / "order") == names


def test_a_diamond_runs_its_sides_together_and_joins_once(db, scratch):
    left, right = Gate(scratch, "left"), Gate(scratch, "right")
    db.define(
        "p",
        task("top", NOTHING),
        task("left", shell(left.script), after=["top"]),
        task("right", shell(right.script), after=["top"]),
        task("join", NOTHING, after=["left", "right"]),
    )
    run_id = db.start("p")
    left.wait_for_visit()
    right.wait_for_visit()
    left.open()
    db.wait_for_task(run_id, "left", "SUCCESS")
    assert "join" not in [name for name, _, _ in db.attempts(run_id)]
    right.open()
    assert db.wait(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [(name, 1, "SUCCESS") for name in ["join", "left", "right", "top"]]


@pytest.mark.parametrize("seed", [1, 2])
def test_each_task_of_a_random_dag_sees_its_parents_committed(db, seed):
    choice = random.Random(seed)
    parents = [choice.sample(range(i), min(i, choice.randrange(4))) for i in range(150)]
    db.execute("CREATE TABLE done (task int PRIMARY KEY, parents_seen bigint)")
    insert = "INSERT INTO done SELECT {}, count(*) FROM done WHERE task = ANY (ARRAY{}::int[])"
    tasks = [
        task(f"t{i}", sql(insert.format(i, before)), after=[f"t{parent}" for parent in before])
        for i, before in enumerate(parents)
    ]
    assert db.state(db.run("p", *tasks)) == "SUCCESS"
    assert db.column("SELECT parents_seen FROM done ORDER BY task") == [len(before) for before in parents]


def test_history_dates_nothing_before_its_cause(db):
    """The masters are kept busy, so that causes commit in the middle of their passes."""
    db.define("child", task("a", NOTHING))
    db.define("up", task("call", call("sub_process", "child")))
    db.define("down", task("wait", call("depends_on", "up")))
    db.execute("CREATE TABLE asked (run_id bigint, at timestamptz)")
    start = "INSERT INTO asked SELECT dsched.start_process(%s, current_date - %s::int), clock_timestamp()"
    for days in range(150):
        db.execute(start, "down", days)
        db.execute(start, "up", days)
    wait_until(lambda: db.value("SELECT count(*) FROM dsched.runs WHERE state = 'SUCCESS'") == 450, "every run")
    early = db.row("""SELECT (SELECT count(*) FROM dsched.runs JOIN asked USING (run_id) WHERE start_time < at),
                             count(*) FILTER (WHERE process = 'up' AND t.end_time < child),
                             count(*) FILTER (WHERE process = 'down' AND t.end_time < up)
                      FROM dsched.task_runs AS t
                      JOIN (SELECT schedule_time, max(end_time) FILTER (WHERE process = 'child') AS child,
                                   max(end_time) FILTER (WHERE process = 'up') AS up
                            FROM dsched.runs GROUP BY 1) AS ends USING (schedule_time)""")
    assert early == (0, 0, 0)


def test_a_failure_blocks_its_descendants_while_other_branches_finish(db, scratch):
    gate = Gate(scratch)
    db.define(
        "p",
        task("bad", shell("exit 3")),
        task("child", NOTHING, after=["bad", "slow"]),
        task("grandchild", NOTHING, after=["child"]),
        task("slow", shell(gate.script)),
        task("tail", NOTHING, after=["slow"]),
    )
    run_id = db.start("p")
    db.wait_for_task(run_id, "bad", "FAILURE")
    assert db.state(run_id) == "RUNNING"
    gate.open()
    assert db.wait(run_id) == "FAILURE"
    assert db.attempts(run_id) == [("bad", 1, "FAILURE"), ("slow", 1, "SUCCESS"), ("tail", 1, "SUCCESS")]
    assert db.value("SELECT exit_code FROM dsched.task_runs WHERE task = 'bad'") == 3


def test_a_run_keeps_the_version_that_it_started_with(db, scratch):
    gate = Gate(scratch)
    first = task("first", shell(gate.script))
    db.define("p", first, task("second", shell("echo old"), after=["first"]))
    old = db.start("p")
    gate.wait_for_visit()
    db.define("p", first, task("second", shell("echo new"), after=["first"]))
    new = db.start("p")
    gate.open()
    assert [db.wait(old), db.wait(new)] == ["SUCCESS", "SUCCESS"]
    assert [db.task_log(old, "second"), db.task_log(new, "second")] == [["old"], ["new"]]


def test_a_start_that_rolls_back_runs_nothing(db):
    db.execute("CREATE TABLE done (n int)")
    db.define("p", task("a", sql("INSERT INTO done VALUES (1)")))
    with db.connection.transaction(force_rollback=True):
        db.start("p")
    with db.connection.transaction():
        kept = db.start("p")
        with db.connection.transaction(force_rollback=True):
            db.start("p")
    assert db.wait(kept) == "SUCCESS"
    assert db.column("SELECT run_id FROM dsched.runs") == [kept]
    assert db.value("SELECT count(*) FROM done") == 1


def test_a_key_starts_one_run_of_each_process(db):
    db.define("p", task("a", NOTHING))
    db.define("q", task("a", NOTHING))
    run_id = db.start("p", key="k")
    db.wait(run_id)
    assert db.start("p", key="k") == run_id
    assert len({run_id, db.start("p", key="K"), db.start("q", key="k")}) == 3
    assert db.attempts(run_id) == [("a", 1, "SUCCESS")]


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_key_is_settled_between_concurrent_transactions(db, ending):
    db.define("p", task("a", NOTHING))
    first = db.connect()
    first.execute("BEGIN")
    first_id = first.start("p", key="k")
    with ThreadPoolExecutor() as pool:
        second = pool.submit(db.connect().start, "p", key="k")
        blocked = "SELECT count(*) FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted"
        wait_until(lambda: db.value(blocked), "the second start to wait")
        first.execute(ending)
        second_id = second.result()
    assert (second_id == first_id) == (ending == "COMMIT")
    assert db.wait(second_id) == "SUCCESS"
    assert db.column("SELECT run_id FROM dsched.runs") == [second_id]


def test_a_repeated_key_is_no_serialization_failure_when_its_run_moves_on(db, scratch):
    gate = Gate(scratch)
    db.define("p", task("a", shell(gate.script)))
    run_id = db.start("p", key="k")
    other = db.connect()
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    gate.open()
    db.wait(run_id)
    assert other.start("p", key="k") == run_id


def test_an_uncommitted_start_keeps_its_process_from_being_dropped(db):
    db.define("p", task("a", NOTHING))
    starter = db.connect()
    starter.execute("BEGIN")
    starter.start("p")
    db.execute("SET lock_timeout = '50ms'")
    with pytest.raises(psycopg.errors.LockNotAvailable):
        db.call("drop_process", "p")


def test_a_start_in_an_unlisted_database_warns_and_runs_once_it_is_listed(cluster):
    cluster.db.execute("CREATE DATABASE other")
    db = cluster.connect("other")
    db.execute("CREATE EXTENSION dsched")
    db.define("p", task("a", NOTHING))
    run_id = db.start("p")
    assert any("dsched.databases" in notice for notice in db.notices)
    assert db.value("CALL dsched.wait_run(%s, '0 s')", run_id) == "SUBMITTED"
    cluster.reload({"dsched.databases": "postgres, other"})
    assert db.wait(run_id) == "SUCCESS"


def test_a_start_without_the_preload_says_what_to_set(make_cluster):
    cluster = make_cluster({"shared_preload_libraries": ""})
    cluster.start()
    cluster.db.execute("CREATE EXTENSION dsched")
    cluster.db.define("p", task("a", NOTHING))
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="shared_preload_libraries"):
        cluster.db.start("p")


def test_a_run_stopped_before_it_began_runs_nothing(db, scratch):
    db.define("p", task("a", shell(f"touch {scratch}/ran")))
    with db.connection.transaction():
        run_id = db.start("p")
        db.call("stop_run", run_id)
    assert db.wait(run_id) == "STOPPED"
    assert not (scratch / "ran").exists()


def test_a_stop_ends_running_tasks_and_starts_no_others(db, scratch):
    gate, sql_gate = Gate(scratch), SqlGate(db)
    db.execute("CREATE TABLE done (n int)")
    db.define(
        "p",
        task("shell", shell(gate.script), retries=3, retry_interval="0 s"),
        task("sql", sql(f"INSERT INTO done VALUES (1); {sql_gate.query}"), retries=3, retry_interval="0 s"),
        task("tail", NOTHING, after=["shell", "sql"]),
    )
    run_id = db.start("p")
    child = gate.wait_for_visit()
    sql_gate.wait_for_visit()
    db.call("stop_run", run_id)
    assert db.wait(run_id) == "STOPPED"
    assert db.attempts(run_id) == [("shell", 1, "KILLED"), ("sql", 1, "KILLED")]
    assert not is_alive(child)
    assert sql_gate.visitors() == []
    assert db.value("SELECT count(*) FROM done") == 0


def test_an_attempt_is_killed_only_once_its_children_are_gone(db, scratch):
    daemon, working, cleaning = Gate(scratch, "daemon"), Gate(scratch, "working"), Gate(scratch, "cleaning")
    script = f"""
        setsid bash -c 'trap "" TERM; {daemon.script}' &
        trap '{cleaning.script}; exit 1' TERM
        {working.script}
    """
    db.define("p", task("a", shell(script)))
    run_id = db.start("p")
    children = [daemon.wait_for_visit(), working.wait_for_visit()]
    db.wait_for_task(run_id, "a")
    db.call("stop_run", run_id)
    cleaning.wait_for_visit()
    assert (db.state(run_id), db.attempts(run_id)) == ("STOPPING", [("a", 1, "RUNNING")])
    db.call("stop_run", run_id)  # asking twice is harmless
    cleaning.open()
    db.wait_for_task(run_id, "a", "KILLED")
    assert not any(is_alive(pid) for pid in children)
    assert db.wait(run_id) == "STOPPED"
    assert db.value("SELECT count(*) FROM dsched.t_ds_error_command") == 0


def test_a_stop_ends_the_wait_for_a_retry(db):
    db.define("p", task("a", shell("exit 1"), retries=1, retry_interval="1 hour"))
    run_id = db.start("p")
    db.wait_for_task(run_id, "a", "DELAYED")
    db.call("stop_run", run_id)
    assert db.wait(run_id) == "STOPPED"
    assert db.attempts(run_id) == [("a", 1, "FAILURE"), ("a", 2, "KILLED")]


@pytest.mark.parametrize("kind", ["shell", "sql"])
def test_a_stop_ends_the_wait_for_a_slot(cluster, scratch, kind):
    cluster.restart({"dsched.local_worker_slots": 1, "dsched.max_sql_executors": 1})
    db = cluster.db
    gate = Gate(scratch) if kind == "shell" else SqlGate(db)
    db.define("p", task("a", shell(gate.script) if kind == "shell" else sql(gate.query)))
    holder = db.start("p")
    gate.wait_for_visit()
    queued = db.start("p")
    wait_until(lambda: db.attempts(queued), "the second run to begin")
    db.call("stop_run", queued)
    assert db.wait(queued) == "STOPPED"
    assert db.rows("SELECT state::text, start_time FROM dsched.task_runs WHERE run_id = %s", queued) == [
        ("KILLED", None)
    ]
    gate.open()
    assert db.wait(holder) == "SUCCESS"


def test_a_stop_that_rolls_back_stops_nothing(db, scratch):
    gate = Gate(scratch)
    db.define("p", task("a", shell(gate.script)))
    run_id = db.start("p")
    gate.wait_for_visit()
    with db.connection.transaction(force_rollback=True):
        db.call("stop_run", run_id)
    gate.open()
    assert db.wait(run_id) == "SUCCESS"
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="SUCCESS"):
        db.call("stop_run", run_id)


def test_a_revoked_right_to_run_programs_fails_the_next_launch(db, scratch):
    gate = Gate(scratch)
    alice = db.create_role("alice", "pg_execute_server_program")
    alice.define("p", task("a", shell(gate.script)), task("b", shell(f"touch {scratch}/ran"), after=["a"]))
    run_id = alice.start("p")
    gate.wait_for_visit()
    db.execute("REVOKE pg_execute_server_program FROM alice")
    gate.open()
    assert alice.wait(run_id) == "FAILURE"
    assert "pg_execute_server_program" in task_error(alice, run_id, "b")
    assert not (scratch / "ran").exists()


@pytest.mark.parametrize("action", [shell("true"), NOTHING], ids=["shell", "sql"])
def test_a_dropped_owner_fails_only_its_own_processes_and_has_no_heir(db, action):
    alice = db.create_role("alice", "pg_execute_server_program")
    alice.define("hers", task("a", action))
    alice.close()
    db.execute("REVOKE USAGE ON SCHEMA dsched FROM alice; DROP ROLE alice")
    db.create_role("alice", "pg_execute_server_program")
    run_id = db.start("hers")
    assert db.wait(run_id) == "FAILURE"
    assert "alice" in task_error(db, run_id, "a")
    assert db.state(db.run("mine", task("a", action))) == "SUCCESS"
