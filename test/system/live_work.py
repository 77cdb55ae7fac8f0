"""Work to have under way when trouble comes: a schedule, and tasks of every kind that are as hard to end as can be."""

from control import poll
from gates import Gate
from harness import call, shell, sql, task, wait_until

EACH_SECOND = "* * * * * ?"
STUBBORN_SQL = """DO $$ BEGIN LOOP
    BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN NULL; END;
END LOOP; END $$"""


def start_every_kind(db, scratch):
    """Returns the run's id and the pids of its children and its query."""
    deaf, nested = Gate(scratch, "deaf"), Gate(scratch, "nested")
    db.define("never", task("a", sql("SELECT 1")))
    db.define("child", task("a", shell(nested.script)))
    db.define(
        "everything",
        task("deaf", shell(f"trap '' TERM; {deaf.script}")),
        task("stubborn", sql(STUBBORN_SQL)),
        task("dependency", call("depends_on", "never")),
        task("poll", poll("SELECT false", every="50 ms")),
        task("child", call("sub_process", "child")),
    )
    run_id = db.start("everything")
    for name in ("deaf", "stubborn", "dependency", "poll", "child"):
        db.wait_for_task(run_id, name)
    return run_id, [deaf.wait_for_visit(), nested.wait_for_visit(), wait_for_sleeper(db)]


def wait_for_sleeper(db):
    query = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    return wait_until(lambda: db.value(query), "the query to begin")


def successes(db, process):
    return db.value("SELECT count(*) FROM dsched.runs WHERE process = %s AND state = 'SUCCESS'", process)


def wait_for_success(db, process):
    before = successes(db, process)
    wait_until(lambda: successes(db, process) > before, f"another success of {process}")
