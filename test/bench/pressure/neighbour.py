"""
What 10,000 schedules and 10,000 waiting dependencies cost pgbench on the same server, while nothing is due.

Two runs of pgbench, or two servers, differ by more than the 2% in question.  So there is one run, and dsched's
processes are frozen for half of its short slices.  A block of slices is as long as the time between two sweeps.  What
falls due while they are frozen is done in the next slice, so the half with dsched bears a whole block's work.
"""

import os
import signal
import subprocess
import time
from bisect import bisect
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from figures import Figure, Limit, Study, Unit, medians
from harness import Database, Installation
from servers import cpu_seconds, new_server
from waiters import count_in_state, define_waiter, start_waiters

COUNT = 10_000
SWEEP_S = 5
BLOCKS = 15
SLICES_PER_BLOCK = 200
IDLE_S = 2 * SWEEP_S

SCHEDULE = """
    SELECT dsched.define_process('p' || n, ARRAY[dsched.task('a', dsched.sql('SELECT 1'))]),
           dsched.schedule_process('p' || n, format('0 %%s 0 1 1 ? 2099', n %% 60))
    FROM generate_series(%s::int, %s) AS n
"""

# The background writer notes the running transactions now and then, whatever dsched does.
WAL_BYTES = """
    SELECT coalesce(sum(record_length), 0) FROM pg_get_wal_records_info(%s::pg_lsn, pg_current_wal_flush_lsn())
    WHERE start_lsn < %s::pg_lsn AND resource_manager <> 'Standby'
"""


@dataclass(frozen=True)
class Slice:
    start: float
    end: float
    is_frozen: bool


def own_pids(db: Database) -> list[int]:
    """The launcher, the master, and the built-in worker with all below it."""
    pids = db.column("SELECT pid FROM pg_stat_activity WHERE backend_type IN ('dsched launcher', 'dsched master')")
    assert len(pids) == 2
    for pid in pids:
        pids.extend(int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return pids


def set_frozen(pids: list[int], is_frozen: bool) -> None:
    """A process is frozen only in its sleep, so that it finishes its work and holds no lock."""
    for pid in pids:
        while is_frozen and Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "S":
            time.sleep(0.001)
        os.kill(pid, signal.SIGSTOP if is_frozen else signal.SIGCONT)


def alternate(pids: list[int]) -> list[Slice]:
    """With, without, without, with: a steady drift cancels out.  Each change counts against dsched."""
    slices: list[Slice] = []
    was_frozen = False
    start = time.time()
    try:
        for number in range(BLOCKS * SLICES_PER_BLOCK):
            is_frozen, freezes_next = number % 4 in (1, 2), number % 4 == 0
            if was_frozen and not is_frozen:
                set_frozen(pids, False)
            time.sleep(SWEEP_S / SLICES_PER_BLOCK)
            if freezes_next:
                set_frozen(pids, True)
            slices.append(Slice(start, time.time(), is_frozen))
            start, was_frozen = slices[-1].end, is_frozen
    finally:
        set_frozen(pids, False)
    return slices


def rate(commit_times: list[float], slices: list[Slice]) -> float:
    commits = sum(bisect(commit_times, part.end) - bisect(commit_times, part.start) for part in slices)
    return commits / sum(part.end - part.start for part in slices)


def pgbench_figure(db: Database, pids: list[int]) -> Figure:
    subprocess.run(["pgbench", "--initialize", "--scale=4"], env=db.env, check=True, capture_output=True)
    db.execute("CHECKPOINT")
    with TemporaryDirectory() as logs:
        options = ["--no-vacuum", "--protocol=prepared", "--client=4", "--time=3600", "--log"]
        with subprocess.Popen(["pgbench", *options], env=db.env, cwd=logs, stdout=subprocess.DEVNULL) as pgbench:
            try:
                time.sleep(2)
                slices = alternate(pids)
                assert pgbench.poll() is None
            finally:
                pgbench.send_signal(signal.SIGALRM)  # how its own timer ends a run
        lines = [line.split() for log in Path(logs).iterdir() for line in log.read_text().splitlines()]
    commit_times = sorted(int(line[4]) + int(line[5]) / 1e6 for line in lines)

    figures = []
    for first in range(0, len(slices), SLICES_PER_BLOCK):
        block = slices[first : first + SLICES_PER_BLOCK]
        beside = rate(commit_times, [part for part in block if not part.is_frozen])
        alone = rate(commit_times, [part for part in block if part.is_frozen])
        figures.append([Figure("neighbour: pgbench", beside, Limit("dsched frozen", alone, Unit.PER_SECOND), 0.98)])
    return medians(figures)[0]


def idle_figures(db: Database, pids: list[int]) -> list[Figure]:
    first_lsn = db.value("SELECT pg_current_wal_insert_lsn()::text")
    before = sum(map(cpu_seconds, pids))
    time.sleep(IDLE_S)
    used = sum(map(cpu_seconds, pids)) - before
    last_lsn = db.value("SELECT pg_current_wal_insert_lsn()::text")
    db.execute("CREATE EXTENSION pg_walinspect")  # whose commit also flushes what is to be read
    wal_bytes = int(db.value(WAL_BYTES, first_lsn, last_lsn))
    return [
        Figure("neighbour: dsched's CPU time", used, Limit("wall time", IDLE_S), 0.001),
        Figure("neighbour: dsched's WAL", wal_bytes, Limit("any at all", 1, Unit.BYTES), 0),
    ]


def neighbour(installation: Installation) -> list[Figure]:
    with new_server(installation, {"autovacuum": "off"}) as db:
        define_waiter(db)
        for first in range(0, COUNT, 1000):
            db.execute(SCHEDULE, first, first + 999)
        assert db.value("SELECT count(*) FROM dsched.t_ds_schedule_cursor") == COUNT
        run_ids = start_waiters(db, "1980-01-01 UTC", "24 h", COUNT)
        db.execute("VACUUM ANALYZE")  # by hand, so that autovacuum's WAL is not taken for dsched's
        time.sleep(SWEEP_S + 1)  # after which the master has made its plans again

        pids = own_pids(db)
        idle = idle_figures(db, pids)
        figure = pgbench_figure(db, pids)
        assert own_pids(db) == pids and count_in_state(db, run_ids, "RUNNING") == COUNT
        return [figure, *idle]


STUDIES: dict[str, Study] = {"neighbour": neighbour}
