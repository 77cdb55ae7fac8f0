"""The workloads that systems are compared on, and what the comparison needs of a running system."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from figures import Unit
from harness import Cluster, Database, Installation
from servers import DEFAULTS

AT_A_TIME = 16  # as in dsched's built-in worker
EFFECTS = "CREATE TABLE IF NOT EXISTS effects (position serial, n int); TRUNCATE effects"


@dataclass(frozen=True)
class Row:
    title: str
    unit: Unit
    higher_is_better: bool = False


SPEED = {
    "shell-chain": Row("Shell chain, a hop", Unit.SECONDS),
    "shell-fan-out": Row("Shell fan-out", Unit.PER_SECOND, higher_is_better=True),
    "sql-chain": Row("SQL chain, a hop", Unit.SECONDS),
    "sql-runs": Row("One-task SQL runs, all due together", Unit.PER_SECOND, higher_is_better=True),
    "start-latency": Row("From a start to its shell task", Unit.SECONDS),
    "backfill": Row("Backfill of 30 days", Unit.SECONDS),
}
ROWS = SPEED | {
    "idle-memory": Row("Idle memory", Unit.BYTES),
    "idle-transactions": Row("Idle transactions", Unit.PER_SECOND),
}

# For each system's name, its figure in each row that it can express.
Results = dict[str, dict[str, float]]


@dataclass(frozen=True)
class System:
    name: str  # with its version
    cluster: Cluster
    workloads: Mapping[str, Callable[[], float]]  # one round of each row of SPEED that it can express
    warm_up: Sequence[str]  # rows to run once before any counts
    programs: Sequence[int] = ()  # the pids of what it runs outside the server
    log_level: str = "log_min_messages"  # the setting that its part of the server logs by


def show(row: str, figures: Mapping[str, float]) -> str:
    return ROWS[row].unit.show(figures[row]) if row in figures else "not possible"


@contextmanager
def plain_server(installation: Installation, settings: Mapping[str, object] = {}) -> Iterator[Cluster]:
    """A server like dsched's, without dsched."""
    cluster = Cluster(installation, {**DEFAULTS, "shared_preload_libraries": None, **settings})
    try:
        cluster.start()
        os.sync()
        yield cluster
    finally:
        cluster.remove()


def commit_time(db: Database, statement: str, *args: object) -> float:
    """Runs a statement, and returns the time just before its COMMIT is sent."""
    with db.connection.transaction():
        db.execute(statement, *args)
        return time.time()


def spread_over(poll_seconds: float, starts: int) -> Iterator[None]:
    """Pauses ever longer, so that starts fall evenly on all parts of a peer's polling cycle."""
    for n in range(starts):
        time.sleep(poll_seconds * (n + 0.5) / starts)
        yield
