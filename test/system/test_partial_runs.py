"""A run of part of a DAG, and the order in which runs get a slot."""

import psycopg
import pytest

from gates import Gate, SqlGate, lines_of, terminate_masters
from harness import shell, sql, task, wait_until

NOTHING = sql("SELECT 1")
PARENTS = {"a": [], "b": ["a"], "side": ["a"], "other": [], "c": ["b", "other"], "d": ["c"]}


def wait_for_commands(db):
    wait_until(lambda: not db.value("SELECT count(*) FROM dsched.t_ds_command"), "the commands to be carried out")


@pytest.mark.parametrize(
    ("tasks", "scope", "expected"),
    [
        (["b"], "only", ["b"]),
        (["d", "a"], "only", ["a", "d"]),
        (["b"], "upstream", ["a", "b"]),
        (["c"], "upstream", ["a", "b", "c", "other"]),
        (["b"], "downstream", ["b", "c", "d"]),
        (["side", "other"], "DOWNSTREAM", ["c", "d", "other", "side"]),
    ],
)
def test_a_partial_run_does_exactly_what_its_scope_covers(db, tasks, scope, expected):
    db.define("p", *(task(name, NOTHING, after=after) for name, after in PARENTS.items()))
    run_id = db.start("p", tasks=tasks, scope=scope)
    assert db.wait(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [(name, 1, "SUCCESS") for name in expected]


@pytest.mark.parametrize("lose_masters", [False, True])
def test_order_holds_through_a_task_that_is_left_out(db, scratch, lose_masters):
    gate = Gate(scratch)
    db.define("p", task("a", shell(gate.script)), task("b", NOTHING, after=["a"]), task("c", NOTHING, after=["b"]))
    run_id = db.start("p", tasks=["a", "c"])
    db.wait_for_task(run_id, "a")
    if lose_masters:
        terminate_masters(db)
    assert db.attempts(run_id) == [("a", 1, "RUNNING")]
    gate.open()
    assert db.wait(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [("a", 1, "SUCCESS"), ("c", 1, "SUCCESS")]


def test_a_failure_blocks_through_a_task_that_is_left_out(db):
    db.define("p", task("a", sql("SELECT 1/0")), task("b", NOTHING, after=["a"]), task("c", NOTHING, after=["b"]))
    run_id = db.start("p", tasks=["a", "c"])
    assert db.wait(run_id) == "FAILURE"
    assert db.attempts(run_id) == [("a", 1, "FAILURE")]


def test_run_process_takes_tasks_and_scope(db):
    db.define("p", *(task(name, NOTHING, after=after) for name, after in PARENTS.items()))
    db.execute("CALL dsched.run_process('p', tasks => '{c}', scope => 'downstream')")
    assert [notice.split(":")[0] for notice in db.notices] == ['task "c"', 'task "d"']


def test_an_unknown_task_gets_the_nearest_name(db):
    db.define("p", task("extract", NOTHING), task("load", NOTHING))
    with pytest.raises(psycopg.errors.UndefinedObject) as caught:
        db.start("p", tasks=["load", "extrac"])
    assert '"extract"' in caught.value.diag.message_hint


@pytest.mark.parametrize("lose_masters", [False, True])
@pytest.mark.parametrize("kind", ["shell", "sql"])
def test_a_slot_goes_by_run_priority_then_task_priority_then_age(make_cluster, scratch, kind, lose_masters):
    cluster = make_cluster({"dsched.masters": 1, "dsched.local_worker_slots": 1, "dsched.max_sql_executors": 1})
    cluster.start()
    db = cluster.db
    db.create_extension()
    db.execute("CREATE TABLE trace (id serial, name text)")

    def noting(name):
        if kind == "shell":
            return shell(f"echo {name} >> {scratch}/trace")
        return sql(f"INSERT INTO trace (name) VALUES ('{name}')")

    gate = Gate(scratch) if kind == "shell" else SqlGate(db)
    db.define("blocker", task("t", shell(gate.script) if kind == "shell" else sql(gate.query)))
    db.start("blocker")
    gate.wait_for_visit()

    runs = []
    for name, process_priority, start_priority, task_priority in [
        ("sixth", "low", None, "highest"),
        ("fourth", "medium", None, "medium"),
        ("fifth", "highest", "medium", "medium"),
        ("third", "medium", None, "high"),
        ("second", "high", None, "lowest"),
        ("first", "lowest", "highest", "lowest"),
    ]:
        db.define(name, task("t", noting(name), priority=task_priority), priority=process_priority)
        runs.append(db.start(name, priority=start_priority))
        wait_for_commands(db)
    # The master sends an attempt to its host only after the commit that takes the command.
    idle = "SELECT state = 'idle' FROM pg_stat_activity JOIN dsched.masters USING (pid)"
    wait_until(lambda: db.value(idle), "the master to end its turn")
    if lose_masters:
        terminate_masters(db)
        adopted = "SELECT count(*) FROM dsched.t_ds_process_instance JOIN dsched.masters AS m ON m.id = master_id"
        wait_until(lambda: db.value(adopted) == len(runs) + 1, "a new master to adopt the runs")
    gate.open()

    assert {db.wait(run_id) for run_id in runs} == {"SUCCESS"}
    trace = lines_of(scratch / "trace") + db.column("SELECT name FROM trace ORDER BY id")
    assert trace == ["first", "second", "third", "fourth", "fifth", "sixth"]
