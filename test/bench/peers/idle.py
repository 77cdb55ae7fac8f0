"""What a system costs once it has started and has nothing to do."""

import re
import time

from footprint import descendants, pss_bytes
from peers.systems import System

SETTLE_S = 2
WATCH_S = 15

SERVERS_OWN = """SELECT pid FROM pg_stat_activity WHERE pid = pg_backend_pid()
                 OR backend_type ~ '^(autovacuum|background writer|checkpointer|io worker|logical repl|walwriter)'"""


def transactions_per_second(system: System) -> float:
    """Counted in the debug log: pg_stat_database lags by seconds, and lacks workers that never report to it."""
    cluster = system.cluster
    levels = ["log_min_messages", system.log_level]
    cluster.reload(dict.fromkeys(levels, "debug5"))
    time.sleep(SETTLE_S)
    earlier = len(cluster.log())
    time.sleep(WATCH_S)
    cluster.db.execute("SELECT")
    starters = re.findall(r"\] (.*): DEBUG:  StartTransaction\(", cluster.log()[earlier:])
    cluster.reload(dict.fromkeys(levels, "warning"))
    assert "client backend" in starters, "the log lacks even our own transaction"
    return (sum(not starter.startswith("autovacuum") for starter in starters) - 1) / WATCH_S


def memory_bytes(system: System) -> int:
    """Its programs, and the children that the server would not have without it."""
    pids = set(descendants(system.cluster.pid)) - {system.cluster.pid, *system.cluster.db.column(SERVERS_OWN)}
    for program in system.programs:
        pids |= {program, *descendants(program)}
    assert pids, f"nothing of {system.name} is running"
    return pss_bytes(sorted(pids))


def measure(system: System) -> dict[str, float]:
    return {"idle-transactions": transactions_per_second(system), "idle-memory": memory_bytes(system)}
