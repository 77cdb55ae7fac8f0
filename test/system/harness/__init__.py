"""Private PostgreSQL servers with dsched loaded, for tests and benchmarks.  conftest.py shows how to use them."""

from harness.calls import call, shell, sql, task
from harness.cluster import Cluster
from harness.console import Console
from harness.database import Database
from harness.installation import ROOT, Installation
from harness.proxy import Proxy
from harness.remote_worker import TENANT, RemoteWorker
from harness.waiting import is_alive, wait_until

__all__ = [
    "ROOT",
    "TENANT",
    "Cluster",
    "Console",
    "Database",
    "Installation",
    "Proxy",
    "RemoteWorker",
    "call",
    "is_alive",
    "shell",
    "sql",
    "task",
    "wait_until",
]
