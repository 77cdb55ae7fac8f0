"""Remote workers, through real masters: dispatch, tenants, and what why_waiting says."""

import os

import psycopg
import pytest

from gates import Gate, lines_of, task_error
from harness import TENANT, call, shell, task, wait_until

TRUE = task("a", shell("true"))


def start(db, *tasks, process="p", **options):
    db.define(process, *tasks, **{"tenant": TENANT} | options)
    return db.start(process)


def workers_of(db, run_id):
    return db.column("SELECT worker FROM dsched.task_runs WHERE run_id = %s ORDER BY task, attempt", run_id)


def explained(db, run_id, reason):
    query = "SELECT detail FROM dsched.why_waiting(%s) WHERE reason = %s"
    return wait_until(lambda: db.value(query, run_id, reason), f'the reason "{reason}"')


def test_a_task_runs_as_its_tenant_and_passes_on_its_outputs(db, make_worker):
    worker = make_worker(db)
    run = start(
        db,
        task("a", shell("id -un; echo '#{setValue(answer=42)}'")),
        task("b", shell("echo ${answer}; exit 3"), after=["a"]),
    )
    assert db.wait(run) == "FAILURE"
    assert db.task_log(run, "a")[0] == worker.account
    assert db.task_log(run, "b") == ["42"]
    assert task_error(db, run, "b") == "exit status 3"
    assert workers_of(db, run) == ["w1", "w1"]


def test_the_view_shows_a_worker_and_its_log_comes_live(db, make_worker, scratch):
    worker, gate = make_worker(db, slots=3), Gate(scratch)
    run = start(db, task("a", shell(f"echo early; {gate.script}; seq 100000")))
    wait_until(lambda: db.attempts(run) == [("a", 1, "RUNNING")] and db.task_log(run, "a") == ["early"])
    assert db.row("SELECT pid, state, running, slots, address, os_users FROM dsched.workers WHERE name = 'w1'") == (
        (worker.pid, "UP", 1, 3, worker.address, [worker.account])
    )
    gate.open()
    assert db.wait(run) == "SUCCESS"
    assert db.task_log(run, "a") == ["early", *map(str, range(1, 100001))]


def test_a_stop_ends_a_remote_child(db, make_worker, scratch):
    make_worker(db)
    gate = Gate(scratch)
    run = start(db, task("a", shell(gate.script)))
    child = gate.wait_for_visit()
    db.call("stop_run", run)
    assert db.wait(run) == "STOPPED"
    assert not os.path.exists(f"/proc/{child}")


def test_a_task_goes_to_its_group_or_else_to_its_process_s(db, make_worker):
    for name, groups in {"w1": ["default"], "w2": ["etl"], "w3": ["gpu", "big"]}.items():
        make_worker(db, name, groups)
    others = [task(name, shell("true"), worker_group=group) for name, group in (("b", "big"), ("c", "default"))]
    run = start(db, TRUE, *others, worker_group="etl")
    assert db.wait(run) == "SUCCESS"
    assert workers_of(db, run) == ["w2", "w3", "w1"]


def test_attempts_go_to_the_least_loaded_worker(cluster, make_worker, scratch):
    cluster.restart({"dsched.masters": 1})  # the view says UP for one master only
    db = cluster.db
    make_worker(db, "small", slots=4)
    make_worker(db, "large", slots=8)
    gate = Gate(scratch)
    run = start(db, *(task(f"t{i}", shell(gate.script)) for i in range(6)))
    gate.wait_for_visit(6)
    assert sorted(workers_of(db, run)) == ["large"] * 4 + ["small"] * 2
    gate.open()
    assert db.wait(run) == "SUCCESS"


def test_two_masters_together_keep_to_a_worker_s_slots(db, make_worker, scratch):
    make_worker(db, slots=1)
    db.define("p", task("a", shell(f"mkdir {scratch}/slot && sleep 0.01 && rmdir {scratch}/slot")), tenant=TENANT)
    runs = [db.start("p") for _ in range(30)]
    assert {db.wait(run) for run in runs} == {"SUCCESS"}


def test_a_drained_worker_finishes_its_attempts_and_gets_no_more(db, make_worker, scratch):
    worker, gate = make_worker(db), Gate(scratch)
    run = start(db, task("a", shell(gate.script)), task("b", shell("true"), after=["a"]))
    gate.wait_for_visit()
    db.call("drain_worker", "w1")
    worker.wait_for_state(db, "DRAINING")
    with pytest.raises(psycopg.errors.ObjectInUse, match="It has 1 attempt"):
        db.call("drop_worker", "w1")
    gate.open()
    assert 'Worker "w1" is draining.' in explained(db, run, "workers draining")
    assert db.attempts(run) == [("a", 1, "SUCCESS"), ("b", 1, "SUBMITTED")]
    db.call("drain_worker", "w1", False)
    assert db.wait(run) == "SUCCESS"


def test_sigterm_lets_attempts_finish_and_sends_the_rest_elsewhere(db, make_worker, scratch):
    worker, gate = make_worker(db), Gate(scratch)
    run = start(db, task("a", shell(gate.script)), task("b", shell("true"), after=["a"]))
    gate.wait_for_visit()
    worker.terminate()
    worker.wait_for_state(db, "DRAINING")
    make_worker(db, "w2")
    gate.open()
    assert db.wait(run) == "SUCCESS"
    assert workers_of(db, run) == ["w1", "w2"]
    assert worker.wait() == 0
    worker.wait_for_state(db, "DOWN")


def test_a_task_waits_for_a_worker_and_each_obstacle_is_explained(db, make_worker, scratch):
    gate = Gate(scratch)
    db.call("define_tenant", "other", "dsched_absent")
    run = start(db, task("a", shell(gate.script)), task("b", shell("true"), priority="low"), tenant="other")
    first = f'Task "a" of run {run} needs worker group "default"'

    def detail(reason, of="a"):
        query = "SELECT detail FROM dsched.why_waiting(%s) WHERE reason = %s AND task = %s"
        return wait_until(lambda: db.value(query, run, reason, of), reason)

    assert detail("no worker").startswith(first)
    worker = make_worker(db, slots=1, start=False)
    wait_until(lambda: 'Worker "w1" is down: Connection refused.' in detail("worker down"))
    worker.start()
    assert "--tenants" in detail("tenant not allowed")
    db.call("define_tenant", "other", worker.account)
    gate.wait_for_visit()
    assert 'Worker "w1" is busy.' in detail("no free worker slot", of="b")
    gate.open()
    assert db.wait(run) == "SUCCESS"


def test_a_task_of_an_old_version_waits_for_its_dropped_tenant(db, make_worker):
    worker = make_worker(db, start=False)
    run = start(db, TRUE)
    db.define("p", TRUE)
    db.call("drop_tenant", TENANT)
    assert f'needs tenant "{TENANT}"' in explained(db, run, "unknown tenant")
    worker.define(db)
    worker.start()
    assert db.wait(run) == "SUCCESS"


def test_workers_are_named_only_to_those_who_may_use_their_group(db, make_worker):
    worker, reader = make_worker(db, groups=["etl"], start=False), db.create_role("reader")
    db.call("grant_project", "default", "reader", "read")
    run = start(db, TRUE, worker_group="etl")
    assert "w1" not in explained(reader, run, "worker down")
    assert reader.column("SELECT name FROM dsched.workers") == ["local"]
    db.call("grant_use", "worker_group", "etl", "reader")
    assert "w1" in explained(reader, run, "worker down")
    assert reader.column("SELECT name FROM dsched.workers ORDER BY 1") == ["local", "w1"]
    worker.start()
    assert db.wait(run) == "SUCCESS"


@pytest.mark.parametrize(("kind", "name"), [("tenant", TENANT), ("worker_group", "etl")])
def test_a_grant_is_needed_to_define_and_again_to_launch(db, make_worker, scratch, kind, name):
    make_worker(db, groups=["etl"])
    alice, gate = db.create_role("alice"), Gate(scratch)
    tasks = task("a", shell(gate.script)), task("b", shell(f"echo b > {scratch}/b"), after=["a"])
    db.call("grant_use", "tenant", TENANT, "alice")
    db.call("grant_use", "worker_group", "etl", "alice")
    run = start(alice, *tasks, worker_group="etl")
    gate.wait_for_visit()
    db.call("revoke_use", kind, name, "alice")
    gate.open()
    assert db.wait(run) == "FAILURE"
    assert f'may not use {kind.replace("_", " ")} "{name}"' in task_error(db, run, "b")
    assert lines_of(scratch / "b") == []
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        start(alice, *tasks, process="q", worker_group="etl")


@pytest.mark.parametrize(("listen", "dial"), [("127.0.0.1", "localhost"), ("::1", "[::1]")])
def test_a_worker_is_reached_by_name_and_over_ipv6(db, make_worker, listen, dial):
    try:
        worker = make_worker(db, host=listen, start=False)
    except OSError as error:
        pytest.skip(f"no {listen} here: {error}")
    key = db.call("define_worker", "w1", f"{dial}:{worker.port}")
    assert key == worker.key_file.read_text().strip()
    worker.start()
    assert db.wait(start(db, TRUE)) == "SUCCESS"


def test_a_dropped_worker_gets_nothing_and_comes_back_with_a_new_key(db, make_worker):
    worker = make_worker(db)
    db.call("drop_worker", "w1")
    assert db.column("SELECT name FROM dsched.workers") == ["local"]
    db.call("define_worker", "w1", worker.address)
    run = start(db, TRUE)
    wait_until(lambda: "check the worker's key" in explained(db, run, "worker down"))
    worker.kill()
    worker.define(db)
    worker.start()
    assert db.wait(run) == "SUCCESS"


def test_bad_definitions_are_refused_with_the_cause(db, make_worker):
    address = make_worker(db, start=False).address
    db.define("p", TRUE, tenant=TENANT)
    refusals = [
        (call("define_worker", "local", address), "is the built-in one"),
        (call("define_worker", "w", "localhost"), "HOST:PORT"),
        (call("define_worker", "w", address, []), "1 to 100 groups"),
        (call("define_worker", "w", address, ["a", None]), "none of them null"),
        (call("drain_worker", "w11"), 'worker "w11" does not exist'),
        (call("define_tenant", "t", "root"), "cannot be root"),
        (call("define_tenant", "t", "a;b"), "not the name of a Linux account"),
        (call("drop_tenant", TENANT), "cannot drop tenant"),
        (call("define_process", "q", [TRUE], worker_group="etl"), "needs a tenant"),
    ]
    for refused, cause in refusals:
        with pytest.raises(psycopg.Error, match=cause):
            db.execute("SELECT %s", refused)
