"""Tasks that wait for other runs."""

from datetime import UTC, datetime, timedelta

import pytest
from psycopg import errors

from gates import SqlGate, pause_masters, task_error
from harness import sql, task, wait_until
from harness.calls import call

NOTHING = sql("SELECT 1")


def depends_on(*args, **options):
    return call("depends_on", *args, **options)


def day(number, hour=0):
    return datetime(2023, 7, number, hour, tzinfo=UTC)


def start_waiting(db, process, schedule_time):
    run_id = db.start(process, schedule_time=schedule_time)
    db.wait_for_task(run_id, "wait")
    return run_id


def still_waits(db, run_id):
    return db.value("CALL dsched.wait_run(%s, '100 ms')", run_id) == "RUNNING"


def define_waiter(db, action, process="down", **options):
    db.define(process, task("wait", action), task("work", NOTHING, after=["wait"]), time_zone="UTC", **options)


def test_a_waiter_is_woken_by_the_commit_and_not_before(db):
    db.define("up", task("a", NOTHING))
    define_waiter(db, depends_on("up"))
    run_id = start_waiting(db, "down", day(2))
    other_day = start_waiting(db, "down", day(3))

    marker = db.connect()
    with marker.connection.transaction():
        marker.call("mark_success", "up", day(2))
        assert still_waits(db, run_id)
    assert db.wait(run_id, timeout=2) == "SUCCESS"
    assert still_waits(db, other_day)


@pytest.mark.parametrize(
    ("date_value", "hours_back"), [("currentHour", 0), ("today", 12), ("last7Days", 12 + 7 * 24), ("today", -11.99)]
)
def test_a_waiter_is_woken_from_either_end_of_its_range(db, date_value, hours_back):
    db.define("up", task("a", NOTHING))
    define_waiter(db, depends_on("up", date_value, require="any"))
    for noon in (day(2, 12) + timedelta(days=11 * n) for n in range(8)):
        run_id = start_waiting(db, "down", noon)
        db.call("mark_success", "up", noon - timedelta(hours=hours_back))
        assert db.wait(run_id, timeout=2) == "SUCCESS"


def test_a_backlog_of_stops_does_not_hold_up_a_dependency(cluster):
    cluster.restart({"dsched.masters": 0})
    db = cluster.db
    db.define("up", task("a", NOTHING))
    db.define("down", task("wait", depends_on("up")), time_zone="UTC", priority="highest")
    db.call("mark_success", "up", day(2))
    run_id = db.start("down", schedule_time=day(2))
    db.execute("SELECT dsched.stop_run(dsched.start_process('up')) FROM generate_series(1, 600)")

    cluster.reload({"dsched.masters": 1})
    assert db.wait(run_id) == "SUCCESS"
    stopped_later = """
        SELECT count(*) FROM dsched.runs
        WHERE state = 'STOPPED' AND end_time > (SELECT end_time FROM dsched.runs WHERE run_id = %s)
    """
    wait_until(lambda: db.value("SELECT count(*) FROM dsched.runs WHERE state = 'STOPPED'") == 600, "the stops")
    assert db.value(stopped_later, run_id) > 0


def test_an_upstream_on_one_master_wakes_waiters_on_both(db):
    gate = SqlGate(db)
    db.define("up", task("a", sql(gate.query)))
    define_waiter(db, depends_on("up"))
    db.start("up", schedule_time=day(2))
    gate.wait_for_visit()

    waiters = []

    def add_waiter():
        waiters.append(start_waiting(db, "down", day(2)))
        return db.value(
            "SELECT count(DISTINCT master_id) FROM dsched.t_ds_process_instance WHERE id = ANY(%s)", waiters
        )

    wait_until(lambda: add_waiter() == 2, "each master to own a waiter")
    gate.open()
    assert {db.wait(run_id, timeout=2) for run_id in waiters} == {"SUCCESS"}


def test_a_task_releases_its_waiter_before_its_run_ends(db):
    gate = SqlGate(db)
    db.define("up", task("a", NOTHING), task("b", sql(gate.query), after=["a"]))
    define_waiter(db, depends_on("up", task="a"))
    define_waiter(db, depends_on("up"), "whole")
    by_task, whole = start_waiting(db, "down", day(2)), start_waiting(db, "whole", day(2))

    db.start("up", schedule_time=day(2))
    assert db.wait(by_task) == "SUCCESS"
    assert still_waits(db, whole)
    gate.open()
    assert db.wait(whole) == "SUCCESS"


def test_on_failure_wait_outlasts_a_failure_until_the_retry(db):
    db.define("up", task("a", sql("TABLE mended")))
    define_waiter(db, depends_on("up", on_failure="wait"), "patient")
    define_waiter(db, depends_on("up"))
    patient, hasty = start_waiting(db, "patient", day(2)), start_waiting(db, "down", day(2))

    upstream = db.start("up", schedule_time=day(2))
    assert db.wait(hasty) == "FAILURE"
    assert task_error(db, hasty, "wait").endswith(f": run {upstream} is in state FAILURE")
    assert still_waits(db, patient)

    db.execute("CREATE TABLE mended ()")
    db.call("retry_run", upstream)
    assert db.wait(patient) == "SUCCESS"


def test_a_retry_makes_an_older_run_the_deciding_one(db):
    db.define("up", task("a", sql("SELECT 1 / 0")))
    older = db.start("up", schedule_time=day(2))
    db.wait(older)
    newer = db.call("mark_success", "up", day(2))
    explain = "SELECT run_id, result FROM dsched.explain_dependency(%s, %s, 'UTC')"
    assert db.row(explain, depends_on("up"), day(2)) == (newer, "SUCCESS")

    db.call("retry_run", older)
    assert db.row(explain, depends_on("up"), day(2))[0] == older
    db.wait(older)
    assert db.row(explain, depends_on("up"), day(2)) == (older, "FAILED")


@pytest.mark.parametrize("date_value", ["lastScheduled", "yesterday"])
def test_a_process_waits_for_its_own_previous_run_but_not_for_one_before_its_first(db, date_value):
    define_waiter(db, depends_on("down", date_value))
    db.call("schedule_process", "down", "0 2 * * *", start_at=day(1), end_at=day(1) + timedelta(days=30000))
    assert db.wait(db.start("down", schedule_time=day(5, 2))) == "SUCCESS"

    seventh = start_waiting(db, "down", day(7, 2))
    assert still_waits(db, seventh)
    db.start("down", schedule_time=day(6, 2))
    assert db.wait(seventh) == "SUCCESS"


def test_the_first_fire_time_needs_no_previous_one(db):
    define_waiter(db, depends_on("down", "lastScheduled"))
    db.call("mark_success", "down", day(1))
    db.call("schedule_process", "down", "0 2 * * *", start_at=day(5))
    assert db.wait(db.start("down", schedule_time=day(5, 2))) == "SUCCESS"


def test_a_task_may_wait_for_another_of_its_own_run(db):
    gate = SqlGate(db)
    db.define("p", task("a", sql(gate.query)), task("wait", depends_on("p", task="a")))
    run_id = start_waiting(db, "p", day(2))
    gate.open()
    assert db.wait(run_id) == "SUCCESS"


def test_a_run_that_turns_out_to_wait_for_itself_fails(db):
    define_waiter(db, depends_on("down", "thisMonday"))
    monday = db.start("down", schedule_time=day(3))
    assert db.wait(monday) == "FAILURE"
    assert "would wait for itself" in task_error(db, monday, "wait")


def test_a_skipped_fire_time_fails_its_waiter_until_it_has_a_run(cluster):
    db = cluster.db
    db.define("up", task("a", NOTHING))
    today_and_tomorrow = {"date_value": "recent2Days", "shift": "1 day"}
    define_waiter(db, depends_on("up", **today_and_tomorrow))
    define_waiter(db, depends_on("up", **today_and_tomorrow, on_failure="wait"), "patient")
    now = datetime.now(UTC)
    hasty, patient = start_waiting(db, "down", now), start_waiting(db, "patient", now)

    pause_masters(cluster)
    fire_time = db.value("SELECT date_trunc('second', now()) + '2 s'")
    only_once = {"start_at": fire_time, "end_at": fire_time + timedelta(seconds=0.5)}
    db.call("schedule_process", "up", "* * * * * ?", **only_once, catch_up="none")
    wait_until(lambda: db.value("SELECT now() > %s", only_once["end_at"]), "the fire time to pass")
    cluster.reload({"dsched.paused": "off"})
    assert db.wait(hasty) == "FAILURE"
    assert "was skipped (missed); run it with backfill_at()" in task_error(db, hasty, "wait")
    assert still_waits(db, patient)

    db.call("mark_success", "up", now)
    db.call("mark_success", "up", now + timedelta(days=1))
    assert db.wait(patient) == "SUCCESS"


def test_an_owner_that_lost_the_right_to_read_learns_nothing(db):
    ann = db.create_role("dependent_ann")
    db.call("define_project", "ods")
    db.call("grant_project", "ods", "dependent_ann", "read")
    db.define("ods/up", task("a", NOTHING))
    define_waiter(ann, depends_on("ods/up"))
    run_id = start_waiting(ann, "down", day(2))

    db.call("revoke_project", "ods", "dependent_ann", "read")
    db.call("mark_success", "ods/up", day(2))
    assert ann.wait(run_id) == "FAILURE"
    assert "may not read it" in task_error(ann, run_id, "wait")


def test_a_drop_waits_for_a_definition_that_names_the_process(db):
    db.define("up", task("a", NOTHING))
    definer, dropper = db.connect(), db.connect()
    dropper.execute("SET lock_timeout = '50 ms'")
    with definer.connection.transaction():
        define_waiter(definer, depends_on("up"))
        with pytest.raises(errors.LockNotAvailable):
            dropper.call("drop_process", "up")
    with pytest.raises(errors.ObjectInUse):
        dropper.call("drop_process", "up")
