"""Each fire time makes exactly one run, or is on record as skipped."""

import random
import time
from datetime import timedelta

import psycopg
import pytest

from gates import pause_masters
from harness import sql, task, wait_until
from live_work import EACH_SECOND

SECOND = timedelta(seconds=1)
WORDS = ("all", "latest", "none")


def schedule(db, process, cron=EACH_SECOND, **options):
    db.define(process, task("t", sql("SELECT 1")), time_zone="UTC")
    db.call("schedule_process", process, cron, **options)


def now(db):
    return db.value("SELECT clock_timestamp()")


def wait_for_clock(db, moment):
    wait_until(lambda: now(db) > moment, f"the clock to pass {moment}")


def fired(db, process):
    return db.column("SELECT schedule_time FROM dsched.runs WHERE process = %s ORDER BY run_id", process)


def skips(db, process):
    return db.rows("SELECT first_time, last_time FROM dsched.skipped_fire_times WHERE process = %s ORDER BY 1", process)


def wait_for_fire(db, process, after=None):
    after = after or now(db)
    wait_until(lambda: any(at > after for at in fired(db, process)), f"{process} to fire")


def drain(db, *processes):
    for process in processes:
        db.call("unschedule_process", process)
    query = (
        "SELECT NOT EXISTS (SELECT FROM dsched.t_ds_schedule_cursor) AND bool_and(state = 'SUCCESS') FROM dsched.runs"
    )
    wait_until(lambda: db.value(query), "every run to succeed")


def seconds(first, last):
    return [first + i * SECOND for i in range(int((last - first) / SECOND) + 1)]


def seconds_in_force(db, process):
    """Every whole second at which the process was scheduled and enabled."""
    return db.column(
        """SELECT t FROM dsched.t_ds_schedules AS s
           JOIN dsched.t_ds_process_definition AS p ON p.code = s.process_definition_code,
           generate_series(date_trunc('second', valid_from), valid_until, '1 s') AS t
           WHERE p.name = %s AND s.release_state = 1 AND t >= valid_from AND t < valid_until ORDER BY t""",
        process,
    )


def assert_one_run_per_second(db, process):
    """While a change commits, the old schedule may fire once more."""
    times = fired(db, process)
    assert set(times) >= set(seconds_in_force(db, process))
    assert times == seconds(times[0], times[-1])


def unpause(cluster):
    cluster.reload({"dsched.paused": "off"})


def rewind_cursors(db, interval):
    """As if the server had been down that long."""
    db.execute("UPDATE dsched.t_ds_schedule_cursor SET next_fire_time = next_fire_time - %s::interval", interval)


def test_each_fire_time_runs_once_while_masters_are_terminated(cluster):
    db, dice = cluster.db, random.Random(6)
    db.execute("CREATE TABLE effects (process text)")
    for word in WORDS:
        db.define(word, task("t", sql(f"INSERT INTO effects VALUES ('{word}')")))
        db.call("schedule_process", word, EACH_SECOND, catch_up=word)
    for _ in range(10):
        # Most of the work is done just after a whole second.
        wait_for_clock(db, now(db).replace(microsecond=0) + SECOND * (1 + dice.random() / 50))
        pids = db.column("SELECT pid FROM dsched.masters WHERE pid IS NOT NULL ORDER BY pid")
        for pid in dice.sample(pids, min(len(pids), dice.randint(1, 2))):
            db.execute("SELECT pg_terminate_backend(%s)", pid)
    drain(db, *WORDS)
    for word in WORDS:
        assert_one_run_per_second(db, word)
        assert db.value("SELECT count(*) FROM effects WHERE process = %s", word) == len(fired(db, word)) >= 9
        assert skips(db, word) == []


@pytest.mark.parametrize("outage", ["stop", "pause"])
def test_catch_up_decides_about_missed_times(cluster, outage):
    db = cluster.db
    with db.connection.transaction():
        for word in WORDS:
            schedule(db, word, catch_up=word)
    wait_for_fire(db, "none")
    if outage == "stop":
        cluster.stop()
        stopped = time.monotonic()
        wait_until(lambda: time.monotonic() > stopped + 3.2, "three fire times to pass")
        cluster.start()
    else:
        pause_masters(cluster)
        wait_for_clock(db, now(db) + 3.5 * SECOND)
        unpause(cluster)
    wait_for_fire(db, "none")
    drain(db, *WORDS)

    [(first, last)] = skips(db, "none")
    assert last - first >= 2 * SECOND
    assert skips(db, "latest") == [(first, last - SECOND)]
    assert skips(db, "all") == []
    for word, skipped in (("all", []), ("latest", seconds(first, last - SECOND)), ("none", seconds(first, last))):
        times = fired(db, word)
        assert sorted(times + skipped) == seconds(times[0], times[-1])

    query = """SELECT start_time, end_time FROM dsched.runs
               WHERE process = 'all' AND schedule_time BETWEEN %s AND %s ORDER BY schedule_time"""
    moments = [moment for run in db.rows(query, first, last) for moment in run]
    assert moments == sorted(moments), "missed times run one at a time, oldest first"


def test_changes_neither_lose_nor_double_a_fire_time(db):
    schedule(db, "p")
    for cron, zone in (("1 second", "UTC"), ("1 second", "Asia/Tokyo"), (EACH_SECOND, "UTC")):
        with db.connection.transaction():
            db.define("p", task("t", sql("SELECT 1")), time_zone=zone)
            db.call("schedule_process", "p", cron)
            wait_for_fire(db, "p")
    drain(db, "p")
    assert_one_run_per_second(db, "p")


def test_a_run_takes_the_current_version_and_the_owner(db):
    ann = db.create_role("ann")
    schedule(ann, "p", "@yearly")
    db.define("p", task("u", sql("SELECT 2")), time_zone="Asia/Tokyo")
    db.call("schedule_process", "p", EACH_SECOND)
    wait_for_fire(db, "p")
    db.call("unschedule_process", "p")
    query = "SELECT DISTINCT version, time_zone, trigger, started_by FROM dsched.runs"
    assert ann.rows(query) == [(2, "Asia/Tokyo", "schedule", "ann")]


def test_time_spent_disabled_is_not_caught_up(db):
    schedule(db, "p")
    db.call("disable_process", "p")
    disabled = now(db)
    wait_for_clock(db, disabled + 2.1 * SECOND)
    enabled = now(db)
    db.call("enable_process", "p")
    wait_for_fire(db, "p")
    drain(db, "p")
    assert [at for at in fired(db, "p") if disabled < at < enabled] == []


def test_both_ends_of_the_window_fire(db):
    start = now(db).replace(microsecond=0) + 3 * SECOND
    schedule(db, "p", start_at=start, end_at=start + SECOND)
    wait_for_fire(db, "p", after=start)
    assert fired(db, "p") == [start, start + SECOND]
    assert db.rows("SELECT next_fire_time FROM dsched.schedules") == [(None,)]


def test_years_of_missed_times_are_skipped_as_one_range(cluster):
    db = cluster.db
    pause_masters(cluster)
    schedule(db, "p", catch_up="none")
    rewind_cursors(db, "20 years")
    unpause(cluster)
    wait_for_fire(db, "p")
    [(first, last)] = skips(db, "p")
    assert last - first > timedelta(days=19 * 365)
    assert db.value("SELECT last_skipped_time FROM dsched.schedules") == last == fired(db, "p")[0] - SECOND


def test_a_backlog_is_made_in_order_and_holds_up_no_other_schedule(cluster):
    db = cluster.db
    pause_masters(cluster)
    schedule(db, "long")
    rewind_cursors(db, "2000 s")
    db.call("schedule_process", "long", "1 second")
    schedule(db, "short")
    wait_for_clock(db, now(db) + 1.1 * SECOND)
    unpause(cluster)
    wait_for_fire(db, "long")
    assert_one_run_per_second(db, "long")
    assert db.value("SELECT min(run_id) FROM dsched.runs WHERE process = 'short'") < 500


def test_the_latest_word_on_a_backlog_holds(cluster):
    db = cluster.db
    pause_masters(cluster)
    schedule(db, "changed")
    schedule(db, "disabled")
    rewind_cursors(db, "100 s")
    db.call("schedule_process", "changed", EACH_SECOND, catch_up="latest")
    db.call("disable_process", "disabled")
    wait_for_clock(db, now(db) + 1.1 * SECOND)
    unpause(cluster)
    wait_for_fire(db, "changed")
    assert fired(db, "changed")[0] == skips(db, "changed")[-1][1] + SECOND
    assert fired(db, "disabled") == []
    assert len(skips(db, "disabled")) == 1


def test_more_schedules_than_a_pass_takes_all_fire(db):
    at = now(db).replace(microsecond=0) + 2 * SECOND
    with db.connection.transaction():
        db.execute(
            """SELECT dsched.define_process('p' || i, ARRAY[dsched.task('t', dsched.sql('SELECT 1'))]),
                      dsched.schedule_process('p' || i, %s, end_at => %s, start_at => %s)
               FROM generate_series(1, 600) AS i""",
            EACH_SECOND,
            at + 3600 * SECOND,
            at + 3600 * SECOND,
        )
        # Set an hour ahead and then moved, since a schedule that is set after its only time would never fire.
        db.execute(
            "UPDATE dsched.t_ds_schedules SET valid_from = valid_from - interval '1 h', start_time = %s, end_time = %s",
            at,
            at,
        )
        rewind_cursors(db, "1 h")
    wait_for_clock(db, at)
    drain(db)
    assert db.row("SELECT count(*), count(DISTINCT process) FROM dsched.runs") == (600, 600)


@pytest.mark.parametrize("column", ["crontab", "timezone_id"])
def test_a_damaged_schedule_stops_no_other_and_can_be_set_again(db, column):
    schedule(db, "damaged")
    db.execute(f"UPDATE dsched.t_ds_schedules SET {column} = 'nonsense'")
    schedule(db, "sound")
    wait_for_fire(db, "sound")
    assert db.value("SELECT next_fire_time FROM dsched.schedules WHERE process = 'damaged'") is None
    db.call("schedule_process", "damaged", EACH_SECOND)
    wait_for_fire(db, "damaged")
    drain(db, "damaged", "sound")


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_an_open_drop_holds_up_only_its_own_process(db, ending):
    start = now(db).replace(microsecond=0) + 3 * SECOND
    schedule(db, "dropped", start_at=start)
    dropper = db.connect()
    dropper.execute("BEGIN; SELECT dsched.drop_process('dropped')")
    schedule(db, "other")
    wait_for_fire(db, "other", after=start)
    assert fired(db, "dropped") == []
    dropper.execute(ending)
    if ending == "ROLLBACK":
        wait_for_fire(db, "dropped")
        assert fired(db, "dropped")[0] == start
        db.call("unschedule_process", "dropped")
    drain(db, "other")


def test_an_old_snapshot_cannot_miss_a_change_of_schedule(db):
    db.define("p", task("t", sql("SELECT 1")))
    late = db.connect()
    late.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.call("schedule_process", "p", "@yearly")
    with pytest.raises(psycopg.errors.SerializationFailure):
        late.call("disable_process", "p")
