"""How long a small start waits for the one master, while that loads, stops and retries a run of 100,000 tasks."""

from collections.abc import Callable

from figures import Figure, Limit, Study
from harness import Database, Installation, sql, task
from scale.large_processes import define
from servers import new_server

TASKS = 100_000
BUDGET = Limit("budget", 0.05)


def worst_wait(db: Database, command: Callable[[], object], is_over: Callable[[], bool]) -> float:
    """One start follows as soon as the last has begun, so a long pass cannot fall between two.

    A wait counts from the call of start_process, so it includes the commit.
    """
    run_ids = [db.start("small")]
    command()
    while True:
        run_ids.append(db.start("small"))
        while db.state(run_ids[-1]) == "SUBMITTED":
            db.execute("SELECT pg_sleep(0.001)")
        if is_over():
            break
    waits = "SELECT extract(epoch FROM max(start_time - submit_time)) FROM dsched.runs WHERE run_id = ANY (%s)"
    return float(db.value(waits, run_ids))


def large_run(installation: Installation) -> list[Figure]:
    with new_server(installation) as db:
        db.define("small", task("only", sql("SELECT 1")))
        assert db.wait(db.start("small")) == "SUCCESS"
        define(db, "large", "fan-out", TASKS)
        db.execute("CHECKPOINT")
        last_root = db.value("SELECT code FROM dsched.t_ds_task_definition ORDER BY code DESC OFFSET 1 LIMIT 1")
        large: list[int] = []

        def last_root_has(attempt: int) -> bool:
            query = (
                "SELECT count(*) FROM dsched.t_ds_task_instance "
                "WHERE process_instance_id = %s AND task_code = %s AND attempt = %s"
            )
            return bool(db.value(query, large[0], last_root, attempt))

        waits = {
            "loads": worst_wait(db, lambda: large.append(db.start("large")), lambda: last_root_has(1)),
            "stops": worst_wait(db, lambda: db.call("stop_run", large[0]), lambda: db.state(large[0]) == "STOPPED"),
            "retries": worst_wait(db, lambda: db.call("retry_run", large[0]), lambda: last_root_has(2)),
        }
        assert db.value("SELECT count(DISTINCT task) FROM dsched.task_runs WHERE run_id = %s", large[0]) >= TASKS - 1
        return [Figure(f"Start while a large run {step}", wait, BUDGET, target=1) for step, wait in waits.items()]


STUDIES: dict[str, Study] = {"large-run": large_run}
