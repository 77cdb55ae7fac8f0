"""Full load with the shortest retention, and what pruning a huge run costs the others."""

import os
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from figures import Figure, Limit, Study, Unit
from footprint import anonymous_bytes, children_of, descriptors
from harness import Database, Installation, shell, sql, task, wait_until
from servers import new_server

SECONDS = float(os.getenv("DSCHED_SOAK_SECONDS") or 15 * 60)
SAMPLE_SECONDS = 2
TOP_UP_SECONDS = 0.01
SQL_IN_FLIGHT = 2000
SHELL_IN_FLIGHT = 4
LEVEL = 1.1  # steady growth from nothing would give 1.67
HUGE_RUN = 100_000

TABLE_BYTES = """
    SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
    WHERE relnamespace = 'dsched'::regnamespace AND relkind = 'r'
"""
OLDEST_RUN = "SELECT extract(epoch FROM now() - min(end_time))::float FROM dsched.t_ds_process_instance"


class Load:
    """Keeps a fixed number of runs under way.  Runs are pruned as they end, so each leaves a mark of its own."""

    def __init__(self, db: Database, marks: Path) -> None:
        self.db = db
        self.marks = marks
        self.started = {"sql": 0, "shell": 0}
        db.execute("CREATE SEQUENCE marks; SELECT nextval('marks')")
        db.define("sql", task("a", sql("SELECT nextval('marks')")))
        db.define("shell", task("a", shell(f"printf 'line %s\\n' {{1..100}}; printf x >> {marks}")))

    def done(self) -> dict[str, int]:
        shell_runs = self.marks.stat().st_size if self.marks.exists() else 0
        return {"sql": self.db.value("SELECT last_value - 1 FROM marks"), "shell": shell_runs}

    def keep_up(self, seconds: float) -> float:
        """Returns the runs done per second."""
        began, before = time.monotonic(), sum(self.done().values())
        while time.monotonic() < began + seconds:
            done = self.done()
            for process, in_flight in (("shell", SHELL_IN_FLIGHT), ("sql", SQL_IN_FLIGHT)):
                count = done[process] + in_flight - self.started[process]
                self.db.execute("SELECT count(dsched.start_process(%s)) FROM generate_series(1, %s)", process, count)
                self.started[process] += count
            time.sleep(TOP_UP_SECONDS)
        return (sum(self.done().values()) - before) / (time.monotonic() - began)


@dataclass(frozen=True)
class Gauge:
    name: str
    unit: Unit


def read_gauges(db: Database) -> dict[Gauge, float]:
    pids = {
        kind: db.column("SELECT pid FROM pg_stat_activity WHERE backend_type = %s", f"dsched {kind}")
        for kind in ("master", "executor", "launcher")
    }
    worker = db.value("SELECT pid FROM dsched.workers")
    pids["worker"] = [worker, *children_of(worker)]  # with its supervisors, but not their tasks
    return {
        **{Gauge(f"{kind} memory", Unit.BYTES): anonymous_bytes(pids[kind]) for kind in pids},
        **{Gauge(f"{kind} descriptors", Unit.COUNT): descriptors(pids[kind]) for kind in pids},
        Gauge("tables and indexes", Unit.BYTES): db.value(TABLE_BYTES),
    }


def last_against_middle(gauge: Gauge, values: list[float]) -> Figure:
    third = len(values) // 3
    limit = Limit("middle third", statistics.mean(values[third:-third]), gauge.unit)
    target = round(1 / LEVEL, 1) if gauge.unit is Unit.PER_SECOND else LEVEL
    return Figure(f"Soak: {gauge.name}", statistics.mean(values[-third:]), limit, target)


def soak(installation: Installation) -> list[Figure]:
    samples: list[dict[Gauge, float]] = []
    ages: list[float] = []
    with new_server(installation, {"dsched.history_retention": 0, "dsched.log_retention": 0}) as db:
        load = Load(db, installation.new_directory("soak") / "marks")
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            rate = load.keep_up(SAMPLE_SECONDS)
            samples.append({Gauge("runs", Unit.PER_SECOND): rate, **read_gauges(db)})
            ages.append(db.value(OLDEST_RUN) or 0)
        wait_until(lambda: load.done() == load.started, "every run to have left one mark")
        wait_until(lambda: not db.value("SELECT count(*) FROM dsched.runs"), "every run to be pruned")
    return [
        *(last_against_middle(gauge, [sample[gauge] for sample in samples]) for gauge in samples[0]),
        Figure("Soak: retention's longest lag", max(ages), Limit("budget", 10), target=1),
    ]


def prune_huge_run(installation: Installation) -> list[Figure]:
    with new_server(installation) as db:
        db.define("probe", task("a", sql("SELECT 1")))
        db.execute(
            """SELECT dsched.define_process('huge', array_agg(dsched.task('t' || n, dsched.sql('SELECT 1'))))
               FROM generate_series(1, %s) AS n""",
            HUGE_RUN,
        )
        huge = db.start("huge")
        assert db.wait(huge, timeout=100) == "SUCCESS"
        assert db.value("SELECT count(*) FROM dsched.task_runs") == HUGE_RUN
        assert db.wait(db.start("probe")) == "SUCCESS"
        db.execute("UPDATE dsched.t_ds_process_instance SET end_time = '2000-01-01' WHERE id = %s", huge)

        longest = 0.0
        while db.state(huge) or db.rows("TABLE dsched.t_ds_pruned_run"):
            began = time.perf_counter()
            assert db.wait(db.start("probe")) == "SUCCESS"
            longest = max(longest, time.perf_counter() - began)
        assert not db.rows("SELECT FROM dsched.t_ds_task_instance WHERE process_instance_id = %s", huge)
    return [Figure("Longest run while a huge one is pruned", longest, Limit("budget", 0.05), target=1)]


STUDIES: dict[str, Study] = {"soak": soak, "prune-huge-run": prune_huge_run}
