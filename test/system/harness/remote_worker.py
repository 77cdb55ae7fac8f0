"""A "dsched worker" daemon on loopback.  It is our own child, and runs as we do.

Under root its tasks run as the servers' account, and otherwise as ours.  Either way they can write to scratch.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness.cluster import BUG
from harness.database import Database
from harness.installation import Installation
from harness.proxy import Proxy, address_of, reserve_port
from harness.waiting import TIMEOUT_S, wait_until

TENANT = "tenant"
READY = "ready"


class RemoteWorker:
    def __init__(
        self, installation: Installation, name: str, slots: int = 4, host: str = "127.0.0.1", proxied: bool = False
    ) -> None:
        self.name = name
        self.slots = slots
        self.program = installation.program
        self.account = (installation.account or pwd.getpwuid(os.geteuid())).pw_name
        self.directory = Path(tempfile.mkdtemp(prefix="worker-", dir=installation.directory))
        self.directory.chmod(0o711)
        self.key_file = self.directory / "key"
        self.log_path = self.directory / "log"
        self.log_path.touch()
        self._reservation: socket.socket = reserve_port(host)
        self.port: int = self._reservation.getsockname()[1]
        self._proxy = Proxy(host, self.port) if proxied else None
        self._daemon: subprocess.Popen[bytes] | None = None

    @property
    def link(self) -> Proxy:
        assert self._proxy, "the worker is not proxied"
        return self._proxy

    @property
    def address(self) -> str:
        """What masters dial."""
        return self._proxy.address if self._proxy else address_of(self._reservation)

    @property
    def pid(self) -> int:
        assert self._daemon, "the worker is not running"
        return self._daemon.pid

    @property
    def is_running(self) -> bool:
        return self._daemon is not None and self._daemon.poll() is None

    def define(self, db: Database, groups: Sequence[str] = ("default",)) -> None:
        """Defines the worker and the tenant TENANT, and writes the key file."""
        db.call("define_tenant", TENANT, self.account)
        self.write_key(db.call("define_worker", self.name, self.address, list(groups)))

    def write_key(self, key: str) -> None:
        self.key_file.touch(0o600)
        self.key_file.write_text(f"{key}\n")

    def start(self) -> None:
        """Returns once the daemon listens."""
        assert not self.is_running, "the worker is running already"
        earlier = self.log().splitlines().count(READY)
        command: list[str | Path] = [self.program, "worker", "--listen", address_of(self._reservation)]
        command += ["--key-file", self.key_file, "--dir", self.directory / "work"]
        command += ["--slots", str(self.slots), "--tenants", self.account]
        with self.log_path.open("ab") as log:
            self._daemon = subprocess.Popen(
                command, cwd=self.directory, env={"PATH": os.defpath}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        wait_until(lambda: self.log().splitlines().count(READY) > earlier or not self.is_running, "the worker to start")
        if not self.is_running:
            raise RuntimeError(f"the worker did not start:\n{self.log()}")

    def terminate(self) -> None:
        """Begins a graceful stop.  wait() sees its end."""
        os.kill(self.pid, signal.SIGTERM)

    def wait(self) -> int:
        """Returns the daemon's exit status."""
        assert self._daemon, "the worker is not running"
        status = self._daemon.wait(TIMEOUT_S)
        self._daemon = None
        return status

    def kill(self) -> None:
        if self._daemon:
            self._daemon.kill()
            self.wait()

    def freeze(self) -> None:
        """Stops the daemon alone.  Its supervisors and their children carry on."""
        os.kill(self.pid, signal.SIGSTOP)

    def thaw(self) -> None:
        os.kill(self.pid, signal.SIGCONT)

    def wait_for_state(self, db: Database, state: str = "UP") -> None:
        query = "SELECT state FROM dsched.workers WHERE name = %s"
        wait_until(lambda: db.value(query, self.name) == state, f"worker {self.name} to be {state}")

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def remove(self) -> None:
        """Ends the daemon whatever its state, checks its log, and deletes its files once its supervisors have gone."""
        self.kill()
        if self._proxy:
            self._proxy.close()
        self._reservation.close()
        supervisors = ["pgrep", "--full", f"{self.directory}/"]
        wait_until(lambda: not subprocess.run(supervisors, capture_output=True).stdout, "the supervisors to exit")
        log = self.log()
        shutil.rmtree(self.directory)
        assert not BUG.search(log), f"the worker's log shows a fault:\n{log}"
