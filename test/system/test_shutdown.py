"""Nothing that a task does holds up a shutdown, and nothing is acted on before a synchronous standby has it."""

import pytest

from gates import Gate, lines_of
from harness import is_alive, shell, sql, task, wait_until
from live_work import start_every_kind


def lose_the_standby(cluster):
    """Afterwards only the test's own session can commit.  The checkpointer is what puts the setting into force."""
    cluster.reload({"synchronous_standby_names": "absent"})
    cluster.connect().execute("CHECKPOINT")  # the postmaster signals every child before it accepts a session
    cluster.db.execute("SET synchronous_commit = local")


def held_masters(db):
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'dsched master' AND wait_event = 'SyncRep'"
    return set(db.column(query))


@pytest.mark.parametrize("mode", ["fast", "smart"])
def test_shutdown_ends_every_kind_of_task_and_the_run_goes_on_afterwards(cluster, scratch, mode):
    run_id, pids = start_every_kind(cluster.db, scratch)
    cluster.stop(mode)
    assert "database system is shut down" in cluster.log()
    wait_until(lambda: not any(map(is_alive, pids)), "the children to end")

    cluster.start()
    Gate(scratch, "deaf").wait_for_visit(2)
    Gate(scratch, "nested").wait_for_visit(2)
    assert cluster.db.state(run_id) == "RUNNING"


@pytest.mark.parametrize("mode", ["fast", "smart"])
def test_shutdown_does_not_wait_for_an_absent_standby(cluster, scratch, mode):
    db = cluster.db
    db.define("late", task("a", shell(f"echo >> {scratch}/ran")))
    _, pids = start_every_kind(db, scratch)
    lose_the_standby(cluster)
    db.start("late")
    wait_until(lambda: held_masters(db), "a master to wait for the standby")
    cluster.stop(mode)
    assert "database system is shut down" in cluster.log()
    wait_until(lambda: not any(map(is_alive, pids)), "the children to end")
    assert lines_of(scratch / "ran") == []


@pytest.mark.parametrize("server_default", ["on", "off"])
def test_nothing_is_dispatched_until_the_standby_confirms(cluster, scratch, server_default):
    db = cluster.db
    db.execute("CREATE SEQUENCE tries")
    db.define("p", task("a", shell(f"echo >> {scratch}/ran")), task("b", sql("SELECT nextval('tries')")))
    cluster.restart({"dsched.masters": 1, "synchronous_commit": server_default})
    db.wait_for_masters()
    lose_the_standby(cluster)
    run_id = db.start("p")

    # Each of these ends a backend's wait, and leaves its commit in force on this server.
    for _ in range(2):
        (master,) = wait_until(lambda: held_masters(db), "a master to wait for the standby")
        db.execute("SELECT pg_cancel_backend(%s)", master)
        db.execute("SELECT pg_terminate_backend(%s, 30000)", master)
    (master,) = wait_until(lambda: held_masters(db), "a master to wait for the standby")
    db.execute("SELECT pg_cancel_backend(%s)", master)
    assert lines_of(scratch / "ran") == []
    assert not db.value("SELECT is_called FROM tries")

    cluster.reload({"synchronous_standby_names": ""})
    assert db.wait(run_id) == "SUCCESS"
    assert "canceling wait for synchronous replication due to user request" not in cluster.log()
    assert len(lines_of(scratch / "ran")) == 1
    assert db.value("SELECT last_value FROM tries") == 1


def test_a_standby_leaves_its_runs_alone_until_it_is_promoted(cluster, scratch):
    db = cluster.db
    gate = Gate(scratch)
    db.define("p", task("a", shell(gate.script)))
    run_id = db.start("p")
    db.wait_for_task(run_id, "a")
    cluster.stop()
    gate.open()
    (cluster.data / "standby.signal").touch()
    cluster.start()
    assert db.attempts(run_id) == [("a", 1, "RUNNING")]
    assert db.column("SELECT backend_type FROM pg_stat_activity WHERE backend_type ~ 'dsched'") == []

    assert db.value("SELECT pg_promote()")
    assert db.wait(run_id) == "SUCCESS"
    assert db.attempts(run_id) == [("a", 1, "LOST"), ("a", 2, "SUCCESS")]
