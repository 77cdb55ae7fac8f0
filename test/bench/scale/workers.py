"""Ten times as many remote workers, all on loopback."""

import time
from contextlib import ExitStack
from dataclasses import dataclass

from dags import time_run
from figures import Figure, Study, Unit, growth
from harness import TENANT, Installation, RemoteWorker, shell, task, wait_until
from servers import cpu_seconds, master_pid, new_server, private_bytes

USUAL = 10
TASKS = 3000
SLOTS = 2
IDLE_SECONDS = 10


@dataclass(frozen=True)
class Costs:
    task: float
    master_task: float
    idle_per_worker: float
    bytes_per_worker: float


def measure(installation: Installation, count: int) -> Costs:
    with new_server(installation) as db, ExitStack() as cleanup:
        master = master_pid(db)
        tasks = [task(f"t{n}", shell("true")) for n in range(TASKS)]
        db.run("warm_up", *tasks[:10])
        memory = private_bytes(master)
        for n in range(count):
            worker = RemoteWorker(installation, f"w{n}", slots=SLOTS)
            cleanup.callback(worker.remove)
            worker.define(db, ["fleet"])
            worker.start()
        up = "SELECT count(*) FROM dsched.workers WHERE name <> 'local' AND state = 'UP'"
        wait_until(lambda: db.value(up) == count, "every worker to be up")

        idle = cpu_seconds(master)
        time.sleep(IDLE_SECONDS)
        idle = cpu_seconds(master) - idle
        memory = private_bytes(master) - memory

        db.define("fan_out", *tasks, tenant=TENANT, worker_group="fleet")
        busy = cpu_seconds(master)
        run_id, elapsed = time_run(db, "fan_out", TASKS)
        busy = cpu_seconds(master) - busy
        assert db.value("SELECT count(DISTINCT worker) FROM dsched.task_runs WHERE run_id = %s", run_id) == count
    return Costs(elapsed / TASKS, busy / TASKS, idle / IDLE_SECONDS / count, memory / count)


def workers(installation: Installation) -> list[Figure]:
    usual, tenfold = measure(installation, USUAL), measure(installation, 10 * USUAL)
    return [
        growth("100 workers: a task", usual.task, tenfold.task),
        growth("100 workers: master's CPU a task", usual.master_task, tenfold.master_task),
        growth("100 workers: idle CPU a second, each", usual.idle_per_worker, tenfold.idle_per_worker),
        growth("100 workers: master's memory, each", usual.bytes_per_worker, tenfold.bytes_per_worker, Unit.BYTES),
    ]


STUDIES: dict[str, Study] = {"workers": workers}
