"""The overview, health, workers and metrics."""

import re
from datetime import datetime, timedelta

from harness import sql, task, wait_until

QUICK = sql("SELECT 1")
BROKEN = sql("SELECT 1/0")
SAMPLE = re.compile(r'(dsched_\w+)(?:\{\w+="((?:[^"\\\n]|\\["\\n])*)"\})? (\d+(?:\.\d+)?)')


def metrics(client):
    """Checks the format, and returns the values by name and label value."""
    answer = client.get("/metrics")
    assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    assert answer.text.endswith("\n")
    values = {}
    for family in answer.text.split("# HELP ")[1:]:
        help_line, type_line, *samples = family.splitlines()
        name = help_line.split()[0]
        assert type_line == f"# TYPE {name} gauge"
        for sample in samples:
            sample_name, label, value = SAMPLE.fullmatch(sample).groups()
            key = name.removeprefix("dsched_"), label and re.sub(r"\\(.)", r"\1", label)
            assert sample_name == name and key not in values
            values[key] = float(value)
    return values


def nonzero(values, name):
    return {label: value for (family, label), value in values.items() if family == name and value}


def ids(top):
    return [run["run_id"] for run in top["items"]]


def end_masters(cluster):
    cluster.reload({"dsched.masters": 0})
    wait_until(lambda: not cluster.db.rows("TABLE dsched.masters"), "the masters to exit")


def test_the_overview_and_the_metrics_count_the_last_day_of_what_may_be_read(db, console):
    db.define("bad", task("a", BROKEN))
    old, *failed = db.column("SELECT dsched.start_process('bad') FROM generate_series(1, 12)")
    for run_id in old, *failed:
        db.wait(run_id)
    db.execute("UPDATE dsched.t_ds_process_instance SET end_time = end_time - interval '25 h' WHERE id = %s", old)
    db.run("good", task("a", QUICK))
    db.call("schedule_process", "good", "0 0 0 1 1 ? 2099")
    db.define("slow", task("a", QUICK, delay="1 day"))
    backfill_id = db.call("backfill", "slow", "2025-01-01", "2025-01-03")
    running = db.value("SELECT min(run_id) FROM dsched.runs WHERE backfill_id = %s", backfill_id)
    db.wait_for_task(running, "a", "DELAYED")

    overview = console.get("overview").json
    latest = db.column("SELECT run_id FROM dsched.runs WHERE process = 'bad' ORDER BY end_time DESC, 1 DESC LIMIT 10")
    assert (ids(overview["failed"]), overview["failed"]["total"]) == (latest, 11)
    assert overview["running"] == {"items": console.get("runs", state="RUNNING").json["items"], "total": 1}
    assert [(item["process"], item["cron"]) for item in overview["upcoming"]["items"]] == [("good", "0 0 0 1 1 ? 2099")]
    this_hour = datetime.fromisoformat(overview["now"]).replace(minute=0, second=0, microsecond=0)
    hours = overview["hours"]
    assert [datetime.fromisoformat(hour["start_time"]) for hour in hours] == [
        this_hour - timedelta(hours=ago) for ago in range(23, -1, -1)
    ]
    assert [sum(hour[outcome] for hour in hours) for outcome in ("succeeded", "failed", "stopped")] == [1, 11, 0]
    assert overview["succeeded_count"] == 1

    values = metrics(console)
    assert nonzero(values, "runs") == {"FAILURE": 11, "SUCCESS": 1, "RUNNING": 1, "SUBMITTED": 2}
    assert nonzero(values, "attempts") == {"FAILURE": 11, "SUCCESS": 1, "DELAYED": 1}
    assert nonzero(values, "queue_age_seconds") == nonzero(values, "schedule_lateness_seconds") == {}

    outsider = console.as_role("outsider")
    hidden = outsider.get("overview").json
    assert [hidden[name] for name in ("failed", "late", "running", "upcoming")] == [{"items": [], "total": 0}] * 4
    assert hidden["succeeded_count"] == 0
    hidden = metrics(outsider)
    assert set(hidden) == set(values)
    assert [value for (name, _), value in hidden.items() if name in ("runs", "attempts")] == [0] * 19
    db.call("stop_backfill", backfill_id)
    db.execute("CALL dsched.wait_backfill(%s)", backfill_id)


def test_each_way_of_being_late_is_told(cluster, make_console):
    db = cluster.db
    console = make_console(db)
    waits = task("a", QUICK, delay="1 day")
    options = {"deadline": {"deadline": "1 ms"}, "warn_after": {"warn_after": "1 ms"}, "overrun": {}}
    for process, option in options.items():
        db.define(process, waits, overlap="discard", **option)
        db.call("schedule_process", process, "* * * * * ?")
    db.define("punctual", waits, deadline="1 ms", warn_after="1 day")
    db.start("punctual")
    late_processes = "SELECT count(DISTINCT process) FROM dsched.late_runs WHERE reason = process"
    wait_until(lambda: db.value(late_processes) == 3, "late runs")

    # A fire time has a run until it is discarded, and the masters must leave no such run behind.
    db.execute("UPDATE dsched.t_ds_schedule_cursor SET next_fire_time = now() + interval '1 h'")
    wait_until(lambda: db.column("SELECT state FROM dsched.active_runs") == ["RUNNING"] * 4, "the last discards")
    db.define("not_fired", waits)
    end_masters(cluster)
    db.call("schedule_process", "not_fired", "@yearly")
    db.execute(
        """UPDATE dsched.t_ds_schedule_cursor SET next_fire_time = now() - interval '1 h'
           WHERE schedule_id = (SELECT max(id) FROM dsched.t_ds_schedules)"""
    )
    late = console.get("overview").json["late"]
    assert sorted((item["process"], item["reason"], item["state"]) for item in late["items"]) == [
        ("deadline", "deadline", "RUNNING"),
        ("not_fired", "not_fired", None),
        ("overrun", "overrun", "RUNNING"),
        ("warn_after", "warn_after", "RUNNING"),
    ]
    assert late["total"] == 4 and 3600 <= late["items"][0]["late_seconds"] < 3900

    db.start("punctual")
    values = metrics(console)
    assert nonzero(values, "late_runs") == dict.fromkeys([*options, "not_fired"], 1)
    assert 3600 <= values["schedule_lateness_seconds", None] < 3900
    assert set(nonzero(values, "queue_age_seconds")) == {"commands"}


def test_a_schedule_from_the_earliest_time_there_is_can_be_overrun(db, console):
    db.define("p", task("a", QUICK, delay="1 day"), overlap="discard")
    db.call("schedule_process", "p", "* * * * * ?", start_at="4714-11-24 00:00 UTC BC")
    [late] = wait_until(lambda: console.get("overview").json["late"]["items"], "a late run")
    assert late["reason"] == "overrun"


def test_a_worker_that_is_down_shows_with_the_attempt_that_waits_for_it(db, console, make_worker):
    name = 'w"1\\'
    worker = make_worker(db, "w", start=False)
    db.execute("UPDATE dsched.t_ds_worker SET name = %s", name)
    db.call("define_tenant", "etl", "etl")
    db.define("p", task("a", {"type": "shell", "script": "true"}), tenant="etl")
    run_id = db.start("p")
    db.wait_for_task(run_id, "a", "SUBMITTED")
    wait_until(lambda: db.value("SELECT pid FROM dsched.workers WHERE name = 'local'"), "the built-in worker")

    workers = {item["name"]: item for item in console.get("workers").json["items"]}
    assert set(workers) == {"local", name}
    assert (workers[name]["state"], workers[name]["address"]) == ("DOWN", worker.address)
    checks = console.get("health").json["items"]
    assert [(check["name"], check["ok"], check["detail"]) for check in checks] == db.rows(
        "SELECT * FROM dsched.health()"
    )

    values = metrics(console)
    assert values["worker_up", name] == values["worker_running", name] == values["health_ok", "remote workers"] == 0
    assert values["worker_slots", "local"] == workers["local"]["slots"] > 0
    assert values["health_ok", "masters"] == 1
    assert values["queue_age_seconds", "attempts"] > 0
    db.call("stop_run", run_id)
    db.wait(run_id)
