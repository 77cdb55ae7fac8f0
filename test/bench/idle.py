"""What dsched costs a server on which it has worked, and now has nothing to do."""

import time

from dags import define_fan_out, time_run
from figures import Figure, Limit, Unit, Workload
from footprint import descendants, pss_bytes
from harness import Database, shell, sql, wait_until
from servers import cpu_seconds

WINDOW_SECONDS = 10  # two of a master's sweeps
TASKS = 200


def backends(db: Database, kind: str) -> list[int]:
    return db.column("SELECT pid FROM pg_stat_activity WHERE backend_type LIKE %s", f"dsched {kind}")


def wal_bytes(db: Database, since: str) -> int:
    """Leaves out the list of running transactions, which the background writer logs some time after any work."""
    query = """
        SELECT coalesce(sum(record_length), 0) FROM pg_get_wal_records_info(%s, pg_current_wal_flush_lsn())
        WHERE record_type <> 'RUNNING_XACTS'
    """
    has_wal = db.value("SELECT pg_current_wal_flush_lsn() > %s", since)
    return int(db.value(query, since)) if has_wal else 0


def idle(db: Database) -> list[Figure]:
    db.execute("CREATE EXTENSION IF NOT EXISTS pg_walinspect")
    for process, action in (("shell", shell("echo hello")), ("sql", sql("SELECT 1"))):
        define_fan_out(db, process, [action] * TASKS)
        time_run(db, process, TASKS)
    wait_until(lambda: not backends(db, "executor"), "the executors to leave")
    worker = db.value("SELECT pid FROM dsched.workers")
    wait_until(lambda: len(descendants(worker)) <= 1, "the spare supervisors to leave")
    db.execute("ANALYZE")  # or autovacuum would write in the window
    db.execute("VACUUM")  # last, or whoever next read pg_statistic would prune it

    pids = [pid for backend in backends(db, "%") for pid in (backend, *descendants(backend))]
    assert worker in pids
    db.execute("CHECKPOINT")
    lsn = db.value("SELECT pg_current_wal_insert_lsn()")
    cpu = sum(map(cpu_seconds, pids))
    time.sleep(WINDOW_SECONDS)
    cpu = sum(map(cpu_seconds, pids)) - cpu
    return [
        Figure("Idle memory", pss_bytes(pids), Limit("budget", 15e6, Unit.BYTES), target=1),
        Figure("Idle CPU time", cpu, Limit("wall time", WINDOW_SECONDS), target=0.001),
        Figure("Idle WAL", wal_bytes(db, lsn), Limit("any at all", 1, Unit.BYTES), target=0),
    ]


WORKLOADS: dict[str, Workload] = {"idle": idle}
