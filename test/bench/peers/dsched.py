"""dsched, on the very workloads of "make bench"."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import backfills
import shell_tasks
import sql_tasks
from harness import Cluster, Database, Installation
from peers.systems import SPEED, System
from servers import new_server

WORKLOADS = shell_tasks.WORKLOADS | sql_tasks.WORKLOADS | backfills.WORKLOADS


def first_figure(db: Database, row: str) -> float:
    return WORKLOADS[row](db)[0].value


@contextmanager
def running(installation: Installation) -> Iterator[System]:
    with new_server(installation) as db:
        assert isinstance(db.server, Cluster)
        workloads = {row: partial(first_figure, db, row) for row in SPEED}
        yield System("dsched", db.server, workloads, warm_up=["backfill", "sql-runs"])
