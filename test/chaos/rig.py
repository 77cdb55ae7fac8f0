"""What the faults strike: a primary with two masters, its synchronous standby, and three remote workers."""

import re
import shutil
import subprocess
from contextlib import ExitStack
from datetime import datetime, timezone
from pathlib import Path

from harness import Cluster, Database, Installation, wait_until
from harness.database import SUPERUSER
from network import Worker, leave_host_network, new_worker

GROUP = "remote"

SETTINGS = {
    "dsched.worker_lease": "1s",
    "dsched.max_sql_executors": 6,
    "log_timezone": "UTC",
    "max_wal_size": "64MB",
    "wal_keep_size": "256MB",
    # By default, commits would wait 5 s for the standby after each restart.  At 20 ms it now and then stalled for 15 s.
    "wal_retrieve_retry_interval": "200ms",
}


class Rig:
    def __init__(self, installation: Installation, namespaces: bool, logs: Path, cleanup: ExitStack) -> None:
        self._installation = installation
        self._logs = logs
        self._servers: list[Cluster] = []
        self.workers: list[Worker] = []
        cleanup.callback(self._remove_servers)
        if namespaces:
            leave_host_network()

        self.primary = self._new_server()
        self.primary.start()
        self.db.create_extension()
        for number in (1, 2, 3):
            worker = new_worker(installation, number, namespaces)
            cleanup.callback(worker.remove)
            cleanup.callback(shutil.copy, worker.log_path, logs / f"{worker.name}.log")
            self.workers.append(worker)
            worker.define(self.db, [GROUP])
            worker.start()
        self.build_standby()

    @property
    def db(self) -> Database:
        return self.primary.db

    def own_session(self) -> Database:
        """Unlike the others, it is not closed for us just before the server is stopped."""
        db = self.primary.connect()
        self.primary.sessions.remove(db)
        return db

    def _new_server(self) -> Cluster:
        server = Cluster(self._installation, SETTINGS)
        self._servers.append(server)
        return server

    def build_standby(self) -> None:
        """Until this returns, the primary commits alone."""
        primary = self.primary
        self.standby = standby = self._new_server()
        shutil.rmtree(standby.data)
        backup: list[str | Path] = [primary.bindir / "pg_basebackup", "--checkpoint=fast", "--no-sync", "--no-manifest"]
        backup += ["--wal-method=fetch", "--host", primary.directory, "--username", SUPERUSER, "-D", standby.data]
        if self._installation.spawn(backup, standby.directory).wait() != 0:
            raise RuntimeError("pg_basebackup failed")
        (standby.data / "standby.signal").touch()
        standby.start({"primary_conninfo": f"host={primary.directory} user={SUPERUSER}"})
        primary.reload({"synchronous_standby_names": "*"})
        self._wait_for_standby()

    def _wait_for_standby(self) -> None:
        written = self.db.value("SELECT pg_current_wal_lsn()::text")
        query = "SELECT true FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn >= %s"
        wait_until(lambda: self.db.value(query, written), "the standby to be synchronous")

    def promote(self) -> None:
        """Fences the primary first.  That covers its built-in worker's children, as turning off its host would."""
        old = self.primary
        old.stop("immediate")
        subprocess.run(["flock", old.directory / "worker/lock", "true"], check=True, timeout=30)
        self.standby.db.execute("SELECT pg_promote(wait => false)")
        self.standby.wait_for_log("ready to accept connections")
        self.primary = self.standby
        self._remove(old)

    def accepting_since(self) -> float:
        """The Unix time at which the primary last began to accept connections, by its own log."""
        stamp = re.findall(r"^(\S+ \S+) UTC .* ready to accept connections", self.primary.log(), re.MULTILINE)[-1]
        return datetime.fromisoformat(stamp).replace(tzinfo=timezone.utc).timestamp()

    def _remove(self, server: Cluster) -> None:
        self._servers.remove(server)
        with (self._logs / "server.log").open("a") as log:
            log.write(server.log())
        server.remove()

    def _remove_servers(self) -> None:
        with ExitStack() as each:
            for server in reversed(self._servers):
                each.callback(self._remove, server)
