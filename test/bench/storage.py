"""What a run and an attempt write to the WAL and leave on disk, beside a job of the textbook queue."""

from collections.abc import Callable
from functools import partial

import limits
from dags import define_chain, define_fan_out, time_run
from figures import Figure, Limit, Study, Unit
from harness import Database, Installation, sql
from servers import new_server

COUNT = 5000
NOTHING = sql("SELECT 1")  # writes nothing of its own


def bytes_written(db: Database, tables: list[str], work: Callable[[], object]) -> tuple[float, float]:
    """Returns the bytes of WAL, and of the tables with their indexes once they are rewritten without dead rows."""
    began = db.value("SELECT pg_current_wal_insert_lsn()::text")
    work()
    wal = db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", began)
    db.execute(f"VACUUM FULL {', '.join(tables)}")
    return float(wal), float(sum(db.value("SELECT pg_total_relation_size(%s)", table) for table in tables))


def one_task_runs(db: Database) -> None:
    for run_id in db.column("SELECT dsched.start_process('p') FROM generate_series(1, %s)", COUNT):
        assert db.wait(run_id, timeout=100) == "SUCCESS"


def storage(installation: Installation) -> list[Figure]:
    with new_server(installation) as db:
        wal, stored = bytes_written(db, ["jobs"], lambda: limits.queue(db))
        queue_wal = Limit("queue job", wal / limits.QUEUE_JOBS, Unit.BYTES)
        queue_stored = Limit("queue job", stored / limits.QUEUE_JOBS, Unit.BYTES)

    shapes: dict[str, tuple[Callable[[Database], None], Callable[[Database], object]]] = {
        "attempt of a chain": (
            lambda db: define_chain(db, "p", [NOTHING] * COUNT),
            lambda db: time_run(db, "p", COUNT),
        ),
        "attempt of a fan-out": (
            lambda db: define_fan_out(db, "p", [NOTHING] * COUNT),
            lambda db: time_run(db, "p", COUNT),
        ),
        "one-task run": (lambda db: define_chain(db, "p", [NOTHING]), one_task_runs),
    }
    figures = []
    for name, (define, run) in shapes.items():
        with new_server(installation) as db:
            define(db)
            tables = ["dsched.t_ds_process_instance", "dsched.t_ds_task_instance"]
            wal, stored = bytes_written(db, tables, partial(run, db))
        figures += [
            Figure(f"WAL: {name}", wal / COUNT, queue_wal),
            Figure(f"Stored: {name}", stored / COUNT, queue_stored),
        ]
    return figures


STUDIES: dict[str, Study] = {"storage": storage}
