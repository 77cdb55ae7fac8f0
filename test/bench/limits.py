"""What this machine can do with no scheduler in the way."""

import os
import re
import subprocess
import time

from figures import Limit, Unit
from harness import Database

SLOTS = 16  # the default of dsched.local_worker_slots
QUEUE_JOBS = 4000

QUEUE_SCRIPT = r"""
UPDATE jobs SET state = 'running'
WHERE id = (SELECT id FROM jobs WHERE state = 'ready' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING id \gset
UPDATE jobs SET state = 'done' WHERE id = :id;
"""


def spawns_per_second(count: int, at_once: int) -> float:
    running: list[int] = []
    began = time.perf_counter()
    for _ in range(count):
        if len(running) == at_once:
            running.remove(os.wait()[0])
        running.append(os.posix_spawn("/bin/bash", ["bash", "-c", "true"], {"PATH": os.defpath}))
    for pid in running:
        os.waitpid(pid, 0)
    return count / (time.perf_counter() - began)


def pgbench_per_second(db: Database, script: str, clients: int, count: int) -> float:
    options = ["--no-vacuum", "--protocol=prepared", f"--client={clients}", f"--transactions={count // clients}"]
    output = subprocess.check_output(["pgbench", *options, "--file=-"], input=script, env=db.env, text=True)
    return float(re.findall(r"^tps = ([\d.]+)", output, re.M)[0])


def commit(db: Database) -> Limit:
    db.execute("DROP TABLE IF EXISTS commits; CREATE TABLE commits (n int)")
    return Limit("commit", 1 / pgbench_per_second(db, "INSERT INTO commits VALUES (1)", clients=1, count=2000))


def spawn_and_commit(db: Database) -> Limit:
    return Limit("spawn + commit", 1 / spawns_per_second(400, at_once=1) + commit(db).value)


def spawn_rate() -> Limit:
    return Limit("spawn rate", spawns_per_second(1000, at_once=SLOTS), Unit.PER_SECOND)


def queue(db: Database) -> Limit:
    db.execute("""
        DROP TABLE IF EXISTS jobs;
        CREATE TABLE jobs (id int PRIMARY KEY, state text NOT NULL DEFAULT 'ready');
        CREATE INDEX ON jobs (id) WHERE state = 'ready'
    """)
    db.execute("INSERT INTO jobs SELECT generate_series(1, %s); ANALYZE jobs", QUEUE_JOBS)
    rate = pgbench_per_second(db, QUEUE_SCRIPT, clients=4, count=QUEUE_JOBS)
    assert db.value("SELECT count(*) FROM jobs WHERE state = 'done'") == QUEUE_JOBS
    return Limit("queue", rate, Unit.PER_SECOND)
