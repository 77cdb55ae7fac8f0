"""Servers to measure on: new, durable and otherwise as PostgreSQL and dsched come."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from harness import Cluster, Database, Installation

# None restores PostgreSQL's or dsched's default where the tests depart from it.
DEFAULTS: dict[str, str | int | None] = {"fsync": None, "shared_buffers": None, "dsched.masters": None}
WAL_FILES = 128

MakeServer = Callable[[Installation], AbstractContextManager[Database]]


@contextmanager
def new_server(installation: Installation, settings: Mapping[str, str | int | None] = {}) -> Iterator[Database]:
    """The tables are analyzed while empty, so that a plan which is cached too early shows."""
    cluster = Cluster(installation, DEFAULTS | dict(settings))
    try:
        cluster.start()
        cluster.db.create_extension()
        cluster.db.execute("ANALYZE")
        os.sync()  # or the first commits would wait for the copy of the data directory
        yield cluster.db
    finally:
        cluster.remove()


@contextmanager
def seasoned_server(installation: Installation) -> Iterator[Database]:
    """Has its WAL files already.  A new server fills each with zeros when first needed, while all commits wait."""
    with new_server(installation, {"min_wal_size": f"{WAL_FILES * 16}MB", "max_wal_size": f"{WAL_FILES * 32}MB"}) as db:
        for _ in range(WAL_FILES):
            db.execute("SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()")
        db.execute("CHECKPOINT")
        yield db


def master_pid(db: Database) -> int:
    return int(db.value("SELECT pid FROM dsched.masters"))


def private_bytes(pid: int) -> int:
    """What a child has allocated and touched, which leaves out shared buffers and code."""
    return 1024 * int(re.findall(r"^RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[0])


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
