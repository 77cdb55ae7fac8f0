"""What all routes of the HTTP API share: paths, parameters, bodies and errors."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from harness import ROOT, sql, task, wait_until
from harness.console import ADMIN
from harness.database import PASSWORD

TRICKY = "it's a \\ \"; DROP TABLE x; -- $1 :v {a,b} %s %2F <b> 日本 😀"


def refusal(answer, status=400):
    """The error's message and hint."""
    assert answer.status == status, answer.text
    assert answer.json.keys() == {"sqlstate", "message", "detail", "hint"}
    return f"{answer.json['message']}. {answer.json['hint'] or ''}".strip()


def test_a_name_in_a_path_is_one_encoded_segment(db, console):
    db.call("define_project", "销售")
    db.define("销售/daily", task("t", sql("SELECT 1")))
    db.define("etl", task("t", sql("SELECT 1")))
    assert console.get(f"processes/{quote('销售/daily', safe='')}").json["process"] == "销售/daily"
    assert console.get("processes/default%2fetl").json["process"] == "etl"
    assert "%2F" in refusal(console.get("processes/default/etl"), 404)
    assert refusal(console.get("processes/default%252Fetl"), 404) == 'process "default%2Fetl" does not exist.'
    for segment in ("etl%00", "etl%", "etl%2", "etl%zz", "%FF"):
        assert '"process" must be percent-encoded UTF-8' in refusal(console.get(f"processes/{segment}"))


def test_what_is_not_found_is_named(db, console):
    db.define("p", task("t", sql("SELECT 1")))
    for path, message in {
        "runs/7": "run 7 does not exist",
        "backfills/7": "backfill 7 does not exist",
        "processes/p/graph?version=2": 'version 2 of process "p" does not exist',
        "processes/p/task?task=u": 'task "u" of process "p" does not exist',
        "runs/": 'route "/api/v1/runs/" does not exist',
        "runs//log": 'route "/api/v1/runs//log" does not exist',
    }.items():
        assert refusal(console.get(path), 404).startswith(message)


def test_a_wrong_method_is_told_the_right_ones(console):
    for method, path, allowed in [
        ("DELETE", "runs", "GET, HEAD, POST"),
        ("POST", "runs/1", "GET, HEAD"),
        ("GET", "runs/1/stop", "POST"),
        ("GET", "runs/retry", "POST"),
    ]:
        answer = console.request(method, path)
        assert method in refusal(answer, 405)
        assert answer.headers["Allow"] == allowed


def test_a_bad_query_parameter_is_named(console):
    for path, message in {
        "runs?limt=5": r'unknown query parameter "limt"\. Valid ones are: .*\blimit\b',
        "runs/1?run_id=2": 'unknown query parameter "run_id". This route takes none',
        "runs/abc": '"run_id" must be an integer, not "abc"',
        "runs/9223372036854775808": '"run_id" must be an integer',
        "runs?limit=": '"limit" must be an integer',
        "runs?limit=1.5": '"limit" must be an integer',
        "runs?limit=1001": '"limit" must be between 1 and 1000, not 1001',
        "runs?since=yesterday": '"since" must be a time',
        "runs?since=2025-01-01T00:00:00+08:00": '"since" must be a time.*%2B',
        "runs/1/attempts?latest=maybe": '"latest" must be true or false',
        "runs/1/log": '"task" is required',
        "backfills/1/calendar?from=2025-02-29": '"from" must be a day',
    }.items():
        assert re.search(message, refusal(console.get(path))), path


def test_a_bad_member_of_a_body_is_named(console):
    for path, body, message in [
        ("runs", {"proces": "p"}, 'unknown body key "proces". Valid ones are: process, schedule_time,'),
        ("runs", {"process": "p", "other": None}, 'unknown body key "other"'),
        ("runs", {"process": "p", "preview": True}, 'unknown body key "preview"'),
        ("runs?process=p", {}, 'unknown query parameter "process". Valid ones are: preview.'),
        ("runs?preview=yes", {"process": "p"}, '"preview" must be true or false'),
        ("runs", {"process": None}, '"process" is required'),
        ("runs", {"process": 1}, '"process" must be a string, not 1'),
        ("runs", {"process": "p", "params": [1]}, '"params" must be an object, not a list'),
        ("runs", {"process": "p", "params": "{}"}, '"params" must be an object'),
        ("runs", {"process": "p", "tasks": "a"}, '"tasks" must be a list of strings'),
        ("runs", {"process": "p", "tasks": ["a", None]}, 'each item of parameter "tasks" must be a string, not null'),
        ("runs", {"process": "p", "dry_run": "true"}, '"dry_run" must be true or false'),
        ("runs/1/stop", {"run_id": 2}, 'unknown body key "run_id"'),
        ("runs/retry", {"run_ids": []}, '"run_ids" must have between 1 and 1000 items, not 0'),
        ("runs/retry", {"run_ids": [1] * 1001}, "between 1 and 1000 items, not 1001"),
        ("backfills", {"process": "p", "days": ["2025-01-01"], "parallelism": 2**31}, '"parallelism" must be between'),
        ("backfills", {"process": "p"}, "exactly one of: first_day and last_day; days; schedule_times"),
        ("backfills", {"process": "p", "first_day": "2025-01-01"}, "exactly one of"),
        ("backfills", {"process": "p", "last_day": "2025-01-01", "days": ["2025-01-01"]}, "exactly one of"),
    ]:
        assert message in refusal(console.post(path, body)), body


def test_times_are_iso_8601(console):
    def preview(time):
        return console.post("runs?preview=true", {"process": "p", "schedule_time": time})

    for time in (
        "2024-02-29T23:59Z",
        "2025-01-15 02:00:00.123456-03:30",
        "2025-01-15T02:00+0800",
        "1900-01-01 00:00+08",
    ):
        assert f"'{time}'" in preview(time).json["sql"]
    for time in ("", "now", "01/02/03", "0000-01-01", "2025-13-01", "2025-01-00", "2025-01-15T", "2025-01-15T24:00Z"):
        assert '"schedule_time" must be a time' in refusal(preview(time)), time
    for ending in (":60Z", ":00.Z", "+16:00", "+08:", " CST", "Z'"):
        assert '"schedule_time" must be a time' in refusal(preview("2025-01-15T02:00" + ending)), ending


def test_a_malformed_body_is_refused_with_its_cause(console):
    def with_param(text):
        return b'{"process": "p", "params": {"a": ' + text + b"}}"

    for body, message in [
        (b"process=p", "invalid token near 'process'. Send JSON in UTF-8."),
        (b'{"process": "p"} x', "end of file expected"),
        (b'{"process": "p\\', "invalid at line 1"),
        (b"}}{", "invalid at line 1"),
        (b"[]", "must be an object"),
        (b'{"process": "p", "process": "q"}', "duplicate object key"),
        (b'{"process": "p"}\0', "NUL byte"),
        (b'{"process": "p\\u0000"}', "cannot hold \\u0000"),
        (b'{"process": "\xff"}', "not UTF-8"),
        (b'{"process": "\\ud800"}', "invalid Unicode"),
        (with_param(b'1, "a": 2'), "duplicate object key"),
        (with_param(b"[" * 100_000), "200 levels of nesting"),
        (with_param(b"[" + b"0," * 1_000_000 + b"0]"), "1000000 values"),
        (with_param(b"1e100000"), "400 on a number's exponent"),
        *((with_param(number), "invalid at line 1") for number in (b"01", b"1.", b"--1", b"1.2.3", b"1e", b"-")),
    ]:
        assert message in refusal(console.post("runs?preview=true", body)), body[:60]


def test_a_document_with_too_many_values_is_pointed_to_the_program(console):
    assert '"dsched import"' in refusal(console.post("processes", {"tasks": [0] * 1_000_000}))


def test_a_boolean_may_be_written_as_python_does(console):
    assert console.post("runs/3/stop?preview=True").json["sql"] == "SELECT dsched.stop_run(3);"
    assert console.post("runs/3/stop?preview=False").status == 404


def test_a_trailing_slash_is_named_as_the_fault(console):
    assert refusal(console.get("runs/"), 404).endswith("None ends with a slash.")


def test_a_database_in_another_encoding_is_served_in_utf8(cluster, make_console):
    cluster.db.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    cluster.reload({"dsched.databases": "latin"})
    db = cluster.connect("latin")
    db.create_extension()
    console = make_console(db)
    tasks = [{"name": "t", "action": {"type": "sql", "query": "SELECT 1"}}]
    assert console.post("processes", {"format": 1, "process": "café", "tasks": tasks}).status == 201
    assert db.value("SELECT octet_length(process) FROM dsched.processes") == 4
    assert console.get("processes/caf%C3%A9").json["process"] == "café"
    assert 'no equivalent in encoding "LATIN1"' in refusal(console.post("runs", {"process": "日"}))


def test_a_byte_order_mark_a_null_and_no_body_mean_nothing(console):
    body = b'\xef\xbb\xbf{"process": "p", "tasks": null, "params": null}'
    assert console.post("runs?preview=true", body).json["sql"] == "SELECT dsched.start_process('p');"
    assert console.post("runs/3/retry?preview=true").json["sql"] == "SELECT dsched.retry_run(3);"


def test_numbers_keep_every_digit(db, console):
    params = '{"a": 12345678901234567890, "b": 0.10, "c": [-1.000000000000000000001]}'
    tasks = '[{"name": "t", "action": {"type": "sql", "query": "SELECT 1"}}]'
    document = f'{{"format": 1, "process": "p", "tasks": {tasks}, "params": {params}}}'
    assert console.post("processes", document.encode()).status == 201
    assert params in console.get("processes/p/document").text
    run_id = console.post("runs", f'{{"params": {params}, "process": "p"}}'.encode()).json["run_id"]
    assert db.value("SELECT params::text FROM dsched.runs") == params
    assert params in console.get(f"runs/{run_id}").text


def test_text_stays_text(db, console):
    db.define("p", task("t", sql("SELECT ${v} AS v", outputs=["v"])), params={"v": ""})
    body = {"process": "p", "params": {"v": TRICKY}, "key": TRICKY}
    run_id = console.post("runs", body).json["run_id"]
    assert db.wait(run_id) == "SUCCESS"
    assert db.value("SELECT outputs FROM dsched.task_runs") == {"v": TRICKY}
    assert db.start("p", key=TRICKY) == run_id

    names = [TRICKY, "NULL", "", " a", "a,b", "plain"]
    shown = console.post("runs/1/rerun?preview=true", {"tasks": names}).json["sql"]
    literal = shown.removeprefix("SELECT dsched.rerun(1, tasks => ").removesuffix(");")
    assert db.value(f"SELECT {literal}::text[]") == names


def test_the_servers_errors_keep_their_fields_and_get_fitting_statuses(db, console):
    run_id = db.run("daily", task("t", sql("SELECT 1")))
    answer = console.post(f"runs/{run_id}/stop")
    assert (answer.status, answer.json) == (
        409,
        {
            "sqlstate": "55000",
            "message": f"cannot stop run {run_id} in state SUCCESS",
            "detail": None,
            "hint": "Only an unfinished run can be stopped.",
        },
    )
    assert '"daily"' in refusal(console.post("runs", {"process": "dayly"}), 404)
    assert "not declared" in refusal(console.post("runs", {"process": "daily", "params": {"x": 1}}))
    assert "priority" in refusal(console.post("runs", {"process": "daily", "priority": "urgent"}))
    assert "format" in refusal(console.post("processes", {"format": 99}))
    assert "format" in refusal(console.post("processes"))
    loop = {"name": "t", "after": ["t"], "action": {"type": "sql", "query": "SELECT 1"}}
    answer = console.post("processes", {"format": 1, "process": "loop", "tasks": [loop]})
    assert "form a cycle" in refusal(answer)
    assert answer.json["detail"] == 'The cycle is "t" -> "t".'

    db.execute(f"ALTER ROLE {ADMIN} SET default_transaction_read_only = on")
    assert "read-only" in refusal(console.post("runs", {"process": "daily"}), 503)


def test_an_operation_that_loses_its_connection_says_that_the_outcome_is_unknown(db, console):
    db.define("p", task("t", sql("SELECT 1")))
    holder = db.connect()
    holder.execute("BEGIN; SELECT dsched.disable_process('p')")
    waiting = "SELECT pid FROM pg_stat_activity WHERE usename = %s AND wait_event_type = 'Lock'"
    with ThreadPoolExecutor() as pool:
        request = pool.submit(console.post, "processes/p/disable")
        db.execute("SELECT pg_terminate_backend(%s)", wait_until(lambda: db.value(waiting, ADMIN), "the lock"))
        answer = request.result()
    holder.execute("ROLLBACK")
    assert "outcome is unknown" in refusal(answer, 503)
    assert answer.json["sqlstate"] == "08007"


def test_the_manuals_examples_work(db, console):
    page = (ROOT / "docs/api.md").read_text()
    script = re.search(r"```sh\n(.*?)```", page, re.S)[1]
    env = db.env | {"API": f"{console.url}api/v1", "LOGIN": f"{ADMIN}:{PASSWORD}", "no_proxy": "*"}
    result = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    preview = json.loads(re.search(r"```json\n(.*?)```", page, re.S)[1])
    assert preview["sql"] in result.stdout
    assert [db.wait(run_id) for run_id in db.column("SELECT run_id FROM dsched.runs")] == ["SUCCESS"] * 4
