"""How long a small start waits for the one master, while that loads, stops and retries a run of 100,000 tasks."""

from functools import partial

from figures import Figure, Study
from harness import Installation, wait_until
from pressure.starts import stream_of_starts
from scale.large_processes import define
from servers import MakeServer, new_server, seasoned_server

TASKS = 100_000


def large_run(make_server: MakeServer, installation: Installation) -> list[Figure]:
    figures: list[Figure] = []
    with make_server(installation) as db:
        define(db, "large", "fan-out", TASKS)
        db.execute("CHECKPOINT")
        last_root = db.value("SELECT code FROM dsched.t_ds_task_definition ORDER BY code DESC OFFSET 1 LIMIT 1")

        def last_root_has(attempt: int) -> bool:
            query = (
                "SELECT count(*) FROM dsched.t_ds_task_instance "
                "WHERE process_instance_id = %s AND task_code = %s AND attempt = %s"
            )
            return bool(db.value(query, large, last_root, attempt))

        with stream_of_starts(db, "Worst start, large run loading", figures):
            large = db.start("large")
            wait_until(lambda: last_root_has(1), "the run to be loaded")
        with stream_of_starts(db, "Worst start, large run stopped", figures):
            db.call("stop_run", large)
            assert db.wait(large) == "STOPPED"
        with stream_of_starts(db, "Worst start, large run retried", figures):
            db.call("retry_run", large)
            wait_until(lambda: last_root_has(2), "the run to be retried")
        assert db.value("SELECT count(DISTINCT task) FROM dsched.task_runs WHERE run_id = %s", large) >= TASKS - 1
    return figures


STUDIES: dict[str, Study] = {
    "large-run": partial(large_run, new_server),
    "large-run-seasoned": partial(large_run, seasoned_server),
}
