"""A million runs of the last year for the console to show, written straight into the tables as in scale/history."""

from harness import Database, sql, task
from waiters import await_success

RUNS = 1_000_000
QUIET_PROCESSES = 200
WIDE_TASKS = 500
WIDE_RUNS = 200
BACKFILL_RUNS = 20_000
READER = "reader"  # of project "small", whose runs are among the oldest

# Half are of "busy", and of those the oldest came from a backfill.  One run in 1,000 failed, and 20 were stopped.
FILL_RUNS = f"""
    INSERT INTO dsched.t_ds_process_instance (id, process_definition_code, process_definition_version, schedule_time,
        command_start_time, start_time, end_time, state, command_type, backfill_id, gate, process_instance_priority,
        time_zone, executor_name)
    SELECT id, code, 1, time, time, time, time + interval '5 s',
        CASE WHEN id %% 50000 = 2 THEN 5 WHEN id %% 1001 = 0 THEN 6 ELSE 7 END,
        CASE WHEN is_backfill THEN 5 WHEN id %% 40000 = 1 THEN 0 ELSE 6 END, CASE WHEN is_backfill THEN %s END, 4, 2,
        'UTC', current_user
    FROM (SELECT id, date_trunc('minute', now()) - ({RUNS} + 2 - id) / 2 * interval '1 min' AS time,
                 id %% 2 = 0 AND id <= 2 * {BACKFILL_RUNS} AS is_backfill,
                 CASE
                     WHEN id %% 2 = 0 THEN 'busy'
                     WHEN id < 1000 THEN 'report'
                     WHEN id > {RUNS} - 120 * {WIDE_RUNS} AND id %% 120 = 119 THEN 'wide'
                     ELSE 'quiet' || id / 2 %% {QUIET_PROCESSES}
                 END AS name
          FROM generate_series(2, {RUNS}) AS id) AS runs
    JOIN dsched.t_ds_process_definition USING (name)
    ORDER BY id
"""
FILL_ATTEMPTS = """
    INSERT INTO dsched.t_ds_task_instance (process_instance_id, task_code, submit_time, start_time, end_time, attempt,
        state, name, task_type)
    SELECT r.id, t.code, r.start_time, r.start_time, r.end_time, 1, CASE r.state WHEN 5 THEN 9 ELSE r.state END, t.name,
        t.task_type
    FROM dsched.t_ds_process_instance AS r JOIN dsched.t_ds_task_definition AS t USING (process_definition_code)
    WHERE r.id > 1
    ORDER BY r.id
"""
FILL_LOG = """
    INSERT INTO dsched.t_ds_task_log
    SELECT id, chunk * 64000, convert_to(repeat(rpad(chunk::text, 79, '.') || E'\\n', 800), 'UTF8')
    FROM dsched.t_ds_task_instance, generate_series(0, 1562) AS chunk
    WHERE process_instance_id = %s
"""


def fill(db: Database) -> None:
    """The last run has a log of 100 MB, and the one before it is of "wide"."""
    one_task = task("a", sql("SELECT 1"))
    db.call("define_project", "small")
    db.create_role(READER)
    db.call("grant_project", "small", READER, "read")
    for process in ["busy", "small/report", *(f"quiet{number}" for number in range(QUIET_PROCESSES))]:
        db.define(process, one_task, time_zone="UTC")
        db.call("schedule_process", process, "@yearly")
    tasks = [task(f"t{n}", sql("SELECT 1"), after=[f"t{n // 3}"] if n else []) for n in range(WIDE_TASKS)]
    db.define("wide", *tasks, time_zone="UTC")
    backfill_id = db.call("backfill_at", "busy", [db.value("SELECT (now() - interval '390 days')::text")])
    await_success(db, [1])

    db.execute("SET statement_timeout = 0")
    db.execute("SELECT setval('dsched.t_ds_process_instance_id_seq', %s)", RUNS)
    assert db.execute(FILL_RUNS, backfill_id).rowcount == RUNS - 1
    db.execute(FILL_ATTEMPTS)
    db.execute(FILL_LOG, RUNS)
    db.execute("VACUUM ANALYZE")
    db.execute("CHECKPOINT")
