"""A session in one database, with shorthands for the calls that most tests make."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any, Protocol

import psycopg
from psycopg.sql import SQL, Composable, Identifier

from harness.calls import call, quoted
from harness.waiting import TIMEOUT_S, wait_until

SUPERUSER = "postgres"
PASSWORD = "correct horse"  # only asked of the roles that visit a console
FINISHED = ("SUCCESS", "FAILURE", "STOPPED")

Row = tuple[Any, ...]
Query = str | Composable


class Server(Protocol):
    bindir: Path
    directory: Path
    port: int
    starts: int
    sessions: list["Database"]


class Database:
    """Commits each statement by itself.  Connects on first use, and again once the server has restarted."""

    def __init__(self, server: Server, name: str, user: str = SUPERUSER) -> None:
        self.server = server
        self.name = name
        self.user = user
        self.notices: list[str] = []
        self._connection: psycopg.Connection[Row] | None = None
        self._connected_in_start = 0
        server.sessions.append(self)

    @property
    def connection(self) -> psycopg.Connection[Row]:
        if self._connected_in_start != self.server.starts:
            self.close()
        if self._connection is None or self._connection.closed:
            self._connection = psycopg.connect(
                host=str(self.server.directory),
                port=self.server.port,
                dbname=self.name,
                user=self.user,
                password=PASSWORD,
                options=f"-c statement_timeout={4 * TIMEOUT_S:g}s",  # a hang fails one test, not the whole suite
                autocommit=True,
                prepare_threshold=None,
            )
            self._connection.add_notice_handler(lambda notice: self.notices.append(notice.message_primary or ""))
            self._connected_in_start = self.server.starts
        return self._connection

    @property
    def env(self) -> dict[str, str]:
        """The environment in which a client program connects as this session does."""
        return os.environ | {
            "PGHOST": str(self.server.directory),
            "PGPORT": str(self.server.port),
            "PGDATABASE": self.name,
            "PGUSER": self.user,
            "PATH": f"{self.server.bindir}:{os.environ['PATH']}",
        }

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def connect(self, user: str | None = None) -> "Database":
        """Another session in this database."""
        return Database(self.server, self.name, user or self.user)

    def create_role(self, name: str, *member_of: str, usage: bool = True) -> "Database":
        """Returns a session of a new plain role, which may use schema dsched unless usage is false."""
        role = Identifier(name)
        self.execute("CREATE ROLE %s LOGIN", role)
        if usage:
            self.execute("GRANT USAGE ON SCHEMA dsched TO %s", role)
        for group in member_of:
            self.execute("GRANT %s TO %s", Identifier(group), role)
        return self.connect(name)

    def execute(self, query: Query, *args: object) -> psycopg.Cursor[Row]:
        """Without args the text is sent as it is.  With them, each %s takes one and %% is a percent sign."""
        text = query if isinstance(query, str) else query.as_string(self.connection)
        if args:
            template = re.sub("%[%s]?", lambda match: "%%" if match[0] == "%" else match[0], text)
            text = template % tuple(quoted(value).as_string(self.connection) for value in args)
        return self.connection.execute(text)

    def rows(self, query: Query, *args: object) -> list[Row]:
        return self.execute(query, *args).fetchall()

    def row(self, query: Query, *args: object) -> Row | None:
        """The only row, or None if there is none."""
        rows = self.rows(query, *args)
        assert len(rows) <= 1, f"expected one row, got {rows}"
        return rows[0] if rows else None

    def value(self, query: Query, *args: object) -> Any:
        """The first column of the only row, or None if there is no row."""
        row = self.row(query, *args)
        return row[0] if row else None

    def column(self, query: Query, *args: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *args)]

    def psql(self, script: str) -> subprocess.CompletedProcess[str]:
        """Runs a script up to its first error."""
        command = ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=-"]
        return subprocess.run(
            command, input=script, env=self.env, capture_output=True, text=True, timeout=4 * TIMEOUT_S
        )

    def create_extension(self) -> None:
        """For a database that dsched.databases lists: returns once its masters are up."""
        self.execute("CREATE EXTENSION dsched")
        self.wait_for_masters()

    def wait_for_masters(self) -> None:
        query = "SELECT count(pid) = current_setting('dsched.masters')::int FROM dsched.masters"
        wait_until(lambda: self.value(query), f"the masters of {self.name}")

    def call(self, function: str, /, *args: object, **options: object) -> Any:
        return self.value("SELECT %s", call(function, *args, **options))

    def define(self, process: str, *tasks: Query, **options: object) -> int:
        """Each task is a task(...) or the text of a SQL expression.  Returns the version."""
        expressions = [SQL(task) if isinstance(task, str) else task for task in tasks]
        return int(self.call("define_process", process, expressions, **options))

    def start(self, process: str, **options: object) -> int:
        return int(self.call("start_process", process, **options))

    def state(self, run_id: int) -> Any:
        return self.value("SELECT state::text FROM dsched.runs WHERE run_id = %s", run_id)

    def wait(self, run_id: int, timeout: float = TIMEOUT_S) -> str:
        """Returns the state in which the run ends."""
        state = str(self.value("CALL dsched.wait_run(%s, %s)", run_id, f"{timeout} s"))
        if state not in (*FINISHED, "PAUSED"):
            raise TimeoutError(f"run {run_id} is {state} after {timeout:g} s; its attempts: {self.attempts(run_id)}")
        return state

    def run(self, process: str, *tasks: Query, **options: object) -> int:
        """Defines a process, starts it and waits for its end.  Returns the run's id."""
        self.define(process, *tasks, **options)
        run_id = self.start(process)
        self.wait(run_id)
        return run_id

    def attempts(self, run_id: int) -> list[Row]:
        """(task, attempt, state) of every attempt, in that order."""
        return self.rows(
            "SELECT task, attempt, state::text FROM dsched.task_runs WHERE run_id = %s ORDER BY 1, 2", run_id
        )

    def wait_for_task(self, run_id: int, task: str, state: str = "RUNNING") -> None:
        query = "SELECT state::text FROM dsched.task_runs WHERE run_id = %s AND task = %s AND is_latest"
        wait_until(lambda: self.value(query, run_id, task) == state, f"task {task} of run {run_id} to be {state}")

    def task_log(self, run_id: int, task: str, attempt: int | None = None) -> list[str]:
        return self.column("SELECT * FROM dsched.task_log(%s, %s, %s)", run_id, task, attempt)
