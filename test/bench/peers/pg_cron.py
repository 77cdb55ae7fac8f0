"""pg_cron, whose jobs are single SQL commands: it has no shell, no order among jobs, no start by hand or backfill."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from harness import Cluster, Installation, wait_until
from peers.systems import EFFECTS, System, plain_server

RUNS = 200  # its cost per job grows with their number


def one_task_runs(cluster: Cluster) -> float:
    """A restart makes all the jobs due without a wait for the next minute.  The time is from the first one's start."""
    db = cluster.db
    db.execute(f"{EFFECTS}; DELETE FROM cron.job; TRUNCATE cron.job_run_details")
    db.execute(
        "SELECT cron.schedule('@reboot', %s) FROM generate_series(1, %s)", "INSERT INTO effects VALUES (0)", RUNS
    )
    cluster.restart()
    ended = "SELECT count(*) FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')"
    wait_until(lambda: db.value(ended) >= RUNS, "pg_cron's jobs", timeout=100)
    assert db.value("SELECT count(*) FROM effects") == RUNS
    return RUNS / float(
        db.value("SELECT extract(epoch FROM max(end_time) - min(start_time)) FROM cron.job_run_details")
    )


@contextmanager
def running(installation: Installation) -> Iterator[System]:
    with plain_server(installation) as cluster:
        cluster.restart({"shared_preload_libraries": "pg_cron", "cron.host": cluster.directory})
        cluster.db.execute("CREATE EXTENSION pg_cron")
        version = cluster.db.value("SELECT extversion FROM pg_extension WHERE extname = 'pg_cron'")
        name = f"pg_cron {version.partition('-')[0]}"
        workloads = {"sql-runs": partial(one_task_runs, cluster)}
        yield System(name, cluster, workloads, warm_up=["sql-runs"], log_level="cron.log_min_messages")
