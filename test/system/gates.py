"""Tasks that go on only when the test lets them, and the traces that tasks leave."""

import os
import signal
from contextlib import ExitStack, contextmanager

import pytest

from harness import is_alive, wait_until


class Gate:
    """A shell task runs `script`, which notes its pid and then waits until the gate is open."""

    def __init__(self, directory, name="gate"):
        self.flag = directory / f"{name}.open"
        self.visits = directory / f"{name}.pids"
        self.script = f"echo $$ >> {self.visits}; until [ -e {self.flag} ]; do sleep 0.02; done"

    def pids(self):
        return [int(line) for line in lines_of(self.visits)]

    def wait_for_visit(self, number=1):
        """Returns the pid of the child that came as that number, counting from 1."""
        wait_until(lambda: len(self.pids()) >= number, f"visit {number} to {self.flag.stem}")
        return self.pids()[number - 1]

    def open(self):
        self.flag.touch()


class SqlGate:
    """A SQL task runs `query`, which waits until the gate is open.  A restart of the server opens it."""

    query = "SELECT pg_advisory_xact_lock_shared(7)"

    def __init__(self, db):
        self.keeper = db.connect()
        self.keeper.execute("SELECT pg_advisory_lock(7)")

    def visitors(self):
        return self.keeper.column("SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")

    def wait_for_visit(self):
        return wait_until(self.visitors, "a task to reach the gate")[0]

    def open(self):
        self.keeper.execute("SELECT pg_advisory_unlock(7)")


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


def task_error(db, run_id, task):
    return db.value("SELECT error FROM dsched.task_runs WHERE run_id = %s AND task = %s AND is_latest", run_id, task)


def pause_masters(cluster):
    """A master reads its settings between turns, so after the reload alone it might still start something."""
    cluster.reload({"dsched.paused": "on"})
    query = """SELECT count(*) = current_setting('dsched.masters')::int
               FROM dsched.masters JOIN pg_stat_activity USING (pid) WHERE query ~ '^starting nothing new'"""
    wait_until(lambda: cluster.db.value(query), "every master to pause")


@contextmanager
def frozen(*pids):
    with ExitStack() as thaw:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
            thaw.callback(os.kill, pid, signal.SIGCONT)
        yield


def terminate_masters(db, pids=None):
    for pid in pids or db.column("SELECT pid FROM dsched.masters"):
        db.execute("SELECT pg_terminate_backend(%s)", pid)
        wait_until(lambda pid=pid: not is_alive(pid), "the master to exit")


# Runs a test twice.  The second time, its call of upset(db) ends every master.
with_and_without_failover = pytest.mark.parametrize(
    "upset", [lambda db: None, terminate_masters], ids=["calm", "failover"]
)
