"""The server's wall clock jumps."""

import fcntl
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from control import NOTHING, poll
from gates import Gate, frozen
from harness import shell, sql, task, wait_until
from live_work import EACH_SECOND, STUBBORN_SQL, wait_for_sleeper, wait_for_success
from worker_client import parent_of, status_of

MORE_THAN_A_PASS = 270

# libfaketime tells the true time inside its select().  Version 15 forks background workers from a signal handler that
# interrupts that call, so they would stay inside it for life.
PLAIN_SELECT = """
int __select(int, void *, void *, void *, void *);
int select(int count, void *in, void *out, void *errors, void *timeout)
{
    return __select(count, in, out, errors, timeout);
}
"""


@pytest.fixture
def clock(installation, make_cluster, scratch):
    """A database, and a function that sets how far its server's wall clock is from the machine's."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None) or pytest.skip("needs libfaketime")
    if any(installation.directory.glob("stage-*/preload/*.so")):
        pytest.skip("a sanitizer's runtime cannot share the preload")
    offset = scratch / "offset"

    def set_offset(text):
        (scratch / "next").write_text(text)
        (scratch / "next").chmod(0o644)
        (scratch / "next").rename(offset)

    set_offset("+0")
    shim = scratch / "select.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=PLAIN_SELECT, text=True, check=True)
    shim.chmod(0o755)
    cluster = make_cluster()
    cluster.env = {
        "LD_PRELOAD": f"{shim} {library}",
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    cluster.start()
    cluster.db.create_extension()
    return cluster.db, set_offset


def test_a_clock_set_back_repeats_no_fire_time_and_skips_none_of_a_new_schedule(clock):
    db, set_offset = clock
    for process in ("old", "new"):
        db.define(process, task("a", NOTHING))
    db.call("schedule_process", "old", EACH_SECOND)
    wait_for_success(db, "old")
    first = db.value("SELECT min(schedule_time) FROM dsched.runs")

    set_offset("-1h")
    assert db.value("SELECT now()") < first - timedelta(minutes=50)
    db.call("schedule_process", "new", EACH_SECOND, catch_up="none")
    wait_for_success(db, "new")
    db.server.wait_for_log("the clock was set back by 3600 s")

    set_offset("+0")
    wait_for_success(db, "old")
    times = db.column("SELECT schedule_time FROM dsched.runs WHERE process = 'old' ORDER BY run_id")
    assert times == [first + timedelta(seconds=i) for i in range(len(times))]


def test_timers_and_retries_do_not_wait_for_a_clock_that_was_set_back(clock):
    db, set_offset = clock
    db.execute("CREATE TABLE ready ()")
    db.define(
        "p",
        task("retry", sql("SELECT 1 / count(*) FROM ready"), retries=100, retry_interval="1 s"),
        task("poll", poll("SELECT count(*) > 0 FROM ready", every="1 s")),
        task("timeout", sql(STUBBORN_SQL), timeout="2 s"),
    )
    db.define("late", task("a", shell("sleep 600")), timeout="2 s")
    db.define("filled", task("a", NOTHING))
    user = db.connect()
    user.execute("BEGIN; LOCK dsched.t_ds_schedule_cursor")
    db.server.wait_for_log("coordinator will try again")
    runs = [db.start("p"), db.start("late")]
    wait_for_sleeper(db)

    set_offset("-1h")
    user.execute("ROLLBACK")
    db.execute("INSERT INTO ready DEFAULT VALUES")
    db.call("schedule_process", "filled", EACH_SECOND)
    assert [db.wait(run_id) for run_id in runs] == ["FAILURE", "FAILURE"]
    latest = "SELECT task, state::text FROM dsched.task_runs WHERE run_id = %s AND is_latest ORDER BY 1"
    assert db.rows(latest, runs[0]) == [("poll", "SUCCESS"), ("retry", "SUCCESS"), ("timeout", "FAILURE")]
    wait_for_success(db, "filled")
    wait_until(lambda: db.server.log().count("the clock was set back") >= 2, "both masters to notice")
    assert db.server.log().count("the clock was set back by 3600 s") == 2, "each master restarts, and only once"


def wait_until_idle(*pids):
    wait_until(lambda: all(status_of(pid)["State"].startswith("S") for pid in pids), "results to be passed on")


def test_a_timeout_waits_for_earlier_results_that_one_pass_cannot_take(clock, scratch):
    db, set_offset = clock
    gate = Gate(scratch)
    db.server.reload({"dsched.local_worker_slots": MORE_THAN_A_PASS})
    script = f"echo $$ >> {gate.visits}; exec flock -s {gate.flag} true"  # so many could not all poll
    db.define("p", *(task(f"t{n}", shell(script)) for n in range(MORE_THAN_A_PASS)), timeout="30 min")
    with gate.flag.open("w") as lock:
        gate.flag.chmod(0o644)
        fcntl.flock(lock, fcntl.LOCK_EX)
        run_id = db.start("p")
        gate.wait_for_visit(MORE_THAN_A_PASS)
        supervisors = list(map(parent_of, gate.pids()))
        worker = wait_until(lambda: db.value("SELECT pid FROM dsched.workers"), "the worker's pid")

        with frozen(*db.column("SELECT pid FROM dsched.masters")):
            # Held back, the results leave the worker together, and so fit into the socket's buffer.
            with frozen(worker):
                fcntl.flock(lock, fcntl.LOCK_UN)
                wait_until(lambda: not any(map(status_of, gate.pids())), "every child to be reaped")
                wait_until_idle(*supervisors)
            wait_until_idle(worker)
            set_offset("+1h")
    assert db.wait(run_id) == "SUCCESS"
