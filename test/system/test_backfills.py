"""Backfills at work: what they let in, and what stops them."""

import pytest
from psycopg import errors

from gates import Gate
from harness import call, shell, sql, task, wait_until

NOTE_DAY = sql("INSERT INTO days (day) VALUES ($[d])")


@pytest.fixture
def days(db):
    """Process "p" notes the day of each run.  Returns a function that reads them, in order."""
    db.execute("CREATE TABLE days (position serial, day int); SET timezone = 'UTC'")
    db.define("p", task("note", NOTE_DAY))
    return lambda: db.column("SELECT day FROM days ORDER BY position")


def backfill(db, last_day, process="p", **options):
    return db.call("backfill", process, "2025-01-01", f"2025-01-{last_day}", **options)


def wait(db, backfill_id):
    return db.value("CALL dsched.wait_backfill(%s, '30 s')", backfill_id)


def counts(db, backfill_id):
    """(succeeded, failed, stopped, running, pending)"""
    query = "SELECT succeeded, failed, stopped, running, pending FROM dsched.backfills WHERE backfill_id = %s"
    return db.row(query, backfill_id)


def runs(db, backfill_id):
    return db.column("SELECT run_id FROM dsched.runs WHERE backfill_id = %s ORDER BY 1", backfill_id)


def test_parallelism_bounds_the_started_runs(db, scratch):
    gate = Gate(scratch)
    db.define("p", task("t", shell(gate.script)))
    backfill_id = backfill(db, 12, parallelism=3)
    gate.wait_for_visit(3)
    assert counts(db, backfill_id) == (0, 0, 0, 3, 9)
    gate.open()
    assert wait(db, backfill_id) == "SUCCESS"
    assert db.notices[-1] == f"backfill {backfill_id}: 12 of 12 runs succeeded, 0 failed, 0 stopped"
    most_at_once = """SELECT max((SELECT count(*) FROM dsched.runs WHERE r.start_time BETWEEN start_time AND end_time))
                      FROM dsched.runs AS r"""
    assert db.value(most_at_once) == 3


def test_a_cursor_still_counts_a_backfill_whose_process_has_been_dropped(db, days):
    assert wait(db, backfill(db, 3)) == "SUCCESS"
    db.execute("BEGIN; DECLARE earlier CURSOR FOR SELECT total, succeeded FROM dsched.backfills")
    db.connect().call("drop_process", "p")
    assert db.rows("FETCH ALL FROM earlier") == [(3, 3)]
    db.execute("COMMIT")


def test_a_pause_lets_started_runs_finish_and_starts_no_more(db, scratch):
    gate = Gate(scratch)
    db.define("p", task("t", shell(gate.script)))
    backfill_id = backfill(db, 6, parallelism=2)
    gate.wait_for_visit(2)
    db.call("pause_backfill", backfill_id)
    gate.open()
    assert wait(db, backfill_id) == "PAUSED"
    assert counts(db, backfill_id) == (2, 0, 0, 0, 4)
    db.call("resume_backfill", backfill_id)
    assert wait(db, backfill_id) == "SUCCESS"
    assert len(gate.pids()) == 6


def test_a_stop_ends_started_and_held_runs_and_a_resume_revives_them(db, scratch):
    gate = Gate(scratch)
    db.define("p", task("t", shell(gate.script)))
    backfill_id = backfill(db, 6, parallelism=2)
    gate.wait_for_visit(2)
    db.call("stop_backfill", backfill_id)
    assert wait(db, backfill_id) == "STOPPED"
    assert counts(db, backfill_id) == (0, 0, 6, 0, 0)
    gate.open()
    db.call("resume_backfill", backfill_id)
    assert wait(db, backfill_id) == "SUCCESS"
    assert db.attempts(runs(db, backfill_id)[0]) == [("t", 1, "KILLED"), ("t", 2, "SUCCESS")]


def test_a_stop_reaches_more_runs_than_one_batch(db, scratch):
    db.define("p", task("t", shell(Gate(scratch).script)))
    backfill_id = db.call("backfill", "p", "2020-01-01", "2022-12-31", parallelism=300)
    wait_until(lambda: counts(db, backfill_id)[3] == 300, "300 runs to be let in")
    db.call("stop_backfill", backfill_id)
    assert wait(db, backfill_id) == "STOPPED"
    assert counts(db, backfill_id) == (0, 0, 1096, 0, 0)


def test_one_run_of_a_stopped_backfill_can_be_retried_alone(db, days):
    with db.connection.transaction():
        backfill_id = backfill(db, 3)
        db.call("stop_backfill", backfill_id)
        with pytest.raises(errors.ObjectNotInPrerequisiteState, match="told to stop"), db.connection.transaction():
            db.call("resume_backfill", backfill_id)
    assert wait(db, backfill_id) == "STOPPED"
    second = runs(db, backfill_id)[1]
    db.call("retry_run", second)
    assert db.wait(second) == "SUCCESS"
    assert days() == [2]


def test_on_failure_pause_starts_nothing_after_the_failure(db, days):
    db.execute("ALTER TABLE days ADD CONSTRAINT bad_day CHECK (day <> 3)")
    backfill_id = backfill(db, 5, on_failure="pause")
    assert wait(db, backfill_id) == "PAUSED"
    assert counts(db, backfill_id) == (2, 1, 0, 0, 2)
    db.execute("ALTER TABLE days DROP CONSTRAINT bad_day")
    db.call("retry_backfill", backfill_id)
    assert wait(db, backfill_id) == "SUCCESS"
    assert days() == [1, 2, 3, 4, 5]


def test_runs_keep_their_version_until_asked_for_the_latest(db, days):
    db.define("p", task("note", NOTE_DAY), task("check", sql("SELECT 1 / 0"), after=["note"]))
    backfill_id = backfill(db, 3, on_failure="pause")
    assert wait(db, backfill_id) == "PAUSED"
    fixed = db.define("p", task("note", NOTE_DAY), task("check", sql("SELECT 1"), after=["note"]))
    db.call("resume_backfill", backfill_id)
    assert wait(db, backfill_id) == "PAUSED"
    assert counts(db, backfill_id) == (0, 2, 0, 0, 1)
    db.call("retry_backfill", backfill_id, latest_version=True)
    assert wait(db, backfill_id) == "SUCCESS"
    assert db.column("SELECT DISTINCT version FROM dsched.runs") == [fixed]
    assert days() == [1, 2, 3]


def test_newest_first_goes_backwards(db, days):
    assert wait(db, backfill(db, 4, newest_first=True)) == "SUCCESS"
    assert days() == [4, 3, 2, 1]


def test_parallelism_never_holds_back_a_run_that_a_started_one_waits_for(db, days):
    db.define("p", task("before", call("depends_on", "p", "yesterday")), task("note", NOTE_DAY, after=["before"]))
    assert wait(db, backfill(db, 5, newest_first=True)) == "SUCCESS"
    assert days() == [1, 2, 3, 4, 5]


def test_no_reader_runs_on_a_day_whose_refresh_was_stopped(db, days):
    db.define("reader", task("ready", call("depends_on", "p")))
    assert wait(db, backfill(db, 2)) == "SUCCESS"
    with db.connection.transaction():
        backfill_id = backfill(db, 2, downstream=True)
        first, _, first_reader, _ = runs(db, backfill_id)
        db.call("stop_run", first)
    assert wait(db, backfill_id) == "STOPPED"
    assert counts(db, backfill_id) == (2, 0, 2, 0, 0)
    assert f"reads run {first}" in db.value("SELECT error FROM dsched.runs WHERE run_id = %s", first_reader)
    db.call("resume_backfill", backfill_id)
    assert wait(db, backfill_id) == "SUCCESS"


def test_processes_that_read_each_other_do_not_deadlock(db, days):
    db.define("q", task("first", sql("SELECT 1")), task("then", call("depends_on", "p", task="note")))
    db.define("p", task("note", NOTE_DAY), task("then", call("depends_on", "q", task="first")))
    backfill_id = backfill(db, 3, downstream=True)
    assert wait(db, backfill_id) == "SUCCESS"
    assert counts(db, backfill_id) == (6, 0, 0, 0, 0)


def test_an_open_transaction_holds_up_no_backfill(db, scratch):
    gate = Gate(scratch)
    db.define("p", task("t", shell(gate.script)))
    backfill_id = backfill(db, 4)
    other = db.connect()
    with other.connection.transaction(force_rollback=True):
        other.call("pause_backfill", backfill_id)
        db.define("p", task("t", shell("exit 1")))
        other.call("resume_backfill", backfill_id, latest_version=True)
        other.call("stop_backfill", backfill_id)
        gate.open()
        assert wait(db, backfill_id) == "SUCCESS"


def test_dropping_a_process_removes_its_backfills(db, days):
    db.define("reader", task("ready", call("depends_on", "p")))
    assert wait(db, backfill(db, 2, downstream=True)) == "SUCCESS"
    db.call("drop_process", "reader")
    assert db.rows("TABLE dsched.t_ds_backfill_prerequisite") == []
    db.call("drop_process", "p")
    assert db.rows("TABLE dsched.t_ds_backfill") + db.rows("TABLE dsched.t_ds_backfill_process") == []


def test_each_day_runs_once_while_masters_are_terminated(cluster):
    db = cluster.db
    db.execute("CREATE TABLE days (day date)")
    db.define("p", task("note", sql("INSERT INTO days SELECT '$[yyyy-MM-dd]' FROM pg_sleep(0.02)")))
    backfill_id = db.call("backfill", "p", "2024-01-01", "2024-12-31", parallelism=3)
    for done in (20, 100, 180):
        wait_until(lambda done=done: counts(db, backfill_id)[0] >= done, f"{done} runs")
        assert counts(db, backfill_id)[3] <= 3
        db.execute("SELECT pg_terminate_backend(pid, 5000) FROM dsched.masters")
    assert wait(db, backfill_id) == "SUCCESS"
    assert db.row("SELECT count(*), count(DISTINCT day) FROM days") == (366, 366)


def entries_read(db, index):
    """Statistics are sent when a backend exits."""
    pids = db.column("SELECT pid FROM dsched.masters")
    db.execute("SELECT pg_terminate_backend(pid, 30000) FROM unnest(%s::int[]) AS pid", pids)
    return db.value("SELECT pg_stat_get_tuples_returned(%s::regclass)", f"dsched.{index}")


@pytest.mark.parametrize(
    ("overlap", "index"),
    [("parallel", "t_ds_process_instance_backfill_queue"), ("wait", "t_ds_process_instance_queue")],
)
def test_under_an_old_snapshot_an_admission_does_not_pass_all_earlier_runs(db, overlap, index):
    db.define("p", task("t", sql("SELECT 1")), overlap=overlap)
    db.connect().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    backfill_id = db.call("backfill", "p", "2020-01-01", "2021-12-31")
    assert db.wait(runs(db, backfill_id)[-1]) == "SUCCESS"
    assert 731 < entries_read(db, index) < 731 * 200  # from the head each time, it would be over 1,000 a run


@pytest.mark.parametrize("overlap", ["parallel", "wait"])
def test_early_runs_of_a_long_backfill_are_let_in_again(db, overlap):
    db.execute("CREATE TABLE divisor AS SELECT 0 AS n")
    db.define("p", task("t", sql("SELECT 1 / n FROM divisor")), overlap=overlap)
    backfill_id = backfill(db, 31)
    assert wait(db, backfill_id) == "FAILURE"
    db.execute("UPDATE divisor SET n = 1")
    first = runs(db, backfill_id)[0]
    db.call("retry_run", first)
    assert db.wait(first) == "SUCCESS"
    db.call("retry_backfill", backfill_id)
    assert wait(db, backfill_id) == "SUCCESS"


def test_a_sweep_does_not_read_a_backfill_that_is_being_submitted(db):
    index = "t_ds_process_instance_backfill_queue"
    db.define("p", task("t", sql("SELECT 1")))
    submitter = db.connect()
    with submitter.connection.transaction(force_rollback=True):
        submitter.call("backfill", "p", "2020-01-01", "2021-12-31")
        entries_read(db, index)  # the next master begins with a sweep
        assert db.wait(db.start("p")) == "SUCCESS"
        assert entries_read(db, index) < 731


def test_looking_at_a_backfill_reads_only_its_own_runs_and_only_to_count_them(db):
    db.define("p", task("t", sql("SELECT 1")))
    with db.connection.transaction():
        large, small = db.call("backfill", "p", "2000-01-01", "2019-12-31"), backfill(db, 3)
        db.call("pause_backfill", large)
        db.call("pause_backfill", small)
    db.execute("ANALYZE")

    def rows_read(query):
        total = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
                   WHERE relname LIKE 't_ds_process_instance%'"""
        with db.connection.transaction():
            before = db.value(total)
            db.execute(query)
            return db.value(total) - before

    assert 3 <= rows_read(f"SELECT * FROM dsched.backfills WHERE backfill_id = {small}") < 50
    assert 7305 <= rows_read(f"SELECT * FROM dsched.backfills WHERE backfill_id = {large}") < 7305 + 50
    assert rows_read("SELECT backfill_id, state FROM dsched.backfills") < 50

    stranger = db.create_role("stranger")
    assert stranger.row("SELECT * FROM dsched._count_backfill(%s)", small) == (None,) * 7


def test_waiting_on_a_paused_backfill_does_not_walk_the_history(db):
    db.define("p", task("t", sql("SELECT 1")))
    with db.connection.transaction():
        backfill_id = db.call("backfill", "p", "2000-01-01", "2019-12-31")
        db.call("pause_backfill", backfill_id)
    db.execute("ANALYZE")
    assert wait(db, backfill_id) == "PAUSED"
    db.execute("SELECT pg_stat_force_next_flush()")
    assert db.value("SELECT pg_stat_get_tuples_returned('dsched.t_ds_process_instance_history'::regclass)") < 50
