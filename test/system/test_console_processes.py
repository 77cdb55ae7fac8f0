"""The routes under /processes.  test_grid.py has the rules for gaps and cells."""

import pytest

from harness import call, sql, task

OK = sql("SELECT 1")
ROUTES = ("", "/document", "/graph", "/task?task=a", "/versions", "/grid")


def get(client, path, **query):
    response = client.get(path, **query)
    assert response.status == 200, response.text
    return response.json


def pages(client, path, field, **query):
    found, after = [], None
    while True:
        page = get(client, path, after=after, **query)
        found.append([item[field] for item in page["items"]])
        if (after := page["next"]) is None:
            return found


@pytest.fixture
def reader(db, console):
    """May read project "sales", and nothing in "default"."""
    client = console.as_role("reader")
    db.call("define_project", "sales")
    db.call("grant_project", "sales", "reader", "read")
    return client


def test_processes_are_paged_by_name_and_searched_for_plain_text(db, console, reader):
    for name in ("b", "a", "sales/load", "sales/100%_日报", "c"):
        db.define(name, task("a", OK))
    assert pages(console, "processes", "process", limit=2) == [["a", "b"], ["c", "sales/100%_日报"], ["sales/load"]]
    assert pages(console, "processes", "process", project="default", limit=3) == [["a", "b", "c"]]
    assert pages(console, "processes", "process", search="S/LO") == [["sales/load"]]
    assert pages(console, "processes", "process", search="%_") == [["sales/100%_日报"]]
    assert pages(console, "processes", "process", search="nothing") == [[]]
    assert pages(console, "processes", "level", project="sales") == [["define", "define"]]
    assert pages(reader, "processes", "level") == [["read", "read"]]


def test_a_process_shows_its_schedule_and_its_latest_real_runs(db, console):
    db.define("p", task("a", OK), task("b", OK), time_zone="Asia/Shanghai", description="<b>")
    db.call("schedule_process", "p", "@yearly", start_at="2100-06-01Z")
    runs = [db.call("mark_success", "p", f"2025-01-{day:02}Z") for day in range(20, 0, -1)]
    [item] = get(console, "processes")["items"]
    assert (item["task_count"], item["description"], item["time_zone"]) == (2, "<b>", "Asia/Shanghai")
    assert item["schedule"] == {
        "cron": "@yearly",
        "start_at": "2100-06-01T00:00:00+00:00",
        "end_at": None,
        "catch_up": "all",
        "next_fire_time": "2100-12-31T16:00:00+00:00",
    }
    assert [run["run_id"] for run in item["recent_runs"]] == runs[13::-1]
    assert item.items() <= get(console, "processes/default%2Fp").items()

    db.wait(db.start("p", dry_run=True))
    assert get(console, "processes/p")["recent_runs"][-1] == {
        "run_id": runs[0],
        "state": "SUCCESS",
        "schedule_time": "2025-01-20T00:00:00+00:00",
        "start_time": get(console, f"runs/{runs[0]}")["start_time"],
        "duration_seconds": 0,
    }


def test_dry_runs_do_not_push_real_runs_out_of_sight(db, console):
    db.define("p", task("a", OK))
    db.define("next", task("a", call("depends_on", "p")))
    runs = [db.call("mark_success", "p", f"2025-01-{day:02}Z") for day in range(1, 17)]
    for run_id in db.column("SELECT dsched.start_process('p', dry_run => true) FROM generate_series(1, 15)"):
        db.wait(run_id)
    for process in (get(console, "processes/p"), get(console, "processes", search="p")["items"][0]):
        assert [run["run_id"] for run in process["recent_runs"]] == runs[-14:]
    assert [link["state"] for link in get(console, "processes/next")["upstream"]] == ["SUCCESS"]


def test_options_are_those_of_the_document_and_params_those_that_a_start_may_set(db, console):
    tasks = task("a", OK, params={"day": "x", "size": ""}), task("b", OK, params={"size": 5})
    db.define("p", *tasks, params={"day": "today"}, timeout="1 min")
    detail, document = get(console, "processes/p"), get(console, "processes/p/document")
    assert document == db.call("export_process", "p")
    assert detail["options"] == {
        key: document[key] for key in document.keys() - {"format", "process", "tasks", "schedule"}
    }
    assert detail["params"] == {"day": "today", "size": 5}


def test_links_name_only_what_the_visitor_may_read(db, console, reader):
    db.define("secret", task("a", OK))
    db.run("sales/source", task("a", sql("SELECT 1/0")))
    db.define("sales/p", task("x", call("depends_on", "sales/source")), task("y", call("sub_process", "secret")))
    db.define("spy", task("z", call("depends_on", "sales/p")))
    source = {"process": "sales/source", "task": "x", "kind": "depends_on", "state": "FAILURE"}

    detail = get(console, "processes/sales%2Fp")
    assert detail["upstream"] == [source, {"process": "secret", "task": "y", "kind": "sub_process", "state": None}]
    assert detail["downstream"] == [{"process": "spy", "task": "z", "kind": "depends_on", "state": None}]
    detail = get(reader, "processes/sales%2Fp")
    assert (detail["upstream"], detail["downstream"]) == ([source], [])


def test_every_version_keeps_its_graph_and_tasks(db, console):
    db.define("p", task("a", OK), task("b", OK, after=["a"]))
    db.define("p", task("a", OK, enabled=False), task("b", OK, after=["a"]))
    db.define("p", task("a", OK, enabled=False), task("c", OK))

    def graph(**query):
        found = get(console, "processes/p/graph", **query)
        return found["version"], [(node["task"], node["after"], node["enabled"]) for node in found["tasks"]]

    assert graph(version=1) == (1, [("a", [], True), ("b", ["a"], True)])
    assert graph(version=2) == (2, [("a", [], False), ("b", ["a"], True)])
    assert graph() == (3, [("a", [], False), ("c", [], True)])
    first = get(console, "processes/p/document", version=1)["tasks"][0]
    assert get(console, "processes/p/task", task="a", version=1)["definition"] == first
    assert get(console, "processes/p/task", task="a")["enabled"] is False
    assert pages(console, "processes/p/versions", "version", limit=2) == [[3, 2], [1]]
    assert pages(console, "processes/p/versions", "is_current", limit=3) == [[True, False, False]]
    for path in (
        "graph?version=4",
        "document?version=4",
        "task?task=a&version=4",
        "task?task=b",
        "task?task=c&version=2",
    ):
        assert console.get(f"processes/p/{path}").status == 404, path


def test_a_hidden_process_answers_like_a_missing_one(db, console, reader):
    def answers():
        return [(answer.status, answer.text) for answer in (reader.get(f"processes/p{route}") for route in ROUTES)]

    missing = answers()
    db.define("p", task("a", OK))
    assert answers() == missing
    assert {status for status, _ in missing} == {404}
    assert {console.get(f"processes/default%2Fp{route}").status for route in ROUTES} == {200}


def test_the_grid_is_paged_back_to_its_first_column(db, console):
    db.define("p", task("a", OK), time_zone="UTC")
    assert get(console, "processes/p/grid") == {"time_zone": "UTC", "columns": [], "earlier": None}
    db.call("schedule_process", "p", "@daily")
    run_id = db.call("mark_success", "p", "2025-01-01Z")

    later = get(console, "processes/p/grid", before="2025-01-05T00:00:00Z", limit=2)
    assert [column["schedule_time"][:10] for column in later["columns"]] == ["2025-01-03", "2025-01-04"]
    first, second = "2025-01-01T00:00:00+00:00", "2025-01-02T00:00:00+00:00"
    start = get(console, f"runs/{run_id}")["start_time"]
    run = {"run_id": run_id, "state": "SUCCESS", "schedule_time": first, "start_time": start, "duration_seconds": 0}
    cell = {"state": "FORCED_SUCCESS", "attempt": 1, "duration_seconds": 0, "run_id": run_id}
    assert get(console, "processes/p/grid", before=later["earlier"], limit=2) == {
        "time_zone": "UTC",
        "columns": [
            {"schedule_time": first, "gap": None, "run": run, "run_count": 1, "cells": {"a": cell}},
            {"schedule_time": second, "gap": "missing", "run": None, "run_count": 0, "cells": {}},
        ],
        "earlier": None,
    }


def test_a_grid_of_too_many_cells_is_refused_with_the_cure(db, console):
    db.define("p", *(task(f"t{n}", OK) for n in range(1000)))
    db.execute("SELECT dsched.mark_success('p', to_timestamp(n)) FROM generate_series(1, 101) AS n")
    refusal = console.get("processes/p/grid", limit=101)
    assert (refusal.status, refusal.json["message"]) == (400, "grid has more than 100000 cells")
    assert "cells=false" in refusal.json["hint"]
    assert [column["cells"] for column in get(console, "processes/p/grid", limit=101, cells=False)["columns"]] == [
        {}
    ] * 101


def test_bad_parameters_are_refused(db, console):
    db.define("p", task("a", OK))
    for path in ("grid?limit=201", "grid?before=soon", "graph?version=0", "task", "versions?after=x"):
        assert console.get(f"processes/p/{path}").status == 400, path
