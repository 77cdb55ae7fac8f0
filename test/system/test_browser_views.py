"""Finding one's way in the console's pages, and what they do while things change under them."""

import re

from selenium.webdriver import Keys

from control import poll, step
from gates import Gate
from harness import call, shell, sql, task
from harness.browser import process_link
from harness.console import ADMIN
from harness.database import PASSWORD


def define_chain(db, source_action):
    db.define("source", task("crawl", source_action))
    db.define("middle", task("crawled", call("depends_on", "source")))
    db.define("report", task("ready", call("depends_on", "middle")))


def test_a_live_log_grows(db, console, scratch, browser):
    first, second = Gate(scratch, "first"), Gate(scratch, "second")
    db.define("p", task("a", shell(f"echo line 1; {first.script}; echo line 2; {second.script}")))
    run_id = db.start("p")
    browser.visit(console, f"#/runs/{run_id}?task=a")

    def lines():
        return re.findall(r"^line \d$", browser.find("log").text, re.MULTILINE)

    browser.wait(lambda: lines() == ["line 1"], "the first line")
    first.open()
    browser.wait(lambda: lines() == ["line 1", "line 2"], "the second line")
    browser.find("status", "Live")
    second.open()
    browser.wait(lambda: not browser.all("status", "Live"), "the log to end")
    assert db.wait(run_id) == "SUCCESS"


def test_a_waiting_task_links_to_the_root_cause_two_steps_away(db, console, browser):
    db.execute("CREATE TABLE deliveries ()")
    define_chain(db, poll("SELECT count(*) > 0 FROM deliveries", every="200 ms"))
    runs = [db.start(name, schedule_time="2025-01-06 12:00Z") for name in ("source", "middle", "report")]
    for run_id, name in zip(runs, ("crawl", "crawled", "ready"), strict=True):
        db.wait_for_task(run_id, name)

    browser.visit(console, f"#/runs/{runs[2]}")
    browser.click("link", f"Root cause: source #{runs[0]} › crawl")
    browser.find("heading", f"source #{runs[0]}")
    browser.find("heading", "crawl")
    browser.see("Unmet condition")
    db.execute("INSERT INTO deliveries DEFAULT VALUES")
    assert db.wait(runs[2]) == "SUCCESS"


def test_the_grid_shows_a_failure_and_a_gap_to_the_keyboard_alone(db, console, browser):
    db.define("p", step("a"), task("b", sql("SELECT 1 / ($[dd]::int - 1)"), after=["a"]), time_zone="UTC")
    db.call("schedule_process", "p", "0 2 * * *", start_at="2025-01-01Z")
    failed, succeeded = (db.start("p", schedule_time=f"2025-01-0{day} 02:00Z") for day in (1, 3))
    assert (db.wait(failed), db.wait(succeeded)) == ("FAILURE", "SUCCESS")
    browser.visit(console, process_link("p", before="2025-01-04T00:00:00Z"))
    browser.find("grid", "Tasks by schedule time")

    def move(key, name):
        browser.press(key)
        browser.wait(lambda: browser.focused().startswith(name), f"the focus to reach {name!r}")

    def tab_to(name):
        browser.wait(lambda: browser.press(Keys.TAB) or browser.focused().startswith(name), f"Tab to reach {name!r}")

    tab_to("2025-01-03 02:00, Succeeded")
    move(Keys.LEFT, "2025-01-02 02:00, Missing")
    browser.press(Keys.ENTER)
    browser.find("heading", "No run for 2025-01-02 02:00")
    move(Keys.ESCAPE, "2025-01-02 02:00, Missing")
    move(Keys.LEFT, "2025-01-01 02:00, Failed")
    move(Keys.DOWN, "a, 2025-01-01 02:00, Succeeded")
    move(Keys.DOWN, "b, 2025-01-01 02:00, Failed")
    browser.press(Keys.ENTER)
    browser.see("division by zero", "log")
    assert browser.link == f"#/runs/{failed}?task=b"


def test_the_overview_counts_the_successes_of_24_whole_hours(db, console, browser):
    db.define("p", step("a"))
    runs = [db.call("mark_success", "p", f"2025-01-0{day}Z") for day in (1, 2, 3)]
    # The second ended before the chart's first hour, unless this hour is in its last minutes.
    for run_id, age in zip(runs, ("0", "23:58", "24:01"), strict=True):
        db.execute("UPDATE dsched.t_ds_process_instance SET end_time = now() - %s::interval WHERE id = %s", age, run_id)
    browser.visit(console)
    browser.find("link", "Succeeded, last 24 hours 2")


def test_a_process_leads_upstream_and_downstream(db, console, browser):
    define_chain(db, sql("SELECT 1"))
    browser.visit(console, process_link("middle"))
    browser.click("link", "Dependencies")
    browser.see("source", "table", "Upstream")
    browser.see("report", "table", "Downstream")
    browser.click("button", re.compile("^source,"))
    browser.see("middle", "table", "Downstream")
    assert browser.all("table", "Upstream") == []


def test_pages_of_runs_neither_repeat_nor_skip_when_a_run_arrives(db, console, browser):
    db.define("p", step("a"))
    mark = "SELECT dsched.mark_success('p', to_timestamp(3600 * hour)) FROM generate_series(%s, %s) AS hour"
    db.execute(mark, 1, 53)
    runs = db.column("SELECT run_id FROM dsched.runs ORDER BY 1 DESC")

    def see_runs(expected):
        browser.wait(lambda: re.findall(r"#(\d+)", browser.text()) == list(map(str, expected)), f"runs {expected}")

    browser.visit(console, "#/runs")
    see_runs(runs[:50])
    db.execute(mark, 54, 54)
    browser.click("link", "Next page")
    see_runs(runs[50:])
    assert browser.all("link", "Next page") == []
    browser.click("link", "First page")
    see_runs([runs[0] + 1, *runs[:49]])


def test_a_deep_link_survives_login_and_reload_but_not_logging_out(db, console, browser):
    run_id = db.run("p", task("a b", shell("echo from the first")), task("c", shell("echo other"), after=["a b"]))
    link = f"#/runs/{run_id}?task=a+b"
    browser.open(console.url, link)
    browser.log_in(ADMIN, PASSWORD)
    browser.see("from the first", "log")
    browser.reload()
    browser.see("from the first", "log")
    assert browser.link == link
    assert browser.script("return document.cookie") == ""

    browser.click("button", "Log out")
    browser.find("button", "Log in")
    assert "from the first" not in browser.text()
    browser.reload()
    browser.find("button", "Log in")


def test_a_page_rides_out_a_restart_of_the_database(cluster, make_console, browser):
    db = cluster.db
    db.define("p", task("a", poll("SELECT to_regclass('delivery') IS NOT NULL", every="200 ms")))
    run_id = db.start("p")
    browser.visit(make_console(db), f"#/runs/{run_id}")
    browser.see("Running", "status", "State of the run")
    browser.expected_statuses.add(503)

    cluster.stop()
    browser.see("Connection lost")
    browser.see("Running", "status", "State of the run")
    cluster.start()
    db.execute("CREATE TABLE delivery ()")
    browser.see("Succeeded", "status", "State of the run")
    browser.wait(lambda: "Connection lost" not in browser.text(), "the warning to go")
