"""Airflow, tuned for short tasks: its local executor, a twentieth of its usual sleep, and no user interface.

Runs are triggered while their DAG is paused, and timed by Airflow's own tables, so its slow commands do not count.
"""

import os
import secrets
import shutil
import signal
import socket
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path

from harness import Cluster, Installation, wait_until
from peers.systems import AT_A_TIME, EFFECTS, System, commit_time, plain_server, spread_over

SLEEP_S = 0.05
HOPS = 20
FAN_OUT = 64
RUNS = 48
STARTS = 7
TIMEOUT_S = 300

HERE = Path(__file__).parent
SERVICES = ["api-server --apps execution", "dag-processor", "scheduler --skip-serve-logs"]
VERSION = "from importlib.metadata import version; print(version('apache-airflow'))"


def environment(prefix: Path, home: Path, cluster: Cluster, port: int) -> dict[str, str]:
    db = cluster.db
    server = f"{db.user}@/{db.name}?host={cluster.directory}&port={cluster.port}"
    settings = {
        "api.base_url": f"http://127.0.0.1:{port}",
        "api.host": "127.0.0.1",
        "api.port": port,
        "api.workers": 1,
        "api_auth.jwt_secret": secrets.token_hex(32),
        "core.execution_api_server_url": f"http://127.0.0.1:{port}/execution/",
        "core.executor": "LocalExecutor",
        "core.load_examples": False,
        "core.max_active_tasks_per_dag": 256,
        "core.parallelism": AT_A_TIME,
        "dag_processor.min_file_process_interval": 600,
        "dag_processor.parsing_processes": 1,
        "database.sql_alchemy_conn": f"postgresql+psycopg2://{server}",
        "scheduler.scheduler_heartbeat_sec": 1,
        "scheduler.scheduler_idle_sleep_time": SLEEP_S,
        "usage_data_collection.enabled": False,
    }
    return {
        **{f"AIRFLOW__{name.replace('.', '__').upper()}": str(value) for name, value in settings.items()},
        **dict.fromkeys(["AIRFLOW_HOME", "HOME", "TMPDIR"], str(home)),
        "PATH": f"{prefix}/bin:{os.defpath}",
        "SCARF_ANALYTICS": "false",
        "BENCH_FAN_OUT": str(FAN_OUT),
        "BENCH_HOPS": str(HOPS),
        "BENCH_SERVER": f"postgresql://{server}",
    }


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


class Airflow:
    def __init__(self, cluster: Cluster, home: Path, cleanup: ExitStack) -> None:
        self.db = cluster.db
        self.home = home
        self.port = free_port()
        self.env = environment(Path(os.environ["AIRFLOW_PREFIX"]).resolve(), home, cluster, self.port)
        self.cleanup = cleanup
        self.log = cleanup.enter_context((home / "log").open("ab"))
        self.next_day = date(2001, 1, 1)
        self.commands: subprocess.Popen[bytes] | None = None

    def spawn(self, *command: str, piped: bool = False) -> subprocess.Popen[bytes]:
        """Unlike a server it runs as the caller, since its environment is too large to copy for another account."""
        child = subprocess.Popen(
            command,
            bufsize=0,
            cwd=self.home,
            env=self.env,
            stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
            stdout=subprocess.PIPE if piped else self.log,
            stderr=self.log,
            start_new_session=True,
        )
        self.cleanup.enter_context(child)
        self.cleanup.callback(kill_group, child.pid)
        return child

    def log_tail(self) -> str:
        return (self.home / "log").read_text(errors="replace")[-4000:]

    def start(self) -> list[int]:
        """Returns the pids of its services."""
        (self.home / "dags").mkdir()
        shutil.copy(HERE / "airflow_dags.py", self.home / "dags")
        assert self.spawn("airflow", "db", "migrate").wait(TIMEOUT_S) == 0, self.log_tail()
        services = [self.spawn("airflow", *service.split()) for service in SERVICES]

        def is_ready() -> bool:
            assert all(service.poll() is None for service in services), self.log_tail()
            assert not (errors := self.db.column("SELECT stacktrace FROM import_error")), errors
            query = "SELECT EXISTS (TABLE serialized_dag) AND EXISTS (SELECT FROM job WHERE job_type = 'SchedulerJob')"
            return self.db.value(query) and is_listening(self.port)

        wait_until(is_ready, "Airflow to start", TIMEOUT_S)
        return [service.pid for service in services]

    def command(self, line: str) -> None:
        # Started late, or it would take a share of the idle services' libraries out of their PSS.
        self.commands = self.commands or self.spawn("python", "-P", str(HERE / "airflow_commands.py"), piped=True)
        assert self.commands.stdin and self.commands.stdout
        self.commands.stdin.write(f"{line}\n".encode())
        assert self.commands.stdout.readline(), self.log_tail()

    def trigger(self, dag: str, runs: int = 1) -> None:
        """The runs wait for release()."""
        self.db.execute("UPDATE dag SET is_paused = true")
        for _ in range(runs):
            self.command(f"dags trigger {dag}")

    def release(self, dag: str, tasks: int) -> tuple[float, float, float]:
        """Lets the waiting runs go.  Returns the times of that commit, of the first start and of the last end."""
        ids = self.db.column("SELECT id FROM dag_run WHERE dag_id = %s AND state = 'queued'", dag)
        committing = commit_time(self.db, "UPDATE dag SET is_paused = false WHERE dag_id = %s", dag)
        return committing, *self.wait(ids, tasks)

    def wait(self, ids: list[int], tasks: int) -> tuple[float, float]:
        """Returns the times of the runs' first start and last end."""
        ended = "SELECT bool_and(end_date IS NOT NULL) FROM dag_run WHERE id = ANY (%s)"
        wait_until(lambda: self.db.value(ended, ids), "Airflow's runs", TIMEOUT_S)
        attempts = """SELECT t.state, t.try_number FROM task_instance AS t JOIN dag_run AS r USING (dag_id, run_id)
                      WHERE r.id = ANY (%s)"""
        assert self.db.rows(attempts, ids) == [("success", 1)] * tasks, self.log_tail()
        ((first, last),) = self.db.rows("SELECT min(start_date), max(end_date) FROM dag_run WHERE id = ANY (%s)", ids)
        return first.timestamp(), last.timestamp()

    def time_runs(self, dag: str, runs: int, tasks: int) -> float:
        self.trigger(dag, runs)
        _, first, last = self.release(dag, tasks)
        return last - first

    def shell_chain(self) -> float:
        return self.time_runs("shell_chain", 1, HOPS) / HOPS

    def shell_fan_out(self) -> float:
        return FAN_OUT / self.time_runs("shell_fan_out", 1, FAN_OUT)

    def sql_chain(self) -> float:
        self.db.execute(EFFECTS)
        elapsed = self.time_runs("sql_chain", 1, HOPS)
        assert self.db.column("SELECT n FROM effects ORDER BY position") == list(range(HOPS))
        return elapsed / HOPS

    def one_task_runs(self) -> float:
        self.db.execute(EFFECTS)
        elapsed = self.time_runs("one_task", RUNS, RUNS)
        assert self.db.value("SELECT count(*) FROM effects") == RUNS
        return RUNS / elapsed

    def time_one_start(self) -> float:
        self.trigger("clock")
        committing, _, _ = self.release("clock", 1)
        return float((self.home / "clock").read_text()) - committing

    def start_latency(self) -> float:
        return statistics.median(self.time_one_start() for _ in spread_over(SLEEP_S, STARTS))

    def backfill(self) -> float:
        """From the backfill's creation, as dsched's figure includes the submitting too."""
        first, last = self.next_day, self.next_day + timedelta(days=29)
        self.next_day = last + timedelta(days=1)
        self.db.execute("UPDATE dag SET is_paused = dag_id <> 'month'")
        self.command(f"backfill create --dag-id month --from-date {first} --to-date {last} --max-active-runs 4")
        ((backfill_id, created),) = self.db.rows("SELECT id, created_at FROM backfill ORDER BY id DESC LIMIT 1")
        _, ended = self.wait(self.db.column("SELECT id FROM dag_run WHERE backfill_id = %s", backfill_id), 90)
        # It refuses the next backfill until its scheduler has noted this, which can take 30 s.
        self.db.execute("UPDATE backfill SET completed_at = now() WHERE completed_at IS NULL")
        return float(ended - created.timestamp())


@contextmanager
def running(installation: Installation) -> Iterator[System]:
    with plain_server(installation) as cluster, ExitStack() as cleanup:
        airflow = Airflow(cluster, installation.new_directory("airflow"), cleanup)
        version = subprocess.check_output(["python", "-c", VERSION], env=airflow.env, text=True).strip()
        workloads = {
            "shell-chain": airflow.shell_chain,
            "shell-fan-out": airflow.shell_fan_out,
            "sql-chain": airflow.sql_chain,
            "sql-runs": airflow.one_task_runs,
            "start-latency": airflow.start_latency,
            "backfill": airflow.backfill,
        }
        yield System(f"Airflow {version}", cluster, workloads, warm_up=["shell-fan-out"], programs=airflow.start())
