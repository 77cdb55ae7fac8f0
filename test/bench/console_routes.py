"""
The console's reads over a million runs and a DAG of 500 tasks, each beside a request that only logs in.

Every request has a session of the server to itself, so the times include its start and its planning.
"""

from statistics import median
from time import perf_counter

from console_history import READER, RUNS, fill
from figures import Figure, Limit, Study
from harness import Console, Installation
from harness.console import Client
from servers import new_server

TURNS = 7
SETTINGS = {"max_wal_size": "8GB"}
LOGIN = "session"

OF_ANY_ROLE = {
    "runs": "runs",
    "failed runs": "runs?state=FAILURE",
    "runs in a rare state": "runs?state=STOPPED",
    "runs started by hand": "runs?trigger=manual",
    "the oldest runs": "runs?after=5000",
    "overview": "overview",
    "metrics": "/metrics",
    "processes": "processes",
}
OF_A_SUPERUSER = {
    "a process's stopped runs": "runs?process=busy&state=STOPPED",
    "a backfill's runs": "runs?backfill_id=1",
    "a run": "runs/{wide_run}",
    "500 attempts": "runs/{wide_run}/attempts?limit=5000",
    "the tail of a 100 MB log": f"runs/{RUNS}/log?task=a&offset=-262144",
    "a process": "processes/busy",
    "a graph of 500": "processes/wide/graph",
    "a grid of 30": "processes/busy/grid",
    "a grid of 30 by 500": "processes/wide/grid",
    "backfills": "backfills",
    "a calendar of 20,000": "backfills/1/calendar",
}


def seconds_per_request(client: Client, path: str) -> float:
    began = perf_counter()
    response = client.get(path)
    seconds = perf_counter() - began
    assert response.status == 200, (path, response.text)
    return seconds


def time_route(name: str, client: Client, path: str) -> Figure:
    turns = [(seconds_per_request(client, path), seconds_per_request(client, LOGIN)) for _ in range(TURNS)]
    route, login = (median(times) for times in zip(*turns, strict=True))
    return Figure(name, route, Limit("logging in", login))


def routes(installation: Installation) -> list[Figure]:
    with new_server(installation, SETTINGS) as db:
        fill(db)
        wide_run = db.value("SELECT run_id FROM dsched.list_runs('wide', count => 1)")
        console = Console(db)
        try:
            console.start()
            reader = console.as_role(READER)
            return [
                *(
                    time_route(f"console: {name}", console, path.format(wide_run=wide_run))
                    for name, path in (OF_ANY_ROLE | OF_A_SUPERUSER).items()
                ),
                *(time_route(f"console, reader: {name}", reader, path) for name, path in OF_ANY_ROLE.items()),
            ]
        finally:
            console.remove()


STUDIES: dict[str, Study] = {"console-routes": routes}
