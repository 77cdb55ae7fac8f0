"""Runs in one backfill: 100,000 against 1,000,000."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from dags import define_chain
from figures import Figure, Limit, Study, Unit, growth
from harness import Database, Installation, sql
from servers import cpu_seconds, master_pid, new_server, private_bytes

USUAL_RUNS = 100_000
PARALLELISM = 500
SUBMIT_BUDGET = Limit("budget", 5)
MASTER_BUDGET = Limit("budget", 16e6, Unit.BYTES)  # for the runs that are let in, however many are held


@dataclass(frozen=True)
class Costs:
    """Seconds or bytes per run, except for the master's growth."""

    submit: float
    submitter_bytes: float
    run: float
    master_cpu: float
    master_growth: float
    poll: float
    view: float
    stop: float


def submit(db: Database, process: str, runs: int, parallelism: int = PARALLELISM) -> int:
    query = """SELECT dsched.backfill_at(%s, ARRAY(SELECT to_timestamp(n) FROM generate_series(1, %s) AS n),
                                         parallelism => %s)"""
    db.execute("SET statement_timeout = 0")
    return int(db.value(query, process, runs, parallelism))


def wait(db: Database, backfill_id: int) -> str:
    return str(db.value("CALL dsched.wait_backfill(%s, '30 min')", backfill_id))


def peak_private_bytes(db: Database) -> int:
    """An upper bound: the peak of all that is resident, less what is shared now.  Shared buffers only accumulate."""
    status = Path(f"/proc/{db.value('SELECT pg_backend_pid()')}/status").read_text()
    kb = {name: int(size) for name, size in re.findall(r"^(\w+):\s*(\d+) kB", status, re.M)}
    return 1024 * (kb["VmHWM"] - kb["RssShmem"] - kb["RssFile"])


def quickest(db: Database, query: str, backfill_id: int) -> float:
    def once() -> float:
        began = time.perf_counter()
        db.execute(query, backfill_id)
        return time.perf_counter() - began

    return min(once() for _ in range(3))


def measure(installation: Installation, runs: int) -> Costs:
    """One backfill runs to its end.  A second is paused at once, looked at, and stopped."""
    with new_server(installation) as db:
        define_chain(db, "p", [sql("SELECT 1")])
        assert db.wait(db.start("p")) == "SUCCESS"
        master = master_pid(db)
        master_before, cpu_before = private_bytes(master), cpu_seconds(master)

        began = time.perf_counter()
        first = submit(db, "p", runs)
        submitted = time.perf_counter()
        submitter_bytes = peak_private_bytes(db)
        assert wait(db, first) == "SUCCESS"
        ran = time.perf_counter()
        master_growth, master_cpu = private_bytes(master) - master_before, cpu_seconds(master) - cpu_before
        assert db.value("SELECT succeeded FROM dsched.backfills WHERE backfill_id = %s", first) == runs

        with db.connection.transaction():
            second = submit(db, "p", runs)
            db.call("pause_backfill", second)
        poll = quickest(db, "CALL dsched.wait_backfill(%s)", second)
        assert db.notices[-1] == f"backfill {second}: 0 of {runs} runs succeeded, 0 failed, 0 stopped"
        view = quickest(db, "SELECT * FROM dsched.backfills WHERE backfill_id = %s", second)

        stopping = time.perf_counter()
        db.call("stop_backfill", second)
        assert wait(db, second) == "STOPPED"
        stop = time.perf_counter() - stopping
        assert db.value("SELECT stopped FROM dsched.backfills WHERE backfill_id = %s", second) == runs

        return Costs(
            submit=(submitted - began) / runs,
            submitter_bytes=submitter_bytes / runs,
            run=(ran - submitted) / runs,
            master_cpu=master_cpu / runs,
            master_growth=master_growth,
            poll=poll / runs,
            view=view / runs,
            stop=stop / runs,
        )


def backfill_size(installation: Installation) -> list[Figure]:
    usual, tenfold = measure(installation, USUAL_RUNS), measure(installation, 10 * USUAL_RUNS)
    return [
        Figure("Backfill: submit 100,000 runs", usual.submit * USUAL_RUNS, SUBMIT_BUDGET, target=1),
        growth("Backfill: submit, a run", usual.submit, tenfold.submit),
        growth("Backfill: run, a run", usual.run, tenfold.run),
        growth("Backfill: master's CPU, a run", usual.master_cpu, tenfold.master_cpu),
        growth("Backfill: stop, a run", usual.stop, tenfold.stop),
        growth("Backfill: a progress report, a run", usual.poll, tenfold.poll),
        growth("Backfill: read the view, a run", usual.view, tenfold.view),
        growth("Backfill: submitter's memory, a run", usual.submitter_bytes, tenfold.submitter_bytes, Unit.BYTES),
        Figure("Backfill: master's growth", tenfold.master_growth, MASTER_BUDGET, target=1),
    ]


def old_snapshot(installation: Installation) -> list[Figure]:
    """While a snapshot is held, no index entry that a run leaves behind at a gate can be marked dead."""
    stretch = USUAL_RUNS // 10
    query = """SELECT extract(epoch FROM b.end_time - a.end_time) FROM dsched.runs AS a, dsched.runs AS b
               WHERE a.run_id = %s AND b.run_id = a.run_id + %s"""
    with new_server(installation) as db:
        define_chain(db, "p", [sql("SELECT 1")])
        db.connect().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert wait(db, submit(db, "p", USUAL_RUNS)) == "SUCCESS"
        first_id, last_id = db.rows("SELECT min(run_id), max(run_id) FROM dsched.runs")[0]
        early, late = (float(db.value(query, run_id, stretch)) / stretch for run_id in (first_id, last_id - stretch))
    return [Figure("Backfill, old snapshot: a late run", late, Limit("an early one", early), target=1.5)]


STUDIES: dict[str, Study] = {"backfill-size": backfill_size, "backfill-snapshot": old_snapshot}
