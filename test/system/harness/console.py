"""A "dsched console" on loopback, and a client for it.  It is our own child, and runs as we do."""

import base64
import http.client
import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from psycopg.sql import Identifier

from harness.cluster import BUG, Cluster
from harness.database import PASSWORD, Database
from harness.waiting import TIMEOUT_S, wait_until

ADMIN = "console_admin"
VISITORS = "console_visitors"
HBA_LINE = f"local all +{VISITORS} scram-sha-256\n"

Headers = Mapping[str, str]


@dataclass
class Response:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    @property
    def json(self) -> Any:
        return json.loads(self.body)


def basic(user: str, password: str = PASSWORD) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Client:
    """Makes a connection for each request.  A path with no leading slash is under /api/v1."""

    def __init__(self, url: str, headers: Headers | None = None, tls: ssl.SSLContext | None = None) -> None:
        self.url = url
        self.headers = dict(headers or {})
        self.tls = tls

    def connect(self) -> http.client.HTTPConnection:
        address = urlsplit(self.url).netloc
        if self.url.startswith("https:"):
            return http.client.HTTPSConnection(address, timeout=4 * TIMEOUT_S, context=self.tls)
        return http.client.HTTPConnection(address, timeout=4 * TIMEOUT_S)

    def request(
        self, method: str, path: str, body: object = None, /, headers: Headers | None = None, **query: object
    ) -> Response:
        """Bytes are sent as they are, and any other body as JSON.  Keywords make the query string, except None."""
        target = path if path.startswith("/") else f"/api/v1/{path}"
        words = {name: str(value).lower() if isinstance(value, bool) else value for name, value in query.items()}
        if encoded := urlencode({name: value for name, value in words.items() if value is not None}):
            target += f"?{encoded}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = self.connect()
        try:
            connection.request(method, target, data, {**self.headers, **(headers or {})})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path: str, /, headers: Headers | None = None, **query: object) -> Response:
        return self.request("GET", path, None, headers, **query)

    def post(self, path: str, body: object = None, /, headers: Headers | None = None, **query: object) -> Response:
        return self.request("POST", path, body, headers, **query)


class Console(Client):
    """As a client, it is the superuser ADMIN."""

    def __init__(self, db: Database) -> None:
        assert isinstance(db.server, Cluster)
        super().__init__("", basic(ADMIN))
        self.db = db
        self.cluster = db.server
        self.directory = Path(tempfile.mkdtemp(prefix="console-", dir=self.cluster.installation.directory))
        self.log_path = self.directory / "log"
        self._child: subprocess.Popen[bytes] | None = None
        self._ask_for_passwords()

    def _ask_for_passwords(self) -> None:
        if not self.db.value("SELECT to_regrole(%s)", VISITORS):
            self.db.execute("CREATE ROLE %s", Identifier(VISITORS))
            self.db.execute("CREATE ROLE %s LOGIN SUPERUSER", Identifier(ADMIN))
            self.give_password(ADMIN)
        hba = self.cluster.data / "pg_hba.conf"
        if HBA_LINE not in (rules := hba.read_text()):
            hba.write_text(HBA_LINE + rules)
            self.cluster.reload()

    def give_password(self, role: str, password: str = PASSWORD) -> None:
        """From now on the server asks this role, and its members, for a password."""
        self.db.execute("ALTER ROLE %s PASSWORD %s", Identifier(role), password)
        self.db.execute("GRANT %s TO %s", Identifier(VISITORS), Identifier(role))

    def _ensure_visitor(self, role: str) -> None:
        if not self.db.value("SELECT true FROM pg_roles WHERE rolname = %s", role):
            self.db.create_role(role)
        if not self.db.value("SELECT rolpassword FROM pg_authid WHERE rolname = %s", role):
            self.give_password(role)

    def anonymous(self, headers: Headers | None = None) -> Client:
        return Client(self.url, headers, self.tls)

    def as_role(self, role: str) -> Client:
        """A client that uses HTTP Basic.  The role is created and given PASSWORD if need be."""
        self._ensure_visitor(role)
        return self.anonymous(basic(role))

    def login(self, role: str = ADMIN) -> Client:
        """The same with a cookie, as the pages do it."""
        self._ensure_visitor(role)
        client = self.anonymous({"X-Requested-With": "dsched"})
        response = client.post("session", {"user": role, "password": PASSWORD})
        assert response.status == 200, response
        client.headers["Cookie"] = response.headers["Set-Cookie"].partition(";")[0]
        return client

    @property
    def pid(self) -> int:
        assert self._child, "the console is not running"
        return self._child.pid

    def start(self, *options: str | Path, env: Mapping[str, str] | None = None) -> None:
        """Returns once it listens.  url is its address, which ends with a slash."""
        assert not self._child, "the console is running already"
        where = {name: self.db.env[name] for name in ("PGHOST", "PGPORT", "PGDATABASE")}
        with self.log_path.open("wb") as log:
            child = self._child = subprocess.Popen(
                [self.cluster.installation.program, "console", "--listen", "127.0.0.1:0", *options],
                cwd=self.directory,
                env={"PATH": os.defpath, "HOME": str(self.directory), **where, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        ready = re.compile(r"^listening on (\S+)\n", re.MULTILINE)
        wait_until(lambda: ready.search(self.log()) or child.poll() is not None, "the console to start")
        if not (found := ready.search(self.log())):
            self._child = None
            raise RuntimeError(f"the console did not start:\n{self.log()}")
        self.url = found[1]

    def stop(self) -> None:
        """Fails if the console has crashed, or if a sanitizer has anything to say."""
        if not (child := self._child):
            return
        self._child = None
        child.send_signal(signal.SIGTERM)
        try:
            status = child.wait(TIMEOUT_S)
        finally:
            child.kill()
        assert status == 0 and not BUG.search(self.log()), f"the console ended with {status}:\n{self.log()}"

    def log(self) -> str:
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def remove(self) -> None:
        try:
            self.stop()
        finally:
            shutil.rmtree(self.directory)
