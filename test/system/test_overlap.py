"""What happens to a run that is due while another of its process is unfinished."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from gates import Gate, pause_masters, task_error, with_and_without_failover
from harness import shell, sql, task, wait_until
from harness.calls import call
from live_work import EACH_SECOND

NOTHING = sql("SELECT 1")


def wait_for_state(db, run_id, state):
    wait_until(lambda: db.state(run_id) == state, f"run {run_id} to be {state}")


def wait_for_all(db):
    wait_until(lambda: db.value("SELECT bool_and(end_time IS NOT NULL) FROM dsched.runs"), "every run to end", 90)


def assert_one_at_a_time(db, order="run_id", condition="true"):
    query = (
        f"SELECT start_time, end_time FROM dsched.runs WHERE start_time IS NOT NULL AND {condition} ORDER BY {order}"
    )
    moments = [moment for run in db.rows(query) for moment in run]
    assert moments and moments == sorted(moments)


def hold_the_turn(db, scratch, overlap):
    gate = Gate(scratch)
    db.define("p", task("a", shell(gate.script)), overlap=overlap, time_zone="UTC")
    holder = db.start("p")
    gate.wait_for_visit()
    return gate, holder


@with_and_without_failover
def test_waiting_runs_go_in_order_and_name_the_holder(db, scratch, upset):
    gate, holder = hold_the_turn(db, scratch, "wait")
    waiting = [db.start("p") for _ in range(3)]
    for run_id in waiting:
        wait_for_state(db, run_id, "SERIAL_WAIT")
    [detail] = db.column("SELECT detail FROM dsched.why_waiting(%s) WHERE reason = 'awaiting its turn'", waiting[-1])
    assert f"waits for run {holder} to finish" in detail
    upset(db)
    gate.open()
    assert [db.wait(run_id) for run_id in waiting] == ["SUCCESS"] * 3
    assert_one_at_a_time(db)


def test_a_run_paused_in_the_queue_lets_others_pass_and_then_waits_again(db, scratch):
    gate, _ = hold_the_turn(db, scratch, "wait")
    paused, later = db.start("p"), db.start("p")
    db.call("pause_run", paused)
    assert db.wait(paused) == "PAUSED"
    db.call("resume_run", paused)
    wait_for_state(db, paused, "SERIAL_WAIT")
    db.call("pause_run", paused)
    assert db.wait(paused) == "PAUSED"
    gate.open()
    assert db.wait(later) == "SUCCESS"
    db.call("resume_run", paused)
    assert db.wait(paused) == "SUCCESS"


def test_a_run_of_an_older_parallel_version_holds_the_turn(db, scratch):
    gate, _ = hold_the_turn(db, scratch, "parallel")
    db.define("p", task("a", NOTHING), overlap="wait")
    run_id = db.start("p")
    wait_for_state(db, run_id, "SERIAL_WAIT")
    gate.open()
    assert db.wait(run_id) == "SUCCESS"
    assert_one_at_a_time(db)


def test_discard_ends_the_new_run_before_it_starts(db, scratch):
    gate, holder = hold_the_turn(db, scratch, "discard")
    run_id = db.start("p")
    assert (db.wait(run_id), db.attempts(run_id)) == ("STOPPED", [])
    assert "discarded" in db.value("SELECT error FROM dsched.runs WHERE run_id = %s", run_id)
    gate.open()
    assert db.wait(holder) == "SUCCESS"
    assert db.wait(db.start("p")) == "SUCCESS"


def test_replace_stops_the_old_run_first(db, scratch):
    gate, holder = hold_the_turn(db, scratch, "replace")
    run_id = db.start("p")
    gate.wait_for_visit(2)
    assert (db.state(holder), db.attempts(holder)) == ("STOPPED", [("a", 1, "KILLED")])
    gate.open()
    assert db.wait(run_id) == "SUCCESS"
    assert_one_at_a_time(db)


@pytest.mark.parametrize("overlap", ["wait", "replace"])
def test_scheduled_runs_never_overlap(db, scratch, overlap):
    gate, holder = hold_the_turn(db, scratch, overlap)
    db.call("schedule_process", "p", EACH_SECOND)
    wait_until(lambda: db.value("SELECT count(*) > 2 FROM dsched.runs"), "two fire times")
    db.call("unschedule_process", "p")
    if overlap == "replace":
        assert db.wait(holder) == "STOPPED"
    gate.open()
    wait_for_all(db)
    states = db.column("SELECT state::text FROM dsched.runs ORDER BY run_id")
    assert set(states if overlap == "wait" else states[-1:]) == {"SUCCESS"}
    assert_one_at_a_time(db)


def test_a_discarded_fire_time_fails_a_dependency_with_the_cure(db, scratch):
    gate = Gate(scratch)
    db.define("p", task("a", shell(gate.script)), overlap="discard", time_zone="UTC")
    holder = db.start("p", schedule_time="2020-01-01")
    gate.wait_for_visit()
    db.call("schedule_process", "p", EACH_SECOND)
    query = "SELECT min(schedule_time) FROM dsched.runs WHERE state = 'STOPPED'"
    discarded = wait_until(lambda: db.value(query), "a fire time to be discarded")
    db.define("down", task("wait", call("depends_on", "p", "lastScheduled")))
    run_id = db.start("down", schedule_time=discarded)
    assert db.wait(run_id) == "FAILURE"
    assert "(discarded); run it with backfill_at()" in task_error(db, run_id, "wait")

    gate.open()
    assert db.wait(holder) == "SUCCESS"
    db.value("CALL dsched.wait_backfill(%s)", db.call("backfill_at", "p", [discarded]))
    db.call("retry_run", run_id)
    assert db.wait(run_id) == "SUCCESS"
    db.call("unschedule_process", "p")
    wait_for_all(db)


@pytest.mark.parametrize("overlap", ["wait", "discard", "replace"])
def test_a_backfill_never_loses_a_date(db, scratch, overlap):
    gate, holder = hold_the_turn(db, scratch, overlap)
    db.call("backfill", "p", "2025-01-01", "2025-01-05", parallelism=3)
    wait_until(lambda: db.value("SELECT count(*) = 3 FROM dsched.runs WHERE state = 'SERIAL_WAIT'"), "three to queue")
    db.call("stop_run", holder)
    gate.wait_for_visit(2)
    newcomer = db.start("p")
    wait_for_state(db, newcomer, "STOPPED" if overlap == "discard" else "SERIAL_WAIT")
    gate.open()
    wait_for_all(db)
    assert db.row("SELECT state::text, succeeded FROM dsched.backfills") == ("SUCCESS", 5)
    assert_one_at_a_time(db, order="start_time")


def test_a_paused_catch_up_run_keeps_its_place(cluster, scratch):
    db, gate = cluster.db, Gate(scratch)
    pause_masters(cluster)
    db.define("p", task("a", shell(gate.script)), time_zone="UTC")
    db.call("schedule_process", "p", "@yearly")
    db.execute("UPDATE dsched.t_ds_schedule_cursor SET next_fire_time = next_fire_time - interval '4 years'")
    cluster.reload({"dsched.paused": "off"})
    gate.wait_for_visit()
    first, second, third, last = db.column("SELECT run_id FROM dsched.runs ORDER BY schedule_time")
    for run_id in (second, last):
        db.call("pause_run", run_id)
        assert db.wait(run_id) == "PAUSED"
    db.call("resume_run", last)
    wait_for_state(db, last, "SUBMITTED")
    gate.open()
    assert db.wait(first) == "SUCCESS"
    assert any(
        f"resume_run({second})" in text for text in db.column("SELECT detail FROM dsched.why_waiting(%s)", third)
    )
    db.call("resume_run", second)
    assert db.wait(last) == "SUCCESS"
    assert_one_at_a_time(db, order="schedule_time")


def test_200_starts_from_8_connections_all_end_and_never_overlap(db, scratch):
    gate, holder = hold_the_turn(db, scratch, "wait")
    sessions = [db.connect() for _ in range(8)]

    def start_some(count):
        return lambda session: [session.start("p") for _ in range(count)]

    with ThreadPoolExecutor(8) as pool:
        early = [run_id for ids in pool.map(start_some(12), sessions) for run_id in ids]
        late = pool.map(start_some(13), sessions)
        queued = early[40]
        wait_for_state(db, queued, "SERIAL_WAIT")
        db.call("stop_run", queued)
        db.define("p", task("a", NOTHING), task("b", NOTHING, after=["a"]), overlap="wait")
        db.call("stop_run", holder)
        assert db.wait(holder) == "STOPPED"
        gate.open()
        assert len(early) + sum(map(len, late)) == 200
    wait_for_all(db)
    assert db.column("SELECT run_id FROM dsched.runs WHERE state <> 'SUCCESS' ORDER BY 1") == [holder, queued]
    assert db.attempts(queued) == []
    assert_one_at_a_time(db, order="start_time")


@with_and_without_failover
def test_a_retried_day_passes_the_next_day_that_waits_for_it(db, upset):
    db.define(
        "p",
        task("yesterday", call("depends_on", "p", "yesterday", on_failure="wait")),
        task("work", sql("TABLE missing"), after=["yesterday"]),
        overlap="wait",
        time_zone="UTC",
    )
    day_1 = db.start("p", schedule_time="2025-01-01 00:00+00")
    assert db.wait(day_1) == "FAILURE"
    day_2 = db.start("p", schedule_time="2025-01-02 00:00+00")
    db.wait_for_task(day_2, "yesterday")
    db.execute("CREATE TABLE missing ()")
    upset(db)
    db.call("retry_run", day_1)
    assert (db.wait(day_1), db.wait(day_2)) == ("SUCCESS", "SUCCESS")
    query = "SELECT run_id FROM dsched.task_runs WHERE task = 'work' AND state = 'SUCCESS' ORDER BY start_time"
    assert db.column(query) == [day_1, day_2]


def test_a_start_that_commits_after_many_later_runs_gets_its_turn(db):
    db.define("p", task("t", sql("SELECT 1")), overlap="wait")
    slow = db.connect()
    with slow.connection.transaction():
        first = slow.start("p")
        later = db.column("SELECT dsched.start_process('p') FROM generate_series(1, 30)")
        assert db.wait(later[-1]) == "SUCCESS"
    assert db.wait(first) == "SUCCESS"
