"""How long the browser takes to show a DAG of 500 tasks, each view beside the same view of a DAG of one."""

from statistics import median

from figures import Figure, Limit, Study
from harness import Console, Database, Installation, sql, task
from harness.browser import Browser, process_link
from servers import new_server
from waiters import await_success

TURNS = 7
TASKS = 500
DAYS = 30

# The page times itself, from the change of link to the end of the frame that has the element.
SHOW = """
    const [link, selector, done] = arguments;
    const began = performance.now();
    const finish = () => done((performance.now() - began) / 1000);
    const look = () => document.querySelector(selector) ? setTimeout(finish) : requestAnimationFrame(look);
    location.hash = link;
    requestAnimationFrame(look);
"""

View = tuple[str, str]  # a link, and a selector for what comes last


def make_views(db: Database, process: str, size: int) -> dict[str, View]:
    """Each task comes after two others, so that the layout has edges to untangle."""
    tasks = [task(f"t{n}", sql("SELECT 1"), after=[f"t{m}" for m in {n // 3, n // 2} if n]) for n in range(size)]
    db.define(process, *tasks, time_zone="UTC")
    runs = [db.start(process, schedule_time=f"2025-01-{day} 00:00Z") for day in range(1, DAYS + 1)]
    await_success(db, runs)
    last_task = f".dag-node[data-task=t{size - 1}]"
    return {
        "graph": (process_link(process, tab="graph"), last_task),
        "grid": (process_link(process), "[role=gridcell] [data-state=SUCCESS]"),
        "run": (f"#/runs/{runs[-1]}", f"{last_task}[data-state=SUCCESS]"),
    }


def seconds_to_show(browser: Browser, view: View) -> float:
    """Starts from a page just loaded, which has no layout to remember and no code warmed up."""
    browser.go("#/backfills")
    browser.reload()
    return float(browser.driver.execute_async_script(SHOW, *view))


def time_view(browser: Browser, name: str, wide: View, narrow: View) -> Figure:
    turns = [(seconds_to_show(browser, wide), seconds_to_show(browser, narrow)) for _ in range(TURNS)]
    of_wide, of_narrow = (median(times) for times in zip(*turns, strict=True))
    return Figure(f"browser: a {name} of {TASKS} tasks", of_wide, Limit("of one task", of_narrow))


def pages(installation: Installation) -> list[Figure]:
    with new_server(installation) as db:
        wide, narrow = make_views(db, "wide", TASKS), make_views(db, "narrow", 1)
        db.execute("VACUUM ANALYZE")
        console = Console(db)
        try:
            console.start()
            with Browser() as browser:
                browser.visit(console)
                return [time_view(browser, name, wide[name], narrow[name]) for name in wide]
        finally:
            console.remove()


STUDIES: dict[str, Study] = {"console-pages": pages}
