"""What holds for every page: users' text stays text, both languages render, and nothing relies on sight or colour."""

import json
import re
from urllib.parse import urlencode

import pytest

from control import step
from harness import call, shell, sql, task, wait_until
from harness.browser import process_link

# No slash, which would part a project from its process.
MARKUP = """"'><img src=x id=planted onerror=alert(1)>&amp;%2F#?"""
PROCESS, TASK, UPSTREAM = f"p{MARKUP}", f"t{MARKUP}", f"u{MARKUP}"
CHINESE = re.compile("[\u4e00-\u9fff]")
CONTROLS = {"button", "checkbox", "combobox", "Date", "DateTime", "grid", "link", "searchbox", "spinbutton", "textbox"}

SHAPES = """
    return [...document.querySelectorAll(".badge[data-state], [role=button][data-state]")].map((element) => [
        element.dataset.state,
        element.querySelector("title")?.textContent.split(", ")[1] ?? element.innerText.trim(),
        [...element.querySelectorAll(".glyph path")].map((path) => path.getAttribute("d")).join(" | ")])
"""


@pytest.fixture
def views(db):
    """The link to every page and tab, each with the texts that it must show."""
    db.define(UPSTREAM, step("a"))
    db.call("mark_success", UPSTREAM, "2025-01-01 00:00Z")
    script = f"cat <<'END'\nlog{MARKUP}\n${{setValue(result=output{MARKUP})}}\nEND"
    tasks = [
        task("__proto__", shell(script), description=f"task{MARKUP}"),
        task("constructor", call("sub_process", UPSTREAM)),
        task(TASK, sql(f"DO $q$ BEGIN RAISE '%', $e$error{MARKUP}$e$; END $q$"), after=["__proto__", "constructor"]),
    ]
    options = {"description": f"about{MARKUP}", "params": {"__proto__": f"param{MARKUP}"}, "time_zone": "UTC"}
    db.define(PROCESS, *tasks[:2], **options)
    db.define(PROCESS, *tasks, **options)
    backfill_id = db.call("backfill", PROCESS, "2025-01-01", "2025-01-01")
    run_id = db.value("SELECT run_id FROM dsched.runs WHERE process = %s", PROCESS)
    assert db.wait(run_id) == "FAILURE"
    run, plan = f"#/runs/{run_id}", urlencode({"process": PROCESS})
    return {
        "#/": [PROCESS],
        "#/processes": [PROCESS, f"about{MARKUP}"],
        process_link(PROCESS): [PROCESS, f"about{MARKUP}", TASK, "__proto__", "constructor"],
        process_link(PROCESS, tab="graph"): [f"param{MARKUP}"],
        process_link(PROCESS, tab="graph", task="__proto__"): [f"task{MARKUP}", f"log{MARKUP}"],
        process_link(PROCESS, tab="durations"): ["__proto__"],
        process_link(PROCESS, tab="runs"): [f"#{run_id}"],
        process_link(PROCESS, tab="versions"): [TASK],
        process_link(PROCESS, tab="dependencies"): [UPSTREAM],
        "#/runs": [PROCESS, UPSTREAM],
        run: [TASK, f"error{MARKUP}"],
        f"{run}?task=__proto__": [f"log{MARKUP}"],
        f"{run}?task=__proto__&view=outputs": [json.dumps(f"output{MARKUP}")],
        f"{run}?task=__proto__&view=definition": [f"task{MARKUP}"],
        f"{run}?tab=timeline": [TASK, "__proto__"],
        f"{run}?tab=attempts": [TASK, f"error{MARKUP}"],
        f"{run}?tab=values": [json.dumps(f"param{MARKUP}"), json.dumps(f"output{MARKUP}")],
        f"{run}?tab=children": [UPSTREAM],
        "#/backfills": [PROCESS],
        f"#/backfills/{backfill_id}": [PROCESS],
        f"#/backfills/new?{plan}&first_day=2025-01-01&last_day=2025-01-02": ["__proto__", "dsched.backfill("],
        "#/nowhere": [],
    }


def unnamed_controls(browser):
    """By Chromium's own tree, which is what a screen reader gets."""
    nodes = browser.devtools("Accessibility.getFullAXTree")["nodes"]
    controls = [node for node in nodes if not node["ignored"] and node["role"]["value"] in CONTROLS]
    assert controls
    unnamed = [node["backendDOMNodeId"] for node in controls if not node["name"]["value"].strip()]
    return [browser.devtools("DOM.getOuterHTML", backendNodeId=node)["outerHTML"] for node in unnamed]


def test_every_view_keeps_hostile_text_as_text_and_names_its_controls(db, console, browser, views):
    def check(texts):
        for text in texts:
            browser.see(text)
        assert browser.script("return document.getElementById('planted')") is None, browser.link
        assert unnamed_controls(browser) == [], browser.link

    browser.open(console.url)
    check([])
    assert browser.reset() == []
    browser.visit(console)
    for link, texts in views.items():
        browser.go(link)
        check(texts)

    browser.go("#/processes")
    browser.click("link", PROCESS)
    browser.click("button", "Start")
    browser.fill("__proto__", f"given{MARKUP}")
    browser.click("summary", re.compile("Choose tasks"))
    browser.click("checkbox", TASK)
    check([f"Start {PROCESS}"])
    browser.confirm("Start", "tasks => ")
    started = db.row("SELECT process, params, tasks FROM dsched.runs WHERE trigger = 'manual' AND tasks IS NOT NULL")
    assert started == (PROCESS, {"__proto__": f"given{MARKUP}"}, [TASK])
    browser.see("Failed", "status", "State of the run")


def test_every_view_renders_in_chinese(console, browser, views):
    labels = "return [...document.querySelectorAll('.tabs a, thead th, dt, label')].map((label) => label.innerText)"
    # Names from SQL, and the words that DolphinScheduler's Chinese leaves in English.
    kept = re.compile(r"^[a-z_\W]*$|Worker|Master")
    browser.visit(console)
    browser.choose("Language", "简体中文")
    for link, texts in views.items():
        browser.go(link)
        for text in texts:
            browser.see(text)
        assert not re.search(r"undefined|NaN|\[object", browser.text()), link
        english = [label for label in browser.script(labels) if not CHINESE.search(label) and not kept.search(label)]
        assert english == [], link


def test_chinese_and_dark_outlast_a_reload(console, browser):
    def brightness():
        colour = browser.script("return getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)[:3]))

    browser.visit(console)
    browser.choose("Theme", "Light")
    browser.wait(lambda: brightness() > 200, "a light page")
    browser.choose("Theme", "Dark")
    browser.choose("Language", "简体中文")
    browser.find("heading", "概览")
    browser.reload()
    browser.find("heading", "概览")
    assert browser.script("return document.documentElement.lang") == "zh-CN"
    assert brightness() < 50


def test_each_state_has_a_name_and_a_shape_of_its_own(db, console, browser):
    codes = "SELECT code, name FROM generate_series(0, 999) code, dsched.{}(code::smallint) name WHERE name IS NOT NULL"
    of_runs, of_attempts = (dict(db.rows(codes.format(f"_{kind}_state_name"))) for kind in ("run", "attempt"))
    run_id = db.run("p", *(step(f"t{code}") for code in of_attempts), step("unstarted"))
    db.define("q", step("a"))
    runs = {code: db.start("q") for code in of_runs}
    assert {db.wait(other) for other in runs.values()} == {"SUCCESS"}

    # Some states last only a moment, so they are written by hand, once no master is left to move them on.
    console.cluster.reload({"dsched.databases": ""})
    wait_until(lambda: db.value("SELECT count(pid) = 0 FROM dsched.masters"), "the masters to end")
    ends = "end_time = CASE WHEN %s THEN end_time END"
    for code, other in runs.items():
        is_over = of_runs[code] in ("SUCCESS", "FAILURE", "STOPPED")
        db.execute(f"UPDATE dsched.t_ds_process_instance SET state = %s, {ends} WHERE id = %s", code, is_over, other)
    for code, name in of_attempts.items():
        is_over = name not in ("SUBMITTED", "DELAYED", "DISPATCHED", "RUNNING")
        db.execute(
            f"UPDATE dsched.t_ds_task_instance SET state = %s, {ends} WHERE name = %s", code, is_over, f"t{code}"
        )
    db.execute("DELETE FROM dsched.t_ds_task_instance WHERE name = 'unstarted'")

    browser.visit(console)
    for language in ("English", "简体中文"):
        browser.choose("Language", language)
        looks = set()
        for link in ("#/runs", f"#/runs/{run_id}?tab=attempts", f"#/runs/{run_id}?task=unstarted"):
            browser.go(link)
            looks.update(map(tuple, browser.wait(lambda: browser.script(SHAPES), "the states")))
        states, names, shapes = map(set, zip(*looks, strict=True))
        assert states >= {*of_runs.values(), *of_attempts.values(), "NONE"}
        assert len(looks) == len(states) == len(names - {""}) == len(shapes - {""}), sorted(looks)
    assert browser.reset() == []  # or the page would go on polling, and get errors
    db.execute("DROP EXTENSION dsched")


def test_the_policy_refuses_inline_code_and_the_browser_reports_it(console, browser):
    browser.visit(console)
    assert browser.faults() == []
    browser.script("document.head.append(Object.assign(document.createElement('style'), {textContent: 'p {}'}))")
    assert "Content Security Policy" in browser.wait(browser.faults, "the violation")[0]
    browser.script("setTimeout(() => { throw new Error('on purpose') })")
    browser.wait(lambda: any("on purpose" in fault for fault in browser.faults()), "the error")
