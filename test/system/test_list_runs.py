"""list_runs gives what the view would, whichever way it finds the runs."""

import itertools

import psycopg
import pytest

from harness import sql, task

# Schedule times repeat and follow no order.  More runs of "noise" come last than list_runs tries at first.
FILL = """
    INSERT INTO dsched.t_ds_process_instance (id, process_definition_code, process_definition_version, schedule_time,
        end_time, state, gate, command_type, backfill_id, parent_process_instance_id, process_instance_priority,
        time_zone, executor_name)
    SELECT id, code, 1, timestamptz '2025-01-01 UTC' + (id * 37 % 101 + CASE origin WHEN 1 THEN id ELSE 0 END * 101)
                                                       * interval '1 h',
        CASE WHEN state > 4 THEN now() END, state, CASE WHEN origin > 2 AND state = 0 THEN 1 ELSE 4 END,
        ('{0,6,0,5,5}'::int[])[origin + 1], CASE WHEN origin > 2 THEN origin END, CASE origin WHEN 2 THEN id % 2 END,
        2, 'UTC', 'ann'
    FROM (SELECT id, id % 5 AS origin, ('{7,7,6,5,0,3,7}'::int[])[id % 7 + 1] AS state,
                 CASE WHEN id > 600 THEN 'noise' ELSE 'p' || id % 3 END AS name
          FROM generate_series(1, 2700) AS id) AS runs
    JOIN dsched.t_ds_process_definition USING (name)
"""
FILTERS = {
    "process": ("sales/p1", "process = %s"),
    "states": (["failure", "SUBMITTED", "PAUSED"], "state ILIKE ANY (%s)"),
    "trigger": ("backfill", "trigger = %s"),
    "backfill_id": (4, "backfill_id = %s"),
    "parent_run_id": (1, "parent_run_id = %s"),
    "since": ("2025-01-02 UTC", "schedule_time >= %s"),
    "until": ("2025-01-04 UTC", "schedule_time < %s"),
}


@pytest.fixture
def reader(db):
    """Nothing is committed, so no master sees these runs."""
    db.create_role("reader")
    with db.connection.transaction(force_rollback=True):
        db.call("define_project", "sales")
        db.call("grant_project", "sales", "reader", "read")
        for process in "p0", "sales/p1", "sales/p2", "noise":
            db.define(process, task("a", sql("SELECT 1")))
        db.execute(FILL)
        yield "reader"


def paged(db, count, arguments):
    named = "".join(f", {name} => %s" for name in arguments)
    query = f"SELECT run_id FROM dsched.list_runs(after => %s, count => %s{named})"
    run_ids = []
    while page := db.column(query, run_ids[-1] if run_ids else None, count, *arguments.values()):
        assert len(page) <= count
        assert len(run_ids) % count == 0, "only the last page is short"
        run_ids += page
    return run_ids


@pytest.mark.parametrize("is_superuser", [True, False])
def test_pages_hold_what_the_view_does_under_any_filters(db, reader, is_superuser):
    if not is_superuser:
        db.execute(f"SET LOCAL ROLE {reader}")
    for names in itertools.chain.from_iterable(itertools.combinations(FILTERS, size) for size in (0, 1, 2)):
        arguments = {name: FILTERS[name][0] for name in names}
        where = " AND ".join(["true", *(FILTERS[name][1] for name in names)])
        order = "schedule_time DESC, " if {"process", "since", "until"} & set(names) else ""
        query = f"SELECT run_id FROM dsched.runs WHERE {where} ORDER BY {order}run_id DESC"
        expected = db.column(query, *arguments.values())
        assert paged(db, len(expected) // 4 + 1, arguments) == expected, names
    for trigger in "manual", "schedule", "parent":
        expected = db.column("SELECT run_id FROM dsched.runs WHERE trigger = %s ORDER BY 1 DESC", trigger)
        assert expected and paged(db, 70, {"trigger": trigger}) == expected


def test_a_process_s_list_has_its_runs_at_every_gate_and_reads_no_others(db, reader):
    db.execute("UPDATE dsched.t_ds_process_instance SET gate = id / 7 % 6 WHERE end_time IS NULL")
    expected = db.column("SELECT run_id FROM dsched.runs WHERE process = 'p0' ORDER BY schedule_time DESC, 1 DESC")
    assert paged(db, 1000, {"process": "p0"}) == expected

    fetched = (
        "SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 't_ds_process_instance'"
    )
    db.execute("ANALYZE dsched.t_ds_process_instance")
    before = db.value(fetched)
    db.execute("SELECT dsched.list_runs('p0', count => 1)")
    assert db.value(fetched) - before < db.value("SELECT count(*) FROM dsched.active_runs WHERE process = 'noise'")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("states => '{FAILED}'", "FAILED"),
        ("states => '{NULL}'", "must not contain nulls"),
        ("trigger => 'cron'", "cron"),
        ("count => 10001", "between 1 and 10000"),
        ("count => NULL", "must not be null"),
    ],
)
def test_a_bad_filter_is_named(db, arguments, message):
    with pytest.raises(psycopg.DataError, match=message):
        db.execute(f"SELECT dsched.list_runs({arguments})")
